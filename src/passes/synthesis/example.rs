//! A synthesized rewrite, cut down to the instructions and facts that it needs.

use super::problem::{ItemSet, Problem};
use super::proof::{Judgement, judge};
use super::{Synthesizer, samples, search};
use crate::analysis::Facts;
use crate::egraph::region::{Assumption, Content, ItemId, Region};
use crate::ir::{Expression, Flags, Int, Node, Op};

/// Scalars only, without phis or annotations. Items that nothing needs stay in the region.
#[derive(Clone, PartialEq)]
pub struct Example {
    pub region: Region,
    pub program: Expression,
}

impl Example {
    /// What the program reuses.
    pub fn reused(&self) -> impl Iterator<Item = ItemId> {
        self.program.nodes().filter_map(Node::input)
    }

    /// The instructions that the rewrite removes, less those that it adds.
    pub fn saving(&self) -> u32 {
        let Some(problem) = Problem::new(&self.region) else { return 0 };
        let kept: ItemSet = self.reused().fold(0, |kept, item| kept | problem.cones[item]);
        let added = self.program.operation_count();
        problem.saving(problem.cones[self.region.root] & !kept).saturating_sub(added as u32)
    }

    fn is_needed(&self, id: ItemId) -> bool {
        let assumed = self.region.assumptions.iter().filter_map(|assumption| match *assumption {
            Assumption::Tested(item, _) | Assumption::Selected(item, _) => Some(item),
            Assumption::Induction { .. } => None,
        });
        let mut tops = assumed.chain(self.reused()).chain([self.region.root]);
        Problem::new(&self.region).is_some_and(|problem| tops.any(|top| problem.feeds(id, top)))
    }

    fn make_leaf(&mut self, id: ItemId) {
        let item = &mut self.region.items[id];
        item.content = Content::Leaf { never_poison: false, may_be_undef: true };
        item.operands.clear();
        item.saving = Default::default();
    }

    fn standing_alone(mut self) -> Option<Self> {
        self.region.assumptions.retain(|assumption| !matches!(assumption, Assumption::Induction { .. }));
        for id in 0..self.region.items.len() {
            let item = &mut self.region.items[id];
            item.ty = item.ty.element();
            match &mut item.content {
                Content::Apply(Op::Phi, _) if id == self.region.root => return None,
                Content::Apply(Op::Phi, _) => self.make_leaf(id),
                Content::Apply(_, flags) => (*flags, item.facts) = (*flags - Flags::ANNOTATED, None),
                Content::Leaf { may_be_undef, .. } => *may_be_undef = true,
                _ => {}
            }
        }
        self.program = self.program.map(|node| {
            let (Node::Input(ty, _) | Node::Constant(ty, _) | Node::Apply { ty, .. }) = node;
            *ty = ty.element();
        });
        Some(self)
    }
}

/// The tighter of the two ranges, as its inclusive ends, unless both are full.
pub fn tighter_range(facts: &Facts) -> Option<(Int, Int)> {
    let (unsigned, signed) = (facts.umax - facts.umin, facts.smax.abs_diff(facts.smin));
    let (low, high) =
        if signed < unsigned { (facts.smin as u128, facts.smax as u128) } else { (facts.umin, facts.umax) };
    (signed.min(unsigned) < facts.mask()).then(|| (Int::new(facts.width, low), Int::new(facts.width, high)))
}

impl Synthesizer {
    fn proves(&self, Example { region, program }: &Example) -> bool {
        Problem::new(region).is_some_and(|problem| {
            samples::draw(&problem, search::ATTEMPTS / 4)
                .iter()
                .all(|sample| sample.agrees(&problem, program))
                && matches!(judge(&problem, program, &self.solver), Ok(Judgement::Proved))
        })
    }

    /// `None` if the rewrite rests on a phi or an annotation.
    pub fn shrink(&self, example: Example) -> Option<Example> {
        let mut best = example.standing_alone().filter(|alone| alone.saving() > 0 && self.proves(alone))?;
        let attempt = |best: &mut Example, change: &dyn Fn(&mut Example)| {
            let mut smaller = best.clone();
            change(&mut smaller);
            if smaller != *best && smaller.saving() > 0 && self.proves(&smaller) {
                *best = smaller;
            }
        };
        attempt(&mut best, &|example| example.region.assumptions.clear());
        for position in (0..best.region.assumptions.len()).rev() {
            attempt(&mut best, &|example| _ = example.region.assumptions.remove(position));
        }
        attempt(&mut best, &|example| example.region.items.iter_mut().for_each(|item| item.facts = None));
        for id in (0..best.region.items.len()).rev() {
            if !best.is_needed(id) {
                continue;
            }
            if id != best.region.root && matches!(best.region.items[id].content, Content::Apply(..)) {
                attempt(&mut best, &|example| example.make_leaf(id));
            }
            attempt(&mut best, &|example| match &mut example.region.items[id].content {
                Content::Apply(_, flags) => *flags = Flags::empty(),
                Content::Leaf { never_poison, .. } => *never_poison = false,
                _ => {}
            });
            attempt(&mut best, &|example| example.region.items[id].facts = None);
            attempt(&mut best, &|example| {
                let facts = &mut example.region.items[id].facts;
                *facts =
                    facts.as_ref().and_then(tighter_range).map(|(low, high)| Facts::of_range(&low, &high));
            });
        }
        Some(best)
    }
}
