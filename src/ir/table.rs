//! The table of operations: how each is spelled, typed and weighed.
//!
//! The rule parser, the printer, the reader and writer of LLVM's IR, the check of edited functions, the matcher's
//! index, the cost model and the fuzzer all read it. `semantics` gives the rows their meaning.

use serde::{Deserialize, Serialize};

use super::{Checked, Flags, FloatOp, Op, Pred, Reduction, Scalar, Short, Type};

pub struct Row {
    pub op: Op,
    /// In rule files.
    pub name: &'static str,
    pub spelling: Spelling,
    pub nature: Nature,
    /// Those that it can carry, `ANNOTATED` aside.
    pub flags: Flags,
    pub is_commutative: bool,
    /// Breaks ties between forms with as many instructions. An `add` weighs 8.
    pub weight: u32,
}

/// How LLVM writes an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// `name T a, b`
    Binary,
    /// `name T a to U`
    Cast,
    /// Any other instruction of that name.
    Plain,
    Named(&'static str),
    /// A call of `llvm.name`.
    Intrinsic,
    NamedIntrinsic(&'static str),
    /// No instruction performs it alone.
    Absent,
}

#[derive(Clone, Copy)]
pub enum Nature {
    /// Pure, and each lane of the result depends on that lane of the operands alone.
    Lanewise(Typing),
    /// Pure, and moves lanes or bytes. It gives the type of the result, then of each operand.
    Crossing(&'static [Port]),
    /// Without side effects, so it may go when nothing uses it.
    Pure,
    Effect,
    /// No instruction.
    Leaf,
}

bitflags::bitflags! {
    /// Kinds of lane type.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Kinds: u8 {
        const INT = 1;
        const PTR = 2;
        const FLOAT = 4;
        const MEMORY = 8;
    }
}

impl Kinds {
    /// Only all three together admit the types that are merely moved.
    pub const VALUE: Self = Self::INT.union(Self::PTR).union(Self::FLOAT);

    pub fn admit(self, scalar: Scalar) -> bool {
        self.contains(match scalar {
            Scalar::Int(_) => Self::INT,
            Scalar::Ptr { .. } => Self::PTR,
            Scalar::Float(_) => Self::FLOAT,
            Scalar::Checked(_) | Scalar::Other(_) | Scalar::Void => Self::VALUE,
            Scalar::Memory => Self::MEMORY,
        })
    }
}

/// The lane types of an operation. It has at most two, that of its result and one other.
#[derive(Clone, Copy)]
pub struct Typing {
    /// `None` for `i1`.
    pub result: Option<Kinds>,
    pub other: Kinds,
    pub operands: &'static [Slot],
    pub widths: Widths,
}

/// The type of an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Result,
    Other,
    Bool,
}

/// What the width of the result must be, beside that of the other type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Widths {
    Any,
    Narrower,
    Wider,
    SameWidth,
    EvenBytes,
    NotBool,
}

/// The type of an operand or the result of a crossing operation.
#[derive(Clone, Copy)]
pub struct Port(pub Element, pub Count);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    /// The same in each port that has it.
    Shared(Kinds),
    Own(Kinds),
    Mask,
    Address,
    /// As wide as the address.
    Offset,
}

/// How many lanes a type has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Count {
    Scalar,
    /// The same in each port that has this number.
    Vector(u8),
    Any,
}

impl Count {
    pub fn admits(self, lanes: u32) -> bool {
        self == Self::Any || (self == Self::Scalar) == (lanes == 0)
    }
}

impl Typing {
    /// Whether the lanes of these types fit.
    pub fn admits(&self, result: Type, operands: &[Type]) -> bool {
        let slots = self.operands.iter().zip(operands);
        let other = slots.clone().find(|(slot, _)| **slot == Slot::Other).map_or(result, |(_, &ty)| ty);
        let fits = |(slot, ty): (&Slot, &Type)| match slot {
            Slot::Result => ty.scalar == result.scalar,
            Slot::Other => ty.scalar == other.scalar && self.other.admit(ty.scalar),
            Slot::Bool => ty.is_bool(),
        };
        self.operands.len() == operands.len()
            && slots.clone().all(fits)
            && self.result.map_or(result.is_bool(), |kinds| kinds.admit(result.scalar))
            && match self.widths {
                Widths::Any => true,
                Widths::Narrower => result.width() < other.width(),
                Widths::Wider => result.width() > other.width(),
                Widths::SameWidth => result.width() == other.width(),
                Widths::EvenBytes => result.width().is_multiple_of(16),
                Widths::NotBool => result.width() > 1,
            }
    }
}

