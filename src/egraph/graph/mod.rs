//! A region's e-graph, with the normal forms of new nodes and the flags promised for them.
//!
//! egg merges only nodes that are spelled alike. So `x - 7` goes in as `x + -7`, and a node holds no flags, or `add`
//! and `add nsw` would never meet. A flag is kept beside its node as a promise, and only where that node is known not
//! to be poison.

mod analysis;
mod language;

pub use analysis::{Class, Conflict};
use analysis::{Knowledge, Place, class, fold};
use egg::{EGraph, Id, Language};
pub use language::{Children, ENode};

use crate::analysis::Facts;
use crate::hash::HashMap;
use crate::ir::{Constant, Flags, FloatOp, Int, Op, Pred, Type};

const USUAL_NODES: usize = 32;

thread_local! {
    /// egg times each rebuild for its log, and its real clock spins for milliseconds to calibrate itself.
    static STOPPED_CLOCK: quanta::Clock = quanta::Clock::mock().0;
}

/// What made two classes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An index into the rule set.
    Rule(usize),
    Facts,
    Commutation,
    TruthTable,
    Reassociation,
}

impl Cause {
    /// The engine step, as users know it.
    pub fn step_name(self) -> Option<&'static str> {
        match self {
            Self::Facts => Some("facts"),
            Self::TruthTable => Some("truth-tables"),
            Self::Reassociation => Some("reassociation"),
            Self::Rule(_) | Self::Commutation => None,
        }
    }
}

/// An operation, as it was written, whose flags hold.
pub struct Promise {
    pub node: ENode,
    pub flags: Flags,
    pub class: Id,
}

pub struct Graph {
    egraph: EGraph<ENode, Knowledge>,
    pub promises: Vec<Promise>,
    promised: HashMap<ENode, Flags>,
    /// Every union, in order.
    pub merges: Vec<(Cause, Id, Id)>,
    /// Grows whenever the graph does.
    pub changes: usize,
    /// `changes` and `id_count` after the last rebuild.
    rebuilt_at: (usize, usize),
}

impl Default for Graph {
    fn default() -> Self {
        let (mut egraph, promises, promised): (EGraph<ENode, Knowledge>, _, _) = Default::default();
        let merges = Vec::with_capacity(USUAL_NODES);
        egraph.analysis.classes.reserve(USUAL_NODES);
        Self { egraph, promises, promised, merges, changes: 0, rebuilt_at: (0, 0) }
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Class;

    #[inline]
    fn index(&self, id: Id) -> &Class {
        class(&self.egraph, id)
    }
}

impl Graph {
    pub fn find(&self, id: Id) -> Id {
        self.egraph.find(id)
    }

    pub fn nodes(&self, id: Id) -> &[ENode] {
        &self.egraph[id].nodes
    }

    /// The nodes that do not have their own class as an operand. Those say nothing new about it.
    pub fn proper_nodes(&self, id: Id) -> impl Iterator<Item = &ENode> {
        let class = &self.egraph[id];
        class.nodes.iter().filter(|node| !node.children.is_empty() && !node.children.contains(&class.id))
    }

    /// Whether the class holds a leaf, than which no form is cheaper.
    pub fn is_leaf(&self, id: Id) -> bool {
        self.nodes(id).iter().any(|node| node.op == Op::Argument)
    }

    /// The nodes added since `id_count` was `count`, as they were added.
    pub fn nodes_since(&self, count: usize) -> &[ENode] {
        &self.egraph.nodes()[count..]
    }

    /// How many promises are about nodes of a class.
    pub fn promised_in(&self, id: Id) -> usize {
        self.promises.iter().filter(|promise| self.find(promise.class) == id).count()
    }

    /// The classes in the order of their ids, which does not depend on hashing.
    pub fn classes(&self) -> impl Iterator<Item = Id> {
        (0..self.id_count()).map(Id::from).filter(|&id| self.find(id) == id)
    }

    /// Every node ever added has an id, so this is also the count that the node limit caps.
    pub fn id_count(&self) -> usize {
        self.egraph.nodes().len()
    }

    pub fn conflict(&self) -> Option<Conflict> {
        self.egraph.analysis.conflict
    }

