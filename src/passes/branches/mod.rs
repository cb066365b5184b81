//! The conditions of branches, switches and assumes. Two edges may trade places, but none goes here.
//!
//! A region sees values, and not what a terminator does with them. These edits fold an operation into a switch's
//! cases, take a negation by swapping two targets, and clear what an edge that is never taken feeds. Every execution
//! still reaches the same blocks, so the dominators and loops that were found at the start stay right.

mod assumes;
mod invert;
mod reach;
mod switches;
mod untaken;

pub use self::invert::{flip_users, users_to_flip};
use super::{Editor, Step, control_flow};
use crate::ir::{BlockId, Int, Op};
use crate::passes::worklist::News;

/// Each rewrite maps every case, so one round looks through only so many operations.
const MAX_SWITCH_REWRITES: usize = 8;

pub fn run(editor: &mut Editor, news: &News) {
    for &block in &news.blocks {
        forget_idle_condition(editor, block);
        for _ in 0..MAX_SWITCH_REWRITES {
            if !switches::look_through(editor, block) {
                break;
            }
        }
    }
    invert::run(editor, news);
    assumes::run(editor, news);
    let (function, is_whole) = (&*editor.function, news.blocks.len() == editor.cfg.preorder().len());
    let has_unreachable_blocks = is_whole && news.blocks.len() < function.blocks().len();
    if has_unreachable_blocks || news.blocks.iter().any(|&block| control_flow::is_decided(function, block)) {
        untaken::run(editor);
    }
}

/// A condition that chooses between equal successors need not be computed.
fn forget_idle_condition(editor: &mut Editor, block: BlockId) {
    let function = &*editor.function;
    let (last, successors) = (function.terminator(block), &function[block].successors);
    let (Op::Branch | Op::Switch, &[condition, ..]) = (function[last].op, function[last].operands()) else {
        return;
    };
    if function[condition].constant().is_none()
        && successors.iter().all(|&successor| successor == successors[0])
    {
        let ty = function[condition].ty;
        let zero = editor.constant(ty, Int::zero(ty.width()));
        editor.edit(Step::Branches, last, |edit| edit.set_operand(last, 0, zero));
    }
}
