//! Translation validation: does one version of a function refine another?
//!
//! It knows the meaning of each operation and nothing of the optimizer's analysis.

mod apart;
mod choices;
mod computation;
mod details;
mod execute;
mod local;
mod memory;
mod modules;
mod pair;
mod pieces;
mod placement;
mod slice;
mod trace;
mod values;
mod version;
mod witness;

pub use modules::ModuleChanges;
pub use pair::is_unchanged;

use self::execute::{Method, Shape, execute};
use self::pair::Pair;
use self::placement::Placement;
use self::values::TooLarge;
use self::witness::Witness;
use super::logic::{Answer, Effort, Game, Solver, SolverMissing, search};
use crate::ir::{Function, Pointee, ValueId};
use crate::llvm::Described;

/// How many passes follow a loop, where induction fails.
const LOOP_PASSES: usize = 6;
const MAX_BRIEF_SIZE: usize = 64;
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

/// Decides whether `after` refines `before`, where both only compute with their arguments.
pub fn verify(before: &Function, after: &Function, solver: &Solver) -> Result<Verdict, SolverMissing> {
    match [before, after].map(Described::of_arithmetic) {
        [Some(before), Some(after)] => verify_pair([&before, &after], solver),
        _ => Ok(Verdict::Undecided("a function has opaque instructions, symbols or annotations".to_owned())),
    }
}

/// Decides whether the second function refines the first, given that the globals they name are alike.
pub fn verify_pair(pair: Pair, solver: &Solver) -> Result<Verdict, SolverMissing> {
    validate(pair, solver, usize::MAX)
}

/// As `verify_pair`, but a large function without a proof in pieces is only tested, which is much quicker.
pub fn verify_pair_briefly(pair: Pair, solver: &Solver) -> Result<Verdict, SolverMissing> {
    validate(pair, solver, MAX_BRIEF_SIZE)
}

/// `max_size` is that of the largest function to put to the solver whole.
fn validate(pair: Pair, solver: &Solver, max_size: usize) -> Result<Verdict, SolverMissing> {
    if is_unchanged(pair) {
        return Ok(Verdict::Proved);
    }
    let is_thorough = pair[0].function.size() <= max_size;
    Ok(match compare(pair, solver, is_thorough, Validator::prove)? {
        Verdict::Proved => pair::signature_difference(pair).map_or(Verdict::Proved, Verdict::Undecided),
        verdict => verdict,
    })
}

/// Evaluates two functions on many inputs. Undecided unless it could try them all.
pub fn test_pair(pair: Pair, solver: &Solver) -> Result<Verdict, SolverMissing> {
    compare(pair, solver, false, Validator::follow_executions)
}

/// Runs the versions side by side if they are alike, which proves the most. Where that does not settle it, each runs
/// by itself on a model of memory.
fn compare<'a>(
    pair: Pair<'a>,
    solver: &'a Solver,
    is_thorough: bool,
    side_by_side: fn(&Validator<'a>) -> Result<Verdict, SolverMissing>,
) -> Result<Verdict, SolverMissing> {
    let (function, alike) = (&pair[0].function, pair::check_alike(pair));
    let mut validator = Validator { pair, shape: Shape::new(function), solver, is_thorough, placement: None };
    let paired = match &alike {
        Ok(()) => side_by_side(&validator)?,
        Err(reason) => Verdict::Undecided(reason.clone()),
    };
    if paired == Verdict::Proved
        || (alike.is_ok() && !function.all_instructions().any(|id| function[id].attributes.role.is_access()))
    {
        return Ok(paired);
    }
    validator.placement = Placement::new(pair).filter(|_| apart::is_fit(pair));
    let gap = validator.placement.as_ref().map(|placement| apart::gap_in_proof(pair, placement));
    let alone = if gap.is_some() { Some(validator.follow_executions()?) } else { None };
    Ok(match (paired, alone, gap.flatten()) {
        (_, Some(Verdict::Proved), Some(gap)) => Verdict::Undecided(gap.to_owned()),
        (_, Some(verdict @ (Verdict::Proved | Verdict::Refuted(_))), _) => verdict,
        (Verdict::Undecided(reason), Some(Verdict::Undecided(more)), _) if alike.is_err() => {
            Verdict::Undecided(format!("{reason}\n{more}"))
        }
        (Verdict::Refuted(_), ..) if learns_from_accesses(function) => {
            Verdict::Undecided("it rests on what memory holds, or on where it lies".to_owned())
        }
        (verdict, ..) => verdict,
    })
}

