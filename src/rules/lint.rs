//! Finds rules that add nothing to an earlier one.

use super::error::RuleError;
use super::rule::{Guard, Kind, Rule, Term};
use crate::hash::HashMap;

/// A rule up to its variable names and the order of commutative operands.
struct Shape<'a> {
    rule: &'a Rule,
    seen: Vec<usize>,
}

impl Shape<'_> {
    fn term(&mut self, term: &Term) -> String {
        let mut operands: Vec<&Term> = term.operands.iter().collect();
        if matches!(term.kind, Kind::Apply(op, _) if op.is_commutative()) {
            operands.sort_by_key(|operand| self.order(operand));
        }
        let head = match term.kind {
            Kind::Named(_) => return self.term(&term.operands[0]),
            Kind::Variable(index) => self.variable(index),
            kind => format!("{kind:?}"),
        };
        let operands: Vec<String> = operands.into_iter().map(|operand| self.term(operand)).collect();
        let bound = self.rule.types[term.ty];
        let lanes = self.rule.lanes.get(term.ty).map(|lanes| lanes.count);
        format!("({head} {:?} {} {lanes:?} {})", bound.width, bound.kinds.bits(), operands.join(" "))
    }

    fn order(&self, term: &Term) -> (usize, bool, usize) {
        match term.kind {
            Kind::Variable(index) => {
                let position = self.seen.iter().position(|&seen| seen == index).unwrap_or(usize::MAX);
                (0, self.rule.variables[index].is_constant, position)
            }
            _ => (term.walk().count(), false, 0),
        }
    }

    fn variable(&mut self, index: usize) -> String {
        if !self.seen.contains(&index) {
            self.seen.push(index);
        }
        let (variable, position) =
            (&self.rule.variables[index], self.seen.iter().position(|&seen| seen == index));
        format!("{position:?} {} {}", variable.is_constant, variable.per_arm)
    }

    fn guard(&mut self, guard: &Guard) -> String {
        let terms: Vec<String> = guard.terms().map(|term| self.term(term)).collect();
        match guard {
            Guard::IsConstant(index, wanted) => format!("{} {wanted}", self.variable(*index)),
            Guard::OneUse(index) => format!("one use of {}", self.variable(*index)),
            Guard::MayResize(..) => format!("{guard:?}"),
            Guard::Implies(_, expected, _) => format!("{expected} {terms:?}"),
            _ => format!("{:?} {terms:?}", std::mem::discriminant(guard)),
        }
    }
}

/// Fails on a rule that another repeats with the same guards or fewer.
pub fn check_shadowing(rules: &[Rule]) -> Result<(), RuleError> {
    let mut earlier: HashMap<String, Vec<(&Rule, Vec<String>)>> = HashMap::default();
    for rule in rules {
        let mut shape = Shape { rule, seen: Vec::new() };
        let key = shape.term(&rule.pattern) + &shape.term(&rule.result);
        let guards: Vec<String> = rule.guards.iter().map(|guard| shape.guard(guard)).collect();
        let alike = earlier.entry(key).or_default();
        for (other, other_guards) in alike.iter().filter(|(other, _)| other.name != rule.name) {
            let covers = |wide: &[String], narrow: &[String]| wide.iter().all(|guard| narrow.contains(guard));
            let message = match (covers(other_guards, &guards), covers(&guards, other_guards)) {
                (true, true) => "repeats",
                (true, false) if other.exact || !rule.exact => "is shadowed by",
                (false, true) if rule.exact || !other.exact => "shadows",
                _ => continue,
            };
            let message = format!("rule `{}` {message} `{}` at {}", rule.name, other.name, other.location);
            return Err(RuleError::Invalid { location: rule.location.clone(), message });
        }
        alike.push((rule, guards));
    }
    Ok(())
}
