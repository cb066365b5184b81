//! Walks a function in dominator order, and searches a region at each value and at each use that
//! knows more than the value's definition did.

use super::commit::Commit;
use super::invariants::Induction;
use super::memo::Memo;
use super::prospects::{is_compound, is_promising, is_promising_phi, is_rich};
use super::worklist::{Agenda, Cursor};
use super::{Editor, Step, poison};
use crate::analysis::memory::Aliases;
use crate::egraph::lower::{
    Condition, Conditions, Crossings, Grouping, Lowered, Lowering, Site, groupings, lanewise_operands,
};
use crate::egraph::plan::Plan;
use crate::egraph::region::Region;
use crate::egraph::{CostModel, Limits, Outcome, RuleIndex, Search, Verdict, Watcher};
use crate::hash::HashMap;
use crate::ir::{BlockId, Flags, Function, Op, Role, ValueId};

/// How often the instructions that one rewrite adds are searched in turn, within one round.
const MAX_FOLLOW_UPS: usize = 3;
/// A freeze, and an instruction that reads it twice, pay only in the place of more.
const MIN_FREEZING_STAKE: usize = 3;
const MAX_CHOICE_USES: u32 = 3;
/// After this many edits for each instruction, a greedy result too must win, which bounds growth.
const GREEDY_EDITS_PER_INSTRUCTION: u64 = 8;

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

enum Attempt {
    Kept,
    /// With the instructions added at the site's point.
    Rewritten(Vec<ValueId>),
    /// The best form reads these values twice, and they may be undef.
    Reread {
        leaves: Vec<ValueId>,
        stake: usize,
    },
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
            None => is_promising.then(|| self.search(site)).flatten(),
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

    /// As `search`, with the rules that move lanes or access memory. Also tells whether fewer accesses are left.
    fn search_exact(&mut self, site: Site) -> Option<(Vec<ValueId>, bool)> {
        let (Regions { index, limits, model, crossings, .. }, editor) = (&*self.regions, &*self.editor);
        let (paths, limits, model, root) = (index.paths(), *limits, *model, &editor.function[site.root]);
        // A back end narrows and forwards loads and merges stores itself, and keeps what their metadata says.
        let loads = crossings.loads && (!editor.spares_registers() || matches!(root.op, Op::Or | Op::And));
        let crossings = Crossings { loads, ..*crossings };
        if limits.forms > 0 || !editor.has_interest(Step::Region, site.root) {
            return None;
        }
        let groupings = match root.attributes.role {
            _ if loads => groupings(&editor.function, paths, &mut self.aliases, site.root),
            Role::Store => return None,
            _ => smallvec::smallvec![Grouping::AsWritten],
        };
        groupings.into_iter().find_map(|grouping| {
            let Editor { function, cfg, facts, .. } = &mut *self.editor;
            let (conditions, split, frozen) = (&self.conditions, &[], None);
            let lowered = Lowering { function, cfg, facts, conditions, limits, model, site, split, frozen }
                .lower_exact(paths, &mut self.aliases, crossings, grouping)?;
            let (accesses, first_new) = (lowered.accesses.len(), self.editor.function.value_count());
            let Attempt::Rewritten(added) = self.conclude(Step::Region, site, lowered, None) else {
                return None;
            };
            let function = &*self.editor.function;
            let new = (first_new..function.value_count()).map(|id| &function[ValueId(id as u32)]);
            Some((added, new.filter(|value| value.attributes.role.is_access()).count() < accesses))
        })
    }

    /// Returns the instructions added at the site's point, if it was rewritten.
    fn search(&mut self, site: Site) -> Option<Vec<ValueId>> {
        let step = match site.only_use {
            Some(_) => Step::Uses,
            None if self.regions.limits.forms > 0 => Step::Forms,
            None => Step::Region,
        };
        if !self.editor.has_interest(step, site.root)
            || (self.regions.limits.is_selective && !is_rich(&self.editor.function, &self.conditions, site))
            || (self.regions.follows_larger && !is_compound(&self.editor.function, site.root))
        {
            return None;
        }
        let (mut split, mut freezable) = (Vec::new(), None);
        loop {
            let count = split.len();
            match self.attempt(step, site, &split, None) {
                Attempt::Rewritten(added) => return Some(added),
                Attempt::Reread { leaves, stake } => {
                    if let ([leaf], 0, MIN_FREEZING_STAKE..) = (&leaves[..], count, stake) {
                        freezable = Some(*leaf);
                    }
                    leaves
                        .into_iter()
                        .for_each(|leaf| split.extend((!split.contains(&leaf)).then_some(leaf)));
                }
                Attempt::Kept => {}
            }
            if split.len() == count {
                break;
            }
        }
        let may_freeze = self.regions.limits.leaf_facts && self.regions.greedy.is_none();
        let frozen = freezable.filter(|&leaf| may_freeze && !self.editor.function[leaf].ty.is_ptr())?;
        if let Attempt::Rewritten(added) = self.attempt(step, site, &[], Some(frozen)) {
            Some(added)
        } else {
            None
        }
    }

    fn attempt(&mut self, step: Step, site: Site, split: &[ValueId], frozen: Option<ValueId>) -> Attempt {
        let (Regions { limits, model, .. }, editor) = (&*self.regions, &mut *self.editor);
        let (function, cfg, conditions) = (&*editor.function, editor.cfg, &self.conditions);
        let lowered = Lowering {
            function,
            cfg,
            facts: &mut editor.facts,
            conditions,
            limits,
            model: *model,
            site,
            split,
            frozen,
        }
        .lower();
        lowered.map_or(Attempt::Kept, |lowered| self.conclude(step, site, lowered, frozen))
    }

