//! Builds a value whose lanes come from given sources, without looking behind them.

use super::term::{Planner, Term};
use super::trace::{POISON, Source, total_bits, unit};
use crate::ir::{Constant, Lane, Op, Type, ValueId};

/// The most lanes of a vector that a bitcast is introduced to make.
const MAX_CAST_LANES: u64 = 256;

/// A vector that a shuffle can read, with the lane to read of it for each lane of the result.
struct Supplier {
    vector: Term,
    picks: Vec<Option<u32>>,
}

impl Supplier {
    fn count(&self) -> usize {
        self.picks.iter().flatten().count()
    }
}

/// The holders of `sources`, each once, in order.
pub fn holders(sources: &[Source]) -> Vec<ValueId> {
    let mut holders = Vec::new();
    for holder in sources.iter().filter_map(Source::holder) {
        if !holders.contains(&holder) {
            holders.push(holder);
        }
    }
    holders
}

impl Planner<'_> {
    /// One shuffle of the two best suppliers, then an insert for each lane that is left.
    pub fn assemble(&mut self, sources: &[Source], ty: Type) -> Option<Term> {
        if !ty.is_vector() {
            return self.scalar(&sources[0], ty);
        }
        let holders = holders(sources);
        let mut suppliers: Vec<Supplier> =
            holders.iter().filter_map(|&holder| self.supplier(holder, sources, ty)).collect();
        suppliers.sort_by_key(|supplier| std::cmp::Reverse(supplier.count()));
        let fixed =
            |source: &Source| if let Source::Fixed(lane) = source { lane.clone() } else { Lane::Poison };
        let constant = self.constant(ty, Constant::from_lanes(sources.iter().map(fixed)));
        let is_fixed: Vec<bool> = sources.iter().map(|source| source.holder().is_none()).collect();
        let mut bases = vec![(constant, is_fixed)];
        if let Some((first, others)) = suppliers.split_first() {
            let from = self.type_of(first.vector);
            let second = others.iter().find(|other| self.type_of(other.vector) == from);
            let constants = constant_supplier(self, sources, from);
            bases.push(self.blend(first, None));
            bases.extend(
                [second, constants.as_ref()]
                    .into_iter()
                    .flatten()
                    .map(|second| self.blend(first, Some(second))),
            );
        }
        let candidates: Vec<_> =
            bases.into_iter().map(|(base, is_done)| self.complete(base, &is_done, sources)).collect();
        self.cheapest(candidates)
    }

    /// The shuffle, and which lanes it fills.
    fn blend(&self, first: &Supplier, second: Option<&Supplier>) -> (Term, Vec<bool>) {
        let count = self.type_of(first.vector).lanes;
        let of_second = |lane: usize| Some(second?.picks[lane]? + count);
        let picks: Vec<_> =
            first.picks.iter().enumerate().map(|(lane, pick)| pick.or(of_second(lane))).collect();
        let shuffle = self.shuffle(first.vector, second.map(|second| second.vector), &picks);
        (shuffle, picks.iter().map(Option::is_some).collect())
    }

    fn complete(&mut self, mut vector: Term, is_done: &[bool], sources: &[Source]) -> Option<Term> {
        let (element, mut read) = (self.type_of(vector).element(), Vec::new());
        let budget = self.cost(self.old(self.root)) as usize;
        for (lane, source) in
            sources.iter().enumerate().filter(|&(lane, source)| !is_done[lane] && *source != POISON)
        {
            // Two reads of an undef need not agree, as the lanes of one read did.
            let is_reread = source
                .holder()
                .is_some_and(|holder| read.contains(&Some(holder)) && !self.is_never_undef(holder));
            if is_reread || read.len() == budget {
                return None;
            }
            read.push(source.holder());
            vector = self.insert(vector, self.scalar(source, element)?, lane as u32);
        }
        Some(vector)
    }

    /// The type in which `holder` is a vector of `element`.
    fn as_vector_of(&self, holder: ValueId, element: Type) -> Option<Type> {
        let ty = self.function[holder].ty;
        let (bits, width) = (total_bits(ty), unit(element));
        if ty.scalar == element.scalar {
            return ty.is_vector().then_some(ty);
        }
        let divides = bits.is_multiple_of(width) && bits / width <= MAX_CAST_LANES;
        divides.then(|| element.with_lanes((bits / width) as u32))
    }

    fn supplier(&self, holder: ValueId, sources: &[Source], ty: Type) -> Option<Supplier> {
        let starts = sources.iter().map(|source| match *source {
            Source::Bits { holder: own, start } if own == holder => Some(start),
            _ => None,
        });
        let Some(from) = self.as_vector_of(holder, ty.element()) else {
            let is_repeated =
                self.function[holder].ty == ty.element() && starts.clone().flatten().count() > 1;
            let vector = || self.insert(self.constant(ty, Constant::POISON), self.old(holder), 0);
            return is_repeated.then(|| Supplier {
                vector: vector(),
                picks: starts.map(|start| start.map(|_| 0)).collect(),
            });
        };
        // One piece of a scalar is cheaper for a back end to truncate than to shuffle.
        if !self.function[holder].ty.is_vector() && starts.clone().flatten().count() < 2 {
            return None;
        }
        starts.clone().flatten().all(|start| start.is_multiple_of(unit(ty))).then(|| Supplier {
            vector: self.bitcast(self.old(holder), from),
            picks: starts.map(|start| Some(self.tracer.lane_at(from, start?))).collect(),
        })
    }

    fn scalar(&self, source: &Source, ty: Type) -> Option<Term> {
        let (holder, start) = match *source {
            Source::Fixed(ref lane) => return Some(self.constant(ty, Constant::Splat(lane.clone()))),
            Source::Bits { holder, start } => (holder, start),
        };
        let own = self.function[holder].ty;
        if own.scalar != ty.scalar && total_bits(own) == unit(ty) || own == ty {
            return Some(self.bitcast(self.old(holder), ty));
        }
        if !own.is_vector() {
            let shift = || self.plain(Op::LShr, own, [self.old(holder), self.int(own, start)]);
            return Some(self.plain(Op::Trunc, ty, [if start == 0 { self.old(holder) } else { shift() }]));
        }
        let from = self.as_vector_of(holder, ty).filter(|_| start.is_multiple_of(unit(ty)))?;
        let lane = self.int(Type::int(64), self.tracer.lane_at(from, start).into());
        Some(self.plain(Op::ExtractElement, ty, [self.bitcast(self.old(holder), from), lane]))
    }

    /// Assembles in the wider lanes of the sources' holders, if the sources are those lanes in pieces.
    pub fn assemble_wider(&mut self, sources: &[Source], ty: Type) -> Option<Term> {
        let element = self.function[sources.iter().find_map(Source::holder)?].ty.element();
        let (narrow, wide) = (unit(ty), unit(element));
        if !ty.is_vector()
            || wide <= narrow
            || !wide.is_multiple_of(narrow)
            || !total_bits(ty).is_multiple_of(wide)
        {
            return None;
        }
        let group = element.with_width(ty.width()).with_lanes((wide / narrow) as u32);
        let merge = |pieces: &[Source]| {
            let lowest = &pieces[self.tracer.lane_at(group, 0) as usize];
            let expected = |lane: u32| match *lowest {
                Source::Bits { holder, start } => {
                    Source::Bits { holder, start: start + self.tracer.start_of(group, lane) }
                }
                Source::Fixed(_) => POISON,
            };
            let is_lane = *lowest == POISON || self.tracer.whole_lane(lowest, element).is_some();
            (is_lane && pieces.iter().zip(0..).all(|(piece, lane)| *piece == expected(lane)))
                .then(|| lowest.clone())
        };
        let merged: Vec<Source> = sources.chunks(group.lanes as usize).map(merge).collect::<Option<_>>()?;
        let term = self.assemble(&merged, element.with_lanes(merged.len() as u32))?;
        Some(self.bitcast(term, ty))
    }
}

/// A constant of type `from` that holds the fixed lanes of `sources`, in their own places if it can.
fn constant_supplier(planner: &Planner, sources: &[Source], from: Type) -> Option<Supplier> {
    let mut lanes = vec![Lane::Poison; from.lane_count()];
    let mut picks = vec![None; sources.len()];
    for (at, source) in sources.iter().enumerate() {
        let Source::Fixed(lane @ (Lane::Int(_) | Lane::Undef)) = source else { continue };
        let is_in_place = lanes.len() == sources.len();
        let place = if is_in_place {
            at
        } else {
            lanes.iter().position(|held| held == lane || *held == Lane::Poison)?
        };
        (lanes[place], picks[at]) = (lane.clone(), Some(place as u32));
    }
    picks
        .iter()
        .any(Option::is_some)
        .then(|| Supplier { vector: planner.constant(from, Constant::from_lanes(lanes)), picks })
}
