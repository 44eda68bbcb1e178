use std::{collections::BTreeMap, fmt, marker::PhantomData, sync::Arc};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::*;
use crate::{
    Archive, ArchiveSource, Asset, AssetSource, Context, Map, Number, Output, Reference, Text, Value,
    failure, text::shared,
};

/// Parses plain JSON and keeps every digit of its numbers. `Deserialize` is faster, and exact to 64 bits.
pub fn parse_exact(text: &str) -> Result<Value> {
    document::check_depth(text.as_bytes())?;
    parse_raw(serde_json::from_str(text)?)
}

fn parse_raw(raw: &RawValue) -> Result<Value> {
    let text = raw.get();
    Ok(match text.as_bytes().first() {
        Some(b'[') => {
            let items = serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter();
            items.map(parse_raw).collect::<Result<Vec<_>>>()?.into()
        }
        Some(b'{') => {
            let entries = serde_json::from_str::<BTreeMap<String, &RawValue>>(text)?.into_iter();
            entries.map(|(key, item)| Ok((shared(&key), parse_raw(item)?))).collect::<Result<Map>>()?.into()
        }
        Some(b'-' | b'0'..=b'9') => text.parse::<Number>()?.into(),
        _ => serde_json::from_str(text)?,
    })
}

/// Turns signed objects and the unknown string into what they stand for, at any depth.
///
/// With no cipher, an encrypted secret comes back as a secret null: enough to show, never to store.
pub fn revive(plain: &Value, cipher: Option<&dyn Cipher>) -> Result<Value> {
    Ok(plain.try_rewrite(&mut |value| revive_one(value, cipher))?.unwrap_or_else(|| plain.clone()))
}

/// [`revive`] for each entry of a map.
pub fn revive_map(plain: &Map, cipher: Option<&dyn Cipher>) -> Result<Map> {
    Ok(plain.try_rewrite(&mut |value| revive_one(value, cipher))?.unwrap_or_else(|| plain.clone()))
}

fn revive_one(value: &Value, cipher: Option<&dyn Cipher>) -> Result<Option<Value>> {
    let (signed, signature) = match value {
        Value::String(text) if &**text == UNKNOWN => return Ok(Some(Value::UNKNOWN)),
        Value::Map(map) if let Some(signature) = map.get_str(SIGNATURE_KEY) => (map, signature),
        _ => return Ok(None),
    };
    let text = |key: &str| signed.get(key).and_then(Value::as_text).filter(|text| !text.is_empty()).cloned();
    Ok(Some(match signature {
        SECRET_SIGNATURE => revive_secret(signed, cipher)?.into_secret(),
        OUTPUT_SIGNATURE => revive_output(signed, cipher)?,
        ASSET_SIGNATURE => {
            let source = (text("text").map(AssetSource::Text))
                .or_else(|| text("path").map(AssetSource::Path))
                .or_else(|| text("uri").map(AssetSource::Uri))
                .or_else(|| signed.get_str("text").map(|empty| AssetSource::Text(empty.into())));
            Value::Asset(Arc::new(Asset {
                hash: text("hash"),
                source: source.unwrap_or(AssetSource::Absent),
            }))
        }
        ARCHIVE_SIGNATURE => {
            let assets = signed
                .get("assets")
                .and_then(Value::as_map)
                .map(|map| revive_map(map, cipher))
                .transpose()?;
            let source = (text("path").map(ArchiveSource::Path))
                .or_else(|| text("uri").map(ArchiveSource::Uri))
                .or(assets.map(ArchiveSource::Assets));
            Value::Archive(Arc::new(Archive {
                hash: text("hash"),
                source: source.unwrap_or(ArchiveSource::Absent),
            }))
        }
        REFERENCE_SIGNATURE => Value::Reference(Arc::new(Reference {
            urn: signed.get_str("urn").unwrap_or_default().parse()?,
            id: match signed.get("id") {
                None | Some(Value::Null) => Value::Null,
                _ => text("id").filter(|id| &**id != UNKNOWN).map_or(Value::UNKNOWN, Value::from),
            },
            package_version: text("packageVersion").unwrap_or_default(),
        })),
        FLOAT_SIGNATURE => {
            f64::from_bits(u64::from_str_radix(&text("value").unwrap_or_default(), 16)?).into()
        }
        // A user's own data, or a newer Pulumi's. Either way it is written back as it came.
        _ => return Ok(None),
    }))
}

fn revive_secret(signed: &Map, cipher: Option<&dyn Cipher>) -> Result<Value> {
    let plaintext = match (signed.get_str("plaintext"), signed.get_str("ciphertext"), cipher) {
        (Some(plaintext), ..) => plaintext.to_owned(),
        (_, Some(ciphertext), Some(cipher)) => {
            cipher.decrypt(ciphertext).context("cannot decrypt a secret")?
        }
        (_, Some(_), None) => return Ok(Value::Null),
        // Plugins and SDKs send the value itself.
        (None, None, _) => return revive(signed.get("value").unwrap_or(&Value::Null), cipher),
    };
    // The parser's own message could quote the secret.
    let plain = parse_exact(&plaintext).map_err(|_| failure!("a secret does not hold valid JSON"))?;
    revive(&plain, Some(&Enclosed))
}

fn revive_output(signed: &Map, cipher: Option<&dyn Cipher>) -> Result<Value> {
    let mut value = signed.get("value").map_or(Ok(Value::UNKNOWN), |value| revive(value, cipher))?;
    if signed.get("secret").and_then(Value::as_bool) == Some(true) {
        value = value.into_secret();
    }
    let urns = signed.get("dependencies").and_then(Value::as_list).unwrap_or_default();
    let dependencies =
        urns.iter().map(|urn| urn.as_str().unwrap_or_default().parse()).collect::<Result<_, _>>()?;
    Ok(Value::Output(Arc::new(Output { value, dependencies })))
}

/// Reads plain data: signatures mean nothing until [`revive`].
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Plain)
    }
}

/// Reads plain data, and null as an empty map.
impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Map(map) => Ok(map),
            Value::Null => Ok(Map::new()),
            _ => Err(serde::de::Error::custom("expected an object")),
        }
    }
}

struct Plain;

impl<'de> Visitor<'de> for Plain {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items =
            std::iter::from_fn(|| access.next_element().transpose()).collect::<Result<Vec<Value>, _>>()?;
        items.shrink_to_fit();
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| access.next_entry_seed(Key, PhantomData::<Value>).transpose());
        Ok(entries.collect::<Result<Map, _>>()?.into())
    }
}

struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Text;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Text, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Text, E> {
        Ok(shared(key))
    }
}
