//! Simpler values that agree with a value on the bits that are read of it.
//!
//! Two values agree on the bits of a mask if their `and`s with it are equal. So the rules that keep a mask say
//! which do, and their proofs show that the new value is poison no more often than the old.

use smallvec::SmallVec;

use super::reads::Reader;
use crate::analysis::Facts;
use crate::egraph::graph::Cause;
use crate::egraph::lower::Masked;
use crate::egraph::{CostModel, InstructionCount, Limits, Operation, Search};
use crate::ir::{Expression, Node, ValueId};

/// What a rule offers in a value's place.
pub struct Form {
    /// An input's number is that of a value.
    pub expression: Expression,
    pub rule: usize,
}

impl Form {
    pub fn value(node: &Node) -> Option<ValueId> {
        node.input().map(|number| ValueId(number as u32))
    }

    pub fn top(&self) -> &Node {
        &self.expression[self.expression.root()]
    }
}

impl Reader<'_> {
    fn forms(&mut self, id: ValueId, wanted: u128, with_facts: bool) -> SmallVec<[Form; 1]> {
        let (function, engine) = (self.function, self.engine);
        let facts = |id: ValueId| {
            with_facts.then(|| self.facts(id)).filter(|facts| *facts != Facts::unknown(facts.width))
        };
        let Some(Masked { region, values }) = Masked::lower(function, &engine.index, id, wanted, facts)
        else {
            return SmallVec::new();
        };
        let (region, limits) = (&region, &Limits::MASKED);
        let search = Search { region, index: &engine.index, limits, model: &InstructionCount, watcher: None };
        let (outcome, _) = engine.memo.outcome(region, limits, || search.under_mask());
        let renumber = |node: &mut Node| {
            if let Node::Input(_, item) = node {
                *item = values[*item].expect("an item under the value").index();
            }
        };
        let forms = outcome.forms.into_iter().filter_map(|(plan, cause)| match cause? {
            Cause::Rule(rule) => Some(Form { expression: plan.form.map(renumber), rule }),
            _ => None,
        });
        forms.collect()
    }

    /// An operand of `id`, or of its operand, that has the same `wanted` bits, and the rule that says so.
    pub fn bypass(&mut self, id: ValueId, wanted: u128) -> Option<(ValueId, usize)> {
        self.forms(id, wanted, true).iter().find_map(|form| Some((Form::value(form.top())?, form.rule)))
    }

    /// A lighter instruction for all uses, which together read `wanted`. It rests on no fact, so it needs no bit
    /// that `id` does not.
    pub fn reform(&mut self, id: ValueId, wanted: u128) -> Option<Form> {
        let function = self.function;
        let cost = |id: ValueId| InstructionCount.cost(Operation::of(function, id));
        self.forms(id, wanted, false).into_iter().find(|form| {
            let Node::Apply { op, ty, ref operands, .. } = *form.top() else { return false };
            let (operand, by_constant) = (form.expression[operands[0]].ty(), operands.len() > 1);
            let dies = |operand: &ValueId| {
                function[*operand].op.is_pure()
                    && function[*operand].use_count() == 1
                    && form.expression.nodes().all(|node| Form::value(node) != Some(*operand))
            };
            let saving = function[id].operands().iter().copied().filter(dies).chain([id]).map(cost).sum();
            InstructionCount.cost(Operation { op, ty, operand, by_constant }) < saving
        })
    }
}
