//! What an unquoted scalar means. The rules are those of the YAML library that Pulumi uses.

use plumb_core::{Number, Place, Problem, Value};

pub(super) fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number(text).map_or_else(|| text.into(), Value::from),
    }
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let text = text.replace('_', "");
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => ("", text.strip_prefix('+').unwrap_or(&text)),
    };
    let in_radix = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)].into_iter().find_map(|(prefix, radix)| {
        i64::from_str_radix(&format!("{sign}{}", digits.strip_prefix(prefix)?), radix).ok()
    });
    let is_decimal = digits.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && digits.parse::<f64>().is_ok_and(f64::is_finite);
    in_radix.map(Number::from).or_else(|| is_decimal.then(|| format!("{sign}{digits}").parse().ok())?)
}

/// Whether the text is a whole number that starts with a zero. One reader takes `010` for 8 and another for
/// 10, and its writer may have meant text, such as an account's number.
pub fn has_leading_zero(text: &str) -> bool {
    let digits = text.strip_prefix('0').unwrap_or_default();
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a number with a leading zero can mean only one number: `07`, or a file's mode such as `0644`.
pub(super) fn is_clear_octal(text: &str) -> bool {
    matches!(text.as_bytes(), [_, _] | [_, b'4'..=b'7', b'0'..=b'7', b'0'..=b'7'])
}

/// For a number with a leading zero.
pub(super) fn ambiguous(text: &str, place: Place) -> Problem {
    let (number, reading) = (resolve(text), "which is how `pulumi` reads it");
    Problem::error("a number with a leading zero could be text, octal or decimal")
        .with_hint(format!("write `\"{text}\"` for the text, or `{number}` for the number, {reading}"))
        .at(place)
}

/// Whether every YAML reader, of version 1.1 too, takes the text without quotes for the same string.
pub(super) fn needs_no_quotes(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(|c: char| c.is_alphabetic() || c == '/' || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || " _-./:+=@".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}
