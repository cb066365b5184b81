//! A window on a search, for the workbench.

use egg::Id;

use super::extract::{Extraction, FormId};
use super::graph::Graph;
use super::matcher::Bindings;

/// Rules are indexes into the rule set.
pub trait Watcher {
    /// The graph before each iteration, with the class of each item.
    fn iteration(&mut self, _graph: &Graph, _classes: &[Id]) {}

    /// A pattern matched, but this guard failed; or with `None`, a flag of the pattern was not proved.
    fn refused(&mut self, _graph: &Graph, _rule: usize, _bindings: &Bindings, _guard: Option<usize>) {}

    /// A rule made the matched class and its result one. `merged` is false if they already were.
    fn applied(
        &mut self,
        _graph: &Graph,
        _rule: usize,
        _bindings: &Bindings,
        _classes: [Id; 2],
        _merged: bool,
    ) {
    }

    /// The final graph, and the best form of the root, which need not beat the original.
    fn extracted(&mut self, _graph: &Graph, _extraction: &Extraction, _best: Option<FormId>) {}
}
