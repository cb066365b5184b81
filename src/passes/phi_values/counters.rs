//! Induction variables that follow from a sibling. One instruction then replaces a phi and its step.

use smallvec::{SmallVec, smallvec};

use super::MAX_SIBLINGS;
use super::recurrences::Recurrence;
use crate::ir::{BlockId, Flags, Function, Int, Op, Type, ValueId};
use crate::passes::{Editor, Step};

/// How many users are searched for a branch that tests a counter.
const MAX_USERS: usize = 8;

struct Counter {
    recurrence: Recurrence,
    /// In bytes for a pointer.
    step: Int,
}

enum Operand {
    Value(ValueId),
    Int(Int),
}

impl Counter {
    fn of(editor: &Editor, phi: ValueId) -> Option<Self> {
        let (function, recurrence) = (&*editor.function, Recurrence::of(editor, phi)?);
        let (next, step) = (&function[recurrence.next], function[recurrence.step].as_int()?);
        let step = match next.op {
            Op::Add => step.clone(),
            Op::Sub => step.neg(),
            Op::Gep if step.width() == next.ty.width() => step.mul(function[next.operands()[2]].as_int()?),
            _ => return None,
        };
        (!next.ty.is_vector()).then_some(Self { recurrence, step })
    }

    /// The phi or its step, if the rest of the function reads only one of them, and its lead over the phi.
    fn only_output(&self, function: &Function) -> Option<(ValueId, Int)> {
        match function[self.recurrence.phi].use_count() {
            1 => Some((self.recurrence.next, self.step.clone())),
            _ if self.recurrence.only_phi_uses_next(function) => {
                Some((self.recurrence.phi, Int::zero(self.step.width())))
            }
            _ => None,
        }
    }

    /// This counter plus `lead`, as one operation on `base`.
    fn in_terms_of(
        &self,
        function: &Function,
        lead: &Int,
        base: &Self,
    ) -> Option<(Op, SmallVec<[Operand; 3]>)> {
        let Recurrence { phi, start, .. } = self.recurrence;
        let (ty, base_ty) = (function[phi].ty, function[base.recurrence.phi].ty);
        let base_start = function[base.recurrence.start].as_int().filter(|_| base_ty.is_int())?;
        let base_phi = Operand::Value(base.recurrence.phi);
        let shifted_start = |by: Int| match function[start].as_int() {
            Some(int) if ty.is_int() => Some(Operand::Int(int.add(&by))),
            _ => by.is_zero().then_some(Operand::Value(start)),
        };
        if ty.is_int() && ty.width() < base_ty.width() {
            let is_low_part = base.step.resize(ty.width()) == self.step
                && base_start.resize(ty.width()) == function[start].as_int()?.add(lead);
            is_low_part.then(|| (Op::Trunc, smallvec![base_phi]))
        } else if ty.width() != base_ty.width() || base.step.is_zero() {
            None
        } else if ty.is_ptr() {
            // The scales that an address mode has.
            let mut scales = [1, 2, 4, 8].into_iter().map(|scale| Int::new(ty.width(), scale));
            let scale = scales.find(|scale| base.step.mul(scale) == self.step)?;
            let start = shifted_start(lead.sub(&base_start.mul(&scale)))?;
            Some((Op::Gep, smallvec![start, base_phi, Operand::Int(scale)]))
        } else if self.step == base.step {
            Some((Op::Add, smallvec![base_phi, shifted_start(lead.sub(base_start))?]))
        } else if self.step == base.step.neg() {
            Some((Op::Sub, smallvec![shifted_start(lead.add(base_start))?, base_phi]))
        } else {
            None
        }
    }

    /// Whether each way back to the header branches on the step, which therefore is not poison there.
    fn is_tested(&self, editor: &Editor, header: BlockId) -> bool {
        let (function, cfg) = (&*editor.function, editor.cfg);
        let users = |id| function.users(id).take(MAX_USERS);
        let compares = users(self.recurrence.next).filter(|&user| matches!(function[user].op, Op::Icmp(_)));
        compares.flat_map(users).filter(|&user| function[user].op == Op::Branch).any(|branch| {
            let mut latches =
                function[header].predecessors.iter().filter(|&&from| cfg.dominates(header, from));
            latches.all(|&latch| cfg.dominates(function.block_of(branch), latch))
        })
    }
}

pub fn share(editor: &mut Editor, header: BlockId) {
    let phis = editor.function.phis(header);
    let counters: SmallVec<[Counter; 2]> = phis.filter_map(|phi| Counter::of(editor, phi)).collect();
    for counter in counters.iter().rev() {
        let function = &*editor.function;
        let is_live = |counter: &Counter| !function[counter.recurrence.phi].is_erased();
        let Some((output, lead)) = counter.only_output(function).filter(|_| is_live(counter)) else {
            continue;
        };
        let others =
            counters.iter().take(MAX_SIBLINGS).filter(|base| base.recurrence.phi != counter.recurrence.phi);
        let mut forms = others
            .filter(|base| is_live(base))
            .filter_map(|base| Some((base, counter.in_terms_of(function, &lead, base)?)));
        let Some((base, (op, operands))) = forms.next() else { continue };
        let Some(point) =
            (if function[output].op == Op::Phi { function.insertion_point(header) } else { Some(output) })
        else {
            continue;
        };
        let is_tested = base.is_tested(editor, header);
        let operand = |operand| match operand {
            Operand::Value(id) => id,
            Operand::Int(int) => editor.constant(Type::int(int.width()), int),
        };
        let operands: SmallVec<[ValueId; 3]> = operands.into_iter().map(operand).collect();
        editor.edit(Step::PhiValues, output, |edit| {
            if !is_tested {
                edit.keep_flags(base.recurrence.next, Flags::empty());
            }
            let new = edit.insert_before(point, op, edit[output].ty, Flags::empty(), &operands);
            edit.replace(output, new);
        });
    }
}
