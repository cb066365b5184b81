//! Compares what the prover does not model.

use crate::llvm::Detail;

/// The first way in which two lists differ.
pub fn difference(old: &[Detail], new: &[Detail]) -> Option<String> {
    first_difference(old, new, |_| false)
}

/// As `difference`, but a promise may be dropped.
pub fn unsafe_difference(old: &[Detail], new: &[Detail]) -> Option<String> {
    first_difference(old, new, |detail| detail.is_promise)
}

fn first_difference(old: &[Detail], new: &[Detail], may_go: impl Fn(&Detail) -> bool) -> Option<String> {
    if old == new {
        return None;
    }
    if let Some(Detail { name, text, .. }) = new.iter().find(|detail| !old.contains(detail)) {
        return Some(match old.iter().find(|earlier| earlier.name == *name && !new.contains(earlier)) {
            Some(earlier) => format!("{name} changed from `{}` to `{text}`", earlier.text),
            None => format!("{name} was added"),
        });
    }
    let lost = old.iter().find(|detail| !new.contains(detail) && !may_go(detail))?;
    Some(format!("{} was removed", lost.name))
}
