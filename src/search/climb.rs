//! The search of one function.
//!
//! It opens with changes of the whole function: some of LLVM's passes, and all the engine's edits at once. Each is
//! kept if it pays. Then it goes in cycles. A few trials *explore*: each takes one untried choice in every zone, and
//! a choice whose zones got better is a winner. One more trial *combines* the winners. The cycle's best trial then
//! becomes the base, if the function as a whole got better.

use std::cmp::Reverse;

use super::goal::{BYTE, Objective};
use super::odds::Odds;
use super::recipe::{Credit, PIPELINES, Recipe};
use super::sweep::{Base, Candidate, Sweep, pick_apart};
use super::trials::Climbed;
use super::zones::{self, ZoneSet, Zones};
use super::{Budget, Goal};
use crate::ir::Function;
use crate::llvm;
use crate::llvm::backend::{Batch, Excerpt, Footprint, Measurement};
use crate::passes::{Choice, Engine, Manner, Step};

const EXPLORATIONS_PER_CYCLE: u32 = 4;
/// The second leaves out the winners that did not win again.
const COMBINATIONS_PER_CYCLE: u32 = 2;
/// One of LLVM's pipelines is tried for so many tries of the budget.
const TRIES_PER_PIPELINE: u32 = 8;
/// With fewer, the engine's edits pay better one by one, unless there is only the one try.
const MIN_TRIES_FOR_ALL_EDITS: u32 = 8;

#[derive(Clone, Copy)]
enum Opening {
    Passes(usize),
    Engine,
}

enum Purpose<'l> {
    Baseline,
    Passes(usize, Excerpt<'l>),
    Engine,
    Explore(Vec<Candidate>),
    Combine(Vec<Candidate>),
}

pub struct Trial<'l> {
    purpose: Purpose<'l>,
    function: Function,
}

/// A trial that beat the base.
struct Improvement {
    function: Function,
    measurement: Measurement,
    taken: Vec<Candidate>,
    gain: i64,
}

#[derive(Default)]
struct Cycle {
    explorations: u32,
    combinations: u32,
    winners: Vec<Candidate>,
    best: Option<Improvement>,
}

impl Cycle {
    fn best_gain(&self) -> i64 {
        self.best.as_ref().map_or(0, |best| best.gain)
    }
}

pub struct Climb<'e, 'l> {
    engine: &'e Engine,
    objective: Objective,
    keeps_ties: bool,
    excerpt: Excerpt<'l>,
    /// The best form so far, which `recipe` gives.
    base: Base,
    recipe: Recipe,
    tries_left: u32,
    /// The next is last.
    openings: Vec<Opening>,
    sweep: Sweep<'e>,
    has_sweep_gained: bool,
    /// The climb ends if so many more explorations find no winner, unless one has been found before.
    patience: Option<u32>,
    cycle: Cycle,
    result: Climbed,
}

fn choices(candidates: &[Candidate]) -> Vec<Choice> {
    candidates.iter().map(|candidate| candidate.offer.choice).collect()
}

impl<'e, 'l> Climb<'e, 'l> {
    pub fn new(engine: &'e Engine, odds: &'e Odds, budget: Budget, mut excerpt: Excerpt<'l>) -> Self {
        let passes = Step::LlvmPasses.name();
        // A pass may change the control flow, and with it LLVM's guess of how often each block runs.
        let may_run_passes =
            budget.goal == Goal::Size && !budget.is_provable && engine.settings().rules.allows_step(passes);
        let mut pipelines: Vec<usize> = (0..PIPELINES.len()).filter(|_| may_run_passes).collect();
        pipelines.sort_by_key(|&number| Reverse(odds.of_manner(passes, PIPELINES[number].0).to_bits()));
        pipelines.truncate((budget.tries / TRIES_PER_PIPELINE) as usize);
        // Synthesis offers no choices, so its edits come only all at once.
        let runs_engine = budget.keeps_ties
            || !(2..MIN_TRIES_FOR_ALL_EDITS).contains(&budget.tries)
            || engine.settings().fallback.is_some();
        let openings =
            pipelines.into_iter().map(Opening::Passes).chain(runs_engine.then_some(Opening::Engine));
        Self {
            engine,
            keeps_ties: budget.keeps_ties,
            objective: budget.goal.for_function(excerpt.definition()),
            base: Base {
                function: excerpt.read(),
                measurement: Measurement::default(),
                zones: Zones::default(),
            },
            excerpt,
            recipe: Recipe::default(),
            tries_left: budget.most_tries(),
            openings: openings.rev().collect(),
            sweep: Sweep::new(engine, odds, budget),
            has_sweep_gained: false,
            patience: Some((budget.tries / 2).max(1)),
            cycle: Cycle::default(),
            result: Climbed::default(),
        }
    }

