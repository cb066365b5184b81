//! Finds widths and values at which a rule's guards hold, by a random walk.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::ir::{Constant, Flags, Format, Int, Lane, Layout, Op, Pred, Scalar, Type};
use crate::rules::{Guard, Interpreter, Kind, Kinds, Operands, Rule, Term, TypeVar};
use crate::verify::fuzz::draw_float;
use crate::workbench::listing::MAX_SCALE;

pub const ARMS: usize = 2;
pub const POINTER_BITS: u16 = 64;
const LEGAL_WIDTHS: [u32; 4] = [8, 16, 32, 64];
/// Later attempts draw from more of these.
const WIDTHS: [u32; 9] = [8, 16, 32, 64, 1, 24, 128, 4, 48];
const FORMATS: [Format; 3] = [Format::Half, Format::Single, Format::Double];
const LANE_COUNTS: [u32; 6] = [0, 0, 2, 4, 4, 8];
const TYPE_DRAWS: usize = 64;
const STEPS: usize = 400;

/// Keeps an argument close to the value found for it, for guards and flags that the analysis does not
/// read back from an assumption.
#[derive(Clone, Copy, PartialEq)]
pub enum Confinement {
    Free,
    /// It has no bits but the value's.
    Masked,
    /// It runs from zero to the value.
    UpTo,
    /// It is one of this many values, from the value on.
    Near(u32),
}

#[derive(Clone)]
pub struct Instance<'r> {
    pub rule: &'r Rule,
    pub types: Vec<Type>,
    /// By arm, then by variable. A variable that the arms share is read from the first.
    values: [Vec<Constant>; ARMS],
    /// The guard that must fail.
    pub broken: Option<usize>,
    /// By variable.
    pub confinements: Vec<Confinement>,
    /// Whether no constant may be 0, 1, -1 or equal to another. LLVM folds such special cases for other reasons.
    is_ordinary: bool,
    /// Whether the rule's constants are written as arguments.
    pub is_symbolic: bool,
}

fn draw_types(rule: &Rule, pool: &[u32], random: &mut impl Rng) -> Option<Vec<Type>> {
    let lane = |ty: usize| match rule.types[ty].width {
        Some(width) => Type::int(width),
        None if rule.types[ty].is_float() => {
            Type::float(FORMATS[random.random_range(..FORMATS.len().min(pool.len()))])
        }
        None if !rule.types[ty].kinds.contains(Kinds::INT) => {
            Type { scalar: Scalar::Ptr { space: 0, bits: POINTER_BITS }, lanes: 0 }
        }
        None if rule.width_leader(ty).is_some_and(|leader| !rule.types[leader].is_float()) => {
            Type::int(POINTER_BITS.into())
        }
        None => Type::int(pool[random.random_range(..pool.len())]),
    };
    let types: Vec<Type> = (0..rule.types.len()).map(lane).collect();
    rule.tied(types, |_| LANE_COUNTS[random.random_range(..LANE_COUNTS.len())])
}

/// A splat, unless it is a mask.
fn draw_variable(
    rule: &Rule,
    types: &[Type],
    variable: usize,
    others: &[Constant],
    random: &mut impl Rng,
) -> Constant {
    let ty = types[rule.variables[variable].ty];
    if rule.is_mask(variable) {
        let sources = rule.pattern.walk().filter(|term| matches!(term.kind, Kind::Apply(Op::Shuffle, _)));
        let count = sources.map(|shuffle| types[shuffle.operands[0].ty].lanes).min().unwrap_or(1);
        let limit = count * random.random_range(1..=2);
        return Constant::from_lanes(
            (0..ty.lanes).map(|_| Lane::Int(Int::new(32, random.random_range(..limit).into()))),
        );
    }
    if ty == Type::MEMORY {
        return Int::from_bool(false).into();
    }
    if rule.is_crossing() && !ty.is_float() && random.random() {
        return Int::new(ty.width(), random.random_range(0..4)).into();
    }
    let others: Vec<Int> = others.iter().filter_map(Constant::as_int).cloned().collect();
    draw(ty, &others, random).into()
}

/// Guards mostly ask for masks, powers of two, small amounts, or a near relative of another value.
fn draw(ty: Type, others: &[Int], random: &mut impl Rng) -> Int {
    let width = ty.width();
    if let Some(format) = ty.format() {
        return draw_float(format, others, random);
    }
    let (one, place) = (Int::new(width, 1), random.random_range(..width));
    let other = others.choose(random).map_or(one.clone(), |other| other.sext(width));
    let small = Int::new(width, random.random_range(2..8));
    match random.random_range(0..20) {
        0..=3 => small,
        4 => Int::signed(width, random.random_range(-4..=2)),
        5 => Int::new(width, place.into()),
        6 | 7 => one.shl(place),
        8 => one.shl(place).sub(&one),
        9 => one.shl(place).neg(),
        10 => Int::signed_min(width).add(&Int::signed(width, random.random_range(-2..=1))),
        11 => other.add(&Int::signed(width, random.random_range(-1..=1))),
        12 => {
            [other.not(), other.neg(), Int::new(width, width.into()).sub(&other)][place as usize % 3].clone()
        }
        13 => other.mul(&small),
        14 => other.xor(&one.shl(place)),
        15 => small.shl(place),
        16 | 17 => Int::new(width, random.random_range(0..100)),
        _ => Int::signed(width, random.random()),
    }
}

