//! Proofs of rules, and checks of optimized functions.

mod functions;
pub mod fuzz;
pub mod logic;
pub mod rules;

pub use functions::{ModuleChanges, Verdict, is_unchanged, verify, verify_pair, verify_pair_briefly};
pub use logic::{Solver, SolverMissing};
pub use rules::admit;
