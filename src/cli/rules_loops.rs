//! `eqopt rules loops`: rules that undo each other.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use rayon::prelude::*;

use super::output::{create_folder, write_output};
use super::rule_args::RuleArgs;
use crate::egraph::RuleIndex;
use crate::passes::Settings;
use crate::rules::RuleSet;
use crate::workbench::loops::{self, Choice, Loop, Loops, Reader, Undone};

const JSON_VERSION: u32 = 1;

/// Find rules that undo each other, on which a greedy rewriter would loop
#[derive(clap::Args)]
pub struct Args {
    /// Look only for loops that start at this rule or rule set; may be repeated
    #[arg(long, value_name = "RULE_OR_SET")]
    rule: Vec<String>,
    /// The most steps in a loop
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(2..=16))]
    max_length: u8,
    /// Also ask this `opt` which form of each loop its InstCombine picks, and which rules it undoes
    #[arg(long, value_name = "PATH")]
    opt: Option<PathBuf>,
    /// Write each loop's witness and rules to this folder, as loop-N.ll and loop-N.rules
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    rules: RuleArgs,
}

fn save(folder: &Path, loops: &[Loop], undone: &[Undone]) -> Result<(), Box<dyn Error>> {
    create_folder(folder)?;
    for (number, found) in (1..).zip(undone) {
        write_output(
            &folder.join(format!("undone-{number}.ll")),
            format!("; {found}\n{}", found.witness).as_bytes(),
        )?;
    }
    for (number, found) in (1..).zip(loops) {
        write_output(&folder.join(format!("loop-{number}.ll")), found.witness.as_bytes())?;
        write_output(&folder.join(format!("loop-{number}.rules")), found.rule_file.as_bytes())?;
    }
    Ok(())
}

fn print(out: &mut impl Write, Loops { loops, untested }: &Loops, args: &Args) -> io::Result<()> {
    for (number, found) in (1..).zip(loops) {
        writeln!(out, "{number}. {}\n     {}", found.rules.join(", then "), found.forms[0])?;
        for (rule, form) in found.rules.iter().zip(found.forms.iter().cycle().skip(1)) {
            writeln!(out, "   = {form}  by {rule}")?;
        }
        let greedy = if found.greedy_loops { "loops" } else { "takes another way" };
        writeln!(out, "   With these rules alone, greedy rewriting {greedy}.")?;
        found.instcombine.iter().try_for_each(|choice| writeln!(out, "   {choice}"))?;
        if args.output.is_none() {
            let source = found.witness.lines().skip_while(|line| !line.starts_with("define"));
            source.take_while(|line| !line.is_empty()).try_for_each(|line| writeln!(out, "   | {line}"))?;
        }
        writeln!(out)?;
    }
    if !untested.is_empty() {
        writeln!(out, "Not tried as a first step, since no instance changed: {}", untested.join(", "))?;
    }
    writeln!(out, "Loops of at most {} steps: {}", args.max_length, loops.len())
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let settings =
        Settings { rules: Arc::new(RuleSet::load(&args.rules.selection())?), ..Settings::default() };
    let (reader, starts) = (Reader::new(), settings.rules.positions(&args.rule)?);
    let mut found = loops::find(&settings, &reader, &starts, args.max_length.into());
    let mut undone: Vec<Undone> = Vec::new();
    if let Some(opt) = &args.opt {
        let ask =
            |each: &mut Loop| Choice::ask(opt, &reader, each).map(|choice| each.instcombine = Some(choice));
        found.loops.par_iter_mut().try_for_each(ask)?;
        undone = loops::undone(opt, &RuleIndex::new(settings.rules.clone()), &starts)?;
    }
    args.output.iter().try_for_each(|folder| save(folder, &found.loops, &undone))?;
    let mut out = io::stdout().lock();
    if args.rules.json {
        let all = serde_json::json!({ "version": JSON_VERSION, "loops": found.loops, "untested": found.untested, "undone_by_instcombine": undone });
        writeln!(out, "{all:#}")?;
    } else {
        undone.iter().try_for_each(|each| writeln!(out, "{each}\n"))?;
        print(&mut out, &found, &args)?;
        args.opt.iter().try_for_each(|_| writeln!(out, "Rules that InstCombine undoes: {}", undone.len()))?;
    }
    Ok(ExitCode::SUCCESS)
}
