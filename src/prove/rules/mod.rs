//! Proofs of rewrite rules.

mod cache;
mod check;
mod claim;
mod instance;
mod report;

use rayon::prelude::*;

pub use cache::Cache;
pub use check::Checker;
pub use claim::values_meeting_guards;
pub use report::{Report, Status};

use crate::rules::Rule;

pub const SMALL_WIDTHS: [u32; 5] = [1, 2, 3, 4, 5];
pub const ALL_WIDTHS: [u32; 11] = [1, 2, 3, 4, 5, 8, 16, 32, 64, 65, 128];
/// The wide ones are sampled, for rules that are right only while their numbers wrap.
pub const QUICK_WIDTHS: [u32; 7] = [1, 2, 3, 4, 8, 32, 65];

/// Tries the rules on inputs, without a solver. The error describes the first that is wrong or unusable.
pub fn quick_check<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Result<(), String> {
    let checker = Checker { widths: &QUICK_WIDTHS, solver: None, cache: None };
    let rules: Vec<&Rule> = rules.into_iter().collect();
    let fault = rules.par_iter().find_map_first(|rule| match checker.check(rule) {
        Ok(report) => report.status.is_error().then(|| report.to_string()),
        Err(error) => Some(error.to_string()),
    });
    fault.map_or(Ok(()), Err)
}
