//! `explain`, `graph`, greedy rewriting, `rules loops` and the tutorial, as a user runs them.

mod explain;
mod graph;
mod greedy;
mod tutorial;

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// Only the rules of `zext.rules`, which keeps the expected steps apart from the built-in rules.
const OWN_RULES: &str = "--no-builtin-rules --rules zext.rules";

/// A folder with the files of this test, in which `eqopt` is the program under test.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("in.ll", include_str!("functions.ll"));
        folder.write("zext.rules", include_str!("zext.rules"));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn run(&self, script: &str) -> Output {
        let own = Path::new(env!("CARGO_BIN_EXE_eqopt")).with_file_name("");
        let inherited = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = Command::new("bash");
        command.args(["-eo", "pipefail", "-c", script]).current_dir(&self.0);
        command.env("PATH", path).env("XDG_CACHE_HOME", self.0.path()).output().unwrap()
    }

    /// The standard output and the standard error of a script that must succeed.
    #[track_caller]
    fn streams(&self, script: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.run(script);
        let [out, error] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(status.success(), "`{script}` failed with {status}: {error}");
        (out, error)
    }

    #[track_caller]
    fn json(&self, script: &str) -> Value {
        let value: Value = serde_json::from_str(&self.streams(&format!("{script} --json")).0).unwrap();
        assert_eq!(value["version"], 1);
        value
    }

    #[track_caller]
    fn fails(&self, script: &str, cause: &str) {
        let output = self.run(script);
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "`{script}`: {error}");
        assert!(error.contains(cause), "`{script}` does not say `{cause}`: {error}");
    }
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
