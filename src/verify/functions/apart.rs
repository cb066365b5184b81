//! Runs each version by itself, so that the two may differ in their blocks, edges, loads and stores.
//!
//! Calls, returns and other opaque instructions are events. The events that the versions reach must be the same ones in
//! the same order, with operands and memory that refine. Loops are followed for some passes.

use super::choices::{Role, SIDES, Site};
use super::execute::{Method, Shape};
use super::memory::{COUNT_BITS, Memory};
use super::pair::{self, Pair, portable};
use super::placement::{Placement, observes_addresses};
use super::trace::{Duty, Event, Hazard, Trace};
use super::values::{NodeId, TooLarge};
use super::version::Version;
use crate::hash::HashMap;
use crate::ir::semantics::{Algebra, Word};
use crate::ir::{self, BlockId, Function, Int, Op, Pred, Type, ValueId};
use crate::llvm::{Described, Detail};
use crate::verify::logic::{Term, Terms};

/// Events and accesses are compared pair by pair.
const MAX_EFFECTS: usize = 200;

/// One time that an event may happen.
struct Happening {
    id: ValueId,
    condition: Term,
    /// The events before it.
    count: Term,
    operands: Vec<NodeId>,
    memory: Memory,
    result: NodeId,
    stops: Term,
}

/// An edge that may be taken, and what it gives the phis.
type Arrival = (Term, HashMap<ValueId, NodeId>);

struct Run<'r> {
    subject: &'r Described,
    version: Version<'r>,
    trace: &'r mut Trace,
    memory: Memory,
    count: Term,
    /// Those of the old version, while the new one runs.
    old: Option<(&'r Described, &'r Record)>,
    record: Record,
    arrivals: HashMap<BlockId, Vec<Arrival>>,
}

#[derive(Default)]
struct Record {
    happenings: Vec<Happening>,
    /// The accesses that carry metadata, with their conditions and addresses.
    annotated: Vec<(Vec<Detail>, Term, Term)>,
    effects: usize,
    stores_pointers: Option<Type>,
}

fn is_modelled_access(function: &Function, id: ValueId) -> bool {
    let value = &function[id];
    let (address, ty) = match (value.attributes.role, value.operands()) {
        (ir::Role::Load, &[address]) => (address, value.ty),
        (ir::Role::Store, &[stored, address]) => (address, function[stored].ty),
        (ir::Role::Fill, &[address, byte, ..]) => (address, function[byte].ty),
        _ => return false,
    };
    function.forbids_null(function[address].ty) && ty.bytes().is_some()
}

/// Whether every way out of a block is modelled, and the signatures agree.
pub fn is_fit(pair: Pair) -> bool {
    let is_plain = |subject: &Described| {
        let function = &subject.function;
        function
            .blocks()
            .map(|block| function.terminator(block))
            .all(|end| function[end].op != Op::Opaque || pair::is_unreachable(subject, end))
    };
    pair.into_iter().all(is_plain) && pair::have_like_arguments(pair)
}

/// What keeps a search that finds no fault from being a proof.
pub fn gap_in_proof(pair: Pair, placement: &Placement) -> Option<&'static str> {
    let [before, after] = pair.map(|subject| &subject.function);
    if !placement.allocations.is_empty() && (observes_addresses(before) || observes_addresses(after)) {
        return Some("the result may depend on addresses, and only one placement of the objects was tried");
    }
    after
        .all_instructions()
        .any(|id| after[id].attributes.role == ir::Role::Lifetime)
        .then_some("lifetimes are not modelled")
}

