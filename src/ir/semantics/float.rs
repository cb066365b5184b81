//! The meaning of the floating-point operations, with the choices that LLVM leaves to each run of one.

use smallvec::SmallVec;

use super::gates::{Gates, Parts};
use super::rounding::{Number, unpack};
use super::{Algebra, Word};
use crate::ir::{Flags, FloatOp, Format, Int, Op, Pred, Short, class};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// Under `nsz`: does this operand change its sign if it is zero?
    FlipZero,
    /// Does `minnum` or `maxnum` of two zeros give the one that the order of signs would not?
    OtherZero,
    /// Does `minnum` or `maxnum` of a signalling NaN give a NaN?
    Signal,
}

/// Makes the choices of one run of an operation.
pub trait Chooser<A: Algebra> {
    fn answer(&mut self, algebra: &mut A, question: Question) -> A::Bool;

    /// The bits that a NaN result should have. It gets their sign, and their payload if LLVM allows that.
    /// `passed` is a NaN operand as it would be handed on.
    fn nan(&mut self, algebra: &mut A, format: Format, passed: &A::Bits) -> A::Bits;
}

/// Says no to every question, and wants the preferred NaN.
pub struct Usual;

impl<A: Algebra> Chooser<A> for Usual {
    fn answer(&mut self, algebra: &mut A, _: Question) -> A::Bool {
        algebra.truth(false)
    }

    fn nan(&mut self, algebra: &mut A, format: Format, _: &A::Bits) -> A::Bits {
        algebra.constant(Int::new(format.width(), format.preferred_nan().into()))
    }
}

/// `classes` is a mask as `llvm.is.fpclass` takes it.
pub fn is_in_classes<A: Algebra>(g: &mut A, format: Format, bits: &A::Bits, classes: &A::Bits) -> A::Bool {
    let Parts { is_negative, magnitude, .. } = g.parts(format, bits);
    format.classes().into_iter().fold(g.truth(false), |below, (least, _, by_sign)| {
        let [positive, negative] = by_sign.map(|class| g.bit(classes, class.trailing_zeros()));
        let (reaches, is_wanted) =
            (g.test(Pred::Uge, &magnitude, least), g.either(&is_negative, &negative, &positive));
        g.either(&reaches, &is_wanted, &below)
    })
}

/// Adds to `poison` where a value breaks `nnan` or `ninf`.
fn check<A: Algebra>(g: &mut A, format: Format, flags: Flags, bits: &A::Bits, poison: &mut A::Bool) {
    if flags.intersects(Flags::NNAN | Flags::NINF) {
        let parts = g.parts(format, bits);
        for (flag, breach) in [(Flags::NNAN, parts.is_nan), (Flags::NINF, parts.is_infinite)] {
            if flags.contains(flag) {
                *poison = g.or(poison, &breach);
            }
        }
    }
}

/// An operand, as an instruction with fast-math flags sees it.
pub fn read<A: Algebra>(
    g: &mut A,
    format: Format,
    flags: Flags,
    bits: &A::Bits,
    poison: &mut A::Bool,
    chooser: &mut impl Chooser<A>,
) -> A::Bits {
    check(g, format, flags, bits, poison);
    if !flags.contains(Flags::NSZ) {
        return bits.clone();
    }
    let (is_zero, flips) = (g.parts(format, bits).is_zero, chooser.answer(g, Question::FlipZero));
    let (flips, negated) = (g.and(&is_zero, &flips), g.with(Op::Xor, bits, format.sign()));
    g.choose(&flips, &negated, bits)
}

/// The sign and the leading bits of the fraction, in another format. The exponent is zero.
pub fn moved_nan<A: Algebra>(g: &mut A, from: Format, to: Format, bits: &A::Bits) -> A::Bits {
    let fraction = g.with(Op::And, bits, from.least_normal() - 1);
    let fraction = g.with(Op::LShr, &fraction, from.mantissa().saturating_sub(to.mantissa()));
    let fraction = g.resize(&fraction, to.width(), false);
    let (fraction, is_negative) = (
        g.with(Op::Shl, &fraction, to.mantissa().saturating_sub(from.mantissa())),
        g.bit(bits, from.width() - 1),
    );
    g.signed(to, &is_negative, &fraction)
}

