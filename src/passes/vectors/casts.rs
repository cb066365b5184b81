//! Bitcasts through the operations that do not care where lanes end.

use super::term::{Planner, Term};
use super::trace::{Source, unit};
use crate::ir::{Flags, Op, Type, ValueId};

impl Planner<'_> {
    /// `value` as `ty`. Leaving out a bitcast only spreads poison less.
    pub fn recast(&mut self, value: ValueId, ty: Type, depth: u32) -> Option<Term> {
        let function = self.function;
        let (own, operands) = (&function[value], function[value].operands());
        let are_ints = own.ty.is_int() && ty.is_int();
        if own.ty == ty {
            return Some(self.old(value));
        }
        if own.op == Op::Constant && are_ints {
            let lane = |lane: u32| self.tracer.bits(value, self.tracer.start_of(ty, lane), unit(ty));
            let sources: Vec<Source> = (0..ty.lane_count() as u32).map(lane).collect();
            return self.assemble(&sources, ty);
        }
        let mut recast_all = |values: &[ValueId]| -> Option<Vec<Term>> {
            values.iter().map(|&each| self.recast(each, ty, depth.checked_sub(1)?)).collect()
        };
        let inside = match own.op {
            Op::BitCast => recast_all(operands).and_then(|mut terms| terms.pop()),
            op if op.is_bitwise() && are_ints => recast_all(operands).map(|terms| self.plain(op, ty, terms)),
            Op::Select if !function[operands[0]].ty.is_vector() => recast_all(&operands[1..])
                .map(|arms| self.plain(Op::Select, ty, [vec![self.old(operands[0])], arms].concat())),
            _ => None,
        };
        self.cheapest([Some(self.bitcast(self.old(value), ty)), inside])
    }

    /// Applies a bitwise root, or a select of whole values, before the bitcast that its operands share.
    pub fn sink_bitcasts(&self) -> Option<Term> {
        let (function, root) = (self.function, &self.function[self.root]);
        let (kept, cast) = root.operands().split_at(usize::from(root.op == Op::Select));
        let source = |id: ValueId| (function[id].op == Op::BitCast).then(|| function[id].operands()[0]);
        let &[a, b] = cast else { return None };
        let (a, b) = (source(a)?, source(b)?);
        let ty = function[a].ty;
        let ignores_lanes =
            root.op.is_bitwise() || kept.first().is_some_and(|&id| function[id].ty == Type::BOOL);
        (ignores_lanes && ty.is_int() && function[b].ty == ty).then(|| {
            let operands: Vec<Term> = kept.iter().chain([&a, &b]).map(|&id| self.old(id)).collect();
            self.bitcast(self.node(root.op, ty, Flags::empty(), operands), root.ty)
        })
    }
}
