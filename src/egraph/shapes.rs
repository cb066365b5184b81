//! The graph as patterns see it in one iteration: each node in every operand order, and each compare
//! with a constant also as a range test and a bit test.

use std::ops::Range;

use egg::Id;

use super::graph::{ENode, Graph};
use crate::ir::{Constant, FloatOp, Int, Interval, Lane, Op, Pred, Type};
use crate::rules::{Head, Traits};

/// The arms of a phi whose operands the other arms are compared with.
const MAX_MODELS: usize = 4;

/// A value in a match. A constant need not be in the graph, and its type need not have its lanes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Class(Id),
    Constant(Type, Constant),
}

impl Operand {
    pub fn of(graph: &Graph, id: Id) -> Self {
        let class = &graph[id];
        match &class.constant {
            Some(constant) if constant.is_well_defined() || *constant == Constant::POISON => {
                Self::Constant(class.ty.element(), constant.clone())
            }
            _ => Self::Class(graph.find(id)),
        }
    }

    pub fn class(&self) -> Option<Id> {
        match self {
            Self::Class(id) => Some(*id),
            Self::Constant(..) => None,
        }
    }

    pub fn constant(&self) -> Option<&Constant> {
        match self {
            Self::Class(_) => None,
            Self::Constant(_, constant) => Some(constant),
        }
    }

    pub fn ty(&self, graph: &Graph) -> Type {
        match self {
            Self::Class(id) => graph[*id].ty,
            Self::Constant(ty, _) => *ty,
        }
    }
}

pub struct Slot {
    pub operand: Operand,
    pub ty: Type,
    /// One lane of a vector constant whose lanes are all the same.
    pub lane: Option<Box<Slot>>,
    /// The heads that a pattern could find in the operand.
    pub heads: u64,
}

pub struct Shape<'g> {
    pub head: Head,
    pub node: &'g ENode,
    /// The node with its operands exchanged.
    pub is_mirrored: bool,
    slots: Range<usize>,
}

#[derive(Clone, Default)]
struct ClassShapes {
    traits: Traits,
    shapes: Range<usize>,
}

pub struct Shapes<'g> {
    pub graph: &'g Graph,
    classes: Vec<ClassShapes>,
    shapes: Vec<Shape<'g>>,
    slots: Vec<Slot>,
}

impl<'g> Shapes<'g> {
    /// Of the given classes. Others look like leaves.
    pub fn new(graph: &'g Graph, classes: impl Iterator<Item = Id>) -> Self {
        let count = graph.id_count();
        let mut all = Self {
            graph,
            classes: vec![ClassShapes::default(); count],
            shapes: Vec::with_capacity(2 * count),
            slots: Vec::with_capacity(4 * count),
        };
        for id in classes {
            let start = all.shapes.len();
            let is_unsorted = |node: &ENode| node.op.is_commutative() && node.children[0] > node.children[1];
            graph.proper_nodes(id).filter(|node| !is_unsorted(node)).for_each(|node| all.add_node(node));
            let heads = all.shapes[start..].iter().fold(0, |heads, shape| heads | shape.head.bit());
            all.classes[usize::from(id)] =
                ClassShapes { traits: Traits { heads, below: 0 }, shapes: start..all.shapes.len() };
        }
        for slot in &mut all.slots {
            slot.heads |= slot.operand.class().map_or(0, |id| all.classes[usize::from(id)].traits.heads);
        }
        for class in &mut all.classes {
            let slots =
                all.shapes[class.shapes.clone()].iter().flat_map(|shape| &all.slots[shape.slots.clone()]);
            class.traits.below = slots.fold(0, |below, slot| below | slot.heads);
        }
        all
    }

    pub fn of_class(&self, id: Id) -> &[Shape<'g>] {
        &self.shapes[self.classes[usize::from(id)].shapes.clone()]
    }

    pub fn slots(&self, shape: &Shape) -> &[Slot] {
        &self.slots[shape.slots.clone()]
    }

