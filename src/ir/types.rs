//! The types that the optimizer tells apart.

use std::fmt;

use super::Format;

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Int(u32),
    /// An integral pointer whose index is as wide as its address. Other pointers are `Other`.
    Ptr {
        space: u32,
        bits: u16,
    },
    /// The `{iN, i1}` result of overflow arithmetic.
    Checked(u32),
    /// Any other first-class type, by its number in the module. It is only moved, never computed with.
    Other(u32),
    /// No value, or one that cannot pass through a phi or select, such as a token.
    Void,
    /// In a function with the usual floating-point environment. Elsewhere a float is `Other`.
    Float(Format),
    /// All that memory holds at one point. Only rules and e-graphs have it.
    Memory,
}

/// A scalar, or a vector of scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    /// Zero for a scalar, since `<1 x T>` is a vector. A scalable vector has `SCALABLE` added, so it is
    /// longer than any limit on following lanes.
    pub lanes: u32,
}

impl Type {
    pub const SCALABLE: u32 = 1 << 31;
    pub const BOOL: Self = Self::int(1);
    pub const VOID: Self = Self { scalar: Scalar::Void, lanes: 0 };
    pub const MEMORY: Self = Self { scalar: Scalar::Memory, lanes: 0 };

    pub const fn int(width: u32) -> Self {
        Self { scalar: Scalar::Int(width), lanes: 0 }
    }

    pub const fn float(format: Format) -> Self {
        Self { scalar: Scalar::Float(format), lanes: 0 }
    }

    /// The bits in one integer, address or float; zero for other types.
    pub fn width(self) -> u32 {
        match self.scalar {
            Scalar::Int(width) => width,
            Scalar::Ptr { bits, .. } => bits.into(),
            Scalar::Float(format) => format.width(),
            Scalar::Checked(_) | Scalar::Other(_) | Scalar::Void | Scalar::Memory => 0,
        }
    }

    /// What a load or store of the type covers, if it has a fixed number of lanes and they are whole bytes.
    pub fn bytes(self) -> Option<u64> {
        (self.width() != 0 && self.width().is_multiple_of(8) && !self.is_scalable())
            .then(|| u64::from(self.width() / 8) * self.lane_count() as u64)
    }

    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    pub fn is_bool(self) -> bool {
        self.scalar == Scalar::Int(1)
    }

    pub fn is_ptr(self) -> bool {
        matches!(self.scalar, Scalar::Ptr { .. })
    }

    pub fn format(self) -> Option<Format> {
        if let Scalar::Float(format) = self.scalar { Some(format) } else { None }
    }

    pub fn is_float(self) -> bool {
        self.format().is_some()
    }

    pub fn is_vector(self) -> bool {
        self.lanes != 0
    }

    pub fn is_scalable(self) -> bool {
        self.lanes >= Self::SCALABLE
    }

    /// One for a scalar, and the fewest for a scalable vector.
    pub fn lane_count(self) -> usize {
        (self.lanes % Self::SCALABLE).max(1) as usize
    }

    pub fn element(self) -> Self {
        self.with_lanes(0)
    }

    pub fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    /// Integers of `width` bits in as many lanes.
    pub fn with_width(self, width: u32) -> Self {
        Self { scalar: Scalar::Int(width), ..self }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            Scalar::Checked(width) => write!(f, "{{ {}, {} }}", self.with_width(width), self.with_width(1)),
            _ if self.is_scalable() => write!(f, "<vscale x {} x {}>", self.lane_count(), self.element()),
            _ if self.is_vector() => write!(f, "<{} x {}>", self.lanes, self.element()),
            Scalar::Int(width) => write!(f, "i{width}"),
            Scalar::Ptr { space: 0, .. } => write!(f, "ptr"),
            Scalar::Ptr { space, .. } => write!(f, "ptr addrspace({space})"),
            Scalar::Float(format) => f.write_str(format.name()),
            Scalar::Other(number) => write!(f, "%type{number}"),
            Scalar::Void => write!(f, "void"),
            Scalar::Memory => write!(f, "memory"),
        }
    }
}
