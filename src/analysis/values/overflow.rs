//! Signed products that overflow whenever they run, as those of a random number generator do.

use super::{MAX_DEPTH, Query};
use crate::analysis::Facts;
use crate::analysis::backward::backward_by_the_letter;
use crate::ir::{Flags, Op, ValueId};

/// How many operations under a product are asked for a value that fits.
const MAX_OPERATIONS: u32 = 3;

impl Query<'_> {
    pub(super) fn always_overflows(&mut self, id: ValueId) -> bool {
        let value = self.function.get(id);
        value.op == Op::Mul
            && value.flags.contains(Flags::NSW)
            && !self.may_satisfy(id, Facts::unknown(value.ty.width()), MAX_OPERATIONS)
    }

    /// False if the value is poison or fails `wanted` whatever its operands hold.
    fn may_satisfy(&mut self, id: ValueId, wanted: Facts, operations: u32) -> bool {
        let value = self.function.get(id);
        if operations == 0 || !matches!(value.op, Op::Add | Op::Sub | Op::Mul) {
            return true;
        }
        let mut operands = self.of_operands(id, MAX_DEPTH);
        backward_by_the_letter(value.op, value.flags, &wanted, &mut operands)
            && (value.operands().iter().zip(operands))
                .all(|(&operand, wanted)| self.may_satisfy(operand, wanted, operations - 1))
    }
}