    pub fn report(&mut self, conflict: Conflict) {
        self.egraph.analysis.conflict.get_or_insert(conflict);
    }

    pub fn int(&self, id: Id) -> Option<&Int> {
        self[id].constant.as_ref()?.as_int()
    }

    pub fn constant(&mut self, ty: Type, constant: impl Into<Constant>) -> Id {
        let node = self.egraph.analysis.constant_node(ty, constant.into());
        self.egraph.add(node)
    }

    /// A leaf that is taken not to be poison.
    pub fn leaf(&mut self, ty: Type, item: usize) -> Id {
        self.exact_leaf(ty, item, Facts::unknown(ty.width()), true)
    }

    /// A leaf that is poison or has these facts. No node may use it yet.
    pub fn exact_leaf(&mut self, ty: Type, item: usize, facts: Facts, is_defined: bool) -> Id {
        let id =
            self.egraph.add(ENode { op: Op::Argument, ty, payload: item as u32, children: Children::new() });
        let class = &mut self.egraph.analysis.classes[usize::from(id)];
        (class.facts, class.defined) = (facts, is_defined);
        id
    }

    fn canonical(&self, mut node: ENode) -> ENode {
        node.update_children(|child| self.find(child));
        node.sorted()
    }

    /// The class of a node that is in normal form but for the order of its operands.
    pub fn lookup(&self, op: Op, ty: Type, children: &[Id]) -> Option<Id> {
        self.egraph.lookup(self.canonical(ENode::new(op, ty, children)))
    }

    pub fn lookup_constant(&self, ty: Type, constant: &Constant) -> Option<Id> {
        let payload = *self.egraph.analysis.numbers.get(constant)?;
        self.egraph.lookup(ENode { op: Op::Constant, ty, payload, children: Children::new() })
    }

    /// The flags promised for a node of the graph.
    pub fn promised(&self, node: &ENode) -> Flags {
        if self.promised.is_empty() || node.op.allowed_flags().is_empty() {
            return Flags::empty();
        }
        self.promised.get(&node.clone().sorted()).copied().unwrap_or_default()
    }

    pub fn add(&mut self, op: Op, ty: Type, children: &[Id]) -> Id {
        self.add_promised(op, Flags::empty(), ty, children)
    }

    /// Adds an operation that is known not to be poison with these flags.
    pub fn add_promised(&mut self, op: Op, flags: Flags, ty: Type, children: &[Id]) -> Id {
        let written = ENode::new(op, ty, children);
        let (class, is_news) = match fold(&self.egraph, &written) {
            Some(constant) => (self.constant(ty, constant), true),
            None => {
                let (node, kept) = self.normalize(written.clone(), flags);
                let node = self.canonical(node);
                let is_news = !flags.is_empty() && {
                    let known = self.promised.entry(node.clone()).or_default();
                    let is_news = kept != flags || !known.contains(kept);
                    *known |= kept;
                    is_news
                };
                (self.egraph.add(node), is_news)
            }
        };
        if is_news
            && !flags.is_empty()
            && !self.promises.iter().any(|old| old.flags == flags && old.node == written)
        {
            self.promises.push(Promise { node: written, flags, class });
            self.changes += 1;
            if let (Op::Icmp(pred), true) = (op, flags.contains(Flags::SAMESIGN)) {
                let other_sign = self.add(Op::Icmp(pred.other_signedness()), ty, children);
                self.union(class, other_sign, Cause::Facts);
            }
        }
        class
    }

