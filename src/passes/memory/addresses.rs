//! What follows for an address from its being accessed, or from the object that it points into.

use super::{Memory, role};
use crate::analysis::memory::{Span, pointee};
use crate::ir::{Flags, Function, Int, Op, Pointee, Pred, Role, Type, ValueId};
use crate::passes::Step;

/// How many GEPs are looked through.
const MAX_STEPS: usize = 4;

/// The object that a pointer is strictly inside, if no other can share an address with it while the function runs.
fn lasting_object(function: &Function, pointer: ValueId) -> Option<(ValueId, bool)> {
    let span = Span::at(function, pointer, None)?;
    let (&size, is_on_stack) = match pointee(function, span.base)? {
        Pointee::Stack { size } => (size, true),
        Pointee::Global { size, .. } => (size, false),
        _ => return None,
    };
    u64::try_from(span.offset).is_ok_and(|offset| offset < size).then_some((span.base, is_on_stack))
}

impl Memory<'_, '_> {
    /// An access through a select cannot take its null arm, since null belongs to no object. Nor can a `nonnull` operand.
    pub(super) fn avoid_null(&mut self, id: ValueId) -> bool {
        let value = &self.editor.function[id];
        let positions = match value.attributes.role {
            Role::Load => 1,
            Role::Store => 2,
            _ => value.attributes.nonnull_operands,
        };
        (0..u32::BITS - positions.leading_zeros())
            .any(|position| positions >> position & 1 == 1 && self.skip_null_arm(id, position as usize))
    }

    fn skip_null_arm(&mut self, reader: ValueId, mut position: usize) -> bool {
        let (function, mut user) = (&*self.editor.function, reader);
        let is_access = matches!(role(function, reader), Role::Load | Role::Store);
        for _ in 0..MAX_STEPS {
            let address = &function[function[user].operands()[position]];
            let is_null = |id: ValueId| {
                function[id].as_int().is_some_and(Int::is_zero) && function.forbids_null(address.ty)
            };
            match (address.op, address.operands()) {
                (Op::Select, &[_, null, other] | &[_, other, null]) if is_null(null) => {
                    let changed = self.editor.edit(Step::Memory, reader, |edit| {
                        edit.set_operand(user, position, other);
                        if user != reader {
                            edit.redefine(user);
                        }
                    });
                    return changed.is_some();
                }
                // In bounds, a GEP of null is null or poison.
                (Op::Gep, _)
                    if address.use_count() == 1 && (is_access || address.flags.contains(Flags::INBOUNDS)) =>
                {
                    (user, position) = (function[user].operands()[position], 0)
                }
                _ => break,
            }
        }
        false
    }

    /// A stack slot lies apart from every global, and from another slot unless lifetimes let the two share memory.
    pub(super) fn compare_objects(&mut self, compare: ValueId) -> bool {
        let function = &*self.editor.function;
        let (Op::Icmp(pred @ (Pred::Eq | Pred::Ne)), &[a, b]) =
            (function[compare].op, function[compare].operands())
        else {
            return false;
        };
        let Some(((a, a_on_stack), (b, b_on_stack))) =
            lasting_object(function, a).zip(lasting_object(function, b))
        else {
            return false;
        };
        let has_lifetime =
            |slot: ValueId| function.users(slot).any(|user| role(function, user) == Role::Lifetime);
        let are_apart =
            a_on_stack != b_on_stack || (a_on_stack && a != b && !has_lifetime(a) && !has_lifetime(b));
        are_apart && {
            let answer = self.editor.constant(Type::BOOL, Int::from_bool(pred == Pred::Ne));
            self.editor.replace(Step::Memory, compare, answer)
        }
    }
}
