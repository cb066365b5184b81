//! Rules by the head of their pattern, with what each needs of its operands.

use std::sync::{Arc, OnceLock};

use super::bit_set::bits;
use super::paths::Paths;
use super::shapes::{Shape, Shapes};
use crate::ir::Op;
use crate::rules::{Head, Outline, RuleSet};

/// Up to 64 rules with one head.
struct Group {
    rules: Vec<(usize, Outline)>,
    /// For the first two operands and each head, a bit for each rule that needs it there.
    needing: [[u64; 64]; 2],
}

impl Group {
    fn new(rules: &[(usize, Outline)]) -> Self {
        let mut needing = [[0; 64]; 2];
        for (bit, (_, outline)) in rules.iter().enumerate() {
            for (needing, head) in needing.iter_mut().zip(outline.operand_heads) {
                needing[head.place()] |= 1 << bit;
            }
        }
        Self { rules: rules.to_vec(), needing }
    }
}

pub struct RuleIndex {
    pub set: Arc<RuleSet>,
    by_head: [OnceLock<Vec<Group>>; Head::COUNT],
    paths: OnceLock<Paths>,
    /// For each head, those that the rules that keep a mask over it need of its operands.
    under_mask: [u64; Head::COUNT],
}

impl RuleIndex {
    pub fn new(set: Arc<RuleSet>) -> Self {
        let mut under_mask = [0; Head::COUNT];
        for outline in set.outlines().iter().filter(|outline| outline.keeps_mask) {
            under_mask[usize::from(outline.operand_heads[0].0)] |= outline.operands[0].below;
        }
        Self { set, by_head: std::array::from_fn(|_| OnceLock::new()), paths: OnceLock::new(), under_mask }
    }

    /// Whether some rule that keeps a mask has this operation under it, and under that the `operand` if one is given.
    pub fn looks_under_mask(&self, op: Op, operand: Option<Op>) -> bool {
        let heads = self.under_mask[usize::from(Head::of_op(op).0)];
        heads & operand.map_or(u64::MAX, |operand| Head::of_op(operand).bit()) != 0
    }

    pub fn paths(&self) -> &Paths {
        self.paths.get_or_init(|| Paths::new(&self.set))
    }

    fn groups(&self, head: Head) -> &[Group] {
        self.by_head[usize::from(head.0)].get_or_init(|| {
            let rules = self.set.outlines().iter().enumerate().filter(|(_, outline)| outline.head == head);
            let rules: Vec<_> = rules.map(|(number, outline)| (number, *outline)).collect();
            rules.chunks(u64::BITS as usize).map(Group::new).collect()
        })
    }

    /// The rules whose patterns could fit a shape, by number, in the order written.
    pub fn candidates(
        &self,
        shapes: &Shapes,
        shape: &Shape,
    ) -> impl Iterator<Item = &(usize, Outline)> + use<'_> {
        let (traits, repeats_operand) = (shapes.operand_traits(shape), shapes.repeats_operand(shape));
        let rules = self.groups(shape.head).iter().flat_map(move |group| {
            let [first, second] = [0, 1].map(|position| {
                bits(traits[position].heads).fold(0, |all, head| all | group.needing[position][head])
            });
            bits(first & second).map(|position| &group.rules[position])
        });
        rules.filter(move |(_, outline)| {
            (repeats_operand || !outline.repeats_operand)
                && (0..3).all(|position| traits[position].includes(outline.operands[position]))
        })
    }
}
