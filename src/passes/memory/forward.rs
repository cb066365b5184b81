//! A load takes its value from a constant, an earlier store or an earlier load.
//!
//! One poison byte makes a whole load poison, so only a store may change its lanes. A pointer is never taken from
//! another type, since its bytes carry provenance. Rules take a part of a value.

use super::{Memory, cast, role};
use crate::analysis::memory::{Source, Span};
use crate::ir::{Constant, Flags, Function, Int, Op, Role, Type, ValueId};
use crate::passes::{Edit, Step};

/// What an access says that a span holds.
#[derive(PartialEq)]
pub enum Held {
    /// Of the wanted type or size.
    Value(ValueId),
    Constant(Constant),
}

/// What a load of `ty` from `span` would give right after an access.
pub fn held(function: &Function, access: ValueId, span: Span, ty: Type) -> Option<Held> {
    let (own, operands, big_endian) =
        (Span::of(function, access)?, function[access].operands(), function.layout.big_endian);
    let whole = if role(function, access) == Role::Load { access } else { operands[0] };
    let is_scalar_access = matches!(role(function, access), Role::Load | Role::Store);
    if is_scalar_access && own.distance_to(span) == Some(0) && function[whole].ty == ty {
        return Some(Held::Value(whole));
    }
    let (start, size) = (own.place_of(span)?, span.size? as usize);
    let of_bytes = |bytes: &[u8]| Constant::from_bytes(ty, bytes, big_endian).map(Held::Constant);
    let from = function[whole].ty;
    match role(function, access) {
        Role::Fill => of_bytes(&vec![function[operands[1]].as_int()?.saturating_u32() as u8; size]),
        Role::Copy => of_bytes(&Span::read_by(function, access)?.constant_bytes(function)?[start..][..size]),
        Role::Store if let Some(constant) = function[whole].constant() => {
            of_bytes(&constant.to_bytes(from, big_endian)?[start..][..size])
        }
        _ if from.is_ptr() || ty.is_ptr() => None,
        Role::Load
            if !function[access].attributes.noundef && (own.size != span.size || from.lanes != ty.lanes) =>
        {
            None
        }
        _ if own.size == span.size => Some(Held::Value(whole)),
        _ => None,
    }
}

fn value_of(edit: &mut Edit, source: &Source, (span, ty): (Span, Type), point: ValueId) -> ValueId {
    match source {
        Source::Access(access) => {
            match held(edit, *access, span, ty).expect("the walk found the access usable") {
                Held::Value(value) => cast(edit, point, Op::BitCast, value, ty),
                Held::Constant(constant) => edit.constant(ty, constant),
            }
        }
        Source::Join(block, sources) => {
            let (edges, mut arms) = (edit[*block].predecessors.clone(), Vec::new());
            for (position, (&from, source)) in edges.iter().zip(sources.iter()).enumerate() {
                let parallel_edge = edges[..position].iter().position(|&earlier| earlier == from);
                arms.push(parallel_edge.map_or_else(
                    || value_of(edit, source, (span, ty), edit.terminator(from)),
                    |earlier| arms[earlier],
                ));
            }
            edit.insert_before(edit.first(*block), Op::Phi, ty, Flags::empty(), &arms)
        }
    }
}

/// A load pays for one phi, whose edges must have room for a cast.
fn is_affordable(function: &Function, source: &Source) -> bool {
    let Source::Join(block, sources) = source else { return true };
    function[*block].predecessors.iter().all(|&from| !function[function.terminator(from)].attributes.is_pad)
        && sources.iter().all(|source| matches!(source, Source::Access(_)))
}

impl Memory<'_, '_> {
    pub(super) fn forward(&mut self, load: ValueId) -> bool {
        let (function, ty) = (&*self.editor.function, self.editor.function[load].ty);
        let Some(span) = Span::of(function, load).filter(|_| function[load].use_count() > 0) else {
            return false;
        };
        let constant_at = |address: ValueId| {
            let bytes =
                Span::at(function, address, span.size)?.moved(span.offset).constant_bytes(function)?;
            Constant::from_bytes(ty, bytes, function.layout.big_endian)
        };
        if let Some(constant) = constant_at(span.base) {
            return self.replace_load(load, |edit| edit.constant(ty, constant));
        }
        if let (Op::Select, &[condition, first, second]) =
            (function[span.base].op, function[span.base].operands())
            && let Some((first, second)) = constant_at(first).zip(constant_at(second))
        {
            return self.replace_load(load, |edit| {
                let operands = [condition, edit.constant(ty, first), edit.constant(ty, second)];
                edit.insert_before(load, Op::Select, ty, Flags::empty(), &operands)
            });
        }
        let is_usable = |id: ValueId| {
            (!function[id].attributes.is_restricted || function[id].attributes.noundef)
                && held(function, id, span, ty).is_some()
        };
        let source = self
            .has_company(span)
            .then(|| self.aliases.source(function, self.editor.cfg, load, span, &is_usable))
            .flatten();
        let source = source.filter(|source| is_affordable(function, source));
        source.is_some_and(|source| self.replace_load(load, |edit| value_of(edit, &source, (span, ty), load)))
    }

    pub(super) fn replace_load(&mut self, load: ValueId, value: impl FnOnce(&mut Edit) -> ValueId) -> bool {
        let replaced = self.editor.edit(Step::Memory, load, |edit| {
            let value = value(edit);
            edit.replace(load, value);
            edit.erase(load);
        });
        replaced.is_some()
    }

    /// Only a `memset` of one word is a store, which the other edits can then read and merge.
    pub(super) fn fill_as_store(&mut self, fill: ValueId) -> bool {
        let function = &*self.editor.function;
        let size = Span::of(function, fill).and_then(|span| span.size).filter(|&size| self.is_word(size));
        let (Role::Fill, &[address, byte, ..], Some(size)) =
            (role(function, fill), function[fill].operands(), size)
        else {
            return false;
        };
        let Some(byte) = function[byte].as_int() else { return false };
        let word = Int::from_bytes(&vec![byte.saturating_u32() as u8; size as usize], false);
        let stored = self.editor.edit(Step::Memory, fill, |edit| {
            let value = edit.constant(Type::int(word.width()), word);
            edit.insert_store(fill, value, address, edit[fill].attributes.access_align_log2);
            edit.erase(fill);
        });
        stored.is_some()
    }
}
