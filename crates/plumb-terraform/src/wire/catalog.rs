use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;
use plumb_core::{Context, Events, Result, Text};
use plumb_cty::{Function, Schema, SchemaKind};
use plumb_terraform_proto::{Empty, IdentitySchemasReply, ProviderAbilities, SchemaReply};
use prost::Message;

use super::{Audience, Connection, Method, Protocol, schema};

/// Every schema of one provider, each left in its wire form until it is asked for.
pub struct Catalog {
    protocol: Protocol,
    schemas: SchemaReply,
    identities: BTreeMap<String, Bytes>,
    pub configuration: Arc<Schema>,
    /// The schema of a module's `provider_meta` block, if the provider has one.
    pub module_meta: Option<Schema>,
    decoded: Mutex<HashMap<(SchemaKind, Text), Arc<Schema>>>,
}

/// A catalog as it is cached.
#[derive(Message)]
struct Saved {
    #[prost(bool, tag = "1")]
    is_protocol_six: bool,
    #[prost(btree_map = "string, bytes", tag = "2")]
    identities: BTreeMap<String, Bytes>,
    /// Last, so that a file that was cut short anywhere fails to load.
    #[prost(message, optional, tag = "3")]
    schemas: Option<SchemaReply>,
}

impl Catalog {
    pub async fn fetch(connection: &Connection, events: &Events) -> Result<Self> {
        let schemas: SchemaReply = connection.call(Method::SCHEMA, Empty {}).await?;
        Audience::general(events).hear(&schemas.diagnostics)?;
        let identities: IdentitySchemasReply =
            connection.call_if_known(Method::IDENTITY_SCHEMAS, Empty {}).await?.unwrap_or_default();
        Audience::general(events).hear(&identities.diagnostics)?;
        Self::new(connection.protocol, schemas, identities.resources)
    }

    /// Reads what [`Catalog::save`] gave.
    pub fn load(bytes: Vec<u8>) -> Option<Self> {
        let saved = Saved::decode(Bytes::from(bytes)).ok()?;
        let protocol = if saved.is_protocol_six { Protocol::Six } else { Protocol::Five };
        Self::new(protocol, saved.schemas?, saved.identities).ok()
    }

    pub fn save(&self) -> Vec<u8> {
        let is_protocol_six = self.protocol == Protocol::Six;
        Saved { is_protocol_six, identities: self.identities.clone(), schemas: Some(self.schemas.clone()) }
            .encode_to_vec()
    }

    fn new(protocol: Protocol, schemas: SchemaReply, identities: BTreeMap<String, Bytes>) -> Result<Self> {
        let configuration =
            schema::schema(&schemas.provider, protocol).context("the provider's schema is not valid")?.into();
        let module_meta =
            schemas.provider_meta.as_ref().map(|meta| schema::schema(meta, protocol)).transpose()?;
        Ok(Self { protocol, schemas, identities, configuration, module_meta, decoded: Mutex::default() })
    }

    pub fn abilities(&self) -> ProviderAbilities {
        self.schemas.abilities.unwrap_or_default()
    }

    /// In order.
    pub fn names(&self, kind: SchemaKind) -> impl Iterator<Item = &str> {
        self.of_kind(kind).keys().map(String::as_str)
    }

    pub fn schema(&self, kind: SchemaKind, type_name: &str) -> Result<Option<Arc<Schema>>> {
        let key = (kind, Text::from(type_name));
        if let Some(schema) = self.decoded.lock().get(&key) {
            return Ok(Some(schema.clone()));
        }
        let Some(schema) = self.decode(kind, type_name)? else { return Ok(None) };
        Ok(Some(self.decoded.lock().entry(key).or_insert_with(|| schema.into()).clone()))
    }

    /// [`Catalog::schema`] for one that is needed only once.
    pub fn decode(&self, kind: SchemaKind, type_name: &str) -> Result<Option<Schema>> {
        let identity = self.identities.get(type_name).filter(|_| kind == SchemaKind::Resource);
        let decode = |encoded| -> Result<Schema> {
            Ok(schema::schema(encoded, self.protocol)?
                .with_identity(identity.map(schema::identity).transpose()?))
        };
        let decoded = self.of_kind(kind).get(type_name).map(decode).transpose();
        decoded.with_context(|| format!("the provider's schema of `{type_name}` is not valid"))
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.schemas.functions.keys().map(String::as_str)
    }

    pub fn function(&self, name: &str) -> Result<Option<Function>> {
        let decoded = self.schemas.functions.get(name).map(schema::function).transpose();
        decoded.with_context(|| format!("the provider's signature of `{name}` is not valid"))
    }

    fn of_kind(&self, kind: SchemaKind) -> &BTreeMap<String, Bytes> {
        match kind {
            SchemaKind::Resource => &self.schemas.resources,
            SchemaKind::DataSource => &self.schemas.data_sources,
            SchemaKind::Ephemeral => &self.schemas.ephemerals,
        }
    }
}
