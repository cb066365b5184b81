//! What happened to a function: each edit, the rules behind it, and the facts behind those.
//!
//! A search keeps no proof, which would slow every run. But it is deterministic, so the regions that led to edits are
//! searched again under a watcher, and their merges are joined into a chain.

mod chain;
mod proof;
mod record;
mod sources;
pub mod survey;
pub mod terms;
mod text;
pub mod why_not;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
pub use sources::facts_text;

use self::record::Record;
use self::survey::{Replay, Visit, survey};
use crate::egraph::{Cost, Verdict};
use crate::hash::{HashMap, HashSet};
use crate::ir::Function;
use crate::passes::{Engine, MAX_PRUNINGS, Settings, Settled, Stats, Step};

/// Edits and greedy loops that are explained one by one.
const MAX_EDITS: usize = 500;

/// Lines of the listing, each with its position from zero: removed ones before, added ones after.
#[derive(Default, Serialize)]
pub struct Patch {
    removed: Vec<(usize, String)>,
    added: Vec<(usize, String)>,
}

#[derive(Default, Serialize)]
pub struct Edit {
    step: &'static str,
    at: String,
    #[serde(flatten)]
    patch: Patch,
    /// Only where a region's search chose a new form.
    rewrite: Option<Rewrite>,
    /// The rules that the demand step applied, each with its place.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    rules: BTreeMap<String, String>,
    relies_on: Vec<sources::Source>,
}

#[derive(Serialize)]
pub struct Rewrite {
    cost_before: Cost,
    cost_after: Cost,
    /// `None` if longer than the limit.
    chain: Option<Vec<chain::ChainStep>>,
}

/// A value that greedy rewriting left alone.
#[derive(Serialize)]
pub struct Unsettled {
    at: String,
    how: String,
    chain: Vec<chain::ChainStep>,
}

#[derive(Serialize)]
pub struct Explanation {
    instructions_before: u64,
    instructions_after: u64,
    /// The function as the engine holds it, which the edits patch in turn.
    listing: Vec<String>,
    edits: Vec<Edit>,
    edits_left_out: usize,
    final_listing: Vec<String>,
    unsettled: Vec<Unsettled>,
    limits_hit: BTreeSet<&'static str>,
}

fn listing(function: &Function) -> Vec<String> {
    function.to_string().lines().map(str::to_owned).collect()
}

impl Patch {
    fn new(old: &[String], new: &[String]) -> Self {
        let mut left = HashMap::<&str, [usize; 2]>::default();
        for (side, lines) in [old, new].into_iter().enumerate() {
            lines.iter().for_each(|line| left.entry(line).or_default()[side] += 1);
        }
        let (mut patch, mut i, mut j) = (Self::default(), 0, 0);
        while i < old.len() || j < new.len() {
            let is_common = old.get(i) == new.get(j);
            let is_gone = old.get(i).is_some_and(|line| left[line.as_str()][1] == 0);
            let is_added =
                !is_common && !is_gone && new.get(j).is_some_and(|line| left[line.as_str()][0] == 0);
            if !is_added {
                patch.removed.extend((!is_common).then(|| (i, old[i].clone())));
                left.entry(&old[i]).or_default()[0] -= 1;
                i += 1;
            }
            if is_common || is_added {
                patch.added.extend(is_added.then(|| (j, new[j].clone())));
                left.entry(&new[j]).or_default()[1] -= 1;
                j += 1;
            }
        }
        patch
    }
}

fn rewrite(replay: &Replay, visit: &Visit) -> Option<Rewrite> {
    let Verdict::Replace(plan) = &visit.outcome.verdict else { return None };
    let chain = match replay.settings.greedy {
        Some(_) => Some(chain::greedy(replay, visit)),
        None => chain::saturated(replay, visit, &mut Record::new(replay, visit, &visit.limits, None)),
    };
    // A plan that is all poison has no price of its own.
    let first = chain.as_ref().and_then(|chain| chain.first()).filter(|_| plan.before.0 == Cost::default());
    Some(Rewrite {
        cost_before: first.map_or(plan.before.0, |step| step.cost_before),
        cost_after: plan.after.0,
        chain,
    })
}

/// Replaces a function by one without its dead edges. False if there were none that could go.
pub type Prune<'a> = &'a mut dyn FnMut(&mut Function) -> Result<bool, String>;

/// Optimizes the function, and says how.
pub fn explain(settings: &Settings, function: &mut Function, prune: Prune) -> Result<Explanation, String> {
    let engine = Engine::new(settings.clone());
    let (mut all, mut last_run) = explain_run(&engine, function, None);
    for _ in 0..MAX_PRUNINGS {
        if !last_run.has_dead_edges || !prune(function)? {
            break;
        }
        let next;
        (next, last_run) = explain_run(&engine, function, last_run.settled.as_ref());
        let patch = Patch::new(&all.final_listing, &next.listing);
        let (step, at) = (Step::ControlFlow.name(), "the edges that are never taken".to_owned());
        all.edits.push(Edit { step, at, patch, ..Edit::default() });
        all.edits.extend(next.edits);
        all.edits_left_out += next.edits_left_out;
        all.unsettled.extend(next.unsettled);
        all.limits_hit.extend(next.limits_hit);
        (all.instructions_after, all.final_listing) = (next.instructions_after, next.final_listing);
    }
    Ok(all)
}

fn explain_run(engine: &Engine, function: &mut Function, settled: Option<&Settled>) -> (Explanation, Stats) {
    let settings = engine.settings();
    let (first, mut edits, mut count) = (listing(function), Vec::<Edit>::new(), 0);
    let mut last = first.clone();
    let mut finish = |edit: Option<&mut Edit>, function: &Function| {
        if let Some(edit) = edit {
            let now = listing(function);
            edit.patch = Patch::new(&std::mem::replace(&mut last, now.clone()), &now);
        }
    };
    let (visits, stats) = survey(engine, function, settled, |function, step, value| {
        finish(edits.last_mut().filter(|_| count <= MAX_EDITS), function);
        count += 1;
        if count <= MAX_EDITS {
            edits.push(Edit { step: step.name(), at: function.value_text(value), ..Edit::default() });
        }
    });
    finish(edits.last_mut().filter(|_| count <= MAX_EDITS), function);

    for &(edit, rule) in stats.demand_rules.iter().filter(|&&(edit, _)| edit < MAX_EDITS) {
        let rule = settings.rules.rule(rule);
        edits[edit].rules.entry(rule.name.clone()).or_insert_with(|| rule.location.to_string());
    }
    let (replay, mut unsettled, mut seen) = (Replay::new(settings), Vec::new(), HashSet::default());
    for visit in &visits {
        if let Some(edit) = visit.edit.and_then(|number| edits.get_mut(number)) {
            (edit.rewrite, edit.relies_on) = (rewrite(&replay, visit), sources::needed(&replay, visit));
        }
        if let Verdict::Unsettled(how) = &visit.outcome.verdict
            && unsettled.len() < MAX_EDITS
            && seen.insert(&visit.instruction)
        {
            let (at, how) = (visit.instruction.clone(), how.clone());
            unsettled.push(Unsettled { at, how, chain: chain::greedy(&replay, visit) });
        }
    }
    let explanation = Explanation {
        instructions_before: stats.instructions_before,
        instructions_after: stats.instructions_after,
        listing: first,
        edits_left_out: count - edits.len(),
        edits,
        final_listing: listing(function),
        unsettled,
        limits_hit: stats.limits_hit.keys().copied().collect(),
    };
    (explanation, stats)
}
