//! What holds where edges meet, because it holds on each of them.

use smallvec::SmallVec;

use super::conditions::{Compare, Condition, Conditions};
use crate::analysis::{Facts, ValueFacts};
use crate::ir::{BlockId, Cfg, Function, Op, Pred, ValueId};

const MAX_EDGES: usize = 8;
/// The branches that are read above each edge.
const MAX_BRANCHES: usize = 4;
const MAX_SUBJECTS: usize = 4;

/// Stronger predicates come first.
const RELATIONS: [Pred; 10] = {
    use Pred::*;
    [Eq, Ult, Ugt, Slt, Sgt, Ule, Uge, Sle, Sge, Ne]
};

impl Conditions {
    /// What all the edges into a block agree on, beyond what held at its immediate dominator.
    pub fn push_join(&mut self, function: &Function, cfg: &Cfg, facts: &mut ValueFacts, block: BlockId) {
        let edges: SmallVec<[BlockId; MAX_EDGES]> =
            cfg.entering(function, block).take(MAX_EDGES + 1).collect();
        *facts.limit_hits() += u64::from(edges.len() > MAX_EDGES);
        if !(2..=MAX_EDGES).contains(&edges.len()) || edges.iter().all(|&from| from == edges[0]) {
            return;
        }
        let first = self.compares_on(function, cfg, edges[0], block);
        let second = self.compares_on(function, cfg, edges[1], block);
        let is_constant = |id: ValueId| function[id].op == Op::Constant;
        let mut relations: Vec<Compare> =
            (first.iter().filter(|&&(_, a, b)| !is_constant(a) && !is_constant(b)))
                .flat_map(|&(_, a, b)| RELATIONS.map(|pred| (pred, a, b)))
                .filter(|&wanted| follows(&first, wanted) && follows(&second, wanted))
                .collect();
        for &from in &edges[2..] {
            if !relations.is_empty() {
                let known = self.compares_on(function, cfg, from, block);
                relations.retain(|&wanted| follows(&known, wanted));
            }
        }
        for (position, &relation) in relations.iter().enumerate() {
            if !follows(&relations[..position], relation) {
                self.push(function, Condition::Agreed(relation));
            }
        }

        let mut subjects: SmallVec<[ValueId; MAX_SUBJECTS]> = SmallVec::new();
        for &(_, tested, _) in first.iter().chain(&second).filter(|compare| is_constant(compare.2)) {
            let inner = super::lanewise_operands(function, tested).first().copied();
            for id in [tested].into_iter().chain(inner) {
                let fits =
                    function[id].ty.is_int() && function[id].ty.width() <= u64::BITS && !is_constant(id);
                if fits && subjects.len() < MAX_SUBJECTS && !subjects.contains(&id) {
                    subjects.push(id);
                }
            }
        }
        for value in subjects {
            if let Some(agreed) = facts.on_entering(function, cfg, value, block) {
                bounds(value, &facts.facts(function, cfg, value), &agreed)
                    .for_each(|bound| self.push(function, bound));
            }
        }
    }

    /// The compares that hold on an edge, and that do not already hold above the join.
    fn compares_on(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        from: BlockId,
        join: BlockId,
    ) -> SmallVec<[Compare; 4]> {
        let (depth, top) = (self.depth(), cfg.immediate_dominator(join));
        self.push_edge(function, from, join);
        let above = std::iter::successors(Some(from), |&block| cfg.immediate_dominator(block));
        for block in above.take(MAX_BRANCHES).take_while(|&block| Some(block) != top) {
            if let [only] = function[block].predecessors[..] {
                self.push_edge(function, only, block);
            }
        }
        let compares = (depth..self.depth()).filter_map(|position| match self.get(position) {
            Condition::Case(compare) => Some(compare),
            Condition::Tested(test, outcome) => match (function[test].op, function[test].operands()) {
                (Op::Icmp(pred), &[a, b]) => Some((if outcome { pred } else { pred.inverse() }, a, b)),
                _ => None,
            },
            _ => None,
        });
        let compares = compares.collect();
        self.leave(depth);
        compares
    }
}

fn follows(known: &[Compare], (wanted, a, b): Compare) -> bool {
    known.iter().any(|&(pred, left, right)| {
        ((left, right) == (a, b) && pred.implies(wanted))
            || ((right, left) == (a, b) && pred.swapped().implies(wanted))
    })
}

/// What `new` adds to `old`.
fn bounds(value: ValueId, old: &Facts, new: &Facts) -> impl Iterator<Item = Condition> + use<> {
    let (all, has_both_signs) = (new.mask(), !new.is_negative() && !new.is_non_negative());
    // The range already says what the bits above its span are.
    let bits = (new.zeros | new.ones) & !(old.zeros | old.ones) & crate::analysis::smear(new.umin ^ new.umax);
    let tests = [
        (new.umin > old.umin, Pred::Uge, all, new.umin),
        (new.umax < old.umax, Pred::Ule, all, new.umax),
        (has_both_signs && new.smin > old.smin, Pred::Sge, all, new.smin as u128),
        (has_both_signs && new.smax < old.smax, Pred::Sle, all, new.smax as u128),
        (bits != 0, Pred::Eq, bits, new.ones & bits),
    ];
    tests.into_iter().filter(|test| test.0).map(move |(_, pred, mask, bound)| Condition::Bounded {
        value,
        mask: mask as u64,
        pred,
        bound: bound as u64,
    })
}
