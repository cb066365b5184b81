//! One way to optimize, as `--config` describes it.

use std::path::Path;
use std::sync::Arc;

use crate::api::Options;
use crate::api::plugin_options;
use crate::rules::RuleSet;
use crate::workbench::compare::Weights;

const MAX_WEIGHTS_MIB: u64 = 1;

#[derive(Clone)]
pub enum Method {
    Eqopt(Options, Option<Arc<Weights>>),
    /// A pipeline for LLVM's `opt`.
    Opt(String),
}

#[derive(Clone)]
pub struct Configuration {
    pub name: String,
    pub options: String,
    pub method: Method,
}

fn read_weights(path: &str) -> Result<Arc<Weights>, String> {
    let read = crate::bounded::read_file(Path::new(path), MAX_WEIGHTS_MIB);
    let weights = read.map_err(|error| error.to_string()).and_then(|bytes| Weights::from_json(&bytes));
    weights.map(Arc::new).map_err(|error| format!("{path}: {error}"))
}

impl Configuration {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, options) = text.split_once(':').unwrap_or((text, ""));
        if name.is_empty() || name.contains('=') {
            return Err("a name without `=` comes first, as in `max:effort=max`".into());
        }
        let method = match options.strip_prefix("opt=") {
            Some(pipeline) => Method::Opt(pipeline.into()),
            None => {
                let (weights, others): (Vec<&str>, Vec<&str>) =
                    options.split(';').map(str::trim).partition(|word| word.starts_with("weights="));
                let weights = weights.last().and_then(|word| word.strip_prefix("weights=")).map(read_weights);
                Method::Eqopt(plugin_options::parse(&others.join(";"))?.options(), weights.transpose()?)
            }
        };
        Ok(Self { name: name.into(), options: options.into(), method })
    }

    /// This configuration without each of its rule sets in turn.
    pub fn ablations(&self) -> Result<Vec<Self>, String> {
        let Method::Eqopt(options, _) = &self.method else {
            return Err("--ablate needs a baseline with rules, not an `opt` pipeline".into());
        };
        let rules = RuleSet::load(&options.selection()).map_err(|error| error.to_string())?;
        let sets: std::collections::BTreeSet<&str> =
            rules.rules().iter().map(|rule| rule.set.as_str()).collect();
        let separator = if self.options.is_empty() { "" } else { ";" };
        let without = |set| Self::parse(&format!("no-{set}:{}{separator}disable={set}", self.options));
        sets.into_iter().map(without).collect()
    }
}
