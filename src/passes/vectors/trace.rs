//! Where the bits of a lane come from.
//!
//! A value is seen as one long integer, as a bitcast lays it out, so that shuffles, inserts, extracts,
//! bitcasts, and scalar shifts and casts are all just ways to move a run of bits. Each step gives a
//! source with the same bits and no more poison.

use crate::ir::identities::{absorbs, is_neutral};
use crate::ir::{Constant, Flags, Function, Int, Lane, Op, Type, ValueId};

/// How many shuffles and inserts are searched for a constant lane.
const MAX_PEEK_STEPS: usize = 8;

/// Values under a copied lane that are searched for an undef.
const MAX_UNDEF_SEARCH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Fixed(Lane),
    /// The bits of `holder` from `start` up. It is poison if any lane that it overlaps is.
    Bits {
        holder: ValueId,
        start: u64,
    },
}

pub const POISON: Source = Source::Fixed(Lane::Poison);

impl Source {
    pub fn holder(&self) -> Option<ValueId> {
        match self {
            Self::Fixed(_) => None,
            Self::Bits { holder, .. } => Some(*holder),
        }
    }
}

/// The length of a lane. One that is not an integer or address is never split, and counts as one bit.
pub fn unit(ty: Type) -> u64 {
    ty.width().max(1).into()
}

pub fn total_bits(ty: Type) -> u64 {
    unit(ty) * ty.lane_count() as u64
}

#[derive(Clone, Copy)]
pub struct Tracer<'a>(pub &'a Function);

