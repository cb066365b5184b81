//! The rule language: syntax, typing and loading. `docs/rule-language.md` defines it.

mod error;
mod expand;
mod lint;
mod parse;
mod rule;
mod set;
mod source;
mod typing;

pub use error::RuleError;
pub use rule::{Constraint, Guard, Kind, Kinds, Literal, Rule, Term, TypeVar};
pub use set::{RuleSet, Selection};
