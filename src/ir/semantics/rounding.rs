//! IEEE 754 arithmetic over bit vectors, for the prover.
//!
//! Each operation finds its exact result, or one with a sticky low bit, as a `Number`, and `round` takes that to the
//! nearest float. A test holds all of it to the software float library.

use super::Algebra;
use super::gates::{Gates, Parts};
use crate::ir::{FloatOp, Format, Int, Op, Pred};

/// Holds the exponent of any product or quotient of two doubles.
const EXPONENT_WIDTH: u32 = 14;
/// Below that of any number but zero.
const ZERO_EXPONENT: i32 = -4000;
/// `ldexp` takes any float out of range with this much.
const MAX_SCALING: i32 = 2200;
const GUARD_BITS: u32 = 3;

/// `significand` times two to the `exponent`.
pub struct Number<A: Algebra> {
    pub significand: A::Bits,
    pub exponent: A::Bits,
}

/// The magnitude of a finite float.
pub fn unpack<A: Algebra>(g: &mut A, format: Format, magnitude: &A::Bits) -> Number<A> {
    let field = g.with(Op::LShr, magnitude, format.mantissa());
    let field = g.resize(&field, EXPONENT_WIDTH, false);
    let is_subnormal = g.test(Pred::Eq, &field, 0);
    let fraction = g.resize(magnitude, format.mantissa(), false);
    let fraction = g.resize(&fraction, format.mantissa() + 1, false);
    let with_hidden_bit = g.with(Op::Or, &fraction, format.least_normal());
    let field = g.overridden(&is_subnormal, 1, &field);
    Number {
        significand: g.choose(&is_subnormal, &fraction, &with_hidden_bit),
        exponent: g.with(Op::Sub, &field, format.bias() + format.mantissa() as i32),
    }
}

impl<A: Algebra> Number<A> {
    /// The same number in `width` bits, of which the highest is set unless it is zero.
    fn normalized(&self, g: &mut A, width: u32) -> Self {
        let significand = g.resize(&self.significand, width, false);
        let (zeros, is_zero) = (g.unary(Op::Ctlz, &significand), g.test(Pred::Eq, &significand, 0));
        let lost = g.resize(&zeros, EXPONENT_WIDTH, false);
        let exponent = g.binary(Op::Sub, &self.exponent, &lost);
        Self {
            significand: g.binary(Op::Shl, &significand, &zeros),
            exponent: g.overridden(&is_zero, ZERO_EXPONENT, &exponent),
        }
    }

    /// With one more low bit, which is set if something was left over.
    fn with_sticky_bit(&self, g: &mut A, remainder: &A::Bits) -> Self {
        let (doubled, is_inexact) = (g.with(Op::Shl, &self.significand, 1), g.test(Pred::Ne, remainder, 0));
        let sticky = g.count(&is_inexact, g.width(&doubled));
        Self {
            significand: g.binary(Op::Or, &doubled, &sticky),
            exponent: g.with(Op::Sub, &self.exponent, 1),
        }
    }

    /// The magnitude of the nearest float, with ties to even.
    fn round(&self, g: &mut A, format: Format) -> A::Bits {
        let width = g.width(&self.significand).max(format.mantissa() + 1) + 2;
        let Self { significand, exponent } = self.normalized(g, width);
        // The exponent field, less the one that the hidden bit will add.
        let field = g.with(Op::Add, &exponent, width as i32 - 2 + format.bias());
        let (zero, surplus) = (g.number(&field, 0), (width - 1 - format.mantissa()) as i32);
        let shortfall = g.binary(Op::Sub, &zero, &field);
        let shortfall = g.clamped(&shortfall, 0, format.mantissa() as i32 + 2);
        let shift = g.with(Op::Add, &shortfall, surplus - 1);
        let shift = g.resize(&shift, width, false);
        let halves = g.binary(Op::LShr, &significand, &shift);
        let restored = g.binary(Op::Shl, &halves, &shift);
        let (has_rest, is_odd, has_half) =
            (g.compare(Pred::Ne, &restored, &significand), g.bit(&halves, 1), g.bit(&halves, 0));
        let leans_up = g.or(&has_rest, &is_odd);
        let goes_up = g.and(&has_half, &leans_up);
        let kept = g.with(Op::LShr, &halves, 1);
        let (kept, step) = (g.resize(&kept, format.width(), false), g.count(&goes_up, format.width()));
        let overflows = g.test(Pred::Sge, &field, 2 * format.bias());
        let field = g.clamped(&field, 0, 2 * format.bias());
        let field = g.resize(&field, format.width(), false);
        let field = g.with(Op::Shl, &field, format.mantissa());
        let truncated = g.binary(Op::Add, &field, &kept);
        let rounded = g.binary(Op::Add, &truncated, &step);
        let magnitude = g.overridden(&overflows, format.infinity(), &rounded);
        g.function_of(format.name(), &[&self.significand, &self.exponent], magnitude)
    }
}

