//! Values as protobuf `Struct`s.

use std::sync::Arc;

use plumb_core::{
    Archive, ArchiveSource, Asset, AssetSource, MAX_DEPTH, Map, Output, Result, Value, bail,
    json::{self, OUTPUT_SIGNATURE, SECRET_SIGNATURE, SIGNATURE_KEY},
    text::shared,
};
use prost_types::{ListValue, Struct, value::Kind};

use super::Dependencies;

/// Providers may say what type an unknown has: a boolean, number, list, asset, archive or map.
const TYPED_UNKNOWNS: [&str; 6] = [
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
];

/// The special values that a peer understands. It is sent the nearest plain value for each of the others.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dialect {
    pub secrets: bool,
    pub references: bool,
    pub outputs: bool,
    /// Assets and archives go as their hashes alone. The files behind a stored one may be long gone.
    pub hashes_only: bool,
}

impl Dialect {
    pub const MODERN: Self = Self { secrets: true, references: true, outputs: false, hashes_only: false };
    pub const WITH_OUTPUTS: Self = Self { outputs: true, ..Self::MODERN };

    pub fn by_hash(self) -> Self {
        Self { hashes_only: true, ..self }
    }

    /// Every `Struct` field of the protocol is optional, hence the `Option`.
    pub fn encode(self, map: &Map) -> Option<Struct> {
        Some(self.fields(map))
    }

    fn fields(self, map: &Map) -> Struct {
        Struct {
            fields: map.iter().map(|(key, value)| (key.to_string(), self.encode_value(value))).collect(),
        }
    }

    pub fn encode_value(self, value: &Value) -> prost_types::Value {
        let signed = |map: Map| Kind::StructValue(self.fields(&map));
        let kind = match value {
            Value::Null => Kind::NullValue(0),
            Value::Bool(value) => Kind::BoolValue(*value),
            Value::Number(number) => Kind::NumberValue(number.to_f64()),
            Value::String(text) => Kind::StringValue(text.to_string()),
            Value::List(items) | Value::Set(items) => Kind::ListValue(ListValue {
                values: items.iter().map(|item| self.encode_value(item)).collect(),
            }),
            Value::Map(map) => Kind::StructValue(self.fields(map)),
            Value::Unknown(_) => Kind::StringValue(json::UNKNOWN.to_owned()),
            Value::Secret(inner) | Value::Ephemeral(inner) if self.secrets => {
                signed(Map::from([(SIGNATURE_KEY, SECRET_SIGNATURE)]).with("value", (**inner).clone()))
            }
            Value::Secret(inner) | Value::Ephemeral(inner) => return self.encode_value(inner),
            Value::Output(output) if self.outputs => signed(signed_output(output)),
            Value::Output(output) => return self.encode_value(&output.value),
            Value::Reference(reference) if !self.references => match &reference.id {
                Value::Null => Kind::StringValue(reference.urn.to_string()),
                id => return self.encode_value(id),
            },
            _ if self.hashes_only => signed(json::signed_form(&without_content(value)).unwrap_or_default()),
            _ => signed(json::signed_form(value).unwrap_or_default()),
        };
        prost_types::Value { kind: Some(kind) }
    }
}

fn signed_output(output: &Output) -> Map {
    let mut signed = Map::from([(SIGNATURE_KEY, OUTPUT_SIGNATURE)]);
    if !output.value.is_unknown() {
        signed.insert("value", output.value.reveal().clone());
    }
    if output.value.is_secret() {
        signed.insert("secret", true);
    }
    if !output.dependencies.is_empty() {
        signed.insert("dependencies", Value::list(output.dependencies.iter().map(|urn| urn.as_str().into())));
    }
    signed
}

fn without_content(value: &Value) -> Value {
    match value {
        Value::Asset(asset) if asset.hash.is_some() => {
            Value::Asset(Arc::new(Asset { hash: asset.hash.clone(), source: AssetSource::Absent }))
        }
        Value::Archive(archive) if archive.hash.is_some() => {
            Value::Archive(Arc::new(Archive { hash: archive.hash.clone(), source: ArchiveSource::Absent }))
        }
        other => other.clone(),
    }
}

pub(crate) fn decode(fields: Option<Struct>) -> Result<Map> {
    json::revive_map(&plain_map(fields.unwrap_or_default(), 0)?, None)
}

pub(crate) fn decode_value(value: Option<prost_types::Value>) -> Result<Value> {
    json::revive(&plain(value.unwrap_or_default(), 0)?, None)
}

fn plain_map(map: Struct, depth: usize) -> Result<Map> {
    map.fields.into_iter().map(|(key, value)| Ok((shared(&key), plain(value, depth + 1)?))).collect()
}

fn plain(value: prost_types::Value, depth: usize) -> Result<Value> {
    if depth > MAX_DEPTH {
        bail!("a value is nested more than {MAX_DEPTH} levels deep");
    }
    Ok(match value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(value)) => value.into(),
        Some(Kind::NumberValue(number)) => number.into(),
        Some(Kind::StringValue(text)) if TYPED_UNKNOWNS.contains(&&*text) => Value::UNKNOWN,
        Some(Kind::StringValue(text)) => text.into(),
        Some(Kind::ListValue(list)) => {
            list.values.into_iter().map(|item| plain(item, depth + 1)).collect::<Result<Vec<_>>>()?.into()
        }
        Some(Kind::StructValue(map)) => plain_map(map, depth)?.into(),
    })
}

/// The values without their output wrappers, whose dependencies join those of their key.
pub(crate) fn unwrap_outputs(values: &Map, dependencies: &mut Dependencies) -> Map {
    let mut unwrap = |key: &plumb_core::Text, value: &Value| {
        let mut found = Vec::new();
        let value = value.without_outputs(&mut found);
        if !found.is_empty() {
            let urns = dependencies.entry(key.clone()).or_default();
            urns.extend(found);
            urns.sort();
            urns.dedup();
        }
        value
    };
    values.iter().map(|(key, value)| (key.clone(), unwrap(key, value))).collect()
}

#[cfg(test)]
mod tests {
    use plumb_core::{Reference, Urn};

    use super::*;

    fn specials() -> Map {
        let urn = Urn::root("dev", "demo");
        let reference = Reference { urn: urn.clone(), id: "id-1".into(), package_version: "1.0.0".into() };
        let output = Output { value: Value::UNKNOWN.into_secret(), dependencies: vec![urn] };
        Map::from([
            ("output", Value::Output(Arc::new(output))),
            ("reference", Value::Reference(Arc::new(reference))),
            ("secret", Value::list([Value::Null, 1.5.into()]).into_secret()),
        ])
    }

    #[test]
    fn special_values_survive_the_wire() {
        assert_eq!(decode(Dialect::WITH_OUTPUTS.encode(&specials())).unwrap(), specials());
    }

    #[test]
    fn an_old_peer_is_sent_plain_values() {
        let plain = decode(Dialect::default().encode(&specials())).unwrap();
        assert_eq!(
            Value::from(plain).to_string(),
            r#"{"output":"[unknown]","reference":"id-1","secret":[null,1.5]}"#
        );
    }

    #[test]
    fn endless_nesting_is_refused() {
        let deep = (0..=MAX_DEPTH).fold(Value::Null, |inner, _| Value::list([inner]));
        assert!(
            decode(Dialect::MODERN.encode(&Map::from([("a", deep)]))).unwrap_err().message.contains("nested")
        );
    }
}
