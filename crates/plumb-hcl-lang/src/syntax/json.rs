//! HCL's JSON syntax. `serde_json` does the reading; the slices that it lends give the places.

use std::{fmt, sync::Arc};

use plumb_core::{Place, Problem, Source, Text, json::too_deep_at};
use plumb_cty::{Number, Value};
use serde::{Deserializer, de};
use serde_json::value::RawValue;

use super::{Body, Cursor, Expr, Kind, MAX_NESTING};

pub(super) fn parse_file(source: &Arc<Source>, problems: &mut Vec<Problem>) -> Body {
    let text = source.text.trim_start_matches('\u{feff}');
    let root = serde_json::from_str::<&RawValue>(text).map_err(|error| invalid(source, text, &error));
    let lowered = root.and_then(|root| match too_deep_at(source.text.as_bytes(), MAX_NESTING) {
        Some(at) => Err(Problem::error(format!("this is nested more than {MAX_NESTING} levels deep"))
            .at(Place::new(source, at..at))),
        None => lower(source, root),
    });
    match lowered {
        Ok(root) => Body::of_json(&root, problems),
        Err(problem) => {
            problems.push(problem);
            Body::empty(Place::new(source, 0..0))
        }
    }
}

/// The place of `slice`, which lies within the source's text.
fn place_of(source: &Arc<Source>, slice: &str) -> Place {
    let start = slice.as_ptr().addr() - source.text.as_ptr().addr();
    Place::new(source, start..start + slice.len())
}

fn invalid(source: &Arc<Source>, slice: &str, error: &serde_json::Error) -> Problem {
    let lines: usize = slice.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let at =
        place_of(source, slice).range.start + (lines + error.column().saturating_sub(1)).min(slice.len());
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    Problem::error(format!("this is not valid JSON: {cause}")).at(Place::new(source, at..at))
}

fn lower(source: &Arc<Source>, raw: &RawValue) -> Result<Expr, Problem> {
    let text = raw.get();
    let place = place_of(source, text);
    let invalid = |error| invalid(source, text, &error);
    let inner = |raw| lower(source, raw);
    let kind = match text.as_bytes().first() {
        Some(b'{') => {
            let pairs = serde_json::Deserializer::from_str(text).deserialize_map(Pairs).map_err(invalid)?;
            let pairs = pairs.into_iter().map(|(key, value)| Ok((inner(key)?, inner(value)?)));
            Kind::JsonObject(pairs.collect::<Result<_, Problem>>()?)
        }
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(invalid)?;
            Kind::JsonArray(items.into_iter().map(inner).collect::<Result<_, _>>()?)
        }
        Some(b'"') => {
            let text: Text = serde_json::from_str(text).map_err(invalid)?;
            Kind::JsonString { template: Cursor::embedded(&text, &place).whole_template(), text }
        }
        Some(b'n') => Kind::JsonLiteral(Value::NULL),
        Some(b't' | b'f') => Kind::JsonLiteral((text == "true").into()),
        _ => match text.parse::<Number>() {
            Ok(number) => Kind::JsonLiteral(number.into()),
            Err(error) => return Err(Problem::error(format!("this is {error}")).at(place)),
        },
    };
    Ok(Expr::new(kind, place))
}

/// Keeps an object's order and its repeated keys, both of which matter for blocks.
struct Pairs;

impl<'de> de::Visitor<'de> for Pairs {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
