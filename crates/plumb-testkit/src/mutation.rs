//! Small random changes to an input, with parts of another.

use fastrand::Rng;
use serde_json::{Value, json};

/// What the syntaxes that plumb reads give a meaning to, and what tends to break their readers.
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "", " ", "  ", "\t", "\n", "\r", "\r\n", "\0", "\"", "'", "\\", "\\\"", "\\u", "\\ud800", "`", "(", ")", "[", "]", "{", "}",
    "[]", "{}", "${", "%{", "$${", "~}", "<<", "<<-", "<<: ", "&a ", "*a", "*", "!!str ", "- ", "? ", "|", ">-", "---\n", "#",
    "//", "/*", "*/", "/", "..", "../", ".", "...", ",", ":", ": ", "::", "$", "=", "=>", "-", "+", "%", "@", "_", "<", ">",
    "é", "e\u{301}", "日本", "🦀", "ß", "İ", "\u{a0}", "\u{85}", "\u{2028}", "\u{202e}", "\u{feff}", "\u{1b}[2J",
    "null", "true", "0", "00", "-0", "-1", "0x", "0.5", "255", "65536", "4294967296", "999999999", "1e400", "1e-400",
    "9223372036854775807", "-9223372036854775808", "18446744073709551615", "18446744073709551616",
];

pub fn bytes(rng: &mut Rng, base: &[u8], other: &[u8]) -> Vec<u8> {
    let mut bytes = base.to_vec();
    for _ in 0..rng.usize(1..=3) {
        let range = stretch(rng, &bytes);
        let (gone, come) = match rng.u8(..16) {
            0 => (range.start..bytes.len(), Vec::new()),
            1 | 2 => (range, Vec::new()),
            3 => (range.start..bytes.len().min(range.start + 1), vec![rng.u8(..)]),
            4 => (range.start..range.start, bytes[range].repeat(rng.usize(1..4))),
            5 => (range.start..range.start, token(rng).repeat(rng.usize(2..150)).into()),
            6 | 7 => (range, other[stretch(rng, other)].to_vec()),
            8 => (range.start..range.start, other[stretch(rng, other)].to_vec()),
            9..12 => (range, token(rng).into()),
            _ => (range.start..range.start, token(rng).into()),
        };
        bytes.splice(gone, come);
    }
    bytes
}

fn token(rng: &mut Rng) -> &'static str {
    TOKENS[rng.usize(..TOKENS.len())]
}

/// A few bytes, a word or a line.
fn stretch(rng: &mut Rng, bytes: &[u8]) -> std::ops::Range<usize> {
    let at = rng.usize(..=bytes.len());
    let is_edge: fn(&u8) -> bool = match rng.u8(..4) {
        0 => return at..bytes.len().min(at + rng.usize(..8)),
        1 => |byte| *byte == b'\n',
        _ => |byte| byte.is_ascii() && !byte.is_ascii_alphanumeric(),
    };
    let start = bytes[..at].iter().rposition(is_edge).map_or(0, |edge| edge + 1);
    start..bytes[at..].iter().position(is_edge).map_or(bytes.len(), |edge| at + edge)
}

/// Changes the values of a series of documents, and now and then their bytes.
pub fn json(rng: &mut Rng, base: &[u8], other: &[u8]) -> Vec<u8> {
    let parse =
        |bytes| serde_json::Deserializer::from_slice(bytes).into_iter().collect::<Result<Vec<Value>, _>>();
    let (Ok(mut documents), Ok(mut others), 1..) = (parse(base), parse(other), rng.u8(..8)) else {
        return bytes(rng, base, other);
    };
    if documents.is_empty() || others.is_empty() {
        return bytes(rng, base, other);
    }
    for _ in 0..rng.usize(1..=3) {
        let (from, to) = (rng.usize(..others.len()), rng.usize(..documents.len()));
        let donor = part(rng, &mut others[from]).clone();
        let target = part(rng, &mut documents[to]);
        change(rng, target, donor);
    }
    documents.iter().map(|document| format!("{document}\n")).collect::<String>().into()
}

fn part<'a>(rng: &mut Rng, value: &'a mut Value) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|map| map.len())).unwrap_or(0);
    if count == 0 || rng.u8(..8) == 0 {
        return value;
    }
    let index = rng.usize(..count);
    match value {
        Value::Array(items) => part(rng, &mut items[index]),
        Value::Object(map) => part(rng, map.values_mut().nth(index).expect("it was counted")),
        other => other,
    }
}

fn change(rng: &mut Rng, value: &mut Value, donor: Value) {
    let text = |rng: &mut Rng, text: &str| {
        let other = donor.as_str().unwrap_or_default().as_bytes();
        String::from_utf8_lossy(&bytes(rng, text.as_bytes(), other)).into_owned()
    };
    let numbers = [json!(0), json!(-1), json!(1), json!(0.5), json!(1e308), json!(i64::MAX), json!(u64::MAX)];
    match (&mut *value, rng.u8(..8)) {
        (_, 0) => {
            *value = [json!(null), json!(""), json!([]), json!({}), json!(true)][rng.usize(..5)].clone()
        }
        (Value::String(old), 3..) => *old = text(rng, old),
        (Value::Number(_), 2..) => *value = numbers[rng.usize(..numbers.len())].clone(),
        (Value::Bool(old), 2..) => *old = !*old,
        (Value::Array(items), choice @ 2..) if !items.is_empty() => {
            let (from, to) = (rng.usize(..items.len()), rng.usize(..items.len()));
            match choice {
                2 | 3 => items.insert(to, items[from].clone()),
                4 | 5 => items.swap(from, to),
                _ => _ = items.remove(from),
            }
        }
        (Value::Object(map), choice @ 2..) if !map.is_empty() => {
            let key = map.keys().nth(rng.usize(..map.len())).cloned().unwrap_or_default();
            let member = if choice < 6 { map.shift_remove(&key) } else { map.get(&key).cloned() };
            map.extend(member.filter(|_| choice > 3).map(|member| (text(rng, &key), member)));
        }
        _ => *value = donor,
    }
}
