//! A provider's answer to `Diff`, as the engine's [`Diff`].

use plumb_core::{ChangeKind, Diff, Map, PropertyChange, PropertyPath, Text, Value};
use plumb_pulumi_proto::{self as pb, Changes, DiffKind};

/// Where the provider has no opinion, the inputs are compared.
pub(super) fn decode(reply: pb::DiffResponse, old_inputs: &Map, new_inputs: &Map) -> Diff {
    let mut diff = match reply.changes() {
        Changes::None => Diff::default(),
        Changes::Unknown => compare(old_inputs, new_inputs),
        Changes::Some => Diff {
            differs: true,
            changes: if reply.has_detailed_diff {
                reply.detailed_diff.iter().map(|(path, change)| exact(path, change)).collect()
            } else {
                reply.changed_keys.iter().map(|key| rough(path_of(key), old_inputs, new_inputs)).collect()
            },
            detailed: reply.has_detailed_diff,
            listed_keys: reply.changed_keys.iter().map(|key| Text::from(&**key)).collect(),
            delete_first: false,
        },
    };
    diff.delete_first = reply.delete_before_replace;
    if diff.differs && !diff.replaces() {
        for path in reply.replaces.iter().map(|key| path_of(key)) {
            let mut concerned =
                diff.changes.iter_mut().filter(|change| change.path.overlaps(&path)).peekable();
            if concerned.peek().is_some() {
                concerned.for_each(|change| change.replaces = true);
            } else {
                diff.changes.push(PropertyChange { replaces: true, ..rough(path, old_inputs, new_inputs) });
            }
        }
    }
    diff
}

/// A value that has become secret, or ceased to be, is a change too: the provider may store it another way.
fn compare(old: &Map, new: &Map) -> Diff {
    let mut diff = Diff::between(old, new);
    for (key, before, after) in old.join(new) {
        let remarked = |(a, b): (&Value, &Value)| a.contains_secret() != b.contains_secret() && a.same_as(b);
        if before.zip(after).is_some_and(remarked) {
            diff.changes.push(rough(PropertyPath::key(key.clone()), old, new));
            diff.differs = true;
        }
    }
    diff
}

/// Providers also send keys that are not valid paths.
fn path_of(text: &str) -> PropertyPath {
    text.parse().unwrap_or_else(|_| PropertyPath::key(text))
}

fn exact(path: &str, change: &pb::PropertyDiff) -> PropertyChange {
    let (kind, replaces) = match change.kind() {
        DiffKind::Add => (ChangeKind::Add, false),
        DiffKind::AddReplace => (ChangeKind::Add, true),
        DiffKind::Delete => (ChangeKind::Delete, false),
        DiffKind::DeleteReplace => (ChangeKind::Delete, true),
        DiffKind::Update => (ChangeKind::Update, false),
        DiffKind::UpdateReplace => (ChangeKind::Update, true),
    };
    PropertyChange { path: path_of(path), kind, replaces, of_inputs: change.of_inputs }
}

fn rough(path: PropertyPath, old: &Map, new: &Map) -> PropertyChange {
    let kind = match (path.get(old), path.get(new)) {
        (None, Some(_)) => ChangeKind::Add,
        (Some(_), None) => ChangeKind::Delete,
        _ => ChangeKind::Update,
    };
    PropertyChange { path, kind, replaces: false, of_inputs: true }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_with_no_opinion_can_still_force_a_replacement() {
        let reply = pb::DiffResponse { replaces: vec!["zone".into()], ..Default::default() };
        let (old, new) =
            (Map::from([("zone", "a"), ("size", "s")]), Map::from([("zone", "b"), ("size", "m")]));
        assert!(!decode(reply.clone(), &old, &old).differs);
        let diff = decode(reply, &old, &new);
        assert_eq!(
            (diff.keys(), diff.replacing_keys()),
            (vec!["size".into(), "zone".into()], vec!["zone".into()])
        );
    }

    #[test]
    fn no_changes_outranks_a_list_of_replacements() {
        let reply = pb::DiffResponse {
            changes: Changes::None.into(),
            replaces: vec!["a".into()],
            ..Default::default()
        };
        assert_eq!(decode(reply, &Map::new(), &Map::from([("a", 1)])), Diff::default());
    }
}