/// Whether the old version may have undefined behaviour, or an event less effect, than the model gives it.
fn may_mislead(pair: Pair, placement: &Placement) -> bool {
    let (function, descriptions) = (&pair[0].function, &pair[0].descriptions);
    let has_slots = placement.allocations.iter().any(|each| each.is_on_stack);
    let misleads = |id: ValueId| match function[id].attributes.role {
        _ if has_slots
            && function[id].op == Op::Opaque
            && function[id].ty.is_ptr()
            && function[id].attributes.pointee.is_none() =>
        {
            true
        }
        _ if is_modelled_access(function, id) => {
            descriptions[id].details.iter().any(|detail| detail.is_promise)
        }
        _ if function[id].attributes.spares_some_memory => true,
        role => role.is_access() || matches!(role, ir::Role::Compare | ir::Role::Lifetime),
    };
    placement.has_doubtful_escape
        || function.all_instructions().any(misleads)
        || descriptions.details.iter().any(|detail| detail.is_promise && detail.name.contains("parameter"))
}

pub fn execute(
    pair: Pair,
    placement: &Placement,
    passes: usize,
    undef_inputs: bool,
) -> Result<Trace, TooLarge> {
    let mut trace = Trace { is_approximate: may_mislead(pair, placement), ..Trace::default() };
    let [mut old, mut new] =
        SIDES.map(|side| Version::new(side, pair[side as usize], Method::Passes(passes), undef_inputs));
    let big_endian = pair[0].function.layout.big_endian;
    let memory =
        Memory::new(&mut trace.values.terms, placement.allocations.clone(), big_endian, undef_inputs);
    for (&before, &after) in pair[0].function.arguments.iter().zip(&pair[1].function.arguments) {
        let input = old.input(&mut trace, before)?;
        old.define_input(&mut trace, before, input)?;
        new.define_input(&mut trace, after, input)?;
        // The function's own slots come into being after its arguments.
        for object in trace.values[input].lanes.clone().into_iter().filter_map(|word| word.object) {
            let is_stack = |each: &super::memory::Allocation| {
                each.is_on_stack && each.start.width() == pair[0].function[before].ty.width()
            };
            let condition = memory.meets(&mut trace.values.terms, (object.start, object.end), is_stack);
            old.risk_if(&mut trace, condition, before);
        }
    }
    for ((version, subject), pointers) in [&mut old, &mut new].into_iter().zip(pair).zip(&placement.pointers)
    {
        for (&id, &(allocation, offset)) in pointers {
            let (allocation, terms) = (&placement.allocations[allocation], &mut trace.values.terms);
            let bits =
                terms.constant(allocation.start.add(&Int::signed(allocation.start.width(), offset.into())));
            let word = Word { bits, poison: Term::FALSE, object: Some(allocation.object(terms)) };
            version.set(id, trace.values.known(subject.function[id].ty, word));
        }
    }
    // Null points into nothing.
    let function = &pair[0].function;
    let mut pointers = (0..function.value_count() as u32).map(ValueId);
    if let Some(pointer) = pointers.find(|&id| function.forbids_null(function[id].ty)) {
        let terms = &mut trace.values.terms;
        let null = terms.constant(Int::zero(function[pointer].ty.width()));
        let object = terms.object_at(&null);
        let has_bytes = [object.start, object.end].map(|bound| terms.differ(bound, null));
        let has_bytes = terms.any(has_bytes);
        old.risk_if(&mut trace, has_bytes, pointer);
    }
    let record = Run::new(pair[0], old, &mut trace, memory.clone(), None).run(passes)?;
    Run::new(pair[1], new, &mut trace, memory, Some((pair[0], &record))).run(passes)?;
    Ok(trace)
}

impl<'r> Run<'r> {
    fn new(
        subject: &'r Described,
        version: Version<'r>,
        trace: &'r mut Trace,
        memory: Memory,
        old: Option<(&'r Described, &'r Record)>,
    ) -> Self {
        let arrivals = HashMap::from_iter([(BlockId(0), vec![(Term::TRUE, HashMap::default())])]);
        Self {
            subject,
            version,
            trace,
            count: memory.epoch,
            memory,
            old,
            record: Record::default(),
            arrivals,
        }
    }

