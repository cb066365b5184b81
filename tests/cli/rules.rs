//! The `rules` commands that list, convert and survey rules.

use serde_json::{Value, json};

use crate::compare::with_corpus;

const OWN_RULES: &str = "--no-builtin-rules --rules my.rules";

fn pair(parameters: &str, ty: &str, source: &str, target: &str) -> String {
    let define = |name, body| format!("define {ty} @{name}({parameters}) {{\n{body}\nret {ty} %r\n}}\n");
    define("src", source) + &define("tgt", target)
}

#[test]
fn rules_are_listed_and_exported() {
    let scratch = with_corpus();
    let listed = scratch.json(0, &format!("eqopt rules list udiv {OWN_RULES}"));
    assert_eq!((&listed["rules"][0]["name"], &listed["rules"][1]), (&json!("by-power"), &Value::Null));
    let export = format!("eqopt rules export by-power {OWN_RULES}");
    scratch.streams(&format!("{export} | opt-22 -S | grep lshr"));
    assert_eq!(scratch.json(0, &format!("{export} --failing"))["witness"]["failing"], "(pow2? C)");
    scratch.fails(&format!("{export} --member 2"), "has no member 2");
}

#[test]
fn import_generalizes_and_says_why_it_cannot() {
    let scratch = with_corpus();
    let source = "%a = xor i32 %x, 12\n%r = xor i32 %a, 10";
    scratch.write("good.ll", pair("i32 %x", "i32", source, "%r = xor i32 %x, 6"));
    let imported = &scratch.json(0, "eqopt rules import good.ll")["imported"];
    assert_eq!(imported["rule"], "(rule good\n  (xor (xor x C) D)\n  (xor x (xor C D)))");
    assert_eq!(imported["solves"], true);

    scratch.write("wrong.ll", pair("i32 %x", "i32", source, "%r = xor i32 %x, 7"));
    scratch.fails("eqopt rules import wrong.ll", "is refuted");
    scratch.write("freeze.ll", pair("i32 %x", "i32", "%r = freeze i32 %x", "%r = add i32 %x, 0"));
    scratch.fails("eqopt rules import freeze.ll", "an operation that rules do not have");
    scratch.fails("eqopt rules import corpus/a.ll", "defines no function @src");
}

#[test]
fn import_states_attributes_as_guards() {
    let scratch = with_corpus();
    let import = |parameters: &str, ty: &str, source: &str, target: &str| {
        scratch.write("in.ll", pair(parameters, ty, source, target));
        scratch.run("eqopt rules import in.ll")
    };
    let rule = import(
        "i8 range(i8 0, 9) %x",
        "i8",
        "%r = udiv i8 %x, 5",
        "%a = icmp ugt i8 %x, 4\n%r = zext i1 %a to i8",
    );
    assert!(String::from_utf8_lossy(&rule.stdout).contains("(in x 0 8)"), "{rule:?}");
    // Only the last value of the range tells these two apart.
    let wrong = import("i8 range(i8 0, 9) %x", "i8", "%r = urem i8 %x, 8", "%r = or i8 %x, 0");
    assert!(String::from_utf8_lossy(&wrong.stderr).contains("is refuted"), "{wrong:?}");
    let (source, target) = ("%a = icmp eq ptr %p, null\n%r = xor i1 %a, %b", "%r = and i1 %b, true");
    let rule = import("ptr nonnull %p, i1 %b", "i1", source, target);
    assert!(String::from_utf8_lossy(&rule.stdout).contains("(ne x null)"), "{rule:?}");
}

#[test]
fn sites_report_constants_uses_and_failed_guards() {
    let scratch = with_corpus();
    let body = "%a = udiv i8 %x, 8\n%b = udiv i8 %x, 9\n%c = mul i8 %a, %b\n%d = or i8 %c, %b\nret i8 %d";
    scratch.write("in.ll", format!("define i8 @f(i8 %x) {{\n{body}\n}}"));
    let report = scratch.json(0, &format!("eqopt rules sites by-power in.ll {OWN_RULES}"));
    let sites = report["files"][0]["sites"].as_array().unwrap().iter();
    let sites: Value =
        sites.map(|site| json!([site["constants"], site["uses"], site["stopped_by"]])).collect();
    assert_eq!(sites, json!([["C=8", 1, null], ["C=9", 2, "(pow2? C)"]]));
}

