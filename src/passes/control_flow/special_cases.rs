//! A branch that spares one value a computation goes, if the computation gives the same for that value.
//!
//! `x == 0 ? 0 : x * 7 + x` is the example. The computation is run on the constant with its flags, so it is neither
//! poison nor undefined there.

use smallvec::SmallVec;

use super::diamonds::way;
use super::{arm, open_condition};
use crate::hash::HashMap;
use crate::ir::{BlockId, Constant, Flags, Int, Op, Pred, Type, ValueId};
use crate::passes::{Editor, Step};

/// The special value then pays for the computation too, which may weigh as much as six additions.
const MAX_WEIGHT: u32 = 48;
const MAX_EDGES: usize = 64;

pub fn remove(editor: &mut Editor, block: BlockId) -> Option<()> {
    let function = &*editor.function;
    let test = &function[open_condition(function, block)?];
    let (Op::Icmp(pred @ (Pred::Eq | Pred::Ne)), &[tested, special]) = (test.op, test.operands()) else {
        return None;
    };
    let special = function[special].as_int().filter(|_| function[tested].ty.is_int())?;
    let usual_side = usize::from(pred == Pred::Eq);
    let [(usual, join, work), (shortcut, other_join, _)] =
        [usual_side, 1 - usual_side].map(|side| way(function, block, function[block].successors[side]));
    if join != other_join
        || function[join].predecessors.len() > MAX_EDGES
        || work.iter().map(|&id| function[id].op.row().weight).sum::<u32>() > MAX_WEIGHT
    {
        return None;
    }
    let mut known = HashMap::from_iter([(tested, Constant::from(special.clone()))]);
    let value_of =
        |known: &HashMap<ValueId, Constant>, id: ValueId| known.get(&id).or(function[id].constant()).cloned();
    for &id in &work {
        let value = Some(&function[id]).filter(|value| !value.flags.contains(Flags::ANNOTATED))?;
        let operands: SmallVec<[Constant; 3]> =
            value.operands().iter().map(|&operand| value_of(&known, operand)).collect::<Option<_>>()?;
        let result = Constant::fold(value.op, value.flags, value.ty, &operands.iter().collect::<Vec<_>>());
        known.insert(id, result.filter(Constant::is_well_defined)?);
    }
    let arms = [arm(function, usual, join)?, arm(function, shortcut, join)?];
    let agrees = |phi: ValueId| {
        let [computed, spared] = arms.map(|arm| function[phi].operands()[arm]);
        computed == spared
            || value_of(&known, computed).is_some_and(|value| Some(value) == value_of(&known, spared))
    };
    if !function.phis(join).all(agrees) {
        return None;
    }
    let branch = function.terminator(block);
    editor.edit(Step::ControlFlow, branch, |edit| {
        let taken = edit.constant(Type::BOOL, Int::from_bool(usual_side == 0));
        edit.set_operand(branch, 0, taken);
    })
}
