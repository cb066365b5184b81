use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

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
    let near_misses_tried = AtomicUsize::new(0);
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
        let misses = near_misses(rule).inspect(|_| _ = near_misses_tried.fetch_add(1, Ordering::Relaxed));
        let mut refusals = misses.map(|(_, miss)| Probe::once(&index, &miss).turned_down(number));
        (refusals.next() == Some(false) && !refusals.any(|refused| refused))
            .then(|| format!("ignores its guards: {}", rule.text))
    };
    let faults: Vec<String> = (0..rules.len()).into_par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let guarded =
        rules.iter().filter(|rule| !breakable_guards(rule).is_empty() && !is_respelled(rule)).count();
    assert!(near_misses_tried.into_inner() >= guarded * 9 / 10, "most guarded rules have a near miss");
}
