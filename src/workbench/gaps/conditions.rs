//! The conditions under which an expression is tried again: those that the analysis can confirm for a rule's guard.

use super::pool::{VARIABLES, WIDTH};
use crate::ir::{Expression, Int, Node, Op, Pred, Type};

pub fn all() -> Vec<Expression> {
    let ty = Type::int(WIDTH);
    let compare = |pred: Pred, op: Option<Op>, variables: &[usize], bound: Option<u128>| {
        let mut test = Expression::default();
        let mut operands: Vec<usize> =
            variables.iter().map(|&number| test.add(Node::Input(ty, number))).collect();
        if let Some(op) = op {
            operands = vec![test.add(Node::plain(op, ty, &operands))];
        }
        operands.extend(bound.map(|bound| test.add(Node::Constant(ty, Int::new(WIDTH, bound).into()))));
        test.add(Node::plain(Op::Icmp(pred), Type::BOOL, &operands));
        test
    };
    let mut conditions = Vec::new();
    for x in 0..VARIABLES {
        conditions.extend([Pred::Ne, Pred::Sge, Pred::Slt].map(|pred| compare(pred, None, &[x], Some(0))));
        conditions.push(compare(Pred::Eq, Some(Op::Ctpop), &[x], Some(1)));
        for y in (0..VARIABLES).filter(|&y| y != x) {
            conditions.extend(
                [Pred::Ule, Pred::Sle, Pred::Ult, Pred::Slt].map(|pred| compare(pred, None, &[x, y], None)),
            );
            conditions.extend((x < y).then(|| compare(Pred::Eq, Some(Op::And), &[x, y], Some(0))));
        }
    }
    conditions
}
