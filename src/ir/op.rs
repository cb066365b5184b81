//! Operations, predicates and poison flags.

use std::fmt;

use serde::{Deserialize, Serialize};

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
        /// attributes, metadata, fast-math flags. It can be dropped but never set.
        const ANNOTATED = 1 << 8;
    }
}

impl Flags {
    /// The spelling of each flag in rule files.
    pub const NAMES: [(&'static str, Self); 8] = [
        ("inbounds", Self::INBOUNDS),
        ("nuw", Self::NUW),
        ("nsw", Self::NSW),
        ("exact", Self::EXACT),
        ("disjoint", Self::DISJOINT),
        ("nneg", Self::NNEG),
        ("samesign", Self::SAMESIGN),
        ("edge-poison", Self::EDGE_POISON),
    ];

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMES.into_iter().filter(move |&(_, flag)| self.contains(flag)).map(|(name, _)| name)
    }
}

/// What a value is. Operands come in LLVM's order unless a variant says otherwise.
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
    /// A constant that `Constant` cannot hold: a global, a float, a constant expression.
    Symbol,
}

impl Op {
    /// The operations that work lane by lane, with their spelling in rule files.
    pub const LANEWISE: [(&'static str, Self); 54] = [
        ("add", Self::Add),
        ("sub", Self::Sub),
        ("mul", Self::Mul),
        ("udiv", Self::UDiv),
        ("sdiv", Self::SDiv),
        ("urem", Self::URem),
        ("srem", Self::SRem),
        ("shl", Self::Shl),
        ("lshr", Self::LShr),
        ("ashr", Self::AShr),
        ("and", Self::And),
        ("or", Self::Or),
        ("xor", Self::Xor),
        ("eq", Self::Icmp(Pred::Eq)),
        ("ne", Self::Icmp(Pred::Ne)),
        ("ult", Self::Icmp(Pred::Ult)),
        ("ule", Self::Icmp(Pred::Ule)),
        ("ugt", Self::Icmp(Pred::Ugt)),
        ("uge", Self::Icmp(Pred::Uge)),
        ("slt", Self::Icmp(Pred::Slt)),
        ("sle", Self::Icmp(Pred::Sle)),
        ("sgt", Self::Icmp(Pred::Sgt)),
        ("sge", Self::Icmp(Pred::Sge)),
        ("select", Self::Select),
        ("trunc", Self::Trunc),
        ("zext", Self::ZExt),
        ("sext", Self::SExt),
        ("ptrtoint", Self::PtrToInt),
        ("inttoptr", Self::IntToPtr),
        ("gep", Self::Gep),
        ("umin", Self::UMin),
        ("umax", Self::UMax),
        ("smin", Self::SMin),
        ("smax", Self::SMax),
        ("abs", Self::Abs),
        ("ucmp", Self::UCmp),
        ("scmp", Self::SCmp),
        ("ctpop", Self::Ctpop),
        ("ctlz", Self::Ctlz),
        ("cttz", Self::Cttz),
        ("bswap", Self::Bswap),
        ("bitreverse", Self::BitReverse),
        ("fshl", Self::Fshl),
        ("fshr", Self::Fshr),
        ("uadd.sat", Self::UAddSat),
        ("usub.sat", Self::USubSat),
        ("sadd.sat", Self::SAddSat),
        ("ssub.sat", Self::SSubSat),
        ("uadd.overflow", Self::Overflows(Checked::UAdd)),
        ("sadd.overflow", Self::Overflows(Checked::SAdd)),
        ("usub.overflow", Self::Overflows(Checked::USub)),
        ("ssub.overflow", Self::Overflows(Checked::SSub)),
        ("umul.overflow", Self::Overflows(Checked::UMul)),
        ("smul.overflow", Self::Overflows(Checked::SMul)),
    ];

    /// Each lane of the result depends on that lane of the operands alone.
    pub fn is_lanewise(self) -> bool {
        self < Self::WithOverflow(Checked::UAdd)
    }

    /// An instruction without side effects, which may go when nothing uses it.
    pub fn is_pure(self) -> bool {
        self < Self::Assume
    }

    /// The operation that a function holds for it.
    pub fn as_instruction(self) -> Self {
        if let Self::Overflows(checked) = self { Self::WithOverflow(checked) } else { self }
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Xor)
    }

    pub fn is_cast(self) -> bool {
        matches!(self, Self::Trunc | Self::ZExt | Self::SExt | Self::PtrToInt | Self::IntToPtr)
    }

    pub fn is_commutative(self) -> bool {
        use Op::*;
        match self {
            Icmp(pred) => pred.is_equality(),
            Overflows(checked) | WithOverflow(checked) => checked.parts().0 != Sub,
            _ => matches!(self, Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax | UAddSat | SAddSat),
        }
    }

    /// The operand count of a lane-wise operation; a GEP of one step has three.
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Select | Gep | Fshl | Fshr => 3,
            Abs | Ctpop | Ctlz | Cttz | Bswap | BitReverse => 1,
            _ if self.is_cast() => 1,
            _ => 2,
        }
    }

    /// The flags that the operation can carry, `ANNOTATED` aside.
    pub fn allowed_flags(self) -> Flags {
        use Op::*;
        match self {
            Add | Sub | Mul | Shl | Trunc => Flags::NUW | Flags::NSW,
            UDiv | SDiv | LShr | AShr => Flags::EXACT,
            Or => Flags::DISJOINT,
            ZExt => Flags::NNEG,
            Icmp(_) => Flags::SAMESIGN,
            Gep => Flags::NUW | Flags::NSW | Flags::INBOUNDS,
            Abs | Ctlz | Cttz => Flags::EDGE_POISON,
            _ => Flags::empty(),
        }
    }
}

/// The rule-file spelling of a lane-wise operation, and LLVM's of the rest.
impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (Self::LANEWISE.iter().find(|(_, op)| op == self), self) {
            (Some((name, _)), _) => f.write_str(name),
            (_, Self::WithOverflow(checked)) => {
                write!(f, "{}.with.overflow", format!("{checked:?}").to_lowercase())
            }
            (_, Self::ExtractValue(_)) => f.write_str("extractvalue"),
            (_, Self::Shuffle) => f.write_str("shufflevector"),
            (_, Self::Branch) => f.write_str("br"),
            (_, Self::Return) => f.write_str("ret"),
            _ => f.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}
