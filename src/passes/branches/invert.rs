//! Negates a boolean together with all its users, when that leaves fewer instructions.
//!
//! A branch takes the negation for free by swapping its successors, a select by swapping its arms,
//! and a `not` by going away.

use crate::passes::worklist::News;
use smallvec::SmallVec;

use crate::hash::HashMap;
use crate::ir::{Constant, Flags, Function, Int, Op, Operands, Pred, ValueId};
use crate::passes::numbering::Shape;
use crate::passes::{Edit, Editor, Step};

/// How many levels of `and`, `or`, select and phi a negation is pushed through.
const MAX_DEPTH: u32 = 4;
const MAX_USES: u32 = 64;

/// By compare: an earlier one with the opposite answer.
type Inverses = HashMap<ValueId, ValueId>;

pub fn run(editor: &mut Editor, news: &News) {
    let function = &*editor.function;
    let booleans = news.instructions_where(|id| {
        function[id].ty.is_bool() && function[id].op.is_pure() && !function[id].is_erased()
    });
    let mut compares = HashMap::with_capacity_and_hasher(booleans.len(), Default::default());
    let mut inverses = Inverses::default();
    for id in booleans {
        if !editor.function[id].is_erased()
            && !share_inverse(editor, &mut compares, &mut inverses, id)
            && !push_negation(editor, &inverses, id)
        {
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
fn flip_users(edit: &mut Edit, users: &[ValueId], negation: ValueId) {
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
fn share_inverse(
    editor: &mut Editor,
    compares: &mut HashMap<Shape, ValueId>,
    inverses: &mut Inverses,
    id: ValueId,
) -> bool {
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
    inverses.extend(earlier.map(|earlier| (id, earlier)));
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

fn push_negation(editor: &mut Editor, inverses: &Inverses, root: ValueId) -> bool {
    let Some(users) = flexible_users(editor, root) else { return false };
    let (function, negation) = (&*editor.function, Negation { root, inverses });
    let nots = users.iter().filter(|&&user| operand_of_not(function, user).is_some()).count();
    let pays = negation.saving(function, root, MAX_DEPTH).is_some_and(|saved| saved + nots > 0);
    let negate = |edit: &mut Edit| {
        let negated = negation.build(edit, root);
        flip_users(edit, &users, negated);
    };
    pays && editor.edit(Step::Branches, root, negate).is_some()
}

/// The negation of `root`, pushed into its operands.
struct Negation<'a> {
    root: ValueId,
    inverses: &'a Inverses,
}

impl Negation<'_> {
    /// A value that already is the negation of `id`.
    fn existing(&self, function: &Function, id: ValueId) -> Option<ValueId> {
        // An inverse whose one user is negated too would otherwise have died.
        let stays = |&inverse: &ValueId| {
            function[inverse].use_count() > 1
                || function.users(inverse).any(|user| !function[user].ty.is_bool())
        };
        let inverse = || self.inverses.get(&id).copied().filter(stays);
        operand_of_not(function, id).or_else(inverse).filter(|&negation| negation != self.root)
    }

    /// The instructions saved by computing the negation of `id` in its place. `None` if that takes a `not`.
    fn saving(&self, function: &Function, id: ValueId, depth: u32) -> Option<usize> {
        // Round a loop, the root would stay alive as an operand of its own negation.
        if function[id].operands().contains(&self.root) {
            return None;
        }
        if self.existing(function, id).is_some() {
            return Some(1);
        }
        let of_operand = |&operand: &ValueId| match function[operand].constant() {
            Some(constant) => (!constant.has_undef()).then_some(0),
            None if function[operand].use_count() == 1 => {
                self.saving(function, operand, depth.checked_sub(1)?)
            }
            None => self.existing(function, operand).map(|_| 0),
        };
        match (function[id].op, function[id].operands()) {
            (Op::Icmp(_), _) => Some(0),
            (Op::And | Op::Or | Op::Phi, operands) | (Op::Select, [_, operands @ ..]) => {
                operands.iter().map(of_operand).sum()
            }
            _ => None,
        }
    }

    /// Builds what `saving` has priced, which bounds the depth.
    fn build(&self, edit: &mut Edit, id: ValueId) -> ValueId {
        let (op, ty, mut operands) = (edit[id].op, edit[id].ty, Operands::from_slice(edit[id].operands()));
        if let Some(existing) = self.existing(edit, id) {
            if matches!(op, Op::Icmp(_)) {
                edit.keep_flags(existing, Flags::empty());
            }
            return existing;
        }
        if let Some(constant) = edit[id].constant() {
            let negated: Constant = constant.map(Int::not);
            return edit.constant(ty, negated);
        }
        if let Op::Icmp(pred) = op {
            let (mut pred, mut flags) = (pred.inverse(), edit[id].flags & Flags::SAMESIGN);
            if let Some((strict, bound)) = strict_form(edit, pred, operands[1]) {
                (pred, flags, operands[1]) =
                    (strict, Flags::empty(), edit.constant(edit[operands[1]].ty, bound));
            }
            return edit.insert_variant(id, Op::Icmp(pred), ty, flags, &operands);
        }
        for operand in &mut operands[usize::from(op == Op::Select)..] {
            *operand = self.build(edit, *operand);
        }
        let mut profile = edit[id].notes().profile;
        // A logical `and` turns into a logical `or`, which has its constant in the other arm.
        if let (Op::Select, &[condition, then, otherwise]) = (op, &operands[..])
            && (edit[then].as_int().is_some_and(Int::is_zero)
                || edit[otherwise].as_int().is_some_and(Int::is_one))
            && matches!(edit[condition].op, Op::Icmp(_))
            && edit[condition].use_count() == 1
        {
            operands = Operands::from_slice(&[self.build(edit, condition), otherwise, then]);
            profile = profile.swapped();
        }
        let dual = match op {
            Op::And => Op::Or,
            Op::Or => Op::And,
            _ => op,
        };
        let negation = edit.insert_variant(id, dual, ty, Flags::empty(), &operands);
        edit.inherit_profile(negation, profile);
        negation
    }
}