    fn run(mut self, passes: usize) -> Result<Record, TooLarge> {
        let shape = Shape::new(&self.subject.function);
        for _ in 0..passes {
            shape.order().iter().try_for_each(|&block| self.block(block))?;
        }
        let unfinished = shape.order().iter().filter_map(|block| self.arrivals.get(block)).flatten();
        self.trace.unfinished.extend(unfinished.map(|arrival| arrival.0));
        for old in self.old.iter().flat_map(|(_, record)| &record.happenings).collect::<Vec<_>>() {
            let terms = &mut self.trace.values.terms;
            let repeats: Vec<Term> = self
                .record
                .happenings
                .iter()
                .map(|new| coincide(terms, old, new.condition, new.count))
                .collect();
            let is_repeated = terms.any(repeats);
            let is_lost = terms.unless(old.condition, is_repeated);
            self.owe(is_lost, self.subject.function.terminator(BlockId(0)), Duty::StayTogether);
        }
        Ok(self.record)
    }

    fn owe(&mut self, condition: Term, place: ValueId, what: Duty) {
        let site = Site { stretch: self.version.stretch(), role: Role::Operand(self.trace.duties.len()) };
        self.trace.duties.push(Event { condition, site, place, what });
    }

    fn block(&mut self, block: BlockId) -> Result<(), TooLarge> {
        let (function, Some(arrivals)) = (&self.subject.function, self.arrivals.remove(&block)) else {
            return Ok(());
        };
        self.version.enter(self.trace.values.terms.any(arrivals.iter().map(|arrival| arrival.0)), block);
        for phi in function.phis(block) {
            let arms = arrivals.iter().map(|(taken, values)| (*taken, values[&phi])).collect();
            let node = self.trace.values.merge(portable(function[phi].ty), arms)?;
            self.version.define_input(self.trace, phi, node)?;
        }
        loop {
            let id = self.version.run_to_effect(self.trace)?;
            let operands = (0..function[id].operands().len())
                .map(|position| self.version.operand(self.trace, id, position));
            let (operands, attributes) = (operands.collect::<Result<Vec<_>, _>>()?, &function[id].attributes);
            self.record.effects += 1;
            match function[id].op {
                _ if self.record.effects > MAX_EFFECTS => return Err(TooLarge),
                Op::Branch | Op::Switch => self.branch(id, &operands)?,
                _ if pair::is_unreachable(self.subject, id) => {
                    self.version.risk(self.trace, id, Hazard::Unreachable)
                }
                _ if is_modelled_access(function, id) => self.access(id, &operands)?,
                _ if attributes.role == ir::Role::Lifetime || attributes.pointee.is_some() => {}
                _ => self.event(id, operands)?,
            }
            if id == function.terminator(block) {
                return self.version.leave(self.trace);
            }
        }
    }

    fn branch(&mut self, id: ValueId, operands: &[NodeId]) -> Result<(), TooLarge> {
        let function = &self.subject.function;
        let (block, mut rest, mut edges) = (function.block_of(id), self.version.reach, Vec::new());
        if let Some((&tested, cases)) = operands.split_first() {
            self.version.risk(self.trace, id, Hazard::PoisonOrUndef(tested));
            let values = &mut self.trace.values;
            let cases = if function[id].op == Op::Branch {
                vec![Term::FALSE]
            } else {
                cases.iter().map(|&case| values[case].lanes[0].bits).collect()
            };
            for (case, &to) in cases.iter().zip(&function[block].successors[1..]) {
                let bits = values[tested].lanes[0].bits;
                let matches = values.terms.compare(Pred::Eq, &bits, case);
                edges.push((values.terms.and(&self.version.reach, &matches), to));
                rest = values.terms.unless(rest, matches);
            }
        }
        for (taken, to) in edges
            .into_iter()
            .chain([(rest, function[block].successors[0])])
            .filter(|edge| edge.0 != Term::FALSE)
        {
            let values = self.version.phi_operands(self.trace, block, to)?;
            self.arrivals.entry(to).or_default().push((taken, values));
        }
        Ok(())
    }

