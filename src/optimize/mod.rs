//! The driver: rounds of engine steps and regions over one function.

mod dead;
mod editor;
mod engine;
mod numbering;
mod stats;

pub use editor::{Editor, Step};
pub use engine::{Effort, Engine, Settings};
pub use stats::Stats;
