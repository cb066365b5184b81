//! Where a rule matches in real code, and what stops it.

use std::collections::BTreeMap;
use std::sync::Arc;

use egg::Id;
use rayon::prelude::*;

use crate::egraph::graph::Graph;
use crate::egraph::lower::{self, Lowered};
use crate::egraph::matcher::{Assignment, Bindings};
use crate::egraph::shapes::Operand;
use crate::egraph::{Outcome, Watcher};
use crate::ir::{Function, ValueId};
use crate::passes::{Engine, Onlookers, RegionWatcher, Settings};
use crate::rules::RuleSet;

#[derive(serde::Serialize)]
pub struct Site {
    pub function: String,
    /// The first instruction whose region held the match.
    pub instruction: String,
    pub uses: u32,
    pub constants: String,
    /// `None` where the rule fired.
    pub stopped_by: Option<String>,
}

/// A member of the rule's family, its constants, and the values of its other variables.
type Reading = (usize, String, Vec<Option<ValueId>>);

struct Recorder<'r> {
    set: &'r RuleSet,
    chosen: &'r [usize],
    root: ValueId,
    values: Vec<Option<ValueId>>,
    classes: Vec<Id>,
    /// Regions overlap, so a match is seen many times.
    seen: BTreeMap<Reading, (ValueId, Option<String>)>,
}

impl Recorder<'_> {
    fn record(&mut self, graph: &Graph, rule: usize, bindings: &Bindings, stopped_by: Option<&str>) {
        if self.chosen.binary_search(&rule).is_err() {
            return;
        }
        let (mut constants, mut values) = (Vec::new(), Vec::new());
        for (number, variable) in self.set.rules()[rule].variables.iter().enumerate() {
            match bindings.value(number, 0) {
                Operand::Constant(ty, constant) => {
                    constants.push(format!("{}={}", variable.name, constant.display(*ty)));
                }
                Operand::Class(class) => {
                    let item = self.classes.iter().position(|&each| graph.find(each) == graph.find(*class));
                    values.push(item.and_then(|item| self.values[item]));
                }
            }
        }
        values.sort_unstable();
        let site = (self.root, stopped_by.map(str::to_owned));
        let (_, known) = self.seen.entry((rule, constants.join(" "), values)).or_insert(site);
        known.take_if(|_| stopped_by.is_none());
    }
}

impl Watcher for Recorder<'_> {
    fn iteration(&mut self, _: &Graph, classes: &[Id]) {
        self.classes = classes.to_vec();
    }

    fn refused(&mut self, graph: &Graph, rule: usize, bindings: &Bindings, guard: Option<usize>) {
        let guards = &self.set.rules()[rule].guard_texts;
        self.record(
            graph,
            rule,
            bindings,
            Some(guard.map_or("a flag of the pattern", |guard| &guards[guard])),
        );
    }

    fn applied(&mut self, graph: &Graph, rule: usize, bindings: &Bindings, _: [Id; 2], _: bool) {
        self.record(graph, rule, bindings, None);
    }
}

impl RegionWatcher for Recorder<'_> {
    fn lowered(&mut self, _: &Function, site: lower::Site, lowered: &Lowered) {
        (self.root, self.values) = (site.root, lowered.values.clone());
    }

    fn finished(&mut self, _: &Outcome, _: bool) {}
}

/// Searches the functions as they stand. `chosen` is in order.
pub fn find(set: &Arc<RuleSet>, chosen: &[usize], functions: Vec<Function>) -> Vec<Site> {
    let engine = Engine::new(Settings { rules: set.clone(), rewrite_limit: Some(0), ..Settings::default() });
    let sites = |mut function: Function| {
        let (values, classes, seen) = Default::default();
        let mut recorder = Recorder { set, chosen, root: ValueId(0), values, classes, seen };
        engine.optimize_watched(&mut function, Onlookers { edits: None, regions: Some(&mut recorder) });
        recorder.seen.into_iter().map(move |((_, constants, _), (root, stopped_by))| Site {
            function: function.name.clone(),
            instruction: function.instruction_text(root),
            uses: function[root].use_count(),
            constants,
            stopped_by,
        })
    };
    functions.into_par_iter().flat_map_iter(sites).collect()
}
