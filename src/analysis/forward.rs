//! Facts about a result from facts about its operands.

use super::domain::{low_bits, smear};
use super::{Facts, proven_flags};
use crate::ir::{Checked, Flags, Op, Pred};

/// Facts about the `width`-bit result of a lane-wise `op`. Unknown if it is always poison.
pub fn forward(op: Op, flags: Flags, width: u32, operands: &[Facts]) -> Facts {
    transfer(op, flags, width, operands).unwrap_or_else(|| Facts::unknown(width))
}

/// The answer of a compare, if it is the same for all values that the facts allow.
pub fn decide(pred: Pred, a: &Facts, b: &Facts) -> Option<bool> {
    let either = |yes: bool, no: bool| (yes || no).then_some(yes);
    match pred {
        Pred::Eq => either(a.single().is_some() && a.single() == b.single(), a.meet(b).is_none()),
        Pred::Ult => either(a.umax < b.umin, a.umin >= b.umax && a.is_tracked()),
        Pred::Slt => either(a.smax < b.smin, a.smin >= b.smax && a.is_tracked()),
        Pred::Ugt | Pred::Sgt => decide(pred.swapped(), b, a),
        _ => decide(pred.inverse(), a, b).map(|answer| !answer),
    }
}

/// As `forward`, but `None` where the result is always poison.
pub(super) fn transfer(op: Op, flags: Flags, width: u32, operands: &[Facts]) -> Option<Facts> {
    let all = Facts::unknown(width);
    if !all.is_tracked() || !operands.iter().all(Facts::is_tracked) {
        return Some(all);
    }
    let (a, b) = (&operands[0], operands.get(1).unwrap_or(&operands[0]));
    let answer = |answer: Option<bool>| Some(answer.map_or(all, |answer| Facts::exactly(1, answer.into())));
    let unreduced = match op {
        Op::Add | Op::Sub | Op::Xor if flags.is_empty() && (a.is_unknown() || b.is_unknown()) => {
            return Some(all);
        }
        Op::Add => add(flags, a, b),
        Op::Sub => subtract(flags, a, b)?,
        Op::Mul => multiply(flags | proven_flags(op, width, operands), a, b),
        Op::UDiv | Op::SDiv => divide(op, flags, a, &b.non_zero_if(true).reduced()?)?,
        Op::URem | Op::SRem => remainder(op, a, &b.non_zero_if(true).reduced()?),
        Op::Shl | Op::LShr | Op::AShr => shift(op, flags, a, b)?,
        Op::And => and(a, b),
        Op::Or if flags.contains(Flags::DISJOINT) => or(a, b).and(&add(Flags::NUW | Flags::NSW, a, b)),
        Op::Or => or(a, b),
        Op::Xor => xor(a, b),
        Op::Icmp(pred) if flags.contains(Flags::SAMESIGN) => {
            return answer(decide(pred, a, b).or_else(|| decide(pred.other_signedness(), a, b)));
        }
        Op::Icmp(pred) => return answer(decide(pred, a, b)),
        Op::Float(op, short) => return super::float::transfer(op, short, flags, width, operands),
        Op::Select => {
            let chosen = a.single().map_or_else(|| b.join(&operands[2]), |set| operands[2 - set as usize]);
            return Some(chosen.under(flags));
        }
        Op::Trunc | Op::ZExt | Op::SExt | Op::PtrToInt | Op::IntToPtr => {
            return resize(a, width, op == Op::SExt, flags);
        }
        Op::Gep => return address(flags, operands),
        Op::UMin | Op::UMax | Op::SMin | Op::SMax => return extreme(op, a, b),
        Op::Abs => return absolute(flags, a),
        Op::UCmp => return three_way(Pred::Ult, width, a, b),
        Op::SCmp => return three_way(Pred::Slt, width, a, b),
        Op::Ctpop | Op::Ctlz | Op::Cttz => {
            count(op, &a.non_zero_if(flags.contains(Flags::EDGE_POISON)).reduced()?)
        }
        Op::Bswap => permuted(a, |bits| bits.swap_bytes() >> (128 - width)),
        Op::BitReverse => permuted(a, |bits| bits.reverse_bits() >> (128 - width)),
        Op::Fshl | Op::Fshr => funnel(op, a, b, &operands[2]),
        Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat => saturate(op, a, b),
        Op::Overflows(checked) => return answer(overflows(checked, a, b)),
        _ => all,
    };
    unreduced.reduced()
}

