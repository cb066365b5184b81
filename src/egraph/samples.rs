//! Seeded inputs that meet a region's facts and assumptions.
//!
//! Chance alone seldom passes a few equalities, so an input that fails is repaired: the value that
//! is wanted is traced back through the operations to a leaf.

use rand::Rng;
use rand_pcg::Pcg64Mcg;
use smallvec::SmallVec;

use super::region::{Assumption, Content, ItemId, Region};
use crate::analysis::Facts;
use crate::ir::evaluate::{Instruction, Value, mask, signed};
use crate::ir::semantics::float_bits;
use crate::ir::{Op, Pred};

/// Repairs of one input, and more for each assumption.
const REPAIRS: usize = 3;
const SEED: u128 = 0xcafe_f00d_d15e_a5e5;

/// An item, and the value that it should have.
pub type Goal = (ItemId, u128);

pub struct Sampler<'r> {
    region: &'r Region,
    random: Pcg64Mcg,
    /// One lane of each item. No leaf is poison.
    values: Vec<Value>,
    /// The arm that the phis take.
    pub edge: usize,
    /// The items that must not be poison.
    needed: Vec<bool>,
    pub heeds_induction: bool,
    /// How many inputs have been evaluated.
    pub work: usize,
}

impl<'r> Sampler<'r> {
    /// `None` if the region's lanes differ, or it has undef, poison, a crossing operation or a value of over 128 bits.
    pub fn new(region: &'r Region) -> Option<Self> {
        let mut values = Vec::with_capacity(region.items.len());
        for item in &region.items {
            values.push(Some(match &item.content {
                _ if !(1..=u128::BITS).contains(&item.ty.width()) => return None,
                Content::Constant { constant, refined: false } => constant.as_int()?.to_u128()?,
                Content::Constant { .. } | Content::ChosenUndef => return None,
                Content::Apply(op, _) if op.is_crossing() => return None,
                Content::Leaf { .. } | Content::Apply(..) => item.facts.map_or(0, |facts| facts.umin),
            }));
        }
        let needed = region.never_poison_items();
        Some(Self {
            region,
            random: Pcg64Mcg::new(SEED),
            values,
            edge: 0,
            needed,
            heeds_induction: true,
            work: 0,
        })
    }

    /// The value of each item on a new input, if one was found. The goal is only aimed at.
    pub fn draw(&mut self, goal: Option<Goal>) -> Option<&[Value]> {
        let region = self.region;
        self.edge = self.random.random_range(..region.arms.max(1));
        for (id, item) in region.items.iter().enumerate() {
            // What only the conditions read mostly keeps the value that met them.
            if matches!(item.content, Content::Leaf { .. })
                && (id < region.root || self.random.random_ratio(1, 4))
            {
                let bits = self.any_bits(id);
                self.aim(id, bits);
            }
        }
        let mut goal = goal;
        for _ in 0..=REPAIRS + usize::from(goal.is_some()) + region.assumptions.len() {
            self.evaluate();
            let missed = goal.take().filter(|&(item, bits)| self.values[item] != Some(bits));
            match missed.or_else(|| self.fault()) {
                Some((item, bits)) => self.aim(item, bits),
                None => return Some(&self.values),
            }
        }
        None
    }

    /// A value for an item, often at an edge of its type or near another value of the region.
    pub fn any_bits(&mut self, id: ItemId) -> u128 {
        let (width, choice) = (self.region.items[id].ty.width(), self.random.random::<u64>());
        let [kind, first, second, shift, step] = [0, 8, 20, 32, 48].map(|low| (choice >> low) as u32 & 0xfff);
        let [a, b] = [first, second].map(|pick| self.bits(pick as usize % self.values.len()));
        let (noise, shift, step) = (self.random.random::<u128>(), shift % width, i128::from(step % 3) - 1);
        let format = self.region.items[id].ty.format().filter(|_| kind / 12 % 2 == 0);
        let bits = match kind % 12 {
            _ if let Some(format) = format => {
                let number = [0.0, 0.5, 1.0, 2.0, 3.0, 1000.25, f64::INFINITY, f64::NAN][second as usize % 8];
                float_bits(format, if choice >> 63 == 1 { -number } else { number }.to_bits())
                    .to_u128()
                    .unwrap_or(0)
            }
            0 | 1 => noise,
            2 | 3 => (noise & mask(width)) >> shift,
            4 => (signed(width, noise) >> shift) as u128,
            5 => (1u128 << shift).wrapping_add_signed(step),
            6 => (1u128 << (width - 1)).wrapping_add_signed(step),
            7 => signed(4, noise) as u128,
            8 => [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_neg(), a & noise][(choice >> 62) as usize],
            9 => a,
            _ => a.wrapping_add_signed(step),
        };
        bits & mask(width)
    }

