//! Judges a rule's guards: exactly on constants, and by the analysis on anything else.

use egg::Id;
use smallvec::SmallVec;

use super::Cost;
use super::graph::{ENode, Graph};
use super::matcher::Assignment;
use super::propagate::truth;
use super::reason::Reasoner;
use super::region::{Content, Item, Region};
use super::shapes::Operand;
use crate::analysis::{self, Facts};

use crate::ir::{Constant, Flags, Int, Lane, Op, Pred, Type};
use crate::rules::{Guard, Interpreter, Kind, Operands, Rule, Term, TypeVar};

pub struct Judge<'g> {
    graph: &'g Graph,
    region: &'g Region,
    /// The class of each item.
    classes: &'g [Id],
    plain: Reasoner<'g>,
    suppositions: Vec<((Id, bool), Reasoner<'g>)>,
}

impl<'g> Judge<'g> {
    pub fn new(graph: &'g Graph, region: &'g Region, classes: &'g [Id], solves: bool) -> Self {
        let plain = Reasoner::for_guards(graph, solves);
        Self { graph, region, classes, plain, suppositions: Vec::new() }
    }

    pub fn limit_hits(&self) -> u64 {
        self.suppositions
            .iter()
            .map(|(_, reasoner)| reasoner)
            .chain([&self.plain])
            .map(Reasoner::limit_hits)
            .sum()
    }

    pub fn has_flags(&mut self, node: &ENode, flags: Flags) -> bool {
        self.plain.node_flags(node, flags) == flags
    }

    /// Whether a node has the flags wherever a select chooses its operand `arm`, or a phi chooses the node. An arm that
    /// the input chooses under the same condition, or on the same edge, is not poison there.
    pub fn arm_has_flags(&self, choice: &ENode, arm: usize, node: &ENode, flags: Flags) -> bool {
        let (graph, items) = (self.graph, &self.region.items);
        let class = |item: &usize| graph.find(self.classes[*item]);
        let children = || node.children.iter().map(|&child| graph.find(child));
        let is_node = |item: &Item| {
            let Content::Apply(op, written) = item.content else { return false };
            let operands = item.operands.iter().map(class);
            // `nsz` is a choice, which one instruction cannot lend to another.
            (written - Flags::NSZ).contains(flags)
                && ((op == node.op && operands.clone().eq(children()))
                    || (op.swapped() == Some(node.op) && operands.rev().eq(children())))
        };
        let never_poison = self.region.never_poison_items();
        let is_chosen_at = |arm: usize| {
            items.iter().zip(&never_poison).any(|(item, &never_poison)| {
                matches!(item.content, Content::Apply(op, _) if op == choice.op)
                    && (choice.op == Op::Phi || class(&item.operands[0]) == graph.find(choice.children[0]))
                    && is_node(&items[item.operands[arm]])
                    && never_poison
            })
        };
        if choice.op != Op::Phi {
            return is_chosen_at(arm);
        }
        let holds_node = |arm: usize| graph.nodes(choice.children[arm]).contains(node);
        (0..choice.children.len()).all(|arm| !holds_node(arm) || is_chosen_at(arm))
    }

    /// The position of the first guard that the analysis cannot confirm.
    pub fn failed_guard(&mut self, rule: &Rule, bindings: &impl Assignment) -> Option<usize> {
        let arms = if rule.variables.iter().any(|variable| variable.per_arm) { self.region.arms } else { 1 };
        rule.guards.iter().position(|guard| !(0..arms).all(|arm| self.holds(guard, bindings, arm)))
    }

    fn holds(&mut self, guard: &Guard, bindings: &impl Assignment, arm: usize) -> bool {
        let (graph, big_endian) = (self.graph, self.region.layout.big_endian);
        let operand = |term: &Term| match term.kind {
            Kind::Variable(variable) | Kind::Named(variable) => Some(bindings.value(variable, arm)),
            _ => None,
        };
        let is_true = |reasoner: &mut Reasoner, term: &Term| {
            Evaluation { graph, reasoner, bindings, arm, big_endian, excused: 0 }.is_true(term)
        };
        match guard {
            Guard::Holds(term) => is_true(&mut self.plain, term),
            Guard::Safe(term) => {
                let reasoner = &mut self.plain;
                let known = Evaluation { graph, reasoner, bindings, arm, big_endian, excused: 0 }.term(term);
                operand(term).is_some() || known.is_some_and(|known| known.is_safe())
            }
            Guard::Implies(premise, expected, conclusion) => match operand(premise) {
                Some(&Operand::Class(id))
                    if !self.plain.may_bear_on(id, sources(graph, conclusion, bindings, arm)) =>
                {
                    is_true(&mut self.plain, conclusion)
                }
                Some(&Operand::Class(id)) => {
                    let reasoner = self.supposing(id, *expected);
                    reasoner.is_impossible() || is_true(reasoner, conclusion)
                }
                _ => false,
            },
            Guard::Defined(term) => operand(term).is_some_and(|operand| match operand {
                Operand::Class(id) => graph[*id].defined,
                Operand::Constant(_, constant) => constant.is_well_defined(),
            }),
            Guard::IsConstant(variable, wanted) => {
                bindings.value(*variable, arm).constant().is_some() == *wanted
            }
            // What a rule has added has no other user yet.
            Guard::OneUse(variable) => bindings.value(*variable, arm).class().is_some_and(|class| {
                let mut items = self
                    .region
                    .items
                    .iter()
                    .zip(self.classes)
                    .filter(|&(_, &id)| graph.find(id) == graph.find(class));
                items.all(|(item, _)| item.saving != Cost::default())
            }),
            Guard::MayResize(from, to) => {
                self.region.layout.may_resize(bindings.ty(*from).width(), bindings.ty(*to).width())
            }
        }
    }

