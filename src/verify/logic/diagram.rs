//! Decides a formula with a binary decision diagram.
//!
//! Sums, compares, selects and bitwise operations pass only a carry from one bit to the next. If the
//! operands' bits are interleaved, their diagrams grow with the width and not exponentially, so 128 bits
//! are as tractable as 8. A rule needs thousands of small diagrams, and one operation on a badly aligned
//! formula can run for hours. So the work is counted inside each operation, and nothing is collected.

use std::cmp::Reverse;

use super::circuit::{Circuit, Gate};
use super::term::{Model, Node, Term, Terms};
use crate::hash::HashMap;
use crate::ir::semantics::Algebra;
use crate::ir::{Int, Op};

/// Twice a node's number, plus one if its function is inverted.
type Edge = u32;
const FALSE: Edge = 0;
const TRUE: Edge = 1;
/// Operations recurse once for each input bit.
const MAX_INPUT_BITS: usize = 4096;
const MIN_CACHE_SLOTS: usize = 1 << 9;

/// The low edge is never inverted, which makes equal functions one edge.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decision {
    level: u32,
    low: Edge,
    high: Edge,
}

pub struct Diagram {
    nodes: Vec<Decision>,
    known: HashMap<Decision, Edge>,
    /// Recent results by their operands, which are in descending order for `xor`.
    cache: Vec<[Edge; 3]>,
    /// The variable and the bit at each level.
    bits: Vec<(Term, u32)>,
    root: Edge,
    work_left: u64,
}

impl Diagram {
    /// Takes its steps from `work`. `None` if that runs out.
    pub fn new(terms: &Terms, goal: Term, work: &mut u64) -> Option<Self> {
        let circuit = Circuit::new(terms, goal)?;
        let mut diagram = Self {
            nodes: vec![Decision { level: u32::MAX, low: FALSE, high: FALSE }],
            known: HashMap::default(),
            cache: vec![[FALSE; 3]; MIN_CACHE_SLOTS],
            bits: Vec::new(),
            root: circuit.output,
            work_left: work.saturating_sub(circuit.gates.len() as u64),
        };
        let root = diagram.build(terms, goal, &circuit);
        *work = diagram.work_left;
        Some(Self { root: root?, ..diagram })
    }

    fn build(&mut self, terms: &Terms, goal: Term, circuit: &Circuit) -> Option<Edge> {
        if circuit.output <= TRUE {
            return Some(circuit.output);
        }
        let offsets = alignment(terms, goal);
        let mut bits: Vec<(Reverse<i64>, Term, u32, usize)> = Vec::new();
        for input in &circuit.inputs {
            // With the high bits first, each carry's diagram is a part of the next one's.
            let offset = if input.width == 1 { i64::MAX } else { offsets[&input.variable] };
            let place = |bit: usize| {
                (Reverse(offset + bit as i64), input.variable, bit as u32, input.first_gate + bit)
            };
            bits.extend((0..input.width).map(place));
        }
        if bits.len() > MAX_INPUT_BITS {
            return None;
        }
        bits.sort_unstable();
        let mut edges = vec![FALSE; circuit.gates.len()];
        for (level, (_, variable, bit, gate)) in (0..).zip(bits) {
            edges[gate] = self.decision(level, FALSE, TRUE);
            self.bits.push((variable, bit));
        }
        let read = |edges: &[Edge], wire: u32| edges[wire as usize / 2] ^ (wire & 1);
        for (index, live) in circuit.live().into_iter().enumerate() {
            edges[index] = match circuit.gates[index] {
                Gate::And(a, b) if live => self.and(read(&edges, a), read(&edges, b))?,
                Gate::Xor(a, b) if live => self.xor(read(&edges, a), read(&edges, b))?,
                _ => continue,
            };
        }
        Some(read(&edges, circuit.output))
    }

