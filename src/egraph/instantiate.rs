//! Adds the result of a matched rule to the graph.

use egg::Id;
use smallvec::SmallVec;

use super::constant_terms::{fixed_value, plain_value, resizing};
use super::graph::{Children, Graph};
use super::interval::Interval;
use super::matcher::{Assignment, Bindings};
use super::shapes::Operand;
use crate::ir::{Constant, Flags, Int, Lane, Op, Pred, Type};
use crate::rules::{Kind, Term};

/// Where in the result a term stands.
#[derive(Clone, Copy)]
pub struct Position {
    pub lanes: u32,
    pub arm: usize,
    /// The whole result is not poison and this term's poison would reach it, so its flags hold.
    pub defined: bool,
}

pub struct Instance<'a> {
    pub graph: &'a mut Graph,
    pub bindings: &'a Bindings,
    pub arms: usize,
}

impl Instance<'_> {
    /// `None` where the result would mix scalars and vectors.
    pub fn class(&mut self, term: &Term, at: Position) -> Option<Id> {
        let operand = self.term(term, at)?;
        self.place(operand, at.lanes)
    }

    fn place(&mut self, operand: Operand, lanes: u32) -> Option<Id> {
        match operand {
            Operand::Class(id) => (self.graph[id].ty.lanes == lanes).then_some(id),
            Operand::Constant(_, Constant::Lanes(stored)) if stored.len() != lanes as usize => None,
            Operand::Constant(ty, constant) => Some(self.graph.constant(ty.with_lanes(lanes), constant)),
        }
    }

    fn term(&mut self, term: &Term, at: Position) -> Option<Operand> {
        let ty = self.bindings.ty(term.ty);
        if let Some(int) = plain_value(term, self.bindings, at.arm) {
            return Some(Operand::Constant(ty, int.into()));
        }
        let operands = |this: &mut Self| {
            term.operands.iter().map(|operand| this.term(operand, at)).collect::<Option<SmallVec<[_; 3]>>>()
        };
        match term.kind {
            Kind::Variable(variable) | Kind::Named(variable) => {
                Some(self.bindings.value(variable, at.arm).clone())
            }
            Kind::Literal(_) | Kind::WidthOf(_) => fixed_value(term, self.bindings),
            Kind::Phi => {
                let arms = (0..self.arms)
                    .map(|arm| self.class(&term.operands[0], Position { arm, defined: false, ..at }));
                let arms: Children = arms.collect::<Option<_>>()?;
                Some(Operand::Class(self.graph.add(Op::Phi, ty.with_lanes(at.lanes), &arms)))
            }
            Kind::Apply(Op::Select, _) => {
                let scalar = Position { lanes: 0, ..at };
                let condition =
                    self.class(&term.operands[0], at).or_else(|| self.class(&term.operands[0], scalar))?;
                let [a, b] =
                    [1, 2].map(|arm| self.class(&term.operands[arm], Position { defined: false, ..at }));
                let select = self.graph.add(Op::Select, ty.with_lanes(at.lanes), &[condition, a?, b?]);
                Some(Operand::of(self.graph, select))
            }
            Kind::Apply(op, flags) => {
                let (mut operands, mut op) =
                    (operands(self)?, op.typed(ty, self.bindings.ty(term.operands[0].ty)));
                if op.parameter().is_some() {
                    op = op.with_parameter(operands.pop()?.constant()?.as_int()?.saturating_u32());
                }
                self.apply(op, if at.defined { flags - Flags::NSZ } else { Flags::empty() }, ty, operands, at)
            }
            Kind::Resize { signed } => {
                let mut operands = operands(self)?;
                match resizing(self.bindings.ty(term.operands[0].ty).width(), ty.width(), signed) {
                    Some(op) => self.apply(op, Flags::empty(), ty, operands, at),
                    None => operands.pop(),
                }
            }
            Kind::InRange => {
                let [x, low, high] = operands(self)?.into_inner().ok()?;
                self.range_test(x, low.constant()?, high.constant()?, at)
            }
            Kind::HasBits { negated } => {
                let [x, mask, bits] = operands(self)?.into_inner().ok()?;
                let masked =
                    if mask.constant()?.all(Int::is_ones) { x } else { self.binary(Op::And, x, mask, at)? };
                self.binary(Op::Icmp(if negated { Pred::Ne } else { Pred::Eq }), masked, bits, at)
            }
        }
    }

    fn apply(
        &mut self,
        op: Op,
        flags: Flags,
        ty: Type,
        operands: SmallVec<[Operand; 3]>,
        at: Position,
    ) -> Option<Operand> {
        let constants: Option<SmallVec<[&Constant; 3]>> = operands.iter().map(Operand::constant).collect();
        if let Some(folded) =
            constants.and_then(|constants| Constant::fold_choosing(op, Flags::empty(), ty, &constants))
        {
            return Some(Operand::Constant(ty, folded));
        }
        let children = operands
            .into_iter()
            .map(|operand| self.place(operand, at.lanes))
            .collect::<Option<Children>>()?;
        Some(Operand::Class(self.graph.add_promised(op, flags, ty.with_lanes(at.lanes), &children)))
    }

    fn binary(&mut self, op: Op, a: Operand, b: Operand, at: Position) -> Option<Operand> {
        let ty = if matches!(op, Op::Icmp(_)) { Type::BOOL } else { a.ty(self.graph).element() };
        self.apply(op, Flags::empty(), ty, smallvec::smallvec![a, b], at)
    }

    /// One compare where a predicate fits every lane, or else an offset and a compare.
    fn range_test(&mut self, x: Operand, low: &Constant, high: &Constant, at: Position) -> Option<Operand> {
        let ty = x.ty(self.graph).element();
        let lanes = low.stored_lanes().len().max(high.stored_lanes().len());
        let interval = |lane: usize| {
            Some(Interval { low: low.lane(lane).as_int()?.clone(), high: high.lane(lane).as_int()?.clone() })
        };
        let intervals: SmallVec<[Interval; 1]> = (0..lanes).map(interval).collect::<Option<_>>()?;
        for pred in [Pred::Eq, Pred::Ne, Pred::Slt, Pred::Sgt, Pred::Ult, Pred::Ugt, Pred::Ule, Pred::Uge] {
            let bounds = intervals.iter().map(|interval| interval.bound_for(pred).map(Lane::Int));
            if let Some(bounds) = bounds.collect::<Option<SmallVec<[Lane; 1]>>>() {
                return self.binary(
                    Op::Icmp(pred),
                    x,
                    Operand::Constant(ty, Constant::from_lanes(bounds)),
                    at,
                );
            }
        }
        let [low, high] = [low, high].map(|end| Operand::Constant(ty, end.clone()));
        let (offset, span) =
            (self.binary(Op::Sub, x, low.clone(), at)?, self.binary(Op::Sub, high, low, at)?);
        self.binary(Op::Icmp(Pred::Ule), offset, span, at)
    }
}
