//! The meaning of each operation: value, poison and undefined behaviour.
//!
//! It is written once, over any [`Algebra`]. Integers give constant folding and the evaluator; SMT
//! terms give the prover.

mod float;
mod gates;
mod lanes;
mod library;
mod rounding;

pub use float::{Chooser, Question, Usual, is_in_classes, moved_nan};
use gates::Gates;
pub use lanes::move_lanes;
pub use library::{float_bits, float_literal, float_text};

use super::{Flags, FloatOp, Format, Int, Op, Pred, Type};

/// Bit vectors and booleans, with SMT-LIB's total meaning for shifts and divisions.
pub trait Algebra: Sized {
    type Bits: Clone;
    type Bool: Clone;

    fn constant(&mut self, value: Int) -> Self::Bits;
    fn width(&self, bits: &Self::Bits) -> u32;
    /// `op` is one of `Add` to `Xor`.
    fn binary(&mut self, op: Op, a: &Self::Bits, b: &Self::Bits) -> Self::Bits;
    /// `op` is one of `Ctpop` to `BitReverse`.
    fn unary(&mut self, op: Op, a: &Self::Bits) -> Self::Bits;
    /// Extends or truncates, or leaves as it is.
    fn resize(&mut self, a: &Self::Bits, width: u32, signed: bool) -> Self::Bits;
    fn compare(&mut self, pred: Pred, a: &Self::Bits, b: &Self::Bits) -> Self::Bool;
    fn choose(&mut self, condition: &Self::Bool, a: &Self::Bits, b: &Self::Bits) -> Self::Bits;
    fn truth(&mut self, value: bool) -> Self::Bool;
    fn not(&mut self, a: &Self::Bool) -> Self::Bool;
    fn and(&mut self, a: &Self::Bool, b: &Self::Bool) -> Self::Bool;
    fn or(&mut self, a: &Self::Bool, b: &Self::Bool) -> Self::Bool;
    /// The provenance that `inttoptr` gives an address: an unknown function of it.
    fn object_at(&mut self, address: &Self::Bits) -> Object<Self::Bits>;

    /// `output`, which is a function of `inputs` alone. Saying so spares a solver from finding out that two copies of
    /// a large circuit agree on equal inputs.
    fn function_of(&mut self, _name: &str, _inputs: &[&Self::Bits], output: Self::Bits) -> Self::Bits {
        output
    }

    /// An operation that rounds, with the preferred NaN for any NaN. `from` is the format of a float operand.
    fn rounded(&mut self, op: FloatOp, from: Format, to: Format, operands: &[Self::Bits]) -> Self::Bits {
        rounding::compute(self, op, from, to, operands)
    }
}

/// A pointer's provenance, as the first and the one-past-last address of its allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object<Bits> {
    pub start: Bits,
    pub end: Bits,
}

/// The value of one lane. Only pointers have an object.
pub struct Word<A: Algebra> {
    pub bits: A::Bits,
    pub poison: A::Bool,
    pub object: Option<Object<A::Bits>>,
}

impl<A: Algebra> Clone for Word<A> {
    fn clone(&self) -> Self {
        Self { bits: self.bits.clone(), poison: self.poison.clone(), object: self.object.clone() }
    }
}

/// The result of a lane-wise `op`, and whether running it is undefined behaviour. Where a float operation has a
/// choice, it makes the usual one.
pub fn apply<A: Algebra>(
    algebra: &mut A,
    op: Op,
    flags: Flags,
    ty: Type,
    operands: &[Word<A>],
) -> (Word<A>, A::Bool) {
    apply_choosing(algebra, op, flags, ty, operands, &mut Usual)
}

