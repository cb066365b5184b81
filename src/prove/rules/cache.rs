//! Remembers which rules were proved at which widths.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::check::Findings;
use crate::rules::Rule;

const FORMAT_VERSION: u32 = 1;

/// Any change to the code that gives rules their meaning voids the stored proofs.
static SEMANTICS: LazyLock<String> = LazyLock::new(|| {
    digest(concat!(
        include_str!("../../ir/semantics.rs"),
        include_str!("../../rules/rule.rs"),
        include_str!("../logic/term.rs"),
        include_str!("../logic/circuit.rs"),
        include_str!("../logic/smtlib.rs"),
        include_str!("check.rs"),
        include_str!("claim.rs"),
        include_str!("instance.rs"),
    ))
});

fn digest(text: &str) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    semantics: String,
    proofs: BTreeMap<String, Findings>,
}

pub struct Cache {
    path: PathBuf,
    stored: Mutex<Stored>,
}

impl Cache {
    /// A file that is missing, damaged or of another version counts as empty.
    pub fn open(path: PathBuf) -> Self {
        let empty = Stored { version: FORMAT_VERSION, semantics: SEMANTICS.clone(), proofs: BTreeMap::new() };
        let stored =
            std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
        let stored =
            stored.filter(|stored| stored.version == empty.version && stored.semantics == empty.semantics);
        Self { path, stored: Mutex::new(stored.unwrap_or(empty)) }
    }

    fn stored(&self) -> MutexGuard<'_, Stored> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn get(&self, rule: &Rule, width: u32) -> Option<Findings> {
        let key = key(rule, width);
        self.stored().proofs.get(&key).copied()
    }

    pub(super) fn insert(&self, rule: &Rule, width: u32, findings: Findings) {
        let key = key(rule, width);
        self.stored().proofs.insert(key, findings);
    }

    pub fn save(&self) -> io::Result<()> {
        let folder =
            self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(&*self.stored())?)?;
        file.persist(&self.path)?;
        Ok(())
    }
}

/// Of the expanded rule, since its text does not show what its macros mean.
fn key(rule: &Rule, width: u32) -> String {
    let Rule { exact, pattern, result, guards, variables, types, constraints, .. } = rule;
    digest(&format!("{:?}", (width, exact, pattern, result, guards, variables, types, constraints)))
}
