//! Checks an edited function before it is written, since LLVM cannot undo a bad edit.

use super::kinds;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Cfg, Flags, Function, Op, Scalar, Type, ValueId};

/// Names the first instruction that LLVM's verifier would refuse, if there is one.
pub fn check(function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    for block in function.blocks() {
        let mut past_phis = false;
        for id in function.instructions(block) {
            let value = &function[id];
            let fault = if past_phis && (value.op == Op::Phi || value.attributes.is_pad) {
                Some("comes too late in its block")
            } else if !is_well_typed(function, id) {
                Some("has operands or flags of the wrong kind")
            } else if !operands_are_available(function, &cfg, id) {
                Some("uses a value that does not reach it")
            } else {
                None
            };
            if let Some(fault) = fault {
                return Err(format!("`{}` {fault}", function.instruction_text(id)));
            }
            past_phis |= value.op != Op::Phi;
        }
    }
    Ok(())
}

fn operands_are_available(function: &Function, cfg: &Cfg, id: ValueId) -> bool {
    let (block, operands) = (function.block_of(id), function[id].operands());
    if function[id].op != Op::Phi {
        let reaches = |&operand: &ValueId| match cfg.is_reachable(block) {
            true => cfg.is_available(function, operand, id) || is_terminator(function, operand),
            false => !function[operand].is_erased(),
        };
        return operands.iter().all(reaches);
    }
    let mut on_edge = HashMap::default();
    function[block].predecessors.iter().zip(operands).all(|(&from, &operand)| {
        let end = function.terminator(from);
        let reaches = !cfg.is_reachable(from)
            || cfg.is_available(function, operand, end)
            || is_terminator(function, operand);
        reaches && !function[operand].is_erased() && *on_edge.entry(from).or_insert(operand) == operand
    })
}

/// The result of an `invoke` or `callbr` reaches more uses than `Cfg::is_available` admits.
fn is_terminator(function: &Function, id: ValueId) -> bool {
    function[id].block().is_some_and(|block| function.terminator(block) == id)
}

fn is_well_typed(function: &Function, id: ValueId) -> bool {
    let value = &function[id];
    let (op, ty, operands) = (value.op, value.ty, value.operands());
    if op == Op::Opaque {
        return true;
    }
    let types: smallvec::SmallVec<[Type; 4]> = operands.iter().map(|&operand| function[operand].ty).collect();
    let is_like = |other: Type| other.is_int() && other.lanes == ty.lanes;
    let fits = match (op, &types[..]) {
        (Op::Phi, _) => {
            types.len() == function[function.block_of(id)].predecessors.len()
                && types.iter().all(|&each| each == ty)
        }
        (Op::Gep, &[base, ref steps @ ..]) => {
            let is_step = |step: &[Type]| matches!(*step, [index, scale] if is_like(index) && scale == ty.with_width(ty.width()));
            base == ty && ty.is_ptr() && steps.chunks(2).all(is_step)
        }
        (Op::WithOverflow(_), &[a, b]) => a == b && is_like(a) && ty.scalar == Scalar::Checked(a.width()),
        (Op::ExtractValue(field), &[a]) => {
            matches!(a.scalar, Scalar::Checked(width) if ty == a.with_width(if field == 0 { width } else { 1 }))
        }
        (Op::Freeze, &[a]) => a == ty,
        (Op::BitCast, &[a]) => {
            let bits = |ty: Type| ty.width() as usize * ty.lane_count();
            a.is_ptr() == ty.is_ptr() && (bits(a) == bits(ty) || bits(a) == 0 || bits(ty) == 0)
        }
        (Op::Reduce(_), &[a]) => a.is_vector() && a.is_int() && a.element() == ty,
        (Op::ExtractElement, &[a, at]) => a.is_vector() && a.element() == ty && at == Type::int(at.width()),
        (Op::InsertElement, &[a, b, at]) => {
            a == ty && a.is_vector() && b == a.element() && at == Type::int(at.width())
        }
        (Op::Shuffle, &[a, b, mask]) => {
            let in_range =
                |lane: &crate::ir::Lane| lane.as_int().is_none_or(|int| int.saturating_u32() / 2 < a.lanes);
            let is_mask =
                function[operands[2]].constant().is_some_and(|mask| mask.stored_lanes().iter().all(in_range));
            a == b
                && a.is_vector()
                && a.scalar == ty.scalar
                && ty.is_vector()
                && mask == ty.with_width(32)
                && is_mask
        }
        (Op::Assume | Op::Branch, &[condition]) => condition == Type::BOOL,
        (Op::Branch, []) | (Op::Return, _) => true,
        (Op::Switch, &[condition, ..]) => {
            let cases: HashSet<_> =
                operands[1..].iter().filter_map(|&case| function[case].as_int()).collect();
            types.iter().all(|&each| each == Type::int(condition.width()))
                && cases.len() + 1 == operands.len()
                && operands.len() == function[function.block_of(id)].successors.len()
        }
        _ => {
            let has_lanes = |(position, each): (usize, &Type)| {
                each.lanes == ty.lanes || (op == Op::Select && position == 0 && !each.is_vector())
            };
            op.typing().is_some_and(|typing| typing.admits(ty, &types))
                && types.iter().enumerate().all(has_lanes)
                && op == op.typed(ty, types[0])
        }
    };
    let is_moved_number = matches!(op, Op::Select | Op::Phi) && (ty.is_int() || ty.is_ptr());
    let allowed = if is_moved_number { Flags::empty() } else { op.allowed_flags() };
    fits && kinds::kind_of(op).is_some() && (allowed | Flags::ANNOTATED).contains(value.flags)
}
