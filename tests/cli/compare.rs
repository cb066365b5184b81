//! `eqopt compare`.

use serde_json::{Value, json};

use crate::support::Scratch;

const RULES: &str = "\
(rule undo-xor (xor (xor x y) y) x)
(rule by-power exact (udiv x C) (lshr x (cttz C)) (if (pow2? C)))";
const CONFIGS: &str = "-c 'bare:no-builtin-rules;disable=truth-tables;disable=reassociation' \
    -c 'mine:no-builtin-rules;disable=truth-tables;disable=reassociation;rules=my.rules'";

fn function(name: &str) -> String {
    format!("define i8 @\"{name}\"(i8 %x, i8 %y) {{\n%a = xor i8 %x, %y\n%b = xor i8 %a, %y\nret i8 %b\n}}\n")
}

/// With `my.rules`, and three files in `corpus` that it shrinks by two instructions each.
pub fn with_corpus() -> Scratch {
    let scratch = Scratch::new();
    for file in ["a", "b", "deep/c"] {
        scratch.write(&format!("corpus/{file}.ll"), function("f"));
    }
    scratch.write("my.rules", RULES);
    scratch
}

fn without_times(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(without_times),
        Value::Object(fields) => {
            fields.retain(|name, _| !name.ends_with("seconds"));
            fields.values_mut().for_each(without_times);
        }
        _ => {}
    }
}

#[test]
fn compare_counts_wins_and_rule_uses_and_survives_a_bad_file() {
    let scratch = with_corpus();
    scratch.write("corpus/bad.ll", "define nonsense");
    let report = scratch.json(1, &format!("eqopt compare corpus {CONFIGS} --per-rule"));
    assert_eq!(report["failures"][0]["file"], "corpus/bad.ll");
    assert_eq!(report["totals"][0]["size"], json!({ "cost": 6, "instructions": 6 }));
    assert_eq!(report["totals"][1]["size"]["instructions"], 0);
    assert_eq!(report["totals"][1]["rules"]["undo-xor"]["uses"], 3);
    let diff = report["files"][0]["changes"][0]["diff"].as_str().unwrap();
    assert!(diff.contains("-  %a = xor i8 %x, %y") && diff.contains("+  ret i8 %x"), "{diff}");
}

#[test]
fn a_rule_that_keeps_a_mask_applies_to_unread_bits_and_is_counted_and_named() {
    let scratch = Scratch::new();
    scratch.write(
        "in.ll",
        "define i8 @f(i32 %x) {\n%a = xor i32 %x, 256\n%b = trunc i32 %a to i8\nret i8 %b\n}",
    );
    scratch.write("my.rules", "(rule skip-flips (and (xor x C) M) (and x M) (if (disjoint? C M)))");
    let report = scratch.json(0, &format!("eqopt compare in.ll {CONFIGS} --per-rule"));
    assert_eq!([0, 1].map(|run| &report["totals"][run]["size"]["instructions"]), [2, 1]);
    assert_eq!(report["totals"][1]["rules"]["skip-flips"]["uses"], 1);

    let explain = "eqopt explain in.ll --function f --no-builtin-rules --rules my.rules";
    assert_eq!(scratch.json(0, explain)["edits"][0]["rules"], json!({ "skip-flips": "my.rules:1:1" }));
    assert_eq!(scratch.json(0, &format!("{explain} --why-not skip-flips"))["outcome"], "used");
}

#[test]
fn larger_machine_code_is_a_regression_although_no_function_costs_more() {
    let scratch = Scratch::new();
    scratch.write("in.ll", "define i64 @f(i64 %x) {\n%y = add i64 %x, 1\nret i64 %y\n}");
    scratch.write(
        "opt",
        "#!/bin/sh\ncase $* in *verify*) cat;; *) opt-22 -S | sed 's/add i64 %x, 1/sdiv i64 %x, 7/';; esac",
    );
    let line = "install opt my-opt; eqopt compare in.ll --opt ./my-opt --fail-on-regression -c a:opt=verify -c b:opt=grow";
    scratch.streams(line);
    let output = scratch.run(&format!("{line} --code-size"));
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(3) && message.contains("in.ll: the code grows from"), "{message}");
}

#[test]
fn compare_takes_pipelines_weights_and_ablations() {
    let scratch = with_corpus();
    let against = "eqopt compare corpus/a.ll --fail-on-regression --code-size";
    let report = scratch.json(3, &format!("{against} -c llvm:opt=instcombine -c idle:opt=verify"));
    let bytes = |which: usize| report["totals"][which]["code_bytes"].as_u64().unwrap();
    assert!(0 < bytes(0) && bytes(0) <= bytes(1));
    scratch.streams(&format!("{against} -c idle:opt=verify -c llvm:opt=instcombine"));

    scratch.write("weights.json", r#"{"version": 1, "weights": {"xor": 5}}"#);
    let base = "base:no-builtin-rules;disable=truth-tables;disable=reassociation;rules=my.rules;weights=weights.json";
    let report = scratch.json(0, &format!("eqopt compare corpus/a.ll -c '{base}' --ablate"));
    assert_eq!(report["job"]["configurations"][1][0], "no-my");
    assert_eq!(report["totals"][1]["size"], json!({ "cost": 10, "instructions": 2 }));

    scratch.fails("eqopt compare corpus -c a:opt=nonsense -c b", "configuration `a`");
    scratch.fails("eqopt compare corpus -c a:no-builtin-rules", "two or more");
}

#[test]
fn shards_under_gnu_parallel_merge_into_the_counts_of_one_run() {
    let scratch = with_corpus();
    let compare = format!("eqopt compare corpus {CONFIGS}");
    scratch.streams(&format!("HOME=$PWD parallel \"{compare} --shard {{}}/2 --json > {{}}.json\" ::: 1 2"));
    let mut reports =
        [compare.as_str(), "eqopt compare --merge 2.json 1.json"].map(|line| scratch.json(0, line));
    reports.iter_mut().for_each(without_times);
    assert_eq!(reports[0], reports[1]);
    scratch.json(0, "iconv -t UTF-16 2.json >wide.json; eqopt compare --merge wide.json 1.json");
    scratch.fails("truncate -s 2G huge.json; eqopt compare --merge huge.json", "larger than the limit");
    scratch.fails("eqopt compare --merge 2.json", "shard 1/2 is missing");
    scratch.fails("eqopt compare --merge 2.json 2.json", "given twice");
    scratch.fails("eqopt compare --merge my.rules", "cannot read my.rules");
}

#[test]
fn reports_keep_names_as_text_and_sort_in_a_browser() {
    let scratch = with_corpus();
    scratch.write("=1+1.ll", function("<img src=x>"));
    scratch.streams(&format!("eqopt compare =1+1.ll {CONFIGS} --csv out.csv --html out.html"));
    assert!(scratch.streams("cat out.csv").0.contains("\r\n\"'=1+1.ll\",\"mine\",0,-2,0,1,0,"));

    let click = "<script>const cost = document.querySelectorAll('th button')[1]; cost.click();
        const first = cost.closest('table').tBodies[0].rows[0].cells[0].textContent;
        document.title = [first, document.images.length, document.querySelectorAll('.bar').length];</script>";
    scratch.write("click.html", scratch.streams("cat out.html").0 + click);
    let chromium = "HOME=$PWD chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --user-data-dir=profile \
        $([ $UID != 0 ] || echo --no-sandbox) --dump-dom \"file://$PWD/click.html\"";
    let page = scratch.streams(chromium).0;
    assert!(page.contains("<title>mine,0,6</title>") && page.contains("&lt;img src=x&gt;"), "{page}");
}
