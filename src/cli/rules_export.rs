//! `eqopt rules export`: a rule as an `@src` and `@tgt` pair.

use std::error::Error;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use serde_json::json;

use super::rule_args::{RuleArgs, print_json};
use crate::workbench::witness::{Probe, firing_witness, near_misses, witnesses};

/// Print a rule as LLVM functions `@src` and `@tgt`, at widths and constants that meet its guards
#[derive(clap::Args)]
pub struct Args {
    /// The rule's name
    name: String,
    /// Which member of the rule's family, in the order of `rules list`
    #[arg(long, value_name = "N", default_value = "1")]
    member: NonZeroUsize,
    /// Print a near miss instead, at which one guard fails
    #[arg(long)]
    failing: bool,
    #[command(flatten)]
    rules: RuleArgs,
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let (index, name) = (args.rules.index()?, &args.name);
    let members = index.set.positions(std::slice::from_ref(name))?;
    let &position = members
        .get(args.member.get() - 1)
        .ok_or_else(|| format!("`{name}` has no member {}; its last is {}", args.member, members.len()))?;
    let rule = &index.set.rules()[position];
    let (failing, witness) = if args.failing {
        let miss = near_misses(rule).find(|(_, miss)| Probe::once(&index, miss).turned_down(position));
        let (guard, miss) =
            miss.ok_or_else(|| format!("found no instance where a guard of `{name}` fails"))?;
        (Some(&rule.guard_texts[guard]), miss)
    } else {
        let witness = firing_witness(&index, position).map(|(witness, _)| witness).or_else(|| {
            super::warn(format!("the engine applies `{name}` to none of the instances that were tried"));
            witnesses(rule).next()
        });
        (None, witness.ok_or_else(|| format!("found no instance where the guards of `{name}` hold"))?)
    };
    if args.rules.json {
        let (instance, module) = (witness.summary, witness.text);
        print_json(
            "witness",
            json!({ "rule": rule.text, "instance": instance, "failing": failing, "module": module }),
        )?;
    } else {
        let failing = failing.map(|guard| format!(", so {guard} can fail")).unwrap_or_default();
        let heading = format!("{}\nHere {}{failing}.", rule.text, witness.summary);
        write!(io::stdout(), "; {}\n{}", heading.replace(['\n', '\r'], "\n; "), witness.text)?;
    }
    Ok(ExitCode::SUCCESS)
}
