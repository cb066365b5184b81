//! Removes work whose result no user reads: bits, lanes, and the provenance of pointers.
//!
//! A region looks down from its root, so it cannot see that the users ignore part of a value. A backward analysis
//! finds what each use reads, and the use may then take any value that agrees on that part.
//!
//! The unread parts of the values in between may change. So those lose their debug values, and where bits change they
//! lose their flags too.

mod addresses;
mod bits;
mod bypass;
mod lanes;
mod reads;

use super::{Edit, Editor};
use crate::hash::HashSet;
use crate::ir::{Cfg, Function, Op, ValueId};
use crate::passes::worklist::News;

pub fn run(editor: &mut Editor, news: &News) {
    let casts = news.instructions_where(|id| editor.function[id].op == Op::IntToPtr);
    bits::run(editor, news.instructions.clone());
    addresses::run(editor, &casts);
}

/// Demanded lanes, which the vectors step starts with.
pub fn trim_lanes(editor: &mut Editor, news: &News) {
    lanes::run(editor, news.instructions.clone());
}

/// The operands with their positions, except those of edges that are never taken.
fn live_operands<'a>(
    function: &'a Function,
    cfg: &'a Cfg,
    user: ValueId,
) -> impl Iterator<Item = (usize, ValueId)> {
    let is_live = move |position: usize| {
        function[user].op != Op::Phi
            || cfg.is_reachable(function[function.block_of(user)].predecessors[position])
    };
    function[user].operands().iter().copied().enumerate().filter(move |&(position, _)| is_live(position))
}

/// Follows a change in unread parts from `pending` through the values that are read in part, and
/// redefines those. Returns them with the instructions where it ends, whose values stay the same.
fn redefine_partial(
    edit: &mut Edit,
    mut pending: Vec<ValueId>,
    mut is_partial: impl FnMut(&Function, ValueId) -> bool,
) -> Vec<ValueId> {
    let (mut seen, mut reached) = (HashSet::default(), Vec::new());
    while let Some(id) = pending.pop() {
        if edit[id].op.is_pure() && seen.insert(id) {
            if is_partial(edit, id) {
                pending.extend(edit.users(id));
                edit.redefine(id);
            }
            reached.push(id);
        }
    }
    reached
}

/// A backward analysis: which parts of each value, as a bit set, some user reads.
struct Demand {
    parts: Vec<u128>,
    pending: Vec<ValueId>,
    is_pending: Vec<bool>,
}

impl Demand {
    /// Each of the instructions is visited once, users first, and again whenever its demand grows. All others are taken
    /// to read, and to be read, in full.
    fn new(function: &Function, cfg: &Cfg, instructions: Vec<ValueId>) -> Self {
        let (mut is_pending, mut parts) =
            (vec![false; function.value_count()], vec![u128::MAX; function.value_count()]);
        instructions.iter().for_each(|id| is_pending[id.index()] = true);
        let is_outside =
            |user: ValueId| !is_pending[user.index()] && cfg.is_reachable(function.block_of(user));
        for &id in instructions.iter().filter(|&&id| !function.users(id).any(is_outside)) {
            parts[id.index()] = 0;
        }
        Self { parts, pending: instructions, is_pending }
    }

    fn of(&self, id: ValueId) -> u128 {
        self.parts[id.index()]
    }

    fn next(&mut self) -> Option<ValueId> {
        self.pending.pop().inspect(|id| self.is_pending[id.index()] = false)
    }

    fn add(&mut self, function: &Function, id: ValueId, parts: u128) {
        if parts & !self.of(id) != 0 {
            self.parts[id.index()] |= parts;
            if function[id].op.is_pure() && !std::mem::replace(&mut self.is_pending[id.index()], true) {
                self.pending.push(id);
            }
        }
    }
}
