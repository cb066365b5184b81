//! How far one search may go. Limits count work, never time, so results do not depend on the machine.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Instructions under the root that a region looks into. The rest are leaves.
    pub instructions: usize,
    /// The longest chain of operands that it follows.
    pub depth: usize,
    pub conditions: usize,
    /// Dominating users of the region's values, which a result may reuse.
    pub seeds: usize,
    pub nodes: usize,
    pub iterations: usize,
    /// Steps of pattern matching in one iteration.
    pub match_steps: usize,
    pub costly_rules: bool,
}

impl Limits {
    pub const FAST: Self = Self {
        instructions: 4,
        depth: 2,
        conditions: 2,
        seeds: 3,
        nodes: 40,
        iterations: 2,
        ..Self::DEFAULT
    };
    pub const DEFAULT: Self = Self {
        instructions: 16,
        depth: 6,
        conditions: 12,
        seeds: 6,
        nodes: 200,
        iterations: 5,
        match_steps: 50_000,
        costly_rules: false,
    };
    pub const MAX: Self = Self {
        instructions: 40,
        depth: 12,
        conditions: 24,
        seeds: 16,
        nodes: 1000,
        iterations: 8,
        match_steps: 500_000,
        costly_rules: true,
    };
    /// A phi with more arms is a leaf.
    pub const PHI_ARMS: usize = 1024;
}
