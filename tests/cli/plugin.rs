//! The plugin under opt, clang, lld and Cargo.

use crate::support::{MODULE, Scratch, large_module};

const OPT: &str = "opt-22 -load-pass-plugin=$PLUGIN -S";
const CLANG: &str = "clang-22 $(eqopt flags clang --plugin $PLUGIN)";

/// Marks the code that eqopt has seen, in a way that LLVM cannot.
const MARKING_RULE: &str = "(rule mark (udiv x 12345) 77)";
const MARKING: &str = "export EQOPT_OPTIONS=\"rules=$PWD/mark.rules;trust-rules;no-builtin-rules\"";

/// A program that prints 77 if eqopt ran with the marking rule, and 0 if not.
pub fn with_program() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("mark.rules", MARKING_RULE);
    scratch.write("scale.c", "int scale(int x) { return x / 12345u; }\n");
    let main = "int printf(const char *, ...), scale(int);\nint main(int n, char **v) { printf(\"%d\", scale(n)); }\n";
    scratch.write("main.c", main);
    scratch
}

#[test]
fn opt_gives_the_commands_result() {
    let scratch = Scratch::new();
    scratch.write("in.ll", large_module(20));
    let expected = scratch.ok("eqopt in.ll -S");
    for passes in
        ["eqopt", "eqopt<jobs=3>", "function(eqopt)", "function(require<domtree>,eqopt,verify<domtree>)"]
    {
        assert_eq!(scratch.ok(&format!("{OPT} in.ll -passes='{passes}'")), expected, "{passes}");
    }
}

#[test]
fn parameters_are_the_commands_flags() {
    let scratch = Scratch::new();
    for passes in ["eqopt<effort=max;rewrite-limit=1>", "function(eqopt<rewrite-limit=1>)"] {
        let output = scratch.ok(&format!("EQOPT_OPTIONS=rewrite-limit=0 {OPT} in.ll -passes='{passes}'"));
        assert!(!output.contains("dead.first") && output.contains("dead.second"));
    }
    scratch.fails(&format!("{OPT} in.ll -passes='eqopt<effort=huge>'"), "invalid value 'huge'");
    scratch.fails(&format!("{OPT} in.ll -passes='eqopt<rules=absent.rules>'"), "absent.rules");
}

#[test]
fn optnone_is_respected_and_changes_get_remarks() {
    let scratch = Scratch::new();
    scratch.write("in.ll", MODULE.replacen(") {", ") noinline optnone {", 1));
    let (output, remarks) = scratch.streams(&format!("{OPT} in.ll -passes=eqopt -pass-remarks=eqopt"));
    assert!(output.contains("dead.first") && !output.contains("dead.second"));
    assert!(remarks.contains("second: 1 to 0 instructions") && !remarks.contains("first"), "{remarks}");
}

#[test]
fn clang_runs_it_when_optimizing() {
    let scratch = with_program();
    for (level, printed) in [("-O0", "0"), ("-O2 -g", "77"), ("-Os", "77")] {
        assert_eq!(
            scratch.ok(&format!("{MARKING}; {CLANG} {level} main.c scale.c; ./a.out")),
            printed,
            "{level}"
        );
    }
}

#[test]
fn a_standard_pipeline_leaves_very_long_loops_alone_unless_an_effort_is_named() {
    let scratch = Scratch::new();
    // LLVM does not see that the last line gives `k`.
    let source = |calls: usize| {
        let body = "step();".repeat(calls);
        format!(
            "int step(void); unsigned f(unsigned k) {{ while (step()) {{ {body} }} return ~(-1u << k) & k; }}"
        )
    };
    for (calls, options, folds) in [(10, "", true), (1100, "", false), (1100, "effort=default", true)] {
        scratch.write("f.c", source(calls));
        let output =
            scratch.ok(&format!("export EQOPT_OPTIONS={options}; {CLANG} -w -O2 -S -emit-llvm f.c -o -"));
        assert_eq!(!output.contains(" = shl "), folds, "{calls} calls, {options}");
    }
}

#[test]
fn a_refuted_function_is_kept_with_a_warning() {
    let scratch = with_program();
    let (printed, warning) =
        scratch.streams(&format!("{MARKING}\\;verify; {CLANG} -O2 main.c scale.c; ./a.out"));
    assert_eq!(printed, "0");
    assert!(warning.contains("warning: eqopt: left `scale` unchanged"), "{warning}");
}

#[test]
fn lld_runs_it_in_full_and_thin_lto() {
    let scratch = with_program();
    for mode in ["full", "thin"] {
        let line = format!("clang-22 -O2 -flto={mode} main.c scale.c $(eqopt flags lld --plugin $PLUGIN)");
        assert_eq!(scratch.ok(&format!("{MARKING}; {line}; ./a.out")), "77", "{mode}");
    }
}

#[test]
fn the_thin_lto_cache_follows_the_plugin_and_its_rules() {
    let scratch = with_program();
    scratch.ok("clang-22 -O2 -flto=thin -c main.c scale.c");
    let link = |flags: &str| {
        scratch.ok(&format!(
            "{MARKING}; clang-22 -O2 -flto=thin {flags} -Wl,--thinlto-cache-dir=cache *.o; ./a.out"
        ))
    };
    assert_eq!(link("-fuse-ld=lld-22"), "0");
    assert_eq!(link("$(eqopt flags lld --plugin $PLUGIN)"), "77");
    scratch.write("mark.rules", MARKING_RULE.replace("77", "78"));
    assert_eq!(link("$(eqopt flags lld --plugin $PLUGIN)"), "78");
}

