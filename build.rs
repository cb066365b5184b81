//! Finds LLVM 22, links it, and compiles the C++ shim against it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const PREFIX_VARIABLE: &str = "LLVM_SYS_221_PREFIX";
const SHIM: &str = "src/llvm/shim";

fn ask(llvm_config: &Path, question: &str) -> Option<String> {
    let output = Command::new(llvm_config).arg(question).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Debian ships `llvm-config` without the headers, so finding the program is not enough.
fn is_complete_llvm_22(llvm_config: &Path) -> bool {
    let has_headers = |directory: String| Path::new(&directory).join("llvm/IR/Module.h").exists();
    ask(llvm_config, "--version").is_some_and(|version| version.starts_with("22."))
        && ask(llvm_config, "--includedir").is_some_and(has_headers)
}

fn find_llvm_config() -> Option<PathBuf> {
    let candidates = match env::var_os(PREFIX_VARIABLE) {
        Some(prefix) => vec![Path::new(&prefix).join("bin/llvm-config")],
        None => vec!["llvm-config-22".into(), "llvm-config22".into(), "llvm-config".into()],
    };
    candidates.into_iter().find(|candidate| is_complete_llvm_22(candidate))
}

fn main() {
    println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
    println!("cargo::rerun-if-changed={SHIM}");
    let Some(llvm_config) = find_llvm_config() else {
        println!(
            "cargo::error=eqopt needs LLVM 22 with its headers and shared library. Install llvm-22-dev \
             (Debian, Ubuntu) or your system's LLVM 22 development package. If its llvm-config is not \
             on PATH, set {PREFIX_VARIABLE} to the directory that holds bin/llvm-config."
        );
        return;
    };
    let ask = |question| ask(&llvm_config, question).expect("llvm-config answers");

    let entries = fs::read_dir(SHIM).expect("the shim's sources exist");
    let mut sources: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    sources.sort();
    let mut build = cc::Build::new();
    // As system headers, LLVM's own stay out of the warnings.
    build.cpp(true).flag("-isystem").flag(ask("--includedir")).define("NDEBUG", None).files(sources);
    for flag in ask("--cxxflags").split_whitespace().filter(|flag| !flag.starts_with("-I")) {
        build.flag(flag);
    }
    build.compile("eqopt_shim");

    println!("cargo::rustc-link-search=native={}", ask("--libdir"));
    println!("cargo::rustc-link-arg=-Wl,-rpath,{}", ask("--libdir"));
    println!("cargo::rustc-link-lib=dylib=LLVM-22");
    println!("cargo::rustc-env=EQOPT_LLVM_VERSION={}", ask("--version"));
}
