//! Finished work, one file for each piece, so that a run that was stopped can resume.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use crate::cli::corpus::{digest, in_child};
use crate::cli::output::write_output;

pub struct Progress {
    folder: PathBuf,
}

fn file_digest(path: &Path) -> io::Result<u128> {
    // A device or a pipe might never end.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Xxh3::new(), vec![0; 1 << 16]);
    while let count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok(hasher.digest128())
}

impl Progress {
    pub fn open(output: &Path, version: u32) -> Result<Self, String> {
        let folder = output.join(format!("progress-{version}"));
        fs::create_dir_all(&folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
        Ok(Self { folder })
    }

    /// What `command --worker PATH` prints, with this process's other arguments.
    pub fn searched_in_child<T: Serialize + DeserializeOwned>(
        &self,
        command: &str,
        settings: &str,
        path: &Path,
        threads: usize,
        is_final: impl FnOnce(&T) -> bool,
    ) -> Result<T, String> {
        let key = (settings, file_digest(path).map_err(|error| format!("cannot read it: {error}"))?);
        let search = || {
            let mut arguments = vec![command.into(), "--worker".into(), path.into()];
            arguments.extend(std::env::args_os().skip(2));
            in_child(arguments, threads)
        };
        self.remembered(&key, search, is_final)
    }

    /// A damaged entry is worked out again.
    pub fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        key: &impl Debug,
        work: impl FnOnce() -> Result<T, String>,
        is_final: impl FnOnce(&T) -> bool,
    ) -> Result<T, String> {
        let path = self.folder.join(digest(key) + ".json");
        let checked = |(sum, json): (String, String)| {
            (digest(&json) == sum).then(|| serde_json::from_str(&json).ok())?
        };
        if let Some(known) =
            fs::read(&path).ok().and_then(|bytes| checked(serde_json::from_slice(&bytes).ok()?))
        {
            return Ok(known);
        }
        let result = work()?;
        if is_final(&result) {
            let entry =
                serde_json::to_string(&result).and_then(|json| serde_json::to_vec(&(digest(&json), json)));
            if let Err(error) = entry.map_err(io::Error::from).and_then(|entry| write_output(&path, &entry)) {
                crate::cli::warn(error);
            }
        }
        Ok(result)
    }
}
