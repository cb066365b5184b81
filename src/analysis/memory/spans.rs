//! The bytes that an access covers, and the object that they lie in.

use crate::ir::{Constant, Flags, Function, Int, Op, Pointee, Role, Type, ValueId};

/// How many GEPs are looked through.
const MAX_STEPS: usize = 16;

/// `size` bytes at a constant offset from a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub base: ValueId,
    pub offset: i64,
    /// `None` if it is not known.
    pub size: Option<u64>,
    /// Of the pointer, at which offsets wrap.
    width: u32,
}

pub fn pointee(function: &Function, id: ValueId) -> Option<&Pointee> {
    function[id].attributes.pointee.as_deref()
}

/// The bytes of a constant global.
pub fn contents(function: &Function, object: ValueId) -> Option<&[u8]> {
    if let Pointee::Global { contents, .. } = pointee(function, object)? { contents.as_deref() } else { None }
}

/// The pointer that another is computed from. `None` if that is too far up.
pub fn object_of(function: &Function, mut pointer: ValueId) -> Option<ValueId> {
    for _ in 0..MAX_STEPS {
        pointer = match (function[pointer].op, pointee(function, pointer)) {
            (Op::Gep, _) => function[pointer].operands()[0],
            (_, Some(&Pointee::Within(global, _))) => global,
            _ => return Some(pointer),
        };
    }
    None
}

fn number(function: &Function, id: ValueId) -> Option<i64> {
    function[id].as_int().and_then(Int::to_i128).map(|number| number as i64)
}

fn step_bytes(function: &Function, step: &[ValueId]) -> Option<i64> {
    Some(number(function, step[0])?.wrapping_mul(number(function, step[1])?))
}

impl Span {
    /// `None` for a pointer whose arithmetic is not modelled.
    pub fn at(function: &Function, pointer: ValueId, size: Option<u64>) -> Option<Self> {
        let ty = Some(function[pointer].ty)
            .filter(|ty| ty.is_ptr() && !ty.is_vector() && ty.width() <= u64::BITS)?;
        let mut span = Self { base: pointer, offset: 0, size, width: ty.width() };
        for _ in 0..MAX_STEPS {
            let (base, offset) = match (
                function[span.base].op,
                function[span.base].operands(),
                pointee(function, span.base),
            ) {
                (Op::Gep, [base, steps @ ..], _) => (
                    *base,
                    steps
                        .chunks(2)
                        .try_fold(0i64, |sum, step| Some(sum.wrapping_add(step_bytes(function, step)?))),
                ),
                (.., Some(&Pointee::Within(global, offset))) => (global, Some(offset)),
                _ => break,
            };
            let Some(offset) = offset else { break };
            span = Self { base, ..span.moved(offset) };
        }
        Some(span)
    }

    /// What a plain access writes, or else what it reads.
    pub fn of(function: &Function, access: ValueId) -> Option<Self> {
        let value = &function[access];
        match (value.attributes.role, value.operands()) {
            (Role::Load, &[address]) => Self::at(function, address, value.ty.bytes()),
            (Role::Store, &[stored, address]) => Self::at(function, address, function[stored].ty.bytes()),
            (Role::Fill | Role::Copy, &[address, _, length, ..]) => {
                let length = function[length]
                    .as_int()
                    .and_then(Int::to_u128)
                    .and_then(|length| i64::try_from(length).ok());
                Self::at(function, address, length.map(i64::unsigned_abs))
            }
            _ => None,
        }
    }

    pub fn read_by(function: &Function, access: ValueId) -> Option<Self> {
        match function[access].attributes.role {
            Role::Copy => {
                Self::at(function, function[access].operands()[1], Self::of(function, access)?.size)
            }
            _ => Self::of(function, access),
        }
    }

    pub fn moved(self, bytes: i64) -> Self {
        let unused = u64::BITS - self.width;
        Self { offset: self.offset.wrapping_add(bytes) << unused >> unused, ..self }
    }

    pub fn part(self, start: u64, size: u64) -> Self {
        Self { size: Some(size), ..self.moved(start as i64) }
    }

    /// How far `other` starts after this, if they have one base.
    pub fn distance_to(self, other: Self) -> Option<i64> {
        (self.base == other.base).then(|| other.moved(self.offset.wrapping_neg()).offset)
    }

    /// `None` unless they have one base.
    pub fn overlaps(self, other: Self) -> Option<bool> {
        let distance = self.distance_to(other)?;
        // A span of unknown size could reach round the address space.
        let sizes = self.size.zip(other.size);
        Some(sizes.is_none_or(|(first, second)| {
            distance.unsigned_abs() < if distance < 0 { second } else { first }
        }))
    }

    /// Where `other` starts in this, if this covers it.
    pub fn place_of(self, other: Self) -> Option<usize> {
        let start = u64::try_from(self.distance_to(other)?).ok()?;
        (start + other.size? <= self.size?).then_some(start as usize)
    }

    /// Whether it lies in a constant global, which no execution may write.
    pub fn is_constant(self, function: &Function) -> bool {
        let object = object_of(function, self.base).and_then(|object| pointee(function, object));
        matches!(object, Some(Pointee::Global { is_constant: true, .. }))
    }

    /// Its bytes, if it lies in a constant global.
    pub fn constant_bytes(self, function: &Function) -> Option<&[u8]> {
        contents(function, self.base)?.get(usize::try_from(self.offset).ok()?..)?.get(..self.size? as usize)
    }
}

/// The places in a constant global that a load may read. Any other would be undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    global: ValueId,
    /// Of the load.
    pub ty: Type,
    first: usize,
    stride: usize,
}

impl Table {
    pub fn of(function: &Function, load: ValueId) -> Option<Self> {
        let mut pointer =
            *function[load].operands().first().filter(|_| function[load].attributes.role == Role::Load)?;
        let global = object_of(function, pointer).filter(|&object| contents(function, object).is_some())?;
        let (mut offset, mut scales, mut may_wrap) = (0i64, Vec::new(), false);
        while let (Op::Gep, [base, steps @ ..]) = (function[pointer].op, function[pointer].operands()) {
            may_wrap |= !function[pointer].flags.contains(Flags::NSW);
            for step in steps.chunks(2) {
                match step_bytes(function, step) {
                    Some(bytes) => offset = offset.wrapping_add(bytes),
                    None => scales.push(number(function, step[1])?.unsigned_abs()),
                }
            }
            pointer = *base;
        }
        let offset = Span::at(function, pointer, None)?.moved(offset).offset;
        let common = scales.into_iter().reduce(greatest_common_divisor).filter(|&common| common != 0)?;
        // Wrapping keeps only the powers of two.
        let stride = if may_wrap { 1 << common.trailing_zeros() } else { common };
        let first = offset.rem_euclid(i64::try_from(stride).ok()?) as usize;
        Some(Self { global, ty: function[load].ty, first, stride: stride as usize })
    }

    /// Each offset, with what the load gives there if that is a plain constant. Most questions end after a few.
    pub fn entries(self, function: &Function) -> Option<impl Iterator<Item = Option<(usize, Constant)>>> {
        let (ty, big_endian) = (self.ty, function.layout.big_endian);
        let windows = contents(function, self.global)?.windows(ty.bytes()? as usize);
        let windows = windows.enumerate().skip(self.first).step_by(self.stride);
        Some(windows.map(move |(offset, bytes)| Some((offset, Constant::from_bytes(ty, bytes, big_endian)?))))
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
