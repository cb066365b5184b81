//! One compare for neighbouring loads that must all equal something, as in `p[0] == 'a' & p[1] == 'b'`.
//!
//! An `and` or `or` is poison if any of its parts is, so the wide loads spread no poison that the old ones did not.

use super::{Memory, RUN_LENGTHS, leaves, widened};
use crate::analysis::memory::Span;
use crate::ir::{Flags, Int, Op, Pred, Type, ValueId};
use crate::passes::Step;

/// One side of a compare.
#[derive(Clone)]
enum Side {
    Load(ValueId, Span),
    Constant(Int),
}

/// A leaf of the tree, and the two sides that it finds equal or not. The first is a load.
struct Equation {
    leaf: ValueId,
    sides: [Side; 2],
}

/// One side of the merged compare.
enum Wide {
    Load { parts: Vec<ValueId>, point: ValueId },
    Constant(Int),
}

impl Side {
    fn place(&self) -> Option<(ValueId, i64)> {
        if let Self::Load(_, span) = self { Some((span.base, span.offset)) } else { None }
    }
}

impl Memory<'_, '_> {
    fn side(&self, id: ValueId) -> Option<Side> {
        let function = &*self.editor.function;
        match function[id].as_int() {
            _ if function[id].ty != Type::int(function[id].ty.width()) => None,
            Some(int) => Some(Side::Constant(int.clone())),
            None if self.is_lone_load(id) => Some(Side::Load(id, Span::of(function, id)?)),
            None => None,
        }
    }

    /// Of a leaf that is `op` on two sides.
    fn equation(&self, leaf: ValueId, op: Op) -> Option<Equation> {
        let value =
            Some(&self.editor.function[leaf]).filter(|value| value.op == op && value.use_count() == 1)?;
        let mut sides = [self.side(value.operands()[0])?, self.side(value.operands()[1])?];
        sides.sort_by_key(|side| (side.place().is_none(), side.place()));
        sides[0].place().map(|_| Equation { leaf, sides })
    }

    /// An `and` of equalities, or an `or` of inequalities.
    pub(super) fn merge_compares(&mut self, root: ValueId) -> bool {
        let Some(leaves) = leaves(&self.editor.function, root) else { return false };
        let op = self.editor.function[root].op;
        let compare = Op::Icmp(if op == Op::And { Pred::Eq } else { Pred::Ne });
        let mut equations: Vec<Equation> =
            leaves.iter().filter_map(|&leaf| self.equation(leaf, compare)).collect();
        equations.sort_by_key(|equation| equation.sides[0].place());
        RUN_LENGTHS.into_iter().flat_map(|count| equations.windows(count)).any(|run| {
            let others = leaves.iter().copied().filter(|&leaf| run.iter().all(|each| each.leaf != leaf));
            self.merge_equations(root, compare, run, others.collect())
        })
    }

    /// A test for zero of an `or` of loads, or of their differences by `xor`.
    pub(super) fn merge_zero_test(&mut self, root: ValueId) -> bool {
        let function = &*self.editor.function;
        let (compare @ Op::Icmp(Pred::Eq | Pred::Ne), &[tree, bound]) =
            (function[root].op, function[root].operands())
        else {
            return false;
        };
        let is_lone_tree = function[tree].op == Op::Or && function[tree].use_count() == 1;
        let Some(zero) = function[bound].as_int().filter(|int| int.is_zero() && is_lone_tree) else {
            return false;
        };
        let equation = |leaf: ValueId| match self.side(leaf) {
            Some(load @ Side::Load(..)) => {
                Some(Equation { leaf, sides: [load, Side::Constant(zero.clone())] })
            }
            _ => self.equation(leaf, Op::Xor),
        };
        let equations = leaves(function, tree).and_then(|leaves| leaves.into_iter().map(equation).collect());
        let Some(mut equations): Option<Vec<Equation>> = equations else { return false };
        equations.sort_by_key(|equation| equation.sides[0].place());
        self.merge_equations(root, compare, &equations, Vec::new())
    }

    /// `None` unless the sides are all constants, or all loads that follow each other in memory.
    fn widen(&mut self, run: &[Equation], side: usize, size: u64) -> Option<Wide> {
        let (width, big_endian) = (8 * size as u32, self.editor.function.layout.big_endian);
        let (mut parts, mut number) = (Vec::new(), Int::zero(width * run.len() as u32));
        for (position, equation) in run.iter().enumerate() {
            match (&run[0].sides[side], &equation.sides[side]) {
                (Side::Load(_, first), &Side::Load(load, span))
                    if first.moved(position as i64 * size as i64) == span =>
                {
                    parts.push(load)
                }
                (Side::Constant(_), Side::Constant(int)) => {
                    let place = if big_endian { run.len() - 1 - position } else { position };
                    number = number.or(&int.resize(number.width()).shl(width * place as u32));
                }
                _ => return None,
            }
        }
        if parts.is_empty() {
            return Some(Wide::Constant(number));
        }
        self.meeting_point(parts.iter().copied()).map(|point| Wide::Load { parts, point })
    }

    /// Replaces the root by one compare for the run, and the root's operation on that and the others.
    fn merge_equations(
        &mut self,
        root: ValueId,
        compare: Op,
        run: &[Equation],
        others: Vec<ValueId>,
    ) -> bool {
        let Side::Load(_, Span { size: Some(size), .. }) = run[0].sides[0] else { return false };
        let bytes = size * run.len() as u64;
        let sides = self.is_word(bytes).then(|| self.widen(run, 0, size).zip(self.widen(run, 1, size)));
        let Some(sides) = sides.flatten().map(<[Wide; 2]>::from) else { return false };
        let merged = self.editor.edit(Step::Memory, root, |edit| {
            let ty = Type::int(8 * bytes as u32);
            let operands = sides.each_ref().map(|side| match side {
                Wide::Load { parts, point } => widened(edit, *point, ty, parts[0]),
                Wide::Constant(int) => edit.constant(ty, int.clone()),
            });
            let mut test = edit.insert_before(root, compare, Type::BOOL, Flags::empty(), &operands);
            for other in others {
                test = edit.insert_before(root, edit[root].op, Type::BOOL, Flags::empty(), &[test, other]);
            }
            edit.replace(root, test);
            for side in &sides {
                if let Wide::Load { parts, .. } = side {
                    parts.iter().for_each(|&load| edit.erase(load));
                }
            }
        });
        merged.is_some()
    }
}
