//! `terraform.io/builtin/terraform`: the provider that every Terraform configuration has.

mod backend;
mod data;
mod functions;
mod remote_state;

use std::{path::PathBuf, sync::Arc};

use plumb_core::{
    Applied, Map, Object, Operation, PlanRequest, Planned, Provider, ReadRequest, Resource, Result,
    StackReader, Text, Traits, Urn, async_trait, bail,
};
use plumb_cty::{Block, Function, Marks, ProviderSchemas, Schema, SchemaKind, Value};
use plumb_tfstate::{object::Record, sensitive, token};

pub const SOURCE: &str = "terraform.io/builtin/terraform";

pub struct Terraform {
    pub root: PathBuf,
    pub stacks: Arc<dyn StackReader>,
}

#[async_trait]
impl Provider for Terraform {
    fn traits(&self) -> Traits {
        Traits { ids_identify: false, marks_secrets: true, taints_partial: true }
    }

    async fn plan_config(&self, _: &Urn, _: Option<&Resource>, inputs: &Map) -> Result<Planned> {
        Ok(Planned { inputs: inputs.clone(), ..Planned::default() })
    }

    async fn configure(&self, _: &Urn, _: &str, _: &Map) -> Result<()> {
        Ok(())
    }

    async fn upgrade(&self, urn: &Urn, stored: &Resource) -> Result<Option<Object>> {
        if type_name(urn) == data::NAME { data::upgrade(stored) } else { Ok(None) }
    }

    async fn read(&self, request: ReadRequest<'_>) -> Result<Option<Object>> {
        expect(request.urn, data::NAME)?;
        Ok(Some(data::read(request.subject)))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Planned> {
        expect(request.urn, data::NAME)?;
        data::plan(request)
    }

    async fn apply(&self, operation: Operation<'_>) -> Applied {
        let applied = operation.planned().map(|planned| data::apply(planned, operation.old()));
        applied.transpose().map_or_else(Applied::from, Applied::Done)
    }

    async fn query(&self, urn: &Urn, inputs: &Map) -> Result<Object> {
        expect(urn, remote_state::NAME)?;
        remote_state::query(self, inputs).await
    }
}

#[async_trait]
impl ProviderSchemas for Terraform {
    fn configuration(&self) -> Result<Arc<Schema>> {
        Ok(Arc::new(Schema::new(0, Block::default())))
    }

    fn schema(&self, kind: SchemaKind, type_name: &str) -> Result<Option<Arc<Schema>>> {
        Ok(match (kind, type_name) {
            (SchemaKind::Resource, data::NAME) => Some(data::SCHEMA.clone()),
            (SchemaKind::DataSource, remote_state::NAME) => Some(remote_state::SCHEMA.clone()),
            _ => None,
        })
    }

    fn type_names(&self, kind: SchemaKind) -> Vec<Text> {
        match kind {
            SchemaKind::Resource => vec![data::NAME.into()],
            SchemaKind::DataSource => vec![remote_state::NAME.into()],
            SchemaKind::Ephemeral => Vec::new(),
        }
    }

    fn function(&self, name: &str) -> Result<Option<Arc<Function>>> {
        Ok(functions::signature(name).map(Arc::new))
    }

    async fn call_function(&self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        functions::call(name, &arguments)
    }
}

fn type_name(urn: &Urn) -> &str {
    token::parse(urn.ty()).map_or(urn.ty(), |(_, name)| name)
}

fn expect(urn: &Urn, name: &str) -> Result<()> {
    if type_name(urn) != name {
        bail!("the provider `{SOURCE}` has no `{}`", type_name(urn));
    }
    Ok(())
}

fn schema_of<const N: usize>(attributes: [(&str, plumb_cty::Attribute); N]) -> Arc<Schema> {
    let attributes = attributes.into_iter().map(|(name, attribute)| (name.into(), attribute)).collect();
    Arc::new(Schema::new(0, Block { attributes, ..Block::default() }))
}

fn attribute<'a>(object: &'a Value, name: &str) -> &'a Value {
    static NULL: Value = Value::NULL;
    object.get(name).unwrap_or(&NULL)
}

/// The record of an object that is sensitive where `marked` is.
fn record(type_name: &str, marked: &Value) -> Record {
    Record {
        sensitive: sensitive::encode(&marked.marked_paths(Marks::SENSITIVE)),
        ..Record::new(SOURCE, type_name)
    }
}