    fn bits(&self, id: ItemId) -> u128 {
        self.values[id].unwrap_or(0)
    }

    fn evaluate(&mut self) {
        self.work += 1;
        for (id, item) in self.region.items.iter().enumerate() {
            let (Content::Apply(op, flags), operands) = (&item.content, &item.operands[..]) else { continue };
            self.values[id] = if *op == Op::Phi {
                self.values[operands[self.edge]]
            } else {
                let (width, last) = (self.region.items[operands[0]].ty.width(), operands.len() - 1);
                let values = [0, 1, 2].map(|position| self.values[operands[last.min(position)]]);
                Instruction { op: *op, flags: *flags, ty: item.ty, width }.run(&values[..=last])
            };
        }
    }

    /// What would mend the first thing that is wrong with the input.
    fn fault(&mut self) -> Option<Goal> {
        let region = self.region;
        for (id, item) in region.items.iter().enumerate() {
            match (self.values[id], &item.facts) {
                (None, _) if self.needed[id] => return Some(self.away_from_poison(id)),
                (Some(bits), Some(facts)) if !facts.may_be(bits) => {
                    return Some((id, nudged(self.any_bits(id), facts)));
                }
                _ => {}
            }
        }
        region.assumptions.iter().find_map(|assumption| {
            let (item, wanted) = match *assumption {
                Assumption::Tested(item, value) | Assumption::Selected(item, value) => (item, value.into()),
                Assumption::Induction { .. } if !self.heeds_induction => return None,
                Assumption::Induction { premise: Some(premise), .. } if self.values[premise] == Some(0) => {
                    return None;
                }
                Assumption::Induction { fact, .. } => (fact, 1),
            };
            (self.values[item] != Some(wanted)).then_some((item, wanted))
        })
    }

    /// Most poison comes of an operand that is too large.
    fn away_from_poison(&mut self, mut id: ItemId) -> Goal {
        let items = &self.region.items;
        while let Some(&operand) = items[id].operands.iter().find(|&&operand| self.values[operand].is_none())
        {
            id = operand;
        }
        let operands = &items[id].operands[..];
        match (&items[id].content, operands) {
            (Content::Apply(Op::Sub, _), &[a, b]) if self.is_varying(a) && self.random.random() => {
                (a, self.bits(b).wrapping_add(self.random.random_range(0..64)))
            }
            (Content::Apply(Op::Gep, _), &[base, ..]) if self.random.random() => {
                (base, self.random.random::<u128>() >> (129 - items[base].ty.width().max(2)))
            }
            _ => {
                let operand = operands[self.pick(operands)];
                (operand, self.random.random::<u128>() % self.bits(operand).clamp(1, 64))
            }
        }
    }

    fn is_varying(&self, id: ItemId) -> bool {
        !matches!(self.region.items[id].content, Content::Constant { .. })
    }

    /// The position of an operand, which varies if any does.
    fn pick(&mut self, operands: &[ItemId]) -> usize {
        let start = self.random.random::<u32>() as usize % operands.len();
        (start..operands.len()).chain(0..start).find(|&at| self.is_varying(operands[at])).unwrap_or(0)
    }

    /// Changes leaves so that the item is likely to have these bits.
    fn aim(&mut self, id: ItemId, bits: u128) {
        let mut pending: SmallVec<[Goal; 4]> = smallvec::smallvec![(id, bits)];
        // Shared values would make the paths too many.
        for _ in 0..self.values.len() {
            let Some((id, bits)) = pending.pop() else { break };
            let item = &self.region.items[id];
            let bits = bits & mask(item.ty.width());
            match item.content {
                Content::Leaf { .. } => {
                    self.values[id] = Some(item.facts.as_ref().map_or(bits, |facts| nudged(bits, facts)));
                }
                Content::Apply(op, _) if self.values[id] != Some(bits) => {
                    self.invert(id, op, bits, &mut pending)
                }
                _ => {}
            }
        }
    }

