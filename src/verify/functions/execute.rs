//! Runs both versions side by side on unknown inputs, block by block.
//!
//! Opaque instructions pair up in order. Their operands must refine, and they share one unknown result.

use super::choices::{Role, SIDES, Side, Site};
use super::computation::Computation;
use super::pair::{self, Pair, portable};
use super::trace::{Duty, Event, Hazard, Trace};
use super::values::{NodeId, TooLarge};
use super::version::Version;
use crate::hash::HashMap;
use crate::ir::semantics::Algebra;
use crate::ir::{BlockId, Cfg, Function, Int, Op, Pred, Type, ValueId};
use crate::verify::logic::Term;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Both versions must take the same edges, and a loop header's phis hold any value, the same in
    /// both. This can prove any number of iterations, but its counterexamples may be unreal.
    Induction,
    /// Follows real executions for this many passes over the blocks. A back edge leads to the next pass.
    Passes(usize),
    /// Induction in which a variable of its own selects each edge, so that no duty needs the whole function.
    Pieces,
}

impl Method {
    /// If so, an annotation that is not modelled may make poison or undefined behaviour. If not, it is ignored.
    pub fn is_inductive(self) -> bool {
        !matches!(self, Self::Passes(_))
    }
}

/// One edge into a block, in each version: when it is taken, and what it gives the phis.
struct Arrival {
    taken: [Term; 2],
    values: [HashMap<ValueId, NodeId>; 2],
}

/// A return that the versions reach under different conditions.
struct Return {
    reach: [Term; 2],
    place: ValueId,
    values: Option<[NodeId; 2]>,
}

/// The order of the blocks, in which only back edges lead backwards.
pub struct Shape {
    cfg: Cfg,
    position: HashMap<BlockId, usize>,
    back_edges: Vec<(BlockId, BlockId)>,
}

impl Shape {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let position: HashMap<BlockId, usize> = cfg.preorder().iter().copied().zip(0..).collect();
        let edges = cfg
            .preorder()
            .iter()
            .flat_map(|&from| function[from].successors.iter().map(move |&to| (from, to)));
        let back_edges = edges.filter(|(from, to)| position[to] <= position[from]).collect();
        Self { cfg, position, back_edges }
    }

    pub fn order(&self) -> &[BlockId] {
        self.cfg.preorder()
    }

    pub fn has_loops(&self) -> bool {
        !self.back_edges.is_empty()
    }

    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.cfg.dominates(a, b)
    }

    /// Every loop is entered through its header alone, as induction requires.
    pub fn is_reducible(&self) -> bool {
        self.back_edges.iter().all(|&(from, to)| self.cfg.dominates(to, from))
    }
}

pub fn execute(pair: Pair, shape: &Shape, method: Method, undef_inputs: bool) -> Result<Trace, TooLarge> {
    let mut run = Run {
        pair,
        shape,
        method,
        trace: Trace::default(),
        versions: SIDES.map(|side| Version::new(side, pair[side as usize], method, undef_inputs)),
        arrivals: HashMap::default(),
        carried: HashMap::default(),
        returns: Default::default(),
    };
    run.trace.values.choices.pins_freezes = method == Method::Induction && shape.has_loops();
    let [before, after] = pair.map(|subject| &subject.function);
    for (&old, &new) in before.arguments.iter().zip(&after.arguments) {
        run.share_input([old, new])?;
    }
    run.arrivals.insert(BlockId(0), vec![Arrival { taken: [Term::TRUE; 2], values: Default::default() }]);
    for _ in 0..if let Method::Passes(count) = method { count } else { 1 } {
        for &block in shape.cfg.preorder() {
            run.block(block)?;
        }
    }
    run.finish()
}

struct Run<'a> {
    pair: Pair<'a>,
    shape: &'a Shape,
    method: Method,
    trace: Trace,
    versions: [Version<'a>; 2],
    arrivals: HashMap<BlockId, Vec<Arrival>>,
    /// Under induction, the matched phis of each header.
    carried: HashMap<BlockId, Vec<[ValueId; 2]>>,
    returns: Vec<Return>,
}

