//! Writes an instance of a rule as LLVM text. The rule language bounds the depth of its terms.

use std::collections::BTreeSet;

use super::instance::{ARMS, Confinement, Instance, MAX_SCALE};
use crate::ir::{Constant, Flags, Int, Lane, Op, Pred, Type};
use crate::rules::{Guard, Kind, Term};

const LAYOUT: &str = "target datalayout = \"e-n8:16:32:64\"";
/// Blocks are numbered by arm, and the one where the arms meet comes last.
const JOIN: usize = ARMS;

pub fn module(instance: &Instance) -> String {
    let mut declarations = BTreeSet::new();
    let [source, target] = [("src", &instance.rule.pattern), ("tgt", &instance.rule.result)]
        .map(|(name, term)| Writer::new(instance, &mut declarations).function(name, term));
    let gap = if declarations.is_empty() { "" } else { "\n" };
    format!("{LAYOUT}\n\n{source}\n{target}{gap}{}", String::from_iter(declarations))
}

#[derive(Clone)]
struct Value {
    ty: Type,
    name: String,
}

impl Value {
    fn constant(ty: Type, int: Option<Int>) -> Self {
        Self { ty, name: Constant::Splat(int.map_or(Lane::Poison, Lane::Int)).display(ty).to_string() }
    }

    fn typed(&self) -> String {
        format!("{} {}", self.ty, self.name)
    }
}

struct Writer<'w> {
    instance: &'w Instance<'w>,
    declarations: &'w mut BTreeSet<String>,
    /// Each instruction's block, its name if it has one, and its text.
    lines: Vec<(usize, Option<String>, String)>,
    /// What stands for a variable that a guard makes a premise.
    premises: Vec<(usize, Value)>,
    block: usize,
    arm: usize,
}

