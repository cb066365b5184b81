//! Writes an instance of a rule as LLVM text. The rule language bounds the depth of its terms.

use std::collections::BTreeSet;

use super::instance::{ARMS, Confinement, Instance};
use crate::ir::{Flags, Int, Op, Pred, Type};
use crate::rules::{Guard, Kind, Term};
use crate::workbench::listing::{self, Listing, Value};

/// Blocks are numbered by arm, and the one where the arms meet comes last.
const JOIN: usize = ARMS;

/// How an instance is written.
#[derive(Clone, Copy, Default)]
pub struct Style<'t> {
    /// Zero for scalars.
    pub lanes: u32,
    /// A part of the pattern that a call uses too.
    pub extra_use: Option<&'t Term>,
    pub is_all_noundef: bool,
}

pub fn module(instance: &Instance, style: Style) -> String {
    let mut declarations = BTreeSet::new();
    let [source, target] = [("src", &instance.rule.pattern), ("tgt", &instance.rule.result)]
        .map(|(name, term)| Writer::new(instance, style, &mut declarations).function(name, term));
    listing::module([source, target], declarations)
}

struct Writer<'w> {
    instance: &'w Instance<'w>,
    style: Style<'w>,
    listing: Listing<'w>,
    /// What stands for a variable that a guard makes a premise.
    premises: Vec<(usize, Value)>,
    arm: usize,
}

impl<'w> Writer<'w> {
    fn new(instance: &'w Instance, style: Style<'w>, declarations: &'w mut BTreeSet<String>) -> Self {
        let mut listing = Listing::new(declarations);
        listing.block = JOIN;
        Self { instance, style, listing, premises: Vec::new(), arm: 0 }
    }

    fn function(mut self, name: &str, term: &Term) -> String {
        let (instance, rule) = (self.instance, self.instance.rule);
        for (position, guard) in rule.guards.iter().enumerate() {
            if instance.broken != Some(position) && !guard.terms().all(|term| instance.is_fixed(term)) {
                for arm in 0..instance.arms() {
                    self.arm = arm;
                    self.assume(guard);
                }
            }
        }
        if let Some(used) = self.style.extra_use {
            self.arm = 0;
            let value = self.term(used);
            self.listing.call_void(&format!("use.{}", crate::ir::mangled(value.ty)), "", &value, "");
        }
        let result = self.term(term);
        let block = |block: usize| self.listing.block_text(block);
        let (mut parameters, mut body) = (self.parameters(), String::new());
        if rule.pattern.walk().any(|term| term.kind == Kind::Phi) {
            parameters.push("i1 noundef %.edge".into());
            body += "  br i1 %.edge, label %.arm0, label %.arm1\n";
            body.extend((0..ARMS).map(|arm| format!(".arm{arm}:\n{}  br label %.join\n", block(arm))));
            body += ".join:\n";
        }
        listing::function(name, &parameters, &(body + &block(JOIN)), &result)
    }

    fn argument(&self, variable: usize, arm: usize) -> String {
        let written = &self.instance.rule.variables[variable];
        let name = written.name.trim_end_matches('*');
        let name = if name.chars().all(|each| each.is_ascii_alphanumeric()) {
            name.to_owned()
        } else {
            format!(".in{variable}")
        };
        if written.per_arm { format!("%{name}.{arm}") } else { format!("%{name}") }
    }

    fn parameters(&self) -> Vec<String> {
        let (instance, rule) = (self.instance, self.instance.rule);
        let mut parameters = Vec::new();
        for (number, variable) in rule.variables.iter().enumerate() {
            if variable.is_name || instance.is_constant(number) {
                continue;
            }
            let mentions =
                |term: &Term| term.walk().filter(|term| term.kind == Kind::Variable(number)).count();
            let is_guarded = rule.guards.iter().flat_map(Guard::terms).any(|term| mentions(term) > 0);
            // An undef could differ from one read to the next.
            let is_defined = is_guarded
                || mentions(&rule.result) > 1
                || rule.needs_constant(number)
                || self.style.is_all_noundef
                // Alive2 runs out of time on a general proof that reads an undef twice.
                || (instance.is_symbolic && mentions(&rule.pattern) > 1);
            let noundef = if is_defined { " noundef" } else { "" };
            let ty = instance.types[variable.ty].with_lanes(self.style.lanes);
            for arm in 0..if variable.per_arm { ARMS } else { 1 } {
                let (value, int) = (instance.value(number, arm), |number| Int::new(ty.width(), number));
                let ends = match instance.confinements[number] {
                    Confinement::UpTo => Some((int(0), value.add(&int(1)))),
                    Confinement::Near(count) => Some((value.clone(), value.add(&int(count.into())))),
                    Confinement::Free | Confinement::Masked => None,
                };
                let ends = ends.filter(|(low, high)| ty.is_int() && !ty.is_bool() && low != high);
                let range = ends.map(|(low, high)| format!(" range({} {low}, {high})", ty.element()));
                parameters.push(format!(
                    "{ty}{noundef}{} {}",
                    range.unwrap_or_default(),
                    self.argument(number, arm)
                ));
            }
        }
        parameters
    }