/// The known bits of `a + b + carry`, where `b` has the given bits.
fn sum_bits(a: &Facts, zeros: u128, ones: u128, carry: u128) -> Facts {
    let least = a.ones.wrapping_add(ones).wrapping_add(carry);
    let greatest = (!a.zeros).wrapping_add(!zeros).wrapping_add(carry);
    let known = (a.zeros | a.ones) & (zeros | ones) & !(least ^ greatest);
    Facts::unknown(a.width).with_bits(!least & known, least & known)
}

fn add(flags: Flags, a: &Facts, b: &Facts) -> Facts {
    let mut sum = sum_bits(a, b.zeros, b.ones, 0);
    for (start, span) in a.arcs() {
        for (other_start, other_span) in b.arcs() {
            sum = sum.on_arc(start.wrapping_add(other_start), span.checked_add(other_span));
        }
    }
    if flags.contains(Flags::NUW) {
        sum = sum.unsigned_in(a.umin.saturating_add(b.umin), a.umax.saturating_add(b.umax));
    }
    if flags.contains(Flags::NSW) {
        sum = sum.signed_in(a.smin.saturating_add(b.smin), a.smax.saturating_add(b.smax));
    }
    sum
}

fn subtract(flags: Flags, a: &Facts, b: &Facts) -> Option<Facts> {
    let mut difference = sum_bits(a, b.ones, b.zeros, 1);
    for (start, span) in a.arcs() {
        for (other_start, other_span) in b.arcs() {
            let least = start.wrapping_sub(other_start).wrapping_sub(other_span);
            difference = difference.on_arc(least, span.checked_add(other_span));
        }
    }
    if flags.contains(Flags::NUW) {
        difference = difference.unsigned_in(a.umin.saturating_sub(b.umax), a.umax.checked_sub(b.umin)?);
    }
    if flags.contains(Flags::NSW) {
        difference = difference.signed_in(a.smin.saturating_sub(b.smax), a.smax.saturating_sub(b.smin));
    }
    Some(difference)
}

/// The bounds of the signed product, saturated, and whether neither had to be.
pub(super) fn product_bounds(a: &Facts, b: &Facts) -> (i128, i128, bool) {
    let corners = [(a.smin, b.smin), (a.smin, b.smax), (a.smax, b.smin), (a.smax, b.smax)];
    corners.into_iter().fold((i128::MAX, i128::MIN, true), |(low, high, is_exact), (x, y)| {
        let exact = if a.width <= 64 { Some(x.wrapping_mul(y)) } else { x.checked_mul(y) };
        let product = exact.unwrap_or(if (x < 0) == (y < 0) { i128::MAX } else { i128::MIN });
        (low.min(product), high.max(product), is_exact && exact.is_some())
    })
}

fn multiply(flags: Flags, a: &Facts, b: &Facts) -> Facts {
    let known_run = |facts: &Facts| (facts.zeros | facts.ones).trailing_ones();
    let known = low_bits((known_run(a) + b.min_trailing_zeros()).min(known_run(b) + a.min_trailing_zeros()));
    let low = a.ones.wrapping_mul(b.ones);
    let mut product = Facts::unknown(a.width).with_bits(!low & known, low & known);
    for (power, other) in [(a, b), (b, a)] {
        if let Some(factor) = power.single().filter(|factor| factor.is_power_of_two()) {
            product = product.with_bits(other.zeros.wrapping_mul(factor), other.ones.wrapping_mul(factor));
        }
    }
    let (least, greatest, is_exact) = product_bounds(a, b);
    product = product.on_arc(least as u128, is_exact.then_some(greatest.abs_diff(least)));
    if flags.contains(Flags::NUW) {
        product = product.unsigned_in(a.umin.saturating_mul(b.umin), a.umax.saturating_mul(b.umax));
    }
    if flags.contains(Flags::NSW) {
        product = product.signed_in(least, greatest);
    }
    let keeps_a_bit = flags.intersects(Flags::NUW | Flags::NSW)
        || a.max_trailing_zeros() + b.max_trailing_zeros() < a.width;
    product
        .one_bit_if(a.at_most_one_bit && b.at_most_one_bit)
        .non_zero_if(keeps_a_bit && a.is_non_zero() && b.is_non_zero())
}

