//! A bit-vector formula as SMT-LIB assertions over the integers.
//!
//! Each term has a signed and an unsigned reading, and wraps where its bounds allow it to. Bitwise
//! operations and counts are only bounded, and so is the power of two that a shift multiplies by. Every
//! solution of the formula is therefore a solution here, and "unsat" is a proof.

use num_bigint::{BigInt, BigUint};

use super::lemmas::Lemmas;
use super::term::{Model, Node, Term, Terms};
use crate::hash::HashMap;
use crate::ir::semantics::Algebra;
use crate::ir::{Int, Op, Pred};

/// An integer expression, with inclusive bounds.
#[derive(Clone)]
struct Number {
    text: String,
    low: BigInt,
    high: BigInt,
}

fn numeral(value: &BigInt) -> String {
    if *value < BigInt::ZERO { format!("(- {})", -value) } else { value.to_string() }
}

fn constant(value: BigInt) -> Number {
    Number { text: numeral(&value), low: value.clone(), high: value }
}

fn power_of_two(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

fn limits(width: u32, signed: bool) -> (BigInt, BigInt) {
    let low = if signed { -power_of_two(width - 1) } else { BigInt::ZERO };
    (low.clone(), low + power_of_two(width) - 1)
}

fn within(text: &str, (low, high): &(BigInt, BigInt)) -> String {
    format!("(and (<= {} {text}) (<= {text} {}))", numeral(low), numeral(high))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rounding {
    Down,
    TowardZero,
}

struct Encoder<'a> {
    terms: &'a Terms,
    /// The reading of variables and equalities: that of most operations in the formula.
    prefers_signed: bool,
    output: String,
    lemmas: Lemmas,
    /// The amount, the factor and the width of each shift so far.
    powers: Vec<(String, String, u32)>,
    /// By their definitions, so that a wide product and the narrow one are the same to the solver.
    names: HashMap<String, String>,
    numbers: HashMap<(Term, bool), Number>,
    truths: HashMap<Term, String>,
}

pub struct Encoding {
    pub assertions: String,
    pub lemmas: Lemmas,
    /// Each variable, with the name of its unsigned value.
    variables: Vec<(Term, String)>,
}

impl Encoding {
    /// The depth of `goal` is bounded by the rule language.
    pub fn new(terms: &Terms, goal: Term) -> Self {
        let vote = |term: Term| match *terms.node(term) {
            Node::Binary(Op::SDiv | Op::SRem | Op::AShr, ..) | Node::Resize { signed: true, .. } => 2,
            Node::Binary(Op::UDiv | Op::URem | Op::LShr, ..) => -2,
            Node::Resize { of, .. } if terms.width(&of) < terms.width(&term) => -2,
            Node::Compare(Pred::Slt, ..) => 1,
            Node::Compare(Pred::Ult, ..) => -1,
            _ => 0,
        };
        let mut encoder = Encoder {
            terms,
            prefers_signed: terms.cone(&[goal]).into_iter().map(vote).sum::<i64>() > 0,
            output: String::new(),
            lemmas: Lemmas::default(),
            powers: Vec::new(),
            names: HashMap::default(),
            numbers: HashMap::default(),
            truths: HashMap::default(),
        };
        let name = encoder.truth(goal);
        encoder.assert(&name);
        let variables = terms.variables(&[goal]).into_iter();
        let variables = variables.map(|variable| (variable, encoder.number(variable, false).text)).collect();
        Self { assertions: encoder.output, lemmas: encoder.lemmas, variables }
    }

    pub fn model_request(&self) -> String {
        self.variables.iter().map(|(_, name)| format!("(eval {name} :completion true)\n")).collect()
    }

    /// The model meets the assertions, and so may or may not meet the formula.
    pub fn parse_model(&self, terms: &Terms, reply: &str) -> Option<Model> {
        let mut values = reply.lines();
        let read = |&(variable, _): &(Term, String)| {
            let value: BigUint = values.next()?.trim().parse().ok()?;
            Some((variable, Int::from_words(terms.width(&variable), &value.to_u64_digits())))
        };
        self.variables.iter().map(read).collect()
    }
}

impl Encoder<'_> {
    fn assert(&mut self, claim: &str) {
        self.output += &format!("(assert {claim})\n");
    }

    /// The name for `key`, and whether it is new.
    fn name(&mut self, key: &str) -> (String, bool) {
        let count = self.names.len();
        let name = self.names.entry(key.to_owned()).or_insert_with(|| format!("n{count}")).clone();
        (name, self.names.len() > count)
    }

    fn define(&mut self, sort: &str, definition: &str) -> String {
        let (name, is_new) = self.name(definition);
        if is_new {
            self.output += &format!("(define-fun {name} () {sort} {definition})\n");
        }
        name
    }

    fn defined(&mut self, definition: &str, low: BigInt, high: BigInt) -> Number {
        Number { text: self.define("Int", definition), low, high }
    }

    /// An unknown within `bounds`, the same one for the same `key`.
    fn unknown(&mut self, key: &str, bounds: (BigInt, BigInt)) -> Number {
        let (text, is_new) = self.name(key);
        if is_new {
            self.output += &format!("(declare-const {text} Int)\n");
            self.assert(&within(&text, &bounds));
        }
        Number { text, low: bounds.0, high: bounds.1 }
    }

    fn arithmetic(&mut self, op: Op, a: &Number, b: &Number) -> Number {
        let (first, second) = ((&a.text).min(&b.text), (&a.text).max(&b.text));
        match op {
            Op::Add => self.defined(&format!("(+ {first} {second})"), &a.low + &b.low, &a.high + &b.high),
            Op::Sub => {
                self.defined(&format!("(- {} {})", a.text, b.text), &a.low - &b.high, &a.high - &b.low)
            }
            _ => {
                let mut corners = [&a.low * &b.low, &a.low * &b.high, &a.high * &b.low, &a.high * &b.high];
                corners.sort();
                let [low, .., high] = corners;
                if a.varies() && b.varies() {
                    self.lemmas.note_product(first, second);
                }
                self.defined(&format!("(* {first} {second})"), low, high)
            }
        }
    }

    fn choice(&mut self, condition: &str, a: Number, b: Number) -> Number {
        self.defined(
            &format!("(ite {condition} {} {})", a.text, b.text),
            a.low.min(b.low),
            a.high.max(b.high),
        )
    }

    fn wrapped(&mut self, number: Number, width: u32, signed: bool) -> Number {
        let (bounds, modulus, text) = (limits(width, signed), power_of_two(width), &number.text);
        let (low, high) = &bounds;
        if number.low >= *low && number.high <= *high {
            return number;
        }
        let least = numeral(low);
        let otherwise = if number.low >= low - &modulus && number.high <= high + &modulus {
            format!("(ite (< {text} {least}) (+ {text} {modulus}) (- {text} {modulus}))")
        } else {
            format!("(+ {least} (mod (- {text} {least}) {modulus}))")
        };
        self.defined(&format!("(ite {} {text} {otherwise})", within(text, &bounds)), bounds.0, bounds.1)
    }

    /// The quotient and the remainder. They mean nothing for a zero divisor.
    fn divided(&mut self, a: &Number, b: &Number, rounding: Rounding) -> (Number, Number) {
        let magnitude = |number: &Number| (-&number.low).max(number.high.clone());
        let natural = a.low >= BigInt::ZERO && b.low >= BigInt::ZERO;
        let rounding = if natural { Rounding::Down } else { rounding };
        let bounds = |most: BigInt| (if natural { BigInt::ZERO } else { -&most }, most);
        let (x, y, is_down) = (&a.text, &b.text, rounding == Rounding::Down);
        let quotient = self.unknown(&format!("quotient {x} {y} {is_down}"), bounds(magnitude(a)));
        let remainder = self.unknown(&format!("remainder {x} {y} {is_down}"), bounds(magnitude(b)));
        let (q, r) = (&quotient.text, &remainder.text);
        if b.varies() {
            self.lemmas.note_product(q, y);
            self.lemmas.note_quotient(q);
        }
        let bounds =
            [format!("(- {x} (* {q} {y}) {r})"), format!("(- {y} {r})"), r.clone(), format!("(+ {y} {r})")];
        bounds
            .into_iter()
            .take(if is_down { 3 } else { 4 })
            .for_each(|bound| self.lemmas.note_difference(bound));
        let range = match rounding {
            Rounding::Down => format!("(<= 0 {r}) (< {r} {y})"),
            Rounding::TowardZero => format!(
                "(=> (<= 0 {x}) (<= 0 {r})) (=> (<= {x} 0) (<= {r} 0)) \
                 (ite (< 0 {y}) (and (< {r} {y}) (< (- {y}) {r})) (and (< {y} {r}) (< {r} (- {y}))))"
            ),
        };
        self.assert(&format!("(or (= {y} 0) (and (= {x} (+ (* {q} {y}) {r})) {range}))"));
        (quotient, remainder)
    }

    /// Two to the power of `amount`, or of the width if that is less.
    fn shift_factor(&mut self, amount: Term) -> Number {
        let width = self.terms.width(&amount);
        if let Some(amount) = self.terms.as_int(amount) {
            return constant(power_of_two(amount.saturating_u32().min(width)));
        }
        let n = self.number(amount, false).text;
        let factor = self.unknown(&format!("power {n} {width}"), (1.into(), power_of_two(width)));
        for edge in [0, width.saturating_sub(2), width - 1] {
            let (p, power) = (&factor.text, power_of_two(edge));
            self.assert(&format!("(ite (<= {n} {edge}) (<= {p} {power}) (<= {} {p}))", &power * 2));
        }
        if !self.powers.iter().any(|(_, known, _)| *known == factor.text) {
            let p = &factor.text;
            for (m, q, _) in self.powers.clone().into_iter().filter(|power| power.2 == width) {
                let below = |n: &str, m: &str, p: &str, q: &str| {
                    format!("(=> (and (< {n} {m}) (< {n} {width})) (<= (* 2 {p}) {q}))")
                };
                self.assert(&format!(
                    "(and (=> (= {n} {m}) (= {p} {q})) {} {})",
                    below(&n, &m, p, &q),
                    below(&m, &n, &q, p)
                ));
            }
            self.powers.push((n, factor.text.clone(), width));
        }
        factor
    }

    fn number(&mut self, term: Term, signed: bool) -> Number {
        if !self.numbers.contains_key(&(term, signed)) {
            let congruent = self.congruent(term, signed);
            let number = self.wrapped(congruent, self.terms.width(&term), signed);
            self.numbers.insert((term, signed), number);
        }
        self.numbers[&(term, signed)].clone()
    }

    /// A number whose low bits are those of `term`.
    fn congruent(&mut self, term: Term, signed: bool) -> Number {
        let width = self.terms.width(&term);
        let key = format!("term {}", term.0);
        match *self.terms.node(term) {
            Node::Constant(ref int) => {
                let value: BigInt = int.resize(width + 1).to_string().parse().expect("it prints in decimal");
                constant(if signed && int.is_negative() { value - power_of_two(width) } else { value })
            }
            Node::Binary(op, a, b) if width > 1 || !op.is_bitwise() => self.binary(op, a, b, signed),
            Node::Unary(Op::Ctpop | Op::Ctlz | Op::Cttz, _) => {
                self.unknown(&key, (BigInt::ZERO, width.into()))
            }
            Node::Unary(..) => self.unknown(&key, limits(width, false)),
            Node::Resize { of, signed: extends_sign } => {
                self.number(of, if self.terms.width(&of) < width { extends_sign } else { signed })
            }
            Node::Choose(condition, a, b) => {
                let (condition, a, b) =
                    (self.truth(condition), self.number(a, signed), self.number(b, signed));
                self.choice(&condition, a, b)
            }
            Node::Variable { .. } if width > 1 => self.unknown(&key, limits(width, self.prefers_signed)),
            Node::Variable { .. } | Node::Binary(..) | Node::Compare(..) => {
                let truth = self.truth(term);
                self.choice(&truth, constant(1.into()), constant(BigInt::ZERO))
            }
        }
    }

    fn binary(&mut self, op: Op, a: Term, b: Term, signed: bool) -> Number {
        let width = self.terms.width(&a);
        let mask = self.terms.as_int(b);
        match op {
            Op::Add | Op::Sub | Op::Mul => {
                let (a, b) = (self.number(a, signed), self.number(b, signed));
                self.arithmetic(op, &a, &b)
            }
            Op::Shl => {
                let (a, factor) = (self.number(a, signed), self.shift_factor(b));
                self.arithmetic(Op::Mul, &a, &factor)
            }
            Op::LShr | Op::AShr => {
                let (a, factor) = (self.number(a, op == Op::AShr), self.shift_factor(b));
                Number { text: self.divided(&a, &factor, Rounding::Down).0.text, ..a.spanning_zero() }
            }
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => {
                let signed = matches!(op, Op::SDiv | Op::SRem);
                let (a, b) = (self.number(a, signed), self.number(b, signed));
                let (quotient, remainder) = self.divided(&a, &b, Rounding::TowardZero);
                let (by_zero, result) = match op {
                    Op::UDiv => (constant(limits(width, false).1), quotient),
                    Op::SDiv => {
                        let negative = format!("(< {} 0)", a.text);
                        (self.choice(&negative, constant(1.into()), constant((-1).into())), quotient)
                    }
                    _ => (a, remainder),
                };
                self.choice(&format!("(= {} 0)", b.text), by_zero, result)
            }
            Op::Xor if mask.is_some_and(Int::is_ones) => {
                let (ones, a) = (self.number(b, signed), self.number(a, signed));
                self.arithmetic(Op::Sub, &ones, &a)
            }
            Op::And
                if let Some(mask) = mask.filter(|mask| mask.count_ones() == mask.not().trailing_zeros()) =>
            {
                let a = self.number(a, self.prefers_signed);
                let low_bits = self.divided(&a, &constant(power_of_two(mask.count_ones())), Rounding::Down).1;
                Number { low: BigInt::ZERO, ..low_bits }
            }
            _ => {
                let (a, b) = (self.number(a, false), self.number(b, false));
                let key = format!("common bits {} {} {width}", a.text, b.text);
                let common = self.unknown(&key, limits(width, false));
                let sum = self.arithmetic(Op::Add, &a, &b);
                let either = self.arithmetic(Op::Sub, &sum, &common);
                let (both, most) = (&common.text, limits(width, false).1);
                self.assert(&format!(
                    "(and (<= {both} {}) (<= {both} {}) (<= {} {most}))",
                    a.text, b.text, either.text
                ));
                match op {
                    Op::And => common,
                    Op::Or => either,
                    _ => self.arithmetic(Op::Sub, &either, &common),
                }
            }
        }
    }

    fn truth(&mut self, term: Term) -> String {
        if let Some(name) = self.truths.get(&term) {
            return name.clone();
        }
        let definition = match *self.terms.node(term) {
            Node::Constant(ref int) => int.is_one().to_string(),
            Node::Variable { .. } => {
                self.output += &format!("(declare-const b{} Bool)\n", term.0);
                format!("b{}", term.0)
            }
            Node::Binary(op, a, b) if op.is_bitwise() => {
                format!("({op} {} {})", self.truth(a), self.truth(b))
            }
            Node::Compare(Pred::Eq, a, b) => (self.round_trip(a, b).or_else(|| self.round_trip(b, a)))
                .unwrap_or_else(|| self.compare("=", a, b, self.prefers_signed)),
            Node::Compare(pred, a, b) => self.compare("<", a, b, pred == Pred::Slt),
            _ => format!("(= {} 1)", self.number(term, false).text),
        };
        let name = self.define("Bool", &definition);
        self.truths.insert(term, name.clone());
        name
    }

    fn compare(&mut self, relation: &str, a: Term, b: Term, signed: bool) -> String {
        let (a, b) = (self.number(a, signed).text, self.number(b, signed).text);
        self.lemmas.note_difference(format!("(- {a} {b})"));
        format!("({relation} {a} {b})")
    }

    /// Flags are defined as "undoing the operation gives the operand back". This says the same without
    /// the undoing, in the words that `wrapped` uses, so that the solver drops the wrapping at once.
    fn round_trip(&mut self, original: Term, restored: Term) -> Option<String> {
        let (terms, width) = (self.terms, self.terms.width(&original));
        match *terms.node(restored) {
            Node::Resize { of: narrow, signed } if terms.width(&narrow) < width => {
                let is_undone = matches!(*terms.node(narrow), Node::Resize { of, .. } if of == original);
                is_undone.then(|| {
                    within(&self.number(original, signed).text, &limits(terms.width(&narrow), signed))
                })
            }
            Node::Binary(back, moved, amount) => match (terms.node(moved), back) {
                (&Node::Binary(_, a, by), _) if (a, by) != (original, amount) => None,
                (Node::Binary(Op::Shl, ..), Op::LShr | Op::AShr) => {
                    let signed = back == Op::AShr;
                    Some(within(&self.congruent(moved, signed).text, &limits(width, signed)))
                }
                (&Node::Binary(op @ (Op::LShr | Op::AShr), ..), Op::Shl) => {
                    let (a, factor) = (self.number(original, op == Op::AShr), self.shift_factor(amount));
                    Some(format!("(= 0 {})", self.divided(&a, &factor, Rounding::Down).1.text))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

impl Number {
    fn varies(&self) -> bool {
        self.low != self.high
    }

    fn spanning_zero(self) -> Self {
        Self { low: self.low.min(BigInt::ZERO), high: self.high.max(BigInt::ZERO), ..self }
    }
}
