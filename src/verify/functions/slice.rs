//! Chooses the values and facts that one claim may rest on. Any choice is sound.

use std::collections::{BTreeSet, VecDeque};

use super::computation::Computation;
use super::execute::Shape;
use super::local::{Claim, Goal};
use super::pair::Pair;
use super::trace::{Duty, Event, Hazard, Trace};
use super::values::{NodeId, Source, Values};
use crate::hash::{HashMap, HashSet};
use crate::ir::Op;
use crate::verify::logic::Term;

/// How much a slice takes in.
#[derive(PartialEq)]
pub struct Extent {
    /// Values that only one version computes.
    edited: usize,
    /// Levels of operands below those.
    depth: usize,
    /// How often it looks for facts about the values so far.
    rounds: usize,
    /// Facts of each kind in a round.
    facts: usize,
    /// The last branches on the way, whatever they test.
    branches: usize,
    /// Whether it takes facts about addresses computed from its values, which are many and costly.
    addresses: bool,
}

pub const EXTENTS: [Extent; 5] = [
    Extent { edited: 32, depth: 0, rounds: 0, facts: 0, branches: 0, addresses: false },
    Extent { edited: 32, depth: 1, rounds: 1, facts: 4, branches: 0, addresses: false },
    Extent { edited: 64, depth: 3, rounds: 2, facts: 8, branches: 4, addresses: false },
    Extent { edited: 64, depth: 2, rounds: 1, facts: 4, branches: 0, addresses: true },
    Extent { edited: 256, depth: 8, rounds: 3, facts: 16, branches: 16, addresses: true },
];
/// How many users up from a value a fact about it may be, and how many users are looked at.
const MAX_FACT_DISTANCE: usize = 5;
const MAX_USERS: usize = 2000;
const MAX_OPEN: usize = 1000;

#[derive(Default)]
pub struct Slice {
    /// These are computed from their operands. Any other value is arbitrary: a cut point.
    pub open: BTreeSet<NodeId>,
    /// Places in `Trace::hazards`.
    pub facts: BTreeSet<usize>,
    /// The open values, their operands and the roots.
    members: BTreeSet<NodeId>,
}

impl Slice {
    fn open(&mut self, values: &Values, node: NodeId) {
        self.members.insert(node);
        if !values[node].operands().is_empty() && self.open.len() < MAX_OPEN {
            self.open.insert(node);
            self.members.extend(values[node].operands());
        }
    }

    fn deepen(&mut self, values: &Values, levels: usize) {
        for _ in 0..levels {
            let cuts: Vec<NodeId> = self.members.difference(&self.open).copied().collect();
            cuts.into_iter().for_each(|cut| self.open(values, cut));
        }
    }
}

pub struct Slicer<'a> {
    pair: Pair<'a>,
    shape: &'a Shape,
    /// The values that both versions use.
    common: HashSet<NodeId>,
    /// Among the values that some fact is about.
    users: HashMap<NodeId, Vec<NodeId>>,
    facts_about: HashMap<NodeId, Vec<usize>>,
    branches: HashMap<Term, usize>,
}

fn cone(values: &Values, mut pending: Vec<NodeId>) -> BTreeSet<NodeId> {
    let mut seen = BTreeSet::new();
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            pending.extend(values[node].operands());
        }
    }
    seen
}

impl<'a> Slicer<'a> {
    pub fn new(pair: Pair<'a>, shape: &'a Shape, trace: &Trace) -> Self {
        let (mut facts_about, mut branches) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
        for (index, fact) in trace.hazards.iter().enumerate() {
            if let Some(node) = fact.what.node() {
                facts_about.entry(node).or_default().push(index);
            }
            if let Hazard::Strays(_, selector) = fact.what {
                branches.insert(selector, index);
            }
        }
        let mut roots = [facts_about.keys().copied().collect(), Vec::new()];
        let mut users = HashMap::<_, Vec<_>>::default();
        for user in cone(&trace.values, roots[0].clone()) {
            trace.values[user].operands().iter().for_each(|&used| users.entry(used).or_default().push(user));
        }
        for duty in &trace.duties {
            match duty.what {
                Duty::Refine(values) => (0..2).for_each(|side| roots[side].push(values[side])),
                Duty::Avoid(hazard) => roots[1].extend(hazard.node()),
                Duty::StayTogether => {}
            }
        }
        let [old, new] = roots.map(|roots| cone(&trace.values, roots));
        Self { pair, shape, common: old.intersection(&new).copied().collect(), users, facts_about, branches }
    }

