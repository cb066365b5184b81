//! Vectors that are bitcast to be tested or used as a mask.

use super::term::{Planner, Term};
use super::trace::{POISON, total_bits};
use crate::ir::{Function, Int, Op, Type, ValueId};

fn operand_of(function: &Function, op: Op, id: ValueId) -> Option<ValueId> {
    (function[id].op == op).then(|| function[id].operands()[0])
}

fn inverted(function: &Function, id: ValueId) -> Option<ValueId> {
    operand_of(function, Op::Xor, id)
        .filter(|_| function[function[id].operands()[1]].as_int().is_some_and(Int::is_ones))
}

/// A mask as the extension of a condition: that extension, the condition, and whether it is inverted.
fn as_condition(function: &Function, mut id: ValueId) -> Option<(ValueId, ValueId, bool)> {
    let mut is_inverted = false;
    let mut skip_inversion =
        |id: ValueId| inverted(function, id).inspect(|_| is_inverted ^= true).unwrap_or(id);
    id = skip_inversion(id);
    let extension = skip_inversion(operand_of(function, Op::BitCast, id)?);
    let condition = skip_inversion(operand_of(function, Op::SExt, extension)?);
    function[condition].ty.is_bool().then_some((extension, condition, is_inverted))
}

fn are_opposite_compares(function: &Function, a: ValueId, b: ValueId) -> bool {
    matches!((function[a].op, function[b].op), (Op::Icmp(first), Op::Icmp(second)) if first == second.inverse())
        && function[a].operands() == function[b].operands()
}

impl Planner<'_> {
    /// `a & mask | b & !mask` as a select in the lanes of the mask's condition.
    pub fn blend_by_mask(&mut self) -> Option<Term> {
        let (function, root) = (self.function, &self.function[self.root]);
        let (Op::Or | Op::Xor, &[left, right]) = (root.op, root.operands()) else { return None };
        let masked = |half: ValueId| {
            let (Op::And, &[a, b]) = (function[half].op, function[half].operands()) else { return None };
            [(a, b), (b, a)]
                .into_iter()
                .find_map(|(mask, value)| Some((as_condition(function, mask)?, value)))
        };
        let (((extension, condition, is_inverted), first), ((_, other, other_is_inverted), second)) =
            (masked(left)?, masked(right)?);
        let are_opposite = match is_inverted == other_is_inverted {
            true => are_opposite_compares(function, condition, other),
            false => condition == other,
        };
        // Wider lanes would spread the poison of the root's.
        let ty = function[extension].ty;
        if !are_opposite || !root.ty.width().is_multiple_of(ty.width()) {
            return None;
        }
        let [then, otherwise] = if is_inverted { [second, first] } else { [first, second] };
        let operands = [self.old(condition), self.recast(then, ty, 1)?, self.recast(otherwise, ty, 1)?];
        Some(self.bitcast(self.plain(Op::Select, ty, operands), root.ty))
    }

    /// Compares all lanes at once without first extending, inverting or repeating them.
    pub fn compare_all_lanes(&mut self) -> Option<Term> {
        let (function, root) = (self.function, &self.function[self.root]);
        let (Op::Icmp(pred), &[cast, bound]) = (root.op, root.operands()) else { return None };
        let (vector, bound) = (operand_of(function, Op::BitCast, cast)?, function[bound].as_int()?);
        let (value, equality) = (&function[vector], pred.is_equality());
        let whole = |id: ValueId| self.bitcast(self.old(id), Type::int(total_bits(function[id].ty) as u32));
        let (tested, bound) = match (value.op, inverted(function, vector)) {
            _ if !value.ty.is_int() || value.ty.lanes > super::MAX_LANES => return None,
            (Op::ZExt | Op::SExt, _) if equality && bound.is_zero() => {
                (whole(value.operands()[0]), bound.clone())
            }
            (Op::SExt, _) if equality && bound.is_ones() => (whole(value.operands()[0]), bound.clone()),
            (_, Some(plain)) if equality => (whole(plain), bound.not()),
            _ => {
                // Repeating two numbers keeps their order.
                let (first, width) = (self.tracer.origin(vector, 0), value.ty.width());
                let repeats = |lane: u32| {
                    self.tracer.origin(vector, lane) == first
                        && bound.lshr(lane * width).resize(width) == bound.resize(width)
                };
                if first == POISON || !value.ty.is_vector() || !(1..value.ty.lanes).all(repeats) {
                    return None;
                }
                (self.assemble(&[first], value.ty.element())?, bound.clone())
            }
        };
        let ty = self.type_of(&tested);
        Some(self.plain(root.op, root.ty, [tested, Term::Constant(ty, bound.resize(ty.width()).into())]))
    }
}
