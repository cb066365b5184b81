//! Looks for inputs that make a formula true whatever an opponent then chooses.
//!
//! Each round finds inputs that beat the opponent's answers so far, and then an answer to those
//! inputs. Answers are terms where possible, since one such answer disposes of many inputs.

use super::{Answer, Effort, Model, Solver, SolverMissing, Term, Terms, search, simulate};
use crate::hash::HashMap;
use crate::ir::semantics::Algebra;
use crate::ir::{Int, Pred};

const MAX_ROUNDS: usize = 10;
/// Generalizing takes time quadratic in the number of choices.
const MAX_GENERALIZED: usize = 48;
const SELECTOR_WIDTH: u32 = 4;

/// One of the opponent's variables.
pub struct Choice {
    pub variable: Term,
    /// Terms that may be good values for it, the likeliest first. Never empty.
    pub answers: Vec<Term>,
}

pub struct Game<'a> {
    pub terms: &'a mut Terms,
    pub goal: Term,
    pub choices: &'a [Choice],
    pub effort: Effort,
    pub solver: &'a Solver,
    /// If not, the solver only confirms the inputs that simulation finds.
    pub is_thorough: bool,
}

type Strategy = HashMap<Term, Term>;

impl Game<'_> {
    pub fn play(mut self) -> Result<Answer, SolverMissing> {
        let mut strategy: Strategy =
            self.choices.iter().map(|choice| (choice.variable, choice.answers[0])).collect();
        let mut beats_all = Term::TRUE;
        for _ in 0..MAX_ROUNDS {
            let beats_last = self.terms.substitute(self.goal, &strategy);
            beats_all = self.terms.and(&beats_all, &beats_last);
            let inputs =
                match search(self.terms, beats_all, self.effort, self.is_thorough.then_some(self.solver))? {
                    Answer::Found(inputs) if !self.choices.is_empty() => inputs,
                    answer => return Ok(answer),
                };
            strategy = match self.answer(&inputs)? {
                Ok(strategy) => strategy,
                Err(Answer::Impossible) => return Ok(Answer::Found(inputs)),
                Err(undecided) => return Ok(undecided),
            };
        }
        if !self.is_thorough {
            return Ok(Answer::Unknown(format!("no result in {MAX_ROUNDS} rounds")));
        }
        let variables: Vec<Term> = self.choices.iter().map(|choice| choice.variable).collect();
        self.solver.solve(self.terms, self.goal, &variables)
    }

    /// Choices that make the goal false at `inputs`, or what the search for them ended in.
    fn answer(&mut self, inputs: &Model) -> Result<Result<Strategy, Answer>, SolverMissing> {
        let answers = self.choices.iter().flat_map(|choice| choice.answers.iter().copied());
        let variables = self.terms.variables(&[self.goal]);
        let values =
            self.terms.evaluate(&answers.chain(variables.iter().copied()).collect::<Vec<_>>(), inputs);
        let mut fixed: Strategy =
            variables.iter().map(|&each| (each, self.terms.constant(values[&each].clone()))).collect();
        for choice in self.choices {
            fixed.remove(&choice.variable);
        }
        let goal = self.terms.substitute(self.goal, &fixed);
        let escapes = self.terms.not(&goal);

        let menus: Strategy =
            self.choices.iter().map(|choice| (choice.variable, self.menu(choice, &values))).collect();
        let escapes_by_menu = self.terms.substitute(escapes, &menus);
        let chosen = match simulate(self.terms, escapes_by_menu, self.effort) {
            Answer::Found(picks) => {
                menus.iter().map(|(&variable, &menu)| (variable, self.terms.value(menu, &picks))).collect()
            }
            _ => match search(self.terms, escapes, self.effort, Some(self.solver))? {
                Answer::Found(chosen) => chosen,
                failure => return Ok(Err(failure)),
            },
        };
        Ok(Ok(self.generalize(escapes, chosen, &values)))
    }

    /// The value of whichever answer a new variable selects.
    fn menu(&mut self, choice: &Choice, values: &Model) -> Term {
        let selector = self.terms.variable(SELECTOR_WIDTH);
        let mut menu = self.terms.constant(values[&choice.answers[0]].clone());
        for (number, answer) in (0..).zip(&choice.answers).skip(1) {
            let [number, value] = [Int::new(SELECTOR_WIDTH, number), values[answer].clone()]
                .map(|int| self.terms.constant(int));
            let selected = self.terms.compare(Pred::Eq, &selector, &number);
            menu = self.terms.choose(&selected, &value, &menu);
        }
        menu
    }

    /// Replaces each chosen number by the first answer that serves as well.
    fn generalize(&mut self, escapes: Term, mut chosen: Model, values: &Model) -> Strategy {
        let mut strategy = Strategy::default();
        for choice in self.choices {
            let zero = Int::zero(self.terms.width(&choice.variable));
            let number = chosen.get(&choice.variable).cloned().unwrap_or(zero);
            let answer = choice.answers.iter().copied().find(|answer| {
                chosen.insert(choice.variable, values[answer].clone());
                values[answer] == number
                    || self.choices.len() <= MAX_GENERALIZED && self.terms.value(escapes, &chosen).is_one()
            });
            if answer.is_none() {
                chosen.insert(choice.variable, number.clone());
            }
            strategy.insert(choice.variable, answer.unwrap_or_else(|| self.terms.constant(number)));
        }
        strategy
    }
}
