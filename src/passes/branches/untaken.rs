//! Code that constant conditions cut off. Its pure instructions, and the phi arms that leave it, become poison.

use crate::ir::{BlockId, Constant, Function, Op, Scalar, Type, ValueId};
use crate::passes::{Editor, Step};

/// The one successor that a constant condition picks.
fn only_successor(function: &Function, block: BlockId) -> Option<BlockId> {
    let last = &function[function.terminator(block)];
    let (Op::Branch | Op::Switch, &[condition, ref cases @ ..]) = (last.op, last.operands()) else {
        return None;
    };
    let int = function[condition].as_int()?;
    let position = match last.op {
        Op::Branch => usize::from(int.is_zero()),
        _ => cases.iter().position(|&case| case == condition).map_or(0, |case| case + 1),
    };
    Some(function[block].successors[position])
}

pub fn run(editor: &mut Editor) {
    let function = &*editor.function;
    let only: Vec<Option<BlockId>> = function.blocks().map(|block| only_successor(function, block)).collect();
    if editor.cfg.preorder().len() == only.len() && only.iter().all(Option::is_none) {
        return;
    }
    let (mut is_live, mut pending) = (vec![false; only.len()], vec![BlockId(0)]);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_live[block.index()], true) {
            match only[block.index()] {
                Some(only) => pending.push(only),
                None => pending.extend(&function[block].successors),
            }
        }
    }
    for block in editor.function.blocks() {
        let function = &*editor.function;
        if is_live[block.index()] {
            let is_taken =
                |from: BlockId| is_live[from.index()] && only[from.index()].is_none_or(|only| only == block);
            let predecessors = &function[block].predecessors;
            let untaken: Vec<usize> =
                (0..predecessors.len()).filter(|&at| !is_taken(predecessors[at])).collect();
            for phi in function.phis(block).collect::<Vec<_>>() {
                clear_arms(editor, phi, &untaken);
            }
        } else {
            for id in function.instructions(block).filter(|&id| function[id].op.is_pure()).collect::<Vec<_>>()
            {
                let ty = editor.function[id].ty;
                // A pair dies with its fields, and a field of a constant pair would be read back as opaque.
                if !editor.function[id].is_erased()
                    && ty != Type::VOID
                    && !matches!(ty.scalar, Scalar::Checked(_))
                {
                    let poison = editor.constant(ty, Constant::POISON);
                    editor.replace(Step::Branches, id, poison);
                }
            }
        }
    }
}

fn clear_arms(editor: &mut Editor, phi: ValueId, positions: &[usize]) {
    let function = &*editor.function;
    let is_clear = |&at: &usize| function[function[phi].operands()[at]].constant() == Some(&Constant::POISON);
    if !function[phi].is_erased() && !positions.iter().all(is_clear) {
        let poison = editor.constant(function[phi].ty, Constant::POISON);
        editor.edit(Step::Branches, phi, |edit| {
            positions.iter().for_each(|&at| edit.set_operand(phi, at, poison))
        });
    }
}
