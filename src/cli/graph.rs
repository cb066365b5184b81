//! `eqopt graph`: one region's e-graph, for people and for other tools.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use super::output::write_output;
use super::subject::SubjectArgs;
use crate::workbench::graph::picture;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The final graph, for Graphviz
    Dot,
    /// The final graph, in the egraph-serialize format
    Json,
    /// One page that steps through the iterations
    Html,
}

/// Draw the e-graph of one value of a function
#[derive(clap::Args)]
pub struct Args {
    /// The value, as in `%sum` [default: the one where rules gained most]
    #[arg(long, value_name = "NAME")]
    value: Option<String>,
    /// Where the result goes; `-` is the standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// What to write [default: by the extension of OUT, or else dot]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Cut the graph to this many nodes, keeping the chosen form first
    #[arg(long, value_name = "N", default_value_t = 150, value_parser = clap::value_parser!(u32).range(1..))]
    max_nodes: u32,
    #[command(flatten)]
    subject: SubjectArgs,
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let studied = args.subject.study(|settings, function, _| match settings.greedy {
        Some(_) => Err("greedy rewriting builds no e-graph; `eqopt explain` shows its steps".to_owned()),
        None => picture(settings, function, args.value.as_deref(), args.max_nodes as usize),
    })?;
    let by_extension = || clap::ValueEnum::from_str(args.output.extension()?.to_str()?, true).ok();
    let text = match args.format.or(args.json.then_some(Format::Json)).or_else(by_extension) {
        Some(Format::Dot) | None => studied.found.to_dot(),
        Some(Format::Json) => studied.found.to_json(),
        Some(Format::Html) => studied.found.to_html(),
    };
    write_output(&args.output, text.as_bytes())?;
    if let Some(note) = studied.found.cut_note() {
        super::warn(format!("the graph is {note}; --max-nodes sets the limit"));
    }
    Ok(ExitCode::SUCCESS)
}
