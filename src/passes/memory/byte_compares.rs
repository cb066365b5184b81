//! Calls of `memcmp` and `bcmp` with a known length.
//!
//! C requires all the bytes of both sides to be there, so a load of them traps no sooner than the call may.

use super::forward::{Held, held};
use super::{Memory, role};
use crate::analysis::memory::{Source, Span};
use crate::ir::{Flags, Function, Int, Op, Pred, Role, Type, ValueId};
use crate::passes::Step;

/// Each byte takes a walk to the store that wrote it.
const MAX_STORED_BYTES: u64 = 16;

fn is_zero_test(function: &Function, id: ValueId) -> bool {
    matches!(function[id].op, Op::Icmp(Pred::Eq | Pred::Ne))
        && function[function[id].operands()[1]].as_int().is_some_and(Int::is_zero)
}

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
                Held::Part(..) => return None,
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
        let bytes = [first, second].map(|span| self.known_bytes(call, span));
        let order = match &bytes {
            _ if first == second => Some(0),
            [Some(left), Some(right)] => Some(left.cmp(right) as i128),
            _ => None,
        };
        if let Some(order) = order {
            return self
                .replace_load(call, |edit| edit.constant(ty, Int::signed(ty.width(), order)))
                .then_some(());
        }
        // A back end expands the call itself where its target has loads without alignment.
        let function = &*self.editor.function;
        let tests: Vec<ValueId> = function.users(call).collect();
        if !self.is_word(length)
            || self.editor.spares_registers()
            || !tests.iter().all(|&id| is_zero_test(function, id))
        {
            return None;
        }
        let (word, big_endian) = (Type::int(8 * length as u32), function.layout.big_endian);
        self.editor.edit(Step::Memory, call, |edit| {
            let sides = [(left, &bytes[0]), (right, &bytes[1])].map(|(address, bytes)| match bytes {
                Some(bytes) => edit.constant(word, Int::from_bytes(bytes, big_endian)),
                None => edit.insert_load(call, word, address, 0),
            });
            for test in tests {
                let direct = edit.insert_variant(test, edit[test].op, Type::BOOL, Flags::empty(), &sides);
                edit.replace(test, direct);
            }
            edit.erase(call);
        })
    }
}