impl Tracer<'_> {
    /// Turns a lane's number into its place from the least significant end, and back.
    fn flip(self, ty: Type, index: u64) -> u64 {
        if self.0.layout.big_endian { ty.lane_count() as u64 - 1 - index } else { index }
    }

    pub fn start_of(self, ty: Type, lane: u32) -> u64 {
        self.flip(ty, lane.into()) * unit(ty)
    }

    /// The lane that holds the bit at `start`.
    pub fn lane_at(self, ty: Type, start: u64) -> u32 {
        self.flip(ty, start / unit(ty)) as u32
    }

    pub fn lane(self, holder: ValueId, lane: u32) -> Source {
        let ty = self.0[holder].ty;
        self.bits(holder, self.start_of(ty, lane), unit(ty))
    }

    pub fn lanes(self, holder: ValueId) -> Vec<Source> {
        (0..self.0[holder].ty.lane_count() as u32).map(|lane| self.lane(holder, lane)).collect()
    }

    /// The holder and number of a source that is exactly one lane of type `element`.
    pub fn whole_lane(self, source: &Source, element: Type) -> Option<(ValueId, u32)> {
        let &Source::Bits { holder, start } = source else { return None };
        let ty = self.0[holder].ty;
        (ty.scalar == element.scalar && start.is_multiple_of(unit(ty)))
            .then(|| (holder, self.lane_at(ty, start)))
    }

    pub fn bits(self, holder: ValueId, start: u64, length: u64) -> Source {
        let ty = self.0[holder].ty;
        let Some(constant) = self.0[holder].constant() else { return Source::Bits { holder, start } };
        let piece = |start: u64, length: u64| match constant.lane(self.lane_at(ty, start) as usize) {
            Lane::Int(int) => {
                Source::Fixed(Lane::Int(int.lshr((start % unit(ty)) as u32).resize(length as u32)))
            }
            other => Source::Fixed(other.clone()),
        };
        join(ty, start, length, |start, length| Some(piece(start, length)))
            .unwrap_or(Source::Bits { holder, start })
    }

    /// The `length` bits of `source` as bits of an operand of its holder, or as a constant.
    pub fn step(self, source: &Source, length: u64) -> Option<Source> {
        let &Source::Bits { holder, start } = source else { return None };
        let (function, value) = (self.0, &self.0[holder]);
        match (value.op, value.operands()) {
            (Op::BitCast, &[from]) => {
                let ty = function[from].ty;
                (ty == value.ty || (ty.is_int() && value.ty.is_int())).then(|| self.bits(from, start, length))
            }
            (Op::ExtractElement, &[vector, index]) => match self.index(vector, index)? {
                Some(lane) => {
                    Some(self.bits(vector, self.start_of(function[vector].ty, lane) + start, length))
                }
                None => Some(POISON),
            },
            _ if value.ty.is_vector() => {
                join(value.ty, start, length, |start, length| self.within_lane(holder, start, length))
            }
            _ => self.within_scalar(holder, start, length),
        }
    }

    /// A constant lane number; `Some(None)` if it gives poison.
    fn index(self, vector: ValueId, index: ValueId) -> Option<Option<u32>> {
        let lanes = self.0[vector].ty.lanes;
        match self.0[index].constant()?.lane(0) {
            Lane::Int(lane) => Some(Some(lane.saturating_u32()).filter(|&lane| lane < lanes)),
            // An undef that is too narrow to be out of range picks some lane.
            Lane::Undef if self.0[index].ty.width() <= lanes.ilog2() => Some(Some(0)),
            _ => Some(None),
        }
    }

    fn within_lane(self, holder: ValueId, start: u64, length: u64) -> Option<Source> {
        let (function, value) = (self.0, &self.0[holder]);
        let (lane, offset) = (self.lane_at(value.ty, start), start % unit(value.ty));
        let from =
            |id: ValueId, lane: u32| self.bits(id, self.start_of(function[id].ty, lane) + offset, length);
        let fixed = |id: ValueId| self.fixed(id, if function[id].ty.is_vector() { lane } else { 0 });
        let part = |int: &Int| Source::Fixed(Lane::Int(int.lshr(offset as u32).resize(length as u32)));
        match (value.op, value.operands()) {
            (Op::InsertElement, &[vector, scalar, index]) => Some(match self.index(vector, index)? {
                Some(at) if at == lane => from(scalar, 0),
                Some(_) => from(vector, lane),
                None => POISON,
            }),
            (Op::Shuffle, &[_, _, mask]) => {
                let mask = function[mask].constant()?;
                let copies =
                    (0..value.ty.lane_count()).filter(|&other| mask.lane(other) == mask.lane(lane as usize));
                let source = self.picked(holder, start, length)?;
                if copies.count() > 1 { self.copied(source, length) } else { Some(source) }
            }
            (Op::Select, &[condition, then, otherwise]) => match fixed(condition) {
                Some(Lane::Poison) => Some(POISON),
                Some(chosen) => {
                    Some(from(if chosen.as_int().is_some_and(Int::is_one) { then } else { otherwise }, lane))
                }
                None => match [then, otherwise].map(|arm| self.origin(arm, lane)) {
                    [Source::Fixed(Lane::Poison), _] => Some(from(otherwise, lane)),
                    [first, second] => (first == second || second == POISON).then(|| from(then, lane)),
                },
            },
            (op, operands) if op.is_lanewise() && value.ty.is_int() => {
                let lanes: Vec<Option<Lane>> = operands.iter().map(|&operand| fixed(operand)).collect();
                if lanes.contains(&Some(Lane::Poison)) {
                    return Some(POISON);
                }
                let int = |position: usize| lanes[position].as_ref()?.as_int();
                if let Some(all) = (0..lanes.len())
                    .map(|at| int(at).cloned().map(Constant::from))
                    .collect::<Option<Vec<_>>>()
                {
                    let folded = Constant::fold(
                        op,
                        Flags::empty(),
                        value.ty.element(),
                        &all.iter().collect::<Vec<_>>(),
                    )?;
                    return Some(folded.as_int().map_or(POISON, part));
                }
                (0..2).filter(|_| operands.len() == 2).find_map(|position| match int(position)? {
                    int if is_neutral(op, position, int) => Some(from(operands[1 - position], lane)),
                    int => absorbs(op, position, int).then(|| part(int)),
                })
            }
            _ => None,
        }
    }

    /// Where bits within one lane of a shuffle come from.
    fn picked(self, shuffle: ValueId, start: u64, length: u64) -> Option<Source> {
        let (function, ty) = (self.0, self.0[shuffle].ty);
        let &[first, second, mask] = function[shuffle].operands() else { return None };
        let pick = function[mask].constant()?.lane(self.lane_at(ty, start) as usize).as_int();
        let of_pick = |pick: u32| {
            let (count, offset) = (function[first].ty.lanes, start % unit(ty));
            let operand = if pick < count { first } else { second };
            self.bits(operand, self.start_of(function[first].ty, pick % count) + offset, length)
        };
        Some(pick.map_or(POISON, |pick| of_pick(pick.saturating_u32())))
    }

    /// A source that several lanes copy. Copies of an undef agree, as two undef lanes would not, so the
    /// undef becomes zero, and a source that might lead to one later is not followed.
    fn copied(self, source: Source, length: u64) -> Option<Source> {
        let (function, mut end) = (self.0, source.clone());
        for _ in 0..MAX_PEEK_STEPS {
            let Source::Bits { holder, start } = end else { break };
            let next = match function[holder].op {
                Op::Shuffle => self.picked(holder, start, length),
                Op::InsertElement | Op::ExtractElement => self.step(&end, length),
                _ => None,
            };
            let Some(next) = next else { break };
            end = next;
        }
        match end {
            Source::Fixed(Lane::Undef) => {
                // A lane of one bit may be of any type, and so has no zero.
                (length > 1).then(|| Source::Fixed(Lane::Int(Int::zero(length as u32))))
            }
            Source::Fixed(_) => Some(source),
            Source::Bits { holder, .. } => (!self.may_reach_undef(holder)).then_some(source),
        }
    }

    fn may_reach_undef(self, top: ValueId) -> bool {
        let mut seen = vec![top];
        for next in 0..MAX_UNDEF_SEARCH {
            let Some(value) = seen.get(next).map(|&id| &self.0[id]) else { return false };
            if value.constant().is_some_and(Constant::has_undef) {
                return true;
            }
            for operand in value.operands().iter().filter(|_| value.op.is_pure() && value.op != Op::Phi) {
                seen.extend((!seen.contains(operand)).then_some(*operand));
            }
        }
        true
    }

    fn within_scalar(self, holder: ValueId, start: u64, length: u64) -> Option<Source> {
        let (function, value) = (self.0, &self.0[holder]);
        let (&first, end) = (value.operands().first().filter(|_| value.ty.is_int())?, start + length);
        let zero = || Source::Fixed(Lane::Int(Int::zero(length as u32)));
        let available = unit(function[first].ty);
        let amount = || Some(u64::from(function[value.operands()[1]].as_int()?.saturating_u32()));
        match value.op {
            Op::Trunc | Op::ZExt | Op::SExt if end <= available => Some(self.bits(first, start, length)),
            Op::ZExt if start >= available => Some(zero()),
            Op::LShr | Op::AShr if end + amount()? <= available => {
                Some(self.bits(first, start + amount()?, length))
            }
            Op::LShr if start + amount()? >= available => Some(zero()),
            Op::Shl if start >= amount()? => Some(self.bits(first, start - amount()?, length)),
            Op::Shl if end <= amount()? => Some(zero()),
            Op::Or | Op::Xor if length < available => {
                let [a, b] = [0, 1].map(|position| self.bits(value.operands()[position], start, length));
                let is_zero = |source: &Source| {
                    self.follow(source.clone(), length, |op| op != Op::Or && op != Op::Xor) == zero()
                };
                if is_zero(&b) { Some(a) } else { is_zero(&a).then_some(b) }
            }
            _ => None,
        }
    }

    /// Takes a few steps, through the operations that `passes` admits.
    fn follow(self, mut source: Source, length: u64, passes: impl Fn(Op) -> bool) -> Source {
        for _ in 0..MAX_PEEK_STEPS {
            let passable = source.holder().filter(|&holder| passes(self.0[holder].op));
            let Some(next) = passable.and_then(|_| self.step(&source, length)) else { break };
            source = next;
        }
        source
    }

    /// Where a lane comes from, seen through shuffles, inserts and extracts.
    pub fn origin(self, holder: ValueId, lane: u32) -> Source {
        let moves_lanes = |op: Op| matches!(op, Op::Shuffle | Op::InsertElement | Op::ExtractElement);
        self.follow(self.lane(holder, lane), unit(self.0[holder].ty), moves_lanes)
    }

    fn fixed(self, holder: ValueId, lane: u32) -> Option<Lane> {
        match self.origin(holder, lane) {
            Source::Fixed(lane) => Some(lane),
            Source::Bits { .. } => None,
        }
    }
}

