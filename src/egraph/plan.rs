//! The chosen form as instructions to reuse and to add.

use egg::Id;
use smallvec::SmallVec;

use super::bit_set::BitSet;
use super::extract::{Choice, Extraction, FormId, Price};
use super::graph::{ENode, Graph};
use super::reason::Reasoner;
use super::region::{Assumption, Content, ItemId, Region};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Constant, Expression, Flags, Int, Node, NodeId, Op, Type};

/// A new select that tests what an old one did, and so gets its branch weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedCondition {
    pub node: NodeId,
    pub select: ItemId,
    pub is_negated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Its inputs are items of the region.
    pub form: Expression,
    /// Reused instructions, with the flags that they must lose.
    pub weakened: Vec<(ItemId, Flags)>,
    pub shared_conditions: Vec<SharedCondition>,
    pub before: Price,
    pub after: Price,
}

/// A node of a form, with the phi arm that it is computed for, or `None` at the root.
pub type Placed = (NodeId, Option<usize>);

impl Plan {
    /// Puts a form in the root's place at any price. The commit works out the costs.
    pub fn of(form: Expression) -> Self {
        // The depths let a constant replace a root that stays alive.
        let (before, after) =
            ((Default::default(), 1), (Default::default(), usize::from(form.node_count() > 1)));
        Self { form, weakened: Vec::new(), shared_conditions: Vec::new(), before, after }
    }

    pub fn operands(&self, (node, arm): Placed) -> impl Iterator<Item = Placed> {
        let is_phi = self.form[node].op() == Some(Op::Phi);
        let operands = self.form[node].operands().iter().enumerate();
        operands.map(move |(position, &operand)| (operand, if is_phi { Some(position) } else { arm }))
    }

    /// Each node at each place that needs it, operands first.
    pub fn placed_nodes(&self) -> Vec<Placed> {
        let (mut order, mut seen) = (Vec::new(), HashSet::default());
        let mut pending = vec![((self.form.root(), None), false)];
        while let Some((placed, is_ready)) = pending.pop() {
            if is_ready {
                order.push(placed);
            } else if seen.insert(placed) {
                pending.push((placed, true));
                let start = pending.len();
                pending.extend(self.operands(placed).map(|operand| (operand, false)));
                pending[start..].reverse();
            }
        }
        order
    }

    /// Whether it only builds the root again, perhaps with operands in the other order.
    pub fn restates(&self, region: &Region) -> bool {
        self.spells(region, self.form.root(), region.root)
    }

    fn spells(&self, region: &Region, node: NodeId, id: ItemId) -> bool {
        let item = &region.items[id];
        match (&self.form[node], &item.content) {
            (Node::Input(_, existing), _) => *existing == id,
            (Node::Constant(_, new), Content::Constant { constant, .. }) => new == constant,
            (Node::Apply { op, operands, .. }, &Content::Apply(old, _))
                if operands.len() == item.operands.len() =>
            {
                let spells = |(&node, &item): (&NodeId, &ItemId)| self.spells(region, node, item);
                let is_mirrored = old.swapped() == Some(*op);
                (*op == old && operands.iter().zip(&item.operands).all(spells))
                    || (is_mirrored && operands.iter().rev().zip(&item.operands).all(spells))
            }
            _ => false,
        }
    }

    pub fn poison(region: &Region) -> Self {
        Self::of(Node::Constant(region.items[region.root].ty, Constant::POISON).into())
    }
}

pub struct Planner<'p, 'g> {
    region: &'p Region,
    graph: &'g Graph,
    classes: &'p [Id],
    extraction: &'p Extraction<'g>,
    reasoner: Reasoner<'g>,
    nodes: Expression,
    planned: HashMap<(FormId, Option<usize>), (NodeId, BitSet)>,
    /// The worlds in which the result reads each item.
    read: Vec<Option<BitSet>>,
    shared_conditions: Vec<SharedCondition>,
}

