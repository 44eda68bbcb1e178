//! Secrets that Terraform's language lets go without their mark.
//!
//! Terraform does not mark the `output` of a `terraform_data`, nor the `outputs` of a remote state. Marking
//! what is made from them would change plans and exports. So an object that holds such a secret is stored
//! sealed, as an adopted one is: encrypted, with only Terraform's marks on record.
//!
//! The front end follows such secrets through expressions, and tells [`Events`] what it makes of them. Here
//! they are also sought inside what providers make of them.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{
    Change, Event, Events, Journal, Map, Resource, Result, Snapshot, Value, async_trait,
    json::{self, Secrets},
};

use crate::object::{self, Record, Sealed};

/// The attribute of a type that loses its marks in the language.
pub fn unmarked_attribute(type_name: &str) -> Option<&'static str> {
    match type_name {
        "terraform_data" => Some("output"),
        "terraform_remote_state" => Some("outputs"),
        _ => None,
    }
}

/// Knows such secrets by their text.
struct Concealer {
    /// Used only for its masking.
    known: Events,
    knows_any: AtomicBool,
}

impl Default for Concealer {
    fn default() -> Self {
        Self { known: Events::new(Arc::new(|_: Event| {})), knows_any: AtomicBool::new(false) }
    }
}

impl Concealer {
    /// Learns the secrets that an object of this type lets go.
    fn learn_from(&self, type_name: &str, attributes: &Map) {
        if let Some(value) = unmarked_attribute(type_name).and_then(|name| attributes.get(name)) {
            self.learn(value);
        }
    }

    fn learn(&self, value: &Value) {
        value.any(&mut |part| {
            if let Value::Secret(inner) = part
                && !inner.is_null()
            {
                // The words of a dynamic slot's type are no secret.
                let content = inner.get("type").and(inner.get("value")).unwrap_or(inner);
                self.known.learn(&content.clone().into_secret());
                self.knows_any.store(true, Ordering::Release);
            }
            false
        });
    }

    fn mark(&self, value: &Value) -> Option<Value> {
        let holds = |text: &str| self.known.mask(text) != text;
        let unpacked = |text: &str| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok();
        let is_secret = match value {
            _ if value.is_secret() || !self.knows_any.load(Ordering::Acquire) => return Some(value.clone()),
            Value::String(text) => holds(text) || unpacked(text).is_some_and(|text| holds(&text)),
            Value::Number(number) => holds(&number.to_string()),
            _ => false,
        };
        is_secret.then(|| value.clone().into_secret())
    }

    /// The entry with each known secret marked. `None` if it shows none.
    fn marked_entry(&self, entry: &Resource) -> Option<Resource> {
        if entry.placement.is_none() || entry.urn.is_provider() || !self.knows_any.load(Ordering::Acquire) {
            return None;
        }
        let [inputs, outputs] =
            [&entry.inputs, &entry.outputs].map(|map| map.rewrite(|part| self.mark(part)));
        let id = entry.id.clone().filter(|id| self.mark(&id.clone().into()).is_none());
        (inputs != entry.inputs || outputs != entry.outputs).then(|| Resource {
            id,
            inputs,
            outputs,
            ..entry.clone()
        })
    }
}

/// A journal that seals each object in which such a secret stands.
pub struct ConcealingJournal {
    inner: Arc<dyn Journal>,
    concealer: Concealer,
    events: Events,
}

/// Tells `events` the secrets of sealed objects, which lose their marks when they are unsealed.
pub fn recall_concealed(events: &Events, prior: &Snapshot) {
    for entry in prior.resources.iter().filter(|entry| object::is_sealed(entry)) {
        entry.outputs.values().for_each(|value| events.learn_concealed(value));
    }
}

impl ConcealingJournal {
    pub fn new(inner: Arc<dyn Journal>, prior: &Snapshot, events: Events) -> Self {
        let journal = Self { inner, concealer: Concealer::default(), events };
        for entry in &prior.resources {
            journal.learn_from(entry);
            // An object may keep a secret that its source no longer has.
            if object::is_sealed(entry) {
                entry.outputs.values().for_each(|value| journal.concealer.learn(value));
            }
        }
        journal
    }

    fn learn_from(&self, entry: &Resource) {
        if let Some((_, type_name)) = object::source_and_type(entry) {
            self.concealer.learn_from(type_name, &entry.outputs);
        }
    }

    /// `None` if the entry shows no secret.
    fn marked_entry(&self, entry: &Resource) -> Option<Resource> {
        let concealed = self.events.conceal_entry(entry).filter(|_| !entry.urn.is_provider());
        self.concealer.marked_entry(concealed.as_ref().unwrap_or(entry)).or(concealed)
    }

    fn conceal(&self, change: &mut Change) {
        match change {
            Change::Put { resource, .. } => {
                self.learn_from(resource);
                if let Some(mut marked) = self.marked_entry(resource) {
                    marked.provider_data = sealed_record(resource).unwrap_or(marked.provider_data);
                    *resource = Arc::new(marked);
                }
            }
            Change::Begin { operation, .. } => {
                if let Some(marked) = self.marked_entry(&operation.resource) {
                    operation.resource = Arc::new(marked);
                }
            }
            _ => {}
        }
    }
}

/// `None` if the entry has no record, or is sealed already.
fn sealed_record(entry: &Resource) -> Option<Value> {
    let record = Record::of(entry).ok().filter(|record| record.sealed.is_none())?;
    let json = json::to_string(&entry.outputs.reveal_all().into(), Secrets::Revealed).ok()?.into();
    Some(Record { sealed: Some(Sealed { json, flat: false }), ..record }.to_value())
}

#[async_trait]
impl Journal for ConcealingJournal {
    fn record(&self, mut changes: Vec<Change>) {
        changes.iter_mut().for_each(|change| self.conceal(change));
        self.inner.record(changes);
    }

    async fn flush(&self) -> Result<()> {
        self.inner.flush().await
    }
}
