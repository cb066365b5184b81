//! Keeps what the search found between builds. Any failure only means that the work is done again.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use super::Budget;
use crate::cache::Cache;
use crate::llvm::backend::Machine;
use crate::passes::Settings;

/// The number is the version of the format.
const FILE_NAME: &str = "search-1.sqlite";
const MAX_BYTES: u64 = 64 << 20;

pub struct Store {
    /// With all that a search reads beside its function. That includes the builds of LLVM and of eqopt.
    cache: Option<(Cache, Xxh3)>,
}

fn with_parts(mut hasher: Xxh3, parts: &[&[u8]]) -> Xxh3 {
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher
}

impl Store {
    pub fn new(folder: Option<&Path>, machine: &Machine, budget: Budget, settings: &Settings) -> Self {
        let open = |folder: &Path| {
            let options = format!(
                "{:?}",
                (budget, &settings.stages, settings.greedy.is_some(), settings.fallback.is_some())
            );
            let context = with_parts(
                Xxh3::new(),
                &[&machine.identity(), &settings.rules.identity(), options.as_bytes()],
            );
            (Cache::bounded(folder.join(FILE_NAME), MAX_BYTES), context)
        };
        Self { cache: folder.map(open) }
    }

    fn with_cache<T>(
        &mut self,
        key: &[&[u8]],
        job: impl FnOnce(&mut Cache, u128) -> Result<T, Box<dyn std::error::Error>>,
    ) -> Option<T> {
        let (cache, context) = self.cache.as_mut()?;
        let result = job(cache, with_parts(context.clone(), key).digest128());
        if let Err(error) = &result {
            log::info!("the search goes on without its cache {}: {error}", cache.path().display());
            self.cache = None;
        }
        result.ok()
    }

    pub fn get<T: DeserializeOwned>(&mut self, key: &[&[u8]]) -> Option<T> {
        postcard::from_bytes(&self.with_cache(key, Cache::get)??).ok()
    }

    pub fn insert(&mut self, key: &[&[u8]], value: &impl Serialize) {
        self.with_cache(key, |cache, key| {
            cache.insert(key, &postcard::to_allocvec(value).map_err(|error| error.to_string())?)
        });
    }
}
