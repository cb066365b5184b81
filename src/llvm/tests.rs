//! What the reader shows, and how each kind of edit comes out.

use super::{Module, check, parse_functions};
use crate::ir::{BlockId, Constant, Flags, Function, Int, Lane, Location, Op, Role, Scalar, Type, ValueId};

const I32: Type = Type::int(32);
const I64: Type = Type::int(64);
const NONE: Flags = Flags::empty();

fn named<const N: usize>(function: &Function, names: [&str; N]) -> [ValueId; N] {
    names.map(|name| *function.value_names.iter().find(|(_, each)| *each == name).expect(name).0)
}

fn int(function: &mut Function, ty: Type, value: i128) -> ValueId {
    function.constant(ty, Int::signed(ty.width(), value))
}

fn read(text: &str) -> Function {
    parse_functions(text).unwrap().remove(0)
}

/// The text of the module after `edit` of its first function, on one line.
fn edited(text: &str, edit: impl FnOnce(&mut Function)) -> String {
    let mut module = Module::parse(text.as_bytes(), "test").unwrap();
    let mut functions = module.functions();
    let (mut function, origin) = functions.read(functions.definitions()[0]);
    origin.name_values(&mut function);
    edit(&mut function);
    check(&function).unwrap();
    functions.write(origin, &function);
    module.verify().unwrap();
    module.to_text().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in: {text}");
    }
}

#[test]
fn every_operation_is_written_as_it_is_read() {
    for op in Op::integral() {
        let (name, flags) = (op.to_string(), op.allowed_flags() - Flags::FAST_MATH);
        let op = if let Op::Overflows(checked) = op { Op::WithOverflow(checked) } else { op };
        let text = edited("define void @f(<2 x i32> %x, <2 x i1> %c, <2 x ptr> %p) { ret void }", |f| {
            let [x, c, p] = named(f, ["x", "c", "p"]);
            let (ty, pointers) = (f[x].ty, f[p].ty);
            let (ty, operands) = match op {
                Op::Icmp(_) => (ty.with_width(1), vec![x, x]),
                Op::Select => (ty, vec![c, x, x]),
                Op::Trunc => (ty.with_width(8), vec![x]),
                Op::ZExt | Op::SExt => (ty.with_width(200), vec![x]),
                Op::PtrToInt => (ty, vec![p]),
                Op::IntToPtr => (pointers, vec![x]),
                Op::Gep => (pointers, vec![p, x, int(f, ty.with_width(64), 12)]),
                Op::WithOverflow(_) => (Type { scalar: Scalar::Checked(32), ..ty }, vec![x, x]),
                _ => (ty, vec![x; op.arity()]),
            };
            f.insert_before(f.terminator(BlockId(0)), op, ty, flags, &operands);
        });
        let again = read(text.split_once("\"test\"").unwrap().1);
        let value = &again[again.first(BlockId(0))];
        assert_eq!((value.op, value.flags), (op, flags), "{name}");
    }
}

#[test]
fn geps_are_read_step_by_step() {
    let f = read(
        "target datalayout = \"e-i64:64-ni:1\"
        define void @f(ptr %p, i32 %i, <2 x i64> %v, ptr addrspace(1) %q) {
          %steps = getelementptr inbounds {i8, [5 x i32]}, ptr %p, i64 0, i32 1, i32 %i
          %back = getelementptr i16, ptr %p, i8 -3
          %mixed = getelementptr i8, ptr %p, <2 x i64> %v
          %empty = getelementptr {}, ptr %p, i32 %i
          %scalable = getelementptr <vscale x 2 x i8>, ptr %p, i64 1
          %managed = getelementptr i8, ptr addrspace(1) %q, i64 1
          ret void
        }",
    );
    let [steps, back] = named(&f, ["steps", "back"]).map(|id| f.instruction_text(id));
    assert_eq!(steps, "%steps = gep inbounds nsw ptr %p, i64 4, i64 1, i32 %i, i64 4");
    assert_eq!(back, "%back = getelementptr [2 x i8], ptr %p, i64 -3");
    assert_eq!(named(&f, ["mixed", "empty", "scalable", "managed"]).map(|id| f[id].op), [Op::Opaque; 4]);
}

