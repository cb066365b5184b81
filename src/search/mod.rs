//! Lets LLVM's back end choose among equivalent forms of each function.
//!
//! Bytes and cycles depend on instruction selection, register allocation and block layout, and no table of costs
//! foretells them. But the back end is in this process. So the search compiles trials of each function in memory,
//! with choices that the engine offers, and keeps those that pay. `climb` has the strategy.
//!
//! The search judges only profit. Each choice is an edit that the engine has found legal, so a wrong measurement
//! can cost bytes but not correctness. All work is on copies, and what comes of it is a `Recipe` for each function.
//! A recipe depends only on its function, the machine and the options. So it can be cached, and the output is the
//! same for any number of threads.

mod climb;
mod goal;
mod odds;
mod random;
mod recipe;
mod store;
mod sweep;
mod trials;
mod whole;
mod zones;

use std::path::Path;

pub use goal::Goal;
pub use random::take_at_random;
pub use recipe::{Credit, Recipe};

use self::store::Store;
use self::trials::Job;
use crate::llvm::Functions;
use crate::llvm::backend::{Machine, Snapshot};
use crate::passes::Engine;

/// What to search for, and how long.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub goal: Goal,
    /// How many forms of each function may be compiled, beside the one that came.
    pub tries: u32,
    /// Whether to keep to the choices that `verify` can follow.
    pub is_provable: bool,
    /// Whether simpler IR is wanted even where the machine code stays the same. It takes one more try.
    pub keeps_ties: bool,
}

impl Budget {
    fn most_tries(self) -> u32 {
        self.tries.saturating_add(u32::from(self.keeps_ties && self.tries > 1))
    }
}

/// Told how much of the work is done, and how much there is.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// The search of one module.
pub struct Search<'e> {
    engine: &'e Engine,
    machine: Machine,
    budget: Budget,
    snapshot: Snapshot,
    store: Store,
}

#[derive(Default)]
pub struct Found {
    /// One for each definition of the module. `None` if nothing pays.
    pub recipes: Vec<Option<Recipe>>,
    pub trials: u64,
    /// Functions whose recipe came from the cache.
    pub cached: u64,
    /// Faults of the engine. Each cost a function some of its choices.
    pub warnings: Vec<String>,
}

impl<'e> Search<'e> {
    /// The engine must count instructions, and have no rewrite limit.
    pub fn new(
        engine: &'e Engine,
        functions: &Functions,
        machine: Machine,
        budget: Budget,
        cache_folder: Option<&Path>,
    ) -> Self {
        let store = Store::new(cache_folder, &machine, budget, engine.settings());
        Self { engine, machine, budget, snapshot: Snapshot::of_module(functions), store }
    }

    /// Searches the definitions that are `wanted`. `None` if LLVM cannot copy the module.
    pub fn find(&mut self, wanted: &[bool], threads: usize, progress: Progress) -> Option<Found> {
        let mut copy = self.snapshot.open()?;
        let definitions = copy.functions().definitions();
        let mut found = Found { recipes: vec![None; wanted.len()], ..Found::default() };
        let mut jobs = Vec::new();
        for (position, definition) in
            definitions.into_iter().enumerate().filter(|(position, _)| wanted[*position])
        {
            let snapshot = Snapshot::of_function(definition);
            match self.store.get(&[snapshot.bytes()]) {
                Some(recipe) => (found.recipes[position], found.cached) = (recipe, found.cached + 1),
                None => jobs.push(Job { position, snapshot, size: definition.instruction_count() }),
            }
        }
        for (job, result) in jobs.iter().zip(trials::run(
            self.engine,
            &mut self.machine,
            self.budget,
            &jobs,
            threads,
            progress,
        )) {
            if result.faults.is_empty() {
                self.store.insert(&[job.snapshot.bytes()], &result.recipe);
            }
            found.recipes[job.position] = result.recipe;
            found.trials += result.trials;
            found.warnings.extend(result.faults);
        }
        Some(found)
    }
}
