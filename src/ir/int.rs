//! Two's complement integers of any width. Up to 128 bits they stay off the heap.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use num_bigint::BigUint;

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Repr {
    /// Two halves rather than a `u128`, whose alignment would pad every constant.
    Small {
        high: u64,
        low: u64,
    },
    Big(Arc<BigUint>),
}

/// A bit pattern. Binary operations wrap, and need operands of one width.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Int {
    width: u32,
    repr: Repr,
}

fn big_mask(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

impl Int {
    /// The low `width` bits of `value`.
    #[inline]
    pub fn new(width: u32, value: u128) -> Self {
        if width > 128 {
            return Self { width, repr: Repr::Big(Arc::new(value.into())) };
        }
        let value = value & (u128::MAX >> (128 - width));
        Self { width, repr: Repr::Small { high: (value >> 64) as u64, low: value as u64 } }
    }

    pub fn signed(width: u32, value: i128) -> Self {
        if width > 128 { Self::new(128, value as u128).sext(width) } else { Self::new(width, value as u128) }
    }

    /// From 64-bit words, least significant first.
    pub fn from_words(width: u32, words: &[u64]) -> Self {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Self::from_big(width, BigUint::from_bytes_le(&bytes))
    }

    fn from_big(width: u32, value: BigUint) -> Self {
        let value = if value.bits() > u64::from(width) { value & big_mask(width) } else { value };
        match u128::try_from(&value) {
            Ok(small) if width <= 128 => Self::new(width, small),
            _ => Self { width, repr: Repr::Big(Arc::new(value)) },
        }
    }

    /// From bytes in the order of memory.
    pub fn from_bytes(bytes: &[u8], big_endian: bool) -> Self {
        let word = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let int = Self::from_words(8 * bytes.len() as u32, &bytes.chunks(8).map(word).collect::<Vec<_>>());
        if big_endian { int.reverse(8) } else { int }
    }

    pub fn to_bytes(&self, big_endian: bool) -> Vec<u8> {
        let words = if big_endian { self.reverse(8).words() } else { self.words() };
        words.into_iter().flat_map(u64::to_le_bytes).take(self.width() as usize / 8).collect()
    }

    pub fn from_bool(value: bool) -> Self {
        Self::new(1, value.into())
    }

    pub fn zero(width: u32) -> Self {
        Self::new(width, 0)
    }

    pub fn ones(width: u32) -> Self {
        Self::signed(width, -1)
    }

    pub fn signed_min(width: u32) -> Self {
        Self::new(width, 1).shl(width - 1)
    }

    pub fn signed_max(width: u32) -> Self {
        Self::signed_min(width).not()
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    #[inline]
    fn small(&self) -> Option<u128> {
        match self.repr {
            Repr::Small { high, low } => Some(u128::from(high) << 64 | u128::from(low)),
            Repr::Big(_) => None,
        }
    }

    fn big(&self) -> BigUint {
        match &self.repr {
            Repr::Big(value) => (**value).clone(),
            Repr::Small { .. } => self.small().unwrap_or_default().into(),
        }
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u128(&self) -> Option<u128> {
        match &self.repr {
            Repr::Big(value) => u128::try_from(&**value).ok(),
            Repr::Small { .. } => self.small(),
        }
    }

    /// The signed value, if it fits.
    pub fn to_i128(&self) -> Option<i128> {
        match self.small() {
            Some(value) => Some((value << (128 - self.width)) as i128 >> (128 - self.width)),
            None => Some(self.resize(128)).filter(|low| low.sext(self.width) == *self)?.to_i128(),
        }
    }

    /// The unsigned value, or `u32::MAX` if it is larger. Suits shift amounts and lane numbers.
    pub fn saturating_u32(&self) -> u32 {
        self.to_u128().and_then(|value| u32::try_from(value).ok()).unwrap_or(u32::MAX)
    }

    /// 64-bit words, least significant first.
    pub fn words(&self) -> Vec<u64> {
        let mut words = self.big().to_u64_digits();
        words.resize(self.width.div_ceil(64) as usize, 0);
        words
    }

    pub fn bit(&self, index: u32) -> bool {
        match &self.repr {
            Repr::Big(value) => value.bit(index.into()),
            Repr::Small { .. } => self.small().is_some_and(|value| value >> index & 1 == 1),
        }
    }

    pub fn is_zero(&self) -> bool {
        self.to_u128() == Some(0)
    }

    pub fn is_one(&self) -> bool {
        self.to_u128() == Some(1)
    }

    pub fn is_ones(&self) -> bool {
        self.count_ones() == self.width
    }

    pub fn is_negative(&self) -> bool {
        self.bit(self.width - 1)
    }

    #[inline]
    fn binary(
        &self,
        other: &Self,
        small: fn(u128, u128) -> u128,
        big: fn(BigUint, BigUint) -> BigUint,
    ) -> Self {
        debug_assert_eq!(self.width, other.width);
        match (self.small(), other.small()) {
            (Some(a), Some(b)) => Self::new(self.width, small(a, b)),
            _ => Self::from_big(self.width, big(self.big(), other.big())),
        }
    }

    pub fn add(&self, other: &Self) -> Self {
        self.binary(other, u128::wrapping_add, |a, b| a + b)
    }

    pub fn sub(&self, other: &Self) -> Self {
        self.add(&other.neg())
    }

    pub fn mul(&self, other: &Self) -> Self {
        self.binary(other, u128::wrapping_mul, |a, b| a * b)
    }

    /// All ones for a zero divisor, as in SMT-LIB.
    pub fn udiv(&self, other: &Self) -> Self {
        if other.is_zero() { Self::ones(self.width) } else { self.binary(other, |a, b| a / b, |a, b| a / b) }
    }

    /// The dividend for a zero divisor, as in SMT-LIB.
    pub fn urem(&self, other: &Self) -> Self {
        if other.is_zero() { self.clone() } else { self.binary(other, |a, b| a % b, |a, b| a % b) }
    }

    pub fn sdiv(&self, other: &Self) -> Self {
        let quotient = self.abs().udiv(&other.abs());
        if self.is_negative() == other.is_negative() { quotient } else { quotient.neg() }
    }

    pub fn srem(&self, other: &Self) -> Self {
        let remainder = self.abs().urem(&other.abs());
        if self.is_negative() { remainder.neg() } else { remainder }
    }

    pub fn and(&self, other: &Self) -> Self {
        self.binary(other, |a, b| a & b, |a, b| a & b)
    }

    pub fn or(&self, other: &Self) -> Self {
        self.binary(other, |a, b| a | b, |a, b| a | b)
    }

    pub fn xor(&self, other: &Self) -> Self {
        self.binary(other, |a, b| a ^ b, |a, b| a ^ b)
    }

    pub fn not(&self) -> Self {
        match self.small() {
            Some(value) => Self::new(self.width, !value),
            None => Self::from_big(self.width, self.big() ^ big_mask(self.width)),
        }
    }

    pub fn neg(&self) -> Self {
        match self.small() {
            Some(value) => Self::new(self.width, value.wrapping_neg()),
            None => self.not().add(&Self::new(self.width, 1)),
        }
    }

    pub fn abs(&self) -> Self {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    /// Shifts by the width or more move every bit out.
    pub fn shl(&self, amount: u32) -> Self {
        match self.small() {
            _ if amount >= self.width => Self::zero(self.width),
            Some(value) => Self::new(self.width, value << amount),
            None => Self::from_big(self.width, self.big() << amount),
        }
    }

    pub fn lshr(&self, amount: u32) -> Self {
        match self.small() {
            _ if amount >= self.width => Self::zero(self.width),
            Some(value) => Self::new(self.width, value >> amount),
            None => Self::from_big(self.width, self.big() >> amount),
        }
    }

    pub fn ashr(&self, amount: u32) -> Self {
        if self.is_negative() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    /// Zero-extends or truncates.
    pub fn resize(&self, width: u32) -> Self {
        match self.small() {
            Some(value) => Self::new(width, value),
            None => Self::from_big(width, self.big()),
        }
    }

    /// Sign-extends or truncates.
    pub fn sext(&self, width: u32) -> Self {
        if self.is_negative() { self.not().resize(width).not() } else { self.resize(width) }
    }

    pub fn unsigned_cmp(&self, other: &Self) -> Ordering {
        self.repr.cmp(&other.repr)
    }

    pub fn signed_cmp(&self, other: &Self) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.unsigned_cmp(other))
    }

    pub fn count_ones(&self) -> u32 {
        self.small().map_or_else(|| self.big().count_ones() as u32, u128::count_ones)
    }

    pub fn leading_zeros(&self) -> u32 {
        self.width
            - self.small().map_or_else(|| self.big().bits() as u32, |value| 128 - value.leading_zeros())
    }

    pub fn trailing_zeros(&self) -> u32 {
        match self.small() {
            Some(value) => value.trailing_zeros().min(self.width),
            None => self.big().trailing_zeros().map_or(self.width, |count| count as u32),
        }
    }

    /// Reverses the order of the `chunk`-bit groups. `chunk` divides the width.
    pub fn reverse(&self, chunk: u32) -> Self {
        let mut words = vec![0u64; self.width.div_ceil(64) as usize];
        for from in (0..self.width).filter(|&index| self.bit(index)) {
            let to = self.width - chunk - from / chunk * chunk + from % chunk;
            words[to as usize / 64] |= 1 << (to % 64);
        }
        Self::from_words(self.width, &words)
    }
}

/// As LLVM prints it: signed decimal, or `true` and `false`.
impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.width, self.is_negative()) {
            (1, set) => write!(f, "{set}"),
            (_, true) => write!(f, "-{}", self.neg().big()),
            (_, false) => write!(f, "{}", self.big()),
        }
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {self}", self.width)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_narrow_arithmetic_agree() {
        let samples = [0, 1, -1, 2, 7, -9, 1000, -32768, i128::from(i32::MAX)];
        let operations = [Int::add, Int::sub, Int::mul, Int::sdiv, Int::srem, Int::and, Int::or, Int::xor];
        for (a, b) in samples.iter().flat_map(|&a| samples.map(|b| (a, b))) {
            for operation in operations {
                let [narrow, wide] = [100, 200].map(|w| operation(&Int::signed(w, a), &Int::signed(w, b)));
                assert_eq!(narrow.sext(200), wide, "{a}, {b}");
            }
            assert_eq!(Int::signed(200, a).signed_cmp(&Int::signed(200, b)), a.cmp(&b));
            assert_eq!(Int::signed(200, a).ashr(3).to_i128(), Some(a >> 3));
        }
    }

    #[test]
    fn reversal_moves_bits_and_bytes() {
        assert_eq!(Int::new(16, 0x12f0).reverse(8), Int::new(16, 0xf012));
        assert_eq!(Int::new(130, 1).reverse(1), Int::signed_min(130));
    }
}
