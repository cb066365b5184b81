//! Rules that rewrite one value in two ways, so that their order decides a greedy rewriter's next step.

use rayon::prelude::*;

use super::witness::firing_witness;
use crate::egraph::RuleIndex;
use crate::hash::HashSet;

#[derive(serde::Serialize)]
pub struct Overlap<'r> {
    /// The one that is written first.
    pub first: &'r str,
    pub second: &'r str,
    /// A module whose `@src` both rewrite.
    pub witness: String,
}

/// Each pair of names once, as found on the witnesses of the `chosen` rules.
pub fn find<'r>(index: &'r RuleIndex, chosen: &[usize]) -> Vec<Overlap<'r>> {
    let name = |rule: usize| index.set.rules()[rule].name.as_str();
    let rivals = |&rule: &usize| {
        let (witness, probe) = firing_witness(index, rule)?;
        let distinct = || probe.firings.iter().filter(|firing| firing.is_new).map(|firing| firing.rule);
        distinct().find(|&each| each == rule)?;
        let overlap = |other: usize| Overlap {
            first: name(rule.min(other)),
            second: name(rule.max(other)),
            witness: witness.text.clone(),
        };
        Some(distinct().filter(|&other| name(other) != name(rule)).map(overlap).collect::<Vec<_>>())
    };
    let mut overlaps: Vec<Overlap> = chosen.par_iter().filter_map(rivals).flatten().collect();
    let mut seen = HashSet::default();
    overlaps.retain(|overlap| seen.insert((overlap.first, overlap.second)));
    overlaps
}
