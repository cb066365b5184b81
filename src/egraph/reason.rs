//! Answers questions about a graph, optionally supposing that one more condition holds.
//!
//! Every answer means "poison, or this holds".

use egg::Id;
use smallvec::SmallVec;

use super::constraints::Constraints;
use super::graph::{ENode, Graph};
use super::propagate::{operand_facts, truth};
use super::shapes::Operand;
use crate::analysis::{self, Facts};
use crate::hash::HashMap;
use crate::ir::{Flags, FloatOp, Int, Interval, Op, Pred, outcome};

/// How far a supposition is carried down, and its consequences up again.
const MAX_DEPTH: usize = 5;
const MAX_STEPS: usize = 48;

/// A compare that is known to hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Relation {
    pub pred: Pred,
    pub left: Operand,
    pub right: Operand,
}

pub struct Reasoner<'g> {
    graph: &'g Graph,
    relations: Vec<Relation>,
    /// Pairs of floats, with the ways in which they can still compare.
    orders: Vec<([Id; 2], u8)>,
    /// What the supposition adds to the classes' own facts.
    supposed: Vec<(Id, Facts)>,
    derived: HashMap<Id, Facts>,
    impossible: bool,
    /// Whether ranges and flags are worth the solver too. Guards ask about them too often for that.
    is_thorough: bool,
    /// Whether compares are worth the solver at all.
    solves: bool,
    solved: Vec<(Relation, Option<bool>)>,
    constraints: Option<Constraints<'g>>,
}

