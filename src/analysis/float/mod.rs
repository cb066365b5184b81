//! Facts about floats.
//!
//! A float's facts are those of its bits, with the classes that it is not in. To compute with them, they are cut
//! into pieces, each an interval of one sign and class. Arithmetic is monotonic on such pieces, so the semantics
//! itself, run on their corners, bounds the result.

#[cfg(test)]
mod tests;

use smallvec::{SmallVec, smallvec};

use super::Facts;
use crate::ir::semantics::{self, Concrete, Word};
use crate::ir::{Flags, FloatOp, Format, Int, Op, Short, Type, class, outcome};

/// Floats of one sign, by their magnitudes. All or none are NaN.
#[derive(Clone, Copy)]
struct Piece {
    is_negative: bool,
    low: u64,
    high: u64,
    classes: u16,
}

type Pieces = SmallVec<[Piece; 12]>;

/// Orders the floats that are not NaN, with -0 just below +0.
fn rank(is_negative: bool, magnitude: u64) -> i64 {
    if is_negative { !(magnitude as i64) } else { magnitude as i64 }
}

impl Piece {
    fn is_nan(self) -> bool {
        self.classes & class::NAN != 0
    }

    fn ends(self, format: Format) -> [u64; 2] {
        [self.low, self.high].map(|magnitude| magnitude | if self.is_negative { format.sign() } else { 0 })
    }

    /// The least and the greatest, in an order in which the zeros are equal.
    fn values(self) -> (i64, i64) {
        let (low, high) = (self.low as i64, self.high as i64);
        if self.is_negative { (-high, -low) } else { (low, high) }
    }

    fn with_sign(self, is_negative: bool) -> Self {
        Self { is_negative, ..self }
    }
}

/// The low bits of a magnitude that a ceiling leaves out.
fn dropped_bits(format: Format) -> u32 {
    format.width().saturating_sub(u32::BITS)
}

fn pieces(facts: &Facts, format: Format) -> Pieces {
    let (mut pieces, sign) = (Pieces::new(), u128::from(format.sign()));
    for is_negative in [false, true] {
        let (least, most) = match is_negative {
            false if facts.smax >= 0 => (facts.umin, facts.smax as u128),
            true if facts.smin < 0 => (facts.smin as u128 & (sign - 1), facts.umax & (sign - 1)),
            _ => continue,
        };
        let ceiling = !(u64::from(facts.ceilings[usize::from(is_negative)]) << dropped_bits(format))
            & u64::MAX >> (32 - dropped_bits(format));
        for (low, high, classes) in format.classes() {
            let (classes, high) = (
                classes[usize::from(is_negative)],
                if low > format.infinity() { high } else { high.min(ceiling) },
            );
            let (low, high) = (low.max(least as u64), high.min(most as u64));
            if low <= high && facts.excluded & classes == 0 {
                pieces.push(Piece { is_negative, low, high, classes });
            }
        }
    }
    pieces
}

/// The facts of a value that is in one of the pieces. `None` if there are none.
fn hull(format: Format, pieces: impl IntoIterator<Item = Piece>) -> Option<Facts> {
    let (mut spans, mut classes, mut ceilings) = ([None::<(u64, u64)>; 2], 0, [0; 2]);
    for Piece { is_negative, low, high, .. } in pieces {
        let side = usize::from(is_negative);
        spans[side] = Some(spans[side].map_or((low, high), |(least, most)| (least.min(low), most.max(high))));
        let met = format.classes().into_iter().filter(|&(least, most, _)| least <= high && low <= most);
        classes = met.fold(classes, |classes, (.., by_sign)| classes | by_sign[side]);
        if high <= format.infinity() {
            ceilings[side] = ceilings[side].max((high >> dropped_bits(format)) as u32);
        }
    }
    let unknown = Facts::unknown(format.width());
    let halves = spans.into_iter().zip([0, format.sign()]).filter_map(|(span, sign)| {
        span.and_then(|(low, high)| unknown.unsigned_in((low | sign).into(), (high | sign).into()).reduced())
    });
    let no_ceiling = (format.infinity() >> dropped_bits(format)) as u32;
    let ceilings = ceilings.map(|ceiling| if ceiling >= no_ceiling { 0 } else { !ceiling });
    Some(Facts { excluded: class::ALL & !classes, ceilings, ..halves.reduce(|a, b| a.join(&b))? })
}

