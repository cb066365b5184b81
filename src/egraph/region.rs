//! A region: the whole input of one search, with no reference to its function.

use std::hash::{BuildHasher as _, Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use super::Cost;
use crate::analysis::Facts;
use crate::ir::{Constant, Flags, Layout, Node, Op, Type};

/// An index into `Region::items`.
pub type ItemId = usize;

/// Where a value can be used: at the root, and at the ends of the predecessors of the region's phis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Places(pub u64);

impl Places {
    pub const ROOT: Self = Self(1);
    pub const EVERYWHERE: Self = Self(u64::MAX);

    /// Far arms share bits, so the commit checks dominance again.
    pub fn arm(arm: usize) -> Self {
        Self(2 << (arm % 63))
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Leaf {
        never_poison: bool,
        may_be_undef: bool,
    },
    /// With its poison lanes filled in if `refined`.
    Constant {
        constant: Constant,
        refined: bool,
    },
    /// An undef that is chosen to equal the one operand.
    ChosenUndef,
    /// An operation of the rule language, or a phi.
    Apply(Op, Flags),
}

/// A value as the region sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub content: Content,
    pub ty: Type,
    pub operands: SmallVec<[ItemId; 3]>,
    /// What is known beyond what the operands show.
    pub facts: Option<Facts>,
    /// Empty if no value of the function can stand for the item.
    pub places: Places,
    /// What is saved if the result does without the item. Zero if other users keep it alive.
    pub saving: Cost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// A branch or an assume tested the item, so every reading of an undef in it gives this answer.
    Tested(ItemId, bool),
    /// A select tested the item, for one reading of each undef.
    Selected(ItemId, bool),
    /// Where `phi` is not poison and the premise holds, so does the fact.
    Induction { phi: ItemId, premise: Option<ItemId>, fact: ItemId },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Region {
    /// Operands come before their users.
    pub items: Vec<Item>,
    pub root: ItemId,
    pub assumptions: Vec<Assumption>,
    /// The arity of the phis, which are all of one block. Zero without any.
    pub arms: usize,
    /// The result serves every use of the root, so the root may gain flags.
    pub covers_all_uses: bool,
    pub layout: Arc<Layout>,
}

impl Region {
    /// An item as an input of an expression.
    pub fn existing(&self, item: ItemId) -> Node {
        Node::Input(self.items[item].ty, item)
    }

    /// Whether it moves lanes or loads. It then assumes nothing, not even that its root is not poison.
    pub fn is_exact(&self) -> bool {
        self.items.iter().any(|item| matches!(item.content, Content::Apply(op, _) if op.is_crossing()))
    }

    /// How many instructions a rewrite could remove.
    pub fn removable_count(&self) -> usize {
        self.items.iter().filter(|item| item.saving != Cost::default()).count()
    }

    /// A digest that leaves out facts and the values of constants.
    pub fn shape(&self) -> u64 {
        let mut hasher = crate::hash::BuildHasher::default().build_hasher();
        for item in &self.items {
            let op = if let Content::Apply(op, _) = item.content { Some(op) } else { None };
            (op, item.ty, &item.operands).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// The items that cannot be poison unless the root is, or a tested condition was.
    pub fn never_poison_items(&self) -> Vec<bool> {
        let mut needed = vec![false; self.items.len()];
        needed[self.root] = !self.is_exact();
        for assumption in &self.assumptions {
            if let Assumption::Tested(item, _) | Assumption::Selected(item, _) = *assumption {
                needed[item] = true;
            }
        }
        for (id, item) in self.items.iter().enumerate().rev() {
            let propagating = match item.content {
                _ if !needed[id] => 0,
                Content::Apply(Op::Phi, _) | Content::ChosenUndef => 0,
                Content::Apply(Op::Select, _) => 1,
                _ => item.operands.len(),
            };
            item.operands[..propagating].iter().for_each(|&operand| needed[operand] = true);
        }
        needed
    }
}
