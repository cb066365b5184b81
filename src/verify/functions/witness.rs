//! From inputs at which a duty fails to a counterexample, if the model is exact enough to call it one.

use super::Verdict;
use super::pair::{self, Pair};
use super::trace::{Duty, Failure, Question, Trace};
use super::values::NodeId;
use crate::hash::HashSet;
use crate::ir::{BlockId, Function, Op, Scalar, Type, ValueId};
use crate::verify::logic::{Model, Term};

pub struct Witness<'a> {
    pub pair: Pair<'a>,
    pub trace: &'a Trace,
    pub question: &'a Question,
    pub model: &'a Model,
}

/// An opaque instruction that may do nothing but give its result, such as a load.
fn is_quiet(function: &Function, id: ValueId) -> bool {
    let value = &function[id];
    value.op == Op::Opaque && value.ty != Type::VOID && !value.attributes.may_not_return
}

/// Arithmetic on aggregates, or on floats in a way that is not modelled. Its result is not arbitrary.
fn has_unknown_meaning(function: &Function, id: ValueId) -> bool {
    let value = &function[id];
    let is_unmodelled =
        |&operand: &ValueId| matches!(function[operand].ty.scalar, Scalar::Other(_) | Scalar::Float(_));
    is_quiet(function, id) && value.operands().iter().any(is_unmodelled)
}

impl Witness<'_> {
    fn holds(&self, term: Term) -> bool {
        self.trace.values.terms.value(term, self.model).is_one()
    }

    pub fn verdict(&self) -> Verdict {
        let failure = self.question.failures.iter().find(|failure| self.holds(failure.happens));
        let Some(failure) = failure else {
            return Verdict::Undecided("the solver's counterexample is none".to_owned());
        };
        let [before, after] = self.pair.map(|subject| &subject.function);
        let relevant = self.trace.values.terms.variables(&[failure.happens]);
        let matters = |node: NodeId| {
            let mut variables =
                self.trace.values[node].lanes.iter().flat_map(|word| [word.bits, word.poison]);
            variables.any(|variable| relevant.binary_search(&variable).is_ok())
        };
        let duty = &self.trace.duties[failure.duty];
        if matches!(duty.what, Duty::StayTogether) && is_quiet(after, duty.place) {
            return Verdict::Undecided(
                "a load or another opaque instruction runs on different paths".to_owned(),
            );
        }
        let rests_on_unknown = has_unknown_meaning(after, duty.place)
            || self.trace.inputs.iter().any(|&(id, node)| has_unknown_meaning(before, id) && matters(node))
            || self.trace.expressions.iter().any(|&node| matters(node));
        if self.trace.is_approximate || rests_on_unknown {
            return Verdict::Undecided(
                "it rests on something that is not modelled, such as fast math, an aggregate, a constant expression or a promise about memory".to_owned(),
            );
        }
        // It may be what makes the difference right.
        if let Some(annotation) = pair::first_annotation(self.pair[0]) {
            return Verdict::Undecided(annotation);
        }
        let globals =
            self.trace.symbols.values().filter(|&&node| self.trace.values[node].ty.is_ptr() && matters(node));
        let mut addresses = HashSet::default();
        let address =
            |&node: &NodeId| self.trace.values.terms.value(self.trace.values[node].lanes[0].bits, self.model);
        if !globals.map(address).all(|address| addresses.insert(address)) {
            return Verdict::Undecided("it rests on whether two globals can have one address".to_owned());
        }
        let inputs =
            self.trace.inputs.iter().filter(|&&(id, node)| before[id].op == Op::Argument || matters(node));
        let lines = inputs.map(|&(id, node)| self.input(id, node)).chain(self.difference(failure));
        Verdict::Refuted(lines.collect::<Vec<_>>().join("\n"))
    }

    fn input(&self, id: ValueId, node: NodeId) -> String {
        let (terms, node) = (&self.trace.values.terms, &self.trace.values[node]);
        let lanes = node.lanes.iter().zip(node.undef_lanes()).map(|(word, undef)| {
            if self.holds(undef) && !self.holds(word.poison) {
                "undef".to_owned()
            } else {
                terms.show(word, node.ty, self.model)
            }
        });
        format!("{} {} = {}", node.ty, self.pair[0].function.operand_text(id), bracket(lanes.collect()))
    }

    fn difference(&self, failure: &Failure) -> Vec<String> {
        let (after, duty, values) =
            (&self.pair[1].function, &self.trace.duties[failure.duty], &self.trace.values);
        let place = match after[duty.place].block() {
            Some(BlockId(block)) => format!("`{}` in block {block}", after.instruction_text(duty.place)),
            None => format!("`{}`", after.operand_text(duty.place)),
        };
        let mut lines = vec![match duty.what {
            Duty::Refine(_) => format!("an operand of {place} does not refine the original"),
            Duty::Avoid(_) => format!("{place} has undefined behaviour, and the original has none"),
            Duty::StayTogether => format!("only one version passes {place}"),
        }];
        if let (Duty::Refine([old, _]), Some(compared)) = (duty.what, &failure.compared) {
            let note = if matches!(values[old].ty.scalar, Scalar::Other(_)) { "value number " } else { "" };
            for (label, seen) in ["before:", "after: "].iter().zip(compared) {
                let uses = seen.chunks(values[old].lanes.len());
                let uses = uses.map(|lanes| {
                    bracket(
                        lanes
                            .iter()
                            .map(|word| values.terms.show(word, values[old].ty, self.model))
                            .collect(),
                    )
                });
                lines.push(format!("{label} {note}{}", uses.collect::<Vec<_>>().join(", then ")));
            }
        }
        lines
    }
}

fn bracket(lanes: Vec<String>) -> String {
    if lanes.len() == 1 { lanes.concat() } else { format!("<{}>", lanes.join(", ")) }
}
