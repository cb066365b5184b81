//! The one line that turns eqopt on, in CMake, Make and Cargo.

use crate::plugin::with_program;
use crate::support::Scratch;

const INTEGRATION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/integration");
const OPTIONS: &str = "rules=mark.rules;trust-rules;no-builtin-rules";

/// With `bin/eqopt`, which names the plugin under test.
fn with_installed_eqopt() -> Scratch {
    let scratch = with_program();
    scratch.ok("mkdir bin; printf '#!/bin/sh\\nexec %s \"$@\" --plugin %s' $(command -v eqopt) $PLUGIN >bin/eqopt; chmod +x bin/eqopt");
    scratch
}

#[test]
fn the_cmake_module_reaches_compiles_and_lto_links() {
    let scratch = with_installed_eqopt();
    let project = format!(
        "cmake_minimum_required(VERSION 3.19)\nproject(p C)\ninclude({INTEGRATION}/eqopt.cmake)\nadd_executable(p main.c scale.c)\n"
    );
    scratch.write("CMakeLists.txt", project);
    for (folder, lto) in [("plain", ""), ("lto", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON")] {
        let configure = format!(
            "cmake -B {folder} -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_C_COMPILER=clang-22 -DEQOPT=$PWD/bin/eqopt '-DEQOPT_OPTIONS={OPTIONS}' {lto}"
        );
        assert_eq!(
            scratch.ok(&format!("({configure}; cmake --build {folder}) >log; {folder}/p")),
            "77",
            "{folder}"
        );
    }
}

#[test]
fn the_make_snippet_reaches_compiles_and_lto_links() {
    let scratch = with_installed_eqopt();
    scratch
        .write("Makefile", format!("CC = clang-22\ninclude {INTEGRATION}/eqopt.mk\nmain: main.o scale.o\n"));
    for flags in ["CFLAGS=-Os", "CFLAGS='-Os -flto' LDFLAGS='-Os -flto'"] {
        let line = format!("make -sB EQOPT=bin/eqopt 'EQOPT_OPTIONS={OPTIONS}' {flags}; ./main");
        assert_eq!(scratch.ok(&line), "77", "{flags}");
    }
    assert!(!scratch.run("make -sB EQOPT=bin/eqopt EQOPT_OPTIONS=effort=huge").status.success());
}

#[test]
fn the_cargo_configuration_reaches_a_build_for_size() {
    let scratch = with_installed_eqopt();
    scratch.write(
        "Cargo.toml",
        "[package]\nname = 'p'\nedition = '2024'\n[profile.release]\nopt-level = 'z'\n[workspace]\n",
    );
    scratch.write("src/main.rs", "fn main() { print!(\"{}\", std::hint::black_box(1u32) / 12345); }");
    let configure =
        format!("mkdir .cargo; bin/eqopt flags cargo-config --options '{OPTIONS}' >>.cargo/config.toml");
    let run = "env -u RUSTFLAGS -u CARGO_ENCODED_RUSTFLAGS cargo run --release --quiet --offline --target-dir target";
    assert_eq!(scratch.ok(&format!("{configure}; {run}")), "77");
}
