//! From one `rule` form to a typed `Rule`.

use std::borrow::Cow;

use symbolic_expressions::Sexp;

use super::crossing;
use super::error::{Fault, Location};
use super::expand::Definitions;
use super::rule::{Constraint, Guard, Kind, Literal, Rule, Term, TypeVar, Variable};
use super::source::{atom, call, show};
use super::typing::Inference;
use crate::ir::{Count, Element, Flags, FloatOp, Kinds, Op, Port, Pred, Slot, Widths, outcome};

/// Matching tries both operand orders, so its time doubles with each operation in a pattern.
const MAX_PATTERN_TERMS: usize = 32;
const MAX_TERMS: usize = 512;
const MAX_FIXED_WIDTH: u32 = 1024;
/// The type of both sides is the first that a rule's inference makes.
const ROOT_TYPE: TypeVar = 0;

pub fn rule(
    form: &Sexp,
    definitions: &mut Definitions,
    set: &str,
    location: &Location,
) -> Result<Rule, Fault> {
    let usage = || Fault::at("rule", "expected (rule NAME [exact] [costly] PATTERN RESULT [(if GUARD...)])");
    let Some((_, [Sexp::String(name), rest @ ..])) = call(form) else { return Err(usage()) };
    let marks: Vec<&str> =
        rest.iter().map_while(atom).take_while(|word| ["exact", "costly"].contains(word)).collect();
    let (pattern, result, written_guards) = match &rest[marks.len()..] {
        [pattern, result] => (pattern, result, &[][..]),
        [pattern, result, guards] => {
            (pattern, result, call(guards).filter(|(word, _)| *word == "if").ok_or_else(usage)?.1)
        }
        _ => return Err(usage()),
    };

    let mut parser = Parser { place: Place::Pattern, ..Parser::default() };
    let pattern = definitions.expand_macros(pattern, 0)?;
    let is_store = call(&pattern).is_some_and(|(word, _)| word == "store");
    let root = parser.types.fresh(if is_store { Kinds::MEMORY } else { Kinds::VALUE });
    debug_assert_eq!(root, ROOT_TYPE);
    let pattern = parser.term(&pattern, root)?;
    if !matches!(pattern.kind, Kind::Apply(..) | Kind::Phi | Kind::InRange | Kind::HasBits { .. }) {
        return Err(Fault::at(
            name,
            "a pattern is an operation on at least one variable that is not a constant",
        ));
    }
    if pattern.walk().count() > MAX_PATTERN_TERMS {
        return Err(Fault::at(name, format!("a pattern has at most {MAX_PATTERN_TERMS} terms")));
    }
    parser.place = Place::Guard;
    let (mut guards, mut guard_texts) = (Vec::new(), Vec::new());
    for guard in std::mem::take(&mut parser.computed).iter().chain(written_guards) {
        guards.push(parser.guard(&definitions.expand_macros(guard, 0)?)?);
        guard_texts.push(show(guard));
    }
    parser.place = Place::Result;
    let result = parser.term(&definitions.expand_macros(result, 0)?, root)?;
    let has_phi = |term: &Term| term.walk().any(|term| term.kind == Kind::Phi);
    if has_phi(&result) && !has_phi(&pattern) {
        return Err(Fault::at("phi", "a phi in the result needs one in the pattern, to give it a block"));
    }

    let mut rule = Rule {
        name: name.clone(),
        set: set.to_owned(),
        location: location.clone(),
        text: show(form),
        exact: marks.contains(&"exact"),
        costly: marks.contains(&"costly"),
        pattern,
        result,
        guards,
        guard_texts,
        variables: parser.variables,
        types: Vec::new(),
        constraints: Vec::new(),
        lanes: Vec::new(),
    };
    crossing::check_terms(&rule)?;
    if !parser.types.finish(&mut rule) {
        return Err(Fault::at(
            name,
            "the pattern leaves a type open; fix it with (as VARIABLE TERM) or (as i32 TERM)",
        ));
    }
    crossing::check_lane_counts(&rule)?;
    Ok(rule)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Pattern,
    Guard,
    Result,
}

#[derive(Default)]
struct Parser {
    types: Inference,
    variables: Vec<Variable>,
    /// What each `let` name stands for.
    named: Vec<Term>,
    /// Guards that stand in for the constant expressions of the pattern.
    computed: Vec<Sexp>,
    place: Place,
    in_phi: bool,
    terms: usize,
}

