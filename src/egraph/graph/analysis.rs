//! What each class is known to be: its facts, its constant, and whether it can be poison.

use egg::{Analysis, DidMerge, EGraph, Id};
use smallvec::SmallVec;

use super::{Children, ENode};
use crate::analysis::{self, Facts};
use crate::hash::HashMap;
use crate::ir::{Constant, Flags, Op, Type};

#[derive(Clone, Debug)]
pub struct Class {
    pub ty: Type,
    /// The class is poison, or these hold.
    pub facts: Facts,
    pub constant: Option<Constant>,
    /// Not poison under the region's assumptions.
    pub defined: bool,
    /// The facts came from a user, so they may tell something about operands.
    pub asserted: bool,
    /// A bit for each leaf that the class is made from. Classes that share none are related only by conditions.
    pub sources: u64,
    pub(super) has_constant_node: bool,
}

/// Why a region's assumptions and rules cannot all be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    /// A value that the assumptions need is poison.
    Poison,
    /// One class has two different values.
    Values,
    /// One class has two vector constants, which may differ only in lanes where the root is poison.
    Lanes,
}

/// A class may hold a term of itself, such as `x + 1` under conditions that contradict each other. Its bounds then
/// creep one step each time that the term is made again, so past this many times a term tells nothing.
const MAX_REMAKES_PER_NODE: usize = 200;

/// Where the `Class` of an e-class is. egg finds its own data through a hash table, which is slow for
/// something read this often.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Stored(Id),
    Remade,
}

#[derive(Debug, Default)]
pub struct Knowledge {
    /// By id. Only the entry of a class's leader is current.
    pub(super) classes: Vec<Class>,
    remade: Option<Class>,
    /// Since the last rebuild began.
    pub(super) remakes: usize,
    constants: Vec<Constant>,
    pub(super) numbers: HashMap<Constant, u32>,
    pub(super) conflict: Option<Conflict>,
}

impl Knowledge {
    pub(super) fn constant_node(&mut self, ty: Type, constant: Constant) -> ENode {
        let payload = *self.numbers.entry(constant).or_insert_with_key(|constant| {
            self.constants.push(constant.clone());
            self.constants.len() as u32 - 1
        });
        ENode { op: Op::Constant, ty, payload, children: Children::new() }
    }
}

#[inline]
pub(super) fn class(egraph: &EGraph<ENode, Knowledge>, id: Id) -> &Class {
    &egraph.analysis.classes[usize::from(egraph.find(id))]
}

pub(super) fn fold(egraph: &EGraph<ENode, Knowledge>, node: &ENode) -> Option<Constant> {
    let operands = node.children.iter().map(|&child| class(egraph, child).constant.as_ref());
    if !node.op.is_lanewise() || !operands.clone().all(|operand| operand.is_some()) {
        return None;
    }
    let operands: SmallVec<[&Constant; 3]> = operands.flatten().collect();
    Constant::fold(node.op, Flags::empty(), node.ty, &operands)
}

impl Class {
    fn of_node(egraph: &EGraph<ENode, Knowledge>, node: &ENode) -> Self {
        let is_constant = node.op == Op::Constant;
        let constant = if is_constant {
            Some(egraph.analysis.constants[node.payload as usize].clone())
        } else {
            fold(egraph, node)
        };
        let mut defined = true;
        let mut sources = u64::from(node.op == Op::Argument) << (node.payload % 64);
        let mut operands = SmallVec::<[Facts; 3]>::new();
        for &child in &node.children {
            let child = class(egraph, child);
            defined &= child.defined;
            sources |= if child.constant.is_none() { child.sources } else { 0 };
            operands.push(child.facts);
        }
        let unknown = || Facts::unknown(node.ty.width());
        let (facts, defined) = match (&constant, node.op) {
            (Some(constant), _) => (Facts::of_constant(node.ty, constant), constant.is_well_defined()),
            (_, Op::Argument | Op::Freeze) => (unknown(), false),
            (_, Op::ExtractElement) => (operands[0], false),
            (_, Op::Shuffle | Op::InsertElement) => (operands[0].join(&operands[1]), false),
            (_, op) if op.is_crossing() => (unknown(), false),
            (_, Op::Phi) => (operands.into_iter().reduce(|a, b| a.join(&b)).unwrap_or_else(unknown), defined),
            (_, op) => {
                let (total, width) = (!op.is_partial() || is_total(egraph, node, &operands), node.ty.width());
                let is_twice =
                    matches!(node.children[..], [a, b] if op.is_float() && egraph.find(a) == egraph.find(b));
                let own =
                    is_twice.then(|| analysis::float::of_equal_operands(op, width, &operands[0])).flatten();
                (
                    own.unwrap_or_else(|| analysis::forward(op, Flags::empty(), width, &operands)),
                    defined && total,
                )
            }
        };
        Self {
            ty: node.ty,
            facts,
            constant,
            defined,
            asserted: false,
            sources,
            has_constant_node: is_constant,
        }
    }
}

