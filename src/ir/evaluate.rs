//! Quick evaluation of one lane of up to 128 bits, without provenance.

use smallvec::SmallVec;

use super::semantics::{self, Concrete, Object, Word};
use super::{Flags, Int, Op, Pred, Type};

/// `None` is poison, or a division that traps.
pub type Value = Option<u128>;

#[inline]
pub fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

#[inline]
pub fn signed(width: u32, bits: u128) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

/// Each of Newton's steps doubles the low bits that are right, starting from three.
pub fn inverse_of_odd(odd: u128) -> u128 {
    (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))))
}

/// As a pointer, it may go anywhere.
pub fn word(width: u32, value: Value) -> Word<Concrete> {
    let object = Some(Object { start: Int::zero(width), end: Int::ones(width) });
    Word { bits: Int::new(width, value.unwrap_or(0)), poison: value.is_none(), object }
}

pub fn value(word: &Word<Concrete>) -> Value {
    word.bits.to_u128().filter(|_| !word.poison)
}

/// An operation, with the width of its first operand.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub width: u32,
}

impl Instruction {
    pub fn plain(op: Op, ty: Type, operand: Type) -> Self {
        Self { op, flags: Flags::empty(), ty, width: operand.width() }
    }

    /// The commonest operations skip the general semantics, which is several times slower.
    #[inline]
    pub fn run(self, operands: &[Value]) -> Value {
        let (a, width) = (operands[0]?, self.width);
        if self.op == Op::Select {
            let (arm, width) = (operands[if a == 1 { 1 } else { 2 }], self.ty.width());
            if self.flags.is_empty() {
                return arm;
            }
            let words = [word(1, Some(1)), word(width, arm), word(width, arm)];
            let flags = self.flags - Flags::ANNOTATED;
            return value(&semantics::apply(&mut Concrete, self.op, flags, self.ty, &words).0);
        }
        let b = operands[operands.len() - 1]?;
        let bits = match self.op {
            _ if !self.flags.is_empty() && width > 64 => return self.run_in_full(operands),
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Shl | Op::LShr | Op::AShr if b >= width.into() => return None,
            Op::Shl => a << b,
            Op::LShr => a >> b,
            Op::AShr => (signed(width, a) >> b) as u128,
            Op::UMin => a.min(b),
            Op::UMax => a.max(b),
            Op::SMin => signed(width, a).min(signed(width, b)) as u128,
            Op::SMax => signed(width, a).max(signed(width, b)) as u128,
            Op::UAddSat => a.saturating_add(b).min(mask(width)),
            Op::USubSat => a.saturating_sub(b),
            Op::Trunc | Op::ZExt | Op::PtrToInt | Op::IntToPtr => a,
            Op::Gep if width <= 64 => return self.address(a, operands[1]?, b),
            Op::Ctpop => a.count_ones().into(),
            Op::Cttz if self.flags.is_empty() => a.trailing_zeros().min(width).into(),
            Op::SExt => signed(width, a) as u128,
            Op::Icmp(pred) => {
                let order =
                    if pred.is_signed() { signed(width, a).cmp(&signed(width, b)) } else { a.cmp(&b) };
                u128::from(match pred {
                    Pred::Eq | Pred::Ne => order.is_eq() == (pred == Pred::Eq),
                    _ if order.is_eq() => !pred.is_strict(),
                    _ => order.is_gt() == pred.is_greater(),
                })
            }
            _ => return self.run_in_full(operands),
        };
        let bits = bits & mask(self.ty.width());
        (self.flags.is_empty() || self.keeps_flags(a, b, bits)).then_some(bits)
    }

    /// For up to 64 bits, where no exact result overflows.
    fn keeps_flags(self, a: u128, b: u128, bits: u128) -> bool {
        let (x, y, result) = (signed(self.width, a), signed(self.width, b), signed(self.ty.width(), bits));
        let (unsigned_fits, signed_fits) = match self.op {
            Op::Add => (a + b == bits, x + y == result),
            Op::Sub => (a >= b, x - y == result),
            Op::Mul => (a * b == bits, x * y == result),
            Op::Shl => (bits >> b == a, result >> b == x),
            _ => (a == bits, x == result),
        };
        let keeps = |flag: Flags, holds: bool| holds || !self.flags.contains(flag);
        keeps(Flags::NUW, unsigned_fits)
            && keeps(Flags::NSW, signed_fits)
            && keeps(Flags::EXACT, u128::from(a.trailing_zeros()) >= b)
            && keeps(Flags::DISJOINT, a & b == 0)
            && keeps(Flags::NNEG, x >= 0)
            && keeps(Flags::SAMESIGN, (x < 0) == (y < 0))
    }

    fn address(self, base: u128, index: u128, scale: u128) -> Value {
        let (all, offset) = (mask(self.width), signed(self.width, index) * signed(self.width, scale));
        let wraps_unsigned = base + index * scale > all;
        let wraps_signed =
            offset != signed(self.width, offset as u128) || (base as i128 + offset) as u128 > all;
        let is_poison = (wraps_unsigned && self.flags.contains(Flags::NUW))
            || (wraps_signed && self.flags.contains(Flags::NSW));
        (!is_poison).then_some(base.wrapping_add(offset as u128) & all)
    }

    /// For operands of one width.
    fn run_in_full(self, operands: &[Value]) -> Value {
        let words: SmallVec<[Word<Concrete>; 3]> =
            operands.iter().map(|&operand| word(self.width, operand)).collect();
        let (word, traps) =
            semantics::apply(&mut Concrete, self.op, self.flags - Flags::ANNOTATED, self.ty, &words);
        value(&word).filter(|_| !traps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_agree_with_the_semantics() {
        for op in Op::integral() {
            let ty = match op {
                Op::Icmp(_) | Op::Overflows(_) => Type::BOOL,
                Op::Trunc | Op::PtrToInt => Type::int(2),
                Op::ZExt | Op::SExt | Op::IntToPtr => Type::int(7),
                Op::Select | Op::Bswap => continue,
                _ => Type::int(4),
            };
            let every_set = (0..=Flags::all().bits()).map(Flags::from_bits_retain);
            for flags in every_set.filter(|flags| op.allowed_flags().contains(*flags)) {
                let instruction = Instruction { op, flags, ty, width: 4 };
                for all in 0..1 << (4 * op.arity()) {
                    let operands = &[0, 4, 8].map(|shift| Some(all >> shift & 15))[..op.arity()];
                    let (quick, full) = (instruction.run(operands), instruction.run_in_full(operands));
                    assert_eq!(quick, full, "{op} {flags:?} {operands:?}");
                }
            }
        }
    }
}