/// Side by side, a load gives any value from any address. That is not so for null, or for a known object.
fn learns_from_accesses(function: &Function) -> bool {
    (0..function.value_count() as u32).map(|id| &function[ValueId(id)]).any(|value| {
        (value.ty.is_ptr() && value.constant().is_some())
            || matches!(
                value.attributes.pointee.as_deref(),
                Some(Pointee::Stack { .. } | Pointee::Global { is_constant: true, .. })
            )
    })
}

/// Whether inputs may be undef, and how many uses of each result are then compared.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Undef {
    Absent,
    UsedOnce,
    UsedTwice,
}

struct Validator<'a> {
    pair: Pair<'a>,
    shape: Shape,
    solver: &'a Solver,
    is_thorough: bool,
    /// Set once each version is to run by itself.
    placement: Option<Placement>,
}

impl Validator<'_> {
    fn prove(&self) -> Result<Verdict, SolverMissing> {
        if !self.shape.is_reducible() {
            return Ok(match self.follow_executions()? {
                Verdict::Undecided(_) => Verdict::Undecided("a loop has several entries".to_owned()),
                verdict => verdict,
            });
        }
        let in_pieces = match execute(self.pair, &self.shape, Method::Pieces, true) {
            Ok(trace) => pieces::prove(self.pair, &self.shape, trace, self.solver)?,
            Err(too_large) => return Ok(too_large.into()),
        };
        let Verdict::Undecided(place) = in_pieces else { return Ok(in_pieces) };
        Ok(match if self.is_thorough { self.prove_whole()? } else { self.follow_executions()? } {
            Verdict::Undecided(reason) if self.is_thorough => {
                Verdict::Undecided(format!("{reason}\n{place}"))
            }
            Verdict::Undecided(_) => Verdict::Undecided(place),
            verdict => verdict,
        })
    }

    fn prove_whole(&self) -> Result<Verdict, SolverMissing> {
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
        let verdict = self.decide(Method::Passes(
            if self.shape.has_loops() || Shape::new(&self.pair[1].function).has_loops() {
                LOOP_PASSES
            } else {
                1
            },
        ))?;
        Ok(match verdict {
            Verdict::Proved => {
                pair::first_annotation(self.pair[1]).map_or(Verdict::Proved, Verdict::Undecided)
            }
            verdict => verdict,
        })
    }

    /// Inputs without undef come first: they are easier, and give plainer counterexamples.
    fn decide(&self, method: Method) -> Result<Verdict, SolverMissing> {
        let plain = self.decide_for(method, Undef::Absent)?;
        if matches!(plain, Verdict::Refuted(_))
            || self.is_thorough && plain != Verdict::Proved && method == Method::Induction
        {
            return Ok(plain);
        }
        Ok(match (plain, self.decide_for(method, Undef::UsedTwice)?) {
            (Verdict::Proved, Verdict::Undecided(reason)) => {
                Verdict::Undecided(format!("proved unless an input is undef: {reason}"))
            }
            (Verdict::Proved, verdict) | (_, verdict @ Verdict::Refuted(_)) | (verdict, _) => verdict,
        })
    }

    fn decide_for(&self, method: Method, undef: Undef) -> Result<Verdict, SolverMissing> {
        let undef_inputs = undef != Undef::Absent;
        let trace = match (&self.placement, method) {
            (Some(placement), Method::Passes(passes)) => {
                apart::execute(self.pair, placement, passes, undef_inputs)
            }
            _ => execute(self.pair, &self.shape, method, undef_inputs),
        };
        let prepared = trace.and_then(|mut trace| {
            trace.is_used_once = undef == Undef::UsedOnce;
            if undef_inputs && method == Method::Induction {
                trace.keep_undef_duties();
            }
            Ok((trace.question()?, trace.outlasts_passes()?, trace))
        });
        let (question, outlasts, mut trace) = match prepared {
            Ok(prepared) => prepared,
            Err(too_large) => return Ok(too_large.into()),
        };
        let is_doubtful = undef == Undef::UsedTwice && trace.values.chooses_for_undef();
        let (solver, is_thorough) = (self.solver, self.is_thorough);
        let (terms, effort) = (&mut trace.values.terms, if is_thorough { EFFORT } else { TEST_EFFORT });
        let game =
            Game { terms, goal: question.wrong, choices: &question.choices, effort, solver, is_thorough };
        Ok(match game.play()? {
            // The model fixes a float's choices for all uses, although they could follow an undef operand.
            Answer::Found(_) if is_doubtful => match self.decide_for(method, Undef::UsedOnce)? {
                refuted @ Verdict::Refuted(_) => refuted,
                _ => Verdict::Undecided("it rests on two uses of arithmetic on an undef float".to_owned()),
            },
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
