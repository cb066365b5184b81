//! Planned instructions, and what a plan for one root costs.

use std::rc::Rc;

use super::trace::Tracer;
use crate::analysis::ValueFacts;
use crate::hash::HashMap;
use crate::ir::{Cfg, Constant, Flags, Function, Int, Lane, Op, Type, ValueId};
use crate::passes::Edit;

/// The most instructions that count as dying with a root: one bit each in a `u128`.
const MAX_OWNED: usize = 128;
/// The most rounds of tracing and building candidates for one root.
const MAX_CANDIDATES: u32 = 48;
/// How many users of a value are searched for an instruction to reuse.
pub const MAX_USERS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    Old(ValueId),
    Constant(Type, Constant),
    New(Rc<Node>),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Node {
    /// Compared first, so that the links of a long chain differ at once.
    size: usize,
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub operands: Vec<Term>,
}

impl Term {
    pub fn int(ty: Type, value: u64) -> Self {
        Self::Constant(ty, Int::new(ty.width(), value.into()).into())
    }

    pub fn constant(&self) -> Option<&Constant> {
        match self {
            Self::Constant(_, constant) => Some(constant),
            _ => None,
        }
    }

    /// Calls `visit` on the term and on every term under it, a repeated one once.
    pub fn walk<'a>(&'a self, mut visit: impl FnMut(&'a Self)) {
        let (mut pending, mut seen) = (vec![self], Vec::new());
        while let Some(term) = pending.pop() {
            if let Self::New(node) = term {
                if seen.contains(&node) {
                    continue;
                }
                seen.push(node);
                pending.extend(&node.operands);
            }
            visit(term);
        }
    }

    /// Inserts the planned instructions before `root`. A plan is as deep as its lanes and limits allow.
    pub fn build(&self, edit: &mut Edit, root: ValueId, built: &mut Vec<(Rc<Node>, ValueId)>) -> ValueId {
        match self {
            Self::Old(id) => *id,
            Self::Constant(ty, constant) => edit.constant(*ty, constant.clone()),
            Self::New(node) => {
                built.iter().find(|done| done.0 == *node).map(|done| done.1).unwrap_or_else(|| {
                    let operands: Vec<ValueId> =
                        node.operands.iter().map(|each| each.build(edit, root, built)).collect();
                    let id = edit.insert_before(root, node.op, node.ty, node.flags, &operands);
                    built.push((node.clone(), id));
                    id
                })
            }
        }
    }
}

/// Plans replacements for one root.
pub struct Planner<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub facts: &'a mut ValueFacts,
    pub tracer: Tracer<'a>,
    pub root: ValueId,
    /// The instructions that die with the root, each with the set of those that it keeps alive.
    owned: HashMap<ValueId, u128>,
    candidates_left: u32,
}

impl<'a> Planner<'a> {
    pub fn new(function: &'a Function, cfg: &'a Cfg, facts: &'a mut ValueFacts, root: ValueId) -> Self {
        // What runs outside the root's loop is no saving if it is redone inside.
        let home = cfg.innermost_loop(function.block_of(root));
        let can_die = |id: ValueId| {
            function[id].op.is_pure()
                && function[id].op != Op::Phi
                && cfg.innermost_loop(function.block_of(id)) == home
        };
        let (mut order, mut next, mut lost_uses) = (vec![root], 0, HashMap::default());
        while let Some(&id) = order.get(next) {
            next += 1;
            for &operand in function[id].operands().iter().filter(|&&operand| can_die(operand)) {
                let lost: &mut u32 = lost_uses.entry(operand).or_default();
                *lost += 1;
                if *lost == function[operand].use_count() && order.len() < MAX_OWNED {
                    order.push(operand);
                }
            }
        }
        let mut owned: HashMap<ValueId, u128> = HashMap::default();
        for (bit, &id) in order.iter().enumerate().rev() {
            let below = function[id].operands().iter().filter_map(|operand| owned.get(operand));
            owned.insert(id, below.fold(1 << bit, |all, each| all | each));
        }
        Self { function, cfg, facts, tracer: Tracer(function), root, owned, candidates_left: MAX_CANDIDATES }
    }

