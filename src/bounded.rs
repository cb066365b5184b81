//! Reading with a limit on size, since a device or a pipe might never end.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

fn too_large(max_mib: u64) -> io::Error {
    io::Error::other(format!("larger than the limit of {max_mib} MiB"))
}

pub fn read(source: impl Read, max_mib: u64) -> io::Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), max_mib << 20);
    let count = source.take(limit + 1).read_to_end(&mut bytes)?;
    if count as u64 > limit { Err(too_large(max_mib)) } else { Ok(bytes) }
}

pub fn read_file(path: &Path, max_mib: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > max_mib << 20 { Err(too_large(max_mib)) } else { read(file, max_mib) }
}
