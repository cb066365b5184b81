//! Terms as SMT-LIB text, and models back from it. Names are numbers, so no user's text reaches the solver.

use super::term::{Model, Node, Term, Terms};
use crate::ir::semantics::Algebra;
use crate::ir::{Int, Op, Pred};

/// Declares the free variables, and asserts that `goal` holds for all values of the `universal` ones.
pub fn assertion(terms: &Terms, goal: Term, free: &[Term], universal: &[Term]) -> String {
    let printer = Printer(terms);
    let mut text: String =
        free.iter().map(|&each| format!("(declare-const {})\n", printer.typed(each))).collect();
    text += "(assert ";
    let mut open = 1;
    if !universal.is_empty() {
        let bound: String = universal.iter().map(|&each| format!("({})", printer.typed(each))).collect();
        text += &format!("(forall ({bound})\n");
        open += 1;
    }
    for term in terms.cone(&[goal]) {
        if let Some(definition) = printer.definition(term) {
            text += &format!("(let (({} {definition}))\n", name(term));
            open += 1;
        }
    }
    text + &name(goal) + &")".repeat(open) + "\n"
}

pub fn model_request(variables: &[Term]) -> String {
    format!("(get-value ({}))\n", variables.iter().map(|&each| name(each)).collect::<Vec<_>>().join(" "))
}

/// Reads the reply to [`model_request`].
pub fn parse_model(terms: &Terms, variables: &[Term], reply: &str) -> Option<Model> {
    let mut tokens =
        reply.split(|c: char| c.is_whitespace() || c == '(' || c == ')').filter(|t| !t.is_empty());
    let read = |&variable: &Term| {
        tokens.next().filter(|&token| token == name(variable))?;
        Some((variable, parse_value(tokens.next()?, terms.width(&variable))?))
    };
    variables.iter().map(read).collect()
}

fn parse_value(token: &str, width: u32) -> Option<Int> {
    let (digits, digit_bits) = match token {
        "true" => ("1", 1),
        "false" => ("0", 1),
        _ => {
            token.strip_prefix("#b").map(|digits| (digits, 1)).or(token.strip_prefix("#x").map(|d| (d, 4)))?
        }
    };
    digits.chars().try_fold(Int::zero(width), |value, digit| {
        Some(value.shl(digit_bits).or(&Int::new(width, digit.to_digit(1 << digit_bits)?.into())))
    })
}

fn name(term: Term) -> String {
    format!("t{}", term.0)
}

/// Terms of one bit have the sort `Bool`, which the solver handles best.
struct Printer<'a>(&'a Terms);

impl Printer<'_> {
    fn typed(&self, variable: Term) -> String {
        match self.0.width(&variable) {
            1 => format!("{} Bool", name(variable)),
            width => format!("{} (_ BitVec {width})", name(variable)),
        }
    }

    fn vector(&self, term: Term) -> String {
        if self.0.width(&term) == 1 { format!("(ite {} #b1 #b0)", name(term)) } else { name(term) }
    }

    /// `None` for a variable.
    fn definition(&self, term: Term) -> Option<String> {
        let width = self.0.width(&term);
        let vector = match *self.0.node(term) {
            Node::Variable { .. } => return None,
            Node::Choose(c, a, b) => return Some(format!("(ite {} {} {})", name(c), name(a), name(b))),
            Node::Compare(Pred::Eq, a, b) => return Some(format!("(= {} {})", name(a), name(b))),
            Node::Compare(pred, a, b) => {
                return Some(format!("(bv{} {} {})", Op::Icmp(pred), self.vector(a), self.vector(b)));
            }
            Node::Binary(op, a, b) if width == 1 && op.is_bitwise() => {
                return Some(format!("({op} {} {})", name(a), name(b)));
            }
            Node::Constant(ref int) => format!("(_ bv{} {width})", int.resize(width + 1)),
            Node::Binary(op, a, b) => format!("(bv{op} {} {})", self.vector(a), self.vector(b)),
            Node::Unary(op, a) => unary(op, &self.vector(a), width),
            Node::Resize { of, signed } => match width.checked_sub(self.0.width(&of)) {
                Some(more) => {
                    format!(
                        "((_ {}_extend {more}) {})",
                        if signed { "sign" } else { "zero" },
                        self.vector(of)
                    )
                }
                None => format!("((_ extract {} 0) {})", width - 1, name(of)),
            },
        };
        Some(if width == 1 { format!("(= #b1 {vector})") } else { vector })
    }
}

fn unary(op: Op, a: &str, width: u32) -> String {
    let slice = |low: u32, bits: u32| format!("((_ extract {} {low}) {a})", low + bits - 1);
    let join = |function: &str, parts: Vec<String>| match parts.len() {
        1 => parts.concat(),
        _ => format!("({function} {})", parts.join(" ")),
    };
    match op {
        Op::BitReverse => join("concat", (0..width).map(|bit| slice(bit, 1)).collect()),
        Op::Bswap => join("concat", (0..width / 8).map(|byte| slice(byte * 8, 8)).collect()),
        Op::Ctpop => {
            let digits = width.ilog2() + 1;
            let bits = (0..width).map(|bit| format!("((_ zero_extend {}) {})", digits - 1, slice(bit, 1)));
            format!("((_ zero_extend {}) {})", width - digits, join("bvadd", bits.collect()))
        }
        _ => {
            let test = |count: u32| {
                let bit = if op == Op::Ctlz { width - 1 - count } else { count };
                format!("(ite (= #b1 {}) (_ bv{count} {width}) ", slice(bit, 1))
            };
            format!(
                "{}(_ bv{width} {width}){}",
                (0..width).map(test).collect::<String>(),
                ")".repeat(width as usize)
            )
        }
    }
}
