//! `compare` and the `rules` commands, as a user runs them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const RULES: &str = "\
(rule undo-xor (xor (xor x y) y) x)
(rule by-power exact (udiv x C) (lshr x (cttz C)) (if (pow2? C)))";
const CONFIGS: &str = "-c 'bare:no-builtin-rules;disable=truth-tables;disable=reassociation' \
    -c 'mine:no-builtin-rules;disable=truth-tables;disable=reassociation;rules=my.rules'";
const OWN_RULES: &str = "--no-builtin-rules --rules my.rules";

fn function(name: &str) -> String {
    format!("define i8 @\"{name}\"(i8 %x, i8 %y) {{\n%a = xor i8 %x, %y\n%b = xor i8 %a, %y\nret i8 %b\n}}\n")
}

fn pair(parameters: &str, ty: &str, source: &str, target: &str) -> String {
    let define = |name, body| format!("define {ty} @{name}({parameters}) {{\n{body}\nret {ty} %r\n}}\n");
    define("src", source) + &define("tgt", target)
}

struct Scratch(TempDir);

impl Scratch {
    /// With `my.rules`, and three files in `corpus` that it shrinks by two instructions each.
    fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        fs::create_dir_all(scratch.0.path().join("corpus/deep")).unwrap();
        for file in ["a", "b", "deep/c"] {
            scratch.write(&format!("corpus/{file}.ll"), &function("f"));
        }
        scratch.write("my.rules", RULES);
        scratch
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    /// The output and the complaints of a line of bash, which must end with `status`.
    #[track_caller]
    fn run(&self, status: i32, line: &str) -> (String, String) {
        let own = PathBuf::from(env!("CARGO_BIN_EXE_eqopt")).with_file_name("");
        let path = format!("{}:{}", own.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-eo", "pipefail", "-c", line]).current_dir(&self.0).env("PATH", path);
        let output = command.env("HOME", self.0.path()).env_remove("XDG_CACHE_HOME").output().unwrap();
        let [out, error] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "{line}\n{out}\n{error}");
        (out, error)
    }

    #[track_caller]
    fn json(&self, status: i32, line: &str) -> Value {
        let value: Value = serde_json::from_str(&self.run(status, &format!("{line} --json")).0).unwrap();
        assert_eq!(value["version"], 1);
        value
    }

