//! How a front end learns what a provider offers.

use std::sync::Arc;

use plumb_core::{Result, Text, async_trait};

use crate::{Function, Schema, Value};

/// The three families of types that a provider has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SchemaKind {
    Resource,
    DataSource,
    Ephemeral,
}

/// Finds providers' schemas. Each host of Terraform providers is one.
#[async_trait]
pub trait SchemaSource: Send + Sync {
    /// Installs the provider if need be. Gives `None` if it is another source's.
    async fn schemas(&self, package: &plumb_core::PackageSpec) -> Result<Option<Arc<dyn ProviderSchemas>>>;
}

/// One provider's schemas, by Terraform's names. A type is decoded when it is first asked for.
#[async_trait]
pub trait ProviderSchemas: Send + Sync {
    /// The schema of the `provider` block.
    fn configuration(&self) -> Result<Arc<Schema>>;

    fn schema(&self, kind: SchemaKind, type_name: &str) -> Result<Option<Arc<Schema>>>;

    /// For suggestions when a name is mistyped.
    fn type_names(&self, kind: SchemaKind) -> Vec<Text>;

    /// Asks the provider, which needs no configuration for this, whether a block's arguments are valid.
    /// Its warnings are for blocks that have instances, and are not heard.
    async fn validate(&self, _kind: SchemaKind, _type_name: &str, _config: &Value) -> Result<()> {
        Ok(())
    }

    fn function(&self, name: &str) -> Result<Option<Arc<Function>>>;

    /// The arguments have no marks and are of the parameters' types. Variadic ones come last, singly.
    async fn call_function(&self, name: &str, arguments: Vec<Value>) -> Result<Value>;
}
