//! Why a rule did not shape the result.

use std::fmt;

use serde::Serialize;

use super::chain::{self, wanted_flags};
use super::record::{Reason, Record};
use super::survey::{Replay, Visit, survey};
use super::terms::TermId;
use super::text::cost_text;
use crate::egraph::{Limits, Verdict};
use crate::ir::Function;
use crate::passes::{Engine, Settings};

const MAX_FINDINGS: usize = 50;

/// From the nearest to success.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Outcome {
    Used,
    Unsafe,
    LostOnCost,
    Limit,
    GuardFailed,
    NeverMatched,
}

#[derive(PartialEq, Serialize)]
struct Finding {
    outcome: Outcome,
    at: String,
    detail: String,
}

#[derive(Serialize)]
pub struct WhyNot {
    rule: String,
    /// That of the first finding.
    outcome: Outcome,
    findings: Vec<Finding>,
    findings_left_out: usize,
    regions: usize,
    is_exact: bool,
}

/// The two sides of each use of the rule.
fn uses<'r>(record: &'r Record, name: &'r str) -> impl Iterator<Item = [TermId; 2]> {
    let is_named =
        move |reason: &Reason| matches!(reason, Reason::Rule(used) if record.rules[used.rule].name == name);
    record.equations.iter().filter(move |equation| is_named(&equation.reason)).map(|equation| equation.sides)
}

fn part_of(edit: usize) -> String {
    format!("it is part of edit {}", edit + 1)
}

/// What became of the rule's cheapest offer in one region.
fn fate(replay: &Replay, visit: &Visit, record: &mut Record, name: &str) -> Option<(Outcome, String)> {
    let (root, model) = (record.terms.root(), &*replay.settings.cost);
    let sides: Vec<[TermId; 2]> = uses(record, name).collect();
    let offers: Vec<_> =
        sides.iter().map(|&[old, new]| (record.terms.replace(root, old, new), [old, new])).collect();
    let (whole, [old, new]) =
        offers.into_iter().min_by_key(|&(whole, _)| (whole == root, record.terms.cost(whole, model)))?;
    let is_replaced = visit.edit.is_some() && matches!(visit.outcome.verdict, Verdict::Replace(_));
    if let Some(edit) = visit.edit.filter(|_| is_replaced)
        && chain::saturated(replay, visit, record)
            .is_some_and(|steps| steps.iter().any(|step| step.name == name))
    {
        return Some((Outcome::Used, part_of(edit)));
    }
    let (terms, winner) = (&record.terms, record.best.filter(|_| is_replaced).unwrap_or(root));
    let priced = |term: TermId| format!("{} [{}]", terms.text(term), cost_text(terms.cost(term, model)));
    let offer = match whole == root {
        true => format!("it turned {} into {}", priced(old), priced(new)),
        false => format!("it offered {}", priced(whole)),
    };
    Some(match &visit.outcome.verdict {
        _ if whole == root || terms.cost(whole, model) >= terms.cost(winner, model) => {
            (Outcome::LostOnCost, format!("{offer}, and no form with that beat {}", priced(winner)))
        }
        _ if visit.outcome.is_dismissed => (
            Outcome::Limit,
            format!("{offer}, but sample inputs dismissed the region; --effort max dismisses none"),
        ),
        Verdict::Reread(leaves) => {
            let names: Vec<&str> = leaves.iter().map(|&leaf| visit.name(leaf)).collect();
            (
                Outcome::Unsafe,
                format!("{offer}, but the best form reads {} twice, which may be undef", names.join(", ")),
            )
        }
        Verdict::Replace(_) if !is_replaced => (
            Outcome::Unsafe,
            format!(
                "{offer}, but in the function that saves nothing, adds work to a path, or risks a division"
            ),
        ),
        _ => (
            Outcome::Unsafe,
            format!("{offer}, but that could be poison, or its operands are not available there"),
        ),
    })
}