/// The floats between two ranks.
fn between(low: i64, high: i64) -> impl Iterator<Item = Piece> {
    let piece = |is_negative: bool, low: i64, high: i64| Piece {
        is_negative,
        low: low as u64,
        high: high as u64,
        classes: 0,
    };
    let negative = (low < 0).then(|| piece(true, !high.min(-1), !low));
    negative.into_iter().chain((high >= 0).then(|| piece(false, low.max(0), high)))
}

fn of_classes(format: Format, classes: u16) -> Pieces {
    pieces(&Facts { excluded: class::ALL & !classes, ..Facts::unknown(format.width()) }, format)
}

fn classes_of(pieces: &[Piece]) -> u16 {
    pieces.iter().fold(0, |classes, piece| classes | piece.classes)
}

fn denied_by(flags: Flags) -> u16 {
    let denial = |flag: Flags, classes: u16| if flags.contains(flag) { classes } else { 0 };
    denial(Flags::NNAN, class::NAN) | denial(Flags::NINF, class::INFINITE)
}

impl Facts {
    /// With the classes that its bits rule out, and the bits that its classes do.
    pub fn classified(self, format: Format) -> Self {
        hull(format, pieces(&self, format)).and_then(|hull| self.meet(&hull)).unwrap_or(self)
    }

    /// As facts about an integer.
    pub fn bits(self) -> Self {
        Self { excluded: 0, ceilings: [0; 2], ..self }
    }

    pub fn excluding(self, classes: u16) -> Self {
        Self { excluded: self.excluded | classes, ..self }
    }

    /// As an instruction with these fast-math flags sees or gives the value. `nsz` may flip a zero.
    pub fn under(self, flags: Flags) -> Self {
        let has_zero = self.is_tracked() && self.excluded & class::ZERO != class::ZERO;
        let mut facts = self;
        if flags.contains(Flags::NSZ) && has_zero {
            let zeros = [0, self.sign_bit()].map(|bits| Self::exactly(self.width, bits));
            facts = self.join(&Self {
                excluded: !class::ZERO,
                ceilings: [u32::MAX; 2],
                ..zeros[0].join(&zeros[1])
            });
        }
        facts.excluding(denied_by(flags))
    }
}

/// The ways in which two values can compare.
pub fn outcomes(format: Format, a: &Facts, b: &Facts) -> u8 {
    let (first, second) = (pieces(a, format), pieces(b, format));
    let of_pair = |(a, b): (&Piece, &Piece)| {
        let ((a_low, a_high), (b_low, b_high)) = (a.values(), b.values());
        let possible = [
            (a_low <= b_high && b_low <= a_high, outcome::EQUAL),
            (a_high > b_low, outcome::GREATER),
            (a_low < b_high, outcome::LESS),
        ];
        match a.is_nan() || b.is_nan() {
            true => outcome::UNORDERED,
            false => possible.into_iter().filter(|each| each.0).fold(0, |all, each| all | each.1),
        }
    };
    first.iter().flat_map(|a| second.iter().map(move |b| (a, b))).fold(0, |all, pair| all | of_pair(pair))
}

/// The answer of a test that is true for `wanted`, where only `possible` can happen.
pub fn decide(possible: u16, wanted: u16) -> Option<bool> {
    (possible & wanted == 0 || possible & !wanted == 0).then_some(possible & wanted != 0)
}

fn evaluate(op: Op, ty: Type, operands: &[Int]) -> Int {
    let words: SmallVec<[Word<Concrete>; 3]> = operands.iter().cloned().map(Word::int).collect();
    semantics::apply(&mut Concrete, op, Flags::empty(), ty, &words).0.bits
}

/// The ends of each stretch of an operand on which the operation is monotonic.
fn stretches(op: FloatOp, position: usize, facts: &Facts, format: Format) -> SmallVec<[[Int; 2]; 12]> {
    let ints = |ends: [u128; 2]| ends.map(|bits| Int::new(facts.width, bits));
    if !op.takes_float(position) {
        let halves = [(i128::MIN, -1), (0, 0), (1, i128::MAX)].into_iter();
        return halves
            .filter_map(|(low, high)| facts.signed_in(low, high).reduced())
            .map(|half| ints([half.umin, half.umax]))
            .collect();
    }
    let mut pieces = pieces(facts, format);
    // One NaN stands for all, and the subnormals join the normals.
    pieces.sort_by_key(|piece| piece.is_nan());
    pieces.dedup_by(|next, last| {
        let joins = !next.is_nan()
            && last.classes & class::SUBNORMAL != 0
            && next.high < format.infinity()
            && next.is_negative == last.is_negative;
        if joins {
            last.high = next.high;
        }
        joins || (next.is_nan() && last.is_nan())
    });
    pieces.into_iter().map(|piece| ints(piece.ends(format).map(u128::from))).collect()
}

