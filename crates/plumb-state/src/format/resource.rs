//! One sealed resource as JSON.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use plumb_core::{
    HookNames, Map, PendingKind, PendingOperation, PropertyPath, ProviderRef, Resource, Settings, Text,
    Timeouts, Urn, Value,
    json::{Encoded, Secrets},
    text::shared,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error, ser::SerializeMap};

/// A sealed value has no secret left to treat. Were one left by mistake, it would not be written.
pub const SEALED: Secrets<'static> = Secrets::MaskedObject;

#[derive(Deserialize)]
#[serde(from = "Fields")]
pub struct StoredResource(pub Arc<Resource>);

#[derive(Serialize, Deserialize)]
pub struct StoredOperation {
    resource: StoredResource,
    #[serde(rename = "type", with = "Kind")]
    kind: PendingKind,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PendingKind", rename_all = "lowercase")]
enum Kind {
    Creating,
    Updating,
    Deleting,
    Reading,
    Importing,
}

impl From<&PendingOperation> for StoredOperation {
    fn from(sealed: &PendingOperation) -> Self {
        Self { resource: StoredResource(sealed.resource.clone()), kind: sealed.kind }
    }
}

impl From<StoredOperation> for PendingOperation {
    fn from(stored: StoredOperation) -> Self {
        Self { kind: stored.kind, resource: stored.resource.0, seed: None }
    }
}

/// Go writes null for an empty list, so each list is optional.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a resource")]
struct Fields {
    urn: Urn,
    #[serde(rename = "type")]
    _type: Option<serde::de::IgnoredAny>,
    custom: Option<bool>,
    delete: Option<bool>,
    id: Option<Text>,
    inputs: Option<Map>,
    outputs: Option<Map>,
    #[serde(default, deserialize_with = "unless_empty")]
    parent: Option<Urn>,
    protect: Option<bool>,
    taint: Option<bool>,
    external: Option<bool>,
    dependencies: Option<Vec<Urn>>,
    init_errors: Option<Vec<String>>,
    #[serde(default, deserialize_with = "unless_empty")]
    provider: Option<ProviderRef>,
    property_dependencies: Option<BTreeMap<Text, Option<Vec<Urn>>>>,
    pending_replacement: Option<bool>,
    additional_secret_outputs: Option<Vec<Text>>,
    aliases: Option<Vec<Urn>>,
    custom_timeouts: Option<StoredTimeouts>,
    #[serde(rename = "importID")]
    import_id: Option<Text>,
    retain_on_delete: Option<bool>,
    #[serde(default, deserialize_with = "unless_empty")]
    deleted_with: Option<Urn>,
    replace_with: Option<Vec<Urn>>,
    created: Option<Timestamp>,
    modified: Option<Timestamp>,
    source_position: Option<Text>,
    ignore_changes: Option<Vec<String>>,
    hide_diff: Option<Vec<String>>,
    replace_on_changes: Option<Vec<String>>,
    replacement_trigger: Option<Value>,
    refresh_before_update: Option<bool>,
    resource_hooks: Option<HookNames>,
    #[serde(flatten)]
    extra: BTreeMap<Text, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredTimeouts {
    #[serde(skip_serializing_if = "is_zero")]
    create: f64,
    #[serde(skip_serializing_if = "is_zero")]
    update: f64,
    #[serde(skip_serializing_if = "is_zero")]
    delete: f64,
    #[serde(skip_serializing_if = "is_zero")]
    read: f64,
}

fn is_zero(seconds: &f64) -> bool {
    *seconds == 0.0
}

fn unless_empty<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: std::str::FromStr<Err: std::fmt::Display>,
{
    let text = Option::<String>::deserialize(deserializer)?.filter(|text| !text.is_empty());
    text.map(|text| text.parse().map_err(D::Error::custom)).transpose()
}

/// `pulumi` stores these as the program gave them, checked or not. One that is no path is a plain key.
fn paths(stored: Option<Vec<String>>) -> Vec<PropertyPath> {
    stored
        .into_iter()
        .flatten()
        .map(|text| text.parse().unwrap_or_else(|_| PropertyPath::key(text)))
        .collect()
}

impl From<Fields> for StoredResource {
    fn from(fields: Fields) -> Self {
        let StoredTimeouts { create, update, delete, read } = fields.custom_timeouts.unwrap_or_default();
        let settings = Settings {
            additional_secret_outputs: fields.additional_secret_outputs.unwrap_or_default(),
            aliases: fields.aliases.unwrap_or_default(),
            timeouts: Timeouts { create, update, delete, read },
            import_id: fields.import_id.filter(|id| !id.is_empty()),
            deleted_with: fields.deleted_with,
            replace_with: fields.replace_with.unwrap_or_default(),
            ignore_changes: paths(fields.ignore_changes),
            replace_on_changes: paths(fields.replace_on_changes),
            hide_diffs: paths(fields.hide_diff),
            replacement_trigger: fields.replacement_trigger.unwrap_or_default(),
            hooks: fields.resource_hooks.unwrap_or_default(),
        };
        let inputs = fields.inputs.unwrap_or_default();
        let by_property = fields.property_dependencies.into_iter().flatten();
        Self(Arc::new(Resource {
            custom: fields.custom.unwrap_or_default(),
            id: fields.id.filter(|id| !id.is_empty()),
            outputs: fields.outputs.unwrap_or_default().sharing(&inputs),
            inputs,
            parent: fields.parent,
            provider: fields.provider,
            dependencies: fields.dependencies.unwrap_or_default(),
            property_dependencies: by_property.map(|(key, urns)| (key, urns.unwrap_or_default())).collect(),
            condemned: fields.delete.unwrap_or_default(),
            pending_replacement: fields.pending_replacement.unwrap_or_default(),
            external: fields.external.unwrap_or_default(),
            protect: fields.protect.unwrap_or_default(),
            taint: fields.taint.unwrap_or_default(),
            retain_on_delete: fields.retain_on_delete.unwrap_or_default(),
            refresh_first: fields.refresh_before_update.unwrap_or_default(),
            init_errors: fields.init_errors.unwrap_or_default(),
            settings: settings.held(),
            created: fields.created,
            modified: fields.modified,
            source_position: fields.source_position.as_deref().map(shared),
            extra: fields.extra.into_iter().collect(),
            ..Resource::new(fields.urn)
        }))
    }
}

/// In the order of Pulumi's own fields, so that the two tools' files differ little.
impl Serialize for StoredResource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (resource, settings) = (&*self.0, self.0.settings());
        let mut fields = Writer(serializer.serialize_map(None)?);
        fields.0.serialize_entry("urn", &resource.urn)?;
        fields.0.serialize_entry("custom", &resource.custom)?;
        fields.if_set("delete", &resource.condemned)?;
        fields.if_set("id", &resource.id)?;
        fields.0.serialize_entry("type", resource.ty())?;
        fields.when(!resource.inputs.is_empty(), "inputs", &Encoded(&resource.inputs, SEALED))?;
        fields.when(!resource.outputs.is_empty(), "outputs", &Encoded(&resource.outputs, SEALED))?;
        fields.if_set("parent", &resource.parent)?;
        fields.if_set("protect", &resource.protect)?;
        fields.if_set("taint", &resource.taint)?;
        fields.if_set("external", &resource.external)?;
        fields.if_set("dependencies", &resource.dependencies)?;
        fields.if_set("initErrors", &resource.init_errors)?;
        fields.if_set("provider", &resource.provider)?;
        fields.if_set("propertyDependencies", &resource.property_dependencies)?;
        fields.if_set("pendingReplacement", &resource.pending_replacement)?;
        fields.if_set("additionalSecretOutputs", &settings.additional_secret_outputs)?;
        fields.if_set("aliases", &settings.aliases)?;
        let Timeouts { create, update, delete, read } = settings.timeouts;
        let timeouts = StoredTimeouts { create, update, delete, read };
        fields.when(settings.timeouts != Timeouts::default(), "customTimeouts", &timeouts)?;
        fields.if_set("importID", &settings.import_id)?;
        fields.if_set("retainOnDelete", &resource.retain_on_delete)?;
        fields.if_set("deletedWith", &settings.deleted_with)?;
        fields.if_set("replaceWith", &settings.replace_with)?;
        fields.if_set("created", &resource.created)?;
        fields.if_set("modified", &resource.modified)?;
        fields.if_set("sourcePosition", &resource.source_position)?;
        fields.if_set("ignoreChanges", &settings.ignore_changes)?;
        fields.if_set("hideDiff", &settings.hide_diffs)?;
        fields.if_set("replaceOnChanges", &settings.replace_on_changes)?;
        let trigger = &settings.replacement_trigger;
        fields.when(!trigger.is_null(), "replacementTrigger", &Encoded(trigger, SEALED))?;
        fields.if_set("refreshBeforeUpdate", &resource.refresh_first)?;
        fields.if_set("resourceHooks", &settings.hooks)?;
        for (name, value) in resource.extra.iter() {
            fields.0.serialize_entry(name, &Encoded(value, SEALED))?;
        }
        fields.0.end()
    }
}

struct Writer<M>(M);

impl<M: SerializeMap> Writer<M> {
    fn when(&mut self, wanted: bool, name: &str, value: &impl Serialize) -> Result<(), M::Error> {
        if wanted { self.0.serialize_entry(name, value) } else { Ok(()) }
    }

    fn if_set<T: Serialize + Default + PartialEq>(&mut self, name: &str, value: &T) -> Result<(), M::Error> {
        self.when(*value != T::default(), name, value)
    }
}
