//! YAML as data, for comparing. What cannot be compared safely as data is refused, and is compared as text.

use granit_parser::{Event, Parser, ScalarStyle, Tag};
use plumb_core::{MAX_DEPTH, Map, Number, Value};

pub(super) struct Document {
    pub(super) value: Value,
    /// What the data does not show and a reader may act on: comments, and words such as `no` or `010`
    /// whose meaning depends on the version of YAML.
    pub(super) subtleties: Vec<String>,
}

struct Open {
    is_map: bool,
    tag: Option<String>,
    items: Vec<Value>,
}

pub(super) fn parse(text: &str) -> Option<Document> {
    if !text.trim().contains('\n') || text.starts_with("#!") {
        return None;
    }
    let (mut documents, mut open, mut subtleties) = (Vec::new(), Vec::<Open>::new(), Vec::new());
    for event in Parser::new_from_str(text) {
        let name = |tag: Option<&Tag>| tag.map(ToString::to_string);
        let value = match event.ok()?.0 {
            Event::Scalar { value, style, tag, .. } => {
                tagged(name(tag.as_deref()), scalar(&value, style, &mut subtleties))
            }
            Event::SequenceStart { tag, .. } if open.len() < MAX_DEPTH => {
                open.push(Open { is_map: false, tag: name(tag.as_deref()), items: Vec::new() });
                continue;
            }
            Event::MappingStart { tag, .. } if open.len() < MAX_DEPTH => {
                open.push(Open { is_map: true, tag: name(tag.as_deref()), items: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => close(open.pop()?)?,
            Event::Comment { value, .. } => {
                subtleties.push(value.trim().to_owned());
                continue;
            }
            Event::StreamStart { .. } | Event::StreamEnd { .. } => continue,
            Event::DocumentStart { .. } | Event::DocumentEnd { .. } => continue,
            _ => return None,
        };
        open.last_mut().map_or(&mut documents, |parent| &mut parent.items).push(value);
    }
    documents.retain(|document| !document.is_null());
    // Nearly any text is a YAML string.
    if documents.is_empty() || documents.iter().any(|it| it.as_map().is_none() && it.as_list().is_none()) {
        return None;
    }
    subtleties.sort();
    Some(Document {
        value: if documents.len() == 1 { documents.pop()? } else { documents.into() },
        subtleties,
    })
}

fn close(open: Open) -> Option<Value> {
    if !open.is_map {
        return Some(tagged(open.tag, open.items.into()));
    }
    // Such a key would be quoted, and its own keys quoted again, which doubles the text at each level.
    if open.items.iter().step_by(2).any(|key| key.as_map().is_some() || key.as_list().is_some()) {
        return None;
    }
    let key = |key: &Value| key.as_str().map_or_else(|| key.to_string(), str::to_owned);
    let map: Map = open.items.chunks_exact(2).map(|pair| (key(&pair[0]), pair[1].clone())).collect();
    // A repeated key would hide a change to all but its last value.
    (2 * map.len() == open.items.len()).then(|| tagged(open.tag, map.into()))
}

/// `!Ref x` is `{"!Ref": x}`, much as CloudFormation's long form is.
fn tagged(tag: Option<String>, value: Value) -> Value {
    match tag {
        Some(tag) => Map::from([(tag, value)]).into(),
        None => value,
    }
}

fn scalar(text: &str, style: ScalarStyle, subtleties: &mut Vec<String>) -> Value {
    let exact_number = || text.parse::<Number>().ok().filter(|number| number.to_string() == text);
    match text {
        _ if !matches!(style, ScalarStyle::Plain { .. }) => text.into(),
        "" | "~" | "null" => Value::Null,
        "true" | "false" => (text == "true").into(),
        _ if let Some(number) = exact_number() => number.into(),
        _ => {
            let words = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
            if text.parse::<f64>().is_ok() || words.iter().any(|word| text.eq_ignore_ascii_case(word)) {
                subtleties.push(text.to_owned());
            }
            text.into()
        }
    }
}
