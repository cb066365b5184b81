//! The kinds of value that a pattern can ask for, as bits of a word.

use serde::{Deserialize, Serialize};

use super::rule::Kind;
use crate::ir::Op;

/// What a shape is at its top, or what kind of value a class is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head(pub u8);

impl Head {
    pub const BOOLEAN: Self = Self(0);
    pub const ZERO: Self = Self(1);
    pub const ONE: Self = Self(2);
    pub const ONES: Self = Self(3);
    pub const IN_RANGE: Self = Self(4);
    pub const HAS_BITS: Self = Self(5);
    pub const LACKS_BITS: Self = Self(6);
    pub const PHI: Self = Self(7);
    pub const CONSTANT: Self = Self(8);
    /// Every class has it, and a plain variable asks for nothing else.
    pub const ANY: Self = Self(9);
    const FIRST_OPERATION: u8 = 10;
    pub const COUNT: usize = Self::FIRST_OPERATION as usize + Op::COUNT;

    pub fn of_op(op: Op) -> Self {
        if op == Op::Phi { Self::PHI } else { Self(Self::FIRST_OPERATION + op.number() as u8) }
    }

    /// `None` for a term that is no operation.
    pub fn of_kind(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Apply(op, _) => Some(Self::of_op(op)),
            Kind::Phi => Some(Self::PHI),
            Kind::InRange => Some(Self::IN_RANGE),
            Kind::HasBits { negated } => Some(if negated { Self::LACKS_BITS } else { Self::HAS_BITS }),
            _ => None,
        }
    }

    /// Its place in a set of heads. A set only filters, so the later operations share places with the first.
    pub fn place(self) -> usize {
        const SHARED: u8 = 64 - Head::FIRST_OPERATION;
        usize::from(if self.0 < 64 { self.0 } else { (self.0 - 64) % SHARED + Self::FIRST_OPERATION })
    }

    pub fn bit(self) -> u64 {
        1 << self.place()
    }
}

/// Sets of heads: of a value, and of the operands of its shapes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Traits {
    pub heads: u64,
    pub below: u64,
}

impl Traits {
    /// Of an operand that is not there.
    pub const NOTHING: Self = Self { heads: 1 << Head::ANY.0, below: 0 };

    pub fn includes(self, other: Self) -> bool {
        other.heads & !self.heads | other.below & !self.below == 0
    }
}
