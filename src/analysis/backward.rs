//! Facts about operands from facts about a result that is not poison.

use super::domain::low_bits;
use super::forward::{largest_amount, resize, scaled_signed, scaled_unsigned, transfer, unsaturated};
use super::{Facts, is_total};
use crate::ir::evaluate::inverse_of_odd;
use crate::ir::{Checked, Flags, Op, Pred};

/// Tightens `operands`, given that the result of `op` is not poison and satisfies `result`. False on
/// a contradiction. A select's arm is tightened only when the condition is known.
pub fn backward(op: Op, flags: Flags, result: &Facts, operands: &mut [Facts]) -> bool {
    tighten(op, flags, result, operands).is_some()
}

/// Like `backward`, but believes the flags of a signed product too. No edit may rest on its answer.
pub(super) fn backward_by_the_letter(op: Op, flags: Flags, result: &Facts, operands: &mut [Facts]) -> bool {
    backward(op, flags, result, operands)
        && match (op, operands) {
            (Op::Mul, [a, b]) if a.is_tracked() => {
                symmetric(a, b, |a, b| factor(flags, result, a, b)).is_some()
            }
            _ => true,
        }
}

fn meet(facts: &mut Facts, other: &Facts) -> Option<()> {
    *facts = facts.meet(other)?;
    Some(())
}

/// Replaces `facts` by a narrower form that is not reduced yet.
fn narrow(facts: &mut Facts, narrower: impl FnOnce(Facts) -> Facts) -> Option<()> {
    let narrowed = narrower(*facts);
    if narrowed != *facts {
        *facts = narrowed.reduced()?;
    }
    Some(())
}

/// `facts` is the result of `op` on `a` and `b`.
fn equate(facts: &mut Facts, op: Op, flags: Flags, a: &Facts, b: &Facts) -> Option<()> {
    meet(facts, &transfer(op, flags, facts.width, &[*a, *b])?)
}

fn tighten(op: Op, flags: Flags, result: &Facts, operands: &mut [Facts]) -> Option<()> {
    if op == Op::Select {
        return select(&result.under(flags), operands);
    }
    if !operands.iter().all(Facts::is_tracked) {
        return Some(());
    }
    if !result.is_tracked() {
        return narrow(&mut operands[0], |a| {
            if flags.contains(Flags::NNEG) { a.signed_in(0, i128::MAX) } else { a }
        });
    }
    if let Op::Float(op, short) = op {
        return super::float::tighten(op, short, flags, result, operands);
    }
    let possible = transfer(op, flags, result.width, operands)?;
    let result = &result.meet(&possible)?;
    // Then any operands will do.
    if *result == possible && flags.is_empty() && is_total(op, result.width, operands) {
        return Some(());
    }
    let wrap = flags & (Flags::NUW | Flags::NSW);
    match (op, operands) {
        (Op::Gep, [base, index, scale]) => address(wrap, result, base, index, scale),
        (_, [a]) => unary(op, flags, result, a),
        (Op::Add, [a, b]) => symmetric(a, b, |a, b| equate(a, Op::Sub, wrap, result, b)),
        (Op::Sub, [a, b]) => {
            equate(a, Op::Add, wrap, result, b)?;
            equate(b, Op::Sub, wrap, a, result)
        }
        // Hashes and generators overflow their signed products. To believe `nsw`, or a `nuw` that was
        // inferred from it, would pin a factor to a few values, and fold a working program on that.
        (Op::Mul, [a, b]) => {
            let believed = if wrap.contains(Flags::NSW) { Flags::empty() } else { wrap };
            symmetric(a, b, |a, b| factor(believed, result, a, b))
        }
        (Op::And, [a, b]) => symmetric(a, b, |a, b| {
            narrow(a, |a| {
                a.with_bits(result.zeros & b.ones, result.ones).unsigned_in(result.umin, u128::MAX)
            })?;
            // A mask that clears only low bits rounds down by at most those bits.
            narrow(a, |a| a.unsigned_in(0, result.umax.saturating_add(a.possible_ones() & !b.ones)))
        }),
        (Op::Or, [a, b]) => symmetric(a, b, |a, b| {
            if flags.contains(Flags::DISJOINT) {
                narrow(a, |a| a.with_bits(b.ones, 0))?;
                equate(a, Op::Sub, Flags::NUW | Flags::NSW, result, b)?;
            }
            let least = result.umin.saturating_sub(b.umax);
            narrow(a, |a| a.with_bits(result.zeros, result.ones & b.zeros).unsigned_in(least, result.umax))
        }),
        (Op::Xor, [a, b]) => symmetric(a, b, |a, b| {
            equate(a, Op::Xor, Flags::empty(), result, b)?;
            narrow(a, |a| b.single().filter(|_| result.is_non_zero()).map_or(a, |bits| a.without(bits)))
        }),
        (Op::Shl | Op::LShr | Op::AShr, [a, amount]) => shift(op, flags, result, a, amount),
        (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, [a, b]) => division(op, flags, result, a, b),
        (Op::Icmp(pred), [a, b]) => {
            let same_sign = flags.contains(Flags::SAMESIGN);
            if same_sign {
                symmetric(a, b, |a, b| {
                    narrow(a, |a| a.with_bits(b.zeros & b.sign_bit(), b.ones & b.sign_bit()))
                })?;
            }
            let Some(holds) = result.single() else { return Some(()) };
            let pred = if holds == 1 { pred } else { pred.inverse() };
            compare(pred, a, b)?;
            if same_sign { compare(pred.other_signedness(), a, b) } else { Some(()) }
        }
        (Op::UMin, [a, b]) => symmetric(a, b, |a, b| extreme(Pred::Uge, result, a, b)),
        (Op::UMax, [a, b]) => symmetric(a, b, |a, b| extreme(Pred::Ule, result, a, b)),
        (Op::SMin, [a, b]) => symmetric(a, b, |a, b| extreme(Pred::Sge, result, a, b)),
        (Op::SMax, [a, b]) => symmetric(a, b, |a, b| extreme(Pred::Sle, result, a, b)),
        (Op::UCmp, [a, b]) => three_way(Pred::Ult, result, a, b),
        (Op::SCmp, [a, b]) => three_way(Pred::Slt, result, a, b),
        (Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat, pair) => saturating(op, result, pair),
        (Op::Overflows(checked), pair) => overflow(checked, result, pair),
        _ => Some(()),
    }
}

