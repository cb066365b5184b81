//! Reassociation of sums. Each is read as a constant plus multiples of atoms, modulo the width, and
//! a form is offered only if it is shorter or uses a value that the graph already has.

use std::rc::Rc;

use egg::Id;
use smallvec::SmallVec;

use super::graph::{Cause, ENode, Graph};
use crate::analysis;
use crate::hash::HashMap;
use crate::ir::{Flags, Int, Op, Pred, Type};

const MAX_DEPTH: usize = 8;
const MAX_TERMS: usize = 8;
const MAX_OFFERS: usize = 4;
/// Only a wide phi makes a larger graph, and to compare each of its arms with all others would be quadratic.
const MAX_COMPARED_NODES: usize = 2048;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Sum {
    constant: Int,
    /// Sorted, with no zero factor.
    terms: SmallVec<[(Id, Int); 3]>,
}

impl Sum {
    fn of_constant(constant: Int) -> Self {
        Self { constant, terms: SmallVec::new() }
    }

    fn scaled(&self, factor: &Int) -> Self {
        let terms = self.terms.iter().map(|(id, own)| (*id, own.mul(factor)));
        Self {
            constant: self.constant.mul(factor),
            terms: terms.filter(|(_, factor)| !factor.is_zero()).collect(),
        }
    }

    fn negated(&self) -> Self {
        self.scaled(&Int::ones(self.constant.width()))
    }

    fn combined(&self, other: &Self, join: impl Fn(&Int, &Int) -> Int) -> Self {
        let (mut terms, zero) = (SmallVec::new(), Int::zero(self.constant.width()));
        let mut keep = |id: Id, factor: Int| {
            if !factor.is_zero() {
                terms.push((id, factor));
            }
        };
        let mut own = self.terms.iter().peekable();
        for (id, factor) in &other.terms {
            while let Some((earlier, factor)) = own.next_if(|term| term.0 < *id) {
                keep(*earlier, factor.clone());
            }
            keep(*id, join(own.next_if(|term| term.0 == *id).map_or(&zero, |term| &term.1), factor));
        }
        own.for_each(|(id, factor)| keep(*id, factor.clone()));
        Self { constant: join(&self.constant, &other.constant), terms }
    }

    fn plus(&self, other: &Self) -> Self {
        self.combined(other, Int::add)
    }

    fn minus(&self, other: &Self) -> Self {
        self.combined(other, Int::sub)
    }

    /// The operations that `build` takes.
    fn length(&self) -> usize {
        let scaled = self.terms.iter().filter(|(_, factor)| !factor.is_one() && !factor.is_ones()).count();
        let needs_start = !self.constant.is_zero() || self.terms.iter().all(|(_, factor)| factor.is_ones());
        (scaled + self.terms.len() + usize::from(needs_start)).saturating_sub(1)
    }

    fn build(&self, graph: &mut Graph, ty: Type) -> Id {
        let (subtracted, added): (Vec<_>, Vec<_>) =
            self.terms.iter().partition(|(_, factor)| factor.is_ones() && !factor.is_one());
        let mut total = None;
        for (id, factor) in &added {
            let term = if factor.is_one() { *id } else { with_constant(graph, Op::Mul, ty, *id, factor) };
            total = Some(total.map_or(term, |total| graph.add(Op::Add, ty, &[total, term])));
        }
        let start = total.unwrap_or_else(|| graph.constant(ty, self.constant.clone()));
        let rest = subtracted.iter().fold(start, |total, (id, _)| graph.add(Op::Sub, ty, &[total, *id]));
        if added.is_empty() || self.constant.is_zero() {
            rest
        } else {
            with_constant(graph, Op::Add, ty, rest, &self.constant)
        }
    }
}

fn with_constant(graph: &mut Graph, op: Op, ty: Type, id: Id, constant: &Int) -> Id {
    let constant = graph.constant(ty, constant.clone());
    graph.add(op, ty, &[id, constant])
}

/// The sums of classes, each with the operations that it was read through.
#[derive(Default)]
pub struct Sums {
    known: HashMap<Id, (Rc<Sum>, usize)>,
    path: Vec<Id>,
}

impl Sums {
    fn of_class(&mut self, graph: &Graph, id: Id) -> (Rc<Sum>, usize) {
        let id = graph.find(id);
        if let Some(int) = graph.int(id) {
            return (Rc::new(Sum::of_constant(int.clone())), 0);
        }
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let width = graph[id].ty.width();
        let atom =
            || (Sum { constant: Int::zero(width), terms: smallvec::smallvec![(id, Int::new(width, 1))] }, 0);
        if self.path.len() == MAX_DEPTH || self.path.contains(&id) {
            return (Rc::new(atom().0), 0);
        }
        self.path.push(id);
        let is_acyclic =
            |(sum, _): &(Sum, usize), path: &[Id]| sum.terms.iter().all(|(atom, _)| !path.contains(atom));
        let found = graph
            .proper_nodes(id)
            .find_map(|node| self.of_node(graph, node).filter(|sum| is_acyclic(sum, &self.path)));
        self.path.pop();
        let (sum, steps) = found.unwrap_or_else(atom);
        self.known.entry(id).or_insert((Rc::new(sum), steps)).clone()
    }

