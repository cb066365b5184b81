//! Optimizes one function, and turns a fault of the engine into a failure.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::ir::Function;
use crate::llvm;
use crate::passes::Stats;
use crate::verify::SolverMissing;

pub struct Success {
    /// `None` if nothing changed.
    pub function: Option<Function>,
    pub stats: Stats,
}

/// Why a function stays as it was.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("internal error: {0}")]
    Internal(String),
    #[error("MISCOMPILATION CAUGHT: the optimized function behaves differently\n{0}")]
    Refuted(String),
    #[error("{0}")]
    Undecided(String),
    #[error(transparent)]
    NoSolver(#[from] SolverMissing),
}

/// Never panics.
pub fn attempt(
    mut function: Function,
    edit: impl FnOnce(&mut Function) -> Stats,
) -> Result<Success, Failure> {
    guarded(|| {
        let stats = edit(&mut function);
        if !stats.changed() {
            return Ok(Success { function: None, stats });
        }
        llvm::check(&function).map_err(Failure::Internal)?;
        Ok(Success { function: Some(function), stats })
    })
}

pub fn guarded<T>(job: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Failure::Internal(message.to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::{Engine, Settings};

    #[test]
    fn a_panic_in_the_engine_becomes_a_failure() {
        let mut without_terminator = Function::default();
        without_terminator.add_block();
        let outcome =
            attempt(without_terminator, |function| Engine::new(Settings::default()).optimize(function));
        assert!(matches!(outcome, Err(Failure::Internal(message)) if message.contains("terminator")));
    }
}
