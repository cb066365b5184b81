//! Removes pure instructions that no side effect depends on, cycles of phis included.

use super::{Editor, Step};
use crate::ir::ValueId;

pub fn run(editor: &mut Editor) {
    let function = &*editor.function;
    let mut live = vec![false; function.value_count()];
    let mut pending: Vec<ValueId> =
        function.all_instructions().filter(|&id| !function[id].op.is_pure()).collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id.index()], true) {
            pending.extend(function[id].operands().iter().filter(|operand| !live[operand.index()]));
        }
    }
    let dead: Vec<ValueId> = function.all_instructions().filter(|id| !live[id.index()]).collect();
    if let Some(&first) = dead.first() {
        editor.edit(Step::DeadCode, first, |edit| dead.iter().for_each(|&id| edit.erase(id)));
    }
}
