//! What LLVM knows of a value, beside its operation and operands.

use std::sync::Arc;

use super::ValueId;
use crate::ir::Int;

/// What an opaque value is, as far as moving it or what it reads goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
#[allow(dead_code, reason = "the C++ shim makes the values")]
pub enum Role {
    #[default]
    Fixed,
    Call,
    /// Floating-point arithmetic that is not modelled, which neither traps nor touches memory.
    Arithmetic,
    /// The same, with exactly two operands, which may change places.
    CommutativeArithmetic,
    /// The four plain accesses are neither volatile nor atomic, nor in a function that a sanitizer instruments.
    /// Their operands are LLVM's: an address; a value and an address; and for the intrinsics, the first three.
    Load,
    Store,
    /// `memset`.
    Fill,
    /// `memcpy` or `memmove`.
    Copy,
    /// `memcmp` or `bcmp`. Until it is folded, it counts as any other call.
    Compare,
    /// The start or end of a slot's lifetime.
    Lifetime,
    /// An `alloca` or the like, whose users may need this very value.
    Slot,
    Unreachable,
}

impl Role {
    pub fn is_access(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::Fill | Self::Copy)
    }
}

/// What a pointer is known to point at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pointee {
    /// The start of an `alloca` that runs once.
    Stack { size: u64 },
    /// The start of a global variable.
    Global { size: u64, is_constant: bool, contents: Option<Arc<[u8]>> },
    /// So many bytes from a global.
    Within(ValueId, i64),
    /// What a `noalias` argument points at.
    Unshared,
}

/// What attributes, metadata and the kind of an instruction promise.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// Neither poison nor undef.
    pub noundef: bool,
    /// Poison, or within this inclusive range, which may wrap. `nonnull` is the range from 1 to -1.
    pub range: Option<Box<(Int, Int)>>,
    /// Poison, or has this many low zero bits.
    pub align_log2: u8,
    /// Poison, or a float in none of these classes.
    pub excluded_classes: u16,
    /// A bit for each of the first 32 operands where poison or undef is undefined behaviour.
    pub noundef_operands: u32,
    /// Likewise, where a null pointer counts as poison.
    pub nonnull_operands: u32,
    /// Execution may not reach the next instruction.
    pub may_not_return: bool,
    /// An exception pad: only phis may come before it.
    pub is_pad: bool,
    pub role: Role,
    pub pointee: Option<Box<Pointee>>,
    pub may_read: bool,
    /// Or free memory, or synchronize with another thread.
    pub may_write: bool,
    /// A call that writes only through its arguments, or that returns an object of its own.
    pub spares_some_memory: bool,
    /// Of the address of a plain access.
    pub access_align_log2: u8,
    /// A load whose metadata makes some values poison.
    pub is_restricted: bool,
    /// A branch that a profile says something about.
    pub has_weights: bool,
    /// Equal for calls that differ only in their local operands. Zero if two must never become one.
    pub call_key: u32,
}
