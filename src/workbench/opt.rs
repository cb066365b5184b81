//! Runs a real `opt`, to learn what LLVM makes of some functions.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::hash::HashMap;
use crate::ir::Function;
use crate::llvm::parse_functions;

pub const INSTCOMBINE: &str = "instcombine<max-iterations=32;verify-fixpoint>";
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Starting `opt` takes as long as optimizing this many small functions.
const PAIRS_PER_RUN: usize = 100;

pub enum Outcome {
    Printed(String),
    /// It ran out of time or iterations.
    Unsettled,
    Failed(String),
}

/// The error is that `opt` cannot be started.
pub fn run(opt: &Path, passes: &str, module: &str) -> io::Result<Outcome> {
    let (mut input, mut output, mut errors) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(module.as_bytes())?;
    input.rewind()?;
    let mut command = Command::new(opt);
    command
        .args([&format!("-passes={passes}"), "-S"])
        .stdin(input)
        .stdout(output.try_clone()?)
        .stderr(errors.try_clone()?);
    let mut child = command
        .spawn()
        .map_err(|error| io::Error::new(error.kind(), format!("cannot run {}: {error}", opt.display())))?;
    let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
        child.kill()?;
        return child.wait().map(|_| Outcome::Unsettled);
    };
    let (file, mut bytes) = (if status.success() { &mut output } else { &mut errors }, Vec::new());
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    Ok(match status.success() {
        true => Outcome::Printed(text),
        false if text.contains("reach a fixpoint") => Outcome::Unsettled,
        false => Outcome::Failed(text.lines().next().map_or(status.to_string(), str::to_owned)),
    })
}

/// One module of the modules that `listing::module` wrote, with `@src.N` and `@tgt.N` for the Nth.
pub fn combine(pairs: &[&str]) -> String {
    let (mut shared, mut bodies) = (BTreeSet::new(), String::new());
    for (number, pair) in pairs.iter().enumerate() {
        for line in pair.lines() {
            if line.starts_with("target ") || line.starts_with("declare ") {
                shared.insert((line.starts_with("declare "), line));
            } else {
                bodies += &(line
                    .replace("@src(", &format!("@src.{number}("))
                    .replace("@tgt(", &format!("@tgt.{number}("))
                    + "\n");
            }
        }
    }
    shared.into_iter().map(|(_, line)| format!("{line}\n")).collect::<String>() + &bodies
}

/// `@src` and `@tgt` of each pair after the passes, or why `opt` gave no result for it.
pub fn run_on_pairs(
    opt: &Path,
    passes: &str,
    pairs: &[&str],
) -> io::Result<Vec<Result<[Function; 2], String>>> {
    if pairs.len() > PAIRS_PER_RUN {
        let runs = pairs.chunks(PAIRS_PER_RUN).map(|some| run_on_pairs(opt, passes, some));
        return Ok(runs.collect::<io::Result<Vec<_>>>()?.concat());
    }
    let functions = match run(opt, passes, &combine(pairs))? {
        Outcome::Printed(text) => {
            parse_functions(&text).map_err(|error| format!("eqopt cannot read its output: {error}"))
        }
        Outcome::Unsettled => Err("it does not settle".to_owned()),
        Outcome::Failed(message) => Err(message),
    };
    match functions {
        Ok(functions) => {
            let mut by_name: HashMap<String, Function> =
                functions.into_iter().map(|each| (each.name.clone(), each)).collect();
            let mut take = |name: String| {
                by_name.remove(&name).ok_or_else(|| format!("it printed no function named `{name}`"))
            };
            Ok((0..pairs.len())
                .map(|number| Ok([take(format!("src.{number}"))?, take(format!("tgt.{number}"))?]))
                .collect())
        }
        Err(reason) if pairs.len() < 2 => Ok(vec![Err(reason); pairs.len()]),
        Err(_) => {
            let (first, second) = pairs.split_at(pairs.len() / 2);
            Ok([run_on_pairs(opt, passes, first)?, run_on_pairs(opt, passes, second)?].concat())
        }
    }
}
