//! Text in the encodings that editors and shells save.

use std::borrow::Cow;

/// Drops a byte order mark and converts UTF-16. Other bytes stay as they are, valid or not.
pub fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => u16::from_be_bytes,
        _ => return bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).into(),
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(units.strip_prefix(&[0xfeff]).unwrap_or(&units)).into_bytes().into()
}
