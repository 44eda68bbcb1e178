use std::{collections::BTreeMap, fmt};

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{Context, Map, Result, Text, Value, package_of};

/// The input under which a provider resource keeps what the engine needs and the provider does not.
pub const INTERNAL_KEY: &str = "__internal";

/// Which plugin provides a package, and how to get it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PackageSpec {
    /// The plugin's name.
    pub name: Text,
    /// With no leading `v`. `None` takes the newest that is installed.
    pub version: Option<Text>,
    pub download_url: Option<Text>,
    /// SHA-256 of the plugin's archive, by `os-arch`.
    pub checksums: BTreeMap<String, Vec<u8>>,
    pub parameter: Option<Parameter>,
    /// Set for a Terraform provider driven by its own names: its `host/namespace/type`.
    pub terraform_source: Option<Text>,
}

/// What turns a general plugin, such as `terraform-provider`, into one package.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub name: Text,
    pub version: Text,
    pub value: Vec<u8>,
}

impl PackageSpec {
    pub fn named(name: impl Into<Text>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The name that the package's type tokens start with.
    pub fn package(&self) -> &Text {
        self.parameter.as_ref().map_or(&self.name, |parameter| &parameter.name)
    }

    pub fn package_version(&self) -> Option<&Text> {
        self.parameter.as_ref().map_or(self.version.as_ref(), |parameter| Some(&parameter.version))
    }

    /// Reads the spec from the type and inputs of a provider resource, where Pulumi keeps it.
    pub fn of_provider(ty: &str, inputs: &Map) -> Result<Self> {
        let internal =
            inputs.get(INTERNAL_KEY).and_then(|value| value.reveal().as_map()).cloned().unwrap_or_default();
        let text =
            |map: &Map, key: &str| map.get(key)?.reveal().as_text().filter(|text| !text.is_empty()).cloned();
        let version =
            |map: &Map| text(map, "version").map(|version| Text::from(version.trim_start_matches('v')));
        let checksums = internal.get("pluginChecksums").and_then(Value::as_map).cloned().unwrap_or_default();
        let mut spec = Self {
            name: package_of(ty).into(),
            version: version(inputs),
            download_url: text(&internal, "pluginDownloadURL").or_else(|| text(inputs, "pluginDownloadURL")),
            checksums: (checksums.iter())
                .map(|(platform, sum)| {
                    Ok((platform.to_string(), hex::decode(sum.as_str().unwrap_or_default())?))
                })
                .collect::<Result<_>>()
                .context("a provider's `pluginChecksums` are not hexadecimal")?,
            parameter: None,
            terraform_source: text(&internal, "terraformSource"),
        };
        if let Some(encoded) = text(&internal, "parameterization") {
            let value =
                BASE64_STANDARD.decode(&*encoded).context("a provider's `parameterization` is not base64")?;
            spec.parameter =
                Some(Parameter { name: spec.name.clone(), version: spec.version.unwrap_or_default(), value });
            spec.name = text(&internal, "name").unwrap_or(spec.name);
            spec.version = version(&internal);
        }
        Ok(spec)
    }

    /// The inputs of a provider resource, with this spec written into them.
    pub fn written_to(&self, mut inputs: Map) -> Map {
        let mut internal = inputs.get(INTERNAL_KEY).and_then(Value::as_map).cloned().unwrap_or_default();
        if let Some(version) = self.package_version() {
            inputs.insert("version", version.clone());
        }
        let checksums: Map =
            self.checksums.iter().map(|(platform, sum)| (&**platform, hex::encode(sum))).collect();
        let parameter = self.parameter.as_ref();
        let entries: [(&str, Value); 6] = [
            ("pluginDownloadURL", self.download_url.clone().into()),
            ("pluginChecksums", Some(checksums).filter(|sums| !sums.is_empty()).into()),
            ("terraformSource", self.terraform_source.clone().into()),
            ("name", parameter.map(|_| self.name.clone()).into()),
            ("version", parameter.and(self.version.clone()).into()),
            ("parameterization", parameter.map(|parameter| BASE64_STANDARD.encode(&parameter.value)).into()),
        ];
        for (key, value) in entries.into_iter().filter(|(_, value)| !value.is_null()) {
            internal.insert(key, value);
        }
        if internal.is_empty() { inputs } else { inputs.with(INTERNAL_KEY, internal) }
    }
}

impl fmt::Display for PackageSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.terraform_source.as_ref().unwrap_or(self.package()))?;
        self.package_version().map_or(Ok(()), |version| write!(f, " {version}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameterised_package_survives_the_state() {
        let spec = PackageSpec {
            version: Some("0.8.1".into()),
            checksums: [("linux-amd64".to_owned(), vec![1, 2])].into(),
            parameter: Some(Parameter { name: "tls".into(), version: "4.1.0".into(), value: b"{}".to_vec() }),
            ..PackageSpec::named("terraform-provider")
        };
        assert_eq!(
            PackageSpec::of_provider("pulumi:providers:tls", &spec.written_to(Map::new())).unwrap(),
            spec
        );
    }
}
