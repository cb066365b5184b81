//! What a rule claims at one choice of types, as formulas.
//!
//! All phis of a rule belong to one block, so in any execution they all take the same arm, and the
//! other arms have no effect. A phi is therefore its arm, and one proof covers every arity.

use super::choices::Choices;
use super::instance::Instance;
use crate::ir::semantics::{self, Algebra, Word};
use crate::ir::{Flags, Int, Lane, Op, Pred, Type};
use crate::rules::{self, Guard, Kind, Rule};
use crate::verify::logic::{Model, Term, Terms};

pub struct Claim<'a> {
    rule: &'a Rule,
    instance: Instance,
    pub terms: Terms,
    /// For each of the rule's variables, unless it only names a term.
    inputs: Vec<Option<Word<Terms>>>,
    pattern: Word<Terms>,
    result: Word<Terms>,
    /// The guards hold, and not merely because something in them is poison.
    pub applies: Term,
    /// The guards hold, and the result does not refine the pattern.
    pub wrong: Term,
    /// The guards hold, and the pattern is poison but the result is not.
    pub inexact: Term,
    /// The ways in which the rule could fail, each simpler to rule out than all together.
    pub faults: [Term; 3],
}

impl<'a> Claim<'a> {
    pub fn new(rule: &'a Rule, instance: Instance) -> Self {
        let mut terms = Terms::default();
        terms.ties_copies = true;
        let inputs = rule.variables.iter().map(|variable| {
            let (ty, poison) =
                (instance[variable.ty], if variable.is_constant { Term::FALSE } else { terms.rare_flag() });
            (!variable.is_name).then(|| terms.any_word(ty.width(), ty.is_ptr(), poison))
        });
        let inputs: Vec<_> = inputs.collect();
        let mut meaning = Meaning {
            terms: &mut terms,
            instance: &instance,
            inputs: &inputs,
            named: Vec::new(),
            choices: Choices::default(),
        };
        let result = meaning.word(&rule.result);
        let patterns = meaning.patterns(rule, &result);
        let pattern = patterns[0].clone();
        let (mut applies, mut assumed) = (Term::TRUE, Term::TRUE);
        for guard in &rule.guards {
            let (holds, excused) = (meaning.holds(guard), meaning.excuse(guard));
            let promised = meaning.terms.or(&holds, &excused);
            let honest = meaning.terms.unless(holds, excused);
            (applies, assumed) =
                (meaning.terms.and(&applies, &honest), meaning.terms.and(&assumed, &promised));
        }
        let differences: Vec<(Term, bool)> =
            patterns.iter().map(|each| (terms.words_differ(each, &result), true)).collect();
        let differs = terms.conjunction(differences);
        let either_poison = terms.or(&pattern.poison, &result.poison);
        let [wrong_value, more_poison, inexact] =
            [(differs, either_poison), (result.poison, pattern.poison), (pattern.poison, result.poison)].map(
                |(fault, excuse)| {
                    let fault = terms.unless(fault, excuse);
                    terms.and(&assumed, &fault)
                },
            );
        let wrong = terms.or(&wrong_value, &more_poison);
        let faults = [wrong_value, more_poison, if rule.exact { inexact } else { Term::FALSE }];
        Self { rule, instance, terms, inputs, pattern, result, applies, wrong, inexact, faults }
    }

    pub fn counterexample(&self, model: &Model) -> Counterexample {
        let show = |ty: rules::TypeVar, word| {
            format!("{} {}", self.instance[ty], self.terms.show(word, self.instance[ty], model))
        };
        let inputs = self.rule.variables.iter().zip(&self.inputs);
        Counterexample {
            inputs: inputs
                .filter_map(|(each, word)| Some((each.name.clone(), show(each.ty, word.as_ref()?))))
                .collect(),
            pattern: show(self.rule.pattern.ty, &self.pattern),
            result: show(self.rule.result.ty, &self.result),
        }
    }
}

/// A number from `draw` for each variable. If one of a few draws meets the guards, it is that one.
pub fn values_meeting_guards(rule: &Rule, instance: Instance, mut draw: impl FnMut(Type) -> Int) -> Vec<Int> {
    const DRAWS: usize = 12;
    let (claim, mut numbers) = (Claim::new(rule, instance), Vec::new());
    for _ in 0..DRAWS {
        numbers = rule.variables.iter().map(|variable| draw(claim.instance[variable.ty])).collect();
        let inputs = claim.inputs.iter().zip(&numbers);
        let model = inputs.filter_map(|(word, number)| Some((word.as_ref()?.bits, number.clone()))).collect();
        if claim.terms.value(claim.applies, &model).is_one() {
            break;
        }
    }
    numbers
}

#[derive(Debug, serde::Serialize)]
pub struct Counterexample {
    pub inputs: Vec<(String, String)>,
    pub pattern: String,
    pub result: String,
}

/// The meaning of a rule's terms. The rule language bounds their depth.
struct Meaning<'a> {
    terms: &'a mut Terms,
    instance: &'a Instance,
    inputs: &'a [Option<Word<Terms>>],
    /// A named term is one instruction, whose choices every mention shares.
    named: Vec<(usize, Word<Terms>)>,
    choices: Choices,
}

