//! Simpler values that agree with a value on the bits that are read of it.

use super::reads::{Reader, upward};
use crate::analysis::{Facts, low_bits, smear};
use crate::ir::{Op, ValueId};

/// A cheaper instruction with the same demanded bits: one operation on a value, by a constant if a shift.
pub struct Reform {
    pub op: Op,
    pub operand: ValueId,
    pub amount: Option<u32>,
}

impl Reader<'_> {
    /// An operand of `id`, or of its operand, that has the same `wanted` bits and no more poison.
    pub fn bypass(&mut self, id: ValueId, wanted: u128) -> Option<ValueId> {
        let function = self.function;
        let (value, width) = (&function[id], function[id].ty.width());
        let top = |count: u32| wanted & low_bits(width.saturating_sub(count)) == 0;
        match (value.op, value.operands()) {
            (Op::ZExt | Op::SExt, &[narrow]) => match (function[narrow].op, function[narrow].operands()) {
                (Op::Trunc, &[wide]) if function[wide].ty == value.ty => {
                    (wanted <= low_bits(function[narrow].ty.width())).then_some(wide)
                }
                _ => None,
            },
            (Op::Abs, &[x]) => (wanted == 1).then_some(x),
            (Op::Shl | Op::LShr | Op::AShr, &[x, amount]) => {
                if let Some((source, 0)) = self.shift_pair(id, wanted) {
                    return Some(source);
                }
                let (sign_bits, most) =
                    (self.facts(x).sign_bits(), self.facts(amount).umax.min(width.into()) as u32);
                match value.op {
                    Op::AShr => top(sign_bits),
                    Op::Shl => top(sign_bits.saturating_sub(most)),
                    _ => false,
                }
                .then_some(x)
            }
            (op, &[x, y]) if op.is_lanewise() && function[x].ty == value.ty && op != Op::Gep => {
                let (a, b) = (self.facts(x), self.facts(y));
                if passes(op, wanted, &a, &b) {
                    return Some(x);
                }
                // The lowest bit of a difference is that of the sum.
                let swapped = if op == Op::Sub && wanted == 1 { Op::Add } else { op };
                (swapped.is_commutative() && passes(swapped, wanted, &b, &a)).then_some(y)
            }
            _ => None,
        }
    }

    /// For opposite shifts by constants, whose cleared bits are not read: the source and the net left shift.
    fn shift_pair(&self, id: ValueId, wanted: u128) -> Option<(ValueId, i64)> {
        let function = self.function;
        let width = function[id].ty.width();
        let parts = |id: ValueId| match function[id].operands() {
            &[x, amount] if function[id].op.is_shift() => Some((
                function[id].op,
                x,
                Some(function[amount].as_int()?.saturating_u32()).filter(|&by| by < width)?,
            )),
            _ => None,
        };
        let (outer, middle, second) = parts(id)?;
        let (inner, source, first) = parts(middle)?;
        match (outer, inner) {
            (Op::Shl, Op::Shl) => None,
            (Op::Shl, _) => {
                let is_same = wanted & low_bits(second) & !low_bits(second.saturating_sub(first)) == 0;
                is_same.then_some((source, i64::from(second) - i64::from(first)))
            }
            (_, Op::Shl) => {
                (wanted <= low_bits(width - second)).then_some((source, i64::from(first) - i64::from(second)))
            }
            _ => None,
        }
    }

    /// A replacement for all uses, which together read `wanted`. It reads no bit that `id` does not.
    pub fn reform(&self, id: ValueId, wanted: u128) -> Option<Reform> {
        let function = self.function;
        let (value, &operand) = (&function[id], function[id].operands().first()?);
        if let Some((source, net)) =
            self.shift_pair(id, wanted).filter(|_| function[operand].use_count() == 1)
        {
            let right = if value.op == Op::Shl { function[operand].op } else { Op::LShr };
            let op = if net > 0 { Op::Shl } else { right };
            return Some(Reform { op, operand: source, amount: Some(net.unsigned_abs() as u32) });
        }
        match value.op {
            Op::SExt if wanted <= low_bits(function[operand].ty.width()) => {
                Some(Reform { op: Op::ZExt, operand, amount: None })
            }
            Op::AShr => {
                let amount = function[value.operands()[1]].as_int()?.saturating_u32();
                let kept = low_bits(value.ty.width().checked_sub(amount)?);
                (wanted <= kept).then_some(Reform { op: Op::LShr, operand, amount: Some(amount) })
            }
            _ => None,
        }
    }
}

/// Whether `op` leaves the `wanted` bits of its first operand as they are.
fn passes(op: Op, wanted: u128, a: &Facts, b: &Facts) -> bool {
    let (below, above) = (smear(wanted), upward(wanted) & a.mask());
    let signed_top = |value: i128| value >> wanted.trailing_zeros();
    match op {
        Op::And => wanted & !b.ones & !a.zeros == 0,
        Op::Or => wanted & !b.zeros & !a.ones == 0,
        Op::Xor => wanted & !b.zeros == 0,
        Op::Add => wanted & !b.zeros == 0 && below & !a.zeros & !b.zeros == 0,
        Op::Sub => wanted & !b.zeros == 0 && below & !a.ones & !b.zeros == 0,
        Op::Mul => b.ones & 1 == 1 && (below >> a.zeros.trailing_ones().min(127)) & !b.zeros <= 1,
        Op::URem | Op::SRem => below & !b.zeros == 0,
        Op::UMax => b.umax & above <= a.umin & above,
        Op::UMin => b.umin & above >= a.umax & above,
        Op::SMax => signed_top(b.smax) <= signed_top(a.smin),
        Op::SMin => signed_top(b.smin) >= signed_top(a.smax),
        _ => false,
    }
}
