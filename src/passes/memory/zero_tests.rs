//! One compare for a test that neighbouring loads are all zero, or all equal to others: `(p[0] | p[1] | p[2] | p[3]) == 0`.
//!
//! The `or` has the type of one load, so no rule can merge its leaves a pair at a time. It is poison if any leaf is, so
//! the wide loads spread no poison that the old ones did not.

use super::{Memory, role};
use crate::analysis::memory::Span;
use crate::egraph::lower::leaves;
use crate::ir::{Flags, Function, Int, Op, Pred, Role, Type, ValueId};
use crate::passes::Step;

/// A constant, or a load with what it reads.
type Side = (ValueId, Option<Span>);

/// One side of the merged compare.
enum Wide {
    Load { parts: Vec<ValueId>, point: ValueId },
    Constant(Int),
}

fn place((_, span): Side) -> (bool, Option<(ValueId, i64)>) {
    (span.is_none(), span.map(|span| (span.base, span.offset)))
}

/// The two values that are equal if the leaf is zero. A load comes first.
fn sides(function: &Function, leaf: ValueId, zero: ValueId) -> Option<[Side; 2]> {
    let side = |id: ValueId| match role(function, id) {
        Role::Load if function[id].use_count() == 1 => Some((id, Some(Span::of(function, id)?))),
        _ => function[id].as_int().map(|_| (id, None)),
    };
    let mut sides = match (function[leaf].op, function[leaf].operands()) {
        (Op::Xor, &[a, b]) if function[leaf].use_count() == 1 => [side(a)?, side(b)?],
        _ => [side(leaf)?, side(zero)?],
    };
    sides.sort_by_key(|&side| place(side));
    Some(sides)
}

impl Memory<'_, '_> {
    pub(super) fn merge_zero_test(&mut self, root: ValueId) -> Option<()> {
        let function = &*self.editor.function;
        let (compare @ Op::Icmp(Pred::Eq | Pred::Ne), &[tree, zero]) =
            (function[root].op, function[root].operands())
        else {
            return None;
        };
        let is_lone_tree =
            function[tree].op == Op::Or && function[tree].use_count() == 1 && !function[tree].ty.is_vector();
        function[zero].as_int().filter(|int| int.is_zero() && is_lone_tree)?;
        let mut run: Vec<[Side; 2]> = leaves(function, tree)
            .into_iter()
            .map(|leaf| sides(function, leaf, zero))
            .collect::<Option<_>>()?;
        run.sort_by_key(|sides| place(sides[0]));
        let size = run[0][0].1?.size.filter(|&size| self.is_word(size * run.len() as u64))?;
        let sides = [self.widen(&run, 0, size)?, self.widen(&run, 1, size)?];
        self.editor.edit(Step::Memory, root, |edit| {
            let ty = Type::int(8 * size as u32 * run.len() as u32);
            let operands = sides.each_ref().map(|side| match side {
                Wide::Load { parts, point } => {
                    let (address, align) =
                        (edit[parts[0]].operands()[0], edit[parts[0]].attributes.access_align_log2);
                    edit.insert_load(*point, ty, address, align)
                }
                Wide::Constant(int) => edit.constant(ty, int.clone()),
            });
            let test = edit.insert_before(root, compare, Type::BOOL, Flags::empty(), &operands);
            edit.replace(root, test);
            run.iter().flatten().filter(|side| side.1.is_some()).for_each(|side| edit.erase(side.0));
        })
    }

    /// `None` unless the sides are all constants, or all loads that follow each other and could be made at the last.
    fn widen(&mut self, run: &[[Side; 2]], side: usize, size: u64) -> Option<Wide> {
        let (function, width) = (&*self.editor.function, 8 * size as u32);
        let (mut parts, mut number) = (Vec::new(), Int::zero(width * run.len() as u32));
        for (position, &(id, span)) in run.iter().map(|sides| &sides[side]).enumerate() {
            if span != run[0][side].1.map(|first| first.moved(position as i64 * size as i64)) {
                return None;
            }
            let place = if function.layout.big_endian { run.len() - 1 - position } else { position };
            match function[id].as_int() {
                Some(int) => number = number.or(&int.resize(number.width()).shl(width * place as u32)),
                None => parts.push(id),
            }
        }
        if parts.iter().any(|&load| function[load].block() != function[parts[0]].block()) {
            return None;
        }
        let later =
            |last: ValueId, load: ValueId| if function.comes_before(last, load) { load } else { last };
        let Some(point) = parts.iter().copied().reduce(later) else { return Some(Wide::Constant(number)) };
        let may_meet =
            parts.iter().all(|&load| load == point || self.aliases.may_sink(function, load, point));
        may_meet.then_some(Wide::Load { parts, point })
    }
}
