//! The conditions in force at a point. They enter and leave as a walk of the dominator tree goes, and
//! are filed under the values that they mention, so that a region sees only its own.

use smallvec::SmallVec;

use crate::analysis::conditions::{self, EdgeTest};
use crate::ir::{BlockId, Cfg, Flags, Function, Op, Pred, Role, ValueId};

/// How far below a condition a value still counts as mentioned.
const MENTION_DEPTH: usize = 3;
const MAX_MENTIONS: usize = 12;
/// The cases that one switch may contribute.
const MAX_PARTS: usize = 16;

pub type Compare = (Pred, ValueId, ValueId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Tested(ValueId, bool),
    /// From a select, and so about one reading of each undef.
    Selected(ValueId, bool),
    Case(Compare),
    /// It holds on every edge into a dominating block.
    Agreed(Compare),
    /// So does `value & mask pred bound`.
    Bounded {
        value: ValueId,
        mask: u64,
        pred: Pred,
        bound: u64,
    },
    /// A `noundef` use has run, so the value's flags hold.
    Defined(ValueId),
    /// It holds on each entry to a block, unless an operand is poison. The first is a phi of that block.
    Invariant(Compare),
    /// Unless one is poison, two phis of a loop's header have moved equally far from their starts, modulo their width.
    Lockstep {
        phi: ValueId,
        start: ValueId,
        other: ValueId,
        other_start: ValueId,
        is_opposite: bool,
    },
    /// The first operand of the fact is the phi. The premise also needs `aligned` low zero bits in both its operands.
    Induction {
        premise: Option<Compare>,
        aligned: u32,
        fact: Compare,
    },
}

impl Condition {
    pub fn values(&self) -> SmallVec<[ValueId; 4]> {
        match *self {
            Self::Tested(value, _)
            | Self::Selected(value, _)
            | Self::Bounded { value, .. }
            | Self::Defined(value) => smallvec::smallvec![value],
            Self::Case((_, a, b)) | Self::Agreed((_, a, b)) | Self::Invariant((_, a, b)) => {
                smallvec::smallvec![a, b]
            }
            Self::Lockstep { phi, start, other, other_start, .. } => {
                smallvec::smallvec![phi, other, start, other_start]
            }
            Self::Induction { premise, fact, .. } => {
                [fact].into_iter().chain(premise).flat_map(|(_, a, b)| [a, b]).collect()
            }
        }
    }
}

#[derive(Default)]
pub struct Conditions {
    stack: Vec<(Condition, SmallVec<[ValueId; 4]>)>,
    /// Positions in the stack, by value.
    by_value: Vec<SmallVec<[u32; 2]>>,
}

impl Conditions {
    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    pub fn get(&self, position: usize) -> Condition {
        self.stack[position].0
    }

    /// The positions of the conditions that mention a value, newest first.
    pub fn mentioning(&self, value: ValueId) -> impl Iterator<Item = usize> {
        self.by_value.get(value.index()).into_iter().flatten().rev().map(|&position| position as usize)
    }

    /// Whether a condition at `depth` or later mentions the value or something that it is made from.
    pub fn are_news_about(&self, function: &Function, value: ValueId, depth: usize) -> bool {
        depth < self.depth()
            && mentions(function, &[value])
                .iter()
                .any(|&value| self.mentioning(value).next().is_some_and(|at| at >= depth))
    }

    pub fn leave(&mut self, depth: usize) {
        for (_, mentioned) in self.stack.drain(depth..) {
            for value in mentioned {
                self.by_value[value.index()].pop();
            }
        }
    }

    pub fn push(&mut self, function: &Function, condition: Condition) {
        let mentioned = mentions(function, &condition.values());
        self.by_value.resize(self.by_value.len().max(function.value_count()), SmallVec::new());
        for value in &mentioned {
            self.by_value[value.index()].push(self.stack.len() as u32);
        }
        self.stack.push((condition, mentioned));
    }

    /// Splits a true conjunction or a false disjunction into its parts.
    pub fn push_test(
        &mut self,
        function: &Function,
        test: ValueId,
        outcome: bool,
        kind: fn(ValueId, bool) -> Condition,
    ) {
        for (part, outcome) in conditions::parts(function, test, outcome) {
            self.push(function, kind(part, outcome));
        }
    }

