//! What an instruction costs.

use std::iter::Sum;
use std::ops::Add;

use crate::ir::{Function, Op, Type, ValueId};

/// Compared by `main` first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Cost {
    pub main: u32,
    pub tie_break: u32,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            main: self.main.saturating_add(other.main),
            tie_break: self.tie_break.saturating_add(other.tie_break),
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

/// What a cost may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub op: Op,
    pub ty: Type,
    /// The type of the first operand.
    pub operand: Type,
    /// Whether an operand is a constant.
    pub by_constant: bool,
}

impl Operation {
    pub fn of(function: &Function, instruction: ValueId) -> Self {
        let value = &function[instruction];
        let operand = value.operands().first().map_or(value.ty, |&operand| function[operand].ty);
        let by_constant = value.operands().iter().any(|&operand| function[operand].op == Op::Constant);
        Self { op: value.op, ty: value.ty, operand, by_constant }
    }
}

pub trait CostModel: Send + Sync {
    /// Never zero in both parts, or an instruction could be added for nothing.
    fn cost(&self, operation: Operation) -> Cost;

    /// Whether the aim is machine code, where a value that lives longer can cost more than an instruction.
    fn is_of_machine(&self) -> bool {
        false
    }
}

/// One for each instruction, with a rough weight as the tie-break.
#[derive(Clone, Copy, Debug, Default)]
pub struct InstructionCount;

impl CostModel for InstructionCount {
    fn cost(&self, operation: Operation) -> Cost {
        // Logic is the spelling that other passes read.
        let hides_logic = matches!(operation.op, Op::Add | Op::Sub | Op::Shl | Op::LShr | Op::Icmp(_));
        let weight = if hides_logic && operation.operand.is_bool() { 12 } else { operation.op.row().weight };
        // A phi of addresses holds a register, where an offset from another address is free.
        let holds_address = operation.op == Op::Phi && operation.ty.is_ptr();
        Cost { main: 1, tie_break: weight + u32::from(holds_address) }
    }
}
