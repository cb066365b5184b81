//! The paths that have a meaning of their own.

use std::path::Path;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}
