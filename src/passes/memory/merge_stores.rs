//! One store for two neighbours that write constants, or adjoining parts of one integer.
//!
//! Either both parts are poison or neither is, so the wide store writes no poison that the old ones did not.

use super::{Memory, cast, role, shifted, unshifted};
use crate::analysis::memory::Span;
use crate::ir::{Flags, Function, Int, Op, Role, Type, ValueId};
use crate::passes::Step;

/// How far back a neighbour is looked for.
const MAX_DISTANCE: usize = 32;

#[derive(Clone, Copy)]
struct Part {
    whole: ValueId,
    lowest_bit: u32,
    is_swapped: bool,
}

enum Merged {
    Constant(Int),
    Part(Part),
}

fn part(function: &Function, id: ValueId) -> Option<Part> {
    let is_swapped = function[id].op == Op::Bswap;
    let narrow = if is_swapped { function[id].operands()[0] } else { id };
    let wide = *function[narrow].operands().first().filter(|_| function[narrow].op == Op::Trunc)?;
    let (whole, lowest_bit) = unshifted(function, Op::LShr, wide);
    (lowest_bit < function[whole].ty.width()).then_some(Part { whole, lowest_bit, is_swapped })
}

/// The value of a store that writes these two, the first at the lower address.
fn merged(function: &Function, values: [ValueId; 2]) -> Option<Merged> {
    let ([low, high], width) = (
        if function.layout.big_endian { [values[1], values[0]] } else { values },
        function[values[0]].ty.width(),
    );
    if let Some((low, high)) = function[low].as_int().zip(function[high].as_int()) {
        return Some(Merged::Constant(high.resize(2 * width).shl(width).or(&low.resize(2 * width))));
    }
    let (low, high) = (part(function, low)?, part(function, high)?);
    let is_swapped = low.lowest_bit > high.lowest_bit;
    let fits = low.whole == high.whole
        && low.lowest_bit.abs_diff(high.lowest_bit) == width
        && function[low.whole].ty.width() >= 2 * width
        && (width == 8 || [low, high].iter().all(|part| part.is_swapped == is_swapped));
    fits.then_some(Merged::Part(Part {
        whole: low.whole,
        lowest_bit: low.lowest_bit.min(high.lowest_bit),
        is_swapped,
    }))
}

impl Memory<'_, '_> {
    pub(super) fn merge_stores(&mut self, mut store: ValueId) -> bool {
        let first = store;
        // A back end merges stores itself where its target gains by it.
        while let Some(wider) =
            (!self.editor.spares_registers()).then(|| self.merge_with_neighbour(store)).flatten()
        {
            store = wider;
        }
        store != first
    }

    fn merge_with_neighbour(&mut self, store: ValueId) -> Option<ValueId> {
        let function = &*self.editor.function;
        let (span, value_of) =
            (Span::of(function, store).filter(|&span| self.has_company(span))?, |id: ValueId| {
                function[id].operands()[0]
            });
        let ty = Some(function[value_of(store)].ty).filter(|&ty| ty == Type::int(ty.width()))?;
        let size = span.size.filter(|&size| self.is_word(2 * size))?;
        let earlier = std::iter::successors(function[store].previous(), |&id| function[id].previous())
            .take(MAX_DISTANCE);
        let mut alike =
            earlier.filter(|&id| role(function, id) == Role::Store && function[value_of(id)].ty == ty);
        let (other, lower, value) = alike.find_map(|other| {
            let distance = Span::of(function, other)?
                .distance_to(span)
                .filter(|distance| distance.unsigned_abs() == size)?;
            let pair = if distance > 0 { [other, store] } else { [store, other] };
            let value = merged(function, pair.map(value_of))?;
            // A wide constant takes as many instructions as it saves, so it must at least be aligned.
            let is_aligned = 1 << function[pair[0]].attributes.access_align_log2 > size;
            ((is_aligned || matches!(value, Merged::Part(_)))
                && self.aliases.may_sink(function, other, store))
            .then_some((other, pair[0], value))
        })?;
        self.editor.edit(Step::Memory, store, |edit| {
            let wide = Type::int(2 * ty.width());
            let value = match value {
                Merged::Constant(int) => edit.constant(wide, int),
                Merged::Part(Part { whole, lowest_bit, is_swapped }) => {
                    let part = shifted(edit, store, Op::LShr, whole, lowest_bit);
                    let part = cast(edit, store, Op::Trunc, part, wide);
                    if is_swapped {
                        edit.insert_before(store, Op::Bswap, wide, Flags::empty(), &[part])
                    } else {
                        part
                    }
                }
            };
            let wider = edit.insert_store(
                store,
                value,
                edit[lower].operands()[1],
                edit[lower].attributes.access_align_log2,
            );
            edit.erase(other);
            edit.erase(store);
            wider
        })
    }
}
