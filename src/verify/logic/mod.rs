//! Bit-vector formulas, and the ways to decide them: trying inputs, splitting into cases that decision
//! diagrams settle, and an SMT solver.
//!
//! A solver is slow on wide products and may not be installed, while most formulas here have a structure that a
//! simpler method settles. Trying inputs proves a formula only if it tries them all, and a method that runs out of
//! work gives no answer.

mod alternation;
mod boundaries;
mod carries;
mod cases;
mod circuit;
mod diagram;
mod import;
mod integers;
mod lemmas;
mod polynomial;
mod propagate;
mod simulate;
mod smtlib;
mod solver;
mod term;
#[cfg(test)]
mod tests;

pub use alternation::{Choice, Game};
pub use boundaries::try_boundaries;
pub use cases::{Cases, for_each_selection};
pub use propagate::with_propagated;
pub use simulate::{Effort, simulate};
#[cfg(test)]
pub use smtlib::{model_request, parse_model};
pub use solver::{OUT_OF_WORK, Patience, Solver, SolverMissing};
pub use term::{Model, Term, Terms};

/// Whether some input makes a formula true.
#[derive(Debug)]
pub enum Answer {
    Found(Model),
    Impossible,
    Unknown(String),
}

/// Simulates first, which settles narrow formulas and most wrong ones sooner than a solver reads them.
pub fn search(
    terms: &Terms,
    goal: Term,
    effort: Effort,
    solver: Option<&Solver>,
) -> Result<Answer, SolverMissing> {
    match (simulate(terms, goal, effort), solver) {
        (Answer::Unknown(_), Some(solver)) => solver.solve(terms, goal, &[]),
        (answer, _) => Ok(answer),
    }
}
