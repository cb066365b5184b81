//! Finds the selects that take over from those that an edit erased, so that their weights live on.
//!
//! Weights say how often a condition holds. They pass only to a select on that condition or, swapped,
//! on its negation. Wrong weights are worse than none.

use crate::ir::{Function, Int, Op, Profile, ValueId};

/// How many new selects each erased one is compared with.
const MAX_HEIRS: usize = 32;

/// Selects, each with a profile that holds for it.
pub fn bequests(
    function: &Function,
    erased: &[ValueId],
    added: impl Iterator<Item = ValueId>,
) -> Vec<(ValueId, Profile)> {
    let is_select = |&id: &ValueId| function[id].op == Op::Select && function[id].operands().len() == 3;
    let added: Vec<ValueId> = added.filter(is_select).take(MAX_HEIRS).collect();
    let mut bequests = Vec::new();
    for old in erased.iter().copied().filter(is_select) {
        let (profile, heir) = (function[old].notes().profile, function[old].notes().heir);
        if profile == Profile::default() {
            continue;
        }
        for new in heir.filter(is_select).into_iter().chain(added.iter().copied()) {
            let (ours, theirs) = (function[old].operands(), function[new].operands());
            // Equal selects of the same two values agree on their conditions wherever it matters.
            let is_heir_with = |arms: [ValueId; 2]| Some(new) == heir && theirs[1..] == arms;
            if ours[0] == theirs[0] || is_heir_with([ours[1], ours[2]]) {
                bequests.push((new, profile));
            } else if are_opposite(function, ours[0], theirs[0]) || is_heir_with([ours[2], ours[1]]) {
                bequests.push((new, profile.swapped()));
            }
        }
    }
    bequests
}

fn are_opposite(function: &Function, a: ValueId, b: ValueId) -> bool {
    let negates = |not: ValueId, id: ValueId| match (function[not].op, function[not].operands()) {
        (Op::Xor, &[operand, ones] | &[ones, operand]) if operand == id => {
            function[ones].as_int().is_some_and(Int::is_ones)
        }
        _ => false,
    };
    match (function[a].op, function[a].operands(), function[b].op, function[b].operands()) {
        (Op::Icmp(ours), &[x, y], Op::Icmp(theirs), operands) => {
            (theirs == ours.inverse() && operands == [x, y])
                || (theirs == ours.inverse().swapped() && operands == [y, x])
        }
        _ => negates(a, b) || negates(b, a),
    }
}
