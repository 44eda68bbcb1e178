//! Brings stored objects up to the provider's present schema, or over to another type.

use plumb_core::{
    Map, Result, Type, Value as Core, failure,
    json::{self, Secrets},
};
use plumb_cty::{TypeExt, Value, from_core, from_core_map, to_core_map};
use plumb_terraform_proto::{
    MoveReply, MoveRequest, Stored, UpgradeIdentityReply, UpgradeReply, UpgradeRequest,
};
use plumb_tfstate::object::Record;

use super::{Session, Topic, provider_bug};
use crate::{dialect::Instance, native::marked_as_recorded, wire::Method};

/// The stored object, if it has exactly the provider's present shape and so needs no call to upgrade it.
pub fn current(topic: Topic<'_>, record: &Record, attributes: &Map) -> Option<Instance> {
    let schema = topic.form.schema();
    let is_current = record.sealed.is_none()
        && record.type_name == *topic.form.type_name()
        && i64::try_from(record.schema_version) == Ok(schema.version)
        && has_shape(&attributes.clone().into(), schema.ty());
    let attributes = from_core_map(Some(attributes).filter(|_| is_current)?, schema.ty()).ok()?;
    let attributes = schema.block.mark_sensitive(&attributes);
    Some(Instance {
        attributes,
        private: record.private.clone().into(),
        identity: current_identity(topic, record)?,
    })
}

fn current_identity(topic: Topic<'_>, record: &Record) -> Option<Value> {
    match &topic.form.schema().identity {
        Some(schema) if !record.identity.is_null() => {
            let is_current = i64::try_from(record.identity_version.unwrap_or_default()) == Ok(schema.version);
            from_core(&record.identity, &schema.block.implied_type()).ok().filter(|_| is_current)
        }
        _ => Some(Value::NULL),
    }
}

impl Session {
    pub async fn upgrade(&self, topic: Topic<'_>, record: &Record, attributes: &Map) -> Result<Instance> {
        let upgraded = if record.type_name == *topic.form.type_name() {
            self.upgrade_in_place(topic, record, attributes).await?
        } else {
            self.move_from_other_type(topic, record, attributes).await?
        };
        if upgraded.attributes.is_null() {
            return Err(provider_bug("returned no object for a stored one"));
        }
        let ty = topic.form.schema().ty();
        let found = upgraded.attributes.unknown_as_null();
        // The shape may have changed, and this way of marking errs on the side of secrecy.
        let marked = from_core_map(&to_core_map(&found, ty).marked_like(attributes), ty)?;
        Ok(Instance { attributes: topic.mark(&marked_as_recorded(marked, record), &Value::NULL), ..upgraded })
    }

    async fn upgrade_in_place(
        &self,
        topic: Topic<'_>,
        record: &Record,
        attributes: &Map,
    ) -> Result<Instance> {
        let schema = topic.form.schema();
        let version = i64::try_from(record.schema_version)?;
        if version > schema.version {
            return Err(failure!(
                "it was stored by a newer provider: its schema version is {version}, and this provider's is {}",
                schema.version
            )
            .with_hint("use the version of the provider that last changed it, or a later one"));
        }
        // Providers do not raise the version when they only drop an attribute, and then reject it.
        let known = (version == schema.version).then(|| schema.ty());
        let request = UpgradeRequest {
            type_name: topic.type_name(),
            version,
            stored: stored_state(record, attributes, known)?,
        };
        let reply: UpgradeReply = self.connection.call(Method::UPGRADE, request).await?;
        self.hear(topic, &reply.diagnostics)?;
        let attributes = topic.decode_state(reply.state.as_ref())?;
        Ok(Instance {
            attributes,
            private: record.private.clone().into(),
            identity: self.upgrade_identity(topic, record).await?,
        })
    }

