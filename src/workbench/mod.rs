//! Questions about rules and what they do: explanations, graphs, interactions and comparisons.

pub mod compare;
pub mod explain;
pub mod graph;
pub mod import;
mod listing;
pub mod loops;
pub mod mine;
pub mod overlaps;
pub mod redundant;
pub mod shards;
pub mod sites;
pub mod witness;