impl<'g> Reasoner<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let mut reasoner = Self::empty(graph, Vec::new());
        for id in graph.classes().filter(|&id| graph[id].asserted && graph[id].ty.is_bool()) {
            if let Some(value) = graph.int(id) {
                graph.nodes(id).iter().for_each(|node| reasoner.relate(node, value.is_one()));
            }
        }
        reasoner
    }

    pub fn for_guards(graph: &'g Graph, solves: bool) -> Self {
        Self { is_thorough: false, solves, ..Self::new(graph) }
    }

    fn empty(graph: &'g Graph, relations: Vec<Relation>) -> Self {
        Self {
            graph,
            relations,
            orders: Vec::new(),
            supposed: Vec::new(),
            derived: HashMap::default(),
            impossible: false,
            is_thorough: true,
            solves: true,
            solved: Vec::new(),
            constraints: None,
        }
    }

    pub fn supposing(&self, condition: Id, value: bool) -> Self {
        let mut reasoner = Self {
            solves: self.solves,
            orders: self.orders.clone(),
            ..Self::empty(self.graph, self.relations.clone())
        };
        let mut pending = vec![(condition, truth(value))];
        for _ in 0..MAX_STEPS {
            let Some((id, facts)) = pending.pop() else { break };
            reasoner.suppose(id, &facts, &mut pending);
        }
        reasoner
    }

    pub fn limit_hits(&self) -> u64 {
        self.constraints.as_ref().map_or(0, |constraints| constraints.limit_hits)
    }

    /// Whether the supposition, once carried up again, denies a known compare.
    pub fn denies_a_relation(&mut self) -> bool {
        self.relations.clone().iter().any(|known| {
            analysis::decide(known.pred, &self.operand_facts(&known.left), &self.operand_facts(&known.right))
                == Some(false)
        })
    }

    /// The supposition contradicts the facts, so it implies anything.
    pub fn is_impossible(&self) -> bool {
        self.impossible
    }

    fn relate(&mut self, node: &ENode, value: bool) {
        if let (Op::Float(FloatOp::Compare(outcomes), _), &[a, b]) = (node.op, &node.children[..]) {
            let outcomes = if value { outcomes } else { outcomes ^ outcome::ALL };
            self.orders.extend([([a, b], outcomes), ([b, a], outcome::swapped(outcomes))]);
        }
        if let Op::Icmp(pred) = node.op {
            let [left, right] = [0, 1].map(|position| Operand::of(self.graph, node.children[position]));
            if left != right && (left.class().is_some() || right.class().is_some()) {
                self.relations.push(Relation {
                    pred: if value { pred } else { pred.inverse() },
                    left,
                    right,
                });
            }
        }
    }

    fn stated(&self, id: Id) -> Facts {
        self.supposed
            .iter()
            .rev()
            .find(|(known, _)| *known == id)
            .map_or(self.graph[id].facts, |(_, facts)| *facts)
    }

    fn suppose(&mut self, id: Id, facts: &Facts, pending: &mut Vec<(Id, Facts)>) {
        let (graph, old) = (self.graph, self.stated(id));
        let Some(facts) = old.meet(facts) else { return self.impossible = true };
        if facts == old || graph[id].constant.is_some() {
            return;
        }
        self.supposed.push((id, facts));
        for node in graph.proper_nodes(id).filter(|node| node.op.is_lanewise()) {
            if let (true, Some(value)) = (node.ty.is_bool(), facts.as_int()) {
                self.relate(node, value.is_one());
            }
            let tell = |child: Id, facts: &Facts| {
                if self.stated(child) != *facts {
                    pending.push((child, *facts));
                }
            };
            self.impossible |=
                !operand_facts(node, graph.promised(node), &facts, |child| self.stated(child), tell);
        }
    }

    pub fn facts(&mut self, id: Id) -> Facts {
        if self.supposed.is_empty() { self.graph[id].facts } else { self.derive(id, MAX_DEPTH) }
    }

    fn derive(&mut self, id: Id, depth: usize) -> Facts {
        if let Some(facts) = self.derived.get(&id) {
            return *facts;
        }
        let (graph, mut facts) = (self.graph, self.stated(id));
        if depth == 0 || graph[id].constant.is_some() {
            return facts;
        }
        self.derived.insert(id, facts);
        for node in graph.proper_nodes(id).filter(|node| node.op.is_lanewise()) {
            if facts.as_int().is_some() {
                break;
            }
            let mut operands = SmallVec::<[Facts; 3]>::new();
            node.children.iter().for_each(|&child| operands.push(self.derive(child, depth - 1)));
            if node.children.iter().zip(&operands).any(|(&child, facts)| graph[child].facts != *facts) {
                facts = facts
                    .meet(&analysis::forward(node.op, graph.promised(node), node.ty.width(), &operands))
                    .unwrap_or(facts);
            }
            if let (Op::Icmp(pred), None) = (node.op, facts.as_int()) {
                let [a, b] = [0, 1].map(|position| Operand::of(graph, node.children[position]));
                facts = self.compare_by_relations(pred, &a, &b).map_or(facts, truth);
            }
            facts = self.compare_floats(node).map_or(facts, truth);
        }
        self.derived.insert(id, facts);
        facts
    }

    pub fn operand_facts(&mut self, operand: &Operand) -> Facts {
        match operand {
            Operand::Class(id) => self.facts(*id),
            Operand::Constant(ty, constant) => Facts::of_constant(*ty, constant),
        }
    }

    pub fn compare(&mut self, pred: Pred, a: &Operand, b: &Operand) -> Option<bool> {
        analysis::decide(pred, &self.operand_facts(a), &self.operand_facts(b))
            .or_else(|| self.compare_by_relations(pred, a, b))
    }

    /// Decides an `fcmp` by the others of the same operands.
    pub fn compare_floats(&self, node: &ENode) -> Option<bool> {
        let (Op::Float(FloatOp::Compare(wanted), _), &[a, b]) = (node.op, &node.children[..]) else {
            return None;
        };
        let by_facts =
            analysis::float::outcomes(self.graph[a].ty.format()?, &self.stated(a), &self.stated(b));
        let possible =
            self.orders.iter().filter(|known| known.0 == [a, b]).fold(by_facts, |all, known| all & known.1);
        analysis::float::decide(possible.into(), wanted.into())
    }

    /// Whether the solver's answers about two operands rest on a contradiction.
    pub fn is_contradictory(&mut self, a: &Operand, b: &Operand) -> bool {
        self.constraints.as_mut().is_some_and(|constraints| constraints.contradict_each_other(a, b))
    }

    /// Far cheaper than `compare`, which also tries to tell them apart.
    pub fn are_equal(&mut self, a: &Operand, b: &Operand) -> bool {
        if let Some(answer) = analysis::decide(Pred::Eq, &self.operand_facts(a), &self.operand_facts(b)) {
            return answer;
        }
        // A leaf on one side only must be pinned down: by an equation, or by an order that picks it.
        let classes = [a, b].into_iter().filter_map(Operand::class);
        let has = |ops: [Op; 2]| {
            classes.clone().flat_map(|id| self.graph.proper_nodes(id)).any(|node| ops.contains(&node.op))
        };
        let signed = has([Op::SMin, Op::SMax]);
        let picks = signed || has([Op::UMin, Op::UMax]);
        let pinning = self.relations.iter().filter(|known| picks || known.pred == Pred::Eq);
        let pinned =
            pinning.fold(0, |all, known| all | self.sources(&known.left) | self.sources(&known.right));
        let asked = Relation { pred: Pred::Eq, left: a.clone(), right: b.clone() };
        a == b
            || self.relations.iter().any(|known| known.implies(&asked, self.graph))
            || (pinned != 0
                && (self.sources(a) ^ self.sources(b)) & !pinned == 0
                && self.constraints().are_equal(a, b, signed))
    }

    /// Whether supposing a condition could tell anything about these leaves.
    pub fn may_bear_on(&self, condition: Id, leaves: u64) -> bool {
        let (own, linked) = (self.graph[condition].sources, self.linked());
        own & leaves != 0 || (own & linked != 0 && leaves & linked != 0)
    }

    fn compare_by_relations(&mut self, pred: Pred, a: &Operand, b: &Operand) -> Option<bool> {
        if a == b {
            return Some(pred != Pred::Ne && !pred.is_strict());
        }
        let asked = Relation { pred, left: a.clone(), right: b.clone() };
        let denied = Relation { pred: pred.inverse(), ..asked.clone() };
        for (wanted, answer) in [(&asked, true), (&denied, false)] {
            if self.relations.iter().any(|known| known.implies(wanted, self.graph)) {
                return Some(answer);
            }
        }
        let [first, second] = [a, b].map(|operand| self.sources(operand));
        let is_linked = |sources: u64| sources & self.linked() != 0;
        // Ranges already say all that there is about values that nothing relates.
        let is_worth_solving = match first.min(second) {
            0 => self.is_thorough && is_linked(first | second),
            _ => first & second != 0 || (is_linked(first) && is_linked(second)),
        };
        if !(is_worth_solving && self.solves) {
            return None;
        }
        if let Some((_, answer)) = self.solved.iter().find(|(known, _)| *known == asked) {
            return *answer;
        }
        let answer = self.constraints().compare(pred, a, b);
        self.solved.push((asked, answer));
        answer
    }

    fn sources(&self, operand: &Operand) -> u64 {
        operand.class().map_or(0, |id| self.graph[id].sources)
    }

    /// The leaves that a relation ties to another leaf, or to themselves.
    fn linked(&self) -> u64 {
        let sides =
            self.relations.iter().map(|known| (self.sources(&known.left), self.sources(&known.right)));
        sides.filter(|(a, b)| (a | b).count_ones() > 1 || a & b != 0).fold(0, |all, (a, b)| all | a | b)
    }

    fn constraints(&mut self) -> &mut Constraints<'g> {
        let linked = self.linked();
        self.constraints.get_or_insert_with(|| {
            Constraints::new(self.graph, self.relations.clone(), self.supposed.clone(), linked)
        })
    }

    /// Those of the `wanted` flags that an operation on these operands cannot break.
    pub fn proven_flags(&mut self, op: Op, width: u32, operands: &[&Operand], wanted: Flags) -> Flags {
        let mut facts = SmallVec::<[Facts; 3]>::new();
        operands.iter().for_each(|operand| facts.push(self.operand_facts(operand)));
        let mut flags = analysis::proven_flags(op, width, &facts) & wanted;
        let open = wanted - flags;

        if op == Op::Sub
            && open.contains(Flags::NUW)
            && self.compare(Pred::Ule, operands[1], operands[0]) == Some(true)
        {
            flags |= Flags::NUW;
        }
        if matches!(op, Op::Add | Op::Sub)
            && self.is_thorough
            && self.sources(operands[0]) & self.linked() != 0
        {
            for flag in [Flags::NUW, Flags::NSW]
                .into_iter()
                .filter(|&flag| (wanted - flags).contains(flag))
                .collect::<SmallVec<[_; 2]>>()
            {
                flags.set(
                    flag,
                    self.constraints().cannot_wrap(op, flag == Flags::NSW, operands[0], operands[1]),
                );
            }
        }
        if matches!(op, Op::Or | Op::Add)
            && !(wanted - flags).is_empty()
            && self.are_complementary(operands[0], operands[1])
        {
            flags = wanted & op.allowed_flags();
        }
        flags
    }

    /// Whether one is masked by a value and the other by its complement, so that they share no bit.
    fn are_complementary(&self, a: &Operand, b: &Operand) -> bool {
        let graph = self.graph;
        let Some((a, b)) = a.class().zip(b.class()) else { return false };
        let with_op = |id: Id, op: Op| graph.proper_nodes(id).filter(move |node| node.op == op);
        let masks = |id: Id| with_op(id, Op::And).flat_map(|node| node.children.iter().copied()).chain([id]);
        let negates = |not: Id, id: Id| {
            with_op(not, Op::Xor).any(|node| {
                node.children.contains(&id)
                    && node
                        .children
                        .iter()
                        .any(|&child| child != id && graph.int(child).is_some_and(Int::is_ones))
            })
        };
        masks(a).any(|first| masks(b).any(|second| negates(first, second) || negates(second, first)))
    }

    /// Those of the `wanted` flags that hold for a node of the graph.
    pub fn node_flags(&mut self, node: &ENode, wanted: Flags) -> Flags {
        let promised = self.graph.promised(node) & wanted;
        if promised == wanted {
            return promised;
        }
        let operands: SmallVec<[Operand; 3]> =
            node.children.iter().map(|&child| Operand::of(self.graph, child)).collect();
        promised
            | self.proven_flags(
                node.op,
                node.ty.width(),
                &operands.iter().collect::<SmallVec<[_; 3]>>(),
                wanted - promised,
            )
    }
}

