//! Where each item may be used without letting poison out.
//!
//! The e-graph takes every leaf as not poison and drops every flag. The input promised that only
//! on the paths that reach an item through its selects and phis. A world is one outcome of those
//! conditions together with one incoming edge, and an item is safe in the worlds where the input read it.

use egg::Id;

use super::bit_set::BitSet;
use super::graph::{ENode, Graph};
use super::region::{Content, ItemId, Region};
use crate::hash::HashMap;
use crate::ir::Op;

const MAX_CONDITIONS: usize = 6;
const MAX_WORLDS: usize = 256;
const MAX_DEPTH: usize = 4;

pub struct Worlds {
    pub all: BitSet,
    /// Worlds are numbered by edge, then by outcome.
    outcomes: usize,
    count: usize,
    conditions: usize,
    tables: HashMap<Id, BitSet>,
    /// For each item, the worlds in which it is not poison unless the root was.
    pub needed: Vec<BitSet>,
}

impl Worlds {
    pub fn new(region: &Region, graph: &Graph, classes: &[Id]) -> Self {
        let edges = region.arms.max(1);
        let has_select =
            region.items.iter().any(|item| matches!(item.content, Content::Apply(Op::Select, _)));
        let outcomes =
            if has_select { 1 << (MAX_WORLDS / edges).max(1).ilog2().min(MAX_CONDITIONS as u32) } else { 1 };
        let (all, count) = (BitSet::full(edges * outcomes), edges * outcomes);
        let is_exact = region.is_exact();
        let needed = region.never_poison_items().into_iter().zip(&region.items).map(|(needed, item)| {
            let by_itself = match item.content {
                // An exact region takes each leaf as it is.
                Content::Leaf { never_poison, .. } => never_poison || is_exact,
                Content::Constant { refined, .. } => !refined,
                _ => false,
            };
            if needed || by_itself { all.clone() } else { BitSet::default() }
        });
        let mut worlds = Self {
            needed: needed.collect(),
            all,
            outcomes,
            count,
            conditions: 0,
            tables: HashMap::default(),
        };
        for (id, item) in region.items.iter().enumerate().rev() {
            let Content::Apply(op, _) = item.content else { continue };
            let condition =
                (op == Op::Select).then(|| worlds.assign(region, graph, classes, item.operands[0])).flatten();
            for (position, &operand) in item.operands.iter().enumerate() {
                if let Some(reached) = worlds.reaching(op, position, condition.as_ref()) {
                    let reached = reached.and(&worlds.needed[id]);
                    worlds.needed[operand].add_all(&reached);
                }
            }
        }
        worlds
    }

    /// The worlds in which an operation reads an operand. `None` for a select arm of unknown condition.
    pub fn reaching(&self, op: Op, position: usize, condition: Option<&BitSet>) -> Option<BitSet> {
        match (op, position) {
            (Op::Phi, edge) => Some(BitSet::from_members(edge * self.outcomes..(edge + 1) * self.outcomes)),
            (Op::Select, 1) => condition.cloned(),
            (Op::Select, 2) => condition.map(|condition| self.all.without(condition)),
            _ => Some(self.all.clone()),
        }
    }

    /// The worlds in which an operation is safe, given those in which its operands are.
    pub fn safe<'a>(
        &self,
        op: Op,
        condition: Option<&BitSet>,
        operands: impl Iterator<Item = &'a BitSet>,
    ) -> BitSet {
        let mut safe = self.all.clone();
        for (position, operand) in operands.enumerate().filter(|(_, operand)| !self.all.is_subset(operand)) {
            let reached = self.reaching(op, position, condition).unwrap_or_else(|| self.all.clone());
            safe = safe.without(&reached.without(operand));
        }
        safe
    }

    fn logic(&self, op: Op, operands: &[BitSet]) -> BitSet {
        match op {
            Op::And => operands[0].and(&operands[1]),
            Op::Or => operands[0].or(&operands[1]),
            Op::Xor => operands[0].xor(&operands[1]),
            _ => operands[0].and(&operands[1]).or(&operands[2].without(&operands[0])),
        }
    }

    /// Gives a condition of the input its worlds, spending an outcome on each new atom.
    fn assign(&mut self, region: &Region, graph: &Graph, classes: &[Id], id: ItemId) -> Option<BitSet> {
        let (item, class) = (&region.items[id], graph.find(classes[id]));
        let table = match (self.table_within(graph, class, 0), &item.content) {
            (Some(table), _) => table,
            (_, &Content::Apply(op @ (Op::And | Op::Or | Op::Xor | Op::Select), _)) => {
                let operands =
                    item.operands.iter().map(|&operand| self.assign(region, graph, classes, operand));
                let operands: Vec<BitSet> = operands.collect::<Option<_>>()?;
                self.logic(op, &operands)
            }
            _ if 1 << self.conditions == self.outcomes => return None,
            _ => {
                self.conditions += 1;
                BitSet::from_fn(self.count, |world| world >> (self.conditions - 1) & 1 == 1)
            }
        };
        Some(self.tables.entry(class).or_insert(table).clone())
    }

    /// The worlds in which an `i1` class is true, if they are known.
    pub fn table(&self, graph: &Graph, class: Id) -> Option<BitSet> {
        self.table_within(graph, graph.find(class), if self.tables.is_empty() { 0 } else { MAX_DEPTH })
    }

    fn table_within(&self, graph: &Graph, class: Id, depth: usize) -> Option<BitSet> {
        if let Some(int) = graph.int(class) {
            return Some(if int.is_one() { self.all.clone() } else { BitSet::default() });
        }
        let of_node = |node: &ENode| match node.op {
            Op::Icmp(_) => {
                self.tables.get(&graph.inverse_compare(node)?).map(|inverse| self.all.without(inverse))
            }
            Op::And | Op::Or | Op::Xor if depth > 0 => {
                let [a, b] = [0, 1]
                    .map(|position| move || self.table_within(graph, node.children[position], depth - 1));
                Some(self.logic(node.op, &[a()?, b()?]))
            }
            Op::Phi if depth > 0 => {
                node.children.iter().enumerate().try_fold(BitSet::default(), |all, (edge, &arm)| {
                    let on_edge =
                        self.table_within(graph, arm, depth - 1)?.and(&self.reaching(Op::Phi, edge, None)?);
                    Some(all.or(&on_edge))
                })
            }
            _ => None,
        };
        self.tables
            .get(&class)
            .cloned()
            .or_else(|| graph.proper_nodes(class).take(MAX_DEPTH).find_map(of_node))
    }
}