    async fn upgrade_identity(&self, topic: Topic<'_>, record: &Record) -> Result<Value> {
        if let Some(identity) = current_identity(topic, record) {
            return Ok(identity);
        }
        let version = record.identity_version.unwrap_or_default().try_into()?;
        let request =
            UpgradeRequest { type_name: topic.type_name(), version, stored: stored_json(&record.identity)? };
        let reply: UpgradeIdentityReply = self.connection.call(Method::UPGRADE_IDENTITY, request).await?;
        self.hear(topic, &reply.diagnostics)?;
        topic.decode_identity(reply.identity.as_ref())
    }

    async fn move_from_other_type(
        &self,
        topic: Topic<'_>,
        record: &Record,
        attributes: &Map,
    ) -> Result<Instance> {
        if !self.catalog.abilities().moves_objects {
            return Err(failure!(
                "the provider cannot turn a `{}` into a `{}`",
                record.type_name,
                topic.type_name()
            )
            .with_hint("remove the old resource from the state, and import the object as the new type"));
        }
        let request = MoveRequest {
            from_provider: record.source.to_string(),
            from_type_name: record.type_name.to_string(),
            version: record.schema_version.try_into()?,
            stored: stored_state(record, attributes, None)?,
            type_name: topic.type_name(),
            private: record.private.clone().into(),
            identity: stored_json(&record.identity)?,
            identity_version: record.identity_version.unwrap_or_default().try_into()?,
        };
        let reply: MoveReply = self.connection.call(Method::MOVE, request).await?;
        self.hear(topic, &reply.diagnostics)?;
        let attributes = topic.decode_state(reply.state.as_ref())?;
        Ok(Instance {
            attributes,
            private: reply.private,
            identity: topic.decode_identity(reply.identity.as_ref())?,
        })
    }
}

fn stored_state(record: &Record, attributes: &Map, known: Option<&Type>) -> Result<Option<Stored>> {
    if record.sealed.as_ref().is_some_and(|sealed| sealed.flat) {
        let flat =
            attributes.iter().filter_map(|(key, value)| Some((key.to_string(), value.as_str()?.to_owned())));
        return Ok(Some(Stored { flat: flat.collect(), ..Stored::default() }));
    }
    let attributes = Core::from(attributes.reveal_all());
    stored_json(&known.map_or_else(|| attributes.clone(), |ty| only_known(&attributes, ty)))
}

fn stored_json(value: &Core) -> Result<Option<Stored>> {
    let json = json::to_string(value, Secrets::Revealed)?.into();
    Ok((!value.is_null()).then(|| Stored { json, ..Stored::default() }))
}

/// The value without the attributes that `ty` lacks.
fn only_known(value: &Core, ty: &Type) -> Core {
    match (value, ty, ty.element()) {
        (Core::Map(map), Type::Object(_), _) => Core::Map(
            map.iter()
                .filter_map(|(name, inner)| Some((name.clone(), only_known(inner, ty.attribute(name)?))))
                .collect(),
        ),
        (Core::Map(map), _, Some(element)) => {
            Core::Map(map.iter().map(|(key, inner)| (key.clone(), only_known(inner, element))).collect())
        }
        (Core::List(items) | Core::Set(items), _, Some(element)) => {
            Core::list(items.iter().map(|item| only_known(item, element)))
        }
        _ => value.clone(),
    }
}

/// Whether every object in the value has just the attributes that `ty` gives it.
fn has_shape(value: &Core, ty: &Type) -> bool {
    match (value.reveal(), ty) {
        (Core::Map(map), Type::Object(object)) => {
            map.keys().eq(object.attributes.keys())
                && map.values().zip(object.attributes.values()).all(|(inner, ty)| has_shape(inner, ty))
        }
        (Core::Map(map), Type::Map(element)) => map.values().all(|inner| has_shape(inner, element)),
        (Core::List(items) | Core::Set(items), Type::List(element) | Type::Set(element)) => {
            items.iter().all(|item| has_shape(item, element))
        }
        (Core::Null, _) | (_, Type::Dynamic) | (Core::List(_), Type::Tuple(_)) => true,
        (Core::Bool(_), Type::Bool) | (Core::Number(_), Type::Number) | (Core::String(_), Type::String) => {
            true
        }
        _ => false,
    }
}
