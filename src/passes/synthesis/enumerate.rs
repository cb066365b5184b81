//! Finds cheaper programs that agree with the root on some samples, the smallest first.

use smallvec::SmallVec;

use super::bank::{Bank, FormId, binary_ops, takes_constant, unary_ops};
use super::constants;
use super::problem::Problem;
use super::samples::Sample;
use crate::egraph::CostModel;
use crate::egraph::plan::reread_leaves;
use crate::egraph::region::{Content, ItemId};
use crate::hash::HashSet;
use crate::ir::evaluate::{Instruction, Value, signed};
use crate::ir::{Expression, Flags, Op, Type};

/// One bit for each sample.
type SampleSet = u64;

pub const MAX_SAMPLES: usize = SampleSet::BITS as usize;
/// The values in reach that new instructions may read.
const MAX_OPERANDS: usize = 16;
/// So many candidates are judged before the search starts again with what was learnt.
const BATCH: usize = 4;
/// What keeping a form costs, in candidates tried.
const FORM_WORK: usize = 8;
/// Forms of two instructions are built this many at a time.
const CHUNK: usize = 16;

pub struct Enumeration<'a> {
    problem: &'a Problem<'a>,
    samples: &'a [Sample],
    rejected: &'a HashSet<Expression>,
    /// Candidates that may still be tried.
    work: &'a mut usize,
    bank: Bank<'a>,
    /// Each type that a new instruction may have, with its likely constants.
    types: Vec<(Type, Vec<u128>)>,
    wanted: Vec<Value>,
    found: Vec<(u32, Expression)>,
    /// A last resort, since it reads an undef twice.
    rereading: Option<Expression>,
}

impl<'a> Enumeration<'a> {
    pub fn new(
        problem: &'a Problem,
        model: &'a dyn CostModel,
        samples: &'a [Sample],
        rejected: &'a HashSet<Expression>,
        work: &'a mut usize,
    ) -> Self {
        let (bank, root) = (Bank::new(problem, model, samples), problem.ty());
        let mut types: Vec<Type> = problem.region.items.iter().map(|item| item.ty).collect();
        types.push(root.with_width(1));
        types.retain(|ty| ty.lanes == root.lanes);
        types.sort_unstable();
        types.dedup();
        let types = types.into_iter().map(|ty| (ty, bank.likely_constants(ty))).collect();
        let wanted = samples.iter().map(|sample| sample.0[problem.region.root]).collect();
        Self { problem, samples, rejected, work, bank, types, wanted, found: Vec::new(), rereading: None }
    }

    /// The cheapest first.
    pub fn candidates(mut self) -> Vec<Expression> {
        self.search();
        self.found.sort_by_key(|(cost, _)| *cost);
        match self.found.is_empty() {
            true => self.rereading.into_iter().collect(),
            false => self.found.into_iter().map(|(_, program)| program).collect(),
        }
    }

    /// Every step gives `None` once the search should stop.
    fn search(&mut self) -> Option<()> {
        let (problem, ty) = (self.problem, self.problem.ty());
        let mut items: Vec<ItemId> =
            (0..problem.region.items.len()).filter(|&id| problem.is_in_reach(id)).collect();
        items.retain(|&id| problem.region.items[id].ty.lanes == ty.lanes);
        items.sort_by_key(|&id| (!problem.feeds(id, problem.region.root), std::cmp::Reverse(id)));
        let mut old: Vec<FormId> = items.into_iter().map(|id| self.bank.item(id)).collect();
        let only = (!ty.is_ptr())
            .then(|| self.bank.constant(ty, self.wanted.first().copied().flatten().unwrap_or(0)));
        only.iter().chain(&old).try_for_each(|&form| self.offer(form))?;
        if !self.found.is_empty() || problem.price <= 1 {
            return None;
        }

        old.retain(|&form| self.has_room(&[form], 1));
        old.truncate(MAX_OPERANDS);
        // An old value is never dropped for a look-alike, which the next counterexample may tell apart.
        old.iter().for_each(|&form| _ = self.bank.is_news(form));
        let mut ready = old.clone();
        for (ty, constants) in &self.types {
            ready.extend(constants.iter().map(|&bits| self.bank.constant(*ty, bits)));
        }
        self.finish(&old, &old)?;
        self.select(&old)?;
        self.substitute(&ready)?;
        if !self.found.is_empty() {
            return None;
        }

        let single = self.grow(&old, &ready)?;
        self.finish(&single, &old)?;
        self.select(&[&old[..], &single].concat())?;
        self.substitute(&single)?;
        if !self.found.is_empty() {
            return None;
        }

        let mut roomy: Vec<FormId> = single.into_iter().filter(|&form| self.has_room(&[form], 2)).collect();
        roomy.sort_by_key(|&form| self.bank.cost(&[form]));
        for chunk in roomy.chunks(CHUNK) {
            let double = self.grow(chunk, &ready)?;
            self.finish(&double, &old)?;
            self.finish(chunk, &roomy)?;
            if !self.found.is_empty() {
                return None;
            }
        }
        Some(())
    }