/// `b` is not zero.
fn divide(op: Op, flags: Flags, a: &Facts, b: &Facts) -> Option<Facts> {
    let mut quotient = Facts::unknown(a.width);
    if op == Op::UDiv {
        quotient = quotient.unsigned_in(a.umin / b.umax, a.umax / b.umin);
        if let Some(divisor) = b.single().filter(|divisor| divisor.is_power_of_two()) {
            quotient = quotient.with_bits(a.zeros / divisor, a.ones / divisor);
        }
        quotient = quotient.one_bit_if(a.at_most_one_bit && b.at_most_one_bit);
    } else {
        // The four bounds include the divisors nearest to zero on either side.
        let divisors = [b.smin, b.smax, b.signed(b.umin), b.signed(b.umax)];
        let corners =
            divisors.into_iter().flat_map(|by| [a.smin.saturating_div(by), a.smax.saturating_div(by)]);
        let (low, high) =
            corners.fold((i128::MAX, i128::MIN), |(low, high), each| (low.min(each), high.max(each)));
        quotient = quotient.signed_in(low, high);
    }
    if flags.contains(Flags::EXACT) {
        let least = a.min_trailing_zeros().saturating_sub(b.max_trailing_zeros());
        let most = a.max_trailing_zeros().checked_sub(b.min_trailing_zeros())?;
        let lowest_one = if least == most && a.is_non_zero() { 1 << most } else { 0 };
        quotient = quotient.with_bits(low_bits(least), lowest_one).non_zero_if(a.is_non_zero());
    }
    Some(quotient)
}

/// `b` is not zero.
fn remainder(op: Op, a: &Facts, b: &Facts) -> Facts {
    let kept = low_bits(b.min_trailing_zeros());
    let result = Facts::unknown(a.width).with_bits(a.zeros & kept, a.ones & kept);
    let ((least, greatest), (smallest_divisor, largest_divisor)) = match op {
        Op::URem => ((a.umin, a.umax), (b.umin, b.umax)),
        _ => (a.magnitudes(), b.magnitudes()),
    };
    let (low, high) = match least / largest_divisor {
        _ if greatest < smallest_divisor => return *a,
        quotient if quotient == greatest / smallest_divisor => (
            least - quotient * largest_divisor,
            (greatest - quotient * smallest_divisor).min(largest_divisor - 1),
        ),
        _ => (0, greatest.min(largest_divisor - 1)),
    };
    if op == Op::URem || a.is_non_negative() {
        return result.unsigned_in(low, high);
    }
    let most = if a.is_negative() { -(low as i128) } else { a.smax.min(high as i128) };
    result.signed_in(a.smin.max(-(high as i128)), most)
}

/// `value * 2^amount`, saturated.
pub(super) fn scaled_unsigned(value: u128, amount: u32) -> u128 {
    if amount <= value.leading_zeros() { value << amount } else { u128::MAX }
}

/// `value * 2^amount`, saturated.
pub(super) fn scaled_signed(value: i128, amount: u32) -> i128 {
    if value << amount >> amount == value { value << amount } else { (value >> 127) ^ i128::MAX }
}

/// The largest amount by which some value of `a` shifts without poison.
pub(super) fn largest_amount(op: Op, flags: Flags, a: &Facts) -> u32 {
    let mut largest = a.width - 1;
    if op == Op::Shl && flags.contains(Flags::NUW) {
        largest = largest.min(a.leading_zeros_of(a.umin));
    }
    if op == Op::Shl && flags.contains(Flags::NSW) {
        largest = largest.min(a.leading_zeros_of(a.umin).max(a.leading_zeros_of(!a.umax & a.mask())) - 1);
    }
    if flags.contains(Flags::EXACT) {
        largest = largest.min(a.max_trailing_zeros());
    }
    largest
}

