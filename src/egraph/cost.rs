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
        use Op::*;
        let weight = match operation.op {
            // Logic is the spelling that other passes read.
            Add | Sub | Shl | LShr | Icmp(_) if operation.operand.is_bool() => 12,
            ExtractValue(_) | BitCast | Freeze => 1,
            Trunc | ZExt | PtrToInt | IntToPtr => 6,
            SExt => 7,
            And | Or | Xor | Add | Shl | LShr | Icmp(_) | Gep | Phi => 8,
            Sub | AShr => 9,
            UMin | UMax | SMin | SMax | Abs | Select | ExtractElement | InsertElement | Shuffle => 11,
            Bswap | Fshl | Fshr | UAddSat | USubSat | Ctlz | Cttz | Ctpop | WithOverflow(_)
            | Overflows(_) => 13,
            Mul | UCmp | SCmp | SAddSat | SSubSat | BitReverse => 16,
            UDiv | URem => 60,
            SDiv | SRem => 64,
            Assume | Branch | Switch | Return | Opaque | Argument | Constant | Symbol => 8,
        };
        Cost { main: 1, tie_break: weight }
    }
}
