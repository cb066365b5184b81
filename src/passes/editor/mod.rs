//! The only way to change a function.
//!
//! A step can read the function, and can ask for an edit. The editor lets it make its changes through
//! an `Edit`, whose methods keep flags, metadata and debug records right. It then prices what was added
//! against what went, and undoes the edit if that is a loss.

mod edit;
mod gate;
mod profile;

use std::ops::Deref;

pub use self::edit::Edit;
pub use self::gate::{Choice, Gate, Manner, Offer};
use super::worklist::Worklist;
use super::{Engine, Stats, Step};
use crate::analysis::ValueFacts;
use crate::egraph::{Cost, CostModel, Operation};
use crate::ir::{Cfg, Change, Constant, Function, Op, Type, ValueId};

/// Sees the function just before each edit.
pub type EditObserver<'a> = &'a mut dyn FnMut(&Function, Step, ValueId);

/// A function that only this module can change.
pub struct ReadOnly<'a>(&'a mut Function);

impl Deref for ReadOnly<'_> {
    type Target = Function;

    fn deref(&self) -> &Function {
        self.0
    }
}

pub struct Editor<'a> {
    pub function: ReadOnly<'a>,
    pub cfg: &'a Cfg,
    pub engine: &'a Engine,
    pub model: &'a dyn CostModel,
    pub facts: ValueFacts,
    pub worklist: Worklist,
    pub stats: Stats,
    pub gate: Option<Gate>,
    observer: Option<EditObserver<'a>>,
}

impl<'a> Editor<'a> {
    pub fn new(
        function: &'a mut Function,
        cfg: &'a Cfg,
        engine: &'a Engine,
        observer: Option<EditObserver<'a>>,
    ) -> Self {
        let (facts, worklist, stats) = Default::default();
        Self {
            function: ReadOnly(function),
            cfg,
            engine,
            model: &*engine.settings.cost,
            facts,
            worklist,
            stats,
            gate: None,
            observer,
        }
    }

    /// Whether no step may keep a value alive for longer only to save what a back end gets for nothing.
    pub fn spares_registers(&self) -> bool {
        self.model.is_of_machine() && self.gate.is_none()
    }

    /// Naming a constant changes no instruction, so it takes no edit.
    pub fn constant(&mut self, ty: Type, constant: impl Into<Constant>) -> ValueId {
        self.function.0.constant(ty, constant)
    }

    /// Makes one edit at `subject`. `None` if it was undone, because it costs more than it saves or the
    /// run may make no more.
    pub fn edit<T>(
        &mut self,
        step: Step,
        subject: ValueId,
        change: impl FnOnce(&mut Edit) -> T,
    ) -> Option<T> {
        self.edit_in(Manner::Plain, step, subject, change)
    }

    pub fn edit_in<T>(
        &mut self,
        manner: Manner,
        step: Step,
        subject: ValueId,
        change: impl FnOnce(&mut Edit) -> T,
    ) -> Option<T> {
        let variant = self.gate.as_mut().map_or(0, |gate| gate.next_variant(step, subject));
        self.choose(Choice { step, subject, variant }, manner, change)
    }

    /// False if no edit of the step at this subject could be made, so that it need not look for one.
    pub fn has_interest(&self, step: Step, subject: ValueId) -> bool {
        self.gate.as_ref().is_none_or(|gate| gate.has_interest(step, subject))
    }

