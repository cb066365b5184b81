//! The check that users' rules must pass before they are used.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use rayon::prelude::*;

use super::cache::{Cache, Scope};
use super::check::{Checker, Findings};
use crate::rules::Rule;
use crate::verify::Solver;

const CACHE_FILE: &str = "admitted-rules.json";
const LOCK_FILE: &str = "admitted-rules.lock";
/// In z3's own units, so that a busy machine admits the same rules as an idle one.
const SOLVER_WORK: u64 = 150_000;
/// Only for a solver that overruns its work limit.
const SOLVER_TIME_LIMIT: Duration = Duration::from_secs(1);

/// Looks for a fault at every combination of widths, with the solver if there is one. The error describes
/// the first rule that is wrong or unusable. Verdicts are kept in `folder`, if that can be written.
pub fn admit(rules: &[Rule], folder: Option<&Path>) -> Result<(), String> {
    let open = || folder.map(|folder| Cache::open(folder.join(CACHE_FILE)));
    let unchecked = |cache: &Option<Cache>, scopes: &[Scope]| -> Vec<&Rule> {
        let is_admitted = |rule: &Rule| {
            cache.iter().any(|cache| scopes.iter().any(|&scope| cache.get(rule, scope).is_some()))
        };
        rules.iter().filter(|rule| !is_admitted(rule)).collect()
    };
    let best = Scope::Admitted { with_solver: true };
    if unchecked(&open(), &[best]).is_empty() {
        return Ok(());
    }
    // The compilers of a parallel build wait for the first, and then find its verdicts.
    let _lock = folder.and_then(lock);
    let (cache, solver) = (open(), Solver::with_work_limit(SOLVER_TIME_LIMIT, SOLVER_WORK).ok());
    let scope = Scope::Admitted { with_solver: solver.is_some() };
    let pending = unchecked(&cache, &[best, scope]);
    let checker = Checker { widths: None, is_quick: true, solver: solver.as_ref(), cache: None };
    let fault = pending.par_iter().with_max_len(1).find_map_first(|rule| match checker.check(rule) {
        Ok(report) if report.status.is_error() => Some(report.to_string()),
        Ok(_) => {
            cache.iter().for_each(|cache| cache.insert(rule, scope, Findings::default()));
            None
        }
        Err(error) => Some(error.to_string()),
    });
    if let Some(cache) = cache.filter(|_| !pending.is_empty()) {
        // Without it, the next run only checks again.
        let _ = cache.save();
    }
    fault.map_or(Ok(()), Err)
}

fn lock(folder: &Path) -> Option<File> {
    fs::create_dir_all(folder).ok()?;
    File::create(folder.join(LOCK_FILE)).ok().filter(|file| file.lock().is_ok())
}