    fn spend(&mut self, work: usize) -> Option<()> {
        *self.work = self.work.saturating_sub(work);
        (*self.work > 0).then_some(())
    }

    /// Whether so many more instructions on top could still be a gain.
    fn has_room(&self, forms: &[FormId], instructions: u32) -> bool {
        self.bank.cost(forms).saturating_add(instructions) < self.problem.price
    }

    fn offer(&mut self, id: FormId) -> Option<()> {
        let form = &self.bank.forms[id];
        if form.ty == self.problem.ty()
            && form
                .values
                .iter()
                .zip(&self.wanted)
                .all(|(&value, &wanted)| self.problem.looks_like(value, wanted))
            && (form.is_constant() || self.has_room(&[id], 0))
        {
            let program = self.bank.program(id);
            if self.rejected.contains(&program) || self.found.iter().any(|(_, known)| *known == program) {
                return Some(());
            }
            match reread_leaves(self.problem.region, &program).is_empty() {
                true => self.found.push((self.bank.cost(&[id]), program)),
                false => _ = self.rereading.get_or_insert(program),
            }
        }
        (self.found.len() < BATCH).then_some(())
    }

    fn offer_new(&mut self, op: Op, operands: &[FormId]) -> Option<()> {
        self.spend(FORM_WORK)?;
        let (op, operands) = constant_last(&self.bank, op, operands);
        let form = self.bank.apply(op, Flags::empty(), self.problem.ty(), &operands);
        self.offer(form)
    }

    /// The forms of one more instruction over each of `bases`.
    fn grow(&mut self, bases: &[FormId], others: &[FormId]) -> Option<Vec<FormId>> {
        let mut grown = Vec::new();
        for &base in bases {
            let (ty, mut steps) = (self.bank.forms[base].ty, Vec::new());
            if !self.has_room(&[base], 2) {
                continue;
            }
            for &(result, _) in &self.types {
                steps.extend(
                    unary_ops(ty, result).iter().map(|&op| (op, result, SmallVec::from_slice(&[base]))),
                );
                for &other in others.iter().filter(|&&other| self.bank.forms[other].ty == ty) {
                    let is_constant = self.bank.forms[other].is_constant();
                    let ops = binary_ops(ty, result);
                    let ops = ops.iter().filter(|_| self.has_room(&[base, other], 2));
                    for (&op, on_left) in ops.flat_map(|op| [(op, false), (op, true)]) {
                        if if is_constant {
                            takes_constant(op, on_left)
                        } else {
                            !(on_left && op.is_commutative())
                        } {
                            let (op, operands) =
                                constant_last(&self.bank, op, &ordered(base, other, on_left));
                            steps.push((op, result, operands));
                        }
                    }
                }
            }
            self.spend(FORM_WORK * steps.len())?;
            grown
                .extend(steps.into_iter().filter_map(|(op, ty, operands)| self.bank.grow(op, ty, &operands)));
        }
        Some(grown)
    }

    fn gives_root<const N: usize>(&self, op: Op, ty: Type, operands: impl Fn(usize) -> [Value; N]) -> bool {
        let instruction = Instruction::plain(op, self.problem.ty(), ty);
        self.wanted
            .iter()
            .enumerate()
            .all(|(sample, &wanted)| self.problem.looks_like(instruction.run(&operands(sample)), wanted))
    }