/// Splits a run of bits at the lanes of `ty`, maps the pieces, and joins them if they still form a run.
fn join(ty: Type, start: u64, length: u64, map: impl Fn(u64, u64) -> Option<Source>) -> Option<Source> {
    let piece_at = |at: u64| (unit(ty) - at % unit(ty)).min(start + length - at);
    let mut done = piece_at(start);
    let mut whole = map(start, done)?;
    while done < length {
        let count = piece_at(start + done);
        whole = match (whole, map(start + done, count)?) {
            (Source::Fixed(Lane::Poison), _) | (_, Source::Fixed(Lane::Poison)) => return Some(POISON),
            (Source::Fixed(Lane::Undef), Source::Fixed(Lane::Undef)) => Source::Fixed(Lane::Undef),
            (Source::Fixed(low), Source::Fixed(high)) => {
                let width = (done + count) as u32;
                let [low, high] =
                    [low, high].map(|lane| lane.as_int().map_or(Int::zero(width), |int| int.resize(width)));
                Source::Fixed(Lane::Int(low.or(&high.shl(done as u32))))
            }
            (whole @ Source::Bits { holder, start }, next)
                if next == (Source::Bits { holder, start: start + done }) =>
            {
                whole
            }
            _ => return None,
        };
        done += count;
    }
    Some(whole)
}

/// An operand of `vector` that holds each of `lanes` in the same place.
pub fn same_lanes(function: &Function, vector: ValueId, lanes: impl Iterator<Item = u32>) -> Option<ValueId> {
    let (tracer, ty) = (Tracer(function), function[vector].ty);
    let mut found = None;
    for lane in lanes {
        let source = tracer.step(&tracer.lane(vector, lane), unit(ty))?;
        if source != POISON {
            let (holder, at) = tracer.whole_lane(&source, ty)?;
            if at != lane || function[holder].ty != ty || *found.get_or_insert(holder) != holder {
                return None;
            }
        }
    }
    found
}
