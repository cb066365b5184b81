use super::{OWN_RULES, list, text, with_functions};

#[test]
fn both_known_loops_are_found_and_only_greedy_rewriting_falls_in() {
    let scratch = with_functions();
    let all =
        scratch.json(0, "eqopt rules loops --rule extension-into-bitwise --rule cast-out-of-phi -o found");
    for pair in [["extension-into-bitwise", "extension-out-of-bitwise"], ["cast-out-of-phi", "cast-into-phi"]]
    {
        let position = list(&all["loops"]).iter().position(|each| list(&each["rules"]) == pair).unwrap();
        assert_eq!(all["loops"][position]["greedy_loops"], true);
        let stem = format!("found/loop-{}", position + 1);
        for rules in [format!("--no-builtin-rules --rules {stem}.rules"), String::new()] {
            let command = format!("eqopt {stem}.ll -S {rules}");
            let warnings = scratch.streams(&format!("{command} --strategy greedy")).1;
            assert!(warnings.contains("greedy rewriting loops"), "{command}: {warnings}");
            assert_eq!(scratch.streams(&command).1, "");
        }
    }
}

#[test]
fn a_longer_cycle_is_found_and_instcombine_is_asked() {
    let scratch = with_functions();
    scratch.write(
        "three.rules",
        "(rule a (mul x 2) (shl x 1) (if (ult 1 (as i32 (width-of x)))))
         (rule b (shl x 1) (add x x))
         (rule c (add x x) (mul x 2))
         (rule one-way (sub x x) 0)",
    );
    let command = "eqopt rules loops --no-builtin-rules --rules three.rules";
    let all = scratch.json(0, &format!("{command} --opt opt-22"));
    let [found] = list(&all["loops"]) else { panic!("{all:#}") };
    assert_eq!(list(&found["rules"]), ["a", "b", "c"]);
    assert_eq!(list(&found["forms"]), ["(mul %x 2)", "(shl %x 1)", "(add %x %x)"]);
    assert_eq!(found["instcombine"]["position"], 1);
    assert!(list(&scratch.json(0, &format!("{command} --max-length 2"))["loops"]).is_empty());

    scratch.write("restless", "#!/bin/sh\necho 'did not reach a fixpoint after 32 iterations' >&2; exit 1");
    let all = scratch.json(0, &format!("chmod +x restless; {command} --opt ./restless"));
    assert_eq!(all["loops"][0]["instcombine"]["outcome"], "does-not-settle");
}

#[test]
fn greedy_rewriting_ignores_cost() {
    let command =
        format!("eqopt explain in.ll --function either {OWN_RULES} --strategy greedy --disable fold");
    let all = with_functions().json(0, &command);
    assert_eq!((&all["instructions_before"], &all["instructions_after"]), (&2.into(), &3.into()));
    assert_eq!(text(&all["edits"][0]["rewrite"]["chain"][0]["name"]), "unfold");
}

#[test]
fn endless_growth_is_reported() {
    let scratch = with_functions();
    scratch.write("grow.rules", "(rule grow exact (mul x C) (sub (mul x (add C 1)) x))");
    let command = "eqopt in.ll -S --function twice --no-builtin-rules --rules grow.rules --strategy greedy";
    let (output, warning) = scratch.streams(command);
    assert!(
        warning.contains("past the limit of 64 steps: grow") && output.contains("mul i32 %x, 2"),
        "{warning}"
    );
}

#[test]
fn greedy_rewriting_lets_no_poison_or_undef_out() {
    let scratch = with_functions();
    scratch.write(
        "eager.rules",
        "(rule eager (select a b false) (and a b) (if (defined b))) (rule double (mul x 2) (add x x))",
    );
    scratch.write(
        "traps.ll",
        "define i1 @poison(i1 %a, i1 %b) {\n %r = select i1 %a, i1 %b, i1 false\n ret i1 %r\n}
         define i1 @safe(i1 %a, i1 noundef %b) {\n %r = select i1 %a, i1 %b, i1 false\n ret i1 %r\n}
         define i8 @undef(i8 %x) {\n %r = mul i8 %x, 2\n ret i8 %r\n}
         define i8 @defined(i8 noundef %x) {\n %r = mul i8 %x, 2\n ret i8 %r\n}",
    );
    let output =
        scratch.streams("eqopt traps.ll -S --no-builtin-rules --rules eager.rules --strategy greedy").0;
    let operations = output.lines().filter_map(|line| line.strip_prefix("  %")?.split(' ').nth(2));
    assert_eq!(Vec::from_iter(operations), ["select", "and", "mul", "add"], "{output}");
    let options = "--function poison --no-builtin-rules --rules eager.rules --strategy greedy";
    assert_eq!(list(&scratch.json(0, &format!("eqopt explain traps.ll {options}"))["edits"]).len(), 0);
}
