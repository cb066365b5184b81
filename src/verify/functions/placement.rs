//! Gives each global and stack slot of two versions an address.
//!
//! One placement stands for all, unless a function looks at addresses. Each object gets no more alignment than it is
//! promised, and a gap after it.

use super::memory::Allocation;
use super::pair::Pair;
use crate::analysis::memory::pointee;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Function, Int, Op, Pointee, Role, ValueId};

const GAP: u64 = 8;

pub struct Placement {
    pub allocations: Vec<Allocation>,
    /// For each version, the allocation that a value points into, and the offset.
    pub pointers: [HashMap<ValueId, (usize, i64)>; 2],
    /// Only one version seems to let some slot escape, perhaps on a path that never runs.
    pub has_doubtful_escape: bool,
}

/// Whether the address of a slot can get anywhere but into plain loads and stores.
fn escapes(function: &Function, slot: ValueId) -> bool {
    let (mut seen, mut pending) = (HashSet::default(), vec![slot]);
    while let Some(address) = pending.pop() {
        for user in function.users(address) {
            match (function[user].op, function[user].attributes.role) {
                (Op::Gep | Op::Select | Op::Phi | Op::Freeze, _) => {
                    pending.extend(seen.insert(user).then_some(user))
                }
                (Op::Icmp(_), _) | (_, Role::Load | Role::Fill | Role::Lifetime) => {}
                (_, Role::Store) if function[user].operands()[0] != address => {}
                _ => return true,
            }
        }
    }
    false
}

/// Whether the result could depend on where objects lie.
pub fn observes_addresses(function: &Function) -> bool {
    function.all_instructions().any(|id| match (function[id].op, function[id].operands()) {
        (Op::Icmp(_), &[a, b]) => function[a].ty.is_ptr() && function[b].op != Op::Constant,
        (op, _) => matches!(op, Op::PtrToInt | Op::IntToPtr),
    })
}

impl Placement {
    /// `None` if the objects do not fit the address space, are in one where null is valid, or include a new slot.
    pub fn new(pair: Pair) -> Option<Self> {
        let (mut placement, mut next) =
            (Self { allocations: Vec::new(), pointers: Default::default(), has_doubtful_escape: false }, GAP);
        let mut escaping: [HashSet<usize>; 2] = Default::default();
        let mut by_name = HashMap::<(String, u64, u8, usize), usize>::default();
        for (side, subject) in pair.into_iter().enumerate() {
            let (function, mut repeats) = (&subject.function, HashMap::<_, usize>::default());
            let ids = (0..function.value_count() as u32).map(ValueId);
            for id in ids.clone() {
                let (name, size, is_constant, contents) = match pointee(function, id) {
                    // Slots pair up by name, and those without one in order.
                    Some(&Pointee::Stack { size }) => (
                        function
                            .value_names
                            .get(&id)
                            .filter(|name| name.parse::<u32>().is_err())
                            .cloned()
                            .unwrap_or_default(),
                        size,
                        false,
                        None,
                    ),
                    Some(Pointee::Global { size, is_constant, contents }) => {
                        (subject.descriptions[id].text.clone(), *size, *is_constant, contents.clone())
                    }
                    _ => continue,
                };
                if !function.forbids_null(function[id].ty) {
                    return None;
                }
                let (align_log2, width, is_on_stack) = (
                    function[id].attributes.align_log2,
                    function[id].ty.width(),
                    function[id].is_instruction(),
                );
                let repeat = repeats
                    .entry((name.clone(), size, align_log2))
                    .and_modify(|count| *count += 1)
                    .or_default();
                let key = (name, size, align_log2, *repeat);
                if !by_name.contains_key(&key) {
                    // A slot of another size would lie elsewhere, and its address would pass for a fault.
                    if side == 1 && is_on_stack {
                        return None;
                    }
                    let alignment = 1u64.checked_shl(align_log2.into())?;
                    let start = (next.div_ceil(alignment) | 1).checked_mul(alignment)?;
                    next = start
                        .checked_add(size)?
                        .checked_add(GAP)
                        .filter(|end| end.checked_shr(width).unwrap_or(0) == 0)?;
                    by_name.insert(key.clone(), placement.allocations.len());
                    let start = Int::new(width, start.into());
                    placement.allocations.push(Allocation {
                        start,
                        size,
                        is_on_stack,
                        is_private: is_on_stack,
                        is_constant,
                        contents,
                    });
                }
                if is_on_stack && escapes(function, id) {
                    placement.allocations[by_name[&key]].is_private = false;
                    escaping[side].insert(by_name[&key]);
                }
                placement.pointers[side].insert(id, (by_name[&key], 0));
            }
            for id in ids {
                if let Some(&Pointee::Within(global, offset)) = pointee(function, id) {
                    let (allocation, _) = *placement.pointers[side].get(&global)?;
                    placement.pointers[side].insert(id, (allocation, offset));
                }
            }
        }
        placement.has_doubtful_escape = escaping[0] != escaping[1];
        Some(placement)
    }
}
