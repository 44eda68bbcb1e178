//! A user's own data that looks like a special value: a map with a signature, or the text of an unknown.
//!
//! Pulumi's format has no way to tell them apart, and reads such data back as the special value. So plumb
//! stores the key, or the text, behind a prefix. What already has the prefix gets another.

use super::*;
use crate::{Map, Text, Value};

const PREFIX: &str = "__plumb:";

/// The map as it is stored. Apply this before it is encoded.
pub fn escape(map: &Map) -> Map {
    respell(map, &|text| Some(format!("{PREFIX}{text}").into()))
}

/// Undoes [`escape`]. Apply this after [`revive`].
pub fn unescape(map: &Map) -> Map {
    respell(map, &|text| text.strip_prefix(PREFIX).map(Into::into))
}

/// [`escape`] or [`unescape`], for one value.
pub fn apply(change: fn(&Map) -> Map, value: &Value) -> Value {
    change(&Map::from([("", value.clone())])).remove("").unwrap_or_default()
}

/// Whether a peer that is sent the value would take a plain map in it for a special value.
pub fn mimics_a_signature(value: &Value) -> bool {
    value.any(&mut |part| matches!(part, Value::Map(map) if map.get(SIGNATURE_KEY).is_some_and(is_signature)))
}

fn is_signature(value: &Value) -> bool {
    let known = [
        SECRET_SIGNATURE,
        OUTPUT_SIGNATURE,
        ASSET_SIGNATURE,
        ARCHIVE_SIGNATURE,
        REFERENCE_SIGNATURE,
        FLOAT_SIGNATURE,
    ];
    value.reveal().as_str().is_some_and(|text| known.contains(&text))
}

fn is_prefixed(text: &str, word: &str) -> bool {
    text.strip_suffix(word).is_some_and(|start| start.trim_start_matches(PREFIX).is_empty())
}

fn respell(map: &Map, spelling: &dyn Fn(&str) -> Option<Text>) -> Map {
    let is_signed = |key: &str, value: &Value| is_prefixed(key, SIGNATURE_KEY) && is_signature(value);
    let has_signature = |map: &Map| map.iter().any(|(key, value)| is_signed(key, value));
    let inside = map.rewrite(|value| match value {
        Value::String(text) if is_prefixed(text, UNKNOWN) => spelling(text).map(Value::from),
        Value::Map(map) if has_signature(map) => Some(respell(map, spelling).into()),
        _ => None,
    });
    if !has_signature(map) {
        return inside;
    }
    // A key that is taken by other data must make way too, so all that have the form are respelt.
    let key = |key: &Text| is_prefixed(key, SIGNATURE_KEY).then(|| spelling(key)).flatten();
    inside.into_iter().map(|(old, value)| (key(&old).unwrap_or(old), value)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_that_looks_special_comes_back_as_it_was() {
        let signed = Map::from([(SIGNATURE_KEY, SECRET_SIGNATURE), ("plaintext", "1")]);
        let twice = signed.clone().with(format!("{PREFIX}{SIGNATURE_KEY}"), "other");
        let parts =
            [signed.clone().into(), twice.into(), UNKNOWN.into(), format!("{PREFIX}{UNKNOWN}").into()];
        let list = Value::list(parts);
        let map =
            signed.with("list", list.clone()).with("secret", list.into_secret()).with("real", Value::UNKNOWN);
        let text = to_string(&escape(&map).into(), Secrets::Plaintext).unwrap();
        let revived = revive(&parse_exact(&text).unwrap(), None).unwrap();
        assert_eq!(unescape(revived.as_map().unwrap()), map);
    }
}
