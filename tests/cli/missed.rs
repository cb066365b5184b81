//! From a corpus to a report, and from a fold to the kit for a patch.

use serde_json::Value;

use crate::support::Scratch;

/// LLVM 22 misses the fold in `low_bits`, and makes the one in `known`.
const SOURCE: &str = "\
namespace bits {
template <typename T> unsigned low_bits(unsigned k) {
  return ~(-1u << k) & k;
}
template unsigned low_bits<int>(unsigned);
}
";
const KNOWN: &str = "define i32 @known(i32 %x) {\n%a = add i32 %x, 3\n%b = add i32 %a, 4\nret i32 %b\n}\n";
const BY_STEP: &str = "define i8 @\"<script>\"(i32 %x, i32 %y) {\n%a = shl i32 %y, 9\n%b = add i32 %x, %a\n%c = trunc i32 %b to i8\nret i8 %c\n}\n";
const COMPARED_SHIFTS: &str = "(rule cmp-shr (ult (lshr x C) (lshr exact y C)) (ult x y))";
const SUNK_ADD: &str =
    "(rule sink-add (add (shl x C1) C2) (shl (add x (lshr C2 C1)) C1) (if (eq (shl (lshr C2 C1) C1) C2)))";

fn with_corpus() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("bits.cpp", SOURCE);
    scratch.write("corpus/known.ll", KNOWN);
    scratch.ok("clang-22 -O2 -g -c -emit-llvm bits.cpp -o corpus/bits.bc");
    scratch
}

fn report(scratch: &Scratch, folder: &str) -> Value {
    serde_json::from_slice(&scratch.read(&format!("{folder}/report.json"))).unwrap()
}

#[test]
fn a_miss_comes_with_its_line_its_bytes_and_a_proved_pair() {
    let scratch = with_corpus();
    assert!(scratch.ok("eqopt missed corpus -o out").starts_with("LLVM misses 1 fold at 1 site."));
    let found = report(&scratch, "out");
    let (group, place) = (&found["groups"][0], &found["groups"][0]["places"][0]);
    assert_eq!((&place["file"], &place["line"]), (&"bits.cpp".into(), &3.into()));
    assert!(place["function"].as_str().unwrap().contains("bits::low_bits<int>("));
    assert_eq!(group["bytes"].as_array().unwrap().len(), 3);
    assert!(group["bytes"][0]["after"].as_i64() < group["bytes"][0]["before"].as_i64());
    assert_eq!(found["folded_sites"], 1);
    assert!(scratch.ok("eqopt verify out/pairs/*.ll").contains("1 proved"));
    assert!(scratch.ok("cat out/report.md").contains("    bits.cpp:3 in "));

    let page = scratch.ok("chromium --headless --disable-gpu $([ $UID = 0 ] && echo --no-sandbox) --user-data-dir=profile --dump-dom out/report.html 2>/dev/null");
    assert!(page.contains("low_bits&lt;int&gt;") && !page.contains("<int>"), "{page}");
}

#[test]
fn shards_merge_to_one_run_and_a_second_run_resumes() {
    let scratch = with_corpus();
    scratch.ok("eqopt missed corpus -o whole; for k in 1 2; do eqopt missed corpus -o part --shard $k/2 --json >$k.json; done");
    scratch.ok("eqopt missed --merge 1.json 2.json -o merged; diff -r -x 'progress-*' whole merged");
    scratch.ok("rm -r whole/pairs; touch whole/progress-1/stamp; eqopt missed corpus -o whole; diff -r whole/pairs merged/pairs");
    assert_eq!(scratch.ok("find whole/progress-1 -name '*.json' -newer whole/progress-1/stamp"), "");
}

#[test]
fn compile_commands_are_a_corpus_and_the_users_build_is_left_alone() {
    let scratch = with_corpus();
    let entry = serde_json::json!([{"directory": scratch.path(""), "file": "bits.cpp", "command": "ccache g++ -O0 -MD -MF bits.d -o bits.o -c 'bits.cpp'"}]);
    scratch.write("compile_commands.json", entry.to_string());
    scratch.ok("eqopt missed compile_commands.json -o out");
    assert_eq!(report(&scratch, "out")["groups"][0]["places"][0]["line"], 3);
    assert!(!scratch.path("bits.o").exists() && !scratch.path("bits.d").exists());
    scratch.write("compile_commands.json", "[{");
    scratch.fails("eqopt missed compile_commands.json", "compile_commands.json: EOF");
}