    /// Searches a region, and acts on the verdict.
    fn conclude(&mut self, step: Step, site: Site, lowered: Lowered, frozen: Option<ValueId>) -> Attempt {
        if poison::holds_overflow(self.editor, &lowered.values) {
            return Attempt::Kept;
        }
        let mut outcome = self.outcome(site, &lowered);
        if step == Step::Forms {
            let commit = |(plan, cause): &(Plan, _)| {
                Commit { lowered: &lowered, plan, site, may_lose: true, frozen, step, cause: *cause }
                    .apply(self.editor)
            };
            return outcome.forms.iter().find_map(commit).map_or(Attempt::Kept, Attempt::Rewritten);
        }
        let mut fallback = self
            .regions
            .fallback
            .filter(|_| frozen.is_none() && matches!(outcome.verdict, Verdict::Keep | Verdict::Reread(_)));
        match fallback.map(|fallback| fallback.verdict(&lowered.region)) {
            None | Some(Verdict::Keep) => fallback = None,
            Some(verdict) => outcome.verdict = verdict,
        }
        if matches!(outcome.verdict, Verdict::AlwaysPoison | Verdict::Contradictory)
            && poison::is_folded_by_llvm(self.editor, site)
        {
            outcome.verdict = Verdict::Replace(Plan::poison(&lowered.region));
        }
        // Only a plan's commit brings the freeze that the verdict rests on.
        if frozen.is_some() && !matches!(outcome.verdict, Verdict::Replace(_)) {
            outcome.verdict = Verdict::Keep;
        }
        let (mut added, edits) = (None, self.editor.stats.edit_count());
        match &outcome.verdict {
            Verdict::Keep | Verdict::Reread(_) => {}
            Verdict::AddFlags(flags) => self.add_flags(site.root, *flags),
            Verdict::Replace(plan) => {
                let may_lose = self.regions.greedy.is_some()
                    && site.only_use.is_none()
                    && edits < GREEDY_EDITS_PER_INSTRUCTION * self.editor.stats.instructions_before;
                added =
                    Commit { lowered: &lowered, plan, site, may_lose, frozen, step, cause: outcome.cause }
                        .apply(self.editor);
                if let Some(fallback) = fallback.filter(|_| added.is_some()) {
                    fallback.committed(&lowered.region, plan);
                }
            }
            Verdict::AlwaysPoison => {
                poison::report(self.editor, site.root, &lowered.values, poison::ALWAYS_POISON)
            }
            Verdict::Contradictory => {
                let text = "is left alone, since the conditions that lead to it contradict each other";
                poison::report(self.editor, site.root, &lowered.values, text);
            }
            Verdict::Tripped(rules) => self
                .warn(site.root, &format!("these rules merged two different values: {}", rules.join(", "))),
            Verdict::Unsettled(how) => self.warn(site.root, &format!("greedy rewriting {how}")),
        }
        if let Some(watcher) = &mut self.regions.watcher {
            watcher.finished(&outcome, self.editor.stats.edit_count() > edits);
        }
        match outcome.verdict {
            Verdict::Reread(leaves) => {
                let leaves = leaves.into_iter().filter_map(|leaf| lowered.values[leaf]).collect();
                Attempt::Reread { leaves, stake: lowered.region.stake() }
            }
            _ => added.map_or(Attempt::Kept, Attempt::Rewritten),
        }
    }

    fn outcome(&mut self, site: Site, lowered: &Lowered) -> Outcome {
        let (Regions { index, memo, limits, model, greedy, watcher, .. }, region) =
            (&mut *self.regions, &lowered.region);
        let run = greedy.unwrap_or(|search| search.run());
        let brief = Limits { iterations: 1, reshaping_iterations: 0, ..**limits };
        let is_worn =
            !self.failures.is_empty() && self.failures.get(&region.shape()) >= Some(&limits.failures);
        let limits = if is_worn { &brief } else { *limits };
        let (outcome, remembered) = match watcher {
            Some(watcher) => {
                watcher.lowered(&self.editor.function, site, lowered);
                (run(Search { region, index, limits, model: *model, watcher: Some(&mut **watcher) }), false)
            }
            None => memo.outcome(region, limits, || {
                run(Search { region, index, limits, model: *model, watcher: None })
            }),
        };
        if matches!(outcome.verdict, Verdict::Keep) && outcome.limits_hit.contains(&"nodes") {
            *self.failures.entry(region.shape()).or_default() += 1;
        }
        let stats = &mut self.editor.stats;
        stats.regions += 1;
        stats.memo_hits += u64::from(remembered);
        stats.dismissed += u64::from(outcome.is_dismissed);
        stats.nodes += outcome.nodes as u64;
        outcome.limits_hit.iter().for_each(|limit| stats.hit_limit(limit));
        outcome
    }

    fn add_flags(&mut self, id: ValueId, flags: Flags) {
        if !matches!(self.editor.function[id].op, Op::ExtractValue(_)) && self.editor.gate.is_none() {
            self.editor.edit(Step::Flags, id, |edit| edit.add_flags(id, flags));
        }
    }

    fn warn(&mut self, root: ValueId, reason: &str) {
        let function = &*self.editor.function;
        let warning = format!(
            "@{}: `{}` is left unchanged, because {reason}",
            function.name,
            function.instruction_text(root)
        );
        if !self.editor.stats.warnings.contains(&warning) {
            self.editor.stats.warnings.push(warning);
        }
    }
}
