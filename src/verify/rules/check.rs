//! Decides one rule, at every combination of its widths.

use serde::{Deserialize, Serialize};

use super::cache::{Cache, Scope};
use super::claim::Claim;
use super::instance::{self, Instance, MAX_COMBINATIONS};
use super::methods::Methods;
use super::report::{Report, Status};
use super::widths;
use crate::rules::{Kinds, Rule};
use crate::verify::logic::{Answer, Cases, Solver, SolverMissing, Term};

/// For the hint that a rule could be marked exact.
const HINT_WORK: u64 = 20_000;
/// Added in turn for a rule that applies at none of the widths asked for.
const FALLBACK_WIDTHS: [u32; 9] = [4, 8, 16, 32, 48, 64, 65, 128, 256];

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
    /// Some input makes only the pattern poison, or that could not be ruled out.
    seen_inexact: bool,
}

pub struct Checker<'a> {
    /// In ascending order. `None` stands for all that the rule needs.
    pub widths: Option<&'a [u32]>,
    /// Proves only what is easy, and looks for faults in the rest.
    pub is_quick: bool,
    pub solver: Option<&'a Solver>,
    pub cache: Option<&'a Cache>,
}

impl Checker<'_> {
    pub fn check(&self, rule: &Rule) -> Result<Report, SolverMissing> {
        self.check_member(rule, &mut Methods::new(self.solver, self.is_quick, rule.has_floats()))
    }

    /// Faster than one by one, since the members of a family yield to the same methods.
    pub fn check_family(&self, members: &[&Rule]) -> Result<Vec<Report>, SolverMissing> {
        let mut methods =
            Methods::new(self.solver, self.is_quick, members.iter().any(|rule| rule.has_floats()));
        members.iter().map(|rule| self.check_member(rule, &mut methods)).collect()
    }

    fn check_member(&self, rule: &Rule, methods: &mut Methods) -> Result<Report, SolverMissing> {
        let mut run = Run {
            cache: self.cache,
            rule,
            preferred: widths::preferred(rule),
            methods,
            report: Report::new(rule),
            findings: Findings::default(),
        };
        let required = match instance::free_type_count(rule) {
            0 => vec![instance::fixed_widths(rule).max().unwrap_or(1)],
            _ => widths::required(rule),
        };
        let mut widths = self.widths.filter(|_| required.len() > 1).unwrap_or(&required).to_vec();
        for count in 1..=widths.len() {
            run.check_width(&widths[..count])?;
        }
        let mut fallbacks = [&FALLBACK_WIDTHS[..], &required].concat();
        fallbacks.sort_unstable();
        for width in fallbacks.into_iter().filter(|_| required.len() > 1) {
            if let (Err(place), true) = (widths.binary_search(&width), run.findings.reach < Reach::Unknown) {
                widths.insert(place, width);
                (place..widths.len()).try_for_each(|last| run.check_width(&widths[..=last]))?;
            }
        }
        let Run { mut report, findings, .. } = run;
        report.status = match findings.reach {
            _ if report.counterexample.is_some() => report.status,
            Reach::IllTyped => Status::NoInstance,
            Reach::GuardsFail => Status::GuardsNeverHold,
            _ if !report.open_widths.is_empty() && self.is_quick => Status::Tested,
            _ if !report.open_widths.is_empty() => Status::Undecided,
            _ if required.iter().all(|width| widths.contains(width)) => Status::Proved,
            _ => Status::Partial,
        };
        report.could_be_exact = !rule.exact && !findings.seen_inexact && !report.status.is_error();
        report.widths = widths;
        Ok(report)
    }
}

struct Run<'a, 's> {
    cache: Option<&'a Cache>,
    rule: &'a Rule,
    preferred: Vec<u32>,
    methods: &'a mut Methods<'s>,
    report: Report,
    findings: Findings,
}

impl Run<'_, '_> {
    /// Checks the combinations of `pool` that include its last width.
    fn check_width(&mut self, pool: &[u32]) -> Result<(), SolverMissing> {
        if self.report.counterexample.is_some() {
            return Ok(());
        }
        let (width, scope) = (pool[pool.len() - 1], Scope::Proved(pool));
        let instances = instance::instances(self.rule, pool, &self.preferred, true);
        self.report.combinations += instances.types.len();
        if !instances.is_complete {
            self.report
                .reason
                .get_or_insert(format!("over {MAX_COMBINATIONS} combinations of types at one width"));
        }
        let cached = self.cache.and_then(|cache| cache.get(self.rule, scope));
        let (mut findings, mut proved) = (cached.unwrap_or_default(), instances.is_complete);
        if cached.is_none() {
            // Integers come first where they are cheap, since their counterexamples are easier to read.
            let may_be_either =
                self.rule.types.iter().any(|bound| bound.kinds.contains(Kinds::INT | Kinds::PTR));
            let integers = (may_be_either && width <= 3)
                .then(|| instance::instances(self.rule, pool, &self.preferred, false));
            self.methods.start_width(width, width == widths::always_proved(self.rule));
            for (instance, is_preferred) in
                integers.into_iter().chain([instances]).flat_map(|each| each.types)
            {
                proved &= self.check_instance(instance, is_preferred, &mut findings)?;
                if self.report.counterexample.is_some() {
                    return Ok(());
                }
            }
            if let (true, Some(cache)) = (proved, self.cache) {
                cache.insert(self.rule, scope, findings);
            }
        }
        self.findings.reach = self.findings.reach.max(findings.reach);
        self.findings.seen_inexact |= findings.seen_inexact;
        if !proved {
            self.report.open_widths.push(width);
        } else if findings.reach >= Reach::Unknown {
            self.report.proved_widths.push(width);
        }
        Ok(())
    }

    /// Whether the instance is proved.
    fn check_instance(
        &mut self,
        instance: Instance,
        is_preferred: bool,
        findings: &mut Findings,
    ) -> Result<bool, SolverMissing> {
        let mut claim = Claim::new(self.rule, instance);
        let reach = match claim.applies {
            Term::FALSE => Reach::GuardsFail,
            _ if self.findings.reach.max(findings.reach) == Reach::Applies => Reach::Unknown,
            applies => match self.methods.find(&mut claim.terms, applies)? {
                Answer::Found(_) => Reach::Applies,
                Answer::Impossible => Reach::GuardsFail,
                Answer::Unknown(_) => Reach::Unknown,
            },
        };
        findings.reach = findings.reach.max(reach);
        if !self.rule.exact && !findings.seen_inexact {
            let mut cases = Cases { work: HINT_WORK, solver: None };
            findings.seen_inexact = self.findings.seen_inexact
                || !matches!(cases.decide(&mut claim.terms, claim.inexact)?, Answer::Impossible);
        }
        Ok(match self.methods.decide(&mut claim.terms, claim.faults, is_preferred)? {
            Answer::Impossible => true,
            Answer::Unknown(reason) => {
                self.report.reason.get_or_insert(reason);
                false
            }
            Answer::Found(model) => {
                let is_wrong = claim.terms.value(claim.wrong, &model).is_one();
                self.report.status = if is_wrong { Status::Refuted } else { Status::NotExact };
                self.report.counterexample = Some(claim.counterexample(&model));
                false
            }
        })
    }
}
