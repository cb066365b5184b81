//! Saturates one region and says what should become of its root.

mod focus;
mod masked;
mod news;
mod stepper;
mod verdict;

use egg::Id;
use focus::Focus;
use news::News;
use smallvec::SmallVec;
pub use stepper::Stepper;
pub use verdict::Verdict;

use super::cases::consider_cases;

use super::graph::{Cause, Conflict, ENode, Graph};
use super::guards::Judge;
use super::index::RuleIndex;
use super::instantiate::instantiate;
use super::matcher::{Bindings, Matcher};
use super::plan::{Plan, reread_leaves};
use super::propagate::{Decider, Propagator, truth};

use super::region::{Assumption, Content, Item, Region};
use super::shapes::Shapes;
use super::sums::Sums;
use super::watch::Watcher;
use super::{Cost, CostModel, Limits, chains, screen, truth_tables};
use crate::analysis::Facts;
use crate::hash::HashSet;
use crate::ir::{Flags, Op};
use crate::rules::Outline;

pub type LimitsHit = SmallVec<[&'static str; 2]>;

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub verdict: Verdict,
    /// What gave the verdict's form its top operation.
    pub cause: Option<Cause>,
    /// What `Limits::forms` asked for, each with its cause.
    pub forms: Vec<(Plan, Option<Cause>)>,
    /// Sample inputs showed that a search would be in vain.
    pub is_dismissed: bool,
    pub nodes: usize,
    pub limits_hit: LimitsHit,
}

pub struct Search<'a> {
    pub region: &'a Region,
    pub index: &'a RuleIndex,
    pub limits: &'a Limits,
    pub model: &'a dyn CostModel,
    pub watcher: Option<&'a mut dyn Watcher>,
}

pub struct Match {
    pub rule: usize,
    pub class: Id,
    pub bindings: Bindings,
    /// The result makes a choice for the class, or is a value where that is poison.
    only_refines: bool,
}

/// The state of one search.
struct Saturation<'a> {
    input: Search<'a>,
    is_exact: bool,
    graph: Graph,
    /// The class of each item.
    classes: Vec<Id>,
    propagator: Propagator,
    decider: Decider,
    /// Induction facts that wait for their premise.
    waiting: Vec<(Option<Id>, Id)>,
    news: News,
    reshaped: HashSet<ENode>,
    limits_hit: LimitsHit,
    cause: Option<Cause>,
    forms: Vec<(Plan, Option<Cause>)>,
}

impl Search<'_> {
    /// Whether the facts alone make the root true, for every reading of each undef.
    pub fn confirms(self) -> bool {
        let region = self.region;
        let is_as_written = region.items.iter().all(|item| {
            !matches!(item.content, Content::ChosenUndef | Content::Constant { refined: true, .. })
        });
        if !is_as_written
            || !reread_leaves(region, &region.existing(region.root).into()).is_empty()
            || screen::can_be_false(region)
        {
            return false;
        }
        let mut saturation = Saturation::new(self);
        saturation.load();
        saturation.settle();
        saturation.graph.conflict().is_none() && saturation.graph[saturation.root()].facts == truth(true)
    }

    pub fn run(self) -> Outcome {
        let is_hopeless = screen::is_hopeless(self.region, self.limits, self.model);
        let users_rules = self.index.set.users_rules();
        if is_hopeless && self.watcher.is_none() && users_rules.is_empty() {
            return Outcome { is_dismissed: true, ..Outcome::default() };
        }
        let mut saturation = Saturation::new(self);
        let verdict = saturation.run();
        // Users get to see what their rules do, even a wrong one. Nothing else about the result changes.
        let is_users =
            |merge: &(Cause, Id, Id)| matches!(merge.0, Cause::Rule(rule) if users_rules.contains(&rule));
        let is_dismissed = is_hopeless && !saturation.graph.merges.iter().any(is_users);
        let verdict = if is_dismissed { Verdict::Keep } else { verdict };
        if saturation.decider.limit_hits > 0 {
            saturation.limits_hit.push("constraints");
        }
        saturation.limits_hit.sort_unstable();
        saturation.limits_hit.dedup();
        Outcome {
            verdict,
            cause: saturation.cause,
            forms: saturation.forms,
            is_dismissed,
            nodes: saturation.graph.id_count(),
            limits_hit: saturation.limits_hit,
        }
    }
}