pub fn apply_choosing<A: Algebra>(
    algebra: &mut A,
    op: Op,
    flags: Flags,
    ty: Type,
    operands: &[Word<A>],
    chooser: &mut impl Chooser<A>,
) -> (Word<A>, A::Bool) {
    let (never, width) = (algebra.truth(false), ty.width());
    if op == Op::Select {
        let set = is(algebra, &operands[0].bits, Int::from_bool(true));
        let mut word = choose_word(algebra, &set, &operands[1], &operands[2]);
        word.poison = algebra.or(&word.poison, &operands[0].poison);
        if let Some(format) = ty.format() {
            word.bits = float::read(algebra, format, flags, &word.bits, &mut word.poison, chooser);
        }
        return (word, never);
    }
    let mut poison = operands[0].poison.clone();
    for operand in &operands[1..] {
        poison = algebra.or(&poison, &operand.poison);
    }
    let mut step = Evaluation { algebra, flags, poison };
    let (bits, object) = match op {
        Op::Gep => (step.address(operands), operands[0].object.clone()),
        Op::IntToPtr => {
            let address = step.algebra.resize(&operands[0].bits, width, false);
            let object = step.algebra.object_at(&address);
            (address, Some(object))
        }
        Op::Float(op, short) => {
            (float::apply(step.algebra, (op, short), flags, width, operands, &mut step.poison, chooser), None)
        }
        _ => (step.integer(op, width, operands), None),
    };
    let undefined =
        if op.is_division() { division_traps(step.algebra, op, &operands[0], &operands[1]) } else { never };
    (Word { bits, poison: step.poison, object }, undefined)
}

/// `a` if the condition holds, else `b`, with its poison and provenance: a select arm or a phi edge.
pub fn choose_word<A: Algebra>(algebra: &mut A, condition: &A::Bool, a: &Word<A>, b: &Word<A>) -> Word<A> {
    let otherwise = algebra.not(condition);
    let (first, second) = (algebra.and(condition, &a.poison), algebra.and(&otherwise, &b.poison));
    let object = a.object.as_ref().zip(b.object.as_ref()).map(|(a, b)| Object {
        start: algebra.choose(condition, &a.start, &b.start),
        end: algebra.choose(condition, &a.end, &b.end),
    });
    Word { bits: algebra.choose(condition, &a.bits, &b.bits), poison: algebra.or(&first, &second), object }
}

fn is<A: Algebra>(algebra: &mut A, bits: &A::Bits, value: Int) -> A::Bool {
    let value = algebra.constant(value);
    algebra.compare(Pred::Eq, bits, &value)
}

fn division_traps<A: Algebra>(algebra: &mut A, op: Op, dividend: &Word<A>, divisor: &Word<A>) -> A::Bool {
    let width = algebra.width(&divisor.bits);
    let zero = is(algebra, &divisor.bits, Int::zero(width));
    let traps = algebra.or(&zero, &divisor.poison);
    if matches!(op, Op::UDiv | Op::URem) {
        return traps;
    }
    let minimum = is(algebra, &dividend.bits, Int::signed_min(width));
    let may_be_minimum = algebra.or(&minimum, &dividend.poison);
    let minus_one = is(algebra, &divisor.bits, Int::ones(width));
    let overflows = algebra.and(&may_be_minimum, &minus_one);
    algebra.or(&traps, &overflows)
}

/// One operation under way, gathering the ways in which it is poison.
struct Evaluation<'a, A: Algebra> {
    algebra: &'a mut A,
    flags: Flags,
    poison: A::Bool,
}

