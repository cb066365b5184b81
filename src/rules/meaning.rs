//! What the terms of a rule mean, said once.
//!
//! `interpret` spells every term in operations of the table and constants. The prover, the judge of guards, the builder
//! of results, the fuzzer and the writer of examples each supply only what to do with those. So what is proved is what
//! runs.

use smallvec::{SmallVec, smallvec};

use super::rule::{Kind, Term, TypeVar};
use crate::ir::{Constant, Flags, Int, Interval, Lane, Op, Pred, Type};

pub type Operands<V> = SmallVec<[(Type, V); 3]>;

/// Each method gives `None` where the interpreter has no value for the term.
pub trait Interpreter: Sized {
    type Value: Clone;

    fn ty(&self, ty: TypeVar) -> Type;

    fn variable(&mut self, variable: usize, ty: Type) -> Option<Self::Value>;

    fn constant(&mut self, ty: Type, constant: Constant) -> Option<Self::Value>;

    /// An operation with a parameter has it as a last operand, unless `as_constant` knew it.
    fn apply(
        &mut self,
        op: Op,
        flags: Flags,
        ty: Type,
        operands: Operands<Self::Value>,
    ) -> Option<Self::Value>;

    fn big_endian(&mut self, ty: Type) -> Option<Self::Value>;

    fn as_constant(_value: &Self::Value) -> Option<&Constant> {
        None
    }

    fn splat(&mut self, _ty: Type, scalar: Self::Value) -> Option<Self::Value> {
        Some(scalar)
    }

    fn named(&mut self, _variable: usize, term: &Term) -> Option<Self::Value> {
        self.term(term)
    }

    /// All phis of a rule take the same edge, so in one execution a phi is its arm.
    fn phi(&mut self, arm: &Term) -> Option<Self::Value> {
        self.term(arm)
    }

    fn operand(&mut self, user: &Term, position: usize) -> Option<Self::Value> {
        self.term(&user.operands[position])
    }

    /// The rule language bounds the depth of this recursion.
    fn term(&mut self, term: &Term) -> Option<Self::Value> {
        interpret(self, term)
    }
}

pub fn interpret<I: Interpreter>(by: &mut I, term: &Term) -> Option<I::Value> {
    let ty = by.ty(term.ty);
    let number = |number: u32| Int::new(ty.width(), number.into());
    match term.kind {
        Kind::Variable(variable) => by.variable(variable, ty),
        Kind::Named(variable) => by.named(variable, &term.operands[0]),
        Kind::Phi => by.phi(&term.operands[0]),
        Kind::Literal(literal) => by.constant(ty, Constant::Splat(literal.value(ty))),
        Kind::WidthOf(other) => by.constant(ty, number(by.ty(other).width()).into()),
        Kind::LanesOf(other) => by.constant(ty, number(by.ty(other).lane_count() as u32).into()),
        Kind::LaneNumbers => {
            by.constant(ty, Constant::from_lanes((0..ty.lane_count() as u32).map(number).map(Lane::Int)))
        }
        Kind::BigEndian => by.big_endian(ty),
        _ => {
            let mut operands = Operands::new();
            for (position, operand) in term.operands.iter().enumerate() {
                operands.push((by.ty(operand.ty), by.operand(term, position)?));
            }
            operation(by, term.kind, ty, operands)
        }
    }
}

