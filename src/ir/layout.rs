//! What the optimizer needs from a module's data layout.

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The native integer widths: the layout's `n` entry.
    pub legal_widths: Vec<u32>,
    pub big_endian: bool,
}

impl Layout {
    fn is_legal(&self, width: u32) -> bool {
        width == 1 || self.legal_widths.contains(&width)
    }

    /// Whether an access of so many bytes is a single one in machine code. A layout that names no widths allows eight.
    pub fn is_word(&self, bytes: u64) -> bool {
        let widest = self.legal_widths.iter().copied().max().unwrap_or(64).min(128);
        bytes.is_power_of_two() && bytes <= u64::from(widest / 8)
    }

    /// Whether a phi may change width. Back ends split illegal phis, which costs more than a cast saves.
    pub fn may_resize(&self, from: u32, to: u32) -> bool {
        let narrows_to_common = to < from && matches!(to, 8 | 16 | 32);
        from == to || narrows_to_common || self.is_legal(to) || (!self.is_legal(from) && to < from)
    }
}