impl Analysis<ENode> for Knowledge {
    type Data = Place;

    fn make(egraph: &mut EGraph<ENode, Self>, node: &ENode, id: Id) -> Place {
        let class = Class::of_node(egraph, node);
        debug_assert_eq!(usize::from(id), egraph.analysis.classes.len());
        egraph.analysis.classes.push(class);
        Place::Stored(id)
    }

    fn remake(egraph: &mut EGraph<ENode, Self>, node: &ENode, _: Id) -> Place {
        let mut class = Class::of_node(egraph, node);
        egraph.analysis.remakes += 1;
        if egraph.analysis.remakes > MAX_REMAKES_PER_NODE * egraph.analysis.classes.len()
            && class.constant.is_none()
        {
            class.facts = Facts::unknown(node.ty.width());
        }
        egraph.analysis.remade = Some(class);
        Place::Remade
    }

    fn merge(&mut self, into: &mut Place, from: Place) -> DidMerge {
        let from = match from {
            Place::Stored(id) => self.classes[usize::from(id)].clone(),
            Place::Remade => self.remade.take().expect("egg merges what it has just remade"),
        };
        let Place::Stored(into) = *into else { unreachable!("every e-class has a stored class") };
        let into = &mut self.classes[usize::from(into)];
        let defined = into.defined || from.defined;
        let met = into.facts.meet(&from.facts);
        let differ = into.constant.as_ref().zip(from.constant.as_ref()).is_some_and(|(a, b)| a != b);
        if defined && [&into.constant, &from.constant].contains(&&Some(Constant::POISON)) {
            self.conflict.get_or_insert(Conflict::Poison);
        } else if differ && into.ty.is_vector() {
            self.conflict.get_or_insert(Conflict::Lanes);
        } else if defined && (met.is_none() || differ) {
            self.conflict.get_or_insert(Conflict::Values);
        }
        // An undefined class without a possible value is poison, of which any fact holds.
        let facts = met.unwrap_or(into.facts);
        let gains = |old: &Class, other: &Class| {
            (met.is_some() && old.facts != facts)
                || old.defined != defined
                || (old.constant.is_none() && other.constant.is_some())
        };
        let changed = DidMerge(gains(into, &from), gains(&from, into));
        (into.facts, into.defined) = (facts, defined);
        into.asserted |= from.asserted;
        into.sources |= from.sources;
        into.has_constant_node |= from.has_constant_node;
        into.constant = into.constant.take().or(from.constant);
        changed
    }

    fn modify(egraph: &mut EGraph<ENode, Self>, id: Id) {
        let class = class(egraph, id);
        if class.has_constant_node {
            return;
        }
        // An address does not make a pointer, and "poison or 3" is not 3.
        let by_facts =
            || class.facts.as_int().filter(|_| class.defined && !class.ty.is_ptr()).map(Constant::from);
        if let Some(constant) = class.constant.clone().or_else(by_facts) {
            let ty = class.ty;
            let node = egraph.analysis.constant_node(ty, constant);
            let constant = egraph.add(node);
            egraph.union(id, constant);
        }
    }
}

/// Facts stop at 128 bits, but a constant shift amount is plain at any width.
fn is_total(egraph: &EGraph<ENode, Knowledge>, node: &ENode, operands: &[Facts]) -> bool {
    match &class(egraph, node.children[node.children.len() - 1]).constant {
        Some(amount) if node.op.is_shift() => amount.all(|amount| amount.saturating_u32() < node.ty.width()),
        _ => analysis::is_total(node.op, node.ty.width(), operands),
    }
}
