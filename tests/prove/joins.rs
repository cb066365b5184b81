//! What the edges into a block agree on, for every pair of predicates and every input.

use crate::{PATIENT, eqopt, run, write};

const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];

/// Either of two tests leads to a block that asks every compare of `asked`.
fn function(number: usize, [first, second]: [String; 2], asked: &str) -> String {
    let ask = |pred| format!("%{pred} = icmp {pred} i3 {asked}\ncall void @use(i1 %{pred})\n");
    format!(
        "define void @f{number}(i3 %x, i3 %y) {{
           %a = icmp {first}
           br i1 %a, label %join, label %other
         other:
           %b = icmp {second}
           br i1 %b, label %join, label %exit
         join:
           {} ret void
         exit:
           ret void
         }}\n",
        PREDICATES.map(ask).concat()
    )
}

#[test]
fn every_fold_at_a_join_of_two_compares_is_proved() {
    let operands = [
        ["%x, %y", "%x, %y", "%x, %y"],
        ["%x, %y", "%y, %x", "%y, %x"],
        ["%x, 1", "%x, 3", "%x, 2"],
        ["%x, -2", "%x, 2", "%x, 0"],
        ["%x, -3", "%x, -1", "%x, -4"],
    ];
    let (mut module, mut count) = ("declare void @use(i1)\n".to_owned(), 0);
    for (first, second) in PREDICATES.iter().flat_map(|first| PREDICATES.map(|second| (first, second))) {
        for [left, right, asked] in operands {
            module += &function(count, [format!("{first} i3 {left}"), format!("{second} i3 {right}")], asked);
            count += 1;
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let (before, after) = (write(&folder, "before.ll", &module), folder.path().join("after.ll"));
    assert_eq!(run(eqopt(&["-S", "-o"]).args([&after, &before])).status, Some(0));
    let folded = std::fs::read_to_string(&after).unwrap().matches("@use(i1 true)").count();
    assert!(folded > count / 2, "only {folded} compares were decided");
    let verified = run(eqopt(&["verify"]).args([&before, &after]).args(PATIENT));
    assert_eq!(verified.status, Some(0), "{}", verified.out);
}
