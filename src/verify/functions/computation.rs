//! The meaning of a pure instruction on whole values. Lane-wise operations defer to `ir::semantics`.

use crate::ir::semantics::{self, Algebra, Chooser, Question, Word};
use crate::ir::{Flags, Format, Int, Op, Pred, Scalar, Type};
use crate::llvm::Promises;
use crate::verify::logic::{Term, Terms};

/// Values of an unmodelled type are only moved, so they need just enough bits to be told apart.
const OPAQUE_WIDTH: u32 = 24;

/// A word for each lane. Overflow arithmetic has its results first, and then its overflow bits.
pub type Lanes = Vec<Word<Terms>>;

pub fn lane_widths(ty: Type) -> Vec<u32> {
    match ty.scalar {
        Scalar::Checked(width) => [vec![width; ty.lane_count()], vec![1; ty.lane_count()]].concat(),
        Scalar::Other(_) | Scalar::Void | Scalar::Memory => vec![OPAQUE_WIDTH; ty.lane_count()],
        Scalar::Int(_) | Scalar::Ptr { .. } | Scalar::Float(_) => vec![ty.width(); ty.lane_count()],
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Computation {
    /// One that has a choice takes two more operands: the NaN that it wants, and a bit for each of its questions.
    Apply(Op, Flags),
    /// Poison of any type. Freezing it gives an operation on these operands an arbitrary value to choose by.
    Latitude(Op),
    /// A bitcast among integers, floats and vectors of them.
    Regroup { big_endian: bool },
    /// A bitcast between these types, of which one is not modelled.
    Reinterpret(String),
    /// A load, from the operands that may have written its bytes.
    Read(super::memory::Read),
    /// The operand, or poison where it breaks a promise.
    Promise(Promises),
    /// The first operand, or poison where this unmodelled annotation objects to the operands.
    Annotation(String),
    /// Whether this unmodelled annotation lets the instruction run on the operands.
    Permission(String),
    /// The number of the edge that a branch or switch takes for the operand.
    Edge { cases: Vec<(Int, usize)>, default: usize },
}

impl Computation {
    /// Whether `new` refines this on equal operands, and keeps refining on operands that refine.
    pub fn is_refined_by(&self, new: &Self) -> bool {
        match (self, new) {
            (Self::Apply(op, flags), Self::Apply(new_op, new_flags)) => {
                op == new_op && flags.contains(*new_flags) && !(*flags - *new_flags).contains(Flags::NSZ)
            }
            (Self::Permission(_), _) => false,
            _ => self == new,
        }
    }

    /// The result, and whether computing it is undefined behaviour.
    pub fn run(&self, terms: &mut Terms, ty: Type, operands: &[&Lanes]) -> (Lanes, Term) {
        let first = operands[0];
        let mut moved = |op: Op, big_endian: bool| {
            let operands: Vec<&[Word<Terms>]> = operands.iter().map(|lanes| &lanes[..]).collect();
            semantics::move_lanes(terms, op, ty, &operands, big_endian)
        };
        let lanes = match *self {
            Self::Apply(op, flags) if op.is_lanewise() => return lanewise(terms, op, flags, ty, operands),
            Self::Apply(Op::WithOverflow(checked), _) => {
                let Scalar::Checked(width) = ty.scalar else {
                    unreachable!("overflow arithmetic has a checked type")
                };
                let parts = [(checked.parts().0, width), (Op::Overflows(checked), 1)];
                parts
                    .map(|(op, width)| lanewise(terms, op, Flags::empty(), ty.with_width(width), operands).0)
                    .concat()
            }
            Self::Apply(Op::ExtractValue(field), _) => {
                first[usize::from(field) * ty.lane_count()..][..ty.lane_count()].to_vec()
            }
            Self::Apply(op, _) if op.is_crossing() => moved(op, false),
            Self::Apply(op, _) => unreachable!("{op} is not a step"),
            Self::Read(ref read) => read.run(terms, ty, operands),
            Self::Latitude(_) => {
                let poison =
                    |width| Word { bits: terms.constant(Int::zero(width)), poison: Term::TRUE, object: None };
                lane_widths(ty).into_iter().map(poison).collect()
            }
            Self::Regroup { big_endian } => moved(Op::BitCast, big_endian),
            Self::Reinterpret(ref types) => {
                let inputs = ingredients(operands);
                let lane = |(index, width)| Word {
                    bits: terms.unknown(&format!("bitcast{index} {types}"), &inputs, width),
                    poison: terms.unknown(&format!("bitcast-poison{index} {types}"), &inputs, 1),
                    object: None,
                };
                lane_widths(ty).into_iter().enumerate().map(lane).collect()
            }
            Self::Promise(ref promises) => {
                first.iter().map(|word| promise(terms, word, ty, promises)).collect()
            }
            Self::Permission(ref text) => {
                let bits = terms.unknown(text, &ingredients(operands), 1);
                vec![Word { bits, poison: Term::FALSE, object: None }]
            }
            Self::Edge { ref cases, default } => vec![edge(terms, &first[0], cases, default, ty.width())],
            Self::Annotation(ref text) => {
                let objects = terms.unknown(text, &ingredients(operands), 1);
                first.iter().map(|word| poisoned(terms, word, objects)).collect()
            }
        };
        (lanes, Term::FALSE)
    }
}

fn ingredients(operands: &[&Lanes]) -> Vec<Term> {
    operands.iter().copied().flatten().flat_map(|word| [word.bits, word.poison]).collect()
}

fn poisoned(terms: &mut Terms, word: &Word<Terms>, condition: Term) -> Word<Terms> {
    Word { poison: terms.or(&word.poison, &condition), ..word.clone() }
}

/// The most questions that one operation asks.
pub const QUESTIONS: u32 = 5;

struct Frozen {
    nan: Term,
    answers: Term,
}

impl Frozen {
    fn next(&mut self, terms: &mut Terms) -> Term {
        let (answer, one) = (terms.resize(&self.answers, 1, false), terms.constant(Int::new(QUESTIONS, 1)));
        self.answers = terms.binary(Op::LShr, &self.answers, &one);
        answer
    }
}

impl Chooser<Terms> for Frozen {
    fn answer(&mut self, terms: &mut Terms, _: Question) -> Term {
        self.next(terms)
    }

    /// Either a fixed NaN or the operand's, which follows an undef operand from use to use.
    fn nan(&mut self, terms: &mut Terms, format: Format, passed: &Term) -> Term {
        let sign = terms.constant(Int::new(format.width(), format.sign().into()));
        let flips = terms.binary(Op::And, &self.nan, &sign);
        let (hands_on, passed) = (self.next(terms), terms.binary(Op::Xor, passed, &flips));
        terms.choose(&hands_on, &passed, &self.nan)
    }
}

/// A scalar operand, such as a select's condition, serves every lane.
fn lanewise(terms: &mut Terms, op: Op, flags: Flags, ty: Type, operands: &[&Lanes]) -> (Lanes, Term) {
    let (lanes, traps): (Lanes, Vec<Term>) = (lane_widths(ty).into_iter().enumerate())
        .map(|(index, width)| {
            let words: Lanes = operands.iter().map(|lanes| lanes[index % lanes.len()].clone()).collect();
            match (
                words.get(op.arity()..).filter(|_| op != Op::Gep),
                if ty.is_float() { ty } else { Type::int(width) },
            ) {
                (Some([nan, answers]), ty) => {
                    let mut chooser = Frozen { nan: nan.bits, answers: answers.bits };
                    semantics::apply_choosing(terms, op, flags, ty, &words[..op.arity()], &mut chooser)
                }
                (_, ty) => semantics::apply(terms, op, flags, ty, &words),
            }
        })
        .unzip();
    (lanes, terms.any(traps))
}

fn promise(terms: &mut Terms, word: &Word<Terms>, ty: Type, promises: &Promises) -> Word<Terms> {
    let width = terms.width(&word.bits);
    let [mask, zero] = [Int::ones(width).shl(promises.align_log2.into()).not(), Int::zero(width)]
        .map(|int| terms.constant(int));
    let low_bits = terms.binary(Op::And, &word.bits, &mask);
    let mut broken = terms.differ(low_bits, zero);
    if let Some(format) = ty.format() {
        let classes = terms.constant(Int::new(10, promises.excluded_classes.into()));
        broken = semantics::is_in_classes(terms, format, &word.bits, &classes);
    }
    for ranges in &promises.range_lists {
        let mut outside_all = Term::TRUE;
        for ends in ranges {
            let [low, high] = ends.each_ref().map(|words| Int::from_words(width, words));
            let (span, low) = (terms.constant(high.sub(&low)), terms.constant(low));
            let offset = terms.binary(Op::Sub, &word.bits, &low);
            let outside = terms.compare(Pred::Ugt, &offset, &span);
            outside_all = terms.and(&outside_all, &outside);
        }
        broken = terms.or(&broken, &outside_all);
    }
    poisoned(terms, word, broken)
}

fn edge(
    terms: &mut Terms,
    word: &Word<Terms>,
    cases: &[(Int, usize)],
    default: usize,
    width: u32,
) -> Word<Terms> {
    let mut bits = terms.constant(Int::new(width, default as u128));
    for (case, number) in cases {
        let [case, number] = [case.clone(), Int::new(width, *number as u128)].map(|int| terms.constant(int));
        let matches = terms.compare(Pred::Eq, &word.bits, &case);
        bits = terms.choose(&matches, &number, &bits);
    }
    Word { bits, poison: word.poison, object: None }
}
