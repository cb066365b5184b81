use std::path::Path;
use std::process::Command;

use regex::{Captures, Regex};

use crate::{PATIENT, Run, data, eqopt, run, write};

pub fn verify(before: &str, after: &str, options: &[&str]) -> Run {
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
fn every_trap_is_refuted() {
    let mut missed = Vec::new();
    for file in data("traps").read_dir().unwrap() {
        let path = file.unwrap().path();
        for (name, verdict) in verdicts(&path, "bad") {
            missed.extend((verdict != "refuted").then_some(format!("{name} is {verdict}")));
        }
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn each_pair_gets_the_verdict_in_its_name() {
    let mut verdicts = verdicts(&data("pairs.ll"), "tgt");
    verdicts.retain(|(name, verdict)| !name.starts_with(&format!("f_{verdict}_")));
    assert_eq!(verdicts, []);
}

#[test]
fn no_wrong_pair_is_proved_and_the_report_says_why() {
    for (name, status, reason) in [
        ("invariant", 3, "metadata `!invariant.load` was added"),
        ("named-type", 3, "allocated type changed from `struct(i32, i32)` to `struct(i32)`"),
        ("range-with-hole", 1, "after:  poison"),
        ("register", 3, r#"changed from `!{!"rsp"}` to `!{!"rbp"}`"#),
        ("speculated", 1, "has undefined behaviour, and the original has none"),
    ] {
        let paths = ["before", "after"].map(|side| data(&format!("faults/{name}.{side}.ll")));
        let result = run(eqopt(&["verify"]).args(paths).args(PATIENT));
        assert!(result.status == Some(status) && result.out.contains(reason), "{name}: {}", result.out);
    }
}

#[test]
fn a_block_address_survives_renumbering() {
    let before = std::fs::read_to_string(data("faults/blockaddress.ll")).unwrap();
    let after = run(eqopt(&["-S", "--verify"]).arg(data("faults/blockaddress.ll"))).out;
    assert!(after.contains("add i32 %1, 2") && !after.contains("eqopt.trial"), "{after}");
    assert!(verify(&before, &after, &[]).out.starts_with("proved    @src\n"));
}

#[test]
fn a_global_concerns_the_functions_that_lead_to_it() {
    let module = |linkage: &str, value: u8| {
        format!(
            "@value = {linkage} constant i8 {value}\n@pointer = internal constant ptr @value
            define ptr @user() {{ ret ptr @pointer }}\ndefine void @bystander() {{ ret void }}"
        )
    };
    let reason = "@value differs: initializer changed from `i8 1` to `i8 2`";
    let result = verify(&module("internal", 1), &module("internal", 2), &["--json"]);
    let functions = result.json("functions");
    assert_eq!([&functions[0]["detail"], &functions[1]["verdict"]], [reason, "proved"]);
    assert!(result.json("differences").is_empty());
    assert_eq!(verify(&module("", 1), &module("", 2), &["--json"]).json("differences"), [reason]);
    assert_eq!(verify("@g = global i8 1", "@g = global i8 2", &[]).status, Some(3));
}

#[test]
fn what_follows_a_musttail_call_is_compared() {
    let module = |result: &str| format!("define i8 @f() {{\n%r = musttail call i8 @f()\nret i8 {result}\n}}");
    assert_eq!(verify(&module("%r"), &module("%r"), &[]).status, Some(0));
    assert_eq!(verify(&module("%r"), &module("poison"), &[]).status, Some(3));
}

#[test]
fn debug_information_makes_no_difference() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "plain.ll", &std::fs::read_to_string(data("pairs.ll")).unwrap());
    let located = run(Command::new("opt-22").args(["-S", "-passes=debugify"]).arg(&path)).out;
    let result = verify(&std::fs::read_to_string(&path).unwrap(), &located, &[]);
    assert!(located.contains("!dbg") && result.status == Some(0), "{}", result.out);
}

#[test]
fn the_option_keeps_a_function_that_is_not_proved() {
    let text = "define i64 @hard(i64 %x, i64 %y) {
          %o = or i64 %x, %y\n%a = and i64 %x, %y\n%r = sub i64 %o, %a\nret i64 %r\n}
        define i8 @easy(i8 %x) {\n%r = add i8 %x, 0\nret i8 %r\n}";
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "in.ll", text);
    assert!(run(eqopt(&["-S", "--verify"]).arg(&path)).out.contains("xor"));
    let result = run(eqopt(&["-S", "--verify", "--stats"]).arg(&path).env("EQOPT_Z3", "true"));
    assert!(result.out.contains("sub i64") && !result.out.contains("add i8"), "{}", result.out);
    for line in ["1 changed functions proved", "1 functions left unchanged as undecided", "`hard`: "] {
        assert!(result.err.contains(line), "{}", result.err);
    }
}

