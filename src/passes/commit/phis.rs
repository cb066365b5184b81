//! Which new phis a plan may make.

use super::Commit;
use crate::ir::{Function, Node, NodeId, Op};

impl Commit<'_> {
    /// Whether an address would take from a new phi what a back end folds into an access: a constant offset, or the
    /// place of a global or stack slot.
    pub(super) fn hides_address_mode(&self, function: &Function) -> bool {
        let form = &self.plan.form;
        let arms = |id: NodeId| Some(form[id].operands()).filter(|_| form[id].op() == Some(Op::Phi));
        let is_fixed = |&arm: &NodeId| {
            self.existing(arm)
                .is_none_or(|id| function[id].op != Op::Argument && function[id].operands().is_empty())
        };
        form.nodes().filter(|node| node.op() == Some(Op::Gep)).map(Node::operands).any(|operands| {
            arms(operands[0]).is_some_and(|arms| arms.iter().all(is_fixed))
                || arms(operands[1])
                    .is_some_and(|arms| arms.iter().any(|&arm| form[arm].constant().is_some()))
        })
    }
}