fn tied<A: Algebra>(g: &mut A, op: Op, a: &A::Bits, b: &A::Bits) -> A::Bits {
    let output = g.binary(op, a, b);
    g.function_of(op.row().name, &[a, b], output)
}

/// A result before it is packed. A NaN outranks an infinity, and that the number.
struct Exact<A: Algebra> {
    is_negative: A::Bool,
    is_infinite: A::Bool,
    is_nan: A::Bool,
    number: Number<A>,
}

impl<A: Algebra> Exact<A> {
    fn of(g: &mut A, format: Format, bits: &A::Bits) -> Self {
        let Parts { is_negative, magnitude, is_infinite, is_nan, .. } = g.parts(format, bits);
        Self { is_negative, is_infinite, is_nan, number: unpack(g, format, &magnitude) }
    }

    fn is_zero(&self, g: &mut A) -> A::Bool {
        g.test(Pred::Eq, &self.number.significand, 0)
    }

    fn pack(self, g: &mut A, format: Format) -> A::Bits {
        let magnitude = self.number.round(g, format);
        let magnitude = g.overridden(&self.is_infinite, format.infinity(), &magnitude);
        let bits = g.signed(format, &self.is_negative, &magnitude);
        g.overridden(&self.is_nan, format.preferred_nan(), &bits)
    }

    fn plus(self, g: &mut A, other: Self) -> Self {
        let width = g.width(&self.number.significand).max(g.width(&other.number.significand)) + GUARD_BITS;
        let [a, b] = [&self, &other].map(|each| each.number.normalized(g, width));
        let (is_higher, is_level) =
            (g.compare(Pred::Sgt, &a.exponent, &b.exponent), g.compare(Pred::Eq, &a.exponent, &b.exponent));
        let has_more = g.compare(Pred::Uge, &a.significand, &b.significand);
        let leads = g.either(&is_level, &has_more, &is_higher);
        let [(large, exponent), (small, lower)] = [(&a, &b), (&b, &a)].map(|(first, second)| {
            let significand = g.choose(&leads, &first.significand, &second.significand);
            (g.resize(&significand, width + 1, false), g.choose(&leads, &first.exponent, &second.exponent))
        });
        let distance = g.binary(Op::Sub, &exponent, &lower);
        let distance = g.clamped(&distance, 0, width as i32);
        let distance = g.resize(&distance, width + 1, false);
        let aligned = g.binary(Op::LShr, &small, &distance);
        let restored = g.binary(Op::Shl, &aligned, &distance);
        let is_inexact = g.compare(Pred::Ne, &restored, &small);
        let sticky = g.count(&is_inexact, width + 1);
        let aligned = g.binary(Op::Or, &aligned, &sticky);
        let opposes = g.xor(&self.is_negative, &other.is_negative);
        let (difference, sum) = (g.binary(Op::Sub, &large, &aligned), g.binary(Op::Add, &large, &aligned));
        let (significand, is_difference) = (g.choose(&opposes, &difference, &sum), g.count(&opposes, 1));
        let significand =
            g.function_of("sum", &[&large, &small, &exponent, &lower, &is_difference], significand);

        let is_infinite = g.or(&self.is_infinite, &other.is_infinite);
        let first_decides = g.either(&is_infinite, &self.is_infinite, &leads);
        let is_negative = g.either(&first_decides, &self.is_negative, &other.is_negative);
        let is_zero = g.test(Pred::Eq, &significand, 0);
        let cancels = g.and(&is_zero, &opposes);
        let cancels = g.but_not(&cancels, &is_infinite);
        let both_infinite = g.and(&self.is_infinite, &other.is_infinite);
        let is_invalid = g.and(&both_infinite, &opposes);
        Self {
            is_negative: g.but_not(&is_negative, &cancels),
            is_infinite,
            is_nan: g.any_of([&self.is_nan, &other.is_nan, &is_invalid]),
            number: Number { significand, exponent },
        }
    }

    fn times(self, g: &mut A, other: Self) -> Self {
        let width = 2 * g.width(&self.number.significand);
        let [a, b] = [&self, &other].map(|each| g.resize(&each.number.significand, width, false));
        let (zeros, is_infinite) =
            ([self.is_zero(g), other.is_zero(g)], g.or(&self.is_infinite, &other.is_infinite));
        let has_zero = g.any_of(zeros.each_ref());
        let is_invalid = g.and(&has_zero, &is_infinite);
        Self {
            is_negative: g.xor(&self.is_negative, &other.is_negative),
            is_infinite,
            is_nan: g.any_of([&self.is_nan, &other.is_nan, &is_invalid]),
            number: Number {
                significand: tied(g, Op::Mul, &a, &b),
                exponent: g.binary(Op::Add, &self.number.exponent, &other.number.exponent),
            },
        }
    }

