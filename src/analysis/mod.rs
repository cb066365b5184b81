//! What is known about values: bits, ranges, classes of floats and linear constraints.
//!
//! A fold is often right only for some values, and every rule and step needs to know which. So all facts are worked
//! out here, with one transfer function for each operation, and the e-graph and the steps share them.
//!
//! A fact means "poison, or this holds", and it holds for every reading of an undef. A query that meets a limit knows
//! less, so a limit can lose a fold but cannot allow a wrong one. `docs/facts.md` lists the facts.

mod backward;
pub mod conditions;
mod domain;
mod flags;
pub mod float;
mod forward;
pub mod linear;
pub mod memory;
#[cfg(test)]
mod tests;
mod values;

pub use backward::backward;
pub use domain::{Facts, low_bits, smear};
pub use flags::{is_total, proven_flags};
pub use forward::{decide, forward};
pub use values::ValueFacts;
