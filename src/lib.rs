//! An equality-saturation optimizer for LLVM IR.
//!
//! An [`Optimizer`] holds rules and [`Options`]. It takes a [`Module`] that clang or rustc wrote, and
//! leaves a smaller one that behaves the same.
//!
//! ```
//! let optimizer = eqopt::Optimizer::new(eqopt::Options::default())?;
//! let output = optimizer.optimize_text(
//!     "define i32 @f(i32 %x) {
//!        %unused = add i32 %x, 1
//!        ret i32 %x
//!      }",
//! )?;
//! assert!(!output.contains("add"));
//! # Ok::<(), eqopt::Error>(())
//! ```

#![warn(missing_docs)]

mod api;
mod bounded;
#[doc(hidden)]
pub mod cli;
mod facts;
mod hash;
mod ir;
mod llvm;
mod optimize;
mod plugin;
mod prove;
mod rules;
mod saturate;
mod synth;
#[cfg(test)]
mod tests;
mod workbench;

pub use api::{CostKind, Effort, Error, Module, Optimizer, Options, ParseError, Report, Strategy};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
