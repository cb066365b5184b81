//! `eqopt explain`: what happened to one function, or why a rule had no part in it.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::json;

use super::subject::{Studied, SubjectArgs};
use crate::api::MeasuredFunction;
use crate::search::{Credit, Goal};
use crate::workbench::explain::explain;
use crate::workbench::explain::why_not::why_not;

const JSON_VERSION: u32 = 1;

/// Show each edit to a function, with its rules, facts and costs
#[derive(clap::Args)]
pub struct Args {
    /// Say instead why this rule did not shape the result
    #[arg(long, value_name = "RULE")]
    why_not: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    subject: SubjectArgs,
}

fn json_text(Studied { name, before, after, found }: Studied<impl Serialize>) -> String {
    let mut all = json!(found);
    for (key, value) in [
        ("version", json!(JSON_VERSION)),
        ("function", json!(name)),
        ("before", json!(before)),
        ("after", json!(after)),
    ] {
        all[key] = value;
    }
    format!("{all:#}\n")
}

fn choices_text(found: Option<MeasuredFunction>) -> String {
    let Some(mut function) = found else { return "No choice made the machine code better.\n".to_owned() };
    function.credits.sort_by_key(|credit| (-credit.saved.bytes, -credit.saved.executed));
    let line = |Credit { source, choices, saved }: &Credit| match function.goal {
        Goal::Size => format!("{:>8} bytes saved by {source} ({choices} taken)\n", saved.bytes),
        Goal::Speed => {
            format!("{:>8.1} instructions saved by {source} ({choices} taken)\n", saved.instructions())
        }
    };
    format!("The back end's search: {function}.\n{}", function.credits.iter().map(line).collect::<String>())
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let text = if let Some(rule) = &args.why_not {
        let studied = args.subject.study(|settings, function, _| match settings.greedy {
            Some(_) => {
                Err("--why-not follows a saturation, so it cannot go with --strategy greedy".to_owned())
            }
            None => why_not(settings, function, rule),
        })?;
        if args.json { json_text(studied) } else { studied.found.to_string() }
    } else if args.subject.is_for_back_end() {
        match args.subject.search()? {
            Studied { name, before, after, found } if args.json => {
                json_text(Studied { name, before, after, found: json!({"search": found}) })
            }
            Studied { before, after, found, .. } => {
                format!("Before:\n{before}\n{}\nAfter:\n{after}", choices_text(found))
            }
        }
    } else {
        match args.subject.study(explain)? {
            studied if args.json => json_text(studied),
            Studied { before, after, found, .. } => format!("Before:\n{before}\n{found}\nAfter:\n{after}"),
        }
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
