//! Phis as values: those that another value already equals, and those that a cheaper form can carry.
//!
//! A region looks through one block's phis once, so it cannot reason round a loop or across a web of phis. These
//! edits can. Round a loop they argue by induction: two values are equal if they start equal, and each back edge
//! keeps them so.

mod cases;
mod congruent;
mod counters;
mod edges;
mod recurrences;
mod resize;
mod restated;
mod unchanging;
mod unobserved;

use self::edges::Join;
pub use self::edges::operand_on_edges;
use super::{Editor, Step};
use crate::ir::{BlockId, Function, ValueId};
use crate::passes::worklist::News;

/// How many other phis of its block a phi is compared with.
const MAX_SIBLINGS: usize = 32;

pub fn run(editor: &mut Editor, news: &News) {
    let mut search = unchanging::Search::new(&editor.function);
    let mut phis = Vec::new();
    for &block in &news.blocks {
        phis.clear();
        phis.extend(editor.function.phis(block));
        if phis.is_empty() {
            continue;
        }
        let mut join = None;
        for (at, &phi) in phis.iter().enumerate() {
            if editor.function[phi].is_erased() {
                continue;
            }
            let first = at.saturating_sub(MAX_SIBLINGS / 2);
            let siblings = &phis[first..phis.len().min(first + MAX_SIBLINGS)];
            let changed = search.replace(editor, phi) || {
                let join = join.get_or_insert_with(|| Join::new(editor, block));
                restated::replace_with_arm(editor, join, phi)
                    || restated::replace_with_sibling(editor, join, phi, siblings)
                    || restated::replace_with_condition(editor, join, phi)
                    || cases::compute_from_condition(editor, join, phi).is_some()
                    || unobserved::clear_arms(editor, join, phi)
                    || resize::retype(editor, phi)
            };
            if changed {
                join = None;
            }
        }
        if editor.cfg.innermost_loop(block) == Some(block) {
            congruent::merge(editor, block);
            recurrences::simplify(editor, block);
            counters::share(editor, block);
        }
    }
}

/// Whether `value` is computed before `block` is entered, so that it can stand in for a phi there.
pub fn reaches(editor: &Editor, value: ValueId, block: BlockId) -> bool {
    editor.cfg.is_available(&editor.function, value, editor.function.first(block))
}

/// How many of the uses of `value` are by `user`.
pub fn uses_by(function: &Function, value: ValueId, user: ValueId) -> u32 {
    function[user].operands().iter().filter(|&&operand| operand == value).count() as u32
}

fn replace(editor: &mut Editor, old: ValueId, new: ValueId) -> bool {
    editor.replace(Step::PhiValues, old, new)
}
