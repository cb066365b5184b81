//! Loop phis with one start and one step.

use smallvec::SmallVec;

use super::{reaches, uses_by};
use crate::ir::identities::is_idempotent;
use crate::ir::{BlockId, Constant, Flags, Function, Op, ValueId};
use crate::passes::{Editor, Step};

/// `phi` is `start` on entry, and then `next`, which applies an operation to `phi` and the invariant `step`.
#[derive(Clone, Copy)]
pub struct Recurrence {
    pub phi: ValueId,
    pub start: ValueId,
    pub next: ValueId,
    pub step: ValueId,
}

impl Recurrence {
    pub fn of(editor: &Editor, phi: ValueId) -> Option<Self> {
        let function = &*editor.function;
        let header = function[phi].block().filter(|_| function[phi].op == Op::Phi)?;
        let (start, next) = editor.cfg.start_and_next(function, phi)?;
        let step = match (function[next].op, function[next].operands()) {
            (Op::Gep, &[base, step, _]) if base == phi => step,
            (op, &[first, step]) if op.is_lanewise() && first == phi => step,
            (op, &[step, second]) if op.is_commutative() && second == phi => step,
            _ => return None,
        };
        (reaches(editor, start, header) && reaches(editor, step, header)).then_some(Self {
            phi,
            start,
            next,
            step,
        })
    }

    pub fn only_phi_uses_next(&self, function: &Function) -> bool {
        function[self.next].use_count() == uses_by(function, self.next, self.phi)
    }
}

pub fn simplify(editor: &mut Editor, header: BlockId) {
    for phi in editor.function.phis(header).collect::<SmallVec<[ValueId; 8]>>() {
        let Some(recurrence) = Recurrence::of(editor, phi) else { continue };
        if is_idempotent(editor.function[recurrence.next].op) {
            settle(editor, recurrence);
        } else {
            combine(editor, recurrence);
        }
    }
}

/// Applying an idempotent step again changes nothing, so `next` can read the start.
fn settle(editor: &mut Editor, Recurrence { start, next, step, .. }: Recurrence) {
    editor.edit(Step::PhiValues, next, |edit| {
        edit.keep_flags(next, Flags::empty());
        edit.set_operands(next, &[start, step]);
    });
}

/// Two recurrences of one associative and commutative operation, which only that operation combines, are one.
fn combine(editor: &mut Editor, first: Recurrence) -> Option<()> {
    let function = &*editor.function;
    let (op, ty) = (function[first.next].op, function[first.phi].ty);
    if !matches!(op, Op::Add | Op::Mul | Op::Xor) {
        return None;
    }
    let (reads_phi, read) = match function[first.phi].use_count() {
        2 if first.only_phi_uses_next(function) => (true, first.phi),
        1 if function[first.next].use_count() == uses_by(function, first.next, first.phi) + 1 => {
            (false, first.next)
        }
        _ => return None,
    };
    let total = function.users(read).find(|&user| user != first.phi && user != first.next)?;
    let other = *function[total].operands().iter().find(|&&operand| operand != read)?;
    let other_phi = if reads_phi { other } else { *function[other].operands().first()? };
    let second = Recurrence::of(editor, other_phi).filter(|second| function[second.next].op == op)?;
    if function[total].op != op
        || function[second.phi].block() != function[first.phi].block()
        || (!reads_phi && other != second.next)
    {
        return None;
    }
    let fold = |a: ValueId, b: ValueId| {
        Constant::fold(op, Flags::empty(), ty, &[function[a].constant()?, function[b].constant()?])
    };
    let (start, step) = (fold(first.start, second.start)?, fold(first.step, second.step)?);
    let (start, step) = (editor.constant(ty, start), editor.constant(ty, step));
    editor.edit(Step::PhiValues, total, |edit| {
        let phi = edit.insert_variant(first.phi, Op::Phi, ty, Flags::empty(), &[]);
        let next = edit.insert_variant(first.next, op, ty, Flags::empty(), &[phi, step]);
        let old_arms = edit[first.phi].operands().iter();
        let arms: Vec<ValueId> = old_arms.map(|&arm| if arm == first.next { next } else { start }).collect();
        edit.set_operands(phi, &arms);
        edit.replace(total, if reads_phi { phi } else { next });
        edit.erase(first.phi);
    })
}