impl Run<'_> {
    fn reach(&self) -> [Term; 2] {
        self.versions.each_ref().map(|version| version.reach)
    }

    fn owe(&mut self, condition: Term, role: Role, place: ValueId, what: Duty) {
        let site = Site { stretch: self.versions[0].stretch(), role };
        self.trace.duties.push(Event { condition, site, place, what });
    }

    fn stay_together(&mut self, [old, new]: [Term; 2], place: ValueId) {
        let apart = self.trace.values.terms.differ(old, new);
        self.owe(apart, Role::Operand(0), place, Duty::StayTogether);
    }

    fn share_input(&mut self, ids: [ValueId; 2]) -> Result<(), TooLarge> {
        let input = self.versions[0].input(&mut self.trace, ids[0])?;
        SIDES.into_iter().try_for_each(|side| {
            self.versions[side as usize].define_input(&mut self.trace, ids[side as usize], input)
        })
    }

    fn operands(&mut self, ids: [ValueId; 2], position: usize) -> Result<[NodeId; 2], TooLarge> {
        let [old, new] = [0, 1].map(|side| self.versions[side].operand(&mut self.trace, ids[side], position));
        Ok([old?, new?])
    }

    fn block(&mut self, block: BlockId) -> Result<(), TooLarge> {
        let Some(arrivals) = self.arrivals.remove(&block) else { return Ok(()) };
        for (side, version) in self.versions.iter_mut().enumerate() {
            version.enter(
                self.trace.values.terms.any(arrivals.iter().map(|arrival| arrival.taken[side])),
                block,
            );
        }
        self.phis(block, &arrivals)?;
        let last = loop {
            let [old, new] = [0, 1].map(|side| self.versions[side].run_to_effect(&mut self.trace));
            let ids = [old?, new?];
            if self.pair[0].function[ids[0]].op == Op::Opaque {
                self.effect(ids)?;
            }
            if ids[0] == self.pair[0].function.terminator(block) {
                break ids;
            }
        };
        self.leave(block, last)?;
        self.versions.iter_mut().try_for_each(|version| version.leave(&mut self.trace))
    }

    /// The phis of a header that can change from one iteration to the next.
    fn changing_phis(&self, side: usize, block: BlockId) -> Vec<ValueId> {
        let function = &self.pair[side].function;
        let changes = |&phi: &ValueId| {
            let mut edges = function[block].predecessors.iter().zip(function[phi].operands());
            edges.any(|(&from, &operand)| self.shape.cfg.dominates(block, from) && operand != phi)
        };
        function.phis(block).filter(|phi| self.method.is_inductive() && changes(phi)).collect()
    }

    fn phis(&mut self, block: BlockId, arrivals: &[Arrival]) -> Result<(), TooLarge> {
        let changing = [0, 1].map(|side| self.changing_phis(side, block));
        let matched = pair::match_phis(self.pair, changing.clone());
        let mut shared = HashMap::default();
        for &[old, new] in &matched {
            let input = self.versions[0].input(&mut self.trace, old)?;
            shared.extend([((0, old), input), ((1, new), input)]);
        }
        self.carried.insert(block, matched);
        for arrival in arrivals {
            self.carry(block, arrival);
        }
        for (side, version) in self.versions.iter_mut().enumerate() {
            let function = &self.pair[side].function;
            for phi in function.phis(block) {
                let node = match shared.get(&(side, phi)) {
                    Some(&input) => input,
                    None if changing[side].contains(&phi) => version.input(&mut self.trace, phi)?,
                    None => {
                        let arms =
                            arrivals.iter().map(|arrival| (arrival.taken[side], arrival.values[side][&phi]));
                        self.trace.values.merge(portable(function[phi].ty), arms.collect())?
                    }
                };
                version.define_result(&mut self.trace, phi, node, &[])?;
            }
        }
        Ok(())
    }

    /// Matched phis may share a value only if each edge gives them one.
    fn carry(&mut self, header: BlockId, arrival: &Arrival) {
        for [old, new] in self.carried[&header].clone() {
            let values = [arrival.values[0][&old], arrival.values[1][&new]];
            self.owe(arrival.taken[0], Role::Phi(self.trace.duties.len()), new, Duty::Refine(values));
        }
    }

    fn effect(&mut self, ids: [ValueId; 2]) -> Result<(), TooLarge> {
        let (value, reach) = (&self.pair[0].function[ids[0]], self.reach());
        if pair::is_unreachable(self.pair[0], ids[0]) {
            for (version, id) in self.versions.iter_mut().zip(ids) {
                version.risk(&mut self.trace, id, Hazard::Unreachable);
            }
            return Ok(());
        }
        self.stay_together(reach, ids[1]);
        for position in 0..value.operands().len() {
            let operands = self.operands(ids, position)?;
            self.owe(reach[0], Role::Operand(position), ids[1], Duty::Refine(operands));
        }
        if value.attributes.may_not_return {
            self.may_stop();
        }
        let reach = self.reach();
        // An invoke goes on without a result when it unwinds.
        if value.next().is_none() {
            self.may_stop();
        }
        self.share_input(ids)?;
        self.versions.iter_mut().zip(reach).for_each(|(version, reach)| version.reach = reach);
        Ok(())
    }

    fn may_stop(&mut self) {
        let stops = self.trace.values.terms.rare_flag();
        for version in &mut self.versions {
            version.reach = self.trace.values.terms.unless(version.reach, stops);
        }
    }

    fn leave(&mut self, block: BlockId, last: [ValueId; 2]) -> Result<(), TooLarge> {
        let (terminator, reach) = (&self.pair[0].function[last[0]], self.reach());
        if terminator.op == Op::Return {
            let values = if terminator.operands().is_empty() { None } else { Some(self.operands(last, 0)?) };
            match values {
                Some(values) if reach[0] == reach[1] => {
                    self.owe(reach[0], Role::Operand(0), last[1], Duty::Refine(values))
                }
                _ => self.returns.push(Return { reach, place: last[1], values }),
            }
        }
        let mut targets = self.pair[0].function[block].successors.to_vec();
        targets.sort_unstable();
        targets.dedup();
        let selectors = self.selectors(last, &targets)?;
        let [old, new] = [0, 1].map(|side| self.edges(reach[side], selectors[side], targets.len()));
        for (to, (old, new)) in targets.into_iter().zip(old.into_iter().zip(new)) {
            let is_back_edge = self.shape.position[&to] <= self.shape.position[&block];
            if is_back_edge || self.method.is_inductive() {
                self.stay_together([old, new], last[1]);
            }
            let taken = if self.method.is_inductive() { [old; 2] } else { [old, new] };
            if taken == [Term::FALSE; 2] {
                continue;
            }
            let [old, new] = [0, 1].map(|side| self.versions[side].phi_operands(&mut self.trace, block, to));
            let arrival = Arrival { taken, values: [old?, new?] };
            if is_back_edge && self.method.is_inductive() {
                self.carry(to, &arrival);
            } else {
                self.arrivals.entry(to).or_default().push(arrival);
            }
        }
        Ok(())
    }

    /// In each version, the place in `targets` of the block that comes next.
    fn selectors(&mut self, last: [ValueId; 2], targets: &[BlockId]) -> Result<[Term; 2], TooLarge> {
        let ty = Type::int(targets.len().max(2).next_power_of_two().ilog2());
        if !matches!(self.pair[0].function[last[0]].op, Op::Branch | Op::Switch) {
            return Ok([self.trace.values.terms.variable(ty.width()); 2]);
        }
        let [old, new] = [0, 1].map(|side| self.edge(side, last[side], targets, ty));
        let edges = [old?, new?];
        let [old, new] = edges.map(|edge| self.trace.values[edge].lanes[0].bits);
        if self.method != Method::Pieces {
            return Ok([old, new]);
        }
        self.owe(self.reach()[0], Role::Operand(0), last[1], Duty::Refine(edges));
        let values = &mut self.trace.values;
        if !values[edges[0]].varies && values.terms.as_int(old).is_some() {
            return Ok([old; 2]);
        }
        let selector = values.terms.variable(ty.width());
        self.versions[0].risk(&mut self.trace, last[0], Hazard::Strays(edges[0], selector));
        Ok([selector; 2])
    }

    /// The place in `targets` that a branch or switch picks.
    fn edge(&mut self, side: usize, id: ValueId, targets: &[BlockId], ty: Type) -> Result<NodeId, TooLarge> {
        let function = &self.pair[side].function;
        let (terminator, successors) = (&function[id], &function[function.block_of(id)].successors);
        let Some((&condition, cases)) = terminator.operands().split_first() else {
            return self.trace.values.constant(ty, Int::zero(ty.width()).into());
        };
        let cases = match terminator.op {
            Op::Branch => vec![Int::from_bool(false)],
            _ => cases.iter().filter_map(|&case| function[case].as_int().cloned()).collect(),
        };
        let places = successors.iter().map(|to| targets.partition_point(|each| each < to));
        let default = places.clone().next().unwrap_or(0);
        let step = Computation::Edge { cases: cases.into_iter().zip(places.skip(1)).collect(), default };
        let condition = self.versions[side].value(&mut self.trace, condition)?;
        let edge = self.trace.values.step(ty, step, vec![condition])?;
        // Between two targets, the edge tells all about a boolean, and is the same if the branch is inverted.
        let checked = if terminator.op == Op::Branch && targets.len() == 2 { edge } else { condition };
        self.versions[side].risk(&mut self.trace, id, Hazard::PoisonOrUndef(checked));
        Ok(edge)
    }

    /// When each of `count` targets comes next.
    fn edges(&mut self, reach: Term, selector: Term, count: usize) -> Vec<Term> {
        let terms = &mut self.trace.values.terms;
        let mut conditions = vec![Term::FALSE];
        conditions.extend((1..count).map(|number| {
            let number = terms.constant(Int::new(terms.width(&selector), number as u128));
            terms.compare(Pred::Eq, &selector, &number)
        }));
        let any_other = terms.any(conditions.clone());
        conditions[0] = terms.not(&any_other);
        conditions.iter().map(|condition| terms.and(&reach, condition)).collect()
    }

    fn finish(mut self) -> Result<Trace, TooLarge> {
        let unfinished =
            self.shape.cfg.preorder().iter().filter_map(|block| self.arrivals.get(block)).flatten();
        self.trace.unfinished = unfinished.map(|arrival| arrival.taken[Side::Before as usize]).collect();
        let returns = std::mem::take(&mut self.returns);
        let Some(&Return { place, values, .. }) = returns.last() else { return Ok(self.trace) };
        let reach =
            [0, 1].map(|side| self.trace.values.terms.any(returns.iter().map(|each| each.reach[side])));
        self.stay_together(reach, place);
        let ty = values.map_or(Type::VOID, |[old, _]| self.trace.values[old].ty);
        let [old, new] = [0, 1].map(|side| {
            let arms = returns.iter().filter_map(|each| Some((each.reach[side], each.values?[side])));
            self.trace.values.merge(ty, arms.collect())
        });
        self.owe(reach[0], Role::Operand(1), place, Duty::Refine([old?, new?]));
        Ok(self.trace)
    }
}
