//! Gives the users of a boolean its negation, where that is at hand. A region looks for one that is not.
//!
//! A branch takes the negation for free by swapping its successors, a select by swapping its arms,
//! and a `not` by going away.

use crate::passes::worklist::News;
use smallvec::SmallVec;

use crate::hash::HashMap;
use crate::ir::{Flags, Function, Int, Op, Operands, Pred, ValueId};
use crate::passes::numbering::Shape;
use crate::passes::{Edit, Editor, Step};

/// How many levels of `and`, `or`, select and phi are searched for a `not`.
const MAX_DEPTH: u32 = 4;
const MAX_USES: u32 = 64;

pub fn run(editor: &mut Editor, news: &News) {
    let function = &*editor.function;
    let booleans = news.instructions_where(|id| {
        function[id].ty.is_bool() && function[id].op.is_pure() && !function[id].is_erased()
    });
    let mut compares = HashMap::with_capacity_and_hasher(booleans.len(), Default::default());
    for id in booleans {
        if !editor.function[id].is_erased() && !share_inverse(editor, &mut compares, id) {
            bypass_not(editor, id);
        }
    }
}

fn operand_of_not(function: &Function, id: ValueId) -> Option<ValueId> {
    let is_ones = |id: ValueId| function[id].as_int().is_some_and(Int::is_ones);
    match (function[id].op, function[id].operands()) {
        (Op::Xor | Op::Add, &[operand, ones] | &[ones, operand]) if is_ones(ones) => Some(operand),
        _ => None,
    }
}

/// The users of `id`, if all of them can take its negation for free.
fn flexible_users(editor: &Editor, id: ValueId) -> Option<SmallVec<[ValueId; 4]>> {
    let function = &*editor.function;
    let is_flexible = |user: ValueId| match (function[user].op, function[user].operands()) {
        (Op::Branch, _) => true,
        (Op::Select, &[_, then, otherwise]) => then != id && otherwise != id,
        _ => operand_of_not(function, user) == Some(id),
    };
    if function[id].use_count() > MAX_USES || !function.users(id).all(is_flexible) {
        return None;
    }
    let mut users: SmallVec<[ValueId; 4]> = function.users(id).collect();
    users.sort_unstable();
    users.dedup();
    Some(users)
}

/// Makes flexible users of a value read its `negation` instead.
pub fn flip_users(edit: &mut Edit, users: &[ValueId], negation: ValueId) {
    let (nots, choices): (Operands, Operands) =
        users.iter().copied().partition(|&user| operand_of_not(edit, user).is_some());
    choices.into_iter().for_each(|choice| edit.invert(choice, negation));
    nots.into_iter().for_each(|not| edit.replace(not, negation));
}

/// Branches read past a `not` even if it has other users.
fn bypass_not(editor: &mut Editor, not: ValueId) {
    let function = &*editor.function;
    let Some(operand) = operand_of_not(function, not) else { return };
    let mut branches: Operands =
        function.users(not).filter(|&user| function[user].op == Op::Branch).collect();
    branches.sort_unstable();
    branches.dedup();
    if !branches.is_empty() {
        editor.edit(Step::Branches, not, |edit| flip_users(edit, &branches, operand));
    }
}

