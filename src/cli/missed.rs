//! `eqopt missed`: the folds that LLVM misses in a corpus, ready to report.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::compile_commands;
use super::corpus::{self, CorpusArgs};
use super::input::load_module;
use super::output::{create_folder, write_output};
use super::progress::Progress;
use crate::api::arguments::EngineArgs;
use crate::api::{Optimizer, Options};
use crate::passes::Settings;
use crate::verify::rules::checker_stamp;
use crate::workbench::missed::{self, FORMAT_VERSION, Gains, Judges, PAIR_HEADING, Report};
use crate::workbench::opt::{self, Outcome};
use crate::workbench::shards::{self, Survey};

pub const STOCK_OPT: &str = "opt-22";

/// Find folds that LLVM misses in modules, folders or a compile_commands.json. Exits with 1 if a file failed
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    /// The folder for the reports, the pairs, and the finished work from which a second run resumes
    #[arg(short, long, value_name = "FOLDER", default_value = "missed")]
    output: PathBuf,
    /// Ask this `opt`, and also list what it folds and opt-22 does not
    #[arg(long, value_name = "PATH")]
    opt: Option<PathBuf>,
    /// Use only rules and steps, which is several times faster
    #[arg(long)]
    no_synthesis: bool,
    /// Print the gains as one JSON object for --merge, and write no report
    #[arg(long)]
    json: bool,
    /// Search this file in this process, for the parent
    #[arg(long, hide = true)]
    worker: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArgs,
}

fn search_file(args: &Args, optimizer: &Optimizer, path: &Path) -> Result<Gains, Box<dyn Error>> {
    let (mut module, settings) = (load_module(path)?, optimizer.plain_settings());
    let mut functions = module.functions();
    let mut definitions = functions.definitions();
    definitions.retain(|&each| optimizer.options().admits(each));
    let synthesizer = optimizer.synthesizer().ok_or("synthesis is off")?;
    let fallback = (!args.no_synthesis).then(|| synthesizer.clone().fallback(settings.cost.clone()));
    Ok(missed::collect(Settings { fallback, ..settings }, synthesizer, &mut functions, &definitions))
}

fn survey_shard(args: &Args, optimizer: &Optimizer) -> Result<Survey<Gains>, String> {
    let settings = corpus::settings_digest(optimizer.options(), &optimizer.plain_settings());
    let settings = corpus::digest(&("missed", settings, args.no_synthesis, checker_stamp()));
    let (databases, others): (Vec<PathBuf>, Vec<PathBuf>) =
        args.corpus.paths.iter().cloned().partition(|path| compile_commands::is_database(path));
    let mut compilations = BTreeMap::new();
    databases
        .iter()
        .try_for_each(|path| compile_commands::read(path).map(|more| compilations.extend(more)))?;
    let mut files = if others.is_empty() { Vec::new() } else { corpus::corpus_files(&others)? };
    files.extend(compilations.keys().cloned());
    if files.is_empty() {
        return Err("found no C or C++ file among the compile commands".into());
    }
    let progress = Progress::open(&args.output, FORMAT_VERSION)?;
    let search = |path: &Path, threads: usize| {
        let scratch =
            tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let compiled = scratch.path().join("module.bc");
        let module = compilations
            .get(path)
            .map_or(Ok(path), |each| each.write_bitcode(&compiled).map(|()| &*compiled))?;
        // A warning means that the solver failed somewhere, so another run may find more.
        let gains = progress.searched_in_child("missed", &settings, module, threads, |gains: &Gains| {
            gains.warnings.is_empty()
        })?;
        Ok(gains.in_module(&path.display().to_string()))
    };
    Ok(args.corpus.survey(FORMAT_VERSION, &settings, files, search))
}

fn write_report(folder: &Path, report: &Report) -> Result<(), Box<dyn Error>> {
    let pairs = folder.join("pairs");
    create_folder(&pairs)?;
    let groups = report.groups.iter().flat_map(|group| group.pairs.iter().map(move |pair| (group, pair)));
    let files: BTreeMap<PathBuf, String> = groups
        .map(|(group, pair)| (pairs.join(format!("{}.ll", pair.name)), missed::pair_file(group, pair)))
        .collect();
    files.iter().try_for_each(|(path, text)| write_output(path, text.as_bytes()))?;
    for path in pairs
        .read_dir()?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_file() && !files.contains_key(path))
    {
        if fs::read(&path).is_ok_and(|bytes| bytes.starts_with(PAIR_HEADING.as_bytes())) {
            fs::remove_file(&path)
                .map_err(|error| format!("cannot remove the outdated {}: {error}", path.display()))?;
        }
    }
    write_output(&folder.join("report.json"), &serde_json::to_vec_pretty(report)?)?;
    write_output(&folder.join("report.md"), missed::markdown(report).as_bytes())?;
    Ok(write_output(&folder.join("report.html"), missed::html(report).as_bytes())?)
}

/// Before any long work.
pub fn check_opt(opt: &Path) -> Result<(), Box<dyn Error>> {
    match opt::run(opt, "verify", "")? {
        Outcome::Printed(_) => Ok(()),
        Outcome::Unsettled => Err(format!("{} does not answer", opt.display()).into()),
        Outcome::Failed(message) => {
            Err(format!("{} fails on an empty module: {message}", opt.display()).into())
        }
    }
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let mut options = Options { synthesize: true, ..args.engine.options() };
    args.corpus.check_survey("missed", &options, args.engine.cost.is_some(), args.json)?;
    // The parent has checked them.
    options.trust_rules |= args.worker.is_some();
    let optimizer = Optimizer::new(options)?;
    if let Some(path) = &args.worker {
        io::stdout().write_all(&serde_json::to_vec(&search_file(&args, &optimizer, path)?)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let stock = Path::new(STOCK_OPT);
    let opt = args.opt.as_deref().unwrap_or(stock);
    if !args.json {
        check_opt(opt)?;
    }
    let survey = match args.corpus.merge {
        true => Survey::merge(
            args.corpus.read_shards(|bytes| shards::from_json(bytes, "missed", FORMAT_VERSION))?,
        )?,
        false => survey_shard(&args, &optimizer)?,
    };
    survey.findings.warnings.iter().for_each(super::warn);
    corpus::complain_of(&survey.failures);
    if args.json {
        writeln!(io::stdout(), "{}", serde_json::to_string(&survey)?)?;
    } else {
        let baseline = Some(stock).filter(|&stock| opt != stock && check_opt(stock).is_ok());
        let report = Report::new(&survey.findings, Judges { opt, baseline })?;
        report.warnings.iter().for_each(super::warn);
        write_report(&args.output, &report)?;
        writeln!(io::stdout(), "{}\nSee {}.", report.summary(), args.output.join("report.html").display())?;
    }
    Ok(if survey.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