    /// The next form to compile. `None` once the climb is over.
    pub fn propose(&mut self) -> Option<Trial<'l>> {
        if self.tries_left == 0 {
            return None;
        }
        if self.result.trials == 0 {
            return Some(Trial { purpose: Purpose::Baseline, function: self.base.function.clone() });
        }
        let trial = self.open().or_else(|| self.choose());
        self.tries_left = if trial.is_some() { self.tries_left - 1 } else { 0 };
        let trial = trial?;
        llvm::check(&trial.function).map_err(|fault| self.give_up(&fault)).ok()?;
        Some(trial)
    }

    pub fn give_up(&mut self, fault: &str) {
        self.tries_left = 0;
        let name = &self.base.function.name;
        self.result.faults.push(format!("ended the search of `{name}` early: internal error: {fault}"));
    }

    fn open(&mut self) -> Option<Trial<'l>> {
        while let Some(opening) = self.openings.pop() {
            match opening {
                Opening::Passes(number) => {
                    log::trace!("try llvm-passes manner={}", PIPELINES[number].0);
                    if let Some(mut excerpt) = self.excerpt.after_passes(PIPELINES[number].1) {
                        return Some(Trial {
                            function: excerpt.read(),
                            purpose: Purpose::Passes(number, excerpt),
                        });
                    }
                }
                Opening::Engine => {
                    let mut function = self.base.function.clone();
                    let mut stats = self.engine.optimize(&mut function);
                    self.result.faults.append(&mut stats.warnings);
                    if stats.edits.keys().any(|&step| self.keeps_ties || step != Step::Flags.name()) {
                        return Some(Trial { purpose: Purpose::Engine, function });
                    }
                }
            }
        }
        None
    }

    /// When a sweep has tried every choice, another begins if it gained.
    fn choose(&mut self) -> Option<Trial<'l>> {
        let is_due = self.cycle.explorations >= EXPLORATIONS_PER_CYCLE
            || self.cycle.combinations > 0
            || self.tries_left == 1;
        is_due
            .then(|| self.combine())
            .flatten()
            .or_else(|| self.explore())
            .or_else(|| self.combine())
            .or_else(|| {
                std::mem::take(&mut self.has_sweep_gained).then(|| self.sweep.restart())?;
                self.explore()
            })
    }

    /// `None` if none of the choices is still legal.
    fn with_choices(&self, candidates: &[Candidate]) -> Option<Function> {
        let mut function = self.base.function.clone();
        self.engine.take(&mut function, &choices(candidates)).changed().then_some(function)
    }

    fn explore(&mut self) -> Option<Trial<'l>> {
        loop {
            let taken = Some(self.sweep.next(&self.base)).filter(|taken| !taken.is_empty())?;
            if let Some(function) = self.with_choices(&taken) {
                self.cycle.explorations += 1;
                return Some(Trial { purpose: Purpose::Explore(taken), function });
            }
        }
    }

    /// Ends the cycle instead, if a trial has already gained as much as the winners promise.
    fn combine(&mut self) -> Option<Trial<'l>> {
        self.cycle.winners.sort_by_key(|winner| Reverse(winner.gain));
        let (taken, rivals) = pick_apart(std::mem::take(&mut self.cycle.winners), &self.base.zones);
        // They may pay on top of those that beat them.
        rivals.iter().for_each(|rival| self.sweep.put_back(rival.offer.choice));
        let promise: i64 = taken.iter().map(|winner| winner.gain).sum();
        let function = (promise > self.cycle.best_gain()).then(|| self.with_choices(&taken)).flatten();
        if function.is_none() {
            self.end_cycle();
        }
        Some(Trial { purpose: Purpose::Combine(taken), function: function? })
    }

    pub fn add_to(&mut self, batch: &mut Batch<'l>, trial: &mut Trial<'l>) {
        let excerpt =
            if let Purpose::Passes(_, excerpt) = &mut trial.purpose { excerpt } else { &mut self.excerpt };
        batch.add(excerpt, &trial.function);
    }

    /// Takes what a trial compiled to, or `None` if the back end failed on it.
    pub fn observe(&mut self, Trial { purpose, function }: Trial<'l>, measurement: Option<Measurement>) {
        self.result.trials += 1;
        let Some(measurement) = measurement else { return self.tries_left = 0 };
        let change = measurement.total - self.base.measurement.total;
        let gain = self.objective.gain(change);
        match purpose {
            Purpose::Baseline => self.recipe.before = measurement.total,
            Purpose::Passes(..) if gain <= 0 => return,
            Purpose::Engine if gain < 0 || (gain == 0 && !self.keeps_ties) => return,
            Purpose::Passes(number, excerpt) => {
                log::trace!("win {} llvm-passes manner={}", gain * 1000 / BYTE, PIPELINES[number].0);
                self.excerpt = excerpt;
                self.recipe.pipelines.push(number);
                self.credit(format!("{} {}", Step::LlvmPasses.name(), PIPELINES[number].0), change);
            }
            Purpose::Engine => {
                self.recipe.runs_engine = true;
                self.credit("all edits at once".to_owned(), change);
            }
            Purpose::Explore(taken) => {
                taken.iter().for_each(|candidate| log::trace!("try {}", candidate.features));
                let winners = self.judge(Improvement { function, measurement, taken, gain });
                self.patience =
                    self.patience.filter(|_| winners.is_empty() && gain <= 0).map(|left| left - 1);
                self.tries_left = if self.patience == Some(0) { 0 } else { self.tries_left };
                return self.cycle.winners.extend(winners);
            }
            Purpose::Combine(taken) => {
                let count = taken.len();
                self.cycle.winners = self.judge(Improvement { function, measurement, taken, gain });
                self.cycle.combinations += 1;
                if self.cycle.winners.len() == count && gain <= 0 {
                    self.cycle.winners.truncate(count / 2);
                }
                if self.cycle.winners.len() == count || self.cycle.combinations == COMBINATIONS_PER_CYCLE {
                    self.end_cycle();
                }
                return;
            }
        }
        self.rebase(function, measurement);
    }

    /// Keeps a trial if it is the cycle's best, and returns its winners.
    fn judge(&mut self, mut trial: Improvement) -> Vec<Candidate> {
        let Base { function, measurement, zones } = &self.base;
        let (before, after) =
            (zones.footprints(function, measurement), zones.footprints(&trial.function, &trial.measurement));
        let is_slowed = zones.in_slowed_loops(&before, &after, self.objective);
        let changes: Vec<Footprint> =
            after.into_iter().zip(before).map(|(after, before)| after - before).collect();
        let claims: Vec<&ZoneSet> = trial.taken.iter().map(|candidate| &candidate.zones).collect();
        let gains = if claims.len() == 1 {
            vec![trial.gain]
        } else {
            zones::gains(&claims, &changes, self.objective)
        };
        for (candidate, gain) in trial.taken.iter_mut().zip(gains) {
            candidate.gain = if candidate.zones.iter().any(|&zone| is_slowed[zone]) { 0 } else { gain };
        }
        let winners = trial.taken.iter().filter(|candidate| candidate.gain > 0).cloned().collect();
        if trial.gain > self.cycle.best_gain() && !is_slowed.contains(&true) {
            self.cycle.best = Some(trial);
        }
        winners
    }

    /// Makes the cycle's best trial the base. Its saving is shared out by what each choice seemed to gain.
    fn end_cycle(&mut self) {
        let Some(Improvement { function, measurement, taken, gain }) = std::mem::take(&mut self.cycle).best
        else {
            return;
        };
        let has_winners = taken.iter().any(|candidate| candidate.gain > 0);
        let share = |candidate: &Candidate| if has_winners { candidate.gain.max(0) } else { 1 };
        let all_shares: i64 = taken.iter().map(share).sum();
        let (mut shares_left, mut change) = (all_shares, measurement.total - self.base.measurement.total);
        for candidate in taken.iter().filter(|candidate| share(candidate) > 0) {
            let part = |whole: i64, of: i64| {
                (i128::from(whole) * i128::from(share(candidate)) / i128::from(of)) as i64
            };
            let (bytes, executed) = (part(change.bytes, shares_left), part(change.executed, shares_left));
            let own = Footprint { bytes, executed, ..Footprint::default() };
            (shares_left, change) = (shares_left - share(candidate), change - own);
            log::trace!("win {} {}", part(gain, all_shares).saturating_mul(1000) / BYTE, candidate.features);
            let source = match candidate.offer.manner {
                Manner::Rule(rule) => format!("rule {}", self.engine.settings().rules.rule(rule).name),
                _ => candidate.offer.choice.step.name().to_owned(),
            };
            self.credit(source, own);
        }
        self.recipe.rounds.push(choices(&taken));
        self.has_sweep_gained = true;
        self.rebase(function, measurement);
    }

    fn credit(&mut self, source: String, change: Footprint) {
        log::debug!("@{}: {source} saves {} bytes", self.base.function.name, -change.bytes);
        Credit { source, choices: 1, saved: Footprint::default() - change }.add_to(&mut self.recipe.credits);
    }

    fn rebase(&mut self, function: Function, measurement: Measurement) {
        self.recipe.after = measurement.total;
        self.objective = self.objective.starting_at(self.recipe.before, measurement.total);
        self.base = Base { zones: Zones::new(&function), function, measurement };
        self.sweep.note_new_base();
    }

    pub fn finish(mut self) -> Climbed {
        self.end_cycle();
        Climbed { recipe: Some(self.recipe).filter(|recipe| !recipe.is_empty()), ..self.result }
    }
}
