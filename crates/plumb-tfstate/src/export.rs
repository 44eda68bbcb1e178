//! From a snapshot to a state file.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use plumb_core::{
    Map, Resource, Result, Role, Snapshot, Text, Value, failure,
    json::{Encoded, Secrets},
};
use serde::{Serialize, Serializer};

use crate::{
    Address, InstanceKey, Layout, OPENTOFU_REGISTRY, ProviderAddress, TERRAFORM_REGISTRY, address_of,
    adopt::{INSTANCE_NOTE, RESOURCE_NOTE},
    notes, object, portable_source,
    token::Mode,
};

/// The OpenTofu release whose language and state plumb follows.
pub const LANGUAGE_VERSION: &str = "1.11.5";

/// The text of a version 4 state file. This exposes secrets.
///
/// `revisions` counts the stack's changes, so that each export's serial passes the last one's.
pub fn export(snapshot: &Snapshot, layout: &Layout, revisions: u64) -> Result<String> {
    let note = |key| snapshot.notes.get(key).map(Value::reveal_all).unwrap_or_default();
    let until_update = note(notes::UNTIL_UPDATE);
    let mut resources = resources(snapshot, layout)?;
    let without_instances = until_update.get("resources").and_then(Value::as_list).unwrap_or_default();
    resources.extend(without_instances.iter().cloned().map(Json::Plain));
    let mut file = Fields::default();
    file.put("version", 4);
    file.put("terraform_version", snapshot.notes.get_str(notes::VERSION).unwrap_or(LANGUAGE_VERSION));
    file.put("serial", notes::adopted_serial(snapshot).unwrap_or_default().saturating_add(revisions + 1));
    file.put("lineage", note(notes::LINEAGE));
    file.put("outputs", outputs(snapshot, &note(notes::OUTPUTS)));
    file.0.insert("resources".into(), Json::List(resources));
    file.0.insert("check_results".into(), Json::Plain(until_update.get("check_results").cloned().into()));
    file.put_all(&note(notes::EXTRA));
    Ok(serde_json::to_string_pretty(&file.0)? + "\n")
}

/// JSON whose objects keep the order that Terraform writes them in.
#[derive(Serialize)]
#[serde(untagged)]
enum Json {
    Plain(#[serde(serialize_with = "revealed")] Value),
    List(Vec<Json>),
    Object(IndexMap<Text, Json>),
}

fn revealed<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    Encoded(value, Secrets::Revealed).serialize(serializer)
}

#[derive(Default)]
struct Fields(IndexMap<Text, Json>);

impl Fields {
    /// Adds a field, unless it is null.
    fn put(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            self.0.insert(key.into(), Json::Plain(value));
        }
    }

    fn put_all(&mut self, fields: &Value) {
        for (key, value) in fields.reveal().as_map().cloned().unwrap_or_default() {
            self.0.entry(key).or_insert(Json::Plain(value));
        }
    }
}

fn outputs(snapshot: &Snapshot, details: &Value) -> Map {
    let values = snapshot.root().map(|root| root.outputs.clone()).unwrap_or_default();
    let output = |(name, value): (Text, Value)| {
        let mut fields = details.get(&name).and_then(Value::as_map).cloned().unwrap_or_default();
        if !fields.contains_key("type") {
            fields.insert("type", implied_type(&value));
            // An output that is on record may be encrypted without being sensitive.
            if value.contains_secret() {
                fields.insert("sensitive", true);
            }
        }
        (name, fields.with("value", value))
    };
    values.into_iter().map(output).collect()
}

/// The type of a value whose own is not on record, as after an edit of the stack's export.
fn implied_type(value: &Value) -> Value {
    match value.reveal() {
        Value::Bool(_) => "bool".into(),
        Value::Number(_) => "number".into(),
        Value::String(_) => "string".into(),
        Value::List(items) | Value::Set(items) => {
            Value::list(["tuple".into(), Value::list(items.iter().map(implied_type))])
        }
        Value::Map(map) => {
            let attributes: Map = map.iter().map(|(key, value)| (key.clone(), implied_type(value))).collect();
            Value::list(["object".into(), attributes.into()])
        }
        _ => "dynamic".into(),
    }
}

struct Instance<'a> {
    address: Address,
    provider: ProviderAddress,
    entry: &'a Resource,
}

