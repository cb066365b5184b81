//! Finds a corpus's files, and works on each in a process of its own, since LLVM can crash on one.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Debug;
use std::io;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rayon::iter::Either;
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::counter::Counter;
use crate::api::Options;
use crate::passes::Settings;
use crate::workbench::shards::{Failure, Shard, Survey};

/// A file this large has all cores to itself. Smaller ones run side by side.
const LARGE_FILE_BYTES: u64 = 256 << 10;
const MAX_SHARD_MIB: u64 = 1024;

#[derive(clap::Args)]
pub struct CorpusArgs {
    /// Modules, or folders of .ll and .bc files
    #[arg(required = true)]
    pub paths: Vec<PathBuf>,
    /// Take only every Nth file, from the Kth on
    #[arg(long, value_name = "K/N", default_value = "1/1", value_parser = parse_shard)]
    pub shard: Shard,
    /// The paths are the JSON outputs of all shards of one run
    #[arg(long, conflicts_with = "shard")]
    pub merge: bool,
    /// Name each finished file on the standard error. A terminal shows a count anyway
    #[arg(long)]
    pub progress: bool,
}

fn parse_shard(text: &str) -> Result<Shard, String> {
    let numbers = text.split_once('/').and_then(|(shard, count)| shard.parse().ok().zip(count.parse().ok()));
    numbers
        .filter(|&(shard, count)| (1..=count).contains(&shard))
        .ok_or("expected K/N with K from 1 to N".into())
}

pub fn digest(value: &impl Debug) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(format!("{value:?}").as_bytes()))
}

/// Stands for all that a finding depends on, beside its file.
pub fn settings_digest(options: &Options, settings: &Settings) -> String {
    let rules: Vec<&str> = settings.rules.rules().iter().map(|rule| rule.text.as_str()).collect();
    let Options { effort, strategy, disabled, functions, .. } = options;
    digest(&(env!("CARGO_PKG_VERSION"), effort, strategy, disabled, functions, rules))
}

/// The files named, and the `.ll` and `.bc` files under the folders named, in order.
pub fn corpus_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let (mut folders, mut files): (BTreeSet<PathBuf>, BTreeSet<PathBuf>) =
        paths.iter().cloned().partition(|path| path.is_dir());
    while let Some(folder) = folders.pop_first() {
        let unreadable = |error: io::Error| format!("cannot read {}: {error}", folder.display());
        for entry in folder.read_dir().map_err(unreadable)? {
            let path = entry.map_err(unreadable)?.path();
            // A link to a folder could lead round in a circle.
            if path.is_dir() && !path.is_symlink() {
                folders.insert(path);
            } else if path.extension().is_some_and(|extension| extension == "ll" || extension == "bc") {
                files.insert(path);
            }
        }
    }
    if files.is_empty() { Err("found no .ll or .bc file".into()) } else { Ok(Vec::from_iter(files)) }
}

impl CorpusArgs {
    /// This shard's files, and a digest of the names of all.
    pub fn own_files(&self) -> Result<(Vec<PathBuf>, String), String> {
        Ok(self.own_among(corpus_files(&self.paths)?))
    }

    fn own_among(&self, files: Vec<PathBuf>) -> (Vec<PathBuf>, String) {
        (files.iter().skip(self.shard.0 - 1).step_by(self.shard.1).cloned().collect(), digest(&files))
    }

    /// Refuses the options that a survey of gains cannot honour.
    pub fn check_survey(
        &self,
        command: &str,
        options: &Options,
        has_cost: bool,
        prints_json: bool,
    ) -> Result<(), String> {
        if has_cost
            || options.weights.is_some()
            || options.verify
            || options.rewrite_limit.is_some()
            || options.jobs.is_some()
        {
            return Err(format!(
                "`{command}` takes no --cost, --weights, --verify, --rewrite-limit or --jobs; RAYON_NUM_THREADS sets its threads"
            ));
        }
        if self.shard != (1, 1) && !prints_json {
            return Err(
                "a shard makes no rules or reports: give --json, and then --merge the outputs of all shards"
                    .into(),
            );
        }
        Ok(())
    }

    /// Sums what `search` finds in this shard's part of `files`.
    pub fn survey<F: Send + Default + AddAssign>(
        &self,
        version: u32,
        settings: &str,
        files: Vec<PathBuf>,
        search: impl Fn(&Path, usize) -> Result<F, String> + Sync,
    ) -> Survey<F> {
        let (files, corpus) = self.own_among(files);
        let ((results, failures), mut findings) = (self.for_each_file(&files, search), F::default());
        results.into_iter().for_each(|more| findings += more);
        Survey { version, job: (settings.to_owned(), corpus), shard: self.shard, findings, failures }
    }

    pub fn read_shards<T>(&self, parse: fn(&[u8]) -> Result<T, String>) -> Result<Vec<T>, String> {
        let read = |path: &PathBuf| {
            let bytes = crate::bounded::read_file(path, MAX_SHARD_MIB).map_err(|error| error.to_string());
            let shard = bytes.and_then(|bytes| parse(&bytes));
            shard.map_err(|error| format!("cannot read {}: {error}", path.display()))
        };
        self.paths.iter().map(read).collect()
    }

    /// Gives `job` each file, and the number of threads that it may use.
    pub fn for_each_file<T: Send>(
        &self,
        files: &[PathBuf],
        job: impl Fn(&Path, usize) -> Result<T, String> + Sync,
    ) -> (Vec<T>, Vec<Failure>) {
        let counter = Counter::new(files.len(), "files", self.progress);
        let one = |path: &Path, threads: usize| {
            let (result, file) = (job(path, threads), path.display().to_string());
            counter.finished(&file);
            result.map_or_else(|error| Either::Right(Failure { file, error }), Either::Left)
        };
        let (large, small): (Vec<&PathBuf>, Vec<&PathBuf>) =
            files.iter().partition(|path| path.metadata().is_ok_and(|file| file.len() >= LARGE_FILE_BYTES));
        let mut outcomes: Vec<_> = small.par_iter().with_max_len(1).map(|path| one(path, 1)).collect();
        outcomes.extend(large.iter().map(|path| one(path, rayon::current_num_threads())));
        outcomes.into_par_iter().partition_map(|outcome| outcome)
    }
}

/// Runs this program again, and reads the JSON that it prints.
pub fn in_child<T: DeserializeOwned>(arguments: Vec<OsString>, threads: usize) -> Result<T, String> {
    let mut command = Command::new(std::env::current_exe().map_err(|error| error.to_string())?);
    let output =
        command.args(arguments).stdin(Stdio::null()).env("RAYON_NUM_THREADS", threads.to_string()).output();
    let output = output.map_err(|error| format!("cannot start a process: {error}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    match complaint.split_once("eqopt: error: ") {
        _ if output.status.success() => {
            serde_json::from_slice(&output.stdout).map_err(|error| error.to_string())
        }
        Some((_, cause)) => Err(cause.lines().next().unwrap_or_default().into()),
        None => Err(format!("its process ended with {}", output.status)),
    }
}

pub fn complain_of(failures: &[Failure]) {
    for Failure { file, error } in failures {
        super::complain("error", format!("left out {file}: {error}"));
    }
}
