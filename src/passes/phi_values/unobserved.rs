//! Arms that no user sees, because every use sits behind a test that fails after that edge.
//! They become poison, which needs no instruction and no register.

use smallvec::SmallVec;

use super::edges::{Join, Tests, test_of_edge, tests_between};
use crate::ir::{Constant, Int, Op, ValueId};
use crate::passes::{Editor, Step};

const MAX_USES: u32 = 8;

pub fn clear_arms(editor: &mut Editor, join: &Join, phi: ValueId) -> bool {
    let Some(uses) = guarded_uses(editor, join, phi) else { return false };
    let function = &*editor.function;
    let fails = |at, (tested, int): &(ValueId, Int)| {
        join.int_after(editor, at, *tested).is_some_and(|actual| actual != *int)
    };
    let is_unseen = |&at: &usize| {
        function[function[phi].operands()[at]].constant() != Some(&Constant::POISON)
            && uses.iter().all(|tests| tests.iter().any(|test| fails(at, test)))
    };
    // Two edges from one block know the same, so their arms stay equal.
    let unseen: SmallVec<[usize; 4]> = (0..join.edges.len()).filter(is_unseen).collect();
    if unseen.is_empty() {
        return false;
    }
    let poison = editor.constant(function[phi].ty, Constant::POISON);
    let cleared = editor.edit(Step::PhiValues, phi, |edit| {
        unseen.into_iter().for_each(|at| edit.set_operand(phi, at, poison));
        edit.redefine(phi);
    });
    cleared.is_some()
}

/// For each use, the tests that it waits for. `None` if some use waits for none.
fn guarded_uses(editor: &Editor, join: &Join, phi: ValueId) -> Option<Vec<Tests>> {
    let function = &*editor.function;
    if !(1..=MAX_USES).contains(&function[phi].use_count()) {
        return None;
    }
    let mut uses = Vec::new();
    for user in function.users(phi) {
        let (value, mut tests) = (&function[user], Tests::new());
        for position in (0..value.operands().len()).filter(|&position| value.operands()[position] == phi) {
            let mut block = function.block_of(user);
            if value.op == Op::Phi {
                let from = function[block].predecessors[position];
                tests.extend(test_of_edge(function, from, block));
                block = from;
            } else if value.op == Op::Select && position != 0 {
                tests.push((value.operands()[0], Int::from_bool(position == 1)));
            }
            tests_between(editor, join.block, block, &mut tests);
            // A test of the phi itself is a use that comes first.
            if tests.is_empty() {
                return None;
            }
            uses.push(std::mem::take(&mut tests));
        }
    }
    Some(uses)
}
