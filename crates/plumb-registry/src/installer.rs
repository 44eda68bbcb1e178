use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use parking_lot::Mutex;
use plumb_core::{Context, Diagnostic, Events, Failure, Result, bail, failure};
use semver::Version;

use crate::{
    CliConfig, Constraints, Origin, ProviderSource, Services, hashes, implied_mirrors,
    lock_file::{self, LockFile, Pin},
    mirror::{self, Stored},
    platform,
    remote::{Offer, Remote},
};

/// Turns a provider's source and constraints into a program on this machine.
pub struct Installer {
    root: PathBuf,
    cache: PathBuf,
    config: CliConfig,
    services: Services,
    lock_file: Mutex<LockFile>,
    events: Events,
}

/// A provider that is ready to start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installed {
    pub version: Version,
    pub program: PathBuf,
}

/// What `.terraform.lock.hcl` has to do with a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locking {
    /// The file decides the version and the checksums. A provider that it lacks is added to it.
    Record,
    /// The newest version that the constraints allow takes the place of the one in the file.
    Renew,
    /// The version is recorded elsewhere. The file's checksums hold if it pins the same version.
    Consult,
}

/// An unpacked package.
struct Package {
    folder: PathBuf,
    /// The `zh:` of the archive that it came from, if plumb unpacked it.
    archive_hash: Option<String>,
    signed: BTreeSet<String>,
}

impl Installer {
    /// For the configuration in `root`, with the user's CLI configuration and cache.
    pub fn from_environment(root: &Path, events: Events) -> Result<Self> {
        Ok(Self::new(root, plumb_plugin::cache_folder(), CliConfig::from_environment()?, events))
    }

    pub fn new(root: &Path, cache: PathBuf, config: CliConfig, events: Events) -> Self {
        let lock_file = Mutex::new(LockFile(root.join(lock_file::NAME)));
        Self { root: root.to_owned(), cache, services: Services::new(&config), config, lock_file, events }
    }

    /// Chooses a version, and installs it if need be. A pinned one that is here already needs no network.
    pub async fn resolve(
        &self,
        source: &ProviderSource,
        constraints: &Constraints,
        locking: Locking,
    ) -> Result<Installed> {
        if let Some(folder) = self.config.overrides.get(source) {
            let warning = format!("`dev_overrides` takes the provider `{source}` from {}", folder.display());
            self.events.report(Diagnostic::warning(warning));
            let version = constraints.pinned().cloned().unwrap_or(Version::new(0, 0, 0));
            let program = mirror::program_in(folder, source.name()).context(folder.display())?;
            return Ok(Installed { version, program });
        }
        let pin = self.pin(source, constraints, locking).await?;
        let attempt = || format!("could not install the provider `{source}` {}", pin.version);
        let package = self.obtain(source, &pin).await.with_context(attempt)?;
        let program = mirror::program_in(&package.folder, source.name()).with_context(attempt)?;
        if locking != Locking::Consult && pin.hashes.is_empty() {
            let hashes = self.hashes_of(&package).await?.into_iter().chain(package.signed).collect();
            let added = self.lock_file.lock().set(source, constraints, &Pin { hashes, ..pin.clone() });
            if let Err(failure) = added {
                self.events.report(Diagnostic::warning(format!("could not pin `{source}`: {failure}")));
            }
        }
        Ok(Installed { version: pin.version, program: std::path::absolute(program)? })
    }

    async fn pin(&self, source: &ProviderSource, constraints: &Constraints, locking: Locking) -> Result<Pin> {
        let locked = self.lock_file.lock().pin(source)?;
        match &locked {
            _ if locking == Locking::Renew => {}
            Some(pin) if constraints.is_empty() || constraints.allows(&pin.version) => return Ok(pin.clone()),
            Some(pin) if locking == Locking::Record => {
                let name = lock_file::NAME;
                return Err(failure!(
                    "{name} pins `{source}` at {}, which `{constraints}` does not allow",
                    pin.version
                )
                .with_hint("choose versions afresh with `plumb preview --upgrade`"));
            }
            _ => {}
        }
        let version = match constraints.pinned().filter(|version| constraints.allows(version)) {
            Some(version) => version.clone(),
            None => {
                let offered =
                    self.versions(source).await.with_context(|| format!("could not look for `{source}`"))?;
                let newest = constraints.newest(&offered).cloned();
                newest.ok_or_else(|| self.none_fits(source, constraints, &offered))?
            }
        };
        match locked {
            // Its checksums still hold.
            Some(pin) if pin.version == version => return Ok(pin),
            Some(pin) if locking == Locking::Renew => {
                let change = format!("`{source}` goes from {} to {version}", pin.version);
                self.events.report(Diagnostic::info(change));
            }
            _ => {}
        }
        Ok(Pin { version, hashes: BTreeSet::new() })
    }

