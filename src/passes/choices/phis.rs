//! The width and order of phis. A narrow phi is extended again after each join, and the order of phis is the
//! order of the copies on each edge.

use super::{Alternatives, MAX_USERS, View};
use crate::hash::HashMap;
use crate::ir::{Flags, Function, Op, Operands, Type, ValueId};
use crate::passes::Edit;

/// How many phis that feed one another are widened together.
const MAX_WEB: usize = 16;
/// The width that C promotes to, and that every machine handles well.
const INT_WIDTH: u32 = 32;

/// The phis that `first` is joined with, if it has the least id of them.
fn web(function: &Function, first: ValueId) -> Option<Vec<ValueId>> {
    let (mut web, mut next) = (vec![first], 0);
    while let Some(&phi) = web.get(next) {
        next += 1;
        if phi < first || web.len() > MAX_WEB || function[phi].use_count() > MAX_USERS {
            return None;
        }
        for other in function.users(phi).chain(function[phi].operands().iter().copied()) {
            if function[other].op == Op::Phi && !web.contains(&other) {
                web.push(other);
            }
        }
    }
    Some(web)
}

/// Extends each value that enters the web, and truncates where one leaves it.
fn widen(edit: &mut Edit, web: &[ValueId], extension: Op, wide: Type) {
    let mut widened: HashMap<ValueId, ValueId> = HashMap::default();
    for &phi in web {
        widened.insert(phi, edit.insert_variant(phi, Op::Phi, wide, Flags::empty(), &[]));
    }
    let mut on_edge = HashMap::default();
    for &phi in web {
        let edges =
            edit[edit.block_of(phi)].predecessors.clone().into_iter().zip(edit[phi].operands().to_vec());
        let arm =
            |(from, narrow): (_, ValueId)| match (widened.get(&narrow), edit[narrow].constant().cloned()) {
                (Some(&wide_phi), _) => wide_phi,
                (_, Some(constant)) => {
                    let extend = |int: &crate::ir::Int| {
                        if extension == Op::SExt { int.sext(wide.width()) } else { int.resize(wide.width()) }
                    };
                    edit.constant(
                        wide,
                        constant.completed(crate::ir::Int::zero(edit[narrow].ty.width())).map(extend),
                    )
                }
                _ => *on_edge.entry((from, narrow)).or_insert_with(|| {
                    edit.insert_before(edit.terminator(from), extension, wide, Flags::empty(), &[narrow])
                }),
            };
        let arms: Operands = edges.map(arm).collect();
        edit.set_operands(widened[&phi], &arms);
    }
    for &phi in web {
        let is_extension = |&user: &ValueId| edit[user].op == extension && edit[user].ty == wide;
        for user in edit.users(phi).filter(is_extension).collect::<Vec<_>>() {
            edit.replace(user, widened[&phi]);
        }
        if let Some(point) =
            edit.insertion_point(edit.block_of(widened[&phi])).filter(|_| !edit[phi].is_erased())
        {
            let narrow = edit.insert_before(point, Op::Trunc, edit[phi].ty, Flags::empty(), &[widened[&phi]]);
            edit.replace(phi, narrow);
        }
    }
}

pub fn widths(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let (function, ty) = (view.function, view.function[id].ty);
    if function[id].op != Op::Phi || !ty.is_int() || ty.is_vector() {
        return;
    }
    let has_room = |&phi: &ValueId| {
        let block = function.block_of(phi);
        let mut edges = function[block].predecessors.iter().zip(function[phi].operands());
        function.insertion_point(block).is_some()
            && edges.all(|(&from, &arm)| {
                let end = function.terminator(from);
                view.cfg.is_reachable(from) && view.is_open(end) && view.cfg.is_available(function, arm, end)
            })
    };
    let Some(web) = web(function, id).filter(|web| web.iter().all(has_room)) else { return };
    for (variant, extension, manner) in [(0, Op::ZExt, "zext"), (1, Op::SExt, "sext")] {
        let mut users = web.iter().flat_map(|&phi| function.users(phi));
        let wanted = users.find(|&user| function[user].op == extension).map(|user| function[user].ty);
        let Some(wide) = wanted.or((ty.width() < INT_WIDTH).then_some(Type::int(INT_WIDTH))) else {
            continue;
        };
        let web = web.clone();
        alternatives.add(variant, manner, move |edit| widen(edit, &web, extension, wide));
    }
}

pub fn order(view: &View, id: ValueId, alternatives: &mut Alternatives) {
    let function = view.function;
    let Some(previous) = function[id].previous().filter(|_| function[id].op == Op::Phi) else { return };
    let first = function.first(function.block_of(id));
    alternatives.add(0, "first", move |edit| edit.move_before(id, first));
    if previous != first {
        alternatives.add(1, "step", move |edit| edit.move_before(id, previous));
    }
}
