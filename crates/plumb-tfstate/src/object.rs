//! How a Terraform object lives in a [`Resource`].
//!
//! `outputs` are the instance's `attributes`, secret where they are sensitive. `provider_data` is a
//! [`Record`] of the rest. An adopted object has no schema to say what is sensitive, so its attributes
//! are *sealed*: they are one secret in the record, and `outputs` hold only their names and the ID.
//! The provider's `upgrade` unseals it.

use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{
    Context, Map, Object, Resource, Result, Text, Value, bail, failure,
    json::{self, Secrets},
};
use plumb_cty::{Path, Step};

use crate::sensitive;

/// The fields of a state file's instance that [`adopt`] reads and [`export`] writes, in the file's order.
pub const INSTANCE_FIELDS: [&str; 7] = [
    "schema_version",
    "attributes",
    "attributes_flat",
    "sensitive_attributes",
    "identity_schema_version",
    "identity",
    "private",
];

/// What Terraform keeps about an object, apart from its attributes.
#[derive(Clone, Default, PartialEq)]
pub struct Record {
    /// The provider's `host/namespace/type`.
    pub source: Text,
    /// Such as `aws_vpc`.
    pub type_name: Text,
    pub schema_version: u64,
    /// The provider's own bytes. They are stored as a secret.
    pub private: Vec<u8>,
    /// Null if it has none.
    pub identity: Value,
    pub identity_version: Option<u64>,
    /// `sensitive_attributes`, as [`sensitive::encode`] gives them. More than these may be secret.
    pub sensitive: Value,
    pub sealed: Option<Sealed>,
}

/// An adopted object's attributes.
#[derive(Clone, PartialEq)]
pub struct Sealed {
    pub json: Text,
    /// They are `attributes_flat`: strings by dotted path, from before Terraform 0.12.
    pub flat: bool,
}

impl Record {
    pub fn new(source: impl Into<Text>, type_name: impl Into<Text>) -> Self {
        Self { source: source.into(), type_name: type_name.into(), ..Self::default() }
    }

    /// Reads a resource's `provider_data`. `None` if that is not a record. Fails if its secrets were not
    /// decrypted.
    pub fn read(data: &Value) -> Result<Option<Self>> {
        let text = |key| data.get(key).and_then(Value::as_text).cloned();
        let (Some(source), Some(type_name)) = (text("source"), text("type")) else { return Ok(None) };
        let secret = |key| match data.get(key).map(Value::reveal) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone())),
            Some(_) => Err(failure!("the data of a `{type_name}` is encrypted")
                .with_hint("give the stack's passphrase in `PULUMI_CONFIG_PASSPHRASE`")),
        };
        Ok(Some(Self {
            schema_version: version(data.get("schemaVersion"))?.unwrap_or_default(),
            private: decode_private(secret("private")?.as_deref())?,
            identity: data.get("identity").cloned().unwrap_or_default(),
            identity_version: version(data.get("identityVersion"))?,
            sensitive: data.get("sensitive").cloned().unwrap_or_default(),
            sealed: secret("sealed")?.map(|json| Sealed { json, flat: data.get("flat").is_some() }),
            source,
            type_name,
        }))
    }

    /// The record of a resource that must have one.
    pub fn of(resource: &Resource) -> Result<Self> {
        Self::read(&resource.provider_data)?
            .ok_or_else(|| failure!("`{}` is not an object of a Terraform provider", resource.label()))
    }

    /// What to store as `provider_data`.
    pub fn to_value(&self) -> Value {
        let secret = |text: Option<Text>| text.map(|text| Value::from(text).into_secret()).into();
        let sensitive =
            Some(&self.sensitive).filter(|paths| paths.as_list().is_some_and(|all| !all.is_empty()));
        let entries: [(&str, Value); 9] = [
            ("flat", self.sealed.as_ref().and_then(|sealed| sealed.flat.then_some(true)).into()),
            ("identity", self.identity.clone()),
            ("identityVersion", self.identity_version.into()),
            ("private", secret(self.encoded_private())),
            ("schemaVersion", Some(self.schema_version).filter(|version| *version > 0).into()),
            ("sealed", secret(self.sealed.as_ref().map(|sealed| sealed.json.clone()))),
            ("sensitive", sensitive.cloned().into()),
            ("source", self.source.clone().into()),
            ("type", self.type_name.clone().into()),
        ];
        entries.into_iter().filter(|(_, value)| !value.is_null()).collect::<Map>().into()
    }

    /// The object that has these attributes. Its ID is the attribute `id`, if that is an open string.
    pub fn into_object(self, attributes: Map) -> Object {
        let id = attributes.get("id").and_then(Value::as_text).filter(|id| !id.is_empty()).cloned();
        Object { id, outputs: attributes, data: self.to_value(), ..Object::default() }
    }

    /// The attributes in the clear, from the seal or else from `outputs`. This exposes secrets.
    pub fn attributes(&self, outputs: &Map) -> Result<Map> {
        let Some(sealed) = &self.sealed else { return Ok(outputs.reveal_all()) };
        // The parser's own message could quote a secret.
        let parsed = json::parse_exact(&sealed.json).ok().and_then(|value| value.as_map().cloned());
        parsed.ok_or_else(|| failure!("the stored attributes of a `{}` are not valid JSON", self.type_name))
    }

    fn encoded_private(&self) -> Option<Text> {
        (!self.private.is_empty()).then(|| BASE64_STANDARD.encode(&self.private).into())
    }
}

