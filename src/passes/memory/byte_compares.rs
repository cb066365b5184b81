//! Calls of `memcmp` and `bcmp` whose bytes are known.
//!
//! Unknown bytes are not compared as one word. The call stops at the first difference, and a load would spread the
//! poison of a later byte.

use std::cmp::Ordering;

use super::forward::{Held, held};
use super::{Memory, role};
use crate::analysis::memory::{Source, Span};
use crate::ir::{Int, Role, Type, ValueId};

/// Each byte takes a walk to the store that wrote it.
const MAX_STORED_BYTES: u64 = 16;

impl Memory<'_, '_> {
    /// What a span holds at the call, if that is constant.
    fn known_bytes(&mut self, call: ValueId, span: Span) -> Option<Vec<u8>> {
        let (function, cfg) = (&*self.editor.function, self.editor.cfg);
        if let Some(bytes) = span.constant_bytes(function) {
            return Some(bytes.to_vec());
        }
        let stored_byte = |offset: u64| {
            let byte = span.part(offset, 1);
            let value = |id: ValueId| {
                held(function, id, byte, Type::int(8)).filter(|_| role(function, id) != Role::Load)
            };
            let Source::Access(write) =
                self.aliases.source(function, cfg, call, byte, &|id| value(id).is_some())?
            else {
                return None;
            };
            let constant = match value(write)? {
                Held::Constant(constant) => constant,
                Held::Value(id) => function[id].constant()?.clone(),
            };
            Some(constant.as_int()?.saturating_u32() as u8)
        };
        (0..span.size.filter(|&size| size <= MAX_STORED_BYTES)?).map(stored_byte).collect()
    }

    pub(super) fn fold_byte_compare(&mut self, call: ValueId) -> Option<()> {
        let (function, ty) = (&*self.editor.function, self.editor.function[call].ty);
        let &[left, right, length, ..] = function[call].operands() else { return None };
        let length = u64::try_from(function[length].as_int()?.to_u128()?).ok()?;
        let [first, second] = [left, right].map(|address| Span::at(function, address, Some(length)));
        let (first, second) = first.zip(second)?;
        let order = match first == second {
            true => Ordering::Equal,
            false => self.known_bytes(call, first)?.cmp(&self.known_bytes(call, second)?),
        };
        self.replace_load(call, |edit| edit.constant(ty, Int::signed(ty.width(), order as i128)))
            .then_some(())
    }
}
