//! A rule as a small module of LLVM text, at widths and constants found by search.
//!
//! A rule stands for many functions, and tests, exports and the search for loops each need one of them. A witness
//! meets the rule's guards, and a near miss breaks one.

mod instance;
mod probe;
mod text;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub use instance::Instance;
pub use probe::{Probe, firing_witness};
pub use text::Style;

use crate::ir::Flags;
use crate::rules::{Guard, Kind, Rule, Term};

/// Searches for an instance, each from a seed of its own.
const ATTEMPTS: u64 = 96;
const ORDINARY_ATTEMPTS: u64 = 6;

pub struct Witness {
    /// A module in which `@src` is the pattern and `@tgt` the result. Both first assume the guards
    /// that constants do not settle.
    pub text: String,
    /// The widths and constants, in words.
    pub summary: String,
}

impl Instance<'_> {
    pub fn witness(&self, style: Style) -> Witness {
        Witness { text: text::module(self, style), summary: self.summary() }
    }
}

/// Instances at which the guards hold, but for the one that is `broken`. Those with ordinary constants come
/// first, and then the plainest. They are the same on every run.
pub fn instances(rule: &Rule, broken: Option<usize>) -> impl Iterator<Item = Instance<'_>> {
    let ordinary = (0..ORDINARY_ATTEMPTS).map(|attempt| (attempt, true));
    ordinary.chain((0..ATTEMPTS).map(|attempt| (attempt, false))).filter_map(move |(attempt, is_ordinary)| {
        Instance::search(rule, attempt, broken, is_ordinary, &mut ChaCha8Rng::seed_from_u64(attempt))
    })
}

pub fn witnesses(rule: &Rule) -> impl Iterator<Item = Witness> {
    instances(rule, None).map(|instance| instance.witness(Style::default()))
}

/// The positions of the guards that some values fail.
pub fn breakable_guards(rule: &Rule) -> Vec<usize> {
    let can_fail =
        |guard: &Guard| !matches!(guard, Guard::Defined(_) | Guard::IsConstant(..) | Guard::OneUse(_));
    (0..rule.guards.len()).filter(|&guard| can_fail(&rule.guards[guard])).collect()
}

/// Instances at which one guard alone fails, with its position.
pub fn near_misses(rule: &Rule) -> impl Iterator<Item = (usize, Witness)> {
    let guards = breakable_guards(rule);
    (0..ATTEMPTS).filter_map(move |attempt| {
        let guard = guards[(attempt as usize).checked_rem(guards.len())?];
        let instance = Instance::search(
            rule,
            attempt,
            Some(guard),
            attempt < ORDINARY_ATTEMPTS,
            &mut ChaCha8Rng::seed_from_u64(attempt),
        )?;
        Some((guard, instance.witness(Style::default())))
    })
}

/// The rule with `change` made to each copy of one part of its pattern, since guards and the result repeat a named part.
pub fn with_changed_term(rule: &Rule, part: &Term, change: impl Fn(&mut Term)) -> Rule {
    fn visit(term: &mut Term, part: &Term, change: &impl Fn(&mut Term)) {
        if term == part {
            change(term)
        } else {
            term.operands.iter_mut().for_each(|each| visit(each, part, change))
        }
    }
    fn visit_names(term: &mut Term, part: &Term, change: &impl Fn(&mut Term)) {
        match term.kind {
            Kind::Named(_) => visit(term, part, change),
            _ => term.operands.iter_mut().for_each(|each| visit_names(each, part, change)),
        }
    }
    let mut changed = rule.clone();
    visit(&mut changed.pattern, part, &change);
    visit_names(&mut changed.result, part, &change);
    changed
}

/// The rule without one flag of its pattern, for each in turn, with words such as "`nuw` on the `shl`".
pub fn without_each_flag(rule: &Rule) -> Vec<(String, Rule)> {
    let mut weakened = Vec::new();
    for term in rule.pattern.walk() {
        let Kind::Apply(op, flags) = term.kind else { continue };
        for (name, flag) in Flags::NAMES.into_iter().filter(|(name, _)| flags.names().any(|own| own == *name))
        {
            // `inbounds` implies `nusw`.
            let lost = if flag == Flags::NSW { flag | Flags::INBOUNDS } else { flag };
            weakened.push((
                format!("`{name}` on the `{op}`"),
                with_changed_term(rule, term, |term| term.kind = Kind::Apply(op, flags - lost)),
            ));
        }
    }
    weakened
}

#[cfg(test)]
mod tests;
