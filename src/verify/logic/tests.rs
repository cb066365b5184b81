//! The simplifier, the circuits and the solver must all agree with plain integers.

use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::ir::semantics::{self, Algebra, Concrete, Word};
use crate::ir::{Flags, Int, Op, Pred};

const EFFORT: Effort = Effort { exhaustive: 1 << 20, sampled: 1 << 16 };

fn integer_operations(width: u32) -> impl Iterator<Item = (Op, u32)> {
    Op::integral().filter_map(move |op| match op {
        Op::Gep | Op::PtrToInt | Op::IntToPtr | Op::Select => None,
        Op::Bswap if width != 16 => None,
        Op::Icmp(_) | Op::Overflows(_) | Op::Trunc => Some((op, 1)),
        Op::ZExt | Op::SExt | Op::UCmp | Op::SCmp => Some((op, width + 2)),
        _ => Some((op, width)),
    })
}

/// True for the `variables` at `values` if and only if the term disagrees with the integers.
fn disagreement(
    terms: &mut Terms,
    (op, width): (Op, u32),
    flags: Flags,
    variables: &[Term],
    values: &[Int],
) -> Term {
    let words: Vec<_> =
        variables.iter().map(|&bits| Word { bits, poison: Term::FALSE, object: None }).collect();
    let (word, traps) = semantics::apply(terms, op, flags, crate::ir::Type::int(width), &words);
    let integers: Vec<_> = values.iter().cloned().map(Word::int).collect();
    let (expected, should_trap) =
        semantics::apply(&mut Concrete, op, flags, crate::ir::Type::int(width), &integers);
    let mut differs = |term: Term, value: Int| {
        let value = terms.constant(value);
        terms.differ(term, value)
    };
    let wrong = [
        differs(word.bits, expected.bits),
        differs(word.poison, Int::from_bool(expected.poison)),
        differs(traps, Int::from_bool(should_trap)),
    ];
    let elsewhere: Vec<Term> =
        variables.iter().zip(values).map(|(&term, value)| differs(term, value.clone())).collect();
    let (wrong, elsewhere) = (terms.any(wrong), terms.any(elsewhere));
    terms.unless(wrong, elsewhere)
}

fn disagreements(width: u32, samples: usize, mut check: impl FnMut(&Terms, Term, Op)) {
    let mut random = ChaCha8Rng::seed_from_u64(width.into());
    for (op, result_width) in integer_operations(width).filter(|(op, _)| width < 16 || op.arity() == 1) {
        let mut terms = Terms::default();
        let variables: Vec<Term> = (0..op.arity()).map(|_| terms.variable(width)).collect();
        let mut any = Term::FALSE;
        for _ in 0..samples {
            let values: Vec<Int> = variables.iter().map(|_| Int::new(width, random.random())).collect();
            let flags = op.allowed_flags() & Flags::from_bits_truncate(random.random());
            let wrong = disagreement(&mut terms, (op, result_width), flags, &variables, &values);
            any = terms.or(&any, &wrong);
        }
        check(&terms, any, op);
    }
}

#[test]
fn circuits_agree_with_integers() {
    for width in [1, 2, 3, 5, 16] {
        disagreements(width, 200, |terms, goal, op| {
            assert!(matches!(simulate(terms, goal, EFFORT), Answer::Impossible), "{op} at i{width}");
        });
    }
}

#[test]
fn the_solver_agrees_with_integers() {
    let solver = Solver::new(Duration::from_secs(60));
    for width in [1, 3, 16] {
        disagreements(width, 30, |terms, goal, op| {
            let answer = solver.solve(terms, goal, &[]).unwrap();
            assert!(matches!(answer, Answer::Impossible), "{op} at i{width}: {answer:?}");
        });
    }
}

#[test]
fn both_searches_find_a_lone_solution() {
    let solver = Solver::new(Duration::from_secs(60));
    for value in [Int::new(18, 0x2b5a7), Int::signed_min(65), Int::signed(128, -2)] {
        let mut terms = Terms::default();
        let (variable, constant) = (terms.variable(value.width()), terms.constant(value.clone()));
        let goal = terms.compare(Pred::Eq, &variable, &constant);
        for answer in [simulate(&terms, goal, EFFORT), solver.solve(&terms, goal, &[]).unwrap()] {
            assert!(
                matches!(&answer, Answer::Found(model) if model[&variable] == value),
                "{value:?}: {answer:?}"
            );
        }
    }
}

/// A formula over two words with flags, shifts, products and quotients, which a few inputs at most meet.
fn random_goal(terms: &mut Terms, width: u32, random: &mut ChaCha8Rng) -> Term {
    let operations: Vec<(Op, u32)> = integer_operations(width).filter(|(op, _)| *op != Op::Trunc).collect();
    let mut words: Vec<Word<Terms>> = (0..2).map(|_| terms.any_word(width, false, Term::FALSE)).collect();
    let constant = terms.constant(Int::new(width, random.random()));
    words.push(Word { bits: constant, poison: Term::FALSE, object: None });
    let mut goal = Term::TRUE;
    for _ in 0..4 {
        let (op, result_width) = operations[random.random_range(0..operations.len())];
        let operands: Vec<_> =
            (0..op.arity()).map(|_| words[random.random_range(0..words.len())].clone()).collect();
        let flags = op.allowed_flags() & Flags::from_bits_truncate(random.random());
        let (word, _) = semantics::apply(terms, op, flags, crate::ir::Type::int(result_width), &operands);
        let bits = terms.resize(&word.bits, width, random.random());
        let pred = [Pred::Eq, Pred::Eq, Pred::Ne, Pred::Ult, Pred::Slt][random.random_range(0..5)];
        let test = terms.compare(pred, &bits, &words[random.random_range(0..words.len())].bits);
        let test = if random.random_ratio(3, 4) {
            terms.unless(test, word.poison)
        } else {
            terms.or(&test, &word.poison)
        };
        goal = terms.and(&goal, &test);
        words.push(Word { bits, poison: Term::FALSE, object: None });
    }
    goal
}

#[test]
fn cases_and_integers_never_contradict_enumeration() {
    let (solver, mut random) = (Solver::new(Duration::from_secs(60)), ChaCha8Rng::seed_from_u64(0));
    let mut proofs = [0, 0];
    for round in 0..3000 {
        let mut terms = Terms::default();
        let goal = random_goal(&mut terms, [1, 2, 3, 4, 9][round % 5], &mut random);
        let is_possible = matches!(simulate(&terms, goal, EFFORT), Answer::Found(_));
        let by_cases = Cases { work: 100_000, solver: None }.decide(&mut terms, goal).unwrap();
        let as_integers =
            (round % 11 == 0).then(|| solver.solve_as_integers(&terms, goal, Patience::Brief).unwrap());
        for (answer, proofs) in [by_cases].into_iter().chain(as_integers).zip(&mut proofs) {
            match answer {
                Answer::Found(model) => assert!(terms.value(goal, &model).is_one(), "round {round}"),
                Answer::Impossible => {
                    assert!(!is_possible, "round {round}");
                    *proofs += 1;
                }
                Answer::Unknown(_) => {}
            }
        }
    }
    assert!(proofs[0] > 1000 && proofs[1] > 50, "{proofs:?}");
}
