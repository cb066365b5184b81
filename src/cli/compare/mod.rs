//! `eqopt compare`: several configurations over a corpus.

mod configuration;
mod corpus;
mod measure;

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use configuration::{Configuration, Method};
pub use corpus::corpus_files;

use super::files::write_output;
use crate::api::Optimizer;
use crate::workbench::compare::{self, Comparison, Job};

const REGRESSION_STATUS: u8 = 3;

const EXAMPLES: &str = "\
Examples:
  eqopt compare corpus/ -c base -c mine:rules=my.rules --html report.html
  eqopt compare corpus/ -c llvm:opt=instcombine -c 'max:effort=max;disable=phis'
  eqopt compare corpus/ --ablate";

/// Compare configurations over files and folders. Exits with 1 if a file failed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Modules, or folders of .ll and .bc files
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// A configuration; the first is the baseline. OPTIONS are eqopt's flags without dashes and with
    /// `;` between them, with `weights=FILE` among them; or else `opt=PIPELINE`
    #[arg(short, long, value_name = "NAME[:OPTIONS]", value_parser = Configuration::parse)]
    config: Vec<Configuration>,
    /// Also run the baseline without each of its rule sets in turn
    #[arg(long)]
    ablate: bool,
    /// Also compile each result with llc-22, and count its bytes of code
    #[arg(long)]
    code_size: bool,
    /// Also count each rule's matches, uses and time, in a second and slower run
    #[arg(long)]
    per_rule: bool,
    /// The program that runs `opt=` pipelines
    #[arg(long, value_name = "PATH", default_value = "opt-22")]
    opt: PathBuf,
    /// Take only every Nth file, from the Kth on
    #[arg(long, value_name = "K/N", default_value = "1/1", value_parser = parse_shard)]
    shard: (usize, usize),
    /// The paths are the JSON outputs of all shards of one comparison
    #[arg(long, conflicts_with_all = ["config", "ablate", "shard", "code_size", "per_rule"])]
    merge: bool,
    /// Exit with 3 if any function costs more than in the baseline
    #[arg(long)]
    fail_on_regression: bool,
    /// Print a diff for each win and regression
    #[arg(long, conflicts_with = "json")]
    diffs: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Write a row for each file and configuration
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write a report that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Name each finished file on the standard error. A terminal shows a count anyway
    #[arg(long)]
    progress: bool,
    /// Measure the first path in this process, for the parent
    #[arg(long, hide = true, requires = "config")]
    worker: bool,
}

fn parse_shard(text: &str) -> Result<(usize, usize), String> {
    let numbers = text.split_once('/').and_then(|(shard, count)| shard.parse().ok().zip(count.parse().ok()));
    numbers
        .filter(|&(shard, count)| (1..=count).contains(&shard))
        .ok_or("expected K/N with K from 1 to N".into())
}

/// Finds what is wrong with a configuration once, and not for every file.
fn configurations(args: &Args) -> Result<Vec<Configuration>, Box<dyn Error>> {
    let mut all =
        if args.config.is_empty() { vec![Configuration::parse("default")?] } else { args.config.clone() };
    for Configuration { name, method, .. } in &all {
        let checked = match method {
            Method::Eqopt(options, _) => Optimizer::new(options.clone()).map(drop).map_err(Box::from),
            Method::Opt(pipeline) => {
                measure::filter(&args.opt, &[&format!("-passes={pipeline}")], b"").map(drop)
            }
        };
        checked.map_err(|error| format!("configuration `{name}`: {error}"))?;
    }
    if args.ablate {
        all.extend(all[0].ablations()?);
    }
    match (1..all.len()).find(|&later| all[..later].iter().any(|each| each.name == all[later].name)) {
        Some(twice) => Err(format!("two configurations are named `{}`", all[twice].name).into()),
        None if all.len() < 2 => Err("give two or more configurations with --config, or --ablate".into()),
        None => Ok(all),
    }
}

fn measure_shard(args: &Args) -> Result<Comparison, Box<dyn Error>> {
    let (configurations, files) = (configurations(args)?, corpus_files(&args.paths)?);
    let job = Job {
        configurations: configurations.iter().map(|each| (each.name.clone(), each.options.clone())).collect(),
        code_size: args.code_size,
        per_rule: args.per_rule,
        corpus: format!("{:016x}", xxhash_rust::xxh3::xxh3_64(format!("{files:?}").as_bytes())),
    };
    let own: Vec<&PathBuf> = files.iter().skip(args.shard.0 - 1).step_by(args.shard.1).collect();
    let (results, failures) = corpus::measure_all(args, &configurations, &own);
    Ok(Comparison::new(job, args.shard, results, failures))
}

fn merge(paths: &[PathBuf]) -> Result<Comparison, String> {
    let read = |path: &PathBuf| {
        let shard = std::fs::read(path)
            .map_err(|error| error.to_string())
            .and_then(|bytes| Comparison::from_json(&bytes));
        shard.map_err(|error| format!("cannot read {}: {error}", path.display()))
    };
    Comparison::merge(paths.iter().map(read).collect::<Result<_, _>>()?)
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    if args.worker {
        let result = measure::measure(&args, &args.config, &args.paths[0])?;
        io::stdout().write_all(&serde_json::to_vec(&result)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let comparison = if args.merge { merge(&args.paths)? } else { measure_shard(&args)? };
    for file in &comparison.files {
        file.warnings.iter().for_each(|warning| super::warn(format!("{}: {warning}", file.file)));
    }
    for failure in &comparison.failures {
        super::complain("error", format!("left out {}: {}", failure.file, failure.error));
    }
    let text = if args.json {
        serde_json::to_string(&comparison)? + "\n"
    } else {
        compare::summary(&comparison, args.diffs)
    };
    // One output that fails must not lose the others of a long run.
    let written = [
        args.csv.map_or(Ok(()), |path| write_output(&path, compare::csv(&comparison).as_bytes())),
        args.html.map_or(Ok(()), |path| write_output(&path, compare::html(&comparison).as_bytes())),
        io::stdout().write_all(text.as_bytes()),
    ];
    written.into_iter().collect::<io::Result<()>>()?;
    let has_regression = comparison.changes().iter().any(|(_, change)| change.is_regression());
    Ok(match comparison.failures.is_empty() {
        false => ExitCode::FAILURE,
        true if args.fail_on_regression && has_regression => ExitCode::from(REGRESSION_STATUS),
        true => ExitCode::SUCCESS,
    })
}
