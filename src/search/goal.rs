//! What counts as better machine code.

use crate::llvm::Definition;
use crate::llvm::backend::{Footprint, Weighting};

/// The gain of one byte.
pub const BYTE: i64 = 1024;
/// Unless size is all, no number of bytes buys a function more executed instructions than this.
const MAX_SLOWING_PERCENT: i64 = 1;
/// The same for one loop, whose count is less exact, in one cycle of tries.
const MAX_LOOP_SLOWING_PERCENT: i64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Goal {
    /// Fewer bytes.
    Size,
    /// Fewer executed instructions.
    Speed,
}

impl Goal {
    pub(super) fn weighting(self) -> Weighting {
        match self {
            Self::Size => Weighting::Frequency,
            Self::Speed => Weighting::PinnedFrequency,
        }
    }

    pub(super) fn for_function(self, definition: Definition) -> Objective {
        match self {
            Self::Size if definition.is_minsize() => Objective::Bytes,
            Self::Size => Objective::BytesWithoutSlowing { allowance: 0 },
            Self::Speed => Objective::Executed,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    Bytes,
    /// An instruction more for each call counts as a quarter of a byte, and no more than `allowance` may be added.
    BytesWithoutSlowing {
        allowance: i64,
    },
    /// An added byte counts as a little, so that a cold path does not grow for next to nothing.
    Executed,
}

impl Objective {
    /// For changes to `now`, where the function came as `original`.
    pub fn starting_at(self, original: Footprint, now: Footprint) -> Self {
        let most = original.executed + original.executed / 100 * MAX_SLOWING_PERCENT;
        match self {
            Self::BytesWithoutSlowing { .. } => Self::BytesWithoutSlowing { allowance: most - now.executed },
            Self::Bytes | Self::Executed => self,
        }
    }

    pub fn admits_loop(self, before: Footprint, after: Footprint) -> bool {
        !matches!(self, Self::BytesWithoutSlowing { .. })
            || (after.executed - before.executed) * 100 <= before.executed * MAX_LOOP_SLOWING_PERCENT
    }

    /// Positive if a change is for the better. One that adds a conditional branch never is, since people write
    /// constant-time code with selects and arithmetic, and the back end may branch for those.
    pub fn gain(self, change: Footprint) -> i64 {
        let gain = match self {
            Self::Bytes => -change.bytes * BYTE,
            Self::BytesWithoutSlowing { .. } => -change.bytes * BYTE - change.executed.max(0),
            Self::Executed => -change.executed - change.bytes.max(0) * 4,
        };
        let is_slow = matches!(self, Self::BytesWithoutSlowing { allowance } if change.executed > allowance);
        if change.branches > 0 || is_slow { gain.min(-1) } else { gain }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_does_not_buy_an_instruction_in_a_loop_unless_size_is_all() {
        let change = Footprint { bytes: -1, executed: 8 * 256, branches: 0, moves: 0 };
        assert!(Objective::Bytes.gain(change) > 0);
        assert!(Objective::BytesWithoutSlowing { allowance: i64::MAX }.gain(change) < 0);
    }

    #[test]
    fn all_changes_together_slow_a_function_by_a_hundredth_at_most() {
        let executing = |executed| Footprint { executed, ..Footprint::default() };
        let pays = |now, added| {
            let objective = Objective::BytesWithoutSlowing { allowance: 0 }
                .starting_at(executing(10_000), executing(now));
            objective.gain(Footprint { bytes: -1000, ..executing(added) }) > 0
        };
        assert!(pays(10_000, 100) && !pays(10_000, 101) && !pays(10_060, 60) && pays(9_000, 500));
    }

    #[test]
    fn nothing_buys_a_branch() {
        let change = Footprint { bytes: -100, executed: -100_000, branches: 1, moves: 0 };
        for objective in
            [Objective::Bytes, Objective::BytesWithoutSlowing { allowance: 0 }, Objective::Executed]
        {
            assert!(objective.gain(change) < 0);
        }
    }
}
