//! Runs the steps over a function until none finds anything.

use std::ops::Range;
use std::time::Instant;

use super::regions::{Fallback, RegionWatcher, Regions};
use super::worklist::Pass;
use super::{
    Editor, Engine, Step, across_paths, branches, control_flow, dead, demand, flags, freeze, memory,
    numbering, phi_values, vectors,
};
use crate::egraph::Limits;

type Run = fn(&mut Editor);

/// One round. `None` stands for the regions.
const ROUND: &[(Step, Option<Run>)] = &[
    (Step::DeadCode, Some(dead::run)),
    (Step::Numbering, Some(numbering::run)),
    (Step::Memory, Some(memory::run)),
    (Step::Freeze, Some(freeze::run)),
    (Step::Demand, Some(demand::run)),
    (Step::Vectors, Some(vectors::run)),
    (Step::Region, None),
    (Step::PhiValues, Some(phi_values::run)),
    (Step::AcrossPaths, Some(across_paths::run)),
    (Step::ControlFlow, Some(control_flow::run)),
    (Step::Branches, Some(branches::run)),
    (Step::Flags, Some(flags::run)),
];

pub fn run(engine: &Engine, editor: &mut Editor, watcher: Option<&mut dyn RegionWatcher>) {
    let stages = &*engine.settings.stages;
    let last =
        engine.settings.fallback.as_deref().map(|fallback| (&stages[stages.len() - 1], Some(fallback)));
    let stages: Vec<Stage> = stages.iter().map(|limits| (limits, None)).chain(last).collect();
    let mut rounds = Rounds {
        engine,
        editor,
        watcher,
        steps_seen: [None; ROUND.len()],
        regions_seen: vec![None; stages.len()],
        last_passes: vec![None; stages.len()],
    };
    (1..=stages.len()).for_each(|count| rounds.settle(&stages[..count]));
}

/// One round with the given limits, of the steps that `is_wanted` picks. It is for an editor with a gate.
pub fn run_once(engine: &Engine, editor: &mut Editor, limits: &Limits, is_wanted: impl Fn(Step) -> bool) {
    let mut rounds = Rounds {
        engine,
        editor,
        watcher: None,
        steps_seen: [None; ROUND.len()],
        regions_seen: vec![None],
        last_passes: vec![None],
    };
    for (position, &(step, run)) in ROUND.iter().enumerate() {
        match run {
            // A lane that nobody demands is a matter for both steps.
            Some(run) if is_wanted(step) || (step == Step::Demand && is_wanted(Step::Vectors)) => {
                rounds.step(position, step, run)
            }
            None if is_wanted(Step::Region) || is_wanted(Step::Uses) => rounds.regions(&[(limits, None)], 0),
            _ => {}
        }
    }
    if is_wanted(Step::Forms)
        && engine.settings.greedy.is_none()
        && engine.settings.rules.allows_step(Step::Forms.name())
    {
        (rounds.regions_seen[0], rounds.last_passes[0]) = (None, None);
        rounds.regions(&[(&Limits::FORMS, None)], 0);
    }
}

type Stage<'a> = (&'a Limits, Option<&'a dyn Fallback>);

struct Rounds<'r, 'e, 'w> {
    engine: &'r Engine,
    editor: &'r mut Editor<'e>,
    watcher: Option<&'w mut dyn RegionWatcher>,
    /// The count of edits when each step last began, and when the regions of each stage did.
    steps_seen: [Option<u64>; ROUND.len()],
    regions_seen: Vec<Option<u64>>,
    last_passes: Vec<Option<Pass>>,
}

impl Rounds<'_, '_, '_> {
    /// Goes round with the last stage until every step, and the regions of every stage, have seen the
    /// function as it stands and left it so. Small regions find a few forms that screening denies to large ones.
    fn settle(&mut self, stages: &[Stage]) {
        let (last, Editor { function, cfg, .. }) = (stages.len() - 1, &*self.editor);
        let limits = stages[last].0;
        let looping = cfg.preorder().iter().filter(|&&block| cfg.loop_depth(block) > 0);
        if looping.flat_map(|&block| function.instructions(block)).count() > limits.looping_instructions {
            return self.editor.stats.hit_limit("loop size");
        }
        for _ in 0..limits.rounds {
            self.editor.stats.rounds += 1;
            for (position, &(step, run)) in ROUND.iter().enumerate() {
                match run {
                    Some(run) => self.step(position, step, run),
                    None => self.regions(stages, last),
                }
            }
            if self.is_settled(last..last + 1) {
                (0..last).for_each(|earlier| self.regions(stages, earlier));
            }
            if self.is_settled(0..last + 1) {
                return;
            }
        }
        if self.engine.settings.stages.last() == Some(limits) {
            self.editor.stats.hit_limit("rounds");
        }
    }

    fn is_settled(&self, stages: Range<usize>) -> bool {
        let steps = ROUND.iter().zip(&self.steps_seen).filter(|(step, _)| step.1.is_some());
        let mut seen = steps.map(|(_, seen)| seen).chain(&self.regions_seen[stages]);
        seen.all(|&seen| seen == Some(self.editor.stats.edit_count()))
    }

    fn step(&mut self, position: usize, step: Step, run: Run) {
        let rules = &self.engine.settings.rules;
        run_if_news(self.editor, &mut self.steps_seen[position], step, |editor| {
            if rules.allows_step(step.name()) {
                run(editor);
            }
        });
    }

    fn regions(&mut self, stages: &[Stage], number: usize) {
        let ((limits, fallback), follows_larger) = (stages[number], number + 1 < stages.len());
        let Engine { settings, index, memo, .. } = self.engine;
        let (model, greedy, watcher) = (&*settings.cost, settings.greedy, self.watcher.as_deref_mut());
        let mut regions = Regions { index, memo, limits, model, greedy, fallback, follows_larger, watcher };
        let last_pass = &mut self.last_passes[number];
        run_if_news(self.editor, &mut self.regions_seen[number], Step::Region, |editor| {
            if settings.rules.allows_step(Step::Region.name()) {
                let pass = editor.worklist.start_pass(&editor.function);
                regions.run(editor, last_pass.replace(pass));
            }
        });
    }
}

fn run_if_news(editor: &mut Editor, seen: &mut Option<u64>, step: Step, run: impl FnOnce(&mut Editor)) {
    let edits = editor.stats.edit_count();
    if seen.replace(edits) != Some(edits) {
        let started = Instant::now();
        editor.facts.invalidate();
        run(editor);
        *editor.stats.microseconds.entry(step.name()).or_default() += started.elapsed().as_micros() as u64;
    }
}
