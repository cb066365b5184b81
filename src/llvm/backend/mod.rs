//! Runs LLVM's back end in memory, to learn what a form of a function costs.
//!
//! Every compile works on a copy, in a context of its own that prints nothing. So a trial leaves no trace in
//! the module, and several threads can compile at once.

mod excerpt;
mod machine;
mod measure;

pub use excerpt::{Excerpt, Lab, Snapshot};
pub use machine::Machine;
pub use measure::{Batch, Footprint, Measurement, Object, Weighting};
