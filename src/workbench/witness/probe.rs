//! Searches the one region at the value that a witness returns, and notes which rules fire there.

use egg::Id;

use super::{Witness, witnesses};
use crate::analysis::ValueFacts;
use crate::analysis::memory::Aliases;
use crate::egraph::graph::Graph;
use crate::egraph::lower::{Conditions, Crossings, Lowering, Site, Subject, groupings};
use crate::egraph::matcher::Bindings;
use crate::egraph::{Cost, InstructionCount, Limits, RuleIndex, Search, Verdict, Watcher};
use crate::ir::{Cfg, Function, Op};
use crate::llvm::parse_functions;

/// Every rule sees the input, and none sees what another made of it.
const ONE_STEP: Limits = Limits { lone_iterations: 1, iterations: 1, ..Limits::MAX };

pub struct Firing {
    pub rule: usize,
    /// No earlier rule gave the same result.
    pub is_new: bool,
}

#[derive(Default)]
pub struct Probe {
    /// The rules that were applied to the returned value, in order.
    pub firings: Vec<Firing>,
    /// The cost of a cheaper form, if the search found one.
    pub improved: Option<Cost>,
    refused: Vec<usize>,
    root_item: usize,
    root: Option<Id>,
}

impl Watcher for Probe {
    fn iteration(&mut self, graph: &Graph, classes: &[Id]) {
        self.root = Some(graph.find(classes[self.root_item]));
    }

    fn refused(&mut self, _: &Graph, rule: usize, _: &Bindings, guard: Option<usize>) {
        self.refused.extend(guard.map(|_| rule));
    }

    fn applied(&mut self, _: &Graph, rule: usize, _: &Bindings, [matched, _]: [Id; 2], is_new: bool) {
        if self.root == Some(matched) {
            self.firings.push(Firing { rule, is_new });
        }
    }
}

impl Probe {
    /// One iteration on `@src`.
    pub fn once(index: &RuleIndex, witness: &Witness) -> Self {
        Self::run(index, &ONE_STEP, witness)
    }

    pub fn run(index: &RuleIndex, limits: &Limits, witness: &Witness) -> Self {
        let mut probe = Self::default();
        if let Some(source) = parse_functions(&witness.text).ok().and_then(|all| all.into_iter().next()) {
            probe.search(index, limits, &source);
        }
        probe
    }

    /// One iteration on what a function returns.
    pub fn of_function(index: &RuleIndex, function: &Function) -> Self {
        let mut probe = Self::default();
        probe.search(index, &ONE_STEP, function);
        probe
    }

    pub fn fired(&self, rule: usize) -> bool {
        self.firings.iter().any(|firing| firing.rule == rule)
    }

    /// A rule that a guard stopped may still fire on another reading, as with the operands swapped.
    pub fn turned_down(&self, rule: usize) -> bool {
        !self.fired(rule) || self.refused.contains(&rule)
    }

    fn search(&mut self, index: &RuleIndex, limits: &Limits, function: &Function) -> Option<()> {
        let (cfg, last) = (Cfg::new(function), function.blocks().next_back()?);
        let (end, paths, aliases) =
            (&function[function.terminator(last)], index.paths(), &mut Aliases::default());
        // A rule about stores returns nothing.
        let root = end.operands().first().copied().or(end.previous())?;
        if !function[root].is_instruction() {
            return None;
        }
        let mut conditions = Conditions::default();
        function.instructions(last).for_each(|id| conditions.push_passed(function, id));
        let (facts, model, conditions) = (&mut ValueFacts::new(), &InstructionCount, &conditions);
        for is_exact in [true, false] {
            let is_in_place = is_exact && function[root].op != Op::Phi;
            let site = Site {
                root,
                point: if is_in_place { root } else { function.terminator(last) },
                only_use: None,
            };
            let lowering = Lowering {
                function,
                cfg: &cfg,
                facts,
                conditions,
                limits,
                model,
                site,
                split: &[],
                frozen: None,
            };
            let lowered = match is_exact {
                true => groupings(function, paths, aliases, root).pop().and_then(|grouping| {
                    lowering.lower_exact(paths, aliases, Crossings { lanes: true, loads: true }, grouping)
                }),
                false if end.operands().is_empty() => None,
                false => lowering.lower(Subject::Value),
            };
            let Some(region) = lowered.as_ref().map(|lowered| &lowered.region) else { continue };
            self.root_item = region.root;
            if let Verdict::Replace(plan) =
                (Search { region, index, limits, model, watcher: Some(self) }).run().verdict
            {
                self.improved = Some(plan.after.0);
            }
        }
        Some(())
    }
}

/// The first witness on which the engine applies the rule. There is none for a rule that the engine's
/// own folding always gets ahead of.
pub fn firing_witness(index: &RuleIndex, rule: usize) -> Option<(Witness, Probe)> {
    witnesses(&index.set.rules()[rule]).find_map(|witness| {
        let probe = Probe::once(index, &witness);
        probe.fired(rule).then_some((witness, probe))
    })
}
