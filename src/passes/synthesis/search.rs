//! Proposes programs and learns from their counterexamples, until one is proved or the work is spent.

use super::enumerate::{Enumeration, MAX_SAMPLES};
use super::problem::Problem;
use super::proof::{Judgement, judge};
use super::samples;
use crate::egraph::CostModel;
use crate::hash::HashSet;
use crate::ir::Expression;
use crate::verify::Solver;

/// Candidates tried for one region.
const MAX_CANDIDATES: usize = 300_000;
/// Questions about one region that the samples could not answer.
const MAX_PROOFS: usize = 16;
/// How many of those the solver may give up on.
const MAX_UNDECIDED: usize = 2;
/// Inputs drawn. Those that the enumeration does not start with check its candidates.
pub const ATTEMPTS: usize = 192;
const FIRST_SAMPLES: usize = 20;

/// The error says how the solver failed.
pub fn synthesize(
    problem: &Problem,
    model: &dyn CostModel,
    solver: &Solver,
) -> Result<Option<Expression>, String> {
    let mut samples = samples::draw(problem, ATTEMPTS);
    let spare = samples.split_off(samples.len().min(FIRST_SAMPLES));
    let (mut rejected, mut work, mut proofs, mut undecided) = (HashSet::default(), MAX_CANDIDATES, 0, 0);
    while samples.len() <= MAX_SAMPLES {
        let candidates = Enumeration::new(problem, model, &samples, &rejected, &mut work).candidates();
        if candidates.is_empty() {
            break;
        }
        for program in candidates {
            if !samples.iter().all(|sample| sample.agrees(problem, &program)) {
                rejected.insert(program);
                continue;
            }
            let judgement = match spare.iter().find(|sample| !sample.agrees(problem, &program)) {
                Some(sample) => Judgement::Refuted(Some(sample.clone())),
                None if proofs == MAX_PROOFS || undecided == MAX_UNDECIDED => return Ok(None),
                None => {
                    proofs += 1;
                    judge(problem, &program, solver)?
                }
            };
            match judgement {
                Judgement::Proved => return Ok(Some(program)),
                // It has caught one near miss, so it is the likeliest to catch the next.
                Judgement::Refuted(Some(sample)) => samples.insert(0, sample),
                Judgement::Refuted(None) => {}
                Judgement::Undecided => undecided += 1,
            }
            rejected.insert(program);
        }
    }
    Ok(None)
}
