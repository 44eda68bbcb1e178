//! YAML (and so JSON) files that are read as values and edited in place.

mod cursor;
mod render;
mod scalar;
mod splice;
mod tree;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use plumb_core::{Context, Map, Place, Problem, Result, Segment, Source, Value, bail, failure, text};

use self::tree::Node;
pub use self::{cursor::Cursor, scalar::has_leading_zero};
use crate::file;

/// A file whose top level is a map. Edits keep comments, order, quoting and line endings.
#[derive(Clone, Debug)]
pub struct Document {
    path: PathBuf,
    source: Arc<Source>,
    root: Arc<Node>,
    encoding: text::Encoding,
    edited: bool,
}

impl Document {
    /// Reads the file. One that does not exist is empty, and is created if it is edited and saved.
    pub fn load(path: &Path) -> Result<Self> {
        let name = file::shown(path);
        let bytes = file::read_if_present(path)?.unwrap_or_default();
        let text = text::decode(&bytes).with_context(|| format!("cannot read `{name}`"))?;
        Ok(Self { encoding: text::Encoding::of(&bytes), ..Self::parse(path, &text)? })
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let source = Source::new(file::shown(path), text);
        let root = Arc::new(tree::parse(&source)?);
        if !matches!(root.value, Value::Map(_) | Value::Null) {
            let place = Place::new(&source, root.range.start..root.range.start);
            return Err(Problem::error("expected `key: value` pairs at the top level").at(place).into());
        }
        Ok(Self { path: path.to_owned(), source, root, encoding: text::Encoding::default(), edited: false })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The whole document, for a reader that points at what it reads.
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(&self.root, &self.root.range)
    }

    /// A top-level entry, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.root.value.get(key).filter(|value| !value.is_null())
    }

    /// The value under a chain of keys, unless it is absent or null.
    pub fn at(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().try_fold(&self.root.value, |value, key| value.get(key)).filter(|value| !value.is_null())
    }

    /// The string under a chain of keys. Anything else there is an error.
    pub fn text_at(&self, keys: &[&str]) -> Result<Option<&str>> {
        let wrong = || self.problem(keys, format!("`{}` must be a string", keys.join("."))).into();
        self.at(keys).map(|value| value.as_str().ok_or_else(wrong)).transpose()
    }

    /// The map under a chain of keys, empty if there is none. Anything else there is an error.
    pub fn map_at(&self, keys: &[&str]) -> Result<Map> {
        let wrong = || self.problem(keys, format!("`{}` must be a map", keys.join("."))).into();
        self.at(keys).map_or(Ok(Map::new()), |value| value.as_map().cloned().ok_or_else(wrong))
    }

    /// An error that points at the last of `keys` that the file has.
    pub fn problem(&self, keys: &[&str], message: impl Into<String>) -> Problem {
        let (mut node, mut range) = (&*self.root, 0..0);
        for key in keys {
            let Some(entry) = node.entries.iter().find(|entry| entry.key.as_deref() == Some(*key)) else {
                break;
            };
            (node, range) = (&entry.node, entry.lead.clone());
        }
        Problem::error(message).at(Place::new(&self.source, range))
    }

    /// Refuses a number with a leading zero where text is wanted: `0644` would become `420`.
    pub(crate) fn check_as_text(&self, cursor: Cursor<'_>) -> Result<()> {
        let written = &self.source.text[cursor.range()];
        if cursor.value.as_number().is_some() && scalar::has_leading_zero(written) {
            return Err(scalar::ambiguous(written, Place::new(&self.source, cursor.range())).into());
        }
        Ok(())
    }

    /// The entries of the map under a top-level key.
    pub(crate) fn section(&self, key: &str) -> Vec<(&plumb_core::Text, Cursor<'_>)> {
        let found = self.cursor().members().into_iter().find(|(name, _)| &***name == key);
        found.map(|(_, section)| section.members()).unwrap_or_default()
    }

    /// Sets the value at a path, making the maps and lists that lead to it.
    pub fn set(&mut self, path: &[Segment], value: Value) -> Result<()> {
        self.edit(path, Some(value))
    }

    /// Removes the value at a path, if there is one.
    pub fn remove(&mut self, path: &[Segment]) -> Result<()> {
        if descend(&self.root.value, path).is_none() { Ok(()) } else { self.edit(path, None) }
    }

    /// Writes the file, if it was edited.
    pub fn save(&mut self) -> Result<()> {
        if self.edited {
            file::make_folder_for(&self.path)?;
            // A stack's settings may come to hold encrypted secrets. A file that exists keeps its mode.
            let write = if self.path.exists() { plumb_os::write_atomic } else { plumb_os::write_private };
            write(&self.path, &self.encoding.encode(&self.source.text))?;
            self.edited = false;
        }
        Ok(())
    }

    fn edit(&mut self, path: &[Segment], value: Option<Value>) -> Result<()> {
        if path.len() >= plumb_core::MAX_DEPTH {
            bail!("values may nest at most {} deep", plumb_core::MAX_DEPTH);
        }
        let wanted = with_edit(&self.root.value, path, value)?.unwrap_or_default();
        if wanted == self.root.value {
            return Ok(());
        }
        let is_json = self.path.extension().is_some_and(|extension| extension == "json");
        let text = splice::rewrite(&self.source.text, &self.root, path, &wanted, is_json);
        // The edit is made on the text, so only reading it back shows that nothing else has changed.
        let edited = Self::parse(&self.path, &text).ok().filter(|edited| edited.root.value == wanted);
        let edited = edited.ok_or_else(|| {
            failure!("cannot edit `{}` without changing other values in it", self.source.name)
                .with_hint("the value may be shared through a YAML anchor; edit the file by hand")
        })?;
        *self = Self { edited: true, encoding: self.encoding, ..edited };
        Ok(())
    }
}

/// The value at a path inside another.
pub(crate) fn descend<'a>(value: &'a Value, path: &[Segment]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, segment| match segment {
        Segment::Key(key) => value.get(key),
        Segment::Index(index) => value.as_list()?.get(*index),
        Segment::Any => None,
    })
}

/// `old` with `new` at `path`, or without what was there.
pub(crate) fn with_edit(old: &Value, path: &[Segment], new: Option<Value>) -> Result<Option<Value>> {
    let Some((segment, rest)) = path.split_first() else { return Ok(new) };
    let inner = with_edit(descend(old, &path[..1]).unwrap_or(&Value::Null), rest, new)?;
    Ok(Some(match (segment, old) {
        (Segment::Key(key), Value::Map(_) | Value::Null) => {
            let mut map = old.as_map().cloned().unwrap_or_default();
            match inner {
                Some(inner) => map.insert(key.clone(), inner),
                None => drop(map.remove(key)),
            }
            map.into()
        }
        (&Segment::Index(index), Value::List(_) | Value::Null) => {
            let mut items = old.as_list().unwrap_or_default().to_vec();
            if index > items.len() {
                bail!("index {index} would leave a gap in a list of {}", text::count(items.len(), "item"));
            }
            items.splice(index..items.len().min(index + 1), inner);
            items.into()
        }
        (Segment::Key(key), _) => bail!("the value that would hold `{key}` is not a map"),
        (Segment::Index(index), _) => bail!("the value that would hold `[{index}]` is not a list"),
        (Segment::Any, _) => bail!("`*` does not name one value"),
    }))
}
