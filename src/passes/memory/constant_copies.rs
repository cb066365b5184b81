//! A stack slot that only ever holds a copy of a constant gives way to the constant.
//!
//! Before the copy a read gives undef, which any byte of the constant refines, since its contents are known bytes.

use super::{Memory, role};
use crate::analysis::memory::{Aliases, Span, pointee};
use crate::ir::{Pointee, Role, ValueId};
use crate::passes::Step;

impl Memory<'_, '_> {
    pub(super) fn read_constant_in_place(&mut self, slot: ValueId) -> Option<()> {
        let function = &*self.editor.function;
        let Some(&Pointee::Stack { size }) = pointee(function, slot) else { return None };
        if !self.aliases.is_private(function, slot) {
            return None;
        }
        let (mut copy, mut markers) = (None, Vec::new());
        for (user, address) in Aliases::uses_of_slot(function, slot) {
            match role(function, user) {
                Role::Load => {}
                Role::Copy if function[user].operands()[0] != address => {}
                Role::Copy if copy.is_none() && address == slot => copy = Some(user),
                Role::Lifetime => markers.push(user),
                _ => return None,
            }
        }
        let (copy, source) = copy.map(|copy| (copy, function[copy].operands()[1]))?;
        let copied = Span::read_by(function, copy)?.constant_bytes(function)?;
        let stands_in = copied.len() as u64 == size
            && !function[source].is_instruction()
            && function[source].ty == function[slot].ty
            && function[source].attributes.align_log2 >= function[slot].attributes.align_log2;
        if !stands_in {
            return None;
        }
        self.editor.edit(Step::Memory, copy, |edit| {
            markers.into_iter().chain([copy]).for_each(|id| edit.erase(id));
            edit.replace(slot, source);
            edit.erase(slot);
        })
    }
}
