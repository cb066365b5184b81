//! Regions, their e-graphs, matching and extraction.

mod cost;

pub use cost::{Cost, CostModel, InstructionCount, Operation};