    fn invert(&mut self, id: ItemId, op: Op, wanted: u128, goals: &mut SmallVec<[Goal; 4]>) {
        let (items, operands) = (&self.region.items, &self.region.items[id].operands[..]);
        let position = self.pick(&operands[..operands.len().min(2)]);
        let (chosen, other) = (operands[position], operands[(1 - position).min(operands.len() - 1)]);
        let (own, fixed, width) = (self.bits(chosen), self.bits(other), items[chosen].ty.width());
        let shift = fixed.min(u128::from(width) - 1) as u32;
        goals.push(match op {
            Op::Phi => {
                if !self.is_varying(operands[self.edge]) {
                    let has_it = operands.iter().position(|&arm| self.values[arm] == Some(wanted));
                    self.edge = has_it.unwrap_or_else(|| self.pick(operands));
                }
                (operands[self.edge], wanted)
            }
            Op::Select => {
                let mut arm = 2 - self.bits(operands[0]) as usize;
                if !self.is_varying(operands[arm])
                    || (self.is_varying(operands[3 - arm]) && self.random.random())
                {
                    arm = 3 - arm;
                }
                return goals.extend([(operands[0], 2 - arm as u128), (operands[arm], wanted)]);
            }
            Op::Icmp(pred) => {
                let pred = if wanted == 1 { pred } else { pred.inverse() };
                (chosen, self.passing(if position == 0 { pred } else { pred.swapped() }, fixed, width))
            }
            Op::And | Op::Or => {
                // Bits that both operands must have.
                let (shared, free) =
                    if op == Op::And { (fixed | wanted, !fixed) } else { (fixed & wanted, fixed) };
                let free = free & !(shared ^ fixed);
                return goals.extend([(other, shared), (chosen, wanted & !free | own & free)]);
            }
            Op::Add => (chosen, wanted.wrapping_sub(fixed)),
            Op::Sub if position == 0 => (chosen, wanted.wrapping_add(fixed)),
            Op::Sub => (chosen, fixed.wrapping_sub(wanted)),
            Op::Xor => (chosen, wanted ^ fixed),
            Op::Mul => (chosen, wanted / fixed.max(1)),
            Op::UDiv | Op::SDiv if position == 0 => (chosen, wanted.wrapping_mul(fixed)),
            Op::Shl if position == 0 => (chosen, wanted >> shift),
            Op::LShr | Op::AShr if position == 0 => (chosen, wanted << shift),
            Op::Shl | Op::LShr | Op::AShr => (chosen, self.random.random_range(..width).into()),
            Op::Gep => (
                operands[0],
                wanted.wrapping_sub(self.bits(operands[1]).wrapping_mul(self.bits(operands[2]))),
            ),
            Op::Overflows(_) if wanted == 1 => (chosen, self.any_bits(chosen)),
            _ => (chosen, wanted),
        });
    }

    /// Some `x` such that `x pred bound`, if there is one.
    fn passing(&mut self, pred: Pred, bound: u128, width: u32) -> u128 {
        let bias = if pred.is_signed() { 1 << (width - 1) } else { 0 };
        let room = match pred {
            Pred::Eq => return bound,
            Pred::Ne => mask(width),
            _ if pred.is_greater() => mask(width) - (bound ^ bias),
            _ => bound ^ bias,
        };
        let least = u128::from(pred.is_strict() || pred == Pred::Ne);
        let noise = self.random.random::<u128>();
        let distance = ((noise & room) >> ((noise >> 64) as u32 % width)).max(least);
        if pred.is_greater() { bound.wrapping_add(distance) } else { bound.wrapping_sub(distance) }
    }
}

/// Makes it likelier that the facts hold.
fn nudged(mut bits: u128, facts: &Facts) -> u128 {
    let within = |bits: u128, low: u128, high: u128| {
        let span = high.wrapping_sub(low);
        let is_inside = bits.wrapping_sub(low) & facts.mask() <= span;
        if is_inside { bits } else { low.wrapping_add(bits % span.saturating_add(1)) & facts.mask() }
    };
    bits = within(within(bits, facts.smin as u128, facts.smax as u128), facts.umin, facts.umax);
    if facts.at_most_one_bit {
        bits &= bits.wrapping_neg();
    }
    bits = bits & !facts.zeros | facts.ones;
    if facts.may_be(bits) { bits } else { facts.umax }
}
