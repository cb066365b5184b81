//! `eqopt flags`: what to pass to a compiler so that it runs the plugin.
//!
//! Compiler caches key on the command line, and know nothing of plugins or of our variable. So the flags
//! carry the options, and a digest of the plugin and of the rule files.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use xxhash_rust::xxh3::Xxh3;

use super::plugin_file;
use crate::api::plugin_options::{self, OPTIONS_VARIABLE};
use crate::rules::rule_files;

/// Print the flags that make a compiler run eqopt as a pass
#[derive(clap::Args)]
pub struct Args {
    tool: Tool,
    /// The plugin's options, such as 'effort=max;rules=my.rules' [default: those in EQOPT_OPTIONS]
    #[arg(long)]
    options: Option<String>,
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
    /// The same, as a section of .cargo/config.toml
    CargoConfig,
}

fn digest(files: impl IntoIterator<Item = PathBuf>) -> Result<u64, String> {
    let mut hasher = Xxh3::new();
    for file in files {
        let bytes = fs::read(&file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
        hasher.update(&[file.as_os_str().as_encoded_bytes(), &bytes.len().to_le_bytes()].concat());
        hasher.update(&bytes);
    }
    Ok(hasher.digest())
}

/// `None` if a shell or a build tool would split it.
fn as_word(path: &Path) -> Option<&str> {
    path.to_str()
        .filter(|path| !path.contains(|character: char| character.is_whitespace() || character == ','))
}

/// ccache looks at the files that `-fplugin` and `-specs` name, and clang makes nothing of either here. So an
/// upgrade or an edit is noticed even by a build that keeps its old flags.
fn ccache_flags<'a>(plugin: &str, rule_paths: impl Iterator<Item = &'a PathBuf>) -> Result<String, String> {
    let specs = |path: &PathBuf| {
        as_word(path).map(|path| format!(" -specs={path}")).ok_or_else(|| {
            format!(
                "build tools would split the path `{}`; move it to a path without spaces or commas",
                path.display()
            )
        })
    };
    Ok(format!("-fplugin={plugin}{}", rule_paths.map(specs).collect::<Result<String, String>>()?))
}

pub fn run(args: Args) -> Result<ExitCode, Box<dyn Error>> {
    let options = args
        .options
        .unwrap_or_else(|| env::var_os(OPTIONS_VARIABLE).unwrap_or_default().display().to_string());
    let options = plugin_options::with_absolute_paths(&options)?;
    let crate::api::Options { rules: mut named, weights, .. } = plugin_options::parse(&options)?.options();
    named.extend(weights);
    let rules = named.iter().map(|path| rule_files(path)).collect::<Result<Vec<_>, _>>()?.concat();

    let path = args.plugin.map_or_else(plugin_file::find_or_build, Ok)?;
    let path = path.canonicalize().map_err(|error| format!("cannot find {}: {error}", path.display()))?;
    let plugin = as_word(&path).ok_or_else(|| {
        format!("build tools would split the path `{}`; copy that file to a path without spaces or commas, and name it with --plugin", path.display())
    })?;
    let argument = plugin_options::to_llvm_argument(&options, digest(rules.iter().chain([&path]).cloned())?);
    let linker_flags = [
        "-fuse-ld=lld-22".to_owned(),
        format!("-Wl,--load-pass-plugin={plugin}"),
        format!("-Wl,-mllvm,{argument}"),
    ];
    let link_args = linker_flags.iter().map(|flag| format!("-Clink-arg={flag}"));
    let rustflags: Vec<String> = ["-Clinker-plugin-lto", "-Clinker=clang-22"]
        .map(str::to_owned)
        .into_iter()
        .chain(link_args)
        .collect();
    let flags = match args.tool {
        Tool::Clang => {
            let watched = ccache_flags(plugin, named.iter().filter(|path| path.is_dir()).chain(&rules))?;
            format!(
                "-fpass-plugin={plugin} --start-no-unused-arguments -mllvm {argument} {watched} --end-no-unused-arguments"
            )
        }
        Tool::Lld => linker_flags.join(" "),
        Tool::Cargo => rustflags.join(" "),
        // JSON's arrays of strings are TOML's too. Cargo joins the flags of all sections that match the target.
        Tool::CargoConfig => {
            format!("[target.'cfg(all())']\nrustflags = {}", serde_json::to_string(&rustflags)?)
        }
    };
    writeln!(io::stdout(), "{flags}")?;
    Ok(ExitCode::SUCCESS)
}
