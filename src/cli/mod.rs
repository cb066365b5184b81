//! The command line: one file a command.

mod rules_check;

use std::error::Error;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
struct Cli {
    input: PathBuf,
    #[arg(short = 'S')]
    text: bool,
    #[arg(short, default_value = "-")]
    output: PathBuf,
}

#[derive(Parser)]
struct RulesCheck {
    #[command(flatten)]
    args: rules_check::Args,
}

fn run(cli: Cli) -> Result<(), Box<dyn Error>> {
    let mut bytes = Vec::new();
    if cli.input.as_os_str() == "-" {
        std::io::stdin().read_to_end(&mut bytes)?;
    } else {
        bytes = std::fs::read(&cli.input)?;
    }
    let mut module = crate::llvm::Module::parse(&bytes, &cli.input.to_string_lossy())?;
    let mut functions = module.functions();
    for definition in functions.definitions() {
        let (function, origin) = functions.read(definition);
        crate::llvm::check(&function)?;
        functions.write(origin, &function);
    }
    module.verify()?;
    let bytes = if cli.text { module.to_text().into_bytes() } else { module.to_bitcode() };
    if cli.output.as_os_str() == "-" {
        std::io::stdout().write_all(&bytes)?;
    } else {
        std::fs::write(&cli.output, bytes)?;
    }
    Ok(())
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let outcome = match std::env::args_os().nth(1).is_some_and(|word| word == "rules") {
        true => rules_check::run(RulesCheck::parse_from(std::env::args_os().skip(2)).args),
        false => run(Cli::parse()).map(|()| ExitCode::SUCCESS),
    };
    match outcome {
        Ok(code) => code,
        Err(error) => {
            eprintln!("eqopt: error: {error}");
            ExitCode::FAILURE
        }
    }
}
