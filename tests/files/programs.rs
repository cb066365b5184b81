//! Programs that must print the same after eqopt, though LLVM's rules would let it break them.

use eqopt::Module;

use super::{OPTIMIZER, optimize, pipe, piped};

#[test]
fn a_generator_that_always_overflows_prints_the_same_and_gets_a_remark() {
    let arguments = ["-xc", "-", "-O2", "-g", "-S", "-emit-llvm", "-o-"];
    let text = piped("clang-22", &arguments, include_str!("programs/always-overflows.c"));
    let mut module = Module::parse(text.as_bytes(), "test").unwrap();
    let report = OPTIMIZER.optimize(&mut module).unwrap();
    assert_eq!(piped("lli-22", &[], &module.to_text()), piped("lli-22", &[], &text));
    let is_about_the_product = |remark: &String| remark.starts_with("<stdin>:5:") && remark.contains("@main");
    assert!(report.remarks().iter().any(is_about_the_product), "{:?}", report.remarks());
}

#[test]
fn generators_that_overflow_for_nearly_every_state_print_the_same() {
    for (factor, offset) in [("1103515245", "12345"), ("48271", "-2000000001"), ("3", "2000000000")] {
        let source = include_str!("programs/always-overflows.c")
            .replace("22695477", factor)
            .replace("1442695041", offset);
        let text = piped("clang-22", &["-xc", "-", "-O2", "-S", "-emit-llvm", "-o-"], &source);
        assert_eq!(piped("lli-22", &[], &optimize(&text)), piped("lli-22", &[], &text), "{factor}");
    }
}

#[test]
fn a_hoisted_pointer_is_not_read_where_it_may_be_null() {
    let text = piped("opt-22", &["-O2", "-S"], &optimize(include_str!("programs/hoisted-metadata.ll")));
    assert!(!text.contains("!dereferenceable"), "{text}");
    assert_eq!(pipe("lli-22", &["-O0"], &text).status.code(), Some(7));
}
