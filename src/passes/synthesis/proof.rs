//! Decides whether a program refines a region's root.

use super::problem::{self, EDGE_WIDTH, Inputs, ItemSet, Problem};
use super::samples::Sample;
use crate::ir::evaluate::Value;
use crate::ir::semantics::{Algebra, Word};
use crate::ir::{Expression, Int, Node};
use crate::verify::Solver;
use crate::verify::logic::{self, Answer, Effort, OUT_OF_WORK, Term, Terms};
use crate::verify::rules::Choices;

const SIMULATION: Effort = Effort { exhaustive: 200_000, sampled: 20_000 };

pub enum Judgement {
    Proved,
    /// Without a sample if only provenance or an annotation shows the fault.
    Refuted(Option<Sample>),
    Undecided,
}

/// The error says how the solver failed. Asking again might give an answer.
pub fn judge(problem: &Problem, program: &Expression, solver: &Solver) -> Result<Judgement, String> {
    let (region, mut terms) = (problem.region, Terms::default());
    let open = region.items.iter().map(|item| {
        let poison = terms.rare_flag();
        terms.any_word(item.ty.width(), item.ty.is_ptr(), poison)
    });
    let inputs = Inputs { words: open.collect(), edge: terms.variable(EDGE_WIDTH) };
    terms.ties_copies = region.items.iter().any(|item| item.ty.is_float());
    let mut choices = Choices::default();
    let (items, matters) = problem.run(&mut terms, &inputs, &mut choices);
    let result = program.fold(|node, operands| match node {
        Node::Input(_, item) => items[*item].clone(),
        Node::Constant(ty, constant) => {
            let word = terms.any_word(
                ty.width(),
                ty.is_ptr(),
                if constant.is_well_defined() { Term::FALSE } else { Term::TRUE },
            );
            Word { bits: constant.as_int().map_or(word.bits, |int| terms.constant(int.clone())), ..word }
        }
        &Node::Apply { op, ty, flags, .. } => {
            problem::apply(&mut terms, op, flags, ty, operands, &mut choices)
        }
    });
    // The program is right if some plan for the choices of the instructions that go gives the root its value.
    let reused =
        program.nodes().filter_map(Node::input).fold(0, |set: ItemSet, item| set | problem.cones[item]);
    let goes = |&id: &usize| {
        let item = &region.items[id];
        item.saving.main > 0 && item.facts.is_none() && !item.operands.is_empty() && reused >> id & 1 == 0
    };
    let going: Vec<usize> = (0..=region.root).filter(goes).collect();
    let is_closed = (0..region.items.len()).all(|id| {
        going.contains(&id) || !region.items[id].operands.iter().any(|operand| going.contains(operand))
    });
    let (mut goal, mut tried) = (matters, 0);
    let nan = problem.ty().format().map(|format| (format, result.bits));
    while let Some(plan) = choices.next_plan(tried, nan) {
        let mut planned = items.clone();
        choices.plan = Some(plan);
        for &id in going.iter().filter(|_| is_closed && terms.ties_copies).collect::<Vec<_>>() {
            choices.is_inner = id != region.root;
            planned[id] = problem::item_word(
                &mut terms,
                &region.items[id],
                &inputs.words[id],
                &inputs.edge,
                &planned,
                &mut choices,
            );
        }
        let fails = terms.fails_to_refine(&planned[region.root], &result);
        (goal, tried) = (terms.and(&goal, &fails), tried + 1);
    }
    match logic::search(&terms, goal, SIMULATION, Some(solver)).map_err(|error| error.to_string())? {
        Answer::Impossible => Ok(Judgement::Proved),
        Answer::Unknown(reason) if reason == OUT_OF_WORK => Ok(Judgement::Undecided),
        Answer::Unknown(reason) => Err(reason),
        Answer::Found(model) => {
            let read = |variable: Term| model.get(&variable).and_then(Int::to_u128).unwrap_or(0);
            let open: Vec<Value> =
                inputs.words.iter().map(|word| (read(word.poison) == 0).then(|| read(word.bits))).collect();
            let sample = Sample::new(problem, &open, read(inputs.edge));
            Ok(Judgement::Refuted(sample.filter(|sample| !sample.agrees(problem, program))))
        }
    }
}