    fn over(self, g: &mut A, other: Self) -> Self {
        let precision = g.width(&self.number.significand);
        let [a, b] = [&self, &other].map(|each| each.number.normalized(g, precision));
        let [dividend, divisor] = [&a, &b].map(|each| g.resize(&each.significand, 2 * precision + 1, false));
        let dividend = g.with(Op::Shl, &dividend, precision + 1);
        let (quotient, remainder) =
            (tied(g, Op::UDiv, &dividend, &divisor), tied(g, Op::URem, &dividend, &divisor));
        let exponent = g.binary(Op::Sub, &a.exponent, &b.exponent);
        let quotient = Number {
            significand: g.resize(&quotient, precision + 3, false),
            exponent: g.with(Op::Sub, &exponent, precision + 1),
        };
        let Number { significand, exponent } = quotient.with_sticky_bit(g, &remainder);
        let (is_zero, by_zero) = (self.is_zero(g), other.is_zero(g));
        let (both_zero, both_infinite) =
            (g.and(&is_zero, &by_zero), g.and(&self.is_infinite, &other.is_infinite));
        Self {
            is_negative: g.xor(&self.is_negative, &other.is_negative),
            is_infinite: g.or(&self.is_infinite, &by_zero),
            is_nan: g.any_of([&self.is_nan, &other.is_nan, &both_zero, &both_infinite]),
            number: Number { significand: g.overridden(&other.is_infinite, 0, &significand), exponent },
        }
    }

    /// The dividend is `a` times a power of two, which is reduced by squaring, so that no term gets wide.
    fn modulo(self, g: &mut A, other: Self, format: Format) -> Self {
        let precision = g.width(&self.number.significand);
        let [a, b] = [&self, &other].map(|each| g.resize(&each.number.significand, 2 * precision + 1, false));
        let distance = g.binary(Op::Sub, &self.number.exponent, &other.number.exponent);
        let mut power = g.number(&a, 1);
        for index in (0..format.width() - precision).rev() {
            let (square, doubles) = (g.binary(Op::Mul, &power, &power), g.bit(&distance, index));
            let doubled = g.with(Op::Shl, &square, 1);
            let next = g.choose(&doubles, &doubled, &square);
            power = g.binary(Op::URem, &next, &b);
        }
        let product = g.binary(Op::Mul, &a, &power);
        let remainder = g.binary(Op::URem, &product, &b);
        let remainder = g.resize(&remainder, precision, false);
        let (is_smaller, by_zero) = (g.test(Pred::Slt, &distance, 0), other.is_zero(g));
        let stays = g.or(&is_smaller, &other.is_infinite);
        Self {
            is_nan: g.any_of([&self.is_nan, &other.is_nan, &self.is_infinite, &by_zero]),
            number: Number {
                significand: g.choose(&stays, &self.number.significand, &remainder),
                exponent: g.choose(&stays, &self.number.exponent, &other.number.exponent),
            },
            ..self
        }
    }

    /// Digit by digit.
    fn square_root(self, g: &mut A) -> Self {
        let precision = g.width(&self.number.significand);
        let Number { significand, exponent } = self.number.normalized(g, precision);
        let (exponent, wide) =
            (g.with(Op::Sub, &exponent, precision + 2), g.resize(&significand, 2 * precision + 4, false));
        let (is_odd, even, odd) = (
            g.bit(&exponent, 0),
            g.with(Op::Shl, &wide, precision + 2),
            g.with(Op::Shl, &wide, precision + 3),
        );
        let (mut rest, mut root) = (g.choose(&is_odd, &odd, &even), g.number(&wide, 0));
        for digit in (0..precision + 2).rev() {
            let square = 1i128 << (2 * digit);
            let (trial, halved) = (g.with(Op::Or, &root, square), g.with(Op::LShr, &root, 1));
            let fits = g.compare(Pred::Uge, &rest, &trial);
            let (less, more) = (g.binary(Op::Sub, &rest, &trial), g.with(Op::Or, &halved, square));
            (rest, root) = (g.choose(&fits, &less, &rest), g.choose(&fits, &more, &halved));
        }
        let root = Number {
            significand: g.resize(&root, precision + 3, false),
            exponent: g.with(Op::AShr, &exponent, 1),
        };
        let is_zero = self.is_zero(g);
        let is_invalid = g.but_not(&self.is_negative, &is_zero);
        Self { is_nan: g.or(&self.is_nan, &is_invalid), number: root.with_sticky_bit(g, &rest), ..self }
    }

