//! The value that a small function returns, as a term that is the same for equal spellings.

use crate::ir::{Function, Op, Pred, ValueId};

/// Deeper operands count as variables, which bounds the text.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Constants and predicates as they are.
    Exact,
    /// Any constant is `C`, any extension `ext`, and a predicate only an equality or an order.
    Family,
}

pub fn returned(function: &Function) -> Option<ValueId> {
    let exit = function.all_instructions().find(|&id| function[id].op == Op::Return)?;
    function[exit].operands().first().copied()
}

/// Without flags and widths, and with commutative operands in one order.
pub fn shape(function: &Function, detail: Detail) -> String {
    returned(function).map(|id| term(function, id, detail, MAX_DEPTH)).unwrap_or_default()
}

fn term(function: &Function, id: ValueId, detail: Detail, depth: usize) -> String {
    let value = &function[id];
    match (value.op, detail) {
        (Op::Constant, Detail::Exact) => return function.operand_text(id),
        (Op::Constant, Detail::Family) => return "C".to_owned(),
        _ if depth == 0 || !value.is_instruction() => return "x".to_owned(),
        _ => {}
    }
    let mut operands: Vec<String> =
        value.operands().iter().map(|&each| term(function, each, detail, depth - 1)).collect();
    let (name, sorted_from) = match (value.op, detail) {
        (Op::Icmp(pred), Detail::Family) => {
            (if pred.is_equality() { "eq" } else { "cmp" }.to_owned(), Some(0))
        }
        (Op::ZExt | Op::SExt, Detail::Family) => ("ext".to_owned(), None),
        (Op::Select, Detail::Family) => ("select".to_owned(), Some(1)),
        (Op::Icmp(pred), _) if pred.is_greater() => {
            operands.reverse();
            (Op::Icmp(Pred::swapped(pred)).to_string(), None)
        }
        (op, _) => (op.to_string(), op.is_commutative().then_some(0)),
    };
    if let Some(start) = sorted_from {
        operands[start..].sort_by_key(|operand| (operand == "C", operand.clone()));
    }
    format!("({name} {})", operands.join(" "))
}