fn symmetric(a: &mut Facts, b: &mut Facts, tighten: impl Fn(&mut Facts, &Facts) -> Option<()>) -> Option<()> {
    tighten(a, b)?;
    tighten(b, a)
}

fn select(result: &Facts, operands: &mut [Facts]) -> Option<()> {
    for (arm, other_choice) in [(1, 0), (2, 1)] {
        if operands[arm].meet(result).is_none() {
            meet(&mut operands[0], &Facts::exactly(1, other_choice))?;
        }
    }
    operands[0].single().map_or(Some(()), |set| meet(&mut operands[2 - set as usize], result))
}

fn compare(pred: Pred, a: &mut Facts, b: &mut Facts) -> Option<()> {
    let gap = pred.is_strict();
    match pred {
        Pred::Eq => symmetric(a, b, meet),
        Pred::Ne => symmetric(a, b, |a, b| narrow(a, |a| b.single().map_or(a, |bits| a.without(bits)))),
        Pred::Ult | Pred::Ule => {
            let (low, high) = (a.umin.checked_add(gap.into())?, b.umax.checked_sub(gap.into())?);
            narrow(a, |a| a.unsigned_in(0, high))?;
            narrow(b, |b| b.unsigned_in(low, u128::MAX))
        }
        Pred::Slt | Pred::Sle => {
            let (low, high) = (a.smin.checked_add(gap.into())?, b.smax.checked_sub(gap.into())?);
            narrow(a, |a| a.signed_in(i128::MIN, high))?;
            narrow(b, |b| b.signed_in(low, i128::MAX))
        }
        _ => compare(pred.swapped(), b, a),
    }
}

/// `a` relates to the result by `pred`, and is the result if `other` cannot be.
fn extreme(pred: Pred, result: &Facts, a: &mut Facts, other: &Facts) -> Option<()> {
    compare(if other.meet(result).is_none() { Pred::Eq } else { pred }, a, &mut { *result })
}

fn three_way(less: Pred, result: &Facts, a: &mut Facts, b: &mut Facts) -> Option<()> {
    for (pred, value) in [(less, result.mask()), (Pred::Eq, 0), (less.swapped(), 1)] {
        if result.single() == Some(value) {
            compare(pred, a, b)?;
        } else if !result.may_be(value) {
            compare(pred.inverse(), a, b)?;
        }
    }
    Some(())
}

fn factor(flags: Flags, product: &Facts, a: &mut Facts, other: &Facts) -> Option<()> {
    narrow(a, |a| a.non_zero_if(product.is_non_zero()).with_bits(0, product.ones & 1))?;
    for (flag, division) in [(Flags::NUW, Op::UDiv), (Flags::NSW, Op::SDiv)] {
        if flags.contains(flag) && other.is_non_zero() {
            equate(a, division, Flags::EXACT, product, other)?;
        }
    }
    if flags.contains(Flags::NUW) && other.umax != 0 {
        narrow(a, |a| a.unsigned_in(product.umin.div_ceil(other.umax), u128::MAX))?;
    }
    match other.single() {
        Some(odd) if odd & 1 == 1 && (product.zeros | product.ones) & 1 == 1 => {
            equate(a, Op::Mul, Flags::empty(), product, &Facts::exactly(a.width, inverse_of_odd(odd)))
        }
        _ => Some(()),
    }
}