impl<'r> Instance<'r> {
    pub fn search(
        rule: &'r Rule,
        attempt: u64,
        broken: Option<usize>,
        is_ordinary: bool,
        random: &mut impl Rng,
    ) -> Option<Self> {
        let pool = |draw: usize| &WIDTHS[..WIDTHS.len().min(1 + attempt as usize / 4 + draw / 8)];
        let types = (0..TYPE_DRAWS).find_map(|draw| draw_types(rule, pool(draw), random))?;
        let values = std::array::from_fn(|_| {
            (0..rule.variables.len())
                .map(|variable| draw_variable(rule, &types, variable, &[], random))
                .collect()
        });
        let style = match attempt % 4 {
            _ if broken.is_some() || is_ordinary || rule.is_crossing() => Confinement::Free,
            0 => Confinement::Free,
            1 => Confinement::Masked,
            2 => Confinement::UpTo,
            _ => Confinement::Near(random.random_range(2..12)),
        };
        let confine = |_| if random.random_ratio(2, 3) { style } else { Confinement::Free };
        let confinements = rule.variables.iter().map(confine).collect();
        let mut instance =
            Self { rule, types, values, broken, confinements, is_ordinary, is_symbolic: false };
        let mut faults = instance.faults();
        for _ in 0..STEPS {
            if faults == 0 || rule.variables.is_empty() {
                break;
            }
            let before = instance.values.clone();
            for _ in 0..random.random_range(1..=2) {
                instance.redraw(random);
            }
            instance.solve_equations();
            match instance.faults() {
                now if now <= faults => faults = now,
                _ => instance.values = before,
            }
        }
        (faults == 0).then_some(instance)
    }

