//! Questions about rules and what they do: explanations, graphs, interactions and comparisons.

pub mod compare;
pub mod explain;
pub mod graph;
pub mod greedy;
pub mod import;
pub mod loops;
pub mod overlaps;
pub mod redundant;
pub mod sites;
pub mod witness;