    fn of_node(&mut self, graph: &Graph, node: &ENode) -> Option<(Sum, usize)> {
        let &[mut a, mut b] = &node.children[..] else { return None };
        if node.op.is_commutative() && graph.int(a).is_some() {
            (a, b) = (b, a);
        }
        let width = node.ty.width();
        let is_disjoint = || {
            (graph.promised(node) | analysis::proven_flags(Op::Or, width, &[graph[a].facts, graph[b].facts]))
                .contains(Flags::DISJOINT)
        };
        let (factor, other) = match (node.op, graph.int(b)) {
            (Op::Add, _) | (Op::Sub, _) => (Int::new(width, 1), true),
            (Op::Or, _) if is_disjoint() => (Int::new(width, 1), true),
            (Op::Mul, Some(factor)) => (factor.clone(), false),
            (Op::Shl, Some(amount)) if amount.saturating_u32() < width => {
                (Int::new(width, 1).shl(amount.saturating_u32()), false)
            }
            (Op::Xor, Some(mask)) if mask.is_ones() => (mask.clone(), true),
            (Op::Xor, Some(mask)) if *mask == Int::signed_min(width) => (Int::new(width, 1), true),
            _ => return None,
        };
        let (first, steps) = self.of_class(graph, a);
        let first = if factor.is_one() { first } else { Rc::new(first.scaled(&factor)) };
        let (sum, more) = match other.then(|| self.of_class(graph, b)) {
            Some((second, more)) if node.op == Op::Sub => (first.minus(&second), more),
            Some((second, more)) => (first.plus(&second), more),
            None => (Rc::unwrap_or_clone(first), 0),
        };
        (sum.terms.len() <= MAX_TERMS).then_some((sum, steps + more + 1))
    }

    /// Offers forms of the sum or equality at `node`, whose class is not poison.
    pub fn simplify(&mut self, graph: &mut Graph, class: Id, node: &ENode) {
        if let Op::Icmp(pred @ (Pred::Eq | Pred::Ne)) = node.op {
            return self.equality(graph, class, pred, node);
        }
        let Some((target, steps)) = self.of_node(graph, node).filter(|_| node.ty.width() > 1) else { return };
        if steps > 1 && target.length() <= steps || target.length() == 0 {
            let rebuilt = target.build(graph, node.ty);
            graph.union(class, rebuilt, Cause::Reassociation);
        }
        if graph.id_count() > MAX_COMPARED_NODES {
            return;
        }
        let sources = graph[class].sources;
        let others = graph.classes().filter(|&id| {
            let other = &graph[id];
            let is_related = steps > 1 || other.sources & sources != 0;
            other.ty == node.ty && other.defined && other.constant.is_none() && is_related
        });
        let others: Vec<(Id, Rc<Sum>)> =
            others.filter(|&id| id != graph.find(class)).map(|id| (id, self.of_class(graph, id).0)).collect();
        let shares = |(_, sum): &&(Id, Rc<Sum>)| {
            sum.terms.iter().any(|(atom, _)| target.terms.iter().any(|(own, _)| own == atom))
        };
        let mut offers = 0;
        for (other, sum) in others.iter().filter(shares) {
            if **sum == target {
                graph.union(class, *other, Cause::Reassociation);
                continue;
            }
            if steps == 1 || offers >= MAX_OFFERS {
                continue;
            }
            for (rest, op, other_first) in [
                (target.minus(sum), Op::Add, true),
                (sum.minus(&target), Op::Sub, true),
                (target.plus(sum), Op::Sub, false),
            ] {
                let existing = others.iter().find(|(_, known)| **known == rest).map(|(id, _)| *id);
                let is_short = sum.length() > 0 && rest.length() + 2 <= target.length().min(steps);
                let Some(rest) = existing
                    .or_else(|| (rest.terms.is_empty() || is_short).then(|| rest.build(graph, node.ty)))
                else {
                    continue;
                };
                let count = graph.id_count();
                let form = graph.add(op, node.ty, &if other_first { [*other, rest] } else { [rest, *other] });
                graph.union(class, form, Cause::Reassociation);
                offers += usize::from(graph.id_count() > count);
            }
        }
    }

    fn difference(&mut self, graph: &Graph, node: &ENode) -> (Sum, usize) {
        let [(left, steps), (right, more)] = [0, 1].map(|side| self.of_class(graph, node.children[side]));
        (left.minus(&right), steps + more)
    }

    fn equality(&mut self, graph: &mut Graph, class: Id, pred: Pred, node: &ENode) {
        let ty = graph[node.children[0]].ty;
        if !ty.is_int() || ty.width() == 1 {
            return;
        }
        let (difference, steps) = self.difference(graph, node);
        let negated = difference.negated();
        // Another equality of the same difference is the same test, and it may be a known condition.
        let is_alike = |other: &&ENode| {
            matches!(other.op, Op::Icmp(Pred::Eq | Pred::Ne))
                && *other != node
                && graph[other.children[0]].ty == ty
        };
        let tests = graph.classes().filter(|&id| graph[id].ty == node.ty && graph[id].defined);
        let compares: Vec<ENode> =
            tests.flat_map(|id| graph.nodes(id).iter().filter(is_alike).cloned()).collect();
        for compare in compares {
            if [&difference, &negated].contains(&&self.difference(graph, &compare).0) {
                let form = graph.add(node.op, node.ty, &compare.children);
                graph.union(class, form, Cause::Reassociation);
            }
        }
        for whole in [&difference, &negated].into_iter().filter(|_| steps > 0) {
            let on_right = |(_, factor): &(Id, Int)| factor.is_negative() && *factor != factor.neg();
            let right = Sum {
                constant: whole.constant.clone(),
                terms: whole.terms.iter().filter(|term| on_right(term)).cloned().collect(),
            }
            .negated();
            let left = whole.plus(&right);
            if left.length() + right.length() < steps {
                let sides = [left.build(graph, ty), right.build(graph, ty)];
                let form = graph.add(Op::Icmp(pred), node.ty, &sides);
                graph.union(class, form, Cause::Reassociation);
            }
        }
    }
}
