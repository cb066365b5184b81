//! Finds LLVM 22, links it, compiles the C++ shim against it, and parses the built-in rules.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

// The rule parser, and what it stands on. The library uses the rest of them.
#[allow(dead_code, unused_imports)]
#[path = "src"]
mod parser {
    pub mod bounded;
    pub mod hash;
    pub mod ir;
    pub mod rules {
        mod crossing;
        mod error;
        mod expand;
        mod heads;
        pub mod loader;
        pub mod outline;
        pub mod packed;
        mod parse;
        mod rule;
        mod source;
        mod typing;
    }
}

use parser::rules::loader::Loader;
use parser::rules::outline::Outline;
use parser::rules::packed::Packed;
use parser::{bounded, hash, ir};

/// The files of `rules`, in the order in which their rules are tried.
const RULE_SETS: [&str; 24] = [
    "arithmetic",
    "bitwise",
    "shifts",
    "division",
    "unread-bits",
    "casts",
    "compares",
    "ranges",
    "implications",
    "selects",
    "phis",
    "twins",
    "pointers",
    "extremes",
    "counts",
    "overflow",
    "mined",
    "gaps",
    "float-signs",
    "float-arithmetic",
    "float-tests",
    "float-conversions",
    "lanes",
    "accesses",
];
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

fn pack_rules() -> Result<(), Box<dyn Error>> {
    let mut loader = Loader::new(Vec::new())?;
    for set in RULE_SETS {
        loader.add_file(Path::new(&format!("rules/{set}.rules")))?;
    }
    let rules = loader.rules.iter().map(postcard::to_allocvec).collect::<Result<Vec<_>, _>>()?;
    let outlines = loader.rules.iter().map(Outline::new).collect();
    let packed =
        postcard::to_allocvec(&Packed { outlines, rules: rules.iter().map(Vec::as_slice).collect() })?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("rules.packed"), packed)?)
}

fn main() {
    println!("cargo::rerun-if-changed=rules");
    if let Err(error) = pack_rules() {
        return println!("cargo::error={error}");
    }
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
