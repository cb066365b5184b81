//! The prover, the validator and the fuzzer, as a user runs them. They need `z3`.

mod fuzz;
mod joins;
mod rules;
mod solver;
mod unmodelled;
mod verify;

use std::path::{Path, PathBuf};
use std::process::Command;

/// Long enough that a busy machine decides the same.
const PATIENT: [&str; 2] = ["--timeout", "120000"];

struct Run {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Run {
    fn json(&self, field: &str) -> Vec<serde_json::Value> {
        let document: serde_json::Value = serde_json::from_str(&self.out).expect(&self.err);
        assert_eq!(document["version"], 1);
        document[field].as_array().unwrap().clone()
    }
}

fn eqopt(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_eqopt"));
    command.args(arguments);
    command
}

fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code(), out, err }
}

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/prove").join(name)
}

fn write(folder: &tempfile::TempDir, name: &str, text: &str) -> PathBuf {
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    path
}
