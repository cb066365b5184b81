//! Asks the rules that keep a mask what else has a value's bits under that mask.

use egg::Id;
use smallvec::SmallVec;

use super::{Match, Outcome, Saturation, Search};
use crate::egraph::graph::Cause;
use crate::egraph::instantiate::instantiate;
use crate::egraph::plan::Plan;
use crate::ir::{Expression, Node};

impl Search<'_> {
    /// For a root `and(value, MASK)`, lists each form that a rule `(and P MASK) => (and FORM MASK)` gives. No result
    /// is merged, so every form is made of what the pattern matched.
    pub fn under_mask(self) -> Outcome {
        let mut saturation = Saturation::new(self);
        saturation.load();
        saturation.settle();
        let root = saturation.root();
        if saturation.graph.conflict().is_some() || saturation.graph[root].constant.is_some() {
            return Outcome::default();
        }
        let reachable = saturation.focus().reachable();
        let matches = saturation.find_matches(&reachable, &[root], 0, |outline| outline.keeps_mask);
        let form = |found: &Match| Some((Plan::of(saturation.form(found)?), Some(Cause::Rule(found.rule))));
        Outcome { forms: matches.iter().filter_map(form).collect(), ..Outcome::default() }
    }
}

impl Saturation<'_> {
    fn form(&mut self, found: &Match) -> Option<Expression> {
        let (region, rule) = (self.input.region, self.input.index.set.rule(found.rule));
        let ([form, mask], own_mask) = (&rule.result.operands[..], region.items[region.root].operands[1])
        else {
            return None;
        };
        let mut class = |term| instantiate(&mut self.graph, region, rule, term, &found.bindings, found.class);
        let (mask, top) = (class(mask)?, class(form)?);
        let operands: SmallVec<[Id; 2]> = form.operands.iter().map(class).collect::<Option<_>>()?;
        if self.graph.find(mask) != self.graph.find(self.classes[own_mask]) {
            return None;
        }
        let Some(op) = form.op() else { return self.input(top).map(Expression::from) };
        let mut expression = Expression::default();
        let operands: SmallVec<[_; 2]> =
            operands.into_iter().map(|id| Some(expression.add(self.input(id)?))).collect::<Option<_>>()?;
        expression.add(Node::plain(op, self.graph[top].ty, &operands));
        Some(expression)
    }

    /// A class as a constant, or as an item under the masked value.
    fn input(&self, id: Id) -> Option<Node> {
        let (region, graph) = (self.input.region, &self.graph);
        match &graph[id].constant {
            Some(constant) => {
                constant.is_well_defined().then(|| Node::Constant(graph[id].ty, constant.clone()))
            }
            None => (0..region.items[region.root].operands[0])
                .find(|&item| graph.find(self.classes[item]) == graph.find(id))
                .map(|item| region.existing(item)),
        }
    }
}
