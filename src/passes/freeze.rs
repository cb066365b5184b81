//! Removes freezes, or moves them to where one serves every use.

use crate::passes::worklist::News;
use smallvec::SmallVec;

use super::{Editor, Step};
use crate::analysis::{Facts, is_total};
use crate::hash::HashSet;
use crate::ir::{Flags, Function, Int, Op, ValueId};

/// The most instructions between a freeze and the values that it really freezes.
const MAX_INTERIOR: usize = 16;
/// How many users, and how many following instructions, are searched for a use that needs a defined value.
const MAX_SEARCHED: usize = 32;

pub fn run(editor: &mut Editor, news: &News) {
    let freezes = news.instructions_where(|id| editor.function[id].op == Op::Freeze);
    // The facts look only so far, so without this a long chain would need a round for each stretch.
    let mut cleared = HashSet::default();
    for freeze in freezes {
        if editor.function[freeze].is_erased() {
            continue;
        }
        let operand = editor.function[freeze].operands()[0];
        if editor.function[operand].op == Op::Constant {
            choose_constant(editor, freeze, operand);
        } else if !push_down(editor, freeze, operand, &mut cleared) {
            take_over_uses(editor, freeze, operand);
        }
    }
}

fn choose_constant(editor: &mut Editor, freeze: ValueId, operand: ValueId) {
    let function = &*editor.function;
    let ty = function[freeze].ty;
    let Some(constant) = function[operand].constant().filter(|_| ty.width() != 0) else { return };
    let prefers_ones = |user: ValueId| match (function[user].op, function[user].operands()) {
        (Op::Or | Op::UMax | Op::UAddSat, _) => true,
        (Op::UDiv | Op::URem, &[_, divisor]) => divisor == freeze,
        (Op::Select, &[condition, then, _]) => condition == freeze && function[then].op == Op::Constant,
        _ => false,
    };
    let ones = ty.is_int() && function.users(freeze).all(prefers_ones);
    let chosen = constant.completed(Int::signed(ty.width(), -i128::from(ones)));
    let chosen = editor.constant(ty, chosen);
    editor.replace(Step::Freeze, freeze, chosen);
}

fn is_well_defined(editor: &mut Editor, value: ValueId) -> bool {
    editor.facts.is_never_undef(&editor.function, editor.cfg, value)
        && editor.facts.is_never_poison(&editor.function, editor.cfg, value)
}

/// Whether every execution that reaches `point` has undefined behaviour unless `value` is well defined.
fn is_required_defined(editor: &Editor, value: ValueId, point: ValueId) -> bool {
    let function = &*editor.function;
    let requires = |user: ValueId| function[user].required_operands().any(|each| each == value);
    let has_run = |user: ValueId| match (function.block_of(user), function.block_of(point)) {
        (there, here) if there == here => function.comes_before(user, point),
        (there, here) => editor.cfg.dominates(there, here),
    };
    let following = |&id: &ValueId| function[id].next().filter(|_| !function[id].attributes.may_not_return);
    function.users(value).take(MAX_SEARCHED).any(|user| requires(user) && has_run(user))
        || std::iter::successors(Some(point), following).take(MAX_SEARCHED).any(requires)
}

/// Whether the instruction, without its flags, is well defined whenever its operands are.
fn only_passes_on(editor: &mut Editor, id: ValueId) -> bool {
    let value = &editor.function[id];
    let (op, is_annotated) = (value.op, value.flags.contains(Flags::ANNOTATED));
    match (op, value.operands()) {
        _ if !op.is_pure() || (is_annotated && value.ty.width() == 0) => false,
        (Op::Shl | Op::LShr | Op::AShr, &[_, amount]) => {
            let facts = editor.facts.facts(&editor.function, editor.cfg, amount);
            let is_fixed = editor.function[amount].op == Op::Constant || is_well_defined(editor, amount);
            is_fixed && is_total(op, facts.width, &[Facts::unknown(facts.width), facts])
        }
        (Op::ExtractElement, &[vector, index]) | (Op::InsertElement, &[vector, _, index]) => {
            let lanes = editor.function[vector].ty.lanes;
            editor.function[index].as_int().is_some_and(|index| index.saturating_u32() < lanes)
        }
        _ => op != Op::Shuffle && (op.is_division() || !op.is_partial()),
    }
}

/// The instructions under a freeze that only pass poison on, and the values where it may start.
#[derive(Default)]
struct Cone {
    interior: SmallVec<[ValueId; 8]>,
    leaves: SmallVec<[ValueId; 2]>,
    /// Some value under it is well defined only where the freeze stands.
    rests_on_place: bool,
}

