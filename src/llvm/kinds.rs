//! Which LLVM opcode or intrinsic each operation is.

use std::sync::LazyLock;

use llvm_sys::LLVMIntPredicate;

use super::ffi;
use crate::hash::HashMap;
use crate::ir::{Op, Pred};

/// In the order of LLVM's numbers.
const PREDICATES: [Pred; 10] = {
    use Pred::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
};
const FIRST_PREDICATE: u32 = LLVMIntPredicate::LLVMIntEQ as u32;

fn llvm_name(op: Op) -> String {
    match op {
        Op::Icmp(_) => "icmp".to_owned(),
        Op::Gep => "getelementptr".to_owned(),
        _ if (Op::UMin..Op::ExtractValue(0)).contains(&op) || op == Op::Assume => format!("llvm.{op}"),
        _ => op.to_string(),
    }
}

struct Kinds {
    ops: HashMap<u32, Op>,
    kinds: HashMap<Op, u32>,
}

static KINDS: LazyLock<Kinds> = LazyLock::new(|| {
    use Op::*;
    let lanewise = Op::LANEWISE.into_iter().map(|(_, op)| op.as_instruction());
    let others = [ExtractValue(0), ExtractValue(1), Phi, Freeze, BitCast, ExtractElement, InsertElement];
    let with_kind = |op: Op| {
        let name = llvm_name(op);
        // SAFETY: the pointer and length are those of `name`.
        (op, unsafe { ffi::eqopt_kind_named(name.as_ptr(), name.len()) })
    };
    let all = lanewise.chain(others).chain([Shuffle, Assume, Branch, Switch, Return]);
    let kinds: HashMap<Op, u32> = all.map(with_kind).collect();
    Kinds { ops: kinds.iter().map(|(&op, &kind)| (kind, op)).collect(), kinds }
});

pub fn op_of(inspection: &ffi::Inspection) -> Op {
    match KINDS.ops.get(&inspection.kind) {
        Some(Op::Icmp(_)) => Op::Icmp(PREDICATES[(inspection.detail - FIRST_PREDICATE) as usize]),
        Some(Op::ExtractValue(_)) => Op::ExtractValue(inspection.detail as u8),
        Some(&op) => op,
        None => Op::Opaque,
    }
}

/// `None` for an operation that no LLVM instruction performs.
pub fn kind_of(op: Op) -> Option<u32> {
    KINDS.kinds.get(&op).copied()
}

/// The predicate of a compare or the field of an `extractvalue`, as LLVM numbers it.
pub fn detail_of(op: Op) -> u32 {
    match op {
        Op::Icmp(pred) => {
            FIRST_PREDICATE + PREDICATES.iter().take_while(|&&each| each != pred).count() as u32
        }
        Op::ExtractValue(field) => field.into(),
        _ => 0,
    }
}
