//! `Options::verify`: proves what write-back would give, before the function is touched.

use std::time::Duration;

use rayon::prelude::*;

use super::attempt::{Failure, Success, guarded};
use crate::ir::Function;
use crate::llvm::{Definition, Described, Functions, Origin};
use crate::passes::Stats;
use crate::verify::{self, Solver, Verdict};

/// For each question.
const SOLVER_TIME_LIMIT: Duration = Duration::from_secs(2);
/// Functions wait to be proved side by side until they hold this many values, which bounds memory.
const MAX_WAITING_VALUES: usize = 100_000;
const MAX_THREADS: usize = 256;
const STACK_BYTES: usize = 8 << 20;

/// A function that the engine is done with.
pub struct Finished<'m> {
    pub definition: Definition<'m>,
    pub origin: Origin<'m>,
    pub outcome: Result<Success, Failure>,
    /// What it must be once it is written.
    pub proved: Option<Described>,
}

pub struct Validation<'m> {
    solver: Solver,
    pool: Option<rayon::ThreadPool>,
    waiting: Vec<Finished<'m>>,
    /// For each that waits and has edits: the version before, and the one after.
    pairs: Vec<Option<[Described; 2]>>,
    waiting_values: usize,
}

impl<'m> Validation<'m> {
    pub fn new(threads: usize) -> Self {
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(threads.min(MAX_THREADS)).stack_size(STACK_BYTES);
        Self {
            solver: Solver::new(SOLVER_TIME_LIMIT),
            pool: (threads > 1).then(|| builder.build().ok()).flatten(),
            waiting: Vec::new(),
            pairs: Vec::new(),
            waiting_values: 0,
        }
    }

    /// Gives back the functions that are decided by now, in order.
    pub fn add(&mut self, functions: &mut Functions<'m>, mut finished: Finished<'m>) -> Vec<Finished<'m>> {
        let mut pair = None;
        if let Ok(Success { function: Some(edited), .. }) = &finished.outcome {
            self.waiting_values += edited.value_count();
            match guarded(|| both_versions(functions, finished.definition, &finished.origin, edited)) {
                Ok(versions) => pair = Some(versions),
                Err(failure) => finished.outcome = Err(failure),
            }
        }
        self.waiting.push(finished);
        self.pairs.push(pair);
        if self.waiting_values < MAX_WAITING_VALUES { Vec::new() } else { self.decide() }
    }

    /// Gives back all that wait, in order. Each with edits is proved, or has become a failure.
    pub fn decide(&mut self) -> Vec<Finished<'m>> {
        let (pairs, mut decided) = (std::mem::take(&mut self.pairs), std::mem::take(&mut self.waiting));
        self.waiting_values = 0;
        let solver = &self.solver;
        let prove =
            |pair: Option<[Described; 2]>| pair.map(|pair| guarded(|| proved(pair, solver))).transpose();
        let results: Vec<_> = match &self.pool {
            Some(pool) => pool.install(|| pairs.into_par_iter().with_max_len(1).map(prove).collect()),
            None => pairs.into_iter().map(prove).collect(),
        };
        for (finished, result) in decided.iter_mut().zip(results) {
            match result {
                Ok(proved) => finished.proved = proved,
                Err(failure) => finished.outcome = Err(failure),
            }
        }
        decided
    }
}

/// The counts for a function that stays as it was.
pub fn untouched<'m>(functions: &mut Functions<'m>, definition: Definition<'m>) -> Stats {
    let size = functions.read(definition).0.size() as u64;
    Stats { functions: 1, instructions_before: size, instructions_after: size, ..Stats::default() }
}

fn both_versions<'m>(
    functions: &mut Functions<'m>,
    definition: Definition<'m>,
    origin: &Origin<'m>,
    edited: &Function,
) -> Result<[Described; 2], Failure> {
    let mut before = functions.describe(definition);
    let invalid = || Failure::Internal("LLVM's verifier refuses the optimized function".to_owned());
    let mut after = functions.try_write(origin, edited).ok_or_else(invalid)?;
    // Loop phis pair up by name, so each that the edits kept gets one name in both versions.
    for block in edited.blocks() {
        let written: Vec<_> = after.function.phis(block).collect();
        for (id, written) in edited.phis(block).zip(written) {
            if let Some(name) = before.function.value_names.get_mut(&id) {
                name.insert_str(0, if name.parse::<u32>().is_ok() { "phi" } else { "" });
                after.function.value_names.insert(written, name.clone());
            }
        }
    }
    Ok([before, after])
}

fn proved([before, after]: [Described; 2], solver: &Solver) -> Result<Described, Failure> {
    match verify::verify_pair_briefly([&before, &after], solver)? {
        Verdict::Proved => Ok(after),
        Verdict::Refuted(example) => Err(Failure::Refuted(example)),
        Verdict::Undecided(reason) => Err(Failure::Undecided(reason)),
    }
}
