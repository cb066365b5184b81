//! Regions, their e-graphs, matching and extraction.
//!
//! Opposite folds block each other when each must be chosen on the spot. An e-graph keeps both results, and a cost
//! model chooses afterwards. A whole function would make too large a graph, so each graph holds one small region.
//!
//! LLVM's folds only refine, while a class claims equality. A region therefore assumes that its root is not poison,
//! and extraction accepts only the forms that stay right without that. `docs/design.md` has the argument.

mod bit_set;
mod cases;
mod chains;
mod constraints;
mod cost;
pub mod extract;
pub mod graph;
pub mod greedy;
mod guards;
mod index;
mod instantiate;
mod limits;
pub mod lower;
pub mod matcher;
mod paths;
pub mod plan;
mod propagate;
mod reason;
pub mod region;
pub mod samples;
mod screen;
mod search;
pub mod shapes;
mod sums;
mod truth_tables;
mod watch;
mod worlds;

pub use cost::{Cost, CostModel, InstructionCount, Operation};
pub use index::RuleIndex;
pub use limits::Limits;
pub use search::{LimitsHit, Outcome, Search, Stepper, Verdict};
pub use watch::Watcher;