    fn scaled(mut self, g: &mut A, amount: &A::Bits) -> Self {
        let amount = g.resize(amount, g.width(amount).max(EXPONENT_WIDTH), true);
        let amount = g.clamped(&amount, -MAX_SCALING, MAX_SCALING);
        let amount = g.resize(&amount, EXPONENT_WIDTH, true);
        self.number.exponent = g.binary(Op::Add, &self.number.exponent, &amount);
        self
    }

    fn of_integer(g: &mut A, int: &A::Bits, is_signed: bool) -> Self {
        let is_negative = if is_signed { g.test(Pred::Slt, int, 0) } else { g.truth(false) };
        let zero = g.number(int, 0);
        let negated = g.binary(Op::Sub, &zero, int);
        let number = Number {
            significand: g.choose(&is_negative, &negated, int),
            exponent: g.constant(Int::zero(EXPONENT_WIDTH)),
        };
        Self { is_negative, is_infinite: g.truth(false), is_nan: g.truth(false), number }
    }
}

/// Rounds to an integer on the float's own bits, where a carry out of the fraction raises the exponent.
fn to_integral<A: Algebra>(g: &mut A, op: FloatOp, format: Format, bits: &A::Bits) -> A::Bits {
    let Parts { is_negative, magnitude, is_nan, .. } = g.parts(format, bits);
    let one = (format.bias() as u64) << format.mantissa();
    let (field, is_small) =
        (g.with(Op::LShr, &magnitude, format.mantissa()), g.test(Pred::Ult, &magnitude, one));
    let whole = g.number(&field, (format.bias() + format.mantissa() as i32).into());
    let places = g.binary(Op::Sub, &whole, &field);
    let (places, lowest) = (g.clamped(&places, 0, format.mantissa() as i32), g.number(&field, 1));
    let unit = g.binary(Op::Shl, &lowest, &places);
    let (mask, half) = (g.with(Op::Sub, &unit, 1), g.with(Op::LShr, &unit, 1));
    let (mask, half) =
        (g.overridden(&is_small, -1, &mask), g.overridden(&is_small, one - format.least_normal(), &half));
    let (unit, fraction) = (g.overridden(&is_small, one, &unit), g.binary(Op::And, &magnitude, &mask));
    let base = g.binary(Op::Sub, &magnitude, &fraction);
    let leans_up = match op {
        FloatOp::Floor => is_negative.clone(),
        FloatOp::Ceil => g.not(&is_negative),
        FloatOp::Trunc => g.truth(false),
        FloatOp::Round => g.compare(Pred::Uge, &fraction, &half),
        _ => {
            let last = g.binary(Op::And, &base, &unit);
            let is_odd = g.test(Pred::Ne, &last, 0);
            let [reaches, passes] = [Pred::Uge, Pred::Ugt].map(|pred| g.compare(pred, &fraction, &half));
            g.either(&is_odd, &reaches, &passes)
        }
    };
    let (is_inexact, next) = (g.test(Pred::Ne, &fraction, 0), g.binary(Op::Add, &base, &unit));
    let goes_up = g.and(&is_inexact, &leans_up);
    let magnitude = g.choose(&goes_up, &next, &base);
    let bits = g.signed(format, &is_negative, &magnitude);
    g.overridden(&is_nan, format.preferred_nan(), &bits)
}

pub fn compute<A: Algebra>(
    g: &mut A,
    op: FloatOp,
    from: Format,
    to: Format,
    operands: &[A::Bits],
) -> A::Bits {
    if op.rounds_to_integer() {
        return to_integral(g, op, to, &operands[0]);
    }
    if !op.takes_float(0) {
        return Exact::of_integer(g, &operands[0], op == FloatOp::FromSigned).pack(g, to);
    }
    let first = Exact::of(g, from, &operands[0]);
    let exact = match op {
        FloatOp::Extend | FloatOp::Narrow => first,
        FloatOp::Sqrt => first.square_root(g),
        FloatOp::Ldexp => first.scaled(g, &operands[1]),
        _ => {
            let second = Exact::of(g, from, &operands[1]);
            match op {
                FloatOp::Add => first.plus(g, second),
                FloatOp::Sub => {
                    let is_negative = g.not(&second.is_negative);
                    first.plus(g, Exact { is_negative, ..second })
                }
                FloatOp::Mul => first.times(g, second),
                FloatOp::Div => first.over(g, second),
                FloatOp::Rem => first.modulo(g, second, from),
                _ => {
                    let addend = Exact::of(g, from, &operands[2]);
                    first.times(g, second).plus(g, addend)
                }
            }
        }
    };
    exact.pack(g, to)
}
