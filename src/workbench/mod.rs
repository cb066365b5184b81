//! Questions about rules and what they do: explanations, graphs, interactions and comparisons.

pub mod compare;
pub mod explain;
pub mod gaps;
pub mod graph;
mod html;
pub mod import;
pub mod kit;
mod listing;
pub mod loops;
pub mod mine;
pub mod missed;
pub mod opt;
pub mod overlaps;
pub mod pair;
pub mod redundant;
mod shape;
pub mod shards;
pub mod sites;
pub mod witness;
