use std::{collections::HashSet, ops::Range};

use plumb_core::{Text, Value};

use super::tree::Node;

/// A value of a document, and where it is written. What an alias or a merge key brings in is placed at
/// that alias or map.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub value: &'a Value,
    /// The value's own node, or else the nearest that holds it.
    node: &'a Node,
    is_written: bool,
    lead: &'a Range<usize>,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(node: &'a Node, lead: &'a Range<usize>) -> Self {
        Self { value: &node.value, node, is_written: true, lead }
    }

    pub fn range(&self) -> Range<usize> {
        self.node.range.clone()
    }

    /// The key or the dash that introduces the value.
    pub fn lead(&self) -> Range<usize> {
        self.lead.clone()
    }

    /// A list's items.
    pub fn items(&self) -> Vec<Self> {
        match self.value.as_list() {
            Some(items) if self.is_written && items.len() == self.node.entries.len() => {
                self.node.entries.iter().map(|entry| Self::new(&entry.node, &entry.lead)).collect()
            }
            items => items.into_iter().flatten().map(|item| self.unwritten(item)).collect(),
        }
    }

    /// A map's entries, in the order of the text.
    pub fn members(&self) -> Vec<(&'a Text, Self)> {
        let Some(map) = self.value.as_map() else { return Vec::new() };
        let written = self.node.entries.iter().filter(|_| self.is_written).filter_map(|entry| {
            let key = entry.key.as_ref().filter(|key| map.contains_key(key))?;
            Some((key, Self::new(&entry.node, &entry.lead)))
        });
        let mut members: Vec<_> = written.collect();
        if members.len() < map.len() {
            let seen: HashSet<&Text> = members.iter().map(|(key, _)| *key).collect();
            let inherited = map.iter().filter(|(key, _)| !seen.contains(key));
            members.extend(inherited.map(|(key, value)| (key, self.unwritten(value))));
        }
        members
    }

    fn unwritten(&self, value: &'a Value) -> Self {
        Self { value, is_written: false, ..*self }
    }
}
