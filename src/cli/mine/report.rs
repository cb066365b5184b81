//! The files and the summary of a mining run.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::cli::output::write_output;
use crate::workbench::import::Imported;
use crate::workbench::mine::{Candidate, Findings, Gain, Mined, Selector};

/// What became of one candidate.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub rule: Result<Imported, String>,
    /// Of the pair as it is written.
    pub is_proved: bool,
}

fn words(Gain { instructions, sites }: Gain) -> String {
    let plural = |count: u64| if count == 1 { "" } else { "s" };
    format!("{instructions} instruction{} at {sites} site{}", plural(instructions), plural(sites))
}

pub fn write_files(
    folder: &Path,
    candidates: &[Candidate],
    attempts: &[Attempt],
    mined: &[Mined],
) -> io::Result<()> {
    let rule = |each: &Mined| {
        format!("\n; Saves {}. {}\n{}\n", words(each.gain), each.rule.proof_note(), each.rule.rule)
    };
    let rules =
        format!("; Written by `eqopt mine`.\n(version 1)\n{}", mined.iter().map(rule).collect::<String>());
    write_output(&folder.join("mined.rules"), rules.as_bytes())?;
    let pairs = folder.join("pairs");
    fs::create_dir_all(&pairs)
        .map_err(|error| io::Error::other(format!("cannot make {}: {error}", pairs.display())))?;
    for (candidate, attempt) in candidates.iter().zip(attempts).filter(|(_, attempt)| attempt.is_proved) {
        let reason = attempt.rule.as_ref().err().and_then(|reason| reason.lines().next());
        let reason = reason.map(|reason| format!("; It makes no rule: {reason}\n")).unwrap_or_default();
        let text = format!("; Its shape saves {}.\n{reason}{}", words(candidate.gain), candidate.text());
        write_output(&pairs.join(format!("{}.ll", candidate.name)), text.as_bytes())?;
    }
    Ok(())
}

pub fn summary(findings: &Findings, selector: &Selector, attempts: &[Attempt], mined: &[Mined]) -> String {
    let (mut found, mut by_rules) = (findings.unpaired, Gain::default());
    findings.pairs.values().for_each(|&gain| found += gain);
    mined.iter().for_each(|each| by_rules += each.gain);
    let row = |each: &Mined| format!("{:>8} {:>8}  {}\n", each.gain.instructions, each.gain.sites, each.name);
    let proved = attempts.iter().filter(|attempt| attempt.is_proved).count();
    [
        format!("  saving    sites  rule\n{}\n", mined.iter().map(row).collect::<String>()),
        format!("Synthesis saves {}.\n", words(found)),
        format!("  Resting on a phi or an annotation: {}.\n", words(findings.unpaired)),
        format!("  Found by the existing rules in a function of its own: {}.\n", words(selector.derived)),
        format!("  Found by the new rules: {}.\n", words(by_rules)),
        format!(
            "Shapes: {}. Tried: {}. Pairs written: {proved}. Rules written: {}.\n",
            selector.candidates.len(),
            attempts.len(),
            mined.len()
        ),
    ]
    .concat()
}
