use super::with_functions;

/// Runs each `sh` block. Every line of a `text` block must be part of what the block before it printed.
fn run_page(page: &str) {
    let (scratch, mut printed, mut checked) = (with_functions(), String::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(script) = block.strip_prefix("sh\n") {
            let (out, error) = scratch.streams(script);
            printed = out + &error;
        } else if let Some(expected) = block.strip_prefix("text\n") {
            expected
                .lines()
                .for_each(|line| assert!(printed.contains(line), "`{line}` is not in:\n{printed}"));
            checked += 1;
        }
    }
    assert!(checked >= 5);
}

#[test]
fn the_tutorial_runs_and_prints_what_it_says() {
    run_page(include_str!("../../../docs/tutorial.md"));
}

#[test]
fn the_example_of_opposite_rules_runs_and_prints_what_it_says() {
    run_page(include_str!("../../../docs/opposite-rules.md"));
}