#[test]
fn the_option_falls_back_on_the_edits_that_leave_memory_alone() {
    let text = "define void @fill(ptr %p, i32 %n) {
        top:\n br label %loop
        loop:
          %i = phi i32 [ 0, %top ], [ %next, %loop ]
          %same = or i32 %i, 0
          store i32 7, ptr %p
          store i32 %same, ptr %p
          %next = add i32 %i, 1
          %more = icmp ne i32 %next, %n
          br i1 %more, label %loop, label %done
        done:\n ret void\n}";
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "in.ll", text);
    assert!(!run(eqopt(&["-S"]).arg(&path)).out.contains("store i32 7"));
    let result = run(eqopt(&["-S", "--verify", "--stats"]).arg(&path));
    assert!(result.out.contains("store i32 7") && !result.out.contains("or i32"), "{}", result.out);
    for line in [" 1 changed functions proved", " 0 functions left unchanged as undecided"] {
        assert!(result.err.contains(line), "{}", result.err);
    }
}

#[test]
fn the_option_falls_back_on_the_edits_that_need_no_loop_invariant_or_table() {
    let text = "@table = constant [4 x i8] [i8 3, i8 9, i8 1, i8 4]
        declare i32 @get(i1, i1, i32)
        define void @f(i32 noundef %n) {
        top:\n br label %loop
        loop:
          %i = phi i32 [ 0, %top ], [ %next, %loop ]
          %same = or i32 %i, 0
          %within = icmp ule i32 %i, %n
          %at = getelementptr inbounds i8, ptr @table, i32 %i
          %entry = load i8, ptr %at
          %small = icmp ult i8 %entry, 10
          %step = call noundef i32 @get(i1 %within, i1 %small, i32 %same)
          %next = add i32 %i, %step
          %more = icmp ult i32 %next, %n
          br i1 %more, label %loop, label %done
        done:\n ret void\n}";
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "in.ll", text);
    assert!(run(eqopt(&["-S"]).arg(&path)).out.contains("@get(i1 true, i1 true, i32 %i)"));
    let verified = run(eqopt(&["-S", "--verify"]).arg(&path)).out;
    assert!(verified.contains("@get(i1 %within, i1 %small, i32 %i)"), "{verified}");
}

#[test]
fn the_exit_status_tells_the_worst_verdict() {
    let module = |body: &str| format!("declare void @log()\ndefine i8 @f(i8 %x) {{\n{body}\n}}");
    let before = module("%y = add i8 %x, 0\nret i8 %y");
    for (after, status, expected) in [
        (before.clone(), 0, "proved    @f (unchanged)\n"),
        (module("ret i8 %x"), 0, "proved    @f\n"),
        (module("ret i8 0"), 1, "refuted   @f\n    i8 %x = 1\n"),
        (module("call void @log()\nret i8 %x"), 1, "refuted   @f\n"),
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
    assert_eq!(result.status, Some(0), "{}", result.out);
}

#[test]
fn a_nan_that_follows_an_undef_operand_refutes_nothing() {
    let module = |result: &str| {
        format!(
            "define half @f(half %x, half %y) {{\n  %once = call half @llvm.maximum(half %x, half %y)\n  \
             %twice = call half @llvm.maximum(half %once, half %y)\n  ret half {result}\n}}\n"
        )
    };
    let folder = tempfile::tempdir().unwrap();
    let paths =
        [write(&folder, "before.ll", &module("%twice")), write(&folder, "after.ll", &module("%once"))];
    let result = run(eqopt(&["verify", "--timeout", "2000"]).args(paths));
    assert!(matches!(result.status, Some(0 | 3)), "{}", result.out);
}

#[test]
fn an_integer_that_is_written_back_promises_no_provenance() {
    let module = |write_back: &str| {
        format!(
            "target datalayout = \"p:8:8\"
             define void @f(ptr noundef %p, ptr noundef %q) {{
               store ptr %p, ptr %q
               {write_back}
               ret void
             }}"
        )
    };
    let result = verify(&module("%byte = load i8, ptr %p\nstore i8 %byte, ptr %p"), &module(""), &[]);
    assert_eq!(result.status, Some(0), "{}", result.out);
}
