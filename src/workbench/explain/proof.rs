//! Finds a short path between two terms through recorded equations, applied at any depth.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::record::{Equation, Reason, Record};
use super::terms::{TermId, Terms};
use crate::hash::{HashMap, HashSet};

/// Each term is linked directly to this many of those that differ from it only by equal operands.
const MAX_CONGRUENT: usize = 8;
/// Links that one path may open, which also bounds the depth of the recursion.
const MAX_LINKS: usize = 400;

/// One equation, used once.
#[derive(Clone, Copy)]
pub struct Hop {
    pub equation: usize,
    pub is_reversed: bool,
    /// The whole term afterwards.
    pub whole: TermId,
}

#[derive(Clone, Copy)]
enum Link {
    Equation(usize),
    /// The operands are equal by earlier links, crosswise if `swapped`.
    Congruence {
        swapped: bool,
    },
}

#[derive(Default)]
struct Links {
    all: Vec<([TermId; 2], Link, usize)>,
    by_term: Vec<Vec<usize>>,
    leaders: Vec<TermId>,
    congruent: HashSet<[TermId; 2]>,
    equations: usize,
}

impl Links {
    fn leader(&self, mut term: TermId) -> TermId {
        while self.leaders[term] != term {
            term = self.leaders[term];
        }
        term
    }

    fn joins(&self, a: TermId, b: TermId) -> bool {
        self.leader(a) == self.leader(b)
    }

    fn add(&mut self, ends: [TermId; 2], link: Link, weight: usize) {
        ends.iter().for_each(|&end| self.by_term[end].push(self.all.len()));
        self.all.push((ends, link, weight));
        let [a, b] = ends.map(|end| self.leader(end));
        self.leaders[a.max(b)] = a.min(b);
    }

    /// Takes in new terms and equations, and all that follows from them by congruence.
    fn close(&mut self, record: &Record) {
        let terms = &record.terms.all;
        self.leaders.extend(self.leaders.len()..terms.node_count());
        self.by_term.resize(terms.node_count(), Vec::new());
        for (number, equation) in record.equations.iter().enumerate().skip(self.equations) {
            self.add(equation.sides, Link::Equation(number), 2);
        }
        self.equations = record.equations.len();
        loop {
            self.leaders = (0..terms.node_count()).map(|term| self.leader(term)).collect();
            let (leaders, count) = (self.leaders.clone(), self.all.len());
            let mut groups = HashMap::<_, Vec<TermId>>::default();
            for (id, term) in terms.nodes().enumerate() {
                let Some(op) = term.op() else { continue };
                let mut key: Vec<TermId> = term.operands().iter().map(|&operand| leaders[operand]).collect();
                if op.is_commutative() {
                    key.sort_unstable();
                }
                let group = groups.entry((op, term.ty(), key)).or_default();
                for &other in group.iter().take(MAX_CONGRUENT) {
                    if self.congruent.insert([other, id]) {
                        let swapped = leaders[terms[other].operands()[0]] != leaders[term.operands()[0]];
                        let differing =
                            term.operands().iter().filter(|each| !terms[other].operands().contains(each));
                        self.add([other, id], Link::Congruence { swapped }, 3 * differing.count().max(1));
                    }
                }
                group.push(id);
            }
            if self.all.len() == count {
                return;
            }
        }
    }

    /// The lightest path over the first `count` links, each with whether it is taken backwards.
    fn path(&self, from: TermId, to: TermId, count: usize) -> Option<Vec<(usize, bool)>> {
        let mut reached = HashMap::<TermId, (usize, bool)>::default();
        let mut pending = BinaryHeap::from([Reverse((0, from, 0, false))]);
        while !reached.contains_key(&to) {
            let Reverse((distance, term, link, backwards)) = pending.pop()?;
            if reached.contains_key(&term) {
                continue;
            }
            reached.insert(term, (link, backwards));
            for &link in self.by_term[term].iter().filter(|&&link| link < count) {
                let (ends, kind, weight) = self.all[link];
                let backwards = ends[1] == term;
                let weight = if backwards && matches!(kind, Link::Equation(_)) { 3 * weight } else { weight };
                pending.push(Reverse((distance + weight, ends[usize::from(!backwards)], link, backwards)));
            }
        }
        let (mut path, mut term) = (Vec::new(), to);
        while term != from {
            let (link, backwards) = reached[&term];
            path.push((link, backwards));
            term = self.all[link].0[usize::from(backwards)];
        }
        path.reverse();
        Some(path)
    }

