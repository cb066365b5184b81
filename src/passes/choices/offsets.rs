//! Which base a constant offset is taken from. With `q = p + 400` at hand, `p + 404` is also `q + 4`, which may fit
//! a short instruction and may let `p` die.
//!
//! Both sums wrap alike, so they are equal once neither has flags. The back end would fold `q + 4` back into
//! `p + 404`, unless a `freeze` hides where `q` came from.

use super::{Alternatives, MAX_USERS, View};
use crate::ir::{Flags, Function, Int, Op, ValueId};
use crate::passes::Edit;

/// The offsets that short instructions of common machines reach: a scaled 5-bit field, and a signed byte.
const WINDOWS: [(i128, i128); 2] = [(0, 124), (-128, 127)];

#[derive(Clone, Copy)]
struct Offset {
    id: ValueId,
    base: ValueId,
    bytes: i128,
}

fn as_offset(function: &Function, id: ValueId) -> Option<Offset> {
    let (value, number) = (&function[id], |id: ValueId| function[id].as_int()?.to_i128());
    let [base, steps @ ..] = value.operands() else { return None };
    let bytes = match value.op {
        _ if value.ty.is_vector() || !(2..=64).contains(&value.ty.width()) => return None,
        Op::Add => number(steps[0])?,
        Op::Gep if !steps.is_empty() => {
            let product = |step: &[ValueId]| number(step[0])?.checked_mul(number(step[1])?);
            steps.chunks(2).try_fold(0i128, |sum, step| sum.checked_add(product(step)?))?
        }
        _ => return None,
    };
    let bytes = Int::signed(value.ty.width(), bytes).to_i128()?;
    (function[*base].op != Op::Constant).then_some(Offset { id, base: *base, bytes })
}

/// Computes each of `followers` from `leader`. With `hidden_at`, they read a freeze of it that goes there.
fn rebase(edit: &mut Edit, leader: Offset, hidden_at: Option<ValueId>, followers: &[Offset]) {
    let (op, ty) = (edit[leader.id].op, edit[leader.id].ty);
    edit.keep_flags(leader.id, Flags::empty());
    let base = hidden_at
        .map_or(leader.id, |point| edit.insert_before(point, Op::Freeze, ty, Flags::empty(), &[leader.id]));
    for follower in followers {
        let mut constant =
            |number: i128| edit.constant(ty.with_width(ty.width()), Int::signed(ty.width(), number));
        let operands = [base, constant(follower.bytes - leader.bytes), constant(1)];
        let rebased = match follower.bytes == leader.bytes {
            true => base,
            false => edit.insert_variant(follower.id, op, ty, Flags::empty(), &operands[..op.arity()]),
        };
        edit.replace(follower.id, rebased);
    }
}

pub fn rebasing(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let (function, cfg) = (view.function, view.cfg);
    let Some(own) = as_offset(function, id).filter(|own| function[own.base].use_count() <= MAX_USERS) else {
        return;
    };
    let siblings = view.uses(own.base).into_iter().filter(|&(user, position)| position == 0 && user != id);
    let siblings: Vec<Offset> = siblings.filter_map(|(user, _)| as_offset(function, user)).collect();

    let earlier = siblings.iter().copied().filter(|sibling| cfg.is_available(function, sibling.id, id));
    let latest = earlier.clone().reduce(|a, b| if cfg.is_available(function, a.id, b.id) { b } else { a });
    let closest =
        earlier.min_by_key(|sibling| (sibling.bytes > own.bytes, (own.bytes - sibling.bytes).abs()));
    let closest = closest.filter(|closest| latest.is_none_or(|latest| latest.id != closest.id));
    for (leader, manners) in [(latest, ["latest", "latest-hidden"]), (closest, ["closest", "closest-hidden"])]
    {
        let Some(leader) = leader else { continue };
        for (hidden_at, manner) in [None, view.point_after(leader.id)].into_iter().zip(manners) {
            let variant = 4 + 2 * leader.id.0 + u32::from(hidden_at.is_some());
            alternatives.add(variant, manner, move |edit| rebase(edit, leader, hidden_at, &[own]));
        }
    }

    for (variant, (low, high)) in (0..).zip(WINDOWS) {
        if (low..=high).contains(&own.bytes) {
            continue;
        }
        let is_near = |sibling: &&Offset| {
            (low..=high).contains(&(sibling.bytes - own.bytes)) && !(low..=high).contains(&sibling.bytes)
        };
        let near: Vec<Offset> = siblings.iter().filter(is_near).copied().collect();
        let later: Vec<Offset> =
            near.iter().copied().filter(|each| cfg.is_available(function, id, each.id)).collect();
        let uses: Vec<_> = near.iter().chain([&own]).map(|each| (each.id, 0)).collect();
        if let Some(point) = view.point_before(&uses).filter(|_| later.len() < near.len()) {
            alternatives.add(2 + variant, "all-near", move |edit| {
                let (op, ty, operands) = (edit[id].op, edit[id].ty, edit[id].operands().to_vec());
                let leader =
                    Offset { id: edit.insert_before(point, op, ty, Flags::empty(), &operands), ..own };
                rebase(edit, leader, Some(point), &[near, vec![own]].concat());
            });
        }
        if let Some(point) = view.point_after(id).filter(|_| !later.is_empty()) {
            alternatives.add(variant, "later-near", move |edit| rebase(edit, own, Some(point), &later));
        }
    }
}
