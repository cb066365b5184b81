//! Where a plan may place a division.

use super::Commit;
use crate::ir::{Cfg, Function, NodeId, Op, ValueId};

const MAX_FACTOR_DEPTH: usize = 3;

impl Commit<'_> {
    /// A division must not trap even where the region's assumptions fail. So its divisor is a harmless
    /// constant, or one that a division before it has already survived.
    pub(super) fn is_safe_division(
        &self,
        function: &Function,
        cfg: &Cfg,
        op: Op,
        operands: &[NodeId],
        point: ValueId,
    ) -> bool {
        let is_signed = |op: Op| matches!(op, Op::SDiv | Op::SRem);
        if let Some(divisor) = self.plan.form[operands[1]].constant() {
            return divisor.all(|divisor| !(divisor.is_zero() || (is_signed(op) && divisor.is_ones())));
        }
        let Some(divisor) = self.existing(operands[1]) else { return false };
        self.lowered.values.iter().flatten().any(|&old| {
            let (old_op, old_operands) = (function[old].op, function[old].operands());
            let has_run = || old == point || cfg.is_available(function, old, point);
            old_op.is_division()
                && has_run()
                && match is_signed(op) {
                    true => {
                        is_signed(old_op)
                            && surviving_arm(function, old_operands[1]).contains(&divisor)
                            && self.existing(operands[0]) == Some(old_operands[0])
                    }
                    false => is_factor(function, divisor, old_operands[1], MAX_FACTOR_DEPTH),
                }
        })
    }
}

/// A value that is not zero, and the arm that it must equal if it is a select with a zero arm.
fn surviving_arm(function: &Function, nonzero: ValueId) -> [ValueId; 2] {
    let is_zero = |arm: ValueId| function[arm].as_int().is_some_and(|int| int.is_zero());
    match (function[nonzero].op, function[nonzero].operands()) {
        (Op::Select, &[_, zero, arm] | &[_, arm, zero]) if is_zero(zero) => [nonzero, arm],
        _ => [nonzero; 2],
    }
}

/// Whether `product` would be zero or poison if `factor` were.
fn is_factor(function: &Function, factor: ValueId, product: ValueId, depth: usize) -> bool {
    let operands = function[product].operands();
    let factors = match function[product].op {
        _ if depth == 0 => &[],
        Op::Mul | Op::And | Op::UMin => operands,
        Op::ZExt | Op::SExt | Op::Trunc | Op::Shl | Op::LShr | Op::AShr | Op::UDiv => &operands[..1],
        _ => &[],
    };
    surviving_arm(function, product).contains(&factor)
        || factors.iter().any(|&inner| is_factor(function, factor, inner, depth - 1))
}
