//! A branch whose two ways only compute a little and meet again becomes selects.
//!
//! What the ways compute cannot trap, and a select hides the poison of the arm that it does not take.

use smallvec::SmallVec;

use super::{arm, open_condition};
use crate::ir::{BlockId, Flags, Function, Int, Op, Type, ValueId};
use crate::passes::{Editor, Step};

/// The most that the instructions which then always run may weigh together: two additions.
const MAX_WEIGHT: u32 = 16;
const MAX_EDGES: usize = 64;

/// The block from which one way of a branch enters the join, that join, and what the way computes.
pub(super) fn way(
    function: &Function,
    block: BlockId,
    to: BlockId,
) -> (BlockId, BlockId, SmallVec<[ValueId; 2]>) {
    let end = function.terminator(to);
    let is_cheap = |&id: &ValueId| function[id].op.is_lanewise() && !function[id].op.is_division();
    let body: SmallVec<[ValueId; 2]> =
        function.instructions(to).take(MAX_WEIGHT as usize).take_while(is_cheap).collect();
    let is_whole =
        body.last().map_or(function.first(to), |&last| function[last].next().unwrap_or(last)) == end;
    match (&function[to].predecessors[..], &function[to].successors[..]) {
        ([_], &[join]) if is_whole && function[end].op == Op::Branch => (to, join, body),
        _ => (block, to, SmallVec::new()),
    }
}

pub fn flatten(editor: &mut Editor, block: BlockId) -> Option<()> {
    let function = &*editor.function;
    // Whether a branch or a select is faster is the back end's to say.
    let condition = open_condition(function, block).filter(|_| !editor.spares_registers())?;
    let [(first, join, then), (second, other_join, otherwise)] =
        [0, 1].map(|side| way(function, block, function[block].successors[side]));
    let work = [then, otherwise].concat();
    if join != other_join
        || function[join].predecessors.len() > MAX_EDGES
        || work.iter().map(|&id| function[id].op.row().weight).sum::<u32>() > MAX_WEIGHT
    {
        return None;
    }
    let (arms, branch) =
        ([arm(function, first, join)?, arm(function, second, join)?], function.terminator(block));
    let phis: Vec<ValueId> = function.phis(join).collect();
    editor.edit(Step::ControlFlow, branch, |edit| {
        work.iter().for_each(|&id| edit.move_before(id, branch));
        for phi in phis {
            let [then, otherwise] = arms.map(|arm| edit[phi].operands()[arm]);
            if then != otherwise {
                let select = edit.insert_before(
                    branch,
                    Op::Select,
                    edit[phi].ty,
                    Flags::empty(),
                    &[condition, then, otherwise],
                );
                arms.into_iter().for_each(|arm| edit.set_operand(phi, arm, select));
                if edit[phi].operands().len() == 2 {
                    edit.replace(phi, select);
                }
            }
        }
        // The way that was direct, if one was, so that the block of the other goes.
        let taken = edit.constant(Type::BOOL, Int::from_bool(second != block));
        edit.set_operand(branch, 0, taken);
    })
}
