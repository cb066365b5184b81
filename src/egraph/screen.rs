//! Dismisses a region on the evidence of sample inputs, before any e-graph is built.
//!
//! Where only the root could die, a win is a constant, an existing value, a lighter operation or a
//! new flag. A few inputs usually rule out all of them.

use super::extract::cost_of;
use super::plan::worthwhile_flags;
use super::region::{Content, ItemId, Region};
use super::samples::{Goal, Sampler};
use super::{CostModel, Limits};
use crate::analysis::Facts;
use crate::ir::evaluate::{Instruction, Value};
use crate::ir::{Flags, Op};

/// Inputs evaluated for one region.
const MAX_WORK: usize = 64;
const COUNTEREXAMPLE_DRAWS: usize = 4;

/// Something that might equal the root.
#[derive(Clone, Copy)]
enum Rival {
    Constant(Option<u128>),
    Existing(ItemId),
    New(Instruction, [ItemId; 2]),
}

impl Rival {
    /// Poison rules out no existing value, which could shed its flags.
    fn survives(&mut self, values: &[Value], root: u128) -> bool {
        match self {
            Self::Constant(constant) => *constant.get_or_insert(root) == root,
            Self::Existing(item) => values[*item].is_none_or(|bits| bits == root),
            Self::New(instruction, operands) => {
                let operands = operands.map(|operand| values[operand]);
                operands.contains(&None) || instruction.run(&operands[..instruction.op.arity()]) == Some(root)
            }
        }
    }
}

/// `None` for a root that has too many lighter forms to try.
fn rivals(region: &Region, model: &dyn CostModel) -> Option<Vec<Rival>> {
    use Op::*;
    let (items, root) = (&region.items, &region.items[region.root]);
    let Content::Apply(op, flags) = root.content else { return None };
    let operand = items[root.operands[0]].ty;
    let is_constant = |id: ItemId| matches!(items[id].content, Content::Constant { .. });
    let alike: &[Op] = match op {
        // As an addition it may exist already, but it would lose `nuw`.
        Sub if is_constant(root.operands[1]) && !flags.contains(Flags::NUW) => return None,
        Add | Sub | And | Or | Xor | Shl | LShr | AShr | Icmp(_) if operand == root.ty => {
            &[And, Or, Xor, LShr]
        }
        SExt => &[ZExt],
        // It may be an offset from another phi, which comes later.
        Phi if root.ty.is_ptr()
            && items[region.root + 1..].iter().any(|item| matches!(item.content, Content::Apply(Phi, _))) =>
        {
            return None;
        }
        Icmp(_) | Trunc | ZExt | PtrToInt | IntToPtr | Gep | Phi => &[],
        _ => return None,
    };
    let cost = |op: Op| cost_of(model, op, root.ty, operand, false);
    let mut rivals = vec![Rival::Constant(None)];
    for (id, item) in items.iter().enumerate() {
        if id == region.root || item.places.0 == 0 || is_constant(id) {
            continue;
        }
        let casts: &[Op] = match item.ty.width().cmp(&root.ty.width()) {
            _ if item.ty == root.ty => &[],
            _ if !item.ty.is_int() || !root.ty.is_int() || root.ty.is_bool() => continue,
            _ if op.is_cast() && root.operands[0] == id => continue,
            std::cmp::Ordering::Less => &[ZExt, SExt],
            _ => &[Trunc],
        };
        rivals.extend(casts.is_empty().then_some(Rival::Existing(id)));
        rivals.extend(
            casts.iter().map(|&cast| Rival::New(Instruction::plain(cast, root.ty, item.ty), [id; 2])),
        );
    }
    let operands = [root.operands[0], root.operands[root.operands.len() - 1]];
    let plain = |op: Op| Instruction::plain(op, root.ty, operand);
    rivals.extend(
        alike.iter().filter(|&&other| cost(other) < cost(op)).map(|&op| Rival::New(plain(op), operands)),
    );
    if region.covers_all_uses && op != Gep {
        let missing = (worthwhile_flags(op) - flags).iter();
        rivals.extend(missing.map(|flags: Flags| Rival::New(Instruction { flags, ..plain(op) }, operands)));
    }
    Some(rivals)
}

/// What is likeliest to tell a rival from the root.
fn goal(region: &Region, sampler: &mut Sampler, rival: Rival, turn: usize) -> Option<Goal> {
    match rival {
        Rival::Constant(constant) => {
            Some((region.root, constant? ^ 1 << (turn as u32 / 2 % region.items[region.root].ty.width())))
        }
        Rival::Existing(_) => (turn % 2 == 1).then(|| (region.root, sampler.any_bits(region.root))),
        Rival::New(_, operands) => {
            let is_constant = |id: ItemId| matches!(region.items[id].content, Content::Constant { .. });
            let side = if is_constant(operands[turn / 4 % 2]) { 1 - turn / 4 % 2 } else { turn / 4 % 2 };
            let item = &region.items[operands[side]];
            let facts = item.facts.unwrap_or(Facts::unknown(item.ty.width()));
            Some((
                operands[side],
                [facts.umax, facts.smax as u128, facts.smin as u128, facts.umin][turn % 4] & facts.mask(),
            ))
        }
    }
}

/// A sample makes one choice of NaN, and so could not rule a rival out.
fn has_floats(region: &Region) -> bool {
    region.items.iter().any(|item| item.ty.is_float())
}

pub fn is_hopeless(region: &Region, limits: &Limits, model: &dyn CostModel) -> bool {
    let operations = region.items.iter().filter(|item| matches!(item.content, Content::Apply(..))).count();
    if region.removable_count() > 1 || has_floats(region) || operations > limits.screened_operations {
        return false;
    }
    let Some((mut rivals, mut sampler)) = rivals(region, model).zip(Sampler::new(region)) else {
        return false;
    };
    for turn in 0.. {
        let Some(&rival) = rivals.last() else { return true };
        if sampler.work >= MAX_WORK {
            break;
        }
        let goal = goal(region, &mut sampler, rival, turn);
        if let Some(values) = sampler.draw(goal) {
            let root = values[region.root].unwrap_or_default();
            rivals.retain_mut(|rival| rival.survives(values, root));
        }
    }
    false
}

/// Whether some input meets the region's assumptions and makes its root false.
pub fn can_be_false(region: &Region) -> bool {
    let Some(mut sampler) = Sampler::new(region).filter(|_| !has_floats(region)) else { return false };
    (0..COUNTEREXAMPLE_DRAWS)
        .any(|_| sampler.draw(Some((region.root, 0))).is_some_and(|values| values[region.root] == Some(0)))
}

/// Whether some input meets the region's assumptions. If so, a conflict is some rule's fault.
pub fn assumptions_can_hold(region: &Region) -> bool {
    let is_plain = region.items.iter().all(|item| item.ty.is_int() && !item.ty.is_vector());
    let sampler = Sampler::new(region).filter(|_| is_plain);
    sampler.is_some_and(|mut sampler| (0..MAX_WORK).any(|_| sampler.draw(None).is_some()))
}
