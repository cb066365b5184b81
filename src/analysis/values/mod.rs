//! Facts about the values of a function that hold at every use.
//!
//! They are found on demand and kept. Each answer is filed under the instructions that were read for it, and an edit of
//! one of those forgets it.

mod conditions;
mod defined;
mod lanes;
mod overflow;
mod phis;
#[cfg(test)]
mod tests;
mod watched;

use std::cell::RefCell;

use smallvec::SmallVec;

use self::watched::Watched;
use super::domain::low_bits;
use super::forward::transfer;
use super::memory::Table;
use super::{Facts, float, forward};
use crate::hash::HashMap;
use crate::ir::{BlockId, Cfg, Constant, Flags, Function, Op, ValueId};

/// How many operands deep a query looks. Answers that are already cached reach further.
const MAX_DEPTH: u32 = 8;

/// A lazy cache for one function.
#[derive(Debug, Default)]
pub struct ValueFacts {
    cache: Cache,
    /// Scratch: the instructions that the answers under way have read.
    reads: RefCell<Vec<ValueId>>,
}

#[derive(Debug, Default)]
struct Cache {
    slots: Vec<Slot>,
    known: Vec<Facts>,
    /// No edit changes these.
    tables: HashMap<Table, Option<Facts>>,
    /// Some answer in the query under way was cut short by the depth limit.
    was_cut: bool,
    /// How often a limit made an answer "unknown".
    limit_hits: u64,
}

#[derive(Clone, Debug, Default)]
struct Slot {
    /// In `known`.
    place: Option<u32>,
    /// The depth to which the facts were computed. `None` if they are not known.
    reached: Option<u32>,
    /// It is always poison. A program that works uses its wrapped value, so flags are not believed.
    overflows: bool,
    /// For poison, then undef.
    is_never: [Option<bool>; 2],
    /// The values whose answers rest on this one.
    readers: SmallVec<[ValueId; 4]>,
}

impl ValueFacts {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn limit_hits(&mut self) -> &mut u64 {
        &mut self.cache.limit_hits
    }

    /// Forgets what rests on an instruction that has changed. That costs no more than finding it did.
    pub fn forget(&mut self, changed: ValueId) {
        let mut pending: SmallVec<[ValueId; 16]> = smallvec::smallvec![changed];
        while let Some(id) = pending.pop() {
            if let Some(slot) = self.cache.slots.get_mut(id.index()) {
                pending
                    .extend(std::mem::replace(slot, Slot { place: slot.place, ..Slot::default() }).readers);
            }
        }
    }

    pub fn forget_all(&mut self) {
        self.cache.slots.clear();
        self.cache.known.clear();
    }

    fn query<'a>(&'a mut self, function: &'a Function, cfg: &'a Cfg) -> Query<'a> {
        self.reads.get_mut().clear();
        Query { cache: &mut self.cache, function: Watched { unwatched: function, reads: &self.reads }, cfg }
    }

    pub fn facts(&mut self, function: &Function, cfg: &Cfg, id: ValueId) -> Facts {
        self.query(function, cfg).facts(id, MAX_DEPTH)
    }

    /// The facts of a value where the edges into a block meet, if all of them narrow it.
    pub fn on_entering(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        id: ValueId,
        block: BlockId,
    ) -> Option<Facts> {
        self.query(function, cfg).on_entering(id, block, MAX_DEPTH)
    }

    /// The facts of a value on one edge. `None` if it is poison there, or the edge is never taken.
    pub fn on_edge(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        id: ValueId,
        edge: (BlockId, BlockId),
    ) -> Option<Facts> {
        let mut query = self.query(function, cfg);
        let own = query.facts(id, MAX_DEPTH);
        query.on_edge((id, own), edge, function[id].block(), MAX_DEPTH)
    }

    /// Whether the value is a signed product that is proved to overflow whenever it runs.
    pub fn always_overflows(&mut self, function: &Function, cfg: &Cfg, id: ValueId) -> bool {
        self.query(function, cfg).always_overflows(id)
    }

    pub fn is_never_poison(&mut self, function: &Function, cfg: &Cfg, id: ValueId) -> bool {
        self.query(function, cfg).is_never(defined::Hazard::Poison, id)
    }

    /// About undef alone: the value may still be poison.
    pub fn is_never_undef(&mut self, function: &Function, cfg: &Cfg, id: ValueId) -> bool {
        self.query(function, cfg).is_never(defined::Hazard::Undef, id)
    }
}

