//! Proves a function one duty at a time, each from the few values and conditions around it.
//!
//! An edit is local, and so is its proof. Where both versions apply one operation, it is enough that
//! the operands refine. What is left goes to the solver in a slice that grows until it suffices.

use super::computation::Computation;
use super::execute::Shape;
use super::local::{self, Claim, Goal};
use super::pair::Pair;
use super::slice::{EXTENTS, Extent, Slicer};
use super::trace::{Duty, Event, Trace};
use super::values::{NodeId, Source};
use super::{EFFORT, Verdict};
use crate::hash::{HashMap, HashSet};
use crate::ir::semantics::Algebra;
use crate::verify::logic::{Answer, Game, Solver, SolverMissing, Term};

/// How far below a duty operands are paired.
const MAX_DEPTH: usize = 200;
/// These bound the time that a function without a proof takes.
const MAX_QUESTIONS_PER_DUTY: usize = 200;
const MAX_TIMEOUTS: usize = 2;

/// Proved, or else undecided at the first duty that is left.
pub fn prove(pair: Pair, shape: &Shape, mut trace: Trace, solver: &Solver) -> Result<Verdict, SolverMissing> {
    let slicer = Slicer::new(pair, shape, &trace);
    trace.drop_evident_duties();
    let duties = std::mem::take(&mut trace.duties);
    let mut prover = Prover {
        trace,
        slicer,
        solver,
        proved: HashSet::default(),
        failed: HashMap::default(),
        questions: 0,
        too_hard: HashSet::default(),
    };
    for duty in &duties {
        if !prover.discharge(duty)? {
            let place = pair[1].function.value_text(duty.place);
            return Ok(Verdict::Undecided(format!("no proof was found for `{place}`")));
        }
    }
    Ok(Verdict::Proved)
}

struct Prover<'a> {
    trace: Trace,
    slicer: Slicer<'a>,
    solver: &'a Solver,
    proved: HashSet<Claim>,
    /// The last round in which each claim failed.
    failed: HashMap<Claim, usize>,
    questions: usize,
    /// The solver ran out of time on these, and a larger slice would be harder still.
    too_hard: HashSet<Claim>,
}

impl Prover<'_> {
    fn discharge(&mut self, duty: &Event<Duty>) -> Result<bool, SolverMissing> {
        let goal = match duty.what {
            Duty::Refine(values) => Goal::Refine(values),
            Duty::Avoid(hazard) => Goal::Avoid(hazard),
            Duty::StayTogether => return Ok(false),
        };
        self.questions = 0;
        for round in 0..=EXTENTS.len() {
            if self.holds(duty, Claim { condition: duty.condition, goal }, round, 0)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn holds(
        &mut self,
        duty: &Event<Duty>,
        claim: Claim,
        round: usize,
        depth: usize,
    ) -> Result<bool, SolverMissing> {
        let unconditional = Claim { condition: Term::TRUE, ..claim };
        if matches!(claim.goal, Goal::Refine([old, new]) if old == new)
            || [claim, unconditional].iter().any(|each| self.proved.contains(each))
        {
            return Ok(true);
        }
        // The first round takes no facts, so its outcome serves under any condition.
        let claim = if round == 0 { unconditional } else { claim };
        if self.failed.get(&claim).is_some_and(|&failed| failed >= round) {
            return Ok(false);
        }
        let parts = self.parts(claim).filter(|_| depth < MAX_DEPTH);
        let mut holds = parts.is_some();
        for &part in parts.iter().flatten() {
            holds = holds && self.holds(duty, part, round, depth + 1)?;
        }
        // The parts are easier, so each extent is tried on them a round earlier.
        let extent = match round {
            1 if parts.is_some() => None,
            _ => EXTENTS.get(round.saturating_sub(usize::from(parts.is_some()))),
        };
        if let Some(extent) = extent.filter(|_| !holds) {
            holds = self.ask(duty, claim, extent)?;
        }
        if holds {
            self.proved.insert(claim);
        } else {
            self.failed.insert(claim, round);
        }
        Ok(holds)
    }

    /// Claims that together imply this one, since every operation is monotone in refinement.
    fn parts(&mut self, Claim { condition, goal }: Claim) -> Option<Vec<Claim>> {
        let Goal::Refine([old, new]) = goal else { return None };
        let values = &mut self.trace.values;
        let operands: Vec<[NodeId; 2]> =
            values[old].operands().iter().zip(values[new].operands()).map(|(&a, &b)| [a, b]).collect();
        if values[old].ty != values[new].ty
            || values[old].operands().len() != values[new].operands().len()
            || operands.iter().any(|&[a, b]| values[a].ty != values[b].ty)
        {
            return None;
        }
        let conditions = match (&values[old].source, &values[new].source) {
            (Source::Computation(old, _), Source::Computation(new, _))
                if Computation::is_refined_by(old, new) =>
            {
                vec![Term::TRUE; operands.len()]
            }
            (Source::Merge(old, _), Source::Merge(new, _)) if old == new => {
                let mut conditions = old[..old.len() - 1].to_vec();
                let any = values.terms.any(conditions.clone());
                conditions.push(values.terms.not(&any));
                conditions
            }
            _ => return None,
        };
        let part =
            |(pair, arm)| Claim { condition: values.terms.and(&condition, &arm), goal: Goal::Refine(pair) };
        Some(operands.into_iter().zip(conditions).map(part).collect())
    }

    fn ask(&mut self, duty: &Event<Duty>, claim: Claim, extent: &Extent) -> Result<bool, SolverMissing> {
        if self.questions >= MAX_QUESTIONS_PER_DUTY
            || self.too_hard.len() >= MAX_TIMEOUTS
            || self.too_hard.contains(&claim)
        {
            return Ok(false);
        }
        self.questions += 1;
        let slice = self.slicer.slice(&self.trace, duty, claim, extent);
        let Ok(mut formula) = local::formula(&self.trace, &slice, claim) else { return Ok(false) };
        let (terms, goal, choices) = (&mut formula.terms, formula.fails, &formula.choices);
        let (t0, n) = (std::time::Instant::now(), terms.count());
        let answer =
            Game { terms, goal, choices, effort: EFFORT, solver: self.solver, is_thorough: true }.play()?;
        if std::env::var_os("TRACE").is_some() {
            eprintln!(
                "Q {} {} ext {} open {} facts {} terms {n} choices {} {} {} at {:?}",
                t0.elapsed().as_millis(),
                match &answer {
                    Answer::Found(_) => "sat",
                    Answer::Impossible => "unsat",
                    _ => "unknown",
                },
                EXTENTS.iter().position(|e| e == extent).unwrap(),
                slice.open.len(),
                slice.facts.len(),
                choices.len(),
                matches!(claim.goal, Goal::Refine(_)),
                self.questions,
                duty.place
            );
        }
        if let Answer::Unknown(_) = answer {
            self.too_hard.insert(claim);
        }
        Ok(matches!(answer, Answer::Impossible))
    }
}
