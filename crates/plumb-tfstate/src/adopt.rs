//! From a state file to a snapshot, with no provider.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use plumb_core::{
    Context, Map, Placement, ProviderRef, Resource, Result, Role, Snapshot, Text, Urn, Value, bail, failure,
};

use crate::{
    Address, InstanceKey, Layout, ModulePath, ProviderAddress, StateFile, notes, object, portable_source,
    token::Mode,
};

const FILE_FIELDS: [&str; 7] =
    ["version", "terraform_version", "serial", "lineage", "outputs", "resources", "check_results"];
const RESOURCE_FIELDS: [&str; 6] = ["module", "mode", "type", "name", "provider", "instances"];
const PLACEMENT_FIELDS: [&str; 6] =
    ["index_key", "status", "deposed", "provider", "dependencies", "create_before_destroy"];

/// The keys of an entry's notes that hold the fields which plumb does not know.
pub(crate) const RESOURCE_NOTE: &str = "terraformResource";
pub(crate) const INSTANCE_NOTE: &str = "terraformInstance";

/// The snapshot that holds all that the file does. Every object in it is sealed.
pub fn adopt(file: &StateFile, layout: &Layout) -> Result<Snapshot> {
    let (outputs, output_details) = outputs(&file.fields)?;
    let mut entries = Entries::new(layout);
    entries.push(Resource { outputs, ..layout.entry(layout.root_goal()) });
    let mut adoption =
        Adoption { entries, providers: HashMap::new(), hosts: BTreeMap::new(), lists: HashSet::new() };
    let mut without_instances = Vec::new();
    for (position, resource) in list(&file.fields, "resources")?.iter().enumerate() {
        let fields = resource.as_map().ok_or_else(|| failure!("resource {position} is not an object"))?;
        let address = block_address(fields).with_context(|| format!("resource {position}"))?;
        match list(fields, "instances")? {
            [] => without_instances.push(resource.clone()),
            instances => {
                adoption.resource(&address, fields, instances).with_context(|| format!("`{address}`"))?
            }
        }
    }
    let field = |key| file.fields.get(key).cloned().unwrap_or_default();
    let until_update =
        Map::from([("check_results", field("check_results")), ("resources", without_instances.into())]);
    let notes: [(&str, Value); 7] = [
        (notes::LINEAGE, field("lineage")),
        (notes::SERIAL, file.serial().into()),
        (notes::VERSION, field("terraform_version")),
        (notes::HOSTS, adoption.hosts.into_iter().collect::<Map>().into()),
        (notes::OUTPUTS, output_details.into()),
        (notes::EXTRA, unknown_fields(&file.fields, &[&FILE_FIELDS])),
        (notes::UNTIL_UPDATE, Value::from(until_update).into_secret()),
    ];
    let notes = notes.into_iter().filter(|(_, value)| !value.is_null()).collect();
    let snapshot = Snapshot { resources: adoption.entries.list, pending: Vec::new(), notes };
    snapshot.verify()?;
    Ok(snapshot)
}

/// A snapshot's entries in the making, each after the modules that hold it.
pub(crate) struct Entries<'a> {
    layout: &'a Layout,
    seen: HashSet<Urn>,
    pub list: Vec<Arc<Resource>>,
}

impl<'a> Entries<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self { layout, seen: HashSet::new(), list: Vec::new() }
    }

    pub fn push(&mut self, resource: impl Into<Arc<Resource>>) {
        let resource = resource.into();
        self.seen.insert(resource.urn.clone());
        self.list.push(resource);
    }

    pub fn open_module(&mut self, path: &ModulePath) {
        let Some(parent) = path.parent().filter(|_| !self.seen.contains(&self.layout.module_urn(path)))
        else {
            return;
        };
        self.open_module(&parent);
        self.push(self.layout.entry(self.layout.module_goal(path)));
    }
}

struct Adoption<'a> {
    entries: Entries<'a>,
    providers: HashMap<ProviderAddress, ProviderRef>,
    hosts: BTreeMap<Text, Text>,
    /// Lists of dependencies, so that equal ones are shared.
    lists: HashSet<Arc<[Text]>>,
}

