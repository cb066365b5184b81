//! From a value of a function, at one point, to a region.
//!
//! A search should be small, and should serve again wherever the same code recurs. So it gets a region, which holds a
//! few instructions, the conditions about them and their facts, and no reference to the function. `gather` chooses
//! these, and `items` writes them out.
//!
//! Whatever a region leaves out becomes a leaf, which may be any value that fits its facts. A smaller region can
//! therefore only lose a fold.

mod conditions;
mod exact;
mod gather;
mod induction;
mod items;
mod joins;
mod masked;
mod neighbours;

pub use conditions::{Compare, Condition, Conditions};
pub use exact::{Crossings, OpenedAccess, is_regrouped};
pub use gather::{dying_values, may_lose_its_uses};
pub use items::{Lowered, nots, saving};
pub use masked::Masked;
pub use neighbours::{Grouping, groupings, leaves};

use super::{CostModel, Limits};
use crate::analysis::ValueFacts;
use crate::ir::{Cfg, FloatOp, Function, Int, Op, ValueId};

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
    /// A value that may be undef, and is taken for a `freeze` of it.
    pub frozen: Option<ValueId>,
}

/// What the root of a region stands for.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// The site's root.
    Value,
    /// The same, with the operand at this position as a phi. Each edge into the block of the region's phis either pins
    /// that operand down, so that it is neither poison nor undef, or passes it on.
    ValueOnEdges(usize, &'a [Option<Int>]),
    /// The negation of the site's root, which these users are to take in its place.
    Negation(&'a [ValueId]),
    /// A compare that the function does not hold. The site gives only the point.
    Question(Compare),
}

impl Lowering<'_> {
    /// `None` if splitting would make the region too large, or if it lacks the phis that the subject speaks of.
    pub fn lower(mut self, subject: Subject) -> Option<Lowered> {
        let question = if let Subject::Question(question) = subject { Some(question) } else { None };
        let gathered = gather::gather(&self, question);
        items::build(&mut self, &gathered, subject)
    }
}

/// What an e-graph calls an instruction that a region looks into.
pub fn lanewise_op(function: &Function, id: ValueId) -> Op {
    let (value, operand) = (&function[id], &function[function[id].operands()[0]]);
    let cast = |op: FloatOp| Op::float(op).typed(value.ty, operand.ty);
    match (value.op, operand.op) {
        (Op::ExtractValue(field), Op::WithOverflow(checked)) => checked.field(field),
        (Op::BitCast, _) if value.ty.lanes != operand.ty.lanes => Op::BitCast,
        (Op::BitCast, _) if value.ty.is_int() && operand.ty.is_float() => cast(FloatOp::ToBits),
        (Op::BitCast, _) if value.ty.is_float() && operand.ty.is_int() => cast(FloatOp::FromBits),
        (op, _) => op,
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
        (Op::BitCast, operands) if lanewise_op(function, id) != Op::BitCast => operands,
        (op, operands) if op.is_lanewise() => operands,
        _ => &[],
    }
}
