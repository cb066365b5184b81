//! The one door through which steps change a function, so that every edit is counted.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Stats;
use crate::facts::ValueFacts;
use crate::ir::{Cfg, Function, ValueId};

/// Who makes an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    DeadCode,
    Numbering,
    /// A region's cheapest form replaces its root.
    Region,
    /// The same, at one use only.
    Uses,
    Flags,
    Demand,
    Vectors,
    Freeze,
    PhiValues,
    Twins,
    Branches,
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::DeadCode => "dead-code",
            Self::Numbering => "numbering",
            Self::Region => "regions",
            Self::Uses => "uses",
            Self::Flags => "flags",
            Self::Demand => "demand",
            Self::Vectors => "vectors",
            Self::Freeze => "freeze",
            Self::PhiValues => "phi-values",
            Self::Twins => "twins",
            Self::Branches => "branches",
        }
    }
}

/// Sees the function just before each edit.
pub type EditObserver<'a> = &'a mut dyn FnMut(&Function, Step, ValueId);

pub struct Editor<'a> {
    pub function: &'a mut Function,
    pub cfg: &'a Cfg,
    pub facts: ValueFacts,
    pub stats: Stats,
    /// No step may keep a value alive for longer only to save what a back end gets for nothing.
    pub spares_registers: bool,
    /// The edits that the whole run may still make.
    pub allowance: Option<&'a AtomicU64>,
    pub observer: Option<EditObserver<'a>>,
}

impl<'a> Editor<'a> {
    pub fn new(function: &'a mut Function, cfg: &'a Cfg) -> Self {
        Self {
            function,
            cfg,
            facts: ValueFacts::new(),
            stats: Stats::default(),
            spares_registers: false,
            allowance: None,
            observer: None,
        }
    }

    /// Announces an edit at `value`. If this says no, the edit is not made. Ask for no facts
    /// between this and the end of the edit.
    #[must_use]
    pub fn begin(&mut self, step: Step, value: ValueId) -> bool {
        let take = |left: &AtomicU64| {
            left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
        };
        if self.allowance.is_some_and(|left| take(left).is_err()) {
            return false;
        }
        if let Some(observer) = &mut self.observer {
            observer(self.function, step, value);
        }
        *self.stats.edits.entry(step.name()).or_default() += 1;
        self.facts.invalidate();
        true
    }
}
