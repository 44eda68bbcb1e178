//! Keeping secrets masked without losing the fact that they changed.

use std::collections::HashSet;

use plumb_core::{Diff, Echoes, Map, PropertyPath, Resource, Segment, Step, Value};
use serde::{Deserialize, Serialize};

/// The maps, in which each value that equals a secret of any of them is secret too.
pub(crate) fn with_echoes_marked<const N: usize>(maps: [&Map; N]) -> [Map; N] {
    let mut echoes = Echoes::default();
    maps.iter().for_each(|map| echoes.learn_all(map));
    maps.map(|map| echoes.marked(map))
}

/// Where a step puts one secret in place of another. In a saved run the two look alike.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ChangedSecrets {
    inputs: Vec<PropertyPath>,
    outputs: Vec<PropertyPath>,
}

impl ChangedSecrets {
    pub(crate) fn of(step: &Step) -> Self {
        let (Some(old), Some(new)) = (&step.old, &step.new) else { return Self::default() };
        Self { inputs: changed(&old.inputs, &new.inputs), outputs: changed(&old.outputs, &new.outputs) }
    }

    /// Makes the masked secrets of the new state differ from the old ones, where the real ones did.
    pub(crate) fn restore(self, new: &mut Resource) {
        for (properties, paths) in [(&mut new.inputs, self.inputs), (&mut new.outputs, self.outputs)] {
            if !paths.is_empty() {
                *properties =
                    distinguish_entries(properties, &PropertyPath::default(), &paths.into_iter().collect());
            }
        }
    }
}

fn changed(old: &Map, new: &Map) -> Vec<PropertyPath> {
    if !new.contains_secret() {
        return Vec::new();
    }
    let is_secret =
        |path: &PropertyPath| [old, new].iter().all(|side| path.get(side).is_some_and(|it| it.is_secret()));
    Diff::between(old, new).changes.into_iter().map(|change| change.path).filter(is_secret).collect()
}

fn distinguish_entries(map: &Map, path: &PropertyPath, changed: &HashSet<PropertyPath>) -> Map {
    map.iter()
        .map(|(key, item)| (key.clone(), distinguish(item, &path.child(Segment::Key(key.clone())), changed)))
        .collect()
}

fn distinguish(value: &Value, path: &PropertyPath, changed: &HashSet<PropertyPath>) -> Value {
    match value {
        Value::Secret(_) if changed.contains(path) => Value::from(true).into_secret(),
        Value::Map(map) => distinguish_entries(map, path, changed).into(),
        Value::List(items) => {
            let item = |(index, item)| distinguish(item, &path.child(Segment::Index(index)), changed);
            Value::list(items.iter().enumerate().map(item))
        }
        _ => value.clone(),
    }
}
