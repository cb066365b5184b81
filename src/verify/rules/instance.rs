//! The choices of types at which a rule is checked.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::widths::lane_counts;
use crate::ir::{Count, Format, Op, Scalar, Short, Type};
use crate::rules::{Kinds, Rule, TypeVar};

/// With more combinations than this at one width, a sample stands in for them, and proves nothing.
pub const MAX_COMBINATIONS: usize = 20_000;
const SAMPLED_COMBINATIONS: usize = 500;

/// A type for each of a rule's type variables.
pub type Instance = Vec<Type>;

/// The type variable whose width `ty` takes: an index follows its pointer.
fn leader(rule: &Rule, ty: TypeVar) -> TypeVar {
    rule.width_leader(ty).filter(|_| rule.types[ty].width.is_none()).unwrap_or(rule.element_of(ty))
}

fn free_types(rule: &Rule) -> Vec<TypeVar> {
    let has_width = |ty: TypeVar| rule.types[ty].width.is_none() && rule.types[ty].kinds != Kinds::MEMORY;
    (0..rule.types.len()).filter(|&ty| has_width(ty) && leader(rule, ty) == ty).collect()
}

/// The numbers of lanes to try, by type. Beyond two and three in every combination, all vectors are equally long.
/// A bitcast needs lengths that divide each other, so there every combination is tried.
fn lane_choices(rule: &Rule) -> Vec<Vec<u32>> {
    let (pool, has_bitcast) = (lane_counts(rule), rule.has_operation(Op::BitCast));
    let mut choices = vec![Vec::new()];
    for (ty, lanes) in rule.lanes.iter().enumerate() {
        let counts = if lanes.count_of == ty && lanes.count != Count::Scalar { &pool[..] } else { &[0] };
        let longer = |choice: &Vec<u32>| {
            counts.iter().map(|&count| [&choice[..], &[count]].concat()).collect::<Vec<_>>()
        };
        choices = choices.iter().flat_map(longer).collect();
    }
    choices.retain(|choice| {
        let vectors = choice.iter().filter(|&&count| count != 0);
        has_bitcast
            || vectors.clone().all(|count| (2..=3).contains(count))
            || vectors.clone().min() == vectors.max()
    });
    choices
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
    let lane_choices = lane_choices(rule);
    let instance = |(widths, counts): (&Vec<u32>, &Vec<u32>)| {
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
        let has_widths = (0..rule.types.len()).all(|ty| lane(ty).width() == width(ty));
        let types =
            rule.tied((0..rule.types.len()).map(lane).collect(), |ty| counts[ty]).filter(|_| has_widths)?;
        Some((types, widths.iter().all(|width| preferred.contains(width))))
    };
    let choices =
        choices.iter().rev().flat_map(|widths| lane_choices.iter().map(move |counts| (widths, counts)));
    let mut types: Vec<(Instance, bool)> = choices.filter_map(instance).collect();
    for ty in (0..rule.types.len()).filter(|&ty| rule.element_of(ty) == ty) {
        let halves = types.iter().filter(|(instance, _)| instance[ty].format() == Some(Format::Half));
        let mut twins: Vec<(Instance, bool)> = halves.cloned().collect();
        for (other, each) in twins.iter_mut().flat_map(|(instance, _)| instance.iter_mut().enumerate()) {
            if rule.element_of(other) == ty {
                each.scalar = Scalar::Float(Format::BFloat);
            }
        }
        types.extend(twins);
    }
    types.sort_by_key(|&(_, is_preferred)| !is_preferred);
    Instances { types, is_complete }
}
