//! The cost of a whole function.

use crate::egraph::{CostModel, Operation};
use crate::ir::{Function, Op, ValueId};

/// Terminators are free, and a switch case costs 1, as in `Function::size`.
pub fn function_cost(model: &dyn CostModel, function: &Function) -> u64 {
    let cost = |id: ValueId| -> u64 {
        let (value, operands) = (&function[id], function[id].operands());
        if id == function.terminator(function.block_of(id)) {
            return if value.op == Op::Switch { operands.len() as u64 - 1 } else { 0 };
        }
        model.cost(Operation::of(function, id)).main.into()
    };
    function.all_instructions().map(cost).sum()
}
