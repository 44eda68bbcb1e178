//! The part of JSON Schema that policies describe their settings with.

use plumb_core::{Map, Result, Text, Value, bail};

const ANNOTATIONS: [&str; 5] = ["$comment", "default", "description", "examples", "title"];

#[derive(Default)]
pub(super) struct Checker {
    /// The keywords that were met and are not known.
    pub unchecked: Vec<Text>,
}

impl Checker {
    pub fn check(&mut self, place: &str, value: &Value, schema: &Map) -> Result<()> {
        for (keyword, bound) in schema.iter() {
            if !self.holds(place, value, keyword, bound)? {
                bail!("the setting `{place}` is {value}, which breaks `{keyword}: {bound}`");
            }
        }
        Ok(())
    }

    /// A keyword holds for values of a type that it is not about.
    fn holds(&mut self, place: &str, value: &Value, keyword: &Text, bound: &Value) -> Result<bool> {
        let choices = bound.as_list().unwrap_or(std::slice::from_ref(bound));
        let number = value.as_number().map(|number| number.to_f64());
        let length = value.as_str().map(|text| text.chars().count() as f64);
        let items = value.as_list().map(|items| items.len() as f64);
        let compare = |size: Option<f64>, allowed: fn(&f64, &f64) -> bool| {
            size.zip(bound.as_number()).is_none_or(|(size, bound)| allowed(&size, &bound.to_f64()))
        };
        let inner = |name: &str| if place.is_empty() { name.to_owned() } else { format!("{place}.{name}") };
        Ok(match (&**keyword, value, bound) {
            ("type", ..) => choices.iter().any(|name| has_type(value, name.as_str().unwrap_or_default())),
            ("enum", ..) => choices.contains(value),
            ("const", ..) => value == bound,
            ("minimum", ..) => compare(number, f64::ge),
            ("maximum", ..) => compare(number, f64::le),
            ("exclusiveMinimum", ..) => compare(number, f64::gt),
            ("exclusiveMaximum", ..) => compare(number, f64::lt),
            ("minLength", ..) => compare(length, f64::ge),
            ("maxLength", ..) => compare(length, f64::le),
            ("minItems", ..) => compare(items, f64::ge),
            ("maxItems", ..) => compare(items, f64::le),
            ("pattern", Value::String(text), Value::String(pattern)) => {
                regex::Regex::new(pattern)?.is_match(text)
            }
            ("required", Value::Map(map), _) => {
                match choices.iter().filter_map(Value::as_str).find(|name| !map.contains_key(name)) {
                    Some(missing) => bail!("the setting `{}` is required", inner(missing)),
                    None => true,
                }
            }
            ("items", Value::List(items), Value::Map(schema)) => {
                let mut items = items.iter().enumerate();
                items
                    .try_for_each(|(index, item)| self.check(&format!("{place}[{index}]"), item, schema))
                    .map(|()| true)?
            }
            ("properties", Value::Map(map), Value::Map(schemas)) => {
                let mut described = map
                    .join(schemas)
                    .filter_map(|(name, item, schema)| Some((name, item?, schema?.as_map()?)));
                described
                    .try_for_each(|(name, item, schema)| self.check(&inner(name), item, schema))
                    .map(|()| true)?
            }
            ("pattern" | "required" | "items" | "properties", ..) => true,
            (other, ..) => {
                self.unchecked.extend((!ANNOTATIONS.contains(&other)).then(|| keyword.clone()));
                true
            }
        })
    }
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

    #[test]
    fn a_bad_setting_is_named_by_its_path() {
        let schema = r#"{"required": ["ports"], "properties": {"ports": {"items": {"type": "integer", "maximum": 1024}}}}"#;
        let check = |value| {
            let checked = Checker::default().check(
                "",
                &serde_json::from_str(value).unwrap(),
                &serde_json::from_str(schema).unwrap(),
            );
            checked.map_err(|failure| failure.message)
        };
        assert_eq!(check(r#"{"ports": [80]}"#), Ok(()));
        assert_eq!(check("{}").unwrap_err(), "the setting `ports` is required");
        assert_eq!(
            check(r#"{"ports": [1, 8080]}"#).unwrap_err(),
            "the setting `ports[1]` is 8080, which breaks `maximum: 1024`"
        );
        assert!(check(r#"{"ports": [1.5]}"#).is_err());
    }
}
