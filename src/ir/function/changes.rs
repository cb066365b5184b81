//! The changes that a function allows. Its edges stay: a branch is removed by giving it a constant condition, and any
//! other edge by an `EdgeEdit`.
//!
//! Each goes through `Function::apply`, which returns the change that takes it back. A journal of
//! those undoes an edit exactly, and undoing that redoes it.

use smallvec::SmallVec;

use super::{Attributes, BlockId, Function, Location, Notes, Operands, ValueId};
use crate::ir::{Flags, Op};

/// A list of users up to this long is tidied after every edit, and a longer one once half of it is stale.
const SHORT_USER_LIST: usize = 64;

/// A change of edges, which waits until the function is written back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EdgeEdit {
    /// By its position among the cases of the block's switch.
    DropCase { block: BlockId, case: usize },
    /// The edges into `copy` go to a block that does the same.
    MergeTail { copy: BlockId, kept: BlockId },
}

#[derive(Clone, Debug)]
pub enum Change {
    Operand(ValueId, usize, ValueId),
    Operands(ValueId, Operands),
    /// With the attributes, if those change too.
    Flags(ValueId, Flags, Option<Attributes>),
    Notes(ValueId, Notes),
    /// Puts an instruction into a block, before another or at the end.
    Link(ValueId, BlockId, Option<ValueId>),
    Unlink(ValueId),
    SwapSuccessors(BlockId),
    BlockOrder(Vec<BlockId>),
    PushEdgeEdit(EdgeEdit),
    PopEdgeEdit(EdgeEdit),
    /// Counts a use, and lists it unless it is listed still.
    AddUse(ValueId, Option<(ValueId, u32)>),
    /// Counts a use less. Only undoing takes the last off the list.
    DropUse(ValueId, bool),
}

impl Function {
    fn apply(&mut self, change: Change) -> Change {
        use std::mem::replace;
        match change {
            Change::Operand(id, position, operand) => Change::Operand(
                id,
                position,
                replace(&mut self.values[id.index()].operands[position], operand),
            ),
            Change::Operands(id, operands) => {
                Change::Operands(id, replace(&mut self.values[id.index()].operands, operands))
            }
            Change::Flags(id, flags, attributes) => {
                let value = &mut self.values[id.index()];
                let attributes = attributes.map(|attributes| replace(&mut value.attributes, attributes));
                Change::Flags(id, replace(&mut value.flags, flags), attributes)
            }
            Change::Notes(id, notes) => Change::Notes(id, replace(&mut self.values[id.index()].notes, notes)),
            Change::Link(id, block, next) => {
                self.link(id, block, next);
                Change::Unlink(id)
            }
            Change::Unlink(id) => {
                let inverse = Change::Link(id, self.block_of(id), self[id].next);
                self.unlink(id);
                inverse
            }
            Change::SwapSuccessors(block) => {
                self.blocks[block.index()].successors.swap(0, 1);
                change
            }
            Change::BlockOrder(order) => Change::BlockOrder(replace(&mut self.block_order, order)),
            Change::PushEdgeEdit(edit) => {
                self.edge_edits.push(edit);
                Change::PopEdgeEdit(edit)
            }
            Change::PopEdgeEdit(edit) => {
                self.edge_edits.pop();
                Change::PushEdgeEdit(edit)
            }
            Change::AddUse(id, entry) => {
                let value = &mut self.values[id.index()];
                value.use_count += 1;
                value.users.extend(entry);
                Change::DropUse(id, entry.is_some())
            }
            Change::DropUse(id, unlists) => {
                let value = &mut self.values[id.index()];
                value.use_count -= 1;
                Change::AddUse(id, if unlists { value.users.pop() } else { None })
            }
        }
    }

    pub(super) fn change(&mut self, change: Change) {
        let inverse = self.apply(change);
        if let Some(journal) = &mut self.journal {
            journal.push(inverse);
        }
    }

    pub fn open_journal(&mut self) {
        self.journal = Some(Vec::new());
    }

    /// What takes back each change since `open_journal`, oldest first.
    pub fn journal(&self) -> &[Change] {
        self.journal.as_deref().unwrap_or_default()
    }

    pub fn close_journal(&mut self) -> Vec<Change> {
        self.journal.take().unwrap_or_default()
    }

    /// Takes back the latest edit, and returns the journal that redoes it. What it added stays, as erased.
    pub fn undo(&mut self, journal: Vec<Change>) -> Vec<Change> {
        journal.into_iter().rev().map(|change| self.apply(change)).collect()
    }