impl Parser {
    fn unify(&mut self, word: &str, a: TypeVar, b: TypeVar) -> Result<(), Fault> {
        well_typed(word, self.types.unify_elements(a, b) && self.types.unify_counts(a, b))
    }

    fn restrict(&mut self, word: &str, ty: TypeVar, kinds: Kinds) -> Result<(), Fault> {
        let bound = self.types.fresh(kinds);
        self.unify(word, ty, bound)
    }

    /// A new type with the lanes of `ty`.
    fn beside(&mut self, ty: TypeVar, kinds: Kinds) -> TypeVar {
        let new = self.types.fresh(kinds);
        self.types.beside(ty, new)
    }

    fn fixed_beside(&mut self, ty: TypeVar, width: u32) -> TypeVar {
        let new = self.types.fixed(width);
        self.types.beside(ty, new)
    }

    fn boolean(&mut self, word: &str, ty: TypeVar) -> Result<(), Fault> {
        let bit = self.types.fixed(1);
        self.unify(word, ty, bit)
    }

    fn known(&self, sexp: &Sexp) -> Result<usize, Fault> {
        let name = atom(sexp).map_or_else(|| Cow::Owned(show(sexp)), Cow::Borrowed);
        let found = self.variables.iter().position(|variable| variable.name == name);
        found.ok_or_else(|| Fault::at(&name, format!("`{name}` is not a variable of the pattern")))
    }

    /// `i32`, `result`, or a variable's type.
    fn type_of(&mut self, sexp: &Sexp) -> Result<TypeVar, Fault> {
        match atom(sexp).and_then(|word| word.strip_prefix('i')?.parse().ok()) {
            Some(width @ 1..=MAX_FIXED_WIDTH) => Ok(self.types.fixed(width)),
            Some(_) => Err(Fault::at(&show(sexp), format!("a fixed width runs from 1 to {MAX_FIXED_WIDTH}"))),
            None if atom(sexp) == Some("result") => Ok(ROOT_TYPE),
            None => Ok(self.variables[self.known(sexp)?].ty),
        }
    }

    fn declare(&mut self, name: &str, ty: TypeVar, is_name: bool) -> Result<usize, Fault> {
        if !name.starts_with(char::is_alphabetic) {
            return Err(Fault::at(
                name,
                format!("`{name}` is neither a name nor a number that fits 128 bits"),
            ));
        }
        let is_constant = !is_name && name.starts_with(char::is_uppercase);
        if is_constant {
            self.restrict(name, ty, Kinds::INT | Kinds::FLOAT)?;
        }
        self.variables.push(Variable {
            name: name.into(),
            ty,
            is_constant,
            per_arm: name.ends_with('*'),
            is_name,
        });
        Ok(self.variables.len() - 1)
    }

    fn word(&mut self, sexp: &Sexp, word: &str, ty: TypeVar) -> Result<Term, Fault> {
        if let Some(literal) = literal(word) {
            match word {
                "true" | "false" => self.boolean(word, ty)?,
                "null" => self.restrict(word, ty, Kinds::PTR)?,
                "poison" => self.restrict(word, ty, Kinds::VALUE)?,
                _ if matches!(literal, Literal::Float(_)) => self.restrict(word, ty, Kinds::FLOAT)?,
                _ => self.restrict(word, ty, Kinds::INT)?,
            }
            return Ok(Term { kind: Kind::Literal(literal), ty, operands: Vec::new() });
        }
        let index = match self.known(sexp) {
            Err(_) if self.place == Place::Pattern => self.declare(word, ty, false)?,
            found => found?,
        };
        if self.variables[index].per_arm && !self.in_phi && self.place != Place::Guard {
            return Err(Fault::at(
                word,
                format!("`{word}` has a value for each arm, so it belongs inside a phi"),
            ));
        }
        self.unify(word, ty, self.variables[index].ty)?;
        let named = self.named.iter().find(|term| term.kind == Kind::Named(index));
        Ok(named.cloned().unwrap_or(Term { kind: Kind::Variable(index), ty, operands: Vec::new() }))
    }

