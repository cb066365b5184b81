//! The choices that a function has not tried yet, the likeliest first.

use std::cmp::Reverse;

use super::Budget;
use super::odds::{Features, Odds};
use super::zones::{ZoneSet, Zones};
use crate::hash::HashSet;
use crate::ir::{Cfg, Function, Op};
use crate::llvm::backend::{Footprint, Measurement};
use crate::passes::{Choice, Engine, Manner, Offer, Scope, Step};

/// Listing the e-graph's other forms takes as long as several tries.
const MIN_TRIES_FOR_FORMS: u32 = 20;
/// Each choice in a trial blurs what the others gained. So one must be worth this, divided by the tries, in thousandths
/// of a byte. The engine's edits are few, and are always tried.
const MIN_WORTH: f64 = 300.0;

#[derive(Clone)]
pub struct Candidate {
    pub offer: Offer,
    pub features: Features,
    pub zones: ZoneSet,
    /// What it seemed to gain, once it is tried.
    pub gain: i64,
}

/// Takes candidates in order while their zones are free, and returns them with the rest.
pub fn pick_apart(candidates: Vec<Candidate>, zones: &Zones) -> (Vec<Candidate>, Vec<Candidate>) {
    let mut is_taken = vec![false; zones.count()];
    candidates.into_iter().partition(|candidate| {
        let is_free = candidate.zones.iter().all(|&zone| !is_taken[zone]);
        candidate.zones.iter().for_each(|&zone| is_taken[zone] |= is_free);
        is_free
    })
}

/// Whether `verify` can follow a choice. It pairs blocks and opaque instructions by position.
pub fn is_provable(function: &Function, choice: Choice) -> bool {
    match choice.step {
        Step::Sinking | Step::Hoisting | Step::OperandOrder => function[choice.subject].op != Op::Opaque,
        step => step != Step::BlockOrder,
    }
}

/// A form of the function with its machine code.
pub struct Base {
    pub function: Function,
    pub measurement: Measurement,
    pub zones: Zones,
}

/// Tries each choice once.
pub struct Sweep<'e> {
    engine: &'e Engine,
    odds: &'e Odds,
    budget: Budget,
    /// Offers that are slow to list, and so are listed once for the whole sweep.
    lasting_offers: Option<Vec<Offer>>,
    /// `None` after the base has changed.
    untried: Option<Vec<Candidate>>,
    tried: HashSet<Choice>,
}

impl<'e> Sweep<'e> {
    pub fn new(engine: &'e Engine, odds: &'e Odds, budget: Budget) -> Self {
        Self { engine, odds, budget, lasting_offers: None, untried: None, tried: HashSet::default() }
    }

    pub fn restart(&mut self) {
        *self = Self::new(self.engine, self.odds, self.budget);
    }

    pub fn note_new_base(&mut self) {
        self.untried = None;
    }

    /// Offers a choice again once the base has changed.
    pub fn put_back(&mut self, choice: Choice) {
        self.tried.remove(&choice);
    }

    /// Choices with no zone in common. None once all are tried.
    pub fn next(&mut self, base: &Base) -> Vec<Candidate> {
        let untried = self.untried.take().unwrap_or_else(|| self.list(base));
        let (taken, rest) = pick_apart(untried, &base.zones);
        self.untried = Some(rest);
        self.tried.extend(taken.iter().map(|candidate| candidate.offer.choice));
        taken
    }

    fn list(&mut self, Base { function, measurement, zones }: &Base) -> Vec<Candidate> {
        let (cfg, mut parts) = (Cfg::new(function), vec![Footprint::default(); function.value_count()]);
        function.all_instructions().zip(&measurement.parts).for_each(|(id, &part)| parts[id.index()] = part);
        let lasting = self.lasting_offers.get_or_insert_with(|| {
            let forms = (self.budget.tries >= MIN_TRIES_FOR_FORMS).then_some(Scope::Forms);
            [Scope::Engine]
                .into_iter()
                .chain(forms)
                .flat_map(|scope| self.engine.offers(function, scope))
                .collect()
        });
        let is_wanted = |&Offer { choice, .. }: &Offer| {
            let is_allowed = !self.budget.is_provable || is_provable(function, choice);
            is_allowed && !self.tried.contains(&choice) && !function[choice.subject].is_erased()
        };
        let candidate = |offer: Offer| {
            let (touched, zones) =
                (offer.touched.iter().map(|id| parts[id.index()]).sum(), zones.of(&offer.touched));
            let features = Features::new(function, &cfg, &offer, touched, zones.len());
            (!zones.is_empty()).then_some(Candidate { offer, features, zones, gain: 0 })
        };
        // A choice keeps others out of its zones.
        let worth = |each: &Candidate| self.odds.of(each.features) / (each.zones.len() as f64).sqrt().sqrt();
        let kinds =
            self.engine.offers(function, Scope::Kinds).into_iter().filter(is_wanted).filter_map(candidate);
        let edits = lasting.iter().filter(|offer| is_wanted(offer)).cloned().filter_map(candidate);
        let mut candidates: Vec<Candidate> = edits
            .chain(kinds.filter(|each| worth(each) * f64::from(self.budget.tries) >= MIN_WORTH))
            .collect();
        // The odds know nothing of a user's rules, and a short search must not crowd out their edits.
        let users_rules = self.engine.settings().rules.users_rules();
        let is_users = |&Offer { choice, manner, .. }: &Offer| {
            choice.step != Step::Forms && matches!(manner, Manner::Rule(rule) if users_rules.contains(&rule))
        };
        candidates.sort_by_cached_key(|each| {
            (Reverse((is_users(&each.offer), worth(each).to_bits())), fxhash::hash64(&each.offer.choice))
        });
        candidates
    }
}