    /// Drops stale entries from a list of users and puts the rest in program order, so that results do
    /// not depend on earlier edits. Those can then no longer be undone.
    pub fn tidy_users(&mut self, id: ValueId) {
        let listed = self[id].users.len();
        if listed > SHORT_USER_LIST && listed < 2 * self[id].use_count as usize {
            return;
        }
        let mut users = std::mem::take(&mut self.values[id.index()].users);
        users.retain(|each| self.is_use(*each, id));
        users.sort_unstable_by_key(|&(user, position)| (self[user].block, self[user].order, position));
        users.dedup();
        self.values[id.index()].users = users;
    }

    /// Dropping `ANNOTATED` also forgets what the annotations promised.
    pub fn set_flags(&mut self, id: ValueId, flags: Flags) {
        if flags != self[id].flags {
            let loses_annotations = self[id].flags.difference(flags).contains(Flags::ANNOTATED);
            self.change(Change::Flags(id, flags, loses_annotations.then(Attributes::default)));
        }
    }

    pub fn update_notes(&mut self, id: ValueId, update: impl FnOnce(&mut Notes)) {
        let mut notes = self[id].notes;
        update(&mut notes);
        if notes != self[id].notes {
            self.change(Change::Notes(id, notes));
        }
    }

    /// The location of an instruction that stands for two.
    pub fn merge_locations(&mut self, first: Location, second: Location) -> Location {
        if first == second {
            return first;
        }
        self.merged_locations.push([first, second]);
        Location::Merged(self.merged_locations.len() as u32 - 1)
    }

    /// Exchanges the true and the false successor of a conditional branch.
    pub fn swap_successors(&mut self, block: BlockId) {
        self.change(Change::SwapSuccessors(block));
    }

    /// `order` has each block once, and starts with the entry.
    pub fn set_block_order(&mut self, order: Vec<BlockId>) {
        self.change(Change::BlockOrder(order));
    }

    pub fn edit_edge(&mut self, edit: EdgeEdit) {
        self.change(Change::PushEdgeEdit(edit));
    }

    fn add_use(&mut self, used: ValueId, user: ValueId, position: usize) {
        if self[used].op != Op::Constant {
            let entry = Some((user, position as u32)).filter(|entry| self[used].users.last() != Some(entry));
            self.change(Change::AddUse(used, entry));
        }
    }

    fn drop_use(&mut self, used: ValueId) {
        if self[used].op != Op::Constant {
            self.change(Change::DropUse(used, false));
        }
    }

    /// Does nothing to an erased instruction, which has given up its uses. A phi in a cycle can die
    /// between two edits of its arms.
    pub fn set_operand(&mut self, user: ValueId, position: usize, operand: ValueId) {
        if !self[user].is_erased() && self[user].operands[position] != operand {
            self.drop_use(self[user].operands[position]);
            self.change(Change::Operand(user, position, operand));
            self.add_use(operand, user, position);
        }
    }

    /// Likewise.
    pub fn set_operands(&mut self, user: ValueId, operands: &[ValueId]) {
        if self[user].is_erased() {
            return;
        }
        for position in 0..self[user].operands.len() {
            self.drop_use(self[user].operands[position]);
        }
        self.change(Change::Operands(user, operands.into()));
        for (position, &operand) in operands.iter().enumerate() {
            self.add_use(operand, user, position);
        }
    }

    pub fn move_before(&mut self, id: ValueId, before: ValueId) {
        self.change(Change::Unlink(id));
        self.change(Change::Link(id, self.block_of(before), Some(before)));
        self.update_notes(id, |notes| notes.is_moved = true);
    }

    /// Gives every use of `old` to `new`, and erases what dies.
    pub fn replace(&mut self, old: ValueId, new: ValueId) {
        debug_assert!(old != new && self[old].ty == self[new].ty);
        for (user, position) in self[old].users.clone() {
            if self.is_use((user, position), old) {
                self.set_operand(user, position as usize, new);
            }
        }
        self.update_notes(old, |notes| notes.heir = Some(new));
        self.erase_if_dead(old);
    }

    /// Erases an unused pure instruction, and in turn the operands that this leaves unused.
    pub fn erase_if_dead(&mut self, id: ValueId) {
        if self.is_dead(id) {
            self.erase(id);
        }
    }

    fn is_dead(&self, id: ValueId) -> bool {
        self[id].op.is_pure() && self[id].use_count == 0 && self[id].block.is_some()
    }

    /// Erases an instruction whose users, if any, are about to be erased too. It keeps its operands.
    pub fn erase(&mut self, id: ValueId) {
        self.change(Change::Unlink(id));
        let mut erased: SmallVec<[ValueId; 8]> = smallvec::smallvec![id];
        while let Some(id) = erased.pop() {
            for operand in self[id].operands.clone() {
                self.drop_use(operand);
                if self.is_dead(operand) {
                    self.change(Change::Unlink(operand));
                    erased.push(operand);
                }
            }
        }
    }
}
