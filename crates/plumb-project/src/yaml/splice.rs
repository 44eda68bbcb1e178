//! The smallest change to a text that gives it a new value at one path.

use std::ops::Range;

use plumb_core::{Segment, Value, json};

use super::{
    descend, render,
    tree::{Entry, Layout, Node},
};

type Splice = (Range<usize>, String);

/// `text`, whose tree is `root`, changed to hold `wanted`. The two differ only at `path`.
pub(super) fn rewrite(text: &str, root: &Node, path: &[Segment], wanted: &Value, is_json: bool) -> String {
    let (range, new) = within(text, root, path, wanted).unwrap_or_else(|| {
        let whole = match is_json {
            true => serde_json::to_string_pretty(&json::Encoded(wanted, json::Secrets::Masked))
                .unwrap_or_default(),
            false => render::block(wanted, 0),
        };
        if root.layout != Layout::Omitted {
            return (root.range.clone(), whole);
        }
        let line_break = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        (text.len()..text.len(), format!("{line_break}{whole}\n"))
    });
    let new = if text.contains("\r\n") { new.replace('\n', "\r\n") } else { new };
    [&text[..range.start], &new, &text[range.end..]].concat()
}

/// A change among the members of `node`, or `None` if the node must be written afresh.
fn within(text: &str, node: &Node, path: &[Segment], wanted: &Value) -> Option<Splice> {
    let (segment, rest) = path.split_first()?;
    let last = node.entries.last().filter(|_| render::is_block(wanted))?;
    let (key, position) = match segment {
        Segment::Key(key) => (Some(&**key), node.entries.iter().position(|e| e.key.as_ref() == Some(key))),
        Segment::Index(index) => (None, Some(*index).filter(|index| *index < node.entries.len())),
        Segment::Any => return None,
    };
    let is_shorter = wanted.as_list().is_some_and(|items| items.len() < node.entries.len());
    let member = descend(wanted, &path[..1]).filter(|_| !is_shorter);
    Some(match (position, member) {
        (Some(position), Some(member)) => {
            let entry = &node.entries[position];
            within(text, &entry.node, rest, member).unwrap_or_else(|| replace(text, node, entry, member))
        }
        (Some(position), None) => (extent(text, node, position), String::new()),
        (None, member) => append(text, node, last, key, member?),
    })
}

fn replace(text: &str, parent: &Node, Entry { key, lead, node }: &Entry, value: &Value) -> Splice {
    if parent.layout == Layout::Flow {
        let space = if node.layout == Layout::Omitted { " " } else { "" };
        (node.range.clone(), format!("{space}{}", render::flow(value)))
    } else if node.layout == Layout::Word && !render::is_block(value) {
        (node.range.clone(), render::block(value, 0))
    } else {
        let rest = text[node.range.end..].trim_start_matches([' ', '\t']);
        let end = if rest.starts_with('#') { node.range.end } else { text.len() - rest.len() };
        (lead.end..end, render::after_lead(key.is_some(), value, column(text, lead.start)))
    }
}

fn append(text: &str, parent: &Node, last: &Entry, key: Option<&str>, value: &Value) -> Splice {
    let (column, end) = (column(text, last.lead.start), last.node.range.end);
    let new_line = format!("\n{:column$}", "");
    if parent.layout == Layout::Flow {
        let gap = if starts_line(text, last.lead.start) { &new_line } else { " " };
        let key = key.map(|key| format!("{}: ", render::flow(&key.into()))).unwrap_or_default();
        return (end..end, format!(",{gap}{key}{}", render::flow(value)));
    }
    let end = end + text[end..].find(['\r', '\n']).unwrap_or(text.len() - end);
    (end..end, new_line + &render::entry(key, value, column))
}

/// The bytes that go when one of several members is removed.
fn extent(text: &str, parent: &Node, position: usize) -> Range<usize> {
    let Entry { lead, node, .. } = &parent.entries[position];
    let end = node.range.end;
    if parent.layout == Layout::Block && starts_line(text, lead.start) {
        let next_line = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
        return line_start(text, lead.start)..next_line;
    }
    match parent.entries.get(position + 1) {
        Some(next) => lead.start..next.lead.start,
        None => parent.entries[..position].last().map_or(lead.start, |before| before.node.range.end)..end,
    }
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |at| at + 1)
}

fn column(text: &str, at: usize) -> usize {
    at - line_start(text, at)
}

fn starts_line(text: &str, at: usize) -> bool {
    text[line_start(text, at)..at].trim().is_empty()
}
