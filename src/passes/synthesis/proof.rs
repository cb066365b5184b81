//! Decides whether a program refines a region's root.

use super::problem::{self, EDGE_WIDTH, Inputs, Problem};
use super::samples::Sample;
use crate::egraph::plan::Piece;
use crate::ir::Int;
use crate::ir::evaluate::Value;
use crate::ir::semantics::{Algebra, Word};
use crate::verify::Solver;
use crate::verify::logic::{self, Answer, Effort, OUT_OF_WORK, Term, Terms};

const SIMULATION: Effort = Effort { exhaustive: 200_000, sampled: 20_000 };

pub enum Judgement {
    Proved,
    /// Without a sample if only provenance or an annotation shows the fault.
    Refuted(Option<Sample>),
    Undecided,
}

/// The error says how the solver failed. Asking again might give an answer.
pub fn judge(problem: &Problem, program: &[Piece], solver: &Solver) -> Result<Judgement, String> {
    let (region, mut terms) = (problem.region, Terms::default());
    let open = region.items.iter().map(|item| {
        let poison = terms.rare_flag();
        terms.any_word(item.ty.width(), item.ty.is_ptr(), poison)
    });
    let inputs = Inputs { words: open.collect(), edge: terms.variable(EDGE_WIDTH) };
    let (items, matters) = problem.run(&mut terms, &inputs);
    let mut words: Vec<Word<Terms>> = Vec::with_capacity(program.len());
    for piece in program {
        words.push(match piece {
            Piece::Existing(item) => items[*item].clone(),
            Piece::Constant(ty, constant) => {
                let Some(int) = constant.as_int() else { return Ok(Judgement::Undecided) };
                Word {
                    bits: terms.constant(int.clone()),
                    ..terms.any_word(ty.width(), ty.is_ptr(), Term::FALSE)
                }
            }
            Piece::New { op, ty, flags, operands } => {
                let operands: Vec<_> = operands.iter().map(|&operand| words[operand].clone()).collect();
                problem::apply(&mut terms, *op, *flags, *ty, &operands)
            }
        });
    }
    let fails = terms.fails_to_refine(&items[region.root], &words[words.len() - 1]);
    let goal = terms.and(&matters, &fails);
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
