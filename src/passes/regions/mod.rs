//! Walks a function in dominator order, and searches a region at each value and at each use that
//! knows more than the value's definition did.
//!
//! The conditions that hold in a block are those of its dominators and its own, so the walk keeps them on a stack.
//! Each region is lowered from the function as it then stands, and its plan is committed before the next is lowered.
//! No plan can therefore rest on code that has since changed.

mod attempt;

use super::invariants::Induction;
use super::memo::Memo;
use super::prospects::{is_promising, is_promising_phi};
use super::worklist::{Agenda, Cursor};
use super::{Editor, Step};
use crate::analysis::memory::Aliases;
use crate::egraph::lower::{Condition, Conditions, Crossings, Lowered, Site, lanewise_operands};
use crate::egraph::plan::Plan;
use crate::egraph::region::Region;
use crate::egraph::{CostModel, Limits, Outcome, RuleIndex, Search, Verdict, Watcher};
use crate::hash::HashMap;
use crate::ir::{BlockId, Function, Op, Role, ValueId};

/// How often the instructions that one rewrite adds are searched in turn, within one round.
const MAX_FOLLOW_UPS: usize = 3;
const MAX_CHOICE_USES: u32 = 3;

/// A watcher that is also told which region it is looking at, and what became of it.
pub trait RegionWatcher: Watcher {
    /// The limits of the regions that follow.
    fn stage(&mut self, _limits: &Limits) {}

    fn lowered(&mut self, function: &Function, site: Site, lowered: &Lowered);

    /// `committed` is false for a plan that the function's own costs or placement ruled out.
    fn finished(&mut self, outcome: &Outcome, committed: bool);
}

/// Another way to improve a region.
pub trait Fallback: Send + Sync {
    fn verdict(&self, region: &Region) -> Verdict;

    /// One of its plans was carried out.
    fn committed(&self, _region: &Region, _plan: &Plan) {}
}

pub struct Regions<'r, 'w> {
    pub index: &'r RuleIndex,
    pub memo: &'r Memo,
    pub limits: &'r Limits,
    pub model: &'r dyn CostModel,
    pub greedy: Option<fn(Search) -> Outcome>,
    pub fallback: Option<&'r dyn Fallback>,
    /// Larger regions have seen the function as it stands, so a root without operations under it is settled.
    pub follows_larger: bool,
    pub crossings: Crossings,
    pub watcher: Option<&'r mut (dyn RegionWatcher + 'w)>,
}

struct Walk<'w, 'r, 'x, 'e> {
    regions: &'w mut Regions<'r, 'x>,
    editor: &'w mut Editor<'e>,
    conditions: Conditions,
    aliases: Aliases,
    /// Of the blocks that this walk has passed.
    invariants: HashMap<BlockId, Vec<Condition>>,
    /// How many conditions were in force where each value was searched.
    searched_at: Vec<u32>,
    searches_uses: bool,
    since: Option<Cursor>,
    /// How often the regions of each shape have run out of nodes in vain.
    failures: HashMap<u64, u32>,
}

impl Regions<'_, '_> {
    /// Searches only what has changed since the cursor.
    pub fn run(&mut self, editor: &mut Editor, since: Option<Cursor>) {
        let cfg = editor.cfg;
        self.watcher.iter_mut().for_each(|watcher| watcher.stage(self.limits));
        let searches_uses = self.limits.conditions > 0
            && self.limits.forms == 0
            && self.index.set.allows_step(Step::Uses.name());
        let mut walk = Walk {
            regions: self,
            editor,
            conditions: Conditions::default(),
            aliases: Aliases::default(),
            invariants: HashMap::default(),
            searched_at: Vec::new(),
            searches_uses,
            since,
            failures: HashMap::default(),
        };
        let (mut open, mut agenda) = (Vec::<(BlockId, usize)>::new(), Agenda::new(since));
        while let Some(next) = agenda.next(walk.editor) {
            while let Some((_, depth)) = open.pop_if(|(outer, _)| !cfg.dominates(*outer, next)) {
                walk.conditions.leave(depth);
            }
            // The dominators that had no news still supply conditions.
            let (top, above) =
                (open.last().map(|outer| outer.0), |&block: &BlockId| cfg.immediate_dominator(block));
            let way: Vec<BlockId> =
                std::iter::successors(Some(next), above).take_while(|&block| Some(block) != top).collect();
            for block in way.into_iter().rev() {
                open.push((block, walk.conditions.depth()));
                walk.block(block);
            }
        }
    }
}

impl Walk<'_, '_, '_, '_> {
    fn has_news(&mut self, id: ValueId) -> bool {
        self.editor.worklist.has_news(&self.editor.function, id, self.since)
    }

