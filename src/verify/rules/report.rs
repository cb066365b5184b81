//! The outcome of checking one rule.

use std::fmt;

use serde::Serialize;

use super::claim::Counterexample;
use crate::rules::Rule;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// At every combination of the widths that the rule needs.
    Proved,
    /// Proved at the widths that were asked for, which leave out some that the rule needs.
    Partial,
    /// After a quick check: no counterexample, but some widths were only sampled.
    Tested,
    Undecided,
    NoInstance,
    GuardsNeverHold,
    NotExact,
    Refuted,
}

impl Status {
    pub fn is_error(self) -> bool {
        self > Self::Undecided
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Proved => "proved",
            Self::Partial => "partial",
            Self::Tested => "tested",
            Self::Undecided => "undecided",
            Self::NoInstance | Self::GuardsNeverHold => "unusable",
            Self::NotExact | Self::Refuted => "refuted",
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub name: String,
    pub set: String,
    pub location: String,
    pub text: String,
    pub status: Status,
    /// The widths that each of the rule's free types was given, in every combination.
    pub widths: Vec<u32>,
    /// The well-typed combinations of those.
    pub combinations: usize,
    /// The widths at which the rule applies, and every combination with that as its widest type is proved.
    pub proved_widths: Vec<u32>,
    /// Sampled without finding a counterexample, but not proved.
    pub open_widths: Vec<u32>,
    /// Why the first open width is open.
    pub reason: Option<String>,
    pub counterexample: Option<Counterexample>,
    /// The rule has no `exact` mark, and no input was found that would make one false.
    pub could_be_exact: bool,
}

impl Report {
    pub(super) fn new(rule: &Rule) -> Self {
        Self {
            name: rule.name.clone(),
            set: rule.set.clone(),
            location: rule.location.to_string(),
            text: rule.text.clone(),
            status: Status::Undecided,
            widths: Vec::new(),
            combinations: 0,
            proved_widths: Vec::new(),
            open_widths: Vec::new(),
            reason: None,
            counterexample: None,
            could_be_exact: false,
        }
    }
}

/// The place, the finding, the rule, and any counterexample.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let finding = match self.status {
            Status::NoInstance => "is well typed at no width".to_owned(),
            Status::GuardsNeverHold => "has guards that never hold".to_owned(),
            Status::NotExact => {
                "is refuted: it is marked exact, but only its pattern is poison here".to_owned()
            }
            status => format!("is {status}"),
        };
        write!(f, "{}: rule `{}` {finding}\n    {}", self.location, self.name, self.text)?;
        if let Some(Counterexample { inputs, pattern, result }) = &self.counterexample {
            for (name, value) in inputs {
                write!(f, "\n    {name} = {value}")?;
            }
            write!(f, "\n    pattern: {pattern}\n    result:  {result}")?;
        }
        Ok(())
    }
}
