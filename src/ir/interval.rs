//! The values that pass a compare with a constant, as one range that may wrap.

use super::{Int, Pred};

/// Inclusive, and so never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: Int,
    pub high: Int,
}

impl Interval {
    /// The `x` for which `x pred bound`, unless there is none.
    pub fn passing(pred: Pred, bound: &Int) -> Option<Self> {
        let (width, one) = (bound.width(), Int::new(bound.width(), 1));
        let bottom = if pred.is_signed() { Int::signed_min(width) } else { Int::zero(width) };
        let top = bottom.not();
        let (low, high) = match pred {
            Pred::Eq => (bound.clone(), bound.clone()),
            Pred::Ne => (bound.add(&one), bound.sub(&one)),
            Pred::Ule | Pred::Sle => (bottom, bound.clone()),
            Pred::Uge | Pred::Sge => (bound.clone(), top),
            Pred::Ult | Pred::Slt if *bound != bottom => (bottom, bound.sub(&one)),
            Pred::Ugt | Pred::Sgt if *bound != top => (bound.add(&one), top),
            _ => return None,
        };
        Some(Self { low, high })
    }

    /// The `x` for which `x + offset` is in the interval.
    pub fn before_adding(&self, offset: &Int) -> Self {
        Self { low: self.low.sub(offset), high: self.high.sub(offset) }
    }

    pub fn includes(&self, other: &Self) -> bool {
        let [span, start, end] = [&self.high, &other.low, &other.high].map(|point| point.sub(&self.low));
        span.is_ones() || (start.unsigned_cmp(&end).is_le() && end.unsigned_cmp(&span).is_le())
    }

    /// The constant with which `pred` alone tests for the interval.
    pub fn bound_for(&self, pred: Pred) -> Option<Int> {
        let one = Int::new(self.low.width(), 1);
        let bound = match pred {
            Pred::Eq | Pred::Uge | Pred::Sge => self.low.clone(),
            Pred::Ule | Pred::Sle => self.high.clone(),
            Pred::Ne | Pred::Ult | Pred::Slt => self.high.add(&one),
            Pred::Ugt | Pred::Sgt => self.low.sub(&one),
        };
        (Self::passing(pred, &bound).as_ref() == Some(self)).then_some(bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::semantics::{Algebra, Concrete};

    #[test]
    fn intervals_agree_with_enumeration() {
        use Pred::*;
        let values: Vec<Int> = (0..8).map(|value| Int::new(3, value)).collect();
        let tests = [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge]
            .into_iter()
            .flat_map(|pred| values.iter().map(move |bound| (pred, bound)));
        let members =
            |(pred, bound)| values.iter().filter(|x| Concrete.compare(pred, x, bound)).collect::<Vec<_>>();
        for (a, b) in tests.clone().flat_map(|a| tests.clone().map(move |b| (a, b))) {
            let (first, second) = (Interval::passing(a.0, a.1), Interval::passing(b.0, b.1));
            assert_eq!(first.is_none(), members(a).is_empty());
            if let Some((first, second)) = first.zip(second) {
                assert_eq!(
                    first.includes(&second),
                    members(b).iter().all(|x| members(a).contains(x)),
                    "{a:?} {b:?}"
                );
                assert!(first.bound_for(b.0).is_none_or(
                    |bound| a.0 == b.0 && bound == *a.1 || Interval::passing(b.0, &bound) == Some(first)
                ));
            }
        }
    }
}
