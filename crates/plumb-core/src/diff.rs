use crate::{Map, PropertyPath, Segment, Text, Value};

/// How a resource differs from its goal, as its provider sees it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diff {
    /// Whether anything differs. A provider may say so and name no property.
    pub differs: bool,
    pub changes: Vec<PropertyChange>,
    /// Whether `changes` are exact paths. If not, they name whole properties, and a view compares inputs.
    pub detailed: bool,
    /// The changed top-level properties as the provider listed them, if it did.
    pub listed_keys: Vec<Text>,
    /// Whether a replacement must delete the old object before it creates the new.
    pub delete_first: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PropertyChange {
    pub path: PropertyPath,
    pub kind: ChangeKind,
    /// Whether this change cannot be made in place.
    pub replaces: bool,
    /// Whether the old side is the old inputs. If not, it is the old outputs.
    pub of_inputs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Add,
    Update,
    Delete,
}

impl Diff {
    /// The exact differences between two sets of inputs, none of which forces a replacement.
    pub fn between(old: &Map, new: &Map) -> Self {
        let mut changes = Vec::new();
        for (key, old, new) in old.join(new) {
            compare(&mut PropertyPath::key(key.clone()), old, new, &mut changes);
        }
        Self { differs: !changes.is_empty(), changes, detailed: true, ..Self::default() }
    }

    pub fn replaces(&self) -> bool {
        self.changes.iter().any(|change| change.replaces)
    }

    /// The paths that force a replacement.
    pub fn replacing_paths(&self) -> impl Iterator<Item = &PropertyPath> {
        self.changes.iter().filter(|change| change.replaces).map(|change| &change.path)
    }

    /// The top-level properties that changed.
    pub fn keys(&self) -> Vec<Text> {
        if self.listed_keys.is_empty() {
            roots(self.changes.iter().map(|change| &change.path))
        } else {
            self.listed_keys.clone()
        }
    }

    /// The top-level properties that force a replacement.
    pub fn replacing_keys(&self) -> Vec<Text> {
        roots(self.replacing_paths())
    }
}

fn roots<'a>(paths: impl Iterator<Item = &'a PropertyPath>) -> Vec<Text> {
    let mut keys: Vec<Text> = paths.filter_map(PropertyPath::root).cloned().collect();
    keys.sort();
    keys.dedup();
    keys
}

fn compare(
    path: &mut PropertyPath,
    old: Option<&Value>,
    new: Option<&Value>,
    changes: &mut Vec<PropertyChange>,
) {
    let mut descend = |segment, old, new| {
        path.0.push(segment);
        compare(path, old, new, changes);
        path.0.pop();
    };
    // A secret is compared whole, because the keys inside it are secret too.
    let kind = match (old.filter(|old| !old.is_null()), new.filter(|new| !new.is_null())) {
        (None, None) => return,
        (None, Some(_)) => ChangeKind::Add,
        (Some(_), None) => ChangeKind::Delete,
        (Some(Value::Map(old)), Some(Value::Map(new))) => {
            return old.join(new).for_each(|(key, old, new)| descend(Segment::Key(key.clone()), old, new));
        }
        (Some(Value::List(old)), Some(Value::List(new))) => {
            let length = old.len().max(new.len());
            let null_may_hide_a_change =
                old.iter().chain(new.iter()).any(Value::is_null) && old.len() != new.len();
            if !null_may_hide_a_change {
                return (0..length)
                    .for_each(|index| descend(Segment::Index(index), old.get(index), new.get(index)));
            }
            ChangeKind::Update
        }
        (Some(old), Some(new)) if old.same_as(new) => return,
        (Some(_), Some(_)) => ChangeKind::Update,
    };
    changes.push(PropertyChange { path: path.clone(), kind, replaces: false, of_inputs: true });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_names_the_innermost_change() {
        let old = serde_json::from_str(r#"{"a": {"b": 1, "c": null}, "gone": 1, "list": [1]}"#).unwrap();
        let new = serde_json::from_str(r#"{"a": {"b": 2}, "list": [1, 2]}"#).unwrap();
        let diff = Diff::between(&old, &new);
        let changes: Vec<_> =
            diff.changes.iter().map(|change| format!("{:?} {}", change.kind, change.path)).collect();
        assert_eq!(changes, ["Update a.b", "Delete gone", "Add list[1]"]);
    }
}
