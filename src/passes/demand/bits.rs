//! Demanded bits. Every edit keeps the demanded bits of every value, and adds no poison.
//!
//! The analysis follows the bypasses that it finds, so it describes the function as it will be. The
//! edits therefore rest on each other, and are made as one.

use super::bypass::Form;
use super::reads::Reader;
use super::{Demand, live_operands, redefine_partial};
use crate::analysis::low_bits;
use crate::ir::{Flags, Function, Int, Node, Op, Type, ValueId};
use crate::passes::{Edit, Editor, Step};

/// The most instructions that one use skips at a time.
const MAX_BYPASSES: usize = 8;

/// What a use can read instead.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Value(ValueId),
    Constant(u128),
}

struct Use {
    user: ValueId,
    position: usize,
    source: Source,
}

/// Every bit of a type whose bits are followed.
fn all_bits(ty: Type) -> Option<u128> {
    (ty.is_int() && ty.width() <= 128).then(|| low_bits(ty.width()))
}

/// The bits of its result that an instruction must compute. What can trap is run even if unread.
fn wanted(function: &Function, demand: &Demand, id: ValueId) -> u128 {
    let value = &function[id];
    let is_followed =
        value.op.is_pure() && !value.op.is_division() && !value.flags.contains(Flags::ANNOTATED);
    all_bits(value.ty).map_or(u128::MAX, |all| if is_followed { demand.of(id) & all } else { all })
}

pub fn run(editor: &mut Editor, instructions: Vec<ValueId>) {
    let function = &*editor.function;
    let mut reader = Reader { function, cfg: editor.cfg, engine: editor.engine, facts: &mut editor.facts };
    let mut demand = Demand::new(function, editor.cfg, instructions.clone());
    // The instructions that are read in part, or read part of an operand. No other can change.
    let mut is_partial = vec![false; function.value_count()];
    while let Some(user) = demand.next() {
        let wanted = wanted(function, &demand, user);
        is_partial[user.index()] =
            wanted != 0 && all_bits(function[user].ty).is_some_and(|all| wanted != all);
        for (position, operand) in live_operands(function, editor.cfg, user).filter(|_| wanted != 0) {
            let Some((bits, source)) = reader.source(user, position, wanted, &mut Vec::new()) else {
                continue;
            };
            is_partial[user.index()] |= Some(bits) != all_bits(function[operand].ty);
            if let Source::Value(source) = source {
                demand.add(function, source, bits);
            }
        }
    }
    let (mut uses, mut reforms, mut rules) = (Vec::new(), Vec::new(), Vec::new());
    for user in instructions.into_iter().filter(|user| is_partial[user.index()]) {
        let wanted = wanted(function, &demand, user);
        for (position, operand) in live_operands(function, editor.cfg, user) {
            let source = reader
                .source(user, position, wanted, &mut rules)
                .filter(|found| found.1 != Source::Value(operand));
            uses.extend(source.map(|(_, source)| Use { user, position, source }));
        }
        if all_bits(function[user].ty).is_some_and(|all| wanted != all) {
            reforms.extend(reader.reform(user, wanted).map(|reform| (user, reform)));
        }
    }
    // A reform reads past an operand, where the analysis holds only if no use is redirected.
    reforms.truncate(if uses.is_empty() { usize::MAX } else { 0 });
    let first = uses.first().map(|first| first.user).or(reforms.first().map(|first| first.0));
    if let Some(first) = first
        && editor.edit(Step::Demand, first, |edit| commit(edit, &demand, &uses, &reforms)).is_some()
    {
        let edit = editor.stats.edit_count() as usize - 1;
        rules.extend(reforms.iter().map(|(_, form)| form.rule));
        editor.stats.demand_rules.extend(rules.into_iter().map(|rule| (edit, rule)));
    }
}

impl Reader<'_> {
    /// The bits read of an integer operand, and the simplest value that has them. Notes the `rules` that led there.
    fn source(
        &mut self,
        user: ValueId,
        position: usize,
        wanted: u128,
        rules: &mut Vec<usize>,
    ) -> Option<(u128, Source)> {
        let function = self.function;
        let mut id = function[user].operands()[position];
        let all = all_bits(function[id].ty).filter(|_| function[id].op != Op::Constant)?;
        let is_modelled = function[user].op.is_pure() && !function[user].flags.contains(Flags::ANNOTATED);
        let bits = if is_modelled { self.reads(user, position, wanted) & all } else { all };
        if bits == all {
            return Some((bits, Source::Value(id)));
        }
        let facts = self.facts(id);
        if bits & !(facts.zeros | facts.ones) == 0 {
            return Some((bits, Source::Constant(facts.ones & bits)));
        }
        for _ in 0..MAX_BYPASSES {
            let Some((simpler, rule)) = self.bypass(id, bits) else { break };
            rules.push(rule);
            id = simpler;
        }
        Some((bits, Source::Value(id)))
    }
}

fn commit(edit: &mut Edit, demand: &Demand, uses: &[Use], reforms: &[(ValueId, Form)]) {
    for &Use { user, position, source } in uses {
        let ty = edit[edit[user].operands()[position]].ty;
        let new = match source {
            Source::Value(id) => id,
            Source::Constant(bits) => edit.constant(ty, Int::new(ty.width(), bits)),
        };
        edit.set_operand(user, position, new);
    }
    let reformed_users = reforms.iter().flat_map(|&(id, _)| edit.users(id));
    let changed = uses.iter().map(|each| each.user).chain(reformed_users).collect();
    let is_partial = |function: &Function, id: ValueId| {
        all_bits(function[id].ty).is_some_and(|all| wanted(function, demand, id) != all)
    };
    // Flags speak of unread bits too, so they go wherever a changed bit can reach.
    for id in redefine_partial(edit, changed, is_partial) {
        edit.keep_flags(id, Flags::empty());
    }
    // Users go first, so that each reform still finds the operand that it was planned with.
    for &(id, ref form) in reforms.iter().rev() {
        let (&Node::Apply { op, ty, ref operands, .. }, false) = (form.top(), edit[id].is_erased()) else {
            continue;
        };
        let operand = |&node: &usize| match &form.expression[node] {
            Node::Constant(ty, constant) => Some(edit.constant(*ty, constant.clone())),
            node => Form::value(node),
        };
        let operands: Vec<ValueId> = operands.iter().filter_map(operand).collect();
        // Either right shift drops the same bits.
        let is_same_shift = (edit[id].op, op) == (Op::AShr, Op::LShr) && edit[id].operands() == operands;
        let flags = if is_same_shift { edit[id].flags & Flags::EXACT } else { Flags::empty() };
        let new = edit.insert_variant(id, op, ty, flags, &operands);
        edit.redefine(id);
        edit.replace(id, new);
    }
}
