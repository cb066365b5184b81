//! Remembers what each region came to. Real code repeats a few thousand shapes.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::egraph::region::Region;
use crate::egraph::{Limits, LimitsHit, Outcome, Verdict};
use crate::hash::HashMap;

const SHARDS: usize = 64;
/// A full shard starts afresh, which bounds memory and changes no result.
const MAX_SHARD_ENTRIES: usize = 1 << 13;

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
    shards: Vec<Mutex<HashMap<u128, Entry>>>,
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
        Self { shards: (0..SHARDS).map(|_| Mutex::default()).collect() }
    }

    /// The region's outcome, and whether it was remembered.
    pub fn outcome(
        &self,
        region: &Region,
        limits: &Limits,
        search: impl FnOnce() -> Outcome,
    ) -> (Outcome, bool) {
        let digest = digest(region, Some(limits));
        match self.get(digest) {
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
        self.insert(digest, entry);
        (outcome, false)
    }

    /// Whether the root of a region is true.
    pub fn confirms(&self, region: &Region, ask: impl FnOnce() -> bool) -> bool {
        let digest = digest(region, None);
        match self.get(digest) {
            Some(Entry::Unconfirmed) => false,
            Some(Entry::Confirmed(known)) if *known == *region => true,
            _ => {
                let is_true = ask();
                self.insert(
                    digest,
                    if is_true { Entry::Confirmed(Arc::new(region.clone())) } else { Entry::Unconfirmed },
                );
                is_true
            }
        }
    }

    fn shard(&self, digest: u128) -> MutexGuard<'_, HashMap<u128, Entry>> {
        self.shards[(digest >> 64) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, digest: u128) -> Option<Entry> {
        self.shard(digest).get(&digest).cloned()
    }

    fn insert(&self, digest: u128, entry: Entry) {
        let mut shard = self.shard(digest);
        if shard.len() == MAX_SHARD_ENTRIES {
            shard.clear();
        }
        shard.insert(digest, entry);
    }
}
