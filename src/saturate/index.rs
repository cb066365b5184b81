//! Rules by the head of their pattern, with what each needs of its operands.

use std::sync::Arc;

use super::bit_set::bits;
use super::shapes::{Head, Shape, Shapes, Traits};
use crate::ir::Op;
use crate::rules::{Kind, Literal, Rule, RuleSet, Term};

pub struct Entry {
    pub rule: usize,
    operands: [Traits; 3],
    /// The first two operands are one variable.
    twins: bool,
    /// The operations on the longest path of the pattern.
    pub depth: u8,
    pub costly: bool,
    /// It may fire on a class that could be poison.
    pub exact: bool,
}

/// Up to 64 rules with one head.
struct Group {
    entries: Vec<Entry>,
    /// For the first two operands and each head, a bit for each entry that needs it there.
    needing: [[u64; Head::COUNT]; 2],
}

pub struct RuleIndex {
    pub set: Arc<RuleSet>,
    by_head: Vec<Vec<Group>>,
}

impl RuleIndex {
    pub fn new(set: Arc<RuleSet>) -> Self {
        let mut by_head: Vec<Vec<Group>> = (0..Head::COUNT).map(|_| Vec::new()).collect();
        for (number, rule) in set.rules().iter().enumerate() {
            let Some(head) = Head::of_kind(rule.pattern.kind) else { continue };
            let groups = &mut by_head[usize::from(head.0)];
            if groups.last().is_none_or(|group| group.entries.len() == u64::BITS as usize) {
                groups.push(Group { entries: Vec::new(), needing: [[0; Head::COUNT]; 2] });
            }
            let group = groups.last_mut().expect("there is a group with room");
            for (position, needing) in group.needing.iter_mut().enumerate() {
                let head =
                    rule.pattern.operands.get(position).map_or(Head::ANY, |term| needed_head(rule, term));
                needing[usize::from(head.0)] |= 1 << group.entries.len();
            }
            group.entries.push(Entry::new(number, rule));
        }
        Self { set, by_head }
    }

    /// The rules whose patterns could fit a shape, in the order written.
    pub fn candidates(&self, shapes: &Shapes, shape: &Shape) -> impl Iterator<Item = &Entry> + use<'_> {
        let (traits, twins) = (shapes.operand_traits(shape), shapes.has_twins(shape));
        let groups = self.by_head[usize::from(shape.head.0)].iter();
        let entries = groups.flat_map(move |group| {
            let [first, second] = [0, 1].map(|position| {
                bits(traits[position].heads).fold(0, |all, head| all | group.needing[position][head])
            });
            bits(first & second).map(|position| &group.entries[position])
        });
        entries.filter(move |entry| {
            (twins || !entry.twins)
                && (0..3).all(|position| traits[position].includes(entry.operands[position]))
        })
    }
}

impl Entry {
    fn new(number: usize, rule: &Rule) -> Self {
        let operands = &rule.pattern.operands;
        // Nodes hold no flags, so a flagged result is only a refinement of what was proved equal.
        let sets_flags =
            rule.result.walk().any(|term| matches!(term.kind, Kind::Apply(_, flags) if !flags.is_empty()));
        Self {
            rule: number,
            operands: std::array::from_fn(|position| {
                operands.get(position).map_or(Traits::default(), |term| needed_traits(rule, term))
            }),
            twins: matches!(&operands[..], [a, b, ..] if matches!(a.kind, Kind::Variable(_)) && a == b),
            depth: depth(&rule.pattern),
            costly: rule.costly,
            exact: rule.exact && !sets_flags,
        }
    }
}

fn depth(term: &Term) -> u8 {
    let own = match term.kind {
        Kind::Named(_) => 0,
        // These also look through an offset or a mask.
        Kind::InRange | Kind::HasBits { .. } => 2,
        _ => 1,
    };
    term.operands.iter().map(|operand| own + depth(operand)).max().unwrap_or(0)
}

fn unnamed(term: &Term) -> &Term {
    if let Kind::Named(_) = term.kind { unnamed(&term.operands[0]) } else { term }
}

pub fn needed_head(rule: &Rule, term: &Term) -> Head {
    match unnamed(term).kind {
        Kind::Variable(variable) if !rule.variables[variable].is_constant => Head::ANY,
        kind => Head::of_kind(kind).unwrap_or(Head::CONSTANT),
    }
}

fn needed_traits(rule: &Rule, term: &Term) -> Traits {
    let heads = |term: &Term| {
        let value = match unnamed(term).kind {
            Kind::Literal(Literal::Number(0)) => Head::ZERO,
            Kind::Literal(Literal::Number(1)) => Head::ONE,
            Kind::Literal(Literal::Number(-1)) => Head::ONES,
            _ => Head::ANY,
        };
        let ty = if rule.types[term.ty].width == Some(1) { Head::BOOLEAN } else { Head::ANY };
        needed_head(rule, term).bit() | value.bit() | ty.bit()
    };
    let operands = if unnamed(term).kind == Kind::Phi { &[] } else { &unnamed(term).operands[..] };
    Traits { heads: heads(term), below: operands.iter().fold(0, |all, operand| all | heads(operand)) }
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
