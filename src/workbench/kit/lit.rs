//! The variants as a lit test. Its checks are what `opt` does today, since LLVM wants tests committed before the fold.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use super::Variant;
use crate::workbench::compare::function_texts;
use crate::workbench::opt::{self, Outcome};

const HEADING: &str = "\
; RUN: opt < %s -passes=instcombine -S | FileCheck %s
; The checks show the result without the fold. With it, run llvm/utils/update_test_checks.py on this file.
";

/// `prefix` starts each function's name.
pub fn lit_test(opt: &Path, prefix: &str, variants: &[Variant]) -> Result<String, Box<dyn Error>> {
    let lines = variants.iter().flat_map(|variant| variant.pair.lines());
    let shared: BTreeSet<(bool, &str)> = lines
        .filter(|line| line.starts_with("target ") || line.starts_with("declare "))
        .map(|line| (line.starts_with("declare "), line))
        .collect();
    let shared: String = shared.into_iter().map(|(_, line)| format!("{line}\n")).collect();
    let function = |variant: &Variant, side: usize| {
        let text = function_texts(&variant.pair).get(side).copied().unwrap_or_default();
        text.replace("@src(", &format!("@{prefix}_{}(", variant.name))
    };
    let sources: Vec<String> = variants.iter().map(|variant| function(variant, 0)).collect();
    let printed = match opt::run(opt, "instcombine", &format!("{shared}{}\n", sources.join("\n")))? {
        Outcome::Printed(printed) => printed,
        Outcome::Unsettled => return Err(format!("{} does not settle on the tests", opt.display()).into()),
        Outcome::Failed(message) => {
            return Err(format!("{} fails on the tests: {message}", opt.display()).into());
        }
    };
    let mut test = format!("{HEADING}\n{shared}");
    for ((variant, source), result) in variants.iter().zip(&sources).zip(function_texts(&printed)) {
        let commented = |text: &str, marker: &str| -> String {
            let body = text.lines().skip(1).filter(|line| *line != "}");
            let check = |line: &str| {
                if line.is_empty() {
                    "; CHECK-EMPTY:\n".to_owned()
                } else {
                    format!("; {marker}{}\n", line.split("  ;").next().unwrap_or(line).trim_end())
                }
            };
            body.map(check).collect()
        };
        let expectation = match variant.may_fold {
            true => format!("It may become:\n{}", commented(&function(variant, 1), "")),
            false => "Negative test: the fold would be wrong.\n".to_owned(),
        };
        let (signature, body) = source.split_once('\n').unwrap_or_default();
        let label = format!("; CHECK-LABEL: @{prefix}_{}(\n", variant.name);
        test += &format!(
            "\n; {}. {expectation}{signature}\n{label}{};\n{body}\n",
            variant.purpose.replace('\n', " "),
            commented(result, "CHECK-NEXT: ")
        );
    }
    Ok(test)
}
