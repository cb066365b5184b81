//! Runs the steps over a function until none finds anything.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use super::editor::EditObserver;
use super::memo::Memo;
use super::regions::{Fallback, RegionWatcher, Regions};
use super::{
    Editor, Stats, Step, branches, dead, demand, flags, freeze, numbering, phi_values, twins, vectors,
};
use crate::ir::{Cfg, Function};
use crate::rules::RuleSet;
use crate::saturate::{CostModel, InstructionCount, Limits, Outcome, RuleIndex, Search};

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
    pub stages: &'static [Limits],
    pub cost: Arc<dyn CostModel>,
    /// Stops editing after this many edits, for bisecting.
    pub rewrite_limit: Option<u64>,
    /// Searches each region in place of saturation. Its results need not be cheaper.
    pub greedy: Option<fn(Search) -> Outcome>,
    /// Asked, in a last stage, about each region that the rules leave as it is.
    pub fallback: Option<Arc<dyn Fallback>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rules: Arc::default(),
            stages: Effort::Default.stages(),
            cost: Arc::new(InstructionCount),
            rewrite_limit: None,
            greedy: None,
            fallback: None,
        }
    }
}

impl Effort {
    pub(crate) fn stages(self) -> &'static [Limits] {
        &[Limits::FAST, Limits::DEFAULT, Limits::MAX][..=self as usize]
    }
}

type Run = fn(&mut Editor);

/// One round. `None` stands for the regions.
const ROUND: &[(Step, Option<Run>)] = &[
    (Step::DeadCode, Some(dead::run)),
    (Step::Numbering, Some(numbering::run)),
    (Step::Freeze, Some(freeze::run)),
    (Step::Demand, Some(demand::run)),
    (Step::Vectors, Some(vectors::run)),
    (Step::Region, None),
    (Step::PhiValues, Some(phi_values::run)),
    (Step::Twins, Some(twins::run)),
    (Step::Branches, Some(branches::run)),
    (Step::Flags, Some(flags::run)),
];

/// Who looks on while a function is optimized. A watched region is never taken from the memo table.
#[derive(Default)]
pub struct Onlookers<'a> {
    pub edits: Option<EditObserver<'a>>,
    pub regions: Option<&'a mut dyn RegionWatcher>,
}

pub struct Engine {
    settings: Settings,
    index: RuleIndex,
    memo: Memo,
    allowance: Option<AtomicU64>,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        let (index, allowance) =
            (RuleIndex::new(settings.rules.clone()), settings.rewrite_limit.map(AtomicU64::new));
        Self { settings, index, memo: Memo::new(), allowance }
    }

    pub fn optimize(&self, function: &mut Function) -> Stats {
        self.optimize_watched(function, Onlookers::default())
    }

    pub fn optimize_watched(&self, function: &mut Function, mut onlookers: Onlookers) -> Stats {
        let cfg = Cfg::new(function);
        let mut editor = Editor::new(function, &cfg);
        editor.spares_registers = self.settings.cost.is_of_machine();
        editor.allowance = self.allowance.as_ref();
        editor.observer = onlookers.edits.as_mut().map(|observer| &mut **observer as EditObserver);
        editor.stats.functions = 1;
        editor.stats.instructions_before = editor.function.size() as u64;
        let stages = self.settings.stages;
        let last =
            self.settings.fallback.as_deref().map(|fallback| (&stages[stages.len() - 1], Some(fallback)));
        for (limits, fallback) in stages.iter().map(|limits| (limits, None)).chain(last) {
            let watcher = onlookers.regions.as_deref_mut();
            self.settle(
                &mut editor,
                Regions {
                    index: &self.index,
                    memo: &self.memo,
                    limits,
                    model: &*self.settings.cost,
                    greedy: self.settings.greedy,
                    fallback,
                    watcher,
                },
            );
        }
        if editor.facts.limit_hits > 0 {
            editor.stats.limits_hit.insert("facts", editor.facts.limit_hits);
        }
        editor.stats.instructions_after = editor.function.size() as u64;
        editor.stats
    }

    /// Goes round until every step has seen the function as it stands and left it so.
    fn settle(&self, editor: &mut Editor, mut regions: Regions) {
        let looping = editor.cfg.preorder().iter().filter(|&&block| editor.cfg.loop_depth(block) > 0);
        if looping.flat_map(|&block| editor.function.instructions(block)).count()
            > regions.limits.looping_instructions
        {
            return editor.stats.hit_limit("loop size");
        }
        let is_last = self.settings.stages.last() == Some(regions.limits);
        let mut idle = 0;
        for _ in 0..regions.limits.rounds {
            editor.stats.rounds += 1;
            editor.function.refresh_users();
            for &(step, run) in ROUND {
                let (edits, started) = (editor.stats.edit_count(), Instant::now());
                editor.facts.invalidate();
                match run {
                    Some(run) if self.settings.rules.allows_step(step.name()) => run(editor),
                    Some(_) => {}
                    None => regions.run(editor),
                }
                *editor.stats.microseconds.entry(step.name()).or_default() +=
                    started.elapsed().as_micros() as u64;
                idle = if editor.stats.edit_count() == edits { idle + 1 } else { 0 };
                if idle == ROUND.len() {
                    return;
                }
            }
        }
        if is_last {
            editor.stats.hit_limit("rounds");
        }
    }
}
