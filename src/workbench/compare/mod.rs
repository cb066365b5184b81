//! What several configurations made of one corpus. The first is the baseline.
//!
//! Each configuration runs on each file, and the results are kept as one value from which the tables, the CSV and the
//! page are all made. Shards of one job merge into that value too, so a long comparison can be split.

mod cost;
mod diff;
mod html;
mod rule_use;
mod tables;

use std::collections::BTreeMap;
use std::ops::AddAssign;

pub use cost::function_cost;
pub use diff::{diff, function_texts};
pub use html::html;
pub use rule_use::{RuleUse, rule_uses};
use serde::{Deserialize, Serialize};
pub use tables::{csv, summary};

use super::shards::{self, Failure, Shard};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Size {
    /// By the baseline's cost model, so that configurations can be compared.
    pub cost: u64,
    pub instructions: u64,
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        self.cost = self.cost.saturating_add(other.cost);
        self.instructions = self.instructions.saturating_add(other.instructions);
    }
}

/// One configuration on one file, or on all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub size: Size,
    pub code_bytes: Option<u64>,
    /// What the back end's search credits to each rule and kind of choice.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub bytes_saved: BTreeMap<String, i64>,
    pub microseconds: u64,
    pub nodes: u64,
    pub limits_hit: BTreeMap<String, u64>,
    pub rules: BTreeMap<String, RuleUse>,
}

fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

impl AddAssign<&Self> for Run {
    fn add_assign(&mut self, other: &Self) {
        self.size += other.size;
        other.code_bytes.into_iter().for_each(|bytes| add(self.code_bytes.get_or_insert(0), bytes));
        add(&mut self.microseconds, other.microseconds);
        add(&mut self.nodes, other.nodes);
        for (name, &count) in &other.limits_hit {
            add(self.limits_hit.entry(name.clone()).or_default(), count);
        }
        for (source, &bytes) in &other.bytes_saved {
            let total = self.bytes_saved.entry(source.clone()).or_default();
            *total = total.saturating_add(bytes);
        }
        for (name, &counts) in &other.rules {
            *self.rules.entry(name.clone()).or_default() += counts;
        }
    }
}

/// A function whose cost differs from the baseline's.
#[derive(Serialize, Deserialize)]
pub struct Change {
    pub function: String,
    pub configuration: usize,
    pub baseline_cost: u64,
    pub cost: u64,
    pub diff: String,
}

impl Change {
    pub fn is_regression(&self) -> bool {
        self.cost > self.baseline_cost
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct FileResult {
    pub file: String,
    pub input: Size,
    /// By configuration.
    pub runs: Vec<Run>,
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
}

/// What shards must share to be merged.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// Each one's name and options.
    pub configurations: Vec<(String, String)>,
    pub code_size: bool,
    pub per_rule: bool,
    /// A digest of the names of all files, in every shard.
    pub corpus: String,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub version: u32,
    pub job: Job,
    pub shard: Shard,
    /// By configuration.
    pub totals: Vec<Run>,
    pub files: Vec<FileResult>,
    pub failures: Vec<Failure>,
}

impl Comparison {
    pub fn new(job: Job, shard: Shard, mut files: Vec<FileResult>, mut failures: Vec<Failure>) -> Self {
        files.sort_by(|a, b| a.file.cmp(&b.file));
        failures.sort_by(|a, b| a.file.cmp(&b.file));
        let mut totals = vec![Run::default(); job.configurations.len()];
        for file in &files {
            totals.iter_mut().zip(&file.runs).for_each(|(total, run)| *total += run);
        }
        Self { version: FORMAT_VERSION, job, shard, totals, files, failures }
    }

    pub fn from_json(bytes: &[u8]) -> Result<Self, String> {
        let read: Self = shards::from_json(bytes, "compare", FORMAT_VERSION)?;
        let count = read.job.configurations.len();
        let fits = |file: &FileResult| {
            file.runs.len() == count && file.changes.iter().all(|change| change.configuration < count)
        };
        let is_whole = count > 0 && read.files.iter().all(fits);
        is_whole.then_some(read).ok_or_else(|| "its results do not match its configurations".into())
    }

    /// Needs every shard of one job, once.
    pub fn merge(mut parts: Vec<Self>) -> Result<Self, String> {
        shards::check_complete(&parts.iter().map(|part| (&part.job, part.shard)).collect::<Vec<_>>())?;
        let mut whole = parts.remove(0);
        for part in parts {
            whole.files.extend(part.files);
            whole.failures.extend(part.failures);
        }
        Ok(Self::new(whole.job, (1, 1), whole.files, whole.failures))
    }

    fn name(&self, configuration: usize) -> &str {
        &self.job.configurations[configuration].0
    }

    /// A line for each file and configuration whose machine code is larger than the baseline's.
    pub fn grown_code(&self) -> Vec<String> {
        let runs =
            self.files.iter().flat_map(|file| file.runs.iter().enumerate().map(move |run| (file, run)));
        let grown = runs.filter_map(|(file, (configuration, run))| {
            let (before, after) = (file.runs[0].code_bytes?, run.code_bytes?);
            let name = self.name(configuration);
            (after > before).then(|| {
                format!("{}: the code grows from {before} to {after} bytes under `{name}`", file.file)
            })
        });
        grown.collect()
    }

    /// With their files. Regressions come first, and then the largest.
    pub fn changes(&self) -> Vec<(&str, &Change)> {
        let of_file =
            self.files.iter().flat_map(|file| file.changes.iter().map(|change| (&*file.file, change)));
        let mut changes: Vec<_> = of_file.collect();
        changes.sort_by_key(|(_, each)| {
            std::cmp::Reverse((each.is_regression(), each.cost.abs_diff(each.baseline_cost)))
        });
        changes
    }
}
