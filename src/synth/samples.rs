//! The inputs on which candidates are tried before any proof.

use std::hash::Hash;

use smallvec::SmallVec;

use super::problem::{EDGE_WIDTH, Inputs, Problem};
use crate::hash::HashMap;
use crate::ir::Int;
use crate::ir::evaluate::{self, Instruction, Value};
use crate::ir::semantics::Concrete;
use crate::saturate::plan::Piece;
use crate::saturate::region::{Content, Item};
use crate::saturate::samples::Sampler;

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
            problem.run(&mut Concrete, &Inputs { words, edge: Int::new(EDGE_WIDTH, edge) });
        matters.then(|| Self(words.iter().map(evaluate::value).collect()))
    }

    /// Whether the program gives the root's value here.
    pub fn agrees(&self, problem: &Problem, program: &[Piece]) -> bool {
        let mut values: SmallVec<[Value; 8]> = SmallVec::new();
        for piece in program {
            values.push(match piece {
                Piece::Existing(item) => self.0[*item],
                Piece::Constant(_, constant) => constant.as_int().and_then(Int::to_u128),
                &Piece::New { op, ty, flags, ref operands } => {
                    let width = problem.type_of(&program[operands[0]]).width();
                    let operands: SmallVec<[Value; 3]> = operands.iter().map(|&each| values[each]).collect();
                    Instruction { op, flags, ty, width }.run(&operands)
                }
            });
        }
        values.last() == Some(&self.0[problem.region.root])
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
