//! An equality-saturation optimizer for LLVM IR.

mod api;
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

pub use api::*;
