//! Common subexpressions on different paths, which one instruction above or below them can replace.
//!
//! Hoisting needs every path from the new place to have computed the value, and sinking puts a phi in the place of each
//! operand that differs. So no path gains work. The one instruction keeps only the flags that all copies had.

mod hoist;
mod sink;

use super::Editor;
use crate::passes::worklist::News;

pub fn run(editor: &mut Editor, news: &News) {
    if editor.cfg.preorder().len() > 1 {
        hoist::run(editor, news);
        sink::run(editor, news);
    }
}
