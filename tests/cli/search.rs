//! The back end's search, under clang and in the command.

use crate::support::Scratch;

const TARGETS: [&str; 6] = [
    "-Oz --target=thumbv7m-none-eabi",
    "-Oz --target=thumbv6m-none-eabi",
    "-Oz --target=riscv32-none-elf -march=rv32imac",
    "-Oz --target=wasm32",
    "-Os --target=aarch64-none-elf",
    "-Oz --target=x86_64-linux-gnu",
];
const THUMB: &str = TARGETS[0];

fn with_source() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("p.c", include_str!("search.c"));
    scratch
}

fn clang(options: &str) -> String {
    format!("clang-22 $(eqopt flags clang --plugin $PLUGIN --options '{options}')")
}

/// Of code and data, in what a line writes to `p.o`.
fn bytes(scratch: &Scratch, line: &str) -> u64 {
    let sections = scratch.ok(&format!("{line} -o p.o; llvm-size-22 -A p.o"));
    let is_counted =
        |line: &&str| [".text", ".rodata", ".data", "CODE", "DATA"].iter().any(|name| line.starts_with(name));
    sections
        .lines()
        .filter(is_counted)
        .map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap())
        .sum()
}

fn stat(stats: &str, what: &str) -> u64 {
    stats
        .lines()
        .find_map(|line| line.strip_suffix(what))
        .unwrap_or_else(|| panic!("{stats}"))
        .trim()
        .parse()
        .unwrap()
}

#[test]
fn no_target_grows_by_default_and_each_shrinks_with_more_tries() {
    let scratch = with_source();
    for target in TARGETS {
        let [stock, default, more] = ["clang-22".to_owned(), clang(""), clang("tries=40")]
            .map(|clang| bytes(&scratch, &format!("{clang} {target} -c p.c")));
        assert!(default <= stock && more < stock, "{target}: {stock}, {default}, {more}");
    }
}

#[test]
fn a_fold_that_saves_instructions_and_costs_bytes_is_not_made() {
    let scratch = Scratch::new();
    scratch.write(
        "p.c",
        "int f(int i){ int n=((unsigned)-i)>>31; return n|(i>>31); }\nint g(int a,int b){ return f(a-b); }",
    );
    let size = |clang: &str| bytes(&scratch, &format!("{clang} {} -c p.c", TARGETS[1]));
    assert!(size(&clang("")) <= size("clang-22"));
    assert!(size(&clang("effort=max")) <= size("clang-22"));
}

#[test]
fn the_program_prints_the_same_whichever_choices_are_taken() {
    let scratch = with_source();
    let expected = scratch.ok("clang-22 -O1 p.c; ./a.out");
    let random = (0..8).map(|seed| ("-Os", format!("random-choices={seed}")));
    let searched = [("-Oz", "effort=max"), ("-O2", "tries=20"), ("-O2", "effort=default")]
        .map(|(level, options)| (level, options.to_owned()));
    for (level, options) in random.chain(searched) {
        assert_eq!(
            scratch.ok(&format!("{} {level} p.c; ./a.out", clang(&options))),
            expected,
            "{level} {options}"
        );
    }
}

#[test]
fn threads_debug_information_and_the_cache_change_no_code() {
    let scratch = with_source();
    let code = |prefix: &str, options: &str, flags: &str| {
        scratch.ok(&format!(
            "{prefix} {} {THUMB} {flags} -c p.c; llvm-objdump-22 -d p.o",
            clang(&format!("tries=30;{options}"))
        ))
    };
    let expected = code("", "", "");
    assert_eq!(code("", "", ""), expected, "warm");
    assert_eq!(code("rm -r .cache;", "jobs=3", ""), expected, "threads");
    assert_eq!(code("rm -r .cache;", "", "-g"), expected, "-g");
    assert_eq!(code("echo damaged >.cache/eqopt/search-1.sqlite;", "", ""), expected, "damaged");
    assert_eq!(code("rm -r .cache/eqopt; touch .cache/eqopt;", "", ""), expected, "unwritable");
}

#[test]
fn the_command_knows_what_llc_emits_and_searches_only_changed_functions_again() {
    let scratch = with_source();
    let emit = format!("clang-22 {} -S -emit-llvm p.c -o p.ll", TARGETS[5]);
    let search = "eqopt p.ll --cost size --tries 30 --stats -o q.bc";
    let (_, first) = scratch.streams(&format!("{emit}; {search}"));
    assert_eq!(stat(&first, "bytes of code and data before"), bytes(&scratch, "llc-22 -filetype=obj p.ll"));
    assert_eq!(stat(&first, "bytes of code and data after"), bytes(&scratch, "llc-22 -filetype=obj q.bc"));
    assert_eq!(stat(&first, "functions answered by the search's cache"), 0);
    let (_, second) = scratch.streams(&format!("sed -i s/5000/5001/ p.c; {emit}; {search}"));
    assert_eq!(stat(&second, "functions answered by the search's cache"), stat(&second, " functions") - 1);
    let (_, other_rules) = scratch.streams(&format!("{search} --disable casts"));
    assert_eq!(stat(&other_rules, "functions answered by the search's cache"), 0);
}

