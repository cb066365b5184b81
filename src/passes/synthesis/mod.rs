//! Searches for cheaper forms that no rule knows. `docs/synthesis.md` describes the search.
//!
//! It enumerates small expressions, and keeps those that agree with the root on sample inputs. Samples only choose
//! the candidates. A form is used once it has been proved to refine the root.

mod bank;
mod constants;
mod enumerate;
mod example;
mod problem;
mod proof;
mod samples;
mod search;
mod stored;

use std::collections::BTreeSet;
use std::error::Error;
use std::hash::Hash;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::cache::Cache;
pub use example::{Example, tighter_range};
use problem::Problem;
use xxhash_rust::xxh3::Xxh3;

use crate::egraph::extract::cost_of;
use crate::egraph::plan::{Plan, reread_leaves};
use crate::egraph::region::Region;
use crate::egraph::{CostModel, InstructionCount, Verdict};
use crate::hash::HashMap;
use crate::ir::{Expression, Op, Type};
use crate::passes::Fallback;
use crate::verify::{Solver, SolverMissing};

/// For one question, in z3's resource units.
const SOLVER_WORK: u64 = 500_000;
/// The number is the version of the format.
const CACHE_FILE: &str = "synthesis-1.sqlite";
/// Only a hung solver meets this, and what comes of it is not cached.
const SOLVER_TIME_LIMIT: Duration = Duration::from_secs(60);
/// A full table starts afresh, which bounds memory and changes no result.
const MAX_REMEMBERED: usize = 1 << 20;

/// Starts each key of the cache, as it did in version 1 for the default cost. A new number voids all stored
/// results, which is right only if one of them could be wrong.
const KEY_SEED: u128 = 0x92dd2a44e48b34562083dcbed857bf95;

/// The solver and the results so far, for any number of modules and threads.
pub struct Synthesizer {
    solver: Solver,
    remembered: Mutex<HashMap<u128, Option<Expression>>>,
    /// Given up after an error.
    cache: Mutex<Option<Cache>>,
    warnings: Mutex<BTreeSet<String>>,
}

impl std::fmt::Debug for Synthesizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Synthesizer").finish_non_exhaustive()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn digest(value: impl Hash) -> u128 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

impl Synthesizer {
    pub fn new(cache_folder: Option<&Path>) -> Result<Self, SolverMissing> {
        let solver = Solver::with_work_limit(SOLVER_TIME_LIMIT, SOLVER_WORK)?;
        let cache = Mutex::new(cache_folder.map(|folder| Cache::new(folder.join(CACHE_FILE))));
        Ok(Self { solver, remembered: Mutex::default(), cache, warnings: Mutex::default() })
    }

    /// What an engine with this cost model asks.
    pub fn fallback(self: Arc<Self>, model: Arc<dyn CostModel>) -> Arc<dyn Fallback> {
        let prices = price_list(&*model);
        let setting =
            if prices == price_list(&InstructionCount) { KEY_SEED } else { digest((KEY_SEED, prices)) };
        Arc::new(Synthesis { synthesizer: self, model, setting })
    }

    pub fn take_warnings(&self) -> BTreeSet<String> {
        std::mem::take(&mut lock(&self.warnings))
    }

    fn with_cache<T>(&self, job: impl FnOnce(&mut Cache) -> Result<T, Box<dyn Error>>) -> Option<T> {
        let mut slot = lock(&self.cache);
        let cache = slot.as_mut()?;
        match job(cache) {
            Ok(result) => return Some(result),
            Err(error) => {
                let warning =
                    format!("synthesis goes on without its cache {}: {error}", cache.path().display());
                lock(&self.warnings).insert(warning);
            }
        }
        *slot = None;
        None
    }

    fn find(&self, key: u128, problem: &Problem, model: &dyn CostModel) -> Option<Expression> {
        if let Some(found) = lock(&self.remembered).get(&key) {
            return found.clone();
        }
        let entry = self.with_cache(|cache| cache.get(key)).flatten();
        let found = entry.and_then(|entry| stored::decode(problem, &entry)).unwrap_or_else(|| {
            let searched = search::synthesize(problem, model, &self.solver);
            match &searched {
                Ok(found) => _ = self.with_cache(|cache| cache.insert(key, &stored::encode(found.as_ref()))),
                Err(reason) => {
                    _ = lock(&self.warnings).insert(format!("synthesis skipped a region: {reason}"))
                }
            }
            searched.unwrap_or(None)
        });
        let mut remembered = lock(&self.remembered);
        if remembered.len() == MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(key, found.clone());
        found
    }
}

/// Tells cost models apart.
fn price_list(model: &dyn CostModel) -> Vec<u32> {
    let mut prices = Vec::new();
    for lanes in [0, 2, 4, 8, 16, 32] {
        let types = [1, 8, 16, 32, 64, 128].map(|width| Type::int(width).with_lanes(lanes));
        for (operand, op) in types.into_iter().flat_map(|ty| Op::integral().map(move |op| (ty, op))) {
            let is_result = |ty: &Type| op.is_cast() || *ty == operand || ty.is_bool();
            for ty in types.into_iter().filter(is_result) {
                prices.extend(
                    [false, true].map(|by_constant| cost_of(model, op, ty, operand, by_constant).main),
                );
            }
        }
    }
    prices
}

struct Synthesis {
    synthesizer: Arc<Synthesizer>,
    model: Arc<dyn CostModel>,
    /// A digest of all but the region that a result depends on.
    setting: u128,
}

impl Fallback for Synthesis {
    fn verdict(&self, region: &Region) -> Verdict {
        let found = Problem::new(region).and_then(|problem| {
            self.synthesizer.find(digest((self.setting, region)), &problem, &*self.model)
        });
        let Some(program) = found else { return Verdict::Keep };
        let reread = reread_leaves(region, &program);
        if reread.is_empty() { Verdict::Replace(Plan::of(program)) } else { Verdict::Reread(reread) }
    }
}
