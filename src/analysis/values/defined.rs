//! Which values are never poison, and which are never undef.

use smallvec::{SmallVec, smallvec};

use super::lanes::shuffle_reads;
use super::{MAX_DEPTH, Query};
use crate::analysis::{is_total, proven_flags};
use crate::ir::{BlockId, Flags, Lane, Op, ValueId};

/// The most values that one query visits.
const MAX_VISITED: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hazard {
    Poison,
    Undef,
}

impl Query<'_> {
    pub(super) fn is_never(&mut self, hazard: Hazard, id: ValueId) -> bool {
        let answer = self.is_never_within(hazard, id, MAX_DEPTH);
        self.slot(id).is_never[hazard as usize] = Some(answer);
        answer
    }

    /// For use inside a query for facts, whose depth bounds this one's.
    pub(super) fn is_never_within(&mut self, hazard: Hazard, id: ValueId, depth: u32) -> bool {
        self.watching(id, |this| this.search(hazard, id, depth))
    }

    /// A value is safe if nothing that flows into it starts the hazard, so cycles need no care.
    fn search(&mut self, hazard: Hazard, root: ValueId, depth: u32) -> bool {
        let function = self.function;
        let (mut visited, mut next): (SmallVec<[ValueId; MAX_VISITED]>, _) = (smallvec![root], 0);
        while let Some(&id) = visited.get(next) {
            next += 1;
            let value = &function[id];
            let cached = self.slot(id).is_never[hazard as usize];
            match cached {
                Some(true) => continue,
                Some(false) => return false,
                None if value.attributes.noundef || value.op == Op::Freeze => continue,
                None if self.may_start(hazard, id, depth) => return false,
                None => {}
            }
            for source in self.sources(hazard, id) {
                if !visited.contains(&source) {
                    if visited.len() == MAX_VISITED {
                        self.cache.limit_hits += 1;
                        return false;
                    }
                    visited.push(source);
                }
            }
        }
        for id in visited {
            // The root is filed under all that the search read.
            if self.slot(id).is_never[hazard as usize].replace(true).is_none() && function[id].op.is_pure() {
                self.add_reader(root, id);
            }
        }
        true
    }

    /// The operands that can pass a hazard on.
    fn sources(&self, hazard: Hazard, id: ValueId) -> SmallVec<[ValueId; 4]> {
        let function = self.function;
        let operands = function[id].operands();
        match function[id].op {
            Op::Shuffle => operands
                .iter()
                .zip(shuffle_reads(function.unwatched, id))
                .filter(|read| read.1)
                .map(|read| *read.0)
                .collect(),
            Op::InsertElement => self.inserted_in_every_lane(id).unwrap_or_else(|| operands.into()),
            // A branch on a compare of poison is undefined behaviour, so none arrives by that edge.
            Op::Phi if hazard == Hazard::Poison => {
                let is_tested = |arm: ValueId, from: BlockId| {
                    let end = function.terminator(from);
                    matches!((end.op, end.operands()), (Op::Branch, &[test])
                        if matches!(function[test].op, Op::Icmp(_)) && function[test].operands().contains(&arm))
                };
                let arms = operands.iter().zip(&function[function.unwatched.block_of(id)].predecessors);
                arms.filter(|&(&arm, &from)| !is_tested(arm, from)).map(|(&arm, _)| arm).collect()
            }
            _ => operands.into(),
        }
    }

    /// The scalars of a chain of inserts that hides the vector under it.
    fn inserted_in_every_lane(&self, mut id: ValueId) -> Option<SmallVec<[ValueId; 4]>> {
        let (function, count) = (self.function, self.function[id].ty.lanes);
        let (mut scalars, mut lanes) = (SmallVec::new(), 0u64);
        for _ in 0..count {
            let (Op::InsertElement, &[vector, scalar, index]) = (function[id].op, function[id].operands())
            else {
                return None;
            };
            let lane = function[index].as_int()?.saturating_u32();
            lanes |= 1u64.checked_shl(lane).filter(|_| lane < count)?;
            scalars.push(scalar);
            id = vector;
        }
        (lanes.count_ones() == count).then_some(scalars)
    }

    /// Whether the value can have the hazard though its operands do not.
    fn may_start(&mut self, hazard: Hazard, id: ValueId, depth: u32) -> bool {
        let function = self.function;
        let value = &function[id];
        if let Some(constant) = value.constant() {
            return constant.stored_lanes().contains(if hazard == Hazard::Undef {
                &Lane::Undef
            } else {
                &Lane::Poison
            });
        }
        if !value.op.is_pure() || hazard == Hazard::Undef {
            return !value.op.is_pure();
        }
        if value.flags.intersects(Flags::ANNOTATED | Flags::INBOUNDS) || value.attributes.range.is_some() {
            return true;
        }
        match (value.op, value.operands()) {
            (Op::Shuffle, &[_, _, mask]) => {
                !function[mask].constant().is_some_and(|mask| mask.is_well_defined())
            }
            (Op::ExtractElement, &[vector, index]) | (Op::InsertElement, &[vector, _, index]) => {
                self.facts(index, depth).umax >= function[vector].ty.lanes.into()
            }
            (op, _) if (op.is_partial() && !op.is_division()) || !value.flags.is_empty() => {
                let operands = self.of_operands(id, depth);
                // A division that is not total is undefined behaviour rather than poison.
                !(op.is_division() || is_total(op, value.ty.width(), &operands))
                    || !proven_flags(op, value.ty.width(), &operands).contains(value.flags - Flags::NSZ)
            }
            _ => false,
        }
    }
}
