//! The command line: one file a command.
//!
//! A command reads its arguments and files, calls `api` or `workbench`, and prints the answer. It decides nothing
//! about IR itself. Results are written through `output`, so that an error leaves no half-written file.

mod compare;
mod compile_commands;
mod corpus;
mod counter;
mod explain;
mod flags;
mod fuzz;
mod graph;
mod input;
mod kit;
mod mine;
mod missed;
mod optimize;
mod output;
mod paths;
mod plugin_file;
mod progress;
mod rule_args;
mod rules_check;
mod rules_export;
mod rules_gaps;
mod rules_import;
mod rules_list;
mod rules_loops;
mod rules_survey;
mod subject;
mod verify;

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (LLVM ", env!("EQOPT_LLVM_VERSION"), ")");

const EXAMPLES: &str = "\
Examples:
  eqopt in.ll -S                            Print the optimized module
  eqopt in.bc -o out.bc --stats             Write bitcode, and say what was done
  eqopt in.ll -S --rules my.rules           Add your own rules
  clang-22 -O2 $(eqopt flags clang) -c a.c  Run eqopt inside a compiler";

/// What a shell reports for a program that SIGPIPE ended.
const CLOSED_PIPE_STATUS: u8 = 141;

/// An equality-saturation optimizer for LLVM IR
#[derive(Parser)]
#[command(name = "eqopt", version = VERSION, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    optimize: optimize::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Work with rules
    #[command(subcommand)]
    Rules(RulesCommand),
    Explain(explain::Args),
    Graph(graph::Args),
    Compare(compare::Args),
    Mine(mine::Args),
    Missed(missed::Args),
    Kit(kit::Args),
    Verify(verify::Args),
    Fuzz(fuzz::Args),
    Flags(flags::Args),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the manual page, in roff
    Man,
}

#[derive(Subcommand)]
enum RulesCommand {
    Check(rules_check::Args),
    List(rules_list::Args),
    Export(rules_export::Args),
    Loops(rules_loops::Args),
    Import(rules_import::Args),
    Gaps(rules_gaps::Args),
    Sites(rules_survey::SitesArgs),
    /// Find rules that rewrite one value in two ways, so that their order matters to a greedy rewriter
    Overlaps(rules_survey::Args),
    /// Find rules without which the others reach as cheap a result
    Redundant(rules_survey::Args),
}

fn run(cli: Cli) -> Result<ExitCode, Box<dyn Error>> {
    let Some(command) = cli.command else { return optimize::run(cli.optimize) };
    match command {
        Command::Rules(RulesCommand::Check(args)) => rules_check::run(args),
        Command::Rules(RulesCommand::List(args)) => rules_list::run(args),
        Command::Rules(RulesCommand::Export(args)) => rules_export::run(args),
        Command::Rules(RulesCommand::Loops(args)) => rules_loops::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Graph(args) => graph::run(args),
        Command::Rules(RulesCommand::Import(args)) => rules_import::run(args),
        Command::Rules(RulesCommand::Gaps(args)) => rules_gaps::run(args),
        Command::Rules(RulesCommand::Sites(args)) => rules_survey::sites(args),
        Command::Rules(RulesCommand::Overlaps(args)) => rules_survey::overlaps(args),
        Command::Rules(RulesCommand::Redundant(args)) => rules_survey::redundant(args),
        Command::Compare(args) => compare::run(args),
        Command::Mine(args) => mine::run(args),
        Command::Missed(args) => missed::run(args),
        Command::Kit(args) => kit::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Fuzz(args) => fuzz::run(args),
        Command::Flags(args) => flags::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "eqopt", &mut script);
            io::stdout().write_all(&script)?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Man => {
            clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Unlike `eprintln!`, does not panic when the standard error is closed or full.
fn complain(kind: &str, message: impl Display) {
    writeln!(io::stderr(), "eqopt: {kind}: {message}").ok();
}

fn warn(message: impl Display) {
    complain("warning", message);
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    crate::api::arguments::start_logging();
    run(Cli::parse()).unwrap_or_else(|error| {
        // A reader such as `head` has seen enough, and needs no message.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::from(CLOSED_PIPE_STATUS);
        }
        complain("error", error);
        ExitCode::FAILURE
    })
}
