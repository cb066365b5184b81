//! What a rule that moves lanes or accesses memory must keep to, beyond its types.

use super::error::Fault;
use super::rule::{Guard, Kind, Rule, Term};
use crate::ir::{Count, Flags, Op};

/// A proof tries combinations of lane counts.
const MAX_LANE_COUNTS: usize = 4;
/// A region brings one neighbour to a store.
const MAX_STORES: usize = 2;

fn is_crossing(term: &Term) -> bool {
    matches!(term.kind, Kind::Apply(op, _) if op.is_crossing())
}

/// It needs no types, and goes first: a rule that breaks these limits often leaves a type open too.
pub fn check_terms(rule: &Rule) -> Result<(), Fault> {
    let fault = |message: &str| Err(Fault::at(&rule.name, message));
    if !rule.pattern.walk().any(is_crossing) {
        let is_about_lanes = |term: &Term| {
            is_crossing(term)
                || matches!(term.kind, Kind::Splat | Kind::LaneNumbers | Kind::LanesOf(_) | Kind::BigEndian)
        };
        return match rule.terms().any(is_about_lanes) {
            true => fault("only a rule whose pattern moves lanes or loads can speak of lanes or memory"),
            false => Ok(()),
        };
    }
    let stores = |term: &Term| matches!(term.kind, Kind::Apply(Op::Store, _));
    match rule.pattern.stores().count() {
        0 if written(&rule.result).into_iter().any(stores) => {
            return fault("a result can store only if the pattern is a store");
        }
        0 => {}
        count if count > MAX_STORES || rule.pattern.walk().filter(|term| stores(term)).count() > count => {
            return fault(&format!(
                "a pattern that is a store holds at most {MAX_STORES}, one over the other"
            ));
        }
        _ if rule.has_operation(Op::Load) || rule.terms().any(|term| term.kind == Kind::Phi) => {
            return fault("a rule whose pattern is a store can hold no load and no phi");
        }
        _ => {}
    }
    // Facts are about one lane, and so is the poison that excuses a guard.
    let is_plain = |term: &Term| is_made_of(term, |variable| rule.variables[variable].is_constant);
    let mut guarded = rule.guards.iter().flat_map(Guard::terms).flat_map(written);
    if guarded.any(|term| (is_crossing(term) || term.kind == Kind::Splat) && !is_plain(term)) {
        return fault("in a guard, only the lanes of constants with a capital name can move");
    }
    let is_constant = |term: &Term| is_made_of(term, |variable| rule.needs_constant(variable));
    for user in rule.terms() {
        if let Kind::Apply(op, flags) = user.kind {
            if op.chooses_nan() || flags.contains(Flags::NSZ) {
                return fault("a rule that moves lanes or loads cannot choose a NaN or the sign of a zero");
            }
            if op.constant_operand().is_some_and(|position| !is_constant(&user.operands[position])) {
                return fault(&format!("the third operand of `{op}` is a constant"));
            }
        }
        let conditions = usize::from(matches!(user.kind, Kind::Apply(Op::Select, _)));
        if user.operands.iter().skip(conditions).any(|term| term.kind == Kind::Splat && !is_constant(term)) {
            return fault("`splat` takes a constant, or the condition of a select");
        }
    }
    Ok(())
}

pub fn check_lane_counts(rule: &Rule) -> Result<(), Fault> {
    let counts = rule
        .lanes
        .iter()
        .enumerate()
        .filter(|(ty, each)| each.count_of == *ty && each.count != Count::Scalar);
    if rule.pattern.walk().any(is_crossing) && counts.count() > MAX_LANE_COUNTS {
        let message = format!("a rule has at most {MAX_LANE_COUNTS} independent numbers of lanes");
        return Err(Fault::at(&rule.name, &message));
    }
    Ok(())
}

/// A term and those under it, without looking behind names.
fn written(term: &Term) -> Vec<&Term> {
    let operands = term.operands.iter().filter(|_| !matches!(term.kind, Kind::Named(_)));
    std::iter::once(term).chain(operands.flat_map(written)).collect()
}

fn is_made_of(term: &Term, is_allowed: impl Fn(usize) -> bool) -> bool {
    term.walk().all(|part| match part.kind {
        Kind::Variable(variable) => is_allowed(variable),
        kind => kind != Kind::Phi,
    })
}