#[test]
fn an_edited_gep_keeps_its_type_where_it_can() {
    let text = "define void @f(ptr %p, ptr %q, i64 %i, i64 %j) {
          %a = getelementptr {i32, [5 x i32]}, ptr %p, i64 0, i32 1, i64 %i
          %b = getelementptr nuw {i32, i32}, ptr %p, i64 0, i32 1
          %c = getelementptr i8, ptr %p, i64 %i
          store ptr %b, ptr %c
          ret void
        }";
    let text = edited(text, |f| {
        let [a, b, c, q, j] = named(f, ["a", "b", "c", "q", "j"]);
        let [twenty, backwards] = [20, -4].map(|value| int(f, I64, value));
        f.set_operand(a, 0, q);
        f.set_operand(a, 3, j);
        f.set_operand(b, 1, twenty);
        f.set_operand(c, 2, backwards);
    });
    assert_has(
        &text,
        &[
            "%a = getelementptr { i32, [5 x i32] }, ptr %q, i64 0, i32 1, i64 %j",
            "%b = getelementptr nuw i8, ptr %p, i64 20",
            "%1 = mul i64 %i, -4 %c = getelementptr i8, ptr %p, i64 %1 store ptr %b, ptr %c",
        ],
    );
}

#[test]
fn promises_are_read() {
    let f = read(
        "@strong = global i32 0, align 16
        @weak = extern_weak global i8
        declare i8 @g(i8, i8 noundef)
        define noundef i8 @f(i8 range(i8 250, 3) %x, ptr dereferenceable(4) align 4 %p) {
          %loaded = load i8, ptr %p, !range !{i8 1, i8 5}, !noundef !{}
          %called = call i8 @g(i8 %x, i8 %loaded)
          %same = icmp eq ptr @strong, @weak
          ret i8 %called
        }",
    );
    let [x, p, loaded, called, strong, weak] = named(&f, ["x", "p", "loaded", "called", "strong", "weak"]);
    let promise = |id: ValueId| {
        let attributes = &f[id].attributes;
        (
            attributes.noundef,
            attributes.range.as_ref().map(|range| format!("{}..{}", range.0, range.1)),
            attributes.align_log2,
        )
    };
    let range = |text: &str| Some(text.to_owned());
    assert_eq!(promise(x), (false, range("-6..2"), 0));
    assert_eq!(promise(p), (true, range("1..-1"), 2));
    assert_eq!(promise(loaded), (true, range("1..4"), 0));
    assert_eq!((promise(strong), promise(weak).1), ((true, range("1..-1"), 4), None));
    assert_eq!(
        [loaded, called, f.terminator(BlockId(0))].map(|id| f[id].attributes.noundef_operands),
        [1, 2, 1]
    );
    assert_eq!([loaded, called].map(|id| f[id].attributes.may_not_return), [false, true]);
}

#[test]
fn dropping_annotated_drops_every_annotation() {
    let text = "define void @f(i32 %x, i1 %c, float %y) {
          %a = call range(i32 0, 9) i32 @llvm.ctlz.i32(i32 noundef %x, i1 true), !range !{i32 0, i32 9}
          %s = select reassoc i1 %c, float %y, float 1.0
          ret void
        }";
    let text = edited(text, |f| {
        for id in named(f, ["a", "s"]) {
            assert!(f[id].flags.contains(Flags::ANNOTATED));
            f.set_flags(id, NONE);
        }
    });
    assert_has(&text, &["%a = call i32 @llvm.ctlz.i32(i32 %x, i1 false) %s = select i1 %c"]);
}