const INT: Kinds = Kinds::INT;
const PTR: Kinds = Kinds::PTR;
const FLOAT: Kinds = Kinds::FLOAT;

const fn typing(result: Option<Kinds>, other: Kinds, operands: &'static [Slot], widths: Widths) -> Nature {
    Nature::Lanewise(Typing { result, other, operands, widths })
}

const fn uniform(kinds: Kinds, operands: &'static [Slot]) -> Nature {
    typing(Some(kinds), kinds, operands, Widths::Any)
}

const fn test(of: Kinds, operands: &'static [Slot]) -> Nature {
    typing(None, of, operands, Widths::Any)
}

const fn cast(from: Kinds, to: Kinds, widths: Widths) -> Nature {
    typing(Some(to), from, &[Slot::Other], widths)
}

const INT1: Nature = uniform(INT, &[Slot::Result]);
const INT2: Nature = uniform(INT, &[Slot::Result; 2]);
const INT3: Nature = uniform(INT, &[Slot::Result; 3]);
const FLOAT1: Nature = uniform(FLOAT, &[Slot::Result]);
const FLOAT2: Nature = uniform(FLOAT, &[Slot::Result; 2]);
const FLOAT3: Nature = uniform(FLOAT, &[Slot::Result; 3]);
const SELECT: Nature = uniform(Kinds::VALUE, &[Slot::Bool, Slot::Result, Slot::Result]);
const COMPARE: Nature = test(INT.union(PTR), &[Slot::Other; 2]);
const OVERFLOW: Nature = test(INT, &[Slot::Other; 2]);
const FLOAT_COMPARE: Nature = test(FLOAT, &[Slot::Other; 2]);
const CLASS_TEST: Nature = test(FLOAT, &[Slot::Other]);
const BYTES: Nature = typing(Some(INT), INT, &[Slot::Result], Widths::EvenBytes);
const THREE_WAY: Nature = typing(Some(INT), INT, &[Slot::Other; 2], Widths::NotBool);
const SCALING: Nature = typing(Some(FLOAT), INT, &[Slot::Result, Slot::Other], Widths::Any);
/// Of one step.
const GEP: Nature = typing(Some(PTR), INT, &[Slot::Result, Slot::Other, Slot::Other], Widths::SameWidth);
const LANE: Element = Element::Shared(Kinds::VALUE);
const VECTOR: Port = Port(LANE, Count::Vector(0));
const INDEX: Port = Port(Element::Own(INT), Count::Scalar);
const NUMBERS: Port = Port(Element::Own(INT.union(FLOAT)), Count::Any);
const STATE: Port = Port(Element::Own(Kinds::MEMORY), Count::Scalar);
const ADDRESS: Port = Port(Element::Address, Count::Scalar);
const OFFSET: Port = Port(Element::Offset, Count::Scalar);
const EXTRACT: Nature = Nature::Crossing(&[Port(LANE, Count::Scalar), VECTOR, INDEX]);
const INSERT: Nature = Nature::Crossing(&[VECTOR, VECTOR, Port(LANE, Count::Scalar), INDEX]);
const SHUFFLE: Nature =
    Nature::Crossing(&[Port(LANE, Count::Vector(1)), VECTOR, VECTOR, Port(Element::Mask, Count::Vector(1))]);
