//! Random floats and instructions on them.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::builder::Builder;
use super::program::Value;
use crate::ir::semantics::float_bits;
use crate::ir::{Flags, FloatOp, Format, Int, Op, Slot, Type};

/// Mostly the end of a class, a round number, or a neighbour of one of `others`.
pub fn draw_float(format: Format, others: &[Int], random: &mut impl Rng) -> Int {
    let (low, high, _) = format.classes()[[0, 0, 1, 2, 2, 3, 3, 4, 5][random.random_range(0..9)]];
    let of = |number: f64| float_bits(format, number.to_bits()).to_u128().unwrap_or_default() as u64;
    let other = others.choose(random).filter(|other| other.width() == format.width()).and_then(Int::to_u128);
    let magnitude = match random.random_range(0..12) {
        0..=2 => low,
        3 => high,
        4 => random.random_range(low..=high),
        5 | 6 => of(1.0),
        7 => of(f64::from(random.random_range(1..20)) / 2.0),
        8 => of(f64::from(1 << random.random_range(0..17)) - f64::from(random.random_range(0..2))),
        9 => of(f64::from(random.random_range(2..100))),
        _ => other.map_or(of(2.0), |bits| (bits as u64).wrapping_add_signed(random.random_range(-1..=1))),
    };
    Int::new(
        format.width(),
        (magnitude & !format.sign() | if random.random_ratio(1, 3) { format.sign() } else { 0 }).into(),
    )
}

impl Builder {
    pub fn float_type(&mut self) -> Type {
        let format = if self.chance(80) { self.formats[0] } else { self.formats[1] };
        Type::float(format).with_lanes(self.some_lanes())
    }

    pub fn float_compare(&mut self, lanes: u32) -> Value {
        let ty = self.float_type().with_lanes(lanes);
        let (op, operands) = match self.chance(85) {
            true => (FloatOp::Compare(self.below(16) as u8), vec![self.variable(ty), self.operand(ty, 60)]),
            false => (FloatOp::IsClass(self.below(1024) as u16), vec![self.variable(ty)]),
        };
        self.apply(Op::float(op), Flags::empty(), ty.with_width(1), &operands)
    }

    /// Any operation of the table that has a float, with a result of type `wanted` if that is given.
    pub fn float_expression(&mut self, wanted: Option<Type>) -> Value {
        let common = [
            FloatOp::Add,
            FloatOp::Sub,
            FloatOp::Mul,
            FloatOp::Neg,
            FloatOp::Neg,
            FloatOp::Abs,
            FloatOp::CopySign,
        ];
        let all: Vec<Op> = Op::lanewise().filter(|op| op.is_float() && op.parameter().is_none()).collect();
        loop {
            let op = if self.chance(45) { Op::float(self.pick(&common)) } else { self.pick(&all) };
            let Some(typing) = op.typing() else { continue };
            let mut any_type = || match self.below(4) {
                0 => self.int_type(),
                1 => Type::int(self.formats[0].width()),
                _ => self.float_type(),
            };
            let ty = wanted.unwrap_or_else(&mut any_type);
            let other = any_type().with_lanes(ty.lanes);
            let types: Vec<Type> =
                typing.operands.iter().map(|&slot| if slot == Slot::Other { other } else { ty }).collect();
            if typing.admits(ty, &types) {
                let operand =
                    |(position, &ty): (usize, &Type)| self.operand(ty, if position == 0 { 8 } else { 45 });
                let operands: Vec<Value> = types.iter().enumerate().map(operand).collect();
                return self.apply(op, Flags::empty(), ty, &operands);
            }
        }
    }
}
