//! Loop invariants by induction.
//!
//! The phis of a loop's header are guessed to stay on one side of their starts, of what they are compared with, and of
//! the phis that start with them.
//! Guesses that fail on an edge into the loop go. The rest are all assumed, those that a back edge does not keep go,
//! and that is repeated until none does. What is left holds in every iteration, and so after the loop too.
//!
//! A join outside a loop's header has no back edge, so there a guess need only hold on each edge.

mod lockstep;

use super::Editor;
use super::memo::Memo;
use crate::analysis::decide;
use crate::egraph::lower::{Compare, Condition, Conditions, Lowered, Lowering, Site, Subject};
use crate::egraph::{Limits, RuleIndex, Search};
use crate::hash::HashMap;
use crate::ir::{BlockId, Function, Op, Pred, Role, ValueId};

const MAX_EDGES: usize = 4;
const MAX_PHIS: usize = 16;
const MAX_GUESSES: usize = 32;
/// How many operations may lie between a phi and a compare of it, and how many users of each are looked at.
const MAX_REACH: usize = 3;
const MAX_USERS: usize = 12;
/// The dominators whose conditions are read on the way to an edge.
const MAX_PATH: usize = 48;
/// How many selects and inner phis are taken apart.
const MAX_SPLITS: usize = 2;

pub struct Induction<'i, 'e> {
    pub editor: &'i mut Editor<'e>,
    /// Those that hold at the end of the header's immediate dominator.
    pub conditions: &'i mut Conditions,
    pub index: &'i RuleIndex,
    pub memo: &'i Memo,
    pub limits: &'i Limits,
    /// The block whose phis are in question.
    pub header: BlockId,
    /// What has been proved of the phis of other blocks.
    pub proved: &'i HashMap<BlockId, Vec<Condition>>,
}

/// The compares of a phi and of what is computed from it, each with its other operand.
fn compares_of(function: &Function, phi: ValueId) -> Vec<(ValueId, ValueId)> {
    let (mut compares, mut level) = (Vec::new(), vec![phi]);
    for _ in 0..MAX_REACH {
        for value in std::mem::take(&mut level) {
            for user in function.users(value).take(MAX_USERS) {
                match (function[user].op, function[user].operands()) {
                    (Op::Icmp(_), &[a, b]) if compares.iter().all(|&(known, _)| known != user) => {
                        compares.push((user, if a == value { b } else { a }))
                    }
                    (op, _)
                        if (op.is_lanewise() || op == Op::Phi)
                            && function[user].ty == function[phi].ty
                            && level.len() < MAX_USERS =>
                    {
                        level.push(user)
                    }
                    _ => {}
                }
            }
        }
    }
    compares
}

/// The side of a branch on the test, or on an `and` or `or` of it, that ends the function without a return.
fn dead_end_side(function: &Function, test: ValueId, reach: usize) -> Option<usize> {
    let ends = |block: BlockId| function[function.terminator(block)].attributes.role == Role::Unreachable;
    // An `invoke` of a panic has its `unreachable` in the next block.
    let is_dead_end = |&to: &BlockId| {
        ends(to)
            || (function[function.terminator(to)].op == Op::Opaque
                && function[to].successors.first().is_some_and(|&next| ends(next)))
    };
    function.users(test).take(MAX_USERS).find_map(|user| match function[user].op {
        Op::Branch => function[function.block_of(user)].successors.iter().position(is_dead_end),
        Op::And | Op::Or | Op::Select if function[user].ty.is_bool() => {
            dead_end_side(function, user, reach.checked_sub(1)?)
        }
        _ => None,
    })
}

impl Induction<'_, '_> {
    /// What holds on every entry to the header.
    pub fn invariants(&mut self) -> Vec<Condition> {
        let (function, cfg, header) = (&*self.editor.function, self.editor.cfg, self.header);
        let edges = function[header]
            .predecessors
            .iter()
            .copied()
            .enumerate()
            .filter(|&(_, from)| cfg.is_reachable(from));
        let (latches, entries): (Vec<_>, Vec<_>) =
            edges.take(MAX_EDGES + 1).partition(|&(_, from)| cfg.dominates(header, from));
        if latches.len() + entries.len() > MAX_EDGES {
            return Vec::new();
        }
        let phis: Vec<ValueId> = function.phis(header).take(MAX_PHIS).collect();
        let (mut guesses, mut found) = (Vec::new(), Vec::new());
        for &phi in &phis {
            if latches.is_empty() {
                self.guess_at_join(phi, &mut guesses);
            } else if self.has_open_compare(phi, &latches) {
                let lockstep = lockstep::condition(self.editor, phi, &phis);
                let partner =
                    if let Some(Condition::Lockstep { other, .. }) = lockstep { Some(other) } else { None };
                found.extend(lockstep);
                for subject in [phi].into_iter().chain(partner) {
                    self.guess_in_loop(subject, &entries, &latches, &mut guesses);
                }
            }
        }
        let splits = if latches.is_empty() { MAX_SPLITS } else { 0 };
        guesses.retain(|&guess| {
            entries
                .iter()
                .all(|&(arm, from)| self.holds_on(self.on_arm(guess, header, arm), (from, header), splits))
        });
        let depth = self.conditions.depth();
        loop {
            let count = guesses.len();
            let strongest = |guesses: &[Compare]| -> Vec<Compare> {
                let is_implied = |&(pred, a, b): &Compare| {
                    guesses
                        .iter()
                        .any(|&(other, c, d)| (c, d) == (a, b) && other != pred && other.implies(pred))
                };
                guesses.iter().copied().filter(|guess| !is_implied(guess)).collect()
            };
            let assumed = strongest(&guesses);
            let assumed: Vec<Condition> =
                found.iter().copied().chain(assumed.into_iter().map(Condition::Invariant)).collect();
            assumed.iter().for_each(|&condition| self.conditions.push(&self.editor.function, condition));
            guesses.retain(|&guess| {
                latches.iter().all(|&(arm, from)| {
                    self.holds_on(self.on_arm(guess, header, arm), (from, header), MAX_SPLITS)
                })
            });
            self.conditions.leave(depth);
            if guesses.len() == count {
                return assumed;
            }
        }
    }

