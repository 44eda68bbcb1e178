//! Whole values: on one line where they fit, and otherwise as a block.

use itertools::Itertools;
use plumb_core::{
    ArchiveSource, AssetSource, Map, PropertyPath, Text, Value,
    json::MASK,
    text::{count, quoted},
};

use super::{Differ, Sign, visible};
use crate::{Line, Tone};

/// The longest list or map that is written on one line.
const INLINE_WIDTH: usize = 72;
/// How much of one string or line is shown without `--diff`.
const LONGEST_TEXT: usize = 200;

impl Differ {
    pub(super) fn list(&mut self, sign: Sign, properties: &Map) {
        for (key, value) in visible(properties) {
            self.whole(sign, &PropertyPath::key(key.clone()), value);
        }
    }

    pub(super) fn whole(&mut self, sign: Sign, path: &PropertyPath, value: &Value) {
        if self.hides_part_of(path) {
            return self.named(sign, path, Line::of(Tone::Faint, " (hidden)"));
        }
        let inline = self.inline(value);
        self.named(sign, path, Line::of(sign.tone(), format!(":{}", spaced(inline.as_deref()))));
        if inline.is_none() {
            self.block(sign, 0, value);
        }
    }

    /// One value giving way to another that it cannot be compared with part by part.
    pub(super) fn replaced(&mut self, path: &PropertyPath, old: &Value, new: &Value) {
        match (self.inline(old), self.inline(new)) {
            _ if self.hides_part_of(path) => self.remark(path, "diff hidden"),
            (Some(old), Some(new)) => self.arrow(path, &old, &new),
            _ => {
                self.whole(Sign::Remove, path, old);
                self.whole(Sign::Add, path, new);
            }
        }
    }

    /// A member of a list that was at the index `from`.
    pub(super) fn moved(&mut self, path: &PropertyPath, from: usize, value: &Value) {
        let shown = self.inline(value).filter(|_| !self.hides_part_of(path));
        let line = Line::of(Tone::Changed, shown.map(|text| format!(": {text}")).unwrap_or_default());
        self.named(Sign::Change, path, line.and(Tone::Faint, format!(" (moved from [{from}])")));
    }

    pub(super) fn arrow(&mut self, path: &PropertyPath, old: &str, new: &str) {
        let line = Line::of(Tone::Changed, ": ").and(Tone::Removed, old).and(Tone::Faint, " → ");
        self.named(Sign::Change, path, line.and(Tone::Added, new));
    }

    fn hides_part_of(&self, path: &PropertyPath) -> bool {
        self.depth == 0 && self.hidden.iter().any(|hidden| hidden.overlaps(path))
    }

    fn block(&mut self, sign: Sign, indent: usize, value: &Value) {
        let members: Vec<(String, &Value)> = match self.opened(value) {
            Value::Map(map) => visible(map).map(|(key, item)| (format!("{key}:"), item)).collect(),
            Value::List(items) | Value::Set(items) => {
                items.iter().enumerate().map(|(index, item)| (format!("[{index}]:"), item)).collect()
            }
            Value::String(text) => {
                for line in text.lines() {
                    self.beneath(sign, Line::of(sign.tone(), self.shortened(line)).indented(indent));
                }
                return;
            }
            _ => return,
        };
        for (name, item) in members {
            let inline = self.inline(item);
            self.beneath(sign, Line::of(sign.tone(), name + &spaced(inline.as_deref())).indented(indent));
            if inline.is_none() {
                self.block(sign, indent + 2, item);
            }
        }
    }

    /// The value on one line, unless it needs several.
    fn inline(&self, value: &Value) -> Option<String> {
        let short = |text: String| (text.len() <= INLINE_WIDTH).then_some(text);
        match self.opened(value) {
            Value::String(text) if text.trim_end().contains('\n') => None,
            Value::String(text) => Some(quoted(&self.shortened(text))),
            Value::List(items) | Value::Set(items) if items.len() <= INLINE_WIDTH => {
                let items: Option<Vec<_>> = items.iter().map(|item| self.inline(item)).collect();
                short(format!("[{}]", items?.join(", ")))
            }
            Value::Map(map) if map.len() <= INLINE_WIDTH => {
                let entry = |(key, item)| Some(format!("{key}: {}", self.inline(item)?));
                short(format!("{{{}}}", visible(map).map(entry).collect::<Option<Vec<_>>>()?.join(", ")))
            }
            Value::List(_) | Value::Set(_) | Value::Map(_) => None,
            other => Some(atom(other)),
        }
    }

    pub(super) fn shortened(&self, text: &str) -> String {
        match text.char_indices().nth(LONGEST_TEXT).filter(|_| !self.detail.diff) {
            Some((end, _)) => {
                format!("{}… ({})", &text[..end], count(text[end..].chars().count(), "more character"))
            }
            None => text.to_owned(),
        }
    }
}

fn spaced(text: Option<&str>) -> String {
    text.map(|text| format!(" {text}")).unwrap_or_default()
}

fn atom(value: &Value) -> String {
    let content = |kind: &str, place: Option<&Text>, hash: &Option<Text>| {
        let hash = hash.as_ref().map(|hash| hash.chars().take(7).collect());
        format!("{kind}({})", place.map(|place| quoted(place)).into_iter().chain(hash).join(", "))
    };
    match value {
        Value::Secret(_) => MASK.to_owned(),
        Value::Ephemeral(_) => "[ephemeral]".to_owned(),
        Value::Unknown(_) => "[unknown]".to_owned(),
        Value::Number(number) => number.to_string(),
        Value::Reference(reference) => match reference.id.as_str() {
            Some(id) => format!("resource({}, {})", reference.urn.name(), quoted(id)),
            None => format!("resource({})", reference.urn.name()),
        },
        Value::Asset(asset) => match &asset.source {
            AssetSource::Path(place) | AssetSource::Uri(place) => content("asset", Some(place), &asset.hash),
            _ => content("asset", None, &asset.hash),
        },
        Value::Archive(archive) => match &archive.source {
            ArchiveSource::Path(place) | ArchiveSource::Uri(place) => {
                content("archive", Some(place), &archive.hash)
            }
            _ => content("archive", None, &archive.hash),
        },
        other => other.to_string(),
    }
}