impl Adoption<'_> {
    fn resource(&mut self, address: &Address, resource: &Map, instances: &[Value]) -> Result<()> {
        self.entries.open_module(&address.module);
        let mut entries = Vec::with_capacity(instances.len());
        for instance in instances {
            let instance = instance.as_map().ok_or_else(|| failure!("an instance is not an object"))?;
            entries.push(self.instance(address, resource, instance)?);
        }
        entries.sort_by_key(|entry| entry.condemned);
        entries.into_iter().for_each(|entry| self.entries.push(entry));
        Ok(())
    }

    fn instance(&mut self, block: &Address, resource: &Map, instance: &Map) -> Result<Resource> {
        let key = InstanceKey::from_value(instance.get("index_key").unwrap_or(&Value::Null));
        let address =
            block.with_key(key.ok_or_else(|| failure!("an `index_key` is not an index or a string"))?);
        let provider = instance.get_str("provider").or(resource.get_str("provider"));
        let provider: ProviderAddress = provider.ok_or_else(|| failure!("it has no `provider`"))?.parse()?;
        let object = object::adopt(&provider.source, &address.ty, instance)?;
        let deposed_key = instance.get_str("deposed").filter(|key| !key.is_empty()).map(Text::from);
        let notes = [
            (RESOURCE_NOTE, unknown_fields(resource, &[&RESOURCE_FIELDS])),
            (INSTANCE_NOTE, unknown_fields(instance, &[&PLACEMENT_FIELDS, &object::INSTANCE_FIELDS])),
        ];
        let layout = self.entries.layout;
        Ok(Resource {
            id: object.id,
            outputs: object.outputs,
            provider_data: object.data,
            provider: Some(self.provider(&provider)),
            condemned: deposed_key.is_some(),
            deposed_key,
            taint: match instance.get_str("status").unwrap_or_default() {
                "" => false,
                "tainted" => true,
                other => bail!("an instance has the status `{other}`, which plumb does not know"),
            },
            placement: Some(Arc::new(self.placement(&address, instance)?)),
            notes: notes.into_iter().filter(|(_, fields)| !fields.is_null()).collect(),
            ..layout.entry(layout.resource_goal(&address, &provider.source))
        })
    }

    fn placement(&mut self, address: &Address, instance: &Map) -> Result<Placement> {
        let names = list(instance, "dependencies")?.iter().map(|name| name.as_text().cloned());
        let after: Option<Arc<[Text]>> = names.collect();
        let after = after.ok_or_else(|| failure!("`dependencies` must be strings"))?;
        let after = self.lists.get(&after).cloned().unwrap_or(after);
        self.lists.insert(after.clone());
        Ok(Placement {
            address: address.to_string().into(),
            block: address.block(),
            after,
            create_first: instance.get("create_before_destroy").and_then(Value::as_bool).unwrap_or_default(),
            role: if address.mode == Mode::Data { Role::Data } else { Role::Managed },
        })
    }

    fn provider(&mut self, address: &ProviderAddress) -> ProviderRef {
        let portable = portable_source(&address.source);
        if let Some(host) = address.source.strip_suffix(portable).and_then(|host| host.strip_suffix('/')) {
            self.hosts.insert(portable.into(), host.into());
        }
        let entries = &mut self.entries;
        let known = self.providers.entry(address.portable()).or_insert_with(|| {
            let goal = entries.layout.provider_goal(address);
            let inputs = goal.provider.package.clone().unwrap_or_default().written_to(Map::new());
            let reference = ProviderRef { urn: entries.layout.urn(&goal), id: "adopted".into() };
            entries.push(Resource { id: Some(reference.id.clone()), inputs, ..entries.layout.entry(goal) });
            reference
        });
        known.clone()
    }
}

fn block_address(resource: &Map) -> Result<Address> {
    let text = |key| resource.get_str(key).ok_or_else(|| failure!("it has no `{key}`"));
    let mode = match text("mode")? {
        "managed" => "",
        "data" => "data.",
        other => bail!("it has the mode `{other}`, which a state cannot hold"),
    };
    let module: ModulePath = resource.get_str("module").unwrap_or_default().parse()?;
    format!("{}{mode}{}.{}", module.prefix(), text("type")?, text("name")?).parse()
}

/// The outputs' values, and what else is said of each.
fn outputs(file: &Map) -> Result<(Map, Map)> {
    let (mut values, mut details) = (Vec::new(), Vec::new());
    for (name, output) in file.get("outputs").and_then(Value::as_map).cloned().unwrap_or_default() {
        let Value::Map(mut fields) = output else { bail!("the output `{name}` is not an object") };
        let value = fields.remove("value").unwrap_or_default();
        let (value, detail) = output_entry(value, fields);
        values.push((name.clone(), value));
        details.push((name, detail));
    }
    Ok((values.into_iter().collect(), details.into_iter().collect()))
}

/// An output's value as the stack holds it, and its entry in [`notes::OUTPUTS`]. The type of a sensitive
/// output is secret too, since it spells out an object's keys.
pub fn output_entry(value: Value, fields: Map) -> (Value, Value) {
    if fields.get("sensitive").and_then(Value::as_bool) == Some(true) {
        (value.into_secret(), Value::from(fields).into_secret())
    } else {
        (value, fields.into())
    }
}

fn list<'a>(fields: &'a Map, key: &str) -> Result<&'a [Value]> {
    match fields.get(key) {
        None | Some(Value::Null) => Ok(&[]),
        Some(value) => value.as_list().ok_or_else(|| failure!("`{key}` is not a list")),
    }
}

/// Null if there are none. Nobody can say what they hold, so they are secret.
fn unknown_fields(fields: &Map, known: &[&[&str]]) -> Value {
    let unknown =
        fields.clone().into_iter().filter(|(key, _)| !known.iter().any(|names| names.contains(&&**key)));
    Some(unknown.collect::<Map>())
        .filter(|map| !map.is_empty())
        .map_or(Value::Null, |map| Value::from(map).into_secret())
}
