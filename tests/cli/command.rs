//! The main command's flags.

use crate::support::{Scratch, body, large_module};

const WRONG_RULE: &str = "(rule wrong (add x y) (or x y))";
const SUM: &str = "define i8 @f(i8 %x, i8 %y) {\n%t = or i8 %x, %y\n%s = add i8 %x, %y\ncall void @use(i8 %t)\nret i8 %s\n}\ndeclare void @use(i8)";

#[test]
fn text_bitcode_files_and_streams_give_one_result() {
    let scratch = Scratch::new();
    let expected = scratch.ok("eqopt in.ll -S");
    assert!(expected.contains("@first") && !expected.contains("dead"));
    for line in [
        "eqopt -S <in.ll",
        "eqopt - -S -o - <in.ll",
        "eqopt in.ll | opt-22 -S",
        "eqopt in.ll -o out.bc; eqopt out.bc -S -o out.ll; cat out.ll",
        "eqopt in.ll -S -o /dev/stdout | cat",
        "exec 3<>open; rm open; eqopt in.ll -S -o /dev/stdout >&3; cat <&3",
    ] {
        assert_eq!(body(&scratch.ok(line)), body(&expected), "{line}");
    }
}

#[test]
fn a_terminal_gets_no_bitcode() {
    let scratch = Scratch::new();
    let output = scratch.run("script -qec 'eqopt in.ll' /dev/null");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stdout).unwrap().contains("use -S"));
    assert!(scratch.ok("script -qec 'eqopt in.ll -S' /dev/null").contains("@first"));
}

#[test]
fn function_selects_by_name() {
    let scratch = Scratch::new();
    for name in ["second", "@second"] {
        let output = scratch.ok(&format!("eqopt in.ll -S --function {name}"));
        assert!(output.contains("%dead.first") && !output.contains("%dead.second"));
    }
    scratch.fails("eqopt in.ll -S --function third", "no function named `third`");
}

#[test]
fn the_output_is_the_same_bytes_for_any_jobs() {
    let scratch = Scratch::new();
    scratch.write("large.ll", large_module(300));
    scratch.ok("for jobs in 1 2 7; do eqopt large.ll --jobs $jobs -o $jobs.bc; done");
    assert!(scratch.read("1.bc") == scratch.read("2.bc") && scratch.read("1.bc") == scratch.read("7.bc"));
    assert!(!scratch.ok("opt-22 -S 7.bc").contains("%b0"));
}

#[test]
fn the_rewrite_limit_counts_in_module_order() {
    let scratch = Scratch::new();
    let left = |limit| {
        let output = scratch.ok(&format!("eqopt in.ll -S --jobs 4 --rewrite-limit {limit}"));
        (output.contains("%dead.first"), output.contains("%dead.second"))
    };
    assert_eq!([0, 1, 2].map(left), [(true, true), (false, true), (false, false)]);
}

#[test]
fn stats_give_counts_and_stage_times() {
    let (_, stats) = Scratch::new().streams("eqopt in.ll -o out.bc --stats");
    for line in [
        "2 instructions before",
        "0 instructions after",
        "2 functions changed",
        "ms to parse",
        "ms to write the output",
    ] {
        assert!(stats.contains(line), "{stats}");
    }
}

#[test]
fn a_users_rule_applies_until_it_is_disabled() {
    let scratch = Scratch::new();
    scratch.write("my rules/halve.rules", "(rule by-two (udiv x 2) (lshr x 1))");
    scratch.write("in.ll", "define i8 @f(i8 %x) {\n%y = udiv i8 %x, 2\nret i8 %y\n}");
    let shifts =
        |flags: &str| scratch.ok(&format!("eqopt in.ll -S --no-builtin-rules {flags}")).contains("lshr");
    assert!(!shifts(""));
    assert!(shifts("--rules 'my rules/halve.rules'") && shifts("--rules 'my rules'"));
    assert!(!shifts("--rules 'my rules' --disable by-two") && !shifts("--rules 'my rules' --disable halve"));
    scratch.fails("eqopt in.ll -S --disable no-such-rule", "no-such-rule");
}

#[test]
fn bad_rules_are_refused() {
    let scratch = Scratch::new();
    scratch.write("typo.rules", "\n(rule typo (frob x) x)");
    scratch.write("wrong.rules", WRONG_RULE);
    scratch.fails("eqopt in.ll -S --rules typo.rules", "typo.rules:2:13");
    scratch.fails("eqopt in.ll -S --rules absent.rules", "absent.rules");
    scratch.fails("eqopt in.ll -S --rules wrong.rules", "wrong.rules:1:1");
    scratch.ok("eqopt in.ll -S --rules wrong.rules --disable wrong");
}

#[test]
fn verify_keeps_the_original_of_a_miscompiled_function() {
    let scratch = Scratch::new();
    scratch.write("wrong.rules", WRONG_RULE);
    scratch.write("sum.ll", SUM);
    let line = "eqopt sum.ll -S --no-builtin-rules --rules wrong.rules --trust-rules";
    assert!(!scratch.ok(line).contains("add"));
    let (output, warning) = scratch.streams(&format!("{line} --verify"));
    assert!(output.contains("add") && warning.contains("left `f` unchanged: MISCOMPILATION"), "{warning}");
    assert!(scratch.streams("eqopt in.ll -S --verify --stats").1.contains("2 changed functions proved"));
}

#[test]
fn target_costs_need_a_target() {
    let scratch = Scratch::new();
    scratch.fails("eqopt in.ll -S --cost size", "target triple");
    for (triple, cost) in [("x86_64-linux-gnu", "size"), ("aarch64-linux-gnu", "latency")] {
        let body = "define i32 @f(i32 %x) {\n%y = udiv i32 %x, 8\nret i32 %y\n}";
        scratch.write("in.ll", format!("target triple = \"{triple}\"\n{body}"));
        assert!(scratch.ok(&format!("eqopt in.ll -S --cost {cost}")).contains("lshr"));
    }
}

#[test]
fn the_command_describes_itself() {
    let scratch = Scratch::new();
    assert!(scratch.ok("eqopt --version").contains("(LLVM 22."));
    assert!(scratch.ok("eqopt --help").contains("Examples:"));
    assert!(scratch.ok("eqopt man").contains(r"\-\-no\-builtin\-rules"));
    assert!(scratch.ok("eqopt completions bash | tee script; bash -n script").contains("--no-builtin-rules"));
}
