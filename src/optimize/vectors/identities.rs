//! The constants that leave a lane as it is, or decide it alone.

use crate::ir::{Int, Op};

/// The second operand that makes `op` return its first.
pub fn neutral(op: Op, width: u32) -> Option<Int> {
    match op {
        Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::UMax => {
            Some(Int::zero(width))
        }
        Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat => Some(Int::zero(width)),
        // In one bit, 1 is -1, and overflows.
        Op::Mul | Op::UDiv | Op::SDiv if width > 1 => Some(Int::new(width, 1)),
        Op::And | Op::UMin => Some(Int::ones(width)),
        Op::SMin => Some(Int::signed_max(width)),
        Op::SMax => Some(Int::signed_min(width)),
        _ => None,
    }
}

pub fn is_neutral(op: Op, position: usize, int: &Int) -> bool {
    (position == 1 || op.is_commutative()) && neutral(op, int.width()).as_ref() == Some(int)
}

/// Whether `int` at `position` is the result, or the result is poison.
pub fn absorbs(op: Op, position: usize, int: &Int) -> bool {
    match op {
        Op::And | Op::Mul | Op::UMin => int.is_zero(),
        Op::Or | Op::UMax | Op::UAddSat => int.is_ones(),
        _ => position == 0 && int.is_zero() && (op.is_shift() || op.is_division()),
    }
}