fn resources(snapshot: &Snapshot, layout: &Layout) -> Result<Vec<Json>> {
    let hosts = snapshot.notes.get(notes::HOSTS).and_then(Value::as_map).cloned().unwrap_or_default();
    let mut blocks: BTreeMap<_, Vec<Instance<'_>>> = BTreeMap::new();
    for entry in &snapshot.resources {
        if !entry.custom || entry.urn.is_provider() || entry.pending_replacement {
            continue;
        }
        let instance = Instance::of(entry, layout, &hosts).ok_or_else(|| {
            failure!("`{}` was not declared in HCL, so Terraform has no address for it", entry.label())
                .with_hint("only stacks of Terraform configurations can be exported in this format")
        })?;
        let Address { module, ty, name, .. } = &instance.address;
        let order = (module.to_string(), entry.role() != Role::Data, ty.clone(), name.clone());
        blocks.entry(order).or_default().push(instance);
    }
    blocks.into_values().map(resource).collect()
}

fn resource(mut instances: Vec<Instance<'_>>) -> Result<Json> {
    instances.sort_by(|a, b| (&a.address.key, a.entry.condemned).cmp(&(&b.address.key, b.entry.condemned)));
    let Instance { address, provider, entry } = &instances[0];
    let one_provider = instances.iter().all(|instance| instance.provider.key == InstanceKey::None);
    let mut fields = Fields::default();
    fields.put("module", (!address.module.is_root()).then(|| address.module.to_string()));
    fields.put("mode", if address.mode == Mode::Data { "data" } else { "managed" });
    fields.put("type", address.ty.clone());
    fields.put("name", address.name.clone());
    fields.put_all(entry.notes.get(RESOURCE_NOTE).unwrap_or(&Value::Null));
    fields.put("provider", one_provider.then(|| provider.to_string()));
    let instances =
        instances.iter().enumerate().map(|(position, instance)| instance.to_json(position, one_provider));
    fields.0.insert("instances".into(), Json::List(instances.collect::<Result<_>>()?));
    Ok(Json::Object(fields.0))
}

impl<'a> Instance<'a> {
    fn of(entry: &'a Resource, layout: &Layout, hosts: &Map) -> Option<Self> {
        let source = adopted_source(object::source_and_type(entry)?.0, hosts);
        let provider = ProviderAddress { source, ..layout.provider_address(&entry.provider.as_ref()?.urn)? };
        Some(Self { address: address_of(entry)?, provider, entry })
    }

    fn to_json(&self, position: usize, one_provider: bool) -> Result<Json> {
        let entry = self.entry;
        let placement = entry.placement.as_deref().cloned().unwrap_or_default();
        let deposed_key =
            || entry.deposed_key.clone().unwrap_or_else(|| format!("{:08x}", position + 1).into());
        let mut fields = Fields::default();
        fields.put("index_key", self.address.key.to_value());
        fields.put("status", (entry.taint || !entry.init_errors.is_empty()).then_some("tainted"));
        fields.put("deposed", entry.condemned.then(deposed_key));
        fields.put("provider", (!one_provider).then(|| self.provider.to_string()));
        let object = object::export(entry)?;
        object::INSTANCE_FIELDS.iter().for_each(|key| fields.put(key, object.get(key).cloned()));
        let after = Value::list(placement.after.iter().cloned().map(Value::from));
        fields.put("dependencies", (!placement.after.is_empty()).then_some(after));
        fields.put("create_before_destroy", placement.create_first.then_some(true));
        fields.put_all(entry.notes.get(INSTANCE_NOTE).unwrap_or(&Value::Null));
        Ok(Json::Object(fields.0))
    }
}

/// OpenTofu reads either public host as its own, but Terraform does not. So a provider keeps the host that
/// it was adopted with, and in a state that came from Terraform, new providers get Terraform's too.
fn adopted_source(source: &str, hosts: &Map) -> Text {
    if !source.starts_with(&format!("{OPENTOFU_REGISTRY}/")) {
        return source.into();
    }
    let portable = portable_source(source);
    let from_terraform =
        !hosts.is_empty() && hosts.values().all(|host| host.as_str() == Some(TERRAFORM_REGISTRY));
    let usual = if from_terraform { TERRAFORM_REGISTRY } else { OPENTOFU_REGISTRY };
    format!("{}/{portable}", hosts.get_str(portable).unwrap_or(usual)).into()
}
