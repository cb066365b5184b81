//! Operations, predicates and poison flags.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{FloatOp, Format, Int, Short, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Pred {
    Eq,
    Ne,
    Ult,
    Ule,
    Ugt,
    Uge,
    Slt,
    Sle,
    Sgt,
    Sge,
}

impl Pred {
    /// The predicate that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> Self {
        use Pred::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][self as usize]
    }

    pub fn inverse(self) -> Self {
        use Pred::*;
        [Ne, Eq, Uge, Ugt, Ule, Ult, Sge, Sgt, Sle, Slt][self as usize]
    }

    /// The same order with the other signedness. Equalities stay.
    pub fn other_signedness(self) -> Self {
        use Pred::*;
        [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge][self as usize]
    }

    /// Whether `other` holds of any two operands that this holds of.
    pub fn implies(self, other: Self) -> bool {
        self == other
            || (self.is_strict() && (other == Self::Ne || other == self.swapped().inverse()))
            || (self == Self::Eq && other != Self::Ne && !other.is_strict())
    }

    pub fn is_signed(self) -> bool {
        self >= Self::Slt
    }

    pub fn is_equality(self) -> bool {
        self <= Self::Ne
    }

    pub fn is_strict(self) -> bool {
        matches!(self, Self::Ult | Self::Ugt | Self::Slt | Self::Sgt)
    }

    pub fn is_greater(self) -> bool {
        matches!(self, Self::Ugt | Self::Uge | Self::Sgt | Self::Sge)
    }
}

/// The arithmetic of a `with.overflow` intrinsic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Checked {
    UAdd,
    SAdd,
    USub,
    SSub,
    UMul,
    SMul,
}

impl Checked {
    /// The wrapping operation, and the flag that it breaks on overflow.
    pub fn parts(self) -> (Op, Flags) {
        let op = [Op::Add, Op::Sub, Op::Mul][self as usize / 2];
        (op, [Flags::NUW, Flags::NSW][self as usize % 2])
    }

    /// The lane-wise operation that gives a field of the result.
    pub fn field(self, field: u8) -> Op {
        if field == 0 { self.parts().0 } else { Op::Overflows(self) }
    }
}

/// How a reduction puts lanes together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reduction {
    Add,
    Mul,
    And,
    Or,
    Xor,
    UMin,
    UMax,
    SMin,
    SMax,
}

impl Reduction {
    pub const ALL: [Self; 9] = {
        use Reduction::*;
        [Add, Mul, And, Or, Xor, UMin, UMax, SMin, SMax]
    };

    pub fn op(self) -> Op {
        use Op::*;
        [Add, Mul, And, Or, Xor, UMin, UMax, SMin, SMax][self as usize]
    }

    pub fn by(op: Op) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.op() == op)
    }
}

bitflags::bitflags! {
    /// Promises whose breach makes a result poison.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
    pub struct Flags: u16 {
        const NUW = 1;
        /// On a GEP, `nusw`.
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        /// Always comes with `NSW`.
        const INBOUNDS = 1 << 6;
        /// The `i1` argument of `abs`, `ctlz` and `cttz`: the minimum, or zero, gives poison.
        const EDGE_POISON = 1 << 7;
        /// Anything else that can make a pure instruction poison or undefined behaviour: call
        /// attributes and metadata. It can be dropped but never set.
        const ANNOTATED = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        /// No promise but a licence: the instruction may flip the sign of a zero operand.
        const NSZ = 1 << 11;
    }
}

impl Flags {
    pub const FAST_MATH: Self = Self::NNAN.union(Self::NINF).union(Self::NSZ);
    /// The spelling of each flag in rule files.
    pub const NAMES: [(&'static str, Self); 11] = [
        ("inbounds", Self::INBOUNDS),
        ("nuw", Self::NUW),
        ("nsw", Self::NSW),
        ("exact", Self::EXACT),
        ("disjoint", Self::DISJOINT),
        ("nneg", Self::NNEG),
        ("samesign", Self::SAMESIGN),
        ("edge-poison", Self::EDGE_POISON),
        ("nnan", Self::NNAN),
        ("ninf", Self::NINF),
        ("nsz", Self::NSZ),
    ];

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMES.into_iter().filter(move |&(_, flag)| self.contains(flag)).map(|(name, _)| name)
    }
}

