//! What goes with an instruction and changes no behaviour: its branch weights, its source location,
//! and what its debug records may follow.

use super::ValueId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    /// What took over all uses, and so gets the name.
    pub heir: Option<ValueId>,
    /// Neither it nor its heir is sure to hold the value that the source program gave it, as when only
    /// some bits are kept. Debug records must not show it.
    pub is_redefined: bool,
    pub is_moved: bool,
    pub location: Location,
    pub profile: Profile,
}

/// Where in the source an instruction comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Location {
    #[default]
    Unknown,
    /// That of an instruction as it was read.
    Of(ValueId),
    /// An index into `Function::merged_locations`.
    Merged(u32),
}

/// The `!prof` and `!unpredictable` of a select. Those of a branch follow its successors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// For the true and the false arm.
    pub weights: Option<[u32; 2]>,
    /// The weights come from `llvm.expect`, and not from a run.
    pub is_expected: bool,
    pub is_unpredictable: bool,
}

impl Profile {
    /// For the opposite condition.
    pub fn swapped(self) -> Self {
        Self { weights: self.weights.map(|[then, otherwise]| [otherwise, then]), ..self }
    }

    /// With what it lacks taken from another select on the same condition.
    pub fn or(self, other: Self) -> Self {
        let weighted = if self.weights.is_some() { self } else { other };
        Self { is_unpredictable: self.is_unpredictable || other.is_unpredictable, ..weighted }
    }

    /// For one select that runs whenever either of two did.
    pub fn plus(self, other: Self) -> Self {
        let Some((ours, theirs)) = self.weights.zip(other.weights) else { return self.or(other) };
        let sums = [0, 1].map(|arm| u64::from(ours[arm]) + u64::from(theirs[arm]));
        let halving = u32::from(sums.iter().any(|&sum| sum > u32::MAX.into()));
        Self {
            weights: Some(sums.map(|sum| (sum >> halving) as u32)),
            is_expected: self.is_expected && other.is_expected,
            ..self.or(other)
        }
    }
}
