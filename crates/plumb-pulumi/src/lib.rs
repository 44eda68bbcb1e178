//! Pulumi's wire: runs programs written with its SDKs, and drives its provider plugins.
//!
//! [`Pulumi`] serves one command. It is a [`ProviderHost`], and makes the project's [`Program`].

mod engine_service;
mod event_stream;
mod host;
mod language;
mod monitor;
pub mod plugins;
mod policy;
mod provider;
mod rpc;
mod version;
mod wire;

use std::{path::PathBuf, sync::Arc};

use plumb_core::{
    Config, Events, Map, PackageSpec, PolicyPack, Program, Provider, ProviderHost, Result, Run, Text,
    async_trait,
};

pub use self::{event_stream::EventStream, version::*};
use self::{host::Host, provider::Adapter};
pub use self::{
    language::{install_pack_or_plugin, is_pack_or_plugin},
    policy::PolicyChoice,
};

/// What a command knows before anything runs.
#[derive(Clone)]
pub struct Settings {
    pub project: Text,
    /// The folder that holds the project file.
    pub root: PathBuf,
    /// The project's `main`: a folder or a file.
    pub main: Option<String>,
    pub runtime: Runtime,
    /// `PULUMI_HOME`, which holds the plugin cache.
    pub home: PathBuf,
    /// Providers that the project keeps in folders of its own.
    pub local_plugins: Vec<LocalPlugin>,
    /// The folder of a language host that the project keeps for its runtime.
    pub language_host: Option<PathBuf>,
    /// The stack's configuration, for dynamic providers and plugins that run from source.
    pub config: Config,
    pub events: Events,
    /// Whether programs and providers should send their debug messages.
    pub debug: bool,
    /// How much providers should write of their own log, to standard error.
    pub provider_log_level: Option<u8>,
}

/// A language, and the project's options for it.
#[derive(Clone, Debug, Default)]
pub struct Runtime {
    pub name: Text,
    pub options: Map,
}

#[derive(Clone, Debug)]
pub struct LocalPlugin {
    pub name: String,
    /// With none, it serves any version.
    pub version: Option<String>,
    pub folder: PathBuf,
}

impl Settings {
    /// The settings for a command that has no project.
    pub fn new(root: impl Into<PathBuf>, home: impl Into<PathBuf>, events: Events) -> Self {
        Self {
            project: Text::default(),
            root: root.into(),
            main: None,
            runtime: Runtime::default(),
            home: home.into(),
            local_plugins: Vec::new(),
            language_host: None,
            config: Config::default(),
            events,
            debug: false,
            provider_log_level: None,
        }
    }
}

/// Nothing starts until it is needed. Clones share their processes.
#[derive(Clone)]
pub struct Pulumi(Arc<Host>);

impl Pulumi {
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Host::new(settings)))
    }

    /// The project's program. Its interpreter may start now, but its code waits for a run.
    pub fn program(&self) -> Result<Arc<dyn Program>> {
        let program = language::Launched::of_project(self.0.clone())?;
        program.start_early();
        Ok(Arc::new(program))
    }

    /// An inline program, served at `address` by the process that called plumb.
    pub fn client_program(&self, address: &str) -> Arc<dyn Program> {
        Arc::new(language::Launched::of_client(self.0.clone(), address))
    }

    /// Runs the project's package manager. A Python project first gets `sdks`, which are folders relative
    /// to its program, as dependencies.
    pub async fn install_dependencies(&self, sdks: &[PathBuf]) -> Result<()> {
        language::dependencies::install(&self.0, sdks).await
    }

    /// Downloads the missing plugins that the project's dependencies ask for, if they are `wanted`.
    pub async fn install_plugins(&self, wanted: impl Fn(&PackageSpec) -> bool) -> Result<()> {
        let needed = language::Launched::of_project(self.0.clone())?.packages().await?;
        let installs = needed
            .iter()
            .filter(|spec| wanted(spec))
            .map(|spec| plugins::find_or_install(&self.0.settings, spec));
        futures::future::try_join_all(installs).await.map(drop)
    }

    /// Starts a policy pack for one run. Its process ends when it is dropped.
    pub async fn policy_pack(&self, choice: &PolicyChoice, run: &Run) -> Result<Arc<dyn PolicyPack>> {
        Ok(Arc::new(policy::Pack::start(&self.0, choice, run).await?))
    }

    /// The schema of the package that a general plugin makes of command-line arguments.
    pub async fn schema_with_arguments(&self, plugin: &PackageSpec, arguments: &[String]) -> Result<Text> {
        self.0.plugin(plugin).await?.schema_with_arguments(arguments).await
    }
}

#[async_trait]
impl ProviderHost for Pulumi {
    async fn start(&self, package: &PackageSpec) -> Result<Arc<dyn Provider>> {
        Ok(Arc::new(Adapter::new(self.0.clone(), package, self.0.plugin(package).await?)))
    }

    async fn schema(&self, package: &PackageSpec) -> Result<Text> {
        let plugin = self.0.plugin(package).await?;
        let schema = plugin.schema(package).await?;
        self.0.keep_spare(package, plugin);
        Ok(schema)
    }

    async fn shut_down(&self) {
        self.0.shut_down().await;
    }
}
