//! Remembers which rules were proved at which widths.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::check::Findings;
use super::instance::free_type_count;
use crate::rules::Rule;

const FORMAT_VERSION: u32 = 2;
/// The stamp of version 1. Its checker gave rules today's meaning, but tried only a few combinations of
/// types. So its entries answer for rules of one type, and `key` keeps them from answering for any other.
const VERSION_1_SEMANTICS: &str = "21f30d6ce21bcb575517e93c33a3f99a";

/// Any change to the code that gives rules their meaning voids the stored proofs.
static SEMANTICS: LazyLock<String> = LazyLock::new(|| {
    digest(concat!(
        include_str!("../../ir/float.rs"),
        include_str!("../../ir/semantics/float.rs"),
        include_str!("../../ir/semantics/gates.rs"),
        include_str!("../../ir/semantics/lanes.rs"),
        include_str!("../../ir/semantics/library.rs"),
        include_str!("../../ir/semantics/mod.rs"),
        include_str!("../../ir/semantics/rounding.rs"),
        include_str!("../../ir/table.rs"),
        include_str!("../../rules/meaning.rs"),
        include_str!("../../rules/rule.rs"),
        include_str!("../logic/cases.rs"),
        include_str!("../logic/circuit.rs"),
        include_str!("../logic/diagram.rs"),
        include_str!("../logic/integers.rs"),
        include_str!("../logic/polynomial.rs"),
        include_str!("../logic/propagate.rs"),
        include_str!("../logic/smtlib.rs"),
        include_str!("../logic/term.rs"),
        include_str!("check.rs"),
        include_str!("choices.rs"),
        include_str!("claim.rs"),
        include_str!("instance.rs"),
        include_str!("meaning.rs"),
        include_str!("memory.rs"),
        include_str!("methods.rs"),
        include_str!("widths.rs"),
    ))
});

pub fn checker_stamp() -> &'static str {
    &SEMANTICS
}

fn digest(text: &str) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    semantics: String,
    proofs: BTreeMap<String, Findings>,
}

/// What an entry vouches for.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    /// A proof of every combination of these widths that includes the last.
    Proved(&'a [u32]),
    /// The quick check found no fault.
    Admitted { with_solver: bool },
}

pub struct Cache {
    path: PathBuf,
    stored: Mutex<Stored>,
}

impl Cache {
    /// A file that is missing, damaged or from another checker counts as empty.
    pub fn open(path: PathBuf) -> Self {
        let stored =
            std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
        let usable = [(FORMAT_VERSION, SEMANTICS.as_str()), (1, VERSION_1_SEMANTICS)];
        let stored = stored.filter(|stored| usable.contains(&(stored.version, &stored.semantics)));
        let proofs = stored.map(|stored| stored.proofs).unwrap_or_default();
        Self {
            path,
            stored: Mutex::new(Stored { version: FORMAT_VERSION, semantics: SEMANTICS.clone(), proofs }),
        }
    }

    fn stored(&self) -> MutexGuard<'_, Stored> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn get(&self, rule: &Rule, scope: Scope) -> Option<Findings> {
        let key = key(rule, scope);
        self.stored().proofs.get(&key).copied()
    }

    pub(super) fn insert(&self, rule: &Rule, scope: Scope, findings: Findings) {
        let key = key(rule, scope);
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
fn key(rule: &Rule, scope: Scope) -> String {
    let Rule { exact, pattern, result, guards, variables, types, constraints, lanes, .. } = rule;
    let scope: &dyn fmt::Debug = match &scope {
        Scope::Proved([.., width]) if free_type_count(rule) <= 1 => width,
        Scope::Proved(widths) => widths,
        Scope::Admitted { with_solver } => with_solver,
    };
    // Version 1 of the cache knew the floats among the other types.
    let text = format!("{:?}", (scope, exact, pattern, result, guards, variables, types, constraints));
    let lanes: String = lanes.iter().map(|each| format!("{each:?}")).collect();
    digest(&(text.replace("PTR | FLOAT", "PTR | OTHER") + &lanes))
}
