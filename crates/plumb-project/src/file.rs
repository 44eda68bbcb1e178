//! Small files that may not exist yet.

use std::path::Path;

use plumb_core::{Result, limits::LARGEST_SOURCE};

/// The file's bytes, or `None` if there is no such file.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(plumb_os::unless_missing(plumb_os::read_file(path, LARGEST_SOURCE))?)
}

/// Makes the folder that a file is about to be written to.
pub(crate) fn make_folder_for(path: &Path) -> Result<()> {
    Ok(path.parent().map_or(Ok(()), fs_err::create_dir_all)?)
}

/// The path as the user would type it from the working directory.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}