    fn assume(&mut self, guard: &Guard) {
        let test = match guard {
            Guard::Holds(term) => self.term(term),
            Guard::Implies(premise, expected, conclusion) => {
                let flip = || Value::constant(Type::BOOL, Some(Int::from_bool(true)));
                let (given, conclusion) = (self.term(premise), self.term(conclusion));
                // A premise that is built from its conclusion needs no assumption.
                if let (Kind::Variable(variable), 1) = (premise.kind, self.instance.arms()) {
                    let (op, test) = match expected {
                        true => (Op::And, conclusion),
                        false => (Op::Or, self.listing.plain(Op::Xor, conclusion, flip())),
                    };
                    let built = self.listing.plain(op, given, test);
                    return self.premises.push((variable, built));
                }
                let elsewhere = if *expected { self.listing.plain(Op::Xor, given, flip()) } else { given };
                self.listing.plain(Op::Or, elsewhere, conclusion)
            }
            Guard::Safe(term) | Guard::Defined(term) => {
                let value = self.term(term);
                let callee = format!("defined.{}", value.ty);
                return self.listing.call_void(&callee, " noundef", &value, " willreturn nounwind");
            }
            Guard::IsConstant(..) | Guard::MayResize(..) | Guard::OneUse(_) => return,
        };
        self.listing.assume(&test);
    }

    fn term(&mut self, term: &Term) -> Value {
        let (instance, arm) = (self.instance, self.arm);
        let ty = instance.types[term.ty].with_lanes(self.style.lanes);
        if instance.is_fixed(term) && (!ty.is_ptr() || matches!(term.kind, Kind::Literal(_))) {
            return Value::constant(ty, instance.evaluate(term, arm));
        }
        let fixed = |position: usize| {
            let operand = &term.operands[position];
            instance.evaluate(operand, arm).filter(|_| instance.is_fixed(operand))
        };
        if term.kind == Kind::Phi {
            let arms: [String; ARMS] = std::array::from_fn(|arm| {
                (self.listing.block, self.arm) = (arm, arm);
                format!("[ {}, %.arm{arm} ]", self.term(&term.operands[0]).name)
            });
            (self.listing.block, self.arm) = (JOIN, arm);
            return self.listing.instruction(ty, format!("phi {ty} {}", arms.join(", ")));
        }
        let operands: Vec<Value> = term.operands.iter().map(|operand| self.term(operand)).collect();
        let operand = |position: usize| operands[position].clone();
        match term.kind {
            Kind::Variable(variable) => self.variable(variable, ty),
            Kind::Apply(Op::Gep, flags) => self.listing.gep(flags, &operands, fixed(2)),
            Kind::Apply(op, flags) => {
                let parameter =
                    instance.evaluate(&term.operands[operands.len() - 1], arm).unwrap_or(Int::zero(1));
                self.listing.apply(op.with_parameter(parameter.saturating_u32()), flags, ty, &operands)
            }
            Kind::Resize { signed } if operands[0].ty != ty => {
                let extension = if signed { Op::SExt } else { Op::ZExt };
                let op = if ty.width() < operands[0].ty.width() { Op::Trunc } else { extension };
                self.listing.apply(op, Flags::empty(), ty, &operands)
            }
            Kind::InRange => match fixed(1).zip(fixed(2)) {
                Some((low, high)) => self.range(operand(0), low, high),
                None => {
                    let offset = self.listing.plain(Op::Sub, operand(0), operand(1));
                    let span = self.listing.plain(Op::Sub, operand(2), operand(1));
                    self.listing.plain(Op::Icmp(Pred::Ule), offset, span)
                }
            },
            Kind::HasBits { negated } => {
                let is_whole = fixed(1).is_some_and(|mask| mask.is_ones());
                let masked =
                    if is_whole { operand(0) } else { self.listing.plain(Op::And, operand(0), operand(1)) };
                self.listing.plain(Op::Icmp(if negated { Pred::Ne } else { Pred::Eq }), masked, operand(2))
            }
            _ => operand(0),
        }
    }

    fn variable(&mut self, variable: usize, ty: Type) -> Value {
        let argument = Value { ty, name: self.argument(variable, self.arm) };
        match self.premises.iter().rfind(|(premise, _)| *premise == variable) {
            Some((_, built)) if self.listing.block == JOIN => built.clone(),
            _ if self.instance.confinements[variable] == Confinement::Masked
                && ty.is_int()
                && !ty.is_bool() =>
            {
                let mask = Value::constant(ty, Some(self.instance.value(variable, self.arm).clone()));
                self.listing.plain(Op::And, argument, mask)
            }
            _ => argument,
        }
    }

    fn range(&mut self, mut value: Value, low: Int, high: Int) -> Value {
        let (ty, width) = (value.ty, low.width());
        let (pred, bound) = match () {
            _ if low == high => (Pred::Eq, low),
            _ if low.is_zero() => (Pred::Ule, high),
            _ if high.is_ones() => (Pred::Uge, low),
            _ if low == Int::signed_min(width) => (Pred::Sle, high),
            _ if high == Int::signed_max(width) => (Pred::Sge, low),
            _ => {
                value = self.listing.plain(Op::Add, value, Value::constant(ty, Some(low.neg())));
                (Pred::Ule, high.sub(&low))
            }
        };
        self.listing.plain(Op::Icmp(pred), value, Value::constant(ty, Some(bound)))
    }
}
