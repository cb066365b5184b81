//! `eqopt IN -o OUT`: optimizes one module.

use std::error::Error;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::counter::search_progress;
use super::input::Input;
use super::output::write_output;
use super::paths::is_standard_stream;
use super::{complain, warn};
use crate::api::Optimizer;
use crate::api::arguments::EngineArgs;
use crate::llvm;

/// As clap gives for a bad command line.
const USAGE_STATUS: u8 = 2;

#[derive(clap::Args)]
pub struct Args {
    /// The module, as text or bitcode; `-` is the standard input
    #[arg(value_name = "IN", default_value = "-")]
    input: PathBuf,
    #[arg(hide = true)]
    more_inputs: Vec<PathBuf>,
    /// Where the result goes; `-` is the standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Write text, not bitcode
    #[arg(short = 'S')]
    text: bool,
    /// Print counts and the time of each stage to the standard error
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

fn timed<T>(job: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (job(), started.elapsed())
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    if let Some(second) = args.more_inputs.first() {
        let (first, second) = (args.input.display(), second.display());
        complain(
            "error",
            format!(
                "eqopt reads one module, and got both {first} and {second}. To write the result to a file, use `-o {second}`"
            ),
        );
        return Ok(ExitCode::from(USAGE_STATUS));
    }
    if is_standard_stream(&args.input) && io::stdin().is_terminal() {
        return Err("no input: name a module or pipe one in; `eqopt --help` has examples".into());
    }
    if !args.text && is_standard_stream(&args.output) && io::stdout().is_terminal() {
        return Err("bitcode would garble the terminal: use -S for text, or -o OUT for a file".into());
    }
    let input = Input::read(&args.input)?;
    let (optimizer, loading) = timed(|| Optimizer::new(args.engine.options()));
    let optimizer = optimizer?;
    let (stream, mut parsing) =
        timed(|| optimizer.options().search().is_none().then(|| input.stream()).flatten());
    let (module, mut report) = match stream.and_then(|stream| optimizer.optimize_stream(stream)) {
        Some(done) => done,
        None => {
            let (module, time) = timed(|| input.parse());
            let mut module = module?;
            parsing += time;
            let report = optimizer.optimize_showing(&mut module, &search_progress())?;
            (module, report)
        }
    };
    report.warnings().iter().for_each(warn);
    report.remarks().iter().for_each(|remark| complain("remark", remark));
    if report.functions_skipped() > 0 && report.stats.functions == 0 {
        warn(
            "nothing was optimized, since every function is `optnone`, as from `clang -O0`. \
              Compile with -O1 or higher, or add `-Xclang -disable-O0-optnone`",
        );
    }

    let last_words = "eqopt: error: LLVM cannot write this module; it is damaged, or nested too deeply";
    let print = || if args.text { module.to_text().into_bytes() } else { module.to_bitcode() };
    let (written, writing) = timed(|| write_output(&args.output, &llvm::exit_on_crash(last_words, print)));
    written?;
    if args.stats {
        report.times.splice(..0, [("load rules", loading), ("parse and verify the input", parsing)]);
        report.times.push(("write the output", writing));
        write!(io::stderr(), "{report}")?;
    }
    // The process is about to end, and freeing a large module takes a while.
    std::mem::forget(module);
    Ok(ExitCode::SUCCESS)
}
