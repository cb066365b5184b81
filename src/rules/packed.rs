//! The built-in rules as `build.rs` leaves them: parsed, and each packed by itself.
//!
//! A compiler starts the plugin once for each file, and parsing the rules would take longer than
//! optimizing most files.

use serde::{Deserialize, Serialize};

use super::outline::Outline;
use super::rule::Rule;

#[derive(Serialize, Deserialize)]
pub struct Packed<'a> {
    pub outlines: Vec<Outline>,
    /// Each a `Rule`.
    #[serde(borrow)]
    pub rules: Vec<&'a [u8]>,
}

pub fn unpack(bytes: &[u8]) -> Rule {
    postcard::from_bytes(bytes).expect("build.rs packed a rule")
}
