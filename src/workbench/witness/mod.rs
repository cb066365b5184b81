//! A rule as a small module of LLVM text, at widths and constants found by search.

mod instance;
mod probe;
mod text;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use instance::Instance;
pub use probe::{Probe, firing_witness};

use crate::rules::{Guard, Rule};

/// Searches for an instance, each from a seed of its own.
const ATTEMPTS: u64 = 96;

pub struct Witness {
    /// A module in which `@src` is the pattern and `@tgt` the result. Both first assume the guards
    /// that constants do not settle.
    pub text: String,
    /// The widths and constants, in words.
    pub summary: String,
}

fn search(rule: &Rule, attempt: u64, broken: Option<usize>) -> Option<Witness> {
    let instance = Instance::search(rule, attempt, broken, &mut ChaCha8Rng::seed_from_u64(attempt))?;
    Some(Witness { text: text::module(&instance), summary: instance.summary() })
}

/// Instances at which the guards hold, plainest first, and the same on every run.
pub fn witnesses(rule: &Rule) -> impl Iterator<Item = Witness> {
    (0..ATTEMPTS).filter_map(|attempt| search(rule, attempt, None))
}

/// Instances at which one guard alone fails, with its position.
pub fn near_misses(rule: &Rule) -> impl Iterator<Item = (usize, Witness)> {
    let can_fail = |guard: &Guard| !matches!(guard, Guard::Defined(_) | Guard::IsConstant(..));
    let guards: Vec<usize> = (0..rule.guards.len()).filter(|&guard| can_fail(&rule.guards[guard])).collect();
    (0..ATTEMPTS).filter_map(move |attempt| {
        let guard = guards[(attempt as usize).checked_rem(guards.len())?];
        Some((guard, search(rule, attempt, Some(guard))?))
    })
}

#[cfg(test)]
mod tests;