    fn access(&mut self, id: ValueId, operands: &[NodeId]) -> Result<(), TooLarge> {
        let (value, reach) = (&self.subject.function[id], self.version.reach);
        let (address, written) = match value.attributes.role {
            ir::Role::Load => (operands[0], None),
            ir::Role::Store => (operands[1], Some(operands[0])),
            _ => (operands[0], Some(operands[1])),
        };
        let (pointer, ty) = (
            self.trace.values[address].lanes[0].clone(),
            written.map_or(value.ty, |node| self.trace.values[node].ty),
        );
        let width = self.trace.values[address].ty.width();
        let mut size = self.trace.values.terms.constant(Int::new(width, ty.bytes().unwrap_or(0).into()));
        if value.attributes.role == ir::Role::Fill {
            let length = self.trace.values[operands[2]].lanes[0].bits;
            size = self.trace.values.terms.resize(&length, width, false);
            [address, operands[2]]
                .into_iter()
                .for_each(|node| self.version.risk(self.trace, id, Hazard::PoisonOrUndef(node)));
        }
        let terms = &mut self.trace.values.terms;
        let (is_faulty, is_impossible) =
            self.memory.faults(terms, &pointer, size, value.attributes.access_align_log2, written.is_some());
        let is_excused = if self.old.is_none() {
            terms.or(&is_faulty, &is_impossible)
        } else {
            terms.unless(is_faulty, is_impossible)
        };
        self.version.risk_if(self.trace, is_excused, id);
        self.check_metadata(id, pointer.bits);
        match written {
            Some(node) => {
                self.record.stores_pointers =
                    self.record.stores_pointers.or(Some(ty.element()).filter(|ty| ty.is_ptr()));
                self.memory.write(reach, pointer.bits, size, node);
                Ok(())
            }
            None => {
                let node = self.memory.read(&mut self.trace.values, ty, pointer.bits)?;
                self.version.define_input(self.trace, id, node)
            }
        }
    }

    /// Metadata is not modelled, so a proof needs an access of the old version with the same, at the same address.
    fn check_metadata(&mut self, id: ValueId, address: Term) {
        let (terms, reach) = (&mut self.trace.values.terms, self.version.reach);
        let details = &self.subject.descriptions[id].details;
        let marks: Vec<Detail> = details
            .iter()
            .filter(|detail| ["metadata", "attribute"].iter().any(|kind| detail.name.starts_with(kind)))
            .cloned()
            .collect();
        if let Some((_, old)) = self.old.filter(|_| !marks.is_empty()) {
            let mut is_new = reach;
            for (_, condition, known) in old.annotated.iter().filter(|each| each.0 == marks) {
                let is_there = terms.compare(Pred::Eq, known, &address);
                let is_repeated = terms.and(condition, &is_there);
                is_new = terms.unless(is_new, is_repeated);
            }
            self.trace.unfinished.push(is_new);
        }
        self.record.annotated.push((marks, reach, address));
    }

    fn event(&mut self, id: ValueId, operands: Vec<NodeId>) -> Result<(), TooLarge> {
        let (value, condition) = (&self.subject.function[id], self.version.reach);
        let (result, stops) = match self.old {
            Some(old) => self.repeat(id, &operands, old)?,
            None => {
                let stops = if value.attributes.may_not_return {
                    self.trace.values.terms.rare_flag()
                } else {
                    Term::FALSE
                };
                (self.version.input(self.trace, id)?, stops)
            }
        };
        self.record.happenings.push(Happening {
            id,
            condition,
            count: self.count,
            operands,
            memory: self.memory.clone(),
            result,
            stops,
        });
        let terms = &mut self.trace.values.terms;
        let step = terms.resize(&condition, COUNT_BITS, false);
        self.count = terms.binary(Op::Add, &self.count, &step);
        if value.attributes.may_write {
            self.memory.clobber(terms, condition, self.count);
        }
        self.version.reach = terms.unless(condition, stops);
        self.version.define_input(self.trace, id, result)
    }

