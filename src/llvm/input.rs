//! Modules as people save them, and files that are no modules at all.

use std::borrow::Cow;

/// Plain bitcode, and Apple's wrapper around it.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

const OBJECT_FILE: &str = "an object file or a program, not LLVM IR; compile with `clang -c -emit-llvm`";
const COMPRESSED: &str = "a compressed file, not LLVM IR; unpack it first";
const FOREIGN_MAGIC: [(&[u8], &str); 13] = [
    (b"\x7fELF", OBJECT_FILE),
    (b"\xcf\xfa\xed\xfe", OBJECT_FILE),
    (b"\xce\xfa\xed\xfe", OBJECT_FILE),
    (b"\xca\xfe\xba\xbe", OBJECT_FILE),
    (b"\x64\x86", OBJECT_FILE),
    (b"MZ\x90", OBJECT_FILE),
    (b"\0asm", OBJECT_FILE),
    (b"!<arch>\n", "an archive, not one module; unpack it with `llvm-ar x`"),
    (b"\x1f\x8b", COMPRESSED),
    (b"\x28\xb5\x2f\xfd", COMPRESSED),
    (b"\xfd7zXZ", COMPRESSED),
    (b"PK\x03\x04", COMPRESSED),
    (b"\xff\xfe\0\0", "UTF-32 text; save it as UTF-8"),
];

const SOURCE_EXTENSIONS: [&str; 8] = [".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".m", ".rs"];
const SOURCE_OPENINGS: [&str; 7] = ["#include", "#define", "//", "int ", "void ", "static ", "fn "];

/// LLVM quotes the offending line or instructions, which can be of any size.
const MAX_MESSAGE_LINES: usize = 6;
const MAX_LINE_CHARACTERS: usize = 300;

pub fn is_bitcode(bytes: &[u8]) -> bool {
    BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic))
}

/// The bytes as LLVM wants them, or what the file is instead.
pub fn prepare(bytes: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    if is_bitcode(bytes) {
        return Ok(bytes.into());
    }
    if let Some(&(_, what)) = FOREIGN_MAGIC.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(what.to_owned());
    }
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(
            "a binary file, not LLVM IR, or UTF-16 without a byte order mark; save text as UTF-8".into()
        );
    }
    // A stray byte in a comment is harmless. In a string constant it would change the program.
    let is_damaged = |line: &str| without_comment(line).contains(char::REPLACEMENT_CHARACTER);
    if is_malformed && let Some(index) = text.lines().position(is_damaged) {
        return Err(format!("not valid {} in line {}; save it as UTF-8", encoding.name(), index + 1));
    }
    Ok(match text {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    })
}

fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    let starts_comment = |character: char| {
        is_quoted ^= character == '"';
        character == ';' && !is_quoted
    };
    line.split(starts_comment).next().unwrap_or(line)
}

/// Blanks the debug records, which LLVM cannot read without their metadata. Line numbers stay.
pub fn without_debug_records(text: &[u8]) -> Vec<u8> {
    let is_record = |line: &[u8]| line.trim_ascii_start().starts_with(b"#dbg_");
    let lines = text.split(|&byte| byte == b'\n').map(|line| if is_record(line) { &[] } else { line });
    lines.collect::<Vec<_>>().join(&b'\n')
}

pub fn shorten(message: &str) -> String {
    let fits = |line: &&str| line.chars().count() <= MAX_LINE_CHARACTERS;
    let mut lines = message.lines().take(MAX_MESSAGE_LINES);
    let first = lines.next().unwrap_or_default();
    std::iter::once(first).chain(lines.take_while(fits)).collect::<Vec<_>>().join("\n")
}

/// LLVM's complaint about `bytes`, with the likely cause.
pub fn explain(error: &str, bytes: &[u8], name: &str) -> String {
    let error = shorten(error);
    if is_bitcode(bytes) && error.contains("Expected a single module") {
        return format!(
            "{name}: this file holds several modules, as `-fsplit-lto-unit` writes it, and eqopt reads one. \
             Use the plugin, or take one out with `llvm-modextract -n 0`"
        );
    }
    if is_bitcode(bytes) {
        return format!("{error}\nnote: the bitcode is truncated, damaged, or from an LLVM newer than 22");
    }
    let text = String::from_utf8_lossy(bytes);
    if SOURCE_EXTENSIONS.iter().any(|extension| name.ends_with(extension))
        || SOURCE_OPENINGS.iter().any(|opening| text.trim_start().starts_with(opening))
    {
        return format!(
            "{name}: this is source code, not LLVM IR; compile it with `clang -O2 -c -emit-llvm` or `rustc --emit=llvm-bc`"
        );
    }
    let clang_version =
        text.split_once("clang version ").and_then(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok());
    match clang_version {
        Some(old) if old < 22 => format!(
            "{error}\nnote: this text is from LLVM {old}; eqopt reads it as bitcode, from that LLVM's `llvm-as`"
        ),
        Some(new) if new > 22 => {
            format!("{error}\nnote: this text is from LLVM {new}, and eqopt reads LLVM 22 or older")
        }
        _ => error,
    }
}
