//! Looks for inputs that make a formula true among the values where faults hide: at and next to each
//! constant, each limit of a type, and the other side of each compare.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::term::{Model, Node, Term, Terms, interpret};
use crate::hash::HashSet;
use crate::ir::Int;
use crate::ir::semantics::{Algebra, Concrete};

/// Tries every combination of such values if there are at most `tries`, and `tries` random ones besides.
pub fn try_boundaries(terms: &Terms, goal: Term, tries: usize) -> Option<Model> {
    let cone = terms.cone(&[goal]);
    let mut inputs = Inputs { terms, values: vec![Int::zero(1); terms.count()], goal, cone };
    let variables = terms.variables(&[goal]);
    let pools: Vec<Vec<Int>> = variables.iter().map(|&variable| inputs.boundaries(variable)).collect();
    let model = |inputs: &Inputs| variables.iter().map(|&each| (each, inputs.get(each))).collect();

    let combinations = pools.iter().try_fold(1, |count: usize, pool| count.checked_mul(pool.len()));
    for mut number in 0..combinations.filter(|&count| count <= tries).unwrap_or(0) {
        for (&variable, pool) in variables.iter().zip(&pools) {
            inputs.set(variable, pool[number % pool.len()].clone());
            number /= pool.len();
        }
        if inputs.meet_goal() {
            return Some(model(&inputs));
        }
    }

    let (bounds, mut random) = (inputs.bounds(), Pcg64Mcg::seed_from_u64(tries as u64));
    for attempt in 0..tries {
        match bounds.choose(&mut random).filter(|_| attempt % 4 != 0) {
            Some(&(variable, bound)) => {
                let step = Int::signed(terms.width(&variable), random.random_range(-1..=1));
                inputs.set(variable, inputs.get(bound).add(&step));
            }
            None => {
                for (&variable, pool) in variables.iter().zip(&pools) {
                    inputs.set(variable, pool[random.random_range(0..pool.len())].clone());
                }
            }
        }
        if inputs.meet_goal() {
            return Some(model(&inputs));
        }
    }
    None
}

struct Inputs<'a> {
    terms: &'a Terms,
    goal: Term,
    cone: Vec<Term>,
    /// By term.
    values: Vec<Int>,
}

impl Inputs<'_> {
    fn get(&self, term: Term) -> Int {
        self.values[term.0 as usize].clone()
    }

    fn set(&mut self, term: Term, value: Int) {
        self.values[term.0 as usize] = value;
    }

    fn meet_goal(&mut self) -> bool {
        for &term in self.cone.iter().filter(|&&term| !self.terms.is_variable(term)) {
            let (node, width) = (self.terms.node(term), self.terms.width(&term));
            let value =
                interpret(&mut Concrete, node, width, |each| self.get(each), Int::from_bool, |a| a.is_one());
            self.values[term.0 as usize] = value;
        }
        self.get(self.goal).is_one()
    }

    fn boundaries(&self, variable: Term) -> Vec<Int> {
        let width = self.terms.width(&variable);
        let mut centres = HashSet::default();
        for &term in &self.cone {
            let own = self.terms.width(&term);
            let limits = [Int::ones(own), Int::signed_min(own), Int::new(own, own.into())];
            for value in limits.iter().chain(self.terms.as_int(term)) {
                let [plain, extended] = [value.resize(width), value.sext(width)];
                centres.extend([plain.neg(), plain, extended]);
            }
        }
        let steps = [-1, 0, 1].map(|step| Int::signed(width, step));
        let mut values: Vec<Int> =
            centres.iter().flat_map(|centre| steps.iter().map(|step| centre.add(step))).collect();
        values.sort_unstable();
        values.dedup();
        values
    }

    /// Each variable that is compared, with what it is compared to.
    fn bounds(&self) -> Vec<(Term, Term)> {
        let sides = self.cone.iter().filter_map(|&term| match *self.terms.node(term) {
            Node::Compare(_, a, b) => Some([(a, b), (b, a)]),
            _ => None,
        });
        sides.flatten().filter(|&(variable, _)| self.terms.is_variable(variable)).collect()
    }
}
