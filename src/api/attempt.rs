//! Optimizes one function, and decides whether the result may be kept.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::ir::Function;
use crate::llvm;
use crate::optimize::{Engine, Stats};
use crate::prove::{self, Solver, SolverMissing, Verdict};

pub struct Success {
    /// `None` if nothing changed.
    pub function: Option<Function>,
    pub stats: Stats,
    pub is_proved: bool,
}

/// Why a function stays as it was.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("internal error: {0}")]
    Internal(String),
    #[error("MISCOMPILATION CAUGHT: the optimized function behaves differently\n{0}")]
    Refuted(String),
    #[error(transparent)]
    NoSolver(#[from] SolverMissing),
}

/// With a solver, also checks the result against the original. Never panics.
pub fn attempt(engine: &Engine, solver: Option<&Solver>, mut function: Function) -> Result<Success, Failure> {
    guarded(|| {
        let original = solver.map(|solver| (function.clone(), solver));
        let stats = engine.optimize(&mut function);
        if !stats.changed() {
            return Ok(Success { function: None, stats, is_proved: false });
        }
        llvm::check(&function).map_err(Failure::Internal)?;
        match original.map(|(original, solver)| prove::verify(&original, &function, solver)).transpose()? {
            Some(Verdict::Refuted(example)) => Err(Failure::Refuted(example)),
            verdict => {
                Ok(Success { function: Some(function), stats, is_proved: verdict == Some(Verdict::Proved) })
            }
        }
    })
}

fn guarded<T>(job: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Failure::Internal(message.to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::optimize::Settings;

    #[test]
    fn a_panic_in_the_engine_becomes_a_failure() {
        let mut without_terminator = Function::default();
        without_terminator.add_block();
        let outcome = attempt(&Engine::new(Settings::default()), None, without_terminator);
        assert!(matches!(outcome, Err(Failure::Internal(message)) if message.contains("terminator")));
    }
}