fn shift(op: Op, flags: Flags, a: &Facts, amount: &Facts) -> Option<Facts> {
    let amount = amount.unsigned_in(0, largest_amount(op, flags, a).into()).reduced()?;
    let (least, most) = (amount.umin as u32, amount.umax as u32);
    let (mut zeros, mut ones) = (a.mask(), a.mask());
    for by in (least..=most).filter(|&by| u128::from(by) & (amount.zeros | amount.ones) == amount.ones) {
        let (moved_zeros, moved_ones) = match op {
            Op::Shl => (!(!a.zeros << by), a.ones << by),
            Op::LShr => (!(a.possible_ones() >> by), a.ones >> by),
            _ => ((a.signed(a.zeros) >> by) as u128, (a.signed(a.ones) >> by) as u128),
        };
        (zeros, ones) = (zeros & moved_zeros, ones & moved_ones);
        // Larger amounts keep the bits that the least one shifts in.
        let shifted_in = if op == Op::Shl { low_bits(least) } else { !(a.mask() >> least) };
        if (zeros | ones) & !shifted_in == 0 {
            break;
        }
    }
    let mut result = Facts::unknown(a.width).with_bits(zeros, ones);
    let mut keeps_a_bit = flags.intersects(Flags::NUW | Flags::NSW | Flags::EXACT);
    match op {
        Op::Shl => {
            let flags = flags | proven_flags(op, a.width, &[*a, amount]);
            keeps_a_bit |= a.max_trailing_zeros() + most < a.width;
            for (start, span) in a.arcs().filter(|_| least == most) {
                result = result.on_arc(start << most, Some(scaled_unsigned(span, most)));
            }
            if flags.contains(Flags::NUW) {
                result = result.unsigned_in(scaled_unsigned(a.umin, least), scaled_unsigned(a.umax, most));
            }
            if flags.contains(Flags::NSW) {
                let low = scaled_signed(a.smin, if a.smin < 0 { most } else { least });
                result = result.signed_in(low, scaled_signed(a.smax, if a.smax < 0 { least } else { most }));
            }
        }
        Op::LShr => {
            result = result.unsigned_in(a.umin >> most, a.umax >> least);
        }
        _ => {
            result = result
                .signed_in((a.smin >> least).min(a.smin >> most), (a.smax >> least).max(a.smax >> most));
            result = result.unsigned_in(a.umin >> most, u128::MAX);
        }
    }
    let moves_one_bit = a.at_most_one_bit && (op != Op::AShr || a.is_non_negative());
    Some(result.one_bit_if(moves_one_bit).non_zero_if(keeps_a_bit && a.is_non_zero()))
}

/// Bitwise operations keep the sign bits that both operands have.
fn shared_sign_bits(a: &Facts, b: &Facts) -> Facts {
    let greatest = smear((a.smax.max(b.smax).max(0) | !a.smin.min(b.smin).min(-1)) as u128) as i128;
    Facts::unknown(a.width).signed_in(!greatest, greatest)
}

fn and(a: &Facts, b: &Facts) -> Facts {
    let keeps = |mask: &Facts, other: &Facts| other.possible_ones() & !mask.ones == 0;
    match (keeps(a, b), keeps(b, a)) {
        (true, _) => *b,
        (_, true) => *a,
        _ => shared_sign_bits(a, b)
            .with_bits(a.zeros | b.zeros, a.ones & b.ones)
            .unsigned_in(0, a.umax.min(b.umax))
            .signed_in(i128::MIN, a.smax.max(b.smax))
            .one_bit_if(a.at_most_one_bit || b.at_most_one_bit),
    }
}

fn or(a: &Facts, b: &Facts) -> Facts {
    shared_sign_bits(a, b)
        .with_bits(a.zeros & b.zeros, a.ones | b.ones)
        .unsigned_in(a.umin.max(b.umin), a.umax.saturating_add(b.umax))
        .signed_in(a.smin.min(b.smin), i128::MAX)
}