    /// One spelling for what needs no rule, and the flags that survive the respelling.
    fn normalize(&mut self, mut node: ENode, mut flags: Flags) -> (ENode, Flags) {
        let constant = |graph: &Self, node: &ENode, position: usize| {
            let class = &graph[node.children[position]];
            class
                .constant
                .clone()
                .filter(|constant| class.ty.is_int() && constant.is_well_defined())
                .map(|constant| (class.ty, constant))
        };
        match node.op {
            Op::Icmp(pred) if pred.is_greater() => {
                node.op = Op::Icmp(pred.swapped());
                node.children.swap(0, 1);
                return self.normalize(node, flags);
            }
            Op::Icmp(pred @ (Pred::Ule | Pred::Sle)) => {
                for (position, step) in [(1, 1), (0, -1)] {
                    let Some((ty, bound)) = constant(self, &node, position) else { continue };
                    let step = Int::signed(ty.width(), step);
                    let top =
                        if pred.is_signed() { Int::signed_max(ty.width()) } else { Int::ones(ty.width()) };
                    let end = if position == 1 { top } else { top.not() };
                    if bound.all(|bound| *bound != end) {
                        node.op = Op::Icmp(if pred.is_signed() { Pred::Slt } else { Pred::Ult });
                        node.children[position] = self.constant(ty, bound.map(|bound| bound.add(&step)));
                        flags = Flags::empty();
                    }
                    break;
                }
            }
            Op::Float(FloatOp::Compare(_), _)
                if self.find(node.children[0]) > self.find(node.children[1]) =>
            {
                node.op = node.op.swapped().unwrap_or(node.op);
                node.children.swap(0, 1);
            }
            Op::Sub => {
                if let Some((ty, amount)) = constant(self, &node, 1) {
                    let negates = amount.all(|amount| *amount != Int::signed_min(ty.width()));
                    flags &= if negates { Flags::NSW } else { Flags::empty() };
                    (node.op, node.children[1]) = (Op::Add, self.constant(ty, amount.map(Int::neg)));
                }
            }
            Op::Gep => {
                if let Some(((ty, index), (_, scale))) =
                    constant(self, &node, 1).zip(constant(self, &node, 2))
                    && let Some(offset) = Constant::fold(Op::Mul, Flags::empty(), ty, &[&index, &scale])
                {
                    node.children[1] = self.constant(ty, offset);
                    node.children[2] = self.constant(ty, Int::new(ty.width(), 1));
                }
            }
            _ => {}
        }
        (node, flags)
    }

    /// What put a node in its class, or else the last rule that added to the class.
    pub fn cause_of(&self, class: Id, node: Option<&ENode>) -> Option<Cause> {
        let merges = self
            .merges
            .iter()
            .filter(|&&(cause, id, _)| cause != Cause::Commutation && self.find(id) == self.find(class));
        let is_node = |id: Id| {
            node.is_some_and(|node| {
                self.canonical(self.egraph.id_to_node(id).clone()) == self.canonical(node.clone())
            })
        };
        let adding = merges.clone().find(|&&(_, _, result)| is_node(result));
        adding.or(merges.max_by_key(|(cause, ..)| matches!(cause, Cause::Rule(_)))).map(|&(cause, ..)| cause)
    }

    pub fn union(&mut self, a: Id, b: Id, cause: Cause) -> bool {
        debug_assert_eq!(self[a].ty, self[b].ty);
        let merged = self.egraph.union(a, b);
        if merged {
            self.merges.push((cause, a, b));
            self.changes += 1;
        }
        merged
    }

    /// Lets `narrower` stand for `root`, of whose possible values it takes only some. The two are not equal, so they
    /// stay apart, and a `freeze` node in the root's class leads extraction from one to the other.
    pub fn offer_for(&mut self, root: Id, narrower: Id, cause: Cause) -> bool {
        if self[root].defined {
            self.assert(narrower, &Facts::unknown(self[narrower].ty.width()));
        }
        let link = self.add(Op::Freeze, self[root].ty, &[narrower]);
        self.union(root, link, cause)
    }

    /// Notes that a class is not poison and has these facts. True if that is news.
    pub fn assert(&mut self, id: Id, facts: &Facts) -> bool {
        let class = &self[id];
        if class.constant == Some(Constant::POISON) {
            self.report(Conflict::Poison);
            return false;
        }
        let Some(facts) = class.facts.meet(facts) else {
            self.report(Conflict::Values);
            return false;
        };
        let tighter = facts != class.facts;
        if !tighter && class.defined {
            return false;
        }
        let id = self.find(id);
        let class = &mut self.egraph.analysis.classes[usize::from(id)];
        (class.facts, class.defined, class.asserted) = (facts, true, class.asserted || tighter);
        self.egraph.set_analysis_data(id, Place::Stored(id));
        self.changes += 1;
        true
    }

