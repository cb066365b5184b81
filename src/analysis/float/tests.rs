//! The transfer functions of float operations against their meaning.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::analysis::{backward, forward, proven_flags};
use crate::ir::{Constant, Slot};

fn draw(random: &mut ChaCha8Rng, ty: Type) -> Int {
    let Some(format) = ty.format() else {
        return Int::signed(ty.width(), random.random::<i128>() >> random.random_range(60..128));
    };
    let one = format.infinity() >> 1 & format.infinity();
    let near =
        [0, format.least_normal(), one, one + 8 * format.least_normal(), format.infinity(), random.random()];
    let bits = near.choose(random).unwrap().wrapping_add_signed(*[0, 0, 1, -1].choose(random).unwrap());
    Int::new(ty.width(), (bits ^ if random.random() { format.sign() } else { 0 }).into())
}

fn facts_of(ty: Type, values: &[Int]) -> Facts {
    values
        .iter()
        .map(|value| Facts::of_constant(ty, &value.clone().into()))
        .reduce(|a, b| a.join(&b))
        .unwrap()
}

fn admits(facts: &Facts, ty: Type, value: &Int) -> bool {
    let bits = value.to_u128().unwrap();
    facts.may_be(bits)
        && ty.format().is_none_or(|format| {
            let (is_negative, magnitude) = (value.is_negative(), bits as u64 & !format.sign());
            let holds = |piece: &Piece| {
                piece.is_negative == is_negative && (piece.low..=piece.high).contains(&magnitude)
            };
            pieces(facts, format).iter().any(holds)
        })
}

#[test]
fn transfer_functions_hold_for_samples() {
    let (random, mut checked) = (&mut ChaCha8Rng::seed_from_u64(4), 0);
    let types = [Format::ALL.map(Type::float), [1, 16, 32, 64].map(Type::int)].concat();
    for generic in Op::lanewise().filter(|op| op.is_float()).flat_map(|op| [op; 1500]) {
        let (typing, [ty, other]) =
            (generic.typing().unwrap(), [(); 2].map(|()| *types.choose(random).unwrap()));
        let ty = if typing.result.is_none() { Type::BOOL } else { ty };
        let slots: Vec<Type> =
            typing.operands.iter().map(|&slot| if slot == Slot::Other { other } else { ty }).collect();
        if !typing.admits(ty, &slots) {
            continue;
        }
        let parameter = generic.parameter().map_or(0, |bits| random.random_range(0..1 << bits.width()));
        let op = generic.with_parameter(parameter).typed(ty, slots[0]);
        let flags: Flags =
            (op.allowed_flags() - Flags::NSZ).iter().filter(|_| random.random_bool(0.3)).collect();
        let sets: Vec<Vec<Int>> = slots
            .iter()
            .map(|&slot| (0..random.random_range(1..4)).map(|_| draw(random, slot)).collect())
            .collect();
        let operands: Vec<Facts> = slots.iter().zip(&sets).map(|(&slot, set)| facts_of(slot, set)).collect();
        let (result, proven) =
            (forward(op, flags, ty.width(), &operands), proven_flags(op, ty.width(), &operands));
        for _ in 0..4 {
            let input: Vec<Int> = sets.iter().map(|set| set.choose(random).unwrap().clone()).collect();
            let constants: Vec<Constant> = input.iter().cloned().map(Constant::from).collect();
            let fold = |flags| Constant::fold(op, flags, ty, &constants.iter().collect::<Vec<_>>());
            let case = format!("{op:?} {flags:?} {input:?} of {sets:?}");
            assert_eq!(fold(proven - Flags::NSZ), fold(Flags::empty()), "{proven:?} on {case}");
            let Some(value) = fold(flags).and_then(|value| value.as_int().cloned()) else { continue };
            assert!(admits(&result, ty, &value), "forward {case} gave {result:?}");
            let mut tightened = operands.clone();
            assert!(backward(op, flags, &facts_of(ty, &[value]), &mut tightened), "backward {case}");
            let is_kept = (0..input.len()).all(|at| admits(&tightened[at], slots[at], &input[at]));
            assert!(is_kept, "backward {case} gave {tightened:?}");
            checked += 1;
        }
    }
    assert!(checked > 30_000, "{checked}");
}
