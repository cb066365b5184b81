//! Reads and writes LLVM modules. The only place with inkwell, C++ and `unsafe`.
//!
//! The private `unsafe fn`s here share one contract: each pointer is a live LLVM object of the kind
//! that its name says, from the module at hand.

mod check;
mod ffi;
mod functions;
mod kinds;
mod module;
mod read;
mod types;
mod write;

pub use check::check;
pub use functions::{Definition, Functions, Origin};
pub use module::{Module, ParseError, parse_functions};