    fn supposing(&mut self, condition: Id, value: bool) -> &mut Reasoner<'g> {
        let position =
            self.suppositions.iter().position(|(known, _)| *known == (condition, value)).unwrap_or_else(
                || {
                    self.suppositions.push(((condition, value), self.plain.supposing(condition, value)));
                    self.suppositions.len() - 1
                },
            );
        &mut self.suppositions[position].1
    }
}

/// The leaves that a term is made from.
fn sources(graph: &Graph, term: &Term, bindings: &impl Assignment, arm: usize) -> u64 {
    match term.kind {
        Kind::Variable(variable) | Kind::Named(variable) => {
            bindings.value(variable, arm).class().map_or(0, |id| graph[id].sources)
        }
        _ => term.operands.iter().fold(0, |all, operand| all | sources(graph, operand, bindings, arm)),
    }
}

/// A constant, which may be poison, or the value of a term that makes no poison of its own.
#[derive(Clone)]
enum Known {
    Operand(Operand),
    Facts(Facts),
}

impl Known {
    fn constant(&self) -> Option<&Constant> {
        if let Self::Operand(operand) = self { operand.constant() } else { None }
    }

    fn is_safe(&self) -> bool {
        self.constant().is_none_or(Constant::is_well_defined)
    }
}

struct Evaluation<'e, 'g, A> {
    graph: &'e Graph,
    reasoner: &'e mut Reasoner<'g>,
    bindings: &'e A,
    arm: usize,
    big_endian: bool,
    /// A bit for each lane in which a variable is a poison constant, as in a mask.
    excused: u64,
}

impl<A: Assignment> Evaluation<'_, '_, A> {
    fn is_true(&mut self, term: &Term) -> bool {
        if matches!(term.kind, Kind::Apply(Op::And, _)) {
            return self.is_true(&term.operands[0]) && self.is_true(&term.operands[1]);
        }
        if self.is_out_of_range(term) {
            return false;
        }
        if let (Kind::Apply(Op::Icmp(Pred::Eq), _), [a, b]) = (term.kind, &term.operands[..])
            && let (Kind::Variable(a), Kind::Variable(b)) = (a.kind, b.kind)
            && let [a, b] = [a, b].map(|variable| self.bindings.value(variable, self.arm))
            && a.class().or(b.class()).is_some()
        {
            return self.reasoner.are_equal(a, b);
        }
        match self.term(term) {
            Some(Known::Operand(Operand::Constant(_, constant))) => {
                let holds = |(index, lane): (usize, &Lane)| {
                    lane.as_int().is_some_and(Int::is_one)
                        || (constant.stored_lanes().len() > 1 && index < 64 && self.excused >> index & 1 == 1)
                };
                constant.stored_lanes().iter().enumerate().all(holds)
            }
            Some(Known::Operand(Operand::Class(id))) => self.reasoner.facts(id) == truth(true),
            Some(Known::Facts(facts)) => facts == truth(true),
            None => false,
        }
    }

    /// Whether a range test fails at one of the bounds of its variable, as most do.
    fn is_out_of_range(&mut self, term: &Term) -> bool {
        let (Kind::InRange, [Term { kind: Kind::Variable(x), .. }, low, high]) =
            (term.kind, &term.operands[..])
        else {
            return false;
        };
        let Some(class) = self.bindings.value(*x, self.arm).class() else { return false };
        let mut end = |term: &Term| self.term(term)?.constant()?.as_int()?.to_u128();
        let Some((low, high)) = end(low).zip(end(high)) else { return false };
        let facts = self.reasoner.facts(class);
        let is_outside =
            |bits: u128| bits.wrapping_sub(low) & facts.mask() > high.wrapping_sub(low) & facts.mask();
        facts.is_tracked()
            && [facts.umin, facts.umax, facts.smin as u128, facts.smax as u128].into_iter().any(is_outside)
    }

