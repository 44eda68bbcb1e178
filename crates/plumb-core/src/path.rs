use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Map, Result, Text, Value, bail, json::DEEPEST_DOCUMENT};

/// A place inside a resource's properties: `tags.Name`, `rules[0]`, `labels["a.b"]`, `rules[*].port`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PropertyPath(pub Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Key(Text),
    Index(usize),
    /// `*`: every key or index.
    Any,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a property path such as `tags.Name`, `rules[0]` or `labels[\"a.b\"]`")]
pub struct InvalidPath(String);

impl PropertyPath {
    /// The path of a top-level property.
    pub fn key(key: impl Into<Text>) -> Self {
        Self(vec![Segment::Key(key.into())])
    }

    /// The path one level further in.
    pub fn child(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// The top-level property that the path lies in.
    pub fn root(&self) -> Option<&Text> {
        if let Some(Segment::Key(key)) = self.0.first() { Some(key) } else { None }
    }

    /// Whether `other` is this place or lies inside it.
    pub fn contains(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len() && self.overlaps(other)
    }

    /// Whether one of the two places contains the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a == b || *a == Segment::Any || *b == Segment::Any)
    }

    /// The value at this place. What lies inside a secret is secret, and inside an unknown, unknown.
    pub fn get(&self, properties: &Map) -> Option<Value> {
        let mut secret = false;
        let mut value = properties.get(self.root()?)?;
        for segment in &self.0[1..] {
            secret |= value.is_secret();
            value = match (value.reveal(), segment) {
                (unknown @ Value::Unknown(_), _) => unknown,
                (container, Segment::Key(key)) => container.get(key)?,
                (container, Segment::Index(index)) => container.as_list()?.get(*index)?,
                (_, Segment::Any) => return None,
            };
        }
        Some(if secret { value.clone().into_secret() } else { value.clone() })
    }

    /// `new`, with what `old` has at this place: the effect of ignoring changes to it.
    pub fn keep_old(&self, old: &Map, new: &Map) -> Result<Map> {
        match restore(&self.0, Some(&old.clone().into()), Some(&new.clone().into())) {
            Ok(kept) => Ok(kept.as_ref().and_then(Value::as_map).cloned().unwrap_or_default()),
            Err(Mismatch) => {
                bail!("cannot ignore changes to `{self}`: the value around it has changed shape")
            }
        }
    }
}

struct Mismatch;

fn restore(path: &[Segment], old: Option<&Value>, new: Option<&Value>) -> Result<Option<Value>, Mismatch> {
    let Some((segment, rest)) = path.split_first() else {
        return Ok(old.cloned());
    };
    let (Some(before), Some(after)) = (old.filter(|old| !old.is_null()), new) else {
        // The container itself was added or removed. That is a change of its own, and is not ignored.
        return Ok(new.cloned());
    };
    let inherit =
        |value: &Value| if before.is_secret() { value.clone().into_secret() } else { value.clone() };
    let restored: Value = match (before.reveal(), after.reveal(), segment) {
        (Value::Map(before), Value::Map(after), Segment::Key(_) | Segment::Any) => {
            let mut entries = Vec::new();
            for (key, old, new) in before.join(after) {
                let chosen =
                    *segment == Segment::Any || matches!(segment, Segment::Key(wanted) if wanted == key);
                let value =
                    if chosen { restore(rest, old.map(inherit).as_ref(), new)? } else { new.cloned() };
                entries.extend(value.map(|value| (key.clone(), value)));
            }
            entries.into_iter().collect::<Map>().into()
        }
        (Value::List(before) | Value::Set(before), Value::List(after) | Value::Set(after), _) => {
            let chosen = match *segment {
                Segment::Any if rest.is_empty() => return Ok(old.cloned()),
                Segment::Any => 0..before.len().min(after.len()),
                Segment::Index(index) if index < before.len().min(after.len()) => index..index + 1,
                Segment::Index(index) if index >= before.len().max(after.len()) => 0..0,
                _ => return Err(Mismatch),
            };
            let mut items = after.to_vec();
            for index in chosen {
                items[index] =
                    restore(rest, Some(&inherit(&before[index])), Some(&after[index]))?.unwrap_or_default();
            }
            Value::List(Arc::new(items))
        }
        _ => return Ok(new.cloned()),
    };
    Ok(Some(if after.is_secret() { restored.into_secret() } else { restored }))
}

