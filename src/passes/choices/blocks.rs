//! The order of blocks. It means nothing, but it breaks the back end's ties, in register allocation and in layout.

use super::{Alternatives, View};
use crate::ir::{BlockId, ValueId};

/// Each move copies the order, so a larger function offers none.
const MAX_BLOCKS: usize = 2000;
const MAX_NEIGHBOURS: usize = 2;

/// Puts the block that `id` ends after a predecessor, before a successor, or last.
pub fn order(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let function = view.function;
    let Some(block) = function[id].block().filter(|&block| function.terminator(block) == id) else { return };
    if block == BlockId(0) || function.blocks().len() > MAX_BLOCKS {
        return;
    }
    let mut others: Vec<BlockId> =
        function.block_order().map_or_else(|| function.blocks().collect(), <[_]>::to_vec);
    let position_in = |order: &[BlockId], block: BlockId| order.iter().position(|&each| each == block);
    let mut taken: Vec<usize> = position_in(&others, block).into_iter().collect();
    others.retain(|&other| other != block);
    let after = function[block].predecessors.iter().take(MAX_NEIGHBOURS);
    let after = after.map(|&from| ("after-predecessor", position_in(&others, from).map(|at| at + 1)));
    let before = function[block].successors.iter().take(MAX_NEIGHBOURS);
    let before = before.map(|&to| ("before-successor", position_in(&others, to)));
    for (variant, (manner, position)) in (0..).zip(after.chain(before).chain([("last", Some(others.len()))]))
    {
        if let Some(position) = position.filter(|position| !taken.contains(position)) {
            taken.push(position);
            let order = [&others[..position], &[block], &others[position..]].concat();
            alternatives.add(variant, manner, move |edit| edit.set_block_order(order));
        }
    }
}