fn shift(op: Op, flags: Flags, result: &Facts, a: &mut Facts, amount: &mut Facts) -> Option<()> {
    narrow(amount, |amount| amount.unsigned_in(0, largest_amount(op, flags, a).into()))?;
    narrow(a, |a| a.non_zero_if(result.is_non_zero()))?;
    // A shift that loses no bit moves the lowest or highest one by exactly its amount.
    if result.is_non_zero() && op != Op::AShr {
        let ends = |facts: &Facts| match op {
            Op::Shl => (facts.min_trailing_zeros(), facts.max_trailing_zeros()),
            _ => (facts.leading_zeros_of(facts.umax), facts.leading_zeros_of(facts.umin)),
        };
        let (before, after) = (ends(a), ends(result));
        let (least, most) = (after.0.saturating_sub(before.1), after.1.checked_sub(before.0)?);
        narrow(amount, |amount| amount.unsigned_in(least.into(), most.into()))?;
    }
    let (least, most) = (amount.umin as u32, amount.umax as u32);
    if op == Op::Shl {
        for (flag, inverse) in [(Flags::NUW, Op::LShr), (Flags::NSW, Op::AShr)] {
            if flags.contains(flag) {
                equate(a, inverse, Flags::EXACT, result, amount)?;
            }
        }
        return narrow(a, |a| {
            if least == most { a.with_bits(result.zeros >> most, result.ones >> most) } else { a }
        });
    }
    if flags.contains(Flags::EXACT) {
        return equate(a, Op::Shl, if op == Op::LShr { Flags::NUW } else { Flags::NSW }, result, amount);
    }
    narrow(a, |a| if least == most { a.with_bits(result.zeros << most, result.ones << most) } else { a })?;
    narrow(a, |a| match op {
        Op::LShr => a.unsigned_in(
            scaled_unsigned(result.umin, least),
            scaled_unsigned(result.umax, most) | low_bits(most),
        ),
        _ => {
            let low = |by: u32| scaled_signed(result.smin, by);
            let high = |by: u32| scaled_signed(result.smax, by) | low_bits(by) as i128;
            a.signed_in(low(least).min(low(most)), high(least).max(high(most)))
        }
    })
}

fn division(op: Op, flags: Flags, result: &Facts, a: &mut Facts, b: &mut Facts) -> Option<()> {
    narrow(b, |b| b.non_zero_if(true))?;
    narrow(a, |a| a.non_zero_if(result.is_non_zero()))?;
    if flags.contains(Flags::EXACT) {
        equate(a, Op::Mul, if op == Op::UDiv { Flags::NUW } else { Flags::NSW }, result, b)?;
    }
    match op {
        Op::UDiv => {
            let high = result.umax.saturating_mul(b.umax).saturating_add(b.umax - 1);
            narrow(a, |a| a.unsigned_in(result.umin.saturating_mul(b.umin), high))?;
            narrow(b, |b| b.unsigned_in(0, a.umax.checked_div(result.umin).unwrap_or(u128::MAX)))
        }
        Op::SDiv => {
            let product = transfer(Op::Mul, Flags::NSW, a.width, &[*result, *b])?;
            let slack = (b.magnitudes().1 - 1) as i128;
            let low = if product.smin > 0 { product.smin } else { product.smin.saturating_sub(slack) };
            let high = if product.smax < 0 { product.smax } else { product.smax.saturating_add(slack) };
            narrow(a, |a| a.signed_in(low, high))
        }
        _ => {
            let kept = low_bits(b.min_trailing_zeros());
            narrow(a, |a| a.with_bits(result.zeros & kept, result.ones & kept))?;
            if op == Op::URem {
                compare(Pred::Uge, a, &mut { *result })?;
                return compare(Pred::Ugt, b, &mut { *result });
            }
            let low = if result.smin > 0 { result.smin } else { i128::MIN };
            narrow(a, |a| a.signed_in(low, if result.smax < 0 { result.smax } else { i128::MAX }))
        }
    }
}

