//! Modules as people save them, and files that are no modules at all.

use std::borrow::Cow;

use crate::encoding;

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
pub fn prepare(bytes: &[u8]) -> Result<Cow<'_, [u8]>, &'static str> {
    if is_bitcode(bytes) {
        return Ok(bytes.into());
    }
    if let Some((_, what)) = FOREIGN_MAGIC.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(what);
    }
    let text = encoding::to_utf8(bytes);
    if text.contains(&0) { Err("a binary file, not LLVM IR") } else { Ok(text) }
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
