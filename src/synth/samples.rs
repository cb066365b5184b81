//! Seeded inputs that meet a region's facts and assumptions.

use std::hash::Hash;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use smallvec::SmallVec;

use super::problem::{EDGE_WIDTH, Inputs, Problem};
use crate::facts::Facts;
use crate::hash::HashMap;
use crate::ir::Int;
use crate::ir::evaluate::{self, Instruction, Value, mask, signed};
use crate::ir::semantics::Concrete;
use crate::saturate::plan::Piece;
use crate::saturate::region::{Content, Item};

/// One in so many leaves is poison.
const POISON_ODDS: u32 = 16;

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
    let (region, mut random) = (problem.region, ChaCha8Rng::seed_from_u64(0));
    let constants = (0..region.items.len()).filter_map(|id| problem.constant(id)?.to_i128());
    let landmarks: Vec<u128> = constants.map(|constant| constant as u128).chain([0]).collect();
    let attempt = |_| {
        let (mut nearby, mut open) = (landmarks.clone(), Vec::with_capacity(region.items.len()));
        for item in &region.items {
            open.push(match item.content {
                Content::Leaf { never_poison: false, .. } if random.random_ratio(1, POISON_ODDS) => None,
                Content::Leaf { .. } => {
                    let width = item.ty.width();
                    let bits = any_bits(&mut random, width, &nearby) & mask(width);
                    let bits = item.facts.map_or(bits, |facts| nudged(bits, &facts));
                    nearby.push(bits);
                    Some(bits)
                }
                _ => Some(0),
            });
        }
        Sample::new(problem, &open, random.random_range(..region.arms.max(1)) as u128)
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

fn any_bits(random: &mut ChaCha8Rng, width: u32, nearby: &[u128]) -> u128 {
    let [a, b] = [(); 2].map(|()| nearby[random.random_range(..nearby.len())]);
    let (noise, step) = (random.random::<u128>(), random.random_range(-1..=1i128));
    match random.random_range(0..12) {
        0 | 1 => noise,
        2 | 3 => (noise & mask(width)) >> random.random_range(..width),
        4 => (signed(width, noise) >> random.random_range(..width)) as u128,
        5 => (1u128 << random.random_range(..width)).wrapping_add_signed(step),
        6 => (1u128 << (width - 1)).wrapping_add_signed(step),
        7 => signed(4, noise) as u128,
        8 => {
            [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_neg(), a & noise][random.random_range(..4usize)]
        }
        9 => a,
        _ => a.wrapping_add_signed(step),
    }
}

/// Makes it likelier that the facts hold.
fn nudged(mut bits: u128, facts: &Facts) -> u128 {
    let within = |bits: u128, low: u128, high: u128| {
        let span = high.wrapping_sub(low);
        let is_inside = bits.wrapping_sub(low) & facts.mask() <= span;
        if is_inside { bits } else { low.wrapping_add(bits % span.saturating_add(1)) & facts.mask() }
    };
    bits = within(within(bits, facts.smin as u128, facts.smax as u128), facts.umin, facts.umax);
    if facts.at_most_one_bit {
        bits &= bits.wrapping_neg();
    }
    bits & !facts.zeros | facts.ones
}
