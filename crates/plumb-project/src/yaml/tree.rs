//! A YAML text as a tree of values that know which bytes they came from.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use granit_parser::{Event, Parser, StrInput, StructureStyle};
use plumb_core::{
    Failure, MAX_DEPTH, Map, Place, Problem, Result, Source, Text, Value,
    limits::LARGEST_VALUE,
    text::{shared, unseen},
};

use super::scalar;

/// What each value counts for, besides its text, in the bytes that aliases add to a document.
const PART_SIZE: usize = 32;
const MERGE_KEY: &str = "<<";

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// With aliases and merge keys expanded.
    pub value: Value,
    pub range: Range<usize>,
    pub layout: Layout,
    /// The members that are written here, in the order of the text.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Layout {
    /// A value that is left out, as in `key:`.
    #[default]
    Omitted,
    /// A plain or quoted scalar, or an alias.
    Word,
    /// Lines of text after `|` or `>`.
    Paragraph,
    /// A collection laid out by indentation.
    Block,
    /// A collection in brackets.
    Flow,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// `None` in a list.
    pub key: Option<Text>,
    /// What introduces the value: the key with its colon, or the dash. Empty in a list in brackets.
    pub lead: Range<usize>,
    pub node: Node,
}

impl Entry {
    fn new(key: Option<Text>, lead: Range<usize>, mut node: Node) -> Self {
        if node.layout == Layout::Omitted {
            node.range = lead.end..lead.end;
        }
        Self { key, lead, node }
    }
}

pub(super) fn parse(source: &Arc<Source>) -> Result<Node> {
    let parser = Parser::new_from_str(&source.text);
    let mut reader = Reader { source, parser, anchors: HashMap::new(), size: 0, aliased: 0, deepest: 0 };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root.unwrap_or_default()),
            (event, range) => {
                let node = reader.node(event, range.clone(), 0)?;
                if node.layout != Layout::Omitted && root.replace(node).is_some() {
                    return Err(reader.fault(range, "the file holds more than one YAML document"));
                }
            }
        }
    }
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchor>,
    /// The bytes that the values so far stand for, and how many of them came from aliases.
    size: usize,
    aliased: usize,
    /// The greatest depth that the node being read has reached.
    deepest: usize,
}

#[derive(Clone)]
struct Anchor {
    value: Value,
    size: usize,
    /// How many levels lie below it.
    height: usize,
}

