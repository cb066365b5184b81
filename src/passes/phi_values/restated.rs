//! Phis that restate another value, given what each edge knows: `phi(0, x)` where the first edge has
//! `x == 0`, a phi of constants that spells out the branch or switch above it, or a sibling phi.

use smallvec::SmallVec;

use super::edges::{Edge, Join};
use super::{reaches, replace, uses_by};
use crate::ir::{Constant, Flags, Function, Int, Op, ValueId};
use crate::passes::{Editor, Step};

/// How many different arms are tried as the value of the whole phi.
const MAX_ARMS_TRIED: usize = 3;

pub fn replace_with_arm(editor: &mut Editor, join: &Join, phi: ValueId) -> bool {
    let function = &*editor.function;
    let mut tried: SmallVec<[ValueId; MAX_ARMS_TRIED]> = SmallVec::new();
    for (position, &arm) in function[phi].operands().iter().enumerate() {
        let is_candidate = position == 0 || function[arm].constant().is_none();
        if is_candidate && tried.len() < MAX_ARMS_TRIED && !tried.contains(&arm) {
            tried.push(arm);
        }
    }
    for arm in tried {
        if reaches(editor, arm, join.block) {
            if stands_in(editor, join, phi, arm) {
                return replace(editor, phi, arm);
            }
        } else if let Some(point) = place_for_cast(editor, join, phi, arm)
            && stands_in(editor, join, phi, arm)
        {
            let moved = editor.edit(Step::PhiValues, phi, |edit| {
                let (op, flags, source) = (edit[arm].op, edit[arm].flags, edit[arm].operands()[0]);
                let cast = edit.insert_before(point, op, edit[phi].ty, flags, &[source]);
                edit.merge_paths(cast, &[arm]);
                edit.replace(phi, cast);
            });
            return moved.is_some();
        }
    }
    false
}

/// A cast that only the phi uses can move down to it. It costs no more than the constants that it replaces.
fn place_for_cast(editor: &Editor, join: &Join, phi: ValueId, cast: ValueId) -> Option<ValueId> {
    let (function, cfg) = (&*editor.function, editor.cfg);
    let can_move = function[cast].op.is_cast()
        && reaches(editor, function[cast].operands()[0], join.block)
        && function[cast].use_count() == uses_by(function, cast, phi)
        && cfg.loop_depth(join.block) <= cfg.loop_depth(function.block_of(cast));
    can_move.then(|| function.insertion_point(join.block))?
}

pub fn replace_with_sibling(editor: &mut Editor, join: &Join, phi: ValueId, siblings: &[ValueId]) -> bool {
    for &sibling in siblings {
        let value = &editor.function[sibling];
        if sibling != phi
            && !value.is_erased()
            && value.ty == editor.function[phi].ty
            && value.flags.is_empty()
            && stands_in(editor, join, phi, sibling)
        {
            return replace(editor, phi, sibling);
        }
    }
    false
}

/// Whether `candidate`, an earlier value or a sibling phi, refines `phi` on every edge.
fn stands_in(editor: &mut Editor, join: &Join, phi: ValueId, candidate: ValueId) -> bool {
    let function = &*editor.function;
    let is_sibling = function[candidate].op == Op::Phi && function[candidate].block() == Some(join.block);
    let mut for_undef: SmallVec<[ValueId; 4]> = SmallVec::new();
    for (at, (edge, &arm)) in join.edges.iter().zip(function[phi].operands()).enumerate() {
        let offered = if is_sibling { function[candidate].operands()[at] } else { candidate };
        let keeps_value = arm == phi && offered == candidate;
        if edge.is_dead || keeps_value || edge.are_equal(function, arm, offered) {
            continue;
        }
        match function[arm].constant() {
            Some(&Constant::POISON) => {}
            Some(&Constant::UNDEF) if edge.int(function, offered).is_some() => {}
            Some(&Constant::UNDEF) => for_undef.push(offered),
            _ => return false,
        }
    }
    for_undef.into_iter().all(|offered| editor.facts.is_never_poison(function, editor.cfg, offered))
}

/// Tries the values that the edges test, as they are and under one operation.
pub fn replace_with_condition(editor: &mut Editor, join: &Join, phi: ValueId) -> bool {
    let ty = editor.function[phi].ty;
    let mut arms = join.edges.iter().zip(editor.function[phi].operands());
    let Some((first, arm)) =
        arms.find_map(|(edge, &arm)| Some((edge, editor.function[arm].as_int()?.clone())))
    else {
        return false;
    };
    if !ty.is_int() || ty.is_vector() {
        return false;
    }
    for (tested, int) in &first.tests {
        if !reaches(editor, *tested, join.block) || editor.function[*tested].constant().is_some() {
            continue;
        }
        let width = ty.width();
        let is = |change: &dyn Fn(&Int) -> Int| is_function_of(&editor.function, join, phi, *tested, change);
        let (op, constant) = if int.width() == width && *int == arm {
            if stands_in(editor, join, phi, *tested) {
                return replace(editor, phi, *tested);
            }
            continue;
        } else if editor.spares_registers() {
            continue;
        } else if int.width() == width {
            let offset = arm.sub(int);
            if !is(&|int| int.add(&offset)) {
                continue;
            }
            (if width == 1 { Op::Xor } else { Op::Add }, Some(offset))
        } else if is(&|int| int.resize(width)) {
            (if int.width() < width { Op::ZExt } else { Op::Trunc }, None)
        } else if int.width() < width && is(&|int| int.sext(width)) {
            (Op::SExt, None)
        } else {
            continue;
        };
        let Some(point) = editor.function.insertion_point(join.block) else { return false };
        let constant = constant.map(|int| editor.constant(ty, int));
        let operands: SmallVec<[ValueId; 2]> = std::iter::once(*tested).chain(constant).collect();
        let restated = editor.edit(Step::PhiValues, phi, |edit| {
            let new = edit.insert_before(point, op, ty, Flags::empty(), &operands);
            edit.replace(phi, new);
        });
        return restated.is_some();
    }
    false
}

fn is_function_of(
    function: &Function,
    join: &Join,
    phi: ValueId,
    tested: ValueId,
    change: &dyn Fn(&Int) -> Int,
) -> bool {
    let fits = |(edge, &arm): (&Edge, &ValueId)| {
        let is_changed = |int: Int| edge.int(function, arm) == Some(change(&int));
        edge.is_dead || edge.int(function, tested).is_some_and(is_changed)
    };
    join.edges.iter().zip(function[phi].operands()).all(fits)
}
