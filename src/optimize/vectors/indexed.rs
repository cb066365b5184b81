//! Inserts and extracts at a lane that need not be a constant.

use super::term::{Planner, Term};
use super::trace::POISON;
use crate::ir::{Constant, Flags, Op, ValueId};

impl Planner<'_> {
    /// The lane of `vector` at `index`. Where the index is out of range, any result will do.
    pub fn lane_at_index(&mut self, vector: ValueId, index: ValueId, depth: u32) -> Option<Term> {
        let value = &self.function[vector];
        let ty = value.ty.element();
        if !value.ty.is_vector() {
            return Some(self.old(vector));
        }
        let mut origins = (0..value.ty.lanes)
            .map(|lane| self.tracer.origin(vector, lane))
            .filter(|origin| *origin != POISON);
        let first = origins.next().unwrap_or(POISON);
        let of_splat = origins.all(|origin| origin == first).then(|| self.assemble(&[first], ty)).flatten();
        let inside = match (value.op, value.operands()) {
            (Op::InsertElement, &[_, scalar, at]) if at == index => Some(self.old(scalar)),
            // An index out of range would make a divisor poison.
            (op, operands) if op.is_lanewise() && !op.is_division() && operands.len() <= 3 && depth > 0 => {
                let lanes = operands.iter().map(|&operand| self.lane_at_index(operand, index, depth - 1));
                lanes
                    .collect::<Option<_>>()
                    .map(|lanes| self.node(op, ty, value.flags - Flags::ANNOTATED, lanes))
            }
            _ => None,
        };
        let extract = self.plain(Op::ExtractElement, ty, [self.old(vector), self.old(index)]);
        let best = self.cheapest([of_splat, inside, Some(extract)])?;
        self.unless_index_varies(best, index)
    }

    /// Two reads of an undef index could name different lanes.
    fn unless_index_varies(&mut self, term: Term, index: ValueId) -> Option<Term> {
        let (index_term, mut reads) = (self.old(index), 0);
        term.walk(|term| reads += usize::from(*term == index_term));
        (reads < 2 || self.is_never_undef(index)).then_some(term)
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
        let is_twin = (whole.op, whole.operands().len()) == (part.op, part.operands().len())
            && pairs.clone().all(|(&a, &b)| function[a].ty.element() == function[b].ty)
            && whole.op.is_lanewise()
            && !whole.op.is_division()
            && whole.op != Op::Gep;
        let base = match (whole.op, whole.operands()) {
            (Op::InsertElement, &[base, _, at]) if at == index => base,
            _ => vector,
        };
        let mut inside = None;
        if is_twin && depth > 0 {
            let operands: Option<_> =
                pairs.map(|(&a, &b)| self.insert_at_index(a, b, index, depth - 1)).collect();
            inside = operands.map(|operands| {
                self.node(whole.op, whole.ty, whole.flags & part.flags & whole.op.allowed_flags(), operands)
            });
        }
        let insert = self.plain(Op::InsertElement, whole.ty, [base, scalar, index].map(|id| self.old(id)));
        let best = self.cheapest([Some(insert), inside])?;
        self.unless_index_varies(best, index)
    }
}
