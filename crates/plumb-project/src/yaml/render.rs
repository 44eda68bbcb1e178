//! New values as YAML text.

use plumb_core::{Value, json};

use super::scalar;

const INDENT: usize = 2;

/// Whether the value is laid out on lines of its own.
pub(super) fn is_block(value: &Value) -> bool {
    value.as_map().is_some_and(|map| !map.is_empty()) || value.as_list().is_some_and(|list| !list.is_empty())
}

/// The value as it is written inside brackets, which is also JSON.
pub(super) fn flow(value: &Value) -> String {
    let mut text = String::new();
    for c in json::to_string(value, json::Secrets::Masked).unwrap_or_default().chars() {
        // JSON allows these in a string, but YAML forbids them or takes them for line breaks.
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') {
            text.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            text.push(c);
        }
    }
    text
}

/// The value from where it starts, in the given column, with no line break at the end.
pub(super) fn block(value: &Value, column: usize) -> String {
    let lines: Vec<String> = match value {
        Value::String(text) if scalar::needs_no_quotes(text) => return text.to_string(),
        Value::Map(map) if !map.is_empty() => {
            map.iter().map(|(key, value)| entry(Some(key), value, column)).collect()
        }
        Value::List(items) if !items.is_empty() => {
            items.iter().map(|item| entry(None, item, column)).collect()
        }
        _ => return flow(value),
    };
    lines.join(&format!("\n{:column$}", ""))
}

/// One member of a map or, with no key, of a list.
pub(super) fn entry(key: Option<&str>, value: &Value, column: usize) -> String {
    let lead = key.map_or_else(|| "-".to_owned(), |key| format!("{}:", block(&key.into(), column)));
    lead + &after_lead(key.is_some(), value, column)
}

/// What follows the colon of a key, or the dash, that starts in the given column.
pub(super) fn after_lead(is_key: bool, value: &Value, column: usize) -> String {
    let column = column + INDENT;
    let text = block(value, column);
    if is_key && is_block(value) { format!("\n{:column$}{text}", "") } else { format!(" {text}") }
}
