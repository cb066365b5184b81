//! Where an instruction sits. At `-Os` the back end keeps much of the order that it is given, and the order
//! decides how many values are alive at once.
//!
//! Arithmetic may go wherever its operands and users allow: its flags only make poison, and its users see the same
//! value as before. A division does not move up past a branch or a call. A load or store passes only arithmetic
//! and the accesses that LLVM's alias analyses call independent, and a store stays in its block.

use std::iter::successors;

use super::{Alternatives, MAX_USERS, Use, View};
use crate::ir::{BlockId, Flags, Function, Op, Operands, Role, ValueId};
use crate::passes::Edit;
use crate::passes::numbering::Shape;

/// How many instructions a move looks past.
const MAX_DISTANCE: usize = 100;
/// How many instructions move together.
const MAX_TREE: usize = 8;

fn role(function: &Function, id: ValueId) -> Role {
    function[id].attributes.role
}

fn is_access(function: &Function, id: ValueId) -> bool {
    matches!(role(function, id), Role::Load | Role::Store)
}

fn is_arithmetic(function: &Function, id: ValueId) -> bool {
    (function[id].op.is_pure() && function[id].op != Op::Phi)
        || matches!(role(function, id), Role::Arithmetic | Role::CommutativeArithmetic)
}

/// Whether it may run where it did not. A freeze that ran again could give another value.
fn is_speculatable(function: &Function, id: ValueId) -> bool {
    is_arithmetic(function, id) && !function[id].op.is_division() && function[id].op != Op::Freeze
}

/// Whether two neighbours may change places, if neither uses the other.
fn may_pass(function: &Function, moved: ValueId, other: ValueId) -> bool {
    if is_access(function, moved) {
        is_arithmetic(function, other)
            || function[other].op == Op::Assume
            || [moved, other].iter().all(|&id| role(function, id) == Role::Load)
            || function.commuting_accesses.contains(&[moved.min(other), moved.max(other)])
    } else {
        !(function[moved].op.is_division() && function[other].attributes.may_not_return)
    }
}

/// The arithmetic of its block that only `root` needs, in order, and then `root`.
fn tree(function: &Function, root: ValueId) -> Vec<ValueId> {
    let mut members = vec![root];
    for next in 0..MAX_TREE {
        let Some(&id) = members.get(next) else { break };
        let is_own = |&&operand: &&ValueId| {
            function[operand].use_count() == 1
                && function[operand].block() == function[root].block()
                && is_speculatable(function, operand)
        };
        members.extend(function[id].operands().iter().filter(is_own));
    }
    members.sort_by(|&a, &b| function.comes_before(b, a).cmp(&function.comes_before(a, b)));
    members
}

fn move_all(members: Vec<ValueId>, point: ValueId) -> impl FnOnce(&mut Edit) {
    move |edit| members.into_iter().for_each(|member| edit.move_before(member, point))
}

fn is_in_place(function: &Function, members: &[ValueId], point: ValueId) -> bool {
    members
        .iter()
        .zip(members[1..].iter().chain([&point]))
        .all(|(&id, &next)| function[id].next() == Some(next))
}

/// The first instruction from `start` on that `id` cannot pass, or else `goal`. Both are in one block.
fn first_obstacle(function: &Function, id: ValueId, start: ValueId, goal: ValueId) -> ValueId {
    let path = successors(Some(start), |&each| function[each].next()).take(MAX_DISTANCE);
    let mut path = path.skip_while(|&each| function[each].op == Op::Phi);
    path.find(|&each| each == goal || !may_pass(function, id, each)).unwrap_or(start)
}

/// How far towards `goal` a load or store gets. A load may enter a block that only its own leads to.
fn reach_of_access(view: &View, id: ValueId, goal: ValueId) -> Option<ValueId> {
    let function = view.function;
    let mut blocks: Vec<BlockId> =
        successors(Some(function.block_of(goal)), |&block| view.cfg.immediate_dominator(block))
            .take_while(|&block| block != function.block_of(id))
            .collect();
    let mut start = function[id].next()?;
    loop {
        let end = if blocks.is_empty() { goal } else { function.terminator(function.block_of(start)) };
        let reached = first_obstacle(function, id, start, end);
        let goes_on = reached == end && matches!(function[end].op, Op::Branch | Op::Switch);
        match blocks.pop().filter(|&next| goes_on && function[next].predecessors.len() == 1) {
            Some(next) => start = function.insertion_point(next)?,
            None => return Some(reached),
        }
    }
}

/// Moves an instruction down, to just before its first user or as near as it can get.
pub fn sinking(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let function = view.function;
    let Some(home) = function[id].block().filter(|_| function[id].use_count() <= MAX_USERS) else { return };
    let goal = match role(function, id) {
        Role::Store => Some(function.terminator(home)),
        _ => view.point_before(&view.uses(id)),
    };
    let point = match goal {
        Some(goal) if is_access(function, id) => reach_of_access(view, id, goal),
        Some(goal) if function[id].op == Op::Freeze => {
            Some(goal).filter(|&goal| function.block_of(goal) == home)
        }
        goal => goal.filter(|_| is_arithmetic(function, id)),
    };
    let Some(point) = point else { return };
    let (members, is_local) = (tree(function, id), function.block_of(point) == home);
    if !is_in_place(function, &[id], point) {
        alternatives.add(0, if is_local { "down" } else { "out" }, move_all(vec![id], point));
    }
    if members.len() > 1 && !is_in_place(function, &members, point) {
        alternatives.add(
            1,
            if is_local { "tree-down" } else { "tree-out" },
            move_all(members.clone(), point),
        );
    }
    // Past one neighbour that matters, as the far end may be too far.
    let path = successors(function[id].next(), |&each| function[each].next()).take(MAX_DISTANCE);
    let neighbour = path.take_while(|&each| each != point).find(|&each| function[each].op == Op::Opaque);
    let beyond = neighbour.and_then(|neighbour| function[neighbour].next());
    if let Some(beyond) = beyond.filter(|&beyond| beyond != point) {
        alternatives.add(2, "step", move_all(members, beyond));
    }
}

