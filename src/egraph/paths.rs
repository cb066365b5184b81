//! The chains of operations that lead down the patterns of the rules that move lanes or access memory.
//!
//! Most instructions have a load somewhere under them, and few can match such a rule. An exact region holds only what
//! lies along these chains, and none is made unless one of them is there in full.

use crate::hash::HashMap;
use crate::ir::{Function, Op, Pred, ValueId};
use crate::rules::{Head, Kind, RuleSet, Term, needed_head};

/// A chain of operations from a pattern's root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(u32);

#[derive(Default)]
pub struct Paths {
    /// With whether a pattern has its lowest crossing operation there.
    steps: HashMap<(Path, Op), (Path, bool)>,
    /// The heads of the values in patterns that are one store, and two.
    stored: [u64; 2],
}

/// One operation for those that the e-graph may respell as each other.
fn representative(op: Op) -> Op {
    match op {
        Op::Icmp(_) => Op::Icmp(Pred::Eq),
        Op::Sub => Op::Add,
        _ if op.as_instruction() == Op::BitCast => Op::BitCast,
        _ => op.generic(),
    }
}

impl Paths {
    pub fn new(rules: &RuleSet) -> Self {
        let mut paths = Self::default();
        for (number, _) in rules.outlines().iter().enumerate().filter(|(_, outline)| outline.is_crossing) {
            let rule = rules.rule(number);
            paths.add(Path::default(), &rule.pattern);
            for store in rule.pattern.stores() {
                paths.stored[rule.pattern.stores().count() - 1] |=
                    needed_head(rule, &store.operands[3]).bit();
            }
        }
        paths
    }

    /// Returns whether the term holds a crossing operation.
    fn add(&mut self, above: Path, term: &Term) -> bool {
        let op = match term.kind {
            Kind::Apply(op, _) => representative(op),
            Kind::InRange | Kind::HasBits { .. } => Op::Icmp(Pred::Eq),
            Kind::Phi => Op::Phi,
            _ => return term.operands.first().is_some_and(|inner| self.add(above, inner)),
        };
        let new = Path(self.steps.len() as u32 + 1);
        let path = self.steps.entry((above, op)).or_insert((new, false)).0;
        let crosses_below = term.operands.iter().filter(|operand| self.add(path, operand)).count() > 0;
        self.steps.entry((above, op)).and_modify(|step| step.1 |= op.is_crossing() && !crosses_below);
        crosses_below || op.is_crossing()
    }

    /// Whether a store's value could fit a pattern that is one store, or else one of two.
    pub fn may_store(&self, function: &Function, store: ValueId, is_of_two: bool) -> bool {
        let head = match function[function[store].operands()[0]].op {
            Op::Constant => Head::CONSTANT.bit(),
            // The e-graph may respell these.
            op if representative(op) != op || matches!(op, Op::Icmp(Pred::Eq)) => u64::MAX,
            op => Head::of_op(op).bit(),
        };
        self.stored[usize::from(is_of_two)] & (head | Head::ANY.bit()) != 0
    }

    /// The longer path, if some pattern has it, and whether it is then complete.
    pub fn step(&self, above: Path, op: Op) -> Option<(Path, bool)> {
        self.steps.get(&(above, representative(op))).copied()
    }
}
