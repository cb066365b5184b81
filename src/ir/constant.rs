//! Scalar and vector constants.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::evaluate::Instruction;
use super::semantics::{self, Concrete, Word};
use super::{Flags, Int, Op, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lane {
    /// In a pointer type only zero, which is null. In a floating-point type, the bits.
    Int(Int),
    Poison,
    Undef,
}

impl Lane {
    pub fn as_int(&self) -> Option<&Int> {
        match self {
            Self::Int(int) => Some(int),
            Self::Poison | Self::Undef => None,
        }
    }
}

/// A constant without its type. Equal constants have equal forms.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Constant {
    /// A scalar, or the same in every lane.
    Splat(Lane),
    /// Lanes that are not all the same; build it with `from_lanes`.
    Lanes(Arc<[Lane]>),
}

impl From<Int> for Constant {
    fn from(int: Int) -> Self {
        Self::Splat(Lane::Int(int))
    }
}

impl Constant {
    pub const POISON: Self = Self::Splat(Lane::Poison);
    pub const UNDEF: Self = Self::Splat(Lane::Undef);

    pub fn from_lanes(lanes: impl IntoIterator<Item = Lane>) -> Self {
        let mut lanes: SmallVec<[Lane; 1]> = lanes.into_iter().collect();
        if lanes.windows(2).all(|pair| pair[0] == pair[1]) {
            Self::Splat(lanes.pop().unwrap_or(Lane::Poison))
        } else {
            Self::Lanes(lanes.into_iter().collect())
        }
    }

    /// What a load of these bytes gives. Only zeros make a pointer, which is null.
    pub fn from_bytes(ty: Type, bytes: &[u8], big_endian: bool) -> Option<Self> {
        let fits =
            ty.bytes() == Some(bytes.len() as u64) && (!ty.is_ptr() || bytes.iter().all(|&byte| byte == 0));
        let lanes =
            || bytes.chunks(ty.width() as usize / 8).map(|lane| Lane::Int(Int::from_bytes(lane, big_endian)));
        fits.then(|| Self::from_lanes(lanes()))
    }

    /// What a store of the constant writes, if it is well defined.
    pub fn to_bytes(&self, ty: Type, big_endian: bool) -> Option<Vec<u8>> {
        ty.bytes()?;
        let lanes = (0..ty.lane_count()).map(|index| Some(self.lane(index).as_int()?.to_bytes(big_endian)));
        Some(lanes.collect::<Option<Vec<_>>>()?.concat())
    }

    /// The lanes as stored: one for a splat.
    pub fn stored_lanes(&self) -> &[Lane] {
        match self {
            Self::Splat(lane) => std::slice::from_ref(lane),
            Self::Lanes(lanes) => lanes,
        }
    }

    pub fn lane(&self, index: usize) -> &Lane {
        match self {
            Self::Splat(lane) => lane,
            Self::Lanes(lanes) => &lanes[index],
        }
    }

    /// The integer of a scalar or splat.
    pub fn as_int(&self) -> Option<&Int> {
        match self {
            Self::Splat(lane) => lane.as_int(),
            Self::Lanes(_) => None,
        }
    }

    /// No lane is poison or undef.
    pub fn is_well_defined(&self) -> bool {
        self.all(|_| true)
    }

    pub fn has_undef(&self) -> bool {
        self.stored_lanes().contains(&Lane::Undef)
    }

    /// Every lane is an integer that passes `test`.
    pub fn all(&self, test: impl Fn(&Int) -> bool) -> bool {
        self.stored_lanes().iter().all(|lane| lane.as_int().is_some_and(&test))
    }

    /// Applies `change` to each integer lane.
    pub fn map(&self, change: impl Fn(&Int) -> Int) -> Self {
        let lanes = self.stored_lanes().iter();
        Self::from_lanes(lanes.map(|lane| lane.as_int().map_or(lane.clone(), |int| Lane::Int(change(int)))))
    }

    /// With poison and undef lanes chosen: as another lane, so that it may be a splat, or else `fallback`.
    pub fn completed(&self, fallback: Int) -> Self {
        let lanes = self.stored_lanes();
        let filler = lanes.iter().find_map(Lane::as_int).unwrap_or(&fallback);
        Self::from_lanes(lanes.iter().map(|lane| Lane::Int(lane.as_int().unwrap_or(filler).clone())))
    }

    /// The one value that a lane-wise operation gives. `None` where each run of it may choose another.
    pub fn fold(op: Op, flags: Flags, ty: Type, operands: &[&Self]) -> Option<Self> {
        let folded = Self::fold_choosing(op, flags, ty, operands)?;
        let Some(format) = ty.format() else { return Some(folded) };
        let has = |constant: &Self, test: &dyn Fn(u64) -> bool| {
            constant
                .stored_lanes()
                .iter()
                .filter_map(|lane| lane.as_int()?.to_u128())
                .any(|bits| test(bits as u64))
        };
        let is_nan = |bits: u64| format.is_nan(bits);
        let is_chosen = match op {
            Op::Select => !flags.is_empty(),
            // The sign of a zero, and what a signalling NaN does, are open.
            Op::Float(float, _) if float.is_extreme() => {
                operands.iter().any(|operand| has(operand, &is_nan))
                    || operands.iter().all(|operand| has(operand, &|bits| bits & !format.sign() == 0))
                    || flags.contains(Flags::NSZ)
            }
            _ => flags.contains(Flags::NSZ) || (op.chooses_nan() && has(&folded, &is_nan)),
        };
        (!is_chosen).then_some(folded)
    }

