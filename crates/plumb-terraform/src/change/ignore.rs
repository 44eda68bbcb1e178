use plumb_core::{PropertyPath, Segment, Type};
use plumb_cty::{Block, Marks, Step, Value};

use super::member;

/// `wanted`, with what `prior` has at each of `paths`. The path `*` stands for everything.
///
/// With a `block`, the result is a configuration, so it leaves out what only the provider may set.
pub fn ignore_changes(block: Option<&Block>, prior: &Value, wanted: &Value, paths: &[PropertyPath]) -> Value {
    if prior.is_null() || paths.is_empty() {
        return wanted.clone();
    }
    let kept = paths.iter().fold(wanted.clone(), |wanted, path| keep(prior, &wanted, &path.0));
    match block {
        Some(block) if paths.iter().any(|path| path.0 == [Segment::Any]) => block.map_attributes(
            &kept,
            &|attribute| attribute.computed && !attribute.optional,
            &|_, value| Value::null(value.ty().clone()),
        ),
        _ => kept,
    }
}

fn keep(prior: &Value, wanted: &Value, path: &[Segment]) -> Value {
    // What comes out of a sensitive container stays sensitive.
    let inherited = prior.marks().without(wanted.marks());
    match path {
        [] | [Segment::Any] => prior.clone(),
        [Segment::Key(key)] if matches!(wanted.ty(), Type::Map(_)) => {
            keep_entry(prior, wanted, key, inherited)
        }
        [segment, rest @ ..] => wanted.map_members(|step, value| match member(prior, &step) {
            Some(before) if selects(segment, &step) => keep(&before.clone().marked(inherited), value, rest),
            _ => value.clone(),
        }),
    }
}

/// Ignoring a map's key also ignores its coming and going.
fn keep_entry(prior: &Value, wanted: &Value, key: &plumb_core::Text, inherited: Marks) -> Value {
    let mut entries = wanted.as_entries().cloned().unwrap_or_default();
    match prior.get(key) {
        Some(before) => entries.insert(key.clone(), before.clone().marked(inherited)),
        None => entries.remove(key),
    };
    if !wanted.is_known() || (wanted.is_null() && entries.is_empty()) {
        return wanted.clone();
    }
    Value::mapping_like(wanted.ty(), entries).marked(wanted.marks())
}

fn selects(segment: &Segment, step: &Step) -> bool {
    match (segment, step) {
        (Segment::Any, _) => true,
        (Segment::Key(wanted), Step::Attribute(name) | Step::Key(name)) => wanted == name,
        (Segment::Index(wanted), Step::Index(index)) => wanted == index,
        _ => false,
    }
}
