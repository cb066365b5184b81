//! The chosen form as instructions to reuse and to add.

use egg::Id;
use smallvec::SmallVec;

use super::bit_set::BitSet;
use super::extract::{Choice, Extraction, FormId, Price};
use super::graph::{Graph, Node};
use super::reason::Reasoner;
use super::region::{Assumption, Content, ItemId, Region};
use crate::hash::HashMap;
use crate::ir::{Constant, Flags, Int, Op, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Existing(ItemId),
    Constant(Type, Constant),
    /// Operands are indexes of earlier pieces.
    New {
        op: Op,
        ty: Type,
        flags: Flags,
        operands: SmallVec<[usize; 3]>,
    },
}

/// A new select that tests what an old one did, and so gets its branch weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedCondition {
    pub piece: usize,
    pub select: ItemId,
    pub is_negated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Each with the phi arm that it is computed for, or `None` at the root. The last is the result.
    pub pieces: Vec<(Piece, Option<usize>)>,
    /// Reused instructions, with the flags that they must lose.
    pub weakened: Vec<(ItemId, Flags)>,
    pub shared_conditions: Vec<SharedCondition>,
    pub before: Price,
    pub after: Price,
}

impl Plan {
    /// Whether it only builds the root again, perhaps with operands in the other order.
    pub fn restates(&self, region: &Region) -> bool {
        self.spells(region, self.pieces.len() - 1, region.root)
    }

    fn spells(&self, region: &Region, piece: usize, id: ItemId) -> bool {
        let item = &region.items[id];
        match (&self.pieces[piece].0, &item.content) {
            (Piece::Existing(existing), _) => *existing == id,
            (Piece::Constant(_, new), Content::Constant { constant, .. }) => new == constant,
            (Piece::New { op, operands, .. }, &Content::Apply(old, _))
                if operands.len() == item.operands.len() =>
            {
                let spells = |(&piece, &item): (&usize, &ItemId)| self.spells(region, piece, item);
                let is_mirrored = old.swapped() == Some(*op);
                (*op == old && operands.iter().zip(&item.operands).all(spells))
                    || (is_mirrored && operands.iter().rev().zip(&item.operands).all(spells))
            }
            _ => false,
        }
    }

    pub fn poison(region: &Region) -> Self {
        let poison = Piece::Constant(region.items[region.root].ty, Constant::POISON);
        Self {
            pieces: vec![(poison, None)],
            weakened: Vec::new(),
            shared_conditions: Vec::new(),
            before: (Default::default(), 1),
            after: Price::default(),
        }
    }
}