fn unary(op: Op, flags: Flags, result: &Facts, a: &mut Facts) -> Option<()> {
    let width = a.width;
    if flags.contains(Flags::EDGE_POISON) {
        narrow(a, |a| a.without(if op == Op::Abs { a.sign_bit() } else { 0 }))?;
    }
    // Counts are at most the width.
    let (least, most) = (result.umin as u32, result.umax as u32);
    match op {
        Op::SExt => meet(a, &resize(result, width, false, Flags::NSW)?),
        _ if op.is_cast() && result.width >= width => {
            let fits = if flags.contains(Flags::NNEG) { Flags::NUW | Flags::NSW } else { Flags::NUW };
            meet(a, &resize(result, width, false, fits)?)
        }
        _ if op.is_cast() => {
            narrow(a, |a| a.with_bits(result.zeros, result.ones).non_zero_if(result.is_non_zero()))?;
            let no_wrap = flags | super::proven_flags(Op::Trunc, result.width, &[*a]);
            for flag in (no_wrap & (Flags::NUW | Flags::NSW)).iter() {
                meet(a, &resize(result, width, flag == Flags::NSW, Flags::empty())?)?;
            }
            Some(())
        }
        Op::Abs => {
            let negated = transfer(Op::Sub, Flags::empty(), width, &[Facts::exactly(width, 0), *result])?;
            let halves = [result.signed_in(0, i128::MAX), negated.signed_in(i128::MIN, -1)];
            *a = halves.into_iter().filter_map(|half| half.and(a).reduced()).reduce(|a, b| a.join(&b))?;
            Some(())
        }
        Op::Ctpop => {
            let greatest = a.mask() & !low_bits(width - most);
            narrow(a, |a| a.unsigned_in(low_bits(least), greatest).one_bit_if(most <= 1))
        }
        Op::Ctlz => {
            let smallest = if most < width { 1 << (width - 1 - most) } else { 0 };
            narrow(a, |a| a.unsigned_in(smallest, low_bits(width - least)))
        }
        Op::Cttz => {
            let lowest_one = if least == most && most < width { 1 << most } else { 0 };
            narrow(a, |a| a.with_bits(low_bits(least), lowest_one).non_zero_if(most < width))
        }
        Op::Bswap | Op::BitReverse => meet(a, &transfer(op, Flags::empty(), width, &[*result])?),
        _ => Some(()),
    }
}

fn address(flags: Flags, result: &Facts, base: &mut Facts, index: &mut Facts, scale: &Facts) -> Option<()> {
    if index.width != base.width {
        return Some(());
    }
    let mut offset = transfer(Op::Mul, flags, base.width, &[*index, *scale])?;
    symmetric(base, &mut offset, |a, b| equate(a, Op::Sub, flags & Flags::NUW, result, b))?;
    factor(flags, &offset, index, scale)
}

fn saturating(op: Op, result: &Facts, pair: &mut [Facts]) -> Option<()> {
    let (wrapping, flag) = unsaturated(op).parts();
    let may_saturate = match op {
        Op::UAddSat => result.may_be(result.mask()),
        Op::USubSat => result.may_be(0),
        _ => result.may_be(result.sign_bit()) || result.may_be(result.sign_bit() - 1),
    };
    match (op, pair) {
        (_, pair) if !may_saturate => tighten(wrapping, flag, result, pair),
        (Op::USubSat, [a, b]) => {
            narrow(a, |a| a.unsigned_in(0, b.umax.saturating_add(result.umax)))?;
            narrow(b, |b| b.unsigned_in(a.umin.saturating_sub(result.umax), u128::MAX))
        }
        (Op::UAddSat, [a, b]) => symmetric(a, b, |a, b| {
            narrow(a, |a| a.unsigned_in(result.umin.saturating_sub(b.umax), u128::MAX))
        }),
        _ => Some(()),
    }
}

fn overflow(checked: Checked, result: &Facts, pair: &mut [Facts]) -> Option<()> {
    let ((op, flag), all) = (checked.parts(), Facts::unknown(pair[0].width));
    match (result.single(), checked, pair) {
        (Some(0), _, pair) => tighten(op, flag, &all, pair),
        (Some(_), Checked::USub, [a, b]) => compare(Pred::Ult, a, b),
        (Some(_), Checked::UAdd | Checked::UMul, [a, b]) => symmetric(a, b, |a, b| {
            let fits = if op == Op::Add { all.umax - b.umax } else { all.umax.checked_div(b.umax)? };
            let least = fits.checked_add(1)?;
            narrow(a, |a| a.unsigned_in(least, u128::MAX))
        }),
        (Some(_), Checked::SAdd, [a, b]) => symmetric(a, b, |a, b| {
            let (low, high) = (all.smin - b.smin.min(0), all.smax - b.smax.max(0));
            narrow(a, |a| a.within(high.wrapping_add(1) as u128, low.wrapping_sub(1) as u128))
        }),
        _ => Some(()),
    }
}
