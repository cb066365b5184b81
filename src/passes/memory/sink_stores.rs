//! Stores to one address at the end of each way into a block become one store in that block.
//!
//! Each old store could move down to the join, so the new one writes only what one of them did.

use super::{Memory, role};
use crate::analysis::memory::{Aliases, Span};
use crate::ir::{BlockId, Flags, Function, Op, Role, ValueId};
use crate::passes::Step;

/// How far above the end of a block a store is looked for.
const MAX_DISTANCE: usize = 16;

fn least_alignment(function: &Function, accesses: &[ValueId]) -> u8 {
    accesses.iter().map(|&id| function[id].attributes.access_align_log2).min().unwrap_or(0)
}

fn all_equal(values: &[ValueId]) -> bool {
    values.iter().all(|&value| value == values[0])
}

impl Memory<'_, '_> {
    pub(super) fn sink_stores(&mut self, block: BlockId) -> Option<()> {
        let (function, cfg) = (&*self.editor.function, self.editor.cfg);
        let edges = Some(&function[block].predecessors)
            .filter(|edges| edges.len() > 1 && cfg.innermost_loop(block) != Some(block))?;
        let point = function.insertion_point(block).filter(|_| !self.editor.spares_registers())?;
        let last_store = |&from: &BlockId| {
            let end = Some(function.terminator(from))
                .filter(|&end| function[end].op == Op::Branch && function[end].operands().is_empty())?;
            let mut above =
                std::iter::successors(Some(end), |&id| function[id].previous()).take(MAX_DISTANCE);
            above
                .find(|&id| role(function, id) == Role::Store)
                .filter(|&store| Span::of(function, store).is_some())
                .map(|store| (store, end))
        };
        let (stores, ends): (Vec<ValueId>, Vec<ValueId>) =
            edges.iter().map(last_store).collect::<Option<_>>()?;
        let [values, addresses] = [0, 1].map(|position| {
            stores.iter().map(|&store| function[store].operands()[position]).collect::<Vec<_>>()
        });
        let (ty, aliases): (_, &mut Aliases) = (function[values[0]].ty, &mut self.aliases);
        let fits = all_equal(&addresses)
            && cfg.is_available(function, addresses[0], function.first(block))
            && values.iter().all(|&value| function[value].ty == ty)
            && stores.iter().zip(ends).all(|(&store, end)| aliases.may_sink(function, store, end));
        fits.then(|| {
            self.editor.edit(Step::Memory, stores[0], |edit| {
                let value = if all_equal(&values) {
                    values[0]
                } else {
                    edit.insert_before(edit.first(block), Op::Phi, ty, Flags::empty(), &values)
                };
                let store = edit.insert_store(point, value, addresses[0], least_alignment(edit, &stores));
                edit.merge_paths(store, &stores);
                stores.iter().for_each(|&store| edit.erase(store));
            })
        })?
    }
}
