//! Asks LLVM about each pair, and groups those that it misses by their fold.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::{FORMAT_VERSION, Gains, Place, Sites};
use crate::ir::{Function, Op};
use crate::llvm::backend::Machine;
use crate::llvm::{self, Module, parse_functions};
use crate::workbench::opt;
use crate::workbench::shape::{Detail, shapes};

/// Each with its triple and features.
const TARGETS: [(&str, &str, &str); 3] = [
    ("x86-64", "x86_64-linux-gnu", ""),
    ("AArch64", "aarch64-linux-gnu", ""),
    ("RISC-V", "riscv64-linux-gnu", "+m,+c"),
];

/// The builds of `opt` to ask.
pub struct Judges<'a> {
    pub opt: &'a Path,
    /// An older one, if `opt` is the user's own.
    pub baseline: Option<&'a Path>,
}

#[derive(Serialize)]
pub struct Pair {
    /// That of its file, without `.ll`.
    pub name: String,
    pub sites: u64,
    pub module: String,
}

#[derive(Serialize)]
pub struct CodeSize {
    pub target: &'static str,
    pub before: i64,
    pub after: i64,
}

/// The pairs that differ only in constants, widths, predicates and the order of operands.
#[derive(Serialize)]
pub struct Group {
    pub fold: String,
    pub sites: u64,
    pub places: Vec<Place>,
    /// The commonest first.
    pub pairs: Vec<Pair>,
    /// Of the first pair.
    pub bytes: Vec<CodeSize>,
}

impl Group {
    /// The targets on which the first pair's code grows.
    pub fn grows_on(&self) -> Vec<&'static str> {
        self.bytes.iter().filter(|size| size.after > size.before).map(|size| size.target).collect()
    }

    /// Over all sites, as a mean of the targets.
    pub fn bytes_saved(&self) -> i64 {
        let saved: i64 = self.bytes.iter().map(|size| size.before - size.after).sum();
        saved.saturating_mul(self.sites.min(u32::MAX.into()) as i64) / self.bytes.len().max(1) as i64
    }
}

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    /// By the bytes that they save, and then by sites.
    pub groups: Vec<Group>,
    /// What the baseline misses and the user's `opt` does not.
    pub fixed: Vec<Group>,
    /// Sites whose pair `opt` folds. In the corpus, something around them got in its way.
    pub folded_sites: u64,
    pub unpaired_sites: u64,
    pub warnings: Vec<String>,
}

fn fold_of(text: &str) -> Option<String> {
    let [source, target]: [Function; 2] = parse_functions(text).ok()?.try_into().ok()?;
    let has_range = source.arguments.iter().any(|&id| source[id].attributes.range.is_some());
    let is_conditional = has_range || source.all_instructions().any(|id| source[id].op == Op::Assume);
    let condition = if is_conditional { ", under a condition" } else { "" };
    let reuses = source.all_instructions().any(|id| source[id].op == Op::Opaque);
    let [before, after] = shapes([&source, &target], Detail::Family);
    Some(format!("{before} to {after}{condition}{}", if reuses { ", reusing a value" } else { "" }))
}

fn name_of(fold: &str, text: &str) -> String {
    let pattern = fold.split(" to ").next().unwrap_or_default().replace('.', "-");
    let words: Vec<&str> =
        pattern.split('(').skip(1).take(3).filter_map(|term| term.split(' ').next()).collect();
    format!("{}-{:08x}", words.join("-"), xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32)
}

fn code_sizes(text: &str) -> Vec<CodeSize> {
    let body: String = text
        .lines()
        .filter(|line| !line.starts_with("target "))
        .map(|line| line.replace(") {", ") #0 {") + "\n")
        .collect();
    let size = |(target, triple, features): (&'static str, &str, &str)| {
        let text = format!(
            "target triple = \"{triple}\"\n{body}attributes #0 = {{ nounwind \"target-features\"=\"{features}\" }}"
        );
        let mut module = Module::parse(text.as_bytes(), "a pair").ok()?;
        let machine = Machine::of_module(&module.functions())?;
        let functions = machine.compile(module, None)?.functions;
        Some(CodeSize { target, before: functions.get("src")?.bytes, after: functions.get("tgt")?.bytes })
    };
    TARGETS.into_iter().filter_map(size).collect()
}

fn grouped(pairs: Vec<(&String, &Sites)>) -> Vec<Group> {
    let mut by_fold = BTreeMap::<String, Vec<(&String, &Sites)>>::new();
    for pair in pairs {
        fold_of(pair.0).into_iter().for_each(|fold| by_fold.entry(fold).or_default().push(pair));
    }
    let group = |(fold, mut members): (String, Vec<(&String, &Sites)>)| {
        members.sort_by_key(|(text, sites)| (Reverse(sites.count), text.len()));
        let mut all = Sites::default();
        members.iter().for_each(|&(_, sites)| all += sites.clone());
        let pair = |&(text, sites): &(&String, &Sites)| Pair {
            name: name_of(&fold, text),
            sites: sites.count,
            module: text.clone(),
        };
        let (pairs, bytes) = (members.iter().map(pair).collect(), code_sizes(members[0].0));
        Group { fold, sites: all.count, places: all.places, pairs, bytes }
    };
    llvm::catch_fatal_errors();
    let mut groups: Vec<Group> = by_fold.into_par_iter().map(group).collect();
    groups.sort_by_key(|group| Reverse((group.bytes_saved(), group.sites)));
    groups
}

/// For each pair, whether `opt` leaves its gain on the table. `None` if it fails there.
fn misses(opt: &Path, pairs: &[&str], warnings: &mut Vec<String>) -> io::Result<Vec<Option<bool>>> {
    let results = opt::run_on_pairs(opt, "default<O2>", pairs)?;
    let failures: Vec<&String> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    warnings.extend(failures.first().map(|first| {
        format!("{} failed on {} pairs, which are left out: {first}", opt.display(), failures.len())
    }));
    Ok(results
        .into_iter()
        .map(|result| result.ok().map(|[source, target]| source.size() > target.size()))
        .collect())
}

impl Report {
    pub fn new(gains: &Gains, Judges { opt, baseline }: Judges) -> io::Result<Self> {
        let (texts, mut warnings): (Vec<&str>, _) =
            (gains.proved_pairs.keys().map(String::as_str).collect(), Vec::new());
        let now = misses(opt, &texts, &mut warnings)?;
        let before = baseline
            .map(|baseline| misses(baseline, &texts, &mut warnings))
            .transpose()?
            .unwrap_or_else(|| now.clone());
        let those = |is_wanted: fn([Option<bool>; 2]) -> bool| -> Vec<(&String, &Sites)> {
            let verdicts = before.iter().zip(&now).map(|(&before, &now)| [before, now]);
            gains
                .proved_pairs
                .iter()
                .zip(verdicts)
                .filter(|&(_, verdicts)| is_wanted(verdicts))
                .map(|(pair, _)| pair)
                .collect()
        };
        Ok(Self {
            version: FORMAT_VERSION,
            groups: grouped(those(|[_, now]| now == Some(true))),
            fixed: grouped(those(|verdicts| verdicts == [Some(true), Some(false)])),
            folded_sites: those(|[_, now]| now == Some(false)).iter().map(|(_, sites)| sites.count).sum(),
            unpaired_sites: gains.unpaired,
            warnings,
        })
    }
}
