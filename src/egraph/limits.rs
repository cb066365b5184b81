//! How far one search may go. Limits count work, never time, so results do not depend on the machine.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Whether only the richest sites are searched.
    pub is_selective: bool,
    /// A function with more instructions in loops is left alone. Any edit changes its register allocation,
    /// and the spills can outweigh all that was saved.
    pub looping_instructions: usize,
    /// Instructions under the root that a region looks into. The rest are leaves.
    pub instructions: usize,
    /// The longest chain of operands that it follows.
    pub depth: usize,
    /// The same, from a value that has other users.
    pub shared_depth: usize,
    /// Whether it looks into such a value even if no rewrite could take all its uses away.
    pub looks_into_survivors: bool,
    /// How far below the root instructions are rewritten. Deeper ones only complete a pattern.
    pub own_levels: usize,
    /// The same, below a value that has other users.
    pub shared_levels: usize,
    /// Whether leaves come with their known bits and ranges. Without them far more regions are alike.
    pub leaf_facts: bool,
    pub conditions: usize,
    /// Whether loop invariants are guessed and proved.
    pub invariants: bool,
    /// Dominating users of the region's values, which a result may reuse.
    pub seeds: usize,
    /// New nodes, for each instruction that a rewrite could remove, and in all.
    pub nodes_per_removable: usize,
    pub nodes: usize,
    /// Iterations when only the root could go, and at most. Otherwise each that could go adds one.
    pub lone_iterations: usize,
    pub iterations: usize,
    /// After so many, no rule runs whose result is larger than its pattern.
    pub growing_iterations: usize,
    /// After so many, guards go without the linear solver.
    pub solving_iterations: usize,
    /// After so many, truth tables and reassociation rest.
    pub reshaping_iterations: usize,
    /// After so many regions of one shape have run out of nodes in vain, a pass gives the rest one iteration.
    pub failures: u32,
    /// Rounds over the whole of a function. One that has only a few instructions to look at counts for less.
    pub rounds: usize,
    /// Steps of pattern matching in one iteration.
    pub match_steps: usize,
    pub costly_rules: bool,
    /// Sample inputs may dismiss a region of up to so many operations. That misses a few forms that
    /// only win a tie.
    pub screened_operations: usize,
    /// How many forms that cost about as much as the root are listed, in place of a verdict.
    pub forms: usize,
}

impl Limits {
    pub const FAST: Self = Self {
        instructions: 4,
        depth: 2,
        shared_depth: 1,
        looks_into_survivors: false,
        leaf_facts: false,
        conditions: 0,
        invariants: false,
        seeds: 0,
        nodes_per_removable: 8,
        nodes: 24,
        iterations: 2,
        rounds: 1,
        growing_iterations: 1,
        screened_operations: 1,
        ..Self::DEFAULT
    };
    /// For the plugin in an ordinary build.
    pub const FRUGAL: Self = Self {
        is_selective: true,
        looping_instructions: 1000,
        instructions: 7,
        shared_depth: 1,
        conditions: 3,
        invariants: false,
        seeds: 0,
        nodes: 40,
        iterations: 3,
        rounds: 1,
        ..Self::DEFAULT
    };
    pub const DEFAULT: Self = Self {
        is_selective: false,
        looping_instructions: usize::MAX,
        instructions: 10,
        depth: 5,
        shared_depth: 2,
        looks_into_survivors: true,
        own_levels: 2,
        shared_levels: 1,
        leaf_facts: true,
        conditions: 12,
        invariants: true,
        seeds: 6,
        nodes_per_removable: 14,
        nodes: 200,
        lone_iterations: 1,
        iterations: 5,
        growing_iterations: 2,
        solving_iterations: 1,
        reshaping_iterations: 3,
        failures: 8,
        rounds: 16,
        match_steps: 50_000,
        costly_rules: false,
        screened_operations: usize::MAX,
        forms: 0,
    };
    pub const MAX: Self = Self {
        is_selective: false,
        looping_instructions: usize::MAX,
        instructions: 40,
        depth: 12,
        shared_depth: 8,
        looks_into_survivors: true,
        own_levels: 12,
        shared_levels: 5,
        leaf_facts: true,
        conditions: 24,
        invariants: true,
        seeds: 16,
        nodes_per_removable: 200,
        nodes: 1000,
        lone_iterations: 5,
        iterations: 8,
        growing_iterations: 8,
        solving_iterations: 8,
        reshaping_iterations: 8,
        failures: u32::MAX,
        rounds: 16,
        match_steps: 500_000,
        costly_rules: true,
        screened_operations: 0,
        forms: 0,
    };
    /// For the back end's search, which wants other spellings even where none is cheaper.
    pub const FORMS: Self = Self {
        instructions: 6,
        depth: 3,
        conditions: 4,
        invariants: false,
        lone_iterations: 2,
        iterations: 3,
        screened_operations: 0,
        forms: 4,
        ..Self::DEFAULT
    };
    /// For a value under a mask, where rules are only matched.
    pub const MASKED: Self = Self { iterations: 0, solving_iterations: 0, ..Self::FAST };
    /// A phi with more arms is a leaf.
    pub const PHI_ARMS: usize = 1024;
}