#[test]
fn the_users_opt_shows_what_a_patch_fixed() {
    let scratch = with_corpus();
    scratch.ok("eqopt missed corpus -o out; printf '#!/bin/sh\\nexec eqopt -S' >patched; chmod +x patched; eqopt missed corpus -o out --opt ./patched");
    let found = report(&scratch, "out");
    assert_eq!([&found["groups"], &found["fixed"]].map(|groups| groups.as_array().unwrap().len()), [0, 1]);
    assert_eq!(scratch.ok("ls out/pairs"), "");
    scratch.fails("eqopt missed corpus --opt ./absent", "cannot run ./absent");
}

#[test]
fn the_gain_of_a_step_makes_a_pair() {
    let scratch = Scratch::new();
    scratch.write("in.ll", BY_STEP);
    // This `opt` folds nothing.
    scratch.ok("printf '#!/bin/sh\\nexec cat' >idle; chmod +x idle; eqopt missed in.ll -o out --opt ./idle --no-synthesis --disable regions");
    assert!(scratch.ok("cat out/pairs/*").contains("trunc"));
    assert!(scratch.ok("cat out/report.html").contains("in.ll in &lt;script&gt;"));
}

#[test]
fn a_kit_runs_under_filecheck_is_proved_and_compiles() {
    let scratch = Scratch::new();
    scratch.write("my.rules", format!("{COMPARED_SHIFTS}\n{SUNK_ADD}"));
    scratch.write("in.ll", "define i8 @f(i8 %x) {\n%a = shl i8 %x, 2\n%b = add i8 %a, 12\nret i8 %b\n}");
    let kit = |rule: &str| {
        let said = scratch.ok(&format!("eqopt kit {rule} --rules my.rules --corpus in.ll -o {rule}"));
        scratch.ok(&format!("opt-22 <{rule}/test.ll -passes=instcombine -S | FileCheck-22 {rule}/test.ll; eqopt verify {rule}/proof.ll"));
        (said, scratch.ok(&format!("cat {rule}/test.ll")))
    };
    let (said, test) = kit("cmp-shr");
    assert!(said.contains("does not turn the result back") && said.contains("at 0 sites"), "{said}");
    for variant in ["basic", "commuted1", "multi_use2", "vector", "poison_lane1", "flags", "negative_flag1"] {
        assert!(test.contains(&format!("CHECK-LABEL: @test_cmp_shr_{variant}(")), "{variant}: {test}");
    }
    let (said, test) = kit("sink-add");
    assert!(
        said.contains("loops with InstCombine")
            && said.contains("at 1 sites")
            && test.contains("negative_guard1"),
        "{said}"
    );
    kit("fmul-boolean");
    kit("fadd-infinity");
    scratch.ok("cat */sketch.cpp | clang++-22 -fsyntax-only -w $(llvm-config-22 --cxxflags) -x c++ -");
}

#[test]
fn a_rule_that_instcombine_undoes_is_a_loop() {
    let scratch = Scratch::new();
    scratch.write("my.rules", format!("{COMPARED_SHIFTS}\n{SUNK_ADD}"));
    let found = scratch.json(0, "eqopt rules loops --no-builtin-rules --rules my.rules --opt opt-22");
    let undone: Vec<&Value> =
        found["undone_by_instcombine"].as_array().unwrap().iter().map(|each| &each["rule"]).collect();
    assert_eq!(undone, ["sink-add"]);
}

#[test]
fn a_witness_has_ordinary_constants_and_a_near_miss_may_lack_a_flag() {
    let scratch = Scratch::new();
    scratch.write("my.rules", COMPARED_SHIFTS);
    let export = "eqopt rules export cmp-shr --no-builtin-rules --rules my.rules";
    assert!(scratch.ok(&format!("{export} | opt-22 -O2 -S")).contains("lshr"));
    let refuted = scratch.run(&format!("{export} --failing >miss.ll; eqopt verify miss.ll"));
    assert!(String::from_utf8_lossy(&refuted.stdout).contains("1 refuted"), "{refuted:?}");
}

#[test]
fn import_generalizes_a_constant_and_says_what_it_leaves_out() {
    let scratch = Scratch::new();
    scratch.write("shifts.ll", include_str!("import-const.ll"));
    assert!(scratch.ok("eqopt rules import shifts.ll").contains("(lshr exact y C)"));
    scratch.write("call.ll", include_str!("import-drops-call.ll"));
    assert!(
        scratch
            .streams("eqopt rules import call.ll")
            .1
            .contains("leaves out a call or another use of `%a` in @src")
    );
    assert!(scratch.ok("eqopt kit shifts.ll").contains("Wrote "));
}

