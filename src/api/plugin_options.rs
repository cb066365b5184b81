//! Options as the plugin takes them, such as `effort=max;rules=my.rules`, and their way through a compiler.

use std::ffi::CStr;
use std::io;

use clap::Parser;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::arguments::EngineArgs;

pub const OPTIONS_VARIABLE: &str = "EQOPT_OPTIONS";

/// lld reads `-mllvm` before it loads a plugin, so the plugin cannot have an option of its own. This one of
/// LLVM's takes any list of names, and only the `internalize` pass, when named in a pipeline, looks them up.
pub const CARRIER: &CStr = c"internalize-public-api-list";
const PREFIX: &str = "eqopt-";
/// Leaves what no shell, Makefile or `-Wl,` gives a meaning to.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'=').remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(';').map(|word| word.trim().trim_start_matches('-')).filter(|word| !word.is_empty())
}

/// Reads pass parameters such as `effort=max;no-builtin-rules`. Of two values the later wins.
pub fn parse(text: &str) -> Result<EngineArgs, String> {
    #[derive(Parser)]
    #[command(no_binary_name = true, disable_help_flag = true, args_override_self = true)]
    struct Parameters {
        #[command(flatten)]
        engine: EngineArgs,
    }
    let parsed = Parameters::try_parse_from(words(text).map(|word| format!("--{word}")));
    parsed.map(|parameters| parameters.engine).map_err(|error| {
        let message = error.to_string();
        let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        format!("bad options `{}`: {cause}", text.trim_matches(';'))
    })
}

/// The same options for a compiler that runs in any folder.
pub fn with_absolute_paths(text: &str) -> io::Result<String> {
    let absolute = |word: &str| match word.split_once('=') {
        Some((name @ ("rules" | "weights" | "synthesis-cache"), path)) if !path.is_empty() => {
            Ok(format!("{name}={}", std::path::absolute(path)?.display()))
        }
        _ => Ok(word.to_owned()),
    };
    Ok(words(text).map(absolute).collect::<io::Result<Vec<String>>>()?.join(";"))
}

/// What to pass with `-mllvm`. Only caches look at the `digest`.
pub fn to_llvm_argument(options: &str, digest: u64) -> String {
    format!("-{}={PREFIX}{digest:016x}/{}", CARRIER.to_string_lossy(), utf8_percent_encode(options, ESCAPED))
}

/// The options in one of the `CARRIER`'s names, if it is ours.
pub fn from_carried_name(name: &str) -> Option<String> {
    let (_digest, options) = name.strip_prefix(PREFIX)?.split_once('/')?;
    Some(percent_decode_str(options).decode_utf8_lossy().into_owned())
}

/// Whether they say the same, whatever folder each was given in.
pub fn agree(given: &str, absolute: &str) -> bool {
    let (given, absolute): (Vec<&str>, Vec<&str>) = (words(given).collect(), words(absolute).collect());
    let same = |(given, absolute): (&&str, &&str)| match (given.split_once('='), absolute.split_once('=')) {
        (Some((name, path)), Some((other, full))) => {
            name == other && std::path::Path::new(full).ends_with(path.trim_start_matches("./"))
        }
        _ => given == absolute,
    };
    given.len() == absolute.len() && given.iter().zip(&absolute).all(same)
}
