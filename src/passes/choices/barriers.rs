//! A `freeze` as a barrier. It costs no machine instruction, and the back end cannot look through it. So it stops
//! rewrites that do not always pay: strength reduction of a loop, an address that is folded into each of its
//! users, a large constant that is built again in every block.
//!
//! `freeze x` refines `x`, so any use may read it.

use super::{Alternatives, MAX_USERS, Use, View, is_slot};
use crate::ir::{BlockId, Flags, Function, Op, ValueId};
use crate::passes::Edit;

fn freeze_at(point: ValueId, id: ValueId, uses: Vec<Use>) -> impl FnOnce(&mut Edit) {
    move |edit| {
        let frozen = edit.insert_before(point, Op::Freeze, edit[id].ty, Flags::empty(), &[id]);
        uses.into_iter().for_each(|(user, position)| edit.set_operand(user, position, frozen));
    }
}

/// Hides from its users how a value was computed.
pub fn barriers(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let (function, value) = (view.function, &view.function[id]);
    if !value.is_instruction()
        || value.op == Op::Freeze
        || !(value.ty.is_int() || value.ty.is_ptr())
        || is_slot(function, id)
        || !(1..=MAX_USERS).contains(&value.use_count())
    {
        return;
    }
    let mut uses = view.uses(id);
    uses.retain(|&(user, _)| !matches!(function[user].op, Op::Freeze | Op::Assume));
    let Some(point) = view.point_after(id).filter(|_| !uses.is_empty()) else { return };
    let is_remote = |&each: &Use| function[view.point_of(each)].block() != value.block();
    let remote: Vec<Use> = uses.iter().copied().filter(is_remote).collect();
    if !remote.is_empty() && remote.len() < uses.len() {
        alternatives.add(1, "remote-uses", freeze_at(point, id, remote.clone()));
    }
    alternatives.add(0, if remote.is_empty() { "local" } else { "all-uses" }, freeze_at(point, id, uses));
}

/// Whether a register may stand for a constant there, and leave the operation as fast as it was.
pub fn takes_register(function: &Function, (user, position): Use) -> bool {
    match function[user].op {
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Icmp(_) => true,
        Op::UMin | Op::UMax | Op::SMin | Op::SMax | Op::Phi | Op::Return | Op::Opaque => true,
        Op::Select => position > 0,
        Op::Gep | Op::Shl | Op::LShr => position == 0,
        _ => false,
    }
}

/// For each block where the ways to some of the uses part, those that it dominates. None holds all of them.
fn clusters(view: &View, uses: &[Use]) -> Vec<(BlockId, Vec<Use>)> {
    if uses.len() > MAX_USERS as usize {
        return Vec::new();
    }
    let block_of = |each: Use| view.function.block_of(view.point_of(each));
    let mut blocks: Vec<BlockId> = uses.iter().map(|&each| block_of(each)).collect();
    blocks.sort_by_key(|&block| view.cfg.position(block));
    let mut tops: Vec<BlockId> =
        blocks.windows(2).map(|pair| view.cfg.common_dominator(pair[0], pair[1])).collect();
    tops.sort_unstable();
    tops.dedup();
    let cluster = |top: BlockId| {
        let near: Vec<Use> =
            uses.iter().copied().filter(|&each| view.cfg.dominates(top, block_of(each))).collect();
        (near.len() < uses.len()).then_some((top, near))
    };
    tops.into_iter().filter_map(cluster).collect()
}

/// Builds a constant or a global's address once, for all its uses or for those that lie near each other.
pub fn shared_constants(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let (function, value) = (view.function, &view.function[id]);
    let is_plain = match value.op {
        Op::Constant => value.as_int().is_some(),
        op => op == Op::Symbol && value.attributes.noundef,
    };
    if !is_plain || value.ty.is_bool() {
        return;
    }
    let mut uses = view.uses(id);
    uses.retain(|&each| takes_register(function, each));
    for (top, near) in clusters(view, &uses) {
        if let Some(point) = view.point_before(&near) {
            alternatives.add(2 + top.0, "near-uses", freeze_at(point, id, near));
        }
    }
    let moved: Vec<Use> =
        uses.iter().copied().filter(|&(user, _)| !function[user].op.is_lanewise()).collect();
    let has_others = moved.len() < uses.len();
    for (variant, manner, uses) in
        [(0, "all-uses", uses), (1, "copies", if has_others { moved } else { Vec::new() })]
    {
        if let Some(point) =
            view.point_before(&uses).filter(|_| (2..=MAX_USERS as usize).contains(&uses.len()))
        {
            alternatives.add(variant, manner, freeze_at(point, id, uses));
        }
    }
}