    /// Tries each last instruction over one of `bases`: alone, with a constant, or with one of `others`.
    fn finish(&mut self, bases: &[FormId], others: &[FormId]) -> Option<()> {
        let result = self.problem.ty();
        let is_order = result.is_int()
            && !result.is_bool()
            && self.wanted.iter().flatten().all(|&bits| (-1..=1).contains(&signed(result.width(), bits)));
        for &base in bases {
            let (ty, values) = (self.bank.forms[base].ty, self.bank.forms[base].values.clone());
            let pairs = values.iter().zip(&self.wanted).map(|(x, y)| x.zip(*y));
            let Some(pairs) = pairs.collect::<Option<Vec<_>>>() else { continue };
            for &op in unary_ops(ty, result).iter() {
                if self.gives_root(op, ty, |sample| [values[sample]]) {
                    self.offer_new(op, &[base])?;
                }
            }
            let mut ops = binary_ops(ty, result).to_vec();
            ops.extend([Op::UCmp, Op::SCmp].into_iter().filter(|_| is_order && ty.is_int()));
            let likely = self.types.iter().find(|(each, _)| *each == ty).map(|(_, likely)| likely.clone())?;
            self.spend(1 + 2 * ops.len())?;
            for (op, on_left) in ops.iter().flat_map(|&op| [(op, false), (op, true)]) {
                let solved = takes_constant(op, on_left).then(|| match ty.is_float() {
                    true => likely[..].into(),
                    false => constants::solve(op, on_left, ty.width(), &pairs, &likely),
                });
                for bits in solved.into_iter().flatten().filter(|&bits| !ty.is_ptr() || bits == 0) {
                    if self.gives_root(op, ty, |sample| ordered(values[sample], Some(bits), on_left)) {
                        let constant = self.bank.constant(ty, bits);
                        self.offer_new(op, &ordered(base, constant, on_left))?;
                    }
                }
            }
            for &other in others {
                if ops.is_empty() || self.bank.forms[other].ty != ty || !self.has_room(&[base, other], 1) {
                    continue;
                }
                self.spend(ops.len())?;
                for (op, on_left) in ops.iter().flat_map(|&op| [(op, false), (op, true)]) {
                    let second = &self.bank.forms[other].values;
                    if !(on_left && op.is_commutative())
                        && self.gives_root(op, ty, |sample| ordered(values[sample], second[sample], on_left))
                    {
                        self.offer_new(op, &ordered(base, other, on_left))?;
                    }
                }
            }
        }
        Some(())
    }

    fn samples_where(&self, form: FormId, test: impl Fn(Value, Value) -> bool) -> SampleSet {
        let pairs = self.bank.forms[form].values.iter().zip(&self.wanted).enumerate();
        pairs.fold(0, |set, (sample, (&value, &wanted))| set | SampleSet::from(test(value, wanted)) << sample)
    }

    /// Tries a select last. Each arm has to be right only where it is chosen, so the two are found apart.
    fn select(&mut self, forms: &[FormId]) -> Option<()> {
        let ty = self.problem.ty();
        let mut arms: Vec<(FormId, SampleSet)> = (forms
            .iter()
            .filter(|&&form| self.bank.forms[form].ty == ty))
        .map(|&form| (form, self.samples_where(form, |value, wanted| self.problem.looks_like(value, wanted))))
        .collect();
        let values: std::collections::BTreeSet<u128> = self.wanted.iter().flatten().copied().collect();
        for bits in values.into_iter().filter(|_| !ty.is_ptr()) {
            let form = self.bank.constant(ty, bits);
            arms.push((
                form,
                self.samples_where(form, |value, wanted| self.problem.looks_like(value, wanted)),
            ));
        }
        arms.retain(|&(_, right)| right != 0);
        arms.sort_by_key(|&(form, _)| (self.bank.cost(&[form]), !self.bank.forms[form].is_constant()));
        for &condition in forms {
            if !self.bank.forms[condition].ty.is_bool() || self.bank.forms[condition].values.contains(&None) {
                continue;
            }
            self.spend(1 + arms.len() / FORM_WORK)?;
            let arm = |outcome: u128| {
                let chosen = self.samples_where(condition, |value, _| value == Some(outcome));
                arms.iter().find(|&&(_, right)| chosen != 0 && chosen & !right == 0).map(|&(form, _)| form)
            };
            if let Some((first, second)) = arm(1).zip(arm(0))
                && self.has_room(&[condition, first, second], 1)
            {
                self.offer_new(Op::Select, &[condition, first, second])?;
            }
        }
        Some(())
    }

