//! Instructions that are proved to be poison whenever they run.
//!
//! Many programs that work overflow a signed integer. To fold such code to poison is legal, gains
//! nothing and turns their output into garbage. So it is left alone and reported, except for what
//! LLVM's own passes fold.

use super::Editor;
use crate::analysis::forward;
use crate::egraph::lower::Site;
use crate::ir::{Constant, Flags, Function, Int, Lane, Op, ValueId};

/// The most remarks about one function.
const MAX_REMARKS: usize = 8;

/// Code that was left alone, and that its author should hear of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub instruction: ValueId,
    /// The rest of a sentence about it.
    pub text: &'static str,
}

pub const ALWAYS_POISON: &str =
    "is left alone, since it overflows or is otherwise poison whenever it is used";

/// Whether a region holds a product that always overflows, which then gets a remark.
pub fn holds_overflow(editor: &mut Editor, values: &[Option<ValueId>]) -> bool {
    let overflows = |&id: &ValueId| editor.facts.always_overflows(&editor.function, editor.cfg, id);
    let Some(product) = values.iter().flatten().copied().find(overflows) else { return false };
    report(editor, product, values, ALWAYS_POISON);
    true
}

/// Whether LLVM's passes also take the root of a site for poison.
pub fn is_folded_by_llvm(editor: &mut Editor, site: Site) -> bool {
    let (function, value) = (&*editor.function, &editor.function[site.root]);
    let is_poison = |&operand: &ValueId| function[operand].constant() == Some(&Constant::POISON);
    match (value.op, value.operands()) {
        (Op::Phi, arms) => arms.iter().all(is_poison),
        (Op::Select, [condition, arms @ ..]) => is_poison(condition) || arms.iter().all(is_poison),
        (Op::ExtractValue(_), &[pair]) => function[pair].operands().iter().any(is_poison),
        (_, operands) if operands.iter().any(is_poison) || is_guarded_count(function, site) => true,
        (Op::Add, &[_, second]) => {
            value.flags.contains(Flags::NUW) && function[second].as_int().is_some_and(Int::is_ones)
        }
        (op, &[first, second]) if op.is_shift() || op.is_division() => {
            let (width, lanes) = (value.ty.width(), function[second].constant().map(Constant::stored_lanes));
            let [first, second] = [first, second].map(|each| editor.facts.facts(function, editor.cfg, each));
            if op.is_division() {
                let has_zero =
                    |lanes: &[Lane]| lanes.iter().any(|lane| lane.as_int().is_none_or(Int::is_zero));
                return lanes.map_or(second.as_int().is_some_and(|int| int.is_zero()), has_zero);
            }
            let is_long = |lane: &Lane| lane.as_int().is_none_or(|int| int.saturating_u32() >= width);
            let flips_sign = || {
                let shifted = forward(op, Flags::empty(), width, &[first, second]);
                (shifted.zeros & first.ones | shifted.ones & first.zeros) >> (width - 1) != 0
            };
            lanes.map_or(second.ones >= width.into(), |lanes| lanes.iter().all(is_long))
                || (value.flags.contains(Flags::NSW) && width <= u128::BITS && flips_sign())
        }
        _ => false,
    }
}

/// An arm of a select that counts zero bits, which is poison where the select has found none set.
fn is_guarded_count(function: &Function, Site { root, only_use, .. }: Site) -> bool {
    let is_count =
        |&id: &ValueId| function[id].flags.contains(Flags::EDGE_POISON) && function[id].op != Op::Abs;
    only_use.is_some_and(|(user, _)| function[user].op == Op::Select)
        && (is_count(&root) || function[root].operands().iter().any(is_count))
}

/// Notes a remark, unless one of the values that `id` is computed from has one.
pub fn report(editor: &mut Editor, id: ValueId, sources: &[Option<ValueId>], text: &'static str) {
    let remarks = &mut editor.stats.remarks;
    if remarks.len() < MAX_REMARKS && !remarks.iter().any(|known| sources.contains(&Some(known.instruction)))
    {
        log::debug!("@{}: `{}` {text}", editor.function.name, editor.function.value_text(id));
        remarks.push(Remark { instruction: id, text });
    }
}
