use std::path::Path;

use crate::{PATIENT, data, eqopt, run, write};

#[test]
fn every_builtin_rule_is_proved_at_the_small_widths() {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("proofs.json");
    let result = run(eqopt(&["rules", "check", "--widths", "small", "--cache"]).arg(cache).args(PATIENT));
    let others: Vec<&str> = result.out.lines().filter(|line| !line.starts_with("proved ")).collect();
    assert_eq!(result.status, Some(0), "{}{}", others.join("\n"), result.err);
    assert!(result.out.starts_with("proved "));
}

#[test]
fn no_builtin_rule_fails_on_samples_at_any_width() {
    // Some guards need one exact constant or pair of widths, which only the narrow widths are sure to meet.
    let result = run(&mut eqopt(&["rules", "check", "--quick", "--widths", "2,4,16,32,64,65,128"]));
    let faults = result.out.split_once("\n\n").map_or("", |(_, faults)| faults);
    assert_eq!(result.status, Some(0), "{faults}{}", result.err);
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
    let path = write(&folder, "my.rules", "(rule needle (eq (as i64 x) 0x1234567898765432) false)");
    assert_eq!(run(eqopt(&["rules", "check", "--quick"]).arg(&path)).status, Some(0));
    let result = run(eqopt(&["rules", "check", "--no-cache"]).args(PATIENT).arg(&path));
    assert!(result.out.contains(&format!("x = i64 {}", 0x1234567898765432u64)), "{}", result.out);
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
    assert_eq!(summaries, [r#""proved" [3,65] false"#, r#""proved" [3,65] true"#, r#""proved" [16] false"#]);
}

#[test]
fn the_cache_spares_the_solver_until_a_rule_changes_its_meaning() {
    let folder = tempfile::tempdir().unwrap();
    let cache = write(&folder, "proofs.json", "damaged");
    let check = |undo: &str, solver: &str| {
        let path = write(
            &folder,
            "my.rules",
            &format!("(define (undo x y) ({undo} x y)) (rule a (undo (add x y) y) x)"),
        );
        let mut command = eqopt(&["rules", "check", "--widths", "64", "--cache"]);
        run(command.arg(&cache).arg(path).args(PATIENT).env("EQOPT_Z3", solver))
    };
    assert!(check("sub", "no-such-solver").err.contains("cannot start the SMT solver"));
    assert_eq!(check("sub", "z3").status, Some(0));
    assert_eq!(check("sub", "no-such-solver").status, Some(0));
    assert!(check("xor", "no-such-solver").out.starts_with("refuted"));
}
