//! Modules as people save them, and files given by mistake.

use rand::{Rng, SeedableRng};

use crate::support::{MODULE, Scratch, body, large_module};

const C_SOURCE: &str = "#include <stddef.h>\nint f(int *p, int x) { int y = x + 1; return p[0] * y; }\n";

#[test]
fn every_encoding_gives_the_same_result() {
    let scratch = Scratch::new();
    let clean = MODULE.replace("@first", "@\"größe 1\"") + "; é\n";
    scratch.write("in.ll", &clean);
    let expected = scratch.ok("eqopt in.ll -S");
    assert!(expected.contains(r#"@"gr\C3\B6\C3\9Fe 1""#));
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for saved in [
        windows.clone().into_bytes(),
        clean.replace("  ", "\t").trim_end().into(),
        [clean.as_bytes(), b"; Latin-1 \xe9"].concat(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
    ] {
        scratch.write("my files/é 1.ll", saved);
        assert_eq!(body(&scratch.ok("eqopt 'my files/é 1.ll' -S")), body(&expected));
    }
    assert!(!scratch.ok("eqopt in.ll -S --function 'größe 1'").contains("dead.first"));
}

#[test]
fn bytes_in_no_known_encoding_get_a_message() {
    let scratch = Scratch::new();
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        scratch.write("bare", MODULE.encode_utf16().flat_map(unit).collect::<Vec<u8>>());
        scratch.fails("eqopt bare -S", "UTF-16 without a byte order mark");
        scratch.fails("eqopt in.ll -S --rules bare", "UTF-16 without a byte order mark");
    }
    scratch.write("latin.ll", b"; \xe9\n@s = constant [2 x i8] c\";\xe9\"");
    scratch.fails("eqopt latin.ll -S", "not valid UTF-8 in line 2");
}

#[test]
fn a_split_lto_unit_is_named_as_several_modules() {
    let scratch = Scratch::new();
    scratch.write(
        "a.cpp",
        "struct A { virtual int f(); }; int A::f() { return 1; } int g(A *a) { return a->f(); }",
    );
    scratch
        .ok("clang-22 -O2 -c -flto=thin -fsplit-lto-unit -fwhole-program-vtables -fvisibility=hidden a.cpp");
    scratch.fails("eqopt a.o -S", "holds several modules");
    assert!(scratch.ok("llvm-modextract-22 -n 0 a.o -o - | eqopt -S").contains("define"));
}

#[test]
fn a_second_input_points_to_the_output_flag() {
    let scratch = Scratch::new();
    let output = scratch.run("cp in.ll b.ll; eqopt in.ll b.ll");
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("reads one module") && message.contains("-o b.ll"), "{message}");
    assert_eq!((output.status.code(), scratch.read("b.ll")), (Some(2), MODULE.into()));
}

#[test]
fn an_empty_file_is_an_empty_module() {
    assert!(Scratch::new().ok("eqopt /dev/null -S").starts_with("; ModuleID"));
}

#[test]
fn older_text_is_upgraded_or_its_version_named() {
    let scratch = Scratch::new();
    scratch.write(
        "old.ll",
        "define i8* @f(i32** %p) {\n%q = load i32*, i32** %p\n%r = bitcast i32* %q to i8*\nret i8* %r\n}",
    );
    assert!(scratch.ok("eqopt old.ll -S").contains("load ptr, ptr %p"));
    let removed = "@g = global i64 udiv (i64 ptrtoint (i64* @g to i64), i64 3)\n";
    for version in [14, 25] {
        scratch.write("other.ll", format!("{removed}!0 = !{{!\"clang version {version}.0.6\"}}"));
        scratch.fails("eqopt other.ll -S", &format!("this text is from LLVM {version}"));
    }
}

#[test]
fn text_from_compiler_explorer_is_read_with_a_warning() {
    let scratch = Scratch::new();
    scratch.write("f.c", C_SOURCE);
    scratch.ok("clang-22 -O1 -g -S -emit-llvm f.c -o - | grep -v '^!\\|^attributes' >pasted.ll");
    let (output, warning) = scratch.streams("eqopt pasted.ll -S | opt-22 -S");
    assert!(output.contains("mul nsw") && warning.contains("undefined metadata"), "{warning}");
}

#[test]
fn wrapped_bitcode_is_read() {
    let scratch = Scratch::new();
    scratch.ok("opt-22 -mtriple=arm64-apple-macosx in.ll -o apple.bc");
    assert!(scratch.read("apple.bc").starts_with(b"\xde\xc0\x17\x0b"));
    let output = scratch.ok("eqopt apple.bc | opt-22 -S");
    assert!(output.contains("@first") && !output.contains("dead"));
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let scratch = Scratch::new();
    scratch.write("f.c", C_SOURCE);
    scratch.ok("clang-22 -c f.c; llvm-ar-22 rc f.a f.o; gzip -k in.ll; head -c 100 /dev/zero >zeros; truncate -s 2G huge");
    for (input, cause) in [
        ("f.c", "f.c: this is source code"),
        ("- <f.c", "<stdin>: this is source code"),
        ("f.o", "f.o: this is an object file"),
        ("f.a", "f.a: this is an archive"),
        ("in.ll.gz", "a compressed file"),
        ("zeros", "a binary file"),
        ("huge", "larger than the limit"),
        ("absent.ll", "cannot read absent.ll: No such file"),
        (".", "cannot read .: Is a directory"),
    ] {
        scratch.fails(&format!("eqopt -S {input}"), cause);
    }
}

#[test]
fn optnone_functions_get_a_hint() {
    let scratch = Scratch::new();
    scratch.write("in.ll", MODULE.replace(") {", ") noinline optnone {"));
    let (output, hint) = scratch.streams("eqopt in.ll -S");
    assert!(output.contains("dead.first") && hint.contains("-disable-O0-optnone"));
}

#[test]
fn invalid_modules_are_refused_even_with_debug_information() {
    let scratch = Scratch::new();
    let invalid = "define i8 @f() {\n%a = add i8 %b, 1\n%b = add i8 %a, 1\nret i8 %a\n}\n";
    let flags = "!llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}";
    for text in [invalid.to_owned(), format!("{invalid}{flags}")] {
        scratch.write("bad.ll", text);
        scratch.fails("eqopt bad.ll -S", "bad.ll: invalid module: Instruction does not dominate");
    }
}

#[test]
fn deep_nesting_gets_a_message() {
    let scratch = Scratch::new();
    scratch.write("deep.ll", format!("@g = external global {}", "{".repeat(1_000_000)));
    scratch.fails("ulimit -s 2048; eqopt deep.ll -S", "nested too deeply");
}

#[test]
fn damaged_bitcode_is_read_or_refused() {
    let scratch = Scratch::new();
    scratch.ok("opt-22 in.ll -o in.bc");
    scratch.fails("head -c 600 in.bc | eqopt -S", "truncated, damaged, or from an LLVM newer than 22");
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for _ in 0..30 {
        let mut bytes = scratch.read("in.bc");
        let position = random.random_range(4..bytes.len());
        bytes[position] = random.random();
        scratch.write("damaged.bc", bytes);
        let output = scratch.run("ulimit -v 4000000; eqopt damaged.bc -S --no-builtin-rules");
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() || error.contains("eqopt: error: damaged.bc"),
            "byte {position}: {error}"
        );
    }
}

