//! Removes plain loads and stores. Rules merge and narrow them.
//!
//! `analysis::memory` says what an earlier access has left and what a later one may see. The edits here put that value
//! in the place of a load, and drop stores that change nothing that is seen. No path gains a store, or a load of bytes
//! that it did not read. Each file says why its edits keep poison and provenance right.

mod addresses;
mod byte_compares;
mod constant_copies;
mod forward;
mod sink_stores;
mod stores;
mod tables;
mod zero_tests;

use super::{Edit, Editor};
use crate::analysis::memory::{Aliases, Span};
use crate::hash::HashMap;
use crate::ir::{Flags, Function, Op, Role, Type, ValueId};
use crate::passes::worklist::News;

/// What the edits of one run share.
struct Memory<'m, 'e> {
    editor: &'m mut Editor<'e>,
    aliases: Aliases,
    /// How many accesses had each base when the run began. An access that is alone with its base needs no walk.
    accesses: HashMap<ValueId, u32>,
}

fn role(function: &Function, id: ValueId) -> Role {
    function[id].attributes.role
}

pub fn run(editor: &mut Editor, news: &News) {
    let (function, mut accesses) = (&*editor.function, HashMap::<ValueId, u32>::default());
    let is_subject = |id: ValueId| match function[id].op {
        _ if function[id].attributes.nonnull_operands != 0 => true,
        Op::Opaque => {
            role(function, id).is_access() || matches!(role(function, id), Role::Compare | Role::Slot)
        }
        Op::Icmp(_) => true,
        _ => false,
    };
    let subjects = news.instructions_where(is_subject);
    for span in subjects.iter().filter_map(|&id| Span::of(function, id)) {
        *accesses.entry(span.base).or_default() += 1;
    }
    let mut memory = Memory { editor, aliases: Aliases::default(), accesses };
    for &id in &subjects {
        if !memory.editor.function[id].is_erased() {
            memory.improve(id);
        }
    }
    // Last first, since each may be all that keeps an earlier one.
    for &id in subjects.iter().rev() {
        if !memory.editor.function[id].is_erased() {
            memory.erase_if_useless(id);
        }
    }
    for &block in &news.blocks {
        memory.sink_stores(block);
    }
}

impl Memory<'_, '_> {
    fn improve(&mut self, id: ValueId) -> bool {
        if self.avoid_null(id) {
            return true;
        }
        let function = &*self.editor.function;
        match (function[id].op, role(function, id)) {
            (_, Role::Load) => self.forward(id) || self.fold_table(id),
            (_, Role::Store) => self.erase_if_idle(id),
            (_, Role::Slot) => self.read_constant_in_place(id).is_some(),
            (_, Role::Fill | Role::Copy) => self.erase_if_idle(id) || self.fill_as_store(id),
            (_, Role::Compare) => self.fold_byte_compare(id).is_some(),
            (Op::Icmp(_), _) => {
                self.compare_objects(id) || self.test_index(id) || self.merge_zero_test(id).is_some()
            }
            _ => false,
        }
    }

    fn has_company(&self, span: Span) -> bool {
        self.accesses.get(&span.base).is_none_or(|&count| count > 1)
    }

    fn is_word(&self, bytes: u64) -> bool {
        self.editor.function.layout.is_word(bytes)
    }
}

/// A cast, unless the value has the type.
fn cast(edit: &mut Edit, point: ValueId, op: Op, value: ValueId, ty: Type) -> ValueId {
    if edit[value].ty == ty { value } else { edit.insert_before(point, op, ty, Flags::empty(), &[value]) }
}
