//! The plugin cache, which `pulumi` may be using at the same time.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use plumb_core::{PackageSpec, Result, bail, failure};
use plumb_os::FileLock;
use semver::Version;

use super::{SOURCE_MANIFEST, git::Repository, source};
use crate::{language, parse_version};

/// `$PULUMI_HOME/plugins`.
pub struct Cache(PathBuf);

/// A whole plugin in the cache.
#[derive(Clone, Debug)]
pub struct Installed {
    pub kind: String,
    pub name: String,
    pub version: Version,
    pub folder: PathBuf,
}

impl Cache {
    pub fn new(home: &Path) -> Self {
        Self(home.join("plugins"))
    }

    /// By name, and then newest first.
    pub fn list(&self) -> Vec<Installed> {
        let entries = std::fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut all: Vec<_> = entries.filter_map(|entry| Installed::at(entry.path())).collect();
        all.sort_by(|a, b| (&a.name, &a.kind, &b.version).cmp(&(&b.name, &b.kind, &a.version)));
        all
    }

    /// The version asked for; or else the newest, and a stable one if there is any.
    pub fn find(&self, kind: &str, spec: &PackageSpec) -> Option<Installed> {
        let name = cached_name(spec).ok()?;
        let wanted = spec.version.as_deref().map(parse_version);
        let serves = |version: &Version| match &wanted {
            Some(wanted) => wanted.as_ref().is_some_and(|wanted| version.cmp_precedence(wanted).is_eq()),
            None => true,
        };
        let found = self
            .list()
            .into_iter()
            .filter(|found| found.kind == kind && found.name == name && serves(&found.version));
        found.max_by_key(|found| (found.version.pre.is_empty(), found.version.clone()))
    }

    /// Installs a plugin from `archive`, or else from its source, unless it is there already.
    pub async fn install(&self, kind: &str, spec: &PackageSpec, archive: Option<&Path>) -> Result<Installed> {
        self.put(kind, spec, archive, false).await
    }

    /// Like [`Cache::install`], but takes the place of a plugin that is there, once the new one has arrived.
    pub async fn reinstall(
        &self,
        kind: &str,
        spec: &PackageSpec,
        archive: Option<&Path>,
    ) -> Result<Installed> {
        self.put(kind, spec, archive, true).await
    }

    async fn put(
        &self,
        kind: &str,
        spec: &PackageSpec,
        archive: Option<&Path>,
        replace: bool,
    ) -> Result<Installed> {
        let name = cached_name(spec)?;
        if !is_plain_name(&name) || !is_plain_name(kind) {
            bail!("`{name}` is not the name of a plugin");
        }
        let version = match &spec.version {
            Some(text) => {
                parse_version(text).ok_or_else(|| failure!("`{text}` is not a semantic version"))?
            }
            None => source::latest_version(kind, spec).await?,
        };
        fs_err::create_dir_all(&self.0)?;
        let folder = self.0.join(format!("{kind}-{name}-v{version}"));
        let plugin = Installed { kind: kind.to_owned(), name, version, folder };
        let lock = plugin.beside("lock");
        let _lock = tokio::task::spawn_blocking(move || FileLock::acquire(&lock)).await??;
        if !replace && Installed::at(plugin.folder.clone()).is_some() {
            return Ok(plugin);
        }
        plugin.unpack(spec, archive).await?;
        Ok(plugin)
    }
}

impl Installed {
    fn at(folder: PathBuf) -> Option<Self> {
        let (kind, rest) = folder.file_name()?.to_str()?.split_once('-')?;
        let mut splits = rest.match_indices("-v").map(|(at, _)| (&rest[..at], rest[at + 2..].parse().ok()));
        let (name, version) = splits.find_map(|(name, version)| Some((name.to_owned(), version?)))?;
        let plugin = Self { kind: kind.to_owned(), name, version, folder };
        (is_plain_name(&plugin.kind) && plugin.folder.is_dir() && !plugin.beside("partial").exists())
            .then_some(plugin)
    }

    /// A plugin from Git may be only one folder of what was fetched.
    pub(super) fn own_folder(&self, spec: &PackageSpec) -> PathBuf {
        match Repository::of(spec) {
            Ok(Some(repository)) if !repository.inner.is_empty() => self.folder.join(repository.inner),
            _ => self.folder.clone(),
        }
    }

    fn beside(&self, ending: &str) -> PathBuf {
        self.folder.with_added_extension(ending)
    }

    /// The folder appears by one rename. Until its dependencies are in, a marker says that it is not whole.
    async fn unpack(&self, spec: &PackageSpec, archive: Option<&Path>) -> Result<()> {
        let staging =
            self.folder.with_file_name(format!(".unpacking-{}-{}-{}", self.kind, self.name, self.version));
        remove_folder(&staging)?;
        let filled = match archive {
            Some(archive) => source::extract(archive, &staging).await,
            None => source::fetch(self, spec, &staging).await,
        };
        if let Err(failure) = filled {
            return remove_folder(&staging).and(Err(failure));
        }
        fs_err::write(self.beside("partial"), "")?;
        remove_folder(&self.folder)?;
        fs_err::rename(&staging, &self.folder)?;
        let folder = self.own_folder(spec);
        if folder.join(SOURCE_MANIFEST).is_file() {
            language::install_plugin_dependencies(&folder).await?;
        }
        Ok(fs_err::remove_file(self.beside("partial"))?)
    }

    /// Blocks while another process installs it.
    pub fn remove(&self) -> Result<()> {
        let _lock = FileLock::acquire(&self.beside("lock"))?;
        fs_err::write(self.beside("partial"), "")?;
        remove_folder(&self.folder)?;
        let _ = std::fs::remove_file(self.beside("lastused"));
        Ok(fs_err::remove_file(self.beside("partial"))?)
    }

    pub(super) fn mark_used(&self) {
        // A cache that cannot be written to still serves.
        let _ = std::fs::File::create(self.beside("lastused"))
            .and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub fn installed_at(&self) -> Option<SystemTime> {
        self.folder.metadata().and_then(|folder| folder.modified()).ok()
    }

    pub fn used_at(&self) -> Option<SystemTime> {
        self.beside("lastused")
            .metadata()
            .and_then(|file| file.modified())
            .ok()
            .or_else(|| self.installed_at())
    }
}

fn cached_name(spec: &PackageSpec) -> Result<String> {
    Ok(Repository::of(spec)?.map_or_else(|| spec.name.to_string(), |repository| repository.cached_name()))
}

fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs_err::remove_dir_all(folder)?;
    }
    Ok(())
}

/// Whether the name can be part of a file's name and of a URL as it is.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
}
