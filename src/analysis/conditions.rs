//! The one reader of conditions: what taking an edge shows, and what a test is made of.
//!
//! Facts, regions and steps each put the answers to their own use.

use smallvec::{SmallVec, smallvec};

use crate::ir::{BlockId, Function, Op, ValueId};

/// The parts that one tree of `and` and `or` may contribute.
const MAX_PARTS: usize = 16;
/// An edge of a switch with more cases shows nothing, since each of its edges would read them all.
const MAX_CASES: usize = 256;

pub type Cases = SmallVec<[ValueId; 2]>;

/// To branch on poison or undef is undefined behaviour, so the tested value is neither.
pub enum EdgeTest {
    Outcome(ValueId, bool),
    OneOf(ValueId, Cases),
    NoneOf(ValueId, Cases),
}

/// The condition of a block's branch or switch.
pub fn tested(function: &Function, block: BlockId) -> Option<ValueId> {
    let last = &function[function.terminator(block)];
    last.operands().first().copied().filter(|_| matches!(last.op, Op::Branch | Op::Switch))
}

pub fn of_edge(function: &Function, from: BlockId, to: BlockId) -> Option<EdgeTest> {
    let (tested, last) = (tested(function, from)?, &function[function.terminator(from)]);
    let (first, others) = function[from].successors.split_first()?;
    if last.op == Op::Branch {
        return (*first != others[0]).then_some(EdgeTest::Outcome(tested, *first == to));
    }
    let cases = (others.len() <= MAX_CASES).then(|| last.operands()[1..].iter().zip(others))?;
    let cases =
        cases.filter(|(_, target)| (**target == to) != (*first == to)).map(|(&case, _)| case).collect();
    Some(if *first == to { EdgeTest::NoneOf(tested, cases) } else { EdgeTest::OneOf(tested, cases) })
}

/// The tests that an outcome of `test` decides directly: those of a true conjunction, a false disjunction or a `not`.
pub fn halves(function: &Function, test: ValueId, outcome: bool) -> SmallVec<[(ValueId, bool); 2]> {
    let is = |id: ValueId, value: bool| function[id].as_int().is_some_and(|int| int.is_one() == value);
    match (function[test].op, function[test].operands(), outcome) {
        (Op::And, &[a, b], true) | (Op::Or, &[a, b], false) => smallvec![(a, outcome), (b, outcome)],
        (Op::Select, &[a, b, other], _) if is(other, !outcome) => smallvec![(a, true), (b, outcome)],
        (Op::Select, &[a, other, b], _) if is(other, !outcome) => smallvec![(a, false), (b, outcome)],
        (Op::Xor | Op::Add, &[a, ones], _) if is(ones, true) => smallvec![(a, !outcome)],
        _ => SmallVec::new(),
    }
}

/// The tests that are left when `halves` has split all that it can, without constants.
pub fn parts(function: &Function, test: ValueId, outcome: bool) -> SmallVec<[(ValueId, bool); 2]> {
    let (mut pending, mut parts): (SmallVec<[(ValueId, bool); 4]>, _) =
        (smallvec![(test, outcome)], SmallVec::new());
    for _ in 0..2 * MAX_PARTS {
        let Some((test, outcome)) = pending.pop() else { break };
        let halves = halves(function, test, outcome);
        parts.extend((halves.is_empty() && function[test].op != Op::Constant).then_some((test, outcome)));
        pending.extend(halves.into_iter().rev());
    }
    parts
}
