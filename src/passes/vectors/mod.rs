//! Operations that cross lanes: shuffles, inserts, extracts, bitcasts and reductions.
//!
//! For each root, a planner traces where its lanes come from, builds candidates, and takes the
//! cheapest if it adds fewer instructions than it lets die.

mod assemble;
mod casts;
mod gather;
mod indexed;
mod lanewise;
mod masks;
mod reductions;
mod term;
mod trace;

use term::{Planner, Term};
pub use trace::same_lanes;

use super::{Editor, Step, demand};
use crate::ir::{Constant, Function, Op, Reduction, ValueId};

/// Longer vectors are left alone.
const MAX_LANES: u32 = 256;
/// How many lane-wise operations under a root may be rebuilt.
const MAX_DEPTH: u32 = 4;

pub fn run(editor: &mut Editor) {
    let function = &*editor.function;
    let instructions = editor.cfg.instructions(function);
    let roots: Vec<ValueId> = instructions.filter(|&id| is_root(function, id)).collect();
    // This comes first, because a shuffle that goes takes with it the news that a lane is unread.
    if !roots.is_empty() {
        demand::trim_lanes(editor);
    }
    for root in roots {
        if editor.function[root].is_erased() {
            continue;
        }
        // A back end knows better how its target reduces.
        let may_reduce = !editor.spares_registers();
        let plan = Planner::new(&editor.function, editor.cfg, &mut editor.facts, root).plan(may_reduce);
        if let Some(term) = plan {
            editor.edit(Step::Vectors, root, |edit| {
                let new = term.build(edit, root, &mut Vec::new());
                edit.replace(root, new);
            });
        }
    }
}

fn crosses_lanes(op: Op) -> bool {
    matches!(op, Op::Shuffle | Op::InsertElement | Op::ExtractElement | Op::BitCast | Op::Reduce(_))
}

fn is_root(function: &Function, id: ValueId) -> bool {
    let value = &function[id];
    let operands = || value.operands().iter().map(|&operand| &function[operand]);
    let is_interesting = match value.op {
        // A chain of inserts is planned once, from its end.
        Op::InsertElement if value.use_count() == 1 => {
            let has_fixed_lane = |id: ValueId| function[function[id].operands()[2]].op == Op::Constant;
            let continues = |user: ValueId| function[user].op == Op::InsertElement && has_fixed_lane(user);
            !has_fixed_lane(id) || !function.users(id).all(continues)
        }
        op if crosses_lanes(op) => true,
        op if Reduction::by(op).is_some()
            && operands().any(|operand| matches!(operand.op, Op::ExtractElement | Op::Reduce(_))) =>
        {
            true
        }
        Op::Or | Op::Xor if operands().all(|operand| operand.op == Op::And) => {
            operands().flat_map(|half| half.operands()).any(|&mask| function[mask].op == Op::BitCast)
        }
        op if op.is_lanewise() && value.ty.is_vector() => operands().any(|operand| {
            crosses_lanes(operand.op) || matches!(operand.constant(), Some(Constant::Lanes(_)))
        }),
        Op::Trunc => operands().any(|operand| {
            crosses_lanes(if operand.op.is_shift() { function[operand.operands()[0]].op } else { operand.op })
        }),
        Op::And | Op::Or | Op::Xor | Op::Select | Op::Icmp(_) => {
            operands().any(|operand| operand.op == Op::BitCast)
        }
        _ => false,
    };
    is_interesting && value.ty.lanes <= MAX_LANES && operands().all(|operand| operand.ty.lanes <= MAX_LANES)
}

impl Planner<'_> {
    fn plan(&mut self, may_reduce: bool) -> Option<Term> {
        let (function, root) = (self.function, &self.function[self.root]);
        let is_variable = |index: ValueId| function[index].op != Op::Constant;
        let special = match (root.op, root.operands()) {
            (Op::BitCast, &[source]) => self.recast(source, root.ty, MAX_DEPTH),
            (Op::ExtractElement, &[vector, index]) if is_variable(index) => {
                self.lane_at_index(vector, index, MAX_DEPTH)
            }
            (Op::InsertElement, &[vector, scalar, index]) => {
                self.insert_at_index(vector, scalar, index, MAX_DEPTH)
            }
            (op, _) if op.is_lanewise() => {
                let sunk = if root.ty.is_vector() { self.sink_shuffles() } else { self.compare_all_lanes() };
                let blend = self.blend_by_mask();
                self.cheapest([sunk, self.sink_bitcasts(), blend])
            }
            _ => None,
        };
        // The shuffles under a lane-wise root have had their own turn.
        let depth = if root.op.is_lanewise() { 1 } else { MAX_DEPTH };
        let gathered = self.gather(self.tracer.lanes(self.root), root.ty, depth);
        let reduced = may_reduce.then(|| self.regroup_reduction()).flatten();
        let best = self.cheapest([special, gathered, reduced])?;
        let (before, after) = (self.cost(&Term::Old(self.root)), self.cost(&best));
        (after < before || (after == before && self.extracts_earlier(&best))).then_some(best)
    }

    /// Whether `term` replaces an extract by scalar work on earlier vectors, which rules can then see.
    fn extracts_earlier(&self, term: &Term) -> bool {
        let root = &self.function[self.root];
        if root.op != Op::ExtractElement {
            return false;
        }
        let (same, mut is_earlier) = ([Term::Old(self.root), self.old(root.operands()[0])], true);
        term.walk(|term| {
            is_earlier &= !same.contains(term) && !matches!(term, Term::New(node) if node.ty.is_vector());
        });
        is_earlier
    }
}