    fn analyze(&mut self, op: Op, flags: Flags, ty: Type, operands: &[(Type, Known)]) -> Option<Known> {
        let (mut named, mut known) = (SmallVec::<[&Operand; 3]>::new(), SmallVec::<[Facts; 3]>::new());
        for (_, operand) in operands {
            known.push(match operand {
                _ if !operand.is_safe() => return None,
                Known::Operand(operand) => {
                    named.push(operand);
                    self.reasoner.operand_facts(operand)
                }
                Known::Facts(facts) => *facts,
            });
        }
        let named = (named.len() == operands.len()).then_some(&named[..]);
        let node = named.and_then(|named| self.graph.find_node(op, ty, named));
        let class = node.as_ref().map(|(_, class)| *class);
        if !analysis::is_total(op, ty.width(), &known)
            && !class.is_some_and(|class| self.graph[class].defined)
        {
            return None;
        }
        let proven = match (&node, named) {
            _ if flags.is_empty() => flags,
            (Some((node, _)), _) => self.reasoner.node_flags(node, flags),
            (_, Some(named)) => self.reasoner.proven_flags(op, ty.width(), named, flags),
            _ => analysis::proven_flags(op, ty.width(), &known) & flags,
        };
        if proven != flags {
            return None;
        }
        if let (Op::Icmp(pred), Some(named)) = (op, named) {
            let decided = self.reasoner.compare(pred, named[0], named[1]);
            return Some(Known::Facts(decided.map_or(Facts::unknown(1), truth)));
        }
        Some(match class {
            Some(class) => Known::Operand(Operand::of(self.graph, class)),
            None => Known::Facts(analysis::forward(op, flags, ty.width(), &known)),
        })
    }
}

/// A term has no value here if it might be poison where its variables are not.
impl<A: Assignment> Interpreter for Evaluation<'_, '_, A> {
    type Value = Known;

    #[inline]
    fn ty(&self, ty: TypeVar) -> Type {
        self.bindings.ty(ty)
    }

    #[inline]
    fn variable(&mut self, variable: usize, ty: Type) -> Option<Known> {
        let operand = self.bindings.value(variable, self.arm);
        let partly_poison =
            operand.class().filter(|_| ty.is_vector()).and_then(|id| self.graph[id].constant.as_ref());
        let Some(constant) = partly_poison else { return Some(Known::Operand(operand.clone())) };
        for (index, lane) in constant.stored_lanes().iter().enumerate().take(64) {
            self.excused |= u64::from(*lane == Lane::Poison) << index;
        }
        self.constant(ty, constant.clone())
    }

    fn named(&mut self, variable: usize, term: &Term) -> Option<Known> {
        self.variable(variable, self.ty(term.ty))
    }

    #[inline]
    fn constant(&mut self, ty: Type, constant: Constant) -> Option<Known> {
        Some(Known::Operand(Operand::Constant(ty.element(), constant)))
    }

    fn big_endian(&mut self, ty: Type) -> Option<Known> {
        self.constant(ty, Int::from_bool(self.big_endian).into())
    }

    fn as_constant(known: &Known) -> Option<&Constant> {
        known.constant()
    }

    fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: Operands<Known>) -> Option<Known> {
        let mut constants = SmallVec::<[&Constant; 3]>::new();
        for (_, operand) in &operands {
            let Some(constant) = operand.constant() else { return self.analyze(op, flags, ty, &operands) };
            constants.push(constant);
        }
        let folded = if op.is_crossing() {
            let typed: Vec<_> = operands.iter().map(|operand| operand.0).zip(constants).collect();
            Constant::move_lanes(op, ty, &typed, self.big_endian)
        } else {
            Constant::fold_choosing(op, flags, ty, &constants)
        };
        self.constant(ty, folded?)
    }
}

impl Graph {
    /// The node of an operation on these operands, and its class, if the graph has it.
    fn find_node(&self, op: Op, ty: Type, operands: &[&Operand]) -> Option<(ENode, Id)> {
        if !self.nodes_since(0).iter().any(|node| node.op == op) {
            return None;
        }
        let lanes =
            operands.iter().filter_map(|operand| operand.class()).map(|id| self[id].ty.lanes).max()?;
        let mut children = SmallVec::<[Id; 3]>::new();
        for operand in operands {
            children.push(match operand {
                Operand::Class(id) => *id,
                Operand::Constant(ty, constant) => self.lookup_constant(ty.with_lanes(lanes), constant)?,
            });
        }
        let ty = ty.with_lanes(lanes);
        Some((ENode::new(op, ty, &children), self.lookup(op, ty, &children)?))
    }
}
