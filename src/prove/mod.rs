//! Proofs of rules, and checks of optimized functions.

mod logic;
pub mod rules;

pub use logic::{Solver, SolverMissing};
pub use rules::quick_check;
