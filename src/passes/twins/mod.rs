//! Twins: like instructions on different paths, which one instruction can replace.

mod hoist;
mod sink;

use super::Editor;

pub fn run(editor: &mut Editor) {
    if editor.cfg.preorder().len() > 1 {
        hoist::run(editor);
        sink::run(editor);
    }
}
