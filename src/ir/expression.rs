//! Operations over some inputs, apart from any function.
//!
//! Extraction, synthesis, mining, explanations and the steps that plan ahead all build this one type. What an input
//! stands for is their own matter: an item of a region, a value of a function, or a variable.

use std::hash::{Hash, Hasher};
use std::ops::Index;

use indexmap::IndexSet;
use smallvec::SmallVec;

use super::evaluate::{Instruction, Value};
use super::{Constant, Flags, Int, Op, Type};
use crate::hash::{BuildHasher, HashMap, HashSet};

pub type NodeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Input(Type, usize),
    Constant(Type, Constant),
    Apply { op: Op, ty: Type, flags: Flags, operands: SmallVec<[NodeId; 3]> },
}

impl Node {
    pub fn plain(op: Op, ty: Type, operands: &[NodeId]) -> Self {
        Self::Apply { op, ty, flags: Flags::empty(), operands: operands.into() }
    }

    pub fn ty(&self) -> Type {
        let (Self::Input(ty, _) | Self::Constant(ty, _) | Self::Apply { ty, .. }) = *self;
        ty
    }

    pub fn op(&self) -> Option<Op> {
        if let Self::Apply { op, .. } = *self { Some(op) } else { None }
    }

    pub fn input(&self) -> Option<usize> {
        if let Self::Input(_, number) = *self { Some(number) } else { None }
    }

    pub fn constant(&self) -> Option<&Constant> {
        if let Self::Constant(_, constant) = self { Some(constant) } else { None }
    }

    pub fn operands(&self) -> &[NodeId] {
        if let Self::Apply { operands, .. } = self { operands } else { &[] }
    }

    pub fn map_operands(mut self, mut change: impl FnMut(NodeId) -> NodeId) -> Self {
        if let Self::Apply { operands, .. } = &mut self {
            operands.iter_mut().for_each(|operand| *operand = change(*operand));
        }
        self
    }
}

/// An arena in which equal nodes have one id, and operands come before their users. Where it stands for one value,
/// that is the last node.
#[derive(Clone, Debug, Default)]
pub struct Expression(IndexSet<Node, BuildHasher>);

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_slice() == other.0.as_slice()
    }
}

impl Eq for Expression {}

impl Hash for Expression {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_slice().hash(state);
    }
}

impl Index<NodeId> for Expression {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.0[id]
    }
}

impl From<Node> for Expression {
    fn from(leaf: Node) -> Self {
        Self(IndexSet::from_iter([leaf]))
    }
}

/// `top` and what lies under it, each once, operands first.
fn parts<'n>(top: NodeId, node: impl Fn(NodeId) -> &'n Node) -> Vec<NodeId> {
    let (mut seen, mut pending) = (HashSet::default(), vec![top]);
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            pending.extend(node(id).operands());
        }
    }
    let mut parts = Vec::from_iter(seen);
    parts.sort_unstable();
    parts
}

impl Expression {
    /// The value of `top` in another arena, without the nodes that it does not need.
    pub fn copy_of<'n>(top: NodeId, node: impl Fn(NodeId) -> &'n Node) -> Self {
        let (mut copy, mut ids) = (Self::default(), HashMap::<NodeId, NodeId>::default());
        for part in parts(top, &node) {
            let id = copy.add(node(part).clone().map_operands(|operand| ids[&operand]));
            ids.insert(part, id);
        }
        copy
    }

    /// With a change to each node that leaves its operands alone.
    pub fn map(&self, change: impl Fn(&mut Node)) -> Self {
        let mut nodes: Vec<Node> = self.nodes().cloned().collect();
        nodes.iter_mut().for_each(change);
        Self::copy_of(self.root(), |id| &nodes[id])
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        self.0.insert_full(node).0
    }

    pub fn find(&self, node: &Node) -> Option<NodeId> {
        self.0.get_index_of(node)
    }

    pub fn node_count(&self) -> usize {
        self.0.len()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = &Node> + Clone {
        self.0.iter()
    }

    pub fn root(&self) -> NodeId {
        self.0.len() - 1
    }

    pub fn parts(&self, top: NodeId) -> Vec<NodeId> {
        parts(top, |id| &self[id])
    }

    pub fn operation_count(&self) -> usize {
        self.nodes().filter_map(Node::op).count()
    }

    /// What `visit` makes of the root, given what it made of each operand.
    pub fn fold<T: Clone>(&self, mut visit: impl FnMut(&Node, &[T]) -> T) -> T {
        let mut done: SmallVec<[T; 8]> = SmallVec::new();
        for node in self.nodes() {
            let operands: SmallVec<[T; 3]> = node.operands().iter().map(|&id| done[id].clone()).collect();
            done.push(visit(node, &operands));
        }
        done.swap_remove(self.root())
    }

    /// One lane of a lane-wise expression.
    pub fn run(&self, input: impl Fn(usize) -> Value) -> Value {
        self.fold(|node, values| match *node {
            Node::Input(_, number) => input(number),
            Node::Constant(_, ref constant) => constant.as_int().and_then(Int::to_u128),
            Node::Apply { op, ty, flags, ref operands } => {
                Instruction { op, flags, ty, width: self[operands[0]].ty().width() }.run(values)
            }
        })
    }
}
