use std::path::Path;

use regex::{Captures, Regex};

use crate::{PATIENT, Run, data, eqopt, run, write};

fn verify(before: &str, after: &str, options: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let paths = [write(&folder, "before.ll", before), write(&folder, "after.ll", after)];
    run(eqopt(&["verify"]).args(paths).args(options).args(PATIENT))
}

/// The name and verdict of each `@srcX` of a file against its `@{after}X`.
fn verdicts(path: &Path, after: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(path).unwrap();
    let definition = Regex::new(r"(?ms)^(define [^@]*@)(src|tgt|bad)(.*?^\}$)").unwrap();
    let keep = |kind: &str| {
        definition.replace_all(&text, |part: &Captures| {
            if &part[2] == kind { format!("{}f{}", &part[1], &part[3]) } else { String::new() }
        })
    };
    let functions = verify(&keep("src"), &keep(after), &["--json"]).json("functions");
    assert!(!functions.is_empty());
    functions
        .iter()
        .map(|each| ["name", "verdict"].map(|field| each[field].as_str().unwrap().to_owned()).into())
        .collect()
}

#[test]
fn every_trap_that_keeps_its_control_flow_is_refuted() {
    for file in data("traps").read_dir().unwrap() {
        let path = file.unwrap().path();
        for (name, verdict) in verdicts(&path, "bad") {
            let expected = if name == "f_division_hoisted" { "undecided" } else { "refuted" };
            assert_eq!(verdict, expected, "{name} in {}", path.display());
        }
    }
}

#[test]
fn each_pair_gets_the_verdict_in_its_name() {
    let mut verdicts = verdicts(&data("pairs.ll"), "tgt");
    verdicts.retain(|(name, verdict)| !name.starts_with(&format!("f_{verdict}_")));
    assert_eq!(verdicts, []);
}

#[test]
fn the_exit_status_tells_the_worst_verdict() {
    let module = |body: &str| format!("declare void @log()\ndefine i8 @f(i8 %x) {{\n{body}\n}}");
    let before = module("%y = add i8 %x, 0\nret i8 %y");
    for (after, status, expected) in [
        (before.clone(), 0, "proved    @f (unchanged)\n"),
        (module("ret i8 %x"), 0, "proved    @f\n"),
        (module("ret i8 0"), 1, "refuted   @f\n    i8 %x = 1\n"),
        (module("call void @log()\nret i8 %x"), 3, "undecided @f\n    block 0 differs in its calls"),
        (String::new(), 3, "undecided @f\n    only one module defines it"),
        (module("ret i9 0"), 2, ""),
    ] {
        let result = verify(&before, &after, &[]);
        assert!(
            result.status == Some(status) && result.out.starts_with(expected),
            "{}{}",
            result.out,
            result.err
        );
    }
    assert!(verify(&before, &before, &["--function", "g"]).err.contains("a function named `g`"));
}

#[test]
fn a_long_chain_of_shared_values_ends_in_a_verdict() {
    let chain: String =
        (1..=20_000).map(|number| format!("%v{number} = mul i32 %v{0}, %v{0}\n", number - 1)).collect();
    let module = |last: &str| format!("define i32 @f(i32 %v0) {{\n{chain}%r = {last}\nret i32 %r\n}}");
    let result = verify(&module("add i32 %v20000, 0"), &module("or i32 %v20000, 0"), &[]);
    assert!(
        result.out.contains("proved unless an input is undef: the function is too large"),
        "{}",
        result.out
    );
}
