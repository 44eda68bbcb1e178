use std::fmt;

use plumb_core::{PropertyPath, Result, Segment, Text, Value, failure};

/// Names a setting, or with `--path` a place inside one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigKey {
    /// `namespace:name`.
    pub full: Text,
    pub inside: Vec<Segment>,
}

impl ConfigKey {
    /// The whole of the setting with this full key.
    pub fn whole(full: Text) -> Self {
        Self { full, inside: Vec::new() }
    }

    /// Reads `name`, `namespace:name` or the old `namespace:config:name`. A bare name is the project's.
    pub fn parse(text: &str, project: &str) -> Result<Self> {
        let (namespace, name) = match text.split(':').collect::<Vec<_>>()[..] {
            [name] => (project, name),
            [namespace, name] | [namespace, "config", name] => (namespace, name),
            _ => ("", ""),
        };
        if namespace.is_empty() || name.is_empty() {
            return Err(
                failure!("`{text}` is not a configuration key").with_hint("write `NAME` or `NAMESPACE:NAME`")
            );
        }
        Ok(Self::whole(format!("{namespace}:{name}").into()))
    }

    /// Reads a key that goes on as a property path: `db.port`, `aws:defaultTags.tags["a:b"]`.
    pub fn parse_path(text: &str, project: &str) -> Result<Self> {
        let first_step = text.find(['.', '[']).unwrap_or(text.len());
        let (namespace, path) = text.split_at(text[..first_step].rfind(':').map_or(0, |colon| colon + 1));
        let path: PropertyPath = path.parse()?;
        let name = path.root().ok_or_else(|| failure!("the path `{text}` must start with a name"))?;
        Ok(Self { inside: path.0[1..].to_vec(), ..Self::parse(&format!("{namespace}{name}"), project)? })
    }

    /// [`ConfigKey::parse_path`] or [`ConfigKey::parse`], as a `--path` flag says.
    pub fn parse_as(is_path: bool, text: &str, project: &str) -> Result<Self> {
        if is_path { Self::parse_path(text, project) } else { Self::parse(text, project) }
    }

    /// Reads `KEY=VALUE`. In a path, an `=` between quotes is part of the key.
    pub fn split_pair<'a>(is_path: bool, pair: &'a str, project: &str) -> Result<(Self, &'a str)> {
        let mut is_quoted = false;
        let separator = pair.char_indices().find(|&(at, c)| {
            is_quoted ^= is_path && c == '"' && !pair[..at].ends_with('\\');
            c == '=' && !is_quoted
        });
        // The text is not quoted back, since it may be a secret that has lost its key.
        let (at, _) = separator.ok_or_else(|| failure!("a setting must be written `KEY=VALUE`"))?;
        Ok((Self::parse_as(is_path, &pair[..at], project)?, &pair[at + 1..]))
    }

    /// What typed text stands for here. A whole setting is text. Inside one, `true`, `false` and whole
    /// numbers are taken as such, unless a leading zero would be lost.
    pub fn value_of(&self, typed: &str) -> Value {
        if self.inside.is_empty() || (typed.len() > 1 && typed.starts_with('0')) {
            return typed.into();
        }
        (typed.parse::<i64>().map(Value::from).ok())
            .or_else(|| typed.parse::<u64>().map(Value::from).ok())
            .or_else(|| typed.parse::<bool>().map(Value::from).ok())
            .unwrap_or_else(|| typed.into())
    }

    /// The name, if the key is in the namespace.
    pub fn name_in(&self, namespace: &str) -> Option<&str> {
        self.full.strip_prefix(namespace)?.strip_prefix(':')
    }
}

impl fmt::Display for ConfigKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inside = PropertyPath(self.inside.clone()).to_string();
        let dot = if inside.is_empty() || inside.starts_with('[') { "" } else { "." };
        write!(f, "{}{dot}{inside}", self.full)
    }
}
