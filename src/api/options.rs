//! What a user can choose about a run.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::CostKind;
use crate::egraph::greedy::Strategy;
use crate::llvm::Definition;
use crate::passes::Effort;
use crate::rules::Selection;

/// How to optimize. The default is what the command does without flags.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Rule files, or folders of them, to use beside the built-in rules.
    pub rules: Vec<PathBuf>,
    /// Skips the quick check that refuses a wrong rule in those files.
    pub trust_rules: bool,
    /// The folder in which the verdicts of that check are kept between runs. Without one, each run checks anew.
    pub cache: Option<PathBuf>,
    /// Leaves out the built-in rules.
    pub no_builtin_rules: bool,
    /// Names of rules, rule sets or engine steps to leave out.
    pub disabled: Vec<String>,
    /// How hard to search.
    pub effort: Effort,
    /// How to apply the rules.
    pub strategy: Strategy,
    /// What to make smaller.
    pub cost: CostKind,
    /// The functions to optimize, or all if empty.
    pub functions: Vec<String>,
    /// The number of threads, or one for each core. The output never depends on it.
    pub jobs: Option<NonZeroUsize>,
    /// Stops editing a module after this many rewrites, to bisect a bad build.
    pub rewrite_limit: Option<u64>,
    /// Checks each changed function with z3, and keeps the original of any that is not proved.
    pub verify: bool,
    /// Also searches for cheaper forms that no rule knows, and keeps those that z3 proves.
    pub synthesize: bool,
    /// The folder in which synthesis keeps its results between runs. Without one it keeps none.
    pub synthesis_cache: Option<PathBuf>,
}

impl Options {
    pub(crate) fn selection(&self) -> Selection {
        Selection {
            builtin: !self.no_builtin_rules,
            paths: self.rules.clone(),
            disabled: self.disabled.clone(),
        }
    }

    pub(crate) fn names(&self, definition: Definition) -> bool {
        self.functions.is_empty() || self.functions.contains(&definition.name())
    }

    /// Whether the function is to be optimized.
    pub(crate) fn admits(&self, definition: Definition) -> bool {
        self.names(definition) && !definition.is_optnone()
    }
}