    fn term(&mut self, sexp: &Sexp, ty: TypeVar) -> Result<Term, Fault> {
        self.terms += 1;
        if self.terms > MAX_TERMS {
            return Err(Fault::new(format!("a rule has at most {MAX_TERMS} terms")));
        }
        if let Some(word) = atom(sexp) {
            return self.word(sexp, word, ty);
        }
        let (head, operands) =
            call(sexp).ok_or_else(|| Fault::new(format!("`{}` names no operation", show(sexp))))?;
        if self.place == Place::Pattern
            && !["as", "like", "scalar", "splat", "phi"].contains(&head)
            && is_computed(sexp)
        {
            let name = Sexp::String(format!(
                "Computed#{}{}",
                self.computed.len(),
                if self.in_phi { "*" } else { "" }
            ));
            self.computed.push(Sexp::List(vec![Sexp::String("eq".into()), name.clone(), sexp.clone()]));
            return self.term(&name, ty);
        }
        let (kind, operand_types) = match (head, operands) {
            ("as", [like, term]) => {
                let like = self.type_of(like)?;
                well_typed(head, self.types.unify_elements(ty, like))?;
                return self.term(term, ty);
            }
            ("like", [like, term]) => {
                let like = self.type_of(like)?;
                self.unify(head, ty, like)?;
                return self.term(term, ty);
            }
            ("scalar", [term]) => {
                well_typed(head, self.types.bound_count(ty, Count::Scalar))?;
                return self.term(term, ty);
            }
            ("splat", [_]) => {
                let scalar = self.types.fresh(Kinds::VALUE);
                self.types.bound_count(scalar, Count::Scalar);
                well_typed(head, self.types.unify_elements(ty, scalar))?;
                (Kind::Splat, vec![scalar])
            }
            ("lanes-of", [variable]) => {
                self.restrict(head, ty, Kinds::INT)?;
                (Kind::LanesOf(self.type_of(variable)?), Vec::new())
            }
            ("lane-numbers", []) => {
                self.restrict(head, ty, Kinds::INT)?;
                (Kind::LaneNumbers, Vec::new())
            }
            ("big-endian", []) => {
                self.boolean(head, ty)?;
                (Kind::BigEndian, Vec::new())
            }
            ("let", [name @ Sexp::String(word), term]) if self.place == Place::Pattern && !self.in_phi => {
                let operands = vec![self.term(term, ty)?];
                if self.known(name).is_ok() || literal(word).is_some() || word.ends_with('*') {
                    return Err(Fault::at(word, format!("`{word}` cannot name this term")));
                }
                let term = Term { kind: Kind::Named(self.declare(word, ty, true)?), ty, operands };
                self.named.push(term.clone());
                return Ok(term);
            }
            ("phi", [arm]) if !self.in_phi && self.place != Place::Guard => {
                self.restrict(head, ty, Kinds::VALUE)?;
                self.in_phi = true;
                let operands = vec![self.term(arm, ty)?];
                self.in_phi = false;
                return Ok(Term { kind: Kind::Phi, ty, operands });
            }
            ("width-of", [variable]) => {
                let of = self.type_of(variable)?;
                self.restrict(head, ty, Kinds::INT)?;
                self.restrict(head, of, Kinds::INT | Kinds::PTR)?;
                self.types.constraints.push(Constraint::HoldsWidthOf(ty, of));
                return Ok(Term { kind: Kind::WidthOf(of), ty, operands: Vec::new() });
            }
            ("zcast" | "scast", [_]) if self.place != Place::Pattern => {
                self.restrict(head, ty, Kinds::INT)?;
                (Kind::Resize { signed: head == "scast" }, vec![self.beside(ty, Kinds::INT)])
            }
            ("in" | "bits" | "not-bits", [_, first, second]) => {
                if self.place != Place::Guard && !(is_computed(first) && is_computed(second)) {
                    return Err(Fault::at(head, format!("the last two operands of `{head}` are constants")));
                }
                self.boolean(head, ty)?;
                let kind =
                    if head == "in" { Kind::InRange } else { Kind::HasBits { negated: head == "not-bits" } };
                (kind, vec![self.beside(ty, Kinds::INT); 3])
            }
            ("as" | "let" | "phi" | "width-of" | "zcast" | "scast" | "in" | "bits" | "not-bits", _)
            | ("like" | "scalar" | "splat" | "lanes-of" | "lane-numbers" | "big-endian", _) => {
                return Err(Fault::at(head, format!("`{head}` is out of place or has the wrong operands")));
            }
            _ => return self.operation(head, operands, ty),
        };
        self.build(kind, ty, operands, operand_types)
    }

    fn build(
        &mut self,
        kind: Kind,
        ty: TypeVar,
        operands: &[Sexp],
        types: Vec<TypeVar>,
    ) -> Result<Term, Fault> {
        let operands = operands.iter().zip(types).map(|(operand, ty)| self.term(operand, ty));
        Ok(Term { kind, ty, operands: operands.collect::<Result<_, _>>()? })
    }

