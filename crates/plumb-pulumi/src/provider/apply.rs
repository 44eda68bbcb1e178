//! Creating, reading, updating and deleting objects.

use std::collections::HashMap;

use plumb_core::{
    Applied, ArchiveSource, AssetSource, Diagnostic, Events, Failure, Map, Object, Operation, ReadRequest,
    Result, Subject, Text, Value, bail, failure, json,
};
use plumb_pulumi_proto as pb;
use prost_types::Struct;
use tonic::Status;

use super::Configured;
use crate::wire;

/// An object, as a provider sent it.
#[derive(Default)]
struct Raw {
    id: String,
    outputs: Option<Struct>,
    refresh_first: bool,
}

impl Configured {
    pub(super) async fn predict(&self, operation: Operation<'_>) -> Result<Object> {
        let answer = self.send(operation, true).await.map(tonic::Response::new);
        let Raw { id, outputs, .. } = self.plugin.settle(answer).await?.unwrap_or_default();
        let id = wire::text(&id).filter(|id| &**id != json::UNKNOWN);
        Ok(Object { id, outputs: wire::decode(outputs)?, ..Object::default() })
    }

    pub(super) async fn apply(&self, operation: Operation<'_>) -> Applied {
        let status = match self.send(operation, false).await {
            Ok(None) => return Applied::Done(None),
            Ok(Some(raw)) => return applied(raw, None),
            Err(status) => status,
        };
        if let Some(failure) = self.plugin.disconnection(&status).await {
            return Applied::InDoubt(failure);
        }
        let old_id = operation.old().and_then(|old| old.id.as_ref());
        match partial(&status).filter(|_| operation.planned().is_some()) {
            Some((partial, failure)) => {
                let id = old_id.map_or(partial.id, Text::to_string);
                let raw = Raw { id, outputs: partial.outputs, refresh_first: partial.refresh_before_update };
                if raw.id.is_empty() { failure.into() } else { applied(raw, Some(failure)) }
            }
            None => wire::describe(&status).into(),
        }
    }

