//! The choices of types at which a rule is checked.

use rand::SeedableRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::ALL_WIDTHS;
use crate::ir::{Scalar, Type};
use crate::rules::{Constraint, Kinds, Rule, TypeVar};

/// With more combinations of widths than this, a sample stands in for them.
const MAX_COMBINATIONS: usize = 2048;

/// A type for each of a rule's type variables.
pub type Instance = Vec<Type>;

/// The type variable whose width `ty` takes: an index follows its pointer.
fn leader(rule: &Rule, ty: TypeVar) -> TypeVar {
    let pointer = rule.constraints.iter().find_map(|constraint| match *constraint {
        Constraint::SameWidth(pointer, index) if index == ty && rule.types[ty].width.is_none() => {
            Some(pointer)
        }
        _ => None,
    });
    pointer.unwrap_or(ty)
}

fn free_types(rule: &Rule) -> Vec<TypeVar> {
    (0..rule.types.len()).filter(|&ty| rule.types[ty].width.is_none() && leader(rule, ty) == ty).collect()
}

pub fn is_generic(rule: &Rule) -> bool {
    !free_types(rule).is_empty()
}

pub fn fixed_widths(rule: &Rule) -> impl Iterator<Item = u32> {
    rule.types.iter().filter_map(|bound| bound.width)
}

/// The well-typed instances whose widest free type has `widest` bits, in a fixed but shuffled order.
/// A type that may be a pointer is one if `prefer_pointers`, which proves the integer case too.
pub fn instances(rule: &Rule, widest: u32, prefer_pointers: bool) -> Vec<Instance> {
    let free = free_types(rule);
    let mut pool: Vec<u32> =
        ALL_WIDTHS.into_iter().chain(fixed_widths(rule)).filter(|&width| width < widest).collect();
    pool.push(widest);
    pool.sort_unstable();
    pool.dedup();
    let mut random = ChaCha8Rng::seed_from_u64(widest.into());
    let mut choices: Vec<Vec<u32>> = match pool.len().checked_pow(free.len() as u32) {
        Some(count @ ..=MAX_COMBINATIONS) => {
            let digit =
                |number: usize, place: usize| pool[number / pool.len().pow(place as u32) % pool.len()];
            (0..count).map(|number| (0..free.len()).map(|place| digit(number, place)).collect()).collect()
        }
        _ => {
            let mut draw = || free.iter().filter_map(|_| pool.choose(&mut random).copied()).collect();
            (0..MAX_COMBINATIONS).map(|_| draw()).chain([vec![widest; free.len()]]).collect()
        }
    };
    choices.retain(|widths| free.is_empty() || widths.contains(&widest));
    choices.shuffle(&mut random);
    let instance = |widths: &Vec<u32>| {
        let chosen =
            |ty: TypeVar| free.binary_search(&leader(rule, ty)).map_or(widest, |place| widths[place]);
        let width = |ty: TypeVar| rule.types[ty].width.unwrap_or_else(|| chosen(ty));
        let lane = |ty: TypeVar| match rule.types[ty].kinds {
            kinds if kinds.contains(Kinds::PTR) && (prefer_pointers || !kinds.contains(Kinds::INT)) => {
                Type { scalar: Scalar::Ptr { space: 0, bits: width(ty) as u16 }, lanes: 0 }
            }
            _ => Type::int(width(ty)),
        };
        let well_typed = rule.constraints.iter().all(|constraint| constraint.holds(width));
        well_typed.then(|| (0..rule.types.len()).map(lane).collect())
    };
    choices.iter().filter_map(instance).collect()
}
