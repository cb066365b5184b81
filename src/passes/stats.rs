//! Counts of what a run did.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;

use super::Settled;
use super::poison::Remark;

type Counts = BTreeMap<&'static str, u64>;

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Stats {
    pub functions: u64,
    pub instructions_before: u64,
    pub instructions_after: u64,
    pub rounds: u64,
    pub regions: u64,
    /// Regions that the memo table answered. It varies with the order in which threads run.
    pub memo_hits: u64,
    /// Regions that sample inputs showed to be not worth a search.
    pub dismissed: u64,
    /// E-nodes in the regions that were saturated.
    pub nodes: u64,
    /// By engine step.
    pub edits: Counts,
    /// By the limit's name.
    pub limits_hit: Counts,
    /// By engine step, summed over threads.
    pub microseconds: Counts,
    /// Regions left alone because their rules merged two different constants.
    pub warnings: Vec<String>,
    /// They name values of one function, and so are not summed.
    #[serde(skip)]
    pub remarks: Vec<Remark>,
    /// The number of each edit of the demand step, with each rule that it applied. They are not summed either.
    #[serde(skip)]
    pub demand_rules: Vec<(usize, usize)>,
    /// The function is to be pruned once it is written back.
    #[serde(skip)]
    pub has_dead_edges: bool,
    /// Where a run on the pruned function can take up.
    #[serde(skip)]
    pub settled: Option<Settled>,
}

impl Stats {
    pub fn edit_count(&self) -> u64 {
        self.edits.values().sum()
    }

    pub fn changed(&self) -> bool {
        !self.edits.is_empty()
    }

    pub fn hit_limit(&mut self, name: &'static str) {
        *self.limits_hit.entry(name).or_default() += 1;
    }
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.functions += other.functions;
        self.instructions_before += other.instructions_before;
        self.instructions_after += other.instructions_after;
        self.rounds += other.rounds;
        self.regions += other.regions;
        self.memo_hits += other.memo_hits;
        self.dismissed += other.dismissed;
        self.nodes += other.nodes;
        self.warnings.extend(other.warnings);
        for (totals, counts) in [
            (&mut self.edits, other.edits),
            (&mut self.limits_hit, other.limits_hit),
            (&mut self.microseconds, other.microseconds),
        ] {
            for (name, count) in counts {
                *totals.entry(name).or_default() += count;
            }
        }
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (count, what) in [
            (self.functions, "functions"),
            (self.instructions_before, "instructions before"),
            (self.instructions_after, "instructions after"),
            (self.rounds, "rounds"),
            (self.regions, "regions"),
            (self.memo_hits, "regions answered by the memo table"),
            (self.dismissed, "regions dismissed by sample inputs"),
            (self.nodes, "e-nodes"),
        ] {
            writeln!(f, "{count:>10} {what}")?;
        }
        for (counts, what) in [(&self.edits, "edits by"), (&self.limits_hit, "hits of the limit on")] {
            for (name, count) in counts {
                writeln!(f, "{count:>10} {what} {name}")?;
            }
        }
        for (name, microseconds) in &self.microseconds {
            writeln!(f, "{:>10} ms in {name}, over all threads", microseconds / 1000)?;
        }
        Ok(())
    }
}
