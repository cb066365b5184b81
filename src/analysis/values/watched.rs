//! A function that notes which values a query reads, so that no answer can outlive what it rests on.

use std::cell::RefCell;
use std::ops::Index;

use crate::ir::{Block, BlockId, Function, Value, ValueId};

#[derive(Clone, Copy)]
pub struct Watched<'a> {
    /// For what no edit changes, and for helpers that read only values that were noted.
    pub unwatched: &'a Function,
    pub reads: &'a RefCell<Vec<ValueId>>,
}

impl<'a> Watched<'a> {
    pub fn get(self, id: ValueId) -> &'a Value {
        let value = &self.unwatched[id];
        let mut reads = self.reads.borrow_mut();
        if value.is_instruction() && reads.last() != Some(&id) {
            reads.push(id);
        }
        value
    }

    /// A new user only adds to what is known, and an old one is noted when it is read.
    pub fn users(self, id: ValueId) -> impl Iterator<Item = ValueId> {
        self.unwatched.users(id)
    }

    pub fn terminator(self, block: BlockId) -> &'a Value {
        self.get(self.unwatched.terminator(block))
    }
}

impl Index<ValueId> for Watched<'_> {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        self.get(id)
    }
}

/// Two successors trade places only together with a change of the terminator's condition.
impl Index<BlockId> for Watched<'_> {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.unwatched[id]
    }
}
