//! Removes and merges plain loads and stores.
//!
//! `analysis::memory` says what an earlier access has left and what a later one may see. The edits here put that value
//! in the place of a load, drop stores that change nothing that is seen, and make one access of neighbours. No path
//! gains a store, or a load of bytes that it did not read. Each file says why its edits keep poison and provenance right.

mod addresses;
mod byte_compares;
mod constant_copies;
mod forward;
mod merge_compares;
mod merge_loads;
mod merge_stores;
mod sink_stores;
mod stores;
mod tables;

use super::{Edit, Editor};
use crate::analysis::memory::{Aliases, Span};
use crate::hash::HashMap;
use crate::ir::{Flags, Function, Int, Op, Role, Type, ValueId};
use crate::passes::worklist::News;

const MAX_LEAVES: usize = 24;
/// How many loads may become one, the most first.
const RUN_LENGTHS: [usize; 4] = [16, 8, 4, 2];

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
        Op::Icmp(_) | Op::And | Op::Or => true,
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
            (_, Role::Store) => self.erase_if_idle(id) || self.store_uncast(id) || self.merge_stores(id),
            (_, Role::Slot) => self.read_constant_in_place(id).is_some(),
            (_, Role::Fill | Role::Copy) => self.erase_if_idle(id) || self.fill_as_store(id),
            (_, Role::Compare) => self.fold_byte_compare(id).is_some(),
            (Op::Icmp(_), _) => self.compare_objects(id) || self.test_index(id) || self.merge_zero_test(id),
            (Op::And | Op::Or, _) if function[id].ty == Type::BOOL => self.merge_compares(id),
            (Op::Or, _) => self.merge_loads(id),
            _ => false,
        }
    }

    fn has_company(&self, span: Span) -> bool {
        self.accesses.get(&span.base).is_none_or(|&count| count > 1)
    }

    /// A load that only `user` reads.
    fn is_lone_load(&self, id: ValueId) -> bool {
        role(&self.editor.function, id) == Role::Load && self.editor.function[id].use_count() == 1
    }

    /// The last of some loads of one block, if the others could all be made there.
    fn meeting_point(&mut self, mut loads: impl Iterator<Item = ValueId> + Clone) -> Option<ValueId> {
        let function = &*self.editor.function;
        let block = function[loads.clone().next()?].block();
        if loads.clone().any(|load| function[load].block() != block) {
            return None;
        }
        let last =
            loads.clone().reduce(|last, load| if function.comes_before(last, load) { load } else { last })?;
        loads.all(|load| load == last || self.aliases.may_sink(function, load, last)).then_some(last)
    }

    fn is_word(&self, bytes: u64) -> bool {
        self.editor.function.layout.is_word(bytes)
    }
}

/// The operands of a tree of the root's operation. `None` if the root is inside a larger tree.
fn leaves(function: &Function, root: ValueId) -> Option<Vec<ValueId>> {
    let op = function[root].op;
    let is_inner = |id: ValueId| function[id].op == op && function[id].use_count() == 1;
    if function[root].ty.is_vector()
        || (is_inner(root) && function.users(root).all(|user| function[user].op == op))
    {
        return None;
    }
    let (mut leaves, mut pending) = (Vec::new(), function[root].operands().to_vec());
    while let Some(id) = pending.pop() {
        if is_inner(id) && leaves.len() + pending.len() < MAX_LEAVES {
            pending.extend(function[id].operands())
        } else {
            leaves.push(id)
        }
    }
    Some(leaves)
}

/// One load of `ty` from the address of `first`.
fn widened(edit: &mut Edit, point: ValueId, ty: Type, first: ValueId) -> ValueId {
    edit.insert_load(point, ty, edit[first].operands()[0], edit[first].attributes.access_align_log2)
}

/// `op` of an integer and a number, unless that is zero.
fn shifted(edit: &mut Edit, point: ValueId, op: Op, value: ValueId, amount: u32) -> ValueId {
    let ty = edit[value].ty;
    let operands = [value, edit.constant(ty, Int::new(ty.width(), amount.into()))];
    if amount == 0 { value } else { edit.insert_before(point, op, ty, Flags::empty(), &operands) }
}

/// A cast, unless the value has the type.
fn cast(edit: &mut Edit, point: ValueId, op: Op, value: ValueId, ty: Type) -> ValueId {
    if edit[value].ty == ty { value } else { edit.insert_before(point, op, ty, Flags::empty(), &[value]) }
}

/// The operand and amount of a shift by a constant, or else the value and zero.
fn unshifted(function: &Function, op: Op, id: ValueId) -> (ValueId, u32) {
    match *function[id].operands() {
        [value, amount]
            if function[id].op == op
                && let Some(amount) = function[amount].as_int() =>
        {
            (value, amount.saturating_u32())
        }
        _ => (id, 0),
    }
}
