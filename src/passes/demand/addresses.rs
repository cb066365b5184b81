//! Where only a pointer's address is read, a round trip through an integer changes nothing.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Function, Op, ValueId};
use crate::passes::{Editor, Step};

/// The most phis and selects that a pointer is followed through.
const MAX_CARRIERS: usize = 16;

pub fn run(editor: &mut Editor, casts: &[ValueId]) {
    for &trip in casts {
        for user in editor.function.users(trip).collect::<Vec<_>>() {
            let function = &*editor.function;
            let Some(pointer) = origin(function, trip).filter(|_| !function[user].is_erased()) else {
                continue;
            };
            let old = function[user].operands();
            let new: Vec<ValueId> =
                old.iter().map(|&each| if each == trip { pointer } else { each }).collect();
            if new != old && reads_only_address(function, user) {
                editor.edit(Step::Demand, user, |edit| edit.set_operands(user, &new));
            }
        }
    }
}

/// The `x` of an `inttoptr(ptrtoint x)` that keeps every bit of the address.
fn origin(function: &Function, id: ValueId) -> Option<ValueId> {
    let (Op::IntToPtr, &[integer]) = (function[id].op, function[id].operands()) else { return None };
    let (Op::PtrToInt, &[pointer]) = (function[integer].op, function[integer].operands()) else {
        return None;
    };
    let ty = function[id].ty;
    (function[pointer].ty == ty && function[integer].ty.width() >= ty.width()).then_some(pointer)
}

fn reads_only_address(function: &Function, user: ValueId) -> bool {
    let is_reader = |id: ValueId| matches!(function[id].op, Op::PtrToInt | Op::Icmp(_));
    let (mut carriers, mut next): (SmallVec<[ValueId; MAX_CARRIERS]>, _) = (smallvec![user], 0);
    while let Some(&carrier) = carriers.get(next).filter(|_| !is_reader(user)) {
        next += 1;
        if !matches!(function[carrier].op, Op::Phi | Op::Select) {
            return false;
        }
        for user in function.users(carrier).filter(|&user| !is_reader(user)) {
            if carriers.len() == MAX_CARRIERS {
                return false;
            } else if !carriers.contains(&user) {
                carriers.push(user);
            }
        }
    }
    true
}
