use std::path::Path;
use std::process::Command;

use crate::{PATIENT, data, eqopt, run, write};

/// Wrong only where the product is one number, of which no boundary value is a factor.
const NEEDLE: &str =
    "(rule needle (eq (mul (as i32 x) y) 0x12345678) false (if (ult 70000 x) (ult 70000 y)))";

#[test]
fn every_builtin_rule_is_proved_at_the_small_widths() {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("proofs.json");
    let result =
        run(eqopt(&["rules", "check", "--widths", "small", "--json", "--cache"]).arg(cache).args(PATIENT));
    let mut rules = result.json("rules");
    assert!(rules.len() > 1000);
    rules.retain(|rule| rule["status"] != "proved" && rule["status"] != "partial");
    assert_eq!((result.status, &rules[..]), (Some(0), &[][..]));
}

#[test]
fn no_builtin_rule_fails_the_quick_check_at_the_commonest_widths() {
    // Some guards need one exact constant or pair of widths, which only the narrow widths are sure to meet.
    let result = run(&mut eqopt(&["rules", "check", "--quick", "--widths", "4,32,64"]));
    let faults = result.out.split_once("\n\n").map_or("", |(_, faults)| faults);
    assert_eq!(result.status, Some(0), "{faults}{}", result.err);
}

#[test]
fn only_listed_builtin_rules_may_be_undecided() {
    let listed = std::fs::read_to_string(data("../../rules/undecided.txt")).unwrap();
    let listed: Vec<&str> = listed.lines().filter(|line| !line.starts_with('#')).collect();
    let known = run(&mut eqopt(&["rules", "list", "--json"])).json("rules");
    for name in &listed {
        assert!(known.iter().any(|rule| rule["name"] == *name), "{name} is no rule");
    }
    for (name, status) in [("divide-twice", 0), ("divide-product", 3)] {
        assert_eq!(listed.contains(&name), status == 0);
        let mut command = eqopt(&["rules", "check", "--no-cache", "--widths", "32", "--rule", name]);
        let result = run(command.env("EQOPT_Z3", "false"));
        assert!(result.status == Some(status) && result.out.starts_with("undecided"), "{}", result.out);
    }
}

#[test]
fn a_rule_that_is_wrong_at_one_combination_or_value_is_refused_with_or_without_a_solver() {
    let folder = tempfile::tempdir().unwrap();
    let module = write(&folder, "in.ll", "");
    let rules = std::fs::read_to_string(data("rarely-wrong.rules")).unwrap();
    for rule in rules.lines().filter(|line| line.starts_with("(rule")) {
        let path = write(&folder, "my.rules", rule);
        for solver in ["z3", "no-such-solver"] {
            let mut command = eqopt(&["-S", "--no-builtin-rules", "--rules"]);
            let result = run(command
                .args([&path, &module])
                .env("EQOPT_Z3", solver)
                .env("XDG_CACHE_HOME", folder.path()));
            assert!(
                result.status == Some(1) && result.err.contains("    pattern: "),
                "{rule}: {}",
                result.err
            );
        }
        let result = run(eqopt(&["rules", "check", "--no-cache"]).arg(&path));
        assert!(result.status == Some(1) && result.out.starts_with("refuted"), "{rule}: {}", result.out);
    }
}

#[test]
fn loading_asks_the_solver_once_and_no_verdict_without_it_stands_in_for_it() {
    let folder = tempfile::tempdir().unwrap();
    let (module, source) =
        (write(&folder, "in.ll", ""), write(&folder, "source", "#!/bin/sh\ntee -a asked | z3 \"$@\""));
    assert!(Command::new("install").arg(source).arg(folder.path().join("spy")).status().unwrap().success());
    let load = |rule: &str, solver: &str| {
        let mut command = eqopt(&["-S", "--no-builtin-rules", "--rules"]);
        command.args([&write(&folder, "my.rules", rule), &module]).current_dir(&folder);
        let status = run(command.env("EQOPT_Z3", solver).env("XDG_CACHE_HOME", folder.path())).status;
        (status.unwrap(), std::fs::remove_file(folder.path().join("asked")).is_ok())
    };
    let right = "(rule a (udiv (mul nuw x y) y) x)";
    assert_eq!([load(right, "./spy"), load(right, "./spy")], [(0, true), (0, false)]);
    assert_eq!([load(NEEDLE, "no-such-solver"), load(NEEDLE, "./spy")], [(0, false), (1, true)]);
}

