//! `eqopt flags`: what to pass to a compiler so that it runs the plugin.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use super::options::{PLUGIN_OPTIONS_VARIABLE, parse_plugin_options};
use super::plugin_file;

/// Print the flags that make a compiler run eqopt as a pass
#[derive(clap::Args)]
pub struct Args {
    tool: Tool,
    /// The plugin to name [default: the one beside this program, or else one built on first use]
    #[arg(long, value_name = "FILE")]
    plugin: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Tool {
    /// For CFLAGS and CXXFLAGS
    Clang,
    /// For LDFLAGS, when clang links with full or thin LTO
    Lld,
    /// For RUSTFLAGS
    Cargo,
}

/// Stands for everything that decides the plugin's output.
fn fingerprint(plugin: &Path) -> Result<u64, Box<dyn Error>> {
    let options = env::var(PLUGIN_OPTIONS_VARIABLE).unwrap_or_default();
    let mut hasher = DefaultHasher::new();
    options.hash(&mut hasher);
    let mut files = vec![plugin.to_owned()];
    for path in parse_plugin_options(&options)?.options().rules {
        match path.read_dir() {
            Ok(entries) => {
                files.extend(entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()))
            }
            Err(_) => files.push(path),
        }
    }
    files.sort();
    for file in files {
        fs::read(&file)
            .map_err(|error| format!("cannot read {}: {error}", file.display()))?
            .hash(&mut hasher);
    }
    Ok(hasher.finish())
}

fn linker_flags(plugin: &str) -> Result<[String; 3], Box<dyn Error>> {
    // The ThinLTO cache ignores plugins, but its key has every `-mllvm` option. No standard pass reads this one.
    let cache_key = format!("-Wl,-mllvm,-rng-seed={}", fingerprint(Path::new(plugin))?);
    Ok(["-fuse-ld=lld-22".to_owned(), format!("-Wl,--load-pass-plugin={plugin}"), cache_key])
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let path = args.plugin.map_or_else(plugin_file::find_or_build, Ok)?;
    let path = path.canonicalize().map_err(|error| format!("cannot find {}: {error}", path.display()))?;
    let splits = |character: char| character.is_whitespace() || character == ',';
    let plugin = path.to_str().filter(|path| !path.contains(splits)).ok_or_else(|| {
        format!("build tools would split the path `{}`; copy that file to a path without spaces or commas, and name it with --plugin", path.display())
    })?;
    let flags = match args.tool {
        Tool::Clang => format!("-fpass-plugin={plugin}"),
        Tool::Lld => linker_flags(plugin)?.join(" "),
        Tool::Cargo => format!(
            "-Clinker-plugin-lto -Clinker=clang-22 -Clink-arg={}",
            linker_flags(plugin)?.join(" -Clink-arg=")
        ),
    };
    writeln!(io::stdout(), "{flags}")?;
    Ok(ExitCode::SUCCESS)
}
