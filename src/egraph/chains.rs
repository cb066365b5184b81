//! Reassociation of chains of one commutative operation. Two links are brought together only where
//! they are likely to fold, which avoids the blow-up of general associativity.

use egg::Id;
use smallvec::SmallVec;

use super::graph::{Cause, ENode, Graph};
use crate::ir::Op;

const MAX_LINKS: usize = 8;
const MAX_OFFERS: usize = 3;

type Links = SmallVec<[Id; MAX_LINKS]>;

/// Offers regroupings of the chain at `node`. They are exact, since every link's poison spreads.
pub fn regroup(graph: &mut Graph, class: Id, node: &ENode) {
    use Op::*;
    if !matches!(node.op, Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax) {
        return;
    }
    let (mut links, mut opened) = (links(graph, class, node), Vec::new());
    let count = links.len();
    if count < 3 {
        return;
    }
    if !matches!(node.op, Add | Mul | Xor) {
        links.retain(|link| {
            !opened.contains(link) && {
                opened.push(*link);
                true
            }
        });
    }
    // Constants go last and together, where they fold.
    links.sort_by_key(|&link| graph[link].constant.is_some());
    let constants = links.iter().filter(|&&link| graph[link].constant.is_some()).count();
    let mut pairs: Vec<(usize, usize)> =
        (0..links.len()).flat_map(|second| (0..second).map(move |first| (first, second))).collect();
    pairs.retain(|&(first, second)| belong_together(graph, node, links[first], links[second]));
    pairs.truncate(MAX_OFFERS);
    if constants > 1 || links.len() < count {
        let (values, constants) = links.split_at(links.len() - constants);
        let parts: Links =
            [values, constants].into_iter().filter_map(|part| join(graph, node, part)).collect();
        offer(graph, class, node, &parts);
    }
    for (first, second) in pairs {
        let mut regrouped: Links =
            smallvec::smallvec![graph.add(node.op, node.ty, &[links[first], links[second]])];
        regrouped.extend((0..links.len()).filter(|at| ![first, second].contains(at)).map(|at| links[at]));
        offer(graph, class, node, &regrouped);
    }
}

fn join(graph: &mut Graph, node: &ENode, links: &[Id]) -> Option<Id> {
    links.iter().copied().reduce(|chain, link| graph.add(node.op, node.ty, &[chain, link]))
}

fn offer(graph: &mut Graph, class: Id, node: &ENode, links: &[Id]) {
    if let Some(form) = join(graph, node, links) {
        graph.union(class, form, Cause::Reassociation);
    }
}

fn links(graph: &Graph, class: Id, node: &ENode) -> Links {
    let mut links: Links = node.children.iter().map(|&child| graph.find(child)).collect();
    let mut opened: Links = smallvec::smallvec![graph.find(class)];
    let mut at = 0;
    while at < links.len() && links.len() < MAX_LINKS {
        let link = links[at];
        let is_inner = |inner: &&ENode| {
            inner.op == node.op && !inner.children.iter().any(|&child| opened.contains(&graph.find(child)))
        };
        match graph
            .proper_nodes(link)
            .find(is_inner)
            .filter(|_| graph[link].constant.is_none() && !graph.is_leaf(link))
        {
            Some(inner) => {
                opened.push(link);
                links[at] = graph.find(inner.children[0]);
                links.insert(at + 1, graph.find(inner.children[1]));
            }
            None => at += 1,
        }
    }
    links
}

/// Whether the pair is a value already, or is made from something in common.
fn belong_together(graph: &Graph, node: &ENode, a: Id, b: Id) -> bool {
    if a == b || graph.lookup(node.op, node.ty, &[a, b]).is_some() {
        return true;
    }
    let depth = if node.ty.is_bool() { 2 } else { 1 };
    let (first, second) = (sources(graph, a, depth), sources(graph, b, depth));
    let alike = |x: &ENode| {
        graph
            .proper_nodes(b)
            .any(|y| x.op == y.op && (x.op.is_cast() || (x.op.is_shift() && x.children[1] == y.children[1])))
    };
    first.iter().any(|source| second.contains(source)) || graph.proper_nodes(a).any(alike)
}

/// A varying class and those that it is made from, `depth` operations down.
fn sources(graph: &Graph, id: Id, depth: usize) -> Links {
    if graph[id].constant.is_some() {
        return Links::new();
    }
    let operands = graph
        .proper_nodes(id)
        .take(if depth == 0 { 0 } else { 2 })
        .filter(|node| node.op != Op::Phi)
        .flat_map(|node| &node.children);
    operands.flat_map(|&operand| sources(graph, graph.find(operand), depth - 1)).chain([id]).collect()
}
