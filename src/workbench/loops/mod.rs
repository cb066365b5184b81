//! Rules that undo each other. Each rule is applied to an instance of its own pattern, and a
//! breadth-first search looks for the way back.

mod instcombine;

use egg::Id;
pub use instcombine::{Choice, Undone, undone};
use rayon::prelude::*;
use serde::Serialize;

use super::explain::survey::{Replay, Visit, survey};
use super::explain::terms::Terms;
use super::witness::witnesses;
use crate::egraph::Limits;
use crate::egraph::greedy::{self, Ending, Rewriter};
use crate::hash::HashSet;
use crate::ir::{Function, Op};
use crate::llvm::parse_functions;
use crate::passes::{Engine, Settings};

/// Instances of a rule that are tried, until it applies to one.
const MAX_WITNESSES: usize = 8;
/// Forms of one witness that are rewritten further.
const MAX_FORMS: usize = 128;

#[derive(Serialize)]
pub struct Loop {
    /// Each rule takes the form at its position to the next, and the last to the first.
    pub rules: Vec<String>,
    pub forms: Vec<String>,
    /// Whether greedy rewriting loops on the witness with these rules alone.
    pub greedy_loops: bool,
    /// A module whose `@src` is the first form.
    pub witness: String,
    /// A rule file with these rules alone.
    pub rule_file: String,
    pub instcombine: Option<Choice>,
}

/// Lowers what a function returns, and edits nothing.
pub struct Reader(Engine);

impl Reader {
    pub fn new() -> Self {
        Self(Engine::new(Settings { rewrite_limit: Some(0), ..Settings::default() }))
    }

    /// The region at the result of the first function, or else that result as text.
    fn result(&self, module: &str) -> Result<Visit, String> {
        let mut function: Function = parse_functions(module)
            .map_err(|error| error.to_string())?
            .into_iter()
            .next()
            .ok_or("no function")?;
        let exit = function.all_instructions().find(|&id| function[id].op == Op::Return);
        let result = *exit.and_then(|exit| function[exit].operands().first()).ok_or("no result")?;
        let (visits, _) = survey(&self.0, &mut function, None, |_, _, _| {});
        let found =
            visits.into_iter().rfind(|visit| visit.site.root == result && visit.site.only_use.is_none());
        found.ok_or_else(|| function.value_text(result))
    }
}

/// The rules taken so far, and the form after each.
type Trail = Vec<(usize, Id)>;

/// The shortest ways back to the root that start with one rule. `None` if that does not apply.
fn cycles(rewriter: &mut Rewriter, first: usize, max_length: usize) -> Option<Vec<Trail>> {
    let root = rewriter.root();
    let start = rewriter.rewrites(root, |rule| rule == first, 1).pop()?;
    let (mut level, mut seen) = (vec![vec![(first, start.form)]], HashSet::from_iter([start.form]));
    for _ in 1..max_length {
        let (mut next, mut closed) = (Vec::new(), Vec::new());
        for trail in level {
            for rewrite in rewriter.rewrites(trail[trail.len() - 1].1, |_| true, MAX_FORMS) {
                let longer = [&trail[..], &[(rewrite.rule, rewrite.form)]].concat();
                if rewriter.graph().find(rewrite.form) == rewriter.graph().find(root) {
                    closed.push(longer);
                } else if seen.len() < MAX_FORMS && seen.insert(rewrite.form) {
                    next.push(longer);
                }
            }
        }
        if !closed.is_empty() {
            return Some(closed);
        }
        level = next;
    }
    Some(Vec::new())
}

/// Members of one family share a name, which a file of single rules cannot repeat.
fn rule_file(settings: &Settings, numbers: &[usize]) -> String {
    let (rules, mut numbers, mut text) =
        (settings.rules.rules(), numbers.to_vec(), "(version 1)\n".to_owned());
    numbers.sort_unstable();
    numbers.dedup();
    for (position, &number) in numbers.iter().enumerate() {
        let rule = &rules[number];
        let is_repeat = numbers[..position].iter().any(|&earlier| rules[earlier].name == rule.name);
        let suffix = if is_repeat { format!("-{}", position + 1) } else { String::new() };
        text +=
            &rule.text.replacen(&format!("(rule {}", rule.name), &format!("(rule {}{suffix}", rule.name), 1);
        text.push('\n');
    }
    text
}

fn loops_from(replay: &Replay, reader: &Reader, first: usize, max_length: usize) -> Option<Vec<Loop>> {
    let rules = replay.settings.rules.rules();
    witnesses(&rules[first]).take(MAX_WITNESSES).find_map(|witness| {
        let visit = reader.result(&witness.text).ok()?;
        let start = || Rewriter::new(replay.search(&visit.region, &Limits::MAX));
        let (mut rewriter, mut terms) = (start(), Terms::new(&visit));
        let mut trails = cycles(&mut rewriter, first, max_length)?;
        trails.dedup();
        terms.catch_up(rewriter.graph(), &[]);
        let describe = |mut trail: Trail| {
            let numbers: Vec<usize> = trail.iter().map(|&(rule, _)| rule).collect();
            trail.rotate_right(1);
            Loop {
                rules: numbers.iter().map(|&rule| rules[rule].name.clone()).collect(),
                forms: trail.iter().map(|&(_, form)| terms.text(terms.of_node(form))).collect(),
                greedy_loops: matches!(
                    greedy::run(&mut start(), |rule| numbers.contains(&rule)).ending,
                    Ending::Loop(_)
                ),
                witness: witness.text.clone(),
                rule_file: rule_file(replay.settings, &numbers),
                instcombine: None,
            }
        };
        Some(trails.into_iter().map(describe).collect())
    })
}

pub struct Loops {
    /// One for each cycle of names, shortest first.
    pub loops: Vec<Loop>,
    /// Rules of which no member applied to any instance tried.
    pub untested: Vec<String>,
}

/// The loops that start at the rules numbered `starts`.
pub fn find(settings: &Settings, reader: &Reader, starts: &[usize], max_length: usize) -> Loops {
    let (replay, rules) = (Replay::new(settings), settings.rules.rules());
    let found: Vec<_> =
        starts.par_iter().map(|&first| loops_from(&replay, reader, first, max_length)).collect();
    let names = || starts.iter().map(|&first| &rules[first].name).zip(&found);
    let mut listed: HashSet<&String> =
        names().filter(|(_, loops)| loops.is_some()).map(|(name, _)| name).collect();
    let untested = names().filter(|(name, _)| listed.insert(name)).map(|(name, _)| name.clone()).collect();

    let mut loops: Vec<Loop> = found.into_iter().flatten().flatten().collect();
    loops.sort_by_key(|each| (each.rules.len(), !each.greedy_loops));
    let mut seen = HashSet::default();
    loops.retain(|Loop { rules, .. }| {
        seen.insert((0..rules.len()).map(|at| [&rules[at..], &rules[..at]].concat()).min())
    });
    Loops { loops, untested }
}
