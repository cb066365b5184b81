//! Loop phis that stay equal: they start equal, and if they are equal now they are next time too.

use smallvec::{SmallVec, smallvec};

use crate::hash::HashMap;
use crate::ir::{BlockId, Function, Op, Operands, Type, ValueId};
use crate::passes::{Editor, Step};

/// The most pairs of values that one proof assumes equal.
const MAX_PAIRS: usize = 48;
/// How many phis with the same start a phi is compared with.
const MAX_LEADERS: usize = 8;

type Pairs = SmallVec<[(ValueId, ValueId); 8]>;

pub fn merge(editor: &mut Editor, header: BlockId) {
    let phis: SmallVec<[ValueId; 8]> = editor.function.phis(header).collect();
    if phis.len() < 2 {
        return;
    }
    let mut leaders: HashMap<(Type, Operands), SmallVec<[ValueId; 2]>> = HashMap::default();
    for phi in phis {
        let function = &*editor.function;
        if function[phi].is_erased() {
            continue;
        }
        let arms = function[header].predecessors.iter().zip(function[phi].operands());
        let starts = arms.filter(|(from, _)| !editor.cfg.dominates(header, **from)).map(|(_, &arm)| arm);
        let leaders = leaders.entry((function[phi].ty, starts.collect())).or_default();
        let mut recent =
            leaders.iter().rev().take(MAX_LEADERS).filter(|&&leader| !function[leader].is_erased());
        match recent.find_map(|&leader| equal_pairs(function, leader, phi)) {
            None => leaders.push(phi),
            Some(pairs) => {
                editor.edit(Step::PhiValues, phi, |edit| {
                    // A value can be in several pairs, so flags spread until each pair agrees.
                    for _ in 0..pairs.len() {
                        pairs.iter().for_each(|&(kept, copy)| edit.share_flags(kept, copy));
                    }
                    edit.replace(phi, pairs[0].0);
                });
            }
        }
    }
}

/// Pairs of instructions, the given one first, that are equal if all the others are.
fn equal_pairs(function: &Function, first: ValueId, second: ValueId) -> Option<Pairs> {
    let (mut pairs, mut next): (Pairs, _) = (smallvec![(first, second)], 0);
    while let Some(&(a, b)) = pairs.get(next) {
        next += 1;
        let (a, b) = (&function[a], &function[b]);
        let is_alike = (a.op, a.ty, a.operands().len()) == (b.op, b.ty, b.operands().len())
            && a.op.is_pure()
            && a.op != Op::Freeze
            && (a.op != Op::Phi || a.block() == b.block());
        if !is_alike {
            return None;
        }
        let (ours, mut theirs) = (a.operands(), Operands::from_slice(b.operands()));
        let is_paired = |a, b| a == b || pairs.contains(&(a, b));
        if a.op.is_commutative() && (is_paired(ours[0], theirs[1]) || is_paired(ours[1], theirs[0])) {
            theirs.swap(0, 1);
        }
        for pair in ours.iter().copied().zip(theirs) {
            if pair.0 != pair.1 && !pairs.contains(&pair) {
                if pairs.len() == MAX_PAIRS {
                    return None;
                }
                pairs.push(pair);
            }
        }
    }
    Some(pairs)
}
