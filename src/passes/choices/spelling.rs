//! Spellings of one operation that the e-graph does not tell apart, so that no rule can offer them.

use super::{Alternatives, MAX_USERS, View};
use crate::ir::{Flags, Int, Op, Pred, Role, ValueId};
use crate::passes::Edit;

/// Replaces a compare by another with the same answer, or with the opposite one.
fn new_compare(edit: &mut Edit, old: ValueId, pred: Pred, flags: Flags, operands: [ValueId; 2]) -> ValueId {
    edit.insert_variant(old, Op::Icmp(pred), edit[old].ty, flags, &operands)
}

/// `a + b` or `b + a`. On a two-address machine it decides which operand is overwritten.
pub fn operand_order(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let (function, value) = (view.function, &view.function[id]);
    let &[a, b] = value.operands() else { return };
    if a == b || [a, b].iter().any(|&operand| function[operand].op == Op::Constant) {
        return;
    }
    match value.op {
        Op::Icmp(pred) if !pred.is_equality() => alternatives.add(0, "swap", move |edit| {
            let swapped = new_compare(edit, id, pred.swapped(), edit[id].flags, [b, a]);
            edit.replace(id, swapped);
        }),
        op if op.is_commutative() || value.attributes.role == Role::CommutativeArithmetic => {
            alternatives.add(0, "swap", move |edit| {
                edit.keep_flags(id, !Flags::ANNOTATED);
                edit.set_operands(id, &[b, a]);
            });
        }
        _ => {}
    }
}

/// `x < 8` or `x <= 7`. One of the two constants may fit an immediate, or be in a register already.
pub fn strictness(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let function = view.function;
    let (Op::Icmp(pred), &[x, bound]) = (function[id].op, function[id].operands()) else { return };
    let ty = function[bound].ty;
    let Some(bound) = function[bound].as_int().filter(|_| ty.is_int() && !pred.is_equality()) else { return };
    let (least, greatest) = match pred.is_signed() {
        true => (Int::signed_min(ty.width()), Int::signed_max(ty.width())),
        false => (Int::zero(ty.width()), Int::ones(ty.width())),
    };
    let goes_up = pred.is_greater() == pred.is_strict();
    if *bound == if goes_up { greatest } else { least } {
        return;
    }
    let bound = bound.add(&Int::signed(ty.width(), if goes_up { 1 } else { -1 }));
    alternatives.add(0, "shift", move |edit| {
        let bound = edit.constant(ty, bound);
        let shifted = new_compare(edit, id, pred.swapped().inverse(), Flags::empty(), [x, bound]);
        edit.replace(id, shifted);
    });
}

/// The opposite compare, with the successors or arms of its users exchanged.
pub fn branch_sense(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let function = view.function;
    let (Op::Icmp(pred), &[a, b]) = (function[id].op, function[id].operands()) else { return };
    if function[id].use_count() > MAX_USERS {
        return;
    }
    let uses = view.uses(id);
    let is_test = |&(user, position): &(ValueId, usize)| {
        position == 0 && matches!(function[user].op, Op::Branch | Op::Select)
    };
    let Some(&(first, _)) = uses.first().filter(|_| uses.iter().all(is_test)) else { return };
    alternatives.add(0, if function[first].op == Op::Branch { "branch" } else { "select" }, move |edit| {
        let opposite = new_compare(edit, id, pred.inverse(), edit[id].flags, [a, b]);
        for (user, _) in uses {
            edit.keep_flags(user, !Flags::ANNOTATED);
            edit.invert(user, opposite);
        }
    });
}

/// A flag invites transformations, such as a wider induction variable, that do not always pay.
pub fn dropped_flags(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    if !(view.function[id].flags - Flags::ANNOTATED).is_empty() {
        alternatives.add(0, "plain", move |edit| edit.keep_flags(id, Flags::empty()));
    }
}
