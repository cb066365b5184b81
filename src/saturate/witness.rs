//! Looks for inputs that meet a region's assumptions. With them, a conflict is some rule's fault.

use rand::{Rng, SeedableRng};

use super::region::{Assumption, Content, Region};
use crate::facts::Facts;
use crate::ir::semantics::{self, Concrete, Word};
use crate::ir::{Flags, Int, Op};

const ATTEMPTS: usize = 256;

pub fn assumptions_can_hold(region: &Region) -> bool {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    region.items.iter().all(|item| item.ty.is_int() && !item.ty.is_vector())
        && (0..ATTEMPTS).any(|_| attempt(region, &mut random).is_some())
}

fn attempt(region: &Region, random: &mut impl Rng) -> Option<()> {
    let edge = random.random_range(..region.arms.max(1));
    let mut words: Vec<Word<Concrete>> = Vec::with_capacity(region.items.len());
    for item in &region.items {
        let width = item.ty.width();
        let word = match &item.content {
            Content::Leaf { .. } => {
                let bits = Int::signed(
                    width,
                    random.random::<i128>()
                        >> if random.random() { 124 } else { random.random_range(0..128) },
                );
                let facts = item.facts.unwrap_or(Facts::unknown(width));
                Word::int(bits.and(&Int::new(width, facts.zeros).not()).or(&Int::new(width, facts.ones)))
            }
            Content::Constant { constant, .. } => Word::int(constant.as_int()?.clone()),
            Content::ChosenUndef => words[item.operands[0]].clone(),
            Content::Apply(Op::Phi, _) => words[item.operands[edge]].clone(),
            &Content::Apply(op, flags) => {
                let operands: Vec<_> = item.operands.iter().map(|&operand| words[operand].clone()).collect();
                let (word, traps) =
                    semantics::apply(&mut Concrete, op, flags - Flags::ANNOTATED, width, &operands);
                (!traps).then_some(word)?
            }
        };
        item.facts.map_or(Some(()), |facts| facts.meet(&Facts::of_int(&word.bits)).map(drop))?;
        words.push(word);
    }
    let is = |item: usize, value: bool| !words[item].poison && words[item].bits.is_one() == value;
    let holds = |assumption: &Assumption| match *assumption {
        Assumption::Tested(item, value) | Assumption::Selected(item, value) => is(item, value),
        Assumption::Induction { fact, .. } => is(fact, true),
    };
    (!words[region.root].poison && region.assumptions.iter().all(holds)).then_some(())
}