#[test]
fn overlapping_and_redundant_rules_are_found() {
    let scratch = with_corpus();
    scratch.write(
        "my.rules",
        "(rule to-shift (mul x 2) (shl x 1)) (rule to-sum (mul x 2) (add x x))
         (rule swap-twice (bitreverse (bitreverse x)) x)
         (rule swap-thrice (bitreverse (bitreverse (bitreverse x))) (bitreverse x))",
    );
    let overlap = &scratch.json(0, &format!("eqopt rules overlaps to-sum {OWN_RULES}"))["overlaps"][0];
    assert_eq!([&overlap["first"], &overlap["second"]], ["to-shift", "to-sum"]);
    let redundant = &scratch.json(0, &format!("eqopt rules redundant {OWN_RULES}"))["redundant"];
    assert_eq!(*redundant, json!([{ "rule": "swap-thrice", "instead": ["swap-twice"] }]));
}

#[test]
fn the_commands_of_the_guide_to_writing_rules_run() {
    let guide = include_str!("../../docs/writing-rules.md");
    let blocks = guide.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let output = with_corpus().streams(&blocks.collect::<String>()).0;
    assert!(output.contains("1 proved") && output.contains("the rule fired at 1"), "{output}");
}

#[test]
fn gaps_become_rules_that_close_them() {
    let scratch = with_corpus();
    let ask = "eqopt rules gaps umin,umax --operations 2 --no-builtin-rules";
    let found = &scratch.json(0, ask)["families"][0];
    assert!(found["missed"].as_u64() > Some(0) && found["without_rule"] == json!([]), "{found}");
    scratch.ok(&format!("{ask} > found.rules && eqopt rules check found.rules"));
    assert_eq!(scratch.json(0, &format!("{ask} --rules found.rules"))["families"][0]["missed"], 0);
    scratch
        .fails("eqopt rules gaps add,fadd", "`fadd` is neither an integer operation nor one of the families");
}

#[test]
fn a_gap_under_a_condition_becomes_a_rule_with_a_guard() {
    let (scratch, ask) =
        (with_corpus(), "eqopt rules gaps urem --operations 1 --conditions --no-builtin-rules");
    let found = scratch.ok(ask);
    assert!(found.contains("(if (ult"), "{found}");
    scratch.write("found.rules", found);
    assert_eq!(scratch.json(0, &format!("{ask} --rules found.rules"))["families"][0]["missed"], 0);
}

#[test]
fn a_users_rules_about_lanes_and_loads_are_applied_and_explained() {
    let scratch = with_corpus();
    scratch.write(
        "my.rules",
        "(rule my-sum (sub (vector.reduce.add x) (vector.reduce.add y)) (vector.reduce.add (sub x y)))
         (rule my-low-byte (scalar (as i8 (trunc (as i16 (load m p C))))) (load m p (select (big-endian) (add C 1) C)))",
    );
    scratch.write(
        "mine.ll",
        "target datalayout = \"E\"
         define i8 @sums(<4 x i8> %x, <4 x i8> %y) {
           %a = call i8 @llvm.vector.reduce.add(<4 x i8> %x)
           %b = call i8 @llvm.vector.reduce.add(<4 x i8> %y)
           %r = sub i8 %a, %b
           ret i8 %r
         }
         define i8 @low(ptr %p) {
           %q = getelementptr i8, ptr %p, i64 4
           %v = load i16, ptr %q
           %r = trunc i16 %v to i8
           ret i8 %r
         }",
    );
    let flags = "--no-builtin-rules --rules my.rules";
    let output = scratch.ok(&format!("eqopt mine.ll -S {flags}"));
    assert!(output.contains("sub <4 x i8>") && output.contains("ptr %q, i64 1"), "{output}");
    for (function, rule) in [("sums", "my-sum"), ("low", "my-low-byte")] {
        let explained = scratch.ok(&format!("eqopt explain mine.ll --function {function} {flags}"));
        assert!(explained.contains(rule), "{explained}");
    }
    for (rule, cause) in [
        ("(add x y) (extractelement (splat x) 0)", "only a rule whose pattern moves lanes or loads"),
        ("(load m p C) (load (store m p C 0) p C)", "a result can store only if the pattern is a store"),
        ("(store m p C (as i8 (load m q D))) m", "can hold no load and no phi"),
        ("(store (store (store m p C x) p D x) p E x) m", "holds at most 2"),
        ("(shufflevector x y (add m 1)) x", "the third operand of `shufflevector` is a constant"),
    ] {
        scratch.write("bad.rules", format!("(rule bad {rule})"));
        scratch.fails("eqopt mine.ll -S --rules bad.rules", cause);
    }
}

