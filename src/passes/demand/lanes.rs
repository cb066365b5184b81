//! Demanded lanes. A lane that nothing reads may become poison, so arithmetic keeps its flags.

use super::{Demand, live_operands, redefine_partial};
use crate::analysis::low_bits;
use crate::hash::HashSet;
use crate::ir::{Constant, Flags, Function, Lane, Op, Type, ValueId};
use crate::passes::vectors::same_lanes;
use crate::passes::{Editor, Step};

/// A longer vector counts as one part.
const MAX_LANES: u32 = 128;

fn is_followed(ty: Type) -> bool {
    (1..=MAX_LANES).contains(&ty.lanes)
}

fn members(set: u128) -> impl Iterator<Item = u32> + Clone {
    (0..128 - set.leading_zeros()).filter(move |lane| set >> lane & 1 == 1)
}

fn wanted(function: &Function, demand: &Demand, id: ValueId) -> u128 {
    if is_followed(function[id].ty) { demand.of(id) & low_bits(function[id].ty.lanes) } else { u128::MAX }
}

/// The lanes of a vector operand whose value or poison reaches the `wanted` lanes of `user`, or can trap.
fn reads(function: &Function, user: ValueId, position: usize, wanted: u128) -> u128 {
    let (value, operands) = (&function[user], function[user].operands());
    let own = function[operands[position]].ty;
    let constant = |position: usize| function[operands[position]].constant();
    let lane =
        |index: usize| constant(index)?.as_int().map(|lane| 1u128.unbounded_shl(lane.saturating_u32()));
    let picking =
        |test: &dyn Fn(u32) -> bool| members(wanted).filter(|&at| test(at)).fold(0, |set, at| set | 1 << at);
    let lanes = match (value.op, position) {
        _ if value.flags.contains(Flags::ANNOTATED) => u128::MAX,
        (Op::ExtractElement, _) => lane(1).unwrap_or(u128::MAX),
        _ if !is_followed(value.ty) => u128::MAX,
        (Op::UDiv | Op::URem, 1) | (Op::SDiv | Op::SRem, _) => u128::MAX,
        (Op::Gep, _) if position > 0 && position.is_multiple_of(2) => u128::MAX,
        (Op::InsertElement, _) => wanted & !lane(2).unwrap_or(0),
        (Op::Shuffle, 0 | 1) => constant(2).map_or(u128::MAX, |mask| {
            let picks =
                members(wanted).filter_map(|at| Some(mask.lane(at as usize).as_int()?.saturating_u32()));
            picks
                .filter(|pick| pick / own.lanes == position as u32)
                .fold(0, |set, pick| set | 1 << (pick % own.lanes))
        }),
        (Op::Select, 1 | 2) => constant(0).map_or(wanted, |condition| {
            picking(&|at| {
                condition.lane(at as usize).as_int().is_none_or(|set| set.is_one() == (position == 1))
            })
        }),
        (Op::BitCast, _) => members(wanted).fold(0, |set, at| {
            let (first, end) =
                (at * own.lanes / value.ty.lanes, ((at + 1) * own.lanes).div_ceil(value.ty.lanes));
            set | low_bits(end) & !low_bits(first)
        }),
        (Op::Phi | Op::Freeze | Op::Shuffle | Op::Select, _) => wanted,
        // A lane that another operand makes poison needs nothing of this one.
        (op, _) if op.is_lanewise() => {
            let others = || (0..operands.len()).filter(|&other| other != position).filter_map(constant);
            picking(&|at| others().all(|other| *other.lane(at as usize) != Lane::Poison))
        }
        _ => u128::MAX,
    };
    lanes & low_bits(own.lanes)
}

pub fn run(editor: &mut Editor, instructions: Vec<ValueId>) {
    let function = &*editor.function;
    let mut demand = Demand::new(function, editor.cfg, instructions.clone());
    while let Some(user) = demand.next() {
        let wanted = wanted(function, &demand, user);
        for (position, operand) in live_operands(function, editor.cfg, user) {
            if is_followed(function[operand].ty) {
                demand.add(function, operand, reads(function, user, position, wanted));
            }
        }
    }
    // Each value is redefined once, however many edits lead to it.
    let mut followed = HashSet::default();
    // No edit makes a use read a lane that the analysis did not count, so each stands alone.
    for user in instructions.into_iter().rev() {
        let function = &*editor.function;
        let wanted = wanted(function, &demand, user);
        if function[user].is_erased() || !function[user].op.is_pure() || wanted == 0 {
            continue;
        }
        let edits: Vec<(usize, Simpler)> = live_operands(function, editor.cfg, user)
            .filter(|&(_, operand)| is_followed(function[operand].ty))
            .filter_map(|(at, operand)| {
                Some((at, simplify(function, user, operand, reads(function, user, at, wanted))?))
            })
            .collect();
        if edits.is_empty() {
            continue;
        }
        let mut reached = Vec::new();
        let is_kept = editor.edit(Step::Vectors, user, |edit| {
            for (position, simpler) in edits {
                let new = match simpler {
                    Simpler::Value(id) => id,
                    Simpler::Constant(constant) => {
                        edit.constant(edit[edit[user].operands()[position]].ty, constant)
                    }
                };
                edit.set_operand(user, position, new);
            }
            reached = redefine_partial(edit, vec![user], |function, id| {
                let ty = function[id].ty;
                is_followed(ty) && demand.of(id) != low_bits(ty.lanes) && !followed.contains(&id)
            });
        });
        followed.extend(is_kept.map(|()| reached).unwrap_or_default());
    }
}

enum Simpler {
    Value(ValueId),
    Constant(Constant),
}

/// A simpler operand that has the same lanes in `read`.
fn simplify(function: &Function, user: ValueId, operand: ValueId, read: u128) -> Option<Simpler> {
    let value = &function[operand];
    if read == low_bits(value.ty.lanes) {
        return None;
    }
    match value.constant() {
        Some(constant) if read == 0 => {
            (*constant != Constant::POISON).then_some(Simpler::Constant(Constant::POISON))
        }
        None if read == 0 => Some(Simpler::Constant(Constant::POISON)),
        // A splat is cheaper than any constant with holes.
        Some(Constant::Splat(_)) => None,
        Some(constant @ Constant::Lanes(lanes)) => {
            let kept = lanes
                .iter()
                .zip(0..)
                .map(|(lane, at)| if read >> at & 1 == 1 { lane.clone() } else { Lane::Poison });
            Some(Constant::from_lanes(kept)).filter(|new| new != constant).map(Simpler::Constant)
        }
        None => same_lanes(function, operand, members(read))
            .filter(|&simpler| simpler != user)
            .map(Simpler::Value),
    }
}
