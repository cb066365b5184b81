//! From what synthesis finds in a corpus to proved rules. `docs/mining.md` describes the steps.
//!
//! Synthesis finds a form for one region at one width. Mining counts the shapes of those findings, and imports the
//! commonest as rules. Each rule goes through the prover, so a chance finding cannot become one.

mod collect;
mod select;

use std::collections::BTreeMap;

pub use collect::collect;
pub use select::{Candidate, Mined, Selector};
use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gain {
    pub instructions: u64,
    pub sites: u64,
}

impl std::ops::AddAssign for Gain {
    fn add_assign(&mut self, other: Self) {
        self.instructions = self.instructions.saturating_add(other.instructions);
        self.sites = self.sites.saturating_add(other.sites);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    /// By the text of a module with `@src` and `@tgt`.
    pub pairs: BTreeMap<String, Gain>,
    /// Rewrites that rest on a phi or an annotation, and so make no pair.
    pub unpaired: Gain,
    pub warnings: Vec<String>,
}

impl std::ops::AddAssign for Findings {
    fn add_assign(&mut self, other: Self) {
        other.pairs.into_iter().for_each(|(text, gain)| *self.pairs.entry(text).or_default() += gain);
        self.unpaired += other.unpaired;
        self.warnings.extend(other.warnings);
    }
}
