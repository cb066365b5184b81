//! A variable in place of a constant that it is known to equal. After `if (x == 0)`, LLVM writes `return 0` for
//! `return x`, although `x` may be in the right register already.
//!
//! A branch on poison or undef is undefined behaviour, so past the branch the variable is exactly that constant.
//! Pointers are left out, since equal addresses may differ in provenance.

use std::iter::successors;

use super::barriers::takes_register;
use super::{Alternatives, View};
use crate::ir::{BlockId, Function, Op, Pred, ValueId};

/// How many dominators are searched for a test.
const MAX_DEPTH: usize = 6;
const MAX_EDGES: usize = 64;

/// The variable that equals `constant` on an edge.
fn equal_on_edge(function: &Function, from: BlockId, to: BlockId, constant: ValueId) -> Option<ValueId> {
    let (last, successors) = (&function[function.terminator(from)], &function[from].successors);
    let mut edges = (0..successors.len().min(MAX_EDGES)).filter(|&edge| successors[edge] == to);
    let (Some(edge), None, true) = (edges.next(), edges.next(), successors.len() <= MAX_EDGES) else {
        return None;
    };
    let tested = *last.operands().first()?;
    let variable = match (last.op, function[tested].op, function[tested].operands()) {
        (Op::Switch, ..) if edge > 0 && last.operands()[edge] == constant => tested,
        (Op::Branch, Op::Icmp(pred), &[variable, other])
            if other == constant && pred == [Pred::Eq, Pred::Ne][edge] =>
        {
            variable
        }
        _ => return None,
    };
    Some(variable).filter(|&variable| function[variable].op != Op::Constant)
}

pub fn known_values(view: &View, user: ValueId, alternatives: &mut Alternatives) {
    let function = view.function;
    for (position, &constant) in function[user].operands().iter().enumerate().take(MAX_EDGES) {
        if function[constant].as_int().is_none()
            || !function[constant].ty.is_int()
            || !takes_register(function, (user, position))
        {
            continue;
        }
        let (home, from) = (function.block_of(user), function.block_of(view.point_of((user, position))));
        let is_phi = function[user].op == Op::Phi;
        let above = successors(Some(from), |&block| view.cfg.immediate_dominator(block)).take(MAX_DEPTH);
        let entries = above.filter_map(|block| match function[block].predecessors[..] {
            [only] if view.cfg.is_reachable(block) => Some((only, block)),
            _ => None,
        });
        let mut edges = is_phi.then_some((from, home)).into_iter().chain(entries);
        let Some(variable) = edges.find_map(|(from, to)| equal_on_edge(function, from, to, constant)) else {
            continue;
        };
        // Two edges from one block must bring one value.
        let is_same_edge =
            |&other: &usize| other == position || (is_phi && function[home].predecessors[other] == from);
        let positions: Vec<usize> = (0..function[user].operands().len()).filter(is_same_edge).collect();
        alternatives.add(position as u32, "tested", move |edit| {
            positions.into_iter().for_each(|position| edit.set_operand(user, position, variable));
        });
    }
}
