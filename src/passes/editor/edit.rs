//! The changes that a step can make. Each says what it means for the values involved, from which
//! follows what may be kept.
//!
//! | Change | Annotations | Location | Debug records |
//! |---|---|---|---|
//! | A new instruction | None | That of what it stands for | |
//! | `replace` | Stay | Stays | Follow to the new value |
//! | `merge` | Go | Stays | Follow |
//! | `merge_paths`, a move to another block | Go | Merged, or dropped | Follow |
//! | `set_operand` | Stay | Stays | Stay |
//! | `redefine` | Go | Stays | Are salvaged or cleared |

use std::ops::Deref;

use super::{added, distinct, erased, profile};
use crate::ir::{
    Attributes, BlockId, Change, Constant, EdgeEdit, Flags, Function, Location, Op, Profile, Role, Type,
    ValueId,
};

pub struct Edit<'f> {
    function: &'f mut Function,
    subject: (ValueId, Option<BlockId>),
    first_new: ValueId,
    may_lose: bool,
}

impl Deref for Edit<'_> {
    type Target = Function;

    fn deref(&self) -> &Function {
        self.function
    }
}

impl<'f> Edit<'f> {
    pub(super) fn open(function: &'f mut Function, subject: ValueId) -> Self {
        function.open_journal();
        let (subject, first_new) =
            ((subject, function[subject].block()), ValueId(function.value_count() as u32));
        Self { function, subject, first_new, may_lose: false }
    }

    /// Erases what the edit left unused. Returns the journal, and whether the price is waived.
    pub(super) fn close(mut self) -> (Vec<Change>, bool) {
        let released = self.journal().iter().filter_map(|change| match *change {
            Change::AddUse(id, _) => Some(id),
            // Behind a gate, dead code may still be there. A phi that had no use to lose must not stay without arms.
            Change::Operands(id, _) if self[id].op == Op::Phi => Some(id),
            _ => None,
        });
        for id in distinct(released.chain(added(self.function, self.first_new))) {
            self.function.erase_if_dead(id);
        }
        let (gone, new) = (erased(self.function, self.journal()), added(self.function, self.first_new));
        for (heir, profile) in profile::bequests(self.function, &gone, new) {
            self.inherit_profile(heir, profile);
        }
        (self.function.close_journal(), self.may_lose)
    }

    /// Keeps the edit whatever it costs, as greedy rewriting does.
    pub fn waive_price(&mut self) {
        self.may_lose = true;
    }

    pub fn constant(&mut self, ty: Type, constant: impl Into<Constant>) -> ValueId {
        self.function.constant(ty, constant)
    }

    /// A new instruction. In the block of the edit's subject it has the subject's location, and
    /// elsewhere that of `point`, so that no line seems to run where it did not.
    pub fn insert_before(
        &mut self,
        point: ValueId,
        op: Op,
        ty: Type,
        flags: Flags,
        operands: &[ValueId],
    ) -> ValueId {
        let (subject, home) = self.subject;
        let model = if home == self[point].block() { subject } else { point };
        let id = self.function.insert_before(point, op, ty, flags - Flags::ANNOTATED, operands);
        self.locate(id, self[model].notes().location);
        id
    }

    /// A new form of `model`, just before it and with its location.
    pub fn insert_variant(
        &mut self,
        model: ValueId,
        op: Op,
        ty: Type,
        flags: Flags,
        operands: &[ValueId],
    ) -> ValueId {
        let id = self.insert_before(model, op, ty, flags, operands);
        self.locate(id, self[model].notes().location);
        id
    }

    /// A plain load, without metadata. Memory must be accessible there.
    pub fn insert_load(&mut self, point: ValueId, ty: Type, address: ValueId, align_log2: u8) -> ValueId {
        let load = self.insert_before(point, Op::Opaque, ty, Flags::empty(), &[address]);
        *self.function.attributes_mut(load) = Attributes {
            role: Role::Load,
            may_read: true,
            noundef_operands: 1,
            access_align_log2: align_log2,
            ..Attributes::default()
        };
        load
    }

    /// Likewise.
    pub fn insert_store(
        &mut self,
        point: ValueId,
        value: ValueId,
        address: ValueId,
        align_log2: u8,
    ) -> ValueId {
        let store = self.insert_before(point, Op::Opaque, Type::VOID, Flags::empty(), &[value, address]);
        *self.function.attributes_mut(store) = Attributes {
            role: Role::Store,
            may_write: true,
            noundef_operands: 2,
            access_align_log2: align_log2,
            ..Attributes::default()
        };
        store
    }

    fn locate(&mut self, id: ValueId, location: Location) {
        self.function.update_notes(id, |notes| notes.location = location);
    }

    /// Gives every use of `old` to `new`, which equals or refines it from its definition on.
    pub fn replace(&mut self, old: ValueId, new: ValueId) {
        self.function.replace(old, new);
    }

