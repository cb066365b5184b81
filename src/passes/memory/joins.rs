//! Like accesses on the arms of a select or a join become one access below it.
//!
//! Each old access could move down to the choice, so the new one touches only what one of them did.

use smallvec::SmallVec;

use super::{Memory, role};
use crate::analysis::memory::{Aliases, Span, object_of, pointee};
use crate::ir::{BlockId, Flags, Function, Op, Pointee, Role, ValueId};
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
    pub(super) fn load_chosen_address(&mut self, choice: ValueId) -> bool {
        let (function, cfg) = (&*self.editor.function, self.editor.cfg);
        let (op, block, operands) =
            (function[choice].op, function.block_of(choice), function[choice].operands());
        let (condition, loads) = operands.split_at(usize::from(op == Op::Select));
        // The loads ran side by side, and the one load waits for the condition.
        if !loads.iter().all(|&load| self.is_lone_load(load))
            || self.editor.spares_registers()
            || function[choice].notes().profile.is_unpredictable
        {
            return false;
        }
        let addresses: SmallVec<[ValueId; 4]> =
            loads.iter().map(|&load| function[load].operands()[0]).collect();
        let Some(point) = (if op == Op::Phi { function.insertion_point(block) } else { Some(choice) }) else {
            return false;
        };
        let may_move = |(arm, &load): (usize, &ValueId)| {
            let end =
                if op == Op::Phi { function.terminator(function[block].predecessors[arm]) } else { choice };
            // A choice of stack slots would hide them from the other edits.
            let is_on_stack = object_of(function, addresses[arm])
                .is_some_and(|object| matches!(pointee(function, object), Some(Pointee::Stack { .. })));
            function[end].op != Op::Opaque
                && function[addresses[arm]].ty == function[addresses[0]].ty
                && !is_on_stack
                && self.aliases.may_sink(function, load, end)
        };
        // An address must not be poison or undef.
        let is_defined = |&condition: &ValueId| {
            !function[condition].ty.is_vector()
                && self.editor.facts.is_never_poison(function, cfg, condition)
                && self.editor.facts.is_never_undef(function, cfg, condition)
        };
        if loads.len() < 2 || !loads.iter().enumerate().all(may_move) || !condition.iter().all(is_defined) {
            return false;
        }
        let (loads, operands) = (loads.to_vec(), [condition, &addresses].concat());
        let loaded = self.editor.edit(Step::Memory, choice, |edit| {
            let address = edit.insert_before(choice, op, edit[addresses[0]].ty, Flags::empty(), &operands);
            edit.inherit_profile(address, edit[choice].notes().profile);
            let load = edit.insert_load(point, edit[choice].ty, address, least_alignment(edit, &loads));
            edit.replace(choice, load);
            loads.iter().for_each(|&load| edit.erase(load));
        });
        loaded.is_some()
    }

    /// Where every way into a block ends with a store to one address.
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
