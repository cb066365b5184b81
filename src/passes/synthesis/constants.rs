//! Solves for the constant of a last instruction, from the values that it must give.

use smallvec::{SmallVec, smallvec};

use crate::ir::evaluate::{inverse_of_odd, mask, signed};
use crate::ir::{Op, Pred};

/// Constants `c` for which `op(x, c)`, or `op(c, x)` if `on_left`, may be `y` in each pair `(x, y)`.
/// Where the pairs leave a range open, the `likely` constants in it come first.
pub fn solve(
    op: Op,
    on_left: bool,
    width: u32,
    pairs: &[(u128, u128)],
    likely: &[u128],
) -> SmallVec<[u128; 2]> {
    let all = || pairs.iter().copied();
    let telling = || all().find(|&(_, y)| y != 0 && y != mask(width));
    let changed = || all().find(|(x, y)| x != y);
    let sign_bits = |bits: u128| (signed(width, bits) ^ (signed(width, bits) >> 127)).leading_zeros();
    let only = match op {
        Op::Icmp(Pred::Eq) => all().find(|&(_, y)| y == 1).map(|(x, _)| x),
        Op::Icmp(Pred::Ne) => all().find(|&(_, y)| y == 0).map(|(x, _)| x),
        Op::Icmp(pred) => return threshold(pred.is_signed(), on_left, width, pairs, likely),
        Op::Sub | Op::USubSat if on_left => telling().map(|(x, y)| y.wrapping_add(x)),
        Op::Shl if on_left => all().filter(|&(x, _)| x < width.into()).min().map(|(x, y)| y >> x),
        Op::LShr | Op::AShr if on_left => all().filter(|&(x, _)| x < width.into()).min().map(|(x, y)| y << x),
        Op::Add | Op::UAddSat => telling().or(changed()).map(|(x, y)| y.wrapping_sub(x)),
        Op::USubSat => telling().map(|(x, y)| x.wrapping_sub(y)),
        Op::Xor => changed().map(|(x, y)| x ^ y),
        Op::And => Some(all().fold(0, |ones, (_, y)| ones | y)),
        Op::Or => Some(all().fold(0, |ones, (x, y)| ones | y & !x)),
        Op::UMin | Op::UMax | Op::SMin | Op::SMax => changed().map(|(_, y)| y),
        Op::Shl => {
            telling().and_then(|(x, y)| y.trailing_zeros().checked_sub(x.trailing_zeros())).map(u128::from)
        }
        Op::LShr => {
            let nonzero = all().find(|&(_, y)| y != 0);
            nonzero.and_then(|(x, y)| y.leading_zeros().checked_sub(x.leading_zeros())).map(u128::from)
        }
        Op::AShr => {
            telling().map_or(Some(width - 1), |(x, y)| sign_bits(y).checked_sub(sign_bits(x))).map(u128::from)
        }
        Op::Mul => all().filter(|&(x, _)| x != 0).min_by_key(|(x, _)| x.trailing_zeros()).map(|(x, y)| {
            let zeros = x.trailing_zeros();
            signed(width - zeros, (y >> zeros).wrapping_mul(inverse_of_odd(x >> zeros))) as u128
        }),
        _ => None,
    };
    only.map(|bits| bits & mask(width)).into_iter().collect()
}

/// For `x < c`, or `c < x` if `on_left`.
fn threshold(
    is_signed: bool,
    on_left: bool,
    width: u32,
    pairs: &[(u128, u128)],
    likely: &[u128],
) -> SmallVec<[u128; 2]> {
    // Flipping these bits makes every case an unsigned `x < c`.
    let flip = u128::from(is_signed) << (width - 1) ^ if on_left { mask(width) } else { 0 };
    let side = |outcome: u128| pairs.iter().filter(move |&&(_, y)| y == outcome).map(|&(x, _)| x ^ flip);
    let Some((below, last)) = side(1).max().zip(side(0).min()).filter(|(below, last)| below < last) else {
        return smallvec![];
    };
    let near =
        likely.iter().flat_map(|&bits| [0, 1, -1].map(|step| bits.wrapping_add_signed(step) & mask(width)));
    let familiar = near.into_iter().find(|&bits| (below + 1..=last).contains(&(bits ^ flip)));
    // The number with the most low zeros halves the range, so counterexamples close in on any other.
    let roundest = last & u128::MAX << (below ^ last).ilog2();
    familiar.into_iter().chain([roundest ^ flip]).collect()
}