    fn origins(&self, source: &ProviderSource) -> Vec<Origin> {
        if let Some(methods) = &self.config.methods {
            return methods
                .iter()
                .filter(|method| method.serves(source))
                .map(|method| method.origin.clone())
                .collect();
        }
        let has_it = |folder: &PathBuf| !mirror::list(folder, source).is_empty();
        let local: Vec<_> =
            implied_mirrors(&self.root).into_iter().filter(has_it).map(Origin::Folder).collect();
        if local.is_empty() { vec![Origin::Registry] } else { local }
    }

    fn remote<'a>(&'a self, source: &'a ProviderSource) -> Remote<'a> {
        Remote { services: &self.services, source, events: &self.events }
    }

    async fn versions(&self, source: &ProviderSource) -> Result<BTreeSet<Version>> {
        let mut versions = BTreeSet::new();
        for origin in self.origins(source) {
            versions.extend(match origin {
                Origin::Folder(folder) => mirror::list(&self.root.join(folder), source).into_keys().collect(),
                Origin::Mirror(url) => self.remote(source).mirror_versions(&url).await?,
                Origin::Registry => self.remote(source).registry_versions().await?,
                Origin::Unsupported(kind) => return Err(unsupported(&kind)),
            });
        }
        Ok(versions)
    }

    async fn obtain(&self, source: &ProviderSource, pin: &Pin) -> Result<Package> {
        if let Some(package) = self.left_by_terraform(source, pin).await? {
            return Ok(package);
        }
        for origin in self.origins(source) {
            let found = match origin {
                Origin::Folder(folder) => self.take_from_folder(&self.root.join(folder), source, pin).await?,
                Origin::Unsupported(kind) => return Err(unsupported(&kind)),
                _ if let Some(package) = self.downloaded_before(source, pin).await? => Some(package),
                Origin::Mirror(url) => {
                    self.download(self.remote(source).mirror_offer(&url, &pin.version).await?, source, pin)
                        .await?
                }
                Origin::Registry => {
                    self.download(self.remote(source).registry_offer(&pin.version).await?, source, pin)
                        .await?
                }
            };
            if let Some(package) = found {
                return Ok(package);
            }
        }
        let offered = self.versions(source).await.unwrap_or_default();
        Err(self.none_fits(source, &Constraints::exactly(pin.version.clone()), &offered))
    }

    /// What `init` has installed is used only if the lock file vouches for it.
    async fn left_by_terraform(&self, source: &ProviderSource, pin: &Pin) -> Result<Option<Package>> {
        let folders =
            std::iter::once(self.root.join(".terraform/providers")).chain(self.config.plugin_cache.clone());
        for folder in folders.filter(|_| !pin.hashes.is_empty()) {
            if let Some(Stored::Unpacked(folder)) = mirror::list(&folder, source).remove(&pin.version) {
                let package = Package::at(folder, None);
                if self.matches(&package, &pin.hashes).await? {
                    return Ok(Some(package));
                }
            }
        }
        Ok(None)
    }

    async fn downloaded_before(&self, source: &ProviderSource, pin: &Pin) -> Result<Option<Package>> {
        for folder in mirror::entries(&self.shelf(source, &pin.version)) {
            let name = folder.file_name().and_then(|name| name.to_str()).filter(|name| name.len() == 64);
            let Some(sum) = name.map(str::to_owned) else { continue };
            let signed = std::fs::read_to_string(folder.with_extension("signed")).unwrap_or_default();
            let package = Package {
                signed: signed.lines().map(str::to_owned).collect(),
                ..Package::at(folder, Some(&sum))
            };
            if self.matches(&package, &pin.hashes).await? {
                return Ok(Some(package));
            }
        }
        Ok(None)
    }

    async fn take_from_folder(
        &self,
        folder: &Path,
        source: &ProviderSource,
        pin: &Pin,
    ) -> Result<Option<Package>> {
        match mirror::list(folder, source).remove(&pin.version) {
            None => Ok(None),
            Some(Stored::Unpacked(folder)) => {
                let package = Package::at(folder, None);
                self.require_locked(&package, pin).await.map(|()| Some(package))
            }
            Some(Stored::Archive(archive)) => {
                let path = archive.clone();
                let sum = blocking(move || hashes::of_file(&path)).await?;
                self.install(archive, &sum, &BTreeSet::new(), source, pin).await.map(Some)
            }
        }
    }

