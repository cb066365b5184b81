//! Optimizes a function and keeps every region that was searched, so that each can be searched again.

use std::cell::Cell;

use crate::egraph::lower::{Condition, Lowered, Site};
use crate::egraph::region::{ItemId, Region};
use crate::egraph::{Limits, Outcome, RuleIndex, Search, Watcher};
use crate::ir::{Function, Op, Type, ValueId};
use crate::passes::{Engine, Onlookers, RegionWatcher, Settings, Settled, Stats, Step};

/// How many users of a condition are followed to find what tested it.
const MAX_TESTERS: usize = 64;

pub struct Visit {
    pub region: Region,
    pub limits: Limits,
    pub site: Site,
    /// The root, as text.
    pub instruction: String,
    /// By item, where a value stands for it.
    pub names: Vec<Option<String>>,
    /// By assumption, what kind of code it came from.
    pub origins: Vec<&'static str>,
    pub outcome: Outcome,
    /// The number of the edit that it led to, from zero.
    pub edit: Option<usize>,
}

impl Visit {
    pub fn name(&self, item: ItemId) -> &str {
        self.names[item].as_deref().unwrap_or(if self.region.items[item].ty == Type::MEMORY {
            "memory"
        } else {
            "undef"
        })
    }
}

struct Surveyor<'s> {
    visits: Vec<Visit>,
    limits: Limits,
    edits: &'s Cell<usize>,
}

impl Watcher for Surveyor<'_> {}

impl RegionWatcher for Surveyor<'_> {
    fn stage(&mut self, limits: &Limits) {
        self.limits = *limits;
    }

    fn lowered(
        &mut self,
        function: &Function,
        site: Site,
        Lowered { region, values, conditions, .. }: &Lowered,
    ) {
        let origin = |condition: &Condition| match *condition {
            Condition::Tested(test, _) => tester(function, test),
            Condition::Case(_) => "switch",
            Condition::Agreed(_) | Condition::Bounded { .. } => "join",
            Condition::Defined(_) => "noundef",
            Condition::Selected(..) => "select",
            Condition::Invariant(_) | Condition::Lockstep { .. } | Condition::Induction { .. } => "loop",
        };
        self.visits.push(Visit {
            region: region.clone(),
            limits: self.limits,
            site,
            instruction: function.value_text(site.root),
            names: values.iter().map(|value| value.map(|value| function.operand_text(value))).collect(),
            origins: conditions.iter().map(origin).collect(),
            outcome: Outcome::default(),
            edit: None,
        });
    }

    fn finished(&mut self, outcome: &Outcome, committed: bool) {
        if let Some(visit) = self.visits.last_mut() {
            (visit.outcome, visit.edit) = (outcome.clone(), committed.then(|| self.edits.get() - 1));
        }
    }
}

fn tester(function: &Function, test: ValueId) -> &'static str {
    let (mut found, mut next) = (vec![test], 0);
    while let Some(&value) = found.get(next).filter(|_| found.len() < MAX_TESTERS) {
        next += 1;
        if function[value].ty.is_bool() && (value == test || function[value].op.is_lanewise()) {
            found.extend(function.users(value).take(MAX_TESTERS));
        }
    }
    match [Op::Branch, Op::Assume].map(|op| found.iter().any(|&user| function[user].op == op)) {
        [true, false] => "branch",
        [false, true] => "assume",
        _ => "branch or assume",
    }
}

/// `before_edit` sees the function just before each edit.
pub fn survey(
    engine: &Engine,
    function: &mut Function,
    settled: Option<&Settled>,
    mut before_edit: impl FnMut(&Function, Step, ValueId),
) -> (Vec<Visit>, Stats) {
    let edits = Cell::new(0);
    let mut surveyor = Surveyor { visits: Vec::new(), limits: Limits::DEFAULT, edits: &edits };
    let mut observer = |function: &Function, step: Step, value: ValueId| {
        edits.set(edits.get() + 1);
        before_edit(function, step, value);
    };
    let stats = engine.resume(
        function,
        settled,
        Onlookers { edits: Some(&mut observer), regions: Some(&mut surveyor) },
    );
    (surveyor.visits, stats)
}

/// What it takes to search a region again. A search is deterministic, so it goes the same way.
pub struct Replay<'s> {
    pub settings: &'s Settings,
    pub index: RuleIndex,
}

impl<'s> Replay<'s> {
    pub fn new(settings: &'s Settings) -> Self {
        Self { settings, index: RuleIndex::new(settings.rules.clone()) }
    }

    pub fn search<'a>(&'a self, region: &'a Region, limits: &'a Limits) -> Search<'a> {
        Search { region, index: &self.index, limits, model: &*self.settings.cost, watcher: None }
    }

    pub fn watch(&self, region: &Region, limits: &Limits, watcher: &mut dyn Watcher) -> Outcome {
        Search { watcher: Some(watcher), ..self.search(region, limits) }.run()
    }
}
