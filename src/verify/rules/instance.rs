//! The choices of types at which a rule is checked.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::ir::{Format, Scalar, Short, Type};
use crate::rules::{Constraint, Kinds, Rule, TypeVar};

/// With more combinations than this at one width, a sample stands in for them, and proves nothing.
pub const MAX_COMBINATIONS: usize = 20_000;
const SAMPLED_COMBINATIONS: usize = 500;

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

pub fn free_type_count(rule: &Rule) -> usize {
    free_types(rule).len()
}

pub fn fixed_widths(rule: &Rule) -> impl Iterator<Item = u32> {
    rule.types.iter().filter_map(|bound| bound.width)
}

/// Each way to give `count` types a width from `pool` such that one has the last, if they are few enough.
fn combinations(pool: &[u32], count: usize) -> Option<Vec<Vec<u32>>> {
    let total = pool.len().checked_pow(count as u32)?;
    if count > 0 && total - (pool.len() - 1).pow(count as u32) > MAX_COMBINATIONS {
        return None;
    }
    let digit = |number: usize, place: usize| pool[number / pool.len().pow(place as u32) % pool.len()];
    let all = (0..total).map(|number| (0..count).map(|place| digit(number, place)).collect::<Vec<u32>>());
    Some(all.filter(|widths| count == 0 || widths.iter().max() == pool.last()).collect())
}

/// Those of `preferred` widths alone if they are few enough, and random others.
fn sample(pool: &[u32], preferred: &[u32], count: usize) -> Vec<Vec<u32>> {
    let widest = pool[pool.len() - 1];
    let preferred: Vec<u32> =
        pool.iter().copied().filter(|width| preferred.contains(width) || *width == widest).collect();
    let mut random = ChaCha8Rng::seed_from_u64(widest.into());
    let mut choices = combinations(&preferred, count).unwrap_or_else(|| vec![vec![widest; count]]);
    for _ in 0..SAMPLED_COMBINATIONS {
        choices.push((0..count).filter_map(|_| pool.choose(&mut random).copied()).collect());
    }
    choices
}

pub struct Instances {
    /// Each with whether all its free types have `preferred` widths. Those come first, and the widest first.
    pub types: Vec<(Instance, bool)>,
    pub is_complete: bool,
}

/// The well-typed instances whose free types have widths from `pool`, and the widest of them its last.
/// A type that may be a pointer is one if `prefer_pointers`, which proves the integer case too.
pub fn instances(rule: &Rule, pool: &[u32], preferred: &[u32], prefer_pointers: bool) -> Instances {
    let (free, widest) = (free_types(rule), pool[pool.len() - 1]);
    let all = combinations(pool, free.len());
    let is_complete = all.is_some();
    let choices = all.unwrap_or_else(|| sample(pool, preferred, free.len()));
    let instance = |widths: &Vec<u32>| {
        let chosen =
            |ty: TypeVar| free.binary_search(&leader(rule, ty)).map_or(widest, |place| widths[place]);
        let width = |ty: TypeVar| rule.types[ty].width.unwrap_or_else(|| chosen(ty));
        let lane = |ty: TypeVar| match rule.types[ty].kinds {
            Kinds::FLOAT => Type::float(Short::Half.format(width(ty))),
            kinds if kinds.contains(Kinds::PTR) && (prefer_pointers || !kinds.contains(Kinds::INT)) => {
                Type { scalar: Scalar::Ptr { space: 0, bits: width(ty) as u16 }, lanes: 0 }
            }
            _ => Type::int(width(ty)),
        };
        let well_typed = rule.constraints.iter().all(|constraint| constraint.holds(width))
            && (0..rule.types.len()).all(|ty| lane(ty).width() == width(ty));
        let is_preferred = widths.iter().all(|width| preferred.contains(width));
        well_typed.then(|| ((0..rule.types.len()).map(lane).collect(), is_preferred))
    };
    let mut types: Vec<(Instance, bool)> = choices.iter().rev().filter_map(instance).collect();
    for ty in 0..rule.types.len() {
        let halves = types.iter().filter(|(instance, _)| instance[ty].format() == Some(Format::Half));
        let mut twins: Vec<(Instance, bool)> = halves.cloned().collect();
        twins.iter_mut().for_each(|(instance, _)| instance[ty] = Type::float(Format::BFloat));
        types.extend(twins);
    }
    types.sort_by_key(|&(_, is_preferred)| !is_preferred);
    Instances { types, is_complete }
}