    async fn download(
        &self,
        offer: Option<Offer>,
        source: &ProviderSource,
        pin: &Pin,
    ) -> Result<Option<Package>> {
        let Some(Offer { request, expected, signed }) = offer else { return Ok(None) };
        let downloaded =
            plumb_plugin::download(&format!("{} {}", source.name(), pin.version), request).await?;
        let sum = hex::encode(&downloaded.sha256);
        if !expected.is_empty()
            && expected.iter().all(|hash| hash.strip_prefix("zh:").is_some_and(|other| other != sum))
        {
            return Err(damaged());
        }
        let package = self.install(downloaded.file.path().to_owned(), &sum, &expected, source, pin).await?;
        fs_err::write(package.folder.with_extension("signed"), signed.iter().join("\n"))?;
        Ok(Some(Package { signed, ..package }))
    }

    /// Unpacks beside the final place, checks, and only then renames: nobody sees half a package.
    async fn install(
        &self,
        archive: PathBuf,
        sum: &str,
        promised: &BTreeSet<String>,
        source: &ProviderSource,
        pin: &Pin,
    ) -> Result<Package> {
        let shelf = self.shelf(source, &pin.version);
        let installed = Package::at(shelf.join(sum), Some(sum));
        fs_err::create_dir_all(&shelf)?;
        let staging = tempfile::tempdir_in(&shelf)?;
        let is_new = !installed.folder.is_dir();
        let staged = Package::at(
            if is_new { staging.path().join("package") } else { installed.folder.clone() },
            Some(sum),
        );
        if is_new {
            let folder = staged.folder.clone();
            blocking(move || plumb_plugin::extract_zip(&archive, &folder)).await?;
        }
        if !self.matches(&staged, promised).await? {
            return Err(damaged());
        }
        self.require_locked(&staged, pin).await?;
        if is_new {
            plumb_os::set_mode(&mirror::program_in(&staged.folder, source.name())?, 0o755)?;
            mirror::publish(&staged.folder, &installed.folder)?;
        }
        Ok(installed)
    }

    /// Holds one folder for each archive of this version, named by its checksum.
    fn shelf(&self, source: &ProviderSource, version: &Version) -> PathBuf {
        let folder = self.cache.join("providers").join(source.as_str().replace(':', "_"));
        folder.join(version.to_string()).join(platform())
    }

    async fn require_locked(&self, package: &Package, pin: &Pin) -> Result<()> {
        if self.matches(package, &pin.hashes).await? {
            return Ok(());
        }
        Err(failure!("the package matches none of the checksums in {}", lock_file::NAME).with_hint(format!(
            "if the file only lacks this platform, add it with `tofu providers lock -platform={}`",
            platform()
        )))
    }

    async fn matches(&self, package: &Package, hashes: &BTreeSet<String>) -> Result<bool> {
        if hashes.is_empty() || package.archive_hash.as_ref().is_some_and(|hash| hashes.contains(hash)) {
            return Ok(true);
        }
        Ok(!self.hashes_of(package).await?.is_disjoint(hashes))
    }

    async fn hashes_of(&self, package: &Package) -> Result<BTreeSet<String>> {
        let (folder, cache) = (package.folder.clone(), self.cache.clone());
        let unpacked = blocking(move || hashes::of_folder(&folder, &cache)).await?;
        Ok(std::iter::once(unpacked).chain(package.archive_hash.clone()).collect())
    }

    fn none_fits(
        &self,
        source: &ProviderSource,
        constraints: &Constraints,
        offered: &BTreeSet<Version>,
    ) -> Failure {
        let describe = |origin| match origin {
            Origin::Folder(folder) => folder.display().to_string(),
            Origin::Mirror(url) => url.origin().ascii_serialization(),
            Origin::Registry | Origin::Unsupported(_) => source.host().to_owned(),
        };
        let places = self.origins(source).into_iter().map(describe).join(", ");
        if places.is_empty() {
            return failure!(
                "the CLI configuration's `provider_installation` gives no place to find `{source}`"
            )
            .with_hint("add a `direct {}` block to it, or a mirror that includes this provider");
        }
        if offered.is_empty() {
            return failure!("there is no provider `{source}` in {places}").with_hint(
                "check its source; a provider outside `hashicorp` must be given with its namespace",
            );
        }
        failure!("no version of `{source}` for {} in {places} fits `{constraints}`", platform())
            .with_hint(format!("the newest there are {}", offered.iter().rev().take(5).join(", ")))
    }
}

impl Package {
    fn at(folder: PathBuf, archive_sum: Option<&str>) -> Self {
        Self { folder, archive_hash: archive_sum.map(|sum| format!("zh:{sum}")), signed: BTreeSet::new() }
    }
}

fn damaged() -> Failure {
    failure!("the download does not have the checksum that its server gave")
        .with_hint("the file was changed or damaged on the server; nothing was installed")
}

fn unsupported(kind: &str) -> Failure {
    failure!("plumb cannot install providers from the CLI configuration's `{kind}`")
        .with_hint("use `filesystem_mirror`, `network_mirror` or `direct`")
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) => bail!("the work was abandoned: {error}"),
    }
}
