//! A configured provider process, spoken to in typed values. Marks stay on this side of the wire.

mod apply;
mod plan;
mod read;
mod upgrade;

use std::{collections::HashSet, sync::Arc};

use aws_lc_rs::digest::{SHA256, digest};
use parking_lot::Mutex;
use plumb_core::{Context, Events, Failure, Map, Result, Urn, failure};
use plumb_cty::{Marks, Mismatch, SchemaKind, Value, from_core};
use plumb_terraform_proto::{self as proto, HostAbilities};
use plumb_tfstate::Address;
use prost::Message;

pub use self::{apply::Outcome, plan::Change, upgrade::current};
use crate::{
    change::{same, with_empty_blocks},
    dialect::Form,
    wire::{self, Audience, Catalog, Connection, Method},
};

/// The release of Terraform whose features plumb has. Providers put it in their user agent.
const TERRAFORM_VERSION: &str = "1.11.5";
pub const ABILITIES: Option<HostAbilities> = Some(HostAbilities { write_only: true });

pub struct Session {
    pub connection: Arc<Connection>,
    catalog: Arc<Catalog>,
    pub events: Events,
    configuration: Value,
    /// What modules say of themselves in `provider_meta` blocks, by their paths with no keys.
    module_metas: Mutex<Map>,
    /// Digests of requests to which this process had nothing to say, so that an update need not repeat
    /// its preview's: valid configurations, and plans with no change.
    uneventful: Mutex<HashSet<Vec<u8>>>,
}

/// What a call is about.
#[derive(Clone, Copy)]
pub struct Topic<'a> {
    pub urn: Option<&'a Urn>,
    pub form: &'a dyn Form,
}

impl Session {
    pub fn new(
        connection: Arc<Connection>,
        catalog: Arc<Catalog>,
        events: Events,
        configuration: Value,
    ) -> Self {
        Self {
            connection,
            catalog,
            events,
            configuration,
            module_metas: Mutex::default(),
            uneventful: Mutex::default(),
        }
    }

    /// Whether it can go on as a process that has just been given `configuration`.
    pub fn holds(&self, configuration: &Value) -> bool {
        self.connection.is_usable() && same(&self.configuration, configuration)
    }

    pub async fn configure(&self, urn: &Urn, form: &dyn Form) -> Result<()> {
        let topic = Topic { urn: Some(urn), form };
        let config = topic.encode(&self.configuration)?;
        let request = proto::CheckConfigRequest { config: config.clone() };
        let reply: proto::CheckConfigReply =
            self.connection.call(Method::VALIDATE_CONFIGURATION, request).await?;
        self.hear(topic, &reply.diagnostics)?;
        let request = proto::ConfigureRequest {
            terraform_version: TERRAFORM_VERSION.into(),
            config,
            abilities: ABILITIES,
        };
        let reply: proto::Verdict = self.connection.call(Method::CONFIGURE, request).await?;
        self.hear(topic, &reply.diagnostics)
    }

    pub async fn validate(&self, kind: SchemaKind, topic: Topic<'_>, config: &Value) -> Result<()> {
        let request = topic.block_request(config)?;
        let key = fingerprint(kind as u8, &request);
        if self.uneventful.lock().contains(&key) {
            return Ok(());
        }
        let reply: proto::Verdict = self.connection.call(validation_of(kind), request).await?;
        if reply.diagnostics.is_empty() {
            self.uneventful.lock().insert(key);
        }
        self.hear(topic, &reply.diagnostics)
    }

    pub fn set_module_metas(&self, metas: Map) {
        *self.module_metas.lock() = metas;
    }

    fn module_meta(&self, topic: Topic<'_>) -> Result<Option<proto::Encoded>> {
        let Some(schema) = &self.catalog.module_meta else { return Ok(None) };
        let metas = self.module_metas.lock().clone();
        let address =
            topic.urn.filter(|_| !metas.is_empty()).and_then(|urn| urn.name().parse::<Address>().ok());
        let meta = address.and_then(|address| metas.get(&address.module.without_keys().to_string()).cloned());
        let meta = from_core(&meta.unwrap_or_default(), schema.ty())
            .context("a module's `provider_meta` is not valid")?;
        wire::encode(&meta, schema.ty())
    }

