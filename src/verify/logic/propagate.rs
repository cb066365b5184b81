//! Simplifies a conjunction by what its own parts say: `x == 3 and f(x)` becomes `f(3)`.

use super::Answer;
use super::term::{Node, Term, Terms};
use crate::hash::HashMap;
use crate::ir::Pred;
use crate::ir::semantics::Algebra;

/// Stopping early only leaves the goal less simple.
const MAX_PASSES: usize = 12;

/// Has `decide` answer for a simpler goal that can be met exactly if `goal` can, and completes its model.
pub fn with_propagated<E>(
    terms: &mut Terms,
    mut goal: Term,
    decide: impl FnOnce(&mut Terms, Term) -> Result<Answer, E>,
) -> Result<Answer, E> {
    let (count, mut eliminated) = (terms.count(), Vec::new());
    for _ in 0..MAX_PASSES {
        let before = eliminated.len();
        let literals = terms.literals(goal);
        let (pinned, changed) = pin(terms, &literals, &mut eliminated);
        goal = pinned;
        if !changed && eliminated.len() == before {
            let Some((variable, value)) = definition(terms, &literals) else { break };
            goal = terms.substitute(goal, &[(variable, value)].into_iter().collect());
            eliminated.push((variable, value));
        }
    }
    let mut answer = if goal == Term::FALSE { Answer::Impossible } else { decide(terms, goal)? };
    if let Answer::Found(model) = &mut answer {
        for &(variable, value) in eliminated.iter().rev() {
            model.insert(variable, terms.value(value, model));
        }
    }
    terms.truncate(count);
    Ok(answer)
}

/// Replaces each term that a literal pins to a constant, wherever another literal reads it. A literal
/// is restated only by those about its own operands, so none can vouch for itself.
fn pin(terms: &mut Terms, literals: &[(Term, bool)], eliminated: &mut Vec<(Term, Term)>) -> (Term, bool) {
    let mut pinned = HashMap::default();
    for &(literal, wanted) in literals {
        let (term, value) = match *terms.node(literal) {
            Node::Compare(Pred::Eq, term, value) if wanted && terms.as_int(value).is_some() => (term, value),
            _ => (literal, terms.truth(wanted)),
        };
        if pinned.insert(term, value).is_some_and(|other| other != value) {
            return (Term::FALSE, false);
        }
    }
    let roots: Vec<Term> = pinned.keys().copied().collect();
    let (mut goal, mut changed) = (Term::TRUE, false);
    terms.rebuild(&roots, |terms, old, new| {
        changed |= old != new;
        let Some(&value) = pinned.get(&old) else { return new };
        if terms.is_variable(old) {
            eliminated.push((old, value));
        } else {
            let holds = terms.compare(Pred::Eq, &new, &value);
            goal = terms.and(&goal, &holds);
        }
        if terms.as_int(old).is_some() { old } else { value }
    });
    (goal, changed)
}

/// A variable, and a term without it that the literals make it equal to.
fn definition(terms: &Terms, literals: &[(Term, bool)]) -> Option<(Term, Term)> {
    literals.iter().find_map(|&(literal, wanted)| {
        let (&Node::Compare(Pred::Eq, a, b), true) = (terms.node(literal), wanted) else { return None };
        let defines = |&(variable, value): &(Term, Term)| {
            terms.is_variable(variable) && !terms.cone(&[value]).contains(&variable)
        };
        [(b, a), (a, b)].into_iter().find(defines)
    })
}
