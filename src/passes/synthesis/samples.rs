//! The inputs on which candidates are tried before any proof.

use std::hash::Hash;

use super::problem::{EDGE_WIDTH, Inputs, Problem};
use crate::egraph::region::{Content, Item};
use crate::egraph::samples::Sampler;
use crate::hash::HashMap;
use crate::ir::evaluate::{self, Value};
use crate::ir::semantics::{Concrete, Usual};
use crate::ir::{Expression, Int};

/// One in so many inputs has a poison leaf.
const POISON_TURNS: usize = 7;

/// The value of each item on one input.
#[derive(Clone)]
pub struct Sample(pub Vec<Value>);

impl Sample {
    /// `None` if the inputs do not matter.
    pub fn new(problem: &Problem, open: &[Value], edge: u128) -> Option<Self> {
        let word = |(item, &value): (&Item, &Value)| {
            let mut word = evaluate::word(item.ty.width(), value);
            word.object.take_if(|_| !item.ty.is_ptr());
            word
        };
        let words = problem.region.items.iter().zip(open).map(word).collect();
        let (words, matters) =
            problem.run(&mut Concrete, &Inputs { words, edge: Int::new(EDGE_WIDTH, edge) }, &mut Usual);
        matters.then(|| Self(words.iter().map(evaluate::value).collect()))
    }

    /// Whether the program gives the root's value here.
    pub fn agrees(&self, problem: &Problem, program: &Expression) -> bool {
        problem.looks_like(program.run(|item| self.0[item]), self.0[problem.region.root])
    }
}

/// The inputs that matter among so many attempts, the most varied first.
pub fn draw(problem: &Problem, attempts: usize) -> Vec<Sample> {
    let region = problem.region;
    let Some(mut sampler) = Sampler::new(region) else { return Vec::new() };
    // The proof does not use them, so the samples must not either.
    sampler.heeds_induction = false;
    let items_where = |test: fn(&Content) -> bool| -> Vec<usize> {
        (0..region.items.len()).rev().filter(|&id| test(&region.items[id].content)).collect()
    };
    let operations = items_where(|content| matches!(content, Content::Apply(..)));
    let fragile = items_where(|content| matches!(content, Content::Leaf { never_poison: false, .. }));
    let attempt = |turn: usize| {
        let aimed = operations.get(turn / 2 % operations.len().max(1)).filter(|_| turn % 2 == 1);
        let goal = aimed.map(|&item| (item, sampler.any_bits(item)));
        let mut values = sampler.draw(goal)?.to_vec();
        if !turn.is_multiple_of(POISON_TURNS) || fragile.is_empty() {
            return Some(Sample(values));
        }
        values[fragile[turn / POISON_TURNS % fragile.len()]] = None;
        Sample::new(problem, &values, sampler.edge as u128)
    };
    let samples = (0..attempts).filter_map(attempt).collect();
    let path = |Sample(values): &Sample| {
        let turns = region.items.iter().zip(values).map(|(item, &value)| {
            (value.map(|bits| bits == 0), item.operands.iter().position(|&operand| values[operand] == value))
        });
        turns.collect::<Vec<_>>()
    };
    in_turns(in_turns(samples, path), |sample| sample.0[region.root])
}

/// The first sample of each kind, then the second of each, and so on.
fn in_turns<K: Hash + Eq>(samples: Vec<Sample>, kind: impl Fn(&Sample) -> K) -> Vec<Sample> {
    let mut counts: HashMap<K, usize> = HashMap::default();
    let rank = |sample| (*counts.entry(kind(&sample)).and_modify(|count| *count += 1).or_default(), sample);
    let mut ranked: Vec<(usize, Sample)> = samples.into_iter().map(rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, sample)| sample).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::egraph::Verdict;
    use crate::egraph::region::Region;
    use crate::ir::Op;
    use crate::llvm::parse_functions;
    use crate::passes::{Engine, Fallback, Settings};
    use crate::rules::{RuleSet, Selection};
    use crate::verify::Solver;
    use crate::verify::fuzz::Fuzzer;

    /// Counts the regions with assumptions, and those of them that got a sample.
    #[derive(Default)]
    struct Checker(Mutex<[usize; 2]>);

    impl Fallback for Checker {
        fn verdict(&self, region: &Region) -> Verdict {
            // The sampler knows no provenance, so it lets such pointers go anywhere.
            let is_made_up = |item: &Item| {
                item.ty.is_ptr()
                    && matches!(item.content, Content::Constant { .. } | Content::Apply(Op::IntToPtr, _))
            };
            if let Some((problem, mut sampler)) = Problem::new(region).zip(Sampler::new(region))
                && !region.items.iter().any(is_made_up)
            {
                let mut found = false;
                for _ in 0..8 {
                    let Some(values) = sampler.draw(None).map(<[Value]>::to_vec) else { continue };
                    let checked = Sample::new(&problem, &values, sampler.edge as u128);
                    assert_eq!(checked.map(|sample| sample.0), Some(values), "{region:?}");
                    found = true;
                }
                let mut counts = self.0.lock().unwrap();
                counts[0] += usize::from(!region.assumptions.is_empty());
                counts[1] += usize::from(!region.assumptions.is_empty() && found);
            }
            Verdict::Keep
        }
    }

    #[test]
    fn drawn_inputs_are_right_by_the_full_semantics_and_most_assumptions_get_some() {
        let checker = Arc::new(Checker::default());
        let settings = Settings { fallback: Some(checker.clone()), ..Settings::default() };
        let engine = Engine::new(settings);
        let (rules, solver) =
            (RuleSet::load(&Selection::default()).unwrap(), Solver::new(Default::default()));
        let fuzzer = Fuzzer::new(rules.rules(), &|text| Ok(text.to_owned()), &solver);
        for seed in 0..300 {
            for mut function in parse_functions(&fuzzer.module(seed)).unwrap() {
                engine.optimize(&mut function);
            }
        }
        let [assuming, sampled] = *checker.0.lock().unwrap();
        assert!(assuming > 50 && sampled * 10 > assuming * 7, "{sampled} of {assuming}");
    }
}
