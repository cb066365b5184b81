//! Whole terms over a region's leaves, with their costs and their text.

use egg::Id;

use super::survey::Visit;
use crate::egraph::extract::cost_of;
use crate::egraph::graph::Graph;
use crate::egraph::region::{Content, ItemId};
use crate::egraph::{Cost, CostModel};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Constant, Op, Type};

/// A term's text shows this many operations, and `…` for the rest.
const MAX_SHOWN_OPERATIONS: usize = 64;

pub type TermId = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Head {
    Leaf(ItemId),
    Constant(Constant),
    Apply(Op),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Term {
    pub head: Head,
    pub ty: Type,
    pub operands: Vec<TermId>,
}

/// Equal terms have one id, and operands have lower ids than their users.
pub struct Terms<'v> {
    visit: &'v Visit,
    pub all: Vec<Term>,
    numbers: HashMap<Term, TermId>,
    pub of_item: Vec<TermId>,
    /// Each node of the graph, as it was added.
    of_node: Vec<TermId>,
    /// What is saved without a term that the function already has.
    savings: HashMap<TermId, Cost>,
}

impl<'v> Terms<'v> {
    pub fn new(visit: &'v Visit) -> Self {
        let (all, numbers, of_item, of_node, savings) = Default::default();
        let mut terms = Self { visit, all, numbers, of_item, of_node, savings };
        for (id, item) in visit.region.items.iter().enumerate() {
            let operands: Vec<TermId> = item.operands.iter().map(|&operand| terms.of_item[operand]).collect();
            let term = match &item.content {
                Content::Leaf { .. } => terms.add(Head::Leaf(id), item.ty, operands),
                Content::Constant { constant, .. } => terms.constant(item.ty, constant),
                Content::ChosenUndef => operands[0],
                &Content::Apply(op, _) => terms.add(Head::Apply(op), item.ty, operands),
            };
            terms.of_item.push(term);
            terms.savings.entry(term).or_insert(item.saving);
        }
        terms
    }

    pub fn root(&self) -> TermId {
        self.of_item[self.visit.region.root]
    }

    pub fn add(&mut self, mut head: Head, ty: Type, mut operands: Vec<TermId>) -> TermId {
        match head {
            Head::Apply(op) if op.is_commutative() => operands.sort_unstable(),
            Head::Apply(Op::Icmp(pred)) if pred.is_greater() => {
                head = Head::Apply(Op::Icmp(pred.swapped()));
                operands.reverse();
            }
            _ => {}
        }
        *self.numbers.entry(Term { head, ty, operands }).or_insert_with_key(|term| {
            self.all.push(term.clone());
            self.all.len() - 1
        })
    }

    pub fn constant(&mut self, ty: Type, constant: &Constant) -> TermId {
        self.add(Head::Constant(constant.clone()), ty, Vec::new())
    }

    pub fn with_operands(&mut self, term: TermId, operands: Vec<TermId>) -> TermId {
        self.add(self.all[term].head.clone(), self.all[term].ty, operands)
    }

    pub fn is_constant(&self, term: TermId) -> bool {
        matches!(self.all[term].head, Head::Constant(_))
    }

    /// Takes in the graph's new nodes. `faces` gives the term to use for each older operand.
    pub fn catch_up(&mut self, graph: &Graph, faces: &[TermId]) {
        for node in graph.nodes_since(self.of_node.len()) {
            let head = match (node.op, &graph[Id::from(self.of_node.len())].constant) {
                (Op::Constant, Some(constant)) => Head::Constant(constant.clone()),
                (Op::Argument, _) => Head::Leaf(node.payload as usize),
                (op, _) => Head::Apply(op),
            };
            let face = |&child: &Id| faces.get(usize::from(child)).copied().unwrap_or(self.of_node(child));
            let term = self.add(head, node.ty, node.children.iter().map(face).collect());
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

    /// The distinct parts of a term, operands first.
    fn parts(&self, term: TermId) -> Vec<TermId> {
        let (mut seen, mut pending) = (HashSet::default(), vec![term]);
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                pending.extend(&self.all[term].operands);
            }
        }
        let mut parts = Vec::from_iter(seen);
        parts.sort_unstable();
        parts
    }

    pub fn replace(&mut self, whole: TermId, old: TermId, new: TermId) -> TermId {
        let mut replaced = HashMap::<TermId, TermId>::default();
        for part in self.parts(whole) {
            let operands = self.all[part].operands.iter().map(|operand| replaced[operand]).collect();
            replaced.insert(part, if part == old { new } else { self.with_operands(part, operands) });
        }
        replaced[&whole]
    }

    /// Pays once for what is shared, and not at all for what stays alive anyway.
    pub fn cost(&self, term: TermId, model: &dyn CostModel) -> Cost {
        let cost = |part: TermId| match (self.savings.get(&part), &self.all[part]) {
            (Some(&saving), _) => saving,
            (None, Term { head: Head::Apply(op), ty, operands }) => {
                let by_constant = operands.iter().any(|&operand| self.is_constant(operand));
                cost_of(model, *op, *ty, self.all[operands[0]].ty, by_constant)
            }
            _ => Cost::default(),
        };
        self.parts(term).into_iter().map(cost).sum()
    }

    /// In the style of the rule language, with constants on the right.
    pub fn text(&self, term: TermId) -> String {
        self.text_within(term, &mut { MAX_SHOWN_OPERATIONS })
    }

    fn text_within(&self, term: TermId, left: &mut usize) -> String {
        let Term { head, ty, operands } = &self.all[term];
        let mut op = match head {
            Head::Leaf(item) => return self.visit.name(*item).to_owned(),
            Head::Constant(constant) => return constant.display(*ty).to_string(),
            Head::Apply(_) if *left == 0 => return "…".to_owned(),
            Head::Apply(op) => *op,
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
        let to = if op.is_cast() { format!(":{}", ty.element()) } else { String::new() };
        format!("({op}{to} {})", shown.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" "))
    }
}
