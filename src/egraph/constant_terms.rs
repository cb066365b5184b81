//! The terms of a matched rule that are made of constants alone.

use super::matcher::Assignment;
use super::shapes::Operand;
use crate::ir::evaluate::{Instruction, mask, signed};
use crate::ir::{Constant, Int, Op};
use crate::rules::{Kind, Literal, Term};

/// The value of a literal or a width.
pub fn fixed_value(term: &Term, bindings: &impl Assignment) -> Option<Operand> {
    let ty = bindings.ty(term.ty);
    let constant = match term.kind {
        Kind::Literal(literal) => Constant::Splat(literal.value(ty)),
        Kind::WidthOf(of) => Int::new(ty.width(), bindings.ty(of).width().into()).into(),
        _ => return None,
    };
    Some(Operand::Constant(ty, constant))
}

/// The value of a term of splat constants, unless it is poison or over 128 bits wide. Most guards
/// are such terms, and this spares them the general path.
pub fn plain_value(term: &Term, bindings: &impl Assignment, arm: usize) -> Option<Int> {
    plain_bits(term, bindings, arm).map(|bits| Int::new(bindings.ty(term.ty).width(), bits))
}

#[inline(always)]
pub fn plain_bits(term: &Term, bindings: &impl Assignment, arm: usize) -> Option<u128> {
    // Most terms are variables, which are not worth a call.
    let Kind::Variable(variable) = term.kind else { return computed_bits(term, bindings, arm) };
    bindings.value(variable, arm).constant()?.as_int().filter(|int| int.width() <= u128::BITS)?.to_u128()
}

fn computed_bits(term: &Term, bindings: &impl Assignment, arm: usize) -> Option<u128> {
    let ty = Some(bindings.ty(term.ty)).filter(|ty| (1..=u128::BITS).contains(&ty.width()))?;
    let operand = |position: usize| plain_bits(&term.operands[position], bindings, arm);
    let inner = || bindings.ty(term.operands[0].ty);
    let bits = match term.kind {
        Kind::Literal(Literal::Number(number)) => number as u128,
        Kind::Literal(literal) => literal.value(ty).as_int()?.to_u128()?,
        Kind::WidthOf(of) => bindings.ty(of).width().into(),
        Kind::Resize { signed: false } => operand(0)?,
        Kind::Resize { signed: true } => operand(0).map(|bits| signed(inner().width(), bits) as u128)?,
        Kind::InRange => {
            let (x, low, high, all) = (operand(0)?, operand(1)?, operand(2)?, mask(inner().width()));
            u128::from(x.wrapping_sub(low) & all <= high.wrapping_sub(low) & all)
        }
        Kind::Apply(Op::Select, _) => operand(if operand(0)? == 1 { 1 } else { 2 })?,
        Kind::Apply(op, flags) if flags.is_empty() && ty.is_int() && inner().is_int() && op.arity() <= 2 => {
            let first = operand(0)?;
            let operands = [Some(first), Some(if op.arity() == 2 { operand(1)? } else { first })];
            Instruction::plain(op, ty, inner()).run(&operands[..op.arity()])?
        }
        _ => return None,
    };
    Some(bits & mask(ty.width()))
}

/// The cast between two widths, if they differ.
pub fn resizing(from: u32, to: u32, signed: bool) -> Option<Op> {
    (from != to).then_some(if to < from {
        Op::Trunc
    } else if signed {
        Op::SExt
    } else {
        Op::ZExt
    })
}