/// Runs the operation on the corners of each combination of stretches.
fn monotonic(op: FloatOp, short: Short, to: Format, operands: &[Facts]) -> Option<Facts> {
    let from = short.format(operands[0].width);
    let stretches: SmallVec<[_; 3]> =
        operands.iter().enumerate().map(|(position, facts)| stretches(op, position, facts, from)).collect();
    let floats = || operands.iter().enumerate().filter(|(position, _)| op.takes_float(*position));
    let present = floats().fold(0, |classes, (_, facts)| classes | classes_of(&pieces(facts, from)));
    let (mut results, mut may_be_nan) = (Pieces::new(), false);
    for mut combination in 0..stretches.iter().map(|each| each.len()).product() {
        let mut corners: SmallVec<[SmallVec<[Int; 3]>; 8]> = smallvec![SmallVec::new()];
        for choices in &stretches {
            let ends = &choices[combination % choices.len()];
            combination /= choices.len();
            let ends = &ends[..if ends[0] == ends[1] { 1 } else { 2 }];
            let extended =
                |corner: &SmallVec<[Int; 3]>, end: &Int| corner.iter().chain([end]).cloned().collect();
            corners =
                corners.iter().flat_map(|corner| ends.iter().map(move |end| extended(corner, end))).collect();
        }
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for corner in &corners {
            let bits = evaluate(Op::Float(op, short), Type::float(to), corner).to_u128()? as u64;
            may_be_nan |= to.is_nan(bits);
            if !to.is_nan(bits) {
                let rank = rank(bits & to.sign() != 0, bits & !to.sign());
                (low, high) = (low.min(rank), high.max(rank));
            }
        }
        results.extend(between(low, high).filter(|_| low <= high));
    }
    if matches!(op, FloatOp::MinNum | FloatOp::MaxNum) {
        may_be_nan |= present & class::SIGNALLING != 0;
        if operands.iter().all(|facts| classes_of(&pieces(facts, from)) & class::ZERO != 0) {
            results.extend(of_classes(to, present & class::ZERO));
        }
    }
    if may_be_nan {
        results.extend(of_classes(to, class::QUIET | present & class::SIGNALLING));
    }
    let is_integral = op.rounds_to_integer() || !op.takes_float(0);
    Some(hull(to, results)?.excluding(if is_integral { class::SUBNORMAL } else { 0 }))
}

fn to_integer(op: Op, is_signed: bool, from: Format, width: u32, a: &Facts) -> Option<Facts> {
    let all = Facts::unknown(width);
    let of_piece = |piece: Piece| {
        let ends =
            piece.ends(from).map(|end| evaluate(op, Type::int(width), &[Int::new(a.width, end.into())]));
        let [a, b] = ends.map(|end| Facts::of_int(&end));
        let span = a.join(&b);
        if is_signed { all.signed_in(span.smin, span.smax) } else { all.unsigned_in(span.umin, span.umax) }
            .reduced()
    };
    pieces(a, from).into_iter().filter_map(of_piece).reduce(|a, b| a.join(&b))
}

/// Whether a conversion to an integer of `width` bits is never poison.
pub fn fits(op: Op, width: u32, a: &Facts) -> bool {
    let Op::Float(_, short) = op else { return true };
    let format = short.format(a.width);
    let is_defined = |end: u64| {
        let word = Word::int(Int::new(a.width, end.into()));
        !semantics::apply(&mut Concrete, op, Flags::empty(), Type::int(width), &[word]).0.poison
    };
    pieces(a, format).into_iter().flat_map(|piece| piece.ends(format)).all(is_defined)
}

