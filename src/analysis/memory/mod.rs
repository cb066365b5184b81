//! What memory holds.
//!
//! A load can go if an earlier access has left its value, and a store if nothing can read what it writes. Both are
//! found by walking from the access over a bounded number of instructions, and asking of each whether it may touch the
//! same bytes. Whatever is not a plain access may touch any memory that has escaped, so volatile and atomic accesses
//! and calls keep their order.

mod aliases;
mod spans;
mod walks;

pub use aliases::Aliases;
pub use spans::{Span, Table, contents, object_of, pointee};
pub use walks::Source;
