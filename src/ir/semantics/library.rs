//! Folds floats with `rustc_apfloat`, a port of LLVM's own software floats, and never with the host's.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::ir::{FloatOp, Format, Int};

/// Evaluates an expression in which `$float` names the library's type for a format.
macro_rules! in_format {
    ($format:expr, $float:ident => $body:expr) => {
        match $format {
            Format::Half => in_format!(@ Half, $float, $body),
            Format::BFloat => in_format!(@ BFloat, $float, $body),
            Format::Single => in_format!(@ Single, $float, $body),
            Format::Double => in_format!(@ Double, $float, $body),
        }
    };
    (@ $type:ty, $float:ident, $body:expr) => {{
        type $float = $type;
        $body
    }};
}

/// Exact, since a double holds every value of the other formats.
fn widened(format: Format, bits: u128) -> Double {
    in_format!(format, F => F::from_bits(bits).convert(&mut false).value)
}

fn narrowed(format: Format, double: Double) -> u128 {
    in_format!(format, F => FloatConvert::<F>::convert(double, &mut false).value.to_bits())
}

fn arithmetic<F: Float>(op: FloatOp, operands: &[Int]) -> Option<F> {
    let float = |position: usize| operands[position].to_u128().map(F::from_bits);
    let integral = |mode: Round| Some(float(0)?.round_to_integral(mode));
    let result = match op {
        FloatOp::Add => float(0)? + float(1)?,
        FloatOp::Sub => float(0)? - float(1)?,
        FloatOp::Mul => float(0)? * float(1)?,
        FloatOp::Div => float(0)? / float(1)?,
        FloatOp::Rem => float(0)?.c_fmod(float(1)?),
        FloatOp::Fma => float(0)?.mul_add(float(1)?, float(2)?),
        FloatOp::Floor => integral(Round::TowardNegative)?,
        FloatOp::Ceil => integral(Round::TowardPositive)?,
        FloatOp::Trunc => integral(Round::TowardZero)?,
        FloatOp::Round => integral(Round::NearestTiesToAway)?,
        FloatOp::Rint | FloatOp::NearbyInt | FloatOp::RoundEven => integral(Round::NearestTiesToEven)?,
        FloatOp::Ldexp => return Some(float(0)?.scalbn(i16::try_from(operands[1].to_i128()?).ok()?.into())),
        FloatOp::FromSigned => F::from_i128(operands[0].to_i128()?),
        FloatOp::FromUnsigned => F::from_u128(operands[0].to_u128()?),
        _ => return None,
    };
    Some(result.value)
}

/// `None` for what the library lacks: square roots, and integers of over 128 bits.
pub fn compute(op: FloatOp, from: Format, to: Format, operands: &[Int]) -> Option<Int> {
    let bits = match op {
        FloatOp::Extend | FloatOp::Narrow => narrowed(to, widened(from, operands[0].to_u128()?)),
        _ => in_format!(to, F => arithmetic::<F>(op, operands)?.to_bits()),
    };
    Some(Int::new(to.width(), if to.is_nan(bits as u64) { to.preferred_nan().into() } else { bits }))
}

/// The float nearest to the double with these bits.
pub fn float_bits(format: Format, double: u64) -> Int {
    Int::new(format.width(), narrowed(format, Double::from_bits(double.into())))
}

/// A constant as a rule file has it. Every NaN is the preferred one.
pub fn float_literal(format: Format, bits: &Int) -> String {
    match f64::from_bits(widened(format, bits.to_u128().unwrap_or_default()).to_bits() as u64) {
        number if number.is_nan() => "+nan".to_owned(),
        number if number.is_infinite() => format!("{number:+}"),
        number if number.fract() == 0.0 => format!("{number:.1}"),
        number => number.to_string(),
    }
}

/// A constant as LLVM reads it: in decimal where that is short and exact.
pub fn float_text(format: Format, bits: &Int) -> String {
    let bits = bits.to_u128().unwrap_or_default() as u64;
    let double = widened(format, bits.into()).to_bits() as u64;
    let decimal = f64::from_bits(double);
    match format {
        _ if decimal.abs() < 1e9 && (decimal * 1024.0).fract() == 0.0 => format!("{decimal:?}"),
        Format::Half => format!("0xH{bits:04X}"),
        Format::BFloat => format!("0xR{bits:04X}"),
        Format::Double => format!("0x{bits:016X}"),
        // Widening would quiet a signalling NaN.
        Format::Single if format.is_nan(bits) => {
            format!("0x{:016X}", double >> 52 << 52 | (bits & 0x7f_ffff) << 29)
        }
        Format::Single => format!("0x{double:016X}"),
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::super::{Concrete, rounding};
    use super::*;
    use crate::ir::Op;

    fn draw(random: &mut rand_pcg::Pcg64, format: Format) -> Int {
        let one = (format.bias() as u64) << format.mantissa();
        let (low, high, _) = format.classes()[random.random_range(0..6)];
        let magnitude = match random.random_range(0..5) {
            0 => low,
            1 => high,
            2 => random.random_range(low..=high),
            3 => {
                (one + random.random_range(0..format.least_normal() * 8))
                    & !0 << random.random_range(0..format.mantissa())
            }
            _ => one - format.least_normal() * 4 + random.random_range(0..format.least_normal() * 16),
        };
        Int::new(format.width(), (magnitude | if random.random() { format.sign() } else { 0 }).into())
    }

    #[test]
    fn the_provers_arithmetic_agrees_with_the_library() {
        let (mut random, mut compared) = (rand_pcg::Pcg64::seed_from_u64(1), 0);
        for (whole, to) in Op::lanewise().flat_map(|op| Format::ALL.map(|format| (op, format))) {
            let Op::Float(op, _) = whole else { continue };
            for _ in 0..2000 {
                let converts = matches!(op, FloatOp::Extend | FloatOp::Narrow);
                let from = if converts { Format::ALL[random.random_range(0..4)] } else { to };
                let operand = |position| match op.takes_float(position) {
                    true => draw(&mut random, from),
                    false => Int::signed(
                        [1, 8, 32, 128][random.random_range(0..4)],
                        random.random::<i128>() >> random.random_range(0..128),
                    ),
                };
                let operands: Vec<Int> = (0..whole.arity()).map(operand).collect();
                if let Some(expected) = compute(op, from, to, &operands) {
                    assert_eq!(
                        rounding::compute(&mut Concrete, op, from, to, &operands),
                        expected,
                        "{op:?} {from:?} {to:?} {operands:?}"
                    );
                    compared += 1;
                }
            }
        }
        assert!(compared > 100_000, "{compared}");
    }

    #[test]
    fn square_roots_are_those_of_ieee_754() {
        let mut random = rand_pcg::Pcg64::seed_from_u64(2);
        for format in Format::ALL.into_iter().flat_map(|format| [format; 2000]) {
            let x = draw(&mut random, format);
            // A double has over twice the digits of the others, so rounding twice does no harm.
            let root = f64::from_bits(widened(format, x.to_u128().unwrap()).to_bits() as u64).sqrt();
            let expected = float_bits(
                format,
                if root.is_nan() { Format::Double.preferred_nan() } else { root.to_bits() },
            );
            assert_eq!(
                rounding::compute(&mut Concrete, FloatOp::Sqrt, format, format, std::slice::from_ref(&x)),
                expected,
                "{format:?} {x}"
            );
        }
    }
}
