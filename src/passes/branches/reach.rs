//! Which edges can be taken, and which values are constant on those alone: Wegman and Zadeck's sparse conditional
//! constant propagation. It settles in one pass a chain of branches of which each decides the next.

use smallvec::SmallVec;

use crate::hash::HashSet;
use crate::ir::{BlockId, Constant, Flags, Function, Int, Op, ValueId};

/// A phi with more arms is taken to vary, since each of its edges would visit them all.
const MAX_ARMS: usize = 64;

#[derive(Clone, PartialEq)]
enum Known {
    Unseen,
    Constant(Int),
    Varying,
}

pub struct Reach {
    values: Vec<Known>,
    is_live: Vec<bool>,
    edges: HashSet<(BlockId, BlockId)>,
    pending: Vec<ValueId>,
}

impl Reach {
    pub fn new(function: &Function) -> Self {
        let (values, is_live) =
            (vec![Known::Unseen; function.value_count()], vec![false; function.blocks().len()]);
        let mut reach = Self { values, is_live, edges: HashSet::default(), pending: Vec::new() };
        reach.enter(function, BlockId(0));
        while let Some(id) = reach.pending.pop() {
            reach.visit(function, id);
        }
        reach
    }

    pub fn is_live(&self, block: BlockId) -> bool {
        self.is_live[block.index()]
    }

    pub fn is_taken(&self, from: BlockId, to: BlockId) -> bool {
        self.edges.contains(&(from, to))
    }

    pub fn constants(&self, function: &Function) -> Vec<(ValueId, Int)> {
        let constant = |id: ValueId| {
            if let Known::Constant(int) = &self.values[id.index()] { Some((id, int.clone())) } else { None }
        };
        function.all_instructions().filter_map(constant).collect()
    }

    fn known(&self, function: &Function, id: ValueId) -> Known {
        match function[id].as_int().filter(|_| function[id].ty.is_int()) {
            Some(int) => Known::Constant(int.clone()),
            None if function[id].op.is_pure() => self.values[id.index()].clone(),
            None => Known::Varying,
        }
    }

    fn enter(&mut self, function: &Function, block: BlockId) {
        let first = self.pending.len();
        match std::mem::replace(&mut self.is_live[block.index()], true) {
            true => self
                .pending
                .extend(function.phis(block).filter(|_| function[block].predecessors.len() <= MAX_ARMS)),
            false => self.pending.extend(function.instructions(block)),
        }
        self.pending[first..].reverse();
    }

    fn visit(&mut self, function: &Function, id: ValueId) {
        let (value, block) = (&function[id], function.block_of(id));
        if id == function.terminator(block) {
            return self.leave(function, block);
        }
        if self.values[id.index()] == Known::Varying {
            return;
        }
        let mut operands = value.operands().iter().map(|&operand| self.known(function, operand));
        let known = match value.op {
            _ if !value.ty.is_int() => Known::Varying,
            Op::Phi if value.operands().len() <= MAX_ARMS => {
                let arms = operands
                    .zip(&function[block].predecessors)
                    .filter(|(arm, from)| *arm != Known::Unseen && self.is_taken(**from, block));
                arms.map(|(arm, _)| arm)
                    .reduce(|a, b| if a == b { a } else { Known::Varying })
                    .unwrap_or(Known::Unseen)
            }
            op if op.is_lanewise() && !operands.clone().any(|operand| operand == Known::Varying) => {
                let constants = operands
                    .by_ref()
                    .map(|operand| if let Known::Constant(int) = operand { Some(int.into()) } else { None });
                let Some(constants) = constants.collect::<Option<SmallVec<[Constant; 3]>>>() else { return };
                let folded = Constant::fold(
                    op,
                    Flags::empty(),
                    value.ty,
                    &constants.iter().collect::<SmallVec<[_; 3]>>(),
                );
                folded.and_then(|folded| folded.as_int().cloned()).map_or(Known::Varying, Known::Constant)
            }
            _ => Known::Varying,
        };
        if known != self.values[id.index()] {
            self.values[id.index()] = known;
            self.pending
                .extend(function.users(id).filter(|&user| self.is_live[function.block_of(user).index()]));
        }
    }

    fn leave(&mut self, function: &Function, block: BlockId) {
        let (last, successors) = (&function[function.terminator(block)], &function[block].successors);
        let taken = match (last.op, last.operands()) {
            (Op::Branch | Op::Switch, &[condition, ref cases @ ..]) => {
                match self.known(function, condition) {
                    Known::Unseen => return,
                    Known::Constant(int) if last.op == Op::Branch => {
                        &successors[usize::from(int.is_zero())..][..1]
                    }
                    Known::Constant(int) => {
                        &successors[cases
                            .iter()
                            .position(|&case| function[case].as_int() == Some(&int))
                            .map_or(0, |case| case + 1)..][..1]
                    }
                    Known::Varying => successors,
                }
            }
            _ => successors,
        };
        for &to in taken {
            if self.edges.insert((block, to)) {
                self.enter(function, to);
            }
        }
    }
}
