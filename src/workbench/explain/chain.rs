//! The steps from a region's root to what replaced it.

use serde::Serialize;

use super::proof;
use super::record::{Reason, Record, Use};
use super::sources::{facts_text, flags_text};
use super::survey::{Replay, Visit};
use super::terms::{TermId, Terms};
use crate::egraph::Cost;
use crate::egraph::greedy::{self, Rewriter};
use crate::ir::Constant;
use crate::rules::{Kind, Rule};

#[derive(Serialize)]
pub struct ChainStep {
    /// A rule, or a step of the engine.
    pub name: String,
    /// Where the rule is written. `None` for the engine.
    pub location: Option<String>,
    /// The equality is used from right to left.
    pub reversed: bool,
    pub before: String,
    pub after: String,
    pub cost_before: Cost,
    pub cost_after: Cost,
    pub uphill: bool,
    /// The rule's guards, and the flags that its pattern asks for.
    pub guards: Vec<String>,
    /// What those, or the engine, saw.
    pub facts: Vec<String>,
}

fn conditions(rule: &Rule) -> impl Iterator<Item = String> {
    rule.guard_texts.iter().cloned().chain(wanted_flags(rule))
}

pub fn wanted_flags(rule: &Rule) -> impl Iterator<Item = String> {
    rule.pattern.walk().filter_map(|term| match term.kind {
        Kind::Apply(op, flags) if !flags.is_empty() => Some(format!("{op} is {}", flags_text(flags))),
        _ => None,
    })
}

fn step(replay: &Replay, terms: &Terms, reason: &Reason, wholes: [TermId; 2]) -> ChainStep {
    let [before, after] = wholes.map(|term| terms.text(term));
    let [cost_before, cost_after] = wholes.map(|term| terms.cost(term, &*replay.settings.cost));
    let (name, location, guards, facts) = match reason {
        Reason::Engine(name) => (name.to_string(), None, Vec::new(), Vec::new()),
        Reason::Rule(used) => {
            let rule = &replay.settings.rules.rules()[used.rule];
            let guards = Vec::from_iter(conditions(rule));
            let facts = if guards.is_empty() { Vec::new() } else { used.bindings(rule, terms) };
            (rule.name.clone(), Some(rule.location.to_string()), guards, facts)
        }
    };
    let uphill = cost_after > cost_before;
    ChainStep {
        name,
        location,
        reversed: false,
        before,
        after,
        cost_before,
        cost_after,
        uphill,
        guards,
        facts,
    }
}

/// The steps of a saturation that replaced its root. `None` if they are more than the limit.
pub fn saturated(replay: &Replay, visit: &Visit, record: &mut Record) -> Option<Vec<ChainStep>> {
    let mut before = record.terms.root();
    let Some(best) = record.best else {
        let poison = record.terms.constant(visit.region.items[visit.region.root].ty, &Constant::POISON);
        return Some(vec![step(replay, &record.terms, &Reason::Engine("facts"), [before, poison])]);
    };
    let mut steps = Vec::new();
    for hop in proof::hops(record, best)? {
        let (equation, terms) = (&record.equations[hop.equation], &record.terms);
        let mut step = step(replay, terms, &equation.reason, [before, hop.whole]);
        step.reversed = hop.is_reversed && step.location.is_some();
        if matches!(equation.reason, Reason::Engine("facts")) {
            let known = |&operand: &TermId| {
                let finding = record.findings.iter().find(|finding| finding.term == operand)?;
                Some(format!("{} is {}", terms.text(operand), facts_text(&finding.facts)?))
            };
            let operands = terms.all[equation.sides[0]].operands().iter();
            step.facts = operands.filter(|&&operand| !terms.is_constant(operand)).filter_map(known).collect();
        }
        steps.push(step);
        before = hop.whole;
    }
    Some(steps)
}

/// The steps that greedy rewriting took, up to the first form that it saw twice.
pub fn greedy(replay: &Replay, visit: &Visit) -> Vec<ChainStep> {
    let mut rewriter = Rewriter::new(replay.search(&visit.region, &visit.limits));
    let (mut terms, start) = (Terms::new(visit), rewriter.root());
    let run = greedy::run(&mut rewriter, |_| true);
    terms.catch_up(rewriter.graph(), &[]);
    terms.adopt(rewriter.classes());
    let (mut before, mut steps) = (terms.of_node(start), Vec::new());
    if before != terms.root() {
        let name = if terms.all[before].operands().is_empty() { "facts" } else { "normal-form" };
        steps.push(step(replay, &terms, &Reason::Engine(name), [terms.root(), before]));
    }
    for rewrite in run.rewrites {
        let rule = (rewrite.rule, &replay.settings.rules.rules()[rewrite.rule]);
        let reason = Reason::Rule(Use::new(rule, &rewrite.bindings, rewriter.graph(), &mut terms, &[]));
        steps.push(step(replay, &terms, &reason, [before, terms.of_node(rewrite.form)]));
        before = terms.of_node(rewrite.form);
    }
    steps
}
