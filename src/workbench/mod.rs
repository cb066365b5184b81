//! Questions about rules and what they do: explanations, graphs, interactions and comparisons.
//!
//! People who write folds need to see why one fired, which ones fight, and which are missing. These tools watch the
//! real engine or search its regions again, so they keep no second copy of its logic. None of them changes what the
//! optimizer does.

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
