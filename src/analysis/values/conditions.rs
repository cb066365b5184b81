//! What a select's condition, or the way to an edge, says about one value.

use super::Query;
use super::defined::Hazard;
use crate::analysis::conditions::{EdgeTest, of_edge};
use crate::analysis::{Facts, backward};
use crate::ir::{BlockId, Op, ValueId};

/// How many operations may lie between a condition and the value that it tests.
const MAX_CONDITION_DEPTH: u32 = 3;
/// How many dominators are searched for conditions.
const MAX_DOMINATORS: usize = 6;
/// How many users of a value are searched for one that must not be poison.
const MAX_USERS: usize = 6;

/// A value, and its facts so far. Narrowing it gives `None` on a contradiction.
type Subject = (ValueId, Facts);

impl Query<'_> {
    /// The facts of a select's arm where it is chosen; `None` if it never is, or is poison.
    pub(super) fn of_arm(
        &mut self,
        arm: ValueId,
        condition: ValueId,
        truth: bool,
        depth: u32,
    ) -> Option<Facts> {
        let holds = self.facts(condition, depth).meet(&Facts::exactly(1, truth.into()))?;
        let facts = self.unless_poison(arm, depth)?;
        if self.mentions(condition, arm, MAX_CONDITION_DEPTH) && self.is_never(Hazard::Undef, arm) {
            return self.given((arm, facts), (condition, holds), MAX_CONDITION_DEPTH, depth);
        }
        Some(facts)
    }

    /// Narrows the subject by the edge itself, and by the nearest blocks and edges that dominate it,
    /// up to `top`.
    pub(super) fn on_edge(
        &mut self,
        (id, mut facts): Subject,
        (from, to): (BlockId, BlockId),
        top: Option<BlockId>,
        depth: u32,
    ) -> Option<Facts> {
        let (function, cfg) = (self.function, self.cfg);
        if function[id].op == Op::Constant {
            return Some(facts);
        }
        let dominators = std::iter::successors(Some(from), |&block| cfg.immediate_dominator(block));
        let below_top = dominators.take(MAX_DOMINATORS).take_while(|&block| Some(block) != top);
        let has_run = |user: ValueId| below_top.clone().any(|block| function[user].block() == Some(block));
        let is_required = |value: ValueId| {
            let mut users = function.users(value).take(MAX_USERS);
            users.any(|user| function[user].required_operands().any(|each| each == value) && has_run(user))
        };
        for user in function.users(id).take(MAX_USERS) {
            let value = &function[user];
            if value.op.is_lanewise() && value.ty.is_int() && !value.flags.is_empty() && is_required(user) {
                facts = self.given((id, facts), (user, Facts::unknown(value.ty.width())), 1, depth)?;
            }
        }
        let only_ways_in = below_top.filter_map(|block| match function[block].predecessors[..] {
            [only] => Some((only, block)),
            _ => None,
        });
        let mut edges = std::iter::once((from, to)).chain(only_ways_in);
        edges.try_fold(facts, |facts, (from, to)| self.after_branch((id, facts), from, to, depth))
    }

    /// What every edge into a block adds to a value's own facts, if anything. The value is then not poison.
    pub(super) fn on_entering(&mut self, id: ValueId, block: BlockId, depth: u32) -> Option<Facts> {
        let (function, cfg) = (self.function.unwatched, self.cfg);
        if !cfg.is_available(function, id, function.first(block)) {
            return None;
        }
        let (own, mut agreed) = (self.facts(id, depth), None);
        for from in cfg.entering(function, block) {
            let narrowed = self.on_edge((id, own), (from, block), cfg.immediate_dominator(block), depth);
            agreed = super::join([agreed, narrowed]);
            if agreed == Some(own) {
                return None;
            }
        }
        agreed
    }

    fn after_branch(&mut self, subject: Subject, from: BlockId, to: BlockId, depth: u32) -> Option<Facts> {
        let function = self.function;
        let condition = function.terminator(from).operands().first().copied();
        let condition =
            condition.filter(|&condition| self.mentions(condition, subject.0, MAX_CONDITION_DEPTH));
        let (condition, holds) = match condition.and_then(|_| of_edge(function.unwatched, from, to)) {
            None => return Some(subject.1),
            Some(EdgeTest::Outcome(test, outcome)) => (test, Facts::exactly(1, outcome.into())),
            Some(EdgeTest::OneOf(tested, cases)) => {
                (tested, super::join(cases.into_iter().map(|case| Some(self.facts(case, depth))))?)
            }
            Some(EdgeTest::NoneOf(tested, cases)) => {
                let own = if tested == subject.0 { subject.1 } else { self.facts(tested, depth) };
                let mut cases = cases.into_iter().filter_map(|case| self.facts(case, depth).single());
                (tested, cases.try_fold(own, |rest, case| rest.without(case).reduced())?)
            }
        };
        self.given(subject, (condition, holds), MAX_CONDITION_DEPTH, depth)
    }

    fn mentions(&self, value: ValueId, subject: ValueId, steps: u32) -> bool {
        let (op, operands) = (self.function[value].op, self.function[value].operands());
        value == subject
            || (steps > 0
                && op.is_lanewise()
                && operands.iter().any(|&each| self.mentions(each, subject, steps - 1)))
    }

    /// Narrows the subject, given that `tested` is not poison and satisfies `holds`.
    fn given(
        &mut self,
        (id, mut facts): Subject,
        (tested, holds): Subject,
        steps: u32,
        depth: u32,
    ) -> Option<Facts> {
        if tested == id {
            return facts.meet(&holds);
        }
        let value = self.function.get(tested);
        let mut of_operand = |each: ValueId| if each == id { facts } else { self.facts(each, depth) };
        let mut operands: smallvec::SmallVec<[Facts; 3]> =
            value.operands().iter().map(|&each| of_operand(each)).collect();
        let mut unconstrained = operands.clone();
        if !backward(value.op, value.flags, &holds, &mut operands) {
            // An instruction that is always poison still computes something in a program that works.
            let has_a_value =
                backward(value.op, value.flags, &Facts::unknown(holds.width), &mut unconstrained);
            return if has_a_value { None } else { Some(facts) };
        }
        for (position, (&operand, holds)) in value.operands().iter().zip(&operands).enumerate() {
            // An arm that may not be chosen may be poison.
            let is_read =
                value.op != Op::Select || position == 0 || operands[0].single() == Some(2 - position as u128);
            if is_read && self.mentions(operand, id, steps - 1) {
                facts = self.given((id, facts), (operand, *holds), steps - 1, depth)?;
            }
        }
        Some(facts)
    }
}
