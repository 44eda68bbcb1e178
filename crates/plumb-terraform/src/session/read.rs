use plumb_core::{Context, Result, bail, failure};
use plumb_cty::{SchemaKind, Value, from_core};
use plumb_terraform_proto::{ImportReply, ImportRequest, QueryReply, QueryRequest, ReadReply, ReadRequest};

use super::{ABILITIES, Session, Topic, provider_bug};
use crate::{dialect::Instance, wire::Method};

impl Session {
    /// `None` if the object is gone.
    pub async fn read(&self, topic: Topic<'_>, prior: &Instance) -> Result<Option<Instance>> {
        let request = ReadRequest {
            type_name: topic.type_name(),
            state: topic.encode(&prior.attributes)?,
            private: prior.private.clone(),
            provider_meta: self.module_meta(topic)?,
            abilities: ABILITIES,
            identity: topic.encode_identity(&prior.identity)?,
        };
        let reply: ReadReply = self.connection.call(Method::READ, request).await?;
        self.hear(topic, &reply.diagnostics)?;
        // Only an explicit null says that an object is gone.
        let state = reply.state.ok_or_else(|| provider_bug("answered a read with nothing"))?;
        let found = topic.decode_state(Some(&state))?;
        if found.is_null() {
            return Ok(None);
        }
        let identity = topic.decode_identity(reply.identity.as_ref())?;
        Ok(Some(Instance {
            attributes: topic.mark(&found.unknown_as_null(), &prior.attributes),
            private: reply.private,
            identity: if identity.is_null() { prior.identity.clone() } else { identity },
        }))
    }

    /// Finds an object by its ID, or by its `identity` if that is not null. `None` if there is none.
    pub async fn import(
        &self,
        topic: Topic<'_>,
        id: &str,
        identity: &plumb_core::Value,
    ) -> Result<Option<Instance>> {
        let identity = match &topic.form.schema().identity {
            _ if identity.is_null() => Value::NULL,
            Some(schema) => {
                from_core(identity, &schema.block.implied_type()).context("the identity is not valid")?
            }
            None => {
                return Err(
                    failure!("a `{}` has no identity", topic.type_name()).with_hint("import it by its ID")
                );
            }
        };
        let identity = topic.encode_identity(&identity)?;
        let request =
            ImportRequest { type_name: topic.type_name(), id: id.to_owned(), abilities: ABILITIES, identity };
        let reply: ImportReply = self.connection.call(Method::IMPORT, request).await?;
        self.hear(topic, &reply.diagnostics)?;
        let mut objects =
            reply.objects.into_iter().filter(|object| *object.type_name == **topic.form.type_name());
        let Some(object) = objects.next() else { return Ok(None) };
        if objects.next().is_some() {
            bail!("the ID stands for more than one `{}`", topic.type_name());
        }
        let attributes = topic.decode_state(object.state.as_ref())?;
        if attributes.is_null() {
            return Ok(None);
        }
        let identity = topic.decode_identity(object.identity.as_ref())?;
        self.read(topic, &Instance { attributes, private: object.private, identity }).await
    }

    /// Reads a data source.
    pub async fn query(&self, topic: Topic<'_>, config: &Value) -> Result<Value> {
        self.validate(SchemaKind::DataSource, topic, config).await?;
        let request = QueryRequest {
            type_name: topic.type_name(),
            config: topic.encode(config)?,
            provider_meta: self.module_meta(topic)?,
            abilities: ABILITIES,
        };
        let reply: QueryReply = self.connection.call(Method::QUERY, request).await?;
        self.hear(topic, &reply.diagnostics)?;
        let found = topic.decode(reply.state.as_ref())?;
        if found.is_null() || !found.is_wholly_known() {
            return Err(provider_bug("did not give a whole result for a data source"));
        }
        Ok(topic.mark(&found, config))
    }
}
