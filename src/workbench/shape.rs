//! The value that a small function returns, as a term that is the same for equal spellings.

use crate::ir::{Function, Op, Pred, ValueId};

const NAMES: [&str; 4] = ["x", "y", "z", "w"];
/// On both sides of an argument's position, until it gets its name.
const MARK: char = '$';
/// Deeper operands are left out, which bounds the text.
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

/// The value of each function, without flags and widths, and with commutative operands in one order. Arguments
/// are named as they appear.
pub fn shapes<const N: usize>(functions: [&Function; N], detail: Detail) -> [String; N] {
    let mut seen: Vec<String> = Vec::new();
    functions.map(|function| {
        let text = returned(function).map(|id| term(function, id, detail, MAX_DEPTH)).unwrap_or_default();
        let mut rename = |(position, piece): (usize, &str)| {
            if position % 2 == 0 {
                return piece.to_owned();
            }
            let number = seen.iter().position(|known| known == piece).unwrap_or(seen.len());
            seen.extend((number == seen.len()).then(|| piece.to_owned()));
            NAMES.get(number).map_or(format!("x{number}"), |&name| name.to_owned())
        };
        text.split(MARK).enumerate().map(&mut rename).collect()
    })
}

fn term(function: &Function, id: ValueId, detail: Detail, depth: usize) -> String {
    let value = &function[id];
    match (value.op, detail) {
        (Op::Constant, Detail::Exact) => return function.operand_text(id),
        (Op::Constant, Detail::Family) => return "C".to_owned(),
        (Op::Argument, _) => {
            return format!(
                "{MARK}{}{MARK}",
                function.arguments.iter().position(|&each| each == id).unwrap_or(0)
            );
        }
        _ if depth == 0 || !value.is_instruction() => return "...".to_owned(),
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
        operands[start..].sort_by_key(|operand| {
            (operand == "C", operand.split(MARK).step_by(2).collect::<String>(), operand.clone())
        });
    }
    format!("({name} {})", operands.join(" "))
}
