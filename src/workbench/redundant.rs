//! Rules whose work the others do as well. Witnesses are a sample, so these are candidates for deletion.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::witness::{Probe, Witness, witnesses};
use crate::egraph::{Limits, RuleIndex};
use crate::llvm::parse_functions;
use crate::rules::{RuleError, RuleSet, Selection};

/// For each member of a family.
const WITNESSES: usize = 8;

#[derive(serde::Serialize)]
pub struct Redundant {
    pub rule: String,
    /// The rules that fired in its place. With none, the engine's own steps did the work.
    pub instead: BTreeSet<String>,
}

fn is_downhill(witness: &Witness) -> bool {
    parse_functions(&witness.text).is_ok_and(|pair| pair[1].size() < pair[0].size())
}

/// `index` holds the rules of `selection`. A rule that removes no instruction is not judged.
pub fn find(selection: &Selection, index: &RuleIndex, chosen: &[usize]) -> Result<Vec<Redundant>, RuleError> {
    let mut families: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for &rule in chosen {
        families.entry(&index.set.rules()[rule].name).or_default().push(rule);
    }
    let judge = |(name, members): (&str, Vec<usize>)| {
        let mut selection = selection.clone();
        selection.disabled.push(name.to_owned());
        let others = RuleIndex::new(Arc::new(RuleSet::load(&selection)?));
        Ok(stand_ins(index, &others, &members).map(|instead| Redundant { rule: name.to_owned(), instead }))
    };
    families.into_par_iter().map(judge).filter_map(Result::transpose).collect()
}

fn stand_ins(all: &RuleIndex, others: &RuleIndex, members: &[usize]) -> Option<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for &member in members {
        let sample: Vec<Witness> =
            witnesses(&all.set.rules()[member]).take(WITNESSES).filter(is_downhill).collect();
        sample.first()?;
        for witness in &sample {
            let [with, without] = [all, others].map(|index| Probe::run(index, &Limits::DEFAULT, witness));
            if without.improved? > with.improved? {
                return None;
            }
            let useful = without.firings.iter().filter(|firing| firing.is_new);
            names.extend(useful.map(|firing| others.set.rules()[firing.rule].name.clone()));
        }
    }
    Some(names)
}
