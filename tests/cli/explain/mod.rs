//! `explain`, `graph`, greedy rewriting, `rules loops` and the tutorial, as a user runs them.

mod edits;
mod graph;
mod greedy;
mod tutorial;

use serde_json::Value;

use crate::support::Scratch;

/// Only the rules of `zext.rules`, which keeps the expected steps apart from the built-in rules.
const OWN_RULES: &str = "--no-builtin-rules --rules zext.rules";

fn with_functions() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.ll", include_str!("functions.ll"));
    scratch.write("zext.rules", include_str!("zext.rules"));
    scratch
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
