//! Hands each step what has changed since it last looked, until nothing has.
//!
//! The worklist knows what is linked to an edit. A few chances lie further off, such as two loads that a dead store
//! stood between. So when the worklist is empty, the steps look at the whole function once more.

use std::ops::Range;
use std::time::Instant;

use super::regions::{Fallback, RegionWatcher, Regions};
use super::worklist::{Cursor, News};
use super::{
    Editor, Engine, Settled, Step, branches, control_flow, dead, demand, flags, freeze, hoist, memory,
    numbering, phi_values, vectors,
};
use crate::egraph::Limits;
use crate::egraph::lower::Crossings;

/// A round that has almost nothing to look at counts for this fraction of a whole one against the limit.
const ROUND_PARTS: usize = 32;

type Run = fn(&mut Editor, &News);

/// In a round, each step takes its turn at the worklist. `None` stands for the regions.
const ROUND: &[(Step, Option<Run>)] = &[
    (Step::DeadCode, Some(dead::run)),
    (Step::Numbering, Some(numbering::run)),
    (Step::Memory, Some(memory::run)),
    (Step::Freeze, Some(freeze::run)),
    (Step::Demand, Some(demand::run)),
    (Step::Vectors, Some(vectors::run)),
    (Step::Region, None),
    (Step::PhiValues, Some(phi_values::run)),
    (Step::AcrossPaths, Some(hoist::run)),
    (Step::ControlFlow, Some(control_flow::run)),
    (Step::Branches, Some(branches::run)),
    (Step::Flags, Some(flags::run)),
];

/// False if a limit came before the fixed point.
pub fn run(
    engine: &Engine,
    editor: &mut Editor,
    settled: Option<&Settled>,
    watcher: Option<&mut dyn RegionWatcher>,
) -> bool {
    let stages = &*engine.settings.stages;
    let last =
        engine.settings.fallback.as_deref().map(|fallback| (&stages[stages.len() - 1], Some(fallback)));
    let stages: Vec<Stage> = stages.iter().map(|limits| (limits, None)).chain(last).collect();
    let mut driver = Driver::new(engine, editor, watcher, stages.len());
    match settled {
        Some(settled) => {
            driver.stages.fill(Some(Cursor::default()));
            let Editor { function, cfg, worklist, .. } = driver.editor;
            settled.changes(function, cfg).for_each(|id| worklist.note_change(id));
        }
        None => (1..stages.len()).for_each(|count| _ = driver.settle(&stages[..count])),
    }
    let has_settled = driver.settle(&stages);
    edit_edges(engine, editor);
    has_settled
}

/// One round with the given limits, of the steps that `is_wanted` picks. It is for an editor with a gate.
pub fn run_once(engine: &Engine, editor: &mut Editor, limits: &Limits, is_wanted: impl Fn(Step) -> bool) {
    let mut driver = Driver::new(engine, editor, None, 1);
    for (position, &(step, run)) in ROUND.iter().enumerate() {
        // How deep the facts reach depends on earlier queries, and what a step offers must not.
        driver.editor.facts.forget_all();
        match run {
            // A lane that nobody demands is a matter for both steps.
            Some(run) if is_wanted(step) || (step == Step::Demand && is_wanted(Step::Vectors)) => {
                driver.step(position, step, run);
            }
            None if is_wanted(Step::Region) || is_wanted(Step::Uses) => driver.regions(&[(limits, None)], 0),
            _ => {}
        }
    }
    if is_wanted(Step::Forms) && engine.settings.greedy.is_none() && engine.allows(Step::Forms) {
        driver.editor.facts.forget_all();
        driver.stages[0] = None;
        driver.regions(&[(&Limits::FORMS, None)], 0);
    }
    if is_wanted(Step::ControlFlow) {
        editor.facts.forget_all();
        edit_edges(engine, editor);
    }
}

/// A back end merges tails and drops cases itself, so without its verdict this is only for counts of instructions.
fn edit_edges(engine: &Engine, editor: &mut Editor) {
    if engine.allows(Step::ControlFlow) && !engine.settings.is_provable && !editor.spares_registers() {
        control_flow::edit_edges(editor);
    }
}

type Stage<'a> = (&'a Limits, Option<&'a dyn Fallback>);

struct Driver<'r, 'e, 'w> {
    engine: &'r Engine,
    editor: &'r mut Editor<'e>,
    watcher: Option<&'w mut dyn RegionWatcher>,
    /// Where the worklist stood when each step last began. `None` if it is to look at everything.
    steps: [Option<Cursor>; ROUND.len()],
    /// The same, when each last looked at everything.
    whole_looks: [Option<Cursor>; ROUND.len()],
    /// The same, for the regions of each stage.
    stages: Vec<Option<Cursor>>,
}