impl<'p, 'g> Planner<'p, 'g> {
    pub fn plan(
        region: &'p Region,
        graph: &'g Graph,
        classes: &'p [Id],
        extraction: &'p Extraction<'g>,
        best: FormId,
    ) -> Plan {
        let (nodes, planned, shared_conditions) = Default::default();
        let read = vec![None; region.items.len()];
        let mut planner = Self {
            region,
            graph,
            classes,
            extraction,
            reasoner: Reasoner::new(graph),
            nodes,
            planned,
            read,
            shared_conditions,
        };
        planner.form(best, None, &extraction.worlds.all);
        Plan {
            weakened: planner.weakened(),
            form: planner.nodes,
            shared_conditions: planner.shared_conditions,
            before: extraction.original,
            after: extraction.forms[best].price,
        }
    }

    fn form(&mut self, id: FormId, arm: Option<usize>, path: &BitSet) -> NodeId {
        let path = &match self.planned.get(&(id, arm)) {
            Some((built, covered)) if path.is_subset(covered) => return *built,
            Some((_, covered)) => path.or(covered),
            None => path.clone(),
        };
        let (form, graph, worlds) = (&self.extraction.forms[id], self.graph, &self.extraction.worlds);
        let class = &graph[form.class];
        let narrowed = |op: Op, position: usize, condition: Option<&BitSet>| {
            worlds.reaching(op, position, condition).map_or(path.clone(), |reached| reached.and(path))
        };
        let built = match &form.choice {
            Choice::Existing(item) => {
                self.read[*item].get_or_insert_default().add_all(path);
                self.region.existing(*item)
            }
            Choice::Constant => Node::Constant(class.ty, class.constant.clone().unwrap_or(Constant::POISON)),
            Choice::Build(node, operands) => {
                let condition =
                    (node.op == Op::Select).then(|| worlds.table(graph, node.children[0])).flatten();
                let plan = |(position, &operand): (usize, &FormId)| {
                    self.form(
                        operand,
                        if node.op == Op::Phi { Some(position) } else { arm },
                        &narrowed(node.op, position, condition.as_ref()),
                    )
                };
                let operands = operands.iter().enumerate().map(plan).collect();
                self.instruction(node, operands)
            }
            Choice::Logical(node, [first, second]) => {
                let position = if node.op == Op::And { 1 } else { 2 };
                let condition = worlds.table(graph, self.extraction.forms[*first].class);
                let mut operands = SmallVec::from_elem(
                    self.nodes.add(Node::Constant(node.ty, Int::from_bool(node.op == Op::Or).into())),
                    3,
                );
                operands[0] = self.form(*first, arm, path);
                operands[position] =
                    self.form(*second, arm, &narrowed(Op::Select, position, condition.as_ref()));
                Node::Apply { op: Op::Select, ty: node.ty, flags: Flags::empty(), operands }
            }
        };
        let built = self.nodes.add(built);
        match &form.choice {
            Choice::Build(node, _) if node.op == Op::Select => self.share_condition(built, node.children[0]),
            Choice::Logical(_, [first, _]) => {
                self.share_condition(built, self.extraction.forms[*first].class)
            }
            _ => {}
        }
        self.planned.insert((id, arm), (built, path.clone()));
        built
    }

    fn share_condition(&mut self, node: NodeId, condition: Id) {
        let (worlds, graph) = (&self.extraction.worlds, self.graph);
        let Some(table) = worlds.table(graph, condition) else { return };
        for (select, item) in self.region.items.iter().enumerate().rev() {
            if matches!(item.content, Content::Apply(Op::Select, _))
                && let Some(old) = worlds.table(graph, self.classes[item.operands[0]])
            {
                let differing = old.xor(&table);
                let is_negated = worlds.all.is_subset(&differing);
                if is_negated || differing.is_subset(&BitSet::default()) {
                    self.shared_conditions.push(SharedCondition { node, select, is_negated });
                }
            }
        }
    }

