use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::ir::{Int, Pred, Type};
use crate::llvm::parse_functions;

/// What is known about the returned value: its facts, and whether it is never poison and never undef.
fn returned(text: &str) -> (Facts, bool, bool) {
    let function = parse_functions(text).unwrap().remove(0);
    let (cfg, mut known) = (Cfg::new(&function), ValueFacts::new());
    let last = function.all_instructions().find(|&id| function[id].op == Op::Return).unwrap();
    let id = function[last].operands()[0];
    let facts = known.facts(&function, &cfg, id);
    (facts, known.is_never_poison(&function, &cfg, id), known.is_never_undef(&function, &cfg, id))
}

fn bounds(text: &str) -> (u128, u128) {
    let (facts, ..) = returned(text);
    (facts.umin, facts.umax)
}

#[test]
fn loop_facts_hold_on_every_turn() {
    let steps = [
        ("add", Op::Add),
        ("sub", Op::Sub),
        ("mul", Op::Mul),
        ("shl", Op::Shl),
        ("lshr", Op::LShr),
        ("ashr", Op::AShr),
        ("udiv", Op::UDiv),
        ("urem", Op::URem),
        ("and", Op::And),
        ("or", Op::Or),
        ("xor", Op::Xor),
    ];
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let fold = |op: Op, flags: Flags, width: u32, operands: [u128; 2]| {
        let [a, b] = operands.map(|value| Constant::from(Int::new(4, value)));
        Constant::fold(op, flags, Type::int(width), &[&a, &b])?.as_int()?.to_u128()
    };
    let mut informative = 0;
    for _ in 0..3000 {
        let &(name, op) = steps.choose(&mut random).unwrap();
        let flags: Flags = op.allowed_flags().iter().filter(|_| random.random()).collect();
        let spelled: Vec<&str> = flags.names().collect();
        let test =
            Op::Icmp(*[Pred::Ne, Pred::Ult, Pred::Ugt, Pred::Slt, Pred::Sge].choose(&mut random).unwrap());
        let [start, step, limit] = [(); 3].map(|()| random.random_range(0..16u128));
        let [starts, strides] = [start, step].map(|low| low..low + random.random_range(1..4));
        let tests_next: bool = random.random();
        let text = format!(
            "define i4 @f(i4 range(i4 {start}, {}) %start, i4 range(i4 {step}, {}) %step) {{
             entry: br label %loop
             loop:  %i = phi i4 [%start, %entry], [%next, %loop]
                    %next = {name} {} i4 %i, %step
                    %more = icmp {test} i4 {}, {limit}
                    br i1 %more, label %loop, label %out
             out:   ret i4 %i }}",
            starts.end % 16,
            strides.end % 16,
            spelled.join(" "),
            if tests_next { "%next" } else { "%i" },
        );
        let (facts, ..) = returned(&text);
        informative += u32::from(facts != Facts::unknown(4));
        for (start, step) in starts.flat_map(|start| strides.clone().map(move |step| (start % 16, step))) {
            let turn = |&i: &u128| {
                let next = fold(op, flags, 4, [i, step])?;
                (fold(test, Flags::empty(), 1, [if tests_next { next } else { i }, limit]) == Some(1))
                    .then_some(next)
            };
            assert!(
                std::iter::successors(Some(start), turn).take(17).all(|i| facts.may_be(i)),
                "{facts:?} for {text}"
            );
        }
    }
    assert!(informative > 2000, "{informative}");
}

#[test]
fn a_select_condition_bounds_only_an_arm_that_is_not_undef() {
    let clamp = |attribute: &str| {
        bounds(&format!(
            "define i8 @f(i8 {attribute} %x) {{ %c = icmp ult i8 %x, 16  %r = select i1 %c, i8 %x, i8 3  ret i8 %r }}"
        ))
    };
    assert_eq!((clamp("noundef"), clamp("")), ((0, 15), (0, 255)));
}

#[test]
fn a_phi_holds_what_its_edges_agree_on() {
    let joined = |default: &str| {
        bounds(&format!(
            "define i8 @f(i8 %x) {{
             entry: switch i8 %x, label {default} [i8 4, label %join  i8 9, label %low]
             low:   br label %join
             other: unreachable
             join:  %r = phi i8 [%x, %entry], [%x, %low] {}
                    ret i8 %r }}",
            if default == "%join" { ", [%x, %entry]" } else { "" }
        ))
    };
    assert_eq!((joined("%other"), joined("%join")), ((4, 9), (0, 255)));
}

#[test]
fn facts_pass_a_freeze_only_from_a_value_that_is_never_poison() {
    let frozen = |attribute: &str| {
        bounds(&format!(
            "define i8 @f(i8 {attribute} %x) {{ %m = and i8 %x, 15  %f = freeze i8 %m  ret i8 %f }}"
        ))
    };
    assert_eq!((frozen("noundef"), frozen("")), ((0, 15), (0, 255)));
}

#[test]
fn poison_and_undef_are_told_apart() {
    let hazards = |body: &str| {
        let (_, never_poison, never_undef) =
            returned(&format!("define i8 @f(i8 noundef %x) {{ {body}  ret i8 %r }}"));
        (never_poison, never_undef)
    };
    assert_eq!(hazards("%r = add nuw i8 %x, 1"), (false, true));
    assert_eq!(hazards("%h = lshr i8 %x, 1  %r = add nuw i8 %h, 1"), (true, true));
    assert_eq!(hazards("%r = shl i8 1, %x"), (false, true));
    assert_eq!(hazards("%r = xor i8 %x, undef"), (true, false));
}

#[test]
fn a_bitcast_follows_the_byte_order() {
    let packed = |layout: &str| {
        bounds(&format!(
            "target datalayout = \"{layout}\"
             define i16 @f(<2 x i8> %v) {{
               %i = insertelement <2 x i8> %v, i8 0, i64 1  %r = bitcast <2 x i8> %i to i16  ret i16 %r }}"
        ))
    };
    assert_eq!((packed("e"), packed("E")), ((0, 0xff), (0, 0xff00)));
}
