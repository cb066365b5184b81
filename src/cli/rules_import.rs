//! `eqopt rules import`: a proved rule from an `@src` and `@tgt` pair.

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::input::load_module;
use super::rule_args::print_json;
use crate::verify::Solver;
use crate::workbench::import::generalize;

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

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let (functions, file) = (load_module(&args.file)?.read_all(), args.file.display());
    let named = |name: &str| {
        let found = functions.iter().find(|function| function.name == name);
        found.ok_or_else(|| format!("{file} defines no function @{name}"))
    };
    let name =
        args.name.unwrap_or_else(|| args.file.file_stem().unwrap_or_default().to_string_lossy().into());
    let words: Vec<&str> =
        name.split(|each: char| !each.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = if words.is_empty() { "imported".into() } else { words.join("-") };
    let solver = Solver::new(Duration::from_millis(args.timeout));
    let imported = generalize(&name, named("src")?, named("tgt")?, &solver)
        .map_err(|reason| format!("{file} makes no rule: {reason}"))?;
    if !imported.solves {
        super::warn("the rule is proved, but alone it does not make @src as small as @tgt");
    }
    if args.json {
        print_json("imported", imported)?;
    } else {
        writeln!(io::stdout(), "; {}\n{}", imported.proof_note(), imported.rule)?;
    }
    Ok(ExitCode::SUCCESS)
}
