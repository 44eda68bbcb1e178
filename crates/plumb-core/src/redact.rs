//! Finding known secrets in free text.

use std::{borrow::Cow, collections::HashSet, ops::Range};

use aho_corasick::AhoCorasick;
use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Asset, AssetSource, Text, Value, json};

/// Anything shorter would be masked all over ordinary text, and be given away by where it was.
const SHORTEST_SECRET: usize = 3;
/// The same for one line of a longer secret, such as the braces of a JSON key file.
const SHORTEST_LINE: usize = 8;
/// The lengths of passwords and tokens, which clients encode into the URLs and headers that errors quote.
const CREDENTIAL_LENGTHS: Range<usize> = 8..257;
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ESCAPED_BY_JAVASCRIPT: &AsciiSet =
    &ESCAPED_IN_URLS.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');

#[derive(Default)]
pub(crate) struct Redactor(Mutex<Known>);

#[derive(Default)]
struct Known {
    all: HashSet<Text>,
    unindexed: Vec<Text>,
    /// Searchers of decreasing size. Merging the smallest keeps a run that learns and masks by turns
    /// from rebuilding the whole index each time.
    indexes: Vec<(Vec<Text>, AhoCorasick)>,
}

impl Redactor {
    pub(crate) fn learn(&self, value: &Value) {
        match value {
            Value::Secret(inner) | Value::Ephemeral(inner) => {
                let mut known = self.0.lock();
                inner.any(&mut |part| {
                    match part {
                        Value::String(text) => known.add_forms(text),
                        Value::Number(number) => known.add(&number.to_string()),
                        Value::Asset(asset)
                            if let Asset { source: AssetSource::Text(text), .. } = &**asset =>
                        {
                            known.add_forms(text);
                        }
                        _ => {}
                    }
                    false
                });
            }
            Value::List(items) | Value::Set(items) => items.iter().for_each(|item| self.learn(item)),
            Value::Map(map) => map.values().for_each(|item| self.learn(item)),
            Value::Output(output) => self.learn(&output.value),
            _ => {}
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().all.is_empty()
    }

    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        !self.0.lock().find(text).is_empty()
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        let mut found = self.0.lock().find(text);
        found.sort_by_key(|range| range.start);
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for (index, range) in found.into_iter().enumerate() {
            if index == 0 || range.start >= copied {
                masked.push_str(&text[copied..range.start]);
                masked.push_str(json::MASK);
            }
            copied = copied.max(range.end);
        }
        masked + &text[copied..]
    }
}

impl Known {
    /// Programs print secrets quoted, trimmed, and a line at a time.
    fn add_forms(&mut self, text: &str) {
        if self.all.contains(text) {
            return;
        }
        self.add(text);
        self.add(text.trim());
        if let Ok(quoted) = serde_json::to_string(text)
            && text.len() >= SHORTEST_SECRET
        {
            for form in spellings(&quoted) {
                self.add(&form);
                // A message that quotes it may be quoted in turn, in a log.
                if form != text && CREDENTIAL_LENGTHS.contains(&text.len()) {
                    let again = serde_json::Value::from(&*form).to_string();
                    spellings(&again).iter().for_each(|form| self.add(form));
                }
            }
        }
        text.lines()
            .map(str::trim)
            .filter(|line| line.len() >= SHORTEST_LINE)
            .for_each(|line| self.add(line));
        if CREDENTIAL_LENGTHS.contains(&text.len()) {
            self.add_encodings(text);
        }
    }

    fn add_encodings(&mut self, text: &str) {
        for escaped in [ESCAPED_IN_URLS, ESCAPED_BY_JAVASCRIPT] {
            let encoded = utf8_percent_encode(text, escaped).to_string();
            self.add(&encoded.replace("%20", "+"));
            // Python leaves slashes.
            self.add(&encoded.replace("%2F", "/"));
            self.add(&encoded);
        }
        self.add(&BASE64_STANDARD.encode(text));
        // Within a longer text, as in `user:password`, it can fall on base64's groups in three ways.
        for skipped in 0..3 {
            let rest = &text.as_bytes()[skipped..];
            self.add(&BASE64_STANDARD.encode(&rest[..rest.len() - rest.len() % 3]));
        }
    }

