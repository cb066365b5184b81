//! Which values are worth a region, judged at a glance.

use crate::egraph::lower::{Conditions, Site, lanewise_operands, may_lose_its_uses};
use crate::ir::{Function, Op, ValueId};

/// The instructions that must be at stake for a selective search.
const MIN_RICH_REMOVABLE: usize = 3;

/// Dismisses most addresses, which are the commonest instructions, without a search.
pub fn is_promising(function: &Function, id: ValueId) -> bool {
    let operands = lanewise_operands(function, id);
    let (Op::Gep, [base, steps @ ..]) = (function[id].op, operands) else { return !operands.is_empty() };
    let is_fixed = |steps: &[ValueId]| steps.iter().all(|&step| function[step].op == Op::Constant);
    let is_arithmetic = |index: ValueId| match (function[index].op, function[index].operands()) {
        (Op::ZExt | Op::SExt, &[narrow]) => {
            function[narrow].ty.is_bool() || matches!(function[narrow].op, Op::Add | Op::Sub | Op::Or)
        }
        (Op::Constant, _) => function[index].as_int().is_none_or(|int| int.is_zero()),
        (op, _) => op.is_lanewise() || (op == Op::Phi && function[index].use_count() == 1),
    };
    let joins_base = match function[*base].op {
        Op::Gep => {
            is_fixed(steps) == is_fixed(&function[*base].operands()[1..]) || function[*base].use_count() == 1
        }
        op => matches!(op, Op::Select | Op::Constant | Op::IntToPtr),
    };
    joins_base || steps.iter().any(|&step| is_arithmetic(step))
}

/// A phi gains only if its varying arms are alike, or are an operand of those that are.
pub fn is_promising_phi(function: &Function, phi: ValueId) -> bool {
    let arms = function[phi].operands().iter().copied().filter(|&arm| function[arm].op != Op::Constant);
    let is_like_the_rest = |model: ValueId| {
        let (op, operands) = (function[model].op, function[model].operands());
        op.is_lanewise() && arms.clone().all(|arm| function[arm].op == op || operands.contains(&arm))
    };
    let Some(first) = arms.clone().next() else { return true };
    is_like_the_rest(first) || arms.clone().find(|&arm| arm != first).is_some_and(is_like_the_rest)
}

/// Whether a rewrite of a value could free an operation under it, at once or in the end.
pub fn is_compound(function: &Function, id: ValueId) -> bool {
    let may_go = |&operand: &ValueId| {
        (function[operand].op == Op::Phi || !lanewise_operands(function, operand).is_empty())
            && (function[operand].use_count() == 1 || may_lose_its_uses(function, operand))
    };
    function[id].operands().iter().any(may_go)
}

/// Whether a site is among the few that find most for their time: the top of a tree of instructions
/// that would all die, or a lone test that a condition may decide.
pub fn is_rich(function: &Function, conditions: &Conditions, Site { root, only_use, .. }: Site) -> bool {
    let is_covered = |user: ValueId| function[user].op.is_lanewise() && function[user].op != Op::Gep;
    if only_use.is_none() && function[root].use_count() == 1 && function.users(root).all(is_covered) {
        return false;
    }
    match lone_instructions(function, root, MIN_RICH_REMOVABLE) {
        MIN_RICH_REMOVABLE.. => only_use.is_none(),
        1 => function[root].ty.is_bool() && conditions.are_news_about(function, root, 0),
        _ => false,
    }
}

/// Counts a value and the instructions that only it needs, down to `depth` levels.
fn lone_instructions(function: &Function, id: ValueId, depth: usize) -> usize {
    let operands =
        if function[id].op == Op::Phi { function[id].operands() } else { lanewise_operands(function, id) };
    let lone = operands.iter().filter(|&&operand| depth > 1 && function[operand].use_count() == 1);
    usize::from(!operands.is_empty())
        + lone.map(|&operand| lone_instructions(function, operand, depth - 1)).sum::<usize>()
}