    /// With its flags, and with a constant on the right as LLVM likes it.
    fn instruction(&mut self, node: &ENode, mut operands: SmallVec<[usize; 3]>) -> Node {
        let is_constant = |id: NodeId| self.nodes[id].constant().is_some();
        let mut op = node.op;
        if let Some(swapped) = op.swapped().filter(|_| is_constant(operands[0])) {
            operands.swap(0, 1);
            op = swapped;
        }
        Node::Apply { op, ty: node.ty, flags: self.reasoner.node_flags(node, worthwhile_flags(op)), operands }
    }

    /// The flags that do not hold everywhere that the result reads their instruction.
    fn weakened(&mut self) -> Vec<(ItemId, Flags)> {
        let (worlds, graph) = (&self.extraction.worlds, self.graph);
        let mut weakened = Vec::new();
        for (id, item) in self.region.items.iter().enumerate().rev() {
            let (Some(read), &Content::Apply(op, flags)) = (&self.read[id], &item.content) else { continue };
            if read.is_subset(&worlds.needed[id]) {
                continue;
            }
            let read = read.without(&worlds.needed[id]);
            let children: SmallVec<[Id; 3]> =
                item.operands.iter().map(|&operand| graph.find(self.classes[operand])).collect();
            let condition = (op == Op::Select).then(|| worlds.table(graph, children[0])).flatten();
            for (position, &operand) in item.operands.iter().enumerate() {
                let reached = worlds
                    .reaching(op, position, condition.as_ref())
                    .map_or(read.clone(), |reached| reached.and(&read));
                self.read[operand].get_or_insert_default().add_all(&reached);
            }
            let lost = flags
                - self.reasoner.node_flags(&ENode::new(op, item.ty, &children), flags & op.allowed_flags());
            weakened.extend((!lost.is_empty()).then_some((id, lost)));
        }
        weakened
    }
}

/// Flags that tell later passes something.
pub fn worthwhile_flags(op: Op) -> Flags {
    match op {
        Op::Icmp(pred) if pred.is_equality() || pred.is_signed() => Flags::empty(),
        Op::Phi => Flags::empty(),
        _ => op.allowed_flags() - Flags::NSZ,
    }
}

/// The leaves that may be undef and that a result, with the select conditions it relies on, reads
/// more than once. The e-graph takes a leaf for one value, and such a leaf would not be.
pub fn reread_leaves(region: &Region, form: &Expression) -> Vec<ItemId> {
    let total = |op: Op, ty: Type, counts: &mut dyn Iterator<Item = u8>| match op {
        Op::Phi => counts.max().unwrap_or(0),
        Op::Select if !ty.is_vector() => counts.next().unwrap_or(0).saturating_add(counts.max().unwrap_or(0)),
        _ => counts.fold(0, u8::saturating_add),
    };
    let is_reread = |leaf: ItemId| {
        let mut by_item: Vec<u8> = Vec::with_capacity(region.items.len());
        for (id, item) in region.items.iter().enumerate() {
            let op = if let Content::Apply(op, _) = item.content { op } else { Op::Freeze };
            let count = total(op, item.ty, &mut item.operands.iter().map(|&operand| by_item[operand]));
            by_item.push(if id == leaf { 1 } else { count });
        }
        let by_form = form.fold(|node, operands: &[u8]| match *node {
            Node::Input(_, item) => by_item[item],
            Node::Constant(..) => 0,
            Node::Apply { op, ty, .. } => total(op, ty, &mut operands.iter().copied()),
        });
        let by_selects = region.assumptions.iter().map(|assumption| match *assumption {
            Assumption::Selected(item, _) => by_item[item],
            Assumption::Tested(..) | Assumption::Induction { .. } => 0,
        });
        by_selects.fold(by_form, u8::saturating_add) > 1
    };
    let may_be_undef =
        |&id: &ItemId| matches!(region.items[id].content, Content::Leaf { may_be_undef: true, .. });
    (0..region.items.len()).filter(may_be_undef).filter(|&leaf| is_reread(leaf)).collect()
}
