//! Which promises an operation keeps, given facts about its operands.

use super::Facts;
use super::forward::{product_bounds, resize, transfer};
use crate::ir::{Flags, Op};

/// The flags that `op`, with a result of `width` bits, cannot break. Never `INBOUNDS` or `ANNOTATED`.
pub fn proven_flags(op: Op, width: u32, operands: &[Facts]) -> Flags {
    let result = Facts::unknown(width);
    if op.allowed_flags().is_empty() || !operands.iter().all(Facts::is_tracked) {
        return Flags::empty();
    }
    let (a, b) = (&operands[0], operands.get(1).unwrap_or(&operands[0]));
    let flag = |flag: Flags, holds: bool| if holds { flag } else { Flags::empty() };
    let fits = |value: Option<i128>| value.is_some_and(|value| (result.smin..=result.smax).contains(&value));
    let no_wrap = |unsigned: Option<u128>, low: Option<i128>, high: Option<i128>| {
        flag(Flags::NUW, unsigned.is_some_and(|value| value <= result.umax))
            | flag(Flags::NSW, fits(low) && fits(high))
    };
    // A larger amount gives poison with or without the flag.
    let amount = b.umax.min(u128::from(a.width) - 1) as u32;
    match op {
        Op::Add if a.possible_ones() & b.possible_ones() == 0 => Flags::NUW | Flags::NSW,
        Op::Add => {
            no_wrap(a.umax.checked_add(b.umax), a.smin.checked_add(b.smin), a.smax.checked_add(b.smax))
        }
        Op::Sub if b.possible_ones() & !a.ones == 0 => Flags::NUW | Flags::NSW,
        Op::Sub => {
            no_wrap(a.umin.checked_sub(b.umax), a.smin.checked_sub(b.smax), a.smax.checked_sub(b.smin))
        }
        Op::Mul => {
            let (low, high, is_exact) = product_bounds(a, b);
            no_wrap(a.umax.checked_mul(b.umax), is_exact.then_some(low), Some(high))
        }
        Op::Shl => {
            flag(Flags::NUW, amount <= a.leading_zeros_of(a.umax)) | flag(Flags::NSW, amount < a.sign_bits())
        }
        Op::Trunc => no_wrap(Some(a.umax), Some(a.smin), Some(a.smax)),
        Op::LShr | Op::AShr => flag(Flags::EXACT, amount <= a.min_trailing_zeros()),
        Op::UDiv | Op::SDiv => {
            let divides = b.at_most_one_bit && b.umax.checked_ilog2().unwrap_or(0) <= a.min_trailing_zeros();
            flag(Flags::EXACT, divides || a.umax == 0)
        }
        Op::Or => flag(Flags::DISJOINT, a.possible_ones() & b.possible_ones() == 0),
        Op::ZExt => flag(Flags::NNEG, a.is_non_negative()),
        Op::Icmp(_) => flag(Flags::SAMESIGN, (a.zeros & b.zeros | a.ones & b.ones) & a.sign_bit() != 0),
        Op::Abs => flag(Flags::EDGE_POISON, a.smin != result.smin),
        Op::Ctlz | Op::Cttz => flag(Flags::EDGE_POISON, a.is_non_zero()),
        Op::Float(op, short) => super::float::proven_flags(op, short, width, operands),
        Op::Gep => address_flags(operands).unwrap_or_default(),
        _ => Flags::empty(),
    }
}

fn address_flags(operands: &[Facts]) -> Option<Flags> {
    let (mut address, width) = (operands[0], operands[0].width);
    let (mut total, mut flags) = (Facts::exactly(width, 0), Flags::NUW | Flags::NSW);
    for step in operands[1..].chunks(2) {
        if step[0].width > width {
            flags &= proven_flags(Op::Trunc, width, &step[..1]);
        }
        let factors = [resize(&step[0], width, true, Flags::empty())?, step[1]];
        let offset = transfer(Op::Mul, Flags::empty(), width, &factors)?;
        flags &= proven_flags(Op::Mul, width, &factors) & proven_flags(Op::Add, width, &[total, offset]);
        let has_room = |up: u128| address.umax.checked_add(up).is_some_and(|end| end <= address.mask());
        if !has_room(offset.umax) {
            flags -= Flags::NUW;
        }
        if !has_room(offset.smax.max(0) as u128) || address.umin < offset.smin.min(0).unsigned_abs() {
            flags -= Flags::NSW;
        }
        if flags.is_empty() {
            break;
        }
        total = transfer(Op::Add, Flags::empty(), width, &[total, offset])?;
        address = transfer(Op::Add, Flags::empty(), width, &[address, offset])?;
    }
    Some(flags)
}

/// Whether `op` without flags, on operands that are not poison, is never poison or undefined behaviour.
pub fn is_total(op: Op, width: u32, operands: &[Facts]) -> bool {
    match (op, operands) {
        (Op::Shl | Op::LShr | Op::AShr, [_, amount]) => amount.umax < amount.width.into(),
        (Op::UDiv | Op::URem, [_, divisor]) => divisor.is_non_zero(),
        (Op::SDiv | Op::SRem, [dividend, divisor]) => {
            divisor.is_non_zero() && !(divisor.may_be(divisor.mask()) && dividend.may_be(dividend.sign_bit()))
        }
        (_, [float]) if op.is_partial() => super::float::fits(op, width, float),
        _ => true,
    }
}
