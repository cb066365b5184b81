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

pub fn signed(width: u32, bits: u128) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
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
            return operands[if a == 1 { 1 } else { 2 }];
        }
        let b = operands[operands.len() - 1]?;
        let bits = match self.op {
            _ if !self.flags.is_empty() => return self.run_in_full(operands),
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
            Op::Trunc | Op::ZExt => a,
            Op::Ctpop => a.count_ones().into(),
            Op::Cttz => a.trailing_zeros().min(width).into(),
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
        Some(bits & mask(self.ty.width()))
    }

    fn run_in_full(self, operands: &[Value]) -> Value {
        let words: SmallVec<[Word<Concrete>; 3]> =
            operands.iter().map(|&operand| word(self.width, operand)).collect();
        let (word, traps) =
            semantics::apply(&mut Concrete, self.op, self.flags - Flags::ANNOTATED, self.ty.width(), &words);
        value(&word).filter(|_| !traps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_agree_with_the_semantics() {
        let ops = Op::LANEWISE.map(|(_, op)| op).into_iter();
        for op in ops.filter(|op| {
            op.arity() == 2 || matches!(op, Op::Trunc | Op::ZExt | Op::SExt | Op::Ctpop | Op::Cttz)
        }) {
            let width = match op {
                Op::Icmp(_) | Op::Overflows(_) => 1,
                Op::Trunc => 2,
                Op::ZExt | Op::SExt => 7,
                _ => 4,
            };
            let instruction = Instruction::plain(op, Type::int(width), Type::int(4));
            for both in 0..256 {
                let operands = &[Some(both / 16), Some(both % 16)][2 - op.arity()..];
                assert_eq!(instruction.run(operands), instruction.run_in_full(operands), "{op} {operands:?}");
            }
        }
    }
}
