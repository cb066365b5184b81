//! A phi absorbs its only user if that folds away on every edge, given what the edge knows:
//! `phi(x, y) & c` is `phi(x, false)` where `c` chose between the two edges.

use smallvec::SmallVec;

use super::edges::Join;
use super::reaches;
use crate::ir::{Constant, Flags, Int, Op, Type, ValueId};
use crate::passes::identities::{absorbs, is_neutral};
use crate::passes::{Editor, Step};

#[derive(Clone)]
enum Term {
    Constant(Constant),
    Value(ValueId),
    /// Computed after the edge, so no arm can name it.
    Later,
}

impl Term {
    fn as_int(&self) -> Option<&Int> {
        match self {
            Self::Constant(constant) => constant.as_int(),
            Self::Value(_) | Self::Later => None,
        }
    }
}

pub fn absorb_user(editor: &mut Editor, join: &Join, phi: ValueId) -> bool {
    let Some((user, arms)) = folded_user(editor, join, phi) else { return false };
    let ty = editor.function[user].ty;
    let arm = |term| match term {
        Term::Constant(constant) => Some(editor.constant(ty, constant)),
        Term::Value(value) => Some(value),
        Term::Later => None,
    };
    let arms: Vec<ValueId> = arms.into_iter().filter_map(arm).collect();
    let absorbed = editor.edit(Step::PhiValues, user, |edit| {
        let merged = edit.insert_variant(phi, Op::Phi, ty, Flags::empty(), &arms);
        edit.replace(user, merged);
    });
    absorbed.is_some()
}

fn folded_user(editor: &Editor, join: &Join, phi: ValueId) -> Option<(ValueId, Vec<Term>)> {
    let function = &*editor.function;
    let user = function.users(phi).next().filter(|_| function[phi].use_count() == 1)?;
    let (op, ty) = (function[user].op, function[user].ty);
    // With a constant as the other operand the edges add nothing, and a region weighs the choice.
    let is_varying = |&operand: &ValueId| operand != phi && function[operand].constant().is_none();
    if !op.is_lanewise()
        || ty.is_vector()
        || !function[user].operands().iter().any(is_varying)
        || !editor.cfg.is_reachable(function.block_of(user))
        || !(ty == function[phi].ty || ty.is_bool() || op == Op::Select)
    {
        return None;
    }
    let on_edge = |at: usize| {
        let term = |&operand: &ValueId| {
            let is_sibling = function[operand].op == Op::Phi && function[operand].block() == Some(join.block);
            let value = if is_sibling { function[operand].operands()[at] } else { operand };
            match (join.int_after(editor, at, operand), function[value].constant()) {
                (Some(int), _) => Term::Constant(int.into()),
                // This is the phi's only read, so it may pick the value of undef.
                (_, Some(&Constant::UNDEF)) if operand == phi && function[phi].ty.is_int() => {
                    Term::Constant(Int::zero(function[phi].ty.width()).into())
                }
                (_, Some(constant)) => Term::Constant(constant.clone()),
                _ if is_sibling || reaches(editor, operand, join.block) => Term::Value(value),
                _ => Term::Later,
            }
        };
        let terms: SmallVec<[Term; 3]> = function[user].operands().iter().map(term).collect();
        simplify(op, ty, &terms).filter(|term| !matches!(term, Term::Later))
    };
    Some((user, (0..join.edges.len()).map(on_edge).collect::<Option<_>>()?))
}

/// A term that refines the operation, whatever its flags.
fn simplify(op: Op, ty: Type, terms: &[Term]) -> Option<Term> {
    match (op, terms) {
        (Op::Select, [condition, then, otherwise]) => {
            Some(if condition.as_int()?.is_one() { then } else { otherwise }.clone())
        }
        (Op::Gep, [base, index, _]) => index.as_int()?.is_zero().then(|| base.clone()),
        (_, [Term::Constant(a), Term::Constant(b)]) => {
            Constant::fold(op, Flags::empty(), ty, &[a, b]).map(Term::Constant)
        }
        (_, [_, _]) => (0..2).find_map(|kept| {
            let is_result = terms[kept].as_int().is_some_and(|int| absorbs(op, kept, int))
                || terms[1 - kept].as_int().is_some_and(|int| is_neutral(op, 1 - kept, int));
            is_result.then(|| terms[kept].clone())
        }),
        _ => None,
    }
}
