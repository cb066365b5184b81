//! Runs every configuration on one file.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use super::Args;
use super::configuration::{Configuration, Method};
use crate::api::{self, Module, Optimizer, Options, Weights};
use crate::cli::input::load_module;
use crate::egraph::{CostModel, InstructionCount};
use crate::passes::Engine;
use crate::workbench::compare::{
    Change, FileResult, Run, Size, diff, function_cost, function_texts, rule_uses,
};

type Fallible<T> = Result<T, Box<dyn Error>>;
/// Each function's position and size, by name.
type Sizes = BTreeMap<String, (usize, Size)>;

/// The standard output of a program that reads `input`.
pub fn filter(program: impl AsRef<OsStr>, arguments: &[&str], input: &[u8]) -> Fallible<Vec<u8>> {
    let (mut file, name) = (tempfile::tempfile()?, program.as_ref().display());
    file.write_all(input)?;
    file.rewind()?;
    let output = Command::new(&program).args(arguments).stdin(file).output();
    let output = output.map_err(|error| format!("cannot run {name}: {error}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(format!(
            "{name} failed with {}: {}",
            output.status,
            complaint.lines().next().unwrap_or("")
        )
        .into());
    }
    Ok(output.stdout)
}

fn code_bytes(module: &Module) -> Fallible<u64> {
    let object = filter("llc-22", &["-O2", "-filetype=obj", "-relocation-model=pic"], &module.to_bitcode())?;
    let sections = String::from_utf8(filter("llvm-size-22", &["-A", "-"], &object)?)?;
    let code = sections.lines().filter(|line| line.starts_with(".text") || line.starts_with("__text"));
    Ok(code.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum())
}

fn model(options: &Options, module: &mut Module) -> Fallible<Arc<dyn CostModel>> {
    let functions = module.functions();
    Ok(match &options.weights {
        Some(path) => Arc::new(Weights::read(path)?),
        None if functions.definitions().is_empty() => Arc::new(InstructionCount),
        None => options.cost.model(&functions).ok_or(api::Error::NoTarget)?,
    })
}

fn sizes(model: &dyn CostModel, module: &mut Module) -> Sizes {
    let mut functions = module.functions();
    let mut sizes = BTreeMap::new();
    for (position, definition) in functions.definitions().into_iter().enumerate() {
        let (function, _) = functions.read(definition);
        let size = Size { cost: function_cost(model, &function), instructions: function.size() as u64 };
        let name = if function.name.is_empty() { format!("<unnamed {position}>") } else { function.name };
        sizes.insert(name, (position, size));
    }
    sizes
}

fn optimize(
    args: &Args,
    method: &Method,
    bitcode: &[u8],
    warnings: &mut Vec<String>,
) -> Fallible<(Module, Run)> {
    let started = Instant::now();
    let output = method
        .pipeline
        .as_ref()
        .map(|pipeline| filter(&args.opt, &[&format!("-passes={pipeline}")], bitcode))
        .transpose()?;
    let mut run = Run {
        microseconds: output.as_ref().map_or(0, |_| started.elapsed().as_micros() as u64),
        ..Run::default()
    };
    let mut module = match &output {
        Some(output) => Module::parse(output, "the output of opt")?,
        None => Module::parse(bitcode, "the input")?,
    };
    let Some(options) = &method.eqopt else { return Ok((module, run)) };
    // The parent process has checked the rules, and has chosen the number of threads. A cache would falsify times.
    let jobs = NonZeroUsize::new(rayon::current_num_threads());
    let optimizer = Optimizer::new(Options { trust_rules: true, jobs, cache: None, ..options.clone() })?;
    let (cost, mut functions) = (model(options, &mut module)?, module.functions());
    let settings = optimizer.settings_with(cost);
    let definitions = functions.definitions();
    if args.per_rule {
        let chosen = definitions.iter().filter(|&&each| options.admits(each));
        run.rules = rule_uses(settings.clone(), chosen.map(|&each| functions.read(each).0).collect());
    }
    let started = Instant::now();
    let report = if options.search().is_some() {
        optimizer.optimize(&mut module)?
    } else {
        optimizer.run(&Engine::new(settings), &mut functions, definitions.into_iter(), |_, _| {})?
    };
    let credits = report.measured.iter().flat_map(|measured| measured.credits()).filter(|_| args.code_size);
    run.bytes_saved = credits.map(|credit| (credit.source, credit.saved.bytes)).collect();
    (run.microseconds, run.nodes) =
        (run.microseconds + started.elapsed().as_micros() as u64, report.stats.nodes);
    run.limits_hit = report.stats.limits_hit.iter().map(|(&name, &hits)| (name.into(), hits)).collect();
    warnings.extend(report.warnings);
    module.verify().map_err(api::Error::InvalidOutput)?;
    Ok((module, run))
}

pub fn measure(args: &Args, configurations: &[Configuration], path: &Path) -> Fallible<FileResult> {
    let mut input = load_module(path)?;
    let model = model(&configurations[0].method.eqopt.clone().unwrap_or_default(), &mut input)?;
    let mut result = FileResult { file: path.display().to_string(), ..FileResult::default() };
    sizes(&*model, &mut input).values().for_each(|&(_, size)| result.input += size);
    let bitcode = input.to_bitcode();
    drop(input);

    let mut baseline: Option<(Sizes, String)> = None;
    for (configuration, Configuration { name, method, .. }) in configurations.iter().enumerate() {
        let (mut module, mut run) = optimize(args, method, &bitcode, &mut result.warnings)
            .map_err(|error| format!("{name}: {error}"))?;
        let new = sizes(&*model, &mut module);
        new.values().for_each(|&(_, size)| run.size += size);
        run.code_bytes = args.code_size.then(|| code_bytes(&module)).transpose()?;
        result.runs.push(run);
        let Some((old, old_text)) = &baseline else {
            baseline = Some((new, module.to_text()));
            continue;
        };
        // A pipeline may add or delete functions, and one that is absent costs nothing.
        let cost = |sizes: &Sizes, name: &str| sizes.get(name).map_or(0, |each| each.1.cost);
        let names = old.keys().chain(new.keys().filter(|&name| !old.contains_key(name)));
        let changed: Vec<&String> = names.filter(|&name| cost(old, name) != cost(&new, name)).collect();
        let new_text = if changed.is_empty() { String::new() } else { module.to_text() };
        let versions = [(old, function_texts(old_text)), (&new, function_texts(&new_text))];
        for name in changed {
            let [before, after] = versions.each_ref().map(|(sizes, texts)| {
                sizes.get(name).and_then(|&(position, _)| texts.get(position).copied()).unwrap_or_default()
            });
            let (function, diff) = (name.clone(), diff(before, after));
            result.changes.push(Change {
                function,
                configuration,
                baseline_cost: cost(old, name),
                cost: cost(&new, name),
                diff,
            });
        }
    }
    Ok(result)
}
