//! Inserts and extracts at a lane that need not be a constant.

use super::term::{Planner, Term};
use super::trace::{POISON, Source};
use crate::ir::{Constant, Flags, Op, ValueId};

impl Planner<'_> {
    /// The lane of `vector` at `index`. Where the index is out of range, any result will do.
    pub fn lane_at_index(&mut self, vector: ValueId, index: ValueId, depth: u32) -> Option<Term> {
        let value = &self.function[vector];
        let ty = value.ty.element();
        if !value.ty.is_vector() {
            return Some(self.old(vector));
        }
        let of_splat = self.splat_source(vector).and_then(|source| self.assemble(&[source], ty));
        let inside = match (value.op, value.operands()) {
            (Op::InsertElement, &[_, scalar, at]) if at == index => Some(self.old(scalar)),
            // An index out of range would make a divisor poison.
            (op, operands)
                if op.is_lanewise()
                    && !op.is_division()
                    && operands.len() <= 3
                    && depth > 0
                    && self.may_run_again(vector) =>
            {
                let reads = operands.iter().filter(|&&operand| self.splat_source(operand).is_none()).count();
                let is_allowed = self.may_read(index, reads);
                let lanes = operands.iter().map(|&operand| self.lane_at_index(operand, index, depth - 1));
                lanes
                    .collect::<Option<_>>()
                    .filter(|_| is_allowed)
                    .map(|lanes| self.node(op, ty, value.flags - Flags::ANNOTATED, lanes))
            }
            _ => None,
        };
        let extract = self.plain(Op::ExtractElement, ty, [self.old(vector), self.old(index)]);
        self.cheapest([of_splat, inside, Some(extract)])
    }

    /// The source of every lane that is not poison, if they have one.
    fn splat_source(&self, vector: ValueId) -> Option<Source> {
        let lanes = 0..self.function[vector].ty.lanes;
        let mut origins =
            lanes.map(|lane| self.tracer.origin(vector, lane)).filter(|origin| *origin != POISON);
        let first = origins.next().unwrap_or(POISON);
        origins.all(|origin| origin == first).then_some(first)
    }

    /// Two reads of an undef index could name different lanes, even through one instruction.
    fn may_read(&mut self, index: ValueId, times: usize) -> bool {
        times < 2 || self.is_never_undef(index)
    }

    /// `vector` with `scalar` at `index`. An operation that made both is applied once, after inserting.
    pub fn insert_at_index(
        &mut self,
        vector: ValueId,
        scalar: ValueId,
        index: ValueId,
        depth: u32,
    ) -> Option<Term> {
        let (function, tracer) = (self.function, self.tracer);
        let (whole, part) = (&function[vector], &function[scalar]);
        if !whole.ty.is_vector() {
            return (vector == scalar).then(|| self.old(vector));
        }
        let is_own_lane = part.op == Op::ExtractElement && part.operands() == [vector, index];
        let fills_splat =
            (0..whole.ty.lanes).all(|lane| tracer.origin(vector, lane) == tracer.lane(scalar, 0));
        let is_free = part.constant() == Some(&Constant::POISON)
            || part.constant() == Some(&Constant::UNDEF)
                && self.facts.is_never_poison(function, self.cfg, vector);
        if is_own_lane || fills_splat || is_free {
            return Some(self.old(vector));
        }
        let pairs = whole.operands().iter().zip(part.operands());
        let is_alike = (whole.op, whole.operands().len()) == (part.op, part.operands().len())
            && pairs.clone().all(|(&a, &b)| function[a].ty.element() == function[b].ty)
            && whole.op.is_lanewise()
            && !whole.op.is_division()
            && whole.op != Op::Gep
            && self.may_run_again(vector)
            && self.may_run_again(scalar);
        let base = match (whole.op, whole.operands()) {
            (Op::InsertElement, &[base, _, at]) if at == index => base,
            _ => vector,
        };
        let mut inside = None;
        if is_alike && depth > 0 {
            let operands: Option<Vec<Term>> =
                pairs.map(|(&a, &b)| self.insert_at_index(a, b, index, depth - 1)).collect();
            let changed =
                operands.iter().flatten().zip(whole.operands()).filter(|&(new, &old)| *new != self.old(old));
            let reads = changed.count();
            if self.may_read(index, reads) {
                let flags = whole.flags & part.flags & whole.op.allowed_flags();
                inside = operands.map(|operands| self.node(whole.op, whole.ty, flags, operands));
            }
        }
        let insert = self.plain(Op::InsertElement, whole.ty, [base, scalar, index].map(|id| self.old(id)));
        self.cheapest([Some(insert), inside])
    }
}