const REDUCE: Nature = Nature::Crossing(&[
    Port(Element::Shared(INT), Count::Scalar),
    Port(Element::Shared(INT), Count::Vector(0)),
]);
const REGROUP: Nature = Nature::Crossing(&[NUMBERS, NUMBERS]);
const LOAD: Nature = Nature::Crossing(&[Port(LANE, Count::Any), STATE, ADDRESS, OFFSET]);
const STORE: Nature = Nature::Crossing(&[STATE, STATE, ADDRESS, OFFSET, Port(LANE, Count::Any)]);
const PURE: Nature = Nature::Pure;
const EFFECT: Nature = Nature::Effect;
const LEAF: Nature = Nature::Leaf;

const NO_FLAGS: Flags = Flags::empty();
const WRAP: Flags = Flags::NUW.union(Flags::NSW);

/// Makes the table, and the `match` that finds an operation's place in it.
macro_rules! table {
    ($([$($op:tt)*] $name:literal, $spelling:expr, $nature:expr, $flags:expr, $commutes:literal, $weight:literal;)*) => {
        const TABLE: &[Row] = {
            use {Spelling::*, Widths::*};
            &[$(Row {
                op: Op::$($op)*,
                name: $name,
                spelling: $spelling,
                nature: $nature,
                flags: $flags,
                is_commutative: $commutes,
                weight: $weight,
            }),*]
        };

        impl Op {
            /// Its place in the table. The lane-wise operations come first.
            #[inline]
            pub fn number(self) -> usize {
                match self {
                    Op::Icmp(pred) => self.first_number() + pred as usize,
                    Op::Float(..) | Op::Overflows(_) | Op::WithOverflow(_) | Op::Reduce(_) => match self.generic() {
                        $(Op::$($op)* => const { number_of($name) },)*
                        _ => unreachable!("every generic operation has a row"),
                    },
                    _ => self.first_number(),
                }
            }

            /// The first row of its variant. This is asked all the time, and compiles to a lookup without a branch.
            #[inline]
            #[expect(unreachable_patterns)]
            fn first_number(self) -> usize {
                match self {
                    $(variant!($($op)*) => const { number_of($name) },)*
                }
            }
        }
    };
}

macro_rules! variant {
    ($name:ident $($payload:tt)?) => {
        Op::$name { .. }
    };
}

const fn number_of(name: &str) -> usize {
    let mut number = 0;
    while !TABLE[number].name.eq_ignore_ascii_case(name) {
        number += 1;
    }
    number
}