    /// Holds an event of the new version to the old one that has as many before it. Returns that one's result, and
    /// whether execution stops in it.
    fn repeat(
        &mut self,
        id: ValueId,
        operands: &[NodeId],
        (before, record): (&Described, &Record),
    ) -> Result<(NodeId, Term), TooLarge> {
        let (value, reach) = (&self.subject.function[id], self.version.reach);
        let (mut results, mut stops, mut is_new) = (Vec::new(), Term::FALSE, reach);
        for old in &record.happenings {
            let terms = &mut self.trace.values.terms;
            let both = coincide(terms, old, reach, self.count);
            if both == Term::FALSE {
                continue;
            }
            if pair::difference([before, self.subject], [old.id, id]).is_some() {
                // Two calls of one function that differ in an attribute need not behave differently.
                self.trace
                    .unfinished
                    .extend((pair::shown(before, old.id) == pair::shown(self.subject, id)).then_some(both));
                continue;
            }
            let stops_here = terms.and(&both, &old.stops);
            (stops, is_new) = (terms.or(&stops, &stops_here), terms.unless(is_new, both));
            results.push((both, old.result));
            old.operands
                .iter()
                .zip(operands)
                .for_each(|(&old, &new)| self.owe(both, id, Duty::Refine([old, new])));
            let attributes = &value.attributes;
            if value.op == Op::Return
                || attributes.may_read
                || attributes.may_write
                || attributes.may_not_return
            {
                for ty in [Type::int(8)].into_iter().chain(record.stores_pointers) {
                    self.compare_memory(id, both, &old.memory, ty)?;
                }
            }
        }
        self.owe(is_new, id, Duty::StayTogether);
        Ok((self.trace.values.merge(portable(value.ty), results)?, stops))
    }

    /// At any address that the event can see.
    fn compare_memory(
        &mut self,
        id: ValueId,
        condition: Term,
        old: &Memory,
        ty: Type,
    ) -> Result<(), TooLarge> {
        let is_return = self.subject.function[id].op == Op::Return;
        let starts: Vec<(Term, Term)> = old.written().chain(self.memory.written()).collect();
        let Some(start) = probe(&mut self.trace.values.terms, &starts) else { return Ok(()) };
        let terms = &mut self.trace.values.terms;
        let size = terms.constant(Int::new(terms.width(&start), ty.bytes().unwrap_or(0).into()));
        let end = terms.binary(Op::Add, &start, &size);
        let is_hidden =
            old.meets(terms, (start, end), |each| each.is_private || (is_return && each.is_on_stack));
        let condition = terms.unless(condition, is_hidden);
        let values = &mut self.trace.values;
        let new = self.memory.read(values, ty, start)?;
        if old.read(values, ty, start)? != new {
            let promised = old.promised(values, ty, start)?;
            self.owe(condition, id, Duty::Refine([promised, new]));
        }
        Ok(())
    }
}

/// Whether an event happens, and is the one that comes after `count` others where `condition` holds.
fn coincide(terms: &mut Terms, event: &Happening, condition: Term, count: Term) -> Term {
    let (both, is_level) =
        (terms.and(&event.condition, &condition), terms.compare(Pred::Eq, &event.count, &count));
    terms.and(&both, &is_level)
}

/// An address in any one of the spans, each a start and a size. Elsewhere the two memories are the same.
fn probe(terms: &mut Terms, spans: &[(Term, Term)]) -> Option<Term> {
    let width = terms.width(&spans.first()?.0);
    let (choice, offset) =
        (terms.variable(spans.len().next_power_of_two().ilog2().max(1)), terms.variable(width));
    let addresses = spans.iter().map(|(start, size)| {
        let mask = terms.as_int(*size).map_or(Int::ones(width), |size| {
            Int::ones(width).lshr(size.sub(&Int::new(width, 1)).leading_zeros())
        });
        let mask = terms.constant(mask);
        let offset = terms.binary(Op::And, &offset, &mask);
        terms.binary(Op::Add, start, &offset)
    });
    let addresses: Vec<Term> = addresses.collect();
    Some(addresses.iter().enumerate().fold(addresses[0], |other, (number, address)| {
        let number = terms.constant(Int::new(terms.width(&choice), number as u128));
        let is_chosen = terms.compare(Pred::Eq, &choice, &number);
        terms.choose(&is_chosen, address, &other)
    }))
}
