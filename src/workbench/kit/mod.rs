//! What a patch to InstCombine needs, made from a rule: tests, a general proof, and a sketch of the code.

mod lit;
mod sketch;
mod variants;

pub use lit::lit_test;
pub use sketch::sketch;
pub use variants::{Variant, general_proof, variants};
