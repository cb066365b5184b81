//! Folds that eqopt finds in real code and LLVM misses.
//!
//! Each gain of a rule, a step or synthesis is cut down to a small `@src` and `@tgt` pair. A pair is reported only
//! if it is proved as it is written, and a real `opt -O2` leaves `@src` larger than `@tgt`.

mod collect;
mod excerpt;
mod groups;
mod page;

use std::collections::BTreeMap;

pub use collect::collect;
pub use groups::{Judges, Report};
pub use page::{PAIR_HEADING, html, markdown, pair_file};
use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u32 = 1;
/// Of each pair. The rest are only counted.
const MAX_PLACES: usize = 10;

/// Those with a line come first in order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub lacks_line: bool,
    /// The source file, or without debug information the module.
    pub file: String,
    pub line: Option<u32>,
    /// Demangled.
    pub function: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sites {
    pub count: u64,
    pub places: Vec<Place>,
}

impl std::ops::AddAssign for Sites {
    fn add_assign(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.places.extend(other.places);
        self.places.sort();
        self.places.dedup();
        self.places.truncate(MAX_PLACES);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Gains {
    /// By the text of a module with `@src` and `@tgt`. Each is proved.
    pub proved_pairs: BTreeMap<String, Sites>,
    /// Gains that rest on a phi, a branch or an annotation, or whose pair was not proved.
    pub unpaired: u64,
    pub warnings: Vec<String>,
}

impl Gains {
    /// Names the module in each place that has no source file.
    pub fn in_module(mut self, module: &str) -> Self {
        let places = self.proved_pairs.values_mut().flat_map(|sites| &mut sites.places);
        places.filter(|place| place.lacks_line).for_each(|place| place.file = module.to_owned());
        self
    }
}

impl std::ops::AddAssign for Gains {
    fn add_assign(&mut self, other: Self) {
        other
            .proved_pairs
            .into_iter()
            .for_each(|(text, sites)| *self.proved_pairs.entry(text).or_default() += sites);
        self.unpaired = self.unpaired.saturating_add(other.unpaired);
        self.warnings.extend(other.warnings);
    }
}