    /// Restores congruence, which here includes commutation.
    pub fn rebuild(&mut self) {
        if self.rebuilt_at == (self.changes, self.id_count()) {
            return;
        }
        self.egraph.analysis.remakes = 0;
        loop {
            STOPPED_CLOCK.with(|clock| quanta::with_clock(clock, || self.egraph.rebuild()));
            let is_unsorted = |node: &&ENode| node.op.is_commutative() && node.children[0] > node.children[1];
            let unsorted = self
                .classes()
                .flat_map(|id| self.nodes(id).iter().filter(is_unsorted).map(move |node| (id, node)));
            let sorted: Vec<(Id, ENode)> = unsorted.map(|(id, node)| (id, node.clone().sorted())).collect();
            let mut merged = false;
            for (id, node) in sorted {
                let commuted = self.egraph.add(node);
                merged |= self.union(id, commuted, Cause::Commutation);
            }
            if !merged {
                break;
            }
        }
        if self.promised.keys().any(|node| node.any(|child| self.find(child) != child)) {
            for (node, flags) in std::mem::take(&mut self.promised) {
                let node = self.canonical(node);
                *self.promised.entry(node).or_default() |= flags;
            }
        }
        self.rebuilt_at = (self.changes, self.id_count());
    }

    /// Adds the normal form of each node one of whose operands has become a constant.
    pub fn renormalize(&mut self) {
        let may_change = |node: &&ENode| match node.op {
            Op::Icmp(Pred::Ule | Pred::Sle) => node.any(|child| self[child].constant.is_some()),
            Op::Sub => self[node.children[1]].constant.is_some(),
            Op::Gep => {
                self[node.children[1]].constant.is_some()
                    && !self.int(node.children[2]).is_some_and(Int::is_one)
            }
            _ => false,
        };
        let nodes = self
            .classes()
            .flat_map(|id| self.nodes(id).iter().filter(may_change).map(move |node| (id, node.clone())));
        for (id, node) in nodes.collect::<Vec<_>>() {
            let normal = self.add_promised(node.op, self.promised(&node), node.ty, &node.children);
            self.union(id, normal, Cause::Facts);
        }
    }

    /// The class of the negation of an `i1` compare, if the graph has it.
    pub fn inverse_compare(&self, node: &ENode) -> Option<Id> {
        let (Op::Icmp(pred), &[a, b]) = (node.op, &node.children[..]) else { return None };
        if pred.is_equality() {
            return self.lookup(Op::Icmp(pred.inverse()), node.ty, &[a, b]);
        }
        // `x < C` is the negation of `C - 1 < x`.
        let moved = |id: Id, step: i128| {
            let ty = self[id].ty;
            let constant = self[id].constant.as_ref().filter(|_| ty.is_int())?;
            let bottom = if pred.is_signed() { Int::signed_min(ty.width()) } else { Int::zero(ty.width()) };
            let end = if step < 0 { bottom } else { bottom.not() };
            let moved = constant
                .all(|int| *int != end)
                .then(|| constant.map(|int| int.add(&Int::signed(ty.width(), step))))?;
            self.lookup_constant(ty, &moved)
        };
        let strict = || {
            moved(b, -1).map(|b| [b, a]).or_else(|| moved(a, 1).map(|a| [b, a])).filter(|_| pred.is_strict())
        };
        self.lookup(Op::Icmp(pred.inverse().swapped()), node.ty, &[b, a])
            .or_else(|| self.lookup(node.op, node.ty, &strict()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_stop_creeping_in_a_class_that_holds_a_term_of_itself() {
        let (mut graph, ty) = (Graph::default(), Type::int(64));
        let (x, one) = (graph.leaf(ty, 0), graph.constant(ty, Int::new(64, 1)));
        let next = graph.add(Op::Add, ty, &[x, one]);
        graph.assert(x, &Facts { umin: 1, umax: 1 << 62, smin: 1, smax: 1 << 62, ..Facts::unknown(64) });
        graph.union(x, next, Cause::Facts);
        graph.rebuild();
        assert!((2..1 << 20).contains(&graph[x].facts.umin));
    }
}
