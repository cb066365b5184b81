//! The library: optimizes whole modules.

pub(crate) mod arguments;
mod attempt;
mod cost;
mod measured;
mod optimizer;
mod options;
pub(crate) mod plugin_options;
mod report;
mod schedule;
mod validate;
mod weights;

pub use cost::CostKind;
pub use optimizer::{Error, Optimizer};
pub use options::{Options, SearchLimits};
pub use report::Report;
pub(crate) use weights::Weights;
pub use weights::{CostFunction, Instruction};

pub(crate) use measured::BackEnd;
pub(crate) use report::MeasuredFunction;

pub use crate::egraph::greedy::Strategy;
pub use crate::llvm::{Module, ParseError};
pub use crate::passes::Effort;
