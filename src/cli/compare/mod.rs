//! `eqopt compare`: several configurations over a corpus.

mod configuration;
mod measure;

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use configuration::Configuration;

use super::corpus::{self, CorpusArgs};
use super::output::write_output;
use crate::api::{Optimizer, Options};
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
    #[command(flatten)]
    corpus: CorpusArgs,
    /// A configuration; the first is the baseline. OPTIONS are eqopt's flags without dashes and with
    /// `;` between them, with `weights=FILE` among them; or else `opt=PIPELINE`
    #[arg(short, long, value_name = "NAME[:OPTIONS]", value_parser = Configuration::parse, conflicts_with = "merge")]
    config: Vec<Configuration>,
    /// Also run the baseline without each of its rule sets in turn
    #[arg(long, conflicts_with = "merge")]
    ablate: bool,
    /// Also compile each result with llc-22, and count its bytes of code
    #[arg(long, conflicts_with = "merge")]
    code_size: bool,
    /// Also count each rule's matches, uses and time, in a second and slower run
    #[arg(long, conflicts_with = "merge")]
    per_rule: bool,
    /// The program that runs `opt=` pipelines
    #[arg(long, value_name = "PATH", default_value = "opt-22")]
    opt: PathBuf,
    /// Exit with 3 if any function costs more than in the baseline, or with --code-size, if any file's code is larger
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
    /// Measure the first path in this process, for the parent
    #[arg(long, hide = true, requires = "config")]
    worker: bool,
}

/// Finds what is wrong with a configuration once, and not for every file.
fn configurations(args: &Args) -> Result<Vec<Configuration>, Box<dyn Error>> {
    let mut all =
        if args.config.is_empty() { vec![Configuration::parse("default")?] } else { args.config.clone() };
    for Configuration { name, method, .. } in &all {
        let run_opt =
            |pipeline: &String| measure::filter(&args.opt, &[&format!("-passes={pipeline}")], b"").map(drop);
        let load = |options: &Options| Optimizer::new(options.clone()).map(drop).map_err(Box::from);
        let checked = method
            .pipeline
            .iter()
            .try_for_each(run_opt)
            .and_then(|()| method.eqopt.iter().try_for_each(load));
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
    let (configurations, (files, corpus)) = (configurations(args)?, args.corpus.own_files()?);
    let job = Job {
        configurations: configurations.iter().map(|each| (each.name.clone(), each.options.clone())).collect(),
        code_size: args.code_size,
        per_rule: args.per_rule,
        corpus,
    };
    let (results, failures) = args.corpus.for_each_file(&files, |path, threads| {
        let mut arguments: Vec<OsString> =
            vec!["compare".into(), "--worker".into(), "--opt".into(), (&args.opt).into()];
        arguments.extend(
            configurations.iter().map(|each| format!("--config={}:{}", each.name, each.options).into()),
        );
        arguments.extend(args.code_size.then(|| "--code-size".into()));
        arguments.extend(args.per_rule.then(|| "--per-rule".into()));
        arguments.extend(["--".into(), path.into()]);
        corpus::in_child(arguments, threads)
    });
    Ok(Comparison::new(job, args.corpus.shard, results, failures))
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    if args.worker {
        let result = measure::measure(&args, &args.config, &args.corpus.paths[0])?;
        io::stdout().write_all(&serde_json::to_vec(&result)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let comparison = if args.corpus.merge {
        Comparison::merge(args.corpus.read_shards(Comparison::from_json)?)?
    } else {
        measure_shard(&args)?
    };
    for file in &comparison.files {
        file.warnings.iter().for_each(|warning| super::warn(format!("{}: {warning}", file.file)));
    }
    corpus::complain_of(&comparison.failures);
    let text = if args.json {
        serde_json::to_string(&comparison)? + "\n"
    } else {
        compare::summary(&comparison, args.diffs)
    };
    // One output that fails must not lose the others of a long run.
    let written = [
        args.csv.map_or(Ok(()), |path| write_output(&path, &compare::csv(&comparison))),
        args.html.map_or(Ok(()), |path| write_output(&path, compare::html(&comparison).as_bytes())),
        io::stdout().write_all(text.as_bytes()),
    ];
    written.into_iter().collect::<io::Result<()>>()?;
    let grown = if args.fail_on_regression { comparison.grown_code() } else { Vec::new() };
    grown.iter().for_each(|line| super::complain("regression", line));
    let has_regression =
        !grown.is_empty() || comparison.changes().iter().any(|(_, change)| change.is_regression());
    Ok(match comparison.failures.is_empty() {
        false => ExitCode::FAILURE,
        true if args.fail_on_regression && has_regression => ExitCode::from(REGRESSION_STATUS),
        true => ExitCode::SUCCESS,
    })
}
