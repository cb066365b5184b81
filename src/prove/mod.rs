//! Proofs of rules, and checks of optimized functions.

mod functions;
mod logic;
pub mod rules;

pub use functions::{Subject, Verdict, test_pair, verify, verify_pair};
pub use logic::{Solver, SolverMissing};
pub use rules::quick_check;
