//! Ranks the pairs, and keeps the rules that add something to those before them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Findings, Gain};
use crate::ir::{Function, Op, ValueId};
use crate::llvm::parse_functions;
use crate::passes::{Engine, Settings};
use crate::rules::RuleSet;
use crate::verify::{self, Solver};
use crate::workbench::import::{Imported, generalize};

struct Pair {
    text: String,
    source: Function,
    target: Function,
    gain: Gain,
}

impl Pair {
    /// The target is optimized too, or a gain in what both assume would pass for the rewrite.
    fn is_solved_by(&self, engine: &Engine) -> bool {
        let [source, target] = [&self.source, &self.target].map(|function| {
            let mut function = function.clone();
            engine.optimize(&mut function);
            function.size()
        });
        source <= target
    }

    /// The text without its constants and widths.
    fn shape(&self) -> String {
        let words = self.text.split(|each: char| each.is_whitespace() || ",()[".contains(each));
        let is_number = |word: &str| word.trim_start_matches(['-', 'i']).parse::<u128>().is_ok();
        let is_varying = |word: &&str| *word == "i1" || !is_number(word);
        words.filter(is_varying).map(|word| word.split(".i").next().unwrap_or(word)).collect()
    }

    /// The first operations of the source, and a digest to tell such names apart.
    fn name(&self) -> String {
        let function = &self.source;
        let last = function.blocks().next_back().map(|block| function.terminator(block));
        let inner = |&id: &ValueId| {
            function[id].operands().iter().copied().find(|&each| function[each].is_instruction())
        };
        let word = |op: Op| op.to_string().replace('.', "-");
        let words: Vec<String> =
            std::iter::successors(last, inner).skip(1).take(3).map(|id| word(function[id].op)).collect();
        format!("{}-{:04x}", words.join("-of-"), xxhash_rust::xxh3::xxh3_64(self.text.as_bytes()) as u16)
    }
}

/// The pair that saves most among those of one shape.
pub struct Candidate {
    pub name: String,
    /// Of all pairs of the shape.
    pub gain: Gain,
    leader: Pair,
    others: Vec<Pair>,
}

impl Candidate {
    pub fn text(&self) -> &str {
        &self.leader.text
    }

    /// The error says why there is no rule.
    pub fn generalize(&self, solver: &Solver) -> Result<Imported, String> {
        generalize(&self.name, &self.leader.source, &self.leader.target, solver)
    }

    /// Whether the text says all that the rewrite rests on.
    pub fn is_proved(&self, solver: &Solver) -> bool {
        matches!(
            verify::verify(&self.leader.source, &self.leader.target, solver),
            Ok(verify::Verdict::Proved)
        )
    }
}

pub struct Mined<'a> {
    pub name: &'a str,
    pub rule: &'a Imported,
    /// Of the pairs that this rule is the first to solve.
    pub gain: Gain,
}

pub struct Selector {
    settings: Settings,
    /// By the saving of their shapes, the greatest first.
    pub candidates: Vec<Candidate>,
    /// Of the pairs that the existing rules solve.
    pub derived: Gain,
}

impl Selector {
    pub fn new(settings: Settings, findings: &Findings) -> Result<Self, String> {
        let (settings, mut derived) = (Settings { fallback: None, ..settings }, Gain::default());
        let (engine, mut shapes) = (Engine::new(settings.clone()), BTreeMap::<String, Vec<Pair>>::new());
        for (text, &gain) in &findings.pairs {
            let functions = parse_functions(text).map_err(|error| format!("a pair is damaged: {error}"))?;
            let [source, target] = functions.try_into().map_err(|_| "a pair is not two functions")?;
            let pair = Pair { text: text.clone(), source, target, gain };
            if pair.is_solved_by(&engine) {
                derived += gain
            } else {
                shapes.entry(pair.shape()).or_default().push(pair)
            }
        }
        let candidate = |mut others: Vec<Pair>| {
            others.sort_by_key(|pair| pair.gain);
            let mut gain = Gain::default();
            others.iter().for_each(|pair| gain += pair.gain);
            others.pop().map(|leader| Candidate { name: leader.name(), gain, leader, others })
        };
        let mut candidates: Vec<Candidate> = shapes.into_values().filter_map(candidate).collect();
        candidates.sort_by_key(|candidate| Reverse(candidate.gain));
        Ok(Self { settings, candidates, derived })
    }

    /// Takes the candidates' rules in order, and returns those that help, by their own saving.
    pub fn select<'a>(&'a self, rules: impl Iterator<Item = Option<&'a Imported>>) -> Vec<Mined<'a>> {
        let all =
            self.candidates.iter().flat_map(|candidate| candidate.others.iter().chain([&candidate.leader]));
        let (mut open, mut known, mut mined) =
            (all.collect::<Vec<_>>(), self.settings.rules.clone(), Vec::new());
        for (Candidate { name, leader, .. }, rule) in self.candidates.iter().zip(rules) {
            let is_open = open.iter().any(|pair| std::ptr::eq(*pair, leader));
            let Some(rule) = rule.filter(|_| is_open) else { continue };
            let Ok(more) = RuleSet::parse(name, &rule.rule).and_then(|new| known.extended(&new)) else {
                continue;
            };
            let more = Arc::new(more);
            let engine = Engine::new(Settings { rules: more.clone(), ..self.settings.clone() });
            if leader.is_solved_by(&engine) {
                let (solved, left): (Vec<&Pair>, _) =
                    open.par_iter().partition(|pair| pair.is_solved_by(&engine));
                let mut gain = Gain::default();
                solved.iter().for_each(|pair| gain += pair.gain);
                mined.push(Mined { name, rule, gain });
                (open, known) = (left, more);
            }
        }
        mined.sort_by_key(|each| Reverse(each.gain));
        mined
    }
}