table! {
    // Operation, name, LLVM's spelling, typing, flags, whether it commutes, weight.
    [Add] "add", Binary, INT2, WRAP, true, 8;
    [Sub] "sub", Binary, INT2, WRAP, false, 9;
    [Mul] "mul", Binary, INT2, WRAP, true, 16;
    [UDiv] "udiv", Binary, INT2, Flags::EXACT, false, 60;
    [SDiv] "sdiv", Binary, INT2, Flags::EXACT, false, 64;
    [URem] "urem", Binary, INT2, NO_FLAGS, false, 60;
    [SRem] "srem", Binary, INT2, NO_FLAGS, false, 64;
    [Shl] "shl", Binary, INT2, WRAP, false, 8;
    [LShr] "lshr", Binary, INT2, Flags::EXACT, false, 8;
    [AShr] "ashr", Binary, INT2, Flags::EXACT, false, 9;
    [And] "and", Binary, INT2, NO_FLAGS, true, 8;
    [Or] "or", Binary, INT2, Flags::DISJOINT, true, 8;
    [Xor] "xor", Binary, INT2, NO_FLAGS, true, 8;
    [Icmp(Pred::Eq)] "eq", Named("icmp"), COMPARE, Flags::SAMESIGN, true, 8;
    [Icmp(Pred::Ne)] "ne", Named("icmp"), COMPARE, Flags::SAMESIGN, true, 8;
    [Icmp(Pred::Ult)] "ult", Named("icmp"), COMPARE, Flags::SAMESIGN, false, 8;
    [Icmp(Pred::Ule)] "ule", Named("icmp"), COMPARE, Flags::SAMESIGN, false, 8;
    [Icmp(Pred::Ugt)] "ugt", Named("icmp"), COMPARE, Flags::SAMESIGN, false, 8;
    [Icmp(Pred::Uge)] "uge", Named("icmp"), COMPARE, Flags::SAMESIGN, false, 8;
    [Icmp(Pred::Slt)] "slt", Named("icmp"), COMPARE, Flags::SAMESIGN, false, 8;
    [Icmp(Pred::Sle)] "sle", Named("icmp"), COMPARE, Flags::SAMESIGN, false, 8;
    [Icmp(Pred::Sgt)] "sgt", Named("icmp"), COMPARE, Flags::SAMESIGN, false, 8;
    [Icmp(Pred::Sge)] "sge", Named("icmp"), COMPARE, Flags::SAMESIGN, false, 8;
    [Select] "select", Plain, SELECT, Flags::FAST_MATH, false, 11;
    [Trunc] "trunc", Cast, cast(INT, INT, Narrower), WRAP, false, 6;
    [ZExt] "zext", Cast, cast(INT, INT, Wider), Flags::NNEG, false, 6;
    [SExt] "sext", Cast, cast(INT, INT, Wider), NO_FLAGS, false, 7;
    [PtrToInt] "ptrtoint", Cast, cast(PTR, INT, Any), NO_FLAGS, false, 6;
    [IntToPtr] "inttoptr", Cast, cast(INT, PTR, Any), NO_FLAGS, false, 6;
    [Gep] "gep", Named("getelementptr"), GEP, WRAP.union(Flags::INBOUNDS), false, 8;
    [UMin] "umin", Intrinsic, INT2, NO_FLAGS, true, 11;
    [UMax] "umax", Intrinsic, INT2, NO_FLAGS, true, 11;
    [SMin] "smin", Intrinsic, INT2, NO_FLAGS, true, 11;
    [SMax] "smax", Intrinsic, INT2, NO_FLAGS, true, 11;
    [Abs] "abs", Intrinsic, INT1, Flags::EDGE_POISON, false, 11;
    [UCmp] "ucmp", Intrinsic, THREE_WAY, NO_FLAGS, false, 16;
    [SCmp] "scmp", Intrinsic, THREE_WAY, NO_FLAGS, false, 16;
    [Ctpop] "ctpop", Intrinsic, INT1, NO_FLAGS, false, 13;
    [Ctlz] "ctlz", Intrinsic, INT1, Flags::EDGE_POISON, false, 13;
    [Cttz] "cttz", Intrinsic, INT1, Flags::EDGE_POISON, false, 13;
    [Bswap] "bswap", Intrinsic, BYTES, NO_FLAGS, false, 13;
    [BitReverse] "bitreverse", Intrinsic, INT1, NO_FLAGS, false, 16;
    [Fshl] "fshl", Intrinsic, INT3, NO_FLAGS, false, 13;
    [Fshr] "fshr", Intrinsic, INT3, NO_FLAGS, false, 13;
    [UAddSat] "uadd.sat", Intrinsic, INT2, NO_FLAGS, true, 13;
    [USubSat] "usub.sat", Intrinsic, INT2, NO_FLAGS, false, 13;
    [SAddSat] "sadd.sat", Intrinsic, INT2, NO_FLAGS, true, 16;
    [SSubSat] "ssub.sat", Intrinsic, INT2, NO_FLAGS, false, 16;
    [Overflows(Checked::UAdd)] "uadd.overflow", Absent, OVERFLOW, NO_FLAGS, true, 13;
    [Overflows(Checked::SAdd)] "sadd.overflow", Absent, OVERFLOW, NO_FLAGS, true, 13;
    [Overflows(Checked::USub)] "usub.overflow", Absent, OVERFLOW, NO_FLAGS, false, 13;
    [Overflows(Checked::SSub)] "ssub.overflow", Absent, OVERFLOW, NO_FLAGS, false, 13;
    [Overflows(Checked::UMul)] "umul.overflow", Absent, OVERFLOW, NO_FLAGS, true, 13;
    [Overflows(Checked::SMul)] "smul.overflow", Absent, OVERFLOW, NO_FLAGS, true, 13;
    [Float(FloatOp::Add, Short::Half)] "fadd", Binary, FLOAT2, Flags::FAST_MATH, true, 16;
    [Float(FloatOp::Sub, Short::Half)] "fsub", Binary, FLOAT2, Flags::FAST_MATH, false, 17;
    [Float(FloatOp::Mul, Short::Half)] "fmul", Binary, FLOAT2, Flags::FAST_MATH, true, 18;
    [Float(FloatOp::Div, Short::Half)] "fdiv", Binary, FLOAT2, Flags::FAST_MATH, false, 60;
    [Float(FloatOp::Rem, Short::Half)] "frem", Binary, FLOAT2, Flags::FAST_MATH, false, 90;
    [Float(FloatOp::Neg, Short::Half)] "fneg", Plain, FLOAT1, Flags::FAST_MATH, false, 7;
    [Float(FloatOp::Abs, Short::Half)] "fabs", Intrinsic, FLOAT1, Flags::FAST_MATH, false, 7;
    [Float(FloatOp::CopySign, Short::Half)] "copysign", Intrinsic, FLOAT2, Flags::FAST_MATH, false, 12;
    [Float(FloatOp::Sqrt, Short::Half)] "sqrt", Intrinsic, FLOAT1, Flags::FAST_MATH, false, 60;
    [Float(FloatOp::Fma, Short::Half)] "fma", Intrinsic, FLOAT3, Flags::FAST_MATH, false, 24;
    [Float(FloatOp::MinNum, Short::Half)] "minnum", Intrinsic, FLOAT2, Flags::FAST_MATH, true, 20;
    [Float(FloatOp::MaxNum, Short::Half)] "maxnum", Intrinsic, FLOAT2, Flags::FAST_MATH, true, 20;
    [Float(FloatOp::Minimum, Short::Half)] "minimum", Intrinsic, FLOAT2, Flags::FAST_MATH, true, 20;
    [Float(FloatOp::Maximum, Short::Half)] "maximum", Intrinsic, FLOAT2, Flags::FAST_MATH, true, 20;
    [Float(FloatOp::MinimumNum, Short::Half)] "minimumnum", Intrinsic, FLOAT2, Flags::FAST_MATH, true, 20;
    [Float(FloatOp::MaximumNum, Short::Half)] "maximumnum", Intrinsic, FLOAT2, Flags::FAST_MATH, true, 20;
    [Float(FloatOp::Floor, Short::Half)] "floor", Intrinsic, FLOAT1, Flags::FAST_MATH, false, 22;
    [Float(FloatOp::Ceil, Short::Half)] "ceil", Intrinsic, FLOAT1, Flags::FAST_MATH, false, 22;
    [Float(FloatOp::Trunc, Short::Half)] "ftrunc", NamedIntrinsic("trunc"), FLOAT1, Flags::FAST_MATH, false, 22;
    [Float(FloatOp::Rint, Short::Half)] "rint", Intrinsic, FLOAT1, Flags::FAST_MATH, false, 22;
    [Float(FloatOp::NearbyInt, Short::Half)] "nearbyint", Intrinsic, FLOAT1, Flags::FAST_MATH, false, 22;
    [Float(FloatOp::Round, Short::Half)] "round", Intrinsic, FLOAT1, Flags::FAST_MATH, false, 22;
    [Float(FloatOp::RoundEven, Short::Half)] "roundeven", Intrinsic, FLOAT1, Flags::FAST_MATH, false, 22;
    [Float(FloatOp::Ldexp, Short::Half)] "ldexp", Intrinsic, SCALING, Flags::FAST_MATH, false, 40;
    [Float(FloatOp::Extend, Short::Half)] "fpext", Cast, cast(FLOAT, FLOAT, Wider), Flags::FAST_MATH, false, 12;
    [Float(FloatOp::Narrow, Short::Half)] "fptrunc", Cast, cast(FLOAT, FLOAT, Narrower), Flags::FAST_MATH, false, 13;
    [Float(FloatOp::ToUnsigned, Short::Half)] "fptoui", Cast, cast(FLOAT, INT, Any), NO_FLAGS, false, 15;
    [Float(FloatOp::ToSigned, Short::Half)] "fptosi", Cast, cast(FLOAT, INT, Any), NO_FLAGS, false, 14;
    [Float(FloatOp::ToUnsignedSat, Short::Half)] "fptoui.sat", Intrinsic, cast(FLOAT, INT, Any), NO_FLAGS, false, 30;
    [Float(FloatOp::ToSignedSat, Short::Half)] "fptosi.sat", Intrinsic, cast(FLOAT, INT, Any), NO_FLAGS, false, 30;
    [Float(FloatOp::FromUnsigned, Short::Half)] "uitofp", Cast, cast(INT, FLOAT, Any), Flags::NNEG, false, 14;
    [Float(FloatOp::FromSigned, Short::Half)] "sitofp", Cast, cast(INT, FLOAT, Any), NO_FLAGS, false, 14;
    [Float(FloatOp::ToBits, Short::Half)] "bits-of", Absent, cast(FLOAT, INT, SameWidth), NO_FLAGS, false, 1;
    [Float(FloatOp::FromBits, Short::Half)] "float-of", Absent, cast(INT, FLOAT, SameWidth), NO_FLAGS, false, 1;
    [Float(FloatOp::Compare(0), Short::Half)] "fcmp", Plain, FLOAT_COMPARE, Flags::FAST_MATH, false, 10;
    [Float(FloatOp::IsClass(0), Short::Half)] "is.fpclass", Intrinsic, CLASS_TEST, NO_FLAGS, false, 19;
    [WithOverflow(Checked::UAdd)] "uadd.with.overflow", Intrinsic, PURE, NO_FLAGS, true, 13;
    [WithOverflow(Checked::SAdd)] "sadd.with.overflow", Intrinsic, PURE, NO_FLAGS, true, 13;
    [WithOverflow(Checked::USub)] "usub.with.overflow", Intrinsic, PURE, NO_FLAGS, false, 13;
    [WithOverflow(Checked::SSub)] "ssub.with.overflow", Intrinsic, PURE, NO_FLAGS, false, 13;
    [WithOverflow(Checked::UMul)] "umul.with.overflow", Intrinsic, PURE, NO_FLAGS, true, 13;
    [WithOverflow(Checked::SMul)] "smul.with.overflow", Intrinsic, PURE, NO_FLAGS, true, 13;
    [ExtractValue(0)] "extractvalue", Plain, PURE, NO_FLAGS, false, 1;
    [Phi] "phi", Plain, PURE, Flags::FAST_MATH, false, 8;
    [Freeze] "freeze", Plain, PURE, NO_FLAGS, false, 1;
    [BitCast] "bitcast", Cast, REGROUP, NO_FLAGS, false, 1;
    [ExtractElement] "extractelement", Plain, EXTRACT, NO_FLAGS, false, 11;
    [InsertElement] "insertelement", Plain, INSERT, NO_FLAGS, false, 11;
    [Shuffle] "shufflevector", Plain, SHUFFLE, NO_FLAGS, false, 11;
    [Reduce(Reduction::Add)] "vector.reduce.add", Intrinsic, REDUCE, NO_FLAGS, false, 24;
    [Reduce(Reduction::Mul)] "vector.reduce.mul", Intrinsic, REDUCE, NO_FLAGS, false, 24;
    [Reduce(Reduction::And)] "vector.reduce.and", Intrinsic, REDUCE, NO_FLAGS, false, 24;
    [Reduce(Reduction::Or)] "vector.reduce.or", Intrinsic, REDUCE, NO_FLAGS, false, 24;
    [Reduce(Reduction::Xor)] "vector.reduce.xor", Intrinsic, REDUCE, NO_FLAGS, false, 24;
    [Reduce(Reduction::UMin)] "vector.reduce.umin", Intrinsic, REDUCE, NO_FLAGS, false, 24;
    [Reduce(Reduction::UMax)] "vector.reduce.umax", Intrinsic, REDUCE, NO_FLAGS, false, 24;
    [Reduce(Reduction::SMin)] "vector.reduce.smin", Intrinsic, REDUCE, NO_FLAGS, false, 24;
    [Reduce(Reduction::SMax)] "vector.reduce.smax", Intrinsic, REDUCE, NO_FLAGS, false, 24;
    [Load] "load", Absent, LOAD, NO_FLAGS, false, 8;
    [Store] "store", Absent, STORE, NO_FLAGS, false, 8;
    [Assume] "assume", Intrinsic, EFFECT, NO_FLAGS, false, 8;
    [Branch] "br", Plain, EFFECT, NO_FLAGS, false, 8;
    [Switch] "switch", Plain, EFFECT, NO_FLAGS, false, 8;
    [Return] "ret", Plain, EFFECT, NO_FLAGS, false, 8;
    [Opaque] "opaque", Absent, EFFECT, NO_FLAGS, false, 8;
    [Argument] "argument", Absent, LEAF, NO_FLAGS, false, 8;
    [Constant] "constant", Absent, LEAF, NO_FLAGS, false, 8;
    [Symbol] "symbol", Absent, LEAF, NO_FLAGS, false, 8;
}

