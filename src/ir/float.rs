//! Floating-point formats, classes and operations. A float's value is held as its bits.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
}

impl Format {
    pub const ALL: [Self; 4] = [Self::Half, Self::BFloat, Self::Single, Self::Double];

    pub fn name(self) -> &'static str {
        ["half", "bfloat", "float", "double"][self as usize]
    }

    pub fn width(self) -> u32 {
        [16, 16, 32, 64][self as usize]
    }

    /// The stored bits of the significand.
    pub fn mantissa(self) -> u32 {
        [10, 7, 23, 52][self as usize]
    }

    pub fn bias(self) -> i32 {
        (1 << (self.width() - self.mantissa() - 2)) - 1
    }

    pub fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// The least magnitude that is not subnormal.
    pub fn least_normal(self) -> u64 {
        1 << self.mantissa()
    }

    pub fn infinity(self) -> u64 {
        self.sign() - self.least_normal()
    }

    /// Quiet, and without a payload.
    pub fn preferred_nan(self) -> u64 {
        self.infinity() | self.least_normal() >> 1
    }

    pub fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign() > self.infinity()
    }

    /// The least and greatest magnitude of each class, with its bit for a positive and for a negative value.
    pub fn classes(self) -> [(u64, u64, [u16; 2]); 6] {
        let (normal, infinity, quiet) = (self.least_normal(), self.infinity(), self.preferred_nan());
        [
            (0, 0, [class::POSITIVE_ZERO, class::NEGATIVE_ZERO]),
            (1, normal - 1, [1 << 7, 1 << 4]),
            (normal, infinity - 1, [1 << 8, 1 << 3]),
            (infinity, infinity, [1 << 9, 1 << 2]),
            (infinity + 1, quiet - 1, [class::SIGNALLING; 2]),
            (quiet, self.sign() - 1, [class::QUIET; 2]),
        ]
    }
}

/// The masks of `llvm.is.fpclass` and `nofpclass`.
pub mod class {
    pub const SIGNALLING: u16 = 1;
    pub const QUIET: u16 = 2;
    pub const NAN: u16 = SIGNALLING | QUIET;
    pub const INFINITE: u16 = 1 << 2 | 1 << 9;
    pub const SUBNORMAL: u16 = 1 << 4 | 1 << 7;
    pub const NEGATIVE_ZERO: u16 = 1 << 5;
    pub const POSITIVE_ZERO: u16 = 1 << 6;
    pub const ZERO: u16 = NEGATIVE_ZERO | POSITIVE_ZERO;
    pub const ALL: u16 = 0x3ff;
}

/// The four ways in which two floats can compare. An `fcmp` predicate is the set of those that make it true.
pub mod outcome {
    pub const EQUAL: u8 = 1;
    pub const GREATER: u8 = 2;
    pub const LESS: u8 = 4;
    pub const UNORDERED: u8 = 8;
    pub const ALL: u8 = 15;
    /// By predicate.
    pub const NAMES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule",
        "une", "true",
    ];

    pub fn swapped(outcomes: u8) -> u8 {
        outcomes & (EQUAL | UNORDERED) | (outcomes & GREATER) << 1 | (outcomes & LESS) >> 1
    }
}

/// The format that 16 bits stand for in an operation. Any other follows from its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Short {
    Half,
    BFloat,
}

impl Short {
    pub fn format(self, width: u32) -> Format {
        match (width, self) {
            (16, Self::Half) => Format::Half,
            (16, Self::BFloat) => Format::BFloat,
            (32, _) => Format::Single,
            _ => Format::Double,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Neg,
    Abs,
    CopySign,
    Sqrt,
    Fma,
    MinNum,
    MaxNum,
    Minimum,
    Maximum,
    MinimumNum,
    MaximumNum,
    Floor,
    Ceil,
    Trunc,
    Rint,
    NearbyInt,
    Round,
    RoundEven,
    Ldexp,
    Extend,
    Narrow,
    ToUnsigned,
    ToSigned,
    ToUnsignedSat,
    ToSignedSat,
    FromUnsigned,
    FromSigned,
    /// A bitcast that keeps the lanes. Only rules and e-graphs hold these two; functions use `Op::BitCast`.
    ToBits,
    FromBits,
    /// With its `outcome`s.
    Compare(u8),
    /// With its `class`es.
    IsClass(u16),
}

impl FloatOp {
    pub fn chooses_nan(self) -> bool {
        use FloatOp::*;
        self.is_extreme()
            || self.rounds_to_integer()
            || matches!(self, Add | Sub | Mul | Div | Rem | Sqrt | Fma | Ldexp | Extend | Narrow)
    }

    pub fn is_extreme(self) -> bool {
        use FloatOp::*;
        matches!(self, MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum)
    }

    pub fn rounds_to_integer(self) -> bool {
        use FloatOp::*;
        matches!(self, Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven)
    }

    /// Whether the operand at a position is a float.
    pub fn takes_float(self, position: usize) -> bool {
        match self {
            Self::FromUnsigned | Self::FromSigned | Self::FromBits => false,
            Self::Ldexp | Self::IsClass(_) => position == 0,
            Self::Compare(_) => position < 2,
            _ => true,
        }
    }

    pub fn gives_float(self) -> bool {
        use FloatOp::*;
        self.chooses_nan() || matches!(self, Neg | Abs | CopySign | FromUnsigned | FromSigned | FromBits)
    }
}
