//! `eqopt mine`: proved rules from what synthesis finds in a corpus.

mod report;

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use rayon::prelude::*;
use report::Attempt;

use super::corpus::{self, CorpusArgs};
use super::counter::Counter;
use super::input::load_module;
use super::progress::Progress;
use crate::api::arguments::EngineArgs;
use crate::api::{Optimizer, Options};
use crate::passes::Settings;
use crate::verify::Solver;
use crate::verify::rules::checker_stamp;
use crate::workbench::mine::{FORMAT_VERSION, Findings, Selector, collect};
use crate::workbench::shards::{self, Survey};

const EXAMPLES: &str = "\
Examples:
  eqopt mine corpus/ -o mined
  eqopt compare other/ -c base -c mined:rules=mined/mined.rules";

/// Turn what synthesis finds in a corpus into proved rules. Exits with 1 if a file failed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    /// The folder for the rules, the pairs, and the finished work from which a second run resumes
    #[arg(short, long, value_name = "FOLDER", default_value = "mined")]
    output: PathBuf,
    /// Generalize only so many shapes, those that save most
    #[arg(long, value_name = "N", default_value_t = 100)]
    top: usize,
    /// The solver's time limit for each question about a rule
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 2000)]
    timeout: u64,
    /// Print the findings as one JSON object for --merge, and make no rules
    #[arg(long)]
    json: bool,
    /// Search this file in this process, for the parent
    #[arg(long, hide = true)]
    worker: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArgs,
}

fn search_file(optimizer: &Optimizer, options: &Options, path: &Path) -> Result<Findings, Box<dyn Error>> {
    let mut module = load_module(path)?;
    let mut functions = module.functions();
    let mut definitions = functions.definitions();
    definitions.retain(|&each| options.admits(each));
    let bodies = definitions.into_iter().map(|each| functions.read(each).0).collect();
    let synthesizer = optimizer.synthesizer().ok_or("synthesis is off")?;
    Ok(collect(optimizer.plain_settings(), synthesizer, bodies))
}

fn survey_shard(args: &Args, settings: String, progress: &Progress) -> Result<Survey<Findings>, String> {
    // A warning means that the solver failed somewhere, so another run may find more.
    let search = |path: &Path, threads| {
        progress.searched_in_child("mine", &settings, path, threads, |findings: &Findings| {
            findings.warnings.is_empty()
        })
    };
    Ok(args.corpus.survey(FORMAT_VERSION, &settings, corpus::corpus_files(&args.corpus.paths)?, search))
}

fn make_rules(
    args: &Args,
    settings: Settings,
    findings: &Findings,
    progress: &Progress,
) -> Result<String, Box<dyn Error>> {
    let (selector, solver) =
        (Selector::new(settings, findings)?, Solver::new(Duration::from_millis(args.timeout)));
    let top = &selector.candidates[..args.top.min(selector.candidates.len())];
    let counter = Counter::new(top.len(), "shapes", args.corpus.progress);
    let attempts = top.par_iter().with_max_len(1).map(|candidate| {
        let attempt =
            || Ok(Attempt { rule: candidate.generalize(&solver), is_proved: candidate.is_proved(&solver) });
        // A verdict stands only for the checker that gave it.
        let key = (candidate.text(), args.timeout, checker_stamp());
        let attempt = progress.remembered(&key, attempt, |_| true);
        counter.finished(&candidate.name);
        attempt
    });
    let attempts: Vec<Attempt> = attempts.collect::<Result<_, String>>()?;
    let mined = selector.select(attempts.iter().map(|attempt| attempt.rule.as_ref().ok()));
    report::write_files(&args.output, top, &attempts, &mined)?;
    Ok(report::summary(findings, &selector, &attempts, &mined))
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let mut options = Options { synthesize: true, ..args.engine.options() };
    args.corpus.check_survey("mine", &options, args.engine.cost.is_some(), args.json)?;
    // The parent has checked them.
    options.trust_rules |= args.worker.is_some();
    let optimizer = Optimizer::new(options.clone())?;
    if let Some(path) = &args.worker {
        io::stdout().write_all(&serde_json::to_vec(&search_file(&optimizer, &options, path)?)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (settings, progress) = (optimizer.plain_settings(), Progress::open(&args.output, FORMAT_VERSION)?);
    let survey = match args.corpus.merge {
        true => {
            Survey::merge(args.corpus.read_shards(|bytes| shards::from_json(bytes, "mine", FORMAT_VERSION))?)?
        }
        false => survey_shard(&args, corpus::settings_digest(&options, &settings), &progress)?,
    };
    survey.findings.warnings.iter().for_each(super::warn);
    corpus::complain_of(&survey.failures);
    let text = match args.json {
        true => serde_json::to_string(&survey)? + "\n",
        false => make_rules(&args, settings, &survey.findings, &progress)?,
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(if survey.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
