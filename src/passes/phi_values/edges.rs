//! What branches and switches say about values on an edge.
//!
//! To branch on poison or undef is undefined behaviour, so a value that an edge pins down is neither.

use smallvec::SmallVec;

use super::reaches;
use crate::analysis::conditions::{self, EdgeTest};
use crate::ir::{BlockId, Constant, Flags, Function, Int, Op, Pred, ValueId};
use crate::passes::Editor;

/// How many dominators up the branches are read.
const MAX_GUARDS: usize = 8;
const MAX_EQUALITIES: usize = 12;
/// How many operations deep a value is evaluated.
const MAX_DEPTH: u32 = 2;

/// Values and the integers that they equal.
pub type Tests = SmallVec<[(ValueId, Int); 4]>;

/// The condition of the terminator of `from`, and its value when that leads to `to`.
pub fn test_of_edge(function: &Function, from: BlockId, to: BlockId) -> Option<(ValueId, Int)> {
    match conditions::of_edge(function, from, to)? {
        EdgeTest::Outcome(test, outcome) => Some((test, Int::from_bool(outcome))),
        EdgeTest::OneOf(tested, cases) if cases.len() == 1 => {
            Some((tested, function[cases[0]].as_int()?.clone()))
        }
        _ => None,
    }
}

/// Adds the tests that every path from `top` to `block` passes.
pub fn tests_between(editor: &Editor, top: BlockId, mut block: BlockId, tests: &mut Tests) {
    for _ in 0..MAX_GUARDS {
        let Some(parent) = editor.cfg.immediate_dominator(block).filter(|_| block != top) else { return };
        if editor.function[block].predecessors.len() == 1 {
            tests.extend(test_of_edge(&editor.function, parent, block));
        }
        block = parent;
    }
}

/// What holds as control leaves along one edge.
#[derive(Default)]
pub struct Edge {
    /// No execution takes it.
    pub is_dead: bool,
    pub tests: Tests,
    equal: SmallVec<[[ValueId; 2]; 1]>,
}

impl Edge {
    fn new(function: &Function, tests: Tests) -> Self {
        let mut edge = Self { tests, ..Self::default() };
        let mut next = 0;
        while next < edge.tests.len().min(MAX_EQUALITIES) {
            let (id, int) = edge.tests[next].clone();
            edge.is_dead |= function[id].as_int().is_some_and(|own| *own != int);
            if function[id].ty.is_bool() {
                edge.take_apart(function, id, int.is_one());
            }
            next += 1;
        }
        edge
    }

    fn take_apart(&mut self, function: &Function, condition: ValueId, truth: bool) {
        let halves = conditions::halves(function, condition, truth);
        self.tests.extend(halves.into_iter().map(|(half, truth)| (half, Int::from_bool(truth))));
        match (function[condition].op, function[condition].operands(), truth) {
            // Pointers with one address may still belong to different objects.
            (Op::Icmp(Pred::Eq), &[a, b], true) | (Op::Icmp(Pred::Ne), &[a, b], false)
                if function[a].ty.is_int() =>
            {
                match (function[a].as_int(), function[b].as_int()) {
                    (_, Some(int)) => self.tests.push((a, int.clone())),
                    (Some(int), _) => self.tests.push((b, int.clone())),
                    _ => self.equal.push([a, b]),
                }
            }
            (Op::Icmp(Pred::Ugt | Pred::Ult), &[a, b], _) => {
                // `a > 0` failing and `a < 1` holding both leave only zero.
                let is_less = function[condition].op == Op::Icmp(Pred::Ult);
                let bound = function[b].as_int().filter(|_| function[a].ty.is_int() && is_less == truth);
                if let Some(bound) =
                    bound.filter(|bound| if is_less { bound.is_one() } else { bound.is_zero() })
                {
                    self.tests.push((a, Int::zero(bound.width())));
                }
            }
            _ => {}
        }
    }

    pub fn int(&self, function: &Function, id: ValueId) -> Option<Int> {
        self.int_within(function, id, MAX_DEPTH)
    }

