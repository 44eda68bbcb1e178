//! Pulumi creates a replacement before it deletes the old object, and Terraform's providers are written
//! for the other order. Where the two objects are really one, the deletion takes the new one too.
//!
//! No schema says what names an object. Deleting first on a guess would cause outages, so plumb does so
//! only for types that it knows, and checks the rest afterwards.

use std::collections::HashMap;

use parking_lot::Mutex;
use plumb_core::{Diagnostic, Urn, failure};

use crate::{
    dialect::Instance,
    session::{Change, Session, Topic},
};

/// Types whose creation overwrites whatever is at a place, and the attribute that holds the place.
const PLACES: [(&str, &str); 2] = [("local_file", "filename"), ("local_sensitive_file", "filename")];

/// Whether a replacement might be made in the very place of the old object.
pub fn may_overwrite(topic: Topic<'_>, change: &Change) -> bool {
    PLACES.iter().filter(|(ty, _)| *ty == &**topic.form.type_name()).any(|(_, attribute)| {
        let [old, new] =
            [&change.prior, &change.planned].map(|object| object.attributes.get(attribute)?.as_str());
        old.zip(new).is_none_or(|(old, new)| old == new)
    })
}

/// The objects that one run has created.
#[derive(Default)]
pub struct Successors(Mutex<HashMap<Urn, Instance>>);

impl Successors {
    pub fn remember(&self, urn: &Urn, created: &Instance) {
        self.0.lock().insert(urn.clone(), created.clone());
    }

    /// After an old object is deleted, fails the run if its replacement has gone with it.
    pub async fn check(&self, session: &Session, topic: Topic<'_>) {
        let Some((urn, successor)) = topic.urn.and_then(|urn| self.0.lock().remove_entry(urn)) else {
            return;
        };
        if let Ok(None) = session.read(topic, &successor).await {
            let lost = failure!("deleting the old object also removed its replacement: they were one object")
                .with_hint(
                    "run `plumb up --refresh` to make it again, and set the option `deleteBeforeReplace`",
                );
            session.events.report(Diagnostic::from(lost).about(&urn));
        }
    }
}