#[test]
fn remarks_explain_and_compare_say_where_the_bytes_went() {
    let scratch = with_source();
    let (_, remarks) = scratch.streams(&format!("{} {THUMB} -Rpass=eqopt -c p.c", clang("tries=30")));
    assert!(
        regex::Regex::new(r"remark: encode: .*; \d+ to \d+ bytes").unwrap().is_match(&remarks),
        "{remarks}"
    );

    scratch.ok(&format!("clang-22 {THUMB} -S -emit-llvm p.c -o p.ll"));
    let explain = "eqopt explain p.ll --function encode --cost size --tries 30";
    assert!(scratch.ok(explain).contains("bytes saved by "));
    let search = &scratch.json(0, explain)["search"];
    let credited: i64 = search["credits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|credit| credit["saved"]["bytes"].as_i64().unwrap())
        .sum();
    assert!(credited > 0 && search["after"]["bytes"].as_i64() < search["before"]["bytes"].as_i64());

    let compared = scratch.json(0, "eqopt compare p.ll -c base -c 'size:cost=size;tries=30' --code-size");
    let sources = compared["totals"][1]["bytes_saved"].as_object().unwrap();
    assert!(sources.len() > 1, "{sources:?}");
}

#[test]
fn a_users_rule_adds_a_choice_that_costs_more_instructions() {
    let scratch = Scratch::new();
    // The rule is wrong, so that LLVM cannot know it.
    let module = "target triple = \"x86_64-linux-gnu\"
        define i64 @f(i64 noundef %x) minsize optsize { %y = udiv i64 %x, 12345678901234567\n ret i64 %y }";
    scratch.write("p.ll", module);
    scratch.write("my.rules", "(rule mark (udiv x 12345678901234567) (xor (lshr x 3) x))");
    let explained = scratch.ok("eqopt explain p.ll --cost size --tries 20 --rules my.rules --trust-rules");
    assert!(explained.contains("saved by rule mark"), "{explained}");
}

#[test]
fn the_rewrite_limit_counts_choices() {
    let scratch = with_source();
    let object = |clang: &str| scratch.ok(&format!("{clang} {THUMB} -S -emit-llvm p.c -o -"));
    let [none, one, all] =
        [0, 1, 100_000].map(|limit| object(&clang(&format!("tries=30;rewrite-limit={limit}"))));
    assert_eq!(none, object("clang-22"));
    assert_eq!(all, object(&clang("tries=30")));
    assert!(one != none && one != all);
}

#[test]
fn verify_proves_every_function_that_the_search_changes() {
    let scratch = with_source();
    let (_, stats) = scratch.streams(&format!(
        "clang-22 {THUMB} -S -emit-llvm p.c -o p.ll; eqopt p.ll --cost size --tries 30 --verify --stats -o q.bc"
    ));
    assert!(stat(&stats, "functions changed") > 0);
    assert_eq!(stat(&stats, "changed functions proved by --verify"), stat(&stats, "functions changed"));
    assert_eq!(stat(&stats, "functions left unchanged as refuted by --verify"), 0);
}

#[test]
fn a_link_with_lto_searches_and_the_compile_before_it_does_not() {
    let scratch = with_source();
    for mode in ["full", "thin"] {
        scratch.ok(&format!("{} -Oz -flto={mode} -Rpass=eqopt -c p.c", clang("")));
        let link = "clang-22 -O2 p.o $(eqopt flags lld --plugin $PLUGIN --options tries=30) -Wl,-mllvm,-pass-remarks=eqopt";
        let (out, error) = scratch.streams(link);
        assert!((out + &error).contains(" bytes"), "{mode}");
    }
}

#[test]
fn fast_effort_and_a_build_for_speed_make_no_trial() {
    let scratch = with_source();
    for (level, options) in [("-Oz", "effort=fast"), ("-Oz", "tries=0"), ("-O2", "")] {
        scratch.ok(&format!("{} {level} -c p.c", clang(options)));
        assert!(!scratch.path(".cache/eqopt/search-1.sqlite").exists(), "{level} {options}");
    }
    scratch.ok(&format!("{} -Oz -c p.c", clang("")));
    assert!(scratch.path(".cache/eqopt/search-1.sqlite").exists());
}

#[test]
fn a_trial_prints_no_diagnostic_and_a_module_that_cannot_compile_is_still_optimized() {
    let scratch = with_source();
    let (_, warnings) = scratch.streams(&format!("{} -Os -Wframe-larger-than=1 -c p.c", clang("")));
    assert_eq!(warnings.matches("in 'main'").count(), 1, "{warnings}");

    let module = "target triple = \"x86_64-linux-gnu\"\nmodule asm \"no such instruction\"
        define i32 @f(i32 %x, i32 %y) { %a = mul i32 %x, %y\n %b = udiv i32 %a, 7\n %c = icmp ult i32 %b, 1000000000\n %d = and i32 %b, -1073741824\n ret i32 %d }";
    scratch.write("p.ll", module);
    let (output, warning) = scratch.streams("eqopt p.ll --cost size -S");
    assert!(output.contains("ret i32 0") && warning.contains("cannot compile"), "{output}{warning}");
}

#[test]
fn choices_leave_a_function_with_unused_phis_valid() {
    let scratch = Scratch::new();
    let body = "e:\n%t = trunc i32 %x to i16\n%z = zext i16 %t to i32\nbr label %l\nl:\n\
        %same = phi i16 [ %t, %e ], [ %t, %l ]\n%wide = phi i32 [ %z, %e ], [ %z, %l ]\nbr i1 %c, label %l, label %out\nout:\nret i16 %t";
    scratch.write("p.ll", format!("define i16 @f(i32 %x, i1 %c) {{\n{body}\n}}"));
    scratch
        .ok("for seed in $(seq 40); do eqopt p.ll -o q.bc --random-choices $seed --disable dead-code; done");
}

#[test]
fn only_two_like_operands_of_unmodelled_arithmetic_change_places() {
    let scratch = Scratch::new();
    let operations = [
        ("fadd fast float %a, %b", true),
        ("call fast float @llvm.maxnum.f32(float %a, float %b)", true),
        ("call fast float @llvm.maxnum.f32(float nofpclass(zero) %a, float %b)", false),
        ("call float @llvm.fmuladd.f32(float %a, float 2.0, float %b)", false),
        ("call float @llvm.fmuladd.f32(float 2.0, float %a, float %b)", false),
    ];
    for (operation, may_swap) in operations {
        scratch.write(
            "p.ll",
            format!("define float @f(float %a, float %b) {{\n%r = {operation}\nret float %r\n}}"),
        );
        let outputs =
            scratch.ok("for seed in $(seq 20); do eqopt p.ll -S --random-choices $seed; done | grep '%r ='");
        let is_swapped = |line: &str| line.find("%b") < line.find("%a");
        assert_eq!(outputs.lines().any(is_swapped), may_swap, "{operation}");
    }
}

#[test]
fn a_load_passes_only_what_cannot_write_its_memory() {
    let scratch = Scratch::new();
    let obstacles = [
        ("store i8 1, ptr %apart", true),
        ("store i8 1, ptr %q", false),
        ("call void @g()", false),
        ("fence seq_cst", false),
    ];
    for (obstacle, may_pass) in obstacles {
        let body = format!("%v = load i8, ptr %p\n{obstacle}\nret i8 %v");
        scratch.write(
            "p.ll",
            format!("declare void @g()\ndefine i8 @f(ptr %p, ptr %q, ptr noalias %apart) {{\n{body}\n}}"),
        );
        let outputs = scratch.ok("for seed in $(seq 20); do eqopt p.ll -S --random-choices $seed; done");
        let has_passed = |module: &str| module.find(obstacle).unwrap() < module.find("load i8").unwrap();
        assert_eq!(outputs.split("; ModuleID").skip(1).any(has_passed), may_pass, "{obstacle}");
    }
}

#[test]
fn a_constant_can_be_shared_by_the_uses_on_one_side_of_a_branch() {
    let scratch = Scratch::new();
    scratch.write(
        "p.ll",
        "declare void @near(i32)
         declare void @far(i32)
         define void @f(i1 %c) {
           br i1 %c, label %then, label %else
         then:
           call void @near(i32 70000)
           call void @near(i32 70000)
           ret void
         else:
           call void @far(i32 70000)
           ret void
         }",
    );
    let outputs = scratch.ok("for seed in $(seq 40); do eqopt p.ll -S --random-choices $seed; done");
    let is_shared = |module: &str| module.contains("@far(i32 70000)") && !module.contains("@near(i32 70000)");
    assert!(outputs.split("; ModuleID").skip(1).any(is_shared));
}

#[test]
fn random_choices_agree_on_random_functions() {
    let output = Scratch::new().ok("eqopt fuzz --random-choices 1 --count 300");
    assert!(output.ends_with(" 0 wrong\n") && !output.contains(": 0 changed"), "{output}");
}