/// The wanted NaN if its payload is that of a NaN operand, quieted or not. Otherwise the preferred one, with its sign.
fn allowed_nan<A: Algebra>(
    g: &mut A,
    from: Format,
    to: Format,
    wanted: &A::Bits,
    operands: &[A::Bits],
) -> A::Bits {
    let (fractions, quiet) = (to.least_normal() - 1, to.least_normal() >> 1);
    let (fraction, mut is_allowed) = (g.with(Op::And, wanted, fractions), g.truth(false));
    for operand in operands {
        let (is_nan, moved) = (g.parts(from, operand).is_nan, moved_nan(g, from, to, operand));
        let unchanged = g.with(Op::And, &moved, fractions);
        let quieted = g.with(Op::Or, &unchanged, quiet);
        let matches = [unchanged, quieted].map(|payload| g.compare(Pred::Eq, &fraction, &payload));
        let matches = g.any_of(matches.each_ref());
        let passes = g.and(&is_nan, &matches);
        is_allowed = g.or(&is_allowed, &passes);
    }
    let is_empty = g.test(Pred::Eq, &fraction, 0);
    let is_allowed = g.but_not(&is_allowed, &is_empty);
    let (preferred, is_negative) = (g.number(wanted, quiet.into()), g.bit(wanted, to.width() - 1));
    let fraction = g.choose(&is_allowed, &fraction, &preferred);
    let magnitude = g.with(Op::Or, &fraction, to.infinity());
    g.signed(to, &is_negative, &magnitude)
}

/// In the order of the numbers, with -0 below +0.
fn precedes<A: Algebra>(g: &mut A, a: &Parts<A>, b: &Parts<A>) -> A::Bool {
    let [smaller, larger] = [Pred::Ult, Pred::Ugt].map(|pred| g.compare(pred, &a.magnitude, &b.magnitude));
    let is_positive = g.not(&b.is_negative);
    let (if_negative, if_positive) = (g.or(&is_positive, &larger), g.and(&is_positive, &smaller));
    g.either(&a.is_negative, &if_negative, &if_positive)
}

fn compare<A: Algebra>(g: &mut A, a: &Parts<A>, b: &Parts<A>, outcomes: &A::Bits) -> A::Bool {
    let [if_equal, if_greater, if_less, if_unordered] = [0, 1, 2, 3].map(|index| g.bit(outcomes, index));
    let (is_less, is_greater) = (precedes(g, a, b), precedes(g, b, a));
    let (are_zeros, is_unordered) = (g.and(&a.is_zero, &b.is_zero), g.or(&a.is_nan, &b.is_nan));
    let cases = [
        (is_greater, if_greater),
        (is_less, if_less),
        (are_zeros, if_equal.clone()),
        (is_unordered, if_unordered),
    ];
    cases.iter().fold(if_equal, |otherwise, (case, answer)| g.either(case, answer, &otherwise))
}

/// A NaN result is one of the operands.
fn extreme<A: Algebra>(
    g: &mut A,
    op: FloatOp,
    format: Format,
    operands: &[A::Bits],
    chooser: &mut impl Chooser<A>,
) -> A::Bits {
    use FloatOp::*;
    let [a, b] = [0, 1].map(|position| g.parts(format, &operands[position]));
    let mut takes_first =
        if matches!(op, MinNum | Minimum | MinimumNum) { precedes(g, &a, &b) } else { precedes(g, &b, &a) };
    let mut spreads_nan = g.truth(matches!(op, Minimum | Maximum));
    if matches!(op, MinNum | MaxNum) {
        let (are_zeros, is_unordered) =
            (g.and(&a.is_zero, &b.is_zero), chooser.answer(g, Question::OtherZero));
        let takes_other = g.and(&are_zeros, &is_unordered);
        takes_first = g.xor(&takes_first, &takes_other);
        let signalling = g.constant(Int::new(10, class::SIGNALLING.into()));
        let signals = [0, 1].map(|position| is_in_classes(g, format, &operands[position], &signalling));
        let (may_signal, does) = (g.any_of(signals.each_ref()), chooser.answer(g, Question::Signal));
        spreads_nan = g.and(&may_signal, &does);
    }
    let (has_nan, beside_nan) = (g.or(&a.is_nan, &b.is_nan), g.either(&spreads_nan, &a.is_nan, &b.is_nan));
    let takes_first = g.either(&has_nan, &beside_nan, &takes_first);
    g.choose(&takes_first, &operands[0], &operands[1])
}

