//! Inserts and extracts at a lane that is not a constant.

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
        let mut reads = 0;
        best.walk(|term| reads += usize::from(*term == Term::Old(index)));
        (reads < 2 || self.is_never_undef(index)).then_some(best)
    }

    /// An insert of what is there already, or over another insert at the same lane.
    pub fn insert_at_index(&self, vector: ValueId, scalar: ValueId, index: ValueId) -> Option<Term> {
        let function = self.function;
        let is_own_lane =
            function[scalar].op == Op::ExtractElement && function[scalar].operands() == [vector, index];
        let fills_splat = (0..function[vector].ty.lanes)
            .all(|lane| self.tracer.origin(vector, lane) == self.tracer.lane(scalar, 0));
        if is_own_lane || fills_splat || function[scalar].constant() == Some(&Constant::POISON) {
            return Some(self.old(vector));
        }
        match (function[vector].op, function[vector].operands()) {
            (Op::InsertElement, &[base, _, at]) if at == index => Some(self.plain(
                Op::InsertElement,
                function[vector].ty,
                [base, scalar, index].map(|id| self.old(id)),
            )),
            _ => None,
        }
    }
}
