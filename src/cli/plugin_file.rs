//! Finds the plugin's file. `cargo install` copies only programs, so the program carries its own
//! source and builds the plugin from it when there is none.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::error::Error;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use include_dir::{Dir, DirEntry, include_dir};

use crate::api::arguments::cache_folder;

static FOLDERS: [(&str, Dir); 2] =
    [("src", include_dir!("$CARGO_MANIFEST_DIR/src")), ("rules", include_dir!("$CARGO_MANIFEST_DIR/rules"))];

/// The manifest without its programs, tests and benchmarks, whose files are not carried.
fn library_manifest() -> String {
    let mut is_target = false;
    let keep = |line: &&str| {
        is_target = line.starts_with("[[") || (is_target && !line.starts_with('['));
        !is_target
    };
    let lines: Vec<&str> = include_str!("../../Cargo.toml").lines().filter(keep).collect();
    // Its own workspace, whatever lies above the cache.
    lines.join("\n") + "\n[workspace]\n"
}

fn sources() -> Vec<(PathBuf, Vec<u8>)> {
    let mut sources: Vec<(PathBuf, Vec<u8>)> = vec![
        ("Cargo.toml".into(), library_manifest().into()),
        ("Cargo.lock".into(), include_bytes!("../../Cargo.lock").into()),
        ("build.rs".into(), include_bytes!("../../build.rs").into()),
    ];
    for (root, folder) in &FOLDERS {
        let mut entries: Vec<&DirEntry> = folder.entries().iter().collect();
        while let Some(entry) = entries.pop() {
            match entry {
                DirEntry::Dir(inner) => entries.extend(inner.entries()),
                DirEntry::File(file) => {
                    sources.push((Path::new(root).join(file.path()), file.contents().into()))
                }
            }
        }
    }
    sources
}

fn build(sources: &[(PathBuf, Vec<u8>)], folder: &Path, name: &str) -> Result<(), Box<dyn Error>> {
    fs::create_dir_all(folder)?;
    // A parallel build may ask many times at once.
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    if folder.join(name).exists() {
        return Ok(());
    }
    let place = folder.display();
    super::complain(
        "note",
        format!("building the plugin into {place}; this happens once, and takes a few minutes"),
    );
    let work = folder.join("build");
    for (path, contents) in sources {
        fs::create_dir_all(work.join(path).parent().unwrap_or(&work))?;
        fs::write(work.join(path), contents)?;
    }
    let mut cargo = Command::new("cargo");
    cargo
        .args(["build", "--release", "--lib", "--locked", "--quiet", "--target-dir=target"])
        .current_dir(&work);
    // These are meant for the user's own build.
    for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET", "CFLAGS", "CXXFLAGS"] {
        cargo.env_remove(variable);
    }
    if !cargo.stdout(io::stderr()).status().map_err(|error| format!("cannot run cargo: {error}"))?.success() {
        return Err("cargo failed".into());
    }
    fs::rename(work.join("target/release").join(name), folder.join(name))?;
    Ok(fs::remove_dir_all(work)?)
}

pub fn find_or_build() -> Result<PathBuf, Box<dyn Error>> {
    let (name, program) = (format!("{DLL_PREFIX}eqopt{DLL_SUFFIX}"), env::current_exe()?);
    let nearby = [".", "../lib"].map(|folder| program.with_file_name(folder).join(&name));
    if let Some(found) = nearby.into_iter().find(|path| path.exists()) {
        return Ok(found);
    }
    let (sources, mut hasher) = (sources(), DefaultHasher::new());
    sources.hash(&mut hasher);
    let cache = cache_folder().ok_or("there is no home folder to build the plugin in; set XDG_CACHE_HOME")?;
    let folder = cache.join(format!("plugin-{:016x}", hasher.finish()));
    if !folder.join(&name).exists() {
        build(&sources, &folder, &name)
            .map_err(|error| format!("cannot build the plugin in {}: {error}", folder.display()))?;
    }
    Ok(folder.join(name))
}
