//! Between the open form of a state and the sealed one.

use std::{collections::HashMap, sync::Arc};

use plumb_core::{
    Change, Context, Map, PendingOperation, Placement, RESERVED_KEY, Resource, Result, Role, Seed, Snapshot,
    Text, Value,
    json::{self, Cipher, Secrets, literal},
};

use super::{holds_secret, numbers};

/// All that [`seal_resource`] may write under [`RESERVED_KEY`].
const RESERVED_ENTRIES: [&str; 12] = [
    "address",
    "after",
    "block",
    "createFirst",
    "deposedKey",
    "exactInputs",
    "exactOutputs",
    "notes",
    "providerData",
    "role",
    "seed",
    "shadowed",
];

pub fn seal(snapshot: &Snapshot, secrets: Secrets<'_>) -> Result<Snapshot> {
    let notes = snapshot.notes.iter().map(|(key, note)| Ok((key.clone(), seal_note(note, secrets)?)));
    Ok(Snapshot {
        resources: snapshot
            .resources
            .iter()
            .map(|open| seal_resource(open, None, secrets))
            .collect::<Result<_>>()?,
        pending: snapshot.pending.iter().map(|open| seal_operation(open, secrets)).collect::<Result<_>>()?,
        notes: notes.collect::<Result<_>>()?,
    })
}

pub fn seal_change(change: Change, cipher: &dyn Cipher) -> Result<Change> {
    let secrets = Secrets::Encrypted(cipher);
    Ok(match change {
        Change::Put { slot, resource } => {
            Change::Put { slot, resource: seal_resource(&resource, None, secrets)? }
        }
        Change::Begin { id, operation } => {
            Change::Begin { id, operation: seal_operation(&operation, secrets)? }
        }
        Change::Note { key, value } if !value.is_null() => {
            Change::Note { key, value: seal_note(&value, secrets)? }
        }
        other => other,
    })
}

fn seal_operation(open: &PendingOperation, secrets: Secrets<'_>) -> Result<PendingOperation> {
    Ok(PendingOperation {
        kind: open.kind,
        resource: seal_resource(&open.resource, open.seed, secrets)?,
        seed: None,
    })
}

fn seal_note(note: &Value, secrets: Secrets<'_>) -> Result<Value> {
    let text = as_text(note)?;
    Ok(text.try_rewrite(&mut |value| seal_secret(value, secrets))?.unwrap_or(text))
}

/// Shares the resource if it has nothing to seal.
fn seal_resource(open: &Arc<Resource>, seed: Option<Seed>, secrets: Secrets<'_>) -> Result<Arc<Resource>> {
    let (inputs, exact_inputs) = numbers::round(&open.inputs);
    let (outputs, exact_outputs) = numbers::round(&open.outputs);
    let (inputs, mut outputs) = (literal::escape(&inputs), literal::escape(&outputs));
    let mut reserved = vec![
        ("deposedKey", open.deposed_key.clone().into()),
        ("exactInputs", exact_inputs.into()),
        ("exactOutputs", exact_outputs.into()),
        ("notes", (!open.notes.is_empty()).then(|| as_text(&open.notes.clone().into())).transpose()?.into()),
        (
            "providerData",
            (!open.provider_data.is_null()).then(|| as_text(&open.provider_data)).transpose()?.into(),
        ),
        ("shadowed", outputs.get(RESERVED_KEY).cloned().into()),
        ("seed", seed.map(hex::encode).into()),
    ];
    if let Some(placement) = &open.placement {
        reserved.extend(placement_entries(placement)?);
    }
    let reserved: Map = reserved.into_iter().filter(|(_, value): &(_, Value)| !value.is_null()).collect();
    let trigger = &open.settings().replacement_trigger;
    let escaped = (!trigger.is_null()).then(|| literal::apply(literal::escape, trigger));
    let escaped = escaped.filter(|escaped| escaped != trigger);
    let mut encrypt = |value: &Value| seal_secret(value, secrets);
    let plain = reserved.is_empty();
    if !plain {
        outputs.insert(RESERVED_KEY, reserved);
    }
    let sealed = (
        inputs.try_rewrite(&mut encrypt)?,
        outputs.try_rewrite(&mut encrypt)?,
        escaped.as_ref().unwrap_or(trigger).try_rewrite(&mut encrypt)?.or(escaped),
    );
    if plain && matches!(sealed, (None, None, None)) && inputs == open.inputs && outputs == open.outputs {
        return Ok(open.clone());
    }
    let mut resource = Resource {
        inputs: sealed.0.unwrap_or(inputs),
        outputs: sealed.1.unwrap_or(outputs),
        provider_data: Value::Null,
        deposed_key: None,
        placement: None,
        notes: Map::new(),
        ..Resource::clone(open)
    };
    if let Some(trigger) = sealed.2 {
        resource.edit_settings(|settings| settings.replacement_trigger = trigger);
    }
    Ok(Arc::new(resource))
}

