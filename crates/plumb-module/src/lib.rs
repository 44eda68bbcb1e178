//! Serves a Terraform module as a package with one component, `PACKAGE:index:Module`.
//!
//! `plumb-hcl` evaluates the module. This crate gives it a package's parameter, schema and provider, and
//! finds the settings of the providers that it uses.

mod parameter;
mod provider;
mod schema;
mod supply;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use plumb_core::{Events, PackageSpec, Provider, ProviderHost, Result, Text, async_trait};
use plumb_cty::SchemaSource;
use plumb_hcl::{Callee, Origin};
use plumb_registry::ModuleInstaller;
use plumb_terraform::Terraform;
use tokio::sync::Mutex;

pub use self::parameter::{MODULE_PLUGIN, Request};

/// The host of the packages whose plugin is [`MODULE_PLUGIN`]. Cloning shares it.
#[derive(Clone)]
pub struct Modules(Arc<Shared>);

struct Shared {
    root: PathBuf,
    events: Events,
    terraform: Terraform,
    schemas: Vec<Arc<dyn SchemaSource>>,
    /// Modules are installed one at a time, since they share a manifest.
    callees: Mutex<HashMap<PackageSpec, Result<Arc<Callee>>>>,
}

impl Modules {
    /// Modules are installed under `root`, where their providers run. `schemas` is asked in turn for each provider's.
    pub fn new(
        root: impl Into<PathBuf>,
        events: Events,
        terraform: Terraform,
        schemas: Vec<Arc<dyn SchemaSource>>,
    ) -> Self {
        Self(Arc::new(Shared { root: root.into(), events, terraform, schemas, callees: Mutex::default() }))
    }

    pub fn serves(package: &PackageSpec) -> bool {
        package.terraform_source.is_none() && &*package.name == MODULE_PLUGIN
    }

    /// The package that a request means, at the version that it chooses.
    pub async fn parameterize(&self, request: Request) -> Result<PackageSpec> {
        let origin = request.origin();
        let _turn = self.0.callees.lock().await;
        self.load(origin.clone()).await?;
        let installer = ModuleInstaller::from_environment(&self.0.root)?;
        let version = installer.version_of(&origin.package).filter(|_| request.is_of_registry());
        parameter::spec(&Origin { version, ..origin })
    }

    async fn load(&self, origin: Origin) -> Result<Arc<Callee>> {
        let Shared { root, events, schemas, .. } = &*self.0;
        Callee::load(root, origin, schemas.clone(), events).await.map(Arc::new)
    }

    async fn callee(&self, package: &PackageSpec) -> Result<Arc<Callee>> {
        let mut callees = self.0.callees.lock().await;
        if let Some(callee) = callees.get(package) {
            return callee.clone();
        }
        let callee = self.load(parameter::origin(package)?).await;
        callees.insert(package.clone(), callee.clone());
        callee
    }
}

#[async_trait]
impl ProviderHost for Modules {
    /// The module is not needed until a component is built, so a stack can be destroyed without it.
    async fn start(&self, package: &PackageSpec) -> Result<Arc<dyn Provider>> {
        Ok(Arc::new(provider::ModuleProvider::new(self.clone(), package.clone())))
    }

    async fn schema(&self, package: &PackageSpec) -> Result<Text> {
        schema::write(package, &*self.callee(package).await?)
    }
}
