//! Finds a corpus's files, and measures each in a process of its own, since LLVM can crash on one.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::iter::Either;
use rayon::prelude::*;

use super::Args;
use super::configuration::Configuration;
use crate::workbench::compare::{Failure, FileResult};

/// A file this large has all cores to itself. Smaller ones run side by side.
const LARGE_FILE_BYTES: u64 = 256 << 10;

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

fn in_child(
    args: &Args,
    configurations: &[Configuration],
    path: &Path,
    threads: usize,
) -> Result<FileResult, String> {
    let mut command = Command::new(std::env::current_exe().map_err(|error| error.to_string())?);
    command.args(["compare", "--worker", "--opt"]).arg(&args.opt).stdin(Stdio::null());
    command.args(configurations.iter().map(|each| format!("--config={}:{}", each.name, each.options)));
    command.args(args.code_size.then_some("--code-size")).args(args.per_rule.then_some("--per-rule"));
    let output = command.env("RAYON_NUM_THREADS", threads.to_string()).arg("--").arg(path).output();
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

pub fn measure_all(
    args: &Args,
    configurations: &[Configuration],
    files: &[&PathBuf],
) -> (Vec<FileResult>, Vec<Failure>) {
    let (done, is_terminal) = (AtomicUsize::new(0), io::stderr().is_terminal());
    let one = |path: &Path, threads: usize| {
        let result = in_child(args, configurations, path, threads);
        let (done, file) = (done.fetch_add(1, Ordering::Relaxed) + 1, path.display().to_string());
        if args.progress {
            writeln!(io::stderr(), "{done}/{} {file}", files.len()).ok();
        } else if is_terminal {
            write!(
                io::stderr(),
                "{done}/{} files\r{}",
                files.len(),
                if done == files.len() { "\x1b[K" } else { "" }
            )
            .ok();
        }
        result.map_or_else(|error| Either::Right(Failure { file, error }), Either::Left)
    };
    let (large, small): (Vec<&PathBuf>, Vec<&PathBuf>) =
        files.iter().partition(|path| path.metadata().is_ok_and(|file| file.len() >= LARGE_FILE_BYTES));
    let mut outcomes: Vec<_> = small.par_iter().with_max_len(1).map(|path| one(path, 1)).collect();
    outcomes.extend(large.iter().map(|path| one(path, rayon::current_num_threads())));
    outcomes.into_par_iter().partition_map(|outcome| outcome)
}