    #[track_caller]
    fn fails(&self, line: &str, cause: &str) {
        let error = self.run(1, line).1;
        assert!(error.contains(cause), "{line}: {error}");
    }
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
    let scratch = Scratch::new();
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
fn compare_takes_pipelines_weights_and_ablations() {
    let scratch = Scratch::new();
    let against = "eqopt compare corpus/a.ll --fail-on-regression --code-size";
    let report = scratch.json(3, &format!("{against} -c llvm:opt=instcombine -c idle:opt=verify"));
    let bytes = |which: usize| report["totals"][which]["code_bytes"].as_u64().unwrap();
    assert!(0 < bytes(0) && bytes(0) <= bytes(1));
    scratch.run(0, &format!("{against} -c idle:opt=verify -c llvm:opt=instcombine"));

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
    let scratch = Scratch::new();
    let compare = format!("eqopt compare corpus {CONFIGS}");
    scratch.run(0, &format!("parallel \"{compare} --shard {{}}/2 --json > {{}}.json\" ::: 1 2"));
    let mut reports =
        [compare.as_str(), "eqopt compare --merge 2.json 1.json"].map(|line| scratch.json(0, line));
    reports.iter_mut().for_each(without_times);
    assert_eq!(reports[0], reports[1]);
    scratch.fails("eqopt compare --merge 2.json", "shard 1/2 is missing");
    scratch.fails("eqopt compare --merge 2.json 2.json", "given twice");
    scratch.fails("eqopt compare --merge my.rules", "cannot read my.rules");
}

#[test]
fn reports_keep_names_as_text_and_sort_in_a_browser() {
    let scratch = Scratch::new();
    scratch.write("=1+1.ll", &function("<img src=x>"));
    scratch.run(0, &format!("eqopt compare =1+1.ll {CONFIGS} --csv out.csv --html out.html"));
    assert!(scratch.run(0, "cat out.csv").0.contains("\r\n\"'=1+1.ll\",\"mine\",0,-2,0,1,0,"));

    let click = "<script>const cost = document.querySelectorAll('th button')[1]; cost.click();
        const first = cost.closest('table').tBodies[0].rows[0].cells[0].textContent;
        document.title = [first, document.images.length, document.querySelectorAll('.bar').length];</script>";
    scratch.write("click.html", &(scratch.run(0, "cat out.html").0 + click));
    let chromium = "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --user-data-dir=profile \
        $([ $UID != 0 ] || echo --no-sandbox) --dump-dom \"file://$PWD/click.html\"";
    let page = scratch.run(0, chromium).0;
    assert!(page.contains("<title>mine,0,6</title>") && page.contains("&lt;img src=x&gt;"), "{page}");
}

#[test]
fn rules_are_listed_and_exported() {
    let scratch = Scratch::new();
    let listed = scratch.json(0, &format!("eqopt rules list udiv {OWN_RULES}"));
    assert_eq!((&listed["rules"][0]["name"], &listed["rules"][1]), (&json!("by-power"), &Value::Null));
    let export = format!("eqopt rules export by-power {OWN_RULES}");
    scratch.run(0, &format!("{export} | opt-22 -S | grep lshr"));
    assert_eq!(scratch.json(0, &format!("{export} --failing"))["witness"]["failing"], "(pow2? C)");
    scratch.fails(&format!("{export} --member 2"), "has no member 2");
}

#[test]
fn import_generalizes_and_says_why_it_cannot() {
    let scratch = Scratch::new();
    let source = "%a = xor i32 %x, 12\n%r = xor i32 %a, 10";
    scratch.write("good.ll", &pair("i32 %x", "i32", source, "%r = xor i32 %x, 6"));
    let imported = &scratch.json(0, "eqopt rules import good.ll")["imported"];
    assert_eq!(imported["rule"], "(rule good\n  (xor (xor x C) D)\n  (xor x (xor C D)))");
    assert_eq!(imported["solves"], true);

    scratch.write("wrong.ll", &pair("i32 %x", "i32", source, "%r = xor i32 %x, 7"));
    scratch.fails("eqopt rules import wrong.ll", "is refuted");
    scratch.write("freeze.ll", &pair("i32 %x", "i32", "%r = freeze i32 %x", "%r = add i32 %x, 0"));
    scratch.fails("eqopt rules import freeze.ll", "an operation that rules do not have");
    scratch.fails("eqopt rules import corpus/a.ll", "defines no function @src");
}

#[test]
fn sites_report_constants_uses_and_failed_guards() {
    let scratch = Scratch::new();
    let body = "%a = udiv i8 %x, 8\n%b = udiv i8 %x, 9\n%c = mul i8 %a, %b\n%d = or i8 %c, %b\nret i8 %d";
    scratch.write("in.ll", &format!("define i8 @f(i8 %x) {{\n{body}\n}}"));
    let report = scratch.json(0, &format!("eqopt rules sites by-power in.ll {OWN_RULES}"));
    let sites = report["files"][0]["sites"].as_array().unwrap().iter();
    let sites: Value =
        sites.map(|site| json!([site["constants"], site["uses"], site["stopped_by"]])).collect();
    assert_eq!(sites, json!([["C=8", 1, null], ["C=9", 2, "(pow2? C)"]]));
}

#[test]
fn overlapping_and_redundant_rules_are_found() {
    let scratch = Scratch::new();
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
    let guide = include_str!("../docs/writing-rules.md");
    let blocks = guide.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let output = Scratch::new().run(0, &blocks.collect::<String>()).0;
    assert!(output.contains("1 proved") && output.contains("the rule fired at 1"), "{output}");
}
