//! Writes an output whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use super::paths::is_standard_stream;

const MAX_SYMBOLIC_LINKS: usize = 40;
/// Before the umask.
const NEW_FILE_MODE: u32 = 0o666;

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
    // The errors of `tempfile_in` would name the temporary file, which means nothing to the user.
    let create = |name: &Path| OpenOptions::new().write(true).create_new(true).mode(NEW_FILE_MODE).open(name);
    let created = Builder::new().prefix(".eqopt").make_in(folder, create);
    let mut file = created.map_err(|error| {
        io::Error::new(error.kind(), format!("no file can be made in {}: {error}", folder.display()))
    })?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file.into_temp_path())
}

pub fn create_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
        .map_err(|error| io::Error::other(format!("cannot create {}: {error}", path.display())))
}
