//! Reading modules, and writing outputs whole or not at all. `-` is a standard stream.

use std::error::Error;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use crate::llvm::{self, Module, ParseError, Stream};

const MAX_MODULE_BYTES: u64 = 1 << 30;
const MAX_SYMBOLIC_LINKS: usize = 40;
/// Before the umask.
const NEW_FILE_MODE: u32 = 0o666;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// eqopt's own folder in the user's cache. It may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    let folder = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(folder.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("eqopt"))
}

fn read_input(path: &Path) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("larger than the limit of {} MiB", MAX_MODULE_BYTES >> 20));
    let source: Box<dyn Read> = match path {
        _ if is_standard_stream(path) => Box::new(io::stdin()),
        _ if fs::metadata(path)?.len() > MAX_MODULE_BYTES => return Err(too_large()),
        _ => Box::new(File::open(path)?),
    };
    let mut bytes = Vec::new();
    if source.take(MAX_MODULE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_MODULE_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}

/// A module's file, not yet parsed. A crash in LLVM's reader ends the process.
pub struct Input {
    name: String,
    bytes: Vec<u8>,
}

impl Input {
    pub fn read(path: &Path) -> Result<Self, String> {
        let name =
            if is_standard_stream(path) { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
        Ok(Self { bytes: read_input(path).map_err(|error| format!("cannot read {name}: {error}"))?, name })
    }

    fn last_words(&self) -> String {
        format!(
            "eqopt: error: {}: LLVM cannot read this module; it is damaged, or nested too deeply",
            self.name
        )
    }

    /// Also verifies the module, and prints its warnings.
    pub fn parse(&self) -> Result<Module, ParseError> {
        let module = llvm::exit_on_crash(&self.last_words(), || Module::parse(&self.bytes, &self.name))?;
        module.warnings().iter().for_each(super::warn);
        Ok(module)
    }

    pub fn stream(&self) -> Option<Stream> {
        Stream::open(&self.bytes, &self.name, &self.last_words())
    }
}

pub fn load_module(path: &Path) -> Result<Module, Box<dyn Error>> {
    Ok(Input::read(path)?.parse()?)
}

/// After any failure, even a kill, `path` holds what it held before.
pub fn write_output(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (name, result) = if is_standard_stream(path) {
        let mut out = io::stdout().lock();
        ("the standard output".into(), out.write_all(bytes).and_then(|()| out.flush()))
    } else {
        (path.to_string_lossy(), replace_file(path, bytes))
    };
    result.map_err(|error| io::Error::new(error.kind(), format!("cannot write {name}: {error}")))
}

fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let links = std::iter::successors(Some(path.to_owned()), follow).take(MAX_SYMBOLIC_LINKS);
    // A name such as `/dev/stdout` stands for an open file, which a rename would not reach.
    let is_descriptor = links.clone().any(|link| link.starts_with("/dev/fd") || link.starts_with("/proc"));
    // Opening what is there refuses a read-only file, which a rename would replace.
    let permissions = match OpenOptions::new().write(true).append(is_descriptor).open(path) {
        Ok(mut stream) if is_descriptor || !stream.metadata()?.is_file() => return stream.write_all(bytes),
        Ok(file) => Some(file.metadata()?.permissions()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = links.last().unwrap_or_default();
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // The temporary file's errors would name it, and not the cause.
    fs::metadata(folder)?;
    let temporary = write_unnamed(folder, bytes).or_else(|_| write_named(folder, bytes))?;
    if let Some(permissions) = permissions {
        fs::set_permissions(&temporary, permissions)?;
    }
    Ok(temporary.persist(target)?)
}

/// The file gets a name only once it is complete, so a kill leaves nothing behind.
#[cfg(target_os = "linux")]
fn write_unnamed(folder: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, OFlags, linkat, open};

    let mut file =
        File::from(open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, NEW_FILE_MODE.into())?);
    file.write_all(bytes)?;
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |name: &Path| Ok(linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
    Ok(Builder::new().prefix(".eqopt").make_in(folder, link)?.into_temp_path())
}

#[cfg(not(target_os = "linux"))]
fn write_unnamed(_: &Path, _: &[u8]) -> io::Result<TempPath> {
    Err(ErrorKind::Unsupported.into())
}

fn write_named(folder: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    let mut file = Builder::new()
        .prefix(".eqopt")
        .permissions(Permissions::from_mode(NEW_FILE_MODE))
        .tempfile_in(folder)?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file.into_temp_path())
}
