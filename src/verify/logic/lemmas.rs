//! Linear facts about products, which z3 is slow to find by itself.
//!
//! Every lemma has one form: if the integer `l` is at least 1 and `m` is not negative, then `l * m >= m`,
//! and likewise for the other signs. It is true of any `l` and `m`, so a poor choice only wastes time.
//! Multiplied out, it relates the products in the formula. With `l = q - x` and `m = y`, it says that
//! `q * y` and `x * y` are equal or at least `y` apart, which is why `x * y / y` is `x`.

use std::collections::{BTreeMap, BTreeSet};

const MAX_LEMMAS: usize = 800;

/// All strings are SMT-LIB expressions.
#[derive(Default)]
pub struct Lemmas {
    /// What each factor is multiplied by.
    cofactors: BTreeMap<String, BTreeSet<String>>,
    quotients: BTreeSet<String>,
    /// Expressions whose sign the formula speaks of.
    differences: BTreeSet<String>,
}

impl Lemmas {
    pub fn note_product(&mut self, a: &str, b: &str) {
        for (factor, cofactor) in [(a, b), (b, a)] {
            self.cofactors.entry(factor.to_owned()).or_default().insert(cofactor.to_owned());
        }
    }

    pub fn note_quotient(&mut self, quotient: &str) {
        self.quotients.insert(quotient.to_owned());
    }

    pub fn note_difference(&mut self, difference: String) {
        self.differences.insert(difference);
    }

    /// Those that compare products with a factor in common.
    pub fn of_common_factors(&self) -> String {
        let of_factor = |(factor, cofactors): (&String, &BTreeSet<String>)| {
            let mut sums = Vec::new();
            for a in cofactors {
                sums.push(a.clone());
                for b in cofactors.iter().filter(|&b| b < a) {
                    sums.extend([format!("(- {a} {b})"), format!("(+ {a} {b})")]);
                    sums.extend(
                        cofactors.iter().filter(|&c| c != a && c != b).map(|c| format!("(- {c} {a} {b})")),
                    );
                }
            }
            sums.iter().map(|sum| lemma(sum, factor)).collect::<Vec<String>>()
        };
        self.cofactors.iter().flat_map(of_factor).take(MAX_LEMMAS).collect()
    }

    /// Those that multiply the formula's own equations and bounds by its factors.
    pub fn of_scaled_bounds(&self) -> String {
        let factors = self.cofactors.keys().filter(|factor| !self.quotients.contains(*factor));
        let lemmas =
            factors.flat_map(|factor| self.differences.iter().map(|difference| lemma(difference, factor)));
        lemmas.take(MAX_LEMMAS).collect()
    }
}

fn lemma(l: &str, m: &str) -> String {
    let beyond = |bound: &str| format!("(ite (<= 0 {bound}) (<= {bound} p) (<= p {bound}))");
    let (positive, negative) = (beyond(m), beyond(&format!("(- {m})")));
    format!(
        "(assert (let ((p (* {l} {m}))) (ite (< 0 {l}) {positive} (ite (< {l} 0) {negative} (= p 0)))))\n"
    )
}
