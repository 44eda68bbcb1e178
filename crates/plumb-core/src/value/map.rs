use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use super::Value;
use crate::Text;

/// Values by name, in the order of their names. Cloning shares it, and changing a shared one copies
/// one level. Build a large one with `collect`, since each `insert` moves the entries after it.
#[derive(Clone)]
pub struct Map(Arc<Vec<(Text, Value)>>);

impl Map {
    pub fn new() -> Self {
        static EMPTY: LazyLock<Map> = LazyLock::new(|| Map(Arc::default()));
        EMPTY.clone()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).ok().map(|index| &self.0[index].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).ok().map(|index| &mut Arc::make_mut(&mut self.0)[index].1)
    }

    /// The entry `key`, if it is a string with no mark.
    pub fn get_str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_ok()
    }

    pub fn insert(&mut self, key: impl Into<Text>, value: impl Into<Value>) {
        let key = key.into();
        match self.position(&key) {
            Ok(index) => Arc::make_mut(&mut self.0)[index].1 = value.into(),
            Err(index) => Arc::make_mut(&mut self.0).insert(index, (key, value.into())),
        }
    }

    /// The map with one entry added or replaced.
    pub fn with(mut self, key: impl Into<Text>, value: impl Into<Value>) -> Self {
        self.insert(key, value);
        self
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).ok().map(|index| Arc::make_mut(&mut self.0).remove(index).1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> + DoubleEndedIterator + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Text> + Clone {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &Value> + Clone {
        self.0.iter().map(|(_, value)| value)
    }

    /// Every key of either map, in order, with its value on each side.
    pub fn join<'a>(
        &'a self,
        other: &'a Map,
    ) -> impl Iterator<Item = (&'a Text, Option<&'a Value>, Option<&'a Value>)> {
        let (mut left, mut right) = (self.0.iter().peekable(), other.0.iter().peekable());
        std::iter::from_fn(move || {
            let key = [left.peek().copied(), right.peek().copied()]
                .into_iter()
                .flatten()
                .map(|(key, _)| key)
                .min()?;
            let here = |entry: &&(Text, Value)| entry.0 == *key;
            Some((key, left.next_if(here).map(|entry| &entry.1), right.next_if(here).map(|entry| &entry.1)))
        })
    }

    pub fn contains_unknown(&self) -> bool {
        self.values().any(Value::contains_unknown)
    }

    pub fn contains_secret(&self) -> bool {
        self.values().any(Value::contains_secret)
    }

    /// See [`Value::same_as`].
    pub fn same_as(&self, other: &Map) -> bool {
        self.join(other).all(|(_, a, b)| a.unwrap_or(&Value::Null).same_as(b.unwrap_or(&Value::Null)))
    }

    /// The same map, in the memory of `other` wherever their entries agree. Most outputs repeat an input,
    /// so keeping one copy nearly halves the memory that a state takes.
    pub fn sharing(mut self, other: &Map) -> Map {
        // A set equals a list, but cannot stand in for one.
        let has_set = |value: &Value| value.any(&mut |part| matches!(part, Value::Set(_)));
        if !Arc::ptr_eq(&self.0, &other.0) && !other.is_empty() {
            for (key, value) in Arc::make_mut(&mut self.0) {
                if let Some(twin) =
                    other.get(key).filter(|twin| *twin == value && !has_set(twin) && !has_set(value))
                {
                    *value = twin.clone();
                }
            }
        }
        self
    }

    /// See [`Value::try_rewrite`].
    pub fn try_rewrite<E>(
        &self,
        change: &mut impl FnMut(&Value) -> Result<Option<Value>, E>,
    ) -> Result<Option<Map>, E> {
        let mut copy: Option<Vec<(Text, Value)>> = None;
        for (index, (_, value)) in self.0.iter().enumerate() {
            if let Some(changed) = value.try_rewrite(change)? {
                copy.get_or_insert_with(|| self.0.to_vec())[index].1 = changed;
            }
        }
        Ok(copy.map(|entries| Self(Arc::new(entries))))
    }

    /// See [`Value::rewrite`].
    pub fn rewrite(&self, mut change: impl FnMut(&Value) -> Option<Value>) -> Map {
        let Ok(changed) = self.try_rewrite::<std::convert::Infallible>(&mut |value| Ok(change(value)));
        changed.unwrap_or_else(|| self.clone())
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(candidate, _)| (**candidate).cmp(key))
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

/// Of entries with one key, the last wins.
impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut entries: Vec<(Text, Value)> =
            entries.into_iter().map(|(k, v)| (k.into(), v.into())).collect();
        if entries.is_empty() {
            return Self::new();
        }
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        entries.shrink_to_fit();
        Self(Arc::new(entries))
    }
}

impl<K: Into<Text>, V: Into<Value>, const N: usize> From<[(K, V); N]> for Map {
    fn from(entries: [(K, V); N]) -> Self {
        entries.into_iter().collect()
    }
}

impl IntoIterator for Map {
    type Item = (Text, Value);
    type IntoIter = std::vec::IntoIter<(Text, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).into_iter()
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&Value::Map(self.clone()), f)
    }
}
