//! What a user can choose about a run.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::{CostFunction, CostKind};
use crate::egraph::Limits;
use crate::egraph::greedy::Strategy;
use crate::llvm::Definition;
use crate::passes::Effort;
use crate::rules::Selection;
use crate::search::Goal;

/// How to optimize. The default is what the command does without flags.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Rule files, or folders of them, to use beside the built-in rules.
    pub rules: Vec<PathBuf>,
    /// Skips the quick check that refuses a wrong rule in those files.
    pub trust_rules: bool,
    /// The folder that keeps the verdicts of that check, and the choices of the back end's search, between runs.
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
    /// A file of weights for operations, in place of `cost`.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("weights.json");
    /// std::fs::write(&path, r#"{"version": 1, "weights": {"mul": 5}}"#)?;
    /// let optimizer = eqopt::Optimizer::new(eqopt::Options { weights: Some(path), ..Default::default() })?;
    /// let text = "define i32 @f(i32 %x) {\n  %y = shl i32 %x, 3\n  %z = add i32 %y, %x\n  ret i32 %z\n}";
    /// assert!(!optimizer.optimize_text(text)?.contains("mul"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub weights: Option<PathBuf>,
    /// Your own costs, in place of `cost` and `weights`.
    pub cost_function: Option<CostFunction>,
    /// Limits for each e-graph, in place of those of `effort`.
    pub limits: SearchLimits,
    /// How many forms of each function the back end may compile, if the cost is size or latency. By default the
    /// effort decides. With zero, a table of costs chooses.
    pub tries: Option<u32>,
    /// For testing: takes the search's choices at random from this seed, in place of optimizing.
    pub random_choices: Option<u64>,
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

/// How far the search of one region may go. `None` leaves a limit to the effort.
///
/// ```
/// use eqopt::{Optimizer, Options, SearchLimits};
///
/// let text = "define i32 @f(i32 %x) {\n  %y = shl i32 %x, 3\n  %z = add i32 %y, %x\n  ret i32 %z\n}";
/// let optimized = |limits| Optimizer::new(Options { limits, ..Options::default() })?.optimize_text(text);
/// assert!(optimized(SearchLimits { nodes: Some(5000), ..SearchLimits::default() })?.contains("mul"));
/// assert!(optimized(SearchLimits { iterations: Some(0), ..SearchLimits::default() })?.contains("shl"));
/// # Ok::<(), eqopt::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SearchLimits {
    /// The instructions under a region's root that it looks into, up to 40.
    pub instructions: Option<u8>,
    /// The e-nodes that rules may add.
    pub nodes: Option<u16>,
    /// How often every rule is matched and applied.
    pub iterations: Option<u8>,
}

impl SearchLimits {
    /// Given limits hold whatever is at stake, so the one stage is enough.
    pub(super) fn stages(self, effort: Effort) -> Cow<'static, [Limits]> {
        let (stages, mut limits) = (effort.stages(), effort.stages()[effort as usize]);
        if let Some(instructions) = self.instructions {
            limits.instructions = usize::from(instructions).clamp(1, Limits::MAX.instructions);
        }
        if let Some(nodes) = self.nodes {
            (limits.nodes, limits.nodes_per_removable) = (nodes.into(), nodes.into());
        }
        if let Some(iterations) = self.iterations {
            (limits.iterations, limits.lone_iterations) = (iterations.into(), iterations.into());
        }
        if self == Self::default() { stages.into() } else { vec![limits].into() }
    }
}

const DEFAULT_TRIES: u32 = 3;
const MAX_EFFORT_TRIES: u32 = 96;

impl Options {
    /// The goal and the tries of the back end's search, if there is one.
    pub(crate) fn search(&self) -> Option<(Goal, u32)> {
        self.search_for(self.cost)
    }

    pub(crate) fn search_for(&self, cost: CostKind) -> Option<(Goal, u32)> {
        let goal = match cost {
            CostKind::Instructions => return None,
            CostKind::Size => Goal::Size,
            CostKind::Latency => Goal::Speed,
        };
        let tries = self.tries.unwrap_or(match (self.effort, goal) {
            (Effort::Fast, _) => 0,
            (Effort::Default, Goal::Size) => DEFAULT_TRIES,
            // The one try checks the engine's result.
            (Effort::Default, Goal::Speed) => 1,
            (Effort::Max, _) => MAX_EFFORT_TRIES,
        });
        let has_own_costs = self.weights.is_some() || self.cost_function.is_some();
        (tries > 0 && self.random_choices.is_none() && !has_own_costs).then_some((goal, tries))
    }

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