fn cone(
    editor: &mut Editor,
    freeze: ValueId,
    cleared: &HashSet<ValueId>,
    may_enter: impl Fn(&Function, ValueId) -> bool,
) -> Cone {
    let (mut cone, mut pending) = (Cone::default(), editor.function[freeze].operands().to_vec());
    while let Some(id) = pending.pop().filter(|_| cone.leaves.len() < 2) {
        let value = &editor.function[id];
        let is_int_constant = value.op == Op::Constant && value.ty.width() != 0;
        if is_int_constant
            || cone.interior.contains(&id)
            || cone.leaves.contains(&id)
            || cleared.contains(&id)
            || is_well_defined(editor, id)
        {
            continue;
        }
        // Behind a phi, the value may be an earlier iteration's, of which this one's uses say nothing.
        let is_current = cone.interior.iter().all(|&each| editor.function[each].op != Op::Phi);
        if is_current && is_required_defined(editor, id, freeze) {
            cone.rests_on_place = true;
            continue;
        }
        if cone.interior.len() < MAX_INTERIOR && may_enter(&editor.function, id) && only_passes_on(editor, id)
        {
            cone.interior.push(id);
            pending.extend(editor.function[id].operands());
        } else {
            cone.leaves.push(id);
        }
    }
    cone
}

/// Where a freeze of `value` reaches all its uses.
pub(super) fn after_definition(function: &Function, value: ValueId) -> Option<ValueId> {
    match (function[value].op, function[value].block()) {
        (Op::Argument, _) => function.instructions(function.blocks().next()?).next(),
        (Op::Phi, Some(block)) => function.insertion_point(block),
        _ => function[value].next(),
    }
}

/// Removes the freeze if nothing under it needs one, or freezes the only value that does. `cleared` has the values
/// that have lost their freeze because they are well defined everywhere.
fn push_down(editor: &mut Editor, freeze: ValueId, operand: ValueId, cleared: &mut HashSet<ValueId>) -> bool {
    let mut found = cone(editor, freeze, cleared, |_, _| true);
    if !found.leaves.is_empty() {
        // Moving a freeze saves nothing by itself, so it may not cost other users their flags,
        // or part overflow arithmetic from its fields.
        let is_private = |function: &Function, id: ValueId| {
            function[id].use_count() == 1 && !matches!(function[id].op, Op::Phi | Op::ExtractValue(_))
        };
        found = cone(editor, freeze, cleared, is_private);
    }
    let moved = match found.leaves[..] {
        [] => None,
        // At the limit, the next round would only move it again.
        _ if found.interior.len() == MAX_INTERIOR => return false,
        [leaf] if leaf != operand && after_definition(&editor.function, leaf).is_some() => Some(leaf),
        _ => return false,
    };
    let pushed = editor.edit(Step::Freeze, freeze, |edit| {
        let frozen = moved.and_then(|leaf| {
            let point = after_definition(edit, leaf)?;
            Some(edit.insert_before(point, Op::Freeze, edit[leaf].ty, Flags::empty(), &[leaf]))
        });
        for id in found.interior {
            edit.keep_flags(id, Flags::empty());
            for position in 0..edit[id].operands().len() {
                let old = edit[id].operands()[position];
                let ty = edit[old].ty;
                let new = match edit[old].constant().filter(|_| ty.width() != 0) {
                    Some(constant) => Some(edit.constant(ty, constant.completed(Int::zero(ty.width())))),
                    None => frozen.filter(|_| Some(old) == moved),
                };
                edit.set_operand(id, position, new.unwrap_or(old));
            }
        }
        edit.replace(freeze, operand);
    });
    cleared.extend(pushed.filter(|()| !found.rests_on_place).map(|()| operand));
    pushed.is_some()
}

/// Gives the operand's other uses to the freeze, so that they can be combined with the freeze's own.
fn take_over_uses(editor: &mut Editor, freeze: ValueId, operand: ValueId) {
    let function = &*editor.function;
    // A side effect may need a pointer itself, such as the alloca of a lifetime marker.
    let is_movable = |&user: &ValueId| {
        (function[user].op.is_pure() || function[operand].ty.is_int())
            && editor.cfg.is_reachable(function.block_of(user))
    };
    let others: Vec<ValueId> =
        function.users(operand).filter(|&user| user != freeze).filter(is_movable).collect();
    let Some(point) = after_definition(function, operand) else { return };
    if others.is_empty() {
        return;
    }
    editor.edit(Step::Freeze, freeze, |edit| {
        if point != freeze {
            edit.move_before(freeze, point);
        }
        for user in others {
            if edit[user].is_erased() {
                continue;
            } else if edit[user].op == Op::Freeze {
                edit.replace(user, freeze);
            } else {
                let old = edit[user].operands().iter();
                let operands: Vec<ValueId> =
                    old.map(|&each| if each == operand { freeze } else { each }).collect();
                edit.set_operands(user, &operands);
            }
        }
    });
}
