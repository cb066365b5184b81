//! The choices that float operations make in the proof of a rule.
//!
//! Those of the result are arbitrary. So are those of the pattern, unless the rule narrows them: it is then right if
//! some plan gives the pattern the result's value, and the plans tried are few enough to list.

use crate::ir::semantics::{Algebra, Chooser, Question, moved_nan};
use crate::ir::{Format, Int, Op};
use crate::rules::{self, Kind};
use crate::verify::logic::{Term, Terms};

/// Later questions are answered no.
const MAX_QUESTIONS: u32 = 7;

#[derive(Clone, Copy)]
pub struct Plan {
    /// A bit for each question.
    answers: usize,
    /// The NaN to aim for.
    nan: Option<(Format, Term)>,
}

#[derive(Default)]
pub struct Choices {
    /// `None` while choices are arbitrary.
    pub plan: Option<Plan>,
    /// Whether the operation at hand feeds arithmetic.
    pub is_inner: bool,
    /// Under the last plan.
    asked: u32,
    /// The answers that all NaNs share: whether to flip the sign, and whether inner operations hand theirs on as they are.
    shared: [Option<bool>; 2],
    /// LLVM has read `minnum` of two zeros in both ways, so a rule must hold in both.
    zeros_are_unordered: Option<Term>,
}

impl Choices {
    /// `None` once every plan has been tried.
    pub fn next_plan(&mut self, tried: usize, nan: Option<(Format, Term)>) -> Option<Plan> {
        let count = 1 << std::mem::take(&mut self.asked).min(MAX_QUESTIONS);
        self.shared = [None; 2];
        (tried < count).then_some(Plan { answers: tried, nan })
    }

    /// Goes down to the operands of a term, and returns what `is_inner` is for the term itself.
    pub fn enter(&mut self, term: &rules::Term) -> bool {
        let is_inner = self.is_inner;
        self.is_inner |= matches!(term.kind, Kind::Apply(op, _) if op.chooses_nan());
        is_inner
    }

    fn planned(&mut self, plan: Plan) -> bool {
        self.asked += 1;
        self.asked <= MAX_QUESTIONS && plan.answers >> (self.asked - 1) & 1 == 1
    }

    fn planned_once(&mut self, plan: Plan, which: usize) -> bool {
        let answer = self.shared[which].unwrap_or_else(|| self.planned(plan));
        *self.shared[which].insert(answer)
    }
}

impl Chooser<Terms> for Choices {
    fn answer(&mut self, terms: &mut Terms, question: Question) -> Term {
        let answer = match self.plan {
            Some(plan) => terms.truth(self.planned(plan)),
            None => terms.variable(1),
        };
        if question != Question::OtherZero {
            return answer;
        }
        let is_free = *self.zeros_are_unordered.get_or_insert_with(|| terms.variable(1));
        terms.and(&answer, &is_free)
    }

    fn nan(&mut self, terms: &mut Terms, format: Format, passed: &Term) -> Term {
        let Some((plan, (from, bits))) = self.plan.and_then(|plan| Some((plan, plan.nan?))) else {
            return terms.variable(format.width());
        };
        if self.is_inner && self.planned_once(plan, 1) {
            return *passed;
        }
        let sign = if self.planned_once(plan, 0) { format.sign() } else { 0 };
        let (moved, flips) =
            (moved_nan(terms, from, format, &bits), terms.constant(Int::new(format.width(), sign.into())));
        terms.binary(Op::Xor, &moved, &flips)
    }
}