#[test]
fn every_wrong_rule_is_caught_with_and_without_the_solver() {
    for mode in ["--quick", "--no-cache"] {
        let result = run(eqopt(&["rules", "check", "--json", mode]).args(PATIENT).arg(data("wrong.rules")));
        assert_eq!(result.status, Some(1));
        for rule in result.json("rules") {
            let (name, status) = (rule["name"].as_str().unwrap(), rule["status"].as_str().unwrap());
            assert!(name.starts_with(status), "{mode}: {name} is {status}");
            assert_eq!(
                rule["counterexample"].is_object(),
                ["refuted", "not-exact"].contains(&status),
                "{name}"
            );
        }
    }
}

#[test]
fn a_refutation_gives_the_place_the_inputs_and_both_results() {
    let result =
        run(eqopt(&["rules", "check", "--quick", "--rule", "refuted-lost-flag"]).arg(data("wrong.rules")));
    let expected = "wrong.rules:5:1: rule `refuted-lost-flag` is refuted
    (rule refuted-lost-flag (lshr (shl x y) y) x)
    x = i2 -2
    y = i2 1
    pattern: i2 0
    result:  i2 -2

1 rules in 1 forms, 1 refuted\n";
    assert!(result.out.ends_with(expected), "{}", result.out);
}

#[test]
fn the_solver_finds_what_sampling_misses() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "my.rules", NEEDLE);
    assert!(run(eqopt(&["rules", "check", "--quick"]).arg(&path)).out.starts_with("tested"));
    let result = run(eqopt(&["rules", "check", "--no-cache"]).args(PATIENT).arg(&path));
    assert!(result.out.starts_with("refuted"), "{}", result.out);
}

#[test]
fn reports_give_widths_and_hint_at_exact_marks() {
    let folder = tempfile::tempdir().unwrap();
    let text = "(rule a (sub (add x y) y) x) (rule b (add x 0) x) (rule c exact (bswap (bswap x)) x)";
    let mut command = eqopt(&["rules", "check", "--json", "--no-cache", "--widths", "3,65"]);
    let result = run(command.args(PATIENT).arg(write(&folder, "my.rules", text)));
    let summary = |rule: &serde_json::Value| {
        format!("{} {} {}", rule["status"], rule["proved_widths"], rule["could_be_exact"])
    };
    let summaries: Vec<String> = result.json("rules").iter().map(summary).collect();
    assert_eq!(
        summaries,
        [r#""partial" [3,65] false"#, r#""partial" [3,65] true"#, r#""partial" [16] false"#]
    );
}

#[test]
fn the_cache_spares_the_solver_until_a_rule_changes_its_meaning() {
    let folder = tempfile::tempdir().unwrap();
    let cache = write(&folder, "proofs.json", "damaged");
    let check = |undo: &str, solver: &str| {
        let path = write(
            &folder,
            "my.rules",
            &format!("(define (undo x y) ({undo} x y)) (rule a (undo (mul nuw x y) y) x)"),
        );
        let mut command = eqopt(&["rules", "check", "--widths", "64", "--cache"]);
        run(command.arg(&cache).arg(path).args(PATIENT).env("EQOPT_Z3", solver))
    };
    assert!(check("udiv", "no-such-solver").err.contains("cannot start the SMT solver"));
    assert_eq!(check("udiv", "z3").status, Some(0));
    assert_eq!(check("udiv", "no-such-solver").status, Some(0));
    assert!(check("xor", "no-such-solver").out.starts_with("refuted"));
}
