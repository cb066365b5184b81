//! Every transfer function against the meaning of its operation, and the solver against enumeration.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::domain::low_bits;
use super::linear::{LimitHit, Sum, System};
use super::*;
use crate::ir::semantics::{Concrete, Word, apply};
use crate::ir::{Flags, Int, Op, Pred};

/// Facts with values that satisfy them: all of those at small widths.
struct Sample {
    facts: Facts,
    values: Vec<u128>,
}

fn number(random: &mut ChaCha8Rng, width: u32) -> u128 {
    let (small, power) = (random.random_range(0..4), 1u128 << random.random_range(0..width));
    let value = match random.random_range(0..7) {
        0 => small,
        1 => power,
        2 => power.wrapping_sub(small),
        3 => (1u128 << (width - 1)).wrapping_add(small).wrapping_sub(2),
        4 => random.random::<u128>() >> random.random_range(0..128),
        5 => random.random_range(0..=width.into()),
        _ => random.random(),
    };
    (if random.random_bool(0.25) { !value } else { value }) & low_bits(width)
}

fn sample(random: &mut ChaCha8Rng, width: u32) -> Sample {
    let mut values = vec![number(random, width)];
    for _ in 0..random.random_range(0..4) {
        let near = values[0].wrapping_add(random.random_range(0..4)) & low_bits(width);
        values.push(if random.random() { near } else { number(random, width) });
    }
    let facts = values.iter().map(|&value| Facts::exactly(width, value)).reduce(|a, b| a.join(&b)).unwrap();
    let facts = if random.random_bool(0.1) { Facts::unknown(width) } else { facts };
    if width <= 4 {
        values = (0..1 << width).filter(|&value| facts.may_be(value)).collect();
    }
    Sample { facts, values }
}

/// The widths of the result and the operands.
fn shape(random: &mut ChaCha8Rng, op: Op, width: u32) -> Option<(u32, Vec<u32>)> {
    let other =
        if width <= 4 { random.random_range(1..=4) } else { [8, 64, 65, 128][random.random_range(0..4)] };
    Some(match op {
        Op::Icmp(_) | Op::Overflows(_) => (1, vec![width; 2]),
        Op::UCmp | Op::SCmp => (other.max(2), vec![width; 2]),
        Op::Select => (width, vec![1, width, width]),
        Op::Gep if random.random() && width != 4 => (width, vec![width, other, width, width, width]),
        Op::Gep => (width, vec![width, if random.random() { other } else { width }, width]),
        Op::Trunc if other >= width => return None,
        Op::ZExt | Op::SExt if other <= width => return None,
        Op::Bswap if !width.is_multiple_of(16) => return None,
        _ if op.is_cast() => (other, vec![width]),
        _ => (width, vec![width; op.arity()]),
    })
}

/// The result, or `None` for poison and undefined behaviour.
fn evaluate(op: Op, flags: Flags, width: u32, operands: &[Facts], values: &[u128]) -> Option<u128> {
    let words: Vec<_> =
        operands.iter().zip(values).map(|(facts, &v)| Word::int(Int::new(facts.width, v))).collect();
    let (word, undefined) = apply(&mut Concrete, op, flags, crate::ir::Type::int(width), &words);
    word.bits.to_u128().filter(|_| !word.poison && !undefined)
}

