//! `eqopt rules import`: a proved rule from an `@src` and `@tgt` pair.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use super::input::load_module;
use super::rule_args::print_json;
use crate::verify::Solver;
use crate::workbench::import::{Imported, generalize, left_out};

/// Turn the functions `@src` and `@tgt` into a proved rule, for any widths and constants where it holds
#[derive(clap::Args)]
pub struct Args {
    /// A module with both functions; `-` is the standard input
    file: PathBuf,
    /// The rule's name [default: the file's stem]
    #[arg(long)]
    name: Option<String>,
    /// The solver's time limit for each question
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 2000)]
    timeout: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Warns of all that the rule leaves out of the pair.
pub fn import(path: &Path, name: Option<String>, solver: &Solver) -> Result<Imported, Box<dyn Error>> {
    let (functions, file) = (load_module(path)?.read_all(), path.display());
    let named = |name: &str| {
        let found = functions.iter().find(|function| function.name == name);
        found.ok_or_else(|| format!("{file} defines no function @{name}"))
    };
    let name = name.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into());
    let words: Vec<&str> =
        name.split(|each: char| !each.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = if words.is_empty() { "imported".into() } else { words.join("-") };
    let imported = generalize(&name, named("src")?, named("tgt")?, solver)
        .map_err(|reason| format!("{file} makes no rule: {reason}"))?;
    if !imported.solves {
        super::warn("the rule is proved, but alone it does not make @src as small as @tgt");
    }
    left_out([named("src")?, named("tgt")?], &imported).iter().for_each(super::warn);
    Ok(imported)
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let imported = import(&args.file, args.name, &Solver::new(Duration::from_millis(args.timeout)))?;
    if args.json {
        print_json("imported", imported)?;
    } else {
        writeln!(io::stdout(), "; {}\n{}", imported.proof_note(), imported.rule)?;
    }
    Ok(ExitCode::SUCCESS)
}
