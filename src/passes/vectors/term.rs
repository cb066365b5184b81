//! Planned instructions, and what a plan for one root costs.

use std::cell::RefCell;

use super::trace::Tracer;
use crate::analysis::ValueFacts;
use crate::hash::HashMap;
use crate::ir::{Cfg, Constant, Expression, Flags, Function, Int, Lane, Node, NodeId, Op, Type, ValueId};
use crate::passes::Edit;

/// The most instructions that count as dying with a root: one bit each in a `u128`.
const MAX_OWNED: usize = 128;
/// The most rounds of tracing and building candidates for one root.
const MAX_CANDIDATES: u32 = 48;
/// How many users of a value are searched for an instruction to reuse.
pub const MAX_USERS: usize = 16;

/// A node of `Planner::terms`.
pub type Term = NodeId;

/// Inserts the instructions of a plan before `root`.
pub fn build(plan: &Expression, edit: &mut Edit, root: ValueId) -> ValueId {
    plan.fold(|node, operands| match node {
        Node::Input(_, id) => ValueId(*id as u32),
        Node::Constant(ty, constant) => edit.constant(*ty, constant.clone()),
        &Node::Apply { op, ty, flags, .. } => edit.insert_before(root, op, ty, flags, operands),
    })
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
    /// Of all candidates. Its inputs are values of the function.
    terms: RefCell<Expression>,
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
        Self {
            function,
            cfg,
            facts,
            tracer: Tracer(function),
            root,
            owned,
            candidates_left: MAX_CANDIDATES,
            terms: RefCell::default(),
        }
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
    pub fn cost(&self, term: Term) -> u32 {
        let (terms, mut added, mut kept) = (self.terms.borrow(), 0, 0);
        for part in terms.parts(term) {
            match terms[part] {
                Node::Input(_, id) => kept |= self.owned.get(&ValueId(id as u32)).unwrap_or(&0),
                Node::Apply { .. } => added += 1,
                Node::Constant(..) => {}
            }
        }
        added + kept.count_ones()
    }

    /// The first of the cheapest.
    pub fn cheapest(&self, terms: impl IntoIterator<Item = Option<Term>>) -> Option<Term> {
        terms.into_iter().flatten().min_by_key(|&term| self.cost(term))
    }

    pub fn get(&self, term: Term) -> Node {
        self.terms.borrow()[term].clone()
    }

    pub fn expression(&self, term: Term) -> Expression {
        let terms = self.terms.borrow();
        Expression::copy_of(term, |id| &terms[id])
    }

    pub fn old(&self, id: ValueId) -> Term {
        let value = &self.function[id];
        match value.constant() {
            Some(constant) => self.constant(value.ty, constant.clone()),
            None => self.terms.borrow_mut().add(Node::Input(value.ty, id.index())),
        }
    }

    pub fn constant(&self, ty: Type, constant: Constant) -> Term {
        self.terms.borrow_mut().add(Node::Constant(ty, constant))
    }

    pub fn int(&self, ty: Type, value: u64) -> Term {
        self.constant(ty, Int::new(ty.width(), value.into()).into())
    }

    pub fn type_of(&self, term: Term) -> Type {
        self.terms.borrow()[term].ty()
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
                && value.operands().iter().map(|&each| self.old(each)).eq(operands.iter().copied())
                && self.cfg.is_available(function, id, self.root)
        };
        let mut inputs = operands.iter().filter_map(|&operand| self.get(operand).input());
        match inputs.find_map(|id| function.users(ValueId(id as u32)).take(MAX_USERS).find(is_equal)) {
            Some(existing) => self.old(existing),
            None => self.terms.borrow_mut().add(Node::Apply { op, ty, flags, operands: operands.into() }),
        }
    }

    pub fn plain(&self, op: Op, ty: Type, operands: impl Into<Vec<Term>>) -> Term {
        self.node(op, ty, Flags::empty(), operands.into())
    }

    pub fn bitcast(&self, term: Term, ty: Type) -> Term {
        if self.type_of(term) == ty { term } else { self.plain(Op::BitCast, ty, [term]) }
    }

    /// `picks` number the lanes of `first`, then of `second`.
    pub fn shuffle(&self, first: Term, second: Option<Term>, picks: &[Option<u32>]) -> Term {
        let from = self.type_of(first);
        let ty = from.with_lanes(picks.len() as u32);
        if ty == from && picks.iter().zip(0..).all(|(pick, lane)| pick.is_none_or(|pick| pick == lane)) {
            return first;
        }
        let lanes =
            picks.iter().map(|pick| pick.map_or(Lane::Poison, |pick| Lane::Int(Int::new(32, pick.into()))));
        let mask = self.constant(ty.with_width(32), Constant::from_lanes(lanes));
        self.plain(Op::Shuffle, ty, [first, second.unwrap_or(self.constant(from, Constant::POISON)), mask])
    }

    pub fn insert(&self, vector: Term, scalar: Term, lane: u32) -> Term {
        self.plain(
            Op::InsertElement,
            self.type_of(vector),
            [vector, scalar, self.int(Type::int(64), lane.into())],
        )
    }
}
