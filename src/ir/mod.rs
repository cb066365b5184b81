//! An owned, `Send` form of a function, and the meaning of each operation.

mod cfg;
mod constant;
pub mod evaluate;
mod function;
mod int;
mod layout;
mod op;
mod print;
pub mod semantics;
mod types;

pub use cfg::Cfg;
pub use constant::{Constant, Lane};
pub use function::{BlockId, Change, Function, Location, Operands, Profile, Role, ValueId};
pub use int::Int;
pub use layout::Layout;
pub use op::{Checked, Flags, Op, Pred};
pub use types::{Scalar, Type};