    /// `None` after a deletion.
    async fn send(&self, operation: Operation<'_>, preview: bool) -> tonic::Result<Option<Raw>> {
        let urn = operation.urn();
        let (urn, name, r#type) = (urn.to_string(), urn.name().to_owned(), urn.ty().to_owned());
        let id = wire::optional_string(operation.old().and_then(|old| old.id.as_ref()));
        let (mut client, by_hash) = (self.plugin.client(), self.dialect.by_hash());
        match operation {
            Operation::Create { planned, timeout, .. } => {
                let inputs = self.dialect.encode(&planned.inputs);
                let reply = client
                    .create(pb::CreateRequest { urn, name, r#type, inputs, timeout, preview })
                    .await?
                    .into_inner();
                Ok(Some(Raw {
                    id: reply.id,
                    outputs: reply.outputs,
                    refresh_first: reply.refresh_before_update,
                }))
            }
            Operation::Update { old, planned, ignore_changes, timeout, .. } => {
                let request = pb::UpdateRequest {
                    id: id.clone(),
                    urn,
                    name,
                    r#type,
                    old_outputs: by_hash.encode(&old.outputs),
                    old_inputs: by_hash.encode(&old.inputs),
                    inputs: self.dialect.encode(&planned.inputs),
                    ignore_changes: wire::strings(ignore_changes),
                    timeout,
                    preview,
                };
                let reply = client.update(request).await?.into_inner();
                Ok(Some(Raw { id, outputs: reply.outputs, refresh_first: reply.refresh_before_update }))
            }
            Operation::Delete { old, timeout } => {
                let (outputs, inputs) = (by_hash.encode(&old.outputs), by_hash.encode(&old.inputs));
                client
                    .delete(pb::DeleteRequest { id, urn, name, r#type, outputs, inputs, timeout })
                    .await
                    .map(|_| None)
            }
        }
    }

    pub(super) async fn read(&self, request: ReadRequest<'_>, events: &Events) -> Result<Option<Object>> {
        let (id, inputs, outputs) = match request.subject {
            Subject::Stored(stored) => {
                (stored.id.as_deref().unwrap_or_default(), Some(&stored.inputs), Some(&stored.outputs))
            }
            Subject::Existing { id, known } => (id, None, Some(known)),
            Subject::Import(import) if import.identity.is_null() => (&*import.id, None, None),
            Subject::Import(_) => bail!("a Pulumi provider imports by ID, not by identity"),
        };
        let question = pb::ReadRequest {
            id: id.to_owned(),
            urn: request.urn.to_string(),
            name: request.urn.name().to_owned(),
            r#type: request.urn.ty().to_owned(),
            outputs: outputs.and_then(|outputs| self.dialect.by_hash().encode(outputs)),
            inputs: inputs.and_then(|inputs| self.dialect.by_hash().encode(inputs)),
            timeout: request.timeout,
        };
        let (reply, faults) = match (self.plugin.client().read(question).await, request.subject) {
            (Err(status), Subject::Stored(_)) if let Some((partial, failure)) = partial(&status) => {
                events.report(
                    Diagnostic::warning(format!("it exists, but is not healthy: {failure}"))
                        .about(request.urn),
                );
                let id = if partial.id.is_empty() { id.to_owned() } else { partial.id };
                let pb::ErrorResourceInitFailed { outputs, inputs, refresh_before_update, .. } = partial;
                (pb::ReadResponse { id, outputs, inputs, refresh_before_update }, vec![failure.message])
            }
            (answer, _) => (self.plugin.settle(answer).await?, Vec::new()),
        };
        let Some(id) = wire::text(&reply.id) else { return Ok(None) };
        if reply.inputs.is_none() && matches!(request.subject, Subject::Import(_)) {
            bail!("the provider cannot import a `{}`: it gave no inputs for the object", request.urn.ty());
        }
        let contents = contents_by_hash(inputs.into_iter().chain(outputs));
        let decode = |fields| Ok::<_, Failure>(with_contents(&wire::decode(fields)?, &contents));
        Ok(Some(Object {
            id: Some(id),
            inputs: reply.inputs.map(|inputs| decode(Some(inputs))).transpose()?,
            outputs: decode(reply.outputs)?,
            data: Value::Null,
            faults,
            refresh_first: reply.refresh_before_update,
        }))
    }
}

/// What stands for an object while its provider's configuration is not known.
pub(super) fn unread(subject: Subject<'_>) -> Object {
    let (id, outputs) = match subject {
        Subject::Stored(stored) => (stored.id.clone(), stored.outputs.clone()),
        Subject::Import(import) => (Some(import.id.clone()), Map::new()),
        Subject::Existing { id, .. } => (Some(id.into()), Map::new()),
    };
    Object { id, outputs, ..Object::default() }
}

/// The object in an error which says that it exists but is not ready.
fn partial(status: &Status) -> Option<(pb::ErrorResourceInitFailed, Failure)> {
    let partial: pb::ErrorResourceInitFailed = wire::detail(status, "ErrorResourceInitFailed")?;
    let failure = if partial.reasons.is_empty() {
        wire::describe(status)
    } else {
        Failure::new(partial.reasons.join("\n"))
    };
    Some((partial, failure))
}

/// The object exists, so it is recorded even if its outputs are faulty.
fn applied(Raw { id, outputs, refresh_first }: Raw, failure: Option<Failure>) -> Applied {
    let Some(id) = wire::text(&id) else {
        return Applied::InDoubt(
            failure!("the provider reported success, but gave the object no ID")
                .with_hint("report this to the provider's authors, and look for an object that it left"),
        );
    };
    let (outputs, fault) = match wire::decode(outputs) {
        Ok(outputs) if outputs.contains_unknown() => (
            outputs.rewrite(|value| matches!(value, Value::Unknown(_)).then_some(Value::Null)),
            Some(
                failure!("the provider left an output unknown, outside a preview")
                    .with_hint("report this to the provider's authors"),
            ),
        ),
        Ok(outputs) => (outputs, None),
        Err(failure) => (Map::new(), Some(failure.within("could not read the provider's answer"))),
    };
    let object = Some(Object { id: Some(id), outputs, refresh_first, ..Object::default() });
    match failure.or(fault) {
        Some(failure) => Applied::Failed { failure, object },
        None => Applied::Done(object),
    }
}

/// The hash of an asset or archive, and whether that is all it has.
fn hash_of(value: &Value) -> Option<(&Text, bool)> {
    match value {
        Value::Asset(asset) => Some((asset.hash.as_ref()?, asset.source == AssetSource::Absent)),
        Value::Archive(archive) => Some((archive.hash.as_ref()?, archive.source == ArchiveSource::Absent)),
        _ => None,
    }
}

fn contents_by_hash<'a>(maps: impl Iterator<Item = &'a Map>) -> HashMap<Text, Value> {
    let mut contents = HashMap::new();
    for value in maps.flat_map(Map::values) {
        value.any(&mut |value| {
            if let Some((hash, false)) = hash_of(value) {
                contents.insert(hash.clone(), value.clone());
            }
            false
        });
    }
    contents
}

/// Puts back what was left out of the assets and archives that the provider echoes.
fn with_contents(values: &Map, contents: &HashMap<Text, Value>) -> Map {
    values.rewrite(|value| {
        let (hash, _) = hash_of(value).filter(|(_, bare)| *bare)?;
        contents
            .get(hash)
            .filter(|whole| std::mem::discriminant(*whole) == std::mem::discriminant(value))
            .cloned()
    })
}
