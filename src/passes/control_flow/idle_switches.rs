//! A switch whose cases all jump straight to one block, and give its phis the same values, decides nothing.
//!
//! A case that only reaches `unreachable` is undefined behaviour, and may go that way too.

use super::arm;
use crate::ir::{BlockId, Function, Op, Role};
use crate::passes::{Editor, Step};

const MAX_EDGES: usize = 64;

/// The first edge out of `block` by way of `to` that leads to some work.
fn busy_edge(function: &Function, block: BlockId, to: BlockId) -> Option<(BlockId, BlockId)> {
    let first = &function[function.first(to)];
    match (first.op, first.operands(), &function[to].successors[..]) {
        _ if first.attributes.role == Role::Unreachable => None,
        (Op::Branch, [], &[next]) => Some((to, next)),
        _ => Some((block, to)),
    }
}

pub fn remove(editor: &mut Editor, block: BlockId) -> Option<()> {
    let (function, switch) = (&*editor.function, editor.function.terminator(block));
    let (operands, successors) = (function[switch].operands(), &function[block].successors);
    if function[switch].op != Op::Switch
        || function[operands[0]].op == Op::Constant
        || successors.len() > MAX_EDGES
    {
        return None;
    }
    let edge = |position: usize| busy_edge(function, block, successors[position]);
    let (case, (from, join)) =
        (1..successors.len()).find_map(|position| Some((operands[position], edge(position)?)))?;
    let usual = arm(function, from, join).filter(|_| function[join].predecessors.len() <= MAX_EDGES)?;
    let agrees = |(from, to): (BlockId, BlockId)| {
        to == join
            && arm(function, from, join).is_some_and(|own| {
                function
                    .phis(join)
                    .all(|phi| function[phi].operands()[own] == function[phi].operands()[usual])
            })
    };
    if !(0..successors.len()).filter_map(edge).all(agrees) {
        return None;
    }
    editor.edit(Step::ControlFlow, switch, |edit| edit.set_operand(switch, 0, case))
}
