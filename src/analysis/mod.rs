//! What is known about values: bits, ranges, classes of floats and linear constraints.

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
