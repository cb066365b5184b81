//! `eqopt rules export`: a rule as an `@src` and `@tgt` pair.

use std::error::Error;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use serde_json::json;

use super::rule_args::{RuleArgs, print_json};
use crate::workbench::witness::{Probe, Witness, firing_witness, near_misses, without_each_flag, witnesses};

/// Print a rule as LLVM functions `@src` and `@tgt`, at widths and constants that meet its guards
#[derive(clap::Args)]
pub struct Args {
    /// The rule's name
    name: String,
    /// Which member of the rule's family, in the order of `rules list`
    #[arg(long, value_name = "N", default_value = "1")]
    member: NonZeroUsize,
    /// Print a near miss instead, at which one guard fails, or else one flag is missing
    #[arg(long)]
    failing: bool,
    #[command(flatten)]
    rules: RuleArgs,
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let (index, name) = (args.rules.index()?, &args.name);
    let position = index.set.member(name, args.member)?;
    let rule = &index.set.rules()[position];
    let (failing, witness) = if args.failing {
        let is_turned_down = |miss: &Witness| Probe::once(&index, miss).turned_down(position);
        let by_guard = near_misses(rule)
            .find(|(_, miss)| is_turned_down(miss))
            .map(|(guard, miss)| (rule.guard_texts[guard].clone(), miss));
        let by_flag = || {
            without_each_flag(rule)
                .into_iter()
                .find_map(|(flag, weaker)| Some((flag, witnesses(&weaker).find(is_turned_down)?)))
        };
        let (failing, miss) = by_guard
            .or_else(by_flag)
            .ok_or_else(|| format!("found no instance where a guard or a flag of `{name}` fails"))?;
        (Some(failing), miss)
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