impl<A: Algebra> Evaluation<'_, A> {
    fn poison_if(&mut self, condition: &A::Bool) {
        self.poison = self.algebra.or(&self.poison, condition);
    }

    fn promise(&mut self, flag: Flags, broken: impl FnOnce(&mut Self) -> A::Bool) {
        if self.flags.contains(flag) {
            let broken = broken(self);
            self.poison_if(&broken);
        }
    }

    /// Whether extending the low `width` bits of `a` fails to give `a` back.
    fn loses_bits(&mut self, a: &A::Bits, width: u32, signed: bool) -> A::Bool {
        let narrow = self.algebra.resize(a, width, false);
        let restored = self.algebra.resize(&narrow, self.algebra.width(a), signed);
        self.algebra.compare(Pred::Ne, a, &restored)
    }

    fn overflows(&mut self, op: Op, signed: bool, a: &A::Bits, b: &A::Bits) -> A::Bool {
        let width = self.algebra.width(a);
        let wide = if op == Op::Mul { 2 * width } else { width + 1 };
        let [a, b] = [a, b].map(|operand| self.algebra.resize(operand, wide, signed));
        let exact = self.algebra.binary(op, &a, &b);
        self.loses_bits(&exact, width, signed)
    }

    fn wrapping(&mut self, op: Op, a: &A::Bits, b: &A::Bits) -> A::Bits {
        self.promise(Flags::NUW, |step| step.overflows(op, false, a, b));
        self.promise(Flags::NSW, |step| step.overflows(op, true, a, b));
        self.algebra.binary(op, a, b)
    }

    fn shift(&mut self, op: Op, a: &A::Bits, amount: &A::Bits) -> A::Bits {
        let too_far = self.algebra.test(Pred::Ugt, amount, i128::from(self.algebra.width(a)) - 1);
        self.poison_if(&too_far);
        let result = self.algebra.binary(op, a, amount);
        for (flag, inverse) in [(Flags::NUW, Op::LShr), (Flags::NSW, Op::AShr), (Flags::EXACT, Op::Shl)] {
            self.promise(flag, |step| {
                let restored = step.algebra.binary(inverse, &result, amount);
                step.algebra.compare(Pred::Ne, &restored, a)
            });
        }
        result
    }

    fn funnel(&mut self, op: Op, high: &A::Bits, low: &A::Bits, amount: &A::Bits) -> A::Bits {
        let width = self.algebra.number(high, self.algebra.width(high).into());
        let amount = self.algebra.binary(Op::URem, amount, &width);
        let rest = self.algebra.binary(Op::Sub, &width, &amount);
        let (left, right) = if op == Op::Fshl { (&amount, &rest) } else { (&rest, &amount) };
        let (high, low) =
            (self.algebra.binary(Op::Shl, high, left), self.algebra.binary(Op::LShr, low, right));
        self.algebra.binary(Op::Or, &high, &low)
    }

    fn saturating(&mut self, op: Op, signed: bool, a: &A::Bits, b: &A::Bits) -> A::Bits {
        let width = self.algebra.width(a);
        let limit = if signed {
            let negative = self.algebra.test(Pred::Slt, a, 0);
            let [min, max] =
                [Int::signed_min(width), Int::signed_max(width)].map(|end| self.algebra.constant(end));
            self.algebra.choose(&negative, &min, &max)
        } else {
            self.algebra.number(a, if op == Op::Add { -1 } else { 0 })
        };
        let (overflows, wrapped) = (self.overflows(op, signed, a, b), self.algebra.binary(op, a, b));
        self.algebra.choose(&overflows, &limit, &wrapped)
    }

    fn extreme(&mut self, pred: Pred, a: &A::Bits, b: &A::Bits) -> A::Bits {
        let first = self.algebra.compare(pred, a, b);
        self.algebra.choose(&first, a, b)
    }

    fn three_way(&mut self, less: Pred, width: u32, a: &A::Bits, b: &A::Bits) -> A::Bits {
        let [below, same, above] = [-1, 0, 1].map(|value| self.algebra.constant(Int::signed(width, value)));
        let (is_below, is_above) = (self.algebra.compare(less, a, b), self.algebra.compare(less, b, a));
        let not_below = self.algebra.choose(&is_above, &above, &same);
        self.algebra.choose(&is_below, &below, &not_below)
    }

    fn truncate(&mut self, a: &A::Bits, width: u32) -> A::Bits {
        self.promise(Flags::NUW, |step| step.loses_bits(a, width, false));
        self.promise(Flags::NSW, |step| step.loses_bits(a, width, true));
        self.algebra.resize(a, width, false)
    }

    fn integer(&mut self, op: Op, width: u32, operands: &[Word<A>]) -> A::Bits {
        let a = &operands[0].bits;
        let b = operands.get(1).map_or(a, |operand| &operand.bits);
        match op {
            Op::Add | Op::Sub | Op::Mul => self.wrapping(op, a, b),
            Op::UDiv | Op::SDiv => {
                self.promise(Flags::EXACT, |step| {
                    let remainder =
                        step.algebra.binary(if op == Op::UDiv { Op::URem } else { Op::SRem }, a, b);
                    step.algebra.test(Pred::Ne, &remainder, 0)
                });
                self.algebra.binary(op, a, b)
            }
            Op::Shl | Op::LShr | Op::AShr => self.shift(op, a, b),
            Op::URem | Op::SRem | Op::And | Op::Or | Op::Xor => {
                self.promise(Flags::DISJOINT, |step| {
                    let common = step.algebra.binary(Op::And, a, b);
                    step.algebra.test(Pred::Ne, &common, 0)
                });
                self.algebra.binary(op, a, b)
            }
            Op::Icmp(pred) => {
                self.promise(Flags::SAMESIGN, |step| {
                    let differing = step.algebra.binary(Op::Xor, a, b);
                    step.algebra.test(Pred::Slt, &differing, 0)
                });
                let holds = self.algebra.compare(pred, a, b);
                self.algebra.count(&holds, 1)
            }
            Op::Trunc => self.truncate(a, width),
            Op::ZExt | Op::SExt | Op::PtrToInt => {
                self.promise(Flags::NNEG, |step| step.algebra.test(Pred::Slt, a, 0));
                self.algebra.resize(a, width, op == Op::SExt)
            }
            Op::UMin => self.extreme(Pred::Ult, a, b),
            Op::UMax => self.extreme(Pred::Ugt, a, b),
            Op::SMin => self.extreme(Pred::Slt, a, b),
            Op::SMax => self.extreme(Pred::Sgt, a, b),
            Op::Abs => {
                self.promise(Flags::EDGE_POISON, |step| is(step.algebra, a, Int::signed_min(width)));
                let zero = self.algebra.number(a, 0);
                let negated = self.algebra.binary(Op::Sub, &zero, a);
                self.extreme(Pred::Sgt, a, &negated)
            }
            Op::UCmp => self.three_way(Pred::Ult, width, a, b),
            Op::SCmp => self.three_way(Pred::Slt, width, a, b),
            Op::Ctpop | Op::Ctlz | Op::Cttz | Op::Bswap | Op::BitReverse => {
                self.promise(Flags::EDGE_POISON, |step| step.algebra.test(Pred::Eq, a, 0));
                self.algebra.unary(op, a)
            }
            Op::Fshl | Op::Fshr => self.funnel(op, a, b, &operands[2].bits),
            Op::UAddSat | Op::SAddSat => self.saturating(Op::Add, op == Op::SAddSat, a, b),
            Op::USubSat | Op::SSubSat => self.saturating(Op::Sub, op == Op::SSubSat, a, b),
            Op::Overflows(checked) => {
                let (op, flag) = checked.parts();
                let overflows = self.overflows(op, flag == Flags::NSW, a, b);
                self.algebra.count(&overflows, 1)
            }
            _ => unreachable!("{op} is not lane-wise"),
        }
    }

    fn address(&mut self, operands: &[Word<A>]) -> A::Bits {
        let base = &operands[0];
        let width = self.algebra.width(&base.bits);
        let (mut address, mut total) = (base.bits.clone(), self.algebra.number(&base.bits, 0));
        let (mut moved, mut outside) = (self.algebra.truth(false), self.is_outside(base, &address));
        for step in operands[1..].chunks(2) {
            let index = match self.algebra.width(&step[0].bits) > width {
                true => self.truncate(&step[0].bits, width),
                false => self.algebra.resize(&step[0].bits, width, true),
            };
            let offset = self.wrapping(Op::Mul, &index, &step[1].bits);
            total = self.wrapping(Op::Add, &total, &offset);
            self.promise(Flags::NUW, |step| step.overflows(Op::Add, false, &address, &offset));
            self.promise(Flags::NSW, |step| {
                let unsigned = step.algebra.resize(&address, width + 2, false);
                let signed = step.algebra.resize(&offset, width + 2, true);
                let sum = step.algebra.binary(Op::Add, &unsigned, &signed);
                step.loses_bits(&sum, width, false)
            });
            address = self.algebra.binary(Op::Add, &address, &offset);
            let (moves, leaves) = (self.algebra.test(Pred::Ne, &offset, 0), self.is_outside(base, &address));
            (moved, outside) = (self.algebra.or(&moved, &moves), self.algebra.or(&outside, &leaves));
        }
        self.promise(Flags::INBOUNDS, |step| step.algebra.and(&moved, &outside));
        address
    }

    fn is_outside(&mut self, pointer: &Word<A>, address: &A::Bits) -> A::Bool {
        let Some(object) = &pointer.object else { return self.algebra.truth(true) };
        let below = self.algebra.compare(Pred::Ult, address, &object.start);
        let above = self.algebra.compare(Pred::Ugt, address, &object.end);
        self.algebra.or(&below, &above)
    }
}

