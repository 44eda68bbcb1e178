//! Where a planned object differs from the prior one, and which differences force a replacement.

use plumb_core::{ChangeKind, Type};
use plumb_cty::{Block, Marks, Path, Step, TypeExt, Value};

use super::{is_set, member, same, steps};

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: Path,
    pub kind: ChangeKind,
    pub replaces: bool,
}

/// The innermost differences. A set, a marked value and a dynamic slot are each compared whole.
///
/// The provider's `candidates` force a replacement only where the value really differs, or is write-only.
pub fn differences(
    block: &Block,
    ty: &Type,
    prior: &Value,
    planned: &Value,
    candidates: &[Path],
) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(ty, prior, planned, &mut Vec::new(), &mut found);
    for candidate in candidates {
        let path = outside_sets(candidate, prior, planned);
        let (before, after) = (prior.at(path), planned.at(path));
        let null = Value::NULL;
        if !same(before.unwrap_or(&null), after.unwrap_or(&null)) {
            let overlapping = found.iter_mut().filter(|one| overlap(&one.path.0, path));
            overlapping.for_each(|one| one.replaces = true);
        } else if is_write_only(block, path) {
            found.push(Difference { path: Path(path.to_vec()), kind: ChangeKind::Update, replaces: true });
        }
    }
    found
}

fn compare(ty: &Type, before: &Value, after: &Value, here: &mut Vec<Step>, found: &mut Vec<Difference>) {
    let is_open = |value: &Value| {
        (value.as_items().is_some() || value.as_entries().is_some())
            && !is_set(value)
            && value.marks().is_empty()
    };
    if ty.is_dynamic() || !is_open(before) || !is_open(after) {
        if !same(before, after) {
            found.push(Difference {
                path: Path(here.clone()),
                kind: kind_of(before, after),
                replaces: false,
            });
        }
        return;
    }
    for (step, old) in steps(before) {
        let inner = match &step {
            Step::Attribute(name) => ty.attribute(name),
            _ => ty.element(),
        };
        let new = member(after, &step);
        here.push(step);
        match new {
            Some(new) => compare(inner.unwrap_or(old.ty()), old, new, here, found),
            None => {
                found.push(Difference { path: Path(here.clone()), kind: ChangeKind::Delete, replaces: false })
            }
        }
        here.pop();
    }
    let added = steps(after).filter(|(step, _)| member(before, step).is_none());
    found.extend(added.map(|(step, _)| Difference {
        path: Path(here.clone()).child(step),
        kind: ChangeKind::Add,
        replaces: false,
    }));
}

fn kind_of(before: &Value, after: &Value) -> ChangeKind {
    match (before.is_null(), after.is_null()) {
        (true, _) => ChangeKind::Add,
        (_, true) => ChangeKind::Delete,
        _ => ChangeKind::Update,
    }
}

/// The path as far as the first set, whose members have no place.
fn outside_sets<'a>(path: &'a Path, prior: &Value, planned: &Value) -> &'a [Step] {
    let is_at_set = |length: &usize| {
        [prior, planned].iter().any(|value| value.at(&path.0[..*length]).is_some_and(is_set))
    };
    &path.0[..(1..path.0.len()).find(is_at_set).unwrap_or(path.0.len())]
}

fn overlap(a: &[Step], b: &[Step]) -> bool {
    a.iter().zip(b).all(|pair| match pair {
        (Step::Attribute(a) | Step::Key(a), Step::Attribute(b) | Step::Key(b)) => a == b,
        (a, b) => a == b,
    })
}

fn is_write_only(block: &Block, path: &[Step]) -> bool {
    match path {
        [] => false,
        [Step::Attribute(name), rest @ ..] => {
            block.attributes.get(name).is_some_and(|attribute| attribute.write_only)
                || block.nested(name).is_some_and(|(_, inner)| is_write_only(inner, rest))
        }
        [_, rest @ ..] => is_write_only(block, rest),
    }
}

/// The places that are sensitive in `marked`, and neither so nor inside a sensitive value in `other`.
pub fn sensitive_only_in(marked: &Value, other: &Value) -> Vec<Path> {
    let is_covered = |path: &Path| {
        (0..=path.0.len()).any(|length| other.at(&path.0[..length]).is_some_and(Value::is_sensitive))
    };
    marked.marked_paths(Marks::SENSITIVE).into_iter().filter(|path| !is_covered(path)).collect()
}