    fn operation(&mut self, head: &str, mut operands: &[Sexp], ty: TypeVar) -> Result<Term, Fault> {
        let op = Op::in_rules()
            .find(|op| op.row().name == head)
            .ok_or_else(|| Fault::at(head, format!("unknown operation `{head}`")))?;
        let (mut flags, count) = (Flags::empty(), op.arity() + usize::from(op.parameter().is_some()));
        while let Some(word) = operands.first().and_then(atom)
            && let Some(flag) = flag(word)
            // Elsewhere the names of the fast-math flags are free for variables.
            && (operands.len() > count || !flag.intersects(Flags::FAST_MATH))
        {
            if !op.allowed_flags().contains(flag) {
                return Err(Fault::at(word, format!("`{head}` cannot be `{word}`")));
            }
            (flags, operands) = (flags | flag, &operands[1..]);
        }
        if operands.len() != count {
            return Err(Fault::at(head, format!("`{head}` takes {count} operands, not {}", operands.len())));
        }
        if op == Op::Select && !flags.is_empty() {
            self.restrict(head, ty, Kinds::FLOAT)?;
        }
        let mut reordered = operands.to_vec();
        if let Op::Float(FloatOp::Compare(_), _) = op {
            let named = outcome::NAMES.iter().position(|&name| Some(name) == atom(&operands[0]));
            named.into_iter().for_each(|outcomes| reordered[0] = Sexp::String(outcomes.to_string()));
            reordered.rotate_left(1);
        }
        let operands = &reordered[..];
        if op.parameter().is_some() && !is_computed(&operands[count - 1]) {
            return Err(Fault::at(head, format!("what `{head}` tests for is a constant")));
        }
        if op == Op::Gep && self.place == Place::Result && !is_computed(&operands[2]) {
            return Err(Fault::at(head, "the scale of a `gep` is a constant"));
        }
        let types = self.operand_types(head, op, ty)?;
        let mut term = self.build(Kind::Apply(op, flags), ty, operands, types)?;
        // The e-graph holds only the "less" orders.
        if let Op::Icmp(pred) = op
            && Pred::is_greater(pred)
        {
            term.kind = Kind::Apply(Op::Icmp(pred.swapped()), flags);
            term.operands.reverse();
        }
        Ok(term)
    }

    fn operand_types(&mut self, head: &str, op: Op, ty: TypeVar) -> Result<Vec<TypeVar>, Fault> {
        let Some(typing) = op.typing() else { return self.port_types(head, op, ty) };
        match typing.result {
            Some(kinds) => self.restrict(head, ty, kinds)?,
            None => self.boolean(head, ty)?,
        }
        let other = if typing.operands.contains(&Slot::Other) { self.beside(ty, typing.other) } else { ty };
        self.types.constraints.extend(match typing.widths {
            Widths::Any => None,
            Widths::Narrower => Some(Constraint::Narrower(ty, other)),
            Widths::Wider => Some(Constraint::Narrower(other, ty)),
            Widths::SameWidth if typing.other == Kinds::INT => Some(Constraint::SameWidth(ty, other)),
            Widths::SameWidth => Some(Constraint::SameWidth(other, ty)),
            Widths::EvenBytes => Some(Constraint::EvenBytes(ty)),
            Widths::NotBool => Some(Constraint::NotBool(ty)),
        });
        let of_slot = |slot: &Slot| match slot {
            Slot::Result => ty,
            Slot::Other => other,
            Slot::Bool => self.fixed_beside(ty, 1),
        };
        let mut types: Vec<TypeVar> = typing.operands.iter().map(of_slot).collect();
        types.extend(op.parameter().map(|parameter| self.fixed_beside(ty, parameter.width())));
        Ok(types)
    }

