//! The search of one function.
//!
//! It opens with changes of the whole function: some of LLVM's passes, and all the engine's edits at once. Each is
//! kept if it pays. Then it goes in cycles. A few trials *explore*: each takes one untried choice in every zone, and
//! a choice whose zones got better is a winner. One more trial *combines* the winners, and becomes the new base if
//! the function as a whole got better. If not, the better half of the winners gets another chance.

use std::cmp::Reverse;

use super::goal::{BYTE, Objective};
use super::odds::{Features, Odds};
use super::recipe::{Credit, PIPELINES, Recipe};
use super::trials::Climbed;
use super::zones::{ZoneSet, Zones};
use super::{Budget, Goal};
use crate::hash::HashSet;
use crate::ir::{Function, Op, ValueId};
use crate::llvm;
use crate::llvm::backend::{Batch, Excerpt, Footprint, Measurement};
use crate::passes::{Choice, Engine, Manner, Offer, Scope, Step};

pub fn knob(name: &'static str, default: f64) -> f64 {
    static ALL: std::sync::OnceLock<Vec<(String, f64)>> = std::sync::OnceLock::new();
    let all = ALL.get_or_init(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?)))
            .collect()
    });
    all.iter().find(|(k, _)| k == name).map_or(default, |(_, v)| *v)
}

#[derive(Clone)]
struct Candidate {
    offer: Offer,
    features: Features,
    zones: ZoneSet,
    /// What its zones gained, once it is tried.
    gain: i64,
}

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

pub struct Climb<'e, 'l> {
    engine: &'e Engine,
    odds: &'e Odds,
    budget: Budget,
    objective: Objective,
    excerpt: Excerpt<'l>,
    /// The best form so far, and its machine code.
    base: Function,
    measurement: Option<Measurement>,
    recipe: Recipe,
    tries_left: u32,
    /// The next is last.
    openings: Vec<Opening>,
    zones: Zones,
    zone_footprints: Vec<Footprint>,
    /// Offers that are slow to list, and so are listed once for each sweep.
    lasting_offers: Option<Vec<Offer>>,
    /// The untried choices of the base, the likeliest first.
    candidates: Option<Vec<Candidate>>,
    /// In this sweep. When none is left, a new sweep begins if this one gained.
    tried: HashSet<Choice>,
    has_sweep_gained: bool,
    /// Of this cycle.
    explorations: u32,
    winners: Vec<Candidate>,
    best_trial: Option<Improvement>,
    failed_combinations: u32,
    result: Climbed,
}

/// Takes candidates in order while their zones are free, and returns them with the rest.
fn pick_apart(candidates: Vec<Candidate>, zone_count: usize) -> (Vec<Candidate>, Vec<Candidate>) {
    let mut is_taken = vec![false; zone_count];
    candidates.into_iter().partition(|candidate| {
        let is_free = candidate.zones.iter().all(|&zone| !is_taken[zone]);
        candidate.zones.iter().for_each(|&zone| is_taken[zone] |= is_free);
        is_free
    })
}

impl<'e, 'l> Climb<'e, 'l> {
    pub fn new(engine: &'e Engine, odds: &'e Odds, budget: Budget, mut excerpt: Excerpt<'l>) -> Self {
        let passes = Step::LlvmPasses.name();
        // A pass may change the control flow, and with it LLVM's guess of how often each block runs.
        let may_run_passes =
            budget.goal == Goal::Size && !budget.is_provable && engine.settings().rules.allows_step(passes);
        let mut pipelines: Vec<usize> = (0..PIPELINES.len()).filter(|_| may_run_passes).collect();
        pipelines.sort_by_key(|&number| Reverse(odds.of_detail(passes, PIPELINES[number].0) as i64));
        pipelines.truncate((f64::from(budget.tries) / knob("TP", 4.0)) as usize);
        let runs_engine = budget.tries == 1 || knob("EN", 1.0) > 0.0;
        let openings = pipelines
            .into_iter()
            .map(Opening::Passes)
            .chain(runs_engine.then_some(Opening::Engine))
            .rev()
            .collect();
        Self {
            engine,
            odds,
            budget,
            objective: budget.goal.for_function(excerpt.definition()),
            base: excerpt.read(),
            excerpt,
            measurement: None,
            recipe: Recipe::default(),
            tries_left: budget.tries,
            openings,
            zones: Zones::default(),
            zone_footprints: Vec::new(),
            lasting_offers: None,
            candidates: None,
            tried: HashSet::default(),
            has_sweep_gained: false,
            explorations: 0,
            winners: Vec::new(),
            best_trial: None,
            failed_combinations: 0,
            result: Climbed::default(),
        }
    }

