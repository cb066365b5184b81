//! Questions about rules and what they do: explanations, graphs, interactions and comparisons.

pub mod greedy;
pub mod witness;
