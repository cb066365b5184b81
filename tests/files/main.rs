//! The optimizer on whole files: FileCheck tests, cases with targets, traps and loops.

mod debug_info;
mod programs;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use eqopt::{Effort, Module, Optimizer, Options};
use regex::Regex;

static OPTIMIZER: LazyLock<Optimizer> = LazyLock::new(|| Optimizer::new(Options::default()).unwrap());

fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no tests");
    paths.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn pipe(program: &str, arguments: &[&str], input: &str) -> Output {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{program}: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

fn piped(program: &str, arguments: &[&str], input: &str) -> String {
    let output = pipe(program, arguments, input);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The optimized text and the warnings.
fn optimize_with(optimizer: &Optimizer, text: &str) -> (String, Vec<String>) {
    let mut module = Module::parse(text.as_bytes(), "test").unwrap();
    let warnings = optimizer.optimize(&mut module).unwrap().warnings().to_vec();
    (module.to_text(), warnings)
}

fn optimize(text: &str) -> String {
    let (text, warnings) = optimize_with(&OPTIMIZER, text);
    assert_eq!(warnings, [""; 0]);
    text
}

fn optimizer(change: impl FnOnce(&mut Options)) -> Optimizer {
    let mut options = Options::default();
    change(&mut options);
    Optimizer::new(options).unwrap()
}

/// Each function's body, with the comments that stand above it.
fn functions(text: &str) -> BTreeMap<String, (String, String)> {
    let pattern = Regex::new(r"(?ms)(.*?)^define [^@]*@([^(]+)[^\n]*\n(.*?)^\}").unwrap();
    pattern.captures_iter(text).map(|found| (found[2].into(), (found[3].into(), found[1].into()))).collect()
}

/// Instructions, conditional branches and switch cases.
fn size(body: &str) -> usize {
    let is_control = |line: &str| {
        ["br label", "ret ", "switch ", "unreachable", "]"].iter().any(|word| line.trim().starts_with(word))
    };
    body.lines().filter(|line| line.starts_with("  ") && !is_control(line)).count()
}

#[test]
fn files_pass_their_check_lines() {
    let mut failures = String::new();
    for (path, text) in files("tests/files") {
        let output = pipe("FileCheck-22", &["--dump-input=never", path.to_str().unwrap()], &optimize(&text));
        assert_eq!(output.status.success(), output.stderr.is_empty());
        failures += &String::from_utf8_lossy(&output.stderr);
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn preempted_rules_are_needed_for_their_own_functions() {
    let text = include_str!("preempted.ll");
    for (name, (with, _)) in functions(&optimize(text)).iter().filter(|(name, _)| name.contains('-')) {
        let without = optimize_with(&optimizer(|options| options.disabled.push(name.clone())), text).0;
        assert!(size(with) < size(&functions(&without)[name].0), "{name}");
    }
}

#[test]
fn cases_meet_their_targets() {
    let demand = Regex::new(r"(?m)^; (must|never): (.*)").unwrap();
    for (_, text) in ["tests/files/cases/core", "tests/files/cases/wanted"].into_iter().flat_map(files) {
        let printed = functions(&Module::parse(text.as_bytes(), "test").unwrap().to_text());
        let after = functions(&optimize(&text));
        // Empty blocks are left for LLVM to remove.
        let tidied = functions(&piped("opt-22", &["-S", "-passes=simplifycfg,dce"], &optimize(&text)));
        for (name, (_, comments)) in functions(&text).iter().filter(|(name, _)| name.starts_with("src")) {
            let body = &after[name].0;
            if let Some((target, _)) = printed.get(&name.replacen("src", "tgt", 1)) {
                assert!(size(body).min(size(&tidied[name].0)) <= size(target), "@{name}:\n{body}");
            }
            for line in demand.captures_iter(comments) {
                assert_eq!(
                    Regex::new(&line[2]).unwrap().is_match(body),
                    &line[1] == "must",
                    "@{name}:\n{body}"
                );
            }
        }
    }
}

#[test]
fn no_trap_is_sprung() {
    let verifying = optimizer(|options| options.verify = true);
    for (path, text) in files("tests/prove/traps") {
        assert_eq!(optimize_with(&verifying, &text).1, [""; 0], "{}", path.display());
    }
}

#[test]
fn a_second_run_changes_nothing() {
    for (path, text) in
        ["tests/files/cases/loops", "tests/files/cases/core", "tests/files"].into_iter().flat_map(files)
    {
        let once = optimize(&text);
        for (name, (again, _)) in functions(&optimize(&once)) {
            assert_eq!(again, functions(&once)[&name].0, "{}: @{name}", path.display());
        }
    }
}

#[test]
fn long_chains_settle_in_one_run() {
    let chain = |start: &str, link: fn(usize, usize) -> String| {
        let links: String = (0..150).map(|number| link(number, number + 1)).collect();
        format!(
            "declare void @use(i32)\ndeclare i32 @get()\ndefine i32 @f() {{\n{start}\n{links}ret i32 %v150\n}}"
        )
    };
    let freezes = chain("%v0 = call i32 @get()", |old, new| {
        format!(
            "%f{new} = freeze i32 %v0\n%v{new} = add i32 %f{new}, %v{old}\n%g{new} = freeze i32 %v{new}\ncall void @use(i32 %g{new})\n"
        )
    });
    let branches = chain("br label %t0\nt0:\n%v0 = add i32 0, 0", |old, new| {
        format!(
            "%c{old} = icmp eq i32 %v{old}, 0\nbr i1 %c{old}, label %t{new}, label %b{old}\nb{old}:\n%a{old} = call i32 @get()
            br label %t{new}\nt{new}:\n%v{new} = phi i32 [%v{old}, %t{old}], [%a{old}, %b{old}]\n"
        )
    });
    assert_eq!(optimize(&freezes).matches("freeze").count(), 1);
    assert_eq!(size(&functions(&optimize(&branches))["f"].0), 0);
}

#[test]
fn more_effort_never_costs_more() {
    let optimizers = [Effort::Fast, Effort::Default, Effort::Max]
        .map(|effort| optimizer(|options| options.effort = effort));
    let mut gains = 0;
    for (_, text) in files("tests/files/cases/core") {
        let [fast, default, max] =
            optimizers.each_ref().map(|optimizer| functions(&optimize_with(optimizer, &text).0));
        for name in fast.keys() {
            let sizes = [&fast, &default, &max].map(|functions| size(&functions[name].0));
            assert!(sizes[0] >= sizes[1] && sizes[1] >= sizes[2], "@{name}: {sizes:?}");
            gains += sizes[0] - sizes[2];
        }
    }
    assert!(gains > 0);
}

#[test]
fn every_documented_step_can_be_disabled() {
    let (heading, docs) = (
        Regex::new(r"(?m)^(?:## `|### )([a-z-]+)`?$").unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("docs"),
    );
    let pages = ["steps.md", "facts.md"].map(|page| fs::read_to_string(docs.join(page)).unwrap()).concat();
    let texts: Vec<String> = files("tests/files").into_iter().map(|(_, text)| text).collect();
    let names: Vec<&str> =
        heading.captures_iter(&pages).map(|found| found.get(1).unwrap().as_str()).collect();
    assert!(names.contains(&"dead-code") && names.contains(&"freeze"), "{names:?}");
    for name in names {
        let without = optimizer(|options| options.disabled.push(name.into()));
        assert!(texts.iter().any(|text| optimize_with(&without, text).0 != optimize(text)), "{name}");
    }
}

#[test]
fn the_name_of_the_step_turns_off_the_rules_that_sink_twins() {
    let text = "
        define ptr @f(i1 %c, ptr %p, ptr %q) {
          br i1 %c, label %left, label %right
        left:
          %a = getelementptr i8, ptr %p, i64 8
          store volatile i8 0, ptr %p
          br label %join
        right:
          %b = getelementptr i8, ptr %q, i64 8
          br label %join
        join:
          %r = phi ptr [ %a, %left ], [ %b, %right ]
          ret ptr %r
        }";
    let without = optimize_with(&optimizer(|options| options.disabled.push("twins".into())), text).0;
    assert_eq!([optimize(text), without].map(|output| output.matches("getelementptr").count()), [1, 2]);
}

#[test]
fn a_flag_variable_and_early_returns_come_to_one_body() {
    let source = "
        _Bool with_flag(char a, char b, char mode) {
            _Bool met = 0;
            switch (mode) { case 0: met = a == b; break; case 1: met = a <= b; break; }
            return met;
        }
        _Bool with_returns(char a, char b, char mode) {
            switch (mode) { case 0: return a == b; case 1: return a <= b; }
            return 0;
        }";
    let raw = piped(
        "clang-22",
        &["-xc", "-", "-O1", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o-"],
        source,
    );
    let optimized = optimize(&piped("opt-22", &["-S", "-passes=sroa,simplifycfg"], &raw));
    let settled = functions(&piped("opt-22", &["-S", "-passes=simplifycfg"], &optimized));
    let names = Regex::new(r"%[\w.]+|(?m)^[\w.]+:.*|\[.*\]").unwrap();
    let [flag, returns] =
        ["with_flag", "with_returns"].map(|name| names.replace_all(&settled[name].0, "_").into_owned());
    assert_eq!(flag, returns);
    assert!(!flag.contains("zext"), "{flag}");
}

fn with_rules(rules: &str, text: &str) -> (String, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.rules");
    fs::write(&path, rules).unwrap();
    let optimizer = optimizer(|options| {
        (options.rules, options.trust_rules, options.no_builtin_rules) = (vec![path], true, true)
    });
    optimize_with(&optimizer, text)
}

#[test]
fn rules_that_merge_two_constants_trip_the_wire() {
    let text = "define i8 @f(i8 %x, i8 %y) {\n  %r = mul i8 %x, %y\n  ret i8 %r\n}\n";
    let (after, warnings) = with_rules("(rule is-one (mul x y) 1) (rule is-two (mul x y) 2)", text);
    assert!(after.contains("%r = mul i8 %x, %y"), "{after}");
    assert!(warnings.len() == 1 && warnings[0].contains("is-one, is-two"), "{warnings:?}");
}

#[test]
fn explosive_rules_end_at_the_node_limit() {
    let rules = "(rule associate exact (add (add x y) z) (add x (add y z)))
                 (rule pad exact (add x y) (add (add (mul x 3) y) (add (mul x -2) (sub y y))))";
    let chain: String =
        (1..12).map(|step| format!("  %s{step} = add i32 %s{}, %a{step}\n", step - 1)).collect();
    let arguments: String = (1..12).map(|step| format!(", i32 %a{step}")).collect();
    let text = format!("define i32 @f(i32 %s0{arguments}) {{\n{chain}  ret i32 %s11\n}}\n");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.rules");
    fs::write(&path, rules).unwrap();
    let optimizer = optimizer(|options| (options.rules, options.trust_rules) = (vec![path], true));
    let mut module = Module::parse(text.as_bytes(), "test").unwrap();
    let report = optimizer.optimize(&mut module).unwrap();
    assert!(report.to_string().contains("hits of the limit on nodes"), "{report}");
    assert_eq!(report.instructions_after(), 11);
}
