//! Loop variables that move in step, as an index and what is left do in `i += n; left -= n`.
//!
//! Every iteration changes both by one amount, so they stay equally far from their starts, whether or not they wrap. An
//! undef could read differently for the two, so neither a start nor the amount may be one.

use crate::egraph::lower::Condition;
use crate::ir::{BlockId, Cfg, Function, Int, Op, ValueId};
use crate::passes::Editor;

/// A phi that is `start` on entry, and then has `amount` added or taken away.
struct Mover {
    start: ValueId,
    amount: ValueId,
    subtracts: bool,
}

impl Mover {
    fn of(function: &Function, cfg: &Cfg, header: BlockId, phi: ValueId, may_trail: bool) -> Option<Self> {
        let (start, next_id) = cfg.start_and_next(function, phi)?;
        let next = &function[next_id];
        if next.op == Op::Phi && next.block() == Some(header) && may_trail {
            // It takes the last value of a sibling, and so is always one step behind if it starts so.
            let leader =
                Self::of(function, cfg, header, next_id, false).filter(|leader| !leader.subtracts)?;
            let lead = function[leader.start].as_int()?.sub(function[start].as_int()?);
            return (function[leader.amount].as_int() == Some(&lead)).then_some(Self { start, ..leader });
        }
        let amount = match (next.op, next.operands()) {
            (Op::Add | Op::Sub, &[base, amount]) if base == phi => amount,
            (Op::Add, &[amount, base]) if base == phi => amount,
            (Op::Gep, &[base, amount, scale])
                if base == phi && function[scale].as_int().is_some_and(Int::is_one) =>
            {
                amount
            }
            _ => return None,
        };
        let is_plain = !next.ty.is_vector()
            && function[amount].ty.width() == next.ty.width()
            && cfg.is_available(function, start, function.first(header));
        is_plain.then_some(Self { start, amount, subtracts: next.op == Op::Sub })
    }

    /// `None` unless the two move equally far.
    fn is_opposite(&self, function: &Function, other: &Self) -> Option<bool> {
        let signs_differ = self.subtracts != other.subtracts;
        if self.amount == other.amount {
            return Some(signs_differ);
        }
        (function[self.amount].as_int()?.neg() == *function[other.amount].as_int()?).then_some(!signs_differ)
    }
}

/// What the first of `others` that moves with an integer phi says of it.
pub fn condition(editor: &mut Editor, phi: ValueId, others: &[ValueId]) -> Option<Condition> {
    let (function, cfg, header) = (&*editor.function, editor.cfg, editor.function.block_of(phi));
    let own = Mover::of(function, cfg, header, phi, true).filter(|_| function[phi].ty.is_int())?;
    let mut alike = others
        .iter()
        .filter(|&&other| other != phi && function[other].ty.width() == function[phi].ty.width());
    alike.find_map(|&other| {
        let mover = Mover::of(function, cfg, header, other, false)?;
        let is_opposite = own.is_opposite(function, &mover)?;
        let is_settled = |id: ValueId| editor.facts.is_never_undef(function, cfg, id);
        [own.start, own.amount, mover.start].into_iter().all(is_settled).then_some(Condition::Lockstep {
            phi,
            start: own.start,
            other,
            other_start: mover.start,
            is_opposite,
        })
    })
}
