//! Searches for the cheapest way to bring given lanes together.

use super::assemble::holders;
use super::term::{MAX_USERS, Planner, Term};
use super::trace::{POISON, Source, unit};
use crate::ir::{Flags, Op, Type, ValueId};

/// How many times the sources are traced further back. A chain of inserts counts once.
const MAX_TRACE_STEPS: usize = 8;
/// The longest chain of inserts that is passed in one step.
const MAX_CHAIN: usize = 256;

impl Planner<'_> {
    /// A term of type `ty` with `sources` as its lanes. `depth` lane-wise operations may be rebuilt.
    pub fn gather(&mut self, mut sources: Vec<Source>, ty: Type, depth: u32) -> Option<Term> {
        let mut candidates = vec![self.assemble(&sources, ty)];
        for _ in 0..MAX_TRACE_STEPS {
            // What costs nothing cannot be beaten.
            let is_free = |&term: &Term| self.cost(term) == 0;
            if candidates.last().and_then(Option::as_ref).is_some_and(is_free) || !self.may_continue() {
                break;
            }
            candidates.push(self.assemble_wider(&sources, ty));
            if depth > 0 {
                candidates.push(self.recompute(&sources, ty, depth - 1));
            }
            // Looking behind an instruction that dies saves it, so those come first.
            let (owned, shared): (Vec<_>, Vec<_>) =
                holders(&sources).into_iter().partition(|&holder| self.owns(holder));
            if let [first, second] = owned[..] {
                for holder in [first, second] {
                    let traced = self.behind(&sources, holder, ty);
                    candidates.push(traced.and_then(|traced| self.assemble(&traced, ty)));
                }
            }
            let Some(traced) =
                self.behind_all(&sources, &owned, ty).or_else(|| self.behind_all(&sources, &shared, ty))
            else {
                break;
            };
            sources = traced;
            candidates.push(self.assemble(&sources, ty));
        }
        // Of equally cheap scalars, the last has the least vector work before it.
        if !ty.is_vector() {
            candidates.reverse();
        }
        self.cheapest(candidates)
    }

    fn behind_all(&self, sources: &[Source], holders: &[ValueId], ty: Type) -> Option<Vec<Source>> {
        holders.iter().fold(None, |traced: Option<Vec<Source>>, &holder| {
            self.behind(traced.as_deref().unwrap_or(sources), holder, ty).or(traced)
        })
    }

    /// Traces every source in `holder` back, or none, so that it is not read once more than before.
    fn behind(&self, sources: &[Source], mut holder: ValueId, ty: Type) -> Option<Vec<Source>> {
        let past = |sources: &[Source], holder: ValueId| -> Option<Vec<Source>> {
            let step = |source: &Source| match source.holder() == Some(holder) {
                true => self.tracer.step(source, unit(ty)),
                false => Some(source.clone()),
            };
            sources.iter().map(step).collect()
        };
        let mut traced = past(sources, holder).or_else(|| self.in_sibling(sources, holder, ty))?;
        let is_insert = |id: ValueId| self.function[id].op == Op::InsertElement && self.owns(id);
        for _ in 0..MAX_CHAIN {
            let Some(&base) = self.function[holder]
                .operands()
                .first()
                .filter(|&&base| is_insert(holder) && is_insert(base))
            else {
                break;
            };
            let Some(further) = past(&traced, base) else { break };
            (traced, holder) = (further, base);
        }
        Some(traced)
    }

    /// Finds the lanes of a dying lane-wise `holder` in an instruction that computes them anyway.
    fn in_sibling(&self, sources: &[Source], holder: ValueId, ty: Type) -> Option<Vec<Source>> {
        let (function, value) = (self.function, &self.function[holder]);
        if !self.owns(holder)
            || !self.may_run_again(holder)
            || !value.op.is_lanewise()
            || !value.ty.is_vector()
            || value.op == Op::Select
        {
            return None;
        }
        let own = sources.iter().filter(|source| source.holder() == Some(holder));
        let lanes: Vec<u32> =
            own.map(|source| Some(self.tracer.whole_lane(source, ty)?.1)).collect::<Option<_>>()?;
        let agree = |(&a, &b): (&ValueId, &ValueId)| {
            let in_lane = |&lane: &u32| {
                let origin = self.tracer.origin(a, lane);
                origin != POISON && origin == self.tracer.origin(b, lane)
            };
            function[a].ty == function[b].ty && lanes.iter().all(in_lane)
        };
        let is_sibling = |&id: &ValueId| {
            let (other, ours) = (&function[id], value.operands());
            (other.op, other.ty, other.operands().len()) == (value.op, value.ty, ours.len())
                && !self.owns(id)
                && value.flags.contains(other.flags)
                && !other.flags.contains(Flags::ANNOTATED)
                && self.cfg.is_available(function, id, self.root)
                && (ours.iter().zip(other.operands()).all(agree)
                    || value.op.is_commutative() && ours.iter().rev().zip(other.operands()).all(agree))
        };
        let sibling = value
            .operands()
            .iter()
            .flat_map(|&operand| function.users(operand).take(MAX_USERS))
            .find(is_sibling)?;
        let moved = |source: &Source| match *source {
            Source::Bits { holder: own, start } if own == holder => Source::Bits { holder: sibling, start },
            _ => source.clone(),
        };
        Some(sources.iter().map(moved).collect())
    }
}