impl FromStr for PropertyPath {
    type Err = InvalidPath;

    fn from_str(text: &str) -> Result<Self, InvalidPath> {
        let invalid = || InvalidPath(text.to_owned());
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            if !segments.is_empty() {
                rest = rest.strip_prefix('.').unwrap_or(rest);
            }
            let (segment, after) = next_segment(rest).ok_or_else(invalid)?;
            segments.push(segment);
            rest = after;
        }
        if (1..=DEEPEST_DOCUMENT).contains(&segments.len()) { Ok(Self(segments)) } else { Err(invalid()) }
    }
}

fn next_segment(text: &str) -> Option<(Segment, &str)> {
    let named = |key: &str| if key == "*" { Segment::Any } else { Segment::Key(key.into()) };
    if let Some(quoted) = text.strip_prefix("[\"") {
        return unquote(quoted).map(|(key, rest)| (named(&key), rest));
    }
    if let Some(bracketed) = text.strip_prefix('[') {
        let (inside, rest) = bracketed.split_once(']')?;
        return Some((if inside == "*" { Segment::Any } else { Segment::Index(inside.parse().ok()?) }, rest));
    }
    let (key, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    (!key.is_empty()).then(|| (named(key), rest))
}

impl fmt::Display for PropertyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Any => f.write_str(if position == 0 { "*" } else { "[*]" })?,
                Segment::Key(key) if is_plain(key) => {
                    write!(f, "{}{key}", if position == 0 { "" } else { "." })?
                }
                Segment::Key(key) => write!(f, "[\"{}\"]", quote(key))?,
            }
        }
        Ok(())
    }
}

/// A key as it stands between `["` and `"]`. A quote gets a backslash, as in Pulumi. Backslashes are doubled
/// only in front of `"]`, where one would otherwise hide the key's end.
fn quote(key: &str) -> String {
    let piece = |piece: &str| piece.replace('"', "\\\"") + &piece[piece.trim_end_matches('\\').len()..];
    key.split("\"]").map(piece).collect::<Vec<_>>().join("\\\"]")
}

/// The key at the start of `text`, and what follows its `"]`.
fn unquote(mut text: &str) -> Option<(String, &str)> {
    let mut key = String::new();
    loop {
        let (piece, rest) = text.split_once("\"]")?;
        let bare = piece.trim_end_matches('\\');
        let backslashes = piece.len() - bare.len();
        key.extend([bare.replace("\\\"", "\""), "\\".repeat(backslashes / 2)]);
        if backslashes % 2 == 0 {
            return Some((key, rest));
        }
        key.push_str("\"]");
        text = rest;
    }
}

fn is_plain(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl TryFrom<String> for PropertyPath {
    type Error = InvalidPath;

    fn try_from(text: String) -> Result<Self, InvalidPath> {
        text.parse()
    }
}

impl From<PropertyPath> for String {
    fn from(path: PropertyPath) -> Self {
        path.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(json: &str) -> Map {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn paths_print_as_they_parse() {
        for text in ["a", "a.b[0].c", r#"a["b.c"]"#, r#"["x \"y\""].z"#, "a[*].b", "*", r#"["C:\logs\\"].a"#]
        {
            assert_eq!(text.parse::<PropertyPath>().unwrap().to_string(), text);
        }
        for text in ["", "a[", "a..b", "a[x]", "a."] {
            assert!(text.parse::<PropertyPath>().is_err(), "{text}");
        }
    }

    #[test]
    fn ignoring_restores_only_the_named_places() {
        let old = map(r#"{"rules": [{"port": 1, "to": "a"}], "tags": {"a": 1}}"#);
        let new = map(r#"{"rules": [{"port": 2, "to": "b"}], "tags": {"a": 2, "b": 2}}"#);
        let keep = |path: &str| path.parse::<PropertyPath>().unwrap().keep_old(&old, &new).unwrap();
        assert_eq!(keep("rules[*].port").get("rules"), map(r#"{"r": [{"port": 1, "to": "b"}]}"#).get("r"));
        assert_eq!(keep("tags.b").get("tags"), map(r#"{"t": {"a": 2}}"#).get("t"));
        assert_eq!(keep("*"), old);
    }
}
