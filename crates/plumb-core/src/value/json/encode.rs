use serde::{Serialize, Serializer, ser::Error};
use serde_json::value::RawValue;

use super::*;
use crate::{ArchiveSource, AssetSource, Map, Number, Value};

/// How to write a secret.
#[derive(Clone, Copy)]
pub enum Secrets<'a> {
    /// The string `[secret]`.
    Masked,
    /// A secret object whose ciphertext is `[secret]`, as in an event log.
    MaskedObject,
    /// The bare value, with nothing to say that it was secret.
    Revealed,
    /// A secret object with its `plaintext`, as in `stack export --show-secrets`.
    Plaintext,
    /// A secret object with its `ciphertext`, as in a stored state.
    Encrypted(&'a dyn Cipher),
}

/// A [`Value`] or [`Map`] that can be serialised, because the treatment of its secrets is chosen.
#[derive(Clone, Copy)]
pub struct Encoded<'a, T>(pub &'a T, pub Secrets<'a>);

/// Compact JSON.
pub fn to_string(value: &Value, secrets: Secrets<'_>) -> Result<String> {
    Ok(serde_json::to_string(&Encoded(value, secrets))?)
}

/// The signed object for an asset, an archive or a reference, whose own entries may need the same.
pub fn signed_form(value: &Value) -> Option<Map> {
    let (signature, hash, source) = match value {
        Value::Asset(asset) => (
            ASSET_SIGNATURE,
            &asset.hash,
            match &asset.source {
                AssetSource::Text(text) => Some(("text", text.clone().into())),
                AssetSource::Path(path) => Some(("path", path.clone().into())),
                AssetSource::Uri(uri) => Some(("uri", uri.clone().into())),
                AssetSource::Absent => None,
            },
        ),
        Value::Archive(archive) => (
            ARCHIVE_SIGNATURE,
            &archive.hash,
            match &archive.source {
                ArchiveSource::Assets(assets) => Some(("assets", Value::from(assets.clone()))),
                ArchiveSource::Path(path) => Some(("path", path.clone().into())),
                ArchiveSource::Uri(uri) => Some(("uri", uri.clone().into())),
                ArchiveSource::Absent => None,
            },
        ),
        Value::Reference(reference) => {
            let signed = Map::from([
                (SIGNATURE_KEY, REFERENCE_SIGNATURE),
                ("packageVersion", &*reference.package_version),
                ("urn", reference.urn.as_str()),
            ]);
            return Some(match &reference.id {
                Value::Null => signed,
                id => signed.with("id", id.as_str().unwrap_or_default()),
            });
        }
        _ => return None,
    };
    let hash = hash.clone().map(|hash| ("hash", hash.into()));
    Some([Some((SIGNATURE_KEY, signature.into())), hash, source].into_iter().flatten().collect())
}

impl Serialize for Encoded<'_, Map> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (&**key, Encoded(value, self.1))))
    }
}

impl Serialize for Encoded<'_, Value> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, secrets) = *self;
        match value {
            Value::Null | Value::Ephemeral(_) => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(*value),
            Value::Number(number) => write_number(number, serializer),
            Value::String(text) => serializer.serialize_str(text),
            Value::List(items) | Value::Set(items) => {
                serializer.collect_seq(items.iter().map(|item| Encoded(item, secrets)))
            }
            Value::Map(map) => Encoded(map, secrets).serialize(serializer),
            Value::Unknown(_) => serializer.serialize_str(UNKNOWN),
            Value::Secret(inner) => write_secret(inner, secrets, serializer),
            Value::Output(output) => Encoded(&output.value, secrets).serialize(serializer),
            Value::Asset(_) | Value::Archive(_) | Value::Reference(_) => {
                Encoded(&signed_form(value).unwrap_or_default(), secrets).serialize(serializer)
            }
        }
    }
}

fn write_number<S: Serializer>(number: &Number, serializer: S) -> Result<S::Ok, S::Error> {
    match (number.as_i64(), number.as_float()) {
        (Some(integer), _) => serializer.serialize_i64(integer),
        (_, Some(float)) if !float.is_finite() => serializer
            .collect_map([(SIGNATURE_KEY, FLOAT_SIGNATURE), ("value", &format!("{:016x}", float.to_bits()))]),
        (_, Some(float)) => serializer.serialize_f64(float),
        _ => RawValue::from_string(number.to_string()).map_err(S::Error::custom)?.serialize(serializer),
    }
}

fn write_secret<S: Serializer>(
    inner: &Value,
    secrets: Secrets<'_>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let plaintext = |nested| to_string(inner, nested).map_err(S::Error::custom);
    let (key, content) = match secrets {
        Secrets::Masked => return serializer.serialize_str(MASK),
        Secrets::Revealed => return Encoded(inner, secrets).serialize(serializer),
        Secrets::MaskedObject => ("ciphertext", MASK.to_owned()),
        Secrets::Plaintext => ("plaintext", plaintext(Secrets::Plaintext)?),
        Secrets::Encrypted(cipher) => (
            "ciphertext",
            cipher.encrypt(&plaintext(Secrets::Encrypted(&Enclosed))?).map_err(S::Error::custom)?,
        ),
    };
    serializer.collect_map([(SIGNATURE_KEY, SECRET_SIGNATURE), (key, &content)])
}

/// A secret inside a secret is protected by the outer one, and its `ciphertext` is its plain text.
pub(super) struct Enclosed;

impl Cipher for Enclosed {
    fn encrypt(&self, plaintext: &str) -> Result<String> {
        Ok(plaintext.to_owned())
    }

    fn decrypt(&self, ciphertext: &str) -> Result<String> {
        Ok(ciphertext.to_owned())
    }
}
