//! Carries facts down from what is assumed, and settles the compares that they decide.

use std::hash::{BuildHasher as _, Hash, Hasher};

use egg::Id;
use smallvec::SmallVec;

use super::graph::{Cause, Conflict, ENode, Graph};
use super::reason::Reasoner;
use super::shapes::Operand;
use crate::analysis::{self, Facts};
use crate::hash::{BuildHasher, HashSet};
use crate::ir::{Flags, Int, Op, Pred};

/// Bounds can creep one step at a time around a cycle of compares.
const MAX_PASSES: usize = 6;

pub fn truth(value: bool) -> Facts {
    Facts::of_int(&Int::from_bool(value))
}

/// Tells of each operand of a node that is not poison, with what that and its result show about it.
/// False on a contradiction.
pub fn operand_facts(
    node: &ENode,
    flags: Flags,
    result: &Facts,
    of: impl Fn(Id) -> Facts,
    mut tell: impl FnMut(Id, &Facts),
) -> bool {
    let mut operands = SmallVec::<[Facts; 3]>::new();
    node.children.iter().for_each(|&child| operands.push(of(child)));
    if !analysis::backward(node.op, flags, result, &mut operands) {
        return false;
    }
    let is_read = |position: usize| {
        node.op != Op::Select
            || position == 0
            || operands[0].as_int().is_some_and(|chosen| chosen.is_one() == (position == 1))
    };
    (0..operands.len())
        .filter(|&position| is_read(position))
        .for_each(|position| tell(node.children[position], &operands[position]));
    true
}

/// Tightens a graph's facts, and works on no node twice with the same facts around it.
#[derive(Default)]
pub struct Propagator {
    /// Digests of nodes with their facts.
    seen: HashSet<u64>,
}

impl Propagator {
    /// Rebuilds the graph and tightens its facts.
    pub fn run(&mut self, graph: &mut Graph) {
        graph.rebuild();
        for _ in 0..MAX_PASSES {
            let (found, changes) = (Findings::gather(graph, self), graph.changes);
            if found.contradiction {
                graph.report(Conflict::Values);
            }
            for (id, facts) in &found.facts {
                graph.assert(*id, facts);
            }
            for (a, b) in found.equal {
                graph.union(a, b, Cause::Facts);
            }
            graph.renormalize();
            if graph.changes == changes {
                break;
            }
            graph.rebuild();
            if graph.conflict().is_some() {
                break;
            }
        }
    }

    fn is_news(&mut self, graph: &Graph, node: &ENode, flags: Flags, class: Id) -> bool {
        let mut hasher = BuildHasher::default().build_hasher();
        (node, flags).hash(&mut hasher);
        for id in node.children.iter().chain([&class]) {
            let class = &graph[*id];
            (class.facts, class.defined).hash(&mut hasher);
        }
        self.seen.insert(hasher.finish())
    }
}

#[derive(Default)]
struct Findings {
    facts: Vec<(Id, Facts)>,
    equal: Vec<(Id, Id)>,
    contradiction: bool,
}

impl Findings {
    fn descend(&mut self, graph: &Graph, node: &ENode, flags: Flags, class: Id) {
        let tell = |id: Id, facts: &Facts| {
            if !graph[id].defined || graph[id].facts != *facts {
                self.facts.push((id, *facts));
            }
        };
        self.contradiction |=
            !operand_facts(node, flags, &graph[class].facts, |child| graph[child].facts, tell);
    }

    fn gather(graph: &Graph, propagator: &mut Propagator) -> Self {
        let mut found = Self::default();
        for promise in &graph.promises {
            if !propagator.is_news(graph, &promise.node, promise.flags, promise.class) {
                continue;
            }
            let operands: SmallVec<[Facts; 3]> =
                promise.node.children.iter().map(|&child| graph[child].facts).collect();
            let (result, class) = (
                analysis::forward(promise.node.op, promise.flags, promise.node.ty.width(), &operands),
                &graph[promise.class],
            );
            found.facts.extend((!class.defined || class.facts != result).then_some((promise.class, result)));
            found.descend(graph, &promise.node, promise.flags, promise.class);
        }
        for id in graph.classes().filter(|&id| graph[id].defined) {
            let class = &graph[id];
            for node in graph.nodes(id).iter().filter(|node| node.op.is_lanewise()) {
                let limits_operand = (node.op.is_shift() || node.op.is_division())
                    && graph[node.children[1]].constant.is_none();
                let is_oversized = node.op.is_shift()
                    && graph[node.children[1]].constant.as_ref().is_some_and(|amount| {
                        amount.all(|amount| amount.saturating_u32() >= node.ty.width())
                    });
                let by_zero = node.op.is_division() && graph.int(node.children[1]).is_some_and(Int::is_zero);
                found.contradiction |= is_oversized || by_zero;
                let may_tell = class.asserted
                    || limits_operand
                    || node.children.iter().any(|&child| !graph[child].defined);
                if may_tell && propagator.is_news(graph, node, Flags::empty(), id) {
                    found.descend(graph, node, Flags::empty(), id);
                }
                // Pointers with one address may still differ.
                if let (Op::Icmp(pred @ (Pred::Eq | Pred::Ne)), Some(value)) = (node.op, graph.int(id))
                    && value.is_one() == (pred == Pred::Eq)
                    && graph[node.children[0]].ty.is_int()
                {
                    found.equal.push((node.children[0], node.children[1]));
                }
            }
        }
        found
    }
}

/// Asks the reasoner about each compare once.
#[derive(Default)]
pub struct Decider {
    asked: HashSet<ENode>,
    pub limit_hits: u64,
}

impl Decider {
    /// Asks again about everything, since more is known.
    pub fn forget(&mut self) {
        self.asked.clear();
    }

    /// True if a compare was decided.
    pub fn decide(&mut self, graph: &mut Graph) -> bool {
        let (mut reasoner, mut decided, mut is_contradictory) = (None, Vec::new(), false);
        for id in graph
            .classes()
            .filter(|&id| graph[id].ty.is_bool() && graph[id].defined && graph[id].constant.is_none())
        {
            for node in graph.nodes(id) {
                if node.op.is_float()
                    && let Some(value) =
                        reasoner.get_or_insert_with(|| Reasoner::new(graph)).compare_floats(node)
                {
                    decided.push((id, value));
                    break;
                }
                if let Op::Icmp(pred) = node.op
                    && self.asked.insert(node.clone())
                    && let [a, b] = [0, 1].map(|position| Operand::of(graph, node.children[position]))
                    && let Some(value) =
                        reasoner.get_or_insert_with(|| Reasoner::new(graph)).compare(pred, &a, &b)
                {
                    is_contradictory |=
                        reasoner.as_mut().is_some_and(|reasoner| reasoner.is_contradictory(&a, &b));
                    decided.push((id, value));
                    break;
                }
            }
        }
        self.limit_hits += reasoner.map_or(0, |reasoner| reasoner.limit_hits());
        if is_contradictory {
            graph.report(Conflict::Values);
            return false;
        }
        for &(id, value) in &decided {
            let constant = graph.constant(graph[id].ty, Int::from_bool(value));
            graph.union(id, constant, Cause::Facts);
        }
        !decided.is_empty()
    }
}