/// Two compares with opposite answers become one. `compares` holds the latest of each shape.
fn share_inverse(editor: &mut Editor, compares: &mut HashMap<Shape, ValueId>, id: ValueId) -> bool {
    let Op::Icmp(pred) = editor.function[id].op else { return false };
    let (shape, inverse) = (compare_shape(editor, id, pred), compare_shape(editor, id, pred.inverse()));
    let function = &*editor.function;
    let is_usable = |&earlier: &ValueId| editor.cfg.is_available(function, earlier, id);
    let earlier = compares.get(&inverse).copied().filter(is_usable);
    // Its operands may have changed since it was entered.
    let earlier = earlier.filter(|&earlier| match editor.function[earlier].op {
        Op::Icmp(pred) => compare_shape(editor, earlier, pred) == inverse,
        _ => false,
    });
    if let Some(earlier) = earlier {
        if let Some(users) = flexible_users(editor, id) {
            let flipped = editor.edit(Step::Branches, id, |edit| {
                edit.keep_flags(earlier, Flags::empty());
                flip_users(edit, &users, earlier);
            });
            return flipped.is_some();
        } else if let Some(users) = flexible_users(editor, earlier) {
            let shared = editor.edit(Step::Branches, id, |edit| {
                let (op, ty, operands) =
                    (edit[id].op, edit[id].ty, Operands::from_slice(edit[id].operands()));
                let shared = edit.insert_variant(earlier, op, ty, Flags::empty(), &operands);
                edit.replace(id, shared);
                flip_users(edit, &users, shared);
                shared
            });
            compares.extend(shared.map(|shared| (shape, shared)));
            return shared.is_some();
        }
    }
    compares.insert(shape, id);
    false
}

/// The shape of a compare under `pred`, with `x <= 4` spelled `x < 5`.
fn compare_shape(editor: &mut Editor, compare: ValueId, pred: Pred) -> Shape {
    let [a, b] = [0, 1].map(|at| editor.function[compare].operands()[at]);
    let (pred, b) = match strict_form(&editor.function, pred, b) {
        Some((strict, bound)) => (strict, editor.constant(editor.function[b].ty, bound)),
        None => (pred, b),
    };
    Shape::new(Op::Icmp(pred), editor.function[compare].ty, &[a, b])
}

/// The strict predicate and the bound that say the same as `pred` with the constant `b`.
fn strict_form(function: &Function, pred: Pred, b: ValueId) -> Option<(Pred, Int)> {
    let ty = function[b].ty;
    let bound = function[b].as_int().filter(|_| ty.is_int())?;
    let (width, one) = (ty.width(), Int::new(ty.width(), 1));
    Some(match pred {
        Pred::Ule if !bound.is_ones() => (Pred::Ult, bound.add(&one)),
        Pred::Uge if !bound.is_zero() => (Pred::Ugt, bound.sub(&one)),
        Pred::Sle if *bound != Int::signed_max(width) => (Pred::Slt, bound.add(&one)),
        Pred::Sge if *bound != Int::signed_min(width) => (Pred::Sgt, bound.sub(&one)),
        _ => return None,
    })
}

/// The users of a boolean, if all can take its negation for free, and a `not` above or under it could then go. So could
/// a compare under it whose inverse is at hand.
pub fn users_to_flip(editor: &Editor, id: ValueId) -> Option<SmallVec<[ValueId; 4]>> {
    let function = &*editor.function;
    let users =
        (function[id].ty.is_bool() && function[id].op.is_pure()).then(|| flexible_users(editor, id))??;
    let is_negated = users.iter().any(|&user| operand_of_not(function, user).is_some());
    (is_negated || holds_not(function, id, MAX_DEPTH)).then_some(users)
}

fn holds_not(function: &Function, id: ValueId, depth: u32) -> bool {
    let is_below = |&operand: &ValueId| {
        function[operand].use_count() == 1
            && (has_inverse(function, operand) || holds_not(function, operand, depth - 1))
    };
    let is_logic = matches!(function[id].op, Op::And | Op::Or | Op::Select | Op::Phi);
    operand_of_not(function, id).is_some()
        || (is_logic && depth > 0 && function[id].operands().iter().any(is_below))
}

fn has_inverse(function: &Function, id: ValueId) -> bool {
    let (Op::Icmp(pred), operands) = (function[id].op, function[id].operands()) else { return false };
    let is_inverse = |user: ValueId| {
        function[user].op == Op::Icmp(pred.inverse()) && function[user].operands() == operands
    };
    function.users(operands[0]).take(MAX_USES as usize).any(is_inverse)
}
