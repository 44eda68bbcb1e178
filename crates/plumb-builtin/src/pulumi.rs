//! The package `pulumi`, which every Pulumi SDK expects the engine to provide.

use std::sync::Arc;

use plumb_core::{Map, Object, Resource, Result, StackReader, Subject, Urn, Value, async_trait, bail};

use crate::simple::{Call, Function, ResourceType, Simple, fresh_id, invalid, revealed};

pub const SCHEMA: &str = include_str!("pulumi.json");

pub fn provider(stacks: &Arc<dyn StackReader>) -> Result<Simple> {
    Ok(Simple::new(SCHEMA)?
        .with_type("pulumi:pulumi:StackReference", StackReference(stacks.clone()))
        .with_type("pulumi:index:Stash", Stash)
        .with_function("pulumi:pulumi:readStackOutputs", StackReference(stacks.clone())))
}

/// Another stack's outputs. SDKs read it; only the oldest create it.
struct StackReference(Arc<dyn StackReader>);

#[async_trait]
impl Function for StackReference {
    async fn call(&self, arguments: &Map) -> Result<Map> {
        if arguments.contains_unknown() {
            return Ok(["name", "outputs", "secretOutputNames"].map(|key| (key, Value::UNKNOWN)).into());
        }
        let Some(name) = revealed(arguments, "name") else {
            return Err(invalid("name", "must be the name of a stack"));
        };
        let outputs = self.0.outputs(name).await?;
        let secret = outputs.iter().filter(|(_, value)| value.contains_secret());
        let secret_names = Value::list(secret.map(|(key, _)| key.clone().into()));
        Ok(Map::from([("name", name)]).with("outputs", outputs).with("secretOutputNames", secret_names))
    }
}

#[async_trait]
impl ResourceType for StackReference {
    fn replaced_by(&self, _: &str) -> bool {
        true
    }

    async fn predict(&self, inputs: &Map, _: Option<&Resource>) -> Result<Map> {
        self.call(inputs).await
    }

    async fn create(&self, call: Call<'_>) -> Result<Object> {
        Ok(Object { id: Some(fresh_id()), outputs: self.call(call.inputs).await?, ..Object::default() })
    }

    async fn read(&self, _: &Urn, subject: Subject<'_>) -> Result<Option<Object>> {
        let (id, inputs) = match subject {
            Subject::Stored(stored) => (stored.id.clone(), &stored.inputs),
            Subject::Existing { id, known } => (Some(id.into()), known),
            Subject::Import(_) => bail!("a stack reference cannot be imported"),
        };
        Ok(Some(Object { id, outputs: self.call(inputs).await?, ..Object::default() }))
    }
}

/// Keeps the first value that it was given.
struct Stash;

#[async_trait]
impl ResourceType for Stash {
    fn replaced_by(&self, _: &str) -> bool {
        false
    }

    async fn predict(&self, inputs: &Map, old: Option<&Resource>) -> Result<Map> {
        let input = inputs.get("input").cloned().unwrap_or_default();
        let output = old.map_or(Some(&input), |old| old.outputs.get("output")).cloned();
        Ok(Map::from([("input", input), ("output", output.unwrap_or_default())]))
    }

    async fn create(&self, call: Call<'_>) -> Result<Object> {
        Ok(Object {
            id: Some(fresh_id()),
            outputs: self.predict(call.inputs, None).await?,
            ..Object::default()
        })
    }
}