#[test]
fn bitcode_gives_the_result_of_its_text() {
    let scratch = Scratch::new();
    let addressed = "@target = global ptr blockaddress(@jump, %there)\n\
        define void @jump(ptr %p) {\nindirectbr ptr %p, [label %there]\nthere:\nret void\n}\n";
    let skipped = MODULE.replace("@first", "@kept").replacen(") {", ") noinline optnone {", 1);
    scratch.write("in.ll", skipped + addressed + &large_module(40));
    scratch.write("f.c", C_SOURCE);
    scratch.ok("clang-22 -O1 -g -S -emit-llvm f.c -o debug.ll");
    for (name, options) in [("in", "-j1"), ("in", "-j3"), ("in", "--function f7"), ("debug", "")] {
        let expected = scratch.ok(&format!("eqopt {name}.ll -S {options}"));
        let output = scratch.ok(&format!("llvm-as-22 {name}.ll; eqopt {name}.bc -S {options}"));
        assert_eq!(body(&output), body(&expected), "{name} {options}");
    }
}

#[test]
fn an_invalid_function_late_in_bitcode_is_refused() {
    let scratch = Scratch::new();
    scratch.write(
        "bad.ll",
        large_module(40) + "define i8 @bad() {\n%a = add i8 %b, 1\n%b = add i8 %a, 1\nret i8 %a\n}",
    );
    scratch.ok("llvm-as-22 --disable-verify bad.ll");
    for options in ["-j1", "-j3", "--function f1"] {
        scratch.fails(
            &format!("eqopt bad.bc -o out.bc {options}"),
            "bad.bc: invalid module: Instruction does not dominate",
        );
    }
    assert!(!scratch.path("out.bc").exists());
}
