//! The rules applied destructively: the first that matches wins, whatever its result costs.
//!
//! This is how InstCombine works, so it shows where two rules loop and what saturation gains. It matches in the same
//! graph and takes its plans through the same checks for poison and undef, so only its cost can be worse.

mod rewriter;

pub use rewriter::{Rewrite, Rewriter};

use crate::egraph::{Outcome, Search, Verdict};

/// Rewrites of one region, after which it is taken never to settle.
const MAX_STEPS: usize = 64;

/// How the rules are applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Strategy {
    /// Keep every form that the rules offer, and pick the cheapest.
    #[default]
    Saturate,
    /// Apply the first rule that matches, whatever it costs, and report loops.
    Greedy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Settled,
    /// The last rewrite restored the form that this one started from.
    Loop(usize),
    StepLimit,
    /// The assumptions and the rules cannot all be right.
    Conflict,
}

pub struct Run {
    pub rewrites: Vec<Rewrite>,
    pub ending: Ending,
}

/// Rewrites the root with the rules that `is_on` admits.
pub fn run(rewriter: &mut Rewriter, is_on: impl Fn(usize) -> bool) -> Run {
    let (mut forms, mut rewrites) = (vec![rewriter.root()], Vec::new());
    let ending = loop {
        let (graph, form) = (rewriter.graph(), forms[rewrites.len()]);
        if graph.conflict().is_some() {
            break Ending::Conflict;
        }
        let is_same = |&earlier| graph.find(earlier) == graph.find(form);
        if let Some(start) = forms[..rewrites.len()].iter().position(is_same) {
            break Ending::Loop(start);
        }
        if rewrites.len() == MAX_STEPS {
            break Ending::StepLimit;
        }
        let Some(rewrite) = rewriter.rewrites(form, &is_on, 1).pop() else { break Ending::Settled };
        forms.push(rewrite.form);
        rewrites.push(rewrite);
    };
    Run { rewrites, ending }
}

/// Stands in for saturation.
pub fn search(search: Search) -> Outcome {
    let rules = search.index.set.rules();
    let mut rewriter = Rewriter::new(search);
    let Run { rewrites, ending } = run(&mut rewriter, |_| true);
    let names = |start: usize| {
        rewrites[start..].iter().map(|rewrite| rules[rewrite.rule].name.as_str()).collect::<Vec<_>>()
    };
    let verdict = match ending {
        Ending::Settled => rewriter.verdict(rewrites.last().map_or(rewriter.root(), |last| last.form)),
        Ending::Loop(start) => Verdict::Unsettled(format!("loops: {}", names(start).join(", then "))),
        Ending::StepLimit => {
            let mut names = names(MAX_STEPS / 2);
            names.sort_unstable();
            names.dedup();
            Verdict::Unsettled(format!("goes on past the limit of {MAX_STEPS} steps: {}", names.join(", ")))
        }
        Ending::Conflict => Verdict::Keep,
    };
    let limits_hit = Vec::from_iter((ending == Ending::StepLimit).then_some("greedy steps"));
    Outcome {
        verdict,
        cause: rewrites.last().map(|last| super::graph::Cause::Rule(last.rule)),
        nodes: rewriter.graph().id_count(),
        limits_hit: limits_hit.into(),
        ..Outcome::default()
    }
}