impl<'a> Saturation<'a> {
    fn new(input: Search<'a>) -> Self {
        let (graph, classes, propagator, decider, waiting, news, reshaped, limits_hit) = Default::default();
        let (is_exact, (cause, forms)) = (input.region.is_exact(), Default::default());
        Self {
            input,
            is_exact,
            graph,
            classes,
            propagator,
            decider,
            waiting,
            news,
            reshaped,
            limits_hit,
            cause,
            forms,
        }
    }

    fn root(&self) -> Id {
        self.graph.find(self.classes[self.input.region.root])
    }

    fn run(&mut self) -> Verdict {
        self.load();
        self.settle();
        if self.graph.conflict().is_none()
            && consider_cases(&mut self.graph, self.input.region, &self.classes)
        {
            self.settle();
        }
        // No rule has run, so the root is always poison or is never reached.
        match self.graph.conflict() {
            Some(conflict) if conflict == Conflict::Lanes || self.is_exact => return Verdict::Keep,
            Some(_) if self.conditions_conflict() => return Verdict::Contradictory,
            Some(_) => return Verdict::AlwaysPoison,
            None => {}
        }
        // The effort follows what is at stake, which for most roots is themselves alone.
        let (region, limits) = (self.input.region, self.input.limits);
        let removable = region.removable_count().max(1);
        let iterations =
            limits.iterations.min(limits.lone_iterations + if removable == 1 { 0 } else { removable });
        let node_limit = self.graph.id_count()
            + limits.nodes.min(limits.nodes_per_removable * removable) * region.arms.div_ceil(8).max(1);
        for iteration in 0.. {
            if let Some(watcher) = &mut self.input.watcher {
                watcher.iteration(&self.graph, &self.classes);
            }
            if self.graph[self.root()].constant.is_some() || self.graph.conflict().is_some() {
                break;
            }
            if iteration == iterations || self.graph.id_count() >= node_limit {
                self.limits_hit.push(if self.graph.id_count() >= node_limit {
                    "nodes"
                } else {
                    "iterations"
                });
                break;
            }
            let before = (self.graph.changes, self.graph.id_count());
            self.iterate(iteration, node_limit);
            if before == (self.graph.changes, self.graph.id_count()) {
                break;
            }
            self.settle();
        }
        match self.graph.conflict() {
            Some(conflict) => self.after_conflict(conflict),
            None if limits.forms > 0 => {
                self.forms = self.near_cheapest_forms();
                Verdict::Keep
            }
            None => self.choose(),
        }
    }

    /// Whether there is a conflict even if nothing is assumed of the root.
    fn conditions_conflict(&self) -> bool {
        let Search { region, index, limits, model, .. } = self.input;
        let tested = region.assumptions.iter().find_map(|assumption| match *assumption {
            Assumption::Tested(item, _) | Assumption::Selected(item, _) => Some(item),
            Assumption::Induction { .. } => None,
        });
        tested.is_some_and(|root| {
            let region = &Region { root, ..region.clone() };
            let mut bare = Saturation::new(Search { region, index, limits, model, watcher: None });
            bare.load();
            bare.settle();
            bare.graph.conflict().is_some()
        })
    }

