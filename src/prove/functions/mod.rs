//! Translation validation: does one version of a function refine another?
//!
//! It knows the meaning of each operation and nothing of the optimizer's analysis.

mod choices;
mod execute;
mod pair;
mod step;
mod trace;
mod values;
mod version;
mod witness;

pub use pair::{Subject, check_alike, is_unchanged};

use self::execute::{Method, Shape, execute};
use self::pair::Pair;
use self::values::TooLarge;
use self::witness::Witness;
use super::logic::{Answer, Effort, Game, Solver, SolverMissing, search};
use crate::ir::{Flags, Function};

/// How many passes follow a loop, where induction fails.
const LOOP_PASSES: usize = 6;
const EFFORT: Effort = Effort { exhaustive: 400_000, sampled: 40_000 };
const TEST_EFFORT: Effort = Effort { exhaustive: 100_000, sampled: 50_000 };

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    /// The inputs and the first difference, on several lines.
    Refuted(String),
    Undecided(String),
}

impl From<TooLarge> for Verdict {
    fn from(_: TooLarge) -> Self {
        Self::Undecided("the function is too large to encode".to_owned())
    }
}

/// Decides whether `after`, an edited copy of `before` with the same value ids, refines it.
pub fn verify(before: &Function, after: &Function, solver: &Solver) -> Result<Verdict, SolverMissing> {
    verify_pair([before, after].map(|function| Subject { function, descriptions: None }), solver)
}

/// Decides whether the second function refines the first.
pub fn verify_pair(pair: Pair, solver: &Solver) -> Result<Verdict, SolverMissing> {
    if is_unchanged(pair) {
        return Ok(Verdict::Proved);
    }
    if let Err(reason) = check_alike(pair) {
        return Ok(Verdict::Undecided(reason));
    }
    Ok(match (Validator { pair, shape: Shape::new(pair), solver, is_thorough: true }).prove()? {
        Verdict::Proved if !pair::have_one_signature(pair) => {
            Verdict::Undecided("the functions' attributes or types differ".to_owned())
        }
        verdict => verdict,
    })
}

/// Evaluates two functions that are alike on many inputs. Undecided unless it could try them all.
pub fn test_pair(pair: Pair, solver: &Solver) -> Result<Verdict, SolverMissing> {
    Validator { pair, shape: Shape::new(pair), solver, is_thorough: false }.follow_executions()
}

struct Validator<'a> {
    pair: Pair<'a>,
    shape: Shape,
    solver: &'a Solver,
    is_thorough: bool,
}

impl Validator<'_> {
    fn prove(&self) -> Result<Verdict, SolverMissing> {
        if !self.shape.is_reducible() {
            return self.follow_executions();
        }
        Ok(match self.decide(Method::Induction)? {
            Verdict::Refuted(_) => self.follow_executions()?,
            undecided @ Verdict::Undecided(_) if self.shape.has_loops() => match self.follow_executions()? {
                Verdict::Undecided(_) => undecided,
                verdict => verdict,
            },
            verdict => verdict,
        })
    }

    fn follow_executions(&self) -> Result<Verdict, SolverMissing> {
        let verdict = self.decide(Method::Passes(if self.shape.has_loops() { LOOP_PASSES } else { 1 }))?;
        let after = self.pair[1].function;
        let is_annotated = after.all_instructions().any(|id| after[id].flags.contains(Flags::ANNOTATED));
        Ok(match verdict {
            Verdict::Proved if is_annotated => {
                Verdict::Undecided("attributes or fast-math flags are not modelled".to_owned())
            }
            verdict => verdict,
        })
    }

    /// Inputs without undef come first: they are easier, and give plainer counterexamples.
    fn decide(&self, method: Method) -> Result<Verdict, SolverMissing> {
        let plain = self.decide_for(method, false)?;
        if matches!(plain, Verdict::Refuted(_))
            || self.is_thorough && plain != Verdict::Proved && method == Method::Induction
        {
            return Ok(plain);
        }
        Ok(match (plain, self.decide_for(method, true)?) {
            (Verdict::Proved, Verdict::Undecided(reason)) => {
                Verdict::Undecided(format!("proved unless an input is undef: {reason}"))
            }
            (Verdict::Proved, verdict) | (_, verdict @ Verdict::Refuted(_)) | (verdict, _) => verdict,
        })
    }

    fn decide_for(&self, method: Method, undef_inputs: bool) -> Result<Verdict, SolverMissing> {
        let prepared = execute(self.pair, &self.shape, method, undef_inputs).and_then(|mut trace| {
            if undef_inputs && method == Method::Induction {
                trace.keep_undef_duties();
            }
            Ok((trace.question()?, trace.outlasts_passes()?, trace))
        });
        let (question, outlasts, mut trace) = match prepared {
            Ok(prepared) => prepared,
            Err(too_large) => return Ok(too_large.into()),
        };
        let (solver, is_thorough) = (self.solver, self.is_thorough);
        let (terms, effort) = (&mut trace.values.terms, if is_thorough { EFFORT } else { TEST_EFFORT });
        let game =
            Game { terms, goal: question.wrong, choices: &question.choices, effort, solver, is_thorough };
        Ok(match game.play()? {
            Answer::Found(model) => {
                Witness { pair: self.pair, trace: &trace, question: &question, model: &model }.verdict()
            }
            Answer::Unknown(reason) => Verdict::Undecided(reason),
            Answer::Impossible => {
                match search(&trace.values.terms, outlasts, effort, is_thorough.then_some(solver))? {
                    Answer::Impossible => Verdict::Proved,
                    _ => Verdict::Undecided(format!(
                        "induction fails on a loop, which agrees for {LOOP_PASSES} iterations"
                    )),
                }
            }
        })
    }
}
