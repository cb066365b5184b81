//! `--synthesize` and its cache. Without rules and steps, every gain here is the search's own.

use crate::support::Scratch;

const FLAGS: &str = "--no-builtin-rules --disable demand --disable truth-tables --disable reassociation";
const DATABASE: &str = "cache/synthesis-1.sqlite";

const CLAMPS: &str = "
define i16 @f(i16 noundef %n) {
  %a = call i16 @llvm.umin.i16(i16 %n, i16 10)
  %b = add i16 %a, 7
  %c = call i16 @llvm.umin.i16(i16 %n, i16 %b)
  ret i16 %c
}";
const CLAMPED: &str = "@llvm.umin.i16(i16 %n, i16 17)";

fn command() -> String {
    format!("eqopt in.ll -S {FLAGS} --synthesize --synthesis-cache cache")
}

fn with_module(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.ll", text);
    scratch
}

fn synthesized(text: &str) -> String {
    with_module(text).ok(&command())
}

fn edit_cache(scratch: &Scratch, statement: &str) {
    let connection = rusqlite::Connection::open(scratch.path(DATABASE)).unwrap();
    assert!(connection.execute(statement, []).unwrap() > 0);
}

#[test]
fn a_constant_is_solved_for() {
    let scratch = with_module(CLAMPS);
    assert!(!scratch.ok(&format!("eqopt in.ll -S {FLAGS}")).contains(CLAMPED));
    assert!(scratch.ok(&command()).contains(CLAMPED));
}

#[test]
fn vectors_are_searched_lane_by_lane() {
    let output = synthesized(
        "define <4 x i32> @f(<4 x i32> %x, <4 x i32> %y) {
           %any = or <4 x i32> %x, %y
           %both = and <4 x i32> %x, %y
           %sum = add <4 x i32> %any, %both
           ret <4 x i32> %sum
         }",
    );
    assert!(output.contains("add <4 x i32>") && !output.contains(" or "), "{output}");
}

#[test]
fn floats_are_searched_bit_for_bit() {
    let output = synthesized(
        "define i1 @f(half noundef %x) {
           %minus = fneg half %x
           %less = fcmp olt half %minus, %x
           ret i1 %less
         }
         define half @adds_to_a_negative_zero(half noundef %x) {
           %sum = fadd half %x, 0.0
           ret half %sum
         }",
    );
    assert!(!output.contains("fneg") && output.contains("fadd half %x, 0xH0000"), "{output}");
}

#[test]
fn one_rare_input_is_enough_to_refuse_a_form() {
    let output = synthesized(
        "define i32 @f(i32 noundef %x) {
           %mixed = mul i32 %x, 1103515245
           %rare = icmp eq i32 %mixed, 12345
           %out = select i1 %rare, i32 0, i32 %x
           ret i32 %out
         }",
    );
    assert!(output.contains("select") && !output.contains("ret i32 %x"), "{output}");
}

#[test]
fn poison_undef_and_provenance_are_respected() {
    let output = synthesized(
        "define i8 @poison(i8 noundef %x, i1 noundef %c) {
           %strict = add nuw i8 %x, 100
           %lax = sub i8 %x, -100
           %big = icmp ugt i8 %x, 155
           %out = select i1 %big, i8 %lax, i8 %strict
           ret i8 %out
         }
         define i8 @undef(i8 %x) {
           %a = mul i8 %x, 3
           %b = xor i8 %a, 1
           %out = and i8 %b, 1
           ret i8 %out
         }
         define ptr @provenance(ptr noundef %p, ptr noundef %q) {
           %same = icmp eq ptr %p, %q
           %out = select i1 %same, ptr %p, ptr %q
           ret ptr %out
         }",
    );
    let returns_poison = output.contains("ret i8 %strict") && output.contains("%strict = add nuw");
    assert!(!returns_poison && output.contains("select i1 %same"), "{output}");
    let undef = output.split("define").find(|function| function.contains("@undef")).unwrap();
    assert_eq!(undef.matches("%x").count(), 2, "{output}");
}

#[test]
fn a_warm_cache_asks_the_solver_nothing() {
    let scratch = with_module(&CLAMPS.replace("16", "64"));
    let (_, warning) = scratch.streams(&format!("EQOPT_Z3=false {}", command()));
    assert!(warning.contains("the solver crashed"), "{warning}");
    let cold = scratch.ok(&command());
    assert!(cold.contains(&CLAMPED.replace("16", "64")), "a crash was cached: {cold}");
    assert_eq!(scratch.ok(&format!("EQOPT_Z3=false {}", command())), cold);
}

#[test]
fn a_damaged_cache_changes_no_result() {
    let scratch = with_module(CLAMPS);
    let expected = scratch.ok(&command());
    for entry in ["CAST(replace(CAST(entry AS TEXT), '17', '18') AS BLOB)", "CAST('[]' AS BLOB)", "NULL"] {
        edit_cache(&scratch, &format!("UPDATE results SET entry = {entry}"));
        assert_eq!(scratch.ok(&command()), expected, "{entry}");
    }
    scratch.write(DATABASE, [7; 8192]);
    assert_eq!(scratch.ok(&command()), expected);
    assert!(scratch.read(DATABASE).starts_with(b"SQLite"));
}

#[test]
fn processes_share_a_new_cache() {
    let line = format!("for n in 1 2 3 4; do {} -o $n.ll & done; wait; cat [1-4].ll", command());
    assert_eq!(with_module(CLAMPS).ok(&line).matches(CLAMPED).count(), 4);
}

#[test]
fn an_unusable_cache_is_a_warning_and_no_solver_an_error() {
    let scratch = with_module(CLAMPS);
    scratch.write("cache", "a file");
    let (output, warning) = scratch.streams(&command());
    assert!(output.contains(CLAMPED) && warning.contains("without its cache"), "{warning}");
    scratch.fails(&format!("EQOPT_Z3=./none {}", command()), "install z3");
}

#[test]
fn the_plugin_synthesizes() {
    let passes = "eqopt<no-builtin-rules;synthesize;synthesis-cache=cache>";
    let scratch = with_module(CLAMPS);
    let output = scratch.ok(&format!("opt-22 -load-pass-plugin=$PLUGIN -S in.ll -passes='{passes}'"));
    assert!(output.contains(CLAMPED) && scratch.path(DATABASE).exists(), "{output}");
}
