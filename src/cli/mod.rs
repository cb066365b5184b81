//! The command line: one file a command.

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
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("eqopt: error: {error}");
            ExitCode::FAILURE
        }
    }
}
