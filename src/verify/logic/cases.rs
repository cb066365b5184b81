//! Decides a formula by cases, until no product, quotient or shift has a varying right operand.
//!
//! A shift by `n` becomes one case for each amount, a divisor that must be a power of two one case for
//! each power, and a select under a product two cases. What is left suits a decision diagram.

use super::diagram::Diagram;
use super::term::{Model, Node, Term, Terms};
use super::{Answer, Patience, Solver, SolverMissing, polynomial, with_propagated};
use crate::ir::semantics::Algebra;
use crate::ir::{Int, Op, Pred};

/// Enough for every value of a byte, and for the powers of two in 128 bits with their negations.
const MAX_VALUES: usize = 260;
/// One diagram holds a node for most of its steps, so this bounds the memory too.
const MAX_DIAGRAM_WORK: u64 = 2_500_000;
/// For a diagram that is only a shortcut.
const SHORTCUT_WORK: u64 = 200_000;
/// What visiting a term costs, in steps of a diagram.
const TERM_WORK: u64 = 8;
/// What an easy question to the solver costs, in the same steps.
const QUESTION_WORK: u64 = 600_000;
const MAX_DEPTH: usize = 24;

pub struct Cases<'a> {
    /// The steps that are left, of about 50 ns each. It counts work, so the outcome is the same on any machine.
    pub work: u64,
    /// Asked about a case that no diagram settles.
    pub solver: Option<&'a Solver>,
}

enum Split {
    /// All the values that the term can have.
    Values(Term, Vec<Int>),
    Amount(Term),
}

fn too_hard() -> Answer {
    Answer::Unknown("too hard to decide by cases".to_owned())
}

impl Cases<'_> {
    pub fn decide(&mut self, terms: &mut Terms, goal: Term) -> Result<Answer, SolverMissing> {
        Ok(match self.decide_case(terms, goal, 0)? {
            Answer::Found(model) if !terms.value(goal, &model).is_one() => too_hard(),
            answer => answer,
        })
    }

    fn decide_case(&mut self, terms: &mut Terms, goal: Term, depth: usize) -> Result<Answer, SolverMissing> {
        with_propagated(terms, goal, |terms, goal| {
            let cone = terms.cone(&[goal]);
            if !self.spend(TERM_WORK * cone.len() as u64) || depth > MAX_DEPTH {
                return Ok(too_hard());
            }
            if polynomial::is_contradictory(terms, goal) {
                return Ok(Answer::Impossible);
            }
            let nonlinear: Vec<Term> = cone.into_iter().filter(|&term| terms.is_nonlinear(term)).collect();
            // With any results for the nonlinear operations, a diagram can only rule the goal out.
            let relaxed = with_any_results(terms, goal);
            let shortcut = self.diagram(terms, relaxed, SHORTCUT_WORK.min(self.work / 2));
            match shortcut.map(|diagram| diagram.models(terms).next()) {
                Some(None) => return Ok(Answer::Impossible),
                Some(Some(model)) if nonlinear.is_empty() => return Ok(Answer::Found(model)),
                _ => {}
            }
            if let Some(split) = self.choose_split(terms, goal, &nonlinear) {
                return self.decide_each(terms, goal, split, depth + 1);
            }
            // The solver takes over sooner than a diagram gives up.
            if nonlinear.is_empty()
                && self.solver.is_none()
                && let Some(diagram) = self.diagram(terms, goal, MAX_DIAGRAM_WORK)
            {
                return Ok(diagram.models(terms).next().map_or(Answer::Impossible, Answer::Found));
            }
            let solver = self.solver.filter(|_| self.spend(QUESTION_WORK));
            solver.map_or(Ok(too_hard()), |solver| solver.solve_as_integers(terms, goal, Patience::Full))
        })
    }

    fn spend(&mut self, work: u64) -> bool {
        self.work = self.work.saturating_sub(work);
        self.work > 0
    }

    fn diagram(&mut self, terms: &Terms, goal: Term, limit: u64) -> Option<Diagram> {
        let granted = self.work.min(limit);
        let mut left = granted;
        let diagram = Diagram::new(terms, goal, &mut left);
        self.work -= granted - left;
        diagram
    }

    fn choose_split(&mut self, terms: &mut Terms, goal: Term, nonlinear: &[Term]) -> Option<Split> {
        let (mut factors, mut amounts) = (Vec::new(), Vec::new());
        for &term in nonlinear {
            match *terms.node(term) {
                Node::Binary(op, _, amount) if op.is_shift() => amounts.push(amount),
                Node::Binary(Op::Mul, a, b) => factors.extend([b, a]),
                Node::Binary(_, _, divisor) => factors.push(divisor),
                _ => {}
            }
        }
        let condition = terms.cone(&[goal]).into_iter().find_map(|term| match *terms.node(term) {
            Node::Choose(condition, ..) => Some(condition),
            Node::Resize { of, .. } if terms.width(&of) == 1 => Some(of),
            _ => None,
        });
        let amount = amounts.iter().copied().min();
        // With a product left over, splitting the amounts alone would only multiply the failures.
        let condition = condition.filter(|_| amount.is_none() || !factors.is_empty());
        let by_condition =
            condition.map(|condition| Split::Values(condition, [false, true].map(Int::from_bool).into()));
        let operands = terms.variables(&[factors, amounts].concat());
        let narrowed = terms.variables(&[goal]).into_iter().filter_map(|variable| {
            Some((variable, self.possible_values(terms, goal, variable, operands.contains(&variable))?))
        });
        let narrowed = narrowed.min_by_key(|(_, values)| values.len());
        match (narrowed, amount) {
            (Some((variable, values)), Some(amount)) if values.len() <= terms.width(&amount) as usize + 1 => {
                Some(Split::Values(variable, values))
            }
            (_, Some(amount)) => by_condition.or(Some(Split::Amount(amount))),
            (Some((variable, values)), None) => Some(Split::Values(variable, values)),
            (None, None) => by_condition,
        }
    }

    /// The values of `variable` that the literals about it alone allow, if they are few. Merely being narrow is
    /// worth a split only for the operand of a nonlinear operation.
    fn possible_values(
        &mut self,
        terms: &mut Terms,
        goal: Term,
        variable: Term,
        is_operand: bool,
    ) -> Option<Vec<Int>> {
        let width = terms.width(&variable);
        let mut literals = terms.literals(goal);
        literals.retain(|&(literal, _)| {
            let is_foreign =
                |&term: &Term| terms.is_nonlinear(term) || terms.is_variable(term) && term != variable;
            !terms.cone(&[literal]).iter().any(is_foreign)
        });
        let allowed = terms.conjunction(literals);
        if !is_operand && (allowed == Term::TRUE || width <= MAX_VALUES.ilog2()) {
            return None;
        }
        let diagram = self.diagram(terms, allowed, SHORTCUT_WORK)?;
        let values: Vec<Int> = if diagram.is_always_true() {
            (0..1 << width.min(MAX_VALUES.ilog2() + 1)).map(|value| Int::new(width, value)).collect()
        } else {
            let value = |mut model: Model| model.remove(&variable).unwrap_or(Int::zero(width));
            diagram.models(terms).map(value).take(MAX_VALUES + 1).collect()
        };
        (values.len() <= MAX_VALUES).then_some(values)
    }

    fn decide_each(
        &mut self,
        terms: &mut Terms,
        goal: Term,
        split: Split,
        depth: usize,
    ) -> Result<Answer, SolverMissing> {
        let (term, mut values, rest) = match split {
            Split::Values(term, values) => (term, values, None),
            Split::Amount(amount) => {
                let width = terms.width(&amount);
                let values = (0..width).map(|value| Int::new(width, value.into())).collect();
                (amount, values, Some(with_oversized_amount(terms, goal, amount)))
            }
        };
        // The cases in the middle are the hardest, so a hopeless split ends at once.
        let middle = values.len() / 2;
        values.rotate_left(middle);
        let (count, work_at_start) = (values.len() as u64, self.work);
        let substitution_work = TERM_WORK * terms.cone(&[goal]).len() as u64;
        for (done, value) in (0..).zip(values) {
            // The later cases are easier, but not four times.
            if (work_at_start - self.work) * (count - done) / 4 > self.work * done
                || !self.spend(substitution_work)
            {
                return Ok(too_hard());
            }
            let value = terms.constant(value);
            let equal = terms.compare(Pred::Eq, &term, &value);
            let fixed = terms.substitute(goal, &[(term, value)].into_iter().collect());
            let case = terms.and(&fixed, &equal);
            match self.decide_case(terms, case, depth)? {
                Answer::Impossible => {}
                answer => return Ok(answer),
            }
        }
        rest.map_or(Ok(Answer::Impossible), |case| self.decide_case(terms, case, depth))
    }
}

