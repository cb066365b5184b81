//! Lowers the regions at one site, searches them, and acts on each verdict.

use super::{Regions, Walk};
use crate::egraph::lower::{Crossings, Grouping, Lowered, Lowering, Site, Subject, groupings};
use crate::egraph::plan::Plan;
use crate::egraph::{Limits, Outcome, Search, Verdict};
use crate::ir::{Flags, Op, Role, ValueId};
use crate::passes::branches::users_to_flip;
use crate::passes::commit::Commit;
use crate::passes::phi_values::operand_on_edges;
use crate::passes::prospects::{is_compound, is_rich};
use crate::passes::{Editor, Step, poison};

/// A freeze, and an instruction that reads it twice, pay only in the place of more.
const MIN_REMOVABLE_FOR_FREEZE: usize = 3;
/// After this many edits for each instruction, a greedy result too must win, which bounds growth.
const GREEDY_EDITS_PER_INSTRUCTION: u64 = 8;

enum Attempt {
    Kept,
    /// With the instructions added at the site's point.
    Rewritten(Vec<ValueId>),
    /// The best form reads these values twice, and they may be undef.
    Reread {
        leaves: Vec<ValueId>,
        removable: usize,
    },
}

impl Attempt {
    fn added(self) -> Option<Vec<ValueId>> {
        if let Self::Rewritten(added) = self { Some(added) } else { None }
    }
}

impl Walk<'_, '_, '_, '_> {
    /// As `search`, with the rules that move lanes or access memory. Also tells whether fewer accesses are left.
    pub(super) fn search_exact(&mut self, site: Site) -> Option<(Vec<ValueId>, bool)> {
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
            let added = self.conclude(Step::Region, site, Subject::Value, lowered, None).added()?;
            let function = &*self.editor.function;
            let new = (first_new..function.value_count()).map(|id| &function[ValueId(id as u32)]);
            Some((added, new.filter(|value| value.attributes.role.is_access()).count() < accesses))
        })
    }

    /// As `search`, with what the edges into a phi say of an operand, and then for the negation.
    pub(super) fn search_with_context(&mut self, site: Site) -> Option<Vec<ValueId>> {
        let (&Regions { index, limits, .. }, root) = (&*self.regions, site.root);
        if limits.forms > 0 || !self.editor.has_interest(Step::Region, root) {
            return None;
        }
        let is_lanewise = self.editor.function[root].op.is_lanewise();
        let on_edges = (is_lanewise && index.set.allows_step(Step::PhiValues.name()))
            .then(|| operand_on_edges(self.editor, root));
        let added = on_edges.flatten().and_then(|(position, ints)| {
            self.attempt(Step::Region, site, Subject::ValueOnEdges(position, &ints), &[], None).added()
        });
        added.or_else(|| {
            let users =
                users_to_flip(self.editor, root).filter(|_| index.set.allows_step(Step::Branches.name()))?;
            self.attempt(Step::Region, site, Subject::Negation(&users), &[], None).added()
        })
    }

    /// Returns the instructions added at the site's point, if it was rewritten.
    pub(super) fn search(&mut self, site: Site) -> Option<Vec<ValueId>> {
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
            match self.attempt(step, site, Subject::Value, &split, None) {
                Attempt::Rewritten(added) => return Some(added),
                Attempt::Reread { leaves, removable } => {
                    if let ([leaf], 0, MIN_REMOVABLE_FOR_FREEZE..) = (&leaves[..], count, removable) {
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
        self.attempt(step, site, Subject::Value, &[], Some(frozen)).added()
    }

    fn attempt(
        &mut self,
        step: Step,
        site: Site,
        subject: Subject,
        split: &[ValueId],
        frozen: Option<ValueId>,
    ) -> Attempt {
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
        .lower(subject);
        lowered.map_or(Attempt::Kept, |lowered| self.conclude(step, site, subject, lowered, frozen))
    }

    /// Searches a region, and acts on the verdict.
    fn conclude(
        &mut self,
        step: Step,
        site: Site,
        subject: Subject,
        lowered: Lowered,
        frozen: Option<ValueId>,
    ) -> Attempt {
        if poison::holds_overflow(self.editor, &lowered.values) {
            return Attempt::Kept;
        }
        let mut outcome = self.outcome(site, &lowered);
        // What there is to report, the search of the value itself has reported.
        if !matches!(subject, Subject::Value) && !matches!(outcome.verdict, Verdict::Replace(_)) {
            outcome.verdict = Verdict::Keep;
        }
        if step == Step::Forms {
            let commit = |(plan, cause): &(Plan, _)| {
                Commit { lowered: &lowered, plan, site, subject, may_lose: true, frozen, step, cause: *cause }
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
                    && matches!(subject, Subject::Value)
                    && edits < GREEDY_EDITS_PER_INSTRUCTION * self.editor.stats.instructions_before;
                added = Commit {
                    lowered: &lowered,
                    plan,
                    site,
                    subject,
                    may_lose,
                    frozen,
                    step,
                    cause: outcome.cause,
                }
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
                Attempt::Reread { leaves, removable: lowered.region.removable_count() }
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
