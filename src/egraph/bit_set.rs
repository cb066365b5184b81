//! A set of small numbers that stays off the heap for a region of ordinary size.

/// Words past the end are zero.
#[derive(Debug, Default)]
pub struct BitSet {
    first: u64,
    rest: Vec<u64>,
}

impl Clone for BitSet {
    #[inline]
    fn clone(&self) -> Self {
        Self { first: self.first, rest: if self.rest.is_empty() { Vec::new() } else { self.rest.clone() } }
    }
}

impl BitSet {
    pub fn from_fn(len: usize, contains: impl Fn(usize) -> bool) -> Self {
        Self::from_members((0..len).filter(|&member| contains(member)))
    }

    pub fn from_members(members: impl Iterator<Item = usize>) -> Self {
        let mut set = Self::default();
        members.for_each(|member| set.insert(member));
        set
    }

    /// The numbers below `len`, which is not zero.
    pub fn full(len: usize) -> Self {
        let word = |word: usize| u64::MAX >> (64 * (word + 1)).saturating_sub(len);
        Self { first: word(0), rest: (1..len.div_ceil(64)).map(word).collect() }
    }

    fn later_word(&self, index: usize) -> u64 {
        self.rest.get(index).copied().unwrap_or(0)
    }

    #[inline]
    pub fn insert(&mut self, member: usize) {
        let Some(index) = (member / 64).checked_sub(1) else { return self.first |= 1 << member };
        if self.rest.len() <= index {
            self.rest.resize(index + 1, 0);
        }
        self.rest[index] |= 1 << (member % 64);
    }

    #[inline]
    pub fn add_all(&mut self, other: &Self) {
        self.first |= other.first;
        if !other.rest.is_empty() {
            *self = self.or(other);
        }
    }

    #[inline]
    fn combine(&self, other: &Self, join: impl Fn(u64, u64) -> u64) -> Self {
        let rest = match self.rest.len().max(other.rest.len()) {
            0 => Vec::new(),
            len => (0..len).map(|index| join(self.later_word(index), other.later_word(index))).collect(),
        };
        Self { first: join(self.first, other.first), rest }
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

    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        self.first & !other.first == 0
            && self.rest.iter().enumerate().all(|(index, word)| word & !other.later_word(index) == 0)
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        let words = std::iter::once(self.first).chain(self.rest.iter().copied());
        words.enumerate().flat_map(|(index, word)| bits(word).map(move |bit| index * 64 + bit))
    }
}

/// The positions of a word's set bits, lowest first.
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}