    /// Gives one use to a value that is only known to do there.
    pub fn replace_use(&mut self, user: ValueId, position: usize, new: ValueId) {
        let old = self[user].operands()[position];
        if self[old].use_count() == 1 && self[old].op.is_pure() {
            // It dies, and hands on its name but not its debug records.
            self.function.update_notes(old, |notes| notes.is_redefined = true);
            self.function.replace(old, new);
        } else {
            self.function.set_operand(user, position, new);
        }
    }

    /// Changes an operand. Unless that keeps or refines the value of `user`, also call `redefine`.
    pub fn set_operand(&mut self, user: ValueId, position: usize, operand: ValueId) {
        self.function.set_operand(user, position, operand);
    }

    /// Likewise.
    pub fn set_operands(&mut self, user: ValueId, operands: &[ValueId]) {
        self.function.set_operands(user, operands);
    }

    /// Says that `id` may now differ from what it was, in ways that no user sees.
    pub fn redefine(&mut self, id: ValueId) {
        self.keep_flags(id, !Flags::ANNOTATED);
        self.function.update_notes(id, |notes| notes.is_redefined = true);
    }

    /// Drops all other flags.
    pub fn keep_flags(&mut self, id: ValueId, flags: Flags) {
        self.function.set_flags(id, self[id].flags & flags);
    }

    /// Adds flags that are proved to hold.
    pub fn add_flags(&mut self, id: ValueId, flags: Flags) {
        self.function.set_flags(id, self[id].flags | (flags - Flags::ANNOTATED));
    }

    /// Leaves `kept` with the promises that its copy makes too. Annotations may differ unseen, so they go.
    pub fn share_flags(&mut self, kept: ValueId, copy: ValueId) {
        self.keep_flags(kept, self[copy].flags - Flags::ANNOTATED);
    }

    /// Gives the uses of `copy` to `kept`, which computes the same value and has run before it.
    pub fn merge(&mut self, kept: ValueId, copy: ValueId) {
        self.share_flags(kept, copy);
        self.replace(copy, kept);
    }

    /// Says that `id` now does the work of like instructions on different paths, itself perhaps among them.
    pub fn merge_paths(&mut self, id: ValueId, copies: &[ValueId]) {
        self.merge_notes(id, copies);
        for &copy in copies {
            self.share_flags(id, copy);
        }
    }

    /// Likewise, for an instruction whose flags are known to hold.
    pub fn merge_notes(&mut self, id: ValueId, copies: &[ValueId]) {
        let Some((&first, others)) = copies.split_first() else { return };
        let (mut location, mut profile) = (self[first].notes().location, self[first].notes().profile);
        for &copy in others {
            location = self.function.merge_locations(location, self[copy].notes().location);
            profile = profile.plus(self[copy].notes().profile);
        }
        if others.is_empty() && self[first].block() != self[id].block() {
            location = Location::Unknown;
        }
        self.function.update_notes(id, |notes| (notes.location, notes.profile) = (location, profile));
    }

    /// Moves the first of two or more equal instructions to a point that dominates them all, and erases the rest.
    pub fn hoist(&mut self, copies: &[ValueId], point: ValueId) {
        let kept = copies[0];
        self.merge_paths(kept, copies);
        self.function.move_before(kept, point);
        for &copy in &copies[1..] {
            self.replace(copy, kept);
        }
    }

    /// Moves an instruction to another point that its operands reach, and from which it reaches its users.
    pub fn move_before(&mut self, id: ValueId, point: ValueId) {
        if self[id].block() != self[point].block() {
            self.locate(id, Location::Unknown);
        }
        self.keep_flags(id, !Flags::ANNOTATED);
        self.function.move_before(id, point);
    }

    /// Changes only where the blocks stand in the function. The entry stays first.
    pub fn set_block_order(&mut self, order: Vec<BlockId>) {
        self.function.set_block_order(order);
    }

    pub fn edit_edge(&mut self, edit: EdgeEdit) {
        self.function.edit_edge(edit);
    }

    /// Makes a branch or a select test the negation of its condition. The weights follow the arms.
    pub fn invert(&mut self, choice: ValueId, negation: ValueId) {
        if let &[_, then, otherwise] = self[choice].operands() {
            self.set_operands(choice, &[negation, otherwise, then]);
            self.function.update_notes(choice, |notes| notes.profile = notes.profile.swapped());
        } else {
            self.set_operand(choice, 0, negation);
            self.function.swap_successors(self.block_of(choice));
        }
    }

    /// Gives a select what it lacks of the profile of one that has the same condition.
    pub fn inherit_profile(&mut self, select: ValueId, profile: Profile) {
        if self[select].op == Op::Select {
            self.function.update_notes(select, |notes| notes.profile = notes.profile.or(profile));
        }
    }

    /// Erases an instruction whose users, if any, this edit erases too.
    pub fn erase(&mut self, id: ValueId) {
        if !self[id].is_erased() {
            self.function.erase(id);
        }
    }
}
