//! `eqopt rules list`: the rules that are loaded.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use super::rule_args::{RuleArgs, print_json};
use crate::rules::{Rule, RuleSet};

/// List rules, one line for each member of a family
#[derive(clap::Args)]
pub struct Args {
    /// Show only the rules whose set or text holds this
    filter: Option<String>,
    #[command(flatten)]
    rules: RuleArgs,
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let (set, filter) = (RuleSet::load(&args.rules.selection())?, args.filter.unwrap_or_default());
    let rules = set.rules().iter().filter(|rule| rule.set.contains(&filter) || rule.text.contains(&filter));
    if args.rules.json {
        let describe = |rule: &Rule| {
            json!({
                "name": rule.name, "set": rule.set, "location": rule.location.to_string(), "text": rule.text,
                "exact": rule.exact, "costly": rule.costly, "guards": rule.guard_texts,
            })
        };
        print_json("rules", rules.map(describe).collect::<Vec<_>>())?;
    } else {
        let mut out = io::stdout().lock();
        for rule in rules {
            writeln!(out, "{:<32} {}", format!("{}:{}", rule.location.file, rule.location.line), rule.text)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
