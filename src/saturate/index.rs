//! Rules by the head of their pattern, with what each needs of its operands.

use std::sync::Arc;

use super::shapes::Head;
use crate::ir::Op;
use crate::rules::{Kind, Rule, RuleSet, Term};

pub struct Entry {
    pub rule: usize,
    /// The head that each operand must have.
    pub operands: [u64; 3],
    pub costly: bool,
    /// It may fire on a class that could be poison.
    pub exact: bool,
}

pub struct RuleIndex {
    pub set: Arc<RuleSet>,
    by_head: Vec<Vec<Entry>>,
}

impl RuleIndex {
    pub fn new(set: Arc<RuleSet>) -> Self {
        let mut by_head: Vec<Vec<Entry>> = (0..Head::COUNT).map(|_| Vec::new()).collect();
        for (number, rule) in set.rules().iter().enumerate() {
            let Some(head) = Head::of_kind(rule.pattern.kind) else { continue };
            let operands = std::array::from_fn(|position| match rule.pattern.operands.get(position) {
                Some(operand) if head != Head::PHI => needed_head(rule, operand).bit(),
                _ => Head::ANY.bit(),
            });
            // Nodes hold no flags, so a flagged result is only a refinement of what was proved equal.
            let sets_flags = rule
                .result
                .walk()
                .any(|term| matches!(term.kind, Kind::Apply(_, flags) if !flags.is_empty()));
            let entry =
                Entry { rule: number, operands, costly: rule.costly, exact: rule.exact && !sets_flags };
            by_head[usize::from(head.0)].push(entry);
        }
        Self { set, by_head }
    }

    pub fn with_head(&self, head: Head) -> &[Entry] {
        &self.by_head[usize::from(head.0)]
    }
}

pub fn needed_head(rule: &Rule, term: &Term) -> Head {
    match term.kind {
        Kind::Named(_) => needed_head(rule, &term.operands[0]),
        Kind::Variable(variable) if !rule.variables[variable].is_constant => Head::ANY,
        kind => Head::of_kind(kind).unwrap_or(Head::CONSTANT),
    }
}

/// The variable of an arm pattern that a constant can match by being narrowed, and the extension.
pub fn extended_variable(arm: &Term) -> Option<(Op, &Term, usize)> {
    match (arm.kind, &arm.operands[..]) {
        (
            Kind::Apply(op @ (Op::ZExt | Op::SExt), flags),
            [inner @ Term { kind: Kind::Variable(variable), .. }],
        ) if flags.is_empty() => Some((op, inner, *variable)),
        _ => None,
    }
}
