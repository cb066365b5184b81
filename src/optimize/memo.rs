//! Remembers what each region came to. Real code repeats a few thousand shapes.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use crate::hash::HashMap;
use crate::saturate::region::Region;
use crate::saturate::{Limits, Outcome, Verdict};

const SHARDS: usize = 64;
/// A full shard starts afresh, which bounds memory and changes no result.
const MAX_SHARD_ENTRIES: usize = 1 << 13;

/// A digest stands for a region that is left alone. One that changes is kept whole, so that no
/// collision can edit the wrong code.
type Entry = Arc<(Option<Region>, Outcome)>;

pub struct Memo {
    shards: Vec<Mutex<HashMap<u128, Entry>>>,
}

struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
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
        let mut bytes = Bytes(Vec::with_capacity(1024));
        (region, limits).hash(&mut bytes);
        let digest = xxhash_rust::xxh3::xxh3_128(&bytes.0);
        let lock =
            || self.shards[(digest >> 64) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        let remembered = lock().get(&digest).cloned();
        if let Some(entry) = remembered.filter(|entry| entry.0.as_ref().is_none_or(|known| known == region)) {
            return (entry.1.clone(), true);
        }
        let outcome = search();
        let entry = Arc::new(((outcome.verdict != Verdict::Keep).then(|| region.clone()), outcome.clone()));
        let mut shard = lock();
        if shard.len() == MAX_SHARD_ENTRIES {
            shard.clear();
        }
        shard.insert(digest, entry);
        (outcome, false)
    }
}
