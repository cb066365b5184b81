use serde_json::Value;

use super::{OWN_RULES, list, text, with_functions};

fn steps(explanation: &Value) -> impl Iterator<Item = &Value> {
    let rewrites = list(&explanation["edits"]).iter().map(|edit| &edit["rewrite"]);
    rewrites.filter(|rewrite| !rewrite.is_null()).flat_map(|rewrite| list(&rewrite["chain"]))
}

fn patch<'v>(lines: &mut Vec<&'v Value>, edit: &'v Value) {
    let position = |line: &Value| line[0].as_u64().unwrap() as usize;
    for line in list(&edit["removed"]).iter().rev() {
        assert_eq!(*lines.remove(position(line)), line[1]);
    }
    list(&edit["added"]).iter().for_each(|line| lines.insert(position(line), &line[1]));
}

#[test]
fn the_steps_replay_to_the_output() {
    const ENGINE: [&str; 5] = ["facts", "constant-folding", "normal-form", "reassociation", "truth-tables"];
    let scratch = with_functions();
    let rules = scratch.json(0, "eqopt rules list");
    let is_rule = |name: &Value| list(&rules["rules"]).iter().any(|rule| rule["name"] == *name);
    let output = scratch.streams("eqopt in.ll -S").0;
    for function in ["signs", "branch", "select", "mixed", "phi"] {
        let all = scratch.json(0, &format!("eqopt explain in.ll --function {function}"));
        assert!(output.contains(text(&all["after"])) && all["after"] != all["before"], "{all:#}");
        let mut lines = Vec::from_iter(list(&all["listing"]));
        for edit in list(&all["edits"]) {
            patch(&mut lines, edit);
            if let Some(rewrite) = edit["rewrite"].as_object() {
                let chain = list(&rewrite["chain"]);
                assert!(chain.windows(2).all(|pair| pair[0]["after"] == pair[1]["before"]), "{edit:#}");
                assert_eq!(chain[0]["cost_before"], rewrite["cost_before"], "{edit:#}");
                assert_eq!(chain[chain.len() - 1]["cost_after"], rewrite["cost_after"], "{edit:#}");
            }
        }
        assert_eq!(lines, Vec::from_iter(list(&all["final_listing"])));
        assert!(steps(&all).all(|step| is_rule(&step["name"]) || ENGINE.contains(&text(&step["name"]))));
    }
}

#[test]
fn a_rewrite_limit_stops_after_the_same_edits() {
    let (scratch, command) = (with_functions(), format!("eqopt explain in.ll --function mixed {OWN_RULES}"));
    let all = scratch.json(0, &command);
    let mut lines = Vec::from_iter(list(&all["listing"]));
    assert!(list(&all["edits"]).len() > 2);
    for (count, edit) in (1..).zip(list(&all["edits"])) {
        patch(&mut lines, edit);
        let limited = scratch.json(0, &format!("{command} --rewrite-limit {count}"));
        assert_eq!(lines, Vec::from_iter(list(&limited["final_listing"])));
    }
}

#[test]
fn an_uphill_step_is_marked() {
    let all = with_functions().json(0, &format!("eqopt explain in.ll --function signs {OWN_RULES}"));
    let found = Vec::from_iter(steps(&all).map(|step| (text(&step["name"]), step["uphill"] == true)));
    assert_eq!(found, [("unfold", true), ("sign", false), ("sign", false)]);
    assert_eq!(steps(&all).last().unwrap()["after"], "(or (lshr %x 31) (lshr %y 31))");
}

#[test]
fn each_needed_fact_has_its_origin() {
    let scratch = with_functions();
    for (origin, fact, guard) in [
        ("branch", "(ult %x %y) is true", "(ult x y)"),
        ("assume", "(ult %x %y) is true", "(ult x y)"),
        ("select", "(ult %x 5) is true", "(ult x y)"),
        ("flag", "%up has nuw", "shl is nuw"),
        ("definition", "%x is 0 to 4", "(ult x y)"),
    ] {
        let all = scratch.json(0, &format!("eqopt explain in.ll --function {origin} {OWN_RULES}"));
        let edit = list(&all["edits"]).iter().find(|edit| !edit["rewrite"].is_null()).unwrap();
        let sources = list(&edit["relies_on"]).iter().filter(|source| source["origin"] == origin);
        assert_eq!(Vec::from_iter(sources.map(|source| text(&source["fact"]))), [fact], "{all:#}");
        assert_eq!(list(&edit["rewrite"]["chain"][0]["guards"]), [guard]);
    }
}

#[test]
fn why_not_tells_the_causes_apart() {
    let scratch = with_functions();
    for (function, rule, outcome, detail) in [
        ("signs", "unfold", "used", "edit 1"),
        ("either", "unfold", "lost-on-cost", "(or (zext:i8 %p) (zext:i8 %q)) [3/20]"),
        ("either", "sign", "never-matched", ""),
        ("unknown", "small-remainder", "guard-failed", "(ult x y), where x is"),
        ("unknown", "shift-back", "guard-failed", "shl is nuw"),
        ("unknown", "halve", "limit", "marked costly"),
        ("twice", "double", "unsafe", "reads %x twice"),
    ] {
        let all = scratch
            .json(0, &format!("eqopt explain in.ll --function {function} --why-not {rule} {OWN_RULES}"));
        assert_eq!(all["outcome"], outcome, "{all:#}");
        assert!(all["findings"][0]["detail"].as_str().unwrap_or_default().contains(detail), "{all:#}");
    }
}

#[test]
fn bad_requests_name_their_cause() {
    let scratch = with_functions();
    for (command, cause) in [
        ("explain in.ll", "name one with --function"),
        ("explain in.ll --function absent", "no function named `absent`"),
        ("explain in.ll --function signs --why-not absent", "no rule named `absent`"),
        ("graph in.ll --function signs --value absent", "no region was searched at `absent`"),
        ("graph in.ll --function signs --strategy greedy", "builds no e-graph"),
        ("rules loops --rule absent", "absent"),
        ("rules loops --opt ./absent", "cannot run ./absent"),
    ] {
        scratch.fails(&format!("eqopt {command} {OWN_RULES}"), cause);
    }
}
