//! What a rule claims at one choice of types, as formulas.
//!
//! All phis of a rule belong to one block, so in any execution they all take the same arm, and the
//! other arms have no effect. A phi is therefore its arm, and one proof covers every arity.

use super::instance::Instance;
use super::meaning::{Lanes, Meaning};
use crate::ir::semantics::Algebra;
use crate::ir::{Int, Op, Type};
use crate::rules::{self, Kind, Rule};
use crate::verify::logic::{Model, Term, Terms};

pub struct Claim<'a> {
    rule: &'a Rule,
    instance: Instance,
    pub terms: Terms,
    /// For each of the rule's variables, unless it names a term or a state of memory.
    inputs: Vec<Option<Lanes>>,
    big_endian: Term,
    pattern: Lanes,
    result: Lanes,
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
            let ty = instance[variable.ty];
            let lane = |_| {
                let poison = if variable.is_constant { Term::FALSE } else { terms.rare_flag() };
                terms.any_word(ty.width(), ty.is_ptr(), poison)
            };
            (!variable.is_name && ty != Type::MEMORY).then(|| (0..ty.lane_count()).map(lane).collect())
        });
        let inputs: Vec<Option<Lanes>> = inputs.collect();
        let big_endian = if rule.is_crossing() { terms.variable(1) } else { Term::FALSE };
        let mut meaning = Meaning::new(&mut terms, &instance, &inputs, big_endian);
        meaning.probe_written_bytes(rule);
        let result = meaning.lanes(&rule.result);
        let patterns = meaning.patterns(rule, &result);
        let (mut applies, mut assumed) = (Term::TRUE, Term::TRUE);
        for guard in &rule.guards {
            for (holds, excused) in meaning.guard(guard) {
                let promised = meaning.terms.or(&holds, &excused);
                let honest = meaning.terms.unless(holds, excused);
                (applies, assumed) =
                    (meaning.terms.and(&applies, &honest), meaning.terms.and(&assumed, &promised));
            }
        }
        let pattern = patterns[0].clone();
        let mut faults = [Term::FALSE; 3];
        for (lane, (old, new)) in pattern.iter().zip(&result).enumerate() {
            let differences: Vec<(Term, bool)> =
                patterns.iter().map(|each| (terms.words_differ(&each[lane], new), true)).collect();
            let (differs, either_poison) =
                (terms.conjunction(differences), terms.or(&old.poison, &new.poison));
            let kinds = [(differs, either_poison), (new.poison, old.poison), (old.poison, new.poison)];
            for (any, (fault, excuse)) in faults.iter_mut().zip(kinds) {
                let fault = terms.unless(fault, excuse);
                *any = terms.or(any, &fault);
            }
        }
        let [wrong_value, more_poison, inexact] = faults.map(|fault| terms.and(&assumed, &fault));
        let wrong = terms.or(&wrong_value, &more_poison);
        let faults = [wrong_value, more_poison, if rule.exact { inexact } else { Term::FALSE }];
        Self { rule, instance, terms, inputs, big_endian, pattern, result, applies, wrong, inexact, faults }
    }

    pub fn counterexample(&self, model: &Model) -> Counterexample {
        let show = |ty: rules::TypeVar, lanes: &Lanes| {
            // A state of memory shows the bytes that either side writes.
            let bytes = Type::int(8).with_lanes(lanes.len() as u32);
            let ty = Some(self.instance[ty]).filter(|&ty| ty != Type::MEMORY).unwrap_or(bytes);
            let lanes: Vec<String> = lanes.iter().map(|word| self.terms.show(word, ty, model)).collect();
            if ty.is_vector() { format!("{ty} <{}>", lanes.join(", ")) } else { format!("{ty} {}", lanes[0]) }
        };
        let inputs = self.rule.variables.iter().zip(&self.inputs);
        let inputs =
            inputs.filter_map(|(each, lanes)| Some((each.name.clone(), show(each.ty, lanes.as_ref()?))));
        let has_order = |term: &rules::Term| {
            matches!(term.kind, Kind::Apply(Op::BitCast | Op::Load | Op::Store, _) | Kind::BigEndian)
        };
        let order =
            if self.terms.value(self.big_endian, model).is_one() { "big-endian" } else { "little-endian" };
        let order = self.rule.terms().any(has_order).then(|| ("byte order".to_owned(), order.to_owned()));
        Counterexample {
            inputs: inputs.chain(order).collect(),
            pattern: show(self.rule.pattern.ty, &self.pattern),
            result: show(self.rule.result.ty, &self.result),
        }
    }
}

/// A number from `draw` for each variable. If one of a few draws meets the guards, it is that one.
pub fn values_meeting_guards(rule: &Rule, instance: Instance, mut draw: impl FnMut(Type) -> Int) -> Vec<Int> {
    const DRAWS: usize = 12;
    let lanes = instance.into_iter().map(|ty| if rule.is_crossing() { ty } else { ty.element() });
    let (claim, mut numbers) = (Claim::new(rule, lanes.collect()), Vec::new());
    for _ in 0..DRAWS {
        numbers = rule.variables.iter().map(|variable| draw(claim.instance[variable.ty].element())).collect();
        let inputs = claim.inputs.iter().zip(&numbers);
        let lanes = inputs.flat_map(|(lanes, number)| lanes.iter().flatten().map(move |word| (word, number)));
        let model = lanes.map(|(word, number)| (word.bits, number.clone())).collect();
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