    pub fn hear(&self, topic: Topic<'_>, diagnostics: &[proto::Diagnostic]) -> Result<()> {
        Audience { events: &self.events, urn: topic.urn, spell: &|path| topic.form.spell(path) }
            .hear(diagnostics)
    }
}

impl Topic<'_> {
    pub fn type_name(self) -> String {
        self.form.type_name().to_string()
    }

    pub fn block_request(self, config: &Value) -> Result<proto::BlockRequest> {
        Ok(proto::BlockRequest {
            type_name: self.type_name(),
            config: self.encode(config)?,
            abilities: ABILITIES,
        })
    }

    fn encode(self, value: &Value) -> Result<Option<proto::Encoded>> {
        wire::encode(value, self.form.schema().ty())
    }

    pub fn decode(self, encoded: Option<&proto::Encoded>) -> Result<Value> {
        wire::decode(encoded, self.form.schema().ty())
    }

    /// An object as it may be stored. Older providers send a null for an empty list of blocks.
    fn decode_state(self, encoded: Option<&proto::Encoded>) -> Result<Value> {
        let block = &self.form.schema().block;
        Ok(block.without_write_only(&with_empty_blocks(block, &self.decode(encoded)?)))
    }

    /// The value, sensitive where `model` is and where the schema says.
    pub fn mark(self, value: &Value, model: &Value) -> Value {
        self.form
            .schema()
            .block
            .mark_sensitive(&value.marked_like(&model.without_marks_deep(Marks::EPHEMERAL)))
    }

    fn encode_identity(self, identity: &Value) -> Result<Option<proto::Identity>> {
        let schema = self.form.schema().identity.as_ref().filter(|_| !identity.is_null());
        schema
            .map(|schema| {
                Ok(proto::Identity { value: wire::encode(identity, &schema.block.implied_type())? })
            })
            .transpose()
    }

    fn decode_identity(self, identity: Option<&proto::Identity>) -> Result<Value> {
        match (&self.form.schema().identity, identity) {
            (Some(schema), Some(identity)) => {
                wire::decode(identity.value.as_ref(), &schema.block.implied_type())
            }
            _ => Ok(Value::NULL),
        }
    }

    /// Lays a broken promise at the provider's door. The path stops at what is marked in `model`.
    fn blame(self, what: &str, mut mismatch: Mismatch, model: &Value) -> Failure {
        let steps = &mut mismatch.path.0;
        let is_marked =
            |length: &usize| model.at(&steps[..*length]).is_some_and(|value| !value.marks().is_empty());
        steps.truncate((0..steps.len()).find(is_marked).unwrap_or(steps.len()));
        let path = self.form.spell(&mismatch.path);
        if path.0.is_empty() {
            return provider_bug(format!("{what}: {}", mismatch.message));
        }
        provider_bug(format!("{what} at `{path}`: {}", mismatch.message)).at_path(path)
    }
}

pub fn validation_of(kind: SchemaKind) -> Method {
    match kind {
        SchemaKind::Resource => Method::VALIDATE_RESOURCE,
        SchemaKind::DataSource => Method::VALIDATE_DATA_SOURCE,
        SchemaKind::Ephemeral => Method::VALIDATE_EPHEMERAL,
    }
}

fn provider_bug(what: impl std::fmt::Display) -> Failure {
    failure!("the provider {what}").with_hint("this is a bug in the provider; report it to its authors")
}

/// `family` tells apart requests of different calls that could have the same bytes.
fn fingerprint(family: u8, request: &impl Message) -> Vec<u8> {
    let mut bytes = request.encode_to_vec();
    bytes.push(family);
    digest(&SHA256, &bytes).as_ref().to_vec()
}