fn check_operation(random: &mut ChaCha8Rng, op: Op, width: u32) {
    let Some((width, widths)) = shape(random, op, width) else { return };
    let flags = op.allowed_flags().difference(Flags::INBOUNDS).iter().filter(|_| random.random()).collect();
    let mut samples: Vec<Sample> = widths.iter().map(|&width| sample(random, width)).collect();
    for scale in samples.iter_mut().skip(2).step_by(2).filter(|_| op == Op::Gep) {
        *scale = Sample {
            facts: Facts::exactly(scale.facts.width, scale.values[0]),
            values: vec![scale.values[0]],
        };
    }
    let operands: Vec<Facts> = samples.iter().map(|sample| sample.facts).collect();
    let inputs = samples.iter().fold(vec![Vec::new()], |inputs, sample| {
        inputs
            .iter()
            .flat_map(|start| sample.values.iter().map(|&next| [&start[..], &[next]].concat()))
            .collect()
    });
    let (result, proven) = (forward(op, flags, width, &operands), proven_flags(op, width, &operands));
    assert_eq!(result.reduced(), Some(result), "{op} {flags:?} {operands:?}");
    let mut assumed = sample(random, width).facts;
    if let Some(reached) =
        evaluate(op, flags, width, &operands, &inputs[random.random_range(0..inputs.len())])
    {
        assumed = [assumed, Facts::exactly(width, reached), assumed.join(&Facts::exactly(width, reached))]
            [random.random_range(0..3)];
    }
    let mut tightened = operands.clone();
    let is_possible = backward(op, flags, &assumed, &mut tightened);
    for input in &inputs {
        let case = || format!("{op} {flags:?} {input:?} of {operands:?}");
        let flagless = evaluate(op, Flags::empty(), width, &operands, input);
        assert_eq!(evaluate(op, proven, width, &operands, input), flagless, "{proven:?} on {}", case());
        assert!(flagless.is_some() || !is_total(op, width, &operands), "totality of {}", case());
        let Some(value) = evaluate(op, flags, width, &operands, input) else { continue };
        assert!(result.may_be(value), "forward {} gave {result:?}", case());
        let is_kept = is_possible && tightened.iter().zip(input).all(|(facts, &each)| facts.may_be(each));
        assert!(is_kept || !assumed.may_be(value), "backward {} from {assumed:?} gave {tightened:?}", case());
    }
}

fn check_every_operation(seed: u64, widths: &[u32], rounds: usize) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    for op in Op::integral() {
        for &width in widths {
            (0..rounds).for_each(|_| check_operation(&mut random, op, width));
        }
    }
}

#[test]
fn transfer_functions_hold_for_every_value_at_small_widths() {
    check_every_operation(1, &[1, 2, 3, 4], 300);
}

#[test]
fn transfer_functions_hold_for_samples_at_large_widths() {
    check_every_operation(2, &[8, 16, 64, 65, 127, 128], 300);
}

#[test]
fn reduction_is_the_join_of_the_values_that_remain() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..30_000 {
        let width = random.random_range(1..=6);
        let (a, b) = (sample(&mut random, width).facts, sample(&mut random, width).facts);
        let (low, high) = (number(&mut random, width), number(&mut random, width));
        let both = || (0..1 << width).filter(|&value| a.may_be(value) && b.may_be(value));
        let tightest = both().map(|value| Facts::exactly(width, value)).reduce(|a, b| a.join(&b));
        assert_eq!(a.meet(&b), tightest, "{a:?} and {b:?}");
        let ranged = a.within(low, high).reduced();
        for value in (0..1u128 << width).filter(|&value| a.may_be(value)) {
            let is_inside =
                if low <= high { low <= value && value <= high } else { low <= value || value <= high };
            assert!(!is_inside || ranged.is_some_and(|facts| facts.may_be(value)), "{a:?} in {low}..={high}");
        }
    }
}

#[test]
fn untracked_widths_know_nothing() {
    for op in Op::integral() {
        let mut operands = vec![Facts::of_int(&Int::zero(200)); op.arity()];
        if op == Op::Select {
            operands[0] = Facts::unknown(1);
        }
        let width = if matches!(op, Op::Icmp(_) | Op::Overflows(_)) { 1 } else { 200 };
        assert_eq!(forward(op, op.allowed_flags(), width, &operands), Facts::unknown(width));
        assert_eq!(proven_flags(op, width, &operands), Flags::empty());
        assert!(backward(op, op.allowed_flags(), &Facts::unknown(width), &mut operands));
        assert_eq!(is_total(op, width, &operands), !op.is_shift() && !op.is_division());
    }
    assert_eq!(decide(Pred::Eq, &Facts::unknown(0), &Facts::unknown(0)), None);
}

fn range(low: i128, high: i128) -> Facts {
    Facts::of_range(&Int::signed(8, low), &Int::signed(8, high))
}

