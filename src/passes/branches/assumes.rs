//! Assumes that say nothing new: of `true`, or of what a dominating assume says.

use crate::hash::HashMap;
use crate::ir::{BlockId, Int, Op, ValueId};
use crate::passes::worklist::News;
use crate::passes::{Editor, Step};

pub fn run(editor: &mut Editor, news: &News) {
    let (function, cfg) = (&*editor.function, editor.cfg);
    let assumes = news.instructions_where(|id| function[id].op == Op::Assume);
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
