//! What one run did.

use std::fmt;
use std::time::Duration;

use crate::passes::Stats;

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
    /// Wall-clock time by stage, in order.
    pub(crate) times: Vec<(&'static str, Duration)>,
}

impl Report {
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