impl Op {
    pub const COUNT: usize = TABLE.len();

    #[inline]
    pub fn row(self) -> &'static Row {
        &TABLE[self.number()]
    }

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        TABLE.iter().map(|row| row.op)
    }

    pub fn lanewise() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|op| op.is_lanewise())
    }

    /// Those of them that work on integers and pointers.
    pub fn integral() -> impl Iterator<Item = Self> + Clone {
        Self::lanewise().filter(|op| !op.is_float())
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::lanewise().find(|op| op.row().name == name)
    }

    /// The operations of the rule language.
    pub fn in_rules() -> impl Iterator<Item = Self> {
        Self::all().filter(|op| op.is_lanewise() || op.is_crossing())
    }

    pub fn ports(self) -> Option<&'static [Port]> {
        if let Nature::Crossing(ports) = self.row().nature { Some(ports) } else { None }
    }

    #[inline]
    pub fn is_crossing(self) -> bool {
        self.ports().is_some()
    }

    /// Of LLVM's opcode or intrinsic.
    pub fn llvm_name(self) -> Option<String> {
        let Row { name, spelling, .. } = *self.row();
        Some(match spelling {
            Spelling::Binary | Spelling::Cast | Spelling::Plain => name.to_owned(),
            Spelling::Named(name) => name.to_owned(),
            Spelling::Intrinsic => format!("llvm.{name}"),
            Spelling::NamedIntrinsic(name) => format!("llvm.{name}"),
            Spelling::Absent => return None,
        })
    }

    pub fn typing(self) -> Option<&'static Typing> {
        if let Nature::Lanewise(typing) = &self.row().nature { Some(typing) } else { None }
    }

    #[inline]
    pub fn is_lanewise(self) -> bool {
        matches!(TABLE[self.first_number()].nature, Nature::Lanewise(_))
    }

    #[inline]
    pub fn is_pure(self) -> bool {
        matches!(TABLE[self.first_number()].nature, Nature::Lanewise(_) | Nature::Crossing(_) | Nature::Pure)
    }

    #[inline]
    pub fn is_instruction(self) -> bool {
        !matches!(TABLE[self.first_number()].nature, Nature::Leaf)
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        self.row().is_commutative
    }

    /// The operand count of an operation of the rule language, or of the arithmetic of a `with.overflow`.
    pub fn arity(self) -> usize {
        match self.row().nature {
            Nature::Lanewise(typing) => typing.operands.len(),
            Nature::Crossing(ports) => ports.len() - 1,
            _ => 2,
        }
    }

    #[inline]
    pub fn allowed_flags(self) -> Flags {
        self.row().flags
    }
}

#[cfg(test)]
mod tests {
    use std::mem::discriminant;

    use super::*;

    #[test]
    fn each_operation_finds_its_row_and_has_the_nature_of_its_variant() {
        for (number, row) in TABLE.iter().enumerate() {
            assert_eq!(row.op.number(), number, "{}", row.name);
            assert_eq!(
                discriminant(&row.nature),
                discriminant(&TABLE[row.op.first_number()].nature),
                "{}",
                row.name
            );
        }
    }
}
