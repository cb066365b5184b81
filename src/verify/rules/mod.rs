//! Proofs of rewrite rules.
//!
//! A rule claims to hold at every width, and a formula has fixed widths. So a rule is proved once for each
//! combination of a list of widths, and its verdict names that list.

mod admit;
mod cache;
mod check;
mod choices;
mod claim;
mod instance;
mod meaning;
mod memory;
mod methods;
mod report;
mod widths;

pub use admit::admit;
pub use cache::{Cache, checker_stamp};
pub use check::Checker;
pub use choices::Choices;
pub use claim::values_meeting_guards;
pub use report::{Report, Status};
pub use widths::{ALL_WIDTHS, MAX_WIDTH, SMALL_WIDTHS};

const UNDECIDED: &str = include_str!("../../../rules/undecided.txt");

/// Whether this report on a built-in rule is undecided just as `rules/undecided.txt` expects.
pub fn is_known_undecided(rule: &crate::rules::Rule, report: &Report) -> bool {
    report.status == Status::Undecided
        && report.open_widths.iter().all(|&width| width > widths::always_proved(rule))
        && UNDECIDED.lines().any(|line| line == report.name)
}