    /// What a pattern could find in each operand. For a phi, the first says what every arm has.
    pub fn operand_traits(&self, shape: &Shape) -> [Traits; 3] {
        let slots = self.slots(shape);
        if shape.head == Head::PHI {
            let extensions = Head::of_op(Op::ZExt).bit() | Head::of_op(Op::SExt).bit();
            let of_arm = |slot: &Slot| slot.heads | slot.operand.constant().map_or(0, |_| extensions);
            // So may an arm that is an operand of another.
            let is_operand = |slot: &&Slot| {
                let others = slots.iter().take(MAX_MODELS).filter_map(|other| other.operand.class());
                let mut operands =
                    others.flat_map(|id| self.of_class(id)).flat_map(|shape| self.slots(shape));
                operands.any(|operand| operand.operand == slot.operand)
            };
            let heads = slots
                .iter()
                .filter(|slot| !is_operand(slot))
                .fold(u64::MAX, |shared, slot| shared & of_arm(slot));
            return [Traits { heads, below: u64::MAX }, Traits::NOTHING, Traits::NOTHING];
        }
        std::array::from_fn(|position| {
            slots.get(position).map_or(Traits::NOTHING, |slot| Traits {
                heads: slot.heads,
                below: slot.operand.class().map_or(0, |id| self.classes[usize::from(id)].traits.below),
            })
        })
    }

    /// Whether the first two operands are one value.
    pub fn repeats_operand(&self, shape: &Shape) -> bool {
        matches!(self.slots(shape), [a, b, ..] if a.operand == b.operand)
    }

    fn push(&mut self, head: Head, node: &'g ENode, operands: impl IntoIterator<Item = Operand>) {
        let start = self.slots.len();
        for (position, operand) in operands.into_iter().enumerate() {
            // Tests and parameters are lane-wise, so their constants have the lanes of the node.
            let child =
                node.children.get(position).filter(|_| node.op.is_crossing() || node.op == Op::Select);
            let lanes = child.map_or(node.ty.lanes, |&child| self.graph[child].ty.lanes);
            let (ty, int) =
                (operand.ty(self.graph).with_lanes(lanes), operand.constant().and_then(Constant::as_int));
            let kinds = [
                (Head::ANY, true),
                (Head::BOOLEAN, ty.is_bool()),
                (Head::CONSTANT, operand.constant().is_some()),
                (Head::ZERO, int.is_some_and(Int::is_zero)),
                (Head::ONE, int.is_some_and(Int::is_one)),
                (Head::ONES, int.is_some_and(Int::is_ones)),
            ];
            let heads = kinds.into_iter().fold(0, |heads, (kind, holds)| heads | u64::from(holds) << kind.0);
            let lane = (lanes != 0 && int.is_some())
                .then(|| Box::new(Slot { operand: operand.clone(), ty: ty.element(), lane: None, heads }));
            self.slots.push(Slot { operand, ty, lane, heads });
        }
        self.shapes.push(Shape { head, node, is_mirrored: false, slots: start..self.slots.len() });
    }

    fn add_node(&mut self, node: &'g ENode) {
        let (graph, head) = (self.graph, Head::of_op(node.op));
        let operands = || node.children.iter().map(|&child| Operand::of(graph, child));
        let parameter =
            |op: Op| op.parameter().map(|int| Operand::Constant(Type::int(int.width()), int.into()));
        self.push(head, node, operands().chain(parameter(node.op)));
        if let Some(swapped) = node.op.swapped().filter(|op| op.parameter().is_some()) {
            self.push(head, node, operands().rev().chain(parameter(swapped)));
        }
        if node.op.is_commutative() && node.children[0] != node.children[1] {
            self.push(head, node, operands().rev());
            self.shapes.last_mut().into_iter().for_each(|shape| shape.is_mirrored = true);
        }
        match (node.op, &node.children[..]) {
            (Op::Icmp(pred), &[a, b]) if graph[a].ty.is_int() => {
                match (int_constant(graph, a), int_constant(graph, b)) {
                    (None, Some(bound)) => self.add_tests(node, pred, a, bound),
                    (Some(bound), None) => self.add_tests(node, pred.swapped(), b, bound),
                    _ => {}
                }
            }
            (Op::Float(FloatOp::ToBits | FloatOp::FromBits, _), _) => {
                self.push(Head::of_op(Op::BitCast), node, operands())
            }
            (Op::Trunc, &[x]) if node.ty.is_bool() => {
                let one = Constant::from(Int::new(graph[x].ty.width(), 1));
                self.add_bit_test(node, false, x, one.clone(), one);
            }
            _ => {}
        }
    }

