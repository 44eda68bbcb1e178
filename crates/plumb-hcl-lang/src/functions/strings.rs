//! Lengths and positions count what a reader sees as characters: grapheme clusters.

use itertools::Itertools;
use plumb_cty::{Type, TypeExt, Value};
use unicode_segmentation::UnicodeSegmentation;

use super::{Call, Fault, NUMBER, Outcome, STRING, Table, list_of, text_list};
use crate::limits;

/// The most spaces or digits that `indent` or `format` adds in one place.
pub(super) const WIDEST_PADDING: usize = 1_000_000;

pub(super) fn define(table: &mut Table) {
    table.add_text("chomp", |text| Ok(text.trim_end_matches(['\r', '\n']).to_owned()));
    table.add_text("lower", |text| Ok(text.chars().map(lower).collect()));
    table.add_text("upper", |text| Ok(text.chars().map(upper).collect()));
    table.add_text("title", |text| Ok(title(text)));
    table.add_text("strrev", |text| Ok(text.graphemes(true).rev().collect()));
    table.add_text("trimspace", |text| Ok(text.trim().to_owned()));
    define_pair(table, "trim", Type::String, |text, cut| text.trim_matches(|c| cut.contains(c)).into());
    define_pair(table, "trimprefix", Type::String, |text, prefix| {
        text.strip_prefix(prefix).unwrap_or(text).into()
    });
    define_pair(table, "trimsuffix", Type::String, |text, suffix| {
        text.strip_suffix(suffix).unwrap_or(text).into()
    });
    define_pair(table, "endswith", Type::Bool, |text, suffix| text.ends_with(suffix).into());
    define_pair(table, "strcontains", Type::Bool, |text, part| text.contains(part).into());
    table.add("split", [STRING, STRING], Type::list(Type::String), |call| {
        let (separator, text) = (call.text(0), call.text(1));
        limits::parts(text.matches(separator).count())?;
        Ok(match separator {
            "" => text_list(text.chars().map(String::from)),
            _ => text_list(text.split(separator)),
        })
    });
    table.add("startswith", [STRING.or_unknown(), STRING], Type::Bool, |call| Ok(starts_with(call)));
    table.add("substr", [STRING, NUMBER, NUMBER], Type::String, substring);
    table.add("indent", [NUMBER, STRING], Type::String, |call| match call.count(0)? {
        spaces @ 0..=WIDEST_PADDING => {
            limits::text(call.text(1).matches('\n').count().saturating_mul(spaces))?;
            Ok(call.text(1).replace('\n', &format!("\n{}", " ".repeat(spaces))).into())
        }
        _ => Err(Fault::argument(0, format!("at most {WIDEST_PADDING} spaces are allowed"))),
    });
    table
        .add("join", [STRING, list_of(Type::String)], Type::String, join)
        .variadic(list_of(Type::String))
        .needs_all_known();
}

fn define_pair(table: &mut Table, name: &'static str, returns: Type, run: fn(&str, &str) -> Value) {
    table.add(name, [STRING, STRING], returns, move |call| Ok(run(call.text(0), call.text(1))));
}

/// One character for one, as in OpenTofu: `ß` stays.
fn upper(character: char) -> char {
    character.to_uppercase().exactly_one().unwrap_or(character)
}

fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn title(text: &str) -> String {
    let separates =
        |c: char| if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() };
    let previous = [' '].into_iter().chain(text.chars());
    previous.zip(text.chars()).map(|(before, c)| if separates(before) { upper(c) } else { c }).collect()
}

fn starts_with(call: &Call) -> Value {
    let (value, wanted) = (&call.values[0], call.text(1));
    let start = value.as_str().or_else(|| value.refinements()?.prefix.as_deref()).unwrap_or_default();
    if value.is_known() || start.len() >= wanted.len() {
        start.starts_with(wanted).into()
    } else {
        Value::unknown(Type::Bool)
    }
}

fn substring(call: &Call) -> Outcome {
    let (text, offset) = (call.text(0), call.integer(1)?);
    let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
    let start = if offset < 0 { text.graphemes(true).count().saturating_sub(distance) } else { distance };
    // OpenTofu takes a length of zero as no limit when the offset counts from the end.
    let length = usize::try_from(call.integer(2)?)
        .ok()
        .filter(|length| *length > 0 || offset >= 0)
        .unwrap_or(usize::MAX);
    Ok(text.graphemes(true).skip(start).take(length).collect::<String>().into())
}

fn join(call: &Call) -> Outcome {
    let mut texts = Vec::new();
    for index in 1..call.values.len() {
        for (position, item) in call.items(index).iter().enumerate() {
            texts.push(
                item.as_str().ok_or_else(|| Fault::argument(index, format!("element {position} is null")))?,
            );
        }
    }
    limits::text(texts.iter().map(|text| text.len() + call.text(0).len()).sum())?;
    Ok(texts.join(call.text(0)).into())
}