impl Relation {
    /// Without the solver: the same operands, or ranges of one value.
    fn implies(&self, other: &Self, graph: &Graph) -> bool {
        let follows = |pred: Pred| pred.implies(other.pred);
        if (self.left == other.left && self.right == other.right && follows(self.pred))
            || (self.left == other.right && self.right == other.left && follows(self.pred.swapped()))
        {
            return true;
        }
        let known = self.ranges(graph);
        !known.is_empty()
            && other
                .ranges(graph)
                .iter()
                .any(|(id, wanted)| known.iter().any(|(same, known)| same == id && wanted.includes(known)))
    }

    /// The relation as a range of its one varying operand, and of what that adds a constant to.
    fn ranges(&self, graph: &Graph) -> SmallVec<[(Id, Interval); 2]> {
        let (id, pred, bound) = match (&self.left, &self.right) {
            (Operand::Class(id), Operand::Constant(_, bound)) => (*id, self.pred, bound),
            (Operand::Constant(_, bound), Operand::Class(id)) => (*id, self.pred.swapped(), bound),
            _ => return SmallVec::new(),
        };
        let Some(interval) = bound.as_int().and_then(|bound| Interval::passing(pred, bound)) else {
            return SmallVec::new();
        };
        let mut ranges = SmallVec::new();
        for node in graph.proper_nodes(id).filter(|node| node.op == Op::Add) {
            for (base, offset) in [(node.children[0], node.children[1]), (node.children[1], node.children[0])]
            {
                ranges.extend(graph.int(offset).map(|offset| (base, interval.before_adding(offset))));
            }
        }
        ranges.push((id, interval));
        ranges
    }
}