    fn push_test(&mut self, head: Head, node: &'g ENode, x: Id, constants: [Constant; 2]) {
        let ty = self.graph[x].ty.element();
        let constants = constants.map(|constant| Operand::Constant(ty, constant));
        self.push(head, node, [Operand::of(self.graph, x)].into_iter().chain(constants));
    }

    fn add_tests(&mut self, node: &'g ENode, pred: Pred, x: Id, bound: &Constant) {
        let graph = self.graph;
        let ty = graph[x].ty;
        let fold = |op: Op, a: &Constant, b: &Constant| Constant::fold(op, Default::default(), ty, &[a, b]);
        let ends = |end: fn(Interval) -> Int| {
            let lanes = bound
                .stored_lanes()
                .iter()
                .map(|lane| Some(Lane::Int(end(Interval::passing(pred, lane.as_int()?)?))));
            lanes.collect::<Option<smallvec::SmallVec<[Lane; 1]>>>().map(Constant::from_lanes)
        };
        if let Some((low, high)) = ends(|range| range.low).zip(ends(|range| range.high)) {
            for (base, offset) in with_constant(graph, x, Op::Add) {
                if let Some((low, high)) = fold(Op::Sub, &low, offset).zip(fold(Op::Sub, &high, offset)) {
                    self.push_test(Head::IN_RANGE, node, base, [low, high]);
                }
            }
            self.push_test(Head::IN_RANGE, node, x, [low, high]);
        }
        let splat = |int: Int| Constant::from(int);
        let (zero, sign, one) =
            (splat(Int::zero(ty.width())), splat(Int::signed_min(ty.width())), Int::new(ty.width(), 1));
        let is_power = |int: &Int| int.count_ones() == 1;
        let (negated, mask, bits) = match pred {
            Pred::Eq | Pred::Ne => (pred == Pred::Ne, splat(Int::ones(ty.width())), bound.clone()),
            Pred::Slt if bound.all(Int::is_zero) => (true, sign, zero),
            Pred::Sgt if bound.all(Int::is_ones) => (false, sign, zero),
            Pred::Ult if bound.all(is_power) => (false, bound.map(Int::neg), zero),
            Pred::Ugt if bound.all(|bound| is_power(&bound.add(&one))) => (true, bound.map(Int::not), zero),
            Pred::Ult if bound.all(|bound| is_power(&bound.neg())) => (true, bound.clone(), bound.clone()),
            Pred::Ugt if bound.all(|bound| is_power(&bound.not())) => {
                let high_bits = bound.map(|bound| bound.add(&one));
                (false, high_bits.clone(), high_bits)
            }
            _ => return,
        };
        for (base, inner) in with_constant(graph, x, Op::And) {
            if let Some(mask) = fold(Op::And, &mask, inner) {
                self.add_bit_test(node, negated, base, mask, bits.clone());
            }
        }
        self.add_bit_test(node, negated, x, mask, bits);
    }

    fn add_bit_test(&mut self, node: &'g ENode, negated: bool, x: Id, mask: Constant, bits: Constant) {
        let head = |negated: bool| if negated { Head::LACKS_BITS } else { Head::HAS_BITS };
        let ty = self.graph[x].ty;
        // A single bit that is not one value is the other.
        if mask.all(|mask| mask.count_ones() == 1)
            && let Some(other) = Constant::fold(Op::Xor, Default::default(), ty, &[&mask, &bits])
            && (bits == mask || other == mask)
        {
            self.push_test(head(!negated), node, x, [mask.clone(), other]);
        }
        self.push_test(head(negated), node, x, [mask, bits]);
    }
}

/// A constant that a rule can compute with.
pub fn int_constant(graph: &Graph, id: Id) -> Option<&Constant> {
    graph[id].constant.as_ref().filter(|constant| constant.is_well_defined())
}

/// Each way of seeing a class as a commutative `op` of a value and a constant.
fn with_constant(graph: &Graph, id: Id, op: Op) -> impl Iterator<Item = (Id, &Constant)> {
    graph.proper_nodes(id).filter(move |node| node.op == op).filter_map(|node| {
        let (a, b) = (node.children[0], node.children[1]);
        int_constant(graph, b)
            .map(|constant| (a, constant))
            .or_else(|| int_constant(graph, a).map(|constant| (b, constant)))
    })
}