    /// Tries the root as it is, with one of `forms` in place of an instruction under it. The two may
    /// differ wherever the root does not care.
    fn substitute(&mut self, forms: &[FormId]) -> Option<()> {
        let (problem, items) = (self.problem, &self.problem.region.items);
        for victim in (0..problem.region.root).rev().filter(|&id| items[id].saving.main > 0) {
            let Some(above) = copied_above(problem, victim) else { continue };
            let copies = problem.saving(above.iter().fold(0, |set, &(id, _)| set | 1 << id));
            let mut scratch = self.samples.to_vec();
            for &form in forms {
                let candidate = &self.bank.forms[form];
                if candidate.ty != items[victim].ty
                    || candidate.keeps(victim)
                    || !self.has_room(&[form], copies)
                {
                    continue;
                }
                self.spend(above.len())?;
                let mut agrees = |kept: Flags| {
                    scratch.iter_mut().enumerate().all(|(sample, Sample(values))| {
                        values[victim] = self.bank.forms[form].values[sample];
                        for &(id, step) in &above {
                            let operands: SmallVec<[Value; 3]> =
                                items[id].operands.iter().map(|&each| values[each]).collect();
                            values[id] = Instruction { flags: step.flags & kept, ..step }.run(&operands);
                        }
                        problem.looks_like(values[problem.region.root], self.wanted[sample])
                    })
                };
                if agrees(Flags::empty()) {
                    let kept = if agrees(Flags::all()) { Flags::all() } else { Flags::empty() };
                    self.spend(FORM_WORK * above.len())?;
                    let copy = self.copy(&above, kept, victim, form);
                    self.offer(copy)?;
                }
            }
        }
        Some(())
    }

    fn copy(&mut self, above: &[(ItemId, Instruction)], kept: Flags, victim: ItemId, form: FormId) -> FormId {
        let (items, mut last) = (&self.problem.region.items, form);
        let mut forms: Vec<Option<FormId>> = vec![None; items.len()];
        forms[victim] = Some(form);
        for &(id, Instruction { op, flags, ty, .. }) in above {
            let operand = |&each: &ItemId| {
                *forms[each].get_or_insert_with(|| {
                    match self.problem.constant(each).and_then(|int| int.to_u128()) {
                        Some(bits) => self.bank.constant(items[each].ty, bits),
                        None => self.bank.item(each),
                    }
                })
            };
            let operands: SmallVec<[FormId; 3]> = items[id].operands.iter().map(operand).collect();
            let (op, operands) = constant_last(&self.bank, op, &operands);
            last = self.bank.apply(op, flags & kept, ty, &operands);
            forms[id] = Some(last);
        }
        last
    }
}

/// The instructions between `victim` and the root, if all can be written again at the root.
fn copied_above(problem: &Problem, victim: ItemId) -> Option<Vec<(ItemId, Instruction)>> {
    let (items, root) = (&problem.region.items, problem.region.root);
    let is_at_hand =
        |&id: &ItemId| problem.feeds(victim, id) || problem.is_in_reach(id) || problem.constant(id).is_some();
    let copy = |id: ItemId| match items[id].content {
        Content::Apply(op, flags) if op != Op::Phi && items[id].operands.iter().all(is_at_hand) => {
            let width = items[items[id].operands[0]].ty.width();
            Some((id, Instruction { op, flags: flags - Flags::ANNOTATED, ty: items[id].ty, width }))
        }
        _ => None,
    };
    if !problem.feeds(victim, root) {
        return None;
    }
    (victim + 1..=root).filter(|&id| problem.feeds(victim, id) && problem.feeds(id, root)).map(copy).collect()
}

fn ordered<T>(base: T, other: T, on_left: bool) -> [T; 2] {
    if on_left { [other, base] } else { [base, other] }
}

/// As LLVM likes it.
fn constant_last(bank: &Bank, op: Op, operands: &[FormId]) -> (Op, SmallVec<[FormId; 3]>) {
    match (op, operands) {
        (Op::Icmp(pred), &[a, b]) if bank.forms[a].is_constant() => {
            (Op::Icmp(pred.swapped()), [b, a][..].into())
        }
        (_, &[a, b]) if op.is_commutative() && bank.forms[a].is_constant() => (op, [b, a][..].into()),
        _ => (op, operands.into()),
    }
}
