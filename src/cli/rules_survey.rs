//! `eqopt rules sites`, `overlaps` and `redundant`: how rules meet real code, and each other.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::corpus::corpus_files;
use super::input::load_module;
use super::rule_args::{RuleArgs, print_json};
use crate::workbench::{overlaps, redundant, sites};

/// Of each list that is printed for a person. The JSON has all.
const MAX_LINES: usize = 20;

/// Show where a rule matches in real code, with the constants, use counts and guard failures seen
#[derive(clap::Args)]
pub struct SitesArgs {
    rule: String,
    /// Modules, or folders of them
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    #[command(flatten)]
    rules: RuleArgs,
}

#[derive(clap::Args)]
pub struct Args {
    /// The rules or rule sets to ask about [default: all]
    names: Vec<String>,
    #[command(flatten)]
    rules: RuleArgs,
}

fn print_tally(title: &str, words: impl Iterator<Item = String>) -> io::Result<()> {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    words.filter(|word| !word.is_empty()).for_each(|word| *counts.entry(word).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let mut out = io::stdout().lock();
    match counts.len() {
        0 => return Ok(()),
        1..=MAX_LINES => writeln!(out, "\n{title}")?,
        all => writeln!(out, "\n{title}, the commonest {MAX_LINES} of {all}")?,
    }
    counts.iter().take(MAX_LINES).try_for_each(|(word, count)| writeln!(out, "{count:>8}  {word}"))
}

pub fn sites(args: SitesArgs) -> Result<ExitCode, Box<dyn Error>> {
    let set = args.rules.index()?.set;
    let chosen = set.positions(&[args.rule])?;
    let (mut found, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for path in corpus_files(&args.corpus)? {
        match load_module(&path) {
            Ok(mut module) => {
                found.push((path.display().to_string(), sites::find(&set, &chosen, module.read_all())))
            }
            Err(error) => {
                super::complain("error", error);
                status = ExitCode::FAILURE;
            }
        }
    }
    if args.rules.json {
        let files = found.iter().map(|(file, sites)| json!({ "file": file, "sites": sites }));
        print_json("files", files.collect::<Vec<_>>())?;
        return Ok(status);
    }
    let all = || found.iter().flat_map(|(file, sites)| sites.iter().map(move |site| (file, site)));
    let fired = all().filter(|(_, site)| site.stopped_by.is_none()).count();
    writeln!(
        io::stdout(),
        "{} matches in {} files, and the rule fired at {fired}\n\
         A match is a value that fits the pattern. The rule fires there if its guards and flags hold, whether or not\n\
         its result is cheaper. Each count below is a number of matches.",
        all().count(),
        found.len()
    )?;
    print_tally("Stopped by this guard or flag", all().filter_map(|(_, site)| site.stopped_by.clone()))?;
    print_tally("Constants", all().map(|(_, site)| site.constants.clone()))?;
    print_tally("Uses of the value that matched", all().map(|(_, site)| site.uses.to_string()))?;
    print_tally(
        "Places",
        all().map(|(file, site)| format!("{file} @{}: {}", site.function, site.instruction)),
    )?;
    Ok(status)
}

pub fn overlaps(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let index = args.rules.index()?;
    let found = overlaps::find(&index, &index.set.positions(&args.names)?);
    if args.rules.json {
        print_json("overlaps", found)?;
    } else {
        let mut out = io::stdout().lock();
        found.iter().try_for_each(|each| writeln!(out, "{:<40} comes before {}", each.first, each.second))?;
        writeln!(out, "{} pairs rewrite one value in two ways; --json has a witness for each", found.len())?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn redundant(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let index = args.rules.index()?;
    let found = redundant::find(&args.rules.selection(), &index, &index.set.positions(&args.names)?)?;
    if args.rules.json {
        print_json("redundant", found)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut out = io::stdout().lock();
    for each in &found {
        let others = Vec::from_iter(each.instead.iter().cloned()).join(", ");
        writeln!(
            out,
            "{:<40} follows from {}",
            each.rule,
            if others.is_empty() { "the engine's steps" } else { &others }
        )?;
    }
    writeln!(
        out,
        "{} rules gain nothing on their witnesses; `compare` with `disable=RULE` tests one on real code",
        found.len()
    )?;
    Ok(ExitCode::SUCCESS)
}