/// `None` where the result is always poison.
pub(super) fn transfer(
    op: FloatOp,
    short: Short,
    flags: Flags,
    width: u32,
    operands: &[Facts],
) -> Option<Facts> {
    use FloatOp::*;
    let (from, to, whole) = (short.format(operands[0].width), short.format(width), Op::Float(op, short));
    let read = |(position, facts): (usize, &Facts)| {
        if op.takes_float(position) { facts.under(flags) } else { *facts }
    };
    let operands: SmallVec<[Facts; 3]> = operands.iter().enumerate().map(read).collect();
    let (a, b, all) = (&operands[0], &operands[operands.len() - 1], Facts::unknown(width));
    let answer = |possible: u16, wanted: u16| {
        Some(decide(possible, wanted).map_or(all, |answer| Facts::exactly(1, answer.into())))
    };
    let lacks = |facts: &Facts, classes: u16| classes_of(&pieces(facts, from)) & classes == 0;
    let is_special = |facts: &Facts| lacks(facts, !(class::ZERO | class::INFINITE | class::NAN));
    let result = match op {
        Compare(wanted) => return answer(outcomes(from, a, b).into(), wanted.into()),
        IsClass(wanted) => return answer(classes_of(&pieces(a, from)), wanted),
        ToBits => return Some(a.classified(from).bits()),
        ToUnsigned | ToUnsignedSat => return to_integer(whole, false, from, width, a),
        ToSigned | ToSignedSat => return to_integer(whole, true, from, width, a),
        FromBits => a.classified(to),
        Neg => hull(to, pieces(a, from).into_iter().map(|piece| piece.with_sign(!piece.is_negative)))?,
        Abs => hull(to, pieces(a, from).into_iter().map(|piece| piece.with_sign(false)))?,
        CopySign => {
            let (signs, magnitudes) = (pieces(b, from), pieces(a, from));
            let signs =
                [false, true].into_iter().filter(|&sign| signs.iter().any(|piece| piece.is_negative == sign));
            hull(to, signs.flat_map(|sign| magnitudes.iter().map(move |piece| piece.with_sign(sign))))?
        }
        Rem => {
            let smaller = pieces(a, from).into_iter().filter(|piece| !piece.is_nan()).map(|piece| Piece {
                low: 0,
                high: piece.high.min(to.infinity() - 1),
                ..piece
            });
            let is_number = lacks(a, class::NAN | class::INFINITE) && lacks(b, class::NAN | class::ZERO);
            hull(to, smaller.chain(of_classes(to, if is_number { 0 } else { class::NAN })))?
        }
        FromUnsigned if flags.contains(Flags::NNEG) => {
            monotonic(op, short, to, &[a.signed_in(0, i128::MAX).reduced()?])?
        }
        // The commonest case by far, in which the corners would show next to nothing.
        Add | Sub | Mul | Div | Fma
            if operands.iter().any(Facts::is_unknown) && !operands.iter().any(is_special) =>
        {
            all
        }
        _ => monotonic(op, short, to, &operands)?,
    };
    // Opposite numbers add up to +0.
    let never_negative_zero = matches!(op, Add | Sub)
        && (lacks(a, class::NEGATIVE_ZERO)
            || lacks(b, if op == Add { class::NEGATIVE_ZERO } else { class::POSITIVE_ZERO }));
    Some(result.excluding(if never_negative_zero { class::NEGATIVE_ZERO } else { 0 }).under(flags))
}

/// What `op` gives if both operands are one value, beyond what two values with those facts could.
pub fn of_equal_operands(op: Op, width: u32, a: &Facts) -> Option<Facts> {
    let Op::Float(float, short) = op else { return None };
    let format = short.format(a.width);
    match float {
        FloatOp::Compare(wanted) => {
            let possible = outcomes(format, a, a) & (outcome::EQUAL | outcome::UNORDERED);
            decide(possible.into(), wanted.into()).map(|answer| Facts::exactly(1, answer.into()))
        }
        FloatOp::Mul => {
            let square = |piece: Piece| {
                hull(format, [piece]).and_then(|a| transfer(float, short, Flags::empty(), width, &[a, a]))
            };
            pieces(a, format).into_iter().filter_map(square).reduce(|a, b| a.join(&b))
        }
        _ => None,
    }
}

