//! Imports run one way, and only `src/llvm` touches LLVM or is unsafe.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each may import from those before it.
const LAYERS: &[&str] = &[
    "bounded",
    "hash",
    "cache",
    "ir",
    "llvm",
    "analysis",
    "rules",
    "egraph",
    "verify",
    "passes",
    "search",
    "api",
    "workbench",
    "cli",
    "plugin",
];

struct SourceFile {
    path: PathBuf,
    layer: String,
    /// Without comments and tests.
    code: String,
}

fn source_files() -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut pending, mut files) = (vec![root.clone()], Vec::new());
    let not_code = Regex::new(r"(?m)^\s*//.*$|^#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)").unwrap();
    while let Some(path) = pending.pop() {
        let within = path.strip_prefix(&root).unwrap().with_extension("");
        let layer = within.iter().next().unwrap_or_default().to_string_lossy().into_owned();
        if within.ends_with("tests") || layer == "lib" || layer == "main" {
            continue;
        }
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let code = not_code.replace_all(&fs::read_to_string(&path).unwrap(), "").into_owned();
            files.push(SourceFile { path, layer, code });
        }
    }
    assert!(files.len() > LAYERS.len());
    files
}

#[test]
fn imports_run_one_way() {
    let import = Regex::new(r"\bcrate::(\w+|\{[^;]*)").unwrap();
    let word = Regex::new(r"\w+").unwrap();
    let rank = |name: &str| LAYERS.iter().position(|&layer| layer == name);
    for SourceFile { path, layer, code } in source_files() {
        let own = rank(&layer).unwrap_or_else(|| panic!("`{layer}` has no place among the layers"));
        for name in
            import.captures_iter(&code).flat_map(|found| word.find_iter(found.get(1).unwrap().as_str()))
        {
            // What the crate's root exports is the API.
            let is_exported = name.as_str().starts_with(char::is_uppercase);
            let used = rank(if is_exported { "api" } else { name.as_str() });
            assert!(used <= Some(own), "{} imports `{}`", path.display(), name.as_str());
        }
    }
}

#[test]
fn only_the_llvm_layer_is_unsafe_or_calls_llvm() {
    let foreign = Regex::new(r"\bunsafe (\{|fn|impl|extern)|#\[unsafe|\b(inkwell|llvm_sys)::").unwrap();
    for file in source_files().iter().filter(|file| file.layer != "llvm") {
        assert_eq!(foreign.find(&file.code), None, "in {}", file.path.display());
    }
}