    /// As `edit`. Behind a gate the back end decides, so the price is waived.
    pub fn choose<T>(
        &mut self,
        choice: Choice,
        manner: Manner,
        change: impl FnOnce(&mut Edit) -> T,
    ) -> Option<T> {
        if self.gate.as_ref().is_some_and(|gate| !gate.admits(choice)) {
            return None;
        }
        let (function, Choice { step, subject, .. }) = (&mut *self.function.0, choice);
        let logged = log::log_enabled!(log::Level::Debug)
            .then(|| format!("@{}: {} at `{}`", function.name, step.name(), function.value_text(subject)));
        let first_new = ValueId(function.value_count() as u32);
        let mut edit = Edit::open(function, subject);
        let result = change(&mut edit);
        let (mut journal, may_lose) = edit.close();
        if let Some(gate) = self.gate.as_mut().filter(|gate| !gate.is_taking()) {
            gate.offers.push(Offer {
                choice,
                manner,
                touched: gate::touched(function, first_new, subject, &journal),
            });
            function.undo(journal);
            return None;
        }

        let (added, saved) = price(function, self.model, first_new, &journal);
        let is_kept =
            (added.main <= saved.main || may_lose || self.gate.is_some()) && self.engine.allows_edit();
        if let Some(edit) = logged {
            let decision = if is_kept { "kept" } else { "undone" };
            log::debug!("{edit} adds {} and saves {}: {decision}", added.main, saved.main);
        }
        if !is_kept {
            function.undo(journal);
            return None;
        }
        if let Some(observer) = &mut self.observer {
            let redo = function.undo(journal);
            observer(function, step, subject);
            journal = function.undo(redo);
        }
        *self.stats.edits.entry(step.name()).or_default() += 1;
        self.commit(&journal);
        Some(result)
    }

    /// An edit that only gives the uses of `old` to an equal value. False if it was undone.
    pub fn replace(&mut self, step: Step, old: ValueId, new: ValueId) -> bool {
        self.edit(step, old, |edit| edit.replace(old, new)).is_some()
    }

    fn commit(&mut self, journal: &[Change]) {
        let used = journal.iter().filter_map(|change| match *change {
            Change::AddUse(id, _) | Change::DropUse(id, _) => Some(id),
            _ => None,
        });
        for id in distinct(used) {
            self.function.0.tidy_users(id);
        }
        for change in journal {
            match *change {
                Change::Operand(id, ..)
                | Change::Operands(id, _)
                | Change::Flags(id, ..)
                | Change::Link(id, ..)
                | Change::Unlink(id) => self.note_change(id),
                Change::SwapSuccessors(block) => self.note_change(self.function.terminator(block)),
                Change::AddUse(id, _) | Change::DropUse(id, _) => self.worklist.note_use(id),
                Change::Notes(..)
                | Change::BlockOrder(_)
                | Change::PushEdgeEdit(_)
                | Change::PopEdgeEdit(_) => {}
            }
        }
    }

    fn note_change(&mut self, id: ValueId) {
        self.worklist.note_change(id);
        self.facts.forget(id);
    }
}

fn distinct(ids: impl Iterator<Item = ValueId>) -> Vec<ValueId> {
    let mut ids: Vec<ValueId> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// The instructions that an edit took out of their blocks for good.
fn erased(function: &Function, journal: &[Change]) -> Vec<ValueId> {
    distinct(journal.iter().filter_map(|change| match *change {
        Change::Link(id, ..) if function[id].is_erased() => Some(id),
        _ => None,
    }))
}

/// The instructions that an edit added and kept.
fn added(function: &Function, first_new: ValueId) -> impl Iterator<Item = ValueId> {
    (first_new.0..function.value_count() as u32).map(ValueId).filter(|&id| function[id].block().is_some())
}

/// What an edit adds, and what it saves.
fn price(function: &Function, model: &dyn CostModel, first_new: ValueId, journal: &[Change]) -> (Cost, Cost) {
    let cost = |id: ValueId| model.cost(Operation::of(function, id));
    let saved = erased(function, journal).into_iter().filter(|&id| id < first_new);
    // A branch on a constant is as good as gone.
    let decided = journal.iter().filter_map(|change| match *change {
        Change::Operand(id, 0, old) if matches!(function[id].op, Op::Branch | Op::Switch) => {
            (function[old].op != Op::Constant && function[function[id].operands()[0]].op == Op::Constant)
                .then_some(id)
        }
        _ => None,
    });
    (added(function, first_new).map(cost).sum(), saved.chain(decided).map(cost).sum())
}
