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

mod analysis;
mod api;
mod bounded;
mod cache;
#[doc(hidden)]
pub mod cli;
mod egraph;
mod hash;
mod ir;
mod llvm;
mod passes;
mod plugin;
mod rules;
mod search;
#[cfg(test)]
mod tests;
mod verify;
mod workbench;

pub use api::{
    CostFunction, CostKind, Effort, Error, Instruction, Module, Optimizer, Options, ParseError, Report,
    SearchLimits, Strategy,
};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