/// The values of `a` that compare with some value of `b` in one of the ways wanted.
fn compared(format: Format, wanted: u8, a: &Facts, b: &Facts) -> Option<Facts> {
    let others = pieces(b, format);
    if wanted & outcome::UNORDERED != 0 && others.iter().any(|piece| piece.is_nan()) {
        return Some(*a);
    }
    let numbers = others.iter().filter(|piece| !piece.is_nan()).map(|piece| piece.values());
    let (least, most) = numbers.reduce(|(a, b), (c, d)| (a.min(c), b.max(d)))?;
    let ranges = [
        (outcome::LESS, i64::MIN + 1, most - 1),
        (outcome::EQUAL, least, most),
        (outcome::GREATER, least + 1, i64::MAX),
    ];
    let mut kept = Pieces::new();
    for piece in pieces(a, format) {
        if piece.is_nan() {
            kept.extend((wanted & outcome::UNORDERED != 0).then_some(piece));
            continue;
        }
        for (_, low, high) in ranges.into_iter().filter(|range| range.0 & wanted != 0) {
            let (low, high) = (low.max(piece.values().0), high.min(piece.values().1));
            let [near, far] =
                if piece.is_negative { [high, low] } else { [low, high] }.map(i64::unsigned_abs);
            kept.extend((low <= high).then_some(Piece { low: near, high: far, ..piece }));
        }
    }
    hull(format, kept)
}

/// Tightens the operands of an operation that is not poison. `None` on a contradiction.
pub(super) fn tighten(
    op: FloatOp,
    short: Short,
    flags: Flags,
    result: &Facts,
    operands: &mut [Facts],
) -> Option<()> {
    use FloatOp::*;
    let (from, to) = (short.format(operands[0].width), short.format(result.width));
    let result = &result.meet(&transfer(op, short, flags, result.width, operands)?)?;
    let mut narrow = |position: usize, learn: &dyn Fn(&[Facts]) -> Option<Facts>| {
        operands[position] = operands[position].meet(&learn(operands)?.under(flags))?;
        Some(())
    };
    let result = &if op.gives_float() { result.under(flags) } else { *result };
    let outputs = if op.gives_float() { pieces(result, to) } else { Pieces::new() };
    let either_sign = |piece: &Piece| [false, true].map(|sign| piece.with_sign(sign));
    let truth = result.single().map(|bit| bit == 1);
    match op {
        Compare(wanted) => {
            let wanted =
                truth.map_or(outcome::ALL, |truth| if truth { wanted } else { wanted ^ outcome::ALL });
            narrow(0, &|all| compared(from, wanted, &all[0].under(flags), &all[1].under(flags)))?;
            narrow(1, &|all| {
                compared(from, outcome::swapped(wanted), &all[1].under(flags), &all[0].under(flags))
            })
        }
        IsClass(wanted) => {
            let denied = truth.map_or(0, |truth| if truth { class::ALL & !wanted } else { wanted });
            narrow(0, &|all| hull(from, pieces(&all[0].excluding(denied), from)))
        }
        ToBits => narrow(0, &|_| Some(result.classified(from))),
        FromBits => narrow(0, &|_| Some(result.classified(to).bits())),
        Neg => narrow(0, &|_| hull(from, outputs.iter().map(|piece| piece.with_sign(!piece.is_negative)))),
        Abs | CopySign => narrow(0, &|_| hull(from, outputs.iter().flat_map(either_sign))),
        FromUnsigned if flags.contains(Flags::NNEG) => {
            narrow(0, &|all| all[0].signed_in(0, i128::MAX).reduced())
        }
        _ => {
            let spreads_nan = op.chooses_nan() && !matches!(op, MinNum | MaxNum | MinimumNum | MaximumNum);
            let denied = match op {
                ToSigned | ToUnsigned => class::NAN | class::INFINITE,
                _ if spreads_nan && classes_of(&outputs) & class::NAN == 0 => class::NAN,
                _ => 0,
            };
            let mut floats = (0..Op::float(op).arity()).filter(|&position| op.takes_float(position));
            floats.try_for_each(|position| narrow(position, &|all| Some(all[position].excluding(denied))))
        }
    }
}

/// Those of `nnan` and `ninf` that the operation cannot break.
pub(super) fn proven_flags(op: FloatOp, short: Short, width: u32, operands: &[Facts]) -> Flags {
    let result = transfer(op, short, Flags::empty(), width, operands).filter(|_| op.gives_float());
    let floats =
        operands.iter().enumerate().filter(|(position, _)| op.takes_float(*position)).map(|each| each.1);
    let present = floats
        .chain(&result)
        .fold(0, |all, facts| all | classes_of(&pieces(facts, short.format(facts.width))));
    let kept = [Flags::NNAN, Flags::NINF].into_iter().filter(|&flag| present & denied_by(flag) == 0);
    let sign = if op == FloatOp::FromUnsigned && operands[0].is_non_negative() {
        Flags::NNEG
    } else {
        Flags::empty()
    };
    kept.fold(sign, Flags::union) & Op::float(op).allowed_flags()
}
