//! Remembers what each region came to. Real code repeats a few thousand shapes.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use quick_cache::UnitWeighter;
use quick_cache::sync::Cache;

use crate::egraph::region::Region;
use crate::egraph::{Limits, LimitsHit, Outcome, Verdict};
use crate::hash::BuildHasher;

/// It bounds memory, and changes no result.
const MAX_ENTRIES: usize = 1 << 19;

/// A digest stands for a region that is left alone. One that changes is kept whole, so that no
/// collision can edit the wrong code.
#[derive(Clone)]
enum Entry {
    Kept { is_dismissed: bool, nodes: usize, limits_hit: LimitsHit },
    Changed(Arc<(Region, Outcome)>),
    Unconfirmed,
    Confirmed(Arc<Region>),
}

pub struct Memo {
    entries: Cache<u128, Entry, UnitWeighter, BuildHasher>,
}

struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}

thread_local! {
    /// A fresh buffer for each region would not be in the processor's cache.
    static BUFFER: RefCell<Bytes> = const { RefCell::new(Bytes(Vec::new())) };
}

/// A question has no limits.
fn digest(region: &Region, limits: Option<&Limits>) -> u128 {
    BUFFER.with_borrow_mut(|bytes| {
        bytes.0.clear();
        (region, limits).hash(bytes);
        xxhash_rust::xxh3::xxh3_128(&bytes.0)
    })
}

impl Memo {
    pub fn new() -> Self {
        let (hasher, lifecycle) = Default::default();
        Self { entries: Cache::with(MAX_ENTRIES, MAX_ENTRIES as u64, UnitWeighter, hasher, lifecycle) }
    }

    /// The region's outcome, and whether it was remembered.
    pub fn outcome(
        &self,
        region: &Region,
        limits: &Limits,
        search: impl FnOnce() -> Outcome,
    ) -> (Outcome, bool) {
        let digest = digest(region, Some(limits));
        match self.entries.get(&digest) {
            Some(Entry::Kept { is_dismissed, nodes, limits_hit }) => {
                return (Outcome { is_dismissed, nodes, limits_hit, ..Outcome::default() }, true);
            }
            Some(Entry::Changed(known)) if known.0 == *region => return (known.1.clone(), true),
            _ => {}
        }
        let outcome = search();
        let entry = match outcome.clone() {
            Outcome { verdict: Verdict::Keep, forms, is_dismissed, nodes, limits_hit, .. }
                if forms.is_empty() =>
            {
                Entry::Kept { is_dismissed, nodes, limits_hit }
            }
            outcome => Entry::Changed(Arc::new((region.clone(), outcome))),
        };
        self.entries.insert(digest, entry);
        (outcome, false)
    }

    /// Whether the root of a region is true.
    pub fn confirms(&self, region: &Region, ask: impl FnOnce() -> bool) -> bool {
        let digest = digest(region, None);
        match self.entries.get(&digest) {
            Some(Entry::Unconfirmed) => false,
            Some(Entry::Confirmed(known)) if *known == *region => true,
            _ => {
                let is_true = ask();
                self.entries.insert(
                    digest,
                    if is_true { Entry::Confirmed(Arc::new(region.clone())) } else { Entry::Unconfirmed },
                );
                is_true
            }
        }
    }
}
