//! From a value of a function, at one point, to a region.

mod conditions;
mod gather;
mod induction;
mod items;
mod joins;

pub use conditions::{Condition, Conditions};
pub use gather::{dying_values, may_lose_its_uses};
pub use items::{Lowered, saving};

use super::{CostModel, Limits};
use crate::analysis::ValueFacts;
use crate::ir::{Cfg, Function, Op, ValueId};

/// What to optimize: a value for all its uses, or for one.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub root: ValueId,
    /// New instructions go just before this one, and the conditions are those that hold there.
    pub point: ValueId,
    /// The user and operand position, if the result serves one use only.
    pub only_use: Option<(ValueId, usize)>,
}

pub struct Lowering<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub facts: &'a mut ValueFacts,
    pub conditions: &'a Conditions,
    pub limits: &'a Limits,
    pub model: &'a dyn CostModel,
    pub site: Site,
    /// Values that may be undef, each reading of which becomes a leaf of its own.
    pub split: &'a [ValueId],
}

impl Lowering<'_> {
    /// `None` if splitting would make the region too large.
    pub fn lower(mut self) -> Option<Lowered> {
        let gathered = gather::gather(&self);
        items::build(&mut self, &gathered)
    }
}

/// The operands of a value that a region can look into, and nothing for any other. Phis are apart.
pub fn lanewise_operands(function: &Function, id: ValueId) -> &[ValueId] {
    let value = &function[id];
    match (value.op, value.operands()) {
        (Op::ExtractValue(_), &[pair])
            if matches!(function[pair].op, Op::WithOverflow(_)) && function[pair].flags.is_empty() =>
        {
            function[pair].operands()
        }
        // Which step an index belongs to must be plain, and a GEP without steps is no operation.
        (Op::Gep, operands)
            if operands.len() < 3
                || operands.iter().any(|&each| function[each].ty.width() > value.ty.width()) =>
        {
            &[]
        }
        (op, operands) if op.is_lanewise() => operands,
        _ => &[],
    }
}
