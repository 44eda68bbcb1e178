//! The part of JSON Schema that policies describe their settings with.

use plumb_core::{Map, Result, Value, failure};

/// The keywords that say nothing about which values are valid.
const ANNOTATIONS: [&str; 10] = [
    "$comment",
    "$id",
    "$schema",
    "default",
    "deprecated",
    "description",
    "examples",
    "readOnly",
    "title",
    "writeOnly",
];

/// Fails if the settings break the schema, or if it judges one by a keyword that is not known.
pub(super) fn check(settings: &Value, schema: &Value) -> Result<()> {
    let refusal = |fault| failure!("{fault}").with_hint("correct it in the file of `--policy-pack-config`");
    fault("", settings, schema)?.map(refusal).map_or(Ok(()), Err)
}

/// The first way in which a value breaks a schema.
fn fault(place: &str, value: &Value, schema: &Value) -> Result<Option<String>> {
    let Some(schema) = schema.as_map() else {
        return Ok((schema.as_bool() == Some(false)).then(|| format!("the setting `{place}` is not allowed")));
    };
    for (keyword, bound) in schema.iter() {
        if !holds(place, value, keyword, bound)? {
            return Ok(Some(format!("the setting `{place}` is {value}, which breaks `{keyword}: {bound}`")));
        }
    }
    let inner = |name: &str| if place.is_empty() { name.to_owned() } else { format!("{place}.{name}") };
    if let Some(missing) = value.as_map().and_then(|map| first_missing(map, schema)) {
        return Ok(Some(format!("the setting `{}` is required", inner(missing))));
    }
    let of_field = |name: &str| {
        schema.get("properties").and_then(|all| all.get(name)).or(schema.get("additionalProperties"))
    };
    let fields = value.as_map().into_iter().flat_map(|map| map.iter());
    let fields = fields.filter_map(|(name, field)| Some((inner(name), field, of_field(name)?)));
    let items = value.as_list().into_iter().flatten().enumerate();
    let items =
        items.filter_map(|(index, item)| Some((format!("{place}[{index}]"), item, schema.get("items")?)));
    fields.chain(items).find_map(|(place, part, schema)| fault(&place, part, schema).transpose()).transpose()
}

fn first_missing<'a>(map: &Map, schema: &'a Map) -> Option<&'a str> {
    schema.get("required")?.as_list()?.iter().filter_map(Value::as_str).find(|name| !map.contains_key(name))
}

/// A keyword holds for values of a type that it is not about.
fn holds(place: &str, value: &Value, keyword: &str, bound: &Value) -> Result<bool> {
    let choices = bound.as_list().unwrap_or(std::slice::from_ref(bound));
    let number = value.as_number().map(|number| number.to_f64());
    let length = value.as_str().map(|text| text.chars().count() as f64);
    let items = value.as_list().map(|items| items.len() as f64);
    let fields = value.as_map().map(|map| map.len() as f64);
    let compare = |size: Option<f64>, allowed: fn(&f64, &f64) -> bool| {
        size.zip(bound.as_number()).is_none_or(|(size, bound)| allowed(&size, &bound.to_f64()))
    };
    let matching = || -> Result<usize> {
        choices
            .iter()
            .map(|schema| fault(place, value, schema).map(|fault| usize::from(fault.is_none())))
            .sum()
    };
    Ok(match keyword {
        "type" => choices.iter().any(|name| has_type(value, name.as_str().unwrap_or_default())),
        "enum" => choices.contains(value),
        "const" => value == bound,
        "minimum" => compare(number, f64::ge),
        "maximum" => compare(number, f64::le),
        "exclusiveMinimum" => compare(number, f64::gt),
        "exclusiveMaximum" => compare(number, f64::lt),
        "minLength" => compare(length, f64::ge),
        "maxLength" => compare(length, f64::le),
        "minItems" => compare(items, f64::ge),
        "maxItems" => compare(items, f64::le),
        "minProperties" => compare(fields, f64::ge),
        "maxProperties" => compare(fields, f64::le),
        "uniqueItems" => {
            let items = value.as_list().filter(|_| bound.as_bool() == Some(true)).unwrap_or_default();
            items.iter().enumerate().all(|(index, item)| !items[..index].contains(item))
        }
        "pattern" => match value.as_str().zip(bound.as_str()) {
            Some((text, pattern)) => regex::Regex::new(pattern)?.is_match(text),
            None => true,
        },
        "allOf" => matching()? == choices.len(),
        "anyOf" => matching()? > 0,
        "oneOf" => matching()? == 1,
        "not" => matching()? == 0,
        // These are about the value's parts, which `fault` goes on to.
        "required" | "properties" | "additionalProperties" => true,
        "items" if bound.as_list().is_none() => true,
        _ if ANNOTATIONS.contains(&keyword) => true,
        _ => {
            return Err(failure!("plumb cannot check the setting `{place}` against `{keyword}: {bound}`")
                .with_hint(
                    "take that keyword out of the policy's schema, and check the setting in its code",
                ));
        }
    })
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && number.as_i64().is_some()),
        Value::String(_) => name == "string",
        Value::List(_) => name == "array",
        _ => name == "object",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checked(value: &str, schema: &str) -> Result<(), String> {
        let parse = |text| serde_json::from_str(text).unwrap();
        check(&parse(value), &parse(schema)).map_err(|failure| failure.message)
    }

    #[test]
    fn a_bad_setting_is_named_by_its_path() {
        let schema = r#"{"required": ["ports"], "properties": {"ports": {"items": {"type": "integer", "maximum": 1024}}}}"#;
        let check = |value| checked(value, schema);
        assert_eq!(check(r#"{"ports": [80]}"#), Ok(()));
        assert_eq!(check("{}").unwrap_err(), "the setting `ports` is required");
        assert_eq!(
            check(r#"{"ports": [1, 8080]}"#).unwrap_err(),
            "the setting `ports[1]` is 8080, which breaks `maximum: 1024`"
        );
        assert!(check(r#"{"ports": [1.5]}"#).is_err());
    }

    #[test]
    fn each_keyword_tells_good_from_bad() {
        for (schema, good, bad) in [
            (r#"{"properties": {"a": true}, "additionalProperties": false}"#, r#"{"a": 1}"#, r#"{"b": 1}"#),
            (r#"{"uniqueItems": true}"#, "[1, 2]", "[1, 2, 1]"),
            (r#"{"minProperties": 1}"#, r#"{"a": 1}"#, "{}"),
            (r#"{"allOf": [{"minimum": 1}, {"maximum": 3}]}"#, "2", "4"),
            (r#"{"anyOf": [{"type": "string"}, {"minimum": 3}]}"#, "3", "2"),
            (r#"{"oneOf": [{"minimum": 1}, {"minimum": 3}]}"#, "2", "3"),
            (r#"{"not": {"const": 0}}"#, "1", "0"),
        ] {
            assert!(checked(good, schema).is_ok() && checked(bad, schema).is_err(), "{schema}");
        }
    }

    #[test]
    fn an_unknown_keyword_is_refused_even_where_a_mismatch_would_pass() {
        assert!(checked(r#""a""#, r#"{"not": {"format": "uri"}}"#).unwrap_err().contains("`format: "));
    }
}
