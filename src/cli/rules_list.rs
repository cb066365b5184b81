//! `eqopt rules list`, and the choice of rules that the other `rules` commands share.

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use serde_json::json;

use crate::rules::{Rule, RuleError, RuleSet, Selection};
use crate::saturate::RuleIndex;

const JSON_VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct RuleArgs {
    /// Also use the rules in this file or folder; may be repeated
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// Leave out the built-in rules
    #[arg(long)]
    no_builtin_rules: bool,
    /// Leave out a rule, a rule set or an engine step; may be repeated
    #[arg(long, value_name = "RULE_OR_SET")]
    disable: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

impl RuleArgs {
    pub fn selection(&self) -> Selection {
        Selection {
            builtin: !self.no_builtin_rules,
            paths: self.rules.clone(),
            disabled: self.disable.clone(),
        }
    }

    pub fn index(&self) -> Result<RuleIndex, RuleError> {
        Ok(RuleIndex::new(Arc::new(RuleSet::load(&self.selection())?)))
    }
}

/// The positions of the rules with these names or in these sets, or of all if there are no names.
pub fn positions(rules: &[Rule], names: &[String]) -> Result<Vec<usize>, RuleError> {
    let is_named = |rule: &Rule, name: &String| rule.name == *name || rule.set == *name;
    if let Some(unknown) = names.iter().find(|name| !rules.iter().any(|rule| is_named(rule, name))) {
        return Err(RuleError::UnknownName(unknown.clone()));
    }
    let is_chosen = |rule: &Rule| names.is_empty() || names.iter().any(|name| is_named(rule, name));
    Ok((0..rules.len()).filter(|&position| is_chosen(&rules[position])).collect())
}

pub fn print_json(key: &str, value: impl serde::Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{:#}", json!({ "version": JSON_VERSION, key: value }))
}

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
