//! Proofs of rules, and checks of optimized functions.

mod functions;
pub mod fuzz;
pub mod logic;
pub mod rules;

pub use functions::{Verdict, is_unchanged, verify, verify_pair};
pub use logic::{Solver, SolverMissing};
pub use rules::admit;
