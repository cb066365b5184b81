//! A set of small numbers that stays off the heap for a region of ordinary size.

use smallvec::SmallVec;

/// Words past the end are zero.
#[derive(Clone, Debug, Default)]
pub struct BitSet(SmallVec<[u64; 4]>);

impl BitSet {
    pub fn from_fn(len: usize, contains: impl Fn(usize) -> bool) -> Self {
        let mut set = Self::default();
        (0..len).filter(|&member| contains(member)).for_each(|member| set.insert(member));
        set
    }

    /// The numbers below `len`.
    pub fn full(len: usize) -> Self {
        Self((0..len.div_ceil(64)).map(|word| u64::MAX >> (64 * (word + 1)).saturating_sub(len)).collect())
    }

    fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    pub fn insert(&mut self, member: usize) {
        if self.0.len() <= member / 64 {
            self.0.resize(member / 64 + 1, 0);
        }
        self.0[member / 64] |= 1 << (member % 64);
    }

    pub fn add_all(&mut self, other: &Self) {
        if self.0.len() < other.0.len() {
            self.0.resize(other.0.len(), 0);
        }
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    fn combine(&self, other: &Self, join: fn(u64, u64) -> u64) -> Self {
        Self(
            (0..self.0.len().max(other.0.len()))
                .map(|index| join(self.word(index), other.word(index)))
                .collect(),
        )
    }

    pub fn and(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & b)
    }

    pub fn or(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a | b)
    }

    pub fn xor(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a ^ b)
    }

    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().enumerate().all(|(index, word)| word & !other.word(index) == 0)
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let rest = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
            rest.take_while(|&word| word != 0).map(move |word| index * 64 + word.trailing_zeros() as usize)
        })
    }
}