/// The algebra of actual integers.
pub struct Concrete;

impl Word<Concrete> {
    pub fn int(bits: Int) -> Self {
        Self { bits, poison: false, object: None }
    }
}

impl Algebra for Concrete {
    type Bits = Int;
    type Bool = bool;

    fn constant(&mut self, value: Int) -> Int {
        value
    }

    fn width(&self, bits: &Int) -> u32 {
        bits.width()
    }

    fn binary(&mut self, op: Op, a: &Int, b: &Int) -> Int {
        match op {
            Op::Add => a.add(b),
            Op::Sub => a.sub(b),
            Op::Mul => a.mul(b),
            Op::UDiv => a.udiv(b),
            Op::SDiv => a.sdiv(b),
            Op::URem => a.urem(b),
            Op::SRem => a.srem(b),
            Op::Shl => a.shl(b.saturating_u32()),
            Op::LShr => a.lshr(b.saturating_u32()),
            Op::AShr => a.ashr(b.saturating_u32()),
            Op::And => a.and(b),
            Op::Or => a.or(b),
            Op::Xor => a.xor(b),
            _ => unreachable!("{op} is not a binary primitive"),
        }
    }

    fn unary(&mut self, op: Op, a: &Int) -> Int {
        match op {
            Op::Ctpop => Int::new(a.width(), a.count_ones().into()),
            Op::Ctlz => Int::new(a.width(), a.leading_zeros().into()),
            Op::Cttz => Int::new(a.width(), a.trailing_zeros().into()),
            Op::Bswap => a.reverse(8),
            Op::BitReverse => a.reverse(1),
            _ => unreachable!("{op} is not a unary primitive"),
        }
    }

