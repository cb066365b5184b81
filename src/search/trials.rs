//! Drives the climbs of many functions, and compiles their trials together.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::climb::{Climb, Trial};
use super::odds::Odds;
use super::{Budget, Progress, Recipe};
use crate::llvm::backend::{Batch, Lab, Machine, Measurement, Snapshot};
use crate::passes::Engine;

/// Functions share a lab until they hold this many instructions. More would not fit the processor's cache.
const LAB_INSTRUCTIONS: usize = 2000;
const MAX_THREADS: usize = 256;
const STACK_BYTES: usize = 8 << 20;

pub struct Job {
    /// Among the module's definitions.
    pub position: usize,
    pub snapshot: Snapshot,
    pub size: usize,
}

#[derive(Default)]
pub struct Climbed {
    pub recipe: Option<Recipe>,
    pub trials: u64,
    pub faults: Vec<String>,
}

/// One result for each job. It leaves in `machine` a copy that has compiled before.
pub fn run(
    engine: &Engine,
    machine: &mut Machine,
    budget: Budget,
    jobs: &[Job],
    threads: usize,
    progress: Progress,
) -> Vec<Climbed> {
    let (odds, done, mut filled) = (Odds::new(&machine.architecture()), AtomicU64::new(0), 0);
    let work_of = |jobs: &[Job]| jobs.iter().map(|job| job.size as u64).sum::<u64>();
    let total = work_of(jobs) * (u64::from(budget.most_tries()) + 1);
    let is_full = |job: &Job| {
        filled += job.size;
        filled >= LAB_INSTRUCTIONS && std::mem::take(&mut filled) > 0
    };
    let groups: Vec<&[Job]> = jobs.split_inclusive(is_full).collect();
    let threads = threads.min(groups.len()).min(MAX_THREADS);
    let idle = Mutex::new(vec![machine.clone(); threads]);
    let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
    let climb = |jobs: &[Job]| {
        let advance = |rounds: u64| {
            let work = rounds * work_of(jobs);
            progress(done.fetch_add(work, Ordering::Relaxed) + work, total);
        };
        let lab = Lab::new(idle().pop().expect("there is a machine for each thread"));
        let results = climb_together(engine, &odds, budget, &lab, jobs, advance);
        idle().push(lab.into_machine());
        results
    };
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
    let results = match (threads > 1).then(|| builder.build().ok()).flatten() {
        Some(pool) => pool.install(|| groups.into_par_iter().with_max_len(1).flat_map_iter(climb).collect()),
        None => groups.into_iter().flat_map(climb).collect(),
    };
    idle().pop().into_iter().for_each(|used| *machine = used);
    results
}

fn climb_together(
    engine: &Engine,
    odds: &Odds,
    budget: Budget,
    lab: &Lab,
    jobs: &[Job],
    advance: impl Fn(u64),
) -> Vec<Climbed> {
    let start = |job: &Job| Some(Climb::new(engine, odds, budget, lab.open(&job.snapshot)?));
    let mut climbs: Vec<Option<Climb>> = jobs.iter().map(start).collect();
    for rounds_left in (1..=u64::from(budget.most_tries()) + 1).rev() {
        let mut trials: Vec<(&mut Climb, Trial)> = Vec::new();
        for climb in climbs.iter_mut().flatten() {
            match catch_unwind(AssertUnwindSafe(|| climb.propose())) {
                Ok(trial) => trials.extend(trial.map(|trial| (climb, trial))),
                Err(_) => climb.give_up("a panic"),
            }
        }
        if trials.is_empty() {
            advance(rounds_left);
            break;
        }
        let measurements = measure(lab, budget, &mut trials);
        for ((climb, trial), measurement) in trials.into_iter().zip(measurements) {
            climb.observe(trial, measurement);
        }
        advance(1);
    }
    climbs.into_iter().map(|climb| climb.map(Climb::finish).unwrap_or_default()).collect()
}

/// If the back end fails on a trial, the others are still measured.
fn measure<'l>(
    lab: &'l Lab,
    budget: Budget,
    trials: &mut [(&mut Climb<'_, 'l>, Trial<'l>)],
) -> Vec<Option<Measurement>> {
    let mut batch = Batch::new(lab, budget.goal.weighting());
    trials.iter_mut().for_each(|(climb, trial)| climb.add_to(&mut batch, trial));
    match batch.compile() {
        Some(measurements) => measurements.into_iter().map(Some).collect(),
        None if trials.len() == 1 => vec![None],
        None => trials.chunks_mut(1).flat_map(|alone| measure(lab, budget, alone)).collect(),
    }
}
