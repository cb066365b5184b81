//! How two modules differ outside the bodies of their functions, and which functions that concerns.

use std::collections::VecDeque;

use super::details;
use super::pair::Pair;
use crate::hash::HashMap;
use crate::llvm::{Global, Surroundings};

pub struct ModuleChanges<'a> {
    /// Something that every function depends on, such as the data layout.
    general: Option<String>,
    /// Each global that differs or leads to one that does, with its place in `reasons`.
    affected: HashMap<&'a str, usize>,
    reasons: Vec<String>,
    /// The places in `reasons` of what other modules can see, and no function's verdict tells.
    exported: Vec<usize>,
}

impl<'a> ModuleChanges<'a> {
    pub fn new(modules: [&'a Surroundings; 2]) -> Self {
        let general = details::difference(&modules[0].details, &modules[1].details);
        let all = || modules.into_iter().flat_map(|module| &module.globals);
        let by_name: [HashMap<&str, &Global>; 2] =
            modules.map(|module| module.globals.iter().map(|global| (&global.name[..], global)).collect());
        let (mut affected, mut reasons, mut pending) = (HashMap::default(), Vec::new(), VecDeque::new());
        let mut mentioned_by: HashMap<&str, Vec<&str>> = HashMap::default();
        for Global { name, mentions, .. } in all() {
            mentions.iter().for_each(|other| mentioned_by.entry(other).or_default().push(name));
            let reason = match by_name.each_ref().map(|globals| globals.get(&name[..])) {
                _ if affected.contains_key(&name[..]) => None,
                [Some(old), Some(new)] => details::difference(&old.details, &new.details)
                    .map(|how| format!("{name} differs: {how}")),
                _ => Some(format!("only one module has {name}")),
            };
            if let Some(reason) = reason {
                affected.insert(&name[..], reasons.len());
                reasons.push(reason);
                pending.push_back(&name[..]);
            }
        }
        while let Some(name) = pending.pop_front() {
            let reason = affected[name];
            for &other in mentioned_by.get(name).into_iter().flatten() {
                affected.entry(other).or_insert_with(|| {
                    pending.push_back(other);
                    reason
                });
            }
        }
        let visible = all().filter(|global| global.is_exported && !global.has_body);
        let mut exported: Vec<usize> =
            visible.filter_map(|global| affected.get(&global.name[..])).copied().collect();
        exported.sort_unstable();
        exported.dedup();
        Self { general: general.map(|how| format!("the modules differ: {how}")), affected, reasons, exported }
    }

    /// Why the two versions of a function cannot be compared by their bodies.
    pub fn concerning(&self, pair: Pair) -> Option<&str> {
        let mut mentions = pair.into_iter().flat_map(|subject| &subject.descriptions.mentions);
        let through_global =
            || Some(&self.reasons[*mentions.find_map(|name| self.affected.get(&name[..]))?][..]);
        self.general.as_deref().or_else(through_global)
    }

    /// The differences that matter even if no function is concerned.
    pub fn visible(&self) -> Vec<&str> {
        let exported = self.exported.iter().map(|&reason| &self.reasons[reason]);
        self.general.iter().chain(exported).map(String::as_str).collect()
    }
}
