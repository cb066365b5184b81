//! Which bits of an operand an instruction reads to compute some bits of its result.

use crate::analysis::{Facts, ValueFacts, low_bits, smear};
use crate::ir::{Cfg, Function, Op, Pred, ValueId};
use crate::passes::Engine;

/// A function with its facts, as they are before any edit of this run.
pub struct Reader<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub engine: &'a Engine,
    pub facts: &'a mut ValueFacts,
}

/// The lowest of `bits` and all above it.
fn upward(bits: u128) -> u128 {
    !low_bits(bits.trailing_zeros())
}

impl Reader<'_> {
    pub fn facts(&mut self, id: ValueId) -> Facts {
        self.facts.facts(self.function, self.cfg, id)
    }

    /// The bits of the operand at `position` that the `wanted` bits of `user` depend on, flags aside.
    /// Where that rests on known bits of the other operand, those are among the bits read of it.
    pub fn reads(&mut self, user: ValueId, position: usize, wanted: u128) -> u128 {
        let function = self.function;
        let (value, operands) = (&function[user], function[user].operands());
        let (width, own_width) = (value.ty.width(), function[operands[position]].ty.width());
        let sign = 1 << (own_width - 1);
        let constant = |position: usize| function[operands[position]].as_int()?.to_u128();
        match (value.op, position) {
            (Op::Icmp(pred), 0) if !pred.is_equality() => constant(1).map_or(u128::MAX, |bound| {
                let rounds_down = matches!(pred, Pred::Ult | Pred::Uge | Pred::Slt | Pred::Sge);
                upward(if rounds_down { bound } else { !bound } | sign)
            }),
            (Op::UDiv, 0) => constant(1).map_or(u128::MAX, |divisor| upward(divisor | sign)),
            _ if width == 0 || width > 128 || !value.ty.is_int() => u128::MAX,
            (Op::And | Op::Or, _) => {
                let deciding = |facts: Facts| if value.op == Op::And { facts.zeros } else { facts.ones };
                let second = deciding(self.facts(operands[1]));
                wanted & !if position == 0 { second } else { deciding(self.facts(operands[0])) & !second }
            }
            (Op::Add | Op::Sub | Op::Mul, _) => {
                let low_zeros = constant(1 - position).map_or(0, |other| other.trailing_zeros().min(127));
                match (value.op, position) {
                    (Op::Mul, _) => smear(wanted) >> low_zeros,
                    (Op::Sub, 1) => smear(wanted),
                    _ => wanted | smear(wanted) & !low_bits(low_zeros),
                }
            }
            (Op::Shl | Op::LShr | Op::AShr, 0) => {
                let amount = self.facts(operands[1]);
                let [least, most] = [amount.umin, amount.umax].map(|by| by.min(u128::from(width) - 1) as u32);
                let moved = |by: u32| if value.op == Op::Shl { wanted >> by } else { wanted << by };
                let copies_sign = value.op == Op::AShr && wanted & !low_bits(width - most) != 0;
                (least..=most).fold(if copies_sign { sign } else { 0 }, |bits, by| bits | moved(by))
            }
            (Op::Fshl | Op::Fshr, 2) if width.is_power_of_two() => u128::from(width) - 1,
            (Op::Fshl | Op::Fshr, 0 | 1) => constant(2).map_or(u128::MAX, |amount| {
                let amount = (amount % u128::from(width)) as u32;
                let left = if value.op == Op::Fshl { amount } else { width - amount };
                if position == 0 { wanted.unbounded_shr(left) } else { wanted.unbounded_shl(width - left) }
            }),
            (Op::SExt, _) if wanted >= sign => wanted | sign,
            (Op::UMin | Op::UMax | Op::SMin | Op::SMax, _) => upward(wanted),
            (Op::Bswap, _) => wanted.swap_bytes() >> (128 - width),
            (Op::BitReverse, _) => wanted.reverse_bits() >> (128 - width),
            (Op::BitCast, _) if width.is_multiple_of(own_width) => {
                (0..width).step_by(own_width as usize).fold(0, |bits, start| bits | wanted >> start)
            }
            (Op::BitCast, _) if own_width.is_multiple_of(width) => {
                (0..own_width).step_by(width as usize).fold(0, |bits, start| bits | wanted << start)
            }
            (Op::Xor | Op::Trunc | Op::ZExt | Op::SExt | Op::Phi | Op::Freeze, _)
            | (Op::Select, 1 | 2)
            | (Op::ExtractElement, 0)
            | (Op::InsertElement | Op::Shuffle, 0 | 1) => wanted,
            _ => u128::MAX,
        }
    }
}
