//! One job over a corpus, split among machines.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Its number, from 1, and how many there are.
pub type Shard = (usize, usize);

/// A file that is left out.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub file: String,
    pub error: String,
}

/// Fails unless these are all the shards of one job, each once.
pub fn check_complete<J: PartialEq>(shards: &[(&J, Shard)]) -> Result<(), String> {
    let &(job, (_, count)) = shards.first().ok_or("there is nothing to merge")?;
    let mut seen = BTreeSet::new();
    for &(other, (number, other_count)) in shards {
        if other != job || other_count != count {
            return Err("the shards differ in their configurations, options, files or number".into());
        }
        if !seen.insert(number) {
            return Err(format!("shard {number}/{count} is given twice"));
        }
    }
    let missing = (1..=count).find(|number| !seen.contains(number));
    missing.map_or(Ok(()), |missing| Err(format!("shard {missing}/{count} is missing")))
}

/// Reads what `command --json` printed.
pub fn from_json<T: serde::de::DeserializeOwned>(
    bytes: &[u8],
    command: &str,
    version: u32,
) -> Result<T, String> {
    let value: serde_json::Value =
        serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(|error| error.to_string())?;
    if value["version"] != version {
        return Err(format!("this is not version {version} of what `{command} --json` prints"));
    }
    T::deserialize(value).map_err(|error| error.to_string())
}

/// The findings in one shard of a corpus, or in all of it.
#[derive(Serialize, Deserialize)]
pub struct Survey<F> {
    pub version: u32,
    /// Digests of the settings, and of the names of all files in every shard.
    pub job: (String, String),
    pub shard: Shard,
    pub findings: F,
    pub failures: Vec<Failure>,
}

impl<F: AddAssign> Survey<F> {
    pub fn merge(mut parts: Vec<Self>) -> Result<Self, String> {
        check_complete(&parts.iter().map(|part| (&part.job, part.shard)).collect::<Vec<_>>())?;
        let mut whole = Self { shard: (1, 1), ..parts.remove(0) };
        for part in parts {
            whole.findings += part.findings;
            whole.failures.extend(part.failures);
        }
        whole.failures.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(whole)
    }
}
