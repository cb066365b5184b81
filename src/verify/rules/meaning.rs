//! The terms and guards of a rule as formulas.

use super::choices::Choices;
use super::instance::Instance;
use super::memory::State;
use crate::ir::semantics::{self, Algebra, Word};
use crate::ir::{Constant, Flags, Int, Lane, Op, Type};
use crate::rules::{self, Guard, Interpreter, Kind, Operands, Rule, TypeVar, interpret};
use crate::verify::logic::{Term, Terms};

/// A lane-wise rule is proved for one.
pub type Lanes = Vec<Word<Terms>>;

#[derive(Clone)]
pub enum Value {
    Lanes(Lanes),
    Memory(State),
}

impl Value {
    fn lanes(&self) -> &[Word<Terms>] {
        if let Self::Lanes(lanes) = self { lanes } else { &[] }
    }
}

pub struct Meaning<'a> {
    pub terms: &'a mut Terms,
    instance: &'a Instance,
    inputs: &'a [Option<Lanes>],
    big_endian: Term,
    /// The addresses at which two states of memory are compared.
    probes: Vec<Term>,
    /// A named term is one instruction, whose choices every mention shares.
    named: Vec<(usize, Value)>,
    choices: Choices,
}

impl<'a> Meaning<'a> {
    pub fn new(
        terms: &'a mut Terms,
        instance: &'a Instance,
        inputs: &'a [Option<Lanes>],
        big_endian: Term,
    ) -> Self {
        Self {
            terms,
            instance,
            inputs,
            big_endian,
            probes: Vec::new(),
            named: Vec::new(),
            choices: Choices::default(),
        }
    }

    /// A state of memory counts as the bytes that it holds at the `probes`.
    pub fn lanes(&mut self, term: &rules::Term) -> Lanes {
        match self.term(term).expect("every term has a formula") {
            Value::Lanes(lanes) => lanes,
            Value::Memory(state) => {
                let probes = self.probes.clone();
                let byte = |address: Term| {
                    let byte = self.probe(&state, address);
                    Word { poison: self.terms.or(&byte.poison, &state.has_trapped), ..byte }
                };
                probes.into_iter().map(byte).collect()
            }
        }
    }

    fn probe(&mut self, state: &State, address: Term) -> Word<Terms> {
        self.in_either_order(|terms, big_endian| state.load(terms, address, Type::int(8), big_endian))
            .remove(0)
    }

    /// Both sides start from one state, so they can differ only in a byte that one of them writes.
    pub fn probe_written_bytes(&mut self, rule: &Rule) {
        for side in
            [&rule.pattern, &rule.result].into_iter().filter(|side| self.instance[side.ty] == Type::MEMORY)
        {
            if let Some(Value::Memory(state)) = self.term(side) {
                state.add_written_bytes(self.terms, &mut self.probes);
            }
        }
    }

    /// The pattern under each way of choosing that might give the result.
    pub fn patterns(&mut self, rule: &Rule, result: &Lanes) -> Vec<Lanes> {
        if !rule.narrows_choice() {
            return vec![self.lanes(&rule.pattern)];
        }
        let nan = self.instance[rule.pattern.ty].format().map(|format| (format, result[0].bits));
        let mut patterns = Vec::new();
        while let Some(plan) = self.choices.next_plan(patterns.len(), nan) {
            self.choices.plan = Some(plan);
            patterns.push(self.lanes(&rule.pattern));
        }
        self.choices.plan = None;
        patterns
    }

    /// A term whose choices are not the rule's to make.
    fn arbitrary(&mut self, term: &rules::Term) -> Option<Value> {
        let plan = self.choices.plan.take();
        let value = self.term(term);
        self.choices.plan = plan;
        value
    }

    fn is_true(&mut self, term: &rules::Term) -> Vec<Term> {
        self.lanes(term).iter().map(|word| self.terms.unless(word.bits, word.poison)).collect()
    }

    /// For each lane, whether the guard holds, and whether a value that it speaks of is poison there. Facts mean
    /// "poison, or this holds".
    pub fn guard(&mut self, guard: &Guard) -> Vec<(Term, Term)> {
        let holds = match guard {
            Guard::Holds(term) => self.is_true(term),
            Guard::Safe(term) | Guard::Defined(term) => {
                self.lanes(term).iter().map(|word| self.terms.not(&word.poison)).collect()
            }
            Guard::Implies(premise, expected, conclusion) => {
                let (lanes, expected) = (self.lanes(premise), self.terms.truth(*expected));
                let pairs = lanes.iter().zip(self.is_true(conclusion));
                let implication = |(premise, conclusion): (&Word<Terms>, Term)| {
                    let elsewhere = self.terms.differ(premise.bits, expected);
                    self.terms.or(&elsewhere, &conclusion)
                };
                pairs.map(implication).collect()
            }
            Guard::IsConstant(..) | Guard::MayResize(..) | Guard::OneUse(_) => Vec::new(),
        };
        let mut excuses = vec![Term::FALSE; holds.len()];
        let mut pending: Vec<&rules::Term> =
            guard.terms().filter(|_| !matches!(guard, Guard::Defined(_))).collect();
        while let Some(term) = pending.pop() {
            match term.kind {
                // A variable with other lanes than the guard's is a constant without poison.
                Kind::Variable(_) | Kind::Named(_) => {
                    for (excuse, word) in excuses.iter_mut().zip(self.lanes(term)) {
                        *excuse = self.terms.or(excuse, &word.poison);
                    }
                }
                _ => pending.extend(&term.operands),
            }
        }
        holds.into_iter().zip(excuses).collect()
    }