fn xor(a: &Facts, b: &Facts) -> Facts {
    let (same, different) = (a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros);
    let mut result = shared_sign_bits(a, b).with_bits(same, different);
    for (mask, other) in [(a, b), (b, a)] {
        // Flipping all possible bits subtracts, and flipping the sign bit or none adds.
        match mask.single() {
            Some(bits) if other.possible_ones() & !bits == 0 => {
                result = result.and(&subtract(Flags::empty(), mask, other).unwrap_or(result));
            }
            Some(bits) if bits & !a.sign_bit() == 0 => result = result.and(&add(Flags::empty(), mask, other)),
            _ => {}
        }
    }
    result.non_zero_if(a.umax < b.umin || b.umax < a.umin)
}

/// Extends or truncates, under the flags of the cast.
pub(super) fn resize(a: &Facts, width: u32, signed: bool, flags: Flags) -> Option<Facts> {
    let all = Facts::unknown(width);
    if width == a.width {
        return Some(*a);
    }
    if width > a.width && (signed || flags.contains(Flags::NNEG)) {
        let a = if signed { *a } else { a.signed_in(0, i128::MAX).reduced()? };
        let extend = |bits: u128| a.signed(bits) as u128 & all.umax;
        let ranges = all.signed_in(a.smin, a.smax).unsigned_in(extend(a.umin), extend(a.umax));
        let one_bit = a.at_most_one_bit && a.is_non_negative();
        return ranges.with_bits(extend(a.zeros), extend(a.ones)).one_bit_if(one_bit).reduced();
    }
    if width > a.width {
        return all
            .unsigned_in(a.umin, a.umax)
            .with_bits(a.zeros, a.ones)
            .one_bit_if(a.at_most_one_bit)
            .reduced();
    }
    let mut a = *a;
    if flags.contains(Flags::NUW) {
        a = a.unsigned_in(0, all.umax).reduced()?;
    }
    if flags.contains(Flags::NSW) {
        a = a.signed_in(all.smin, all.smax).reduced()?;
    }
    let low = all.with_bits(a.zeros, a.ones).one_bit_if(a.at_most_one_bit);
    let keeps_a_bit = a.is_non_zero() && a.magnitudes().1 <= all.umax;
    a.arcs().fold(low, |low, (start, span)| low.on_arc(start, Some(span))).non_zero_if(keeps_a_bit).reduced()
}

fn address(flags: Flags, operands: &[Facts]) -> Option<Facts> {
    let (flags, width) = (flags & (Flags::NUW | Flags::NSW), operands[0].width);
    operands[1..].chunks(2).try_fold(operands[0], |base, step| {
        let index = resize(&step[0], width, true, flags)?;
        let offset = if step[1].single() == Some(1) {
            index
        } else {
            transfer(Op::Mul, flags, width, &[index, step[1]])?
        };
        let ascends = flags.contains(Flags::NUW) || (flags.contains(Flags::NSW) && offset.is_non_negative());
        add(if ascends { Flags::NUW } else { Flags::empty() }, &base, &offset).reduced()
    })
}

/// The result is an operand that lies on the right side of the other.
fn extreme(op: Op, a: &Facts, b: &Facts) -> Option<Facts> {
    let winning = |winner: &Facts, loser: &Facts| match op {
        Op::UMin => winner.unsigned_in(0, loser.umax).reduced(),
        Op::UMax => winner.unsigned_in(loser.umin, u128::MAX).reduced(),
        Op::SMin => winner.signed_in(i128::MIN, loser.smax).reduced(),
        _ => winner.signed_in(loser.smin, i128::MAX).reduced(),
    };
    [winning(a, b), winning(b, a)].into_iter().flatten().reduce(|a, b| a.join(&b))
}

fn absolute(flags: Flags, a: &Facts) -> Option<Facts> {
    let no_wrap = if flags.contains(Flags::EDGE_POISON) { Flags::NSW } else { Flags::empty() };
    let negate = |negative: Facts| subtract(no_wrap, &Facts::exactly(a.width, 0), &negative)?.reduced();
    let halves = [a.signed_in(0, i128::MAX).reduced(), a.signed_in(i128::MIN, -1).reduced().and_then(negate)];
    halves.into_iter().flatten().reduce(|a, b| a.join(&b))
}

