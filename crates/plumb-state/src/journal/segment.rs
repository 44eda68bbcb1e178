//! One segment of a journal as JSON. Its values are sealed.

use plumb_core::{
    Change, OperationId, Result, Slot, Text, Value,
    json::{Encoded, read_document},
};
use serde::{Deserialize, Serialize, Serializer};

use crate::format::{SEALED, StoredOperation, StoredResource};

pub struct Segment {
    /// The SHA-256 of the checkpoint that the journal extends.
    pub base: String,
    pub changes: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredSegment {
    base: String,
    changes: Vec<StoredChange>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum StoredChange {
    Put {
        slot: Slot,
        resource: StoredResource,
    },
    Remove {
        slot: Slot,
    },
    Begin {
        id: OperationId,
        operation: StoredOperation,
    },
    End {
        id: OperationId,
    },
    Note {
        key: Text,
        #[serde(serialize_with = "sealed")]
        value: Value,
    },
}

fn sealed<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    Encoded(value, SEALED).serialize(serializer)
}

impl Segment {
    pub fn encode(base: &str, changes: &[Change]) -> Result<Vec<u8>> {
        let changes = changes.iter().map(|change| match change.clone() {
            Change::Put { slot, resource } => StoredChange::Put { slot, resource: StoredResource(resource) },
            Change::Remove { slot } => StoredChange::Remove { slot },
            Change::Begin { id, operation } => StoredChange::Begin { id, operation: (&operation).into() },
            Change::End { id } => StoredChange::End { id },
            Change::Note { key, value } => StoredChange::Note { key, value },
        });
        Ok(serde_json::to_vec(&StoredSegment { base: base.to_owned(), changes: changes.collect() })?)
    }

    pub fn decode(json: &[u8]) -> Result<Self> {
        let StoredSegment { base, changes } = read_document(json)?;
        let changes = changes.into_iter().map(|change| match change {
            StoredChange::Put { slot, resource } => Change::Put { slot, resource: resource.0 },
            StoredChange::Remove { slot } => Change::Remove { slot },
            StoredChange::Begin { id, operation } => Change::Begin { id, operation: operation.into() },
            StoredChange::End { id } => Change::End { id },
            StoredChange::Note { key, value } => Change::Note { key, value },
        });
        Ok(Self { base, changes: changes.collect() })
    }
}