fn findings(replay: &Replay, visit: &Visit, name: &str, is_last_stage: bool) -> Vec<(Outcome, String)> {
    let mut record = Record::new(replay, visit, &visit.limits, Some(name));
    if let Some(found) = fate(replay, visit, &mut record, name) {
        return vec![found];
    }
    let is_costly =
        !visit.limits.costly_rules && record.rules.iter().any(|rule| rule.name == name && rule.costly);
    if is_last_stage
        && visit.limits != Limits::MAX
        && uses(&Record::new(replay, visit, &Limits::MAX, None), name).next().is_some()
    {
        let cause = match is_costly {
            true => "the rule is marked costly".to_owned(),
            false if visit.outcome.limits_hit.is_empty() => "later iterations do less".to_owned(),
            false => format!("the search stopped at the limit on {}", visit.outcome.limits_hit.join(" and ")),
        };
        return vec![(Outcome::Limit, format!("{cause}; it applies within the limits of --effort max"))];
    }
    let refusals = record.refusals.iter().map(|(used, guard)| {
        let rule = &record.rules[used.rule];
        let wanted = guard.map_or_else(
            || format!("that {}", Vec::from_iter(wanted_flags(rule)).join(" and ")),
            |guard| rule.guard_texts[guard].clone(),
        );
        let bindings = used.bindings(rule, &record.terms).join("; ");
        (Outcome::GuardFailed, format!("the facts do not show {wanted}, where {bindings}"))
    });
    refusals.collect()
}

/// Optimizes the function, and follows one rule through every region.
pub fn why_not(settings: &Settings, function: &mut Function, name: &str) -> Result<WhyNot, String> {
    let rule = settings.rules.rules().iter().find(|rule| rule.name == name);
    let rule = rule.ok_or_else(|| format!("no rule named `{name}` is loaded and enabled"))?;
    let mut places = Vec::new();
    let (visits, stats) = survey(&Engine::new(settings.clone()), function, None, |function, _, value| {
        places.push(function.value_text(value))
    });
    let (replay, mut all) = (Replay::new(settings), Vec::new());
    for &(edit, _) in stats.demand_rules.iter().filter(|&&(_, rule)| settings.rules.rule(rule).name == name) {
        all.push(Finding { outcome: Outcome::Used, at: places[edit].clone(), detail: part_of(edit) });
    }
    for visit in &visits {
        let is_last_stage = settings.stages.last() == Some(&visit.limits);
        let found = findings(&replay, visit, name, is_last_stage).into_iter();
        all.extend(found.map(|(outcome, detail)| Finding { outcome, at: visit.instruction.clone(), detail }));
    }
    all.sort_by(|a, b| (a.outcome, &a.at, &a.detail).cmp(&(b.outcome, &b.at, &b.detail)));
    all.dedup();
    let findings_left_out = all.len().saturating_sub(MAX_FINDINGS);
    all.truncate(MAX_FINDINGS);
    Ok(WhyNot {
        rule: name.to_owned(),
        outcome: all.first().map_or(Outcome::NeverMatched, |first| first.outcome),
        findings: all,
        findings_left_out,
        regions: visits.len(),
        is_exact: rule.exact,
    })
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Used => "was used",
            Self::Unsafe => "was ruled out",
            Self::LostOnCost => "lost on cost",
            Self::Limit => "was stopped by a limit",
            Self::GuardFailed => "failed a guard",
            Self::NeverMatched => "never matched",
        })
    }
}

impl fmt::Display for WhyNot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{} {}.", self.rule, self.outcome)?;
        for Finding { outcome, at, detail } in &self.findings {
            writeln!(f, "\nAt {at}, it {outcome}:\n  {detail}")?;
        }
        if self.findings_left_out > 0 {
            writeln!(f, "\nCut to {MAX_FINDINGS} findings; there are {} more.", self.findings_left_out)?;
        }
        if self.findings.is_empty() {
            writeln!(f, "Its pattern gave no new form in any of the {} regions searched.", self.regions)?;
            if !self.is_exact {
                writeln!(
                    f,
                    "It is not marked exact, so it is tried only on values that are known not to be poison."
                )?;
            }
        }
        Ok(())
    }
}
