//! The names under which edits are counted and turned off.

/// Who makes an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum Step {
    DeadCode,
    Numbering,
    /// A region's cheapest form replaces its root.
    Region,
    /// The same, at one use only.
    Uses,
    Flags,
    Demand,
    Vectors,
    Freeze,
    PhiValues,
    AcrossPaths,
    Branches,
    Memory,
    ControlFlow,
    // The rest only offer choices to the back end.
    Forms,
    OperandOrder,
    Strictness,
    BranchSense,
    DroppedFlags,
    Sinking,
    Hoisting,
    Recomputing,
    Rebasing,
    Barriers,
    SharedConstants,
    KnownValues,
    PhiWidths,
    PhiOrder,
    BlockOrder,
    LlvmPasses,
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::DeadCode => "dead-code",
            Self::Numbering => "numbering",
            Self::Region => "regions",
            Self::Uses => "uses",
            Self::Flags => "flags",
            Self::Demand => "demand",
            Self::Vectors => "vectors",
            Self::Freeze => "freeze",
            Self::PhiValues => "phi-values",
            Self::AcrossPaths => "twins",
            Self::Branches => "branches",
            Self::Memory => "memory",
            Self::ControlFlow => "control-flow",
            Self::Forms => "forms",
            Self::OperandOrder => "operand-order",
            Self::Strictness => "strictness",
            Self::BranchSense => "branch-sense",
            Self::DroppedFlags => "dropped-flags",
            Self::Sinking => "sinking",
            Self::Hoisting => "hoisting",
            Self::Recomputing => "recomputing",
            Self::Rebasing => "rebasing",
            Self::Barriers => "barriers",
            Self::SharedConstants => "shared-constants",
            Self::KnownValues => "known-values",
            Self::PhiWidths => "phi-widths",
            Self::PhiOrder => "phi-order",
            Self::BlockOrder => "block-order",
            Self::LlvmPasses => "llvm-passes",
        }
    }
}
