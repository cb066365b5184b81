//! Known bits with an unsigned and a signed range, each tightening the others.

use std::hash::{Hash, Hasher};

use crate::ir::{Constant, Int, Lane, Type};

/// In every lane, the value is poison or satisfies all of this. Pointers are their addresses, and floats their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    pub width: u32,
    pub zeros: u128,
    pub ones: u128,
    pub umin: u128,
    pub umax: u128,
    pub smin: i128,
    pub smax: i128,
    /// Zero or a power of two.
    pub at_most_one_bit: bool,
    /// The classes that a float is not in.
    pub excluded: u16,
    /// For a positive and a negative float that is no NaN: the most that the top 32 bits of its magnitude can be,
    /// inverted, so that zero says nothing. The ranges cannot say so if the float may be a NaN.
    pub ceilings: [u32; 2],
}

/// The synthesis cache holds hashes of integers' facts, so what only floats have adds nothing to those.
impl Hash for Facts {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.width, self.zeros, self.ones, self.umin, self.umax, self.smin, self.smax, self.at_most_one_bit)
            .hash(state);
        if self.excluded != 0 || self.ceilings != [0; 2] {
            (self.excluded, self.ceilings).hash(state);
        }
    }
}

/// The low `count` bits, or all 128.
#[inline]
pub fn low_bits(count: u32) -> u128 {
    1u128.checked_shl(count).unwrap_or(0).wrapping_sub(1)
}