    fn load(&mut self) {
        let (region, graph) = (self.input.region, &mut self.graph);
        let never_poison = region.never_poison_items();
        self.classes.reserve(region.items.len());
        for (id, item) in region.items.iter().enumerate() {
            let children: SmallVec<[Id; 3]> =
                item.operands.iter().map(|&operand| self.classes[operand]).collect();
            let class = match &item.content {
                &Content::Leaf { never_poison, .. } if self.is_exact => graph.exact_leaf(
                    item.ty,
                    id,
                    item.facts.unwrap_or(Facts::unknown(item.ty.width())),
                    never_poison,
                ),
                Content::Leaf { .. } => graph.leaf(item.ty, id),
                Content::Constant { constant, .. } => graph.constant(item.ty, constant.clone()),
                // An undef can be any value, but it cannot be poison.
                Content::ChosenUndef if graph[children[0]].defined => children[0],
                Content::ChosenUndef => graph.leaf(item.ty, id),
                &Content::Apply(op, flags) => graph.add_promised(
                    op,
                    if never_poison[id] { flags - Flags::ANNOTATED } else { Flags::empty() },
                    item.ty,
                    &children,
                ),
            };
            if (matches!(item.content, Content::Leaf { .. }) && !self.is_exact)
                || (never_poison[id] && item.content != Content::ChosenUndef)
            {
                graph.assert(class, &item.facts.unwrap_or(Facts::unknown(item.ty.width())));
            }
            self.classes.push(class);
        }
        for assumption in &region.assumptions {
            match *assumption {
                Assumption::Tested(item, value) | Assumption::Selected(item, value) => {
                    graph.assert(self.classes[item], &truth(value));
                }
                Assumption::Induction { phi, premise, fact }
                    if never_poison[phi]
                        || matches!(
                            region.items[phi].content,
                            Content::Leaf { never_poison: true, may_be_undef: false }
                        ) =>
                {
                    self.waiting.push((premise.map(|premise| self.classes[premise]), self.classes[fact]));
                }
                Assumption::Induction { .. } => {}
            }
        }
    }

    fn settle(&mut self) {
        loop {
            let graph = &mut self.graph;
            let is_met = |graph: &Graph, premise: Option<Id>| {
                premise.is_none_or(|premise| graph[premise].facts == truth(true))
            };
            let waiting = self.waiting.len();
            self.waiting.retain(|&(premise, fact)| {
                !is_met(graph, premise) || {
                    graph.assert(fact, &truth(true));
                    false
                }
            });
            if self.waiting.len() < waiting {
                self.decider.forget();
            }
            self.propagator.run(graph);
            let is_ready = self.waiting.iter().any(|&(premise, _)| is_met(graph, premise));
            if graph.conflict().is_some() || !(is_ready || self.decider.decide(graph)) {
                break;
            }
        }
    }

    /// The classes that a rule may replace by a value that is no equal of theirs: the root and what already
    /// stands for it, if no instruction with a choice outlives the root.
    fn narrowable(&self) -> SmallVec<[Id; 4]> {
        let (region, root) = (self.input.region, self.root());
        let is_ours = |item: &Item| {
            !matches!(item.content, Content::Apply(op, flags) if op.chooses_nan() || flags.contains(Flags::NSZ))
                || item.saving != Cost::default()
        };
        let links =
            self.graph.nodes(root).iter().filter(|node| node.op == Op::Freeze).map(|node| node.children[0]);
        links.chain([root]).filter(|_| region.items.iter().all(is_ours)).collect()
    }

