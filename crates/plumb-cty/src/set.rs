//! The order of a set's members. Users see it through `for`, `tolist` and `dynamic`, so it is
//! Terraform's exactly: strings, numbers and bools in their natural order, and anything else by the
//! text below.

use std::fmt::Write;

use plumb_core::{Number, Text, Type};

use crate::{Data, Value};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Bool(bool),
    Number(Number),
    String(Text),
    /// The second part tells apart values whose numbers differ only after ten digits.
    Container(String, Vec<Number>),
    Unknown,
    Null,
}

/// Sorts members and drops repeats. Unknowns are never repeats.
pub(crate) fn arrange(items: Vec<Value>) -> Vec<Value> {
    if items.len() < 2 {
        return items;
    }
    let mut ranked: Vec<_> = items.into_iter().map(|item| (rank(&item), item)).collect();
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    ranked.dedup_by(|a, b| a.0 == b.0 && a.1.is_wholly_known());
    ranked.into_iter().map(|(_, item)| item).collect()
}

fn rank(value: &Value) -> Rank {
    match value.data() {
        Data::Null => Rank::Null,
        Data::Unknown(_) => Rank::Unknown,
        Data::Bool(value) => Rank::Bool(*value),
        Data::Number(number) => Rank::Number(number.clone()),
        Data::String(text) => Rank::String(text.clone()),
        Data::Items(_) | Data::Entries(_) => {
            let (mut text, mut numbers) = (String::new(), Vec::new());
            spell(value, &mut text, &mut numbers);
            Rank::Container(text, numbers)
        }
    }
}

fn spell(value: &Value, text: &mut String, numbers: &mut Vec<Number>) {
    match value.data() {
        Data::Null => text.push('~'),
        Data::Unknown(_) => text.push('?'),
        Data::Bool(value) => text.push(if *value { 'T' } else { 'F' }),
        Data::Number(number) => {
            text.push_str(&value.as_real().map(|real| real.to_general(Some(10))).unwrap_or_default());
            numbers.push(number.clone());
        }
        Data::String(string) => quote(string, text),
        Data::Items(_) | Data::Entries(_) => {
            let (open, close) = match value.ty() {
                Type::Map(_) => ('{', '}'),
                Type::List(_) | Type::Set(_) => ('[', ']'),
                _ => ('<', '>'),
            };
            text.push(open);
            let mut keys = value.as_entries().filter(|_| open == '{').into_iter().flat_map(|map| map.keys());
            for member in value.members() {
                if let Some(key) = keys.next() {
                    quote(key, text);
                    text.push(':');
                }
                spell(member, text, numbers);
                text.push(';');
            }
            text.push(close);
        }
    }
}

fn quote(string: &str, text: &mut String) {
    text.push('"');
    for character in string.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => text.extend(character.escape_default()),
            _ if character.is_ascii_control() => drop(write!(text, "\\x{:02x}", character as u32)),
            _ => text.push(character),
        }
    }
    text.push('"');
}
