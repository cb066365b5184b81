//! A rule after expansion and typing.

use serde::{Deserialize, Serialize};

use super::error::Location;
use crate::ir::semantics::float_bits;
use crate::ir::{Count, Flags, FloatOp, Int, Kinds, Lane, Op, Scalar, Type};

/// The type of a term, as an index into `Rule::types`.
pub type TypeVar = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeBound {
    pub kinds: Kinds,
    pub width: Option<u32>,
}

impl TypeBound {
    pub fn admits(self, scalar: Scalar) -> bool {
        self.kinds.admit(scalar) && self.width.is_none_or(|fixed| scalar == Scalar::Int(fixed))
    }

    /// Only a float will do.
    pub fn is_float(self) -> bool {
        self.kinds == Kinds::FLOAT
    }
}

/// How a type is tied to the others, in a rule that has crossing operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lanes {
    /// The first type whose lanes are of the same kind and width.
    pub element_of: TypeVar,
    /// The first type with as many lanes.
    pub count_of: TypeVar,
    pub count: Count,
}

/// The widths of the pointers through which a rule can load.
pub const ADDRESS_WIDTHS: [u32; 3] = [16, 32, 64];

/// What the widths must satisfy for a rule's terms to be well typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Constraint {
    Narrower(TypeVar, TypeVar),
    /// A pointer and its index, or a float and its bits.
    SameWidth(TypeVar, TypeVar),
    /// For `bswap`.
    EvenBytes(TypeVar),
    /// For the result of a three-way compare.
    NotBool(TypeVar),
    /// The first type can hold the width of the second.
    HoldsWidthOf(TypeVar, TypeVar),
    /// For a bitcast, over all lanes.
    SameSize(TypeVar, TypeVar),
    /// For what is loaded or stored.
    WholeBytes(TypeVar),
    Address(TypeVar),
}

