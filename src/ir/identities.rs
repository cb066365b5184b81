//! The constants that leave a lane as it is, or decide it alone.

use crate::ir::{Int, Op};

/// The second operand that makes `op` return its first, whatever its flags.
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

/// Whether `int` at `position` is the result, unless that is poison or undefined behaviour.
pub fn absorbs(op: Op, position: usize, int: &Int) -> bool {
    (position == 0 || op.is_commutative())
        && match op {
            Op::Mul | Op::And | Op::Shl | Op::LShr | Op::UMin | Op::USubSat => int.is_zero(),
            Op::AShr => int.is_zero() || int.is_ones(),
            Op::Or | Op::UMax | Op::UAddSat => int.is_ones(),
            Op::SMin => *int == Int::signed_min(int.width()),
            Op::SMax => *int == Int::signed_max(int.width()),
            _ => op.is_division() && int.is_zero(),
        }
}

pub fn is_idempotent(op: Op) -> bool {
    matches!(op, Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Constant, Flags, Type};

    #[test]
    fn identities_agree_with_the_semantics() {
        let operations = Op::integral().filter(|op| op.arity() == 2);
        let mut claims = [0; 3];
        for (op, width) in operations.flat_map(|op| [(op, 1), (op, 4)]) {
            let ints = || (0..1 << width).map(|bits| Int::new(width, bits));
            for pair in ints().flat_map(|a| ints().map(move |b| [a.clone(), b])) {
                let constants = pair.clone().map(Constant::from);
                let fold =
                    |flags| Constant::fold(op, flags, Type::int(width), &constants.each_ref()).unwrap();
                for (position, int) in pair.iter().enumerate() {
                    if is_neutral(op, position, int) {
                        assert_eq!(fold(op.allowed_flags()), constants[1 - position], "{op} {pair:?}");
                        claims[0] += 1;
                    }
                    if absorbs(op, position, int) {
                        assert!(
                            fold(Flags::empty()).as_int().is_none_or(|result| result == int),
                            "{op} {pair:?}"
                        );
                        claims[1] += 1;
                    }
                }
                if is_idempotent(op) && pair[0] == pair[1] {
                    assert_eq!(fold(Flags::empty()), constants[0], "{op} {pair:?}");
                    claims[2] += 1;
                }
            }
        }
        assert!(!claims.contains(&0), "{claims:?}");
    }
}