    /// The operand types of a crossing operation.
    fn port_types(&mut self, head: &str, op: Op, result: TypeVar) -> Result<Vec<TypeVar>, Fault> {
        let (ports, mut types) = (op.ports().unwrap_or_default(), Vec::<TypeVar>::new());
        for &Port(element, count) in ports {
            let ty = match element {
                Element::Shared(kinds) | Element::Own(kinds) => self.types.fresh(kinds),
                Element::Mask => self.types.fixed(32),
                Element::Address => self.types.fresh(Kinds::PTR),
                Element::Offset => self.types.fresh(Kinds::INT),
            };
            self.types.bound_count(ty, count);
            for (&Port(other_element, other_count), &other) in ports.iter().zip(&types) {
                if matches!(element, Element::Shared(_)) && element == other_element {
                    self.types.unify_elements(ty, other);
                }
                if matches!(count, Count::Vector(_)) && count == other_count {
                    self.types.unify_counts(ty, other);
                }
            }
            types.push(ty);
        }
        self.unify(head, result, types.remove(0))?;
        match op {
            Op::BitCast => self.types.constraints.push(Constraint::SameSize(result, types[0])),
            Op::Load | Op::Store => self.types.constraints.extend([
                Constraint::Address(types[1]),
                Constraint::SameWidth(types[1], types[2]),
                Constraint::WholeBytes(types.get(3).copied().unwrap_or(result)),
            ]),
            _ => {}
        }
        Ok(types)
    }

    fn variable(&mut self, sexp: &Sexp, ty: TypeVar) -> Result<Term, Fault> {
        self.known(sexp)?;
        self.term(sexp, ty)
    }

    fn guard(&mut self, sexp: &Sexp) -> Result<Guard, Fault> {
        Ok(match call(sexp) {
            Some(("safe", [term])) => {
                let ty = self.types.fresh(Kinds::VALUE);
                Guard::Safe(self.term(term, ty)?)
            }
            Some(("defined", [variable])) => {
                let ty = self.types.fresh(Kinds::VALUE);
                Guard::Defined(self.variable(variable, ty)?)
            }
            Some(("implies", [premise, conclusion])) => {
                let bit = self.types.fixed(1);
                let (premise, expected) = match call(premise) {
                    Some(("xor", [negated, ones])) if atom(ones) == Some("-1") => (negated, false),
                    _ => (premise, true),
                };
                Guard::Implies(self.variable(premise, bit)?, expected, self.term(conclusion, bit)?)
            }
            Some((word @ ("constant" | "varying"), [variable])) => {
                Guard::IsConstant(self.known(variable)?, word == "constant")
            }
            Some(("one-use", [variable])) => Guard::OneUse(self.known(variable)?),
            Some(("may-resize", [from, to])) => Guard::MayResize(self.type_of(from)?, self.type_of(to)?),
            _ => {
                let bit = self.types.fixed(1);
                Guard::Holds(self.term(sexp, bit)?)
            }
        })
    }
}

fn well_typed(word: &str, fits: bool) -> Result<(), Fault> {
    if fits { Ok(()) } else { Err(Fault::at(word, format!("`{word}` has the wrong type here"))) }
}

fn literal(word: &str) -> Option<Literal> {
    Some(match word {
        "true" => Literal::Number(1),
        "false" | "null" => Literal::Number(0),
        "int-min" => Literal::IntMin,
        "int-max" => Literal::IntMax,
        "width" => Literal::Width,
        "top" => Literal::Top,
        "poison" => Literal::Poison,
        "+inf" | "-inf" | "+nan" => Literal::Float(word.parse::<f64>().ok()?.to_bits()),
        _ if word.contains('.') && !word.starts_with(char::is_alphabetic) => {
            Literal::Float(word.parse::<f64>().ok()?.to_bits())
        }
        _ => Literal::Number(
            word.strip_prefix("0x").map_or(word.parse(), |digits| i128::from_str_radix(digits, 16)).ok()?,
        ),
    })
}

fn flag(word: &str) -> Option<Flags> {
    match word {
        "no-flag" => Some(Flags::empty()),
        "inbounds" => Some(Flags::INBOUNDS | Flags::NSW),
        _ => Flags::NAMES.iter().find(|(name, _)| *name == word).map(|&(_, flag)| flag),
    }
}

/// Made of constants alone.
fn is_computed(sexp: &Sexp) -> bool {
    match (atom(sexp), call(sexp)) {
        (Some(word), _) => {
            word.starts_with(char::is_uppercase)
                || literal(word).is_some()
                || flag(word).is_some_and(|flag| !flag.intersects(Flags::FAST_MATH))
        }
        (_, Some(("width-of" | "lanes-of", _))) => true,
        (_, Some(("as" | "like", [_, term]))) => is_computed(term),
        (_, Some(("fcmp", [.., a, b]))) => is_computed(a) && is_computed(b),
        (_, Some((head, operands))) => head != "phi" && operands.iter().all(is_computed),
        _ => false,
    }
}