/// The instructions above `members` that all of them can pass, nearest first.
fn way_up(view: &View, members: &[ValueId]) -> Vec<ValueId> {
    let (function, root) = (view.function, members[members.len() - 1]);
    let is_passed = |&other: &ValueId| {
        view.is_open(other)
            && role(function, other) != Role::Slot
            && may_pass(function, root, other)
            && !members.iter().any(|&member| function[member].operands().contains(&other))
    };
    let path = successors(function[root].previous(), |&each| function[each].previous());
    path.take(MAX_DISTANCE).filter(|other| !members.contains(other)).take_while(is_passed).collect()
}

/// Moves an instruction up: within its block, to a dominator, or to where it can serve its copies too.
pub fn hoisting(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let (function, cfg) = (view.function, view.cfg);
    if !is_arithmetic(function, id) && !is_access(function, id) {
        return;
    }
    let (home, members) = (function.block_of(id), tree(function, id));
    // A member that already stands above the goal would move down, past nothing that uses it.
    let way = way_up(view, &members);
    let neighbour = way.iter().copied().find(|&each| function[each].op == Op::Opaque);
    if let Some(&top) = way.last() {
        alternatives.add(0, "up", move_all(members.clone(), top));
        if let Some(neighbour) = neighbour.filter(|&neighbour| neighbour != top) {
            alternatives.add(1, "step", move_all(members.clone(), neighbour));
        }
    }
    if !is_speculatable(function, id) {
        return;
    }
    let reaches = |members: &[ValueId], point: ValueId| {
        let mut operands = members.iter().flat_map(|&member| function[member].operands());
        view.is_open(point)
            && operands
                .all(|&operand| members.contains(&operand) || cfg.is_available(function, operand, point))
    };
    let end_of = |block: BlockId| {
        // A compare stays next to its branch.
        let last = function.terminator(block);
        let test = function[last].previous().filter(|&test| function[last].operands().first() == Some(&test));
        test.filter(|&test| matches!(function[test].op, Op::Icmp(_)) && reaches(&members, test))
            .unwrap_or(last)
    };
    let above = cfg.immediate_dominator(home);
    let outside = cfg.innermost_loop(home).and_then(|header| cfg.immediate_dominator(header));
    for (variant, manner, block) in
        [(2, "dominator", above), (3, "loop", outside.filter(|_| outside != above))]
    {
        if let Some(point) = block.map(end_of).filter(|&point| reaches(&members, point)) {
            alternatives.add(variant, manner, move_all(members.clone(), point));
        }
    }
    let copies = copies(view, id);
    let uses: Vec<Use> = copies.iter().map(|&copy| (copy, 0)).collect();
    let point = view.point_before(&uses).filter(|point| !copies.contains(point) && reaches(&[id], *point));
    if let Some(point) = point {
        alternatives.add(4, "copies", move |edit| edit.hoist(&copies, point));
    }
}

/// The instructions that compute what `id` does, if it is the first of them.
fn copies(view: &View, id: ValueId) -> Vec<ValueId> {
    let function = view.function;
    let varying = function[id].operands().iter().filter(|&&operand| function[operand].op != Op::Constant);
    let rarest = varying.min_by_key(|&&operand| function[operand].use_count());
    let rarest = rarest.filter(|&&operand| function[operand].use_count() <= MAX_USERS);
    let (Some(&operand), shape @ Some(_)) = (rarest, Shape::of(function, id)) else { return Vec::new() };
    let users = view.uses(operand).into_iter().map(|(user, _)| user);
    let mut copies: Vec<ValueId> = users
        .filter(|&user| function[user].op == function[id].op && Shape::of(function, user) == shape)
        .collect();
    copies.dedup();
    if copies.first() == Some(&id) { copies } else { Vec::new() }
}

/// Computes a value again in a block that uses it, so that it need not stay alive until there.
pub fn recomputing(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let function = view.function;
    let value = &function[id];
    if !value.op.is_lanewise()
        || value.op.is_division()
        || value.has_latitude()
        || !(2..=MAX_USERS).contains(&value.use_count())
    {
        return;
    }
    let mut uses = view.uses(id);
    let block_of = |each: Use| function.block_of(view.point_of(each));
    uses.retain(|&each| block_of(each) != function.block_of(id));
    uses.sort_by_key(|&each| block_of(each));
    let by_block = uses.chunk_by(|&a, &b| block_of(a) == block_of(b));
    let copies: Vec<(ValueId, Vec<Use>)> =
        by_block.filter_map(|uses| Some((view.point_before(uses)?, uses.to_vec()))).collect();
    let recompute = move |copies: Vec<(ValueId, Vec<Use>)>| {
        move |edit: &mut Edit| {
            let (op, ty, operands) = (edit[id].op, edit[id].ty, Operands::from_slice(edit[id].operands()));
            for (point, uses) in copies {
                let copy = edit.insert_before(point, op, ty, edit[id].flags - Flags::ANNOTATED, &operands);
                edit.inherit_profile(copy, edit[id].notes().profile);
                uses.into_iter().for_each(|(user, position)| edit.set_operand(user, position, copy));
            }
        }
    };
    for copy in copies.iter().take(MAX_TREE) {
        alternatives.add(function.block_of(copy.0).0, "once", recompute(vec![copy.clone()]));
    }
    if copies.len() > 1 {
        alternatives.add(u32::MAX, "everywhere", recompute(copies));
    }
}
