//! Files that are written whole or not at all, and files that only their owner can read.

use std::{
    io::{self, Write},
    path::Path,
};

use tempfile::NamedTempFile;

/// What the name of a file starts with until it is complete.
pub const STAGING_PREFIX: &str = ".plumb-staged-";

/// Who may read a new file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Owner,
    /// Whoever the user's defaults allow.
    Default,
    /// The owner, and also the group if it can write to the folder, as in one that a team shares.
    Team,
}

/// Durably replaces a file with one that only its owner can read. A symbolic link is followed.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, Access::Owner)
}

/// Durably replaces a file, and keeps its permissions. A symbolic link is followed.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, Access::Default)
}

fn replace(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let target = dunce::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().unwrap_or(&target);
    let write = || {
        let mut staged = stage(folder, access)?;
        if let (Access::Default, Ok(old)) = (access, target.metadata()) {
            staged.as_file().set_permissions(old.permissions())?;
        }
        staged.as_file_mut().write_all(bytes)?;
        staged.as_file().sync_all()?;
        staged.persist(&target)?;
        sync_folder(folder)
    };
    write()
        .map_err(|error| io::Error::new(error.kind(), format!("cannot write `{}`: {error}", path.display())))
}

/// A new file in `folder`, which is deleted unless it is persisted under its real name.
pub fn stage(folder: &Path, access: Access) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = match access {
            Access::Default => 0o666,
            Access::Team if folder.metadata()?.permissions().mode() & 0o020 != 0 => 0o660,
            Access::Owner | Access::Team => 0o600,
        };
        builder.permissions(std::fs::Permissions::from_mode(mode));
    }
    #[cfg(not(unix))]
    let _ = access;
    builder.prefix(STAGING_PREFIX).tempfile_in(folder)
}

/// A temporary folder in `parent` that only its owner can enter.
pub fn private_folder(parent: &Path) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("plumb-").tempdir_in(parent)
}

/// The outcome of something done to a file, with `None` if there is no such file.
pub fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Makes the names in a folder durable. Without it, a power cut can undo a rename.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    // Windows cannot open a folder as a file, and NTFS journals names by itself.
    if cfg!(unix) { fs_err::File::open(folder)?.sync_all() } else { Ok(()) }
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_link_and_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        write_private(&real, b"old").unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        write_atomic(&link, b"new").unwrap();
        assert_eq!(fs::read(&real).unwrap(), b"new");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
