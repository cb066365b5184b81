//! One load for neighbours that a tree of `or` puts together in any order. Rules merge pairs, but cannot say a tree.
//!
//! The `or` is poison if any of its parts is, so the wide load spreads no poison that the old ones did not.

use super::{Memory, RUN_LENGTHS, cast, leaves, shifted, unshifted, widened};
use crate::analysis::memory::Span;
use crate::ir::{Flags, Op, Type, ValueId};
use crate::passes::Step;

/// A load, extended and shifted.
struct Part {
    whole: ValueId,
    load: ValueId,
    span: Span,
    shift: u32,
}

impl Memory<'_, '_> {
    fn part(&self, whole: ValueId) -> Option<Part> {
        let function = &*self.editor.function;
        let (extended, shift) = unshifted(function, Op::Shl, whole);
        let load = *function[extended].operands().first().filter(|_| function[extended].op == Op::ZExt)?;
        let is_lone =
            self.is_lone_load(load) && [whole, extended].iter().all(|&id| function[id].use_count() == 1);
        Some(Part {
            whole,
            load,
            span: Span::of(function, load).filter(|_| is_lone && shift < function[whole].ty.width())?,
            shift,
        })
    }

    pub(super) fn merge_loads(&mut self, root: ValueId) -> bool {
        let Some(leaves) = leaves(&self.editor.function, root) else { return false };
        let mut parts: Vec<Part> = leaves.iter().filter_map(|&leaf| self.part(leaf)).collect();
        parts.sort_by_key(|part| (part.span.base, part.span.offset));
        RUN_LENGTHS
            .into_iter()
            .filter(|&count| count > 2)
            .flat_map(|count| parts.windows(count))
            .any(|run| self.merge_run(root, &leaves, run))
    }

    fn merge_run(&mut self, root: ValueId, leaves: &[ValueId], run: &[Part]) -> bool {
        let (function, first) = (&*self.editor.function, &run[0]);
        let Some(size) = first.span.size.filter(|&size| self.is_word(size * run.len() as u64)) else {
            return false;
        };
        let (ty, wide) = (function[root].ty, Type::int(8 * size as u32 * run.len() as u32));
        let is_spaced = |direction: i64| {
            run.windows(2).all(|pair| {
                pair[0].span.moved(size as i64) == pair[1].span
                    && i64::from(pair[1].shift) - i64::from(pair[0].shift) == direction * 8 * size as i64
            })
        };
        let native = if function.layout.big_endian { -1 } else { 1 };
        let is_swapped = size == 1 && is_spaced(-native);
        if wide.width() > ty.width() || !(is_swapped || is_spaced(native)) {
            return false;
        }
        let loads = run.iter().map(|part| part.load);
        let Some(last) = self.meeting_point(loads.clone()) else { return false };
        let merged = self.editor.edit(Step::Memory, root, |edit| {
            let mut value = widened(edit, last, wide, first.load);
            if is_swapped {
                value = edit.insert_before(root, Op::Bswap, wide, Flags::empty(), &[value]);
            }
            value = cast(edit, root, Op::ZExt, value, ty);
            value = shifted(edit, root, Op::Shl, value, first.shift.min(run[run.len() - 1].shift));
            for &other in leaves.iter().filter(|&&leaf| run.iter().all(|part| part.whole != leaf)) {
                value = edit.insert_before(root, Op::Or, ty, Flags::empty(), &[value, other]);
            }
            edit.replace(root, value);
            loads.for_each(|load| edit.erase(load));
        });
        merged.is_some()
    }
}
