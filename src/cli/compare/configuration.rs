//! One way to optimize, as `--config` describes it.

use crate::api::plugin_options;
use crate::api::{Options, Weights};
use crate::rules::RuleSet;

/// What runs, in this order. With neither, the input is measured as it is.
#[derive(Clone)]
pub struct Method {
    /// A pipeline for LLVM's `opt`.
    pub pipeline: Option<String>,
    pub eqopt: Option<Options>,
}

#[derive(Clone)]
pub struct Configuration {
    pub name: String,
    pub options: String,
    pub method: Method,
}

/// Splits `opt=PIPELINE;REST` at the first `;` that no pass has among its parameters.
fn split_pipeline(options: &str) -> (Option<&str>, Option<&str>) {
    let Some(rest) = options.strip_prefix("opt=") else {
        return (None, Some(options).filter(|&options| options != "none"));
    };
    let mut depth = 0i32;
    let is_end = |character: char| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        character == ';' && depth == 0
    };
    rest.split_once(is_end).map_or((Some(rest), None), |(pipeline, rest)| (Some(pipeline), Some(rest)))
}

impl Configuration {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, options) = text.split_once(':').unwrap_or((text, ""));
        if name.is_empty() || name.contains('=') {
            return Err("a name without `=` comes first, as in `max:effort=max`".into());
        }
        let (pipeline, rest) = split_pipeline(options);
        let parse = |rest: &str| {
            let words: Vec<&str> = rest.split(';').filter(|word| word.trim() != "eqopt").collect();
            let options = plugin_options::parse(&words.join(";"))?.options();
            options.weights.as_deref().map(Weights::read).transpose().map(|_| options.clone())
        };
        let method = Method { pipeline: pipeline.map(str::to_owned), eqopt: rest.map(parse).transpose()? };
        Ok(Self { name: name.into(), options: options.into(), method })
    }

    /// This configuration without each of its rule sets in turn.
    pub fn ablations(&self) -> Result<Vec<Self>, String> {
        let Some(options) = &self.method.eqopt else {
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
