//! A region as a question about one lane, with its meaning in any algebra.

use smallvec::SmallVec;

use crate::analysis::Facts;
use crate::egraph::region::{Assumption, Content, Item, ItemId, Places, Region};
use crate::ir::evaluate::Value;
use crate::ir::semantics::{self, Algebra, Chooser, Word};
use crate::ir::{Constant, Flags, FloatOp, Int, Op, Pred, Type};

/// One bit for each item.
pub type ItemSet = u128;

const MAX_WIDTH: u32 = u128::BITS;
/// Of the number of the edge by which the phis were reached.
pub const EDGE_WIDTH: u32 = 16;

/// All that a region leaves open. Each item takes from its word only what it does not compute.
pub struct Inputs<A: Algebra> {
    pub words: Vec<Word<A>>,
    pub edge: A::Bits,
}

pub struct Problem<'r> {
    pub region: &'r Region,
    /// Each item with all that it keeps alive.
    pub cones: Vec<ItemSet>,
    /// What dies with the root. A result must cost less, unless it is a constant.
    pub price: u32,
}

fn is_modelled(item: &Item) -> bool {
    (1..=MAX_WIDTH).contains(&item.ty.width())
        && match &item.content {
            Content::Leaf { .. } => true,
            Content::Apply(op, _) => !op.is_crossing() && !matches!(op, Op::Float(FloatOp::Ldexp, _)),
            Content::Constant { constant, refined } => {
                !refined && (constant.as_int().is_some() || *constant == Constant::POISON)
            }
            Content::ChosenUndef => false,
        }
}

impl<'r> Problem<'r> {
    /// `None` if the region is too large, is exact, has lanes that differ, or holds an undef literal or an `ldexp`.
    pub fn new(region: &'r Region) -> Option<Self> {
        let fits = region.items.len() <= ItemSet::BITS as usize && region.items.iter().all(is_modelled);
        if !fits || matches!(region.items[region.root].content, Content::Constant { .. }) {
            return None;
        }
        let mut cones: Vec<ItemSet> = Vec::with_capacity(region.items.len());
        for (id, item) in region.items.iter().enumerate() {
            cones.push(item.operands.iter().fold(1 << id, |cone, &operand| cone | cones[operand]));
        }
        let mut problem = Self { region, cones, price: 0 };
        problem.price = problem.saving(problem.cones[region.root]);
        Some(problem)
    }

    pub fn ty(&self) -> Type {
        self.region.items[self.region.root].ty
    }

    pub fn saving(&self, mut items: ItemSet) -> u32 {
        let mut total = 0u32;
        while items != 0 {
            total = total.saturating_add(self.region.items[items.trailing_zeros() as usize].saving.main);
            items &= items - 1;
        }
        total
    }

    /// Whether `item` is `user` or is computed on the way to it.
    pub fn feeds(&self, item: ItemId, user: ItemId) -> bool {
        self.cones[user] >> item & 1 == 1
    }

    pub fn is_in_reach(&self, id: ItemId) -> bool {
        self.region.items.get(id).is_some_and(|item| item.places.includes(Places::ROOT))
            && !self.feeds(self.region.root, id)
    }

    pub fn constant(&self, id: ItemId) -> Option<&'r Int> {
        match &self.region.items[id].content {
            Content::Constant { constant, .. } => constant.as_int(),
            _ => None,
        }
    }

    /// Whether a value looks like the root's. Which NaN or zero the root may give is left to the proof.
    pub fn looks_like(&self, value: Value, root: Value) -> bool {
        let item = &self.region.items[self.region.root];
        let (Some(format), Some((a, b))) = (item.ty.format(), value.zip(root)) else { return value == root };
        let ignores_zero_signs =
            matches!(item.content, Content::Apply(_, flags) if flags.contains(Flags::NSZ));
        a == b
            || (format.is_nan(a as u64) && format.is_nan(b as u64))
            || (ignores_zero_signs && (a | b) as u64 & !format.sign() == 0)
    }

    /// The items' values, and whether the inputs matter: facts and assumptions hold, and the root is
    /// not poison.
    pub fn run<A: Algebra>(
        &self,
        algebra: &mut A,
        inputs: &Inputs<A>,
        chooser: &mut impl Chooser<A>,
    ) -> (Vec<Word<A>>, A::Bool) {
        let mut words: Vec<Word<A>> = Vec::with_capacity(inputs.words.len());
        let mut matters = algebra.truth(true);
        for (item, open) in self.region.items.iter().zip(&inputs.words) {
            let word = item_word(algebra, item, open, &inputs.edge, &words, chooser);
            if let Some(facts) = &item.facts {
                let holds = satisfies(algebra, &word.bits, facts);
                let holds = algebra.or(&holds, &word.poison);
                matters = algebra.and(&matters, &holds);
            }
            words.push(word);
        }
        let mut needed = vec![self.region.root];
        for assumption in &self.region.assumptions {
            if let Assumption::Tested(item, value) | Assumption::Selected(item, value) = *assumption {
                let value = algebra.constant(Int::from_bool(value));
                let holds = algebra.compare(Pred::Eq, &words[item].bits, &value);
                matters = algebra.and(&matters, &holds);
                needed.push(item);
            }
        }
        for item in needed {
            let is_defined = algebra.not(&words[item].poison);
            matters = algebra.and(&matters, &is_defined);
        }
        (words, matters)
    }
}

