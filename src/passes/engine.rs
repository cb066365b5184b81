//! The settings of a run, and what its functions share.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::editor::EditObserver;
use super::memo::Memo;
use super::regions::{Fallback, RegionWatcher};
use super::{Editor, Settled, Stats, Step, control_flow, driver};
use crate::egraph::{CostModel, InstructionCount, Limits, Outcome, RuleIndex, Search};
use crate::ir::{Cfg, Function};
use crate::rules::RuleSet;

/// How hard to search. Each level starts from the result of the one below, so it is never worse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum)]
pub enum Effort {
    /// Small regions and few iterations.
    Fast,
    /// The limits that suit a build.
    #[default]
    Default,
    /// Large regions, and the rules marked costly.
    Max,
}

#[derive(Clone)]
pub struct Settings {
    pub rules: Arc<RuleSet>,
    /// The limits of each stage, cheapest first.
    pub stages: Cow<'static, [Limits]>,
    pub cost: Arc<dyn CostModel>,
    /// Stops editing after this many edits, for bisecting.
    pub rewrite_limit: Option<u64>,
    /// Searches each region in place of saturation. Its results need not be cheaper.
    pub greedy: Option<fn(Search) -> Outcome>,
    /// Asked, in a last stage, about each region that the rules leave as it is.
    pub fallback: Option<Arc<dyn Fallback>>,
    /// Whether to keep to the edits that `verify` can follow.
    pub is_provable: bool,
    /// Whether to leave out those that it finds hardest too: edits of accesses and edges, and what rests on a loop's
    /// invariant or a table's contents.
    pub is_modest: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rules: Arc::default(),
            stages: Effort::Default.stages().into(),
            cost: Arc::new(InstructionCount),
            rewrite_limit: None,
            greedy: None,
            fallback: None,
            is_provable: false,
            is_modest: false,
        }
    }
}

impl Settings {
    pub fn modest(&self) -> Self {
        let stages = self.stages.iter().map(|&limits| Limits { invariants: false, ..limits }).collect();
        Self { is_modest: true, stages, ..self.clone() }
    }

    /// The limits of the regions whose results are offered as choices.
    pub(super) fn offered_limits(&self) -> &Limits {
        &self.stages[self.stages.len() - 1]
    }
}

impl Effort {
    pub(crate) fn stages(self) -> &'static [Limits] {
        &[Limits::FAST, Limits::DEFAULT, Limits::MAX][..=self as usize]
    }
}

/// Who looks on while a function is optimized. A watched region is never taken from the memo table.
#[derive(Default)]
pub struct Onlookers<'a> {
    pub edits: Option<EditObserver<'a>>,
    pub regions: Option<&'a mut dyn RegionWatcher>,
}

pub struct Engine {
    pub(super) settings: Settings,
    pub(super) index: RuleIndex,
    pub(super) memo: Memo,
    /// The edits that the whole run may still make.
    allowance: Option<AtomicU64>,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        let (index, allowance) =
            (RuleIndex::new(settings.rules.clone()), settings.rewrite_limit.map(AtomicU64::new));
        Self { settings, index, memo: Memo::new(), allowance }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Counts an edit against the rewrite limit. False if that is reached.
    pub fn allows_edit(&self) -> bool {
        let spend = |left: u64| left.checked_sub(1);
        self.allowance
            .as_ref()
            .is_none_or(|left| left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend).is_ok())
    }

    pub(super) fn allows(&self, step: Step) -> bool {
        let is_kept = self.settings.is_modest && matches!(step, Step::Memory | Step::ControlFlow);
        !is_kept && self.settings.rules.allows_step(step.name())
    }

    pub(super) fn editor<'e>(
        &'e self,
        function: &'e mut Function,
        cfg: &'e Cfg,
        observer: Option<EditObserver<'e>>,
    ) -> Editor<'e> {
        if self.settings.is_provable {
            function.harmless_writers = Arc::default();
        }
        if self.settings.is_modest {
            function.forget_contents();
        }
        Editor::new(function, cfg, self, observer)
    }

    pub fn optimize(&self, function: &mut Function) -> Stats {
        self.optimize_watched(function, Onlookers::default())
    }

    pub fn optimize_watched(&self, function: &mut Function, onlookers: Onlookers) -> Stats {
        self.resume(function, None, onlookers)
    }

    /// As `optimize_watched`, with no search where an earlier run on the function has `settled`.
    pub fn resume(
        &self,
        function: &mut Function,
        settled: Option<&Settled>,
        mut onlookers: Onlookers,
    ) -> Stats {
        let cfg = Cfg::new(function);
        let observer = onlookers.edits.as_mut().map(|observer| &mut **observer as EditObserver);
        let mut editor = self.editor(function, &cfg, observer);
        editor.stats.functions = 1;
        editor.stats.instructions_before = editor.function.size() as u64;
        let has_settled = driver::run(self, &mut editor, settled, onlookers.regions);
        if self.allows(Step::ControlFlow)
            && control_flow::has_dead_edges(&editor.function, &cfg)
            && self.allows_edit()
        {
            *editor.stats.edits.entry(Step::ControlFlow.name()).or_default() += 1;
            editor.stats.has_dead_edges = true;
        }
        editor.stats.has_dead_edges |= !editor.function.edge_edits().is_empty();
        editor.stats.settled =
            (editor.stats.has_dead_edges && has_settled).then(|| Settled::of(&editor.function, &cfg));
        if let hits @ 1.. = *editor.facts.limit_hits() {
            editor.stats.limits_hit.insert("facts", hits);
        }
        editor.stats.remarks.retain(|remark| !editor.function[remark.instruction].is_erased());
        editor.stats.instructions_after = editor.function.size() as u64;
        editor.stats
    }
}
