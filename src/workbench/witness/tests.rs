use std::sync::Arc;

use rayon::prelude::*;

use super::*;
use crate::egraph::RuleIndex;
use crate::ir::{Op, Pred};
use crate::rules::{Kind, RuleSet, Selection, Term};

/// Their witnesses are settled before any rule runs. `tests/files/preempted.ll` makes each fire.
const PREEMPTED: [&str; 4] =
    ["gep-by-zero", "range-misses-extension", "sum-never-overflows", "product-never-overflows"];

/// A family may have a member such as `(sub x C)`, which the e-graph holds in another spelling.
fn is_respelled(rule: &Rule) -> bool {
    let is_constant = |term: &Term| match term.kind {
        Kind::Variable(variable) => rule.needs_constant(variable),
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
        if is_respelled(rule) || PREEMPTED.contains(&rule.name.as_str()) {
            return None;
        }
        if firing_witness(&index, number).is_none() {
            // One member of a family may be a case that the facts settle alone.
            let is_settled = witnesses(rule).any(|each| Probe::once(&index, &each).improved.is_some());
            let sibling_fires = (0..rules.len())
                .any(|other| rules[other].name == rule.name && firing_witness(&index, other).is_some());
            return (!is_settled || !sibling_fires).then(|| format!("never fires: {}", rule.text));
        }
        let mut refusals = near_misses(rule).map(|(_, miss)| Probe::once(&index, &miss).turned_down(number));
        (refusals.next() == Some(false) && !refusals.any(|refused| refused))
            .then(|| format!("ignores its guards: {}", rule.text))
    };
    let faults: Vec<String> = (0..rules.len()).into_par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
