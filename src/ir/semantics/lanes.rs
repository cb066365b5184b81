//! The meaning of the operations that move lanes.

use super::{Algebra, Word, apply, choose_word};
use crate::ir::{Flags, Int, Op, Pred, Type};

/// The lanes of the result. Only a bitcast depends on the byte order. An index out of range gives poison.
pub fn move_lanes<A: Algebra>(
    algebra: &mut A,
    op: Op,
    ty: Type,
    operands: &[&[Word<A>]],
    big_endian: bool,
) -> Vec<Word<A>> {
    let first = operands[0];
    match op {
        Op::ExtractElement => vec![element(algebra, first, &operands[1][0])],
        Op::InsertElement => insert(algebra, first, &operands[1][0], &operands[2][0]),
        Op::Shuffle => {
            let both = [first, operands[1]].concat();
            operands[2].iter().map(|index| element(algebra, &both, index)).collect()
        }
        Op::Reduce(kind) => {
            let combine = |a: Word<A>, b| apply(algebra, kind.op(), Flags::empty(), ty, &[a, b]).0;
            first.iter().cloned().reduce(combine).into_iter().collect()
        }
        Op::BitCast => regroup(algebra, first, ty, big_endian),
        _ => unreachable!("{op} moves no lanes"),
    }
}

fn compare_index<A: Algebra>(algebra: &mut A, pred: Pred, index: &Word<A>, number: usize) -> A::Bool {
    let width = algebra.width(&index.bits).max(32);
    let (index, number) =
        (algebra.resize(&index.bits, width, false), algebra.constant(Int::new(width, number as u128)));
    algebra.compare(pred, &index, &number)
}

fn unless_out_of_range<A: Algebra>(algebra: &mut A, word: Word<A>, index: &Word<A>, count: usize) -> Word<A> {
    let outside = compare_index(algebra, Pred::Uge, index, count);
    let is_bad = algebra.or(&outside, &index.poison);
    Word { poison: algebra.or(&word.poison, &is_bad), ..word }
}

fn element<A: Algebra>(algebra: &mut A, vector: &[Word<A>], index: &Word<A>) -> Word<A> {
    let mut word = vector[0].clone();
    for (number, lane) in vector.iter().enumerate().skip(1) {
        let here = compare_index(algebra, Pred::Eq, index, number);
        word = choose_word(algebra, &here, lane, &word);
    }
    unless_out_of_range(algebra, word, index, vector.len())
}

fn insert<A: Algebra>(algebra: &mut A, vector: &[Word<A>], new: &Word<A>, index: &Word<A>) -> Vec<Word<A>> {
    let lane = |(number, old)| {
        let here = compare_index(algebra, Pred::Eq, index, number);
        let word = choose_word(algebra, &here, new, old);
        unless_out_of_range(algebra, word, index, vector.len())
    };
    vector.iter().enumerate().map(lane).collect()
}

/// A lane of the result is poison if any lane that gives it bits is.
fn regroup<A: Algebra>(algebra: &mut A, source: &[Word<A>], ty: Type, big_endian: bool) -> Vec<Word<A>> {
    let (from, to) = (algebra.width(&source[0].bits), ty.width());
    let lane = |index: u32| {
        let (low, wide) = (index * to, from.max(to));
        let mut word =
            Word { bits: algebra.constant(Int::zero(to)), poison: algebra.truth(false), object: None };
        for part in low / from..=(low + to - 1) / from {
            let piece = &source[if big_endian { source.len() - 1 - part as usize } else { part as usize }];
            let widened = algebra.resize(&piece.bits, wide, false);
            let distance = algebra.constant(Int::new(wide, low.abs_diff(part * from).into()));
            let moved =
                algebra.binary(if part * from < low { Op::LShr } else { Op::Shl }, &widened, &distance);
            let moved = algebra.resize(&moved, to, false);
            (word.bits, word.poison) =
                (algebra.binary(Op::Or, &word.bits, &moved), algebra.or(&word.poison, &piece.poison));
        }
        word
    };
    let mut lanes: Vec<Word<A>> = (0..ty.lane_count() as u32).map(lane).collect();
    if big_endian {
        lanes.reverse();
    }
    lanes
}