/// The saturated integer, and whether it had to be.
fn to_integer<A: Algebra>(
    g: &mut A,
    format: Format,
    bits: &A::Bits,
    width: u32,
    is_signed: bool,
) -> (A::Bits, A::Bool) {
    let Parts { is_negative, magnitude, is_infinite, is_nan, .. } = g.parts(format, bits);
    let (Number { significand, exponent }, wide) =
        (unpack(g, format, &magnitude), width.max(format.mantissa() + 1) + 1);
    let zero = g.number(&exponent, 0);
    let [up, down] = [exponent.clone(), g.binary(Op::Sub, &zero, &exponent)].map(|shift| {
        let shift = g.clamped(&shift, 0, wide as i32);
        g.resize(&shift, wide, false)
    });
    let whole = g.resize(&significand, wide, false);
    let whole = g.binary(Op::Shl, &whole, &up);
    let whole = g.binary(Op::LShr, &whole, &down);
    let is_huge = g.test(Pred::Sge, &exponent, width as i32 - format.mantissa() as i32);
    let (least, greatest) = if is_signed {
        (Int::signed_min(width), Int::signed_max(width))
    } else {
        (Int::zero(width), Int::ones(width))
    };
    let [least, greatest] = [least, greatest].map(|end| g.constant(end));
    let end = g.choose(&is_negative, &least, &greatest);
    let limit = g.resize(&end, wide, false);
    let passes_limit = g.compare(Pred::Ugt, &whole, &limit);
    let is_outside = g.any_of([&is_huge, &passes_limit, &is_infinite, &is_nan]);
    let (whole, zero) = (g.resize(&whole, width, false), g.number(&end, 0));
    let negated = g.binary(Op::Sub, &zero, &whole);
    let int = g.choose(&is_negative, &negated, &whole);
    let int = g.choose(&is_outside, &end, &int);
    (g.choose(&is_nan, &zero, &int), is_outside)
}

/// The bits of the result. A compare or class test reads its parameter from a further operand, if it has one.
pub fn apply<A: Algebra>(
    g: &mut A,
    (op, short): (FloatOp, Short),
    flags: Flags,
    width: u32,
    words: &[Word<A>],
    poison: &mut A::Bool,
    chooser: &mut impl Chooser<A>,
) -> A::Bits {
    use FloatOp::*;
    let (from, to, whole) =
        (short.format(g.width(&words[0].bits)), short.format(width), Op::Float(op, short));
    let operand = |(position, word): (usize, &Word<A>)| match op.takes_float(position) {
        true => read(g, from, flags, &word.bits, poison, chooser),
        false => word.bits.clone(),
    };
    let mut operands: SmallVec<[A::Bits; 3]> = words.iter().enumerate().map(operand).collect();
    operands.extend(whole.parameter().map(|parameter| g.constant(parameter)));
    let first = &operands[0];
    let bits = match op {
        ToBits | FromBits => first.clone(),
        Neg => g.with(Op::Xor, first, to.sign()),
        Abs => g.with(Op::And, first, to.sign() - 1),
        CopySign => {
            let (magnitude, sign) =
                (g.with(Op::And, first, to.sign() - 1), g.with(Op::And, &operands[1], to.sign()));
            g.binary(Op::Or, &magnitude, &sign)
        }
        Compare(_) => {
            let [a, b] = [0, 1].map(|position| g.parts(from, &operands[position]));
            let holds = compare(g, &a, &b, &operands[2]);
            g.count(&holds, 1)
        }
        IsClass(_) => {
            let holds = is_in_classes(g, from, first, &operands[1]);
            g.count(&holds, 1)
        }
        ToUnsigned | ToSigned | ToUnsignedSat | ToSignedSat => {
            let (int, is_outside) = to_integer(g, from, first, width, matches!(op, ToSigned | ToSignedSat));
            if whole.is_partial() {
                *poison = g.or(poison, &is_outside);
            }
            int
        }
        _ if op.is_extreme() => extreme(g, op, to, &operands, chooser),
        _ => g.rounded(op, from, to, &operands),
    };
    if flags.contains(Flags::NNEG) {
        let is_negative = g.test(Pred::Slt, first, 0);
        *poison = g.or(poison, &is_negative);
    }
    if !op.chooses_nan() {
        return bits;
    }
    check(g, to, flags, &bits, poison);
    let floats = &operands[..if op == Ldexp { 1 } else { operands.len() }];
    let passed = floats.iter().filter(|_| !op.is_extreme()).fold(bits.clone(), |other, operand| {
        let (is_nan, moved) = (g.parts(from, operand).is_nan, moved_nan(g, from, to, operand));
        g.choose(&is_nan, &moved, &other)
    });
    let (is_nan, wanted) = (g.parts(to, &bits).is_nan, chooser.nan(g, to, &passed));
    let nan = allowed_nan(g, from, to, &wanted, floats);
    g.choose(&is_nan, &nan, &bits)
}