    /// That a check of a phi against an earlier value passes, where to fail it ends the function.
    fn guess_at_join(&self, phi: ValueId, guesses: &mut Vec<Compare>) {
        let (function, cfg) = (&*self.editor.function, self.editor.cfg);
        for compare in function.users(phi).take(MAX_USERS) {
            let (pred, bound) = match (function[compare].op, function[compare].operands()) {
                (Op::Icmp(pred), &[a, bound]) if a == phi => (pred, bound),
                (Op::Icmp(pred), &[bound, _]) => (pred.swapped(), bound),
                _ => continue,
            };
            if let Some(failing_side) = dead_end_side(function, compare, MAX_REACH)
                && function[bound].op != Op::Constant
                && cfg.is_available(function, bound, function.first(self.header))
            {
                guesses.push((if failing_side == 0 { pred.inverse() } else { pred }, phi, bound));
            }
        }
    }

    /// The test that closes the loop is not for an invariant to decide.
    fn has_open_compare(&self, phi: ValueId, latches: &[(usize, BlockId)]) -> bool {
        let (function, ty) = (&*self.editor.function, self.editor.function[phi].ty);
        let closes_loop = |&(compare, _): &(ValueId, ValueId)| {
            latches.iter().any(|&(_, from)| function[function.terminator(from)].operands() == [compare])
        };
        (ty.is_int() || ty.is_ptr()) && !ty.is_vector() && !ty.is_bool() && {
            let compares = compares_of(function, phi);
            compares.len() > 1 || !compares.iter().all(closes_loop)
        }
    }

    fn guess_in_loop(
        &mut self,
        phi: ValueId,
        entries: &[(usize, BlockId)],
        latches: &[(usize, BlockId)],
        guesses: &mut Vec<Compare>,
    ) {
        let (function, cfg, header) = (&*self.editor.function, self.editor.cfg, self.header);
        let (ty, mut compares) = (function[phi].ty, compares_of(function, phi));
        // A loop that tests at its bottom tests the next value, however far that is from the phi.
        for &(arm, from) in latches {
            let (next, closing) =
                (function[phi].operands()[arm], function[function.terminator(from)].operands());
            if let &[test] = closing
                && let (Op::Icmp(_), &[a, b]) = (function[test].op, function[test].operands())
                && (a == next || b == next)
                && compares.iter().all(|&(known, _)| known != test)
            {
                compares.push((test, if a == next { b } else { a }));
            }
        }
        let is_bound = |&bound: &ValueId| {
            let is_sibling =
                function[bound].op == Op::Phi && function[bound].block() == Some(header) && bound != phi;
            function[bound].ty == ty
                && function[bound].constant().is_none_or(|constant| constant.is_well_defined())
                && (is_sibling || cfg.is_available(function, bound, function.first(header)))
        };
        let starts = entries.iter().map(|&(arm, _)| function[phi].operands()[arm]);
        // Two variables that start together often keep their order, as the write and the read index of a filter do.
        // A rotated loop compares the next values of two variables, in place of the phis.
        let peers = function.phis(header).take(MAX_PHIS).filter(|&other| {
            let arms = function[other].operands();
            entries.iter().all(|&(arm, _)| arms[arm] == function[phi].operands()[arm])
                || latches.iter().all(|&(arm, _)| compares.iter().any(|&(_, compared)| compared == arms[arm]))
        });
        let preds = compares.iter().filter_map(|&(compare, _)| {
            if let Op::Icmp(pred) = function[compare].op { Some(pred) } else { None }
        });
        let orders =
            [[Pred::Ult, Pred::Ule, Pred::Uge, Pred::Ugt], [Pred::Slt, Pred::Sle, Pred::Sge, Pred::Sgt]];
        let orders = orders
            .into_iter()
            .filter(|orders| preds.clone().any(|pred| pred.is_signed() == orders[0].is_signed()));
        let own = self.editor.facts.facts(function, cfg, phi);
        for bound in compares.iter().map(|&(_, other)| other).chain(starts).chain(peers).filter(is_bound) {
            let others = self.editor.facts.facts(function, cfg, bound);
            for pred in orders.clone().flatten().filter(|&pred| decide(pred, &own, &others).is_none()) {
                let is_known =
                    guesses.contains(&(pred, phi, bound)) || guesses.contains(&(pred.swapped(), bound, phi));
                if guesses.len() < MAX_GUESSES && !is_known {
                    guesses.push((pred, phi, bound));
                }
            }
        }
    }

