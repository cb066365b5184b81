//! Proves equalities of sums and products by multiplying them out, modulo a power of two.

use std::collections::BTreeMap;

use super::term::{Node, Term, Terms};
use crate::hash::HashMap;
use crate::ir::semantics::Algebra;
use crate::ir::{Int, Op, Pred};

const MAX_MONOMIALS: usize = 64;
const MAX_DEGREE: usize = 8;

/// The coefficient, never zero, of each sorted product of terms.
#[derive(Clone, Default)]
struct Polynomial(BTreeMap<Vec<Term>, Int>);

impl Polynomial {
    fn monomial(factors: Vec<Term>, coefficient: Int) -> Self {
        Self((!coefficient.is_zero()).then_some((factors, coefficient)).into_iter().collect())
    }

    fn plus(mut self, other: Self) -> Self {
        for (factors, coefficient) in other.0 {
            let sum = self.0.remove(&factors).map_or(coefficient.clone(), |own| own.add(&coefficient));
            self.0.extend(Self::monomial(factors, sum).0);
        }
        self
    }

    fn minus(self, mut other: Self) -> Self {
        other.0.values_mut().for_each(|coefficient| *coefficient = coefficient.neg());
        self.plus(other)
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for ((left, a), (right, b)) in
            self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)))
        {
            let mut factors = [&left[..], right].concat();
            factors.sort_unstable();
            if factors.len() > MAX_DEGREE || product.0.len() > MAX_MONOMIALS {
                return None;
            }
            product = product.plus(Self::monomial(factors, a.mul(b)));
        }
        Some(product)
    }

    /// Where this is zero: a term, and what it equals.
    fn solved(&self) -> Option<(Term, Self)> {
        self.0.iter().find_map(|(factors, coefficient)| {
            let &[term] = &factors[..] else { return None };
            let is_alone = self.0.keys().filter(|other| other.contains(&term)).count() == 1;
            if !is_alone || !(coefficient.is_one() || coefficient.is_ones()) {
                return None;
            }
            let scaled = self.times(&Self::monomial(Vec::new(), coefficient.clone()))?;
            Some((term, Self::monomial(vec![term], Int::new(coefficient.width(), 1)).minus(scaled)))
        })
    }

    fn substituted(&self, term: Term, value: &Self) -> Option<Self> {
        self.0.iter().try_fold(Self::default(), |sum, (factors, coefficient)| {
            let (replaced, kept): (Vec<Term>, Vec<Term>) =
                factors.iter().partition(|&&factor| factor == term);
            let rest = Self::monomial(kept, coefficient.clone());
            Some(sum.plus(replaced.iter().try_fold(rest, |product, _| product.times(value))?))
        })
    }
}

/// Reads terms of `width` bits or more by their low `width` bits.
struct Reader<'a> {
    terms: &'a mut Terms,
    width: u32,
    known: HashMap<Term, Polynomial>,
}

impl Reader<'_> {
    fn read(&mut self, term: Term) -> Polynomial {
        if !self.known.contains_key(&term) {
            let polynomial = self.expand(term).unwrap_or_else(|| self.atom(term));
            self.known.insert(term, polynomial);
        }
        self.known[&term].clone()
    }

    fn atom(&self, term: Term) -> Polynomial {
        match self.terms.as_int(term) {
            Some(int) => Polynomial::monomial(Vec::new(), int.resize(self.width)),
            None => Polynomial::monomial(vec![term], Int::new(self.width, 1)),
        }
    }

    fn expand(&mut self, term: Term) -> Option<Polynomial> {
        match *self.terms.node(term) {
            Node::Binary(Op::Add, a, b) => Some(self.read(a).plus(self.read(b))),
            Node::Binary(Op::Sub, a, b) => Some(self.read(a).minus(self.read(b))),
            Node::Binary(Op::Mul, a, b) => self.read(a).times(&self.read(b)),
            Node::Binary(Op::Xor, a, b) if self.terms.as_int(b).is_some_and(Int::is_ones) => {
                Some(self.read(b).minus(self.read(a)))
            }
            Node::Binary(Op::Shl, a, amount) => {
                let one = self.terms.constant(Int::new(self.terms.width(&a), 1));
                let power = self.terms.binary(Op::Shl, &one, &amount);
                self.read(a).times(&self.atom(power))
            }
            // It holds for a zero divisor and for overflow too.
            Node::Binary(op @ (Op::URem | Op::SRem), a, b) => {
                let quotient = self.terms.binary(if op == Op::URem { Op::UDiv } else { Op::SDiv }, &a, &b);
                let multiple = self.read(quotient).times(&self.read(b))?;
                Some(self.read(a).minus(multiple))
            }
            Node::Binary(Op::And, a, mask) => {
                let kept = self
                    .terms
                    .as_int(mask)
                    .filter(|mask| mask.count_ones() == mask.not().trailing_zeros())?;
                let amount = self.terms.constant(Int::new(kept.width(), kept.count_ones().into()));
                let high = self.terms.binary(Op::LShr, &a, &amount);
                let high = self.terms.binary(Op::Shl, &high, &amount);
                Some(self.read(a).minus(self.read(high)))
            }
            Node::Resize { of, .. } if self.terms.width(&of) >= self.width => Some(self.read(of)),
            _ => None,
        }
    }
}

/// Whether the goal denies an equality that follows, by algebra alone, from those that it asserts.
pub fn is_contradictory(terms: &mut Terms, goal: Term) -> bool {
    let equations: Vec<(Term, Term, bool)> = (terms.literals(goal).into_iter())
        .filter_map(|(literal, holds)| match *terms.node(literal) {
            Node::Compare(Pred::Eq, a, b) => Some((a, b, holds)),
            _ => None,
        })
        .collect();
    equations.iter().filter(|&&(.., holds)| !holds).any(|&(a, b, _)| {
        let width = terms.width(&a);
        let mut reader = Reader { terms, width, known: HashMap::default() };
        let denied = reader.read(a).minus(reader.read(b));
        let mut asserted = Vec::new();
        for &(a, b, holds) in &equations {
            if holds && reader.terms.width(&a) == width {
                asserted.push(reader.read(a).minus(reader.read(b)));
            }
        }
        follows(denied, asserted) == Some(true)
    })
}

/// Whether `claim` is zero wherever all of `zeros` are.
fn follows(mut claim: Polynomial, mut zeros: Vec<Polynomial>) -> Option<bool> {
    while let Some(zero) = zeros.pop().filter(|_| !claim.0.is_empty()) {
        if let Some((term, value)) = zero.solved() {
            claim = claim.substituted(term, &value)?;
            zeros = zeros.iter().filter_map(|other| other.substituted(term, &value)).collect();
        }
    }
    Some(claim.0.is_empty())
}