/// A trap counts as poison. An old division has run already, and the commit refuses a new one that may trap.
pub fn apply<A: Algebra>(
    algebra: &mut A,
    op: Op,
    flags: Flags,
    ty: Type,
    operands: &[Word<A>],
    chooser: &mut impl Chooser<A>,
) -> Word<A> {
    let (word, traps) =
        semantics::apply_choosing(algebra, op, flags - Flags::ANNOTATED, ty, operands, chooser);
    Word { poison: algebra.or(&word.poison, &traps), ..word }
}

pub fn item_word<A: Algebra>(
    algebra: &mut A,
    item: &Item,
    open: &Word<A>,
    edge: &A::Bits,
    earlier: &[Word<A>],
    chooser: &mut impl Chooser<A>,
) -> Word<A> {
    let operands: SmallVec<[Word<A>; 3]> = item.operands.iter().map(|&id| earlier[id].clone()).collect();
    let (mut word, flags) = match item.content {
        Content::Leaf { never_poison: true, .. } => {
            return Word { poison: algebra.truth(false), ..open.clone() };
        }
        Content::Leaf { .. } | Content::ChosenUndef => return open.clone(),
        Content::Constant { ref constant, .. } => {
            let bits = algebra.constant(constant.as_int().cloned().unwrap_or(Int::zero(item.ty.width())));
            return Word { bits, poison: algebra.truth(constant.as_int().is_none()), ..open.clone() };
        }
        Content::Apply(Op::Phi, flags) => {
            let choose = |others: Word<A>, (arm, word): (usize, &Word<A>)| {
                let arm = algebra.constant(Int::new(EDGE_WIDTH, arm as u128));
                let is_taken = algebra.compare(Pred::Eq, edge, &arm);
                semantics::choose_word(algebra, &is_taken, word, &others)
            };
            (operands.iter().enumerate().skip(1).fold(operands[0].clone(), choose), flags)
        }
        Content::Apply(op, flags) => (apply(algebra, op, flags, item.ty, &operands, chooser), flags),
    };
    if flags.contains(Flags::ANNOTATED) {
        word.poison = algebra.or(&word.poison, &open.poison);
    }
    word
}

fn satisfies<A: Algebra>(algebra: &mut A, bits: &A::Bits, facts: &Facts) -> A::Bool {
    let width = algebra.width(bits);
    let (unknown, mut all) = (Facts::unknown(width), algebra.truth(true));
    let known = algebra.constant(Int::new(width, facts.zeros | facts.ones));
    let known = algebra.binary(Op::And, bits, &known);
    let one = algebra.constant(Int::new(width, 1));
    let less_one = algebra.binary(Op::Sub, bits, &one);
    let upper_bits = algebra.binary(Op::And, bits, &less_one);
    for (says_something, pred, left, right) in [
        (true, Pred::Eq, &known, Int::new(width, facts.ones)),
        (facts.umin != unknown.umin, Pred::Uge, bits, Int::new(width, facts.umin)),
        (facts.umax != unknown.umax, Pred::Ule, bits, Int::new(width, facts.umax)),
        (facts.smin != unknown.smin, Pred::Sge, bits, Int::signed(width, facts.smin)),
        (facts.smax != unknown.smax, Pred::Sle, bits, Int::signed(width, facts.smax)),
        (facts.at_most_one_bit, Pred::Eq, &upper_bits, Int::zero(width)),
    ] {
        if says_something {
            let right = algebra.constant(right);
            let holds = algebra.compare(pred, left, &right);
            all = algebra.and(&all, &holds);
        }
    }
    all
}