impl<'a> Reader<'a> {
    /// The next event that begins a node, or ends a collection or the file.
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>)> {
        let end = self.source.text.len();
        while let Some(next) = self.parser.next_event() {
            let (event, span) = next.map_err(|error| {
                let at = error.marker().byte_offset().unwrap_or(end);
                Failure {
                    hint: self.unseen_before(at),
                    ..self.fault(at..at, format!("invalid YAML: {}", error.info()))
                }
            })?;
            if event.is_node() || is_end(&event) || matches!(event, Event::StreamEnd { .. }) {
                return Ok((event, span.byte_range().unwrap_or(end..end)));
            }
        }
        Err(self.fault(end..end, "invalid YAML: the file ends too soon"))
    }

    /// Names a character that cannot be seen, on the line of a fault or the one before.
    fn unseen_before(&self, at: usize) -> Option<String> {
        let line = self.source.line_of(at);
        let lines = (1..).zip(self.source.text.split('\n')).take(line).skip(line.saturating_sub(2));
        let mut found = lines.filter_map(|(number, text)| Some((number, text.chars().find_map(unseen)?)));
        found.next().map(|(number, name)| format!("line {number} holds {name}"))
    }

    fn node(&mut self, event: Event<'a>, range: Range<usize>, depth: usize) -> Result<Node> {
        let (anchor, size_before) = (event.anchor_id(), self.size);
        let deepest_before = std::mem::take(&mut self.deepest);
        self.reach(depth, &range)?;
        self.size += PART_SIZE;
        let node = match event {
            Event::Scalar { value, style, tag, .. } => {
                let is_text = !style.is_plain() || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let layout = match style {
                    _ if style.is_omitted() => Layout::Omitted,
                    _ if style.is_literal() || style.is_folded() => Layout::Paragraph,
                    _ => Layout::Word,
                };
                if !is_text && scalar::has_leading_zero(&value) && !scalar::is_clear_octal(&value) {
                    return Err(scalar::ambiguous(&value, Place::new(self.source, range)).into());
                }
                self.size += value.len();
                let value = if is_text { Value::from(&*value) } else { scalar::resolve(&value) };
                let end = self.source.text[..range.end].trim_end().len();
                Node { value, range: range.start.min(end)..end, layout, entries: Vec::new() }
            }
            Event::SequenceStart { style, .. } => self.collection(range, style, false, depth)?,
            Event::MappingStart { style, .. } => self.collection(range, style, true, depth)?,
            alias => self.alias(alias.alias_id(), range, depth)?,
        };
        let (size, height) = (self.size - size_before, self.deepest - depth);
        self.anchors
            .extend(anchor.map(|anchor| (anchor, Anchor { value: node.value.clone(), size, height })));
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn reach(&mut self, depth: usize, range: &Range<usize>) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(self.fault(range.clone(), format!("values may nest at most {MAX_DEPTH} deep")));
        }
        self.deepest = depth;
        Ok(())
    }

    fn alias(&mut self, anchor: Option<usize>, range: Range<usize>, depth: usize) -> Result<Node> {
        let Some(Anchor { value, size, height }) =
            anchor.and_then(|anchor| self.anchors.get(&anchor)).cloned()
        else {
            return Err(self.fault(range, "an alias may not be used inside its own anchor"));
        };
        self.reach(depth + height, &range)?;
        self.size += size;
        self.aliased += size;
        if self.aliased > LARGEST_VALUE {
            return Err(self.fault(range, format!("aliases expand to over {} MiB", LARGEST_VALUE >> 20)));
        }
        Ok(Node { value, range, layout: Layout::Word, entries: Vec::new() })
    }

    fn collection(
        &mut self,
        open: Range<usize>,
        style: StructureStyle,
        is_map: bool,
        depth: usize,
    ) -> Result<Node> {
        let layout = if style == StructureStyle::Flow { Layout::Flow } else { Layout::Block };
        let mut entries: Vec<Entry> = Vec::new();
        let close = loop {
            let (event, range) = self.next()?;
            if is_end(&event) {
                break range;
            }
            let after = entries.last().map(|entry| entry.node.range.end);
            entries.push(match is_map {
                true => self.pair(event, range, depth)?,
                false => {
                    let node = self.node(event, range, depth + 1)?;
                    let start = node.range.start;
                    let lead =
                        if layout == Layout::Flow { start..start } else { self.dash(after, open.start) };
                    Entry::new(None, lead, node)
                }
            });
        };
        entries.shrink_to_fit();
        let range = match (layout, entries.first(), entries.last()) {
            (Layout::Block, Some(first), Some(last)) => first.lead.start..last.node.range.end,
            _ => open.start..close.end.min(close.start + 1),
        };
        let value = match is_map {
            true => self.merged(&entries)?.into(),
            false => Value::list(entries.iter().map(|entry| entry.node.value.clone())),
        };
        Ok(Node { value, range, layout, entries })
    }

    fn pair(&mut self, key: Event<'a>, range: Range<usize>, depth: usize) -> Result<Entry> {
        let Some((key, style)) = key.scalar() else {
            return Err(self.fault(range, "a key must be a string"));
        };
        // Such a character looks like indentation, but would move the entry out of its map.
        if let Some(name) = key.chars().next().and_then(unseen).filter(|_| style.is_plain()) {
            let hint = "indent with plain spaces, or put the key in quotes";
            return Err(self.fault(range, format!("this key starts with {name}")).with_hint(hint));
        }
        self.size += key.len();
        let rest = self.source.text[range.end..].trim_start_matches([' ', '\t']);
        let end = rest.strip_prefix(':').map_or(range.end, |rest| self.source.text.len() - rest.len());
        let (event, value_range) = self.next()?;
        Ok(Entry::new(Some(shared(key)), range.start..end, self.node(event, value_range, depth + 1)?))
    }

    /// The dash of the item that follows the one ending at `after`, or of the list's first item.
    fn dash(&self, after: Option<usize>, list_start: usize) -> Range<usize> {
        let text = &*self.source.text;
        let at = match after {
            // A list that is not indented under its key is reported as starting after its first dash.
            None => text[..text.ceil_char_boundary(list_start + 1)].rfind('-').unwrap_or(list_start),
            Some(after) => {
                let lines = text[after..].split_inclusive('\n');
                let skipped = lines.take_while(|line| !line.trim_start().starts_with('-'));
                let line = after + skipped.map(str::len).sum::<usize>();
                line + text[line..].find('-').unwrap_or(0)
            }
        };
        at..text.ceil_char_boundary(at + 1)
    }

    fn merged(&self, entries: &[Entry]) -> Result<Map> {
        let mut seen = HashSet::new();
        let (mut inherited, mut own) = (Vec::new(), Vec::new());
        for Entry { key, lead, node } in entries {
            let key = key.clone().unwrap_or_default();
            if !seen.insert(key.clone()) {
                return Err(self.fault(lead.clone(), format!("the key `{key}` appears twice")));
            }
            if &*key == MERGE_KEY && self.source.text[lead.clone()].starts_with(MERGE_KEY) {
                let maps = node.value.as_list().unwrap_or(std::slice::from_ref(&node.value));
                if maps.iter().any(|map| map.as_map().is_none()) {
                    return Err(self.fault(node.range.clone(), "`<<` merges a map, or a list of maps"));
                }
                inherited.extend(maps.iter().rev().filter_map(Value::as_map).cloned().flatten());
            } else {
                own.push((key, node.value.clone()));
            }
        }
        Ok(inherited.into_iter().chain(own).collect())
    }

    fn fault(&self, range: Range<usize>, message: impl Into<String>) -> Failure {
        Problem::error(message).at(Place::new(self.source, range)).into()
    }
}

fn is_end(event: &Event<'_>) -> bool {
    matches!(event, Event::MappingEnd { .. } | Event::SequenceEnd { .. })
}
