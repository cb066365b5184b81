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

struct Kinds {
    ops: HashMap<u32, Op>,
    kinds: HashMap<Op, u32>,
}

static KINDS: LazyLock<Kinds> = LazyLock::new(|| {
    let with_kind = |op: Op| {
        let name = op.llvm_name()?;
        // SAFETY: the pointer and length are those of `name`.
        Some((op, unsafe { ffi::eqopt_kind_named(name.as_ptr(), name.len()) }))
    };
    let kinds: HashMap<Op, u32> = Op::all().filter_map(with_kind).collect();
    Kinds { ops: kinds.iter().map(|(&op, &kind)| (kind, op)).collect(), kinds }
});

pub fn op_of(inspection: &ffi::Inspection) -> Op {
    match KINDS.ops.get(&inspection.kind) {
        Some(Op::Icmp(_)) => Op::Icmp(PREDICATES[(inspection.detail - FIRST_PREDICATE) as usize]),
        Some(Op::ExtractValue(_)) => Op::ExtractValue(inspection.detail as u8),
        Some(&op) => op.with_parameter(inspection.detail),
        None => Op::Opaque,
    }
}

/// `None` for an operation that no LLVM instruction performs.
pub fn kind_of(op: Op) -> Option<u32> {
    KINDS.kinds.get(&op.generic()).copied()
}

/// The predicate of a compare, the mask of a class test or the field of an `extractvalue`, as LLVM numbers it.
pub fn detail_of(op: Op) -> u32 {
    match op {
        Op::Icmp(pred) => {
            FIRST_PREDICATE + PREDICATES.iter().take_while(|&&each| each != pred).count() as u32
        }
        Op::ExtractValue(field) => field.into(),
        _ => op.parameter().map_or(0, |parameter| parameter.saturating_u32()),
    }
}