    /// The same types and values, for a rule that differs only in flags or in the order of operands.
    pub fn of_rule<'other>(&self, rule: &'other Rule) -> Instance<'other> {
        let Self { types, values, broken, confinements, is_ordinary, is_symbolic, .. } = self.clone();
        Instance { rule, types, values, broken, confinements, is_ordinary, is_symbolic }
    }

    /// Only the types stay fixed.
    pub fn symbolic(mut self) -> Self {
        self.confinements.fill(Confinement::Free);
        Self { is_symbolic: true, ..self }
    }

    fn arm_of(&self, variable: usize, arm: usize) -> usize {
        if self.rule.variables[variable].per_arm { arm } else { 0 }
    }

    pub fn value(&self, variable: usize, arm: usize) -> &Constant {
        &self.values[self.arm_of(variable, arm)][variable]
    }

    fn redraw(&mut self, random: &mut impl Rng) {
        let variable = random.random_range(..self.rule.variables.len());
        let arm = self.arm_of(variable, random.random_range(..ARMS));
        self.values[arm][variable] =
            draw_variable(self.rule, &self.types, variable, &self.values[arm], random);
    }

    /// A guard `(eq C TERM)` would seldom hold by chance.
    fn solve_equations(&mut self) {
        for (position, guard) in self.rule.guards.iter().enumerate() {
            if let Guard::Holds(Term { kind: Kind::Apply(Op::Icmp(Pred::Eq), _), operands, .. }) = guard
                && let Kind::Variable(variable) = operands[0].kind
                && self.broken != Some(position)
            {
                for arm in 0..self.arms() {
                    if let Some(value) = self.evaluate(&operands[1], arm) {
                        self.values[self.arm_of(variable, arm)][variable] = value;
                    }
                }
            }
        }
    }

    pub fn arms(&self) -> usize {
        if self.rule.variables.iter().any(|variable| variable.per_arm) { ARMS } else { 1 }
    }

    pub fn is_constant(&self, variable: usize) -> bool {
        // LLVM has no way to write a mask that is an argument.
        (!self.is_symbolic || self.rule.is_crossing()) && self.rule.needs_constant(variable)
    }

    fn special_constants(&self) -> usize {
        let constants =
            (0..self.rule.variables.len()).filter(|&variable| self.is_ordinary && self.is_constant(variable));
        let values: Vec<&Int> = constants
            .filter_map(|variable| self.value(variable, 0).as_int())
            .filter(|int| int.width() > 1)
            .collect();
        let is_special = |&(position, int): &(usize, &&Int)| {
            int.is_zero() || int.is_one() || int.is_ones() || values[..position].contains(int)
        };
        values.iter().enumerate().filter(is_special).count()
    }

    /// Whether the term is the same for all arguments.
    pub fn is_fixed(&self, term: &Term) -> bool {
        match term.kind {
            Kind::Variable(variable) => self.is_constant(variable),
            Kind::Literal(_) => true,
            Kind::Phi | Kind::Apply(Op::Load | Op::Store, _) => false,
            _ => !self.types[term.ty].is_ptr() && term.operands.iter().all(|each| self.is_fixed(each)),
        }
    }

    fn faults(&self) -> usize {
        let arms = 0..self.arms();
        let guards = self.rule.guards.iter().enumerate().filter(|&(position, guard)| {
            arms.clone().all(|arm| self.holds(guard, arm)) == (self.broken == Some(position))
        });
        let poisoned = arms.clone().filter(|&arm| self.evaluate(&self.rule.pattern, arm).is_none());
        let odd = self.rule.pattern.walk().filter(|term| self.is_odd(term));
        guards.count() + poisoned.count() + odd.count() + self.special_constants()
    }

    /// A term that real code would not hold.
    fn is_odd(&self, term: &Term) -> bool {
        let operand = |position: usize| self.int(&term.operands[position], 0);
        let pair = || operand(1).zip(operand(2));
        match term.kind {
            Kind::Apply(Op::Gep, _) => {
                operand(2).is_none_or(|scale| !(1..=MAX_SCALE).contains(&scale.saturating_u32()))
            }
            Kind::Apply(op, _) if op.is_shift() || op.is_division() => self.evaluate(term, 0).is_none(),
            Kind::InRange => pair().is_none_or(|(low, high)| high.sub(&low).is_ones()),
            Kind::HasBits { .. } => {
                pair().is_none_or(|(mask, bits)| mask.is_zero() || bits.and(&mask) != bits)
            }
            _ => false,
        }
    }

    fn holds(&self, guard: &Guard, arm: usize) -> bool {
        let is = |term: &Term, truth: bool| {
            self.evaluate(term, arm).is_some_and(|bits| bits.all(|bit| bit.is_one() == truth))
        };
        match guard {
            Guard::Holds(term) => is(term, true),
            Guard::Safe(term) | Guard::Defined(term) => self.evaluate(term, arm).is_some(),
            Guard::Implies(premise, expected, conclusion) => is(premise, !expected) || is(conclusion, true),
            Guard::IsConstant(variable, wanted) => self.is_constant(*variable) == *wanted,
            Guard::OneUse(_) => true,
            Guard::MayResize(from, to) => Layout { legal_widths: LEGAL_WIDTHS.into(), big_endian: false }
                .may_resize(self.types[*from].width(), self.types[*to].width()),
        }
    }

    /// `None` if a lane is poison. A pointer is its address alone, and memory is little-endian and holds zeros.
    pub fn evaluate(&self, term: &Term, arm: usize) -> Option<Constant> {
        Evaluation { instance: self, arm }.term(term).filter(Constant::is_well_defined)
    }

    pub fn int(&self, term: &Term, arm: usize) -> Option<Int> {
        self.evaluate(term, arm)?.as_int().cloned()
    }

    pub fn summary(&self) -> String {
        let inputs = self.rule.variables.iter().enumerate().filter(|(_, each)| !each.is_name);
        let words = inputs.filter(|(_, each)| !each.name.contains('#')).map(|(number, each)| {
            let value = self
                .is_constant(number)
                .then(|| format!(" {}", self.value(number, 0).display(self.types[each.ty])));
            format!("{} is {}{}", each.name, self.types[each.ty], value.unwrap_or_default())
        });
        words.collect::<Vec<_>>().join(", ")
    }
}

struct Evaluation<'e> {
    instance: &'e Instance<'e>,
    arm: usize,
}

impl Interpreter for Evaluation<'_> {
    type Value = Constant;

    fn ty(&self, ty: TypeVar) -> Type {
        self.instance.types[ty]
    }

    fn variable(&mut self, variable: usize, _: Type) -> Option<Constant> {
        Some(self.instance.value(variable, self.arm).clone())
    }

    fn constant(&mut self, _: Type, constant: Constant) -> Option<Constant> {
        Some(constant)
    }

    fn big_endian(&mut self, _: Type) -> Option<Constant> {
        Some(Int::from_bool(false).into())
    }

    fn as_constant(constant: &Constant) -> Option<&Constant> {
        Some(constant)
    }

    fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: Operands<Constant>) -> Option<Constant> {
        let typed: Vec<(Type, &Constant)> = operands.iter().map(|(ty, constant)| (*ty, constant)).collect();
        let constants: Vec<&Constant> = typed.iter().map(|operand| operand.1).collect();
        let address = if ty.is_ptr() { ty.with_width(ty.width()) } else { ty };
        match op {
            Op::Load | Op::Store => Some(Int::zero(ty.width().max(1)).into()),
            _ if op.is_crossing() => Constant::move_lanes(op, ty, &typed, false),
            Op::Gep => Constant::fold_choosing(op, Flags::empty(), address, &constants),
            _ => Constant::fold_choosing(op, flags, address, &constants),
        }
    }
}