    fn add(&mut self, text: &str) {
        let common = text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false");
        if !common && text.chars().nth(SHORTEST_SECRET - 1).is_some() && !self.all.contains(text) {
            let text = Text::from(text);
            self.all.insert(text.clone());
            self.unindexed.push(text);
        }
    }

    fn find(&mut self, text: &str) -> Vec<Range<usize>> {
        if !self.unindexed.is_empty() {
            let mut secrets = std::mem::take(&mut self.unindexed);
            while let Some((older, _)) = self.indexes.pop_if(|(older, _)| older.len() <= 2 * secrets.len()) {
                secrets.extend(older);
            }
            match AhoCorasick::new(secrets.iter().map(|secret| secret.as_bytes())) {
                Ok(index) => self.indexes.push((secrets, index)),
                // Too much to index. Masking everything is the safe way to fail.
                Err(_) => {
                    self.unindexed = secrets;
                    return std::iter::once(0..text.len()).collect();
                }
            }
        }
        self.indexes
            .iter()
            .flat_map(|(_, index)| index.find_overlapping_iter(text))
            .map(|hit| hit.range())
            .collect()
    }
}

/// The inside of a JSON string. Python escapes all in it that is not ASCII, and Go all that is special in
/// HTML or, in some errors, each byte that is not ASCII.
fn spellings(quoted: &str) -> [Cow<'_, str>; 4] {
    let inside = &quoted[1..quoted.len() - 1];
    let as_units =
        |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let as_bytes = |c: char| c.to_string().as_bytes().escape_ascii().to_string();
    [
        inside.into(),
        escaped(inside, |c| !c.is_ascii(), as_units),
        escaped(inside, |c| "<>&".contains(c), as_units),
        escaped(inside, |c| !c.is_ascii(), as_bytes),
    ]
}

fn escaped(text: &str, is_special: fn(char) -> bool, escape: fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_special) {
        return text.into();
    }
    let form = |c: char| if is_special(c) { escape(c) } else { c.to_string() };
    text.chars().map(form).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn knowing(secrets: &[&str]) -> Redactor {
        let redactor = Redactor::default();
        for secret in secrets {
            redactor.learn(&Value::from(*secret).into_secret());
            redactor.mask("");
        }
        redactor
    }

    #[test]
    fn overlapping_secrets_leave_nothing_showing() {
        assert_eq!(knowing(&["abcd", "cdef", "zzz"]).mask("x abcdef zzz y"), "x [secret] [secret] y");
    }

    #[test]
    fn a_secret_is_found_as_other_languages_escape_it() {
        assert_eq!(knowing(&["café&co"]).mask(r"caf\u00e9&co café\u0026co"), "[secret] [secret]");
        assert_eq!(knowing(&["café&co"]).mask(r"caf\xc3\xa9&co caf\\xc3\\xa9\u0026co"), "[secret] [secret]");
    }

    #[test]
    fn a_password_is_found_in_a_url_and_in_a_header() {
        let redactor = knowing(&["pass word/1!"]);
        assert_eq!(redactor.mask("pass+word%2F1%21 pass%20word%2F1!"), "[secret] [secret]");
        for user in ["", "a:", "ab:", "abcd:", "abc:"] {
            let masked = redactor.mask(&BASE64_STANDARD.encode(format!("{user}pass word/1!")));
            assert!(masked.contains(json::MASK) && masked.len() <= json::MASK.len() + 12, "{masked}");
        }
    }

    #[test]
    fn short_and_common_words_are_left_alone() {
        assert_eq!(knowing(&["ab", "true"]).mask("ab is true"), "ab is true");
    }

    #[test]
    fn a_secret_is_found_quoted_or_by_the_line() {
        let redactor = knowing(&["first line\nsecond \"line\""]);
        assert_eq!(redactor.mask(r#"got "first line\nsecond \"line\"""#), "got \"[secret]\"");
        assert_eq!(redactor.mask("second \"line\""), "[secret]");
    }
}
