//! Whole terms over a region's leaves, with their costs and their text.

use egg::Id;

use super::survey::Visit;
use crate::egraph::extract::cost_of;
use crate::egraph::graph::Graph;
use crate::egraph::region::Content;
use crate::egraph::{Cost, CostModel};
use crate::hash::HashMap;
use crate::ir::{Constant, Expression, Node, NodeId, Op, Type};

/// A term's text shows this many operations, and `…` for the rest.
const MAX_SHOWN_OPERATIONS: usize = 64;

pub type TermId = NodeId;

/// Its inputs are the leaves of a region.
pub struct Terms<'v> {
    visit: &'v Visit,
    pub all: Expression,
    pub of_item: Vec<TermId>,
    /// Each node of the graph, as it was added.
    of_node: Vec<TermId>,
    /// What is saved without a term that the function already has.
    savings: HashMap<TermId, Cost>,
}

impl<'v> Terms<'v> {
    pub fn new(visit: &'v Visit) -> Self {
        let (all, of_item, of_node, savings) = Default::default();
        let mut terms = Self { visit, all, of_item, of_node, savings };
        for (id, item) in visit.region.items.iter().enumerate() {
            let operands: Vec<TermId> = item.operands.iter().map(|&operand| terms.of_item[operand]).collect();
            let term = match &item.content {
                Content::Leaf { .. } => terms.all.add(Node::Input(item.ty, id)),
                Content::Constant { constant, .. } => terms.constant(item.ty, constant),
                Content::ChosenUndef => operands[0],
                &Content::Apply(op, _) => terms.apply(op, item.ty, operands),
            };
            terms.of_item.push(term);
            terms.savings.entry(term).or_insert(item.saving);
        }
        terms
    }

    pub fn root(&self) -> TermId {
        self.of_item[self.visit.region.root]
    }

    /// In one order of operands, so that equal terms have one id.
    pub fn apply(&mut self, mut op: Op, ty: Type, mut operands: Vec<TermId>) -> TermId {
        match op {
            _ if op.is_commutative() => operands.sort_unstable(),
            Op::Icmp(pred) if pred.is_greater() => {
                op = Op::Icmp(pred.swapped());
                operands.reverse();
            }
            _ => {}
        }
        self.all.add(Node::plain(op, ty, &operands))
    }

    pub fn constant(&mut self, ty: Type, constant: &Constant) -> TermId {
        self.all.add(Node::Constant(ty, constant.clone()))
    }

    pub fn with_operands(&mut self, term: TermId, operands: Vec<TermId>) -> TermId {
        self.all[term].op().map_or(term, |op| self.apply(op, self.all[term].ty(), operands))
    }

    pub fn is_constant(&self, term: TermId) -> bool {
        self.all[term].constant().is_some()
    }

    /// Takes in the graph's new nodes. `faces` gives the term to use for each older operand.
    pub fn catch_up(&mut self, graph: &Graph, faces: &[TermId]) {
        for node in graph.nodes_since(self.of_node.len()) {
            let face = |&child: &Id| faces.get(usize::from(child)).copied().unwrap_or(self.of_node(child));
            let term = match (node.op, &graph[Id::from(self.of_node.len())].constant) {
                (Op::Constant, Some(constant)) => self.constant(node.ty, constant),
                (Op::Argument, _) => self.all.add(Node::Input(node.ty, node.payload as usize)),
                (op, _) => self.apply(op, node.ty, node.children.iter().map(face).collect()),
            };
            self.of_node.push(term);
        }
    }

    pub fn of_node(&self, id: Id) -> TermId {
        self.of_node[usize::from(id)]
    }

    /// Prices the engine's own spelling of each item as the item.
    pub fn adopt(&mut self, classes: &[Id]) {
        for (item, &class) in self.visit.region.items.iter().zip(classes) {
            if !self.is_constant(self.of_node(class)) {
                self.savings.entry(self.of_node[usize::from(class)]).or_insert(item.saving);
            }
        }
    }

    pub fn replace(&mut self, whole: TermId, old: TermId, new: TermId) -> TermId {
        let mut replaced = HashMap::<TermId, TermId>::default();
        for part in self.all.parts(whole) {
            let operands = self.all[part].operands().iter().map(|operand| replaced[operand]).collect();
            replaced.insert(part, if part == old { new } else { self.with_operands(part, operands) });
        }
        replaced[&whole]
    }

    /// Pays once for what is shared, and not at all for what stays alive anyway.
    pub fn cost(&self, term: TermId, model: &dyn CostModel) -> Cost {
        let cost = |part: TermId| match (self.savings.get(&part), &self.all[part]) {
            (Some(&saving), _) => saving,
            (None, Node::Apply { op, ty, operands, .. }) => {
                let by_constant = operands.iter().any(|&operand| self.is_constant(operand));
                cost_of(model, *op, *ty, self.all[operands[0]].ty(), by_constant)
            }
            _ => Cost::default(),
        };
        self.all.parts(term).into_iter().map(cost).sum()
    }

    /// In the style of the rule language, with constants on the right.
    pub fn text(&self, term: TermId) -> String {
        self.text_within(term, &mut { MAX_SHOWN_OPERATIONS })
    }

    fn text_within(&self, term: TermId, left: &mut usize) -> String {
        let (mut op, ty, operands) = match &self.all[term] {
            Node::Input(_, item) => return self.visit.name(*item).to_owned(),
            Node::Constant(ty, constant) => return constant.display(*ty).to_string(),
            Node::Apply { .. } if *left == 0 => return "…".to_owned(),
            Node::Apply { op, ty, operands, .. } => (*op, ty, operands),
        };
        *left -= 1;
        let mut shown: Vec<(bool, String)> =
            operands.iter().map(|&each| (self.is_constant(each), self.text_within(each, left))).collect();
        match op {
            _ if op.is_commutative() => shown.sort(),
            Op::Icmp(pred) if shown[0].0 && !shown[1].0 => {
                op = Op::Icmp(pred.swapped());
                shown.reverse();
            }
            _ => {}
        }
        let to = match op {
            Op::BitCast | Op::Load => format!(":{ty}"),
            _ if op.is_cast() => format!(":{}", ty.element()),
            _ => String::new(),
        };
        format!("({op}{to} {})", shown.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" "))
    }
}
