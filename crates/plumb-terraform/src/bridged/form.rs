//! One type under the bridge's names.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{
    ChangeKind, Context, INTERNAL_KEY, Map, Naming, Object, PlanRequest, PropertyPath, Resource, Result,
    Text, Type, Value as Core, failure, json,
};
use plumb_cty::{Path, Schema, Step, Value, to_core_map};
use plumb_tfstate::object::Record;
use serde::{Deserialize, Serialize};

use super::{
    delta::{self, DELTA_KEY},
    echoes::with_echoes_marked,
    shape::{Field, Layout, Shape},
    values::{Origin, without_nulls},
};
use crate::{
    change::{Difference, sensitive_only_in, with_empty_blocks},
    dialect::{Form, Instance},
    session::Change,
};

const META_KEY: &str = "__meta";
/// The ID of an object that has none to show.
const MISSING_ID: &str = "missing ID";
const LONGEST_NAME: usize = 255;

pub struct BridgedForm {
    pub source: Text,
    /// Empty for the provider's configuration.
    pub type_name: Text,
    pub schema: Arc<Schema>,
    pub shape: Shape,
}

/// The output `__meta`, which is JSON in a string.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Meta {
    #[serde(skip_serializing_if = "String::is_empty")]
    private_state: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    schema_version: String,
}

/// The shape of a resource type, in which `id`, `urn` and `pulumi` make way for Pulumi's own.
pub fn resource_shape(schema: &Schema, package: &str, prefix: &str, type_name: &str) -> Shape {
    let mut shape = Shape::of_block(&schema.block);
    let package = package.replace('-', "_");
    let own = type_name
        .strip_prefix(prefix)
        .filter(|rest| !rest.is_empty())
        .unwrap_or(type_name)
        .trim_start_matches('_');
    if shape.field("id").is_some_and(|id| id.usage.settable || id.shape.ty != Type::String) {
        shape.rename(
            "id",
            &[
                format!("{own}_id"),
                format!("{package}_{own}_id"),
                "resource_id".into(),
                format!("{package}_id"),
            ],
        );
    }
    shape.rename("urn", &[format!("{package}_urn")]);
    shape.rename("pulumi", &["pulumi_info".into()]);
    shape
}

/// Whether a resource's field is given a name when the program gives none.
pub fn is_auto_named(field: &Field) -> bool {
    &*field.terraform_name == "name" && field.usage.settable && field.shape.ty == Type::String
}

impl BridgedForm {
    /// See [`crate::dialect::Dialect::stored`]. `self` stands in for a type that was not recorded.
    pub fn stored(&self, resource: &Resource) -> Result<(Record, Map)> {
        let meta: Meta = match resource.outputs.get(META_KEY).and_then(|meta| meta.reveal().as_str()) {
            Some(text) => {
                serde_json::from_str(text).map_err(|_| failure!("its `{META_KEY}` is not valid"))?
            }
            None => Meta::default(),
        };
        let version = Some(&*meta.schema_version).filter(|version| !version.is_empty()).unwrap_or("0");
        let record = Record {
            schema_version: version.parse().context("its schema version is not valid")?,
            private: BASE64_STANDARD.decode(meta.private_state).context("its private state is not valid")?,
            ..Record::read(&resource.provider_data)?
                .unwrap_or_else(|| Record::new(self.source.clone(), self.type_name.clone()))
        };
        Ok((record, self.stored_attributes(resource)?))
    }

    fn stored_attributes(&self, resource: &Resource) -> Result<Map> {
        let mut outputs = resource.outputs.clone();
        if let Some(delta) = outputs.get(DELTA_KEY).filter(|delta| !delta.is_null()) {
            let recovered = delta::recover(&delta.reveal_all(), &resource.outputs.clone().into());
            let recovered = recovered
                .hint(format!("if the state was edited by hand, remove `{DELTA_KEY}` from this resource"))?;
            return Ok(recovered.as_map().cloned().unwrap_or_default());
        }
        let id = self.shape.field("id").filter(|field| !outputs.contains_key(&field.name));
        if let (Some(field), Some(id)) = (id, resource.id.as_ref().filter(|id| &***id != MISSING_ID)) {
            outputs.insert(field.name.clone(), id.clone());
        }
        let attributes = self
            .shape
            .read(&outputs, Origin::State)
            .context("its stored outputs do not fit the provider's schema")?;
        Ok(to_core_map(&with_empty_blocks(&self.schema.block, &attributes), self.schema.ty()))
    }

    /// SDKs and stack files give a provider's settings as strings, which hold JSON unless they are plain.
    fn decode_settings(&self, inputs: &Map) -> Map {
        let decode = |name: &str, value: &Core| {
            let is_structured = self
                .shape
                .fields()
                .iter()
                .any(|field| &*field.name == name && !matches!(field.shape.layout, Layout::Plain));
            let parsed = json::parse_exact(value.reveal().as_str().filter(|_| is_structured)?).ok()?;
            let decoded = json::revive(&parsed, None).ok()?;
            Some(if value.is_secret() { decoded.into_secret() } else { decoded })
        };
        let settings = inputs
            .iter()
            .filter(|(name, _)| !["version", "pluginDownloadURL", INTERNAL_KEY].contains(&&***name));
        settings
            .map(|(name, value)| (name.clone(), decode(name, value).unwrap_or_else(|| value.clone())))
            .collect()
    }

