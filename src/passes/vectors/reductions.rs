//! Reductions, whether they are spelled with the intrinsic, with halving shuffles or lane by lane.
//!
//! Each operation that has a reduction is associative and commutative, and spreads poison. So the root is that
//! operation over a bag of lanes, in any order. The new form reads each lane of the bag at most once.

use super::term::{Planner, Term};
use super::trace::{POISON, Source, unit};
use crate::ir::identities::{is_idempotent, neutral};
use crate::ir::{Constant, Flags, Int, Lane, Op, Reduction, Type, ValueId};

/// The most lanes that are visited on the way to a bag.
const MAX_VISITS: usize = 1024;

/// The operands of the whole reduction.
#[derive(Default)]
struct Bag {
    /// For each value, how often each of its lanes is there.
    lanes: Vec<(ValueId, Vec<u64>)>,
    constants: Vec<Int>,
    has_poison: bool,
}

impl Planner<'_> {
    /// The reduction that the root may be the end of.
    fn reduction_kind(&self) -> Option<Reduction> {
        let root = &self.function[self.root];
        match root.op {
            _ if root.ty.is_vector() || !root.ty.is_int() => None,
            Op::Reduce(kind) => Some(kind),
            Op::ExtractElement => Reduction::by(self.function[root.operands()[0]].op),
            op => Reduction::by(op),
        }
    }

    fn bag(&self, kind: Reduction, element: Type) -> Option<Bag> {
        let (function, tracer, mut bag) = (self.function, self.tracer, Bag::default());
        let mut pending = vec![tracer.lane(self.root, 0)];
        for _ in 0..MAX_VISITS {
            let Some(source) = pending.pop() else { return Some(bag) };
            match &source {
                Source::Fixed(Lane::Int(int)) => bag.constants.push(int.clone()),
                Source::Fixed(_) => bag.has_poison = Some(true).filter(|_| source == POISON)?,
                Source::Bits { .. } => {
                    let (holder, lane) = tracer.whole_lane(&source, element)?;
                    let (op, operands) = (function[holder].op, function[holder].operands());
                    let moves = matches!(op, Op::Shuffle | Op::InsertElement | Op::ExtractElement);
                    if self.owns(holder) && op == kind.op() {
                        pending.extend(operands.iter().map(|&operand| tracer.lane(operand, lane)));
                    } else if self.owns(holder) && op == Op::Reduce(kind) {
                        pending.extend(tracer.lanes(operands[0]));
                    } else if let Some(earlier) = tracer.step(&source, unit(element)).filter(|_| moves) {
                        pending.push(earlier);
                    } else {
                        let place =
                            bag.lanes.iter().position(|&(known, _)| known == holder).unwrap_or_else(|| {
                                bag.lanes.push((holder, vec![0; function[holder].ty.lane_count()]));
                                bag.lanes.len() - 1
                            });
                        bag.lanes[place].1[lane as usize] += 1;
                    }
                }
            }
        }
        None
    }

    /// `count` copies of a scalar, put together.
    fn repeated(&self, op: Op, scalar: Term, count: u64) -> Option<Term> {
        let ty = self.type_of(scalar);
        match op {
            _ if count == 1 || is_idempotent(op) => Some(scalar),
            Op::Xor => Some(if count % 2 == 1 { scalar } else { self.int(ty, 0) }),
            Op::Add => Some(self.plain(Op::Mul, ty, [scalar, self.int(ty, count)])),
            _ => None,
        }
    }

    pub fn regroup_reduction(&mut self) -> Option<Term> {
        let (kind, ty) = (self.reduction_kind()?, self.function[self.root].ty);
        let (op, bag) = (kind.op(), self.bag(kind, ty)?);
        if bag.has_poison {
            return Some(self.constant(ty, Constant::POISON));
        }
        let (mut vectors, mut scalars) = (Vec::<Term>::new(), Vec::new());
        for (holder, counts) in bag.lanes {
            let own = self.function[holder].ty;
            if own.is_vector() && counts.iter().all(|&count| count == 1 || (count > 1 && is_idempotent(op))) {
                match vectors.iter().position(|vector| self.type_of(*vector) == own) {
                    Some(at) => vectors[at] = self.plain(op, own, [vectors[at], self.old(holder)]),
                    None => vectors.push(self.old(holder)),
                }
                continue;
            }
            for (count, lane) in counts.into_iter().zip(0..).filter(|&(count, _)| count > 0) {
                let scalar = match own.is_vector() {
                    true => {
                        self.plain(Op::ExtractElement, ty, [self.old(holder), self.int(Type::int(64), lane)])
                    }
                    false => self.old(holder),
                };
                scalars.push(self.repeated(op, scalar, count)?);
            }
        }
        let fold = |a: Constant, b: Constant| Constant::fold(op, Flags::empty(), ty, &[&a, &b]);
        let mut constants = bag.constants.into_iter().map(Constant::from);
        let constant =
            constants.next().map_or(Some(None), |first| constants.try_fold(first, fold).map(Some))?;
        let has_others = !vectors.is_empty() || !scalars.is_empty();
        let constant =
            constant.filter(|constant| !has_others || constant.as_int() != neutral(op, ty.width()).as_ref());
        let reduced = vectors.into_iter().map(|vector| self.plain(Op::Reduce(kind), ty, [vector]));
        let parts = reduced.chain(scalars).chain(constant.map(|constant| self.constant(ty, constant)));
        parts.reduce(|a, b| self.plain(op, ty, [a, b]))
    }
}
