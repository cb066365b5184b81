//! Short names for an algebra's operations, and the parts of a float.

use super::Algebra;
use crate::ir::{Format, Int, Op, Pred};

pub trait Gates: Algebra {
    fn number(&mut self, like: &Self::Bits, value: i128) -> Self::Bits {
        self.constant(Int::signed(self.width(like), value))
    }

    fn with(&mut self, op: Op, a: &Self::Bits, value: impl Into<i128>) -> Self::Bits {
        let value = self.number(a, value.into());
        self.binary(op, a, &value)
    }

    fn test(&mut self, pred: Pred, a: &Self::Bits, value: impl Into<i128>) -> Self::Bool {
        let value = self.number(a, value.into());
        self.compare(pred, a, &value)
    }

    fn bit(&mut self, bits: &Self::Bits, index: u32) -> Self::Bool {
        let shifted = self.with(Op::LShr, bits, index);
        let lowest = self.resize(&shifted, 1, false);
        self.test(Pred::Ne, &lowest, 0)
    }

    /// One or zero.
    fn count(&mut self, condition: &Self::Bool, width: u32) -> Self::Bits {
        let [one, zero] = [1, 0].map(|value| self.constant(Int::new(width, value)));
        self.choose(condition, &one, &zero)
    }

    /// `value` where the condition holds, and `otherwise` elsewhere.
    fn overridden(
        &mut self,
        condition: &Self::Bool,
        value: impl Into<i128>,
        otherwise: &Self::Bits,
    ) -> Self::Bits {
        let value = self.number(otherwise, value.into());
        self.choose(condition, &value, otherwise)
    }

    /// Moves a signed number into a range.
    fn clamped(&mut self, a: &Self::Bits, low: i32, high: i32) -> Self::Bits {
        let (is_below, is_above) = (self.test(Pred::Slt, a, low), self.test(Pred::Sgt, a, high));
        let raised = self.overridden(&is_below, low, a);
        self.overridden(&is_above, high, &raised)
    }

    fn but_not(&mut self, a: &Self::Bool, b: &Self::Bool) -> Self::Bool {
        let not_b = self.not(b);
        self.and(a, &not_b)
    }

    fn either(&mut self, condition: &Self::Bool, a: &Self::Bool, b: &Self::Bool) -> Self::Bool {
        let (first, second) = (self.and(condition, a), self.but_not(b, condition));
        self.or(&first, &second)
    }

    fn xor(&mut self, a: &Self::Bool, b: &Self::Bool) -> Self::Bool {
        let (first, second) = (self.but_not(a, b), self.but_not(b, a));
        self.or(&first, &second)
    }

    fn any_of<const N: usize>(&mut self, conditions: [&Self::Bool; N]) -> Self::Bool {
        conditions.into_iter().fold(self.truth(false), |any, each| self.or(&any, each))
    }

    fn parts(&mut self, format: Format, bits: &Self::Bits) -> Parts<Self> {
        let magnitude = self.with(Op::And, bits, format.sign() - 1);
        Parts {
            is_negative: self.bit(bits, format.width() - 1),
            is_zero: self.test(Pred::Eq, &magnitude, 0),
            is_infinite: self.test(Pred::Eq, &magnitude, format.infinity()),
            is_nan: self.test(Pred::Ugt, &magnitude, format.infinity()),
            magnitude,
        }
    }

    fn signed(&mut self, format: Format, is_negative: &Self::Bool, magnitude: &Self::Bits) -> Self::Bits {
        let zero = self.number(magnitude, 0);
        let sign = self.overridden(is_negative, format.sign(), &zero);
        self.binary(Op::Or, magnitude, &sign)
    }
}

impl<A: Algebra> Gates for A {}

pub struct Parts<A: Algebra> {
    pub is_negative: A::Bool,
    /// The bits without the sign.
    pub magnitude: A::Bits,
    pub is_zero: A::Bool,
    pub is_infinite: A::Bool,
    pub is_nan: A::Bool,
}
