use std::{
    collections::HashMap,
    hash::Hash,
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use plumb_core::{Events, PackageSpec, Provider, ProviderHost, Result, Text, async_trait, failure};
use plumb_cty::{ProviderSchemas, SchemaSource};
use plumb_registry::{BUILTIN_SOURCE, Constraints, Installer, Locking, ProviderSource};
use tokio::sync::OnceCell;

use crate::{
    BRIDGE_PLUGIN,
    adapter::Adapter,
    bridged::{self, Bridged, Location, Request, Settings},
    dialect::Dialect,
    native::Native,
    plugin::Plugin,
    wire::Launcher,
};

/// Finds, starts and stops Terraform providers for one command. Cloning shares it.
///
/// It serves two kinds of package. One with a `terraform_source` goes by Terraform's own names, and its
/// `version` is a constraint. One whose plugin is [`BRIDGE_PLUGIN`] goes by the names that Pulumi's
/// bridge would give it.
#[derive(Clone)]
pub struct Terraform(Arc<Shared>);

struct Shared {
    root: PathBuf,
    cache: PathBuf,
    events: Events,
    /// Made on first use, so that a command with no Terraform provider reads none of Terraform's files.
    installer: OnceLock<Result<Installer>>,
    upgrades: AtomicBool,
    packages: Once<PackageSpec, Package>,
    plugins: Once<PathBuf, Arc<Plugin>>,
}

#[derive(Clone)]
struct Package {
    plugin: Arc<Plugin>,
    dialect: Arc<dyn Dialect>,
}

impl Terraform {
    /// Providers run in `root`, which also holds the lock file. The rest comes from the environment.
    pub fn new(root: impl Into<PathBuf>, events: Events) -> Self {
        Self::build(root.into(), plumb_plugin::cache_folder(), events, OnceLock::new())
    }

    /// [`Terraform::new`] with an installer and a cache of the caller's.
    pub fn with_installer(
        root: impl Into<PathBuf>,
        events: Events,
        installer: Installer,
        cache: PathBuf,
    ) -> Self {
        Self::build(root.into(), cache, events, Ok(installer).into())
    }

    fn build(root: PathBuf, cache: PathBuf, events: Events, installer: OnceLock<Result<Installer>>) -> Self {
        Self(Arc::new(Shared {
            root,
            cache,
            events,
            installer,
            upgrades: false.into(),
            packages: Once::default(),
            plugins: Once::default(),
        }))
    }

    /// From now on, a configuration's providers get the newest versions allowed, whatever is pinned.
    pub fn upgrade_providers(&self) {
        self.0.upgrades.store(true, Ordering::SeqCst);
    }

    pub fn serves(package: &PackageSpec) -> bool {
        match &package.terraform_source {
            Some(source) => &**source != BUILTIN_SOURCE,
            None => &*package.name == BRIDGE_PLUGIN,
        }
    }

    /// The package that `package add terraform-provider ARGUMENTS` means, at the version that they choose.
    /// They are `SOURCE [VERSION]` or the path of a provider's program, and then `--provider-name`,
    /// `--include` and `--exclude`.
    pub async fn parameterize(&self, arguments: &[String]) -> Result<PackageSpec> {
        let request = Request::parse(arguments)?;
        if let Some(path) = request.path() {
            return request.of_local(path);
        }
        let (source, constraints) = request.source_and_constraints()?;
        let installed = self.installer()?.resolve(&source, &constraints, Locking::Consult).await?;
        request.of_remote(&source, &installed.version)
    }

    /// The package, the schemas and the functions' names of the provider that [`Terraform::parameterize`] finds.
    pub async fn inspect(
        &self,
        arguments: &[String],
    ) -> Result<(PackageSpec, Arc<dyn ProviderSchemas>, Vec<String>)> {
        let spec = self.parameterize(arguments).await?;
        let (plugin, _) = self.bridged(&spec).await?;
        let functions = plugin.catalog.function_names().map(str::to_owned).collect();
        Ok((spec, plugin, functions))
    }

    fn installer(&self) -> Result<&Installer> {
        let installer =
            self.0.installer.get_or_init(|| Installer::from_environment(&self.0.root, self.0.events.clone()));
        installer.as_ref().map_err(Clone::clone)
    }

    async fn package(&self, spec: &PackageSpec) -> Result<Package> {
        self.0.packages.get(spec, self.load_package(spec)).await
    }

    async fn load_package(&self, spec: &PackageSpec) -> Result<Package> {
        let Some(source) = &spec.terraform_source else {
            let (plugin, bridged) = self.bridged(spec).await?;
            return Ok(Package { plugin, dialect: Arc::new(bridged) });
        };
        let constraints = spec.version.as_deref().unwrap_or_default().parse()?;
        let locking = if self.0.upgrades.load(Ordering::SeqCst) { Locking::Renew } else { Locking::Record };
        let plugin = self.install(&source.parse()?, &constraints, locking).await?;
        Ok(Package {
            dialect: Arc::new(Native { source: source.clone(), catalog: plugin.catalog.clone() }),
            plugin,
        })
    }

    async fn bridged(&self, spec: &PackageSpec) -> Result<(Arc<Plugin>, Bridged)> {
        let settings = Settings::of(spec)?;
        let plugin = match settings.location()? {
            Location::Remote(source, version) => {
                self.install(&source, &Constraints::exactly(version), Locking::Consult).await?
            }
            Location::Local(path) => {
                self.plugin(&bridged::name_and_version(path)?.0, &self.0.root.join(path)).await?
            }
        };
        Ok((plugin.clone(), Bridged::new(spec, &settings, plugin)?))
    }

    async fn install(
        &self,
        source: &ProviderSource,
        constraints: &Constraints,
        locking: Locking,
    ) -> Result<Arc<Plugin>> {
        let installed = self.installer()?.resolve(source, constraints, locking).await?;
        let plugin = self.plugin(source.name(), &installed.program).await?;
        plugin.version.get_or_init(|| installed.version.to_string().into());
        Ok(plugin)
    }

    async fn plugin(&self, name: &str, program: &Path) -> Result<Arc<Plugin>> {
        let Shared { root, cache, events, plugins, .. } = &*self.0;
        let program = std::path::absolute(program)?;
        let launcher = Launcher {
            name: name.to_owned(),
            program: program.clone(),
            root: root.clone(),
            events: events.clone(),
        };
        plugins.get(&program, async { Ok(Arc::new(Plugin::load(launcher, cache).await?)) }).await
    }
}

#[async_trait]
impl ProviderHost for Terraform {
    async fn start(&self, package: &PackageSpec) -> Result<Arc<dyn Provider>> {
        let Package { plugin, dialect } = self.package(package).await?;
        plugin.warm_up();
        Ok(Arc::new(Adapter::new(plugin, dialect)))
    }

    async fn schema(&self, package: &PackageSpec) -> Result<Text> {
        if package.terraform_source.is_some() {
            return Err(failure!("`{package}` goes by Terraform's names, so it has no package schema"));
        }
        let (_, bridged) = self.bridged(package).await?;
        tokio::task::spawn_blocking(move || bridged.package_schema()).await?
    }

    async fn shut_down(&self) {
        let plugins = self.0.plugins.values();
        futures::future::join_all(plugins.iter().map(|plugin| plugin.shut_down())).await;
    }
}

#[async_trait]
impl SchemaSource for Terraform {
    async fn schemas(&self, package: &PackageSpec) -> Result<Option<Arc<dyn ProviderSchemas>>> {
        if !Self::serves(package) {
            return Ok(None);
        }
        let plugin = self.package(package).await?.plugin;
        plugin.warm_up();
        Ok(Some(plugin))
    }
}

/// Values by key, each made once however many tasks ask for it. A failure is kept too.
struct Once<K, V>(Mutex<HashMap<K, Slot<V>>>);

type Slot<V> = Arc<OnceCell<Result<V>>>;

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Once<K, V> {
    async fn get(&self, key: &K, make: impl Future<Output = Result<V>>) -> Result<V> {
        let slot = self.0.lock().entry(key.clone()).or_default().clone();
        slot.get_or_init(|| make).await.clone()
    }

    fn values(&self) -> Vec<V> {
        self.0.lock().values().filter_map(|slot| slot.get()?.clone().ok()).collect()
    }
}
