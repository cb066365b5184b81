//! An owned, `Send` form of a function, and the meaning of each operation.
//!
//! An LLVM context is for one thread and cannot undo a change, so the engine works on this copy. What it does not
//! model stays in it as an opaque instruction.
//!
//! `table` has one row for each operation, and `semantics` one definition. Folding, the prover and the fuzzer all use
//! that definition, so none of them can read an operation in its own way.

mod cfg;
mod constant;
pub mod evaluate;
mod expression;
mod float;
mod function;
pub mod identities;
mod int;
mod interval;
mod layout;
mod op;
mod print;
pub mod semantics;
mod table;
mod types;

pub use cfg::Cfg;
pub use constant::{Constant, Lane};
pub use expression::{Expression, Node, NodeId};
pub use float::{FloatOp, Format, Short, class, outcome};
pub use function::{
    Attributes, Block, BlockId, Change, EdgeEdit, Function, Location, Operands, Pointee, Profile, Role,
    Value, ValueId,
};
pub use int::Int;
pub use interval::Interval;
pub use layout::Layout;
pub use op::{Checked, Flags, Op, Pred, Reduction};
pub use print::{mangled, spell};
pub use table::{Count, Element, Kinds, Port, Slot, Spelling, Widths};
pub use types::{Scalar, Type};
