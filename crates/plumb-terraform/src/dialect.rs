//! How programs name a provider's types and properties, and how its objects are stored.

use std::sync::Arc;

use bytes::Bytes;
use plumb_core::{
    Invocation, Map, Object, PlanRequest, PropertyPath, Resource, Result, Returned, Text, async_trait,
    failure,
};
use plumb_cty::{Path, Schema, SchemaKind, Value};
use plumb_tfstate::object::Record;

use crate::{
    change::Difference,
    session::{Change, Session},
};

/// One way of naming all that a provider has.
#[async_trait]
pub trait Dialect: Send + Sync {
    /// The form of the provider's own configuration.
    fn configuration(&self) -> Arc<dyn Form>;

    /// The form of the type that `token` names.
    fn form(&self, kind: SchemaKind, token: &str) -> Result<Arc<dyn Form>>;

    /// What a resource has stored, in Terraform's terms: its record, and its attributes with their secrets.
    /// `form` is that of the type that it is to have.
    fn stored(&self, form: &dyn Form, resource: &Resource) -> Result<(Record, Map)>;

    /// Whether a preview configures the provider even with values that are not known yet.
    fn configures_with_unknowns(&self) -> bool;

    /// Whether its programs create a replacement first, unless they say otherwise.
    fn creates_first(&self) -> bool {
        false
    }

    /// Calls a function. There is no session while the provider's configuration is unknown.
    async fn invoke(&self, _session: Option<&Session>, token: &str, _arguments: &Map) -> Result<Returned> {
        Err(failure!("this provider has no function `{token}`"))
    }

    /// Calls a method of the provider resource.
    fn call(&self, call: &Invocation, _configuration: &Value) -> Result<Returned> {
        Err(failure!("this provider has no method `{}`", call.token))
    }
}

/// One type, as a dialect presents it.
pub trait Form: Send + Sync {
    /// Terraform's name for it.
    fn type_name(&self) -> &Text;

    fn schema(&self) -> &Schema;

    /// The program's inputs, with whatever the dialect fills in.
    fn complete(&self, request: &PlanRequest<'_>) -> Result<Map> {
        Ok(request.inputs.clone())
    }

    /// The configuration that these inputs stand for.
    fn config(&self, inputs: &Map) -> Result<Value>;

    /// The inputs that stand for this configuration.
    fn inputs(&self, config: &Value) -> Map;

    fn outputs(&self, attributes: &Value) -> Map;

    fn object(&self, instance: &Instance) -> Object;

    /// A path as programs spell it.
    fn spell(&self, path: &Path) -> PropertyPath;

    /// A program's path, in Terraform's names.
    fn unspell(&self, path: &PropertyPath) -> PropertyPath;

    /// The differences that users are told of. With none, the object is left as it is.
    fn differences(&self, change: &Change) -> Vec<Difference>;
}

/// An object under the provider's present schema.
#[derive(Clone, Default, PartialEq)]
pub struct Instance {
    /// Marked where it is sensitive. Null if the object does not exist.
    pub attributes: Value,
    pub private: Bytes,
    /// Null if it has none.
    pub identity: Value,
}

impl Instance {
    /// The record that holds its identity, if any, and nothing else of it.
    pub fn identity_record(&self, source: &Text, form: &dyn Form) -> Record {
        let mut record = Record::new(source.clone(), form.type_name().clone());
        if let Some(schema) = form.schema().identity.as_ref().filter(|_| !self.identity.is_null()) {
            record.identity = plumb_cty::to_core(&self.identity, &schema.block.implied_type());
            record.identity_version = schema.version.try_into().ok();
        }
        record
    }
}

/// What a type of this kind is called in a sentence.
pub fn noun(kind: SchemaKind) -> &'static str {
    match kind {
        SchemaKind::Resource => "resource type",
        SchemaKind::DataSource => "data source",
        SchemaKind::Ephemeral => "ephemeral resource type",
    }
}
