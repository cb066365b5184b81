//! What one run did.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::Error;
use super::attempt::Failure;
use crate::hash::HashSet;
use crate::llvm::backend::Footprint;
use crate::passes::Stats;
use crate::search::{Credit, Goal};

const GREEDY_CAUSE: &str = "because greedy rewriting ";
const MAX_GREEDY_WARNINGS: usize = 10;

/// What the back end's search did to one function.
#[derive(Clone, Debug, serde::Serialize)]
pub struct MeasuredFunction {
    pub name: String,
    pub goal: Goal,
    pub before: Footprint,
    pub after: Footprint,
    pub credits: Vec<Credit>,
}

/// What the back end's search did.
#[derive(Clone, Debug, Default)]
pub struct Measured {
    pub functions: Vec<MeasuredFunction>,
    /// Before and after, if the module was compiled whole.
    pub object_bytes: Option<[u64; 2]>,
    pub trials: u64,
    pub cached: u64,
}

impl Measured {
    /// Summed over the functions, with the largest saving first.
    pub fn credits(&self) -> Vec<Credit> {
        let mut credits = Vec::new();
        self.functions
            .iter()
            .flat_map(|function| &function.credits)
            .for_each(|each| each.clone().add_to(&mut credits));
        credits.sort_by_key(|credit| (-credit.saved.bytes, -credit.saved.executed));
        credits
    }
}

/// Such as `120 to 112 bytes`.
impl fmt::Display for MeasuredFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {} bytes", self.before.bytes, self.after.bytes)?;
        if self.goal == Goal::Speed {
            write!(
                f,
                ", {:.1} to {:.1} machine instructions a call",
                self.before.instructions(),
                self.after.instructions()
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>10} trial compiles of a function", self.trials)?;
        writeln!(f, "{:>10} functions answered by the search's cache", self.cached)?;
        if let Some([before, after]) = self.object_bytes {
            writeln!(
                f,
                "{before:>10} bytes of code and data before\n{after:>10} bytes of code and data after"
            )?;
        }
        self.credits()
            .iter()
            .try_for_each(|credit| writeln!(f, "{:>10} bytes saved by {}", credit.saved.bytes, credit.source))
    }
}

/// What [`Optimizer::optimize`](crate::Optimizer::optimize) did. Its `Display` is the text of `--stats`.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(crate) stats: Stats,
    pub(crate) changed: u64,
    pub(crate) proved: u64,
    pub(crate) refuted: u64,
    /// The name of each function, and why it has no proof.
    pub(crate) undecided: Vec<(String, String)>,
    pub(crate) skipped: u64,
    pub(crate) failed: u64,
    pub(crate) warnings: Vec<String>,
    pub(crate) remarks: Vec<String>,
    pub(crate) measured: Option<Measured>,
    /// Wall-clock time by stage, in order.
    pub(crate) times: Vec<(&'static str, Duration)>,
}

impl Report {
    /// Adds a further run on some of the functions, whose sizes added up to `old_size` here.
    pub(super) fn add_rerun(&mut self, again: Self, old_size: u64) {
        self.stats.instructions_after -= old_size;
        self.stats += Stats { functions: 0, instructions_before: 0, ..again.stats };
        let news: Vec<String> =
            again.warnings.into_iter().filter(|warning| !self.warnings.contains(warning)).collect();
        self.warnings.extend(news);
    }

    /// As `add_rerun`, for functions that were undecided. Those in `changed` are no longer.
    pub(super) fn add_retry(&mut self, again: Self, old_size: u64, changed: &HashSet<String>) {
        self.changed += again.changed;
        self.proved += again.proved;
        self.refuted += again.refuted;
        self.undecided.retain(|(name, _)| !changed.contains(name));
        self.add_rerun(again, old_size);
    }

    /// Counts a function that stays as it was.
    pub(super) fn note_failure(&mut self, name: String, failure: Failure) -> Result<(), Error> {
        match failure {
            Failure::NoSolver(missing) => return Err(Error::NoSolver(missing.to_string())),
            Failure::Undecided(reason) => self.undecided.push((name, reason)),
            Failure::Refuted(_) | Failure::Internal(_) => {
                *if matches!(failure, Failure::Refuted(_)) { &mut self.refuted } else { &mut self.failed } +=
                    1;
                self.warnings.push(format!("left `{name}` unchanged: {failure}"));
            }
        }
        Ok(())
    }

    /// Greedy rewriting loops at thousands of places in a real program, for a few reasons.
    pub(super) fn summarize_greedy_warnings(&mut self) {
        let cause_of = |warning: &str| warning.split_once(GREEDY_CAUSE).map(|(_, cause)| cause.to_owned());
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        self.warnings
            .iter()
            .filter_map(|warning| cause_of(warning))
            .for_each(|cause| *counts.entry(cause).or_default() += 1);
        let total: usize = counts.values().sum();
        if total > MAX_GREEDY_WARNINGS {
            let mut counts = Vec::from_iter(counts);
            counts.sort_by_key(|&(_, count)| Reverse(count));
            let lines: String = counts
                .iter()
                .take(MAX_GREEDY_WARNINGS)
                .map(|(cause, count)| format!("\n{count:>8} {cause}"))
                .collect();
            self.warnings.retain(|warning| cause_of(warning).is_none());
            self.warnings.push(format!("{total} values are left unchanged, {GREEDY_CAUSE}does not settle. `explain` shows each. The commonest causes:{lines}"));
        }
    }

    /// The bytes of code and data that the module compiles to, before and after, if a search for size found a change.
    pub fn object_bytes(&self) -> Option<(u64, u64)> {
        self.measured.as_ref()?.object_bytes.map(|[before, after]| (before, after))
    }

    /// The size of the optimized functions as they came: instructions other than terminators, plus switch cases.
    pub fn instructions_before(&self) -> u64 {
        self.stats.instructions_before
    }

    /// The size of the same functions afterwards.
    pub fn instructions_after(&self) -> u64 {
        self.stats.instructions_after
    }

    /// How many functions were edited.
    pub fn functions_changed(&self) -> u64 {
        self.changed
    }

    /// How many edited functions [`Options::verify`](crate::Options::verify) proved. With it, that is all of them.
    pub fn functions_proved(&self) -> u64 {
        self.proved
    }

    /// How many functions kept their original body because the optimized one was refuted or undecided.
    pub fn functions_unproved(&self) -> u64 {
        self.refuted + self.undecided.len() as u64
    }

    /// How many functions were left alone because they are `optnone`.
    pub fn functions_skipped(&self) -> u64 {
        self.skipped
    }

    /// Faults that the optimizer found in its own work. Each left the code concerned unchanged.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Places in the input that are always poison or cannot be reached, and that were left as they are.
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.stats)?;
        self.measured.iter().try_for_each(|measured| write!(f, "{measured}"))?;
        writeln!(f, "{:>10} functions changed", self.changed)?;
        writeln!(f, "{:>10} changed functions proved by --verify", self.proved)?;
        writeln!(f, "{:>10} functions left unchanged as undecided by --verify", self.undecided.len())?;
        for (name, reason) in &self.undecided {
            writeln!(f, "{:>12} `{name}`: {}", "", reason.replace('\n', "; "))?;
        }
        writeln!(f, "{:>10} functions left unchanged as refuted by --verify", self.refuted)?;
        writeln!(f, "{:>10} functions skipped as optnone", self.skipped)?;
        writeln!(f, "{:>10} functions left unchanged after a failure", self.failed)?;
        self.times.iter().try_for_each(|(stage, time)| writeln!(f, "{:>10} ms to {stage}", time.as_millis()))
    }
}
