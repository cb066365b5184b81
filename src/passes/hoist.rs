//! Equal instructions move up to a common dominator if every path from there computes one of them.
//!
//! So no path gains work, and nothing enters a loop: the way round the loop would be a path without one. The one
//! instruction keeps only the flags that all copies had.

use crate::passes::worklist::News;
use smallvec::{SmallVec, smallvec};

use crate::hash::HashMap;
use crate::ir::{BlockId, Function, Op, ValueId};
use crate::passes::numbering::Shape;
use crate::passes::{Editor, Step};

/// How many dominators up a copy may move.
const MAX_CLIMB: usize = 16;
/// The edges that one search follows, besides two for each copy.
const MAX_EDGES: usize = 64;

/// Copies in the dominator tree's preorder, each with the place of its block in that order.
type Group = SmallVec<[(usize, ValueId); 2]>;

pub fn run(editor: &mut Editor, news: &News) {
    if editor.cfg.preorder().len() == 1 {
        return;
    }
    let mut pending = groups(editor, news.instructions.iter().copied());
    while let Some(group) = pending.pop() {
        for kept in hoist_group(editor, group) {
            // Their users may have become copies in turn.
            let mut users: Vec<ValueId> = editor.function.users(kept).collect();
            users.sort_unstable();
            users.dedup();
            pending.extend(groups(editor, users.into_iter()));
        }
    }
}

/// The groups of two or more, last first.
fn groups(editor: &Editor, instructions: impl Iterator<Item = ValueId>) -> Vec<Group> {
    let function = &*editor.function;
    let mut by_shape: HashMap<Shape, Group> = HashMap::default();
    for id in instructions.filter(|&id| may_have_copies(function, id)) {
        if let (Some(shape), Some(place)) =
            (Shape::of(function, id), editor.cfg.position(function.block_of(id)))
        {
            by_shape.entry(shape).or_default().push((place, id));
        }
    }
    let mut groups: Vec<Group> = by_shape.into_values().filter(|group| group.len() > 1).collect();
    groups.iter_mut().for_each(|group| group.sort_by_key(|copy| copy.0));
    groups.sort_unstable_by(|a, b| b.cmp(a));
    groups
}

fn may_have_copies(function: &Function, id: ValueId) -> bool {
    let is_shared = |&operand: &ValueId| function[operand].use_count() != 1;
    function[id].op.is_pure() && function[id].op != Op::Phi && function[id].operands().iter().all(is_shared)
}

/// Returns the instructions that moved.
fn hoist_group(editor: &mut Editor, mut group: Group) -> SmallVec<[ValueId; 1]> {
    let (function, cfg) = (&*editor.function, editor.cfg);
    group.retain(|copy| {
        !function[copy.1].is_erased() && cfg.position(function.block_of(copy.1)) == Some(copy.0)
    });
    let common_dominator = |pair: &[(usize, ValueId)]| {
        let above = std::iter::successors(Some(function.block_of(pair[0].1)), |&block| {
            cfg.immediate_dominator(block)
        });
        above.take(MAX_CLIMB).find(|&block| cfg.dominates(block, function.block_of(pair[1].1)))
    };
    let mut tops: SmallVec<[usize; 2]> =
        group.windows(2).filter_map(common_dominator).filter_map(|top| cfg.position(top)).collect();
    tops.sort_unstable();
    tops.dedup();
    let (mut moved, mut done) = (SmallVec::new(), 0);
    for place in tops {
        let (top, rest) = (cfg.preorder()[place], &group[done..]);
        let first = rest.partition_point(|copy| copy.0 < place);
        let count = rest[first..].partition_point(|copy| cfg.dominates(top, cfg.preorder()[copy.0]));
        let copies = &rest[first..first + count];
        if count < 2 || !can_hoist(editor, copies, top) {
            continue;
        }
        let copies: SmallVec<[ValueId; 2]> = copies.iter().map(|copy| copy.1).collect();
        let point = editor.function.terminator(top);
        if editor.edit(Step::AcrossPaths, copies[0], |edit| edit.hoist(&copies, point)).is_none() {
            break;
        }
        moved.push(copies[0]);
        done += first + count;
    }
    moved
}

fn can_hoist(editor: &mut Editor, copies: &[(usize, ValueId)], top: BlockId) -> bool {
    let (function, cfg) = (&*editor.function, editor.cfg);
    let (model, point) = (&function[copies[0].1], function.terminator(top));
    let holds_copy = |block: BlockId| {
        cfg.position(block).is_some_and(|place| copies.binary_search_by_key(&place, |copy| copy.0).is_ok())
    };
    let is_address_mode =
        model.op == Op::Gep && model.operands()[1..].iter().all(|&step| function[step].op == Op::Constant);
    if holds_copy(top)
        || (is_address_mode && editor.spares_registers())
        || !matches!(function[point].op, Op::Branch | Op::Switch)
        || !model.operands().iter().all(|&operand| cfg.is_available(function, operand, point))
    {
        return false;
    }
    let mut passed: SmallVec<[BlockId; 8]> = smallvec![top];
    let (mut next, mut edges_left) = (0, MAX_EDGES + 2 * copies.len());
    while let Some(&block) = passed.get(next) {
        next += 1;
        if function[block].successors.is_empty() {
            // The default of an exhaustive switch holds a lone terminator that is never run, and no path ends there.
            let first = function.first(block);
            if function[first].op != Op::Opaque
                || function[first].next().is_some()
                || !function[first].operands().is_empty()
            {
                return false;
            }
        }
        for &successor in &function[block].successors {
            if edges_left == 0 || successor == top || !cfg.dominates(top, successor) {
                return false;
            }
            edges_left -= 1;
            if !holds_copy(successor) && !passed.contains(&successor) {
                if passed.len() == MAX_EDGES {
                    return false;
                }
                passed.push(successor);
            }
        }
    }
    !model.op.is_division()
        || cannot_trap(function, copies[0].1)
        || (passed.len() == 1 && copies.iter().all(|copy| is_always_reached(function, copy.1)))
}

fn cannot_trap(function: &Function, division: ValueId) -> bool {
    let is_signed = matches!(function[division].op, Op::SDiv | Op::SRem);
    let divisor = function[function[division].operands()[1]].constant();
    divisor.is_some_and(|divisor| divisor.all(|int| !(int.is_zero() || is_signed && int.is_ones())))
}

/// Whether only pure instructions come before it in its block.
fn is_always_reached(function: &Function, id: ValueId) -> bool {
    let mut earlier = function.instructions(function.block_of(id)).take(MAX_EDGES);
    earlier.find(|&each| each == id || !function[each].op.is_pure()) == Some(id)
}