#[test]
fn constants_of_any_width_go_both_ways() {
    let text = "define <3 x i200> @f(<3 x i200> %x) {
          %y = add <3 x i200> %x, <i200 -340282366920938463463374607431768211457, i200 poison, i200 undef>
          %z = shufflevector <3 x i200> %y, <3 x i200> zeroinitializer, <3 x i32> <i32 0, i32 1, i32 2>
          ret <3 x i200> %z
        }";
    let text = edited(text, |f| {
        let [y, z] = named(f, ["y", "z"]);
        let negated = f[f[y].operands()[1]].constant().unwrap().map(Int::neg);
        let negated = f.constant(f[y].ty, negated);
        f.set_operand(y, 1, negated);
        let lanes = [Lane::Int(Int::new(32, 5)), Lane::Poison, Lane::Int(Int::zero(32))];
        let mask = f.constant(I32.with_lanes(3), Constant::from_lanes(lanes));
        f.set_operand(z, 2, mask);
    });
    assert_has(
        &text,
        &[
            "<i200 340282366920938463463374607431768211457, i200 poison, i200 undef>",
            "<i32 5, i32 poison, i32 0> ret <3 x i200> %z",
        ],
    );
}

const LOOP: &str = "define i32 @f(i32 %x, i8 %k) {
    entry:
      %wide = zext i8 %k to i32
      switch i32 %wide, label %exit [i32 1, label %loop  i32 2, label %loop]
    loop:
      %i = phi i32 [%next, %loop], [0, %entry], [0, %entry]
      %next = add i32 %i, 1
      %done = icmp eq i32 %next, %x
      br i1 %done, label %exit, label %loop, !prof !{!\"branch_weights\", i32 1, i32 9}
    exit:
      ret i32 0
    }";

#[test]
fn terminators_and_phis_are_edited() {
    let text = edited(LOOP, |f| {
        let [x, k, wide, i, next, done] = named(f, ["x", "k", "wide", "i", "next", "done"]);
        let cases = [7, 8].map(|case| int(f, Type::int(8), case));
        f.set_operands(f.terminator(BlockId(0)), &[k, cases[0], cases[1]]);
        f.erase_if_dead(wide);

        f.swap_successors(BlockId(1));
        let doubled = f.insert_before(done, Op::Add, I32, NONE, &[next, next]);
        f.insert_before(i, Op::Phi, I32, NONE, &[x, x, doubled]);
        f.set_operands(i, &[x, x, next]);
    });
    assert_has(
        &text,
        &[
            "entry: switch i8 %k, label %exit [ i8 7, label %loop i8 8, label %loop ]",
            "%0 = phi i32 [ %x, %entry ], [ %x, %entry ], [ %1, %loop ] %i = phi i32 [ %next, %loop ], [ %x, %entry ], [ %x",
            "%1 = add i32 %next, %next %done = icmp eq",
            "br i1 %done, label %loop, label %exit",
            "i32 9, i32 1}",
        ],
    );
}

#[test]
fn bad_edits_are_caught_before_the_write() {
    let fault = |edit: fn(&mut Function, [ValueId; 5])| {
        let mut f = read(LOOP);
        let values = named(&f, ["x", "k", "i", "next", "done"]);
        edit(&mut f, values);
        check(&f).unwrap_err()
    };
    assert_has(&fault(|f, [_, k, _, next, _]| f.set_operand(next, 1, k)), &["wrong kind"]);
    assert_has(&fault(|f, [.., next, _]| f.set_flags(next, Flags::EXACT)), &["wrong kind"]);
    assert_has(&fault(|f, [.., next, done]| f.move_before(done, next)), &["does not reach"]);
    assert_has(&fault(|f, [.., next, _]| f.erase(next)), &["does not reach"]);
    assert_has(&fault(|f, [x, _, i, ..]| f.set_operand(i, 0, x)), &["does not reach"]);
    assert_has(&fault(|f, [x, _, i, ..]| _ = f.insert_before(i, Op::Freeze, I32, NONE, &[x])), &["too late"]);
}

