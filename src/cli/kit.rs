//! `eqopt kit`: the files from which to write a patch for InstCombine.

use std::error::Error;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use super::corpus::corpus_files;
use super::input::load_module;
use super::missed::{STOCK_OPT, check_opt};
use super::output::{create_folder, write_output};
use super::rules_import::import;
use crate::api::arguments::RuleChoice;
use crate::egraph::RuleIndex;
use crate::rules::RuleSet;
use crate::verify::{Solver, Verdict};
use crate::workbench::kit::{Variant, general_proof, lit_test, sketch, variants};
use crate::workbench::{loops, sites};

/// Write the tests, the proof and a sketch of the code for a patch that teaches InstCombine a fold
#[derive(clap::Args)]
pub struct Args {
    /// A rule's name, or a .ll file with `@src` and `@tgt`
    #[arg(value_name = "RULE_OR_PAIR")]
    fold: String,
    /// The folder for the kit
    #[arg(short, long, value_name = "FOLDER", default_value = "kit")]
    output: PathBuf,
    /// Which member of the rule's family, in the order of `rules list`
    #[arg(long, value_name = "N", default_value = "1")]
    member: NonZeroUsize,
    /// Count where the fold applies in this module or folder; may be repeated
    #[arg(long, value_name = "PATH")]
    corpus: Vec<PathBuf>,
    /// The `opt` whose InstCombine is to learn the fold
    #[arg(long, value_name = "PATH", default_value = STOCK_OPT)]
    opt: PathBuf,
    /// The solver's time limit for each question
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 2000)]
    timeout: u64,
    #[command(flatten)]
    rules: RuleChoice,
}

/// A set that holds the fold, and its position there.
fn find_rule(args: &Args, solver: &Solver) -> Result<(RuleSet, usize), Box<dyn Error>> {
    let path = Path::new(&args.fold);
    if path.extension().is_some_and(|extension| extension == "ll" || extension == "bc") {
        return Ok((RuleSet::parse(&args.fold, &import(path, None, solver)?.rule)?, 0));
    }
    let set = RuleSet::load(&args.rules.options().selection())?;
    let position = set.member(&args.fold, args.member)?;
    Ok((set, position))
}

fn corpus_note(corpus: &[PathBuf], set: &Arc<RuleSet>, position: usize) -> Result<String, Box<dyn Error>> {
    if corpus.is_empty() {
        return Ok("Give `--corpus` to count where the fold applies in real code.".to_owned());
    }
    let (files, mut counts) = (corpus_files(corpus)?, Vec::new());
    for path in &files {
        let found = sites::find(set, &[position], load_module(path)?.read_all());
        counts.push(found.iter().filter(|site| site.stopped_by.is_none()).count());
    }
    let (sites, touched) = (counts.iter().sum::<usize>(), counts.iter().filter(|&&count| count > 0).count());
    Ok(format!("The fold applies at {sites} sites, in {touched} of the corpus's {} files.", files.len()))
}

fn variant_table(variants: &[Variant], left_out: &[String]) -> String {
    let row = |each: &Variant| {
        format!(
            "| `{}` | {} | {} |\n",
            each.name,
            each.purpose,
            if each.may_fold { "proved" } else { "refuted, so it must not fold" }
        )
    };
    let notes: String = left_out.iter().map(|note| format!("\nLeft out. {note}.\n")).collect();
    format!(
        "| Test | What it shows | The fold there is |\n|---|---|---|\n{}{notes}",
        variants.iter().map(row).collect::<String>()
    )
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    check_opt(&args.opt)?;
    let solver = Solver::new(Duration::from_millis(args.timeout));
    let (set, position) = find_rule(&args, &solver)?;
    let index = RuleIndex::new(Arc::new(set));
    let rule = index.set.rule(position);
    let words: Vec<&str> =
        rule.name.split(|each: char| !each.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let camel_case: String = words.iter().map(|word| word[..1].to_uppercase() + &word[1..]).collect();

    let (variants, left_out) = variants(rule, &solver)?;
    let proof = general_proof(rule, &solver)?.filter(|_| !variants.is_empty());
    let (proof, verdict) = proof.ok_or_else(|| {
        format!("the prover proves no instance of `{0}`; `eqopt rules check --rule {0}` says more", rule.name)
    })?;
    let proof_note = match verdict {
        Verdict::Proved => "eqopt has proved it at these widths.",
        Verdict::Undecided(_) => "eqopt could not decide it.",
        Verdict::Refuted(example) => {
            return Err(format!("`{}` is wrong as a fold on its own:\n{example}", rule.name).into());
        }
    };
    let loop_note = match loops::undone(&args.opt, &index, &[position])?.first() {
        Some(undone) => format!("Warning: {undone}."),
        None => {
            "InstCombine does not turn the result back into the pattern, on the instances that were tried."
                .to_owned()
        }
    };
    let corpus_note = corpus_note(&args.corpus, &index.set, position)?;
    let summary = format!(
        "# A patch for `{}`\n\n```lisp\n{}\n```\n\n{loop_note}\n\n{corpus_note}\n\n\
         `proof.ll` is the general proof, for Alive2. {proof_note}\n\n\
         `sketch.cpp` is a start on the code. It asks for one use of each inner instruction, and gives the result no flags.\n\n\
         `test.ll` is the lit test.\n\n{}",
        rule.name,
        rule.text,
        variant_table(&variants, &left_out)
    );
    let files = [
        ("test.ll", lit_test(&args.opt, &format!("test_{}", words.join("_")), &variants)?),
        ("proof.ll", format!("; {}\n{proof}", rule.text.replace(['\n', '\r'], " "))),
        ("sketch.cpp", sketch(rule, &format!("fold{camel_case}"))),
        ("README.md", summary),
    ];
    create_folder(&args.output)?;
    files.iter().try_for_each(|(name, text)| write_output(&args.output.join(name), text.as_bytes()))?;
    writeln!(
        io::stdout(),
        "{loop_note}\n{corpus_note}\nWrote {} tests, a proof and a sketch to {}.",
        variants.len(),
        args.output.display()
    )?;
    Ok(ExitCode::SUCCESS)
}
