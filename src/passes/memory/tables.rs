//! Loads from a constant table at an unknown index. An index outside the table is undefined behaviour, so only those
//! inside need the same answer.

use super::{Memory, cast, role};
use crate::analysis::memory::{Span, Table, contents};
use crate::ir::{Constant, Flags, Function, Int, Op, Pred, Role, Type, ValueId};
use crate::passes::{Edit, Step};

/// The one variable index of a GEP into a table, and what it is for the entry at each offset.
fn index_of(
    function: &Function,
    address: ValueId,
) -> Option<(ValueId, impl Fn(usize) -> Option<u64> + use<>)> {
    let field = Span::at(function, address, None)?;
    let (gep, number) = (&function[field.base], |id: ValueId| function[id].as_int()?.to_i128());
    let (Op::Gep, [base, steps @ ..], true) = (gep.op, gep.operands(), gep.flags.contains(Flags::NSW)) else {
        return None;
    };
    let start = Span::at(function, *base, None).filter(|start| contents(function, start.base).is_some())?;
    let (fixed, varying): (Vec<_>, Vec<_>) = steps.chunks(2).partition(|step| number(step[0]).is_some());
    let [&[index, scale]] = varying[..] else { return None };
    let fixed = fixed
        .iter()
        .try_fold(0i128, |sum, step| sum.checked_add(number(step[0])?.checked_mul(number(step[1])?)?))?;
    let (first, scale) = (
        fixed + i128::from(start.offset) + i128::from(field.offset),
        number(scale).filter(|&scale| scale > 0)?,
    );
    let fits = function[index].ty.width() <= gep.ty.width();
    fits.then_some((index, move |offset: usize| {
        Some(offset as i128 - first)
            .filter(|bytes| bytes % scale == 0)
            .and_then(|bytes| u64::try_from(bytes / scale).ok())
    }))
}

fn is_nonnegative(index: u64, ty: Type) -> bool {
    index.checked_shr(ty.width() - 1).unwrap_or(0) == 0
}

/// Whether the index is from `low` to `high`, given that it is at most `last`.
fn range_test(
    edit: &mut Edit,
    point: ValueId,
    mut index: ValueId,
    (low, high, last): (u64, u64, u64),
    wanted: bool,
) -> ValueId {
    let ty = edit[index].ty;
    let (pred, bound) = match () {
        () if low == high => (Pred::Eq, low),
        () if high == last => (Pred::Uge, low),
        () => (Pred::Ule, high - low),
    };
    if pred == Pred::Ule && low != 0 {
        let start = edit.constant(ty, Int::new(ty.width(), low.into()).neg());
        index = edit.insert_before(point, Op::Add, ty, Flags::empty(), &[index, start]);
    }
    let bound = edit.constant(ty, Int::new(ty.width(), bound.into()));
    edit.insert_before(
        point,
        Op::Icmp(if wanted { pred } else { pred.inverse() }),
        Type::BOOL,
        Flags::empty(),
        &[index, bound],
    )
}

impl Memory<'_, '_> {
    pub(super) fn fold_table(&mut self, load: ValueId) -> bool {
        let (function, ty) = (&*self.editor.function, self.editor.function[load].ty);
        let only = Table::of(function, load).and_then(|table| {
            let mut entries = table.entries(function)?;
            let (_, first) = entries.next()??;
            entries.all(|entry| entry.is_some_and(|(_, other)| other == first)).then_some(first)
        });
        let Some(only) = only else { return self.compute_entry(load).is_some() };
        self.replace_load(load, |edit| edit.constant(ty, only))
    }

    /// Entries that rise or fall evenly are a product and a sum of the index.
    fn compute_entry(&mut self, load: ValueId) -> Option<()> {
        let (function, ty) = (&*self.editor.function, self.editor.function[load].ty);
        let entries = Table::of(function, load).filter(|_| ty == Type::int(ty.width()))?.entries(function)?;
        let (index, index_at) = index_of(function, function[load].operands()[0])?;
        let mut points = entries.map(|entry| {
            let (offset, entry) = entry?;
            index_at(offset).zip(entry.as_int().cloned())
        });
        let ((0, first), (1, second)) = points.next()?.zip(points.next()?)? else { return None };
        let step = second.sub(&first);
        let last = points.try_fold(1, |_, point| {
            let (at, entry) = point?;
            (first.add(&step.mul(&Int::new(ty.width(), at.into()))) == entry).then_some(at)
        })?;
        drop(points);
        if last < 2 || !is_nonnegative(last, function[index].ty) {
            return None;
        }
        let resize = if function[index].ty.width() > ty.width() { Op::Trunc } else { Op::ZExt };
        let terms = [(Op::Mul, !step.is_one(), step), (Op::Add, !first.is_zero(), first)];
        let replaced = self.replace_load(load, |edit| {
            let mut value = cast(edit, load, resize, index, ty);
            for (op, _, int) in terms.into_iter().filter(|(_, is_needed, _)| *is_needed) {
                let operands = [value, edit.constant(ty, int)];
                value = edit.insert_before(load, op, ty, Flags::empty(), &operands);
            }
            value
        });
        replaced.then_some(())
    }

    /// A compare of an entry with a constant becomes a test of the index.
    pub(super) fn test_index(&mut self, compare: ValueId) -> bool {
        let function = &*self.editor.function;
        let &[load, bound] = function[compare].operands() else { return false };
        let Some(bound) = function[bound]
            .constant()
            .filter(|_| role(function, load) == Role::Load && function[load].use_count() == 1)
        else {
            return false;
        };
        let Some((index, index_at)) =
            index_of(function, function[load].operands()[0]).filter(|_| function[compare].ty == Type::BOOL)
        else {
            return false;
        };
        let answer = |(offset, entry): (usize, Constant)| {
            Some((
                index_at(offset)?,
                Constant::fold(function[compare].op, Flags::empty(), Type::BOOL, &[&entry, bound])?
                    .as_int()?
                    .is_one(),
            ))
        };
        let answers = Table::of(function, load).and_then(|table| {
            table.entries(function)?.map(|entry| answer(entry?)).collect::<Option<Vec<_>>>()
        });
        let (answers, ty) = (answers.unwrap_or_default(), function[index].ty);
        let Some(&(last, _)) = answers.last().filter(|&&(last, _)| is_nonnegative(last, ty)) else {
            return false;
        };
        let runs: Vec<&[(u64, bool)]> = answers.chunk_by(|a, b| a.1 == b.1).collect();
        if runs.len() == 1 || (runs.len() > 3 && last >= ty.width().into()) {
            return false;
        }
        let tested = self.editor.edit(Step::Memory, compare, |edit| {
            let test = if runs.len() <= 3 {
                range_test(
                    edit,
                    compare,
                    index,
                    (runs[1][0].0, runs[1][runs[1].len() - 1].0, last),
                    runs[1][0].1,
                )
            } else {
                let bits = answers
                    .iter()
                    .filter(|answer| answer.1)
                    .map(|answer| Int::new(ty.width(), 1).shl(answer.0 as u32));
                let mask = edit.constant(ty, bits.fold(Int::zero(ty.width()), |mask, bit| mask.or(&bit)));
                let moved = edit.insert_before(compare, Op::LShr, ty, Flags::empty(), &[mask, index]);
                cast(edit, compare, Op::Trunc, moved, Type::BOOL)
            };
            edit.replace(compare, test);
            edit.erase(load);
        });
        tested.is_some()
    }
}