    fn focus(&self) -> Focus<'_> {
        Focus { region: self.input.region, graph: &self.graph, classes: &self.classes }
    }

    fn iterate(&mut self, iteration: usize, node_limit: usize) {
        let (focus, limits) = (self.focus(), self.input.limits);
        // What survives anyway is respelled at first, so that patterns above it find their shapes.
        let removable = focus.removable(limits.shared_levels.saturating_sub(2 * iteration));
        // Those have been the roots of their own regions.
        let distant = focus.distant(limits.own_levels);
        let reachable = focus.reachable();
        let mut changed = self.news.update(&self.graph, &reachable);
        changed.retain(|&id| removable[usize::from(id)] && !distant[usize::from(id)]);
        let matches = self.find_matches(&reachable, &changed, iteration, |_| true);
        self.news.note_tried(&self.graph, &changed);
        if iteration < limits.reshaping_iterations {
            self.reshape(&changed, node_limit);
        }
        for found in matches {
            if self.graph.id_count() >= node_limit {
                break;
            }
            if let Some(result) = self.instantiate(&found) {
                let merged = match found.only_refines {
                    true => self.graph.offer_for(self.root(), result, Cause::Rule(found.rule)),
                    false => self.graph.union(found.class, result, Cause::Rule(found.rule)),
                };
                if let Some(watcher) = &mut self.input.watcher {
                    watcher.applied(&self.graph, found.rule, &found.bindings, [found.class, result], merged);
                }
            }
        }
    }

    fn instantiate(&mut self, found: &Match) -> Option<Id> {
        let rule = self.input.index.set.rule(found.rule);
        instantiate(&mut self.graph, self.input.region, rule, &rule.result, &found.bindings, found.class)
    }

    /// Runs the engine's own algebra, which a list of rules could not do without blowing up.
    fn reshape(&mut self, classes: &[Id], node_limit: usize) {
        let nodes = classes.iter().flat_map(|&id| self.graph.proper_nodes(id).map(move |node| (id, node)));
        let nodes = nodes.filter(|(_, node)| node.op.is_lanewise() && !self.reshaped.contains(*node));
        let nodes: Vec<(Id, ENode)> = nodes.map(|(id, node)| (id, node.clone())).collect();
        let (graph, rules) = (&mut self.graph, &self.input.index.set);
        let (by_table, by_association) =
            (rules.allows_step("truth-tables"), rules.allows_step("reassociation"));
        let mut sums = Sums::default();
        let first_new = graph.id_count();
        for (class, node) in nodes {
            if graph.id_count() < node_limit && graph[class].defined {
                if by_association {
                    sums.simplify(graph, class, &node);
                    chains::regroup(graph, class, &node);
                }
                if by_table {
                    truth_tables::simplify(graph, class, &node);
                }
            }
            self.reshaped.insert(node);
        }
        // Reshaping its own offers would find the same again in more spellings.
        self.reshaped.extend(graph.nodes_since(first_new).iter().cloned());
    }

    fn find_matches(
        &mut self,
        reachable: &[Id],
        roots: &[Id],
        iteration: usize,
        is_wanted: impl Fn(&Outline) -> bool,
    ) -> Vec<Match> {
        let narrowable = self.narrowable();
        let (graph, Search { region, index, limits, watcher, .. }) = (&self.graph, &mut self.input);
        let shapes = Shapes::new(graph, reachable.iter().copied());
        let mut matcher = Matcher::new(&shapes, limits.match_steps);
        let mut judge = Judge::new(graph, region, &self.classes, iteration < limits.solving_iterations);
        let mut matches = Vec::with_capacity(16);
        for (class, shape) in
            roots.iter().flat_map(|&class| shapes.of_class(class).iter().map(move |shape| (class, shape)))
        {
            let (defined, settled) = (graph[class].defined, self.news.settled_depth(class, shape.node));
            for &(number, ref outline) in index.candidates(&shapes, shape) {
                let only_refines = outline.narrows_choice || !(defined || outline.exact);
                if outline.depth <= settled
                    || !is_wanted(outline)
                    || (outline.is_symmetric && shape.is_mirrored)
                    || (outline.grows && iteration >= limits.growing_iterations)
                    || (!self.is_exact && (outline.is_crossing || !(defined || outline.exact)))
                    || (self.is_exact && outline.narrows_choice)
                    || (only_refines && !narrowable.contains(&class))
                    || (outline.costly && !limits.costly_rules)
                {
                    continue;
                }
                let rule = index.set.rule(number);
                matcher.search(rule, shape, &mut |state| {
                    let Some(fit) = state.fit(rule) else { return false };
                    let has_flags = state.flagged.iter().all(|&(term, node, flags)| {
                        judge.has_flags(node, flags)
                            || rule
                                .arm_of(term)
                                .is_some_and(|arm| judge.arm_has_flags(shape.node, arm, node, flags))
                    });
                    match (
                        has_flags,
                        has_flags.then(|| judge.failed_guard(rule, &fit)).flatten(),
                        &mut *watcher,
                    ) {
                        (true, None, _) => matches.push(Match {
                            rule: number,
                            class,
                            bindings: fit.bindings(),
                            only_refines,
                        }),
                        (_, guard, Some(watcher)) => watcher.refused(graph, number, &fit.bindings(), guard),
                        _ => {}
                    }
                    false
                });
            }
        }
        self.decider.limit_hits += judge.limit_hits();
        self.limits_hit.extend((matcher.fuel == 0).then_some("matching"));
        matches
    }
}
