//! Cuts a function into stretches whose machine code is nearly independent, so that one compile can judge a
//! choice in each.

use smallvec::SmallVec;

use crate::ir::{Function, Op, Role, ValueId};
use crate::llvm::backend::{Footprint, Measurement};

/// A longer stretch ends at the next store, and one of twice the length anywhere.
const ZONE_SIZE: usize = 6;

pub type ZoneSet = SmallVec<[usize; 4]>;

#[derive(Default)]
pub struct Zones {
    /// By value.
    zone_of: Vec<Option<usize>>,
    count: usize,
}

impl Zones {
    /// A zone never spans a call or the end of a block.
    pub fn new(function: &Function) -> Self {
        let (mut zones, mut size) = (Self { zone_of: vec![None; function.value_count()], count: 0 }, 0);
        for id in function.all_instructions() {
            let value = &function[id];
            zones.zone_of[id.index()] = Some(zones.count);
            size += usize::from(!matches!(value.op, Op::Gep | Op::Phi | Op::Freeze));
            let ends = match value.attributes.role {
                Role::Call => true,
                Role::Store => size >= crate::search::climb::knob("ZS", ZONE_SIZE as f64) as usize,
                _ => size >= 2 * crate::search::climb::knob("ZS", ZONE_SIZE as f64) as usize,
            };
            if ends || value.next().is_none() {
                (zones.count, size) = (zones.count + 1, 0);
            }
        }
        zones
    }

    pub fn count(&self) -> usize {
        self.count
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
        let (mut sums, mut waiting) = (vec![Footprint::default(); self.count], Footprint::default());
        for (id, &part) in function.all_instructions().zip(&measurement.parts) {
            waiting = waiting + part;
            if let Some(zone) = self.get(id) {
                sums[zone] = sums[zone] + std::mem::take(&mut waiting);
            }
        }
        sums
    }
}
