//! Instructions in the shape of a rule's pattern, with constants that meet its guards or just miss them.

use super::builder::Builder;
use super::program::Value;
use crate::ir::{Constant, Flags, Int, Lane, Op, Pred, Type};
use crate::rules::{Guard, Kind, Kinds, Literal, Rule, Term};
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
            rule.constraints
                .iter()
                .all(|constraint| constraint.holds(|ty| types[ty].width()))
                .then_some(types)
        })
    }

    /// `None` if the rule is ill typed at this function's widths.
    pub fn pattern(&mut self, rule: &Rule) -> Option<Value> {
        let types = self.types_for(rule)?;
        let numbers = values_meeting_guards(rule, types.clone(), |ty| self.number_of(ty));
        let mut binding =
            Binding { rule, types, numbers, values: vec![None; rule.variables.len()], phis: Vec::new() };
        let phis: Vec<&Term> = rule.pattern.walk().filter(|term| term.kind == Kind::Phi).collect();
        if phis.is_empty() {
            for guard in &rule.guards {
                if let Guard::Holds(term) = guard
                    && term.walk().any(|term| matches!(term.kind, Kind::Variable(index) if !rule.variables[index].is_constant))
                    && binding.types[term.ty].lanes == 0
                    && self.chance(60)
                {
                    let condition = self.term(term, &mut binding);
                    self.assume(condition);
                }
            }
            if self.chance(12) {
                let existing = self.term(&rule.result, &mut binding);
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
                phis.iter().map(|phi| builder.term(&phi.operands[0], &mut binding)).collect()
            });
            binding.phis = phis.into_iter().zip(joined).collect();
        }
        Some(self.term(&rule.pattern, &mut binding))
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

    /// The rule language bounds the depth of this recursion.
    fn term(&mut self, term: &Term, binding: &mut Binding) -> Value {
        let (ty, none) = (binding.types[term.ty], Flags::empty());
        if let Some((_, phi)) = binding.phis.iter().find(|(phi, _)| *phi == term) {
            return phi.clone();
        }
        if let Kind::Named(index) = term.kind
            && let Some(value) = &binding.values[index]
        {
            return value.clone();
        }
        let (mut kind, mut shown) = (term.kind, &term.operands[..]);
        if let (Kind::Apply(op, flags), [rest @ .., parameter]) = (kind, shown)
            && op.parameter().is_some()
        {
            let number = match parameter.kind {
                Kind::Variable(index) => binding.numbers[index].saturating_u32(),
                Kind::Literal(Literal::Number(number)) => number as u32,
                _ => self.below(1 << binding.types[parameter.ty].width()) as u32,
            };
            (kind, shown) = (Kind::Apply(op.with_parameter(number), flags), rest);
        }
        let mut operands: Vec<Value> = shown.iter().map(|operand| self.term(operand, binding)).collect();
        let value = match kind {
            Kind::Variable(index) => return self.bound(index, binding),
            Kind::Named(index) => binding.values[index].insert(operands.remove(0)).clone(),
            Kind::Phi => operands.remove(0),
            Kind::Literal(literal) => match literal.value(ty) {
                Lane::Int(number) => return self.constant_near(ty, &number),
                lane => return Value { ty, text: Constant::Splat(lane).display(ty).to_string() },
            },
            Kind::WidthOf(other) => {
                return self.constant_near(ty, &Int::new(ty.width(), binding.types[other].width().into()));
            }
            Kind::Resize { .. } if operands[0].ty == ty => operands.remove(0),
            Kind::Resize { .. } if operands[0].ty.width() > ty.width() => {
                self.apply(Op::Trunc, none, ty, &operands)
            }
            Kind::Resize { signed } => {
                self.apply(if signed { Op::SExt } else { Op::ZExt }, none, ty, &operands)
            }
            Kind::Apply(op, flags) => self.disguised(op, flags, ty, operands),
            Kind::InRange => {
                if self.chance(40) {
                    operands[0] = self.apply(Op::Add, none, operands[0].ty, &operands[..2]);
                }
                let predicate = self.predicate();
                self.apply(predicate, none, ty, &[operands[0].clone(), operands[2].clone()])
            }
            Kind::HasBits { negated } => {
                let masked = self.apply(Op::And, none, operands[0].ty, &operands[..2]);
                self.apply(
                    Op::Icmp(if negated { Pred::Ne } else { Pred::Eq }),
                    none,
                    ty,
                    &[masked, operands[2].clone()],
                )
            }
        };
        if self.chance(6) {
            self.observe(&value);
        }
        value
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
