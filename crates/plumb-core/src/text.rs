//! Users' text on its way in and out.

use std::{
    borrow::Cow,
    cell::RefCell,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use bigdecimal::{BigDecimal, ToPrimitive};
use encoding_rs::{UTF_8, UTF_16LE};
use jiff::SignedDuration;

use crate::{Result, Text, failure};

/// Decodes a file as an editor saved it: UTF-8, or whatever its byte-order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, is_damaged) = decode_damaged(bytes);
    if !is_damaged {
        return Ok(text);
    }
    let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().split('\n').count();
    let encoding = Encoding::of(bytes).0.unwrap_or(UTF_8).name();
    Err(failure!("line {line} is not valid {encoding}").with_hint("save the file as UTF-8"))
}

/// As [`decode`], with U+FFFD for what is not valid, and whether there was any.
pub fn decode_damaged(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_damaged) = UTF_8.decode(bytes);
    (text, is_damaged)
}

/// What a file's byte-order mark said, if it had one, so that an edit can save it as it was saved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Encoding(Option<&'static encoding_rs::Encoding>);

impl Encoding {
    pub fn of(bytes: &[u8]) -> Self {
        Self(encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| encoding))
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let Some(encoding) = self.0 else { return text.into() };
        let marked = format!("\u{feff}{text}");
        if encoding == UTF_8 {
            return marked.into();
        }
        marked
            .encode_utf16()
            .flat_map(if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes })
            .collect()
    }
}

/// The name of a character that breaks a file, though an editor does not show it.
pub fn unseen(character: char) -> Option<&'static str> {
    Some(match character {
        '\0' => "a NUL, which suggests UTF-16 with no byte-order mark",
        '\u{a0}' | '\u{202f}' => "a no-break space",
        '\u{2000}'..='\u{200a}' | '\u{3000}' => "a space that is not ASCII",
        '\u{200b}' | '\u{2060}' => "a zero-width space",
        '\u{feff}' => "a byte-order mark that is not at the start of the file",
        _ => return None,
    })
}

/// A name as [`Text`], shared with a recent one that is equal. A state repeats a few keys and URNs
/// thousands of times.
pub fn shared(name: &str) -> Text {
    const RECENT_NAMES: usize = 2048;
    const LONGEST: usize = 1024;
    thread_local!(static RECENT: RefCell<Vec<Text>> = RefCell::new(vec![Text::default(); RECENT_NAMES]));
    if name.len() > LONGEST {
        return name.into();
    }
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(name);
    RECENT.with_borrow_mut(|recent| {
        let known = &mut recent[hash as usize % RECENT_NAMES];
        if **known != *name {
            *known = name.into();
        }
        known.clone()
    })
}

/// Makes control characters visible, so that text cannot steer a terminal. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// The shortest spelling of a path with slashes, found without looking at the disk. It may be empty.
pub fn clean_path(path: &str) -> String {
    let rooted = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if rooted || parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if rooted { "/" } else { "" }, parts.join("/"))
}

/// Quotes one word for a command that the user can paste into a POSIX shell.
pub fn shell_quote(word: &str) -> Cow<'_, str> {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or(word.into())
}

/// The text as a string literal of JSON, which JavaScript and Python read alike.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= (typed.chars().count() / 3).clamp(1, 4))
        .min()
        .map(|(_, candidate)| candidate)
}

/// The hint that names the [`closest`] candidate, if there is one.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    closest(typed, candidates).map(|near| format!("did you mean `{near}`?"))
}

/// A duration as Go writes it, such as `1h30m` or `-1.5s`.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut total) = (text.strip_prefix(['-', '+']).unwrap_or(text), 0i64);
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let nanoseconds: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        total = total.checked_add((number.parse::<BigDecimal>().ok()? * nanoseconds).to_i64()?)?;
        rest = after;
        if rest.is_empty() {
            return Some(SignedDuration::from_nanos(if text.starts_with('-') { -total } else { total }));
        }
    }
}

/// "1 resource", "2 resources".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_is_not_content() {
        assert_eq!(decode(b"\xef\xbb\xbfa: 1").unwrap(), "a: 1");
        assert_eq!(decode(b"\xff\xfea\0").unwrap(), "a");
        assert!(decode(b"caf\xe9").is_err());
    }

    #[test]
    fn escapes_are_shown_not_obeyed() {
        assert_eq!(printable("a\x1b[2Jb\n"), "a\\u{1b}[2Jb\n");
    }

    #[test]
    fn only_near_misses_are_suggested() {
        assert_eq!(closest("lenght", ["length", "left"]), Some("length"));
        assert_eq!(closest("zone", ["length", "left"]), None);
    }
}
