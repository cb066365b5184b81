//! The rule language: syntax, typing and loading. `docs/rule-language.md` defines it.
//!
//! A fold that is written in Rust can be neither proved nor replaced by a user. A rule is data, and `meaning` turns
//! its terms into operations for the matcher and the prover alike, so that what is proved is what runs.

mod crossing;
mod error;
mod expand;
mod heads;
mod lint;
mod loader;
mod meaning;
mod outline;
mod packed;
mod parse;
mod rule;
mod set;
mod source;
mod typing;

pub use error::RuleError;
pub use heads::{Head, Traits};
pub use loader::rule_files;
pub use meaning::{Interpreter, Operands, interpret};
pub use outline::{Outline, needed_head};
pub use rule::{ADDRESS_WIDTHS, Guard, Kind, Literal, Rule, Term, TypeVar};
pub use set::{RuleSet, Selection};

pub use crate::ir::Kinds;
