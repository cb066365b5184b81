//! `eqopt rules gaps`: the folds of small expressions that a rule set lacks.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use super::rule_args::{RuleArgs, print_json};
use crate::verify::Solver;
use crate::workbench::gaps::{self, FAMILIES, Gaps, Scope};

const EXAMPLES: &str = "\
Examples:
  eqopt rules gaps bitwise shifts
  eqopt rules gaps add,xor --constants --operations 2 > more.rules
  eqopt rules gaps bitwise --no-builtin-rules --rules my.rules";

/// Try every small expression, and print proved rules for the folds that are missed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Families, or lists of operations such as `add,xor` [default: every family]
    families: Vec<String>,
    /// The most operations in an expression
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=4))]
    operations: u8,
    /// Also try expressions with constants
    #[arg(long)]
    constants: bool,
    /// Also try each operation with each of its flags
    #[arg(long)]
    flags: bool,
    /// Also try each expression under one condition, such as `x <= y`
    #[arg(long)]
    conditions: bool,
    /// Generalize only so many gaps of each family, the simplest
    #[arg(long, value_name = "N", default_value_t = 100)]
    top: usize,
    /// The solver's time limit for each question about a rule
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 2000)]
    timeout: u64,
    #[command(flatten)]
    rules: RuleArgs,
}

fn print(
    Gaps { family, expressions, reducible, missed, rules, without_rule, untried }: &Gaps,
) -> io::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(
        out,
        "\n; {family}: of {expressions} expressions, {reducible} have a smaller form, and {missed} of those are missed."
    )?;
    rules.iter().try_for_each(|each| writeln!(out, "{}", each.rule))?;
    without_rule.iter().try_for_each(|each| writeln!(out, "; No rule: {each}"))?;
    if *untried > 0 {
        writeln!(out, "; {untried} more are past --top.")?;
    }
    Ok(())
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let families = if args.families.is_empty() {
        FAMILIES.map(|(name, _)| name.to_owned()).into()
    } else {
        args.families
    };
    families.iter().try_for_each(|family| gaps::operations(family).map(drop))?;
    let scope = Scope {
        operations: args.operations.into(),
        has_constants: args.constants,
        has_flags: args.flags,
        has_conditions: args.conditions,
        top: args.top,
    };
    let (mut rules, mut all) = (args.rules.index()?.set, Vec::new());
    let solver = Solver::new(Duration::from_millis(args.timeout));
    if !args.rules.json {
        writeln!(io::stdout(), "; Written by `eqopt rules gaps`.\n(version 1)")?;
    }
    for family in &families {
        let found = gaps::find(family, scope, &mut rules, &solver)?;
        if args.rules.json { all.push(found) } else { print(&found)? }
    }
    if args.rules.json {
        print_json("families", all)?;
    }
    Ok(ExitCode::SUCCESS)
}