    pub fn slice(&self, trace: &Trace, duty: &Event<Duty>, claim: Claim, extent: &Extent) -> Slice {
        let (values, mut slice) = (&trace.values, Slice::default());
        let roots = match claim.goal {
            Goal::Refine(roots) => roots.to_vec(),
            Goal::Avoid(hazard) => hazard.node().into_iter().collect(),
        };
        self.open_edited(values, &mut slice, roots, extent.edited);
        if let Goal::Avoid(Hazard::Traps(division)) = claim.goal {
            slice.open(values, division);
        }
        slice.deepen(values, extent.depth);
        if extent.branches > 0 {
            let mut conditions = vec![claim.condition];
            for &node in &slice.open {
                if let Source::Merge(arms, _) = &values[node].source {
                    conditions.extend(arms);
                }
            }
            let selectors = values.terms.variables(&conditions).into_iter().rev();
            for &fact in selectors.filter_map(|each| self.branches.get(&each)).take(extent.branches) {
                slice.facts.insert(fact);
                let tested = trace.hazards[fact].what.node().into_iter();
                tested
                    .flat_map(|node| [node].into_iter().chain(values[node].operands().to_vec()))
                    .for_each(|node| slice.open(values, node));
            }
        }
        for round in 0..extent.rounds {
            slice.deepen(values, usize::from(round > 0));
            self.add_facts(trace, duty, &mut slice, extent);
        }
        slice
    }

    fn open_edited(&self, values: &Values, slice: &mut Slice, roots: Vec<NodeId>, limit: usize) {
        slice.members.extend(&roots);
        let mut pending = VecDeque::from(roots);
        while let Some(node) = pending.pop_front().filter(|_| slice.open.len() < limit) {
            if !self.common.contains(&node) && !slice.open.contains(&node) {
                slice.open(values, node);
                pending.extend(values[node].operands());
            }
        }
    }

    /// Adds the nearest facts about users of the slice's values, and the values in between.
    fn add_facts(&self, trace: &Trace, duty: &Event<Duty>, slice: &mut Slice, extent: &Extent) {
        let values = &trace.values;
        let starts =
            slice.members.iter().filter(|&&node| !matches!(values[node].source, Source::Constant(_)));
        let mut pending: VecDeque<(NodeId, usize)> = starts.map(|&node| (node, 0)).collect();
        let mut reached_from: HashMap<NodeId, Option<NodeId>> =
            pending.iter().map(|&(node, _)| (node, None)).collect();
        let here = self.pair[1].function[duty.place].block();
        let mut kinds: [Vec<_>; 4] = Default::default();
        while let Some((node, distance)) = pending.pop_front() {
            for &index in self.facts_about.get(&node).into_iter().flatten() {
                let fact = &trace.hazards[index];
                // A fact about a symbol may have its place in either version, and always holds.
                let there = (fact.condition != Term::TRUE)
                    .then(|| self.pair[0].function[fact.place].block())
                    .flatten();
                let dominates =
                    there.is_none_or(|there| here.is_some_and(|here| self.shape.dominates(there, here)));
                let kind =
                    2 * usize::from(dominates) + usize::from(matches!(fact.what, Hazard::PoisonOrUndef(_)));
                if !slice.facts.contains(&index) {
                    kinds[kind].push((fact.site.stretch.abs_diff(duty.site.stretch), distance, index, node));
                }
            }
            for &user in self.users.get(&node).into_iter().flatten() {
                let is_address =
                    matches!(values[user].source, Source::Computation(Computation::Apply(Op::Gep, _), _));
                if distance < MAX_FACT_DISTANCE
                    && reached_from.len() < MAX_USERS
                    && (extent.addresses || !is_address)
                {
                    reached_from.entry(user).or_insert_with(|| {
                        pending.push_back((user, distance + 1));
                        Some(node)
                    });
                }
            }
        }
        for mut facts in kinds {
            facts.sort_unstable();
            for (_, _, index, node) in facts.into_iter().take(extent.facts) {
                slice.facts.insert(index);
                let path = std::iter::successors(Some(node), |each| reached_from[each]);
                path.filter(|each| reached_from[each].is_some()).for_each(|each| slice.open(values, each));
                if let Hazard::Traps(_) = trace.hazards[index].what {
                    slice.open(values, node);
                }
            }
        }
    }
}