/// Has `decide` answer for each outcome of the inputs that select between other inputs. Two copies of a large
/// circuit then have the same operands, and become one.
pub fn for_each_selection(
    terms: &mut Terms,
    goal: Term,
    decide: &impl Fn(&mut Terms, Term) -> Result<Answer, SolverMissing>,
) -> Result<Answer, SolverMissing> {
    let selector = terms.cone(&[goal]).into_iter().find_map(|term| match *terms.node(term) {
        Node::Choose(condition, a, b)
            if terms.width(&a) > 1 && [condition, a, b].iter().all(|&each| terms.is_variable(each)) =>
        {
            Some(condition)
        }
        _ => None,
    });
    let Some(selector) = selector else { return decide(terms, goal) };
    for outcome in [false, true] {
        let value = terms.truth(outcome);
        let case = terms.substitute(goal, &[(selector, value)].into_iter().collect());
        match for_each_selection(terms, case, decide)? {
            Answer::Impossible => {}
            Answer::Found(mut model) => {
                model.insert(selector, Int::from_bool(outcome));
                return Ok(Answer::Found(model));
            }
            unknown => return Ok(unknown),
        }
    }
    Ok(Answer::Impossible)
}

/// The goal with a new variable for each nonlinear operation.
fn with_any_results(terms: &mut Terms, goal: Term) -> Term {
    let changed = terms.rebuild(&[goal], |terms, old, new| match terms.is_nonlinear(old) {
        true => terms.variable(terms.width(&old)),
        false => new,
    });
    *changed.get(&goal).unwrap_or(&goal)
}

/// The goal where `amount` is the width or more. All such shifts give the same.
fn with_oversized_amount(terms: &mut Terms, goal: Term, amount: Term) -> Term {
    let width = terms.width(&amount);
    let [top, whole] = [width - 1, width].map(|value| terms.constant(Int::new(width, value.into())));
    let changed = terms.rebuild(&[goal], |terms, _, new| match *terms.node(new) {
        Node::Binary(op, shifted, by) if op.is_shift() && by == amount => terms.binary(op, &shifted, &whole),
        _ => new,
    });
    let oversized = terms.compare(Pred::Ugt, &amount, &top);
    terms.and(changed.get(&goal).unwrap_or(&goal), &oversized)
}