    /// The compare with each phi of a block replaced by one of its arms.
    fn on_arm(&self, (pred, a, b): Compare, block: BlockId, arm: usize) -> Compare {
        let function = &*self.editor.function;
        let [a, b] = [a, b].map(|id| {
            if function[id].op == Op::Phi && function[id].block() == Some(block) {
                function[id].operands()[arm]
            } else {
                id
            }
        });
        (pred, a, b)
    }

    fn holds_on(&mut self, compare: Compare, (from, to): (BlockId, BlockId), splits: usize) -> bool {
        let (function, cfg, depth) = (&*self.editor.function, self.editor.cfg, self.conditions.depth());
        let top = cfg.immediate_dominator(self.header);
        let path = std::iter::successors(Some(from), |&block| cfg.immediate_dominator(block))
            .take_while(|&block| Some(block) != top);
        let path: Vec<BlockId> = path.take(MAX_PATH).collect();
        for block in path.into_iter().rev() {
            let is_intact =
                |condition: &&Condition| condition.values().iter().all(|&id| !function[id].is_erased());
            let proved = self.proved.get(&block).into_iter().flatten().filter(is_intact);
            proved.for_each(|&condition| self.conditions.push(function, condition));
            self.conditions.push_entry(function, cfg, block);
        }
        self.conditions.push_edge(function, from, to);
        let holds = self.holds_at(compare, function.terminator(from), splits);
        self.conditions.leave(depth);
        holds || (splits > 0 && self.holds_on_each_arm(compare, splits - 1))
    }

    /// Takes apart a phi of a join inside the loop.
    fn holds_on_each_arm(&mut self, compare @ (_, a, b): Compare, splits: usize) -> bool {
        let (function, cfg) = (&*self.editor.function, self.editor.cfg);
        let join_of = |id: ValueId| function[id].block().filter(|_| function[id].op == Op::Phi);
        // An operation below the join has the same value on each edge, if its operands lie above.
        let is_settled = |id: ValueId, block: BlockId| {
            let is_above = |&id: &ValueId| cfg.is_available(function, id, function.first(block));
            is_above(&id) || (function[id].op.is_lanewise() && function[id].operands().iter().all(is_above))
        };
        let is_inner_join = |&block: &BlockId| {
            cfg.dominates(self.header, block)
                && function[block].predecessors.len() <= MAX_EDGES
                && function[block]
                    .predecessors
                    .iter()
                    .all(|&from| cfg.is_reachable(from) && !cfg.dominates(block, from))
                && [a, b].into_iter().all(|id| join_of(id) == Some(block) || is_settled(id, block))
        };
        let Some(join) = [a, b].into_iter().filter_map(join_of).find(is_inner_join) else { return false };
        let edges = function[join].predecessors.clone();
        edges
            .into_iter()
            .enumerate()
            .all(|(arm, from)| self.holds_on(self.on_arm(compare, join, arm), (from, join), splits))
    }

    fn holds_at(&mut self, compare @ (pred, a, b): Compare, point: ValueId, splits: usize) -> bool {
        let Editor { function, cfg, facts, model, .. } = &mut *self.editor;
        let (function, limits, model) = (&**function, self.limits, *model);
        let site = Site { root: a, point, only_use: None };
        let lowered = Lowering {
            function,
            cfg,
            facts,
            conditions: self.conditions,
            limits,
            model,
            site,
            split: &[],
            frozen: None,
        }
        .lower(Subject::Question(compare));
        if lowered.is_some_and(|Lowered { ref region, .. }| {
            let search = Search { region, index: self.index, limits, model, watcher: None };
            self.memo.confirms(region, || search.confirms())
        }) {
            return true;
        }
        let Some(test) = [a, b]
            .into_iter()
            .find(|&id| splits > 0 && function[id].op == Op::Select)
            .map(|id| function[id].operands()[0])
        else {
            return false;
        };
        [(1, true), (2, false)].into_iter().all(|(arm, outcome)| {
            let (function, depth) = (&*self.editor.function, self.conditions.depth());
            let chosen = |id: ValueId| {
                if function[id].op == Op::Select && function[id].operands()[0] == test {
                    function[id].operands()[arm]
                } else {
                    id
                }
            };
            self.conditions.push_test(function, test, outcome, Condition::Selected);
            // Two selects on an undef need not agree.
            let is_one_choice = chosen(a) == a
                || chosen(b) == b
                || self.editor.facts.is_never_undef(function, self.editor.cfg, test);
            let holds = is_one_choice && self.holds_at((pred, chosen(a), chosen(b)), point, splits - 1);
            self.conditions.leave(depth);
            holds
        })
    }
}
