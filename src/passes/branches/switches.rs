//! A switch on a function of a value switches on that value, with its cases mapped back.

use crate::ir::{BlockId, Constant, Flags, Function, Int, Op, Pred, Type, ValueId};
use crate::passes::{Editor, Step};

/// Removes one operation from the condition of the block's switch, if it has one.
pub fn look_through(editor: &mut Editor, block: BlockId) -> bool {
    let switch = editor.function.terminator(block);
    if editor.function[switch].op != Op::Switch {
        return false;
    }
    let Some((source, cases)) =
        through_injection(&editor.function, switch).or_else(|| through_clamp(editor, block))
    else {
        return false;
    };
    let ty = editor.function[source].ty;
    let operands: Vec<ValueId> =
        std::iter::once(source).chain(cases.into_iter().map(|case| editor.constant(ty, case))).collect();
    // Each case keeps its place, and so its weight.
    editor.edit(Step::Branches, switch, |edit| edit.set_operands(switch, &operands)).is_some()
}

fn cases(function: &Function, switch: ValueId) -> impl Iterator<Item = &Int> {
    function[switch].operands()[1..].iter().filter_map(|&case| function[case].as_int())
}

/// The condition maps different values to different values, or to poison. Each case needs a value
/// that maps to it, since its edge must stay.
fn through_injection(function: &Function, switch: ValueId) -> Option<(ValueId, Vec<Int>)> {
    let condition = &function[function[switch].operands()[0]];
    let (op, flags) = (condition.op, condition.flags);
    let (source, constant) = match *condition.operands() {
        _ if !op.is_lanewise() => return None,
        [source] => (source, None),
        [source, again, amount] if source == again => (source, Some(function[amount].as_int()?)),
        [source, constant] if function[constant].as_int().is_some() => (source, function[constant].as_int()),
        [constant, source] if op.is_commutative() || op == Op::Sub => {
            (source, Some(function[constant].as_int()?))
        }
        _ => return None,
    };
    let (width, is_first) = (function[source].ty.width(), source == condition.operands()[0]);
    let is_unsigned = flags.contains(Flags::NUW);
    let is_lossless = is_unsigned || flags.contains(Flags::NSW);
    let amount = constant.map(Int::saturating_u32).filter(|&amount| amount < width);
    let only_if = |holds: bool, int: Int| holds.then_some(int);
    let undo = |case: &Int| match op {
        Op::ZExt => only_if(case.resize(width).resize(case.width()) == *case, case.resize(width)),
        Op::SExt => only_if(case.resize(width).sext(case.width()) == *case, case.resize(width)),
        Op::Trunc if is_lossless => Some(if is_unsigned { case.resize(width) } else { case.sext(width) }),
        Op::Add => Some(case.sub(constant?)),
        Op::Sub => Some(if is_first { case.add(constant?) } else { constant?.sub(case) }),
        // This can scatter dense cases, which only a saved instruction makes up for.
        Op::Xor if condition.use_count() == 1 => Some(case.xor(constant?)),
        Op::Fshl | Op::Fshr if condition.use_count() == 1 => {
            let left = if op == Op::Fshl { width - amount? } else { amount? };
            Some(case.shl(left).or(&case.lshr(width - left)))
        }
        Op::Bswap if condition.use_count() == 1 => Some(case.reverse(8)),
        Op::Shl if is_lossless => {
            let undone = if is_unsigned { case.lshr(amount?) } else { case.ashr(amount?) };
            only_if(undone.shl(amount?) == *case, undone)
        }
        _ => None,
    };
    let cases = cases(function, switch).map(undo).collect::<Option<Vec<Int>>>()?;
    (!cases.is_empty()).then_some((source, cases))
}

/// The condition is `x` where a test of `x` passes and otherwise a constant that takes the default,
/// as every `x` that fails the test would.
fn through_clamp(editor: &mut Editor, block: BlockId) -> Option<(ValueId, Vec<Int>)> {
    let (function, switch) = (&*editor.function, editor.function.terminator(block));
    let condition = &function[function[switch].operands()[0]];
    let (source, passes, bound, fallback) = match (condition.op, condition.operands()) {
        (Op::UMin, &[source, bound]) => (source, Pred::Ule, bound, bound),
        (Op::UMax, &[source, bound]) => (source, Pred::Uge, bound, bound),
        (Op::SMin, &[source, bound]) => (source, Pred::Sle, bound, bound),
        (Op::SMax, &[source, bound]) => (source, Pred::Sge, bound, bound),
        (Op::Select, &[test, then, otherwise]) => match (function[test].op, function[test].operands()) {
            (Op::Icmp(pred), &[source, bound]) if source == then => (source, pred, bound, otherwise),
            (Op::Icmp(pred), &[source, bound]) if source == otherwise => {
                (source, pred.inverse(), bound, then)
            }
            _ => return None,
        },
        _ => return None,
    };
    let (bound, fallback) = (function[bound].constant()?, function[fallback].as_int()?);
    let successors = &function[block].successors;
    let mut special =
        cases(function, switch).zip(&successors[1..]).filter(|(_, target)| **target != successors[0]);
    let is_unaffected = |case: &Int| {
        let passed =
            Constant::fold(Op::Icmp(passes), Flags::empty(), Type::BOOL, &[&case.clone().into(), bound]);
        case != fallback && passed == Some(Int::from_bool(true).into())
    };
    // An undef that always fails the test is harmless until a switch reads it.
    (special.all(|(case, _)| is_unaffected(case))
        && editor.facts.is_never_undef(function, editor.cfg, source))
    .then(|| (source, cases(function, switch).cloned().collect()))
}
