//! Looks for inputs that make a term true by trying them: all if they are few, or else a sample.

use std::array;

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Answer;
use super::circuit::{Circuit, Gate, Input, Wire};
use super::term::{Model, Term, Terms};
use crate::ir::Int;

const WORDS: usize = 16;
/// The inputs of one batch number two to this power.
const BATCH_BITS: usize = 6 + WORDS.ilog2() as usize;
/// What drawing one input bit costs, in gates.
const SAMPLING_COST: u64 = 8;

/// One wire's value for each input of a batch.
type Plane = [u64; WORDS];

/// How much work a simulation may do, in gates run on a batch: about 20 ns each.
#[derive(Clone, Copy)]
pub struct Effort {
    pub exhaustive: u64,
    pub sampled: u64,
}

pub fn simulate(terms: &Terms, goal: Term, effort: Effort) -> Answer {
    match goal {
        Term::FALSE => return Answer::Impossible,
        Term::TRUE => return Answer::Found(Model::default()),
        _ => {}
    }
    let Some(circuit) = Circuit::new(terms, goal) else {
        return Answer::Unknown("too large to simulate".to_owned());
    };
    let mut run = Run::new(&circuit);
    let cost = (run.live_gates.len() + run.live_inputs.len()).max(1) as u64;
    let batches = 1u64.checked_shl(run.live_inputs.len().saturating_sub(BATCH_BITS) as u32);
    if let Some(batches) = batches.filter(|&batches| batches <= (effort.exhaustive / cost).max(1)) {
        let found = (0..batches).find_map(|batch| run.enumerate(batch).finish_batch());
        return found.map_or(Answer::Impossible, Answer::Found);
    }
    let input_bits: usize = circuit.inputs.iter().map(|input| input.width).sum();
    let batches = (effort.sampled / (cost + SAMPLING_COST * input_bits as u64)).max(1);
    let mut random = ChaCha8Rng::seed_from_u64(cost);
    let found = (0..batches).find_map(|_| run.sample(&mut random).finish_batch());
    found.map_or_else(|| Answer::Unknown("too many inputs to try them all".to_owned()), Answer::Found)
}

struct Run<'a> {
    circuit: &'a Circuit,
    /// The gates that the output depends on, in order.
    live_gates: Vec<usize>,
    /// Rare flags come last, so that the first counterexample does without poison if it can.
    live_inputs: Vec<usize>,
    planes: Vec<Plane>,
}

fn inversion(wire: Wire) -> u64 {
    u64::from(wire & 1).wrapping_neg()
}

impl<'a> Run<'a> {
    fn new(circuit: &'a Circuit) -> Self {
        let live = circuit.live();
        let live_gates =
            (0..live.len()).filter(|&gate| live[gate] && circuit.gates[gate] != Gate::Input).collect();
        let mut inputs: Vec<&Input> = circuit.inputs.iter().collect();
        inputs.sort_by_key(|input| input.rare);
        let bits = inputs.iter().flat_map(|input| input.first_gate..input.first_gate + input.width);
        let live_inputs = bits.filter(|&gate| live[gate]).collect();
        Self { circuit, live_gates, live_inputs, planes: vec![[0; WORDS]; circuit.gates.len()] }
    }

    fn enumerate(&mut self, batch: u64) -> &mut Self {
        for (position, &gate) in self.live_inputs.iter().enumerate() {
            self.planes[gate] = array::from_fn(|word| match position.checked_sub(6) {
                // Runs of 1, 2, 4, ... zeros and ones in turn.
                None => !(u64::MAX / ((1 << (1 << position)) + 1)),
                Some(bit) => ((batch * WORDS as u64 + word as u64) >> bit & 1).wrapping_neg(),
            });
        }
        self
    }

    fn sample(&mut self, random: &mut ChaCha8Rng) -> &mut Self {
        let inputs = &self.circuit.inputs;
        let rare_count = inputs.iter().filter(|input| input.rare).count();
        for word in 0..WORDS {
            for (index, input) in inputs.iter().enumerate() {
                if input.rare {
                    let halvings = (rare_count + 1).ilog2() + word as u32 % 3;
                    self.planes[input.first_gate][word] = one_in_power_of_two(random, halvings);
                    continue;
                }
                let other = &inputs[random.next_u32() as usize % (index + 1)];
                let twin = (other.width == input.width && !other.rare).then_some(other.first_gate);
                self.sample_integer(random, input, twin, word);
            }
        }
        self
    }

    /// Mixes uniform values with those where faults hide: small ones, extremes, masks, single bits,
    /// and the neighbours and complement of another input.
    fn sample_integer(&mut self, random: &mut ChaCha8Rng, input: &Input, twin: Option<usize>, word: usize) {
        let [uniform, copied, complemented, sign_flipped] =
            [2, 2, 2, 3].map(|n| one_in_power_of_two(random, n));
        let [shaped, single, noisy] = array::from_fn(|_| random.next_u64());
        let log_width = input.width.ilog2();
        let (mut below_edge, mut noise) = (u64::MAX, noisy | random.next_u64() & !shaped);
        for bit in 0..input.width {
            let at_edge = below_edge & one_in_power_of_two(random, log_width.max(2) - 1);
            below_edge &= !at_edge;
            let mut value = shaped & (single & at_edge | !single & below_edge);
            if let Some(twin) = twin {
                value = copied & self.planes[twin + bit][word] | !copied & value;
            }
            let arbitrary = random.next_u64();
            value ^= complemented ^ arbitrary & (uniform | noise);
            noise &= if bit as u32 <= log_width { random.next_u64() | !shaped & !copied & single } else { 0 };
            self.planes[input.first_gate + bit][word] = value;
        }
        self.planes[input.first_gate + input.width - 1][word] ^= sign_flipped;
    }

    /// Runs the gates, and gives the first input that sets the output.
    fn finish_batch(&mut self) -> Option<Model> {
        for &index in &self.live_gates {
            let (earlier, rest) = self.planes.split_at_mut(index);
            let (result, gate) = (&mut rest[0], self.circuit.gates[index]);
            let (Gate::And(a, b) | Gate::Xor(a, b)) = gate else { continue };
            let (left, right) = (&earlier[a as usize / 2], &earlier[b as usize / 2]);
            let (a, b) = (inversion(a), inversion(b));
            if matches!(gate, Gate::And(..)) {
                (0..WORDS).for_each(|word| result[word] = (left[word] ^ a) & (right[word] ^ b));
            } else {
                (0..WORDS).for_each(|word| result[word] = left[word] ^ right[word] ^ a ^ b);
            }
        }
        let output = self.circuit.output;
        let hits = self.planes[output as usize / 2].iter().map(|word| word ^ inversion(output));
        let (word, hits) = hits.enumerate().find(|&(_, hits)| hits != 0)?;
        let value = |input: &Input| {
            let mut words = vec![0; input.width.div_ceil(64)];
            for bit in 0..input.width {
                words[bit / 64] |=
                    (self.planes[input.first_gate + bit][word] >> hits.trailing_zeros() & 1) << (bit % 64);
            }
            (input.variable, Int::from_words(input.width as u32, &words))
        };
        Some(self.circuit.inputs.iter().map(value).collect())
    }
}

/// Each bit is set with a chance of one in two to the power `halvings`.
fn one_in_power_of_two(random: &mut ChaCha8Rng, halvings: u32) -> u64 {
    (0..halvings).fold(u64::MAX, |bits, _| bits & random.next_u64())
}