/// Whether the resource's `outputs` are only names, because its attributes are still sealed.
pub fn is_sealed(resource: &Resource) -> bool {
    resource.provider_data.get("sealed").is_some()
}

/// The provider's `host/namespace/type` and the Terraform type. They can be read without the stack's key.
pub fn source_and_type(resource: &Resource) -> Option<(&str, &str)> {
    let data = resource.provider_data.as_map()?;
    Some((data.get_str("source")?, data.get_str("type")?))
}

/// The sealed object for one instance of a state file, parsed with every digit kept.
pub fn adopt(source: &str, type_name: &str, instance: &Map) -> Result<Object> {
    let field = |key| instance.get(key).filter(|value| !value.is_null());
    let (attributes, flat) = match (field("attributes"), field("attributes_flat")) {
        (Some(Value::Map(attributes)), _) => (attributes, false),
        (None, Some(Value::Map(attributes))) => (attributes, true),
        _ => bail!("an instance of `{type_name}` has no `attributes` object"),
    };
    let json = json::to_string(&attributes.clone().into(), Secrets::Revealed)?.into();
    let record = Record {
        schema_version: version(field("schema_version"))?.unwrap_or_default(),
        private: decode_private(instance.get_str("private"))?,
        identity: field("identity").cloned().unwrap_or_default(),
        identity_version: version(field("identity_schema_version"))?,
        sensitive: field("sensitive_attributes").cloned().unwrap_or_default(),
        sealed: Some(Sealed { json, flat }),
        ..Record::new(source, type_name)
    };
    let covers_id = |path: &Path| path.0.first().is_none_or(|step| *step == Step::Attribute("id".into()));
    let id_is_open = !sensitive::decode(&record.sensitive).iter().any(covers_id);
    let hidden = Value::Null.into_secret();
    let names = attributes.iter().map(|(key, value)| match &**key {
        "id" if id_is_open && value.as_str().is_some() => ("id", value.clone()),
        // The rest of a flat key may be a map's key, which is content.
        key if flat => (key.split('.').next().unwrap_or(key), hidden.clone()),
        key => (key, hidden.clone()),
    });
    Ok(record.into_object(names.collect()))
}

/// The [`INSTANCE_FIELDS`] of a resource, in the clear. This exposes secrets.
pub fn export(resource: &Resource) -> Result<Map> {
    let record = Record::of(resource)?;
    let flat = record.sealed.as_ref().is_some_and(|sealed| sealed.flat);
    let sensitive = if record.sensitive.is_null() { Value::list([]) } else { record.sensitive.clone() };
    let entries: [(&str, Value); 6] = [
        ("schema_version", record.schema_version.into()),
        (if flat { "attributes_flat" } else { "attributes" }, record.attributes(&resource.outputs)?.into()),
        ("sensitive_attributes", sensitive),
        ("identity_schema_version", record.identity_version.into()),
        ("identity", record.identity.clone()),
        ("private", record.encoded_private().into()),
    ];
    Ok(entries.into_iter().filter(|(_, value)| !value.is_null()).collect())
}

fn version(value: Option<&Value>) -> Result<Option<u64>> {
    let whole = |value: &Value| u64::try_from(value.as_number()?.as_i64()?).ok();
    value.map(|value| whole(value).ok_or_else(|| failure!("`{value}` is not a schema version"))).transpose()
}

fn decode_private(encoded: Option<&str>) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(encoded.unwrap_or_default()).context("an object's `private` data is not base64")
}

#[cfg(test)]
mod tests {
    use plumb_core::Urn;

    use super::*;

    fn adopted(instance: &str) -> (Map, Resource) {
        let instance = json::parse_exact(instance).unwrap().as_map().unwrap().clone();
        let object = adopt("example.com/lab/lab", "lab_thing", &instance).unwrap();
        let blank = Resource::new(Urn::root("dev", "demo"));
        (instance, Resource { id: object.id, outputs: object.outputs, provider_data: object.data, ..blank })
    }

    #[test]
    fn an_adopted_object_shows_only_names_and_comes_back_whole() {
        let (instance, resource) = adopted(
            r#"{"schema_version": 2, "attributes": {"id": "i-1", "token": "hush", "n": 1.00000000000000000001},
                "sensitive_attributes": [[{"type": "get_attr", "value": "token"}]], "private": "aHVzaA==",
                "identity_schema_version": 0, "identity": {"name": "one"}}"#,
        );
        assert_eq!(format!("{:?}", resource.outputs), r#"{"id":"i-1","n":"[secret]","token":"[secret]"}"#);
        let shown = format!("{resource:?}");
        assert!(!shown.contains("hush") && !shown.contains("aHVzaA"), "{shown}");
        assert_eq!(export(&resource).unwrap(), instance);
    }

    #[test]
    fn a_sensitive_id_is_not_shown() {
        let (_, resource) = adopted(
            r#"{"attributes": {"id": "hush"}, "sensitive_attributes": [[{"type": "get_attr", "value": "id"}]]}"#,
        );
        assert!(!format!("{resource:?}").contains("hush"));
    }
}
