//! Loop invariants by induction.
//!
//! The phis of a loop's header are guessed to stay on one side of their starts, of what they are compared with, and of
//! the phis that start with them.
//! Guesses that fail on an edge into the loop go. The rest are all assumed, those that a back edge does not keep go,
//! and that is repeated until none does. What is left holds in every iteration, and so after the loop too.

use super::Editor;
use super::memo::Memo;
use crate::analysis::decide;
use crate::egraph::lower::{Compare, Condition, Conditions, Lowered, Lowering, Site};
use crate::egraph::{Limits, RuleIndex, Search};
use crate::ir::{BlockId, Function, Op, Pred, ValueId};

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
    pub header: BlockId,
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

impl Induction<'_, '_> {
    /// The compares that hold in every iteration, where neither operand is poison.
    pub fn invariants(&mut self) -> Vec<Compare> {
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
        let mut guesses = self.guesses(&entries, &latches);
        guesses.retain(|&guess| {
            entries
                .iter()
                .all(|&(arm, from)| self.holds_on(self.on_arm(guess, header, arm), (from, header), 0))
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
            assumed
                .iter()
                .for_each(|&guess| self.conditions.push(&self.editor.function, Condition::Invariant(guess)));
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

    fn guesses(&mut self, entries: &[(usize, BlockId)], latches: &[(usize, BlockId)]) -> Vec<Compare> {
        let (function, cfg, header) = (&*self.editor.function, self.editor.cfg, self.header);
        let mut guesses = Vec::new();
        for phi in function.phis(header).take(MAX_PHIS) {
            let ty = function[phi].ty;
            let compares = if (ty.is_int() || ty.is_ptr()) && !ty.is_vector() && !ty.is_bool() {
                compares_of(function, phi)
            } else {
                continue;
            };
            // The test that closes the loop is not for an invariant to decide.
            let closes_loop = |compare: ValueId| {
                latches.iter().any(|&(_, from)| function[function.terminator(from)].operands() == [compare])
            };
            if compares.len() <= 1 && compares.iter().all(|&(compare, _)| closes_loop(compare)) {
                continue;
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
            let peers = function.phis(header).take(MAX_PHIS).filter(|&other| {
                entries
                    .iter()
                    .all(|&(arm, _)| function[other].operands()[arm] == function[phi].operands()[arm])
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
            for bound in compares.iter().map(|&(_, other)| other).chain(starts).chain(peers).filter(is_bound)
            {
                let others = self.editor.facts.facts(function, cfg, bound);
                for pred in orders.clone().flatten().filter(|&pred| decide(pred, &own, &others).is_none()) {
                    if guesses.len() < MAX_GUESSES && !guesses.contains(&(pred, phi, bound)) {
                        guesses.push((pred, phi, bound));
                    }
                }
            }
        }
        guesses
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
        path.into_iter().rev().for_each(|block| self.conditions.push_entry(function, cfg, block));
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
        .ask(compare);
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
