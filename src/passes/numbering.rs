//! Value numbering: an instruction that repeats a dominating one, or folds at a glance, goes.

use crate::passes::worklist::News;
use std::collections::hash_map::Entry;

use smallvec::SmallVec;

use super::{Editor, Step};
use crate::hash::HashMap;
use crate::ir::{BlockId, Constant, Flags, Function, Int, Op, Operands, Type, ValueId};

/// Offsets below this add up without wrapping in any pointer of at least `MIN_POINTER_BITS` bits.
const MAX_FIELD_OFFSET: u128 = 1 << 31;
const MIN_POINTER_BITS: u32 = 32;

/// Instructions of one shape compute the same value, flags aside.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    op: Op,
    ty: Type,
    operands: Operands,
    /// A phi's block, or the offset of a GEP whose steps are all constant.
    detail: u32,
}

impl Shape {
    /// For anything but a phi.
    pub fn new(mut op: Op, ty: Type, operands: &[ValueId]) -> Self {
        let mut operands = Operands::from_slice(operands);
        if let Some(swapped) = op.swapped().filter(|_| operands[0] > operands[1]) {
            operands.swap(0, 1);
            op = swapped;
        }
        Self { op, ty, operands, detail: 0 }
    }

    /// `None` for what equals no other instruction: side effects, and freezes, which need not agree.
    pub fn of(function: &Function, id: ValueId) -> Option<Self> {
        let value = &function[id];
        let (op, ty, operands) = (value.op, value.ty, value.operands());
        if !op.is_pure() || op == Op::Freeze {
            return None;
        }
        Some(match field_offset(function, id) {
            Some(offset) => Self { detail: offset, ..Self::new(op, ty, &operands[..1]) },
            None if op == Op::Phi => Self { detail: function.block_of(id).0, ..Self::new(op, ty, operands) },
            None => Self::new(op, ty, operands),
        })
    }
}

/// The offset of a GEP that only steps forward by small constants. Its flags then mean the same
/// however the steps are cut.
pub fn field_offset(function: &Function, id: ValueId) -> Option<u32> {
    let value = &function[id];
    if value.op != Op::Gep || value.ty.width() < MIN_POINTER_BITS {
        return None;
    }
    let small = |id: ValueId| {
        let int = function[id].as_int().filter(|int| !int.is_negative());
        int.and_then(Int::to_u128).filter(|&number| number < MAX_FIELD_OFFSET)
    };
    let steps = value.operands()[1..].chunks(2);
    let total: u128 = steps.map(|step| Some(small(step[0])? * small(step[1])?)).sum::<Option<_>>()?;
    (total < MAX_FIELD_OFFSET).then_some(total as u32)
}

pub fn run(editor: &mut Editor, news: &News) {
    let mut leaders = HashMap::with_capacity_and_hasher(news.instructions.len() / 2, Default::default());
    for &id in &news.instructions {
        if let Some(block) = editor.function[id].block().filter(|_| editor.function[id].op.is_pure()) {
            number(editor, &mut leaders, block, id);
        }
    }
}

fn number(editor: &mut Editor, leaders: &mut HashMap<Shape, ValueId>, block: BlockId, id: ValueId) {
    if let Some(simpler) = folded(editor, id) {
        editor.replace(Step::Numbering, id, simpler);
        return;
    }
    let Some(shape) = Shape::of(&editor.function, id) else { return };
    let mut entry = match leaders.entry(shape) {
        Entry::Occupied(entry) => entry,
        Entry::Vacant(entry) => {
            entry.insert(id);
            return;
        }
    };
    let leader = *entry.get();
    // The walk never returns to a subtree, so a leader that does not dominate this block is done with.
    if !editor.function[leader].block().is_some_and(|home| editor.cfg.dominates(home, block)) {
        entry.insert(id);
    } else {
        editor.edit(Step::Numbering, id, |edit| edit.merge(leader, id));
    }
}

/// The base of a GEP without steps, or the result of an operation on constants. That wraps whatever the
/// flags say, as it does in LLVM, where poison would be legal and would break programs that overflow.
fn folded(editor: &mut Editor, id: ValueId) -> Option<ValueId> {
    let (function, value) = (&*editor.function, &editor.function[id]);
    match (value.op, value.operands()) {
        (Op::Gep, &[base]) => Some(base),
        (op, operands) if op.is_lanewise() => {
            let constants: SmallVec<[&Constant; 3]> =
                operands.iter().map(|&operand| function[operand].constant()).collect::<Option<_>>()?;
            let (ty, result) = (value.ty, Constant::fold_choosing(op, Flags::empty(), value.ty, &constants)?);
            drop(constants);
            Some(editor.constant(ty, result))
        }
        _ => None,
    }
}
