//! Which lists are sets. States, logs and programs hold both alike, and only a provider's plan tells them apart.

use std::{collections::BTreeSet, sync::Arc};

use plumb_core::{Map, PropertyPath, Segment, Step, Value};
use serde::{Deserialize, Serialize};

/// The places that hold sets, with `*` for any index.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sets(BTreeSet<PropertyPath>);

impl Sets {
    pub(super) fn among<'a>(sides: impl IntoIterator<Item = &'a Map>) -> Self {
        let mut sets = Self::default();
        for side in sides {
            sets.find(&mut PropertyPath::default(), &side.clone().into());
        }
        sets
    }

    /// Those that a step's diff needs.
    pub(crate) fn of(step: &Step) -> Self {
        let new = step.new.iter().filter(|_| step.diff.differs || step.urn.is_root());
        Self::among(new.flat_map(|new| [&new.inputs, &new.outputs]))
    }

    /// The properties, with a set for each list at one of these places.
    pub(crate) fn restore(&self, properties: &Map) -> Map {
        if self.0.is_empty() {
            properties.clone()
        } else {
            self.restore_entries(&PropertyPath::default(), properties)
        }
    }

    fn find(&mut self, path: &mut PropertyPath, value: &Value) {
        if matches!(value, Value::Set(_)) {
            self.0.insert(path.clone());
        }
        let mut descend = |segment, item| {
            path.0.push(segment);
            self.find(path, item);
            path.0.pop();
        };
        match value {
            Value::Map(map) => map.iter().for_each(|(key, item)| descend(Segment::Key(key.clone()), item)),
            Value::List(items) | Value::Set(items) => {
                items.iter().for_each(|item| descend(Segment::Any, item))
            }
            _ => {}
        }
    }

    fn restore_entries(&self, path: &PropertyPath, map: &Map) -> Map {
        map.iter()
            .map(|(key, item)| (key.clone(), self.restore_at(&path.child(Segment::Key(key.clone())), item)))
            .collect()
    }

    fn restore_at(&self, path: &PropertyPath, value: &Value) -> Value {
        match value {
            Value::Map(map) => self.restore_entries(path, map).into(),
            Value::List(items) | Value::Set(items) => {
                let member = path.child(Segment::Any);
                let items = Arc::new(items.iter().map(|item| self.restore_at(&member, item)).collect());
                if self.0.contains(path) { Value::Set(items) } else { Value::List(items) }
            }
            _ => value.clone(),
        }
    }
}
