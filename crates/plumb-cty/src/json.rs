//! Values and types as Terraform writes them in JSON. Numbers keep every digit, and no key has a
//! special meaning.

use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{MAX_DEPTH, Map, ObjectType, Text, Type, Value as Core, json::too_deep_at};
use serde_json::value::RawValue;

use crate::{Mismatch, TypeExt, Value, from_core, to_core, types::keyword};

/// Reads a value of type `ty`, as a provider or a state file gives it.
pub fn decode(json: &[u8], ty: &Type) -> Result<Value, Mismatch> {
    from_core(&parse(json)?, ty)
}

/// Writes a value that conforms to `ty`. Marks are dropped, so this exposes secrets.
pub fn encode(value: &Value, ty: &Type) -> Result<String, Mismatch> {
    write(&to_core(value, ty))
}

/// Reads a type such as `["list","string"]`.
pub fn decode_type(json: &[u8]) -> Result<Type, Mismatch> {
    type_from_core(&parse(json)?)
}

pub fn encode_type(ty: &Type) -> String {
    // A type holds only strings, lists and maps, which can always be written.
    write(&type_to_core(ty)).unwrap_or_default()
}

/// Reads any JSON document.
pub fn parse(json: &[u8]) -> Result<Core, Mismatch> {
    if too_deep_at(json, MAX_DEPTH).is_some() {
        return Err(Mismatch::new(format!("the JSON is nested more than {MAX_DEPTH} levels deep")));
    }
    lift(serde_json::from_slice(json).map_err(invalid)?)
}

fn invalid(error: serde_json::Error) -> Mismatch {
    Mismatch::new(format!("the text is not valid JSON: {error}"))
}

fn lift(raw: &RawValue) -> Result<Core, Mismatch> {
    let text = raw.get();
    Ok(match text.as_bytes().first() {
        Some(b'{') => {
            let entries: BTreeMap<String, &RawValue> = serde_json::from_str(text).map_err(invalid)?;
            let entries = entries.into_iter().map(|(key, raw)| Ok((key, lift(raw)?)));
            entries.collect::<Result<Map, Mismatch>>()?.into()
        }
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(invalid)?;
            items.into_iter().map(lift).collect::<Result<Vec<_>, _>>()?.into()
        }
        Some(b'"') => serde_json::from_str::<String>(text).map_err(invalid)?.into(),
        Some(b'n') => Core::Null,
        Some(b't' | b'f') => (text == "true").into(),
        _ => Core::Number(text.parse().map_err(|error| Mismatch::new(format!("a number is {error}")))?),
    })
}

/// Writes compact JSON with Terraform's escapes. Marks are dropped, so this exposes secrets.
pub fn write(core: &Core) -> Result<String, Mismatch> {
    let mut json = String::new();
    write_value(core, &mut json)?;
    Ok(json)
}

fn write_value(core: &Core, json: &mut String) -> Result<(), Mismatch> {
    match core.reveal() {
        Core::Null => json.push_str("null"),
        Core::Bool(value) => json.push_str(if *value { "true" } else { "false" }),
        Core::Number(number) if number.is_finite() => json.push_str(&number.to_string()),
        Core::String(text) => json.push_str(&quote(text)),
        Core::List(items) | Core::Set(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                write_value(item, json)?;
            }
            json.push(']');
        }
        Core::Map(map) => {
            json.push('{');
            for (index, (key, value)) in map.iter().enumerate() {
                json.extend([if index == 0 { "" } else { "," }, &quote(key), ":"]);
                write_value(value, json)?;
            }
            json.push('}');
        }
        Core::Number(_) => return Err(Mismatch::new("infinity cannot be written as JSON")),
        _ => return Err(Mismatch::new("a value that is not yet known cannot be written as JSON")),
    }
    Ok(())
}

/// A JSON string. As in Terraform, characters that are special in HTML are escaped too.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    for character in plumb_core::text::quoted(text).chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                quoted.push_str(&format!("\\u{:04x}", character as u32))
            }
            _ => quoted.push(character),
        }
    }
    quoted
}

pub fn type_to_core(ty: &Type) -> Core {
    let kind = keyword(ty).into();
    match ty {
        Type::Dynamic => "dynamic".into(),
        Type::Bool | Type::Number | Type::String => kind,
        Type::List(element) | Type::Set(element) | Type::Map(element) => {
            Core::list([kind, type_to_core(element)])
        }
        Type::Tuple(elements) => Core::list([kind, Core::list(elements.iter().map(type_to_core))]),
        Type::Object(object) => {
            let attributes: Map =
                object.attributes.iter().map(|(name, ty)| (name.clone(), type_to_core(ty))).collect();
            let optional = Core::list(object.optional.iter().cloned().map(Core::String));
            Core::list(
                [kind, attributes.into()]
                    .into_iter()
                    .chain((!object.optional.is_empty()).then_some(optional)),
            )
        }
    }
}

pub fn type_from_core(core: &Core) -> Result<Type, Mismatch> {
    read_type(&core.reveal_all()).ok_or_else(|| Mismatch::new("not a description of a type"))
}

fn read_type(core: &Core) -> Option<Type> {
    if let Some(name) = core.as_str() {
        let known = [
            ("dynamic", Type::Dynamic),
            ("bool", Type::Bool),
            ("number", Type::Number),
            ("string", Type::String),
        ];
        return known.into_iter().find(|(keyword, _)| *keyword == name).map(|(_, ty)| ty);
    }
    let [kind, inside, rest @ ..] = core.as_list()? else { return None };
    match (kind.as_str()?, rest) {
        ("list", []) => read_type(inside).map(Type::list),
        ("set", []) => read_type(inside).map(Type::set),
        ("map", []) => read_type(inside).map(Type::map),
        ("tuple", []) => inside.as_list()?.iter().map(read_type).collect::<Option<_>>().map(Type::Tuple),
        ("object", [] | [_]) => {
            let attributes =
                inside.as_map()?.iter().map(|(name, ty)| Some((Text::clone(name), read_type(ty)?)));
            let optional =
                rest.iter().filter_map(Core::as_list).flatten().map(|name| name.as_text().cloned());
            Some(Type::Object(Arc::new(ObjectType {
                attributes: attributes.collect::<Option<_>>()?,
                optional: optional.collect::<Option<_>>()?,
            })))
        }
        _ => None,
    }
}
