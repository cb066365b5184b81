//! The region of `and(value, MASK)`, for a value of which only the mask's bits are read.

use smallvec::SmallVec;

use crate::analysis::Facts;
use crate::egraph::region::{Content, Item, ItemId, Places, Region};
use crate::egraph::{Cost, RuleIndex};
use crate::ir::{Flags, Function, Int, Op, Type, ValueId};

pub struct Masked {
    pub region: Region,
    /// The value that each item came from.
    pub values: SmallVec<[Option<ValueId>; 8]>,
}

impl Masked {
    /// The value and those of its operands that some rule looks into. `None` if no rule keeps a mask over the value.
    /// The region holds no flags, and each reading is a leaf of its own, since it may be undef.
    pub fn lower(
        function: &Function,
        index: &RuleIndex,
        id: ValueId,
        mask: u128,
        mut facts: impl FnMut(ValueId) -> Option<Facts>,
    ) -> Option<Self> {
        let (op, ty) = (function[id].op, function[id].ty);
        if !is_plain(function, id) || !index.looks_under_mask(op, None) {
            return None;
        }
        let region =
            Region { items: Vec::with_capacity(8), layout: function.layout.clone(), ..Region::default() };
        let mut masked = Self { region, values: SmallVec::new() };
        let value = masked.operation(function, id, |masked, operand| {
            let item =
                match is_plain(function, operand) && index.looks_under_mask(op, Some(function[operand].op)) {
                    true => masked.operation(function, operand, |masked, leaf| masked.leaf(function, leaf)),
                    false => masked.leaf(function, operand),
                };
            if !matches!(masked.region.items[item].content, Content::Constant { .. }) {
                masked.region.items[item].facts = facts(operand);
            }
            item
        });
        let constant = Int::new(ty.width(), mask).into();
        let mask = masked.item(Content::Constant { constant, refined: false }, ty, SmallVec::new(), None);
        let root = Content::Apply(Op::And, Flags::empty());
        masked.region.root = masked.item(root, ty, SmallVec::from_slice(&[value, mask]), None);
        Some(masked)
    }

    fn operation(
        &mut self,
        function: &Function,
        id: ValueId,
        mut operand: impl FnMut(&mut Self, ValueId) -> ItemId,
    ) -> ItemId {
        let operands = function[id].operands().iter().map(|&each| operand(self, each)).collect();
        self.item(Content::Apply(function[id].op, Flags::empty()), function[id].ty, operands, Some(id))
    }

    fn leaf(&mut self, function: &Function, id: ValueId) -> ItemId {
        let content = match function[id].constant().filter(|constant| constant.is_well_defined()) {
            Some(constant) => Content::Constant { constant: constant.clone(), refined: false },
            None => Content::Leaf { never_poison: false, may_be_undef: true },
        };
        self.item(content, function[id].ty, SmallVec::new(), Some(id))
    }

    fn item(
        &mut self,
        content: Content,
        ty: Type,
        operands: SmallVec<[ItemId; 3]>,
        value: Option<ValueId>,
    ) -> ItemId {
        let (facts, places, saving) = (None, Places(0), Cost::default());
        self.region.items.push(Item { content, ty, operands, facts, places, saving });
        self.values.push(value);
        self.values.len() - 1
    }
}

/// An operation on integers that is poison wherever an operand is.
fn is_plain(function: &Function, id: ValueId) -> bool {
    let value = &function[id];
    value.op.is_lanewise()
        && value.op != Op::Select
        && value.operands().iter().all(|&operand| function[operand].ty.is_int())
        && value.ty.is_int()
}