    /// What getting past an instruction shows.
    pub fn push_passed(&mut self, function: &Function, id: ValueId) {
        if let (Op::Assume, &[test]) = (function[id].op, function[id].operands()) {
            return self.push_test(function, test, true, Condition::Tested);
        }
        if let Some(pointer) = accessed_pointer(function, id) {
            self.push(
                function,
                Condition::Bounded { value: pointer, mask: u64::MAX, pred: Pred::Ne, bound: 0 },
            );
        }
        for operand in function[id].required_operands() {
            let value = &function[operand];
            if value.op.is_lanewise()
                && value.ty.is_int()
                && !value.ty.is_vector()
                && value.flags.intersects(Flags::NUW | Flags::NSW | Flags::EXACT)
            {
                self.push(function, Condition::Defined(operand));
            }
        }
    }

    /// What taking an edge shows.
    pub fn push_edge(&mut self, function: &Function, from: BlockId, to: BlockId) {
        let is_open = |tested: ValueId| function[tested].constant().is_none();
        let number = |case: &&ValueId| function[**case].as_int();
        let (tested, compares): (ValueId, SmallVec<[(Pred, ValueId); 2]>) =
            match conditions::of_edge(function, from, to) {
                Some(EdgeTest::Outcome(test, outcome)) => {
                    return self.push_test(function, test, outcome, Condition::Tested);
                }
                Some(EdgeTest::NoneOf(tested, cases)) if is_open(tested) => {
                    (tested, cases.into_iter().take(MAX_PARTS).map(|case| (Pred::Ne, case)).collect())
                }
                Some(EdgeTest::OneOf(tested, cases)) if is_open(tested) => {
                    match (cases.iter().min_by_key(number), cases.iter().max_by_key(number)) {
                        (Some(&least), Some(&greatest)) if least != greatest => {
                            (tested, smallvec::smallvec![(Pred::Uge, least), (Pred::Ule, greatest)])
                        }
                        (only, _) => (tested, only.map(|&only| (Pred::Eq, only)).into_iter().collect()),
                    }
                }
                _ => return,
            };
        compares
            .into_iter()
            .for_each(|(pred, case)| self.push(function, Condition::Case((pred, tested, case))));
    }

    /// What holds on entering a block, beyond what held at the end of its immediate dominator.
    pub fn push_entry(&mut self, function: &Function, cfg: &Cfg, block: BlockId) {
        let mut entering = cfg.entering(function, block);
        if let Some(from) = entering.next()
            && entering.all(|other| other == from)
        {
            self.push_edge(function, from, block);
        }
        if cfg.innermost_loop(block) == Some(block) {
            for phi in function.phis(block) {
                super::induction::facts(function, cfg, phi)
                    .into_iter()
                    .for_each(|fact| self.push(function, fact));
            }
        }
    }
}

/// The pointer that a load or store shows not to be null, if something asks that.
fn accessed_pointer(function: &Function, access: ValueId) -> Option<ValueId> {
    let mut pointer = *function[access]
        .operands()
        .last()
        .filter(|_| matches!(function[access].attributes.role, Role::Load | Role::Store))?;
    if function[pointer].op == Op::Gep && function[pointer].flags.contains(Flags::INBOUNDS) {
        pointer = function[pointer].operands()[0];
    }
    let is_null_test = |user: ValueId| {
        matches!(function[user].op, Op::Icmp(_)) && function[function[user].operands()[1]].op == Op::Constant
    };
    let ty = function[pointer].ty;
    (function.forbids_null(ty)
        && ty.width() <= u64::BITS
        && function.users(pointer).take(MAX_PARTS).any(is_null_test))
    .then_some(pointer)
}

fn mentions(function: &Function, values: &[ValueId]) -> SmallVec<[ValueId; 4]> {
    let mut found: SmallVec<[(ValueId, usize); MAX_MENTIONS]> = SmallVec::new();
    let add = |found: &mut SmallVec<[(ValueId, usize); MAX_MENTIONS]>, value: ValueId, depth: usize| {
        if function[value].op != Op::Constant
            && found.len() < MAX_MENTIONS
            && found.iter().all(|(known, _)| *known != value)
        {
            found.push((value, depth));
        }
    };
    values.iter().for_each(|&value| add(&mut found, value, 0));
    let mut next = 0;
    while let Some(&(value, depth)) = found.get(next) {
        next += 1;
        if depth < MENTION_DEPTH {
            super::lanewise_operands(function, value)
                .iter()
                .for_each(|&operand| add(&mut found, operand, depth + 1));
        }
    }
    found.into_iter().map(|(value, _)| value).collect()
}
