//! Takes choices blindly, for the fuzzer. The back end's taste would hide a wrong one that it happens to dislike.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::sweep::is_provable;
use crate::ir::Function;
use crate::passes::{Choice, Engine, Scope, Stats};

const MAX_ROUNDS: usize = 4;
/// In one round, unless the function is large.
const MAX_CHOICES: usize = 6;

/// As in the search, later rounds choose among the offers that the earlier ones led to.
pub fn take_at_random(engine: &Engine, function: &mut Function, seed: u64, only_provable: bool) -> Stats {
    let shape: Vec<_> =
        function.all_instructions().map(|id| (function[id].op, function[id].operands())).collect();
    let mut random = rand_pcg::Pcg64::seed_from_u64(fxhash::hash64(&(seed, shape)));
    let mut stats = Stats { functions: 1, instructions_before: function.size() as u64, ..Stats::default() };
    for _ in 0..random.random_range(1..=MAX_ROUNDS) {
        let offers =
            [Scope::Engine, Scope::Forms, Scope::Kinds].map(|scope| engine.offers(function, scope)).concat();
        let mut choices: Vec<Choice> = offers.iter().map(|offer| offer.choice).collect();
        choices.retain(|&choice| !only_provable || is_provable(function, choice));
        choices.sort_unstable();
        // Each kind has the same chance, so that the rare ones are tested too.
        let kinds: Vec<&[Choice]> = choices.chunk_by(|a, b| a.step == b.step).collect();
        let count = random.random_range(1..=MAX_CHOICES.max(function.size() / 4));
        let mut chosen: Vec<Choice> =
            (0..count).filter_map(|_| kinds.choose(&mut random)?.choose(&mut random).copied()).collect();
        chosen.shuffle(&mut random);
        stats += engine.take(function, &chosen);
    }
    Stats { instructions_after: function.size() as u64, ..stats }
}
