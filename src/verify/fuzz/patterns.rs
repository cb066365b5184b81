//! Instructions in the shape of a rule's pattern, with constants that meet its guards or just miss them.

use super::builder::Builder;
use super::program::Value;
use crate::ir::{Constant, Flags, Int, Lane, Op, Type};
use crate::rules::{Guard, Interpreter, Kind, Kinds, Literal, Operands, Rule, Term, TypeVar, interpret};
use crate::verify::rules::values_meeting_guards;

const TYPING_ATTEMPTS: usize = 40;

struct Binding<'a> {
    rule: &'a Rule,
    types: Vec<Type>,
    numbers: Vec<Int>,
    values: Vec<Option<Value>>,
    /// The phis that are already built, by the term that they stand for.
    phis: Vec<(&'a Term, Value)>,
}

impl Builder {
    fn types_for(&mut self, rule: &Rule) -> Option<Vec<Type>> {
        let lanes = self.some_lanes();
        (0..TYPING_ATTEMPTS).find_map(|_| {
            let has_pointers = rule.types.iter().any(|bound| !bound.kinds.contains(Kinds::INT));
            let types = rule.types.iter().map(|bound| match bound.width {
                Some(width) => Type::int(width),
                None if bound.is_float() => self.float_type(),
                None if rule.has_floats() && self.chance(50) => Type::int(self.formats[0].width()),
                None if !bound.kinds.contains(Kinds::INT)
                    || bound.kinds.contains(Kinds::PTR) && self.chance(8) =>
                {
                    self.pointer
                }
                None if has_pointers && self.chance(60) => Type::int(self.pointer.width()),
                None if self.chance(40) => Type::int(self.pick(&self.widths.clone())),
                None => self.int_type(),
            });
            let types: Vec<Type> = types.map(|ty| ty.with_lanes(lanes)).collect();
            rule.tied(types, |_| self.pick(&[0, 2, 4]))
        })
    }

    /// `None` if the rule is ill typed at this function's widths. `memory.rs` makes the patterns that access memory.
    pub fn pattern(&mut self, rule: &Rule) -> Option<Value> {
        let types = self
            .types_for(rule)
            .filter(|_| !rule.has_operation(Op::Load) && !rule.has_operation(Op::Store))?;
        let numbers = values_meeting_guards(rule, types.clone(), |ty| self.number_of(ty));
        let mut binding =
            Binding { rule, types, numbers, values: vec![None; rule.variables.len()], phis: Vec::new() };
        let phis: Vec<&Term> = rule.pattern.walk().filter(|term| term.kind == Kind::Phi).collect();
        if phis.is_empty() {
            for guard in &rule.guards {
                if let Guard::Holds(term) = guard
                    && term.walk().any(|term| matches!(term.kind, Kind::Variable(index) if !rule.variables[index].is_constant))
                    && binding.types[term.ty].lanes == 0
                    && !rule.is_crossing()
                    && self.chance(60)
                {
                    let condition = self.term(term, &mut binding)?;
                    self.assume(condition);
                }
            }
            if self.chance(12) && !rule.is_crossing() {
                let existing = self.term(&rule.result, &mut binding)?;
                self.observe(&existing);
            }
        } else {
            for (index, _) in
                rule.variables.iter().enumerate().filter(|(_, each)| !each.per_arm && !each.is_name)
            {
                self.bound(index, &mut binding);
            }
            let joined = self.diamond(&mut |builder| {
                for (index, variable) in rule.variables.iter().enumerate().filter(|(_, each)| each.per_arm) {
                    (binding.values[index], binding.numbers[index]) =
                        (None, builder.number_of(binding.types[variable.ty]));
                }
                let arm = |phi: &&Term| {
                    let arm = builder.term(&phi.operands[0], &mut binding);
                    arm.unwrap_or_else(|| builder.variable(binding.types[phi.ty]))
                };
                phis.iter().map(arm).collect()
            });
            binding.phis = phis.into_iter().zip(joined).collect();
        }
        self.term(&rule.pattern, &mut binding)
    }

    fn bound(&mut self, index: usize, binding: &mut Binding) -> Value {
        let variable = &binding.rule.variables[index];
        let (ty, number) = (binding.types[variable.ty], &binding.numbers[index]);
        let choose = || match () {
            () if variable.is_constant => self.constant_near(ty, number),
            () if ty.is_bool() && self.chance(50) => self.condition(ty.lanes),
            () => self.operand(ty, if variable.per_arm { 25 } else { 6 }),
        };
        binding.values[index].get_or_insert_with(choose).clone()
    }

    fn term(&mut self, term: &Term, binding: &mut Binding) -> Option<Value> {
        Writer { builder: self, binding }.term(term)
    }

    /// The operation in another of its forms, or now and then without the flags that the rule needs.
    fn disguised(&mut self, mut op: Op, flags: Flags, ty: Type, mut operands: Vec<Value>) -> Value {
        if let (Op::Icmp(pred), true) = (op, self.chance(30)) {
            op = Op::Icmp(pred.swapped());
            operands.reverse();
        } else if op.is_commutative() && self.chance(30) {
            operands.reverse();
        }
        if matches!(op, Op::And | Op::Or) && ty.is_bool() && self.chance(50) {
            let decided = self.constant_near(ty, &Int::from_bool(op == Op::Or));
            operands.insert(if op == Op::Or { 1 } else { 2 }, decided);
            return self.apply(Op::Select, Flags::empty(), ty, &operands);
        }
        let flags = if self.chance(15) { Flags::empty() } else { flags };
        self.apply(op, flags, ty, &operands)
    }
}