#[test]
fn names_locations_and_debug_records_follow() {
    let text = "define i32 @f(i32 %x) !dbg !3 {
          %dead = add i32 %x, 5
            #dbg_value(i32 %dead, !4, !DIExpression(), !5)
          %moved = xor i32 %x, 1
          %old = mul i32 %x, 2, !dbg !5
            #dbg_value(i32 %old, !4, !DIExpression(), !5)
          %sum = add i32 %old, %moved
          ret i32 %sum
        }
        !llvm.dbg.cu = !{!1}
        !llvm.module.flags = !{!0}
        !0 = !{i32 2, !\"Debug Info Version\", i32 3}
        !1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2)
        !2 = !DIFile(filename: \"f.c\", directory: \"\")
        !3 = distinct !DISubprogram(name: \"f\", unit: !1, spFlags: DISPFlagDefinition, type: !DISubroutineType(types: !{}))
        !4 = !DILocalVariable(name: \"v\", scope: !3)
        !5 = !DILocation(line: 7, scope: !3)";
    let text = edited(text, |f| {
        let [x, dead, moved, old, sum] = named(f, ["x", "dead", "moved", "old", "sum"]);
        f.erase(dead);
        let one = int(f, I32, 1);
        let passing = f.insert_before(old, Op::Add, I32, NONE, &[x, x]);
        f.replace(old, passing);
        let shift = f.insert_before(passing, Op::Shl, I32, NONE, &[x, one]);
        f.replace(passing, shift);
        f.update_notes(shift, |notes| notes.location = Location::Of(old));
        f.move_before(moved, sum);
    });
    assert_has(&text, &["%old = shl i32 %x, 1, !dbg", "#dbg_value(i32 %old,", "DW_OP_plus_uconst, 5"]);
    assert!(text.find("%old =") < text.find("%moved ="));
}

#[test]
fn what_llvm_pins_is_not_disturbed() {
    let text = "define ptr @f(ptr %p) {
          %slot = alloca i8
          call void @llvm.lifetime.start.p0(ptr %slot)
          %result = musttail call ptr @f(ptr %p)
          %cast = bitcast ptr %result to ptr
          ret ptr %cast
        }";
    let text = edited(text, |f| {
        let [p, slot, result, cast] = named(f, ["p", "slot", "result", "cast"]);
        assert_eq!(f[cast].op, Op::Opaque);
        let null = int(f, f[p].ty, 0);
        [p, slot, result].into_iter().for_each(|id| f.replace(id, null));
    });
    assert_has(&text, &["(ptr %slot) %result = musttail call ptr @f(ptr null) %cast = bitcast ptr %result"]);
}

#[test]
fn descriptions_do_not_depend_on_the_module() {
    let describe = |before: &str, call: &str| {
        let text = format!("{before}\ndeclare void @g(i1)\ndefine void @f(i1 %c) {{ {call}\nret void }}");
        let described = Module::parse(text.as_bytes(), "test").unwrap().read_described().0.remove(0);
        described.descriptions[described.function.first(BlockId(0))].clone()
    };
    let plain = describe("", "call void @g(i1 %c) nounwind, !note !{}");
    let other = "declare void @other() cold\n!other = !{!0}\n!0 = !{i8 0}";
    assert_eq!(plain, describe(other, "call void @g(i1 true) nounwind, !note !{}"));
    assert_ne!(plain, describe("", "call void @g(i1 %c), !note !{}"));
    assert_ne!(plain, describe("", "call void @f(i1 %c) nounwind, !note !{}"));
    assert_eq!(describe("", "%slot = alloca i8, align 4").text, "alloca i8, i32 undef, align 4");
}

#[test]
fn the_shim_and_rust_agree_on_each_role() {
    let function = read(
        "target triple = \"x86_64-unknown-linux-gnu\"
        declare void @unknown()
        declare i32 @memcmp(ptr, ptr, i64)
        define void @f(ptr %p, fp128 %x) {
          fence seq_cst
          call void @unknown()
          %quotient = fdiv fp128 %x, %x
          %sum = fadd fp128 %x, %x
          %loaded = load i8, ptr %p
          store i8 0, ptr %p
          call void @llvm.memset(ptr %p, i8 0, i64 4, i1 false)
          call void @llvm.memmove(ptr %p, ptr %p, i64 4, i1 false)
          %order = call i32 @memcmp(ptr %p, ptr %p, i64 4)
          %slot = alloca i8
          call void @llvm.lifetime.start(ptr %slot)
          unreachable
        }",
    );
    let roles: Vec<Role> = function.all_instructions().map(|id| function[id].attributes.role).collect();
    use Role::*;
    let arithmetic = [Fixed, Call, Arithmetic, CommutativeArithmetic];
    assert_eq!(
        roles,
        [&arithmetic[..], &[Load, Store, Fill, Copy, Compare, Slot, Lifetime, Unreachable]].concat()
    );
}
