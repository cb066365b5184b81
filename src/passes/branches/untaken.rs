//! Code that constant conditions cut off. Its pure instructions, and the phi arms that leave it, become poison.

use super::reach::Reach;
use crate::ir::{BlockId, Constant, Scalar, Type, ValueId};
use crate::passes::{Editor, Step};

pub fn run(editor: &mut Editor) {
    let reach = Reach::new(&editor.function);
    for (id, int) in reach.constants(&editor.function) {
        if !editor.function[id].is_erased() {
            let constant = editor.constant(editor.function[id].ty, int);
            editor.replace(Step::Branches, id, constant);
        }
    }
    for block in editor.function.blocks() {
        let function = &*editor.function;
        if reach.is_live(block) {
            let is_taken = |from: BlockId| reach.is_taken(from, block);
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
