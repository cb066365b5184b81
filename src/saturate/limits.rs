//! How far one search may go. Limits count work, never time, so results do not depend on the machine.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Instructions under the root that a region looks into. The rest are leaves.
    pub instructions: usize,
    /// The longest chain of operands that it follows.
    pub depth: usize,
    /// The same, from a value that has other users.
    pub shared_depth: usize,
    /// How far below the root instructions are rewritten. Deeper ones only complete a pattern.
    pub own_levels: usize,
    /// The same, below a value that has other users.
    pub shared_levels: usize,
    /// Whether leaves come with their known bits and ranges. Without them far more regions are alike.
    pub leaf_facts: bool,
    pub conditions: usize,
    /// Dominating users of the region's values, which a result may reuse.
    pub seeds: usize,
    /// New nodes, for each instruction that a rewrite could remove, and in all.
    pub nodes_per_stake: usize,
    pub nodes: usize,
    /// Iterations when only the root could go, and at most. Otherwise each that could go adds one.
    pub lone_iterations: usize,
    pub iterations: usize,
    /// Passes over a function.
    pub rounds: usize,
    /// Steps of pattern matching in one iteration.
    pub match_steps: usize,
    pub costly_rules: bool,
    /// Whether sample inputs may dismiss a region. That misses a few forms that only win a tie.
    pub screens: bool,
}

impl Limits {
    pub const FAST: Self = Self {
        instructions: 4,
        depth: 2,
        shared_depth: 1,
        leaf_facts: false,
        conditions: 0,
        seeds: 0,
        nodes_per_stake: 8,
        nodes: 24,
        iterations: 2,
        rounds: 1,
        screens: false,
        ..Self::DEFAULT
    };
    pub const DEFAULT: Self = Self {
        instructions: 10,
        depth: 5,
        shared_depth: 2,
        own_levels: 2,
        shared_levels: 1,
        leaf_facts: true,
        conditions: 12,
        seeds: 6,
        nodes_per_stake: 24,
        nodes: 200,
        lone_iterations: 1,
        iterations: 5,
        rounds: 16,
        match_steps: 50_000,
        costly_rules: false,
        screens: true,
    };
    pub const MAX: Self = Self {
        instructions: 40,
        depth: 12,
        shared_depth: 8,
        own_levels: 12,
        shared_levels: 5,
        leaf_facts: true,
        conditions: 24,
        seeds: 16,
        nodes_per_stake: 200,
        nodes: 1000,
        lone_iterations: 5,
        iterations: 8,
        rounds: 16,
        match_steps: 500_000,
        costly_rules: true,
        screens: false,
    };
    /// A phi with more arms is a leaf.
    pub const PHI_ARMS: usize = 1024;
}
