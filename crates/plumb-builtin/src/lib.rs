//! The providers that run inside plumb.
//!
//! | package | what it has |
//! |---|---|
//! | `pulumi` | stack references and stashes |
//! | `plumb` | files, local commands and random secrets |
//! | `terraform.io/builtin/terraform` | `terraform_data`, `terraform_remote_state` and three functions |

mod local;
mod pulumi;
mod simple;
mod terraform;

use std::{path::PathBuf, sync::Arc};

use plumb_core::{Events, PackageSpec, Provider, ProviderHost, Result, StackReader, Text, async_trait, bail};
use plumb_cty::{ProviderSchemas, SchemaSource};

/// The host of every built-in provider.
pub struct Builtins {
    root: PathBuf,
    events: Events,
    stacks: Arc<dyn StackReader>,
}

impl Builtins {
    /// Relative paths start from `root`.
    pub fn new(root: impl Into<PathBuf>, events: Events, stacks: Arc<dyn StackReader>) -> Self {
        Self { root: root.into(), events, stacks }
    }

    /// Whether `package` is built in.
    pub fn serves(package: &PackageSpec) -> bool {
        Self::schema_of(package).is_some() || is_terraform(package)
    }

    /// The schema of a built-in package, in Pulumi's JSON format.
    pub fn schema_of(package: &PackageSpec) -> Option<&'static str> {
        match &*package.name {
            _ if package.parameter.is_some() || package.terraform_source.is_some() => None,
            "pulumi" => Some(pulumi::SCHEMA),
            "plumb" => Some(local::SCHEMA),
            _ => None,
        }
    }

    fn terraform(&self) -> Arc<terraform::Terraform> {
        Arc::new(terraform::Terraform { root: self.root.clone(), stacks: self.stacks.clone() })
    }
}

fn is_terraform(package: &PackageSpec) -> bool {
    package.terraform_source.as_deref() == Some(terraform::SOURCE)
}

#[async_trait]
impl SchemaSource for Builtins {
    async fn schemas(&self, package: &PackageSpec) -> Result<Option<Arc<dyn ProviderSchemas>>> {
        Ok(is_terraform(package).then(|| self.terraform() as _))
    }
}

#[async_trait]
impl ProviderHost for Builtins {
    async fn start(&self, package: &PackageSpec) -> Result<Arc<dyn Provider>> {
        match &*package.name {
            _ if is_terraform(package) => Ok(self.terraform()),
            "pulumi" => Ok(Arc::new(pulumi::provider(&self.stacks)?)),
            "plumb" => Ok(Arc::new(local::provider(&self.root, &self.events)?)),
            _ => bail!("`{package}` is not built in"),
        }
    }

    async fn schema(&self, package: &PackageSpec) -> Result<Text> {
        let Some(schema) = Self::schema_of(package) else { bail!("`{package}` has no built-in schema") };
        Ok(schema.into())
    }
}