impl Constraint {
    fn holds(self, types: &[Type]) -> bool {
        let width = |ty: TypeVar| types[ty].width();
        let size = |ty: TypeVar| width(ty) as usize * types[ty].lane_count();
        match self {
            Self::Narrower(a, b) => width(a) < width(b),
            Self::SameWidth(a, b) => width(a) == width(b),
            Self::EvenBytes(a) => width(a).is_multiple_of(16),
            Self::NotBool(a) => width(a) > 1,
            Self::HoldsWidthOf(a, b) => width(b).checked_shr(width(a)).is_none_or(|rest| rest == 0),
            Self::SameSize(a, b) => size(a) == size(b),
            Self::WholeBytes(a) => types[a].bytes().is_some(),
            Self::Address(a) => ADDRESS_WIDTHS.contains(&width(a)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Literal {
    /// Wraps to the width. In a pointer type only zero, which is null.
    Number(i128),
    IntMin,
    IntMax,
    /// The term's own width.
    Width,
    /// The index of the sign bit.
    Top,
    Poison,
    /// The bits of a double, which is rounded to the term's format.
    Float(u64),
}

impl Literal {
    pub fn value(self, ty: Type) -> Lane {
        let width = ty.width();
        Lane::Int(match self {
            Self::Number(number) => Int::signed(width, number),
            Self::IntMin => Int::signed_min(width),
            Self::IntMax => Int::signed_max(width),
            Self::Width => Int::new(width, width.into()),
            Self::Top => Int::new(width, u128::from(width) - 1),
            Self::Float(bits) => ty.format().map_or(Int::zero(width), |format| float_bits(format, bits)),
            Self::Poison => return Lane::Poison,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Term {
    pub kind: Kind,
    pub ty: TypeVar,
    pub operands: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// An index into `Rule::variables`.
    Variable(usize),
    /// Its one operand, under a name: an index into `Rule::variables`. Every mention repeats the operand.
    Named(usize),
    Literal(Literal),
    /// The width of another type.
    WidthOf(TypeVar),
    /// A division or load that traps counts as poison. A parameter is one more operand.
    Apply(Op, Flags),
    /// Extends, truncates or leaves alone, as the widths require.
    Resize {
        signed: bool,
    },
    /// A phi whose every arm is the one operand, each with its own `per_arm` variables.
    /// All phis of a rule belong to one block.
    Phi,
    /// `x, low, high`: `x - low <=u high - low`.
    InRange,
    /// `x, mask, bits`: `x & mask == bits`, or `!=` if negated.
    HasBits {
        negated: bool,
    },
    /// Its scalar operand in every lane. That is a constant, or the condition of a select.
    Splat,
    /// Each lane's own number.
    LaneNumbers,
    /// How many lanes another type has.
    LanesOf(TypeVar),
    BigEndian,
}

impl Term {
    pub fn op(&self) -> Option<Op> {
        if let Kind::Apply(op, _) = self.kind { Some(op) } else { None }
    }

    /// Whether the bits of the value may be those of a NaN that one of its operations chose.
    fn shows_choice(&self) -> bool {
        match self.kind {
            Kind::Apply(op, _) if op.chooses_nan() => true,
            Kind::Named(_) => false,
            _ => {
                self.operands
                    .iter()
                    .enumerate()
                    .any(|(position, operand)| !self.reads_bits_of(position) && operand.shows_choice())
                    && !self.is_test()
            }
        }
    }

    fn is_test(&self) -> bool {
        matches!(self.kind, Kind::Apply(op, _) if op != Op::Select && !matches!(op, Op::Float(float, _) if float.gives_float()))
    }

    /// Whether the sign or payload of a NaN in an operand can reach the result other than as a NaN.
    pub fn reads_bits_of(&self, position: usize) -> bool {
        match self.kind {
            Kind::Apply(Op::Float(FloatOp::ToBits | FloatOp::IsClass(_), _), _) => true,
            Kind::Apply(Op::Float(FloatOp::CopySign, _), _) => position == 1,
            Kind::Apply(Op::Select, _) => position == 0,
            _ => false,
        }
    }

    /// The stores that a state of memory comes from, the last first.
    pub fn stores(&self) -> impl Iterator<Item = &Self> {
        let states = std::iter::successors(Some(self), |store| store.operands.first());
        states.take_while(|state| matches!(state.kind, Kind::Apply(Op::Store, _)))
    }

    /// This term and all below it, parents first.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let term = pending.pop()?;
            pending.extend(term.operands.iter().rev());
            Some(term)
        })
    }
}

/// A condition on a match. With `per_arm` variables in it, it holds for each arm.
///
/// `Holds`, `Safe` and `Implies` promise nothing where a variable or named term in them is poison.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Guard {
    /// The `i1` term is true, and so not poison.
    Holds(Term),
    /// The term is not poison: its flags hold, its shift amounts are in range, its divisions do not trap.
    Safe(Term),
    /// `premise, expected, conclusion`: where the premise, a variable or named term, has the expected
    /// value, the conclusion is true.
    Implies(Term, bool, Term),
    /// The variable or named term is not poison.
    Defined(Term),
    /// The variable is, or is not, a constant. It steers the search and gives a proof nothing.
    IsConstant(usize, bool),
    /// A phi of the first type may become one of the second. It gives a proof nothing.
    MayResize(TypeVar, TypeVar),
    /// Nothing but the root needs the variable or named term. It gives a proof nothing.
    OneUse(usize),
}

impl Guard {
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        match self {
            Self::Holds(term) | Self::Safe(term) | Self::Defined(term) => [Some(term), None],
            Self::Implies(premise, _, conclusion) => [Some(premise), Some(conclusion)],
            Self::IsConstant(..) | Self::MayResize(..) | Self::OneUse(_) => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub ty: TypeVar,
    /// Matches only integer constants without poison or undef lanes.
    pub is_constant: bool,
    /// Has its own value in each arm of a phi.
    pub per_arm: bool,
    /// Stands for a part of the pattern, so it is no input of the rule.
    pub is_name: bool,
}

/// One member of a rule's family. Members share a name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    pub set: String,
    pub location: Location,
    /// The rule with its family variables filled in.
    pub text: String,
    /// Both sides are equal even where the pattern is poison.
    pub exact: bool,
    /// Runs only at the highest effort.
    pub costly: bool,
    pub pattern: Term,
    pub result: Term,
    pub guards: Vec<Guard>,
    /// Each guard as written.
    pub guard_texts: Vec<String>,
    pub variables: Vec<Variable>,
    pub types: Vec<TypeBound>,
    pub constraints: Vec<Constraint>,
    /// By type. It is empty for a lane-wise rule, all of whose types have the lanes of the root.
    pub lanes: Vec<Lanes>,
}

impl Rule {
    /// Whether it moves lanes or accesses memory.
    pub fn is_crossing(&self) -> bool {
        !self.lanes.is_empty()
    }

    /// Whether the pattern is a select or a phi with this very term as an arm. For a select, which operand that is.
    pub fn arm_of(&self, term: &Term) -> Option<usize> {
        let arms: &[usize] = match self.pattern.kind {
            Kind::Apply(Op::Select, _) => &[1, 2],
            Kind::Phi => &[0],
            _ => &[],
        };
        arms.iter().copied().find(|&arm| std::ptr::eq(&self.pattern.operands[arm], term))
    }

    pub fn element_of(&self, ty: TypeVar) -> TypeVar {
        self.lanes.get(ty).map_or(ty, |lanes| lanes.element_of)
    }

    /// The pointer or float whose width an integer type must have.
    pub fn width_leader(&self, ty: TypeVar) -> Option<TypeVar> {
        self.constraints.iter().find_map(|constraint| match *constraint {
            Constraint::SameWidth(leader, follower) if self.element_of(follower) == self.element_of(ty) => {
                Some(self.element_of(leader))
            }
            _ => None,
        })
    }

    /// Whether the rule is well typed at these types.
    #[inline]
    pub fn admits(&self, types: &[Type]) -> bool {
        let is_tied = |(lanes, ty): (&Lanes, &Type)| {
            ty.scalar == types[lanes.element_of].scalar
                && ty.lanes == types[lanes.count_of].lanes
                && lanes.count.admits(ty.lanes)
        };
        self.constraints.iter().all(|constraint| constraint.holds(types))
            && self.lanes.iter().zip(types).all(is_tied)
    }

    /// Ties types that were chosen one by one. `count` gives the lanes of a type that is free to have some.
    /// `None` if the rule is then ill typed.
    pub fn tied(&self, mut types: Vec<Type>, mut count: impl FnMut(TypeVar) -> u32) -> Option<Vec<Type>> {
        for (ty, lanes) in self.lanes.iter().enumerate() {
            let element =
                if self.types[ty].kinds == Kinds::MEMORY { Type::MEMORY } else { types[lanes.element_of] };
            types[ty] = element.with_lanes(match lanes.count {
                Count::Scalar => 0,
                _ if lanes.count_of == ty => count(ty),
                _ => types[lanes.count_of].lanes,
            });
        }
        self.admits(&types).then_some(types)
    }

    /// Every term of the pattern, the result and the guards.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let guarded = self.guards.iter().flat_map(Guard::terms);
        [&self.pattern, &self.result].into_iter().chain(guarded).flat_map(Term::walk)
    }

    pub fn has_operation(&self, op: Op) -> bool {
        self.terms().any(|term| matches!(term.kind, Kind::Apply(own, _) if own == op))
    }

    pub fn is_mask(&self, variable: usize) -> bool {
        self.pattern.walk().any(|term| {
            matches!(term.kind, Kind::Apply(Op::Shuffle, _))
                && term.operands[2].kind == Kind::Variable(variable)
        })
    }

    /// Whether the result is only one of the values that the pattern may choose among, by `nsz` or for a NaN.
    pub fn narrows_choice(&self) -> bool {
        let has_nsz = |term: &Term| matches!(term.kind, Kind::Apply(_, flags) if flags.contains(Flags::NSZ));
        self.pattern.shows_choice() || self.pattern.walk().any(has_nsz)
    }

    pub fn has_floats(&self) -> bool {
        self.types.iter().any(|bound| bound.is_float())
    }

    /// Whether a variable matches only constants, by its name, by a guard or as a mask.
    pub fn needs_constant(&self, variable: usize) -> bool {
        self.variables[variable].is_constant
            || self.guards.contains(&Guard::IsConstant(variable, true))
            || self.is_mask(variable)
    }
}