impl<'w> Writer<'w> {
    fn new(instance: &'w Instance, declarations: &'w mut BTreeSet<String>) -> Self {
        Self { instance, declarations, lines: Vec::new(), premises: Vec::new(), block: JOIN, arm: 0 }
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
        let result = self.term(term);
        let block = |block: usize| {
            let mut lines: Vec<_> = self.lines.iter().filter(|line| line.0 == block).collect();
            lines.sort_by_key(|line| !line.2.starts_with("phi "));
            let line = |(_, name, text): &(usize, Option<String>, String)| match name {
                Some(name) => format!("  {name} = {text}\n"),
                None => format!("  {text}\n"),
            };
            lines.into_iter().map(line).collect::<String>()
        };
        let (mut parameters, mut body) = (self.parameters(), String::new());
        if rule.pattern.walk().any(|term| term.kind == Kind::Phi) {
            parameters.push("i1 noundef %.edge".into());
            body += "  br i1 %.edge, label %.arm0, label %.arm1\n";
            body.extend((0..ARMS).map(|arm| format!(".arm{arm}:\n{}  br label %.join\n", block(arm))));
            body += ".join:\n";
        }
        let (parameters, last) = (parameters.join(", "), block(JOIN));
        format!("define {} @{name}({parameters}) {{\n{body}{last}  ret {}\n}}\n", result.ty, result.typed())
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
            let noundef = if is_guarded || mentions(&rule.result) > 1 { " noundef" } else { "" };
            let ty = instance.types[variable.ty];
            for arm in 0..if variable.per_arm { ARMS } else { 1 } {
                let (value, int) = (instance.value(number, arm), |number| Int::new(ty.width(), number));
                let ends = match instance.confinements[number] {
                    Confinement::UpTo => Some((int(0), value.add(&int(1)))),
                    Confinement::Near(count) => Some((value.clone(), value.add(&int(count.into())))),
                    Confinement::Free | Confinement::Masked => None,
                };
                let ends = ends.filter(|(low, high)| ty.is_int() && !ty.is_bool() && low != high);
                let range = ends.map(|(low, high)| format!(" range({ty} {low}, {high})"));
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
                        false => (Op::Or, self.plain(Op::Xor, conclusion, flip())),
                    };
                    let built = self.plain(op, given, test);
                    return self.premises.push((variable, built));
                }
                let elsewhere = if *expected { self.plain(Op::Xor, given, flip()) } else { given };
                self.plain(Op::Or, elsewhere, conclusion)
            }
            Guard::Safe(term) | Guard::Defined(term) => {
                let Value { ty, name } = self.term(term);
                self.declarations
                    .insert(format!("declare void @defined.{ty}({ty} noundef) willreturn nounwind\n"));
                return self.lines.push((
                    JOIN,
                    None,
                    format!("call void @defined.{ty}({ty} noundef {name})"),
                ));
            }
            Guard::IsConstant(..) | Guard::MayResize(..) => return,
        };
        self.declarations.insert("declare void @llvm.assume(i1)\n".into());
        self.lines.push((JOIN, None, format!("call void @llvm.assume({})", test.typed())));
    }

    fn instruction(&mut self, ty: Type, text: String) -> Value {
        let known = self.lines.iter().find(|line| line.0 == self.block && line.2 == text);
        let name = known.and_then(|line| line.1.clone()).unwrap_or_else(|| {
            let name = format!("%t_{}", self.lines.len());
            self.lines.push((self.block, Some(name.clone()), text));
            name
        });
        Value { ty, name }
    }

    fn term(&mut self, term: &Term) -> Value {
        let (instance, arm) = (self.instance, self.arm);
        let ty = instance.types[term.ty];
        if instance.is_fixed(term) && (ty.is_int() || matches!(term.kind, Kind::Literal(_))) {
            return Value::constant(ty, instance.evaluate(term, arm));
        }
        let fixed = |position: usize| {
            let operand = &term.operands[position];
            instance.evaluate(operand, arm).filter(|_| instance.is_fixed(operand))
        };
        if term.kind == Kind::Phi {
            let arms: [String; ARMS] = std::array::from_fn(|arm| {
                (self.block, self.arm) = (arm, arm);
                format!("[ {}, %.arm{arm} ]", self.term(&term.operands[0]).name)
            });
            (self.block, self.arm) = (JOIN, arm);
            return self.instruction(ty, format!("phi {ty} {}", arms.join(", ")));
        }
        let operands: Vec<Value> = term.operands.iter().map(|operand| self.term(operand)).collect();
        let operand = |position: usize| operands[position].clone();
        match term.kind {
            Kind::Variable(variable) => self.variable(variable, ty),
            Kind::Apply(Op::Gep, flags) => self.gep(flags, &operands, fixed(2)),
            Kind::Apply(op, flags) => self.apply(op, flags, ty, &operands),
            Kind::Resize { signed } if operands[0].ty != ty => {
                let extension = if signed { Op::SExt } else { Op::ZExt };
                let op = if ty.width() < operands[0].ty.width() { Op::Trunc } else { extension };
                self.apply(op, Flags::empty(), ty, &operands)
            }
            Kind::InRange => match fixed(1).zip(fixed(2)) {
                Some((low, high)) => self.range(operand(0), low, high),
                None => {
                    let offset = self.plain(Op::Sub, operand(0), operand(1));
                    let span = self.plain(Op::Sub, operand(2), operand(1));
                    self.plain(Op::Icmp(Pred::Ule), offset, span)
                }
            },
            Kind::HasBits { negated } => {
                let is_whole = fixed(1).is_some_and(|mask| mask.is_ones());
                let masked = if is_whole { operand(0) } else { self.plain(Op::And, operand(0), operand(1)) };
                self.plain(Op::Icmp(if negated { Pred::Ne } else { Pred::Eq }), masked, operand(2))
            }
            _ => operand(0),
        }
    }

    fn variable(&mut self, variable: usize, ty: Type) -> Value {
        let argument = Value { ty, name: self.argument(variable, self.arm) };
        match self.premises.iter().rfind(|(premise, _)| *premise == variable) {
            Some((_, built)) if self.block == JOIN => built.clone(),
            _ if self.instance.confinements[variable] == Confinement::Masked
                && ty.is_int()
                && !ty.is_bool() =>
            {
                let mask = Value::constant(ty, Some(self.instance.value(variable, self.arm).clone()));
                self.plain(Op::And, argument, mask)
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
                value = self.plain(Op::Add, value, Value::constant(ty, Some(low.neg())));
                (Pred::Ule, high.sub(&low))
            }
        };
        self.plain(Op::Icmp(pred), value, Value::constant(ty, Some(bound)))
    }

    fn gep(&mut self, flags: Flags, operands: &[Value], scale: Option<Int>) -> Value {
        let (element, index) = match scale.map(|scale| scale.saturating_u32()) {
            Some(1) => ("i8".to_owned(), operands[1].clone()),
            Some(scale @ ..=MAX_SCALE) => (format!("[{scale} x i8]"), operands[1].clone()),
            _ => ("i8".to_owned(), self.plain(Op::Mul, operands[1].clone(), operands[2].clone())),
        };
        let flags = if flags.contains(Flags::INBOUNDS) { flags - Flags::NSW } else { flags };
        let (flags, base) = (flag_words(flags).replace("nsw", "nusw"), operands[0].typed());
        self.instruction(operands[0].ty, format!("getelementptr{flags} {element}, {base}, {}", index.typed()))
    }

    fn plain(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = if matches!(op, Op::Icmp(_)) { Type::BOOL } else { left.ty };
        self.apply(op, Flags::empty(), ty, &[left, right])
    }

    fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let (words, first, inner) = (flag_words(flags), operands[0].typed(), operands[0].ty);
        let text = match op {
            Op::Icmp(_) => format!("icmp{words} {op} {first}, {}", operands[1].name),
            Op::Select => format!("select {first}, {}, {}", operands[1].typed(), operands[2].typed()),
            Op::UCmp | Op::SCmp => self.call(&ty.to_string(), &format!("{op}.{ty}.{inner}"), operands),
            Op::Overflows(checked) => {
                let (pair, name) =
                    (format!("{{ {inner}, i1 }}"), format!("{}.{inner}", Op::WithOverflow(checked)));
                let call = self.call(&pair, &name, operands);
                format!("extractvalue {pair} {}, 1", self.instruction(ty, call).name)
            }
            Op::Abs | Op::Ctlz | Op::Cttz => {
                let edge = Value::constant(Type::BOOL, Some(Int::from_bool(!flags.is_empty())));
                self.call(&ty.to_string(), &format!("{op}.{ty}"), &[operands[0].clone(), edge])
            }
            _ if op.is_cast() => format!("{op}{words} {first} to {ty}"),
            _ if op <= Op::Xor => format!("{op}{words} {first}, {}", operands[1].name),
            _ => self.call(&ty.to_string(), &format!("{op}.{ty}"), operands),
        };
        self.instruction(ty, text)
    }

    fn call(&mut self, result: &str, intrinsic: &str, operands: &[Value]) -> String {
        let list = |show: fn(&Value) -> String| operands.iter().map(show).collect::<Vec<_>>().join(", ");
        self.declarations
            .insert(format!("declare {result} @llvm.{intrinsic}({})\n", list(|each| each.ty.to_string())));
        format!("call {result} @llvm.{intrinsic}({})", list(Value::typed))
    }
}

fn flag_words(flags: Flags) -> String {
    Flags::NAMES.iter().filter(|(_, flag)| flags.contains(*flag)).flat_map(|(name, _)| [" ", name]).collect()
}