struct Query<'a> {
    cache: &'a mut Cache,
    function: Watched<'a>,
    cfg: &'a Cfg,
}

impl Query<'_> {
    fn slot(&mut self, id: ValueId) -> &mut Slot {
        if self.cache.slots.len() <= id.index() {
            self.cache.slots.resize(self.function.unwatched.value_count(), Slot::default());
        }
        &mut self.cache.slots[id.index()]
    }

    /// Finds an answer about `id`, and files it under all that it read.
    fn watching<T>(&mut self, id: ValueId, find: impl FnOnce(&mut Self) -> T) -> T {
        // It stands between the outer answer's reads and this one's, so that none is taken for a repeat.
        self.function.reads.borrow_mut().push(id);
        let start = self.function.reads.borrow().len();
        let answer = find(self);
        let reads = self.function.reads;
        for read in reads.borrow_mut().drain(start..).filter(|&read| read != id) {
            self.add_reader(read, id);
        }
        answer
    }

    fn add_reader(&mut self, read: ValueId, reader: ValueId) {
        let readers = &mut self.slot(read).readers;
        if readers.last() != Some(&reader) {
            readers.push(reader);
        }
    }

    fn facts(&mut self, id: ValueId, depth: u32) -> Facts {
        let value = self.function.get(id);
        if let Some(constant) = value.constant() {
            return Facts::of_constant(value.ty, constant);
        }
        let unknown = Facts::unknown(value.ty.width());
        if !unknown.is_tracked() {
            return unknown;
        }
        if let Slot { place: Some(place), reached: Some(reached), .. } = *self.slot(id)
            && reached >= depth
        {
            self.cache.was_cut |= reached != u32::MAX;
            return self.cache.known[place as usize];
        }
        let cut_before = std::mem::take(&mut self.cache.was_cut);
        let mut facts =
            self.watching(id, |this| {
                if value.op.is_pure() { this.of_instruction(id, depth) } else { this.of_table(id) }
            })
            .unwrap_or(unknown);
        if let Some((low, high)) =
            value.attributes.range.as_deref().filter(|range| range.0.width() == facts.width)
        {
            facts = facts.meet(&Facts::of_range(low, high)).unwrap_or(facts);
        }
        facts = facts.excluding(value.attributes.excluded_classes);
        if value.attributes.align_log2 != 0 {
            facts =
                facts.with_bits(low_bits(value.attributes.align_log2.into()), 0).reduced().unwrap_or(facts);
        }
        let reached = if self.cache.was_cut { depth } else { u32::MAX };
        self.cache.was_cut |= cut_before;
        self.remember(id, facts, reached);
        facts
    }

    fn remember(&mut self, id: ValueId, facts: Facts, reached: u32) {
        let end = self.cache.known.len() as u32;
        let slot = self.slot(id);
        let place = *slot.place.get_or_insert(end);
        slot.reached = Some(reached);
        if place == end { self.cache.known.push(facts) } else { self.cache.known[place as usize] = facts }
    }

    /// `None` for poison, which adds nothing to a join.
    fn unless_poison(&mut self, id: ValueId, depth: u32) -> Option<Facts> {
        (self.function[id].constant() != Some(&Constant::POISON)).then(|| self.facts(id, depth))
    }

    fn of_operands(&mut self, id: ValueId, depth: u32) -> SmallVec<[Facts; 3]> {
        self.function.get(id).operands().iter().map(|&operand| self.facts(operand, depth)).collect()
    }

    /// Of a load from a constant table at an unknown index.
    fn of_table(&mut self, load: ValueId) -> Option<Facts> {
        let table = Table::of(self.function.unwatched, load)?;
        *self.cache.tables.entry(table).or_insert_with(|| {
            let entries: Vec<_> = table.entries(self.function.unwatched)?.collect::<Option<_>>()?;
            join(entries.iter().map(|(_, entry)| Some(Facts::of_constant(table.ty, entry))))
        })
    }

    /// `None` if nothing is known.
    fn of_instruction(&mut self, id: ValueId, depth: u32) -> Option<Facts> {
        let Some(depth) = depth.checked_sub(1) else {
            self.cache.was_cut = true;
            self.cache.limit_hits += 1;
            return None;
        };
        let function = self.function;
        let (value, width) = (&function[id], function[id].ty.width());
        match (value.op, value.operands()) {
            (Op::Select, &[condition, then, otherwise]) => join(
                [(then, true), (otherwise, false)]
                    .map(|(arm, truth)| self.of_arm(arm, condition, truth, depth)),
            )
            .map(|facts| facts.under(value.flags)),
            (Op::Phi, _) => self.of_phi(id, depth).map(|facts| facts.under(value.flags)),
            (Op::Freeze, &[operand]) => self
                .is_never_within(defined::Hazard::Poison, operand, depth)
                .then(|| self.facts(operand, depth)),
            (Op::ExtractValue(field), &[pair]) => {
                let Op::WithOverflow(checked) = function[pair].op else { return None };
                Some(forward(checked.field(field), Flags::empty(), width, &self.of_operands(pair, depth)))
            }
            (Op::ExtractElement | Op::InsertElement | Op::Shuffle | Op::BitCast | Op::Reduce(_), _) => {
                self.across_lanes(id, depth)
            }
            (op, _) if op.is_lanewise() => {
                let operands = self.of_operands(id, depth);
                let follows_overflow = value.operands().iter().any(|&each| self.slot(each).overflows);
                let promised =
                    if follows_overflow { None } else { transfer(op, value.flags, width, &operands) };
                self.slot(id).overflows = promised.is_none();
                let facts = promised.unwrap_or_else(|| forward(op, Flags::empty(), width, &operands));
                Some(self.with_structure(id, facts, &operands))
            }
            _ => None,
        }
    }

    /// Adds what follows from two operands being related, which their facts alone do not show.
    fn with_structure(&mut self, id: ValueId, facts: Facts, operands: &[Facts]) -> Facts {
        let function = self.function;
        let (value, a) = (&function[id], &operands[0]);
        let negates =
            |negation: ValueId, x: ValueId| match (function[negation].op, function[negation].operands()) {
                (Op::Sub, &[zero, operand]) => {
                    operand == x && function[zero].as_int().is_some_and(|int| int.is_zero())
                }
                _ => false,
            };
        let (shared, narrower) = match (value.op, value.operands()) {
            (Op::And, &[x, y]) if negates(x, y) || negates(y, x) => {
                (x, facts.one_bit_if(true).non_zero_if(operands.iter().any(Facts::is_non_zero)))
            }
            (Op::Mul, &[x, y]) if x == y => {
                let sign = if value.flags.contains(Flags::NSW) { a.sign_bit() } else { 0 };
                (x, facts.with_bits(sign | 2, 0))
            }
            (op, &[x, y])
                if x == y
                    && let Some(own) = float::of_equal_operands(op, facts.width, &a.under(value.flags)) =>
            {
                (x, facts.and(&if value.ty.is_float() { own.under(value.flags) } else { own }))
            }
            (Op::Add, &[x, y]) if x == y => (x, facts.with_bits(1, 0)),
            (Op::Fshl | Op::Fshr, &[x, y, _]) if x == y => {
                (x, facts.one_bit_if(a.at_most_one_bit).non_zero_if(a.is_non_zero()))
            }
            _ => return facts,
        };
        if self.is_never(defined::Hazard::Undef, shared) {
            narrower.reduced().unwrap_or(facts)
        } else {
            facts
        }
    }
}

fn join(choices: impl IntoIterator<Item = Option<Facts>>) -> Option<Facts> {
    choices.into_iter().flatten().reduce(|a, b| a.join(&b))
}