    fn resize(&mut self, a: &Int, width: u32, signed: bool) -> Int {
        if signed { a.sext(width) } else { a.resize(width) }
    }

    fn compare(&mut self, pred: Pred, a: &Int, b: &Int) -> bool {
        let order = if pred.is_signed() { a.signed_cmp(b) } else { a.unsigned_cmp(b) };
        match pred {
            Pred::Eq => order.is_eq(),
            Pred::Ne => order.is_ne(),
            Pred::Ult | Pred::Slt => order.is_lt(),
            Pred::Ule | Pred::Sle => order.is_le(),
            Pred::Ugt | Pred::Sgt => order.is_gt(),
            Pred::Uge | Pred::Sge => order.is_ge(),
        }
    }

    fn choose(&mut self, condition: &bool, a: &Int, b: &Int) -> Int {
        if *condition { a.clone() } else { b.clone() }
    }

    fn truth(&mut self, value: bool) -> bool {
        value
    }

    fn not(&mut self, a: &bool) -> bool {
        !a
    }

    fn and(&mut self, a: &bool, b: &bool) -> bool {
        *a && *b
    }

    fn or(&mut self, a: &bool, b: &bool) -> bool {
        *a || *b
    }

    fn rounded(&mut self, op: FloatOp, from: Format, to: Format, operands: &[Int]) -> Int {
        library::compute(op, from, to, operands)
            .unwrap_or_else(|| rounding::compute(self, op, from, to, operands))
    }

    /// Any fixed function serves: each address falls in the aligned block of four around it.
    fn object_at(&mut self, address: &Int) -> Object<Int> {
        let low = Int::new(address.width(), 3);
        Object { start: address.and(&low.not()), end: address.or(&low) }
    }
}