    /// One proof covers both byte orders.
    fn in_either_order(&mut self, compute: impl Fn(&mut Terms, bool) -> Lanes) -> Lanes {
        let [big, little] = [true, false].map(|big_endian| compute(self.terms, big_endian));
        let choose = |(big, little)| semantics::choose_word(self.terms, &self.big_endian, big, little);
        big.iter().zip(&little).map(choose).collect()
    }

    fn access(&mut self, op: Op, ty: Type, operands: &[(Type, Value)]) -> Option<Value> {
        let [(_, Value::Memory(state)), (_, base), (_, offset), stored @ ..] = operands else { return None };
        let (base, offset) = (&base.lanes()[0], &offset.lanes()[0]);
        let address = self.terms.binary(Op::Add, &base.bits, &offset.bits);
        if op == Op::Store {
            let has_trapped = self.terms.any([state.has_trapped, base.poison, offset.poison]);
            let (ty, value) = (stored[0].0, stored[0].1.lanes().to_vec());
            return Some(Value::Memory(state.after_store(address, has_trapped, ty, value)));
        }
        let mut lanes = self.in_either_order(|terms, big_endian| state.load(terms, address, ty, big_endian));
        lanes
            .iter_mut()
            .for_each(|word| word.poison = self.terms.any([word.poison, base.poison, offset.poison]));
        Some(Value::Lanes(lanes))
    }
}

impl Interpreter for Meaning<'_> {
    type Value = Value;

    fn ty(&self, ty: TypeVar) -> Type {
        self.instance[ty]
    }

    fn variable(&mut self, variable: usize, _: Type) -> Option<Value> {
        Some(self.inputs[variable].clone().map_or(Value::Memory(State::unknown(variable)), Value::Lanes))
    }

    fn constant(&mut self, ty: Type, constant: Constant) -> Option<Value> {
        let word = |index: usize| {
            let lane = constant.lane(index);
            let bits = self.terms.constant(lane.as_int().cloned().unwrap_or(Int::zero(ty.width())));
            let object = ty.is_ptr().then(|| self.terms.object_at(&bits));
            Word { bits, poison: self.terms.truth(*lane == Lane::Poison), object }
        };
        Some(Value::Lanes((0..ty.lane_count()).map(word).collect()))
    }

    fn big_endian(&mut self, ty: Type) -> Option<Value> {
        Some(Value::Lanes(vec![
            Word { bits: self.big_endian, poison: Term::FALSE, object: None };
            ty.lane_count()
        ]))
    }

    fn splat(&mut self, ty: Type, scalar: Value) -> Option<Value> {
        Some(Value::Lanes(vec![scalar.lanes()[0].clone(); ty.lane_count()]))
    }

    fn named(&mut self, variable: usize, term: &rules::Term) -> Option<Value> {
        let known = self.named.iter().find(|(known, _)| *known == variable).map(|(_, value)| value.clone());
        let value = known.or_else(|| self.arbitrary(term))?;
        self.named.push((variable, value.clone()));
        Some(value)
    }

    fn operand(&mut self, user: &rules::Term, position: usize) -> Option<Value> {
        let (is_inner, operand) = (self.choices.enter(user), &user.operands[position]);
        let value =
            if user.reads_bits_of(position) { self.arbitrary(operand) } else { interpret(self, operand) };
        self.choices.is_inner = is_inner;
        value
    }

    fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: Operands<Value>) -> Option<Value> {
        let lanes: Vec<&[Word<Terms>]> = operands.iter().map(|(_, value)| value.lanes()).collect();
        let lane = |this: &mut Self, index: usize| {
            let words: Lanes = lanes.iter().map(|lanes| lanes[index].clone()).collect();
            let (word, traps) =
                semantics::apply_choosing(this.terms, op, flags, ty, &words, &mut this.choices);
            Word { poison: this.terms.or(&word.poison, &traps), ..word }
        };
        Some(Value::Lanes(match op {
            Op::Load | Op::Store => return self.access(op, ty, &operands),
            _ if op.is_crossing() => self.in_either_order(|terms, big_endian| {
                semantics::move_lanes(terms, op, ty, &lanes, big_endian)
            }),
            _ => (0..ty.lane_count()).map(|index| lane(self, index)).collect(),
        }))
    }
}
