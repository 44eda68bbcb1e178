//! Whole files of JSON that hold values.

use serde::Deserialize;

use crate::{MAX_DEPTH, Result, failure};

/// The deepest nesting of a document. Whatever plumb writes it must read again, and one level of a value
/// takes two when it is written as an archive or beside its Terraform type.
pub const DEEPEST_DOCUMENT: usize = 5 * MAX_DEPTH;

/// Reads a document that may nest deeper than `serde_json` goes on its own.
pub fn read_document<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    // Nearly every document is shallow, and is spared the pass that measures it.
    match serde_json::from_slice(json) {
        Err(error) if error.to_string().starts_with("recursion limit exceeded") => {}
        outcome => return Ok(outcome?),
    }
    check_depth(json)?;
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    deserializer.disable_recursion_limit();
    let document = T::deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(document)
}

pub(super) fn check_depth(json: &[u8]) -> Result<()> {
    match too_deep_at(json, DEEPEST_DOCUMENT) {
        Some(_) => Err(failure!("the JSON is nested more than {DEEPEST_DOCUMENT} levels deep")),
        None => Ok(()),
    }
}

/// The offset of the first bracket that opens more than `levels`. A reader that takes a pass for each level
/// asks this first, so that it refuses at once.
pub fn too_deep_at(json: &[u8], levels: usize) -> Option<usize> {
    let (mut bytes, mut depth, mut is_quoted) = (json.iter().enumerate(), 0usize, false);
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' if is_quoted => _ = bytes.next(),
            b'[' | b'{' if !is_quoted && depth == levels => return Some(offset),
            b'[' | b'{' if !is_quoted => depth += 1,
            b']' | b'}' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Value, json::parse_exact};

    #[test]
    fn a_document_is_read_down_to_the_limit_and_no_further() {
        let nested = |depth| format!(r#"{}"\"[[["{}"#, "[".repeat(depth), "]".repeat(depth));
        let deepest = nested(DEEPEST_DOCUMENT);
        assert_eq!(read_document::<Value>(deepest.as_bytes()).unwrap(), parse_exact(&deepest).unwrap());
        for text in [nested(DEEPEST_DOCUMENT + 1), nested(5_000)] {
            for outcome in [read_document::<Value>(text.as_bytes()), parse_exact(&text)] {
                assert_eq!(outcome.unwrap_err().message, "the JSON is nested more than 500 levels deep");
            }
        }
    }
}
