//! Brings together two accesses of neighbouring bytes, which a pattern can then speak of as if nothing stood between.
//!
//! Two stores meet if the earlier would do the same just before the later. Two loads meet if they lie under leaves of one
//! tree of an associative operation, which is regrouped so that the two leaves are one operation's operands.

use smallvec::{SmallVec, smallvec};

use super::lanewise_operands;
use crate::analysis::memory::{Aliases, Span};
use crate::egraph::paths::Paths;
use crate::ir::{Function, Op, Role, ValueId};

/// How far above a store its neighbour is looked for.
const MAX_DISTANCE: usize = 32;
const MAX_LEAVES: usize = 24;
/// The operations between a leaf and its load.
const MAX_LEAF_DEPTH: usize = 3;

/// What stands under the root of an exact region.
pub enum Grouping {
    AsWritten,
    /// The root is a store, and its state of memory is what this earlier store leaves.
    AfterStore(ValueId),
    /// The root's operation on `pair`. The result then takes in the `others` by that operation.
    Leaves {
        pair: [ValueId; 2],
        others: Vec<ValueId>,
    },
}

/// The groupings that are worth a region at `root`, in the order in which to try them.
pub fn groupings(
    function: &Function,
    paths: &Paths,
    aliases: &mut Aliases,
    root: ValueId,
) -> SmallVec<[Grouping; 2]> {
    let op = function[root].op;
    if function[root].attributes.role == Role::Store {
        let alone = paths.may_store(function, root, false).then_some(Grouping::AsWritten);
        let neighbours = earlier_stores(function, paths, aliases, root);
        return alone.into_iter().chain(neighbours.into_iter().map(Grouping::AfterStore)).collect();
    }
    if !matches!(op, Op::And | Op::Or | Op::Xor | Op::Add) || paths.step(Default::default(), op).is_none() {
        return smallvec![Grouping::AsWritten];
    }
    let above = |&id: &ValueId| {
        function.users(id).next().filter(|&user| function[id].use_count() == 1 && function[user].op == op)
    };
    let top = std::iter::successors(Some(root), above).take(MAX_LEAVES).last().unwrap_or(root);
    let leaves = leaves(function, top);
    let mut reads: Vec<(Span, usize)> = (0..leaves.len())
        .filter_map(|position| Some((read_under(function, leaves[position], MAX_LEAF_DEPTH)?, position)))
        .collect();
    reads.sort_by_key(|(span, _)| (span.base, span.offset));
    let mut pairs = reads.windows(2).filter(|pair| touches(pair[0].0, pair[1].0)).peekable();
    if top != root && pairs.peek().is_some() {
        // Merged here, the middle two of four bytes would leave the outer two without a partner.
        return SmallVec::new();
    }
    let regroup = |pair: &[(Span, usize)]| {
        let others = (0..leaves.len()).filter(|&position| pair.iter().all(|read| read.1 != position));
        let others = others.map(|position| leaves[position]).collect();
        Grouping::Leaves { pair: [leaves[pair[0].1], leaves[pair[1].1]], others }
    };
    pairs.filter(|_| leaves.len() > 2).map(regroup).chain([Grouping::AsWritten]).collect()
}

/// Whether two spans overlap or adjoin.
fn touches(a: Span, b: Span) -> bool {
    let longer = |span: Span| Some(span.part(0, span.size? + 1));
    longer(a).zip(longer(b)).is_some_and(|(a, b)| a.overlaps(b) == Some(true))
}

fn earlier_stores(
    function: &Function,
    paths: &Paths,
    aliases: &mut Aliases,
    store: ValueId,
) -> SmallVec<[ValueId; 2]> {
    let Some(span) = paths.may_store(function, store, true).then(|| Span::of(function, store)).flatten()
    else {
        return SmallVec::new();
    };
    let is_neighbour = |&id: &ValueId| {
        function[id].attributes.role == Role::Store
            && paths.may_store(function, id, true)
            && Span::of(function, id).is_some_and(|own| touches(own, span))
            && aliases.may_sink(function, id, store)
    };
    let above = std::iter::successors(function[store].previous(), |&id| function[id].previous());
    above.take(MAX_DISTANCE).filter(is_neighbour).collect()
}

/// The operands of a tree of the root's operation.
pub fn leaves(function: &Function, root: ValueId) -> SmallVec<[ValueId; 4]> {
    let is_inner = |id: ValueId| function[id].op == function[root].op && function[id].use_count() == 1;
    let (mut leaves, mut pending) =
        (SmallVec::new(), SmallVec::<[ValueId; 4]>::from_slice(function[root].operands()));
    while let Some(id) = pending.pop() {
        if is_inner(id) && leaves.len() + pending.len() < MAX_LEAVES {
            pending.extend_from_slice(function[id].operands())
        } else {
            leaves.push(id)
        }
    }
    leaves
}

/// The first in memory of the loads that would die with a value.
fn read_under(function: &Function, id: ValueId, depth: usize) -> Option<Span> {
    match function[id].attributes.role {
        _ if function[id].use_count() != 1 => None,
        Role::Load => Span::of(function, id),
        _ => lanewise_operands(function, id)
            .iter()
            .filter_map(|&operand| read_under(function, operand, depth.checked_sub(1)?))
            .min_by_key(|span| (span.base, span.offset)),
    }
}
