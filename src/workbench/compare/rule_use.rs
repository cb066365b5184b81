//! What each rule did in a run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;
use std::time::Instant;

use egg::Id;
use rayon::prelude::*;

use super::add;
use crate::egraph::extract::{Choice, Extraction, FormId};
use crate::egraph::graph::Graph;
use crate::egraph::lower::{Lowered, Site};
use crate::egraph::matcher::{Bindings, Matcher};
use crate::egraph::shapes::Shapes;
use crate::egraph::{Limits, Outcome, RuleIndex, Verdict, Watcher};
use crate::hash::HashSet;
use crate::ir::Function;
use crate::passes::{Engine, Onlookers, RegionWatcher, Settings};

#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct RuleUse {
    /// Times that its pattern fitted.
    pub matches: u64,
    /// Those that its guards let through.
    pub applied: u64,
    /// Committed rewrites in which it added a form to a class of the result.
    pub uses: u64,
    /// Spent searching for its pattern.
    pub nanoseconds: u64,
}

impl AddAssign for RuleUse {
    fn add_assign(&mut self, other: Self) {
        add(&mut self.matches, other.matches);
        add(&mut self.applied, other.applied);
        add(&mut self.uses, other.uses);
        add(&mut self.nanoseconds, other.nanoseconds);
    }
}

struct Counter<'i> {
    index: &'i RuleIndex,
    counts: Vec<RuleUse>,
    /// The rules that added a form in this region, and where.
    merges: Vec<(usize, Id)>,
}

impl Watcher for Counter<'_> {
    /// The engine's own search carries no clocks, so it is repeated here with them.
    fn iteration(&mut self, graph: &Graph, _: &[Id]) {
        let classes: Vec<Id> = graph.classes().filter(|&id| graph[id].constant.is_none()).collect();
        let shapes = Shapes::new(graph, classes.iter().copied());
        let mut matcher = Matcher::new(&shapes, Limits::DEFAULT.match_steps);
        for shape in classes.iter().flat_map(|&class| shapes.of_class(class)) {
            for &(rule, _) in self.index.candidates(&shapes, shape) {
                let started = Instant::now();
                matcher.search(&self.index.set.rules()[rule], shape, &mut |_| false);
                self.counts[rule].nanoseconds += started.elapsed().as_nanos() as u64;
            }
        }
    }

    fn refused(&mut self, _: &Graph, rule: usize, _: &Bindings, _: Option<usize>) {
        self.counts[rule].matches += 1;
    }

    fn applied(&mut self, _: &Graph, rule: usize, _: &Bindings, [class, _]: [Id; 2], merged: bool) {
        self.counts[rule] += RuleUse { matches: 1, applied: 1, ..RuleUse::default() };
        self.merges.extend(merged.then_some((rule, class)));
    }

    fn extracted(&mut self, graph: &Graph, extraction: &Extraction, best: Option<FormId>) {
        let (mut pending, mut seen, mut classes) =
            (Vec::from_iter(best), HashSet::default(), HashSet::default());
        while let Some(id) = pending.pop() {
            classes.insert(graph.find(extraction.forms[id].class));
            let operands = match &extraction.forms[id].choice {
                Choice::Build(_, operands) => &operands[..],
                Choice::Logical(_, operands) => operands,
                _ => &[],
            };
            pending.extend(operands.iter().filter(|&&operand| seen.insert(operand)));
        }
        self.merges.retain(|&(_, class)| classes.contains(&graph.find(class)));
    }
}

impl RegionWatcher for Counter<'_> {
    fn lowered(&mut self, _: &Function, _: Site, _: &Lowered) {
        self.merges.clear();
    }

    fn finished(&mut self, outcome: &Outcome, committed: bool) {
        if committed && matches!(outcome.verdict, Verdict::Replace(_)) {
            for rule in self.merges.iter().map(|&(rule, _)| rule).collect::<BTreeSet<_>>() {
                self.counts[rule].uses += 1;
            }
        }
    }
}

/// Optimizes the functions with no memo table. Rules that were never tried are left out.
pub fn rule_uses(settings: Settings, functions: Vec<Function>) -> BTreeMap<String, RuleUse> {
    let (index, engine) = (RuleIndex::new(settings.rules.clone()), Engine::new(settings));
    let fresh = || Counter {
        index: &index,
        counts: vec![RuleUse::default(); index.set.rules().len()],
        merges: Vec::new(),
    };
    let counters = functions.into_par_iter().fold(fresh, |mut counter, mut function| {
        let onlookers = Onlookers { edits: None, regions: Some(&mut counter) };
        for (_, rule) in engine.optimize_watched(&mut function, onlookers).demand_rules {
            counter.counts[rule] += RuleUse { matches: 1, applied: 1, uses: 1, nanoseconds: 0 };
        }
        counter
    });
    let mut by_name: BTreeMap<String, RuleUse> = BTreeMap::new();
    for counter in counters.collect::<Vec<_>>() {
        for (rule, counts) in index.set.rules().iter().zip(counter.counts) {
            if counts.matches + counts.nanoseconds > 0 {
                *by_name.entry(rule.name.clone()).or_default() += counts;
            }
        }
    }
    by_name
}