fn three_way(less: Pred, width: u32, a: &Facts, b: &Facts) -> Option<Facts> {
    let outcomes = [(less, u128::MAX), (Pred::Eq, 0), (less.swapped(), 1)].into_iter();
    let possible = outcomes.filter(|&(pred, _)| decide(pred, a, b) != Some(false));
    possible.map(|(_, value)| Facts::exactly(width, value)).reduce(|a, b| a.join(&b))
}

fn count(op: Op, a: &Facts) -> Facts {
    let (least, most) = match op {
        Op::Ctlz => (a.leading_zeros_of(a.umax), a.leading_zeros_of(a.umin)),
        Op::Cttz => (a.min_trailing_zeros(), a.max_trailing_zeros()),
        _ => {
            let most = a.possible_ones().count_ones() - u32::from(a.umax != a.possible_ones());
            (
                a.ones.count_ones() + u32::from(a.umin != a.ones),
                if a.at_most_one_bit { most.min(1) } else { most },
            )
        }
    };
    Facts::unknown(a.width).unsigned_in(least.into(), most.into())
}

fn permuted(a: &Facts, permute: impl Fn(u128) -> u128) -> Facts {
    let bits = Facts::unknown(a.width).with_bits(permute(a.zeros), permute(a.ones));
    bits.one_bit_if(a.at_most_one_bit).non_zero_if(a.is_non_zero())
}

fn funnel(op: Op, high: &Facts, low: &Facts, amount: &Facts) -> Facts {
    let (all, width) = (Facts::unknown(high.width), high.width);
    let Some(amount) = amount.single() else { return all };
    let amount = (amount % u128::from(width)) as u32;
    if amount == 0 {
        return if op == Op::Fshl { *high } else { *low };
    }
    let left = if op == Op::Fshl { amount } else { width - amount };
    let combine = |high: u128, low: u128| high << left | low >> (width - left);
    all.with_bits(combine(high.zeros, low.zeros), combine(high.ones, low.ones))
}

/// The arithmetic under a saturating operation.
pub(super) fn unsaturated(op: Op) -> Checked {
    match op {
        Op::UAddSat => Checked::UAdd,
        Op::USubSat => Checked::USub,
        Op::SAddSat => Checked::SAdd,
        _ => Checked::SSub,
    }
}

fn saturate(op: Op, a: &Facts, b: &Facts) -> Facts {
    let all = Facts::unknown(a.width);
    let clamped = |low: i128, high: i128| all.signed_in(low.min(all.smax), high.max(all.smin));
    let range = match op {
        Op::UAddSat => {
            all.unsigned_in(a.umin.saturating_add(b.umin).min(all.umax), a.umax.saturating_add(b.umax))
        }
        Op::USubSat => all.unsigned_in(a.umin.saturating_sub(b.umax), a.umax.saturating_sub(b.umin)),
        Op::SAddSat => clamped(a.smin.saturating_add(b.smin), a.smax.saturating_add(b.smax)),
        _ => clamped(a.smin.saturating_sub(b.smax), a.smax.saturating_sub(b.smin)),
    };
    // The result is exact, or a limit that the range reaches.
    let (wrapping, flag) = unsaturated(op).parts();
    let limits = if flag == Flags::NUW { [0, all.umax] } else { [all.sign_bit(), all.sign_bit() - 1] };
    let reached =
        limits.into_iter().filter(|&limit| range.may_be(limit)).map(|limit| Facts::exactly(a.width, limit));
    let outcomes = reached.chain(transfer(wrapping, flag, a.width, &[*a, *b]));
    outcomes.reduce(|a, b| a.join(&b)).map_or(range, |outcomes| range.and(&outcomes))
}

fn overflows(checked: Checked, a: &Facts, b: &Facts) -> Option<bool> {
    let (op, flag) = checked.parts();
    if proven_flags(op, a.width, &[*a, *b]).contains(flag) {
        return Some(false);
    }
    transfer(op, flag, a.width, &[*a, *b]).is_none().then_some(true)
}
