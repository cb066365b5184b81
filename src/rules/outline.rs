//! What can be told of a rule at a glance, so that most rules are never looked at.

use serde::{Deserialize, Serialize};

use super::heads::{Head, Traits};
use super::rule::{Guard, Kind, Literal, Rule, Term};
use crate::ir::Op;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Outline {
    pub head: Head,
    pub operand_heads: [Head; 2],
    /// What the pattern needs of each operand.
    pub operands: [Traits; 3],
    /// The first two operands are one variable.
    pub repeats_operand: bool,
    /// The rule says the same with its two variables exchanged.
    pub is_symmetric: bool,
    /// The operations on the longest path of the pattern.
    pub depth: u8,
    pub costly: bool,
    /// The result has more operations than the pattern.
    pub grows: bool,
    /// It may fire on a class that could be poison.
    pub exact: bool,
    /// See `Rule::narrows_choice`. Its result is no equal of the pattern, but may stand for the root.
    pub narrows_choice: bool,
    pub is_crossing: bool,
    /// It turns `(and P MASK)` into `(and R MASK)`, where `R` is a variable, or one shifted or extended.
    pub keeps_mask: bool,
}

impl Outline {
    pub fn new(rule: &Rule) -> Self {
        let operands = &rule.pattern.operands;
        // Nodes hold no flags, so a flagged result is only a refinement of what was proved equal.
        let sets_flags =
            rule.result.walk().any(|term| matches!(term.kind, Kind::Apply(_, flags) if !flags.is_empty()));
        Self {
            head: Head::of_kind(rule.pattern.kind).unwrap_or(Head::ANY),
            operand_heads: [0, 1]
                .map(|position| operands.get(position).map_or(Head::ANY, |term| needed_head(rule, term))),
            operands: std::array::from_fn(|position| {
                operands.get(position).map_or(Traits::default(), |term| needed_traits(rule, term))
            }),
            repeats_operand: matches!(&operands[..], [a, b, ..] if matches!(a.kind, Kind::Variable(_)) && a == b),
            is_symmetric: is_symmetric(rule),
            depth: depth(&rule.pattern),
            costly: rule.costly,
            grows: operations(rule, &rule.result, false) > operations(rule, &rule.pattern, true),
            exact: rule.exact && !sets_flags,
            narrows_choice: rule.narrows_choice(),
            is_crossing: rule.is_crossing(),
            keeps_mask: keeps_mask(rule),
        }
    }
}

fn keeps_mask(rule: &Rule) -> bool {
    let (Some(Op::And), [_, mask], Some(Op::And), [form, kept]) =
        (rule.pattern.op(), &rule.pattern.operands[..], rule.result.op(), &rule.result.operands[..])
    else {
        return false;
    };
    let size = |term: &Term| operations(rule, term, false);
    let is_simple = match (form.op(), &form.operands[..]) {
        (None, []) => size(form).is_some(),
        (Some(Op::ZExt | Op::SExt), [value]) => size(value) == Some(0),
        (Some(op), [value, amount]) => op.is_shift() && size(value) == Some(0) && size(amount).is_none(),
        _ => false,
    };
    is_simple && mask == kept && size(mask).is_none()
}

fn is_symmetric(rule: &Rule) -> bool {
    let is_own_mirror = |term: &Term| mirrors(term, term);
    let is_mirrored =
        |guard: &Guard| matches!(guard, Guard::Holds(term) | Guard::Safe(term) if is_own_mirror(term));
    matches!(&rule.variables[..], [a, b] if !a.is_constant && !b.is_constant && !b.is_name)
        && rule.pattern.operands.iter().all(|operand| matches!(operand.kind, Kind::Variable(_)))
        && is_own_mirror(&rule.pattern)
        && is_own_mirror(&rule.result)
        && rule.guards.iter().all(is_mirrored)
}

/// Whether exchanging a rule's two variables turns one term into the other.
fn mirrors(a: &Term, b: &Term) -> bool {
    match (a.kind, b.kind, &a.operands[..], &b.operands[..]) {
        (Kind::Variable(a), Kind::Variable(b), ..) => a != b,
        _ if (a.kind, a.ty) != (b.kind, b.ty) => false,
        (Kind::Apply(op, _), _, [w, x], [y, z]) if op.is_commutative() && mirrors(w, z) && mirrors(x, y) => {
            true
        }
        (.., first, second) => first.iter().zip(second).all(|(a, b)| mirrors(a, b)),
    }
}

fn depth(term: &Term) -> u8 {
    let own = match term.kind {
        Kind::Named(_) | Kind::Splat => 0,
        // These also look through an offset or a mask.
        Kind::InRange | Kind::HasBits { .. } => 2,
        _ => 1,
    };
    term.operands.iter().map(|operand| own + depth(operand)).max().unwrap_or(0)
}

/// `None` for a constant. A named term is there already in a result.
fn operations(rule: &Rule, term: &Term, is_pattern: bool) -> Option<usize> {
    let below = term.operands.iter().filter_map(|operand| operations(rule, operand, is_pattern));
    match term.kind {
        Kind::Variable(variable) => (!rule.variables[variable].is_constant).then_some(0),
        Kind::Named(_) => Some(if is_pattern { below.sum() } else { 0 }),
        _ => below.reduce(|a, b| a + b).map(|count| count + 1),
    }
}

fn unnamed(term: &Term) -> &Term {
    if let Kind::Named(_) = term.kind { unnamed(&term.operands[0]) } else { term }
}

#[inline]
pub fn needed_head(rule: &Rule, term: &Term) -> Head {
    match unnamed(term).kind {
        Kind::Variable(variable) if !rule.variables[variable].is_constant => Head::ANY,
        Kind::Splat => Head::ANY,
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
    let operands =
        if matches!(unnamed(term).kind, Kind::Phi | Kind::Splat) { &[] } else { &unnamed(term).operands[..] };
    Traits { heads: heads(term), below: operands.iter().fold(0, |all, operand| all | heads(operand)) }
}
