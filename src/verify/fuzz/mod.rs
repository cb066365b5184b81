//! Tests an optimizer on random functions, and shrinks those that it gets wrong.
//!
//! The engine around the rules is not proved, and random instructions rarely match a rule. So functions are built
//! from the rules' own patterns and near misses, and both versions are evaluated. A seed always gives the same
//! function for the same rules.

mod builder;
mod expressions;
mod floats;
mod generate;
mod memory;
mod patterns;
mod program;
mod shrink;

use std::mem::discriminant;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use floats::draw_float;

use super::functions::{Verdict, is_unchanged, test_pair};
use super::{Solver, SolverMissing};
use crate::llvm::Module;
use crate::rules::Rule;

#[derive(Debug, thiserror::Error)]
pub enum FuzzError {
    #[error(transparent)]
    Solver(#[from] SolverMissing),
    #[error("the generator made invalid IR: {0}")]
    Invalid(String),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Unchanged,
    /// Right for every input.
    Proved,
    /// Right for the inputs that were tried.
    Tested,
    /// With the counterexample and the optimized module.
    Miscompiled(String),
    /// The optimizer failed, or made no valid module.
    Failed(String),
}

impl Outcome {
    pub fn fault(&self) -> Option<&str> {
        match self {
            Self::Miscompiled(text) | Self::Failed(text) => Some(text),
            Self::Unchanged | Self::Proved | Self::Tested => None,
        }
    }
}

/// From the text of a module to that of the optimized one.
pub type Optimize<'a> = &'a (dyn Fn(&str) -> Result<String, String> + Sync);

pub struct Fuzzer<'a> {
    families: Vec<&'a [Rule]>,
    optimize: Optimize<'a>,
    solver: &'a Solver,
}

impl<'a> Fuzzer<'a> {
    /// The functions hold the patterns of `rules`, among other things.
    pub fn new(rules: &'a [Rule], optimize: Optimize<'a>, solver: &'a Solver) -> Self {
        Self { families: rules.chunk_by(|a, b| a.name == b.name).collect(), optimize, solver }
    }

    /// The module that a seed gives.
    pub fn module(&self, seed: u64) -> String {
        generate::generate(seed, &self.families).to_string()
    }

    pub fn check(&self, text: &str) -> Result<Outcome, FuzzError> {
        let read =
            |text: &str| Module::parse(text.as_bytes(), "module").map(|mut module| module.read_described().0);
        let before = read(text).map_err(|error| FuzzError::Invalid(format!("{error}\n{text}")))?;
        let optimized = catch_unwind(AssertUnwindSafe(|| (self.optimize)(text)));
        let optimized = match optimized.unwrap_or_else(|_| Err("the optimizer panicked".to_owned())) {
            Ok(optimized) => optimized,
            Err(error) => return Ok(Outcome::Failed(error)),
        };
        let after = read(&optimized).unwrap_or_default();
        let ([before], [after]) = (&before[..], &after[..]) else {
            return Ok(Outcome::Failed(format!(
                "the result is no valid module of one function:\n{optimized}"
            )));
        };
        let pair = [before, after];
        if is_unchanged(pair) {
            return Ok(Outcome::Unchanged);
        }
        Ok(match test_pair(pair, self.solver)? {
            Verdict::Proved => Outcome::Proved,
            Verdict::Undecided(_) => Outcome::Tested,
            Verdict::Refuted(counterexample) => {
                Outcome::Miscompiled(format!("{counterexample}\n\n{optimized}"))
            }
        })
    }

    /// A small module that fails as the seed's does, with the fault in comments at its end.
    pub fn shrink(&self, seed: u64, outcome: Outcome) -> String {
        let mut smallest = outcome;
        let program = shrink::shrink(generate::generate(seed, &self.families), |candidate| {
            let outcome = self.check(&candidate.to_string()).ok();
            let same = outcome.filter(|outcome| discriminant(outcome) == discriminant(&smallest));
            same.map(|outcome| smallest = outcome).is_some()
        });
        let comments = smallest
            .fault()
            .unwrap_or_default()
            .lines()
            .map(|line| format!("; {line}").trim_end().to_owned());
        format!("{program}\n; Seed {seed}.\n{}\n", comments.collect::<Vec<_>>().join("\n"))
    }
}
