//! Questions about rules and what they do: explanations, graphs, interactions and comparisons.

pub mod explain;
pub mod graph;
pub mod greedy;
pub mod loops;
pub mod witness;
