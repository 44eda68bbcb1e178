//! Differences between values, as rows for people to read.

mod embedded;
mod lists;
mod resource;
mod sets;
mod strings;
mod values;
mod yaml;

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use plumb_core::{Asset, AssetSource, Map, PropertyPath, Segment, Value};
use serde::Serialize;

pub(crate) use self::{
    resource::{drift_rows, step_rows},
    sets::Sets,
};
use crate::{Detail, Line, Tone, secrets::with_echoes_marked};

/// One line of a diff.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub depth: usize,
    pub sign: Sign,
    pub line: Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sign {
    Add,
    Remove,
    Change,
    Context,
}

impl Sign {
    pub(crate) fn tone(self) -> Tone {
        match self {
            Self::Add => Tone::Added,
            Self::Remove => Tone::Removed,
            Self::Change => Tone::Changed,
            Self::Context => Tone::Plain,
        }
    }
}

impl Row {
    /// The row with its indent and sign in front.
    pub fn to_line(&self) -> Line {
        let sign = match self.sign {
            Sign::Add => "+ ",
            Sign::Remove => "- ",
            Sign::Change => "~ ",
            Sign::Context => "  ",
        };
        Line::of(self.sign.tone(), sign).then(self.line.clone()).indented(4 * self.depth)
    }
}

/// The differences between two sets of properties.
pub fn between(old: &Map, new: &Map, detail: Detail) -> Vec<Row> {
    let mut differ = Differ::new(detail);
    let [old, new] = comparable([old, new]);
    differ.compare_maps(&PropertyPath::default(), &old, &new);
    differ.rows
}

/// The sides of a comparison, each knowing what the others know of secrets and sets.
fn comparable<const N: usize>(sides: [&Map; N]) -> [Map; N] {
    let sets = Sets::among(sides);
    with_echoes_marked(sides).map(|side| sets.restore(&side))
}

/// Every property, for a view that lists values and compares nothing.
pub(crate) fn listing(properties: &Map, sign: Sign, detail: Detail) -> Vec<Row> {
    let mut differ = Differ::new(detail);
    differ.list(sign, properties);
    differ.rows
}

/// Whether two values differ in anything but bookkeeping.
pub(crate) fn differs(old: Option<&Value>, new: Option<&Value>) -> bool {
    let (old, new) = (old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null));
    old != new && !old.same_as(new) && fingerprint(old) != fingerprint(new)
}

/// Keys that SDKs, bridges and plumb keep for themselves.
pub(crate) fn is_bookkeeping(key: &str) -> bool {
    matches!(key, "__defaults" | "__meta" | "__inputs" | "__internal" | "@isPulumiResource")
        || key.starts_with("__pulumi")
        || key.starts_with("__plumb")
}

/// The entries that a reader cares about.
pub(crate) fn visible(map: &Map) -> impl Iterator<Item = (&plumb_core::Text, &Value)> + Clone {
    map.iter().filter(|(key, value)| !is_bookkeeping(key) && !value.is_null())
}

/// Equal for values that differ only in marks, bookkeeping, null entries or the order of a set.
pub(crate) fn fingerprint(value: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    match value.reveal() {
        Value::String(text) => (0, text).hash(&mut hasher),
        Value::List(items) => (1, items.iter().map(fingerprint).collect::<Vec<_>>()).hash(&mut hasher),
        Value::Set(items) => (2, items.iter().map(fingerprint).fold(0, u64::wrapping_add)).hash(&mut hasher),
        Value::Map(map) => visible(map).for_each(|(key, item)| (3, key, fingerprint(item)).hash(&mut hasher)),
        Value::Asset(asset) if asset.hash.is_some() => (4, &asset.hash).hash(&mut hasher),
        Value::Archive(archive) if archive.hash.is_some() => (5, &archive.hash).hash(&mut hasher),
        other => (6, other.to_string()).hash(&mut hasher),
    }
    hasher.finish()
}

struct Differ {
    rows: Vec<Row>,
    detail: Detail,
    /// How many strings deep the comparison is.
    depth: usize,
    /// The places that force a replacement.
    forcing: Vec<PropertyPath>,
    /// The places whose values the program asked not to show.
    hidden: Vec<PropertyPath>,
    /// The members of lists in which the provider reports a change, and those lists.
    reported: HashSet<PropertyPath>,
}

