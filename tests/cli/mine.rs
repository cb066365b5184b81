//! `eqopt mine`. Without the built-in rules, synthesis has something to find in any clamp.

use crate::support::Scratch;

const MINE: &str = "eqopt mine --no-builtin-rules --synthesis-cache cache --timeout 500";

/// Two clamps and two casts, over a multiplication that has nothing to do with either.
fn module(width: u32, constant: u32) -> String {
    format!(
        "define i{width} @f(i{width} %x, i{width} %y) {{
           %product = mul i{width} %x, %y
           %low = call i{width} @llvm.umin.i{width}(i{width} %product, i{width} {constant})
           %lower = call i{width} @llvm.umin.i{width}(i{width} %low, i{width} 5)
           %wide = zext i{width} %lower to i64
           %narrow = trunc i64 %wide to i{width}
           ret i{width} %narrow
         }}"
    )
}

fn corpus() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("corpus/a b.ll", module(8, 20));
    scratch.write("corpus/c.ll", module(16, 90));
    scratch.write("unseen.ll", module(32, 1000));
    scratch
}

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

#[test]
fn mined_rules_are_proved_and_carry_over_to_other_widths() {
    let scratch = corpus();
    let summary = scratch.ok(&format!("{MINE} corpus"));
    let rules = text(&scratch, "mined/mined.rules");
    assert!(rules.contains("(trunc (zext x))") && !rules.contains("mul"), "{summary}{rules}");
    assert!(rules.contains("at 2 sites"), "{rules}");
    scratch.ok("eqopt rules check mined/mined.rules --no-cache --widths small");
    assert!(scratch.ok("eqopt unseen.ll -S --no-builtin-rules").contains("zext"));
    assert!(!scratch.ok("eqopt unseen.ll -S --no-builtin-rules --rules mined/mined.rules").contains("zext"));
    let pairs = scratch.ok("for pair in mined/pairs/*.ll; do opt-22 -S $pair; done");
    assert!(pairs.contains("@src(") && pairs.contains("@tgt("), "{pairs}");
}

#[test]
fn what_the_rules_already_find_is_not_mined() {
    let scratch = corpus();
    scratch.ok(&format!("{MINE} corpus --json > found.json"));
    let summary = scratch.ok("eqopt mine --merge found.json --synthesis-cache cache");
    assert!(summary.contains("Rules written: 0") && !summary.contains("its own: 0 "), "{summary}");
}

#[test]
fn shards_merge_into_the_whole() {
    let scratch = corpus();
    let whole = scratch.ok(&format!("{MINE} corpus -o whole"));
    scratch.ok(&format!("for k in 1 2; do {MINE} corpus --shard $k/2 --json -o part$k > $k.json; done"));
    assert_eq!(scratch.ok(&format!("{MINE} --merge 1.json 2.json")), whole);
    assert_eq!(text(&scratch, "mined/mined.rules"), text(&scratch, "whole/mined.rules"));
    scratch.fails(&format!("{MINE} --merge 2.json"), "shard 1/2 is missing");
    scratch.fails(&format!("{MINE} corpus --shard 1/2"), "give --json");
}

#[test]
fn a_second_run_resumes_and_a_damaged_entry_is_redone() {
    let scratch = corpus();
    let (first, progress) = scratch.streams(&format!("{MINE} corpus --progress"));
    assert!(progress.contains("2/2 corpus/"), "{progress}");
    let stamps = "stat -c '%i %n' mined/progress-1/*";
    let before = scratch.ok(stamps);
    assert_eq!(scratch.ok(&format!("{MINE} corpus")), first);
    assert_eq!(scratch.ok(stamps), before, "finished work was done again");
    scratch.ok("sed -i 's/:[0-9]/:7/' mined/progress-1/*");
    assert_eq!(scratch.ok(&format!("{MINE} corpus")), first);
}

#[test]
fn a_bad_file_is_named_and_the_rest_is_mined() {
    let scratch = corpus();
    scratch.write("corpus/bad.ll", "define nonsense");
    let output = scratch.run(&format!("{MINE} corpus"));
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("left out corpus/bad.ll"));
    assert!(text(&scratch, "mined/mined.rules").contains("(rule "));
}
