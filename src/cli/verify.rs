//! `eqopt verify`: decides, function by function, whether one module refines another.

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use rayon::prelude::*;
use serde::Serialize;

use super::input::load_module;
use crate::hash::{HashMap, HashSet};
use crate::llvm::Described;
use crate::verify::{ModuleChanges, Solver, SolverMissing, Verdict, is_unchanged, verify_pair};

const JSON_VERSION: u32 = 1;
/// Not 1, which means a counterexample.
const ERROR_STATUS: u8 = 2;

/// Prove that AFTER refines BEFORE. Exits with 1 for a counterexample, 2 for an error, 3 if undecided
#[derive(clap::Args)]
pub struct Args {
    /// The original module, or alone a module with `@src` and `@tgt`
    before: PathBuf,
    /// The optimized module, with the same control flow and side effects
    after: Option<PathBuf>,
    /// Check only this function; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// The solver's time limit for each question
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 5000)]
    timeout: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding<'a> {
    name: &'a str,
    verdict: &'static str,
    changed: bool,
    /// The counterexample, or why there is no proof.
    detail: Option<String>,
}

impl<'a> Finding<'a> {
    fn new(name: &'a str, changed: bool, verdict: Verdict) -> Self {
        let (verdict, detail) = match verdict {
            Verdict::Proved => ("proved", None),
            Verdict::Refuted(example) => ("refuted", Some(example)),
            Verdict::Undecided(reason) => ("undecided", Some(reason)),
        };
        Self { name, verdict, changed, detail }
    }
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    compare(&args).or_else(|error| {
        if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
            return Err(error);
        }
        super::complain("error", error);
        Ok(ExitCode::from(ERROR_STATUS))
    })
}

/// Unnamed functions pair up by their numbers.
fn shown_name(subject: &Described) -> &str {
    if subject.function.name.is_empty() { &subject.descriptions.name[1..] } else { &subject.function.name }
}

/// Leaves each `@srcX`, and returns each `@tgtX` under the name of its source, as Alive2 pairs them.
fn take_targets(functions: &mut Vec<Described>) -> Result<Vec<Described>, String> {
    let (sources, others): (Vec<Described>, Vec<Described>) =
        functions.drain(..).partition(|each| each.function.name.starts_with("src"));
    let mut others: HashMap<String, Described> =
        others.into_iter().map(|each| (each.function.name.clone(), each)).collect();
    let target = |source: &Described| {
        let name = source.function.name.replacen("src", "tgt", 1);
        let mut target =
            others.remove(&name).ok_or_else(|| format!("@{} has no @{name}", source.function.name))?;
        (target.function.name, target.descriptions.name) =
            (source.function.name.clone(), source.descriptions.name.clone());
        Ok(target)
    };
    *functions = sources;
    if functions.is_empty() {
        return Err("it defines no @src; to compare two modules, name both".to_owned());
    }
    functions.iter().map(target).collect()
}

fn compare(args: &Args) -> Result<ExitCode, Box<dyn Error>> {
    let (mut before, old_rest) = load_module(&args.before)?.read_described();
    let (after, new_rest) = match &args.after {
        Some(path) => load_module(path)
            .map(|mut module| module.read_described())
            .map(|(after, rest)| (after, Some(rest)))?,
        None => {
            (take_targets(&mut before).map_err(|error| format!("{}: {error}", args.before.display()))?, None)
        }
    };
    let (before, after) = (&before, &after);
    let changes = ModuleChanges::new([&old_rest, new_rest.as_ref().unwrap_or(&old_rest)]);
    let mut seen = HashSet::default();
    let mut subjects: Vec<&Described> =
        before.iter().chain(after).filter(|each| seen.insert(&each.descriptions.name)).collect();
    let wanted: Vec<&str> =
        args.functions.iter().map(|name| name.strip_prefix('@').unwrap_or(name)).collect();
    if let Some(unknown) = wanted.iter().find(|&&name| !subjects.iter().any(|each| shown_name(each) == name))
    {
        return Err(format!("neither module defines a function named `{unknown}`").into());
    }
    subjects.retain(|each| wanted.is_empty() || wanted.contains(&shown_name(each)));
    let differences = if wanted.is_empty() { changes.visible() } else { Vec::new() };

    let by_name = [before, after].map(|functions| {
        functions.iter().map(|each| (&each.descriptions.name, each)).collect::<HashMap<_, _>>()
    });
    let solver = Solver::new(Duration::from_millis(args.timeout));
    let findings = subjects.par_iter().with_max_len(1).map(|&subject| {
        let name = shown_name(subject);
        let [Some(&old), Some(&new)] =
            by_name.each_ref().map(|module| module.get(&subject.descriptions.name))
        else {
            return Ok(Finding::new(name, true, Verdict::Undecided("only one module defines it".to_owned())));
        };
        let verdict = match changes.concerning([old, new]) {
            Some(reason) => Verdict::Undecided(reason.to_owned()),
            None => verify_pair([old, new], &solver)?,
        };
        Ok(Finding::new(name, !is_unchanged([old, new]), verdict))
    });
    let findings: Vec<Finding> = findings.collect::<Result<_, SolverMissing>>()?;

    let count = |verdict: &str| findings.iter().filter(|finding| finding.verdict == verdict).count();
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(
            out,
            "{:#}",
            serde_json::json!({ "version": JSON_VERSION, "functions": findings, "differences": differences })
        )?;
    } else {
        for Finding { name, verdict, changed, detail } in &findings {
            writeln!(
                out,
                "{verdict:<9} @{}{}",
                name.escape_debug(),
                if *changed { "" } else { " (unchanged)" }
            )?;
            detail.iter().flat_map(|text| text.lines()).try_for_each(|line| writeln!(out, "    {line}"))?;
        }
        for difference in &differences {
            writeln!(out, "undecided outside the functions\n    {difference}")?;
        }
        writeln!(
            out,
            "\n{} proved, {} refuted, {} undecided",
            count("proved"),
            count("refuted"),
            count("undecided") + differences.len()
        )?;
    }
    Ok(match (count("refuted"), count("undecided") + differences.len()) {
        (0, 0) => ExitCode::SUCCESS,
        (0, _) => ExitCode::from(3),
        _ => ExitCode::from(1),
    })
}
