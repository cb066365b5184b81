//! A `compile_commands.json`, as a corpus.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

const MAX_DATABASE_MIB: u64 = 1024;
const COMPILER: &str = "clang-22";
const SOURCE_EXTENSIONS: [&str; 8] = ["c", "cc", "cpp", "cxx", "c++", "C", "m", "mm"];
/// They would write into the user's build, or give something other than optimized bitcode.
const DROPPED_WITH_VALUE: [&str; 5] = ["-o", "-MF", "-MT", "-MQ", "-MJ"];
const DROPPED_PREFIXES: [&str; 9] = [
    "-M",
    "-Wp,-M",
    "-O0",
    "-flto",
    "-Werror",
    "-save-temps",
    "-gsplit-dwarf",
    "-ftime-trace",
    "-fpass-plugin",
];

#[derive(Deserialize)]
pub struct Compilation {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub fn is_database(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

/// By source file, for those in a language of clang's.
pub fn read(path: &Path) -> Result<BTreeMap<PathBuf, Compilation>, String> {
    let unreadable = |error: &dyn std::fmt::Display| format!("cannot read {}: {error}", path.display());
    let bytes = crate::bounded::read_file(path, MAX_DATABASE_MIB).map_err(|error| unreadable(&error))?;
    let all: Vec<Compilation> =
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| unreadable(&error))?;
    let is_source = |each: &Compilation| {
        each.file.extension().is_some_and(|own| SOURCE_EXTENSIONS.iter().any(|&known| own == known))
    };
    let located = |each: Compilation| {
        let directory = path.with_file_name("").join(&each.directory);
        (directory.join(&each.file), Compilation { directory, ..each })
    };
    Ok(all.into_iter().filter(is_source).map(located).collect())
}

impl Compilation {
    /// Compiles with clang, whichever compiler the entry names, and with line tables.
    pub fn write_bitcode(&self, output: &Path) -> Result<(), String> {
        let words = self.arguments.clone().or_else(|| shlex::split(self.command.as_ref()?));
        // What comes before the first flag is the compiler, or a launcher and the compiler.
        let is_argument = |word: &String| {
            word.starts_with(['-', '@']) || Path::new(word).file_name() == self.file.file_name()
        };
        let mut words = words
            .ok_or("its entry has no command that can be split into words")?
            .into_iter()
            .skip_while(|word| !is_argument(word));
        let mut command = Command::new(COMPILER);
        command.current_dir(&self.directory).stdin(Stdio::null()).args(["-O2", "-w"]);
        while let Some(word) = words.next() {
            if DROPPED_WITH_VALUE.contains(&word.as_str()) {
                words.next();
            } else if !DROPPED_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) {
                command.arg(word);
            }
        }
        let result = command.args(["-gline-tables-only", "-c", "-emit-llvm", "-o"]).arg(output).output();
        let result = result
            .map_err(|error| format!("cannot run {COMPILER} in {}: {error}", self.directory.display()))?;
        let complaint = String::from_utf8_lossy(&result.stderr);
        let cause = complaint.lines().find(|line| line.contains("error")).unwrap_or_default();
        if result.status.success() { Ok(()) } else { Err(format!("{COMPILER} failed: {cause}")) }
    }
}
