//! Installs modules where `tofu init` does, so that `path.module` is the same under both tools and each
//! uses what the other has fetched.

mod fetch;
mod source;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use plumb_core::{Context, Result, bail, failure};
use semver::Version;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::sync::OnceCell;

pub use self::source::*;
use crate::{
    CliConfig, Constraints, DEFAULT_HOST, Services, TERRAFORM_HOST, installer::blocking, mirror,
    parse_version,
};

const MANIFEST: &str = "modules.json";
/// In a registry module's folder of the cache: the package, and the module's path within it.
const CACHED_PACKAGE: &str = "package";
const CACHED_PATH: &str = "path";

/// Turns a module call's source into a folder.
pub struct ModuleInstaller {
    root: PathBuf,
    /// `.terraform/modules`, from the root.
    shelf: PathBuf,
    cache: PathBuf,
    services: Services,
    records: Mutex<BTreeMap<String, Record>>,
    /// Each package is fetched once, however many calls use it.
    fetched: Mutex<HashMap<String, Arc<OnceCell<Fetched>>>>,
}

/// One entry of the manifest.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    dir: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Record>,
}

#[derive(Clone)]
struct Fetched {
    package: PathBuf,
    /// The folder of the package that its server pointed at.
    inside: PathBuf,
    _temporary: Option<Arc<TempDir>>,
}

impl ModuleInstaller {
    /// For the configuration in `root`, with the user's CLI configuration and cache.
    pub fn from_environment(root: &Path) -> Result<Self> {
        let data = plumb_os::env::path("TF_DATA_DIR").unwrap_or(".terraform".into());
        Ok(Self::new(root, &data, plumb_plugin::cache_folder(), &CliConfig::from_environment()?))
    }

    pub fn new(root: &Path, data: &Path, cache: PathBuf, config: &CliConfig) -> Self {
        let shelf = data.join("modules");
        // A manifest that cannot be read only means that the modules are fetched again.
        let manifest = std::fs::read(root.join(&shelf).join(MANIFEST)).unwrap_or_default();
        let manifest: Manifest = serde_json::from_slice(&manifest).unwrap_or_default();
        let records = manifest.modules.into_iter().map(|record| (record.key.clone(), record)).collect();
        let (services, records) = (Services::new(config), Mutex::new(records));
        Self { root: root.to_owned(), shelf, cache, services, records, fetched: Mutex::default() }
    }

    /// Disregards what is installed, so that each module is fetched again at the newest version allowed.
    pub fn upgrading(self) -> Self {
        self.records.lock().clear();
        self
    }

    /// The folder of a packaged module, from the root. `key` is the names of the calls, joined by dots.
    /// What is installed stays as it is for as long as its source and version fit.
    pub async fn install(
        &self,
        key: &str,
        package: &ModulePackage,
        folder: &str,
        wanted: &Constraints,
    ) -> Result<PathBuf> {
        let source = ModuleSource::Packaged { package: package.clone(), folder: folder.to_owned() };
        if !wanted.is_empty() && !matches!(package, ModulePackage::Registry { .. }) {
            return Err(failure!("only a registry's modules have a `version`")
                .with_hint("for git, add `?ref=TAG` to the source"));
        }
        if let Some(installed) = self.installed(key, &source, wanted) {
            return Ok(installed);
        }
        if let ModulePackage::Disk(path) = package
            && path.is_dir()
        {
            return Ok(path.join(folder));
        }
        let attempt = || format!("could not fetch {}", package.label());
        let (fetched, version) = self.obtain(package, wanted).await.with_context(attempt)?;
        let home = self.shelf.join(key);
        let destination = self.root.join(&home);
        self.records.lock().remove(key);
        self.save_manifest()?;
        blocking(move || replace_folder(&fetched.package, &destination)).await?;
        let dir = self.descend(home, &fetched.inside.join(folder)).with_context(attempt)?;
        let version = version.map(|version| version.to_string());
        let record = Record { key: key.to_owned(), source: source.to_string(), version, dir: dir.clone() };
        self.records.lock().insert(key.to_owned(), record);
        self.save_manifest().map(|()| dir)
    }

    /// The version of the registry's module that is installed under `key`.
    pub fn version_of(&self, key: &str) -> Option<plumb_core::Text> {
        self.records.lock().get(key)?.version.as_deref().map(Into::into)
    }

    fn installed(&self, key: &str, source: &ModuleSource, wanted: &Constraints) -> Option<PathBuf> {
        let record = self.records.lock().get(key).cloned()?;
        let portable = |source: &ModuleSource| source.to_string().replacen(TERRAFORM_HOST, DEFAULT_HOST, 1);
        let version = record.version.as_deref().and_then(parse_version);
        let fits = portable(&record.source.parse().ok()?) == portable(source)
            && (wanted.is_empty() || version.is_some_and(|version| wanted.allows(&version)));
        (fits && self.root.join(&record.dir).is_dir()).then_some(record.dir)
    }