#[test]
fn a_users_rule_may_repeat_a_builtin_one_or_take_its_name() {
    let scratch = Scratch::new();
    scratch.write("mined.rules", "(rule again (add x 0) x)\n(rule add-zero (sub (add x y) y) x)");
    scratch.ok("eqopt in.ll -S --rules mined.rules");
    assert!(scratch.ok("eqopt rules export add-zero --rules mined.rules").contains("(sub (add x y) y)"));
    let count = |flags: &str| scratch.ok(&format!("eqopt rules list {flags}")).lines().count();
    assert_eq!(count("--rules mined.rules --disable mined"), count(""));
}

#[test]
fn a_one_use_guard_stops_greedy_rewriting_of_a_shared_value() {
    let scratch = Scratch::new();
    scratch.write("my.rules", "(rule lift (and (let n (xor x y)) y) (and (xor x -1) y) (if (one-use n)))");
    let function = |more: &str| {
        format!(
            "declare void @use(i8)\ndefine i8 @f(i8 %x, i8 %y) {{\n%n = xor i8 %x, %y\n{more}%r = and i8 %n, %y\nret i8 %r\n}}"
        )
    };
    for (more, fires) in [("", true), ("call void @use(i8 %n)\n", false)] {
        scratch.write("in.ll", function(more));
        let output = scratch.ok("eqopt in.ll -S --no-builtin-rules --rules my.rules --strategy greedy");
        assert_eq!(output.contains("-1"), fires, "{output}");
    }
}

#[test]
fn many_greedy_loops_make_one_warning() {
    let scratch = Scratch::new();
    scratch.write(
        "my.rules",
        "(rule there (mul (as i8 x) 2) (shl x 1))\n(rule back (shl (as i8 x) 1) (mul x 2))",
    );
    scratch.write(
        "in.ll",
        (0..30)
            .map(|n| format!("define i8 @f{n}(i8 %x) {{\n%y = mul i8 %x, 2\nret i8 %y\n}}\n"))
            .collect::<String>(),
    );
    let (_, warnings) =
        scratch.streams("eqopt in.ll -S --no-builtin-rules --rules my.rules --strategy greedy");
    assert!(warnings.lines().count() == 2 && warnings.contains("30 loops: there, then back"), "{warnings}");
}

#[test]
fn compare_has_a_neutral_baseline_and_runs_opt_before_eqopt() {
    let scratch = with_corpus();
    scratch.ok("llvm-link-22 corpus/* -o all.bc 2>/dev/null");
    let line = "eqopt compare all.bc -c input:none -c 'llvm:opt=instcombine<max-iterations=9;no-verify-fixpoint>' -c 'both:opt=instcombine;eqopt'";
    let totals = &scratch.json(0, line)["totals"];
    assert_eq!([0, 1, 2].map(|run| totals[run]["size"]["instructions"].as_u64().unwrap()), [5, 4, 1]);
    let diffs = scratch.ok(&format!("{line} --diffs --html page.html"));
    assert!(diffs.contains("shl") && !diffs.contains("dbg_value"), "{diffs}");
    assert!(scratch.ok("cat page.html").contains("(80.00%)"));
}

#[test]
fn the_listing_in_an_explanation_is_ir() {
    let scratch = Scratch::new();
    let body = "e:\n%p1 = getelementptr inbounds i32, ptr %p, i64 %i\n%m = call i64 @llvm.umin.i64(i64 %i, i64 9)\n%c = icmp ult i64 %m, 4\n\
        br i1 %c, label %a, label %b\na:\nbr label %b\nb:\n%r = phi ptr [ %p1, %e ], [ %p, %a ]\nret ptr %r";
    scratch.write("in.ll", format!("define ptr @f(ptr %p, i64 %i) {{\n{body}\n}}"));
    let listing = &scratch.json(0, "eqopt explain in.ll")["listing"];
    scratch.write(
        "listing.ll",
        listing
            .as_array()
            .unwrap()
            .iter()
            .map(|line| format!("{}\n", line.as_str().unwrap()))
            .collect::<String>(),
    );
    scratch.ok("opt-22 listing.ll -disable-output");
}