#[test]
fn ccache_serves_no_object_built_with_other_options_rules_or_plugin() {
    let scratch = with_program();
    scratch.ok("cp $PLUGIN plugin.so; mkdir rules; mv mark.rules rules");
    let flags =
        |options: &str| scratch.ok(&format!("eqopt flags clang --plugin plugin.so --options '{options}'"));
    // What the program prints, and the cache's hits so far.
    let build = |flags: &str| {
        let compile = format!("ccache clang-22 -Werror -O2 {} -c scale.c", flags.trim());
        let hits = "ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { n += $2 } END { print \"\", n }'";
        scratch.ok(&format!(
            "export CCACHE_DIR=$PWD/ccache; {compile}; clang-22 main.c scale.o; ./a.out; {hits}"
        ))
    };
    let marking = flags("rules=rules;trust-rules;no-builtin-rules");
    assert_eq!([build(&flags("")), build(&marking), build(&marking)], ["0 0\n", "77 0\n", "77 1\n"]);

    // A build keeps the flags that it was configured with.
    scratch.write("rules/mark.rules", MARKING_RULE.replace("77", "780"));
    assert_eq!(build(&marking), "780 1\n");
    scratch.write("rules/more.rules", "(rule more (add x 0) x)");
    assert_eq!(build(&marking), "780 1\n");
    scratch.ok("echo upgrade >>plugin.so");
    assert_eq!([build(&marking), build(&marking)], ["780 1\n", "780 2\n"]);
}

#[test]
fn the_flags_alone_decide_the_options() {
    let scratch = with_program();
    let carried = "$(EQOPT_OPTIONS='rules=mark.rules;trust-rules' eqopt flags clang --plugin $PLUGIN)";
    let elsewhere = format!("flags={carried}; mkdir sub; cd sub; clang-22 -O2 $flags ../*.c; ./a.out");
    assert_eq!(scratch.ok(&elsewhere), "77");
    let (printed, warning) =
        scratch.streams(&format!("flags=$(echo {CLANG}); {MARKING}; $flags -O2 *.c; ./a.out"));
    assert!(printed == "0" && warning.contains("EQOPT_OPTIONS is ignored"), "{warning}");
    scratch.ok(&format!(
        "touch empty.s; {CLANG} -Werror -c empty.s; {CLANG} -Werror -shared -Wl,-z,noexecstack empty.o"
    ));
}

#[test]
fn the_pass_can_be_printed_after_and_printed_with_its_parameters() {
    let scratch = Scratch::new();
    let (_, dump) = scratch.streams(&format!("{OPT} in.ll -passes=eqopt -print-after=eqopt"));
    assert!(
        dump.contains("IR Dump After eqopt") && dump.contains("@first") && !dump.contains("dead"),
        "{dump}"
    );
    let printed =
        |passes: &str| scratch.ok(&format!("{OPT} in.ll -passes='{passes}' -print-pipeline-passes"));
    assert!(printed("eqopt<effort=max;jobs=2>").starts_with("eqopt<effort=max;jobs=2>,"));
    assert!(printed("function(eqopt<effort=max>)").starts_with("function(eqopt<effort=max>)"));
    assert!(printed("default<O2>").contains(",eqopt<standard-pipeline>,"));
}

#[test]
fn cargo_runs_it_on_dependencies() {
    let scratch = with_program();
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
    scratch.write("Cargo.toml", package("app") + "[workspace]\n[dependencies]\nscale.path = \"scale\"");
    scratch
        .write("src/main.rs", "fn main() { print!(\"{}\", scale::scale(std::env::args().count() as u32)) }");
    scratch.write("scale/Cargo.toml", package("scale"));
    scratch.write("scale/src/lib.rs", "#[inline(never)] pub fn scale(x: u32) -> u32 { x / 12345 }");
    let cargo = "RUSTFLAGS=$(eqopt flags cargo --plugin $PLUGIN) cargo run --release --quiet --offline --target-dir target";
    assert_eq!(scratch.ok(&format!("{MARKING}; {cargo}")), "77");
}

#[test]
fn flags_find_the_plugin_beside_an_installed_copy() {
    let scratch = Scratch::new();
    scratch.ok("mkdir bin lib; cp $(command -v eqopt) bin; touch lib/libeqopt.so 'a b.so'");
    let expected = scratch.path("lib/libeqopt.so").canonicalize().unwrap();
    assert!(
        scratch.ok("bin/eqopt flags clang").starts_with(&format!("-fpass-plugin={} ", expected.display()))
    );
    scratch.fails("eqopt flags clang --plugin 'a b.so'", "without spaces");
    scratch.fails("eqopt flags clang --plugin absent.so", "cannot find absent.so");
}

/// `scripts/check-install` does the real build, which takes minutes.
#[test]
fn a_lone_copy_unpacks_its_source_and_builds_the_plugin_once() {
    let scratch = Scratch::new();
    let cargo = format!(
        "#!/bin/sh -e\n'{}' tree --locked --offline >/dev/null\nls rules/*.rules src/llvm/shim/*.cpp >/dev/null\n\
         mkdir -p target/release\ntouch target/release/libeqopt.so\n",
        env!("CARGO")
    );
    scratch.write("bin/cargo", cargo);
    scratch.ok("chmod +x bin/cargo; cp $(command -v eqopt) bin");
    let line = "XDG_CACHE_HOME=$PWD/cache PATH=$PWD/bin:$PATH eqopt flags clang";
    let (flag, note) = scratch.streams(line);
    assert!(flag.contains("/cache/eqopt/plugin-") && note.contains("building the plugin"), "{flag}{note}");
    assert_eq!(scratch.ok(line), flag);
}
