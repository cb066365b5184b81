//! Removes pure instructions that no side effect depends on, cycles of phis included.

use super::worklist::News;
use super::{Editor, Step};
use crate::ir::ValueId;

pub fn run(editor: &mut Editor, news: &News) {
    let function = &*editor.function;
    let mut dead = news.instructions_where(|id| function[id].op.is_pure());
    let mut is_doubted = vec![false; function.value_count()];
    dead.iter().for_each(|id| is_doubted[id.index()] = true);
    let is_needed = |&id: &ValueId| function.users(id).any(|user| !is_doubted[user.index()]);
    let mut pending: Vec<ValueId> = dead.iter().copied().filter(is_needed).collect();
    while let Some(id) = pending.pop() {
        if std::mem::take(&mut is_doubted[id.index()]) {
            pending.extend(function[id].operands());
        }
    }
    dead.retain(|id| is_doubted[id.index()]);
    if let Some(&first) = dead.first() {
        editor.edit(Step::DeadCode, first, |edit| dead.iter().for_each(|&id| edit.erase(id)));
    }
}