#[test]
fn demand_applies_a_rule_only_if_it_keeps_its_mask_and_adds_an_instruction_on_no_fact() {
    let scratch = with_corpus();
    let stays = |rule: &str, value: &str, kept: &str| {
        scratch.write("my.rules", rule);
        scratch.write(
            "in.ll",
            format!("define i4 @f(i8 %x) {{\n{value}\n%r = trunc i8 %v to i4\nret i4 %r\n}}"),
        );
        scratch.ok("eqopt in.ll -S --no-builtin-rules --disable regions --rules my.rules").contains(kept)
    };
    let flips = "(rule r (and (xor x C) M) (and x M) (if (disjoint? C M)))";
    assert!(!stays(flips, "%v = xor i8 %x, 16", "xor"));
    assert!(stays(flips, "%v = xor i8 %x, 24", "xor"));

    assert!(stays("(rule r (and (and x C) M) (and x (and C M)))", "%v = and i8 %x, 3", "and i8"));

    // The bits that such a fact is about may be unread, and so may change.
    let shift = "%a = udiv i8 %x, 3\n%v = ashr i8 %a, 6";
    assert!(stays("(rule r (and (ashr x C) M) (and (lshr x C) M) (if (nonnegative? x)))", shift, "ashr"));
    let on_constants = "(rule r (and (ashr x C) M) (and (lshr x C) M) (if (subset? M (lshr -1 C))))";
    assert!(!stays(on_constants, "%v = ashr i8 %x, 3", "ashr"));
}

#[test]
fn a_users_rule_about_stores_is_applied_and_explained_unless_a_call_may_read_the_first() {
    let scratch = with_corpus();
    scratch.write(
        "my.rules",
        "(rule my-pair (store (store m p C (scalar (as i8 X))) p D X)
           (store m p C (as i16 (mul (zext X) 257))) (if (eq D (add C 1))))",
    );
    let function = |name: &str, between: &str| {
        format!(
            "define void @{name}(ptr %p) {{
               store i8 1, ptr %p, align 2
               {between}
               %q = getelementptr i8, ptr %p, i64 1
               store i8 1, ptr %q
               ret void
             }}\n"
        )
    };
    scratch
        .write("mine.ll", function("pair", "") + &function("seen", "call void @f()") + "declare void @f()");
    for strategy in ["saturate", "greedy"] {
        let output = scratch
            .ok(&format!("eqopt mine.ll -S --no-builtin-rules --rules my.rules --strategy {strategy}"));
        assert_eq!(
            [output.matches("store i16 257").count(), output.matches("store i8 1").count()],
            [1, 2],
            "{output}"
        );
    }
    let explained = scratch.ok("eqopt explain mine.ll --function pair --no-builtin-rules --rules my.rules");
    assert!(explained.contains("my-pair") && explained.contains("+ store i16 257, ptr %p"), "{explained}");
}

#[test]
fn the_builtin_rules_leave_no_gap_in_these_families() {
    let families = "bitwise arithmetic carries extremes compares casts counts";
    let found = with_corpus().json(0, &format!("eqopt rules gaps {families} --top 0"));
    for family in found["families"].as_array().unwrap() {
        assert!(family["reducible"].as_u64() > Some(0) && family["missed"] == 0, "{family}");
    }
}

#[test]
fn a_float_pair_is_imported_and_its_rule_exported() {
    let scratch = with_corpus();
    let source = "%a = fneg half %x\n%r = fcmp olt half %a, %x";
    scratch.write("sign.ll", pair("half %x", "i1", source, "%r = fcmp ogt half %x, 0.0"));
    scratch.ok("eqopt rules import sign.ll > sign.rules");
    scratch.streams("eqopt rules export sign --rules sign.rules | opt-22 -S | grep 'fcmp ogt'");
}
