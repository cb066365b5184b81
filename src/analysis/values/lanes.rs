//! Facts through the operations that cross lanes.

use super::{Query, join};
use crate::analysis::{Facts, forward};
use crate::ir::{Constant, Flags, Function, Op, ValueId};

/// The longest vector whose lanes are followed one by one into a bitcast or a reduction.
const MAX_FOLLOWED_LANES: u32 = 64;

impl Query<'_> {
    pub(super) fn across_lanes(&mut self, id: ValueId, depth: u32) -> Option<Facts> {
        let function = self.function;
        match (function[id].op, function[id].operands()) {
            (Op::ExtractElement, &[vector, index]) => match function[index].as_int() {
                Some(lane) => self.of_lane(vector, lane.saturating_u32(), depth),
                None => Some(self.facts(vector, depth)),
            },
            (Op::InsertElement, &[vector, scalar, _]) => {
                join([vector, scalar].map(|each| self.unless_poison(each, depth)))
            }
            (Op::Shuffle, operands) => {
                let read = operands
                    .iter()
                    .zip(shuffle_reads(function.unwatched, id))
                    .filter(|(_, is_read)| *is_read);
                join(read.map(|(&source, _)| self.unless_poison(source, depth)))
            }
            (Op::Reduce(kind), &[vector]) => {
                let (lane, count) = (self.facts(vector, depth), function[vector].ty.lanes);
                let combine = |sum: Facts, _| forward(kind.op(), Flags::empty(), lane.width, &[sum, lane]);
                (count <= MAX_FOLLOWED_LANES).then(|| (1..count).fold(lane, combine))
            }
            (_, operands) => self.of_bitcast(id, operands[0], depth),
        }
    }

    /// One lane, followed through inserts and shuffles. `None` if it is poison.
    fn of_lane(&mut self, mut id: ValueId, mut lane: u32, depth: u32) -> Option<Facts> {
        let function = self.function;
        for _ in 0..depth {
            let value = &function[id];
            match (value.op, value.operands(), value.constant()) {
                _ if lane as usize >= value.ty.lane_count() => return None,
                (_, _, Some(constant)) => {
                    let only = Constant::Splat(constant.lane(lane as usize).clone());
                    return (only != Constant::POISON).then(|| Facts::of_constant(value.ty, &only));
                }
                (Op::InsertElement, &[vector, scalar, index], _) => match function[index].as_int() {
                    Some(at) if at.saturating_u32() == lane => (id, lane) = (scalar, 0),
                    Some(_) => id = vector,
                    None => break,
                },
                (Op::Shuffle, &[first, second, mask], _) => {
                    let pick = function[mask].constant()?.lane(lane as usize).as_int()?.saturating_u32();
                    let count = function[first].ty.lanes;
                    (id, lane) = (if pick < count { first } else { second }, pick % count);
                }
                _ => break,
            }
        }
        self.cache.was_cut |= matches!(function[id].op, Op::InsertElement | Op::Shuffle);
        Some(self.facts(id, depth))
    }

    fn of_bitcast(&mut self, id: ValueId, source: ValueId, depth: u32) -> Option<Facts> {
        let (from, to) = (self.function[source].ty, self.function[id].ty);
        let (own, all) = (from.width(), Facts::unknown(to.width()));
        if own == all.width {
            let facts = self.facts(source, depth);
            return Some(from.format().map_or(facts, |format| facts.classified(format)).bits());
        }
        if !Facts::unknown(own).is_tracked() {
            return None;
        }
        if own.is_multiple_of(all.width) {
            let whole = self.facts(source, depth);
            let piece = |start: u32| all.with_bits(whole.zeros >> start, whole.ones >> start).reduced();
            return join((0..own).step_by(all.width as usize).map(piece));
        }
        if !all.width.is_multiple_of(own) || from.lanes > MAX_FOLLOWED_LANES {
            return None;
        }
        let (group, big_endian) = (all.width / own, self.function.unwatched.layout.big_endian);
        join((0..from.lanes).step_by(group as usize).map(|first| {
            let bits = (0..group).try_fold(all, |bits, member| {
                let piece = self.of_lane(source, first + member, depth)?;
                let start = own * if big_endian { group - 1 - member } else { member };
                Some(bits.with_bits(piece.zeros << start, piece.ones << start))
            });
            bits?.reduced()
        }))
    }
}

/// Whether a shuffle's mask picks any lane of its first, and of its second operand.
pub(super) fn shuffle_reads(function: &Function, shuffle: ValueId) -> [bool; 2] {
    let operands = function[shuffle].operands();
    let Some(mask) = function[operands[2]].constant() else { return [true; 2] };
    let picks = || mask.stored_lanes().iter().filter_map(|lane| Some(lane.as_int()?.saturating_u32()));
    let lanes = function[operands[0]].ty.lanes;
    [picks().any(|pick| pick < lanes), picks().any(|pick| pick >= lanes)]
}
