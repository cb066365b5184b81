//! Whether an instruction may touch some bytes.

use super::{Span, object_of, pointee};
use crate::hash::HashMap;
use crate::ir::{Function, Op, Pointee, Role, ValueId};

/// It must be made anew after an edit that lets the address of a stack slot escape.
#[derive(Default)]
pub struct Aliases {
    is_private: HashMap<ValueId, bool>,
}

impl Aliases {
    /// The instructions other than GEPs that use an address in a stack slot, each with that address.
    pub fn uses_of_slot(function: &Function, slot: ValueId) -> Vec<(ValueId, ValueId)> {
        let (mut uses, mut pending) = (Vec::new(), vec![slot]);
        while let Some(address) = pending.pop() {
            let mut users: Vec<ValueId> = function.users(address).collect();
            users.sort_unstable();
            users.dedup();
            for user in users {
                if function[user].op == Op::Gep { pending.push(user) } else { uses.push((user, address)) }
            }
        }
        uses
    }

    /// Whether the object is a stack slot that only plain accesses through its own address can reach.
    pub fn is_private(&mut self, function: &Function, object: ValueId) -> bool {
        let keeps_address = |(user, address): (ValueId, ValueId)| match function[user].attributes.role {
            Role::Store => function[user].operands()[0] != address,
            role => role.is_access() || role == Role::Lifetime || matches!(function[user].op, Op::Icmp(_)),
        };
        matches!(pointee(function, object), Some(Pointee::Stack { .. }))
            && *self
                .is_private
                .entry(object)
                .or_insert_with(|| Self::uses_of_slot(function, object).into_iter().all(keeps_address))
    }

    pub fn may_overlap(&mut self, function: &Function, a: Span, b: Span) -> bool {
        if let Some(overlaps) = a.overlaps(b) {
            return overlaps;
        }
        let Some((a, b)) =
            object_of(function, a.base).zip(object_of(function, b.base)).filter(|(a, b)| a != b)
        else {
            return true;
        };
        let mut excludes = |a: ValueId, b: ValueId| match pointee(function, a) {
            Some(Pointee::Stack { .. } | Pointee::Unshared) if function[b].op == Op::Argument => true,
            Some(_) => pointee(function, b).is_some() || self.is_private(function, a),
            None => false,
        };
        !excludes(a, b) && !excludes(b, a)
    }

    fn is_visible(&mut self, function: &Function, span: Span) -> bool {
        object_of(function, span.base).is_none_or(|object| !self.is_private(function, object))
    }

    /// The end or start of a lifetime counts as a write.
    pub fn may_write(&mut self, function: &Function, id: ValueId, span: Span) -> bool {
        let value = &function[id];
        let written = match value.attributes.role {
            _ if !value.attributes.may_write || span.is_constant(function) => return false,
            Role::Lifetime => value.operands().last().and_then(|&slot| Span::at(function, slot, None)),
            role if role.is_access() => Span::of(function, id),
            _ => return self.is_visible(function, span),
        };
        written.is_none_or(|written| self.may_overlap(function, written, span))
    }

    /// Whether what the span holds may be seen at an instruction: by a read, by another thread, or after an exit.
    pub fn may_observe(&mut self, function: &Function, id: ValueId, span: Span) -> bool {
        let attributes = &function[id].attributes;
        match attributes.role {
            Role::Load | Role::Copy => {
                Span::read_by(function, id).is_none_or(|read| self.may_overlap(function, read, span))
            }
            Role::Store | Role::Fill | Role::Lifetime => false,
            _ => {
                (attributes.may_read || attributes.may_write || attributes.may_not_return)
                    && self.is_visible(function, span)
            }
        }
    }
}