impl Differ {
    fn new(detail: Detail) -> Self {
        Self {
            rows: Vec::new(),
            detail,
            depth: 0,
            forcing: Vec::new(),
            hidden: Vec::new(),
            reported: HashSet::new(),
        }
    }

    fn compare(&mut self, path: &PropertyPath, old: Option<&Value>, new: Option<&Value>) {
        let old = old.map(|old| self.opened(old)).filter(|old| !old.is_null());
        let new = new.map(|new| self.opened(new)).filter(|new| !new.is_null());
        match (old, new) {
            (None, None) => {}
            (Some(old), Some(new)) if old.same_as(new) => {}
            _ if self.depth == 0 && self.hidden.iter().any(|hidden| hidden.contains(path)) => {
                self.remark(path, "diff hidden");
            }
            (None, Some(new)) => self.whole(Sign::Add, path, new),
            (Some(old), None) => self.whole(Sign::Remove, path, old),
            (Some(old), Some(new)) => self.compare_present(path, old, new),
        }
    }

    fn compare_present(&mut self, path: &PropertyPath, old: &Value, new: &Value) {
        match (old, new) {
            (Value::Map(old), Value::Map(new)) => self.compare_maps(path, old, new),
            (Value::List(old), Value::List(new)) => self.compare_lists(path, old, new),
            (Value::List(old) | Value::Set(old), Value::List(new) | Value::Set(new)) => {
                self.compare_sets(path, old, new);
            }
            (Value::String(old), Value::String(new)) => self.compare_strings(path, old, new),
            (Value::Asset(a), Value::Asset(b))
                if let (Some(a), Some(b)) = (asset_text(a), asset_text(b))
                    && a != b =>
            {
                self.compare_strings(path, a, b);
            }
            // A value that is secret on one side only is much like its other side.
            _ if is_masked(old) || is_masked(new) => {
                let masked = |side: &Value| {
                    if side.is_unknown() { Value::UNKNOWN } else { side.clone().into_secret() }
                };
                self.replaced(path, &masked(old), &masked(new));
            }
            _ => self.replaced(path, old, new),
        }
    }

    fn compare_maps(&mut self, path: &PropertyPath, old: &Map, new: &Map) {
        let in_document = self.depth > 0;
        for (key, old, new) in old.join(new).filter(|(key, ..)| in_document || !is_bookkeeping(key)) {
            self.compare(&path.child(Segment::Key(key.clone())), old, new);
        }
    }

    /// The value under the wrappers that this view may look through.
    fn opened<'a>(&self, value: &'a Value) -> &'a Value {
        match value {
            Value::Output(output) => self.opened(&output.value),
            Value::Secret(inner) if self.detail.secrets && !inner.is_null() => self.opened(inner),
            _ => value,
        }
    }

    /// Adds the row that names a place.
    fn named(&mut self, sign: Sign, path: &PropertyPath, rest: Line) {
        let name = if path.0.is_empty() { "value".to_owned() } else { path.to_string() };
        let mut line = Line::of(sign.tone(), name).then(rest);
        if self.depth == 0 && self.forcing.iter().any(|forcing| forcing.overlaps(path)) {
            line = line.and(Tone::Danger, "  (forces replacement)");
        }
        self.rows.push(Row { depth: self.depth, sign, line });
    }

    fn remark(&mut self, path: &PropertyPath, remark: &str) {
        self.named(Sign::Change, path, Line::of(Tone::Faint, format!(" ({remark})")));
    }

    /// Adds a row under the last one that named a place.
    fn beneath(&mut self, sign: Sign, line: Line) {
        self.rows.push(Row { depth: self.depth + 1, sign, line });
    }
}

fn is_masked(value: &Value) -> bool {
    matches!(value, Value::Secret(_) | Value::Ephemeral(_))
}

fn asset_text(asset: &Asset) -> Option<&str> {
    if let AssetSource::Text(text) = &asset.source { Some(text) } else { None }
}
