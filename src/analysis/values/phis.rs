//! Facts about phis: what their edges agree on, and what each turn of a loop preserves.

use super::{Query, join};
use crate::analysis::domain::low_bits;
use crate::analysis::{Facts, forward};
use crate::ir::{Flags, Op, ValueId};

/// Nothing is known about a phi with more operands.
const MAX_INCOMING: usize = 64;
/// How deep a phi looks into its operands, which are many and often lead back to it.
const MAX_INCOMING_DEPTH: u32 = 4;

impl Query<'_> {
    pub(super) fn of_phi(&mut self, phi: ValueId, depth: u32) -> Option<Facts> {
        let (function, cfg, depth) = (self.function, self.cfg, depth.min(MAX_INCOMING_DEPTH));
        let (block, operands) = (function[phi].block()?, function[phi].operands());
        if operands.len() > MAX_INCOMING {
            self.cache.limit_hits += 1;
            return None;
        }
        let unknown = Facts::unknown(function[phi].ty.width());
        let edges = operands.iter().copied().zip(function[block].predecessors.iter().copied());
        let edges = edges.filter(|&(operand, from)| operand != phi && cfg.is_reachable(from));
        let next = edges.clone().map(|edge| edge.0).find(|&operand| self.steps_from(operand, phi));
        let mut start = None;
        for (operand, from) in edges.clone().filter(|edge| Some(edge.0) != next) {
            let facts = self.unless_poison(operand, depth);
            start = join([
                start,
                facts.and_then(|facts| {
                    self.on_edge((operand, facts), (from, block), function[operand].block(), depth)
                }),
            ]);
            if start == Some(unknown) {
                return None;
            }
        }
        let (start, Some(next)) = (start?, next) else { return start };
        let value = &function[next];
        let position = usize::from(value.operands()[0] != phi);
        let mut operands: Vec<Facts> = value
            .operands()
            .iter()
            .map(|&each| if each == phi { unknown } else { self.facts(each, depth) })
            .collect();
        let invariant =
            preserved(value.op, value.flags, &start, &operands, position).reduced().unwrap_or(unknown);
        let turns = edges.filter(|edge| edge.0 == next).map(|(_, from)| {
            operands[position] =
                self.on_edge((phi, invariant), (from, block), function[phi].block(), depth)?;
            let stepped = forward(value.op, value.flags, unknown.width, &operands).meet(&invariant)?;
            self.on_edge((next, stepped), (from, block), function[next].block(), depth)
        });
        join(turns.chain([Some(start)]))
    }

    /// Whether `next` is one operation on `phi`, with the phi first unless the order is free.
    fn steps_from(&self, next: ValueId, phi: ValueId) -> bool {
        let value = self.function.get(next);
        match value.operands() {
            _ if !value.op.is_lanewise()
                || value.op == Op::Select
                || value.op.is_float()
                || value.ty != self.function[phi].ty =>
            {
                false
            }
            [first, second] => *first == phi || (*second == phi && value.op.is_commutative()),
            [first, _, _] => *first == phi && value.op == Op::Gep,
            _ => false,
        }
    }
}

/// What holds after applying `op` to `start` any number of times, at operand `position`.
fn preserved(op: Op, flags: Flags, start: &Facts, operands: &[Facts], position: usize) -> Facts {
    let (all, step) = (Facts::unknown(start.width), &operands[1 - position]);
    let (nuw, nsw) = (flags.contains(Flags::NUW), flags.contains(Flags::NSW));
    let only_if = |condition: bool, facts: Facts| if condition { facts } else { all };
    let (rises, falls) = (all.unsigned_in(start.umin, u128::MAX), all.unsigned_in(0, start.umax));
    let (rises_signed, falls_signed) =
        (all.signed_in(start.smin, i128::MAX), all.signed_in(i128::MIN, start.smax));
    let keeps_low = |count: u32| all.with_bits(start.zeros & low_bits(count), start.ones & low_bits(count));
    let (upward, downward) = (step.is_non_negative(), step.smax <= 0);
    match op {
        Op::Add => keeps_low(step.min_trailing_zeros())
            .and(&only_if(nuw, rises))
            .and(&only_if(nsw && upward, rises_signed))
            .and(&only_if(nsw && downward, falls_signed)),
        Op::Sub => keeps_low(step.min_trailing_zeros())
            .and(&only_if(nuw, falls))
            .and(&only_if(nsw && downward, rises_signed))
            .and(&only_if(nsw && upward, falls_signed)),
        Op::Gep => keeps_low(step.min_trailing_zeros() + operands[2].min_trailing_zeros())
            .and(&only_if(nuw || (nsw && upward && operands[2].is_non_negative()), rises)),
        Op::Mul | Op::Shl => {
            let grows = op == Op::Shl || step.smin > 0;
            all.with_bits(
                low_bits(start.min_trailing_zeros()),
                start.ones & step.ones & u128::from(op == Op::Mul),
            )
            .one_bit_if(start.at_most_one_bit && (op == Op::Shl || step.at_most_one_bit))
            .non_zero_if((nuw || nsw) && start.is_non_zero() && (grows || step.is_non_zero()))
            .and(&only_if(nuw && grows, rises))
            .and(&only_if(nsw && grows && start.is_non_negative(), rises_signed))
            .and(&only_if(nsw && grows && start.is_negative(), falls_signed))
        }
        Op::LShr | Op::UDiv => falls
            .one_bit_if(start.at_most_one_bit && (op == Op::LShr || step.at_most_one_bit))
            .non_zero_if(flags.contains(Flags::EXACT) && start.is_non_zero()),
        Op::AShr => all
            .signed_in(start.smin.min(0), start.smax.max(-1))
            .one_bit_if(start.at_most_one_bit && start.is_non_negative())
            .non_zero_if(flags.contains(Flags::EXACT) && start.is_non_zero()),
        Op::And => falls.with_bits(start.zeros, start.ones & step.ones).one_bit_if(start.at_most_one_bit),
        Op::Or => rises.with_bits(start.zeros & step.zeros, start.ones),
        Op::Xor => all.with_bits(start.zeros & step.zeros, start.ones & step.zeros),
        Op::URem | Op::USubSat => falls,
        Op::UAddSat => rises,
        Op::UMin => start.join(step).and(&falls),
        Op::UMax => start.join(step).and(&rises),
        Op::SMin => start.join(step).and(&falls_signed),
        Op::SMax => start.join(step).and(&rises_signed),
        _ => all,
    }
}
