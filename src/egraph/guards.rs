//! Judges a rule's guards: exactly on constants, and by the analysis on anything else.

use egg::Id;
use smallvec::SmallVec;

use super::Cost;
use super::constant_terms::{fixed_value, plain_bits, plain_value, resizing};
use super::graph::{Graph, Node};
use super::matcher::Assignment;
use super::propagate::truth;
use super::reason::Reasoner;
use super::region::Region;
use super::shapes::Operand;
use crate::analysis::{self, Facts};

use crate::ir::{Constant, Flags, Int, Op, Pred, Type};
use crate::rules::{Guard, Kind, Rule, Term};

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

    pub fn has_flags(&mut self, node: &Node, flags: Flags) -> bool {
        self.plain.node_flags(node, flags) == flags
    }

    /// The position of the first guard that the analysis cannot confirm.
    pub fn failed_guard(&mut self, rule: &Rule, bindings: &impl Assignment) -> Option<usize> {
        let arms = if rule.variables.iter().any(|variable| variable.per_arm) { self.region.arms } else { 1 };
        rule.guards.iter().position(|guard| !(0..arms).all(|arm| self.holds(guard, bindings, arm)))
    }

    fn holds(&mut self, guard: &Guard, bindings: &impl Assignment, arm: usize) -> bool {
        let graph = self.graph;
        let operand = |term: &Term| match term.kind {
            Kind::Variable(variable) | Kind::Named(variable) => Some(bindings.value(variable, arm)),
            _ => None,
        };
        let is_true = |reasoner: &mut Reasoner, term: &Term| {
            Evaluation { graph, reasoner, bindings, arm }.is_true(term)
        };
        match guard {
            Guard::Holds(term) => is_true(&mut self.plain, term),
            Guard::Safe(term) => {
                Evaluation { graph, reasoner: &mut self.plain, bindings, arm }.term(term).is_some()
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

/// The value of a term that makes no poison of its own.
enum Known {
    Operand(Operand),
    Facts(Facts),
}

struct Evaluation<'e, 'g, A> {
    graph: &'e Graph,
    reasoner: &'e mut Reasoner<'g>,
    bindings: &'e A,
    arm: usize,
}

impl<A: Assignment> Evaluation<'_, '_, A> {
    fn is_true(&mut self, term: &Term) -> bool {
        if matches!(term.kind, Kind::Apply(Op::And, _)) {
            return self.is_true(&term.operands[0]) && self.is_true(&term.operands[1]);
        }
        if let Some(bits) = plain_bits(term, self.bindings, self.arm) {
            return bits == 1;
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
            Some(Known::Operand(Operand::Constant(_, constant))) => constant.all(Int::is_one),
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
        let end = |term: &Term| plain_bits(term, self.bindings, self.arm);
        let Some((low, high)) = end(low).zip(end(high)) else { return false };
        let facts = self.reasoner.operand_facts(self.bindings.value(*x, self.arm));
        let is_outside =
            |bits: u128| bits.wrapping_sub(low) & facts.mask() > high.wrapping_sub(low) & facts.mask();
        [facts.umin, facts.umax, facts.smin as u128, facts.smax as u128].into_iter().any(is_outside)
    }

    /// `None` if the term might be poison where its variables are not.
    fn term(&mut self, term: &Term) -> Option<Known> {
        let ty = self.bindings.ty(term.ty);
        if let Kind::Variable(variable) | Kind::Named(variable) = term.kind {
            return Some(Known::Operand(self.bindings.value(variable, self.arm).clone()));
        }
        if let Some(int) = plain_value(term, self.bindings, self.arm) {
            return Some(Known::Operand(Operand::Constant(ty, int.into())));
        }
        if let Some(operand) = fixed_value(term, self.bindings) {
            return (operand.constant() != Some(&Constant::POISON)).then_some(Known::Operand(operand));
        }
        let mut operands = SmallVec::<[Known; 3]>::new();
        for operand in &term.operands {
            operands.push(self.term(operand)?);
        }
        let inner = self.bindings.ty(term.operands[0].ty);
        let none = Flags::empty();
        match term.kind {
            Kind::Apply(op, flags) if op.is_float() => {
                let mut op = op.typed(ty, inner);
                if op.parameter().is_some() {
                    let Known::Operand(parameter) = operands.pop()? else { return None };
                    op = op.with_parameter(parameter.constant()?.as_int()?.saturating_u32());
                }
                self.apply(op, flags, ty, &operands.iter().collect::<SmallVec<[_; 3]>>())
            }
            Kind::Apply(op, flags) => match &operands[..] {
                [a] => self.apply(op, flags, ty, &[a]),
                [a, b] => self.apply(op, flags, ty, &[a, b]),
                all => self.apply(op, flags, ty, &all.iter().collect::<SmallVec<[_; 3]>>()),
            },
            Kind::Resize { signed } => match resizing(inner.width(), ty.width(), signed) {
                Some(op) => self.apply(op, none, ty, &[&operands[0]]),
                None => operands.pop(),
            },
            Kind::InRange => {
                let offset = self.apply(Op::Sub, none, inner, &[&operands[0], &operands[1]])?;
                let span = self.apply(Op::Sub, none, inner, &[&operands[2], &operands[1]])?;
                self.apply(Op::Icmp(Pred::Ule), none, ty, &[&offset, &span])
            }
            Kind::HasBits { negated } => {
                let masked = self.apply(Op::And, none, inner, &[&operands[0], &operands[1]])?;
                self.apply(
                    Op::Icmp(if negated { Pred::Ne } else { Pred::Eq }),
                    none,
                    ty,
                    &[&masked, &operands[2]],
                )
            }
            _ => None,
        }
    }

    fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: &[&Known]) -> Option<Known> {
        let (mut named, mut constants) =
            (SmallVec::<[&Operand; 3]>::new(), SmallVec::<[&Constant; 3]>::new());
        for known in operands {
            if let Known::Operand(operand) = known {
                named.push(operand);
                constants.extend(operand.constant());
            }
        }
        if constants.len() == operands.len() {
            let folded =
                Constant::fold_choosing(op, flags, ty, &constants).filter(Constant::is_well_defined)?;
            return Some(Known::Operand(Operand::Constant(ty, folded)));
        }
        let mut known = SmallVec::<[Facts; 3]>::new();
        for operand in operands {
            known.push(match operand {
                Known::Operand(operand) => self.reasoner.operand_facts(operand),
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

impl Graph {
    /// The node of an operation on these operands, and its class, if the graph has it.
    fn find_node(&self, op: Op, ty: Type, operands: &[&Operand]) -> Option<(Node, Id)> {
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
        Some((Node::new(op, ty, &children), self.lookup(op, ty, &children)?))
    }
}
