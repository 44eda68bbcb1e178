//! Providers in a folder, laid out as Terraform's filesystem mirrors and caches are.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use plumb_core::{Result, failure};
use semver::Version;

use crate::{ProviderSource, parse_version, platform};

pub enum Stored {
    Unpacked(PathBuf),
    Archive(PathBuf),
}

/// The folder under `mirror` that holds every version of a provider.
pub fn folder_of(mirror: &Path, source: &ProviderSource) -> PathBuf {
    mirror.join(source.host()).join(source.namespace()).join(source.name())
}

/// The versions that `mirror` has for this machine.
pub fn list(mirror: &Path, source: &ProviderSource) -> BTreeMap<Version, Stored> {
    let (prefix, suffix) = (format!("terraform-provider-{}_", source.name()), format!("_{}.zip", platform()));
    let identify = |path: PathBuf| {
        let name = path.file_name()?.to_str()?;
        if let Some(version) = name.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(&suffix)) {
            return Some((parse_version(version)?, Stored::Archive(path)));
        }
        let unpacked = Some(path.join(platform())).filter(|folder| folder.is_dir())?;
        Some((parse_version(name)?, Stored::Unpacked(unpacked)))
    };
    entries(&folder_of(mirror, source)).into_iter().filter_map(identify).collect()
}

/// The provider's program in an unpacked package.
pub fn program_in(folder: &Path, name: &str) -> Result<PathBuf> {
    let prefix = format!("terraform-provider-{name}");
    plugin_in(folder, &prefix).ok_or_else(|| failure!("the package has no program named `{prefix}`"))
}

/// The file called `name`, which may go on with a version or an extension.
pub fn plugin_in(folder: &Path, name: &str) -> Option<PathBuf> {
    entries(folder).into_iter().find(|path| {
        let rest = path.file_name().and_then(|file| file.to_str()?.strip_prefix(name));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.'])) && path.is_file()
    })
}

/// What a folder holds, in order. Nothing if there is no such folder.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Gives a finished folder its name in a cache, unless another process has won the race with the same content.
pub fn publish(staged: &Path, folder: &Path) -> Result<()> {
    Ok(fs_err::rename(staged, folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?)
}