/// The highest set bit of `bits` and all below it.
#[inline]
pub fn smear(bits: u128) -> u128 {
    u128::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

/// The least number from `low` up that has the given bits.
#[inline]
fn next_with_bits(low: u128, zeros: u128, ones: u128, mask: u128) -> Option<u128> {
    let wrong = (low & zeros) | (!low & ones);
    if wrong == 0 {
        return Some(low);
    }
    let raisable = !low & !zeros & mask & !(smear(wrong) >> 1);
    let raised = raisable & raisable.wrapping_neg();
    (raised != 0).then(|| (low & raised.wrapping_neg()) | raised | ones)
}

impl Facts {
    #[inline]
    pub fn unknown(width: u32) -> Self {
        let umax = low_bits(if width == 0 { 128 } else { width });
        let smax = (umax >> 1) as i128;
        Self {
            width,
            zeros: 0,
            ones: 0,
            umin: 0,
            umax,
            smin: !smax,
            smax,
            at_most_one_bit: width == 1,
            excluded: 0,
            ceilings: [0; 2],
        }
    }

    /// The low `width` bits of `value`, for a tracked width.
    #[inline]
    pub(super) fn exactly(width: u32, value: u128) -> Self {
        let all = Self::unknown(width);
        let (value, signed) = (value & all.umax, all.signed(value));
        Self {
            width,
            zeros: !value & all.umax,
            ones: value,
            umin: value,
            umax: value,
            smin: signed,
            smax: signed,
            at_most_one_bit: value & value.wrapping_sub(1) == 0,
            ..all
        }
    }

    pub fn of_int(int: &Int) -> Self {
        match int.to_u128() {
            Some(value) if int.width() <= 128 => Self::exactly(int.width(), value),
            _ => Self::unknown(int.width()),
        }
    }

    /// Poison lanes are ignored, and an undef lane may be anything.
    pub fn of_constant(ty: Type, constant: &Constant) -> Self {
        let of_int = |int: &Int| {
            ty.format().map_or_else(|| Self::of_int(int), |format| Self::of_int(int).classified(format))
        };
        if let (Some(int), 1..) = (constant.as_int(), ty.width()) {
            return of_int(int);
        }
        let unknown = Self::unknown(ty.width());
        let of_lane = |lane: &Lane| match lane {
            Lane::Int(int) if unknown.is_tracked() => Some(of_int(int)),
            Lane::Poison => None,
            _ => Some(unknown),
        };
        constant.stored_lanes().iter().filter_map(of_lane).reduce(|a, b| a.join(&b)).unwrap_or(unknown)
    }

    /// An inclusive range, which may wrap.
    pub fn of_range(low: &Int, high: &Int) -> Self {
        let unknown = Self::unknown(low.width());
        let ends = low.to_u128().zip(high.to_u128()).filter(|_| unknown.is_tracked());
        ends.and_then(|(low, high)| unknown.within(low, high).reduced()).unwrap_or(unknown)
    }

    /// Nothing is ever known about widths 0 and over 128.
    #[inline]
    pub fn is_tracked(&self) -> bool {
        self.width.wrapping_sub(1) < 128
    }

    /// Whether reduced facts allow every value.
    #[inline]
    pub fn is_unknown(&self) -> bool {
        *self == Self::unknown(self.width)
    }

    pub fn as_int(&self) -> Option<Int> {
        self.single().map(|value| Int::new(self.width, value))
    }

    pub fn is_non_negative(&self) -> bool {
        self.smin >= 0
    }

    pub fn is_negative(&self) -> bool {
        self.smax < 0
    }

    pub fn is_non_zero(&self) -> bool {
        self.umin != 0
    }

    /// Both hold. `None` if they contradict each other.
    pub fn meet(&self, other: &Self) -> Option<Self> {
        debug_assert_eq!(self.width, other.width);
        let both = self.and(other);
        if both == *self || both == *other { Some(both) } else { both.reduced() }
    }

    /// One of the two holds.
    pub fn join(&self, other: &Self) -> Self {
        debug_assert_eq!(self.width, other.width);
        // Every bound is reached by a value of one side, so there is nothing to reduce.
        Self {
            width: self.width,
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
            at_most_one_bit: self.at_most_one_bit && other.at_most_one_bit,
            excluded: self.excluded & other.excluded,
            ceilings: [0, 1].map(|sign| self.ceilings[sign].min(other.ceilings[sign])),
        }
    }

    /// Every bit of the width.
    #[inline]
    pub fn mask(&self) -> u128 {
        low_bits(self.width)
    }

    /// The bits that may be set.
    #[inline]
    pub fn possible_ones(&self) -> u128 {
        !self.zeros & self.mask()
    }

    /// How many of the top bits are sure to equal the sign bit, itself included.
    pub fn sign_bits(&self) -> u32 {
        let magnitude = (self.smax.max(0) | !self.smin.min(-1)) as u128;
        if self.is_tracked() { self.width - (128 - magnitude.leading_zeros()) } else { 1 }
    }
}

/// For transfer functions, on tracked widths. They narrow freely and call `reduced` once.
impl Facts {
    #[inline]
    pub(super) fn single(&self) -> Option<u128> {
        (self.umin == self.umax).then_some(self.umin)
    }

    #[inline]
    pub(super) fn sign_bit(&self) -> u128 {
        1 << (self.width - 1)
    }

    /// The low bits of `bits` as a signed number of this width.
    #[inline]
    pub(super) fn signed(&self, bits: u128) -> i128 {
        crate::ir::evaluate::signed(self.width, bits)
    }

    /// The leading zeros of `bits` in this width.
    pub(super) fn leading_zeros_of(&self, bits: u128) -> u32 {
        bits.leading_zeros() - (128 - self.width)
    }

    pub(super) fn min_trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    pub(super) fn max_trailing_zeros(&self) -> u32 {
        let highest = if self.is_non_zero() { self.umax.ilog2() } else { self.width };
        self.ones.trailing_zeros().min(highest)
    }

    pub fn may_be(&self, bits: u128) -> bool {
        bits & self.zeros == 0
            && !bits & self.ones == 0
            && (self.umin..=self.umax).contains(&bits)
            && (self.smin..=self.smax).contains(&self.signed(bits))
            && (!self.at_most_one_bit || bits & bits.wrapping_sub(1) == 0)
    }

    /// The least and the greatest absolute value.
    pub(super) fn magnitudes(&self) -> (u128, u128) {
        let nearest_negative = if self.smin < 0 { self.signed(self.umax).unsigned_abs() } else { u128::MAX };
        let nearest_other = if self.smax >= 0 { self.umin } else { u128::MAX };
        (nearest_negative.min(nearest_other), self.smin.unsigned_abs().max(self.smax.unsigned_abs()))
    }

    /// Both ranges, each as its start and the distance to its end.
    #[inline]
    pub(super) fn arcs(&self) -> impl Iterator<Item = (u128, u128)> + Clone + use<> {
        let signed = (self.smin as u128, self.smax.abs_diff(self.smin));
        [(self.umin, self.umax - self.umin), signed]
            .into_iter()
            .take(1 + usize::from(self.smin < 0 && self.smax >= 0))
    }

    #[inline]
    pub(super) fn and(self, other: &Self) -> Self {
        let ranges = self.unsigned_in(other.umin, other.umax).signed_in(other.smin, other.smax);
        let ceilings = [0, 1].map(|sign| self.ceilings[sign].max(other.ceilings[sign]));
        let bits = ranges.with_bits(other.zeros, other.ones).one_bit_if(other.at_most_one_bit);
        Self { excluded: self.excluded | other.excluded, ceilings, ..bits }
    }

    #[inline]
    pub(super) fn with_bits(self, zeros: u128, ones: u128) -> Self {
        Self { zeros: self.zeros | zeros & self.mask(), ones: self.ones | ones & self.mask(), ..self }
    }

    #[inline]
    pub(super) fn unsigned_in(self, low: u128, high: u128) -> Self {
        Self { umin: self.umin.max(low), umax: self.umax.min(high), ..self }
    }

    #[inline]
    pub(super) fn signed_in(self, low: i128, high: i128) -> Self {
        Self { smin: self.smin.max(low), smax: self.smax.min(high), ..self }
    }

    #[inline]
    pub(super) fn one_bit_if(self, condition: bool) -> Self {
        Self { at_most_one_bit: self.at_most_one_bit || condition, ..self }
    }

    pub(super) fn non_zero_if(self, condition: bool) -> Self {
        self.unsigned_in(condition.into(), u128::MAX)
    }

    pub(super) fn without(self, bits: u128) -> Self {
        self.within(bits.wrapping_add(1), bits.wrapping_sub(1))
    }

    /// Moves each bound that lies outside the wrapping range from `low` to `high`.
    #[inline]
    pub(super) fn within(mut self, low: u128, high: u128) -> Self {
        let mask = self.mask();
        let (low, high) = (low & mask, high & mask);
        let outside = |bits: u128| bits.wrapping_sub(low) & mask > high.wrapping_sub(low) & mask;
        let (signed_low, signed_high) = (self.signed(low), self.signed(high));
        // A bound that has to wrap to reach the range leaves no value.
        let mut empty = false;
        if outside(self.umin) {
            (empty, self.umin) = (empty || low < self.umin, low);
        }
        if outside(self.umax) {
            (empty, self.umax) = (empty || high > self.umax, high);
        }
        if outside(self.smin as u128) {
            (empty, self.smin) = (empty || signed_low < self.smin, signed_low);
        }
        if outside(self.smax as u128) {
            (empty, self.smax) = (empty || signed_high > self.smax, signed_high);
        }
        if empty { self.with_bits(1, 1) } else { self }
    }

    /// As `within`, from `start` over `span`. A span that overflowed or covers everything says nothing.
    #[inline]
    pub(super) fn on_arc(self, start: u128, span: Option<u128>) -> Self {
        match span {
            Some(span) if span < self.mask() => self.within(start, start.wrapping_add(span)),
            _ => self,
        }
    }

    /// The tightest facts with the same values, or `None` if there are none.
    pub(super) fn reduced(self) -> Option<Self> {
        if !self.is_tracked() {
            return Some(Self::unknown(self.width));
        }
        if self.is_unknown() {
            return Some(self);
        }
        if self.zeros & self.ones != 0 || self.smin > self.smax {
            return None;
        }
        // Within one sign, the signed and the unsigned order agree.
        let half = |low: i128, high: i128| {
            let [low, high] = [low, high].map(|end| end as u128 & self.mask());
            self.interval(low.max(self.umin), high.min(self.umax))
        };
        let upper = if self.smin < 0 { half(self.smin, self.smax.min(-1)) } else { None };
        let lower = if self.smax >= 0 { half(self.smin.max(0), self.smax) } else { None };
        match (lower, upper) {
            (Some(lower), Some(upper)) => Some(lower.join(&upper)),
            _ => lower.or(upper),
        }
    }

    /// The values from `low` to `high`, which have one sign, that the known bits allow.
    #[inline]
    fn interval(&self, low: u128, high: u128) -> Option<Self> {
        let mask = self.mask();
        if low > high {
            return None;
        }
        let (umin, umax, zeros) = if self.at_most_one_bit {
            let needed = if self.ones == 0 { mask } else { self.ones };
            let powers = !self.zeros & needed & smear(high) & !smear(low.saturating_sub(1));
            let may_be_zero = low == 0 && self.ones == 0;
            if (powers == 0 && !may_be_zero) || self.ones.count_ones() > 1 {
                return None;
            }
            let least = if may_be_zero { 0 } else { powers & powers.wrapping_neg() };
            (least, powers & !(smear(powers) >> 1), !powers & mask)
        } else {
            let umin = next_with_bits(low, self.zeros, self.ones, mask)?;
            (umin, !next_with_bits(!high & mask, self.ones, self.zeros, mask)? & mask, self.zeros)
        };
        let common = !smear(umin ^ umax) & mask;
        let (zeros, ones) = (zeros | !umin & common, self.ones | umin & common);
        let without_lowest = |bits: u128| bits & bits.wrapping_sub(1);
        // With two possible bits, a maximum of one bit rules out the pair.
        let at_most_one_bit =
            self.at_most_one_bit || without_lowest(umax) | without_lowest(without_lowest(!zeros & mask)) == 0;
        let (smin, smax) = (self.signed(umin), self.signed(umax));
        (umin <= umax).then_some(Self {
            width: self.width,
            zeros,
            ones,
            umin,
            umax,
            smin,
            smax,
            at_most_one_bit,
            ..*self
        })
    }
}
