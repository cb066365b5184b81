//! `eqopt fuzz`: checks the optimizer on random functions.

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use rayon::prelude::*;

use super::output::write_output;
use crate::api::arguments::EngineArgs;
use crate::api::{Module, Optimizer};
use crate::rules::{RuleSet, Selection};
use crate::verify::Solver;
use crate::verify::fuzz::{FuzzError, Fuzzer, Outcome};

/// The solver only confirms counterexamples that involve undef or freeze.
const SOLVER_TIME_LIMIT: Duration = Duration::from_secs(1);
const BATCH_SIZE: usize = 500;

/// Optimize random functions and check each result. Exits with 1 if one is wrong
#[derive(clap::Args)]
pub struct Args {
    /// The first function's seed; the next has the next number
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many functions to try
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Stop after this many failures
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    max_failures: u64,
    /// The folder for failures, each shrunk to a small .ll file
    #[arg(short, long, value_name = "FOLDER", default_value = ".")]
    output: PathBuf,
    /// Print each generated module, and optimize nothing
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

/// A function that the optimizer had to leave alone is a failure here.
fn optimize(optimizer: &Optimizer, text: &str) -> Result<String, String> {
    let mut module = Module::parse(text.as_bytes(), "module").map_err(|error| error.to_string())?;
    let report = optimizer.optimize(&mut module).map_err(|error| error.to_string())?;
    // A loop is what greedy rewriting is expected to find, and the rest of its output still counts.
    let fault = report.warnings().iter().find(|warning| !warning.contains("because greedy rewriting"));
    fault.map_or_else(|| Ok(module.to_text()), |warning| Err(warning.clone()))
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let options = args.engine.options();
    let rules = RuleSet::load(&Selection { disabled: Vec::new(), ..options.selection() })?;
    let threads = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.map_or(0, usize::from)).build()?;
    let (mut optimizer, solver) = (Optimizer::new(options)?, Solver::new(SOLVER_TIME_LIMIT));
    optimizer.is_provable = optimizer.options().random_choices.is_some();
    let optimize = |text: &str| optimize(&optimizer, text);
    let fuzzer = Fuzzer::new(rules.rules(), &optimize, &solver);

    let mut out = io::stdout();
    let mut seeds = (0..args.count).map(|number| args.seed.wrapping_add(number)).peekable();
    if args.print {
        seeds.try_for_each(|seed| writeln!(out, "; Seed {seed}.\n{}", fuzzer.module(seed)))?;
        return Ok(ExitCode::SUCCESS);
    }
    let [mut unchanged, mut proved, mut tested, mut failures] = [0u64; 4];
    while seeds.peek().is_some() && failures < args.max_failures {
        let batch: Vec<u64> = seeds.by_ref().take(BATCH_SIZE).collect();
        let check = |&seed: &u64| fuzzer.check(&fuzzer.module(seed));
        let outcomes: Result<Vec<Outcome>, FuzzError> =
            threads.install(|| batch.par_iter().map(check).collect());
        for (seed, outcome) in batch.into_iter().zip(outcomes?) {
            match outcome {
                _ if failures == args.max_failures => break,
                Outcome::Unchanged => unchanged += 1,
                Outcome::Proved => proved += 1,
                Outcome::Tested => tested += 1,
                Outcome::Miscompiled(_) | Outcome::Failed(_) => {
                    failures += 1;
                    let kind = if matches!(outcome, Outcome::Failed(_)) { "failed" } else { "miscompiled" };
                    let path = args.output.join(format!("{kind}-{seed}.ll"));
                    std::fs::create_dir_all(&args.output)
                        .map_err(|error| format!("cannot create {}: {error}", args.output.display()))?;
                    write_output(&path, fuzzer.shrink(seed, outcome).as_bytes())?;
                    writeln!(out, "seed {seed} {kind}: {}", path.display())?;
                }
            }
        }
    }
    let (total, changed) = (unchanged + proved + tested + failures, proved + tested);
    writeln!(
        out,
        "{total} functions: {changed} changed ({proved} proved, {tested} tested), {unchanged} unchanged, {failures} wrong"
    )?;
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
