//! A phi that spells out one operation for each case of a switch becomes that operation on the switch's condition:
//! `phi(y, y << 1, y << 2)` below the cases 0, 1 and 2 of `x` is `y << x`.
//!
//! Each edge pins the condition to its case, so on each edge the new operation computes what the arm did.

use super::edges::Join;
use super::reaches;
use crate::ir::identities::is_neutral;
use crate::ir::{Flags, Function, Int, Op, ValueId};
use crate::passes::{Editor, Step};

/// With fewer, a select serves.
const MIN_CASES: usize = 3;

/// The operands of a binary operation on a constant.
fn split(function: &Function, id: ValueId) -> Option<(ValueId, &Int)> {
    let (value, &[base, constant]) = (&function[id], function[id].operands()) else { return None };
    let is_plain = value.op.is_lanewise() && !value.op.is_division() && function[constant].ty.is_int();
    Some((base, function[constant].as_int().filter(|_| is_plain && !value.ty.is_vector())?))
}

pub fn compute_from_condition(editor: &mut Editor, join: &Join, phi: ValueId) -> Option<()> {
    let function = &*editor.function;
    let live =
        || join.edges.iter().zip(function[phi].operands().iter().copied()).filter(|(edge, _)| !edge.is_dead);
    live().nth(MIN_CASES - 1).filter(|_| !editor.spares_registers())?;
    // An arm that the operation leaves as it is may itself be an operation on a constant.
    let is_model = |&(_, arm): &(_, ValueId)| !reaches(editor, arm, join.block);
    let (first, model) = live().find(is_model)?;
    let (base, constant) = split(function, model).filter(|&(base, _)| reaches(editor, base, join.block))?;
    let (op, width, ty) = (function[model].op, constant.width(), function[function[model].operands()[1]].ty);
    let (tested, offset, flags) = first.tests.iter().find_map(|(tested, case)| {
        let (offset, mut flags) = (constant.sub(&case.resize(width)), function[model].flags);
        for (edge, arm) in live() {
            let wanted = edge.int(function, *tested)?.resize(width).add(&offset);
            if function[arm].op == op && split(function, arm) == Some((base, &wanted)) {
                flags &= function[arm].flags;
            } else if arm != base || !is_neutral(op, 1, &wanted) {
                return None;
            }
        }
        reaches(editor, *tested, join.block).then_some((*tested, offset, flags))
    })?;
    let point = function.insertion_point(join.block)?;
    editor.edit(Step::PhiValues, phi, |edit| {
        let mut operand = tested;
        if edit[tested].ty != ty {
            let resize = if edit[tested].ty.width() < width { Op::ZExt } else { Op::Trunc };
            operand = edit.insert_before(point, resize, ty, Flags::empty(), &[operand]);
        }
        if !offset.is_zero() {
            let operands = [operand, edit.constant(ty, offset)];
            operand = edit.insert_before(point, Op::Add, ty, Flags::empty(), &operands);
        }
        let computed = edit.insert_before(point, op, edit[phi].ty, flags, &[base, operand]);
        edit.replace(phi, computed);
    })
}
