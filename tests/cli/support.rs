//! Runs programs in a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const EQOPT: &str = env!("CARGO_BIN_EXE_eqopt");

/// Two functions with one dead instruction each, which goes under any rules.
pub const MODULE: &str = "\
source_filename = \"in\"

define i32 @first(i32 %x) {
  %dead.first = add i32 %x, 1
  ret i32 %x
}

define i32 @second(i32 %x) {
  %dead.second = add i32 %x, 2
  ret i32 %x
}
";

/// Many functions of many sizes, with something to do in each.
pub fn large_module(functions: usize) -> String {
    let function = |number: usize| {
        let step = |step: usize| {
            let (next, constant) = (step + 1, number + step);
            format!(
                "%a{step} = xor i32 %v{step}, {constant}\n%b{step} = xor i32 %v{step}, {constant}\n%v{next} = mul i32 %a{step}, %b{step}\n"
            )
        };
        let steps = 1 + number * 7 % 23;
        let body: String = (0..steps).map(step).collect();
        format!("define i32 @f{number}(i32 %v0) {{\n{body}ret i32 %v{steps}\n}}\n")
    };
    (0..functions).map(function).collect()
}

pub struct Scratch(TempDir);

impl Scratch {
    /// A folder that holds `MODULE` as `in.ll`.
    pub fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        scratch.write("in.ll", MODULE);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn file_names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A line for bash, in which `eqopt` is the program under test.
    pub fn command(&self, line: &str) -> Command {
        let folders = [PathBuf::from(EQOPT).with_file_name("")].into_iter();
        let inherited = std::env::var_os("PATH").unwrap();
        let mut command = Command::new("bash");
        command.args(["-eo", "pipefail", "-c", line]).current_dir(&self.0).env_remove("EQOPT_OPTIONS");
        command.env("PATH", std::env::join_paths(folders.chain(std::env::split_paths(&inherited))).unwrap());
        command.env("XDG_CACHE_HOME", self.path(".cache"));
        command.env("PLUGIN", PathBuf::from(EQOPT).with_file_name("deps/libeqopt.so"));
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The standard output and the standard error of a line that must end with `status`.
    #[track_caller]
    fn ends_with(&self, status: i32, line: &str) -> (String, String) {
        let output = self.run(line);
        let [out, error] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "`{line}`: {out}{error}");
        (out, error)
    }

    #[track_caller]
    pub fn streams(&self, line: &str) -> (String, String) {
        self.ends_with(0, line)
    }

    /// What the line prints with `--json` added.
    #[track_caller]
    pub fn json(&self, status: i32, line: &str) -> Value {
        let value: Value =
            serde_json::from_str(&self.ends_with(status, &format!("{line} --json")).0).unwrap();
        assert_eq!(value["version"], 1);
        value
    }

    /// The output of a line that must succeed without a complaint.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let (out, error) = self.streams(line);
        assert_eq!(error, "", "`{line}` complained");
        out
    }

    /// The line must end with status 1, no output and one message that holds `cause`.
    #[track_caller]
    pub fn fails(&self, line: &str, cause: &str) {
        let (out, error) = self.ends_with(1, line);
        assert_eq!(out, "", "`{line}`");
        assert!(error.contains(cause), "`{line}` does not say `{cause}`: {error}");
        assert_eq!(error.matches("eqopt: ").count(), 1, "`{line}`: {error}");
    }
}

/// Without the first line, which names the input.
pub fn body(module: &str) -> &str {
    module.split_once('\n').unwrap().1
}