    fn hops(
        &self,
        terms: &mut Terms,
        [from, to]: [TermId; 2],
        count: usize,
        left: &mut usize,
    ) -> Option<Vec<Hop>> {
        let mut hops = Vec::new();
        for (number, is_reversed) in self.path(from, to, count)? {
            *left = left.checked_sub(1)?;
            let (ends, link, _) = self.all[number];
            let [from, to] = if is_reversed { [ends[1], ends[0]] } else { ends };
            match link {
                Link::Equation(equation) => hops.push(Hop { equation, is_reversed, whole: to }),
                Link::Congruence { swapped } => {
                    let [mut operands, mut targets] =
                        [from, to].map(|term| terms.all[term].operands().to_vec());
                    if swapped {
                        targets.reverse();
                    }
                    for (position, target) in targets.into_iter().enumerate() {
                        for hop in self.hops(terms, [operands[position], target], number, left)? {
                            operands[position] = hop.whole;
                            hops.push(Hop { whole: terms.with_operands(from, operands.clone()), ..hop });
                        }
                    }
                }
            }
        }
        Some(hops)
    }

    /// An equality that the engine found without a merge of its own.
    fn unrecorded(&self, record: &mut Record) -> Option<Equation> {
        let Record { terms, findings, loaded, first_nodes, .. } = record;
        let equation = |sides, name| Some(Equation { sides, reason: Reason::Engine(name) });
        let constants: HashMap<TermId, TermId> = (0..terms.all.node_count())
            .filter(|&term| terms.is_constant(term))
            .map(|term| (self.leader(term), term))
            .collect();
        let plain = |term: TermId| constants.get(&self.leader(term)).copied().unwrap_or(term);
        let folded = |terms: &mut Terms, term: TermId| {
            terms.with_operands(
                term,
                terms.all[term].operands().iter().map(|&operand| plain(operand)).collect(),
            )
        };
        let is_foldable = |terms: &Terms, term: TermId| {
            terms.all[term].operands().iter().all(|&operand| terms.is_constant(plain(operand)))
        };

        let open: Vec<(usize, TermId, TermId)> = (findings.iter().enumerate())
            .filter_map(|(id, finding)| Some((id, finding.term, finding.constant?)))
            .filter(|&(_, term, constant)| !self.joins(term, constant))
            .collect();
        let has_operands = |term: TermId| !terms.all[term].operands().is_empty();
        if let Some(&(_, term, constant)) =
            open.iter().find(|each| has_operands(each.1) && is_foldable(terms, each.1))
        {
            return equation([folded(terms, term), constant], "constant-folding");
        }
        // A constant that waits for a constant operand comes after that operand.
        let unsettled: HashSet<TermId> = open.iter().map(|&(_, term, _)| self.leader(term)).collect();
        let waits = |term: TermId| {
            let is_open =
                |&operand: &TermId| !self.joins(operand, term) && unsettled.contains(&self.leader(operand));
            terms.all[term].operands().iter().any(is_open)
        };
        let waiting: HashSet<TermId> =
            open.iter().filter(|each| waits(each.1)).map(|each| self.leader(each.1)).collect();
        if let Some(&first) =
            open.iter().find(|each| !waiting.contains(&self.leader(each.1))).or(open.first())
        {
            // Facts that the input did not show came with a later form.
            let later = open.iter().rfind(|each| each.0 >= *first_nodes && self.joins(each.1, first.1));
            let (_, term, constant) = later.copied().unwrap_or(first);
            return equation([folded(terms, term), constant], "facts");
        }
        let mut items = terms.of_item.iter().copied().zip(loaded.iter().copied());
        if let Some((item, loaded)) = items.find(|&(item, loaded)| !self.joins(item, loaded)) {
            return match (terms.is_constant(plain(loaded)), is_foldable(terms, item)) {
                (true, true) => equation([folded(terms, item), plain(loaded)], "constant-folding"),
                (true, false) => equation([folded(terms, item), plain(loaded)], "facts"),
                (false, _) => equation([item, loaded], "normal-form"),
            };
        }
        let apart = findings.iter().find(|finding| !self.joins(finding.term, finding.face))?;
        equation([apart.face, apart.term], "normal-form")
    }
}

/// The way from the root as written to `target`. `None` if it is longer than the limit.
pub fn hops(record: &mut Record, target: TermId) -> Option<Vec<Hop>> {
    let (mut links, source) = (Links::default(), record.terms.root());
    links.close(record);
    while !links.joins(source, target) {
        let equation = links.unrecorded(record)?;
        record.equations.push(equation);
        links.close(record);
    }
    let one_by_one = links.hops(&mut record.terms, [source, target], links.all.len(), &mut { MAX_LINKS })?;

    // Rewriting all copies of a shared part at once is shorter, and counts the part once.
    let (mut whole, mut together) = (source, Vec::new());
    for hop in &one_by_one {
        let sides = record.equations[hop.equation].sides;
        whole = record.terms.replace(
            whole,
            sides[usize::from(hop.is_reversed)],
            sides[usize::from(!hop.is_reversed)],
        );
        together.push(Hop { whole, ..*hop });
    }
    let mut direct: Vec<Hop> = Vec::new();
    for hop in if whole == target { together } else { one_by_one } {
        match direct.iter().position(|earlier| earlier.whole == hop.whole) {
            _ if hop.whole == source => direct.clear(),
            Some(position) => direct.truncate(position + 1),
            None => direct.push(hop),
        }
    }
    Some(direct)
}