    /// A secret cannot be an ID, which is stored in the clear.
    fn id_of(&self, attributes: &Value) -> Text {
        let gives_id = self.shape.field("id").is_some_and(|id| id.usage.required || id.usage.computed);
        let id = attributes.get("id").filter(|id| gives_id && id.marks().is_empty()).and_then(Value::as_text);
        id.filter(|id| !id.is_empty()).cloned().unwrap_or_else(|| MISSING_ID.into())
    }

    fn is_settable(&self, path: &Path) -> bool {
        let field = match path.0.first() {
            Some(Step::Attribute(name)) => self.shape.field(name),
            _ => None,
        };
        field.is_none_or(|field| field.usage.settable)
    }
}

impl Form for BridgedForm {
    fn type_name(&self) -> &Text {
        &self.type_name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn complete(&self, request: &PlanRequest<'_>) -> Result<Map> {
        let inputs = request.inputs.clone();
        let is_given = |name| inputs.get(name).is_some_and(|value| !value.is_null());
        if !self.shape.fields().iter().any(is_auto_named) || is_given("name") || is_given("namePrefix") {
            return Ok(inputs);
        }
        let name = match (request.old, request.naming) {
            (Some(old), _) => old.inputs.get("name").or(old.outputs.get("name")).cloned().unwrap_or_default(),
            (None, Some(Naming::Propose(name) | Naming::Enforce(name))) => name.clone().into(),
            (None, Some(Naming::Disable)) => Core::Null,
            (None, None) => {
                let name =
                    format!("{}-{}", request.urn.name(), &hex::encode(digest(&SHA256, request.seed))[..7]);
                if name.len() > LONGEST_NAME {
                    return Err(failure!("the name made from its own would be over {LONGEST_NAME} bytes")
                        .with_hint("give it a `name`"));
                }
                name.into()
            }
        };
        Ok(inputs.with("name", name))
    }

    fn config(&self, inputs: &Map) -> Result<Value> {
        let inputs = if self.type_name.is_empty() { self.decode_settings(inputs) } else { inputs.clone() };
        Ok(with_empty_blocks(&self.schema.block, &self.shape.read(&inputs, Origin::Program)?))
    }

    fn inputs(&self, config: &Value) -> Map {
        let is_absent_block = |name: &Text, value: &Core| {
            let is_block = |field: &Field| {
                field.name == *name && self.schema.block.blocks.contains_key(&field.terraform_name)
            };
            value.as_list().is_some_and(<[_]>::is_empty) && self.shape.fields().iter().any(is_block)
        };
        without_nulls(&self.shape.write(config))
            .into_iter()
            .filter(|(name, value)| !is_absent_block(name, value))
            .collect()
    }

    fn outputs(&self, attributes: &Value) -> Map {
        self.shape.write(&with_echoes_marked(attributes))
    }

    fn object(&self, instance: &Instance) -> Object {
        let mut outputs = self.outputs(&instance.attributes);
        let meta = Meta {
            private_state: BASE64_STANDARD.encode(&instance.private),
            schema_version: if self.schema.version == 0 {
                String::new()
            } else {
                self.schema.version.to_string()
            },
        };
        if let Some(meta) = serde_json::to_string(&meta).ok().filter(|meta| meta != "{}") {
            outputs.insert(META_KEY, meta);
        }
        outputs.insert(DELTA_KEY, delta::of_object(&self.shape, self.schema.ty(), &instance.attributes));
        let data = instance.identity_record(&self.source, self).to_value();
        Object { id: Some(self.id_of(&instance.attributes)), outputs, data, ..Object::default() }
    }

    fn spell(&self, path: &Path) -> PropertyPath {
        self.shape.spell(path)
    }

    fn unspell(&self, path: &PropertyPath) -> PropertyPath {
        PropertyPath(self.shape.unspell(&path.0))
    }

    /// Pulumi's diffs are about inputs, so what merely becomes unknown is left out if there is more to tell.
    /// A value that has become secret needs an update; one that has ceased to be may stay encrypted.
    fn differences(&self, change: &Change) -> Vec<Difference> {
        let (before, after) = (&change.prior.attributes, &change.planned.attributes);
        if change.differences.is_empty() {
            let exposed = sensitive_only_in(after, before)
                .into_iter()
                .filter(|path| after.at(&path.0).is_some_and(is_written));
            return exposed
                .map(|path| Difference { path, kind: ChangeKind::Update, replaces: false })
                .collect();
        }
        let is_asked_for = |path: &Path| {
            let is_recomputed = after.at(&path.0).is_some_and(|value| !value.is_known())
                && change.config.at(&path.0).is_some_and(Value::is_null);
            self.is_settable(path) && !is_recomputed
        };
        let telling: Vec<_> = change
            .differences
            .iter()
            .filter(|one| one.replaces || is_asked_for(&one.path))
            .cloned()
            .collect();
        if telling.is_empty() { change.differences.clone() } else { telling }
    }
}

/// Whether the outputs hold anything for this value that could be marked. An empty list may be stored as null.
fn is_written(value: &Value) -> bool {
    !value.is_null() && value.known_length() != Some(0)
}
