//! Decides one rule, width by width.

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::claim::Claim;
use super::instance::{self, Instance};
use super::report::{Report, Status};
use crate::ir::semantics::Algebra;
use crate::prove::logic::{Answer, Effort, Solver, SolverMissing, Term, search, simulate};
use crate::rules::{Kinds, Rule};

const GLANCE: Effort = Effort { exhaustive: 2_000, sampled: 2_000 };
const QUICK: Effort = Effort { exhaustive: 30_000, sampled: 5_000 };
/// About what the solver takes for an easy question.
const BEFORE_SOLVER: Effort = Effort { exhaustive: 600_000, sampled: 10_000 };
/// Narrow multiplications and divisions are hard for the solver, but have few inputs.
const AFTER_SOLVER: Effort = Effort { exhaustive: 200_000_000, sampled: 200_000 };

/// Tried in turn for a rule that applies at none of the widths asked for.
const FALLBACK_WIDTHS: [u32; 9] = [4, 8, 16, 32, 48, 64, 65, 128, 256];

/// How many combinations of types are checked among those whose widest has this many bits.
fn instance_limit(width: u32, has_solver: bool) -> usize {
    match (width, has_solver) {
        (..=3, _) | (4, true) => 24,
        (4, false) | (5..=8, true) => 4,
        (_, true) => 2,
        (_, false) => 1,
    }
}

/// How far a rule was seen to apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Reach {
    #[default]
    IllTyped,
    GuardsFail,
    Unknown,
    Applies,
}

/// What a check learns besides whether the rule is right.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Findings {
    reach: Reach,
    /// At some widths that suit the guards, no values do.
    seen_failing: bool,
    seen_inexact: bool,
}

/// Without a solver, it only tries inputs.
pub struct Checker<'a> {
    pub widths: &'a [u32],
    pub solver: Option<&'a Solver>,
    pub cache: Option<&'a Cache>,
}

impl Checker<'_> {
    pub fn check(&self, rule: &Rule) -> Result<Report, SolverMissing> {
        let mut run = Run { checker: self, rule, report: Report::new(rule), findings: Findings::default() };
        let own_width = instance::fixed_widths(rule).max().unwrap_or(1);
        if instance::is_generic(rule) {
            for &width in self.widths {
                run.check_width(width)?;
            }
            for width in FALLBACK_WIDTHS.into_iter().chain([own_width, own_width + 1, own_width * 2]) {
                if run.findings.reach < Reach::Unknown && !self.widths.contains(&width) {
                    run.check_width(width)?;
                }
            }
        } else {
            run.check_width(own_width)?;
        }
        let Run { mut report, findings, .. } = run;
        report.status = match findings.reach {
            _ if report.counterexample.is_some() => report.status,
            Reach::IllTyped => Status::NoInstance,
            Reach::GuardsFail => Status::GuardsNeverHold,
            Reach::Unknown if findings.seen_failing && self.solver.is_none() => Status::GuardsNeverHold,
            _ if report.open_widths.is_empty() => Status::Proved,
            _ if self.solver.is_some() => Status::Undecided,
            _ => Status::Tested,
        };
        report.could_be_exact = !rule.exact && !findings.seen_inexact && !report.status.is_error();
        Ok(report)
    }
}

struct Run<'a> {
    checker: &'a Checker<'a>,
    rule: &'a Rule,
    report: Report,
    findings: Findings,
}

impl Run<'_> {
    fn check_width(&mut self, width: u32) -> Result<(), SolverMissing> {
        if self.report.counterexample.is_some() {
            return Ok(());
        }
        let cached = self.checker.cache.and_then(|cache| cache.get(self.rule, width));
        let (findings, proved) = match cached {
            Some(findings) => (findings, true),
            None => self.check_instances(width)?,
        };
        self.findings.reach = self.findings.reach.max(findings.reach);
        self.findings.seen_failing |= findings.seen_failing;
        self.findings.seen_inexact |= findings.seen_inexact;
        match (proved, self.checker.cache) {
            (true, Some(cache)) if cached.is_none() => cache.insert(self.rule, width, findings),
            (false, _) if self.report.counterexample.is_none() => self.report.open_widths.push(width),
            _ => {}
        }
        if proved && findings.reach >= Reach::Unknown {
            self.report.proved_widths.push(width);
        }
        Ok(())
    }

    fn check_instances(&mut self, width: u32) -> Result<(Findings, bool), SolverMissing> {
        let (mut findings, mut proved) = (Findings::default(), true);
        let may_be_either = self.rule.types.iter().any(|bound| bound.kinds.contains(Kinds::INT | Kinds::PTR));
        // Integers come first where they are cheap, since their counterexamples are easier to read.
        for prefer_pointers in
            [false, true].into_iter().filter(|&pointers| pointers || may_be_either && width <= 3)
        {
            let mut left = instance_limit(width, self.checker.solver.is_some());
            for instance in instance::instances(self.rule, width, prefer_pointers) {
                if let Some(holds) = self.check_instance(instance, &mut findings)? {
                    (proved, left) = (proved && holds, left - 1);
                }
                if self.report.counterexample.is_some() {
                    return Ok((findings, false));
                }
                if left == 0 {
                    break;
                }
            }
        }
        Ok((findings, proved))
    }

    /// Whether the instance is proved, or `None` if its widths alone rule the guards out.
    fn check_instance(
        &mut self,
        instance: Instance,
        findings: &mut Findings,
    ) -> Result<Option<bool>, SolverMissing> {
        let mut claim = Claim::new(self.rule, instance);
        if findings.reach < Reach::Applies {
            let solver = self.checker.solver.filter(|_| self.findings.reach < Reach::Applies);
            let reach = match search(&claim.terms, claim.applies, QUICK, solver)? {
                Answer::Found(_) => Reach::Applies,
                Answer::Impossible => Reach::GuardsFail,
                Answer::Unknown(_) => Reach::Unknown,
            };
            findings.reach = findings.reach.max(reach);
            findings.seen_failing |= reach == Reach::GuardsFail && claim.applies != Term::FALSE;
        }
        if !self.rule.exact && !findings.seen_inexact {
            findings.seen_inexact = self.findings.seen_inexact
                || matches!(simulate(&claim.terms, claim.inexact, GLANCE), Answer::Found(_));
        }
        let goal = if self.rule.exact { claim.terms.or(&claim.wrong, &claim.inexact) } else { claim.wrong };
        Ok(match self.decide(&claim, goal)? {
            Answer::Impossible => (claim.applies != Term::FALSE).then_some(true),
            Answer::Unknown(reason) => {
                self.report.reason.get_or_insert(reason);
                Some(false)
            }
            Answer::Found(model) => {
                let is_wrong = claim.terms.value(claim.wrong, &model).is_one();
                self.report.status = if is_wrong { Status::Refuted } else { Status::NotExact };
                self.report.counterexample = Some(claim.counterexample(&model));
                Some(false)
            }
        })
    }

    fn decide(&self, claim: &Claim, goal: Term) -> Result<Answer, SolverMissing> {
        // What was too hard for the solver once will be too hard at the next width.
        let Some(solver) = self.checker.solver.filter(|_| self.report.reason.is_none()) else {
            return Ok(simulate(&claim.terms, goal, QUICK));
        };
        Ok(match search(&claim.terms, goal, BEFORE_SOLVER, Some(solver))? {
            undecided @ Answer::Unknown(_) => match simulate(&claim.terms, goal, AFTER_SOLVER) {
                Answer::Unknown(_) => undecided,
                answer => answer,
            },
            answer => answer,
        })
    }
}
