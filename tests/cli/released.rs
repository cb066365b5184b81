//! Files that eqopt 0.1.0 stored must open in every later release. It wrote those in `tests/released`.

use serde_json::Value;

use crate::support::Scratch;

const MINE: &str = "eqopt mine --no-builtin-rules --synthesis-cache cache";
const COMPARE: &str = "eqopt compare corpus -c 'bare:no-builtin-rules;weights=weights.json' -c full";

fn released() -> Scratch {
    let scratch = Scratch::new();
    scratch.ok(&format!("cp -r '{}/tests/released/.' .", env!("CARGO_MANIFEST_DIR")));
    scratch
}

fn stored(scratch: &Scratch, name: &str) -> Value {
    serde_json::from_slice(&scratch.read(name)).unwrap()
}

#[test]
fn rule_files_load() {
    let output = released().ok("eqopt corpus/clamps.ll -S --no-builtin-rules --rules mined.rules");
    assert!(output.contains("i16 %n, i16 17)"), "{output}");
}

#[test]
fn weights_give_the_same_costs() {
    let scratch = released();
    let input_cost = |report: Value| report["files"][0]["input"]["cost"].clone();
    assert_eq!([scratch.json(0, COMPARE), stored(&scratch, "compare.json")].map(input_cost), [9, 9]);
}

#[test]
fn reports_and_shards_of_compare_open_whole() {
    let scratch = released();
    for files in ["compare.json", "compare-1.json compare-2.json"] {
        assert_eq!(
            scratch.json(0, &format!("eqopt compare --merge {files}")),
            stored(&scratch, "compare.json")
        );
    }
}

#[test]
fn shards_of_mining_merge() {
    let summary = released().ok(&format!("{MINE} --merge mine-1.json mine-2.json"));
    assert!(
        summary.contains("saves 4 instructions at 2 sites") && summary.contains("Rules written: 2"),
        "{summary}"
    );
}

#[test]
fn mining_resumes_from_its_progress() {
    let scratch = released();
    // A search would find nothing with this solver.
    let survey = scratch.json(0, &format!("mkdir mined; mv progress-1 mined; EQOPT_Z3=false {MINE} corpus"));
    assert_eq!(
        survey["findings"],
        scratch.json(0, &format!("{MINE} --merge mine-1.json mine-2.json"))["findings"]
    );
    assert_eq!(scratch.ok("ls mined/progress-1 | wc -l"), "4\n");
}

#[test]
fn the_synthesis_cache_answers_without_a_solver() {
    let line = "EQOPT_Z3=false eqopt wide.ll -S --no-builtin-rules --synthesize --synthesis-cache .";
    assert!(released().ok(line).contains("i64 %n, i64 17)"));
}

#[test]
fn stored_proofs_count_for_just_what_they_covered() {
    let scratch = released();
    let before = stored(&scratch, "proofs.json");
    let report =
        scratch.json(1, "EQOPT_Z3=no-such-solver eqopt rules check proofs.rules --cache proofs.json");
    let statuses: Vec<&Value> =
        report["rules"].as_array().unwrap().iter().map(|rule| &rule["status"]).collect();
    assert_eq!(statuses, ["proved", "refuted", "refuted"]);
    let after = stored(&scratch, "proofs.json");
    assert!(before["proofs"].as_object().unwrap().keys().all(|key| after["proofs"].get(key).is_some()));
}