#[test]
fn forward_finds_tight_results() {
    let (any, none) = (Facts::unknown(8), Flags::empty());
    let power = forward(Op::Shl, none, 8, &[range(1, 1), any]);
    assert!(power.at_most_one_bit && power.is_non_zero());
    assert_eq!(forward(Op::Ctpop, none, 8, &[power]), range(1, 1));
    assert_eq!(forward(Op::Add, none, 8, &[range(-3, 4), range(10, 11)]), range(7, 15));
    assert_eq!(forward(Op::SRem, none, 8, &[any, range(5, 5)]), range(-4, 4));
    assert_eq!(forward(Op::AShr, none, 8, &[any, range(5, 7)]).sign_bits(), 6);
    assert_eq!(forward(Op::Mul, none, 8, &[any, range(12, 12)]).zeros, 3);
}

#[test]
fn backward_finds_tight_operands() {
    let tightened = |op: Op, result: Facts, mut operands: [Facts; 2]| {
        backward(op, Flags::empty(), &result, &mut operands).then_some(operands[0])
    };
    let (any, yes) = (Facts::unknown(8), Facts::exactly(1, 1));
    assert_eq!(tightened(Op::Icmp(Pred::Ne), yes, [range(3, 9), range(9, 9)]), Some(range(3, 8)));
    assert_eq!(tightened(Op::Add, range(0, 9), [any, range(5, 5)]), Some(range(-5, 4)));
    assert_eq!(tightened(Op::Mul, range(9, 9), [any, range(3, 3)]), Some(range(3, 3)));
    assert_eq!(tightened(Op::UDiv, range(2, 3), [any, range(10, 10)]), Some(range(20, 39)));
    assert_eq!(tightened(Op::Icmp(Pred::Ult), yes, [range(5, 9), range(0, 5)]), None);
}

fn row(constant: i128, coefficients: &[i128]) -> Sum {
    let terms =
        (0..).zip(coefficients).map(|(variable, &factor)| Sum::variable(variable).scaled(factor).unwrap());
    terms.fold(Sum::constant(constant), |sum, term| sum.plus(&term).unwrap())
}

#[test]
fn the_solver_refutes_only_systems_without_solutions() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    let (mut unsolvable, mut refuted) = (0, 0);
    for _ in 0..4000 {
        let mut random_row =
            || row(random.random_range(-6..=6), &[(); 3].map(|()| random.random_range(-3..=3)));
        let rows = [(); 5].map(|()| random_row());
        let mut system = System::default();
        rows[1..].iter().for_each(|row| system.push(row.clone()));
        (0..3).for_each(|variable| system.bound(variable, -4, 3));
        let value = |row: &Sum, point: i128| {
            let terms =
                row.terms().iter().map(|&(variable, factor)| factor * ((point >> (3 * variable) & 7) - 4));
            row.constant_part() + terms.sum::<i128>()
        };
        let is_solvable = (0..512).any(|point| rows.iter().all(|row| value(row, point) <= 0));
        let is_refuted = system.refutes(&rows[..1]) == Ok(true);
        assert!(!(is_solvable && is_refuted), "{rows:?}");
        (unsolvable, refuted) = (unsolvable + u32::from(!is_solvable), refuted + u32::from(is_refuted));
    }
    assert!(refuted * 10 > unsolvable * 9, "{refuted} of {unsolvable}");
}

#[test]
fn overflow_is_a_limit_and_never_a_refutation() {
    let huge = i128::MAX / 2;
    let mut system = System::default();
    system.push(row(0, &[huge, -3]));
    assert_eq!(system.refutes(&[row(0, &[-5, huge - 2])]), Err(LimitHit));
    assert_eq!(Sum::variable(0).scaled(huge).and_then(|sum| sum.scaled(3)), None);
}

#[test]
fn a_long_chain_answers_near_questions() {
    let less =
        |a: u32, b: u32| Sum::variable(a).minus(&Sum::variable(b)).and_then(|sum| sum.offset(1)).unwrap();
    let mut system = System::default();
    (0..10_000).for_each(|variable| system.push(less(variable, variable + 1)));
    assert_eq!(system.refutes(&[less(5010, 5000)]), Ok(true));
    assert_eq!(system.refutes(&[less(9000, 0)]), Err(LimitHit));
}