fn seal_secret(value: &Value, secrets: Secrets<'_>) -> Result<Option<Value>> {
    value.is_secret().then(|| Ok(serde_json::from_str(&json::to_string(value, secrets)?)?)).transpose()
}

/// A value as one string of JSON, which is secret if any part of the value is.
fn as_text(value: &Value) -> Result<Value> {
    let text = Value::from(json::to_string(&literal::apply(literal::escape, value), Secrets::Plaintext)?);
    Ok(if value.contains_secret() { text.into_secret() } else { text })
}

fn from_text(stored: &Value) -> Result<Value> {
    // A secret that was left encrypted is a secret null, and stays one.
    let Some(text) = stored.reveal().as_str() else { return Ok(stored.clone()) };
    Ok(literal::apply(literal::unescape, &json::revive(&json::parse_exact(text)?, None)?))
}

fn placement_entries(placement: &Placement) -> Result<[(&'static str, Value); 5]> {
    let role = match placement.role {
        Role::Managed => None,
        Role::Data => Some("data"),
        Role::Scaffolding => Some("scaffolding"),
    };
    let after = (!placement.after.is_empty()).then(|| serde_json::to_string(&placement.after)).transpose()?;
    Ok([
        ("address", placement.address.clone().into()),
        ("after", after.into()),
        ("block", placement.block.clone().into()),
        ("createFirst", placement.create_first.then_some("true").into()),
        ("role", role.into()),
    ])
}

pub fn open(sealed: &Snapshot, cipher: Option<&dyn Cipher>) -> Result<Snapshot> {
    let mut opener = Opener { cipher, lists: HashMap::new() };
    let resources =
        sealed.resources.iter().map(|sealed| Ok(opener.resource(sealed)?.0)).collect::<Result<_>>()?;
    let pending = sealed.pending.iter().map(|operation| {
        let (resource, seed) = opener.resource(&operation.resource)?;
        Ok(PendingOperation { kind: operation.kind, resource, seed })
    });
    let notes =
        json::revive_map(&sealed.notes, cipher)?.into_iter().map(|(key, note)| Ok((key, from_text(&note)?)));
    Ok(Snapshot { resources, pending: pending.collect::<Result<_>>()?, notes: notes.collect::<Result<_>>()? })
}

pub fn open_outputs(sealed: &Arc<Resource>, cipher: Option<&dyn Cipher>) -> Result<Map> {
    Ok(Opener { cipher, lists: HashMap::new() }.resource(sealed)?.0.outputs.clone())
}

struct Opener<'a> {
    cipher: Option<&'a dyn Cipher>,
    /// Each `after` list by its text, so that the instances of a block share one.
    lists: HashMap<Text, Arc<[Text]>>,
}

