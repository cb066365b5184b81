//! Operations that cross lanes: shuffles, inserts, extracts, bitcasts and reductions.
//!
//! For each root, a planner traces where its lanes come from, builds candidates, and takes the
//! cheapest if it adds fewer instructions than it lets die.

mod assemble;
mod gather;
mod indexed;
mod lanewise;
mod reductions;
mod term;
mod trace;

use crate::passes::worklist::News;
use term::Planner;
pub use trace::same_lanes;

use super::{Editor, Step, demand};
use crate::ir::{Constant, Expression, Function, Node, Op, Reduction, ValueId};

/// Longer vectors are left alone.
const MAX_LANES: u32 = 256;
/// How many lane-wise operations under a root may be rebuilt.
const MAX_DEPTH: u32 = 4;

pub fn run(editor: &mut Editor, news: &News) {
    let roots = news.instructions_where(|id| is_root(&editor.function, id));
    // This comes first, because a shuffle that goes takes with it the news that a lane is unread.
    if !roots.is_empty() {
        demand::trim_lanes(editor, news);
    }
    for root in roots {
        if editor.function[root].is_erased() {
            continue;
        }
        // A back end knows better how its target reduces.
        let may_reduce = !editor.spares_registers();
        let plan = Planner::new(&editor.function, editor.cfg, &mut editor.facts, root).plan(may_reduce);
        if let Some(plan) = plan {
            editor.edit(Step::Vectors, root, |edit| {
                let new = term::build(&plan, edit, root);
                edit.replace(root, new);
            });
        }
    }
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
        op if op.is_crossing() => true,
        op if Reduction::by(op).is_some()
            && operands().any(|operand| matches!(operand.op, Op::ExtractElement | Op::Reduce(_))) =>
        {
            true
        }
        op if op.is_lanewise() && value.ty.is_vector() => operands().any(|operand| {
            operand.op.is_crossing() || matches!(operand.constant(), Some(Constant::Lanes(_)))
        }),
        Op::Trunc => operands().any(|operand| {
            if operand.op.is_shift() { &function[operand.operands()[0]] } else { operand }.op.is_crossing()
        }),
        Op::Or | Op::Xor => operands().any(|operand| operand.op == Op::BitCast),
        _ => false,
    };
    is_interesting && value.ty.lanes <= MAX_LANES && operands().all(|operand| operand.ty.lanes <= MAX_LANES)
}

impl Planner<'_> {
    fn plan(&mut self, may_reduce: bool) -> Option<Expression> {
        let (function, root) = (self.function, &self.function[self.root]);
        let is_variable = |index: ValueId| function[index].op != Op::Constant;
        let special = match (root.op, root.operands()) {
            (Op::ExtractElement, &[vector, index]) if is_variable(index) => {
                self.lane_at_index(vector, index, MAX_DEPTH)
            }
            (Op::InsertElement, &[vector, scalar, index]) => {
                self.insert_at_index(vector, scalar, index, MAX_DEPTH)
            }
            (op, _) if op.is_lanewise() && root.ty.is_vector() => self.sink_shuffles(),
            _ => None,
        };
        // The shuffles under a lane-wise root have had their own turn.
        let depth = if root.op.is_lanewise() { 1 } else { MAX_DEPTH };
        let gathered = self.gather(self.tracer.lanes(self.root), root.ty, depth);
        let reduced = may_reduce.then(|| self.regroup_reduction()).flatten();
        let best = self.cheapest([special, gathered, reduced])?;
        let (before, after, best) = (self.cost(self.old(self.root)), self.cost(best), self.expression(best));
        (after < before || (after == before && self.extracts_earlier(&best))).then_some(best)
    }

    /// Whether a plan replaces an extract by scalar work on earlier vectors, which rules can then see.
    fn extracts_earlier(&self, plan: &Expression) -> bool {
        let root = &self.function[self.root];
        let is_earlier = |node: &Node| match node {
            Node::Apply { ty, .. } => !ty.is_vector(),
            leaf => [self.root, root.operands()[0]].iter().all(|&same| self.get(self.old(same)) != *leaf),
        };
        root.op == Op::ExtractElement && plan.nodes().all(is_earlier)
    }
}