impl<'r, 'e, 'w> Driver<'r, 'e, 'w> {
    fn new(
        engine: &'r Engine,
        editor: &'r mut Editor<'e>,
        watcher: Option<&'w mut dyn RegionWatcher>,
        stages: usize,
    ) -> Self {
        let steps = [None; ROUND.len()];
        Self { engine, editor, watcher, steps, whole_looks: steps, stages: vec![None; stages] }
    }

    /// Goes round with the last stage until every step, and the regions of every stage, have seen the
    /// function as it stands and left it so. Small regions find a few forms that screening denies to large ones.
    fn settle(&mut self, stages: &[Stage]) -> bool {
        let (last, Editor { function, cfg, .. }) = (stages.len() - 1, &*self.editor);
        let (limits, size) = (stages[last].0, function.value_count());
        let looping = cfg.preorder().iter().filter(|&&block| cfg.loop_depth(block) > 0);
        if looping.flat_map(|&block| function.instructions(block)).count() > limits.looping_instructions {
            self.editor.stats.hit_limit("loop size");
            return false;
        }
        let mut parts_left = limits.rounds * ROUND_PARTS;
        while parts_left > 0 {
            self.editor.stats.rounds += 1;
            let mut most_news = if self.stages[last].is_none() { size } else { 0 };
            for (position, &(step, run)) in ROUND.iter().enumerate() {
                match run {
                    Some(run) => most_news = most_news.max(self.step(position, step, run)),
                    None => self.regions(stages, last),
                }
            }
            parts_left = parts_left.saturating_sub(1 + most_news * ROUND_PARTS / size);
            if self.is_settled(last..last + 1) {
                (0..last).for_each(|earlier| self.regions(stages, earlier));
            }
            if self.is_settled(0..last + 1) && !self.ask_for_whole_looks() {
                return true;
            }
        }
        if self.engine.settings.stages.last() == Some(limits) {
            self.editor.stats.hit_limit("rounds");
        }
        false
    }

    fn now(&mut self) -> Option<Cursor> {
        Some(self.editor.worklist.cursor(&self.editor.function))
    }

    fn is_settled(&mut self, stages: Range<usize>) -> bool {
        let now = self.now();
        let steps = ROUND.iter().zip(&self.steps).filter(|(step, _)| step.1.is_some());
        steps.map(|(_, cursor)| cursor).chain(&self.stages[stages]).all(|&cursor| cursor == now)
    }

    /// False if every step has seen the whole function as it stands.
    fn ask_for_whole_looks(&mut self) -> bool {
        let (now, mut is_asked) = (self.now(), false);
        for position in (0..ROUND.len()).filter(|&at| ROUND[at].1.is_some() && self.whole_looks[at] != now) {
            (self.steps[position], is_asked) = (None, true);
        }
        is_asked
    }

    /// Returns how many instructions the step had to look at.
    fn step(&mut self, position: usize, step: Step, run: Run) -> usize {
        let now = self.now();
        let since = std::mem::replace(&mut self.steps[position], now);
        if since.is_none() {
            self.whole_looks[position] = now;
        }
        if since == now || !self.engine.allows(step) {
            return 0;
        }
        timed(self.editor, step, |editor| {
            let news = editor.worklist.news(&editor.function, editor.cfg, since);
            run(editor, &news);
            news.instructions.len()
        })
    }

    fn regions(&mut self, stages: &[Stage], number: usize) {
        let now = self.now();
        let since = std::mem::replace(&mut self.stages[number], now);
        let ((limits, fallback), follows_larger) = (stages[number], number + 1 < stages.len());
        let Engine { settings, index, memo, .. } = self.engine;
        let (model, greedy, watcher) = (&*settings.cost, settings.greedy, self.watcher.as_deref_mut());
        let allows = |step: Step| self.engine.allows(step) && !follows_larger;
        let crossings = Crossings { lanes: allows(Step::Vectors), loads: allows(Step::Memory) };
        let mut regions =
            Regions { index, memo, limits, model, greedy, fallback, follows_larger, crossings, watcher };
        if since != now && self.engine.allows(Step::Region) {
            timed(self.editor, Step::Region, |editor| regions.run(editor, since));
        }
    }
}

fn timed<T>(editor: &mut Editor, step: Step, run: impl FnOnce(&mut Editor) -> T) -> T {
    let started = Instant::now();
    let result = run(editor);
    *editor.stats.microseconds.entry(step.name()).or_default() += started.elapsed().as_micros() as u64;
    result
}
