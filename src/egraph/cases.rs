//! Reasoning by cases, once, on the region as it was written.

use egg::Id;
use smallvec::SmallVec;

use super::graph::Graph;
use super::propagate::truth;
use super::reason::Reasoner;
use super::region::{Content, ItemId, Region};
use crate::analysis::{self, Facts};
use crate::ir::{Flags, Op};

/// Bounds each select by its arms under their conditions, and decides a boolean root one of whose
/// values is impossible. True if that was news.
pub fn consider_cases(graph: &mut Graph, region: &Region, classes: &[Id]) -> bool {
    let is_select = |item: &ItemId| {
        matches!(region.items[*item].content, Content::Apply(Op::Select, _)) && *item != region.root
    };
    let root = graph.find(classes[region.root]);
    let asks_root =
        graph[root].ty.is_bool() && graph[root].constant.is_none() && !region.assumptions.is_empty();
    let mut selects = (0..region.items.len()).filter(is_select).peekable();
    if !asks_root && selects.peek().is_none() {
        return false;
    }
    let (reasoner, never_poison) = (Reasoner::for_guards(graph, true), region.never_poison_items());
    let mut found: Vec<(Id, Facts)> = Vec::new();
    for select in selects.filter(|&select| never_poison[select] && !region.items[select].ty.is_bool()) {
        let operands = &region.items[select].operands;
        let [chosen, other] = [(1, true), (2, false)].map(|(arm, outcome)| {
            let mut supposed = reasoner.supposing(graph.find(classes[operands[0]]), outcome);
            chosen_arm(&mut supposed, graph, region, classes, operands[arm])
        });
        found.push((classes[select], chosen.join(&other)));
    }
    let is_impossible = |value: bool| {
        let mut supposed = reasoner.supposing(root, value);
        supposed.is_impossible() || supposed.denies_a_relation()
    };
    // If neither value is possible, the two make a conflict.
    let impossible = [true, false].into_iter().filter(|&value| asks_root && is_impossible(value));
    found.extend(impossible.map(|value| (root, truth(!value))));
    found.iter().filter(|(class, facts)| graph.assert(*class, facts)).count() > 0
}

/// An arm that is chosen is not poison, so its own flags hold.
fn chosen_arm(supposed: &mut Reasoner, graph: &Graph, region: &Region, classes: &[Id], arm: ItemId) -> Facts {
    let item = &region.items[arm];
    let plain = supposed.facts(graph.find(classes[arm]));
    let (Content::Apply(op, flags), true) = (&item.content, plain.is_tracked()) else { return plain };
    if !op.is_lanewise() {
        return plain;
    }
    let operands: SmallVec<[Facts; 3]> =
        item.operands.iter().map(|&operand| supposed.facts(graph.find(classes[operand]))).collect();
    plain
        .meet(&analysis::forward(*op, *flags - Flags::ANNOTATED, item.ty.width(), &operands))
        .unwrap_or(plain)
}