pub struct Planner<'p, 'g> {
    region: &'p Region,
    graph: &'g Graph,
    classes: &'p [Id],
    extraction: &'p Extraction<'g>,
    reasoner: Reasoner<'g>,
    pieces: Vec<(Piece, Option<usize>)>,
    numbers: HashMap<(Piece, Option<usize>), usize>,
    planned: HashMap<(FormId, Option<usize>), (usize, BitSet)>,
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
        let (pieces, numbers, planned, shared_conditions) = Default::default();
        let read = vec![None; region.items.len()];
        let mut planner = Self {
            region,
            graph,
            classes,
            extraction,
            reasoner: Reasoner::new(graph),
            pieces,
            numbers,
            planned,
            read,
            shared_conditions,
        };
        planner.form(best, None, &extraction.worlds.all);
        Plan {
            weakened: planner.weakened(),
            pieces: planner.pieces,
            shared_conditions: planner.shared_conditions,
            before: extraction.original,
            after: extraction.forms[best].price,
        }
    }

    fn piece(&mut self, piece: Piece, arm: Option<usize>) -> usize {
        *self.numbers.entry((piece, arm)).or_insert_with_key(|key| {
            self.pieces.push(key.clone());
            self.pieces.len() - 1
        })
    }

    fn form(&mut self, id: FormId, arm: Option<usize>, path: &BitSet) -> usize {
        let path = &match self.planned.get(&(id, arm)) {
            Some((piece, covered)) if path.is_subset(covered) => return *piece,
            Some((_, covered)) => path.or(covered),
            None => path.clone(),
        };
        let (form, graph, worlds) = (&self.extraction.forms[id], self.graph, &self.extraction.worlds);
        let class = &graph[form.class];
        let narrowed = |op: Op, position: usize, condition: Option<&BitSet>| {
            worlds.reaching(op, position, condition).map_or(path.clone(), |reached| reached.and(path))
        };
        let piece = match &form.choice {
            Choice::Existing(item) => {
                self.read[*item].get_or_insert_default().add_all(path);
                Piece::Existing(*item)
            }
            Choice::Constant => Piece::Constant(class.ty, class.constant.clone().unwrap_or(Constant::POISON)),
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
                    self.piece(Piece::Constant(node.ty, Int::from_bool(node.op == Op::Or).into()), arm),
                    3,
                );
                operands[0] = self.form(*first, arm, path);
                operands[position] =
                    self.form(*second, arm, &narrowed(Op::Select, position, condition.as_ref()));
                Piece::New { op: Op::Select, ty: node.ty, flags: Flags::empty(), operands }
            }
        };
        let piece = self.piece(piece, arm);
        match &form.choice {
            Choice::Build(node, _) if node.op == Op::Select => self.share_condition(piece, node.children[0]),
            Choice::Logical(_, [first, _]) => {
                self.share_condition(piece, self.extraction.forms[*first].class)
            }
            _ => {}
        }
        self.planned.insert((id, arm), (piece, path.clone()));
        piece
    }

    fn share_condition(&mut self, piece: usize, condition: Id) {
        let (worlds, graph) = (&self.extraction.worlds, self.graph);
        let Some(table) = worlds.table(graph, condition) else { return };
        for (select, item) in self.region.items.iter().enumerate().rev() {
            if matches!(item.content, Content::Apply(Op::Select, _))
                && let Some(old) = worlds.table(graph, self.classes[item.operands[0]])
            {
                let differing = old.xor(&table);
                let is_negated = worlds.all.is_subset(&differing);
                if is_negated || differing.is_subset(&BitSet::default()) {
                    self.shared_conditions.push(SharedCondition { piece, select, is_negated });
                }
            }
        }
    }

    /// With its flags, and with a constant on the right as LLVM likes it.
    fn instruction(&mut self, node: &Node, mut operands: SmallVec<[usize; 3]>) -> Piece {
        let is_constant = |piece: usize| matches!(self.pieces[piece].0, Piece::Constant(..));
        let mut op = node.op;
        if let Some(swapped) = op.swapped().filter(|_| is_constant(operands[0])) {
            operands.swap(0, 1);
            op = swapped;
        }
        Piece::New { op, ty: node.ty, flags: self.reasoner.node_flags(node, worthwhile_flags(op)), operands }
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
                - self.reasoner.node_flags(&Node::new(op, item.ty, &children), flags & op.allowed_flags());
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
pub fn reread_leaves(region: &Region, pieces: &[(Piece, Option<usize>)]) -> Vec<ItemId> {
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
        let mut by_piece: Vec<u8> = Vec::with_capacity(pieces.len());
        for (piece, _) in pieces {
            by_piece.push(match piece {
                Piece::Existing(item) => by_item[*item],
                Piece::Constant(..) => 0,
                Piece::New { op, ty, operands, .. } => {
                    total(*op, *ty, &mut operands.iter().map(|&operand| by_piece[operand]))
                }
            });
        }
        let by_selects = region.assumptions.iter().map(|assumption| match *assumption {
            Assumption::Selected(item, _) => by_item[item],
            Assumption::Tested(..) | Assumption::Induction { .. } => 0,
        });
        by_selects.chain(by_piece.pop()).fold(0, u8::saturating_add) > 1
    };
    let may_be_undef =
        |&id: &ItemId| matches!(region.items[id].content, Content::Leaf { may_be_undef: true, .. });
    (0..region.items.len()).filter(may_be_undef).filter(|&leaf| is_reread(leaf)).collect()
}
