use std::sync::Arc;

use rayon::prelude::*;

use super::*;
use crate::ir::{Op, Pred};
use crate::rules::{Kind, RuleSet, Selection, Term};
use crate::saturate::RuleIndex;

/// Rules with a member whose plain witnesses the facts settle before any rule runs.
const PREEMPTED: &str = "compare-with-itself gep-by-zero gep-after-base gep-before-base minuend-into-extreme \
    product-never-overflows sum-never-overflows remainder-by-boolean-mask remainder-by-minus-one \
    remainder-by-zero-or-one remainder-of-multiple shift-by-boolean-mask shift-by-top-or-more \
    shift-of-negative-without-wrap exact-shift-of-odd unequal-are-not-both-zero range-misses-extension";

/// A family may have a member such as `(sub x C)`, which the e-graph holds in another spelling.
fn is_respelled(rule: &Rule) -> bool {
    let is_constant = |term: &Term| match term.kind {
        Kind::Variable(variable) => {
            rule.variables[variable].is_constant || rule.guards.contains(&Guard::IsConstant(variable, true))
        }
        kind => matches!(kind, Kind::Literal(_)),
    };
    rule.pattern.walk().any(|term| match term.kind {
        Kind::Apply(Op::Sub, _) => is_constant(&term.operands[1]),
        Kind::Apply(Op::Icmp(Pred::Ule | Pred::Sle), _) => term.operands.iter().any(is_constant),
        _ => false,
    })
}

#[test]
fn every_builtin_rule_fires_on_a_witness_and_not_on_a_near_miss() {
    let index = RuleIndex::new(Arc::new(RuleSet::load(&Selection::default()).unwrap()));
    let rules = index.set.rules();
    let fault = |number: usize| {
        let rule = &rules[number];
        if is_respelled(rule) || PREEMPTED.split(' ').any(|name| name == rule.name) {
            return None;
        }
        if firing_witness(&index, number).is_none() {
            return Some(format!("never fires: {}", rule.text));
        }
        let mut refusals = near_misses(rule).map(|(_, miss)| Probe::once(&index, &miss).turned_down(number));
        (refusals.next() == Some(false) && !refusals.any(|refused| refused))
            .then(|| format!("ignores its guards: {}", rule.text))
    };
    let faults: Vec<String> = (0..rules.len()).into_par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
