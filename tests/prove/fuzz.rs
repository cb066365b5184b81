use crate::{eqopt, run, write};

#[test]
fn random_functions_are_optimized_correctly() {
    let folder = tempfile::tempdir().unwrap();
    let result = run(eqopt(&["fuzz", "--seed", "1", "--count", "500", "-o"]).arg(folder.path()));
    let failures =
        folder.path().read_dir().unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    assert_eq!(result.status, Some(0), "{}{}", result.err, failures.collect::<String>());
    let changed: u32 = result.out.split_whitespace().nth(2).unwrap().parse().unwrap();
    assert!(changed >= 250, "{}", result.out);
}

#[test]
fn a_wrong_rule_is_found_and_shrunk() {
    let folder = tempfile::tempdir().unwrap();
    let rules = write(&folder, "my.rules", "(rule lost-flag (lshr (shl x y) y) x)");
    let mut command =
        eqopt(&["fuzz", "--no-builtin-rules", "--trust-rules", "--count", "50", "--max-failures", "1"]);
    let result = run(command.arg("--rules").arg(rules).arg("-o").arg(folder.path()));
    assert_eq!(result.status, Some(1), "{}{}", result.out, result.err);
    let (_, path) = result.out.lines().next().unwrap().split_once(" miscompiled: ").unwrap();
    let text = std::fs::read_to_string(path).unwrap();
    let instructions = text.lines().filter(|line| line.starts_with("  ")).count();
    assert!(text.contains("= shl") && text.contains("; before:") && instructions <= 6, "{text}");
}

#[test]
fn a_seed_gives_one_function() {
    let [first, again, other] =
        ["7", "7", "8"].map(|seed| run(&mut eqopt(&["fuzz", "--print", "--count", "1", "--seed", seed])).out);
    assert!(first.contains("define ") && first == again && first.split_once('\n') != other.split_once('\n'));
}
