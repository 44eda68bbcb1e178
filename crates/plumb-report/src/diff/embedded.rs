//! Documents that resources hold as strings.

use std::io::Read;

use base64::{Engine, engine::general_purpose::STANDARD};
use plumb_core::{Value, json};

use super::yaml;

/// Shorter strings are too often valid base64 by chance.
const SHORTEST_BASE64: usize = 16;
/// A compressed string that holds more is compared as it stands.
const MOST_INFLATED: u64 = 4 << 20;

/// The text that a base64 string holds, gzipped or not, and what to call that packing.
pub(super) fn unpack(packed: &str) -> Option<(&'static str, String)> {
    let bytes =
        STANDARD.decode(Some(packed.trim_end()).filter(|text| text.len() >= SHORTEST_BASE64)?).ok()?;
    let (packing, text) = if bytes.starts_with(&[0x1f, 0x8b]) {
        let mut text = String::new();
        let length =
            flate2::read::GzDecoder::new(&*bytes).take(MOST_INFLATED).read_to_string(&mut text).ok()?;
        ("base64 gzip", Some(text).filter(|_| (length as u64) < MOST_INFLATED)?)
    } else {
        ("base64", String::from_utf8(bytes).ok()?)
    };
    text.chars().all(|c| !c.is_control() || c.is_ascii_whitespace()).then_some((packing, text))
}

/// Both texts as data, with the name of their language, if comparing the data would miss nothing.
pub(super) fn parse_both(old: &str, new: &str) -> Option<(&'static str, Value, Value)> {
    if let (Some(old), Some(new)) = (parse_json(old), parse_json(new)) {
        return Some(("JSON", keeping_nulls(&old), keeping_nulls(&new)));
    }
    let (old, new) = (yaml::parse(old)?, yaml::parse(new)?);
    (old.subtleties == new.subtleties).then(|| ("YAML", keeping_nulls(&old.value), keeping_nulls(&new.value)))
}

fn parse_json(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| json::parse_exact(text).ok())?
}

/// Among properties a null is an absent entry, but in a document it may mean something, as in a patch.
fn keeping_nulls(document: &Value) -> Value {
    document.rewrite(|value| value.is_null().then(|| Value::from("(null)")))
}
