//! Two tests of one value that lead to one place become one test.
//!
//! A guard sends some values of `x` to a block that has no side effect, and the rest away. If that block sends further
//! values of `x` the same way, the guard can do so at once. The block then runs less often, and never where it did not.

use super::{arm, open_condition};
use crate::ir::{BlockId, Flags, Function, Int, Interval, Op, Pred, Role, Type, ValueId};
use crate::passes::{Editor, Step};

const MAX_INSTRUCTIONS: usize = 16;
const MAX_EDGES: usize = 64;

/// The value that a compare tests against a constant, and where it gives `outcome`.
fn passing(function: &Function, compare: ValueId, outcome: bool) -> Option<(ValueId, Interval)> {
    let (Op::Icmp(pred), &[tested, bound]) = (function[compare].op, function[compare].operands()) else {
        return None;
    };
    let bound = function[bound].as_int().filter(|_| function[tested].ty.is_int())?;
    Some((tested, Interval::passing(if outcome { pred } else { pred.inverse() }, bound)?))
}

/// The values in both, if they are one interval.
fn overlap(a: &Interval, b: &Interval) -> Option<Interval> {
    let candidates = [(a, a), (b, b), (a, b), (b, a)]
        .map(|(low, high)| Interval { low: low.low.clone(), high: high.high.clone() });
    let mut inside: Vec<Interval> =
        candidates.into_iter().filter(|each| a.includes(each) && b.includes(each)).collect();
    inside.dedup_by(|a, b| a.includes(b) && b.includes(a));
    inside.pop().filter(|last| inside.iter().all(|other| last.includes(other)))
}

/// The use through which a boolean decides whether `inner` does what its guard's other edge does, with the value for
/// which it does not.
fn deciding_use(
    function: &Function,
    guard: BlockId,
    inner: BlockId,
    away: BlockId,
) -> Option<(ValueId, usize, bool)> {
    let (direct, indirect) = (arm(function, guard, away)?, arm(function, inner, away)?);
    let mut differing = function
        .phis(away)
        .filter(|&phi| function[phi].operands()[direct] != function[phi].operands()[indirect]);
    let end = function.terminator(inner);
    match (differing.next(), differing.next()) {
        (None, _) => open_condition(function, inner).map(|_| (end, 0, function[inner].successors[0] != away)),
        (Some(phi), None) if function[inner].successors.len() == 1 && function[phi].ty == Type::BOOL => {
            Some((phi, indirect, function[function[phi].operands()[direct]].as_int()?.is_zero()))
        }
        _ => None,
    }
}

pub fn strengthen(editor: &mut Editor, guard: BlockId) -> Option<()> {
    let condition = open_condition(&editor.function, guard)?;
    [0, 1].into_iter().find_map(|side| strengthen_side(editor, guard, condition, side))
}

fn strengthen_side(editor: &mut Editor, guard: BlockId, condition: ValueId, side: usize) -> Option<()> {
    let function = &*editor.function;
    let (tested, admitted) = passing(function, condition, side == 0)?;
    let (inner, away) = (function[guard].successors[side], function[guard].successors[1 - side]);
    let is_quiet = |id: ValueId| {
        function[id].op.is_pure()
            || function[id].attributes.role == Role::Load
            || function[id].op == Op::Branch
    };
    if function[inner].predecessors.len() != 1
        || function[away].predecessors.len() > MAX_EDGES
        || !function
            .instructions(inner)
            .enumerate()
            .all(|(count, id)| count < MAX_INSTRUCTIONS && is_quiet(id))
    {
        return None;
    }
    let (user, position, going_on) = deciding_use(function, guard, inner, away)?;
    let decision = function[user].operands()[position];
    let is = |id: ValueId, value: bool| function[id].as_int().is_some_and(|int| int.is_one() == value);
    let parts = match (function[decision].op, function[decision].operands(), going_on) {
        (Op::And, &[a, b], true) | (Op::Or, &[a, b], false) => vec![(a, Some(b)), (b, Some(a))],
        (Op::Select, &[a, b, other], true) | (Op::Select, &[a, other, b], false) if is(other, !going_on) => {
            vec![(a, Some(b)), (b, Some(a))]
        }
        _ => vec![(decision, None)],
    };
    let (kept, rest) = parts.into_iter().find_map(|(part, rest)| {
        let (_, wanted) = passing(function, part, going_on).filter(|&(same, _)| same == tested)?;
        Some((overlap(&admitted, &wanted)?, rest))
    })?;
    let preds = [Pred::Eq, Pred::Ne, Pred::Ult, Pred::Ugt, Pred::Slt, Pred::Sgt];
    let (pred, bound) = preds.into_iter().find_map(|pred| Some((pred, kept.bound_for(pred)?)))?;
    // Bits of the value that are undef may not matter to the old guard, and may to the new one.
    let needs_freeze = !editor.facts.is_never_undef(function, editor.cfg, tested);
    let (branch, ty) = (function.terminator(guard), function[tested].ty);
    let is_gain = !needs_freeze || rest.is_some() || function[user].op == Op::Branch;
    is_gain.then(|| {
        editor.edit(Step::ControlFlow, branch, |edit| {
            let tested = if needs_freeze {
                edit.insert_before(branch, Op::Freeze, ty, Flags::empty(), &[tested])
            } else {
                tested
            };
            let (pred, bound) = (if side == 0 { pred } else { pred.inverse() }, edit.constant(ty, bound));
            let stronger =
                edit.insert_before(branch, Op::Icmp(pred), Type::BOOL, Flags::empty(), &[tested, bound]);
            edit.set_operand(branch, 0, stronger);
            let rest = rest.unwrap_or_else(|| edit.constant(Type::BOOL, Int::from_bool(going_on)));
            edit.set_operand(user, position, rest);
        })
    })?
}