    fn int_within(&self, function: &Function, id: ValueId, depth: u32) -> Option<Int> {
        if let Some(constant) = function[id].constant() {
            return constant.as_int().cloned();
        }
        if let Some((_, int)) = self.tests.iter().find(|test| test.0 == id) {
            return Some(int.clone());
        }
        let depth = depth.checked_sub(1).filter(|_| !self.tests.is_empty())?;
        evaluate(function, id, |operand| self.int_within(function, operand, depth))
    }

    pub fn are_equal(&self, function: &Function, a: ValueId, b: ValueId) -> bool {
        a == b
            || self.equal.iter().any(|&pair| pair == [a, b] || pair == [b, a])
            || self.int(function, a).is_some_and(|int| Some(int) == self.int(function, b))
    }
}

/// The value of a lane-wise instruction whose operands are all known, unless that is poison.
fn evaluate(function: &Function, id: ValueId, operand: impl Fn(ValueId) -> Option<Int>) -> Option<Int> {
    let value = &function[id];
    if !value.op.is_lanewise() || value.flags.contains(Flags::ANNOTATED) {
        return None;
    }
    let constants: SmallVec<[Constant; 3]> =
        value.operands().iter().map(|&each| operand(each).map(Constant::from)).collect::<Option<_>>()?;
    let constants: SmallVec<[&Constant; 3]> = constants.iter().collect();
    Constant::fold(value.op, value.flags, value.ty, &constants)?.as_int().cloned()
}

/// A block with phis, and the edges into it in the order of their arms.
pub struct Join {
    pub block: BlockId,
    pub edges: Vec<Edge>,
}

impl Join {
    pub fn new(editor: &Editor, block: BlockId) -> Self {
        let (function, cfg) = (&*editor.function, editor.cfg);
        let top = cfg.immediate_dominator(block).unwrap_or(block);
        let edge = |&from: &BlockId| {
            if !cfg.is_reachable(from) {
                return Edge { is_dead: true, ..Edge::default() };
            }
            let mut tests: Tests = test_of_edge(function, from, block).into_iter().collect();
            tests_between(editor, top, from, &mut tests);
            Edge::new(function, tests)
        };
        Self { block, edges: function[block].predecessors.iter().map(edge).collect() }
    }

    /// The value of `id` from when the block is entered by edge `at` until it is entered again.
    pub fn int_after(&self, editor: &Editor, at: usize, id: ValueId) -> Option<Int> {
        self.int_after_within(editor, at, id, MAX_DEPTH)
    }

    fn int_after_within(&self, editor: &Editor, at: usize, id: ValueId, depth: u32) -> Option<Int> {
        let function = &*editor.function;
        if function[id].op == Op::Phi && function[id].block() == Some(self.block) {
            return self.edges[at].int(function, function[id].operands()[at]);
        }
        if reaches(editor, id, self.block) {
            return self.edges[at].int(function, id);
        }
        let depth = depth.checked_sub(1)?;
        evaluate(function, id, |operand| self.int_after_within(editor, at, operand, depth))
    }
}

/// An operand of the only user of a phi, by position, with its value on each of that phi's edges that pins it down.
pub fn operand_on_edges(editor: &Editor, user: ValueId) -> Option<(usize, Vec<Option<Int>>)> {
    let (function, operands) = (&*editor.function, editor.function[user].operands());
    let phi = operands.iter().find(|&&id| function[id].op == Op::Phi && function[id].use_count() == 1)?;
    let (block, mut join) = (function.block_of(*phi), None);
    operands.iter().enumerate().find_map(|(position, &id)| {
        let is_open =
            function[id].ty.is_int() && !function[id].ty.is_vector() && function[id].op != Op::Constant;
        let join = (is_open && reaches(editor, id, block))
            .then(|| join.get_or_insert_with(|| Join::new(editor, block)))?;
        let ints: Vec<Option<Int>> = join.edges.iter().map(|edge| edge.int(function, id)).collect();
        ints.iter().any(Option::is_some).then_some((position, ints))
    })
}
