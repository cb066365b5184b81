//! Finds what a result relies on, by searching its region again without each thing that is known.

use serde::Serialize;

use super::survey::{Replay, Visit};
use super::terms::Terms;
use crate::analysis::{Facts, smear};
use crate::egraph::Verdict;
use crate::egraph::region::{Assumption, Content, ItemId, Region};
use crate::ir::Flags;

#[derive(Serialize)]
pub struct Source {
    pub origin: &'static str,
    pub fact: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Knowledge {
    Assumption(usize),
    Flags(ItemId),
    Facts(ItemId),
    Defined(ItemId),
}

/// `None` if nothing is known.
pub fn facts_text(facts: &Facts) -> Option<String> {
    let (unknown, mut parts) = (Facts::unknown(facts.width), Vec::new());
    let (unsigned, signed) = (facts.umax - facts.umin, facts.smax.abs_diff(facts.smin));
    if signed < unsigned {
        parts.push(format!("signed {} to {}", facts.smin, facts.smax));
    } else if unsigned < unknown.umax {
        parts.push(format!("{} to {}", facts.umin, facts.umax));
    }
    // The range already says what the bits above its span are.
    let span = smear(facts.umin ^ facts.umax);
    for (bits, value) in [(facts.zeros & span, "clear"), (facts.ones & span, "set")] {
        parts.extend((bits != 0).then(|| format!("bits {bits:#x} {value}")));
    }
    parts.extend((facts.at_most_one_bit && span > 1).then(|| "at most one bit set".to_owned()));
    (!parts.is_empty()).then(|| parts.join(", "))
}

pub fn flags_text(flags: Flags) -> String {
    flags.names().collect::<Vec<_>>().join(" ")
}

fn knowledge(region: &Region) -> Vec<Knowledge> {
    let mut all = Vec::new();
    for (id, item) in region.items.iter().enumerate() {
        all.extend(item.facts.map(|_| Knowledge::Facts(id)));
        match item.content {
            Content::Apply(_, flags) if !(flags - Flags::ANNOTATED).is_empty() => {
                all.push(Knowledge::Flags(id))
            }
            Content::Leaf { never_poison, may_be_undef } if never_poison || !may_be_undef => {
                all.push(Knowledge::Defined(id));
            }
            _ => {}
        }
    }
    all.extend((0..region.assumptions.len()).map(Knowledge::Assumption));
    all
}

fn without(region: &Region, dropped: &[Knowledge]) -> Region {
    let mut less = region.clone();
    for (id, item) in less.items.iter_mut().enumerate() {
        item.facts = item.facts.filter(|_| !dropped.contains(&Knowledge::Facts(id)));
        match &mut item.content {
            Content::Apply(_, flags) if dropped.contains(&Knowledge::Flags(id)) => *flags &= Flags::ANNOTATED,
            Content::Leaf { never_poison, may_be_undef } if dropped.contains(&Knowledge::Defined(id)) => {
                (*never_poison, *may_be_undef) = (false, true);
            }
            _ => {}
        }
    }
    let mut numbers = 0..;
    less.assumptions
        .retain(|_| numbers.next().is_some_and(|each| !dropped.contains(&Knowledge::Assumption(each))));
    less
}

/// A set of facts that is enough for as good a result, and of which none can go.
pub fn needed(replay: &Replay, visit: &Visit) -> Vec<Source> {
    let run = replay.settings.greedy.unwrap_or(|search| search.run());
    let can_drop = |dropped: &[Knowledge]| {
        let verdict = run(replay.search(&without(&visit.region, dropped), &visit.limits)).verdict;
        match (&verdict, &visit.outcome.verdict) {
            (Verdict::Replace(plan), Verdict::Replace(original)) => plan.after <= original.after,
            (Verdict::AddFlags(flags), Verdict::AddFlags(original)) => flags.contains(*original),
            _ => false,
        }
    };
    let (all, terms) = (knowledge(&visit.region), Terms::new(visit));
    let (mut dropped, mut sources) = (Vec::new(), Vec::new());
    if all.is_empty() || can_drop(&all) {
        return sources;
    }
    for each in all {
        dropped.push(each);
        if !can_drop(&dropped) {
            dropped.pop();
            sources.push(describe(each, visit, &terms));
        }
    }
    sources
}

fn describe(knowledge: Knowledge, visit: &Visit, terms: &Terms) -> Source {
    let (text, items) = (|item: ItemId| terms.text(terms.of_item[item]), &visit.region.items);
    let name = |item: ItemId| visit.names[item].clone().unwrap_or_else(|| text(item));
    let (origin, fact) = match knowledge {
        Knowledge::Assumption(number) => {
            let fact = match visit.region.assumptions[number] {
                Assumption::Tested(item, value) | Assumption::Selected(item, value) => {
                    format!("{} is {value}", text(item))
                }
                Assumption::Induction { fact, .. } => format!("{} is true in every iteration", text(fact)),
            };
            (visit.origins[number], fact)
        }
        Knowledge::Flags(item) => {
            let flags =
                if let Content::Apply(_, flags) = items[item].content { flags } else { Flags::empty() };
            ("flag", format!("{} has {}", name(item), flags_text(flags)))
        }
        Knowledge::Facts(item) => {
            let known = items[item].facts.as_ref().and_then(facts_text);
            ("definition", format!("{} is {}", name(item), known.unwrap_or_default()))
        }
        Knowledge::Defined(item) => {
            let is_both = items[item].content == Content::Leaf { never_poison: true, may_be_undef: false };
            let may_be_undef = matches!(items[item].content, Content::Leaf { may_be_undef: true, .. });
            let what = match (is_both, may_be_undef) {
                (true, _) => "poison or undef",
                (_, true) => "poison",
                _ => "undef",
            };
            ("definition", format!("{} is never {what}", name(item)))
        }
    };
    Source { origin, fact }
}
