//! `eqopt rules check`: proves rules, or refutes them with a counterexample.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::counter::Counter;
use crate::rules::{Rule, RuleSet, Selection};
use crate::verify::rules::{
    ALL_WIDTHS, Cache, Checker, MAX_WIDTH, Report, SMALL_WIDTHS, Status, is_known_undecided,
};
use crate::verify::{Solver, SolverMissing};

const JSON_VERSION: u32 = 1;
/// A run that is stopped loses about this much of its work.
const SAVE_INTERVAL: Duration = Duration::from_secs(20);

/// Prove rules. Exits with 1 if one is wrong or can never apply, and with 3 if one is
/// undecided, other than the built-in rules that are known to be
#[derive(clap::Args)]
pub struct Args {
    /// Rule files, or folders of them [default: the built-in rules]
    paths: Vec<PathBuf>,
    /// Use no solver, and little work: prove what is easy, and try boundary values elsewhere
    #[arg(long)]
    quick: bool,
    /// Check only this rule or rule set; may be repeated
    #[arg(long = "rule", value_name = "NAME")]
    names: Vec<String>,
    /// `small` (1,2,3,4,5), `all` (those, 8,16,32,64,65,128 and what a rule's constants point to) or a list
    #[arg(long, value_parser = parse_widths, default_value = "all")]
    widths: Widths,
    /// The solver's time limit for each question
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 2000)]
    timeout: u64,
    /// Where proofs are remembered [default: eqopt/proofs.json in the user's cache folder]
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,
    /// Prove everything anew, and remember nothing
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
    /// Print a line for each finished rule to the standard error
    #[arg(long)]
    progress: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone)]
enum Widths {
    All,
    Only(Vec<u32>),
}

fn parse_widths(text: &str) -> Result<Widths, String> {
    let width = |word: &str| word.trim().parse().ok().filter(|width| (1..=MAX_WIDTH).contains(width));
    match text {
        "all" => Ok(Widths::All),
        "small" => Ok(Widths::Only(SMALL_WIDTHS.into())),
        _ => match text.split(',').map(width).collect::<Option<BTreeSet<u32>>>() {
            Some(widths) => Ok(Widths::Only(widths.into_iter().collect())),
            None => Err(format!(
                "expected `small`, `all`, or widths from 1 to {MAX_WIDTH} with commas between them"
            )),
        },
    }
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let builtin = args.paths.is_empty();
    let set = RuleSet::load(&Selection { builtin, paths: args.paths, disabled: Vec::new() })?;
    let rules: Vec<&Rule> = set.positions(&args.names)?.into_iter().map(|at| &set.rules()[at]).collect();
    let widths = match &args.widths {
        Widths::All => None,
        Widths::Only(widths) => Some(&widths[..]),
    };
    let solver = (!args.quick).then(|| Solver::new(Duration::from_millis(args.timeout)));
    let cache = args.cache.or_else(|| Some(crate::api::arguments::cache_folder()?.join("proofs.json")));
    let cache = cache.filter(|_| !args.quick && !args.no_cache).map(Cache::open);

    let checker = Checker { widths, is_quick: args.quick, solver: solver.as_ref(), cache: cache.as_ref() };
    let mut families: BTreeMap<&str, Vec<&Rule>> = BTreeMap::new();
    rules.iter().for_each(|rule| families.entry(&rule.name).or_default().push(rule));
    let (counter, last_save) =
        (Counter::new(families.len(), "rules", args.progress), Mutex::new(Instant::now()));
    let check = |(&name, members): (&&str, &Vec<&Rule>)| {
        let reports = checker.check_family(members)?;
        counter.finished(name);
        if let (Some(cache), Ok(mut last)) = (&cache, last_save.try_lock())
            && last.elapsed() > SAVE_INTERVAL
        {
            // The last save reports any failure.
            cache.save().ok();
            *last = Instant::now();
        }
        Ok((name.to_owned(), reports.into_iter()))
    };
    let mut by_family: BTreeMap<String, _> =
        families.iter().par_bridge().map(check).collect::<Result<_, SolverMissing>>()?;
    let reports: Vec<Report> =
        rules.iter().filter_map(|rule| by_family.get_mut(&rule.name)?.next()).collect();
    let saved = cache.as_ref().map_or(Ok(()), Cache::save);
    if let Err(error) = saved {
        super::warn(format!("the proofs are not cached: {error}"));
    }

    let mut out = io::stdout().lock();
    if args.json {
        writeln!(
            out,
            "{:#}",
            serde_json::json!({ "version": JSON_VERSION, "widths": widths.unwrap_or(&ALL_WIDTHS), "rules": reports })
        )?;
    } else {
        print(&mut out, &reports)?;
    }
    let news =
        rules.iter().zip(&reports).filter(|(rule, report)| !(builtin && is_known_undecided(rule, report)));
    Ok(match news.map(|(_, report)| report.status).max() {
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
            if family.iter().any(|each| each.combinations > each.widths.len()) {
                let count: usize = family.iter().map(|each| each.combinations).sum();
                let widths = family.iter().flat_map(|each| each.widths.clone()).collect();
                notes.push(format!("{count} combinations of {} bits, by their widest type", list(&widths)));
            }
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