    fn decision(&mut self, level: u32, low: Edge, high: Edge) -> Edge {
        if low == high {
            return low;
        }
        let inverted = low & 1;
        let node = Decision { level, low: low ^ inverted, high: high ^ inverted };
        let edge = *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            (self.nodes.len() as Edge - 1) * 2
        });
        if self.nodes.len() > self.cache.len() {
            self.cache = vec![[FALSE; 3]; self.cache.len() * 4];
        }
        edge ^ inverted
    }

    fn and(&mut self, a: Edge, b: Edge) -> Option<Edge> {
        match (a.min(b), a.max(b)) {
            (FALSE, _) => Some(FALSE),
            (TRUE, other) => Some(other),
            _ if a == b => Some(a),
            _ if a == b ^ 1 => Some(FALSE),
            (a, b) => self.expand(a, b, Self::and),
        }
    }

    fn xor(&mut self, a: Edge, b: Edge) -> Option<Edge> {
        if a <= TRUE || b <= TRUE || a ^ b <= TRUE {
            return Some(a ^ b);
        }
        Some(self.expand(a.max(b) & !1, a.min(b) & !1, Self::xor)? ^ ((a ^ b) & 1))
    }

    fn expand(
        &mut self,
        a: Edge,
        b: Edge,
        operation: fn(&mut Self, Edge, Edge) -> Option<Edge>,
    ) -> Option<Edge> {
        let hash = (u64::from(a) << 32 | u64::from(b)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = |slots: usize| (hash >> (64 - slots.ilog2())) as usize;
        let [first, second, result] = self.cache[slot(self.cache.len())];
        if (first, second) == (a, b) {
            return Some(result);
        }
        self.work_left = self.work_left.checked_sub(1)?;
        let level = self.nodes[a as usize / 2].level.min(self.nodes[b as usize / 2].level);
        let ([a_low, a_high], [b_low, b_high]) = (self.branches(a, level), self.branches(b, level));
        let (low, high) = (operation(self, a_low, b_low)?, operation(self, a_high, b_high)?);
        let result = self.decision(level, low, high);
        let slot = slot(self.cache.len());
        self.cache[slot] = [a, b, result];
        Some(result)
    }

    /// The function with the bit at `level` clear, and with it set.
    fn branches(&self, edge: Edge, level: u32) -> [Edge; 2] {
        let node = self.nodes[edge as usize / 2];
        if node.level == level { [node.low ^ (edge & 1), node.high ^ (edge & 1)] } else { [edge; 2] }
    }

    /// The inputs that make the formula true, small numbers first. They cover every variable in it,
    /// unless the formula is always true.
    pub fn models<'a>(&'a self, terms: &'a Terms) -> impl Iterator<Item = Model> + 'a {
        let mut pending = vec![(self.root, 0, Model::default())];
        std::iter::from_fn(move || {
            loop {
                let (edge, level, model) = pending.pop().filter(|&(edge, ..)| edge != FALSE)?;
                let Some(&(variable, bit)) = self.bits.get(level as usize) else { return Some(model) };
                let [low, high] = self.branches(edge, level);
                if high != FALSE {
                    let (mut model, width) = (model.clone(), terms.width(&variable));
                    let value = model.entry(variable).or_insert(Int::zero(width));
                    *value = value.or(&Int::new(width, 1).shl(bit));
                    pending.push((high, level + 1, model));
                }
                if low != FALSE {
                    pending.push((low, level + 1, model));
                }
            }
        })
    }

    pub fn is_always_true(&self) -> bool {
        self.root == TRUE
    }
}

/// For each term, the place of its lowest bit, such that bits which meet in an operation share a place.
fn alignment(terms: &Terms, goal: Term) -> HashMap<Term, i64> {
    let cone = terms.cone(&[goal]);
    let mut neighbours: HashMap<Term, Vec<(Term, i64)>> = HashMap::default();
    let mut align = |a: Term, b: Term, distance: i64| {
        if [a, b].iter().all(|&term| terms.as_int(term).is_none() && terms.width(&term) > 1) {
            neighbours.entry(a).or_default().push((b, distance));
            neighbours.entry(b).or_default().push((a, -distance));
        }
    };
    for &term in &cone {
        match *terms.node(term) {
            Node::Binary(op, a, b) => {
                let places = terms.as_int(b).map_or(0, |by| match op {
                    Op::Shl => i64::from(by.saturating_u32()),
                    Op::LShr | Op::AShr => -i64::from(by.saturating_u32()),
                    Op::Mul => i64::from(by.trailing_zeros()),
                    Op::UDiv | Op::SDiv => -i64::from(by.trailing_zeros()),
                    _ => 0,
                });
                align(term, a, places);
                align(term, b, 0);
            }
            Node::Choose(_, a, b) => [a, b].into_iter().for_each(|arm| align(term, arm, 0)),
            Node::Compare(_, a, b) => align(a, b, 0),
            Node::Resize { of, .. } => align(term, of, 0),
            Node::Constant(_) | Node::Variable { .. } | Node::Unary(..) => {}
        }
    }
    let mut offsets = HashMap::default();
    for &start in &cone {
        let mut pending = std::collections::VecDeque::from([(start, 0)]);
        while let Some((term, offset)) = pending.pop_front() {
            if let std::collections::hash_map::Entry::Vacant(entry) = offsets.entry(term) {
                entry.insert(offset);
                let next = neighbours.get(&term).into_iter().flatten();
                pending.extend(next.map(|&(other, distance)| (other, offset + distance)));
            }
        }
    }
    offsets
}
