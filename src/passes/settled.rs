//! What a run has left at a fixed point, in a form that outlasts writing the function back and reading it again.
//!
//! Removing dead edges changes few instructions, but gives all of them new numbers. So each is known by a digest of what it
//! computes, how often it is used and which branches lead to it. Two that share a digest can only cost a rewrite.

use std::hash::BuildHasher as _;

use crate::hash::{BuildHasher, HashSet};
use crate::ir::{Cfg, Function, Op, ValueId};

#[derive(Clone, Debug)]
pub struct Settled(HashSet<u64>);

impl Settled {
    pub fn of(function: &Function, cfg: &Cfg) -> Self {
        Self(digests(function, cfg).into_iter().map(|(_, digest)| digest).collect())
    }

    /// The instructions that were not there, or not like this.
    pub fn changes(&self, function: &Function, cfg: &Cfg) -> impl Iterator<Item = ValueId> + use<'_> {
        digests(function, cfg).into_iter().filter(|(_, digest)| !self.0.contains(digest)).map(|(id, _)| id)
    }
}

fn digests(function: &Function, cfg: &Cfg) -> Vec<(ValueId, u64)> {
    let hasher = BuildHasher::default();
    let (mut of_values, mut of_blocks) = (vec![0; function.value_count()], vec![0; function.blocks().len()]);
    let mut digests = Vec::with_capacity(function.value_count());
    for &block in cfg.preorder() {
        let mut conditions = cfg.immediate_dominator(block).map_or(0, |above| of_blocks[above.index()]);
        if let [from] = function[block].predecessors[..]
            && let Some(&tested) = function[function.terminator(from)].operands().first()
            && function[tested].op != Op::Constant
        {
            conditions = hasher.hash_one((conditions, of_values[tested.index()]));
        }
        of_blocks[block.index()] = conditions;
        for id in function.instructions(block) {
            let value = &function[id];
            let operands = value.operands().iter().filter(|_| value.op.is_pure()).map(|&operand| {
                // The arms of a phi may come later, and in another order.
                let below = if value.op == Op::Phi { 0 } else { of_values[operand.index()] };
                hasher.hash_one((function[operand].op, function[operand].constant(), below))
            });
            let operands = operands.fold(0, u64::wrapping_add);
            of_values[id.index()] = hasher.hash_one((value.op, value.ty, value.flags, operands));
            digests.push((id, hasher.hash_one((of_values[id.index()], value.use_count(), conditions))));
        }
    }
    digests
}