impl Meaning<'_> {
    /// The pattern under each way of choosing that might give the result.
    fn patterns(&mut self, rule: &Rule, result: &Word<Terms>) -> Vec<Word<Terms>> {
        if !rule.narrows_choice() {
            return vec![self.word(&rule.pattern)];
        }
        let nan = self.instance[rule.pattern.ty].format().map(|format| (format, result.bits));
        let mut patterns = Vec::new();
        while let Some(plan) = self.choices.next_plan(patterns.len(), nan) {
            self.choices.plan = Some(plan);
            patterns.push(self.word(&rule.pattern));
        }
        self.choices.plan = None;
        patterns
    }

    /// A term whose choices are not the rule's to make.
    fn arbitrary(&mut self, term: &rules::Term) -> Word<Terms> {
        let plan = self.choices.plan.take();
        let word = self.word(term);
        self.choices.plan = plan;
        word
    }

    fn constant(&mut self, ty: rules::TypeVar, lane: Lane) -> Word<Terms> {
        let ty = self.instance[ty];
        let bits = self.terms.constant(lane.as_int().cloned().unwrap_or(Int::zero(ty.width())));
        let object = ty.is_ptr().then(|| self.terms.object_at(&bits));
        Word { bits, poison: self.terms.truth(lane == Lane::Poison), object }
    }

    fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Word<Terms>]) -> Word<Terms> {
        let (word, traps) = semantics::apply_choosing(self.terms, op, flags, ty, operands, &mut self.choices);
        Word { poison: self.terms.or(&word.poison, &traps), ..word }
    }

    fn binary(&mut self, op: Op, a: &Word<Terms>, b: &Word<Terms>) -> Word<Terms> {
        let width = if matches!(op, Op::Icmp(_)) { 1 } else { self.terms.width(&a.bits) };
        self.apply(op, Flags::empty(), Type::int(width), &[a.clone(), b.clone()])
    }

    fn word(&mut self, term: &rules::Term) -> Word<Terms> {
        if let Kind::Named(name) = term.kind {
            let known = self.named.iter().find(|(known, _)| *known == name).map(|(_, word)| word.clone());
            let word = known.unwrap_or_else(|| self.arbitrary(&term.operands[0]));
            self.named.push((name, word.clone()));
            return word;
        }
        let is_inner = self.choices.enter(term);
        let operand = |(position, operand)| {
            if term.reads_bits_of(position) { self.arbitrary(operand) } else { self.word(operand) }
        };
        let operands: Vec<Word<Terms>> = term.operands.iter().enumerate().map(operand).collect();
        self.choices.is_inner = is_inner;
        let (ty, width) = (self.instance[term.ty], self.instance[term.ty].width());
        match term.kind {
            Kind::Variable(index) => self.inputs[index].clone().expect("only names are no inputs"),
            Kind::Named(_) | Kind::Phi => operands[0].clone(),
            Kind::Literal(literal) => self.constant(term.ty, literal.value(ty)),
            Kind::WidthOf(other) => {
                self.constant(term.ty, Lane::Int(Int::new(width, self.instance[other].width().into())))
            }
            Kind::Apply(op, flags) => {
                self.apply(op.typed(ty, self.instance[term.operands[0].ty]), flags, ty, &operands)
            }
            Kind::Resize { signed } => {
                Word { bits: self.terms.resize(&operands[0].bits, width, signed), ..operands[0].clone() }
            }
            Kind::InRange => {
                let offset = self.binary(Op::Sub, &operands[0], &operands[1]);
                let span = self.binary(Op::Sub, &operands[2], &operands[1]);
                self.binary(Op::Icmp(Pred::Ule), &offset, &span)
            }
            Kind::HasBits { negated } => {
                let masked = self.binary(Op::And, &operands[0], &operands[1]);
                self.binary(Op::Icmp(if negated { Pred::Ne } else { Pred::Eq }), &masked, &operands[2])
            }
        }
    }

    fn is_true(&mut self, term: &rules::Term) -> Term {
        let word = self.word(term);
        self.terms.unless(word.bits, word.poison)
    }

    fn holds(&mut self, guard: &Guard) -> Term {
        match guard {
            Guard::Holds(term) => self.is_true(term),
            Guard::Safe(term) | Guard::Defined(term) => {
                let poison = self.word(term).poison;
                self.terms.not(&poison)
            }
            Guard::Implies(premise, expected, conclusion) => {
                let (premise, expected) = (self.word(premise).bits, self.terms.truth(*expected));
                let (elsewhere, conclusion) =
                    (self.terms.differ(premise, expected), self.is_true(conclusion));
                self.terms.or(&elsewhere, &conclusion)
            }
            Guard::IsConstant(..) | Guard::MayResize(..) | Guard::OneUse(_) => Term::TRUE,
        }
    }

    /// Whether a value that the guard speaks of is poison, since facts mean "poison, or this holds".
    fn excuse(&mut self, guard: &Guard) -> Term {
        let mut pending: Vec<&rules::Term> =
            guard.terms().filter(|_| !matches!(guard, Guard::Defined(_))).collect();
        let mut poisons = Vec::new();
        while let Some(term) = pending.pop() {
            match term.kind {
                Kind::Variable(_) | Kind::Named(_) => poisons.push(self.word(term).poison),
                _ => pending.extend(&term.operands),
            }
        }
        self.terms.any(poisons)
    }
}
