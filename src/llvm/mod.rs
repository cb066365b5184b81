//! Reads and writes LLVM modules. The only place with inkwell, C++ and `unsafe`.
//!
//! The private `unsafe fn`s here share one contract: each pointer is a live LLVM object of the kind
//! that its name says, from the module at hand.

pub mod backend;
mod check;
mod crash;
mod describe;
mod ffi;
mod functions;
pub mod host;
pub mod input;
mod kinds;
mod module;
mod read;
mod remarks;
mod stream;
mod target;
#[cfg(test)]
mod tests;
mod trial;
mod types;
mod write;

pub use check::check;
pub use crash::{catch_fatal_errors, exit_on_crash};
pub use describe::{Described, Detail, Global, Promises, Surroundings};
pub use functions::{Definition, Functions, Origin};
pub use module::{Module, ParseError, parse_functions};
pub use stream::Stream;
pub use target::{Metric, Target};

/// The version of LLVM that eqopt was built against.
pub const VERSION: &str = env!("EQOPT_LLVM_VERSION");
