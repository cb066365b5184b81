//! Writes an instance of a rule as LLVM text.

use std::collections::BTreeSet;

use super::instance::{ARMS, Confinement, Instance};
use crate::ir::{Constant, Flags, Int, Op, Type};
use crate::rules::{Guard, Interpreter, Kind, Operands, Term, TypeVar, interpret};
use crate::workbench::listing::{self, Listing, Value};

/// Blocks are numbered by arm, and the one where the arms meet comes last.
const JOIN: usize = ARMS;

/// How an instance is written.
#[derive(Clone, Copy, Default)]
pub struct Style<'t> {
    /// Of a lane-wise rule. Zero for scalars.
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
        // Both sides make the stores that a load of the pattern reads.
        for load in rule.pattern.walk().filter(|term| matches!(term.kind, Kind::Apply(Op::Load, _))) {
            self.value(&load.operands[0]);
        }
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
            let value = self.value(used);
            self.listing.call_void(&format!("use.{}", crate::ir::mangled(value.ty)), "", &value, "");
        }
        let result = self.value(term);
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
            if variable.is_name || instance.types[variable.ty] == Type::MEMORY || instance.is_constant(number)
            {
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
            let ty = self.ty(variable.ty);
            for arm in 0..if variable.per_arm { ARMS } else { 1 } {
                let int = |number| Int::new(ty.width(), number);
                let value = instance.value(number, arm).as_int().cloned().unwrap_or(int(0));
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
            Guard::Holds(term) => self.value(term),
            Guard::Implies(premise, expected, conclusion) => {
                let flip = || Value::constant(Type::BOOL, Int::from_bool(true));
                let (given, conclusion) = (self.value(premise), self.value(conclusion));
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
                let value = self.value(term);
                let callee = format!("defined.{}", value.ty);
                return self.listing.call_void(&callee, " noundef", &value, " willreturn nounwind");
            }
            Guard::IsConstant(..) | Guard::MayResize(..) | Guard::OneUse(_) => return,
        };
        self.listing.assume(&test);
    }

    fn value(&mut self, term: &Term) -> Value {
        self.term(term).expect("every term has a text")
    }
}

impl Interpreter for Writer<'_> {
    type Value = Value;

    fn ty(&self, ty: TypeVar) -> Type {
        let ty = self.instance.types[ty];
        if self.instance.rule.is_crossing() { ty } else { ty.with_lanes(self.style.lanes) }
    }

    fn term(&mut self, term: &Term) -> Option<Value> {
        let ty = self.ty(term.ty);
        if self.instance.is_fixed(term) && (!ty.is_ptr() || matches!(term.kind, Kind::Literal(_))) {
            return self.constant(ty, self.instance.evaluate(term, self.arm).unwrap_or(Constant::POISON));
        }
        interpret(self, term)
    }

    fn operand(&mut self, user: &Term, position: usize) -> Option<Value> {
        let term = &user.operands[position];
        match user.kind {
            // LLVM has no way to write a parameter that is an argument.
            Kind::Apply(op, _) if op.parameter().is_some() && position == op.arity() => {
                let parameter = self.instance.evaluate(term, self.arm).unwrap_or(Int::zero(1).into());
                self.constant(self.ty(term.ty), parameter)
            }
            _ => self.term(term),
        }
    }

    fn variable(&mut self, variable: usize, ty: Type) -> Option<Value> {
        let argument = Value::named(ty, self.argument(variable, self.arm));
        Some(match self.premises.iter().rfind(|(premise, _)| *premise == variable) {
            Some((_, built)) if self.listing.block == JOIN => built.clone(),
            _ if self.instance.confinements[variable] == Confinement::Masked
                && ty.is_int()
                && !ty.is_bool() =>
            {
                self.listing.plain(
                    Op::And,
                    argument,
                    Value::constant(ty, self.instance.value(variable, self.arm).clone()),
                )
            }
            _ => argument,
        })
    }

    fn constant(&mut self, ty: Type, constant: Constant) -> Option<Value> {
        Some(Value::constant(ty, constant))
    }

    fn big_endian(&mut self, ty: Type) -> Option<Value> {
        self.constant(ty, Int::from_bool(false).into())
    }

    fn as_constant(value: &Value) -> Option<&Constant> {
        value.constant.as_ref()
    }

    fn phi(&mut self, term: &Term) -> Option<Value> {
        let (ty, outer) = (self.ty(term.ty), self.arm);
        let arms: [String; ARMS] = std::array::from_fn(|arm| {
            (self.listing.block, self.arm) = (arm, arm);
            format!("[ {}, %.arm{arm} ]", self.value(term).name)
        });
        (self.listing.block, self.arm) = (JOIN, outer);
        Some(self.listing.instruction(ty, format!("phi {ty} {}", arms.join(", "))))
    }

    fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: Operands<Value>) -> Option<Value> {
        let operands: Vec<Value> = operands.into_iter().map(|(_, value)| value).collect();
        Some(self.listing.apply(op, flags, ty, &operands))
    }
}