    fn block(&mut self, block: BlockId) {
        let Regions { index, memo, limits, .. } = *self.regions;
        let Editor { function, worklist, .. } = &mut *self.editor;
        if limits.invariants
            && index.set.allows_step("invariants")
            && function.phis(block).any(|phi| worklist.has_news(function, phi, self.since))
        {
            let mut induction = Induction {
                editor: self.editor,
                conditions: &mut self.conditions,
                index,
                memo,
                limits,
                header: block,
                proved: &self.invariants,
            };
            let invariants = induction.invariants();
            invariants.iter().for_each(|&invariant| self.conditions.push(&self.editor.function, invariant));
            self.invariants.insert(block, invariants);
        }
        let Editor { function, cfg, facts, .. } = &mut *self.editor;
        if self.regions.limits.conditions > 0 {
            self.conditions.push_entry(function, cfg, block);
            self.conditions.push_join(function, cfg, facts, block);
        }
        for id in self.editor.function.instructions(block).collect::<Vec<_>>() {
            if !self.editor.function[id].is_erased() {
                self.instruction(id);
            }
        }
        if self.searches_uses {
            self.phi_operands(block);
        }
    }

    fn instruction(&mut self, id: ValueId) {
        let function = &*self.editor.function;
        let op = function[id].op;
        if self.searches_uses && op != Op::Phi && lanewise_operands(function, id).is_empty() {
            for position in 0..if op == Op::Switch { 1 } else { function[id].operands().len() } {
                self.operand(id, position, id);
            }
        }
        self.value(id, MAX_FOLLOW_UPS);
        if self.regions.limits.conditions > 0 {
            self.conditions.push_passed(&self.editor.function, id);
        }
    }

    fn value(&mut self, id: ValueId, follow_ups: usize) {
        self.searched_at.resize(self.editor.function.value_count(), 0);
        self.searched_at[id.index()] = self.conditions.depth() as u32;
        if !self.has_news(id) {
            return;
        }
        let function = &*self.editor.function;
        let is_store = function[id].attributes.role == Role::Store;
        let (point, is_promising) = match function[id].op {
            _ if function[id].is_erased() || (function[id].use_count() == 0 && !is_store) => return,
            Op::Phi => (function.insertion_point(function.block_of(id)), is_promising_phi(function, id)),
            _ => (Some(id), is_promising(function, id)),
        };
        let Some(site) = point.map(|point| Site { root: id, point, only_use: None }) else { return };
        let added = match self.search_exact(site) {
            // Merges end by themselves. The top goes first, before its parts are respelled.
            Some((added, true)) => {
                return added.into_iter().rev().for_each(|new| self.value(new, follow_ups));
            }
            Some((added, false)) => Some(added),
            None => {
                is_promising.then(|| self.search(site)).flatten().or_else(|| self.search_with_context(site))
            }
        };
        match added {
            Some(added) if follow_ups > 0 => {
                added.into_iter().for_each(|new| self.value(new, follow_ups - 1))
            }
            None if self.searches_uses && self.editor.function[id].op == Op::Select => self.select_arms(id),
            _ => {}
        }
    }

    fn select_arms(&mut self, select: ValueId) {
        for (position, outcome) in [(1, true), (2, false)] {
            let (function, depth) = (&*self.editor.function, self.conditions.depth());
            let (test, arm) = (function[select].operands()[0], function[select].operands()[position]);
            if !lanewise_operands(function, arm).is_empty() {
                self.conditions.push_test(function, test, outcome, Condition::Selected);
                if self.conditions.are_news_about(function, arm, depth) || function[arm].ty.is_bool() {
                    self.search(Site { root: arm, point: select, only_use: Some((select, position)) });
                }
                self.conditions.leave(depth);
            }
        }
    }

    fn phi_operands(&mut self, from: BlockId) {
        let point = self.editor.function.terminator(from);
        for to in self.editor.function[from].successors.clone() {
            let function = &*self.editor.function;
            if function.phis(to).next().is_none() || function[to].predecessors.len() > Limits::PHI_ARMS {
                continue;
            }
            let mut edges = function[to].predecessors.iter().enumerate().filter(|(_, block)| **block == from);
            let (Some((position, _)), None) = (edges.next(), edges.next()) else { continue };
            let depth = self.conditions.depth();
            self.conditions.push_edge(function, from, to);
            for phi in function.phis(to).collect::<Vec<_>>() {
                if !self.editor.function[phi].is_erased() {
                    self.operand(phi, position, point);
                }
            }
            self.conditions.leave(depth);
        }
    }

    /// Searches one use, if conditions have come in since its value was searched.
    fn operand(&mut self, user: ValueId, position: usize, point: ValueId) {
        let root = self.editor.function[user].operands()[position];
        if !self.has_news(root) {
            return;
        }
        let function = &*self.editor.function;
        let value = &function[root];
        // Returns of one value merge for free, and would need a select if one of them folded.
        let is_only_returned =
            || value.use_count() == 2 && function.users(root).all(|user| function[user].op == Op::Return);
        let may_fold =
            value.ty.is_bool() && value.op != Op::Constant && value.op != Op::Phi && !is_only_returned();
        // A choice among constants may be a different one at each of its few uses.
        let is_choice = matches!(value.op, Op::Select | Op::UCmp | Op::SCmp)
            && value.use_count() <= MAX_CHOICE_USES
            && function[user].op != Op::Phi;
        let may_die = is_choice || (value.use_count() == 1 && is_promising(function, root));
        let depth = self.searched_at.get(root.index()).map_or(0, |&depth| depth as usize);
        if (may_fold || may_die) && self.conditions.are_news_about(function, root, depth) {
            self.search(Site { root, point, only_use: Some((user, position)) });
        }
    }
}