    /// The next form to compile. `None` once the climb is over.
    pub fn propose(&mut self) -> Option<Trial<'l>> {
        if self.tries_left == 0 {
            return None;
        }
        if self.measurement.is_none() {
            return Some(Trial { purpose: Purpose::Baseline, function: self.base.clone() });
        }
        let trial = self.open().or_else(|| self.choose());
        self.tries_left = if trial.is_some() { self.tries_left - 1 } else { 0 };
        let trial = trial?;
        llvm::check(&trial.function).map_err(|fault| self.give_up(&fault)).ok()?;
        Some(trial)
    }

    pub fn give_up(&mut self, fault: &str) {
        self.tries_left = 0;
        self.result
            .faults
            .push(format!("ended the search of `{}` early: internal error: {fault}", self.base.name));
    }

    fn open(&mut self) -> Option<Trial<'l>> {
        while let Some(opening) = self.openings.pop() {
            match opening {
                Opening::Passes(number) => {
                    if let Some(mut excerpt) = self.excerpt.after_passes(PIPELINES[number].1) {
                        return Some(Trial {
                            function: excerpt.read(),
                            purpose: Purpose::Passes(number, excerpt),
                        });
                    }
                    log::trace!("try llvm-passes {}", PIPELINES[number].0);
                }
                Opening::Engine => {
                    let mut function = self.base.clone();
                    let stats = self.engine.optimize(&mut function);
                    if stats.edits.keys().any(|&step| step != Step::Flags.name()) {
                        return Some(Trial { purpose: Purpose::Engine, function });
                    }
                }
            }
        }
        None
    }

    fn choose(&mut self) -> Option<Trial<'l>> {
        loop {
            let is_due = self.explorations >= knob("CY", 4.0) as u32
                || self.tries_left == 1
                || self.failed_combinations > 0;
            if let Some(trial) =
                is_due.then(|| self.combine()).flatten().or_else(|| self.explore()).or_else(|| self.combine())
            {
                return Some(trial);
            }
            if self.candidates.is_some() {
                if !std::mem::take(&mut self.has_sweep_gained) {
                    return None;
                }
                (self.lasting_offers, self.candidates, self.tried) = Default::default();
            }
        }
    }

    fn list_candidates(&mut self) -> Vec<Candidate> {
        let (engine, base) = (self.engine, &self.base);
        let measurement = self.measurement.as_ref().expect("the baseline comes first");
        self.zones = Zones::new(base);
        self.zone_footprints = self.zones.footprints(base, measurement);
        let mut bytes = vec![0; base.value_count()];
        base.all_instructions().zip(&measurement.parts).for_each(|(id, part)| bytes[id.index()] = part.bytes);
        let lasting = self.lasting_offers.get_or_insert_with(|| {
            let scopes = [(Scope::Engine, knob("ET", 0.0)), (Scope::Forms, knob("FT", 20.0))];
            scopes
                .into_iter()
                .filter(|&(_, least)| f64::from(self.budget.tries) >= least)
                .flat_map(|(scope, _)| engine.offers(base, scope))
                .collect()
        });
        let is_wanted = |offer: &Offer| {
            let Choice { step, subject, .. } = offer.choice;
            let moves_opaque = matches!(step, Step::Sinking | Step::Hoisting | Step::OperandOrder)
                && base[subject].op == Op::Opaque;
            let is_beyond_proof = step == Step::BlockOrder || moves_opaque;
            !(self.tried.contains(&offer.choice)
                || base[subject].is_erased()
                || (self.budget.is_provable && is_beyond_proof))
        };
        let offers = lasting.iter().cloned().chain(engine.offers(base, Scope::Kinds)).filter(is_wanted);
        let mut candidates: Vec<Candidate> = offers
            .map(|offer| {
                let touched_bytes = offer.touched.iter().map(|id: &ValueId| bytes[id.index()]).sum();
                Candidate {
                    features: Features::new(base, &offer, touched_bytes),
                    zones: self.zones.of(&offer.touched),
                    offer,
                    gain: 0,
                }
            })
            .filter(|candidate| !candidate.zones.is_empty())
            .collect();
        let (power, floor) = (knob("ZP", 1.0), knob("FL", 0.0) / f64::from(self.budget.tries));
        let worth = |candidate: &Candidate| {
            self.odds.of(candidate.features) / (candidate.zones.len() as f64).powf(power)
        };
        candidates.retain(|candidate| worth(candidate) >= floor);
        candidates.sort_by_cached_key(|candidate| {
            (Reverse((worth(candidate) * 1000.0) as i64), fxhash::hash64(&candidate.offer.choice))
        });
        candidates
    }

    /// `None` if none of the choices is still legal.
    fn with_choices(&self, candidates: &[Candidate]) -> Option<Function> {
        let mut function = self.base.clone();
        let choices: Vec<Choice> = candidates.iter().map(|candidate| candidate.offer.choice).collect();
        self.engine.take(&mut function, &choices).changed().then_some(function)
    }

    fn explore(&mut self) -> Option<Trial<'l>> {
        loop {
            let candidates = self.candidates.take().unwrap_or_else(|| self.list_candidates());
            let (taken, rest) = pick_apart(candidates, self.zones.count());
            self.candidates = Some(rest);
            if taken.is_empty() {
                return None;
            }
            self.tried.extend(taken.iter().map(|candidate| candidate.offer.choice));
            if let Some(function) = self.with_choices(&taken) {
                self.explorations += 1;
                return Some(Trial { purpose: Purpose::Explore(taken), function });
            }
        }
    }

    /// Ends the cycle instead, if a trial has already gained as much as its winners promise.
    fn combine(&mut self) -> Option<Trial<'l>> {
        self.winners.sort_by_key(|winner| Reverse(winner.gain));
        let (taken, rivals) = pick_apart(std::mem::take(&mut self.winners), self.zones.count());
        // They may pay on top of those that beat them.
        rivals.iter().for_each(|rival| _ = self.tried.remove(&rival.offer.choice));
        let promise: i64 = taken.iter().map(|winner| winner.gain).sum();
        let is_promising = promise > self.best_trial.as_ref().map_or(0, |best| best.gain);
        let function = is_promising.then(|| self.with_choices(&taken)).flatten();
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
        let change = measurement.total - self.recipe.after;
        let gain = self.objective.gain(change);
        match purpose {
            Purpose::Baseline => {
                self.recipe.before = measurement.total;
                self.rebase(function, measurement);
            }
            Purpose::Passes(number, excerpt) => {
                log::trace!("try llvm-passes {}", PIPELINES[number].0);
                if gain > 0 {
                    log::trace!("win {} llvm-passes {}", gain * 1000 / BYTE, PIPELINES[number].0);
                    self.excerpt = excerpt;
                    self.recipe.pipelines.push(number);
                    self.credit(format!("{} {}", Step::LlvmPasses.name(), PIPELINES[number].0), change);
                    self.rebase(function, measurement);
                }
            }
            Purpose::Engine if gain > 0 => {
                self.recipe.runs_engine = true;
                self.credit("all edits at once".to_owned(), change);
                self.rebase(function, measurement);
            }
            Purpose::Engine => {}
            Purpose::Explore(mut taken) => {
                let footprints = self.zones.footprints(&function, &measurement);
                let is_alone = taken.len() == 1;
                for candidate in &mut taken {
                    log::trace!("try {}", candidate.features);
                    let changes =
                        candidate.zones.iter().map(|&zone| footprints[zone] - self.zone_footprints[zone]);
                    candidate.gain = if is_alone {
                        gain
                    } else {
                        self.objective.gain(changes.fold(Footprint::default(), |a, b| a + b))
                    };
                }
                self.winners.extend(taken.iter().filter(|candidate| candidate.gain > 0).cloned());
                self.note(Improvement { function, measurement, taken, gain });
            }
            Purpose::Combine(mut taken) => {
                let footprints = self.zones.footprints(&function, &measurement);
                let promise: i64 = taken.iter().map(|winner| winner.gain).sum();
                let count = taken.len();
                self.note(Improvement { function, measurement, taken: taken.clone(), gain });
                self.failed_combinations += 1;
                if (gain as f64) < promise as f64 * knob("PR", 0.3)
                    && count > 1
                    && self.failed_combinations <= knob("RT", 1.0) as u32
                {
                    for winner in &mut taken {
                        let changes =
                            winner.zones.iter().map(|&zone| footprints[zone] - self.zone_footprints[zone]);
                        winner.gain = winner
                            .gain
                            .min(self.objective.gain(changes.fold(Footprint::default(), |a, b| a + b)));
                    }
                    taken.retain(|winner| winner.gain > 0);
                    if taken.len() == count {
                        taken.truncate(count / 2);
                    }
                    self.winners = taken;
                } else {
                    self.end_cycle();
                }
            }
        }
    }

    fn note(&mut self, trial: Improvement) {
        if trial.gain > self.best_trial.as_ref().map_or(0, |best| best.gain) {
            self.best_trial = Some(trial);
        }
    }

    /// Makes the cycle's best trial the base. Its saving is shared out by what each choice's zones gained.
    fn end_cycle(&mut self) {
        (self.explorations, self.failed_combinations) = (0, 0);
        let Some(Improvement { function, measurement, taken, gain }) = self.best_trial.take() else { return };
        let has_winners = taken.iter().any(|candidate| candidate.gain > 0);
        let share = |candidate: &Candidate| if has_winners { candidate.gain.max(0) } else { 1 };
        let (mut shares, mut change): (i64, _) =
            (taken.iter().map(share).sum(), measurement.total - self.recipe.after);
        let all_shares = shares;
        for candidate in taken.iter().filter(|candidate| share(candidate) > 0) {
            let part = |whole: i64, of: i64| {
                (i128::from(whole) * i128::from(share(candidate)) / i128::from(of)) as i64
            };
            let own = Footprint {
                bytes: part(change.bytes, shares),
                executed: part(change.executed, shares),
                branches: 0,
            };
            (shares, change) = (shares - share(candidate), change - own);
            log::trace!("win {} {}", part(gain * 1000 / BYTE, all_shares), candidate.features);
            let source = match candidate.offer.manner {
                Manner::Rule(rule) => format!("rule {}", self.engine.settings().rules.rule(rule).name),
                _ => candidate.offer.choice.step.name().to_owned(),
            };
            self.credit(source, own);
        }
        self.recipe.rounds.push(taken.iter().map(|candidate| candidate.offer.choice).collect());
        self.has_sweep_gained = true;
        self.rebase(function, measurement);
    }

    fn credit(&mut self, source: String, change: Footprint) {
        log::debug!("@{}: {source} saves {} bytes", self.base.name, -change.bytes);
        Credit { source, choices: 1, saved: Footprint::default() - change }.add_to(&mut self.recipe.credits);
    }

    fn rebase(&mut self, function: Function, measurement: Measurement) {
        self.recipe.after = measurement.total;
        (self.base, self.measurement, self.candidates) = (function, Some(measurement), None);
    }

    pub fn finish(mut self) -> Climbed {
        self.end_cycle();
        Climbed { recipe: Some(self.recipe).filter(|recipe| !recipe.is_empty()), ..self.result }
    }
}
