//! The egg language. Nodes carry no flags: one that holds is a promise, kept beside the node.

use std::hash::{Hash, Hasher};

use egg::{Id, Language};
use smallvec::SmallVec;

use crate::ir::{Op, Type};

pub type Children = SmallVec<[Id; 4]>;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ENode {
    /// `Argument` for a leaf.
    pub op: Op,
    pub ty: Type,
    /// The item of a leaf, or the number of a constant.
    pub payload: u32,
    pub children: Children,
}

/// egg clones and hashes nodes all the time, and the derived forms go child by child and field by field.
impl Clone for ENode {
    #[inline]
    fn clone(&self) -> Self {
        Self { children: children(&self.children), ..*self }
    }
}

impl Hash for ENode {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.op, self.ty.width() ^ self.payload << 12).hash(state);
        self.children.iter().for_each(|child| child.hash(state));
    }
}

#[inline]
fn children(ids: &[Id]) -> Children {
    match *ids {
        [] => Children::new(),
        [a] => Children::from_buf_and_len([a; 4], 1),
        [a, b] => Children::from_buf_and_len([a, b, b, b], 2),
        _ => Children::from_slice(ids),
    }
}

impl ENode {
    pub fn new(op: Op, ty: Type, operands: &[Id]) -> Self {
        Self { op, ty, payload: 0, children: children(operands) }
    }

    /// Puts the operands of a commutative operation in order.
    pub(super) fn sorted(mut self) -> Self {
        if self.op.is_commutative() {
            self.children.sort_unstable();
        }
        self
    }
}

impl Language for ENode {
    /// egg indexes classes by it for its own matcher, which is not used.
    type Discriminant = ();

    fn discriminant(&self) {}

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
