//! What should become of a region's root, once its graph has stopped growing.

use egg::Id;
use smallvec::SmallVec;

use super::Saturation;
use crate::egraph::extract::{Choice, Extraction, Form};
use crate::egraph::graph::{Cause, Conflict, ENode};
use crate::egraph::plan::{Plan, Planner, reread_leaves, worthwhile_flags};
use crate::egraph::reason::Reasoner;
use crate::egraph::region::{Content, ItemId};
use crate::egraph::screen;
use crate::ir::{Flags, Op};

/// One more instruction may need fewer bytes, as when it spares a large constant.
const SPARE_COST: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    #[default]
    Keep,
    AddFlags(Flags),
    Replace(Plan),
    /// The best form reads these leaves twice, and they may be undef.
    Reread(Vec<ItemId>),
    /// The root is poison wherever the conditions hold.
    AlwaysPoison,
    /// The conditions cannot all hold.
    Contradictory,
    /// The named rules merged two different values.
    Tripped(Vec<String>),
    /// Greedy rewriting does not end. The text says how.
    Unsettled(String),
}

impl Saturation<'_> {
    pub(super) fn after_conflict(&self, conflict: Conflict) -> Verdict {
        let region = self.input.region;
        if screen::assumptions_can_hold(region) {
            return Verdict::Tripped(self.suspects());
        }
        if conflict == Conflict::Poison && !self.is_exact { Verdict::AlwaysPoison } else { Verdict::Keep }
    }

    /// The rules whose results are in a constant class, or else all that merged anything.
    fn suspects(&self) -> Vec<String> {
        let names = |only_constants: bool| {
            let merges = self
                .graph
                .merges
                .iter()
                .filter(move |(_, class, _)| !only_constants || self.graph[*class].constant.is_some());
            let mut names: Vec<String> = merges
                .filter_map(|(cause, ..)| match cause {
                    Cause::Rule(rule) => Some(self.input.index.set.rule(*rule).name.clone()),
                    _ => None,
                })
                .collect();
            names.sort();
            names.dedup();
            names
        };
        Some(names(true)).filter(|names| !names.is_empty()).unwrap_or_else(|| names(false))
    }

    pub(super) fn checked(&self, plan: Plan) -> Verdict {
        let reread = reread_leaves(self.input.region, &plan.form);
        if reread.is_empty() { Verdict::Replace(plan) } else { Verdict::Reread(reread) }
    }

    pub(super) fn choose(&mut self) -> Verdict {
        let (region, graph, root) = (self.input.region, &self.graph, self.root());
        let extraction =
            Extraction::new(region, graph, &self.classes, &self.focus().reachable(), self.input.model);
        let best = extraction.best(root);
        if let Some(watcher) = &mut self.input.watcher {
            watcher.extracted(graph, &extraction, best);
        }
        match best.filter(|&best| extraction.forms[best].price < extraction.original) {
            Some(best) => {
                self.cause = self.cause_of(&extraction.forms[best]);
                self.checked(Planner::plan(region, graph, &self.classes, &extraction, best))
            }
            None => self.new_flags().map_or(Verdict::Keep, Verdict::AddFlags),
        }
    }

    fn cause_of(&self, form: &Form) -> Option<Cause> {
        let node = match form.choice {
            Choice::Build(node, _) | Choice::Logical(node, _) => Some(node),
            Choice::Existing(_) | Choice::Constant => None,
        };
        self.graph
            .cause_of(form.class, node)
            .or_else(|| self.graph.cause_of(self.root(), None).filter(|_| form.class != self.root()))
    }

    /// Other spellings of the root, with at most `SPARE_COST` more than it has.
    pub(super) fn near_cheapest_forms(&self) -> Vec<(Plan, Option<Cause>)> {
        let (region, graph, classes) = (self.input.region, &self.graph, &self.classes);
        let reachable = self.focus().reachable();
        let extraction =
            Extraction::keeping(Some(self.root()), region, graph, classes, &reachable, self.input.model);
        let mut forms: Vec<(Plan, Option<Cause>)> = Vec::new();
        for id in extraction.all_forms() {
            let form = &extraction.forms[id];
            if forms.len() == self.input.limits.forms
                || form.price.0.main > extraction.original.0.main + SPARE_COST
            {
                break;
            }
            let plan = Planner::plan(region, graph, classes, &extraction, id);
            let is_known = forms.iter().any(|(known, _)| known.form == plan.form);
            if !is_known && !plan.restates(region) && reread_leaves(region, &plan.form).is_empty() {
                forms.push((plan, self.cause_of(form)));
            }
        }
        forms
    }

    /// Flags that the root lacks and the region proves.
    fn new_flags(&self) -> Option<Flags> {
        let (region, graph) = (self.input.region, &self.graph);
        let item = &region.items[region.root];
        let Content::Apply(op, flags) = item.content else { return None };
        let wanted = worthwhile_flags(op) - flags;
        let is_as_written = region.items.iter().all(|item| {
            !matches!(item.content, Content::ChosenUndef | Content::Constant { refined: true, .. })
        });
        if !region.covers_all_uses
            || self.is_exact
            || op == Op::Gep
            || wanted.intersects(Flags::FAST_MATH)
            || wanted.is_empty()
            || item.places.0 == 0
            || !is_as_written
            || !self.input.index.set.allows_step("flags")
        {
            return None;
        }
        let children: SmallVec<[Id; 3]> =
            item.operands.iter().map(|&operand| graph.find(self.classes[operand])).collect();
        let proven = Reasoner::new(graph).node_flags(&ENode::new(op, item.ty, &children), wanted);
        (!proven.is_empty() && reread_leaves(region, &region.existing(region.root).into()).is_empty())
            .then_some(proven)
    }
}
