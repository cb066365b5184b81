//! Stand-ins for a solver that misbehaves.

use std::process::Command;

use crate::{eqopt, run, write};

#[test]
fn a_faulty_solver_leaves_a_rule_undecided_and_no_process_behind() {
    for (behaviour, reason) in [
        ("exec sleep 600", "gave no answer"),
        ("exec yes", "the solver"),
        ("kill -KILL $$", "crashed"),
        ("echo nonsense; echo end-of-reply; exec sleep 600", "replied \"nonsense"),
        ("exec yes 'sat\nend-of-reply\n()\nend-of-reply'", "replied \"()"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let rules = write(&folder, "my.rules", "(rule a (udiv (mul nuw x y) y) x)");
        // Another process writes the script: one that this process had open could be busy when it is run.
        let source = write(&folder, "source", &format!("#!/bin/sh\necho $$ >pid\n{behaviour}\n"));
        let solver = folder.path().join("solver");
        assert!(Command::new("install").args([&source, &solver]).status().unwrap().success());

        let mut command = eqopt(&["rules", "check", "--no-cache", "--widths", "64", "--timeout", "1500"]);
        let result = run(command.arg(rules).env("EQOPT_Z3", solver).current_dir(folder.path()));
        assert_eq!(result.status, Some(3), "{behaviour}: {}", result.err);
        assert!(
            result.out.starts_with("undecided") && result.out.contains(reason),
            "{behaviour}: {}",
            result.out
        );
        let is_alive = run(Command::new("sh").args(["-c", "kill -0 $(cat pid)"]).current_dir(folder.path()));
        assert_ne!(is_alive.status, Some(0), "{behaviour}");
    }
}
