//! Cuts a function into stretches whose machine code is nearly independent, so that one compile can judge a
//! choice in each.

use smallvec::SmallVec;

use super::goal::Objective;
use crate::hash::HashMap;
use crate::ir::{BlockId, Cfg, Function, Op, Role, ValueId};
use crate::llvm::backend::{Footprint, Measurement};

/// A longer stretch ends at the next store, and one of twice the length anywhere.
const ZONE_SIZE: usize = 6;

pub type ZoneSet = SmallVec<[usize; 4]>;

#[derive(Default)]
pub struct Zones {
    /// By value.
    zone_of: Vec<Option<usize>>,
    /// By zone: the header of its innermost loop.
    loops: Vec<Option<BlockId>>,
}

impl Zones {
    /// A zone never spans a call or the end of a block.
    pub fn new(function: &Function) -> Self {
        let (mut zones, mut size) =
            (Self { zone_of: vec![None; function.value_count()], loops: Vec::new() }, 0);
        let cfg = Cfg::new(function);
        for id in function.all_instructions() {
            let value = &function[id];
            zones.zone_of[id.index()] = Some(zones.count());
            size += usize::from(!matches!(value.op, Op::Gep | Op::Phi | Op::Freeze));
            let ends = match value.attributes.role {
                Role::Call | Role::Fill | Role::Copy | Role::Compare => true,
                Role::Store => size >= ZONE_SIZE,
                _ => size >= 2 * ZONE_SIZE,
            };
            if ends || value.next().is_none() {
                zones.loops.push(cfg.innermost_loop(function.block_of(id)));
                size = 0;
            }
        }
        zones
    }

    pub fn count(&self) -> usize {
        self.loops.len()
    }

    fn get(&self, id: ValueId) -> Option<usize> {
        self.zone_of.get(id.index()).copied().flatten()
    }

    pub fn of(&self, instructions: &[ValueId]) -> ZoneSet {
        let mut zones: ZoneSet = instructions.iter().filter_map(|&id| self.get(id)).collect();
        zones.sort_unstable();
        zones.dedup();
        zones
    }

    /// The machine code of each zone, for the function or an edited copy. A new instruction belongs with the next old one.
    pub fn footprints(&self, function: &Function, measurement: &Measurement) -> Vec<Footprint> {
        let (mut sums, mut waiting) = (vec![Footprint::default(); self.count()], Footprint::default());
        for (id, &part) in function.all_instructions().zip(&measurement.parts) {
            waiting = waiting + part;
            if let Some(zone) = self.get(id) {
                sums[zone] = sums[zone] + std::mem::take(&mut waiting);
            }
        }
        sums
    }

    /// For each zone, whether the objective refuses what has become of its loop. Estimates say little about which loop
    /// is the hot one, so no loop may pay for another.
    pub fn in_slowed_loops(
        &self,
        before: &[Footprint],
        after: &[Footprint],
        objective: Objective,
    ) -> Vec<bool> {
        let mut sums: HashMap<BlockId, (Footprint, Footprint)> = HashMap::default();
        for (zone, header) in
            self.loops.iter().enumerate().filter_map(|(zone, header)| Some((zone, (*header)?)))
        {
            let sum = sums.entry(header).or_default();
            *sum = (sum.0 + before[zone], sum.1 + after[zone]);
        }
        let is_slowed = |header: BlockId| !objective.admits_loop(sums[&header].0, sums[&header].1);
        self.loops.iter().map(|header| header.is_some_and(is_slowed)).collect()
    }
}

/// What each of some choices gained, given the zones that each claims, and how each zone changed.
///
/// Code often only seems to go, and turns up in another zone. So a zone that nobody claims counts for the nearest
/// choice.
pub fn gains(claims: &[&ZoneSet], changes: &[Footprint], objective: Objective) -> Vec<i64> {
    let mut claimed: Vec<(usize, usize)> = claims
        .iter()
        .enumerate()
        .flat_map(|(owner, zones)| zones.iter().map(move |&zone| (zone, owner)))
        .collect();
    claimed.sort_unstable();
    let owner_of = |zone: usize| {
        let next = claimed.partition_point(|&(each, _)| each < zone);
        let around = claimed[next.saturating_sub(1)..].iter().take(2);
        around.min_by_key(|(each, _)| each.abs_diff(zone)).map_or(0, |&(_, owner)| owner)
    };
    let owners: Vec<usize> = (0..changes.len()).map(owner_of).collect();
    let mut sums = vec![Footprint::default(); claims.len()];
    owners.iter().zip(changes).for_each(|(&owner, &change)| sums[owner] = sums[owner] + change);
    sums.into_iter().map(|sum| objective.gain(sum)).collect()
}

#[cfg(test)]
mod tests {
    use smallvec::smallvec;

    use super::*;
    use crate::search::goal::BYTE;

    fn gains_in_bytes(claims: &[ZoneSet], changes: &[i64]) -> Vec<i64> {
        let changes: Vec<_> =
            changes.iter().map(|&bytes| Footprint { bytes, ..Footprint::default() }).collect();
        let gains = gains(&claims.iter().collect::<Vec<_>>(), &changes, Objective::Bytes);
        gains.into_iter().map(|gain| gain / BYTE).collect()
    }

    #[test]
    fn one_loop_does_not_pay_for_another_unless_size_is_all() {
        let loops = [None, Some(1), Some(1), Some(2)].map(|header| header.map(BlockId)).into();
        let zones = Zones { loops, ..Zones::default() };
        let slowed = |after: [i64; 4], objective| {
            let counts = [[100; 4], after]
                .map(|all| all.map(|executed| Footprint { executed, ..Footprint::default() }));
            zones.in_slowed_loops(&counts[0], &counts[1], objective)
        };
        let careful = Objective::BytesWithoutSlowing { allowance: 0 };
        assert_eq!(slowed([100, 120, 100, 10], careful), [false, true, true, false]);
        assert_eq!(slowed([150, 120, 80, 100], careful), [false; 4]);
        assert_eq!(slowed([100, 120, 100, 10], Objective::Bytes), [false; 4]);
    }

    #[test]
    fn code_that_moves_to_a_nearby_unclaimed_zone_is_no_gain() {
        let claims = [smallvec![0], smallvec![1], smallvec![7]];
        assert_eq!(gains_in_bytes(&claims, &[0, -4, 4, 0, 0, 2, 0, -2]), [0, 0, 0]);
        assert_eq!(gains_in_bytes(&claims, &[-4, 0, 0, 0, 0, -2, 0, -2]), [4, 0, 4]);
    }
}
