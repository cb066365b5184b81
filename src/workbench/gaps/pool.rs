//! Small expressions that share their parts, each with its values on a few inputs.

use rand::{Rng, SeedableRng};
use smallvec::SmallVec;

use crate::ir::evaluate::{Instruction, Value};
use crate::ir::{Expression, Int, Node, NodeId};

pub const WIDTH: u32 = 8;
pub const VARIABLES: usize = 3;
/// The inputs on which every expression keeps its values, and those that then test a likely pair.
pub const SAMPLES: usize = 48;
const FURTHER_SAMPLES: usize = 4000;

#[derive(Clone)]
pub struct Entry {
    /// Its operands are entries, and its inputs variables.
    pub node: Node,
    /// The operations under it, each once.
    pub parts: SmallVec<[NodeId; 3]>,
    pub has_constant: bool,
    pub values: [Option<u16>; SAMPLES],
}

impl Entry {
    pub fn size(&self) -> usize {
        self.parts.len() + usize::from(self.node.op().is_some())
    }
}

pub struct Pool {
    pub entries: Vec<Entry>,
    inputs: Vec<[u128; VARIABLES]>,
}

impl Pool {
    pub fn new() -> Self {
        let mut random = rand_pcg::Pcg32::seed_from_u64(0);
        let mut draw = || {
            let mut input = [0; VARIABLES];
            for position in 0..VARIABLES {
                // Shifts need small amounts, and compares need operands that are equal or nearly so.
                input[position] = match random.random_range(0..8) {
                    0..3 => random.random_range(0..WIDTH.into()),
                    3 => (random.random_range(0..2) << (WIDTH - 1)) + random.random_range(254..258),
                    4 => input[random.random_range(0..=position)] + random.random_range(255..258),
                    _ => random.random(),
                } % (1 << WIDTH);
            }
            input
        };
        Self { entries: Vec::new(), inputs: (0..SAMPLES + FURTHER_SAMPLES).map(|_| draw()).collect() }
    }

    pub fn entry(&self, node: Node) -> Entry {
        let has_constant =
            node.constant().is_some() || node.operands().iter().any(|&id| self.entries[id].has_constant);
        let values = std::array::from_fn(|sample| {
            let kept = |id: NodeId| self.entries[id].values[sample].map(u128::from);
            self.evaluate(&node, sample, kept).map(|bits| bits as u16)
        });
        Entry { parts: self.parts(node.operands()), node, has_constant, values }
    }

    /// The operations in and under the operands.
    pub fn parts(&self, operands: &[NodeId]) -> SmallVec<[NodeId; 3]> {
        let inner = operands.iter().copied().filter(|&id| self.entries[id].size() > 0);
        let mut parts: SmallVec<[NodeId; 3]> =
            inner.flat_map(|id| self.entries[id].parts.iter().copied().chain([id])).collect();
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    fn evaluate(&self, node: &Node, sample: usize, operand: impl Fn(NodeId) -> Value) -> Value {
        match *node {
            Node::Input(_, number) => Some(self.inputs[sample][number]),
            Node::Constant(_, ref constant) => constant.as_int().and_then(Int::to_u128),
            Node::Apply { op, ty, flags, ref operands } => {
                let width = self.entries[operands[0]].node.ty().width();
                let values: SmallVec<[Value; 3]> = operands.iter().map(|&id| operand(id)).collect();
                Instruction { op, flags, ty, width }.run(&values)
            }
        }
    }

    fn value(&self, entry: &Entry, sample: usize) -> Value {
        self.evaluate(&entry.node, sample, |id| self.value(&self.entries[id], sample))
    }

    /// By sample, whether a condition holds.
    pub fn passing(&self, condition: &Expression) -> Vec<bool> {
        self.inputs.iter().map(|input| condition.run(|variable| Some(input[variable])) == Some(1)).collect()
    }

    /// Whether `target` equals `source` on each input that matters and on which that is not poison.
    pub fn seems_to_refine(&self, source: &Entry, target: &Entry, matters: impl Fn(usize) -> bool) -> bool {
        let agrees = |sample: usize| match source.values.get(sample) {
            Some(old) => old.is_none() || *old == target.values[sample],
            None => self.value(source, sample).is_none_or(|bits| self.value(target, sample) == Some(bits)),
        };
        source.node.ty() == target.node.ty()
            && (0..self.inputs.len()).filter(|&sample| matters(sample)).all(agrees)
    }

    /// Whether the variables first appear in their own order. Every other expression is a renaming of such a one.
    pub fn is_named_in_order(&self, node: &Node, named: &mut usize) -> bool {
        match node.input() {
            Some(number) => {
                *named += usize::from(number == *named);
                number < *named
            }
            None => node.operands().iter().all(|&id| self.is_named_in_order(&self.entries[id].node, named)),
        }
    }

    /// An entry, which need not be in the pool, by itself.
    pub fn expression(&self, entry: &Entry) -> Expression {
        Expression::copy_of(self.entries.len(), |id| &self.entries.get(id).unwrap_or(entry).node)
    }
}
