//! `eqopt rules check`: proves rules, or refutes them with a counterexample.

use std::collections::BTreeSet;
use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use rayon::prelude::*;

use crate::prove::Solver;
use crate::prove::rules::{ALL_WIDTHS, Cache, Checker, QUICK_WIDTHS, Report, SMALL_WIDTHS, Status};
use crate::rules::{Rule, RuleSet, Selection};

const JSON_VERSION: u32 = 1;
/// A run that is stopped loses at most this many rules' proofs.
const RULES_PER_SAVE: usize = 256;
const MAX_WIDTH: u32 = 1024;

/// Prove rules. Exits with 1 if one is wrong or can never apply, and with 3 if one is undecided
#[derive(clap::Args)]
pub struct Args {
    /// Rule files, or folders of them [default: the built-in rules]
    paths: Vec<PathBuf>,
    /// Use no solver: try every input at small widths, and a sample at large ones
    #[arg(long)]
    quick: bool,
    /// Check only this rule or rule set; may be repeated
    #[arg(long = "rule", value_name = "NAME")]
    names: Vec<String>,
    /// `small` (1,2,3,4,5), `all` (those and 8,16,32,64,65,128) or a list [default: all]
    #[arg(long, value_parser = parse_widths)]
    widths: Option<BTreeSet<u32>>,
    /// The solver's time limit for each question
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 2000)]
    timeout: u64,
    /// Where proofs are remembered [default: eqopt/proofs.json in the user's cache folder]
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,
    /// Prove everything anew, and remember nothing
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn parse_widths(text: &str) -> Result<BTreeSet<u32>, String> {
    let width = |word: &str| word.trim().parse().ok().filter(|width| (1..=MAX_WIDTH).contains(width));
    match text {
        "small" => Ok(SMALL_WIDTHS.into()),
        "all" => Ok(ALL_WIDTHS.into()),
        _ => (text.split(',').map(width).collect::<Option<_>>()).ok_or(format!(
            "expected `small`, `all`, or widths from 1 to {MAX_WIDTH} with commas between them"
        )),
    }
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let set = RuleSet::load(&Selection {
        builtin: args.paths.is_empty(),
        paths: args.paths,
        disabled: Vec::new(),
    })?;
    let rules: Vec<&Rule> = set.positions(&args.names)?.into_iter().map(|at| &set.rules()[at]).collect();
    let default_widths = if args.quick { &QUICK_WIDTHS[..] } else { &ALL_WIDTHS };
    let widths: Vec<u32> = args.widths.map_or(default_widths.to_vec(), Vec::from_iter);
    let solver = (!args.quick).then(|| Solver::new(Duration::from_millis(args.timeout)));
    let cache = args.cache.or_else(|| Some(super::paths::cache_folder()?.join("proofs.json")));
    let cache = cache.filter(|_| !args.quick && !args.no_cache).map(Cache::open);

    let checker = Checker { widths: &widths, solver: solver.as_ref(), cache: cache.as_ref() };
    let (mut reports, mut saved) = (Vec::<Report>::new(), Ok(()));
    for batch in rules.chunks(RULES_PER_SAVE) {
        reports.extend(
            batch
                .par_iter()
                .with_max_len(1)
                .map(|rule| checker.check(rule))
                .collect::<Result<Vec<_>, _>>()?,
        );
        saved = cache.as_ref().map_or(Ok(()), Cache::save);
    }
    if let Err(error) = saved {
        super::warn(format!("the proofs are not cached: {error}"));
    }

    let mut out = io::stdout().lock();
    if args.json {
        writeln!(
            out,
            "{:#}",
            serde_json::json!({ "version": JSON_VERSION, "widths": widths, "rules": reports })
        )?;
    } else {
        print(&mut out, &reports)?;
    }
    Ok(match reports.iter().map(|report| report.status).max() {
        Some(status) if status.is_error() => ExitCode::from(1),
        Some(Status::Undecided) => ExitCode::from(3),
        _ => ExitCode::SUCCESS,
    })
}

fn list(widths: &BTreeSet<u32>) -> String {
    widths.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}

/// A line for each family, then the faults in full, then the totals.
fn print(out: &mut impl Write, reports: &[Report]) -> io::Result<()> {
    let mut families: Vec<&Report> = reports.iter().collect();
    families.sort_by_key(|&report| (&report.set, &report.name));
    let mut statuses = Vec::new();
    for family in families.chunk_by(|a, b| a.name == b.name) {
        let worst = family
            .iter()
            .fold(family[0], |worst, each| if each.status > worst.status { each } else { worst });
        let open: BTreeSet<u32> = family.iter().flat_map(|each| each.open_widths.clone()).collect();
        let proved =
            &family.iter().flat_map(|each| each.proved_widths.clone()).collect::<BTreeSet<u32>>() - &open;
        let mut notes = Vec::new();
        if !worst.status.is_error() {
            notes.extend((!proved.is_empty()).then(|| format!("proved at {}", list(&proved))));
            notes.extend((!open.is_empty()).then(|| format!("sampled at {}", list(&open))));
            notes.extend(worst.reason.clone().filter(|_| worst.status == Status::Undecided));
            notes.extend(
                family.iter().all(|each| each.could_be_exact).then(|| "could be marked exact".to_owned()),
            );
        }
        let line = format!("{:<9} {:<40} {}", worst.status, worst.name, notes.join("; "));
        writeln!(out, "{}", line.trim_end())?;
        statuses.push(worst.status);
    }
    for report in reports.iter().filter(|report| report.status.is_error()) {
        writeln!(out, "\n{report}")?;
    }
    statuses.sort();
    let totals = statuses
        .chunk_by(|a, b| a.to_string() == b.to_string())
        .map(|run| format!(", {} {}", run.len(), run[0]));
    writeln!(out, "\n{} rules in {} forms{}", statuses.len(), reports.len(), totals.collect::<String>())
}
