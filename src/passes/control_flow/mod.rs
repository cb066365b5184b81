//! Removes conditional branches.
//!
//! A function's edges stay while it is edited, so that dominators and loops are found once. An edit removes a branch by
//! giving it a constant condition. `branches::untaken` then clears what that cuts off, and the edges and blocks go when
//! the function is written back. No edit makes a branch out of a select or arithmetic.

mod diamonds;
mod edges;
mod guards;
mod idle_switches;
mod special_cases;

pub use self::edges::run as edit_edges;
use super::Editor;
use crate::analysis::conditions;
use crate::ir::{BlockId, Cfg, Function, Op, ValueId};
use crate::passes::worklist::News;

/// How often a function that has lost edges is optimized again.
pub const MAX_PRUNINGS: usize = 4;

pub fn run(editor: &mut Editor, news: &News) {
    for &block in news.blocks.iter().rev() {
        idle_switches::remove(editor, block);
        if guards::strengthen(editor, block).is_none() && special_cases::remove(editor, block).is_none() {
            diamonds::flatten(editor, block);
        }
    }
}

/// The condition of a branch that still has a choice, if no profile describes it. Its weights would no longer be right.
fn open_condition(function: &Function, block: BlockId) -> Option<ValueId> {
    let (last, successors) = (&function[function.terminator(block)], &function[block].successors);
    let (Op::Branch, &[condition]) = (last.op, last.operands()) else { return None };
    (function[condition].op != Op::Constant && successors[0] != successors[1] && !last.attributes.has_weights)
        .then_some(condition)
}

/// The arm of a block's phis for the one edge from `from`.
fn arm(function: &Function, from: BlockId, to: BlockId) -> Option<usize> {
    function[to].predecessors.iter().position(|&each| each == from)
}

pub fn is_decided(function: &Function, block: BlockId) -> bool {
    conditions::tested(function, block).is_some_and(|tested| function[tested].as_int().is_some())
}

/// Whether some edge is never taken, and can go.
pub fn has_dead_edges(function: &Function, cfg: &Cfg) -> bool {
    !function.has_block_addresses
        && function.blocks().any(|block| !cfg.is_reachable(block) || is_decided(function, block))
}