struct Writer<'w, 'a> {
    builder: &'w mut Builder,
    binding: &'w mut Binding<'a>,
}

impl Writer<'_, '_> {
    /// The number that was drawn for a parameter or a splat mask, or any that is below `limit`.
    fn drawn(&mut self, term: &Term, limit: u32) -> u32 {
        match term.kind {
            Kind::Variable(index) => self.binding.numbers[index].saturating_u32() % limit,
            Kind::Literal(Literal::Number(number)) => number as u32 % limit,
            Kind::Splat => self.drawn(&term.operands[0], limit),
            _ => self.builder.below(limit as usize) as u32,
        }
    }

    fn mask(&mut self, term: &Term, sources: u32) -> Value {
        let (ty, is_free) = (self.ty(term.ty), matches!(term.kind, Kind::Variable(_)));
        let (first, is_identity) = (self.drawn(term, 2 * sources), self.builder.chance(30));
        let lane = |lane: u32| {
            let pick = match (is_free, is_identity) {
                (false, _) => first,
                (_, true) => lane % sources,
                _ if self.builder.chance(12) => return Lane::Poison,
                _ => self.builder.below(2 * sources as usize) as u32,
            };
            Lane::Int(Int::new(32, pick.into()))
        };
        let mask = Value { ty, text: Constant::from_lanes((0..ty.lanes).map(lane)).display(ty).to_string() };
        match term.kind {
            Kind::Variable(index) => self.binding.values[index].get_or_insert(mask).clone(),
            _ => mask,
        }
    }
}

impl Interpreter for Writer<'_, '_> {
    type Value = Value;

    fn ty(&self, ty: TypeVar) -> Type {
        self.binding.types[ty]
    }

    fn term(&mut self, term: &Term) -> Option<Value> {
        if let Some((_, phi)) = self.binding.phis.iter().find(|(phi, _)| *phi == term) {
            return Some(phi.clone());
        }
        let (ty, none) = (self.ty(term.ty), Flags::empty());
        let value = match (term.kind, &term.operands[..]) {
            // Any compare with a constant is a range test.
            (Kind::InRange, [x, low, high]) => {
                let [mut x, low, high] = [self.term(x)?, self.term(low)?, self.term(high)?];
                if self.builder.chance(40) {
                    x = self.builder.apply(Op::Add, none, x.ty, &[x, low]);
                }
                let predicate = self.builder.predicate();
                self.builder.apply(predicate, none, ty, &[x, high])
            }
            (Kind::Apply(op, flags), [operands @ .., parameter]) if op.parameter().is_some() => {
                let op = op.with_parameter(self.drawn(parameter, 1 << self.ty(parameter.ty).width()));
                let operands = operands.iter().map(|operand| self.term(operand)).collect::<Option<_>>()?;
                self.builder.disguised(op, flags, ty, operands)
            }
            (Kind::Splat, &[Term { kind: Kind::Variable(index), .. }])
                if self.binding.rule.needs_constant(index) =>
            {
                self.builder.constant_near(ty, &self.binding.numbers[index])
            }
            _ => interpret(self, term)?,
        };
        if !term.operands.is_empty() && self.builder.chance(6) {
            self.builder.observe(&value);
        }
        Some(value)
    }

    fn operand(&mut self, user: &Term, position: usize) -> Option<Value> {
        match user.kind {
            Kind::Apply(Op::Shuffle, _) if position == 2 => {
                Some(self.mask(&user.operands[2], self.ty(user.operands[0].ty).lanes))
            }
            _ => self.term(&user.operands[position]),
        }
    }

    fn variable(&mut self, variable: usize, _: Type) -> Option<Value> {
        Some(self.builder.bound(variable, self.binding))
    }

    fn named(&mut self, variable: usize, term: &Term) -> Option<Value> {
        let value = self.binding.values[variable].clone().or_else(|| self.term(term))?;
        Some(self.binding.values[variable].insert(value).clone())
    }

    fn constant(&mut self, ty: Type, constant: Constant) -> Option<Value> {
        Some(match constant.as_int() {
            Some(number) => self.builder.constant_near(ty, number),
            None => Value { ty, text: constant.display(ty).to_string() },
        })
    }

    fn big_endian(&mut self, _: Type) -> Option<Value> {
        None
    }

    /// A scalar will do only as a condition.
    fn splat(&mut self, ty: Type, scalar: Value) -> Option<Value> {
        Some(if ty.is_bool() { scalar } else { self.builder.constant(ty) })
    }

    fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: Operands<Value>) -> Option<Value> {
        if operands.iter().skip(usize::from(op == Op::Select)).any(|(ty, value)| *ty != value.ty) {
            return None;
        }
        Some(self.builder.disguised(op, flags, ty, operands.into_iter().map(|(_, value)| value).collect()))
    }
}
