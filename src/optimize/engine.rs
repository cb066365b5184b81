//! Runs the steps over a function until none finds anything.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use super::{Editor, Stats, Step, dead};
use crate::ir::{Cfg, Function};
use crate::rules::RuleSet;
use crate::saturate::{CostModel, InstructionCount};

const MAX_ROUNDS: usize = 16;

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
    pub effort: Effort,
    pub cost: Arc<dyn CostModel>,
    /// Stops editing after this many edits, for bisecting.
    pub rewrite_limit: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { rules: Arc::default(), effort: Effort::Default, cost: Arc::new(InstructionCount), rewrite_limit: None }
    }
}

const STEPS: &[(Step, fn(&mut Editor))] = &[(Step::DeadCode, dead::run)];

pub struct Engine {
    settings: Settings,
    allowance: Option<AtomicU64>,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        Self { allowance: settings.rewrite_limit.map(AtomicU64::new), settings }
    }

    pub fn optimize(&self, function: &mut Function) -> Stats {
        let cfg = Cfg::new(function);
        let mut editor = Editor::new(function, &cfg);
        editor.allowance = self.allowance.as_ref();
        editor.stats.functions = 1;
        editor.stats.instructions_before = editor.function.size() as u64;
        for _ in 0..MAX_ROUNDS {
            let edits = editor.stats.edit_count();
            editor.stats.rounds += 1;
            for (step, run) in STEPS.iter().filter(|(step, _)| self.settings.rules.allows_step(step.name())) {
                let started = Instant::now();
                run(&mut editor);
                *editor.stats.microseconds.entry(step.name()).or_default() += started.elapsed().as_micros() as u64;
            }
            if editor.stats.edit_count() == edits {
                break;
            }
        }
        editor.stats.instructions_after = editor.function.size() as u64;
        editor.stats
    }
}