    async fn obtain(
        &self,
        package: &ModulePackage,
        wanted: &Constraints,
    ) -> Result<(Fetched, Option<Version>)> {
        let once = |name: String| self.fetched.lock().entry(name).or_default().clone();
        let ModulePackage::Registry { host, path } = package else {
            let cell = once(package.to_string());
            return Ok((cell.get_or_try_init(|| fetch_afresh(package)).await?.clone(), None));
        };
        let version = match wanted.pinned().filter(|version| wanted.allows(version)) {
            Some(version) => version.clone(),
            None => fetch::choose_version(&self.services, host, path, wanted).await?,
        };
        let cell = once(format!("{package} {version}"));
        Ok((cell.get_or_try_init(|| self.cached_release(host, path, &version)).await?.clone(), Some(version)))
    }

    /// A released version never changes, so it is kept for all of the user's folders.
    async fn cached_release(&self, host: &str, path: &str, version: &Version) -> Result<Fetched> {
        let releases = self.cache.join("modules").join(host.replace(':', "_")).join(path);
        let release = releases.join(version.to_string());
        if !release.is_dir() {
            let source = fetch::locate(&self.services, host, path, version)
                .await
                .context(format!("version {version}"))?;
            fs_err::create_dir_all(&releases)?;
            let staging = tempfile::tempdir_in(&releases)?;
            fs_err::create_dir(staging.path().join(CACHED_PACKAGE))?;
            let inside = fetch::fetch(source, &staging.path().join(CACHED_PACKAGE)).await?;
            fs_err::write(staging.path().join(CACHED_PATH), inside.to_string_lossy().as_bytes())?;
            mirror::publish(staging.path(), &release)?;
        }
        let inside = fs_err::read_to_string(release.join(CACHED_PATH))?.into();
        Ok(Fetched { package: release.join(CACHED_PACKAGE), inside, _temporary: None })
    }

    /// Follows a path into a package. `*` stands for the only folder at its level.
    fn descend(&self, mut folder: PathBuf, inside: &Path) -> Result<PathBuf> {
        for part in inside {
            if part != "*" {
                folder.push(part);
                continue;
            }
            let entries = fs_err::read_dir(self.root.join(&folder))?.flatten();
            match &entries.filter(|entry| entry.path().is_dir()).collect::<Vec<_>>()[..] {
                [only] => folder.push(only.file_name()),
                _ => bail!("`*` does not match exactly one folder"),
            }
        }
        if self.root.join(&folder).is_dir() {
            Ok(folder)
        } else {
            bail!("it has no folder `{}`", inside.display())
        }
    }

    fn save_manifest(&self) -> Result<()> {
        let records = self.records.lock();
        let manifest = serde_json::to_vec(&Manifest { modules: records.values().cloned().collect() })?;
        fs_err::create_dir_all(self.root.join(&self.shelf))?;
        Ok(plumb_os::write_atomic(&self.root.join(&self.shelf).join(MANIFEST), &manifest)?)
    }
}

async fn fetch_afresh(package: &ModulePackage) -> Result<Fetched> {
    let temporary = tempfile::tempdir()?;
    let source = ModuleSource::Packaged { package: package.clone(), folder: String::new() };
    let inside = fetch::fetch(source, temporary.path()).await?;
    Ok(Fetched { package: temporary.path().to_owned(), inside, _temporary: Some(temporary.into()) })
}

/// Makes `destination` a copy of `package`. A link is copied as what it points at, if that is in the package.
fn replace_folder(package: &Path, destination: &Path) -> Result<()> {
    if destination.symlink_metadata().is_ok() {
        fs_err::remove_dir_all(destination)?;
    }
    let package = fs_err::canonicalize(package)?;
    let is_inside = |entry: &walkdir::DirEntry| {
        !entry.path_is_symlink()
            || entry.path().canonicalize().is_ok_and(|target| target.starts_with(&package))
    };
    for entry in walkdir::WalkDir::new(&package).follow_links(true).into_iter().filter_entry(is_inside) {
        let entry = match entry {
            Err(error) if error.path().is_some_and(Path::is_symlink) => continue,
            entry => entry?,
        };
        let copy = destination.join(entry.path().strip_prefix(&package)?);
        if entry.file_type().is_dir() {
            fs_err::create_dir_all(copy)?
        } else {
            fs_err::copy(entry.path(), copy).map(drop)?
        }
    }
    Ok(())
}
