//! Each stage of a run. `EQOPT_BENCH_MODULE` names a module to use instead of the test files' cases.

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use eqopt::{Effort, Module, Optimizer, Options};

type Change = fn(&mut Options);

fn input() -> Vec<u8> {
    match std::env::var_os("EQOPT_BENCH_MODULE") {
        Some(path) => std::fs::read(path).expect("EQOPT_BENCH_MODULE is readable"),
        None => include_bytes!("../tests/files/cases/core/implied.ll").into(),
    }
}

fn optimizer(change: Change) -> Optimizer {
    let mut options = Options::default();
    change(&mut options);
    Optimizer::new(options).expect("the built-in rules load")
}

fn stages(criterion: &mut Criterion) {
    let input = input();
    let parse = || Module::parse(&input, "input").expect("the module is valid");
    criterion.bench_function("load rules", |bencher| bencher.iter(|| optimizer(|_| {})));
    criterion.bench_function("parse", |bencher| bencher.iter(parse));
    let configurations: [(&str, Change); 5] = [
        ("read functions and lower regions", |options| {
            (options.no_builtin_rules, options.rewrite_limit) = (true, Some(0))
        }),
        ("facts and steps without rules", |options| options.no_builtin_rules = true),
        ("optimize fast", |options| options.effort = Effort::Fast),
        ("optimize default", |_| {}),
        ("optimize max", |options| options.effort = Effort::Max),
    ];
    for (name, change) in configurations {
        // A fresh optimizer each time, or its memo table would answer every region.
        let run =
            |(optimizer, module): &mut (Optimizer, Module)| optimizer.optimize(module).expect("it optimizes");
        criterion.bench_function(name, |bencher| {
            bencher.iter_batched_ref(|| (optimizer(change), parse()), run, BatchSize::PerIteration)
        });
    }
    let module = parse();
    criterion.bench_function("write bitcode", |bencher| bencher.iter(|| module.to_bitcode()));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = stages
}
criterion_main!(benches);
