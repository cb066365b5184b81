//! The names under which edits are counted and turned off.

/// Who makes an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    Twins,
    Branches,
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
            Self::Twins => "twins",
            Self::Branches => "branches",
        }
    }
}