impl Opener<'_> {
    fn resource(&mut self, sealed: &Arc<Resource>) -> Result<(Arc<Resource>, Option<Seed>)> {
        self.try_resource(sealed).with_context(|| format!("cannot read the state of `{}`", sealed.urn))
    }

    fn try_resource(&mut self, sealed: &Arc<Resource>) -> Result<(Arc<Resource>, Option<Seed>)> {
        let inputs = literal::unescape(&json::revive_map(&sealed.inputs, self.cipher)?);
        let mut outputs = literal::unescape(&json::revive_map(&sealed.outputs, self.cipher)?);
        let reserved = outputs.remove(RESERVED_KEY).and_then(|reserved| reserved.reveal().as_map().cloned());
        let trigger = &sealed.settings().replacement_trigger;
        if inputs == sealed.inputs && outputs == sealed.outputs && trigger.is_null() {
            return Ok((sealed.clone(), None));
        }
        let mut resource = Resource { inputs, outputs, ..Resource::clone(sealed) };
        if !trigger.is_null() {
            let trigger = literal::apply(literal::unescape, &json::revive(trigger, self.cipher)?);
            resource.edit_settings(|settings| settings.replacement_trigger = trigger);
        }
        let reserved = reserved.unwrap_or_default();
        self.unpack(&reserved, &mut resource)?;
        let seed = reserved.get_str("seed").map(hex::FromHex::from_hex).transpose()?;
        Ok((Arc::new(resource), seed))
    }

    fn unpack(&mut self, reserved: &Map, resource: &mut Resource) -> Result<()> {
        if let Some(key) = reserved.keys().find(|key| !RESERVED_ENTRIES.contains(&&***key)) {
            return Err(super::too_new(format!("it has `{RESERVED_KEY}.{key}`, which plumb does not know")));
        }
        let text = |key: &str| reserved.get(key)?.reveal().as_text().cloned();
        let value = |key: &str| reserved.get(key).map_or(Ok(Value::Null), from_text);
        if let Some(output) = reserved.get("shadowed") {
            resource.outputs.insert(RESERVED_KEY, output.clone());
        }
        for (key, map) in [("exactInputs", &mut resource.inputs), ("exactOutputs", &mut resource.outputs)] {
            if let Some(record) = text(key) {
                *map = numbers::restore(map, &record)?;
            }
        }
        resource.deposed_key = text("deposedKey");
        resource.provider_data = value("providerData")?;
        resource.notes = value("notes")?.as_map().cloned().unwrap_or_default();
        if let Some((address, block)) = text("address").zip(text("block")) {
            let after = text("after").map(|after| self.shared_list(after)).transpose()?.unwrap_or_default();
            let role = match text("role").as_deref() {
                Some("data") => Role::Data,
                Some("scaffolding") => Role::Scaffolding,
                None => Role::Managed,
                Some(other) => {
                    return Err(super::too_new(format!(
                        "it has the role `{other}`, which plumb does not know"
                    )));
                }
            };
            let create_first = text("createFirst").is_some();
            resource.placement = Some(Arc::new(Placement { address, block, after, create_first, role }));
        }
        Ok(())
    }

    fn shared_list(&mut self, text: Text) -> Result<Arc<[Text]>> {
        if let Some(list) = self.lists.get(&text) {
            return Ok(list.clone());
        }
        let list: Arc<[Text]> = serde_json::from_str(&text)?;
        self.lists.insert(text, list.clone());
        Ok(list)
    }
}

/// Whether a sealed state has a secret object with the entry `form`.
pub fn has_secret(sealed: &Snapshot, form: &str) -> bool {
    let mut resources =
        sealed.resources.iter().chain(sealed.pending.iter().map(|operation| &operation.resource));
    holds_secret(&sealed.notes, form)
        || resources.any(|resource| {
            let trigger = &resource.settings().replacement_trigger;
            holds_secret(&resource.inputs, form)
                || holds_secret(&resource.outputs, form)
                || (!trigger.is_null() && holds_secret(&Map::from([("", trigger.clone())]), form))
        })
}