fn operation<I: Interpreter>(
    by: &mut I,
    kind: Kind,
    ty: Type,
    mut operands: Operands<I::Value>,
) -> Option<I::Value> {
    let from = operands[0].0;
    match kind {
        Kind::Resize { .. } | Kind::Apply(Op::BitCast, _) if from == ty => Some(operands.pop()?.1),
        Kind::Resize { .. } if ty.width() < from.width() => by.apply(Op::Trunc, Flags::empty(), ty, operands),
        Kind::Resize { signed } => {
            by.apply(if signed { Op::SExt } else { Op::ZExt }, Flags::empty(), ty, operands)
        }
        Kind::Apply(op, flags) => {
            let mut op = op.typed(ty, from);
            if op.parameter().is_some()
                && let Some(parameter) = I::as_constant(&operands[operands.len() - 1].1)
            {
                op = op.with_parameter(parameter.as_int()?.saturating_u32());
                operands.pop();
            }
            by.apply(op, flags, ty, operands)
        }
        Kind::InRange => range_test(by, from, operands.into_inner().ok()?.map(|operand| operand.1)),
        Kind::HasBits { negated } => {
            let [x, mask, bits] = operands.into_inner().ok()?.map(|operand| operand.1);
            let is_whole = I::as_constant(&mask).is_some_and(|mask| mask.all(Int::is_ones));
            let masked = if is_whole { x } else { binary(by, Op::And, from, x, mask)? };
            binary(by, Op::Icmp(if negated { Pred::Ne } else { Pred::Eq }), from, masked, bits)
        }
        Kind::Splat => by.splat(ty, operands.pop()?.1),
        _ => unreachable!("{kind:?} has no operands to apply to"),
    }
}

fn binary<I: Interpreter>(by: &mut I, op: Op, of: Type, a: I::Value, b: I::Value) -> Option<I::Value> {
    let ty = if matches!(op, Op::Icmp(_)) { of.with_width(1) } else { of };
    by.apply(op, Flags::empty(), ty, smallvec![(of, a), (of, b)])
}

/// An offset and a compare, or one compare where that says the same of known ends.
fn range_test<I: Interpreter>(by: &mut I, of: Type, [x, low, high]: [I::Value; 3]) -> Option<I::Value> {
    if let Some((pred, bound)) = I::as_constant(&low).zip(I::as_constant(&high)).and_then(single_compare) {
        let bound = by.constant(of, bound)?;
        return binary(by, Op::Icmp(pred), of, x, bound);
    }
    let (offset, span) = (binary(by, Op::Sub, of, x, low.clone())?, binary(by, Op::Sub, of, high, low)?);
    binary(by, Op::Icmp(Pred::Ule), of, offset, span)
}

fn single_compare((low, high): (&Constant, &Constant)) -> Option<(Pred, Constant)> {
    let interval = |lane: usize| {
        Some(Interval { low: low.lane(lane).as_int()?.clone(), high: high.lane(lane).as_int()?.clone() })
    };
    let lanes = 0..low.stored_lanes().len().max(high.stored_lanes().len());
    let intervals: SmallVec<[Interval; 1]> = lanes.map(interval).collect::<Option<_>>()?;
    let preds = [Pred::Eq, Pred::Ne, Pred::Slt, Pred::Sgt, Pred::Ult, Pred::Ugt, Pred::Ule, Pred::Uge];
    preds.into_iter().find_map(|pred| {
        let bounds = intervals.iter().map(|interval| interval.bound_for(pred).map(Lane::Int));
        Some((pred, Constant::from_lanes(bounds.collect::<Option<SmallVec<[Lane; 1]>>>()?)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_single_compare_says_what_the_proved_range_test_does() {
        let (number, mut found) = (|bits: u128| Constant::from(Int::new(4, bits)), 0);
        for (low, high) in (0..16u128).flat_map(|low| (0..16u128).map(move |high| (low, high))) {
            let Some((pred, bound)) = single_compare((&number(low), &number(high))) else { continue };
            found += 1;
            for x in 0..16u128 {
                let is_inside = x.wrapping_sub(low) % 16 <= high.wrapping_sub(low) % 16;
                let answer =
                    Constant::fold(Op::Icmp(pred), Flags::empty(), Type::BOOL, &[&number(x), &bound]);
                assert_eq!(answer, Some(Int::from_bool(is_inside).into()), "{x} in {low}..={high}");
            }
        }
        assert!(found > 64, "{found}");
    }
}
