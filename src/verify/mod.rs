//! Proofs of rules, and checks of optimized functions.
//!
//! A wrong fold is silent, and can hide at one width or behind one flag. So `rules` proves each rule, `functions`
//! checks one result against its input, and `fuzz` tests the engine between the two. All rest on `ir::semantics`.
//! None calls a result proved that it only sampled.

mod functions;
pub mod fuzz;
pub mod logic;
pub mod rules;

pub use functions::{ModuleChanges, Verdict, is_unchanged, verify, verify_pair, verify_pair_briefly};
pub use logic::{Solver, SolverMissing};
pub use rules::admit;
