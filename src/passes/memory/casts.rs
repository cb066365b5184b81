//! A load or store takes in a bitcast.
//!
//! A bitcast is defined as a store and a load. Without it, the poison of one lane can only reach fewer bytes.

use super::Memory;
use crate::ir::{Function, Op, ValueId};
use crate::passes::Step;

/// The operand of a bitcast between whole bytes that are no pointers.
fn uncast(function: &Function, id: ValueId) -> Option<ValueId> {
    let &[source] = function[id].operands() else { return None };
    let is_plain = |id: ValueId| function[id].ty.bytes().is_some() && !function[id].ty.is_ptr();
    (function[id].op == Op::BitCast && is_plain(id) && is_plain(source)).then_some(source)
}

impl Memory<'_, '_> {
    pub(super) fn store_uncast(&mut self, store: ValueId) -> bool {
        let function = &*self.editor.function;
        let &[value, address] = function[store].operands() else { return false };
        // A bitcast is free in machine code, and the old access may have metadata.
        let pays = function[value].use_count() == 1 && !self.editor.model.is_of_machine();
        let Some(source) = uncast(function, value).filter(|_| pays) else { return false };
        let stored = self.editor.edit(Step::Memory, store, |edit| {
            edit.insert_store(store, source, address, edit[store].attributes.access_align_log2);
            edit.erase(store);
        });
        stored.is_some()
    }

    pub(super) fn load_as_cast(&mut self, cast: ValueId) -> bool {
        let pays = |&load: &ValueId| self.is_lone_load(load) && !self.editor.model.is_of_machine();
        let Some(load) = uncast(&self.editor.function, cast).filter(pays) else { return false };
        let loaded = self.editor.edit(Step::Memory, load, |edit| {
            let (address, align_log2) = (edit[load].operands()[0], edit[load].attributes.access_align_log2);
            let new = edit.insert_load(load, edit[cast].ty, address, align_log2);
            edit.replace(cast, new);
            edit.erase(load);
        });
        loaded.is_some()
    }
}