    pub fn owns(&self, id: ValueId) -> bool {
        self.owned.contains_key(&id)
    }

    /// Two runs of a float operation may choose different NaNs, so it must die and reach the root by one way only.
    pub fn may_run_again(&self, id: ValueId) -> bool {
        let is_lone = |&each: &ValueId| each == self.root || self.function[each].use_count() == 1;
        !self.function[id].has_latitude() || (self.owns(id) && self.owned.keys().all(is_lone))
    }

    /// Takes one candidate from the root's allowance.
    pub fn may_continue(&mut self) -> bool {
        self.candidates_left = self.candidates_left.saturating_sub(1);
        self.candidates_left > 0
    }

    /// The instructions that the term adds, plus those that it keeps from dying.
    pub fn cost(&self, term: &Term) -> u32 {
        let (mut added, mut kept) = (0, 0);
        term.walk(|term| match term {
            Term::Old(id) => kept |= self.owned.get(id).unwrap_or(&0),
            Term::New(_) => added += 1,
            Term::Constant(..) => {}
        });
        added + kept.count_ones()
    }

    /// The first of the cheapest.
    pub fn cheapest(&self, terms: impl IntoIterator<Item = Option<Term>>) -> Option<Term> {
        terms.into_iter().flatten().min_by_key(|term| self.cost(term))
    }

    pub fn old(&self, id: ValueId) -> Term {
        let value = &self.function[id];
        value.constant().map_or(Term::Old(id), |constant| Term::Constant(value.ty, constant.clone()))
    }

    pub fn type_of(&self, term: &Term) -> Type {
        match term {
            Term::Old(id) => self.function[*id].ty,
            Term::Constant(ty, _) => *ty,
            Term::New(node) => node.ty,
        }
    }

    pub fn is_never_undef(&mut self, id: ValueId) -> bool {
        self.facts.is_never_undef(self.function, self.cfg, id)
    }

    /// A new instruction, or an equal one that reaches the root.
    pub fn node(&self, op: Op, ty: Type, flags: Flags, operands: Vec<Term>) -> Term {
        let function = self.function;
        let is_equal = |&id: &ValueId| {
            let value = &function[id];
            (value.op, value.ty) == (op, ty)
                && flags.contains(value.flags)
                && value.operands().iter().map(|&each| self.old(each)).eq(operands.iter().cloned())
                && self.cfg.is_available(function, id, self.root)
        };
        let existing = operands.iter().find_map(|operand| match operand {
            Term::Old(id) => function.users(*id).take(MAX_USERS).find(is_equal),
            _ => None,
        });
        let size =
            operands.iter().map(|each| if let Term::New(node) = each { node.size + 1 } else { 0 }).sum();
        existing.map_or_else(|| Term::New(Rc::new(Node { size, op, ty, flags, operands })), Term::Old)
    }

    pub fn plain(&self, op: Op, ty: Type, operands: impl Into<Vec<Term>>) -> Term {
        self.node(op, ty, Flags::empty(), operands.into())
    }

    pub fn bitcast(&self, term: Term, ty: Type) -> Term {
        if self.type_of(&term) == ty { term } else { self.plain(Op::BitCast, ty, [term]) }
    }

    /// `picks` number the lanes of `first`, then of `second`.
    pub fn shuffle(&self, first: Term, second: Option<Term>, picks: &[Option<u32>]) -> Term {
        let from = self.type_of(&first);
        let ty = from.with_lanes(picks.len() as u32);
        if ty == from && picks.iter().zip(0..).all(|(pick, lane)| pick.is_none_or(|pick| pick == lane)) {
            return first;
        }
        let lanes =
            picks.iter().map(|pick| pick.map_or(Lane::Poison, |pick| Lane::Int(Int::new(32, pick.into()))));
        let mask = Term::Constant(ty.with_width(32), Constant::from_lanes(lanes));
        self.plain(Op::Shuffle, ty, [first, second.unwrap_or(Term::Constant(from, Constant::POISON)), mask])
    }

    pub fn insert(&self, vector: Term, scalar: Term, lane: u32) -> Term {
        self.plain(
            Op::InsertElement,
            self.type_of(&vector),
            [vector, scalar, Term::int(Type::int(64), lane.into())],
        )
    }
}
