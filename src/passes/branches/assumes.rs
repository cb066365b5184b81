//! Assumes that say nothing new: of `true`, or of what a dominating assume says.

use crate::hash::HashMap;
use crate::ir::{BlockId, Int, Op, ValueId};
use crate::passes::{Editor, Step};

pub fn run(editor: &mut Editor) {
    let (function, cfg) = (&*editor.function, editor.cfg);
    let instructions = cfg.instructions(function);
    let assumes: Vec<ValueId> = instructions.filter(|&id| function[id].op == Op::Assume).collect();
    let mut assumed_in: HashMap<ValueId, BlockId> = HashMap::default();
    for assume in assumes {
        let (condition, block) = (editor.function[assume].operands()[0], editor.function.block_of(assume));
        let is_known = editor.function[condition].as_int().is_some_and(Int::is_one)
            || assumed_in.get(&condition).is_some_and(|&earlier| cfg.dominates(earlier, block));
        if !is_known {
            assumed_in.insert(condition, block);
        } else {
            editor.edit(Step::Branches, assume, |edit| edit.erase(assume));
        }
    }
}
