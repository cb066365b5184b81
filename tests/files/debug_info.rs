//! Debug records show the right value or none, locations tell no lies, and neither changes any code.

use regex::Regex;

use super::{files, functions, optimize, piped};

fn with_debug_info(text: &str) -> String {
    piped("opt-22", &["-S", "-passes=debugify"], text)
}

/// The first argument and the expression of each debug record, once every instruction has been given one.
fn records(text: &str) -> Vec<String> {
    let record = Regex::new(r"#dbg_value\((.*), !\d+, !DIExpression(\(.*\)), !\d+\)").unwrap();
    let after = optimize(&with_debug_info(text));
    record.captures_iter(&after).map(|found| format!("{} {}", &found[1], &found[2])).collect()
}

fn shows_nothing(record: &str) -> bool {
    record.contains("poison")
}

#[test]
fn debug_information_changes_no_code() {
    let bodies = |text: &str| {
        let stripped = functions(&piped("opt-22", &["-S", "-strip-debug"], text));
        let numbers = Regex::new(r"[!#]\d+|; preds.*").unwrap();
        stripped
            .into_values()
            .map(|(body, _)| numbers.replace_all(&body, "").into_owned())
            .collect::<Vec<_>>()
    };
    // LLVM's `debugify` aborts on a scalable vector.
    for (path, text) in files("tests/files").into_iter().filter(|(_, text)| !text.contains("vscale")) {
        assert_eq!(
            bodies(&optimize(&with_debug_info(&text))),
            bodies(&optimize(&text)),
            "{}",
            path.display()
        );
    }
}

#[test]
fn a_conditional_result_stays_out_of_records_and_a_hoisted_product_has_no_line() {
    let arguments = ["-xc", "-", "-g", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o-"];
    let raw = piped("clang-22", &arguments, include_str!("programs/debug-info.c"));
    let text = optimize(&piped("opt-22", &["-S", "-passes=sroa,simplifycfg"], &raw));
    let find = |pattern: &str| Regex::new(pattern).unwrap().captures(&text).expect(pattern)[1].to_owned();
    let variable = find(r#"(!\d+) = !DILocalVariable\(name: "m""#);
    assert!(text.contains("@use(i32 noundef %0)"), "{text}");
    assert_eq!(find(&format!(r"#dbg_value\(i32 (\S+), {variable},")), "poison");
    let location = find(r"= mul .*!dbg (!\d+)");
    assert_eq!(find(&format!(r"{location} = !DILocation\(line: (\d+)")), "0");
}

#[test]
fn a_value_that_loses_unread_bits_is_not_shown() {
    let records = records(
        "define i32 @f(i32 %x, i32 %y, ptr %p) {
          %set = or i32 %x, 4096
          store i32 %set, ptr %p
          %product = mul i32 %set, %y
          %again = mul i32 %product, %product
          %low = and i32 %again, 255
          ret i32 %low
        }",
    );
    assert_eq!(records[0], "i32 %set ()");
    assert!(records[1].contains("%set") && !records[1].contains("%product"), "{records:?}");
    assert!(!records[2].contains("%again") && !records[2].contains("%product"), "{records:?}");
    assert_eq!(records[3], "i32 %low ()");
}

#[test]
fn a_vector_that_loses_unread_lanes_is_not_shown() {
    let records = records(
        "define i32 @f(<2 x i32> %v, <2 x i32> %w, i32 %x, ptr %p) {
          %set = insertelement <2 x i32> %v, i32 %x, i32 1
          %product = mul <2 x i32> %set, %w
          %square = mul <2 x i32> %product, %product
          %spread = shufflevector <2 x i32> %square, <2 x i32> poison, <2 x i32> zeroinitializer
          store <2 x i32> %spread, ptr %p
          ret i32 0
        }",
    );
    assert!(records[..3].iter().all(|record| shows_nothing(record)), "{records:?}");
    assert_eq!(records[3], "<2 x i32> %spread ()");
}

#[test]
fn a_phi_that_loses_an_unseen_arm_is_not_shown() {
    let records = records(
        "declare void @use(i32)
        define void @f(i1 %c, i32 %x) {
        entry:
          br i1 %c, label %left, label %join
        left:
          br label %join
        join:
          %r = phi i32 [ %x, %left ], [ 7, %entry ]
          br i1 %c, label %seen, label %out
        seen:
          call void @use(i32 %r)
          br label %out
        out:
          ret void
        }",
    );
    assert!(shows_nothing(&records[0]), "{records:?}");
}

#[test]
fn a_record_is_salvaged_through_a_bounded_part_of_a_dead_chain() {
    let chain: String = (1..200).map(|link| format!("%a{link} = add i32 %a{}, 3\n", link - 1)).collect();
    let records = records(&format!("define i32 @f(i32 %a0) {{\n{chain}ret i32 %a199\n}}"));
    assert!(records[1].starts_with("i32 %a0 (DW_OP_plus_uconst"), "{}", records[1]);
    assert!(shows_nothing(&records[100]), "{}", records[100]);
    assert_eq!(records[198], "i32 %a199 ()");
}
