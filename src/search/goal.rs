//! What counts as better machine code.

use crate::llvm::Definition;
use crate::llvm::backend::{Footprint, Weighting};

/// The gain of one byte.
pub const BYTE: i64 = 1024;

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
            Self::Size => Weighting::LoopDepth,
            Self::Speed => Weighting::Frequency,
        }
    }

    pub(super) fn for_function(self, definition: Definition) -> Objective {
        match self {
            Self::Size if definition.is_minsize() => Objective::Bytes,
            Self::Size => Objective::BytesWithoutSlowing,
            Self::Speed => Objective::Executed,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    Bytes,
    /// An added instruction counts as a quarter of a byte, and eight times that for each loop around it.
    BytesWithoutSlowing,
    /// An added byte counts as a little, so that a cold path does not grow for next to nothing.
    Executed,
}

impl Objective {
    /// Positive if a change is for the better. One that adds a conditional branch never is, since people write
    /// constant-time code with selects and arithmetic, and the back end may branch for those.
    pub fn gain(self, change: Footprint) -> i64 {
        let gain = match self {
            Self::Bytes => -change.bytes * BYTE,
            Self::BytesWithoutSlowing => -change.bytes * BYTE - change.executed.max(0),
            Self::Executed => -change.executed - change.bytes.max(0) * 4,
        };
        if change.branches > 0 { gain.min(-1) } else { gain }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_does_not_buy_an_instruction_in_a_loop_unless_size_is_all() {
        let change = Footprint { bytes: -1, executed: 8 * 256, branches: 0, moves: 0 };
        assert!(Objective::Bytes.gain(change) > 0);
        assert!(Objective::BytesWithoutSlowing.gain(change) < 0);
    }

    #[test]
    fn nothing_buys_a_branch() {
        let change = Footprint { bytes: -100, executed: -100_000, branches: 1, moves: 0 };
        for objective in [Objective::Bytes, Objective::BytesWithoutSlowing, Objective::Executed] {
            assert!(objective.gain(change) < 0);
        }
    }
}