/// What a value is. Operands come in LLVM's order unless a variant says otherwise.
///
/// The synthesis cache hashes it, so new variants go last. `table.rs` has the properties of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Op {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    Icmp(Pred),
    Select,
    Trunc,
    ZExt,
    SExt,
    PtrToInt,
    IntToPtr,
    /// A base, then a pair of index and constant scale in bytes for each step. All have the result's
    /// lanes, and scales have its width. A struct field is its offset at scale 1; zero steps are left out.
    Gep,
    UMin,
    UMax,
    SMin,
    SMax,
    Abs,
    UCmp,
    SCmp,
    Ctpop,
    Ctlz,
    Cttz,
    Bswap,
    BitReverse,
    Fshl,
    Fshr,
    UAddSat,
    USubSat,
    SAddSat,
    SSubSat,
    /// The overflow bit alone. Only rules and e-graphs hold it; functions use the next two.
    Overflows(Checked),
    WithOverflow(Checked),
    /// Field 0 or 1 of a `WithOverflow`.
    ExtractValue(u8),
    /// One operand for each of its block's predecessors, in their order.
    Phi,
    Freeze,
    BitCast,
    ExtractElement,
    InsertElement,
    /// The third operand is the mask, a constant vector of `i32`.
    Shuffle,
    /// An `llvm.assume` without operand bundles.
    Assume,
    /// With a condition, the successors are the true and the false one.
    Branch,
    /// The condition, then the case values. The successors are the default, then the cases.
    Switch,
    Return,
    /// Any other instruction. Its operands are those that are instructions or arguments.
    Opaque,
    Argument,
    Constant,
    /// A constant that `Constant` cannot hold: a global or a constant expression.
    Symbol,
    Float(FloatOp, Short),
    /// An `llvm.vector.reduce` of integers.
    Reduce(Reduction),
    /// A state of memory, a pointer and a constant offset in bytes. Only rules and e-graphs hold it and the next; in a
    /// function they are opaque.
    Load,
    /// The same three and a value. The result is the state afterwards.
    Store,
}

impl Op {
    pub const fn float(op: FloatOp) -> Self {
        Self::Float(op, Short::Half)
    }

    /// The operation as the table and rules have it: for any format, and without its parameter.
    #[inline]
    pub fn generic(self) -> Self {
        match self {
            Self::Float(FloatOp::Compare(_), _) => Self::float(FloatOp::Compare(0)),
            Self::Float(FloatOp::IsClass(_), _) => Self::float(FloatOp::IsClass(0)),
            Self::Float(op, _) => Self::float(op),
            Self::ExtractValue(_) => Self::ExtractValue(0),
            _ => self,
        }
    }

    /// The operation for a result and a first operand of these types.
    pub fn typed(self, result: Type, operand: Type) -> Self {
        let is_bfloat = [result, operand].iter().any(|ty| ty.format() == Some(Format::BFloat));
        match self {
            Self::Float(op, _) => Self::Float(op, if is_bfloat { Short::BFloat } else { Short::Half }),
            _ => self,
        }
    }

    /// The predicate of an `fcmp` or the mask of an `is.fpclass`. A rule has it as a last, constant operand.
    pub fn parameter(self) -> Option<Int> {
        match self {
            Self::Float(FloatOp::Compare(outcomes), _) => Some(Int::new(4, outcomes.into())),
            Self::Float(FloatOp::IsClass(classes), _) => Some(Int::new(10, classes.into())),
            _ => None,
        }
    }

    pub fn with_parameter(self, bits: u32) -> Self {
        match self {
            Self::Float(FloatOp::Compare(_), short) => Self::Float(FloatOp::Compare(bits as u8), short),
            Self::Float(FloatOp::IsClass(_), short) => Self::Float(FloatOp::IsClass(bits as u16), short),
            _ => self,
        }
    }

    /// The operation that gives the same result with its first two operands exchanged.
    pub fn swapped(self) -> Option<Self> {
        match self {
            Self::Icmp(pred) => Some(Self::Icmp(pred.swapped())),
            Self::Float(FloatOp::Compare(outcomes), _) => {
                Some(self.with_parameter(super::outcome::swapped(outcomes).into()))
            }
            _ => self.is_commutative().then_some(self),
        }
    }

    /// The operation that a function holds for it.
    pub fn as_instruction(self) -> Self {
        match self {
            Self::Overflows(checked) => Self::WithOverflow(checked),
            Self::Float(FloatOp::ToBits | FloatOp::FromBits, _) => Self::BitCast,
            Self::Load | Self::Store => Self::Opaque,
            _ => self,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(..))
    }

    /// It chooses the sign and payload of a NaN result, so two runs of it need not agree.
    pub fn chooses_nan(self) -> bool {
        matches!(self, Self::Float(op, _) if op.chooses_nan())
    }

    /// The operand that must be a constant, if the operation moves lanes or touches memory: a mask or an offset.
    pub fn constant_operand(self) -> Option<usize> {
        matches!(self, Self::Shuffle | Self::Load | Self::Store).then_some(2)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    /// Even without flags, some operands make it poison or undefined behaviour.
    pub fn is_partial(self) -> bool {
        self.is_shift()
            || self.is_division()
            || matches!(self, Self::Float(FloatOp::ToSigned | FloatOp::ToUnsigned, _))
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Xor)
    }

    /// Between integers and pointers.
    pub fn is_cast(self) -> bool {
        matches!(self, Self::Trunc | Self::ZExt | Self::SExt | Self::PtrToInt | Self::IntToPtr)
    }
}

/// The spelling in rule files, which for most is LLVM's.
impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.row().name)
    }
}
