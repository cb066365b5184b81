//! What a loop's header knows about a phi that only ever moves one way.

use super::conditions::Condition;
use crate::analysis::conditions::{EdgeTest, of_edge};
use crate::ir::{BlockId, Cfg, Flags, Function, Int, Op, Pred, ValueId};

/// Dominators of the latch that are searched for the exit test.
const MAX_EXITS: usize = 8;
const MAX_SIBLINGS: usize = 8;

pub fn facts(function: &Function, cfg: &Cfg, phi: ValueId) -> Vec<Condition> {
    let Some(variable) = Variable::at(function, cfg, phi) else { return Vec::new() };
    let Variable { start, next, ref step, .. } = variable;
    let (flags, op) = (function[next].flags, function[next].op);
    let rises = step.is_negative() == (op == Op::Sub);
    let toward = |pred: Pred| if rises { pred } else { pred.swapped() };
    let mut facts = Vec::new();
    let exit = variable.exit_test(function, cfg).or_else(|| variable.exit_by_pointer(function, cfg));
    let aligned = exit.and_then(|(_, limit)| variable.alignment_to_meet(function, limit));
    let mut add =
        |premise, fact| facts.push(Condition::Induction { premise, aligned: aligned.unwrap_or(0), fact });
    if flags.contains(Flags::NUW) {
        add(None, (if op == Op::Sub { Pred::Ule } else { Pred::Uge }, phi, start));
    }
    if flags.contains(Flags::NSW) && !(op == Op::Gep && rises && flags.contains(Flags::NUW)) {
        add(None, (toward(if op == Op::Gep { Pred::Uge } else { Pred::Sge }), phi, start));
    }
    // A variable that lands on the value that stops the loop cannot pass it.
    if let Some((tested, limit)) = exit.filter(|_| aligned.is_some()) {
        let orders = if tested == phi { [Pred::Ule, Pred::Sle] } else { [Pred::Ult, Pred::Slt] };
        for order in orders.into_iter().filter(|order| !order.is_signed() || op != Op::Gep) {
            let premise = Some((toward(order), start, limit));
            add(premise, (toward(order), phi, limit));
            add(premise, (toward(if order.is_signed() { Pred::Sge } else { Pred::Uge }), phi, start));
        }
    }
    facts
}

struct Variable {
    phi: ValueId,
    start: ValueId,
    next: ValueId,
    /// What is added, subtracted or stepped over.
    step: Int,
    latch: BlockId,
}

impl Variable {
    fn at(function: &Function, cfg: &Cfg, phi: ValueId) -> Option<Self> {
        let header = function.block_of(phi);
        let (&[first, second], &[from_first, from_second]) =
            (function[phi].operands(), &function[header].predecessors[..])
        else {
            return None;
        };
        let (start, next, latch) =
            match (cfg.dominates(header, from_first), cfg.dominates(header, from_second)) {
                (false, true) if cfg.is_reachable(from_first) => (first, second, from_second),
                (true, false) if cfg.is_reachable(from_second) => (second, first, from_first),
                _ => return None,
            };
        let int = |id: ValueId| function[id].as_int();
        let step = match (function[next].op, function[next].operands()) {
            (Op::Add | Op::Sub, &[base, step]) if base == phi => int(step)?.clone(),
            (Op::Add, &[step, base]) if base == phi => int(step)?.clone(),
            (Op::Gep, &[base, index, scale]) if base == phi && int(index)?.width() == int(scale)?.width() => {
                int(index)?.mul(int(scale)?)
            }
            _ => return None,
        };
        let is_plain = step.width() > 1
            && step != Int::signed_min(step.width())
            && !function[phi].ty.is_vector()
            && is_well_defined(function, start);
        is_plain.then_some(Self { phi, start, next, step, latch })
    }

    /// The low zero bits that start and limit need, if whole steps are to lead from one to the other.
    fn alignment_to_meet(&self, function: &Function, limit: ValueId) -> Option<u32> {
        let stride = self.step.abs();
        if let (Op::Gep, &[base, index, scale]) = (function[limit].op, function[limit].operands())
            && base == self.start
            && function[limit].flags.intersects(Flags::NUW | Flags::NSW)
        {
            let scale = function[scale].as_int()?;
            let index = function[index]
                .as_int()
                .filter(|index| index.width() == scale.width() && !index.is_negative());
            let distance = index.map_or(scale.clone(), |index| index.mul(scale));
            return (!distance.is_negative() && distance.urem(&stride).is_zero()).then_some(0);
        }
        (stride.is_one() || (stride.count_ones() == 1 && function[limit].ty.is_int()))
            .then(|| stride.trailing_zeros())
    }

    /// As `exit_test`, for a count of the steps of a pointer that stops `n` steps from its start. The pointer would be
    /// there if the count were `n`, whether or not it wraps. An undef start or `n` could read differently for the end.
    fn exit_by_pointer(&self, function: &Function, cfg: &Cfg) -> Option<(ValueId, ValueId)> {
        let is_count = function[self.next].op == Op::Add
            && self.step.is_one()
            && function[self.start].as_int()?.is_zero();
        let siblings =
            function.phis(function.block_of(self.phi)).take(if is_count { MAX_SIBLINGS } else { 0 });
        siblings.filter(|&phi| function[phi].ty.is_ptr()).find_map(|phi| {
            let pointer = Self::at(function, cfg, phi)?;
            let (tested, end) = pointer.exit_test(function, cfg)?;
            let (Op::Gep, &[base, index, scale]) = (function[end].op, function[end].operands()) else {
                return None;
            };
            let (count, scale) =
                match (function[index].op, function[index].operands(), function[scale].as_int()?) {
                    (Op::Shl, &[count, by], scale) => {
                        (count, scale.shl(function[by].as_int()?.saturating_u32()))
                    }
                    (Op::Mul, &[count, by], scale) if function[by].ty.width() == scale.width() => {
                        (count, scale.mul(function[by].as_int()?))
                    }
                    (_, _, scale) => (index, scale.clone()),
                };
            let fits = base == pointer.start
                && scale == pointer.step
                && function[count].ty == function[self.phi].ty
                && function[count].ty.width() == function[phi].ty.width()
                && [base, count].iter().all(|&id| function[id].attributes.noundef);
            fits.then_some((if tested == phi { self.phi } else { self.next }, count))
        })
    }

    /// The phi or its next value, and the fixed limit that it differs from whenever the loop goes round.
    fn exit_test(&self, function: &Function, cfg: &Cfg) -> Option<(ValueId, ValueId)> {
        let header = function.block_of(self.phi);
        let is_fixed = |id: ValueId| {
            is_well_defined(function, id) && cfg.is_available(function, id, function.first(header))
        };
        let (mut from, mut to) = (self.latch, header);
        for _ in 0..MAX_EXITS {
            if (to == header || function[to].predecessors.len() == 1)
                && let Some(EdgeTest::Outcome(test, outcome)) = of_edge(function, from, to)
                && let (Op::Icmp(pred), &[a, b]) = (function[test].op, function[test].operands())
                && pred == if outcome { Pred::Ne } else { Pred::Eq }
                && let Some(found) = [(a, b), (b, a)]
                    .into_iter()
                    .find(|&(tested, limit)| [self.phi, self.next].contains(&tested) && is_fixed(limit))
            {
                return Some(found);
            }
            (from, to) = (cfg.immediate_dominator(from).filter(|_| from != header)?, from);
        }
        None
    }
}

fn is_well_defined(function: &Function, id: ValueId) -> bool {
    function[id].constant().is_none_or(|constant| constant.is_well_defined())
}
