//! The egg language. Nodes carry no flags: one that holds is a promise, kept beside the node.

use egg::{Id, Language};
use smallvec::SmallVec;

use crate::ir::{Op, Type};

pub type Children = SmallVec<[Id; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node {
    /// `Argument` for a leaf.
    pub op: Op,
    pub ty: Type,
    /// The item of a leaf, or the number of a constant.
    pub payload: u32,
    pub children: Children,
}

impl Node {
    pub fn new(op: Op, ty: Type, children: &[Id]) -> Self {
        Self { op, ty, payload: 0, children: Children::from_slice(children) }
    }

    /// Puts the operands of a commutative operation in order.
    pub(super) fn sorted(mut self) -> Self {
        if self.op.is_commutative() {
            self.children.sort_unstable();
        }
        self
    }
}

impl Language for Node {
    type Discriminant = Op;

    fn discriminant(&self) -> Op {
        self.op
    }

    fn matches(&self, other: &Self) -> bool {
        (self.op, self.ty, self.payload, self.children.len())
            == (other.op, other.ty, other.payload, other.children.len())
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}
