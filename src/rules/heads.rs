//! The kinds of value that a pattern can ask for, as bits of a word.

use serde::{Deserialize, Serialize};

use super::rule::Kind;
use crate::ir::{Checked, Op};

/// What a shape is at its top, or what kind of value a class is, as a number below 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head(pub u8);

impl Head {
    pub const COUNT: usize = 64;
    pub const BOOLEAN: Self = Self(54);
    pub const ZERO: Self = Self(55);
    pub const ONE: Self = Self(56);
    pub const ONES: Self = Self(57);
    pub const IN_RANGE: Self = Self(58);
    pub const HAS_BITS: Self = Self(59);
    pub const LACKS_BITS: Self = Self(60);
    pub const PHI: Self = Self(61);
    pub const CONSTANT: Self = Self(62);
    /// Every class has it, and a plain variable asks for nothing else.
    pub const ANY: Self = Self(63);

    pub fn of_op(op: Op) -> Self {
        use Op::*;
        const _: () = assert!(Checked::SMul as u8 + 48 < Head::BOOLEAN.0);
        Self(match op {
            Icmp(pred) => pred as u8,
            Overflows(checked) => 48 + checked as u8,
            Add => 10,
            Sub => 11,
            Mul => 12,
            UDiv => 13,
            SDiv => 14,
            URem => 15,
            SRem => 16,
            Shl => 17,
            LShr => 18,
            AShr => 19,
            And => 20,
            Or => 21,
            Xor => 22,
            Select => 23,
            Trunc => 24,
            ZExt => 25,
            SExt => 26,
            PtrToInt => 27,
            IntToPtr => 28,
            Gep => 29,
            UMin => 30,
            UMax => 31,
            SMin => 32,
            SMax => 33,
            Abs => 34,
            UCmp => 35,
            SCmp => 36,
            Ctpop => 37,
            Ctlz => 38,
            Cttz => 39,
            Bswap => 40,
            BitReverse => 41,
            Fshl => 42,
            Fshr => 43,
            UAddSat => 44,
            USubSat => 45,
            SAddSat => 46,
            SSubSat => 47,
            Phi => Self::PHI.0,
            _ => Self::ANY.0,
        })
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

    pub fn bit(self) -> u64 {
        1 << self.0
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
