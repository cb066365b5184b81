//! The library: optimizes whole modules.
//!
//! The command, the plugin and users' programs must give one result for one set of options. So each of them fills in
//! `Options` and calls an `Optimizer`, which reads functions, hands them to the engine and writes them back.
//!
//! Functions are optimized apart from each other and written back in module order, so the number of threads changes
//! no output.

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