    /// A value that a lane-wise operation with an integer or float result may give, so it may stand only for all uses
    /// of the operation. Undefined behaviour gives poison, and a NaN is the preferred one.
    /// `None` if a lane is undef, since that takes a choice.
    pub fn fold_choosing(op: Op, flags: Flags, ty: Type, operands: &[&Self]) -> Option<Self> {
        if let Some(folded) = Self::fold_small_splats(op, flags, ty, operands) {
            return Some(folded);
        }
        if !(ty.is_int() || ty.is_float()) || operands.iter().any(|operand| operand.has_undef()) {
            return None;
        }
        let fold_lane = |index: usize| {
            let lanes = operands.iter().map(|operand| operand.lane(index));
            if op == Op::Select {
                let condition = operands[0].lane(index).as_int();
                return condition
                    .map_or(Lane::Poison, |c| operands[if c.is_one() { 1 } else { 2 }].lane(index).clone());
            }
            let words: Option<SmallVec<[Word<Concrete>; 3]>> =
                lanes.map(|lane| lane.as_int().cloned().map(Word::int)).collect();
            let Some(words) = words else { return Lane::Poison };
            let (word, undefined) = semantics::apply(&mut Concrete, op, flags, ty, &words);
            if word.poison || undefined { Lane::Poison } else { Lane::Int(word.bits) }
        };
        match operands.iter().map(|operand| operand.stored_lanes().len()).max() {
            Some(1) => Some(Self::Splat(fold_lane(0))),
            count => Some(Self::from_lanes((0..count?).map(fold_lane))),
        }
    }

    /// Most guards are such arithmetic, and this spares them the general semantics.
    #[inline]
    fn fold_small_splats(op: Op, flags: Flags, ty: Type, operands: &[&Self]) -> Option<Self> {
        let (first, last) = (operands[0].as_int()?, operands[operands.len() - 1].as_int()?);
        if operands.len() > 2 || op.is_float() || !ty.is_int() || ty.width().max(first.width()) > u128::BITS {
            return None;
        }
        let values = [first.to_u128(), last.to_u128()];
        let bits = Instruction { op, flags, ty, width: first.width() }.run(&values[..operands.len()]);
        Some(bits.map_or(Self::POISON, |bits| Int::new(ty.width(), bits).into()))
    }

    /// What an operation that moves lanes gives. `None` if a lane is undef.
    pub fn move_lanes(op: Op, ty: Type, operands: &[(Type, &Self)], big_endian: bool) -> Option<Self> {
        let words = |&(ty, constant): &(Type, &Self)| -> Option<Vec<Word<Concrete>>> {
            let word = |index: usize| match constant.lane(index) {
                Lane::Int(int) => Some(Word::int(int.clone())),
                Lane::Poison => Some(Word { poison: true, ..Word::int(Int::zero(ty.width())) }),
                Lane::Undef => None,
            };
            (0..ty.lane_count()).map(word).collect()
        };
        let operands: Vec<_> = operands.iter().map(words).collect::<Option<_>>()?;
        let operands: Vec<&[Word<Concrete>]> = operands.iter().map(Vec::as_slice).collect();
        let lanes = semantics::move_lanes(&mut Concrete, op, ty, &operands, big_endian).into_iter();
        Some(Self::from_lanes(
            lanes.map(|word| if word.poison { Lane::Poison } else { Lane::Int(word.bits) }),
        ))
    }

    /// The constant in LLVM's syntax, without its type in front.
    pub fn display(&self, ty: Type) -> impl fmt::Display {
        let lane = move |lane: &Lane| match lane {
            Lane::Int(_) if ty.is_ptr() => "null".to_owned(),
            Lane::Int(int) if let Some(format) = ty.format() => semantics::float_text(format, int),
            Lane::Int(int) => int.to_string(),
            Lane::Poison => "poison".to_owned(),
            Lane::Undef => "undef".to_owned(),
        };
        match self {
            Self::Splat(only @ Lane::Int(_)) if ty.is_vector() => {
                format!("splat ({} {})", ty.element(), lane(only))
            }
            Self::Splat(only) => lane(only),
            Self::Lanes(lanes) => {
                let lanes: Vec<String> =
                    lanes.iter().map(|each| format!("{} {}", ty.element(), lane(each))).collect();
                format!("<{}>", lanes.join(", "))
            }
        }
    }
}
