use std::{collections::BTreeMap, sync::OnceLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{
    Context, PROVIDER_TYPE_PREFIX, PackageSpec, Parameter, PropertyPath, Result, Segment, Text, Value, bail,
};
use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    Function, Members, NamedType, Properties, Resource, Returns, Shape, TypeKind,
    stored::{self, NullAsAbsent},
};

/// Types may hold themselves, so the search for `replaceOnChanges` stops at paths of this length.
const LONGEST_REPLACING_PATH: usize = 5;

/// One package's schema.
pub struct Package {
    pub name: Text,
    /// With no leading `v`.
    pub version: Option<Text>,
    /// Who publishes it, which goes into the names of its SDKs.
    pub namespace: Option<String>,
    pub description: String,
    /// The plugin that provides it.
    pub spec: PackageSpec,
    pub config: Properties,
    pub provider: Resource,
    pub resources: Members<Resource>,
    pub functions: Members<Function>,
    pub types: Members<NamedType>,
    /// Settings for each language's SDK, such as `nodejs.packageName`.
    pub language: Value,
    module_format: Option<Regex>,
    text: Text,
    uses_replace_on_changes: OnceLock<bool>,
}

#[serde_with::apply(_ => #[serde(with = "NullAsAbsent")])]
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Stored<'a> {
    name: String,
    version: Option<String>,
    namespace: Option<String>,
    description: String,
    #[serde(rename = "pluginDownloadURL")]
    download_url: Option<Text>,
    meta: Meta,
    config: Config,
    provider: Option<Resource>,
    resources: BTreeMap<String, &'a RawValue>,
    functions: BTreeMap<String, &'a RawValue>,
    types: BTreeMap<String, &'a RawValue>,
    language: Value,
    parameterization: Option<Parameterization>,
}

#[serde_with::apply(_ => #[serde(with = "NullAsAbsent")])]
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    module_format: Option<String>,
}

#[serde_with::apply(_ => #[serde(with = "NullAsAbsent")])]
#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    variables: BTreeMap<String, stored::Spec>,
    #[serde(alias = "required")]
    defaults: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameterization {
    base_provider: BaseProvider,
    #[serde(default)]
    parameter: String,
}

#[derive(Deserialize)]
struct BaseProvider {
    name: Text,
    version: Option<String>,
}

impl Package {
    /// Reads a schema in Pulumi's JSON format.
    pub fn parse(text: impl Into<Text>) -> Result<Self> {
        let text = text.into();
        let stored: Stored = serde_json::from_str(&text).context("the package schema is not valid")?;
        if !is_package_name(&stored.name) {
            bail!("the package schema's `name` must be a letter, then letters, digits, `-` or `_`");
        }
        let module_format = stored.meta.module_format.as_deref().filter(|format| !format.is_empty());
        Ok(Self {
            spec: stored.spec()?,
            version: checked_version(&stored.version)?,
            module_format: (module_format.map(Regex::new).transpose())
                .context("the package schema's `moduleFormat` is not valid")?,
            name: stored.name.into(),
            namespace: stored.namespace.filter(|namespace| !namespace.is_empty()),
            description: stored.description,
            config: stored::properties(stored.config.variables, &stored.config.defaults),
            provider: stored.provider.unwrap_or_default(),
            resources: Members::locate(&text, stored.resources),
            functions: Members::locate(&text, stored.functions),
            types: Members::locate(&text, stored.types),
            language: stored.language,
            text: text.clone(),
            uses_replace_on_changes: OnceLock::new(),
        })
    }

    /// Gives a version to a schema that has none, or the same.
    pub fn set_version(&mut self, version: &str) -> Result<()> {
        let version = checked_version(&Some(version.to_owned()))?;
        if let Some(own) = self.version.as_ref().filter(|_| self.version != version) {
            bail!("the schema of `{}` already has the version {own}", self.name);
        }
        match &mut self.spec.parameter {
            Some(parameter) => parameter.version = version.clone().unwrap_or_default(),
            None => self.spec.version = version.clone(),
        }
        self.version = version;
        Ok(())
    }

    pub fn provider_token(&self) -> String {
        format!("{PROVIDER_TYPE_PREFIX}{}", self.name)
    }

    /// The resource with exactly this token, which may be the provider's.
    pub fn resource(&self, token: &str) -> Result<Option<&Resource>> {
        if token.is_empty() || token.strip_prefix(PROVIDER_TYPE_PREFIX) == Some(&self.name) {
            return Ok(Some(&self.provider));
        }
        self.resources.get(token)
    }

    /// The properties of a type, if it is one of this package's object types.
    pub fn object_type(&self, kind: &TypeKind) -> Option<&Properties> {
        let TypeKind::Named(token) = kind else { return None };
        if let Shape::Object(properties) = &self.types.get(token).ok()??.shape {
            Some(properties)
        } else {
            None
        }
    }

    /// Whether a function's result is the only entry of the object that its provider returns.
    pub fn returns_bare_value(&self, function: &Function) -> bool {
        matches!(&function.returns, Returns::Single(ty) if self.object_type(&ty.kind).is_none())
    }

    /// The places at which a change replaces the resource, whatever its provider says.
    pub fn replacing_paths(&self, resource: &Resource) -> Vec<PropertyPath> {
        let mut found = Vec::new();
        // Few schemas use it, and looking for it means decoding every type that the resource reaches.
        if *self.uses_replace_on_changes.get_or_init(|| self.text.contains("\"replaceOnChanges\"")) {
            self.find_replacing(&resource.outputs, &PropertyPath::default(), &mut found);
        }
        found
    }

    fn find_replacing(&self, properties: &Properties, outer: &PropertyPath, found: &mut Vec<PropertyPath>) {
        for property in properties.iter() {
            let mut path = outer.child(Segment::Key(property.name.as_str().into()));
            if property.replace_on_changes {
                found.push(path);
                continue;
            }
            let mut kind = &property.ty.kind;
            while let TypeKind::List(item) | TypeKind::Map(item) = kind {
                path.0.push(Segment::Any);
                kind = &item.kind;
            }
            if let Some(inner) = self.object_type(kind).filter(|_| path.0.len() < LONGEST_REPLACING_PATH) {
                self.find_replacing(inner, &path, found);
            }
        }
    }

    /// The module that a member belongs to, with `/` between its levels. Empty for the root.
    pub fn module_of<'a>(&self, token: &'a str) -> &'a str {
        if token.starts_with(PROVIDER_TYPE_PREFIX) {
            return "";
        }
        let written = token.split(':').nth(1).unwrap_or_default();
        let captured = self.module_format.as_ref().and_then(|format| format.captures(written)?.get(1));
        Some(captured.map_or(written, |found| found.as_str()))
            .filter(|module| *module != "index")
            .unwrap_or("")
    }
}

/// The last part of a token.
pub fn name_of(token: &str) -> &str {
    token.rsplit(':').next().unwrap_or_default()
}

/// Whether `name` may name a package, and so a folder too.
pub fn is_package_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// The version without its `v`. It goes into the names of files.
fn checked_version(version: &Option<String>) -> Result<Option<Text>> {
    let bare =
        version.as_deref().map(|version| version.trim_start_matches('v')).filter(|bare| !bare.is_empty());
    if let Some(bad) =
        bare.filter(|bare| !bare.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c)))
    {
        bail!("`{bad}` is not a version");
    }
    Ok(bare.map(Text::from))
}

impl Stored<'_> {
    fn spec(&self) -> Result<PackageSpec> {
        let own = PackageSpec {
            version: checked_version(&self.version)?,
            download_url: self.download_url.clone().filter(|url| !url.is_empty()),
            ..PackageSpec::named(self.name.as_str())
        };
        let Some(Parameterization { base_provider, parameter }) = &self.parameterization else {
            return Ok(own);
        };
        let value =
            BASE64_STANDARD.decode(parameter).context("the package schema's `parameter` is not base64")?;
        Ok(PackageSpec {
            name: base_provider.name.clone(),
            version: checked_version(&base_provider.version)?,
            parameter: Some(Parameter { name: own.name, version: own.version.unwrap_or_default(), value }),
            download_url: own.download_url,
            ..PackageSpec::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCHEMA: &str = r##"{
        "name": "shop", "version": "v1.2.0", "meta": {"moduleFormat": "(.*)(?:/[^/]*)"},
        "parameterization": {"baseProvider": {"name": "base", "version": "0.1.0"}, "parameter": "e30="},
        "resources": {
            "shop:net/iPSet:IPSet": {
                "inputProperties": {"rule": {"$ref": "#/types/shop:net%2FRule:Rule"}},
                "requiredInputs": ["rule"]
            },
            "shop:index/cart:Cart": {"inputProperties": 3}
        }
    }"##;

    #[test]
    fn a_broken_member_spoils_no_other() {
        let package = Package::parse(SCHEMA).unwrap();
        let rule = package.resource("shop:net/iPSet:IPSet").unwrap().unwrap().inputs.named("rule").unwrap();
        assert!(rule.required);
        assert_eq!(rule.ty.kind, TypeKind::Named("shop:net/Rule:Rule".into()));
        assert!(
            package.resource("shop:index/cart:Cart").unwrap_err().message.contains("shop:index/cart:Cart")
        );
    }

    #[test]
    fn short_tokens_find_their_members() {
        let package = Package::parse(SCHEMA).unwrap();
        assert_eq!(package.resources.resolve("shop:net:IPSet"), Some("shop:net/iPSet:IPSet"));
        assert_eq!(package.resources.resolve("shop:Cart"), Some("shop:index/cart:Cart"));
        assert_eq!(package.resources.resolve("shop:IPSet"), None);
        assert_eq!(
            (package.module_of("shop:net/iPSet:IPSet"), package.module_of("shop:index/cart:Cart")),
            ("net", "")
        );
    }

    #[test]
    fn a_null_field_is_an_absent_one() {
        let text = r#"{"name": "shop", "description": null, "functions": null, "types": {"shop:index:Tier":
            {"type": "string", "required": null, "enum": [{"value": "gold", "description": null}]}}}"#;
        let package = Package::parse(text).unwrap();
        let tier = package.types.get("shop:index:Tier").unwrap().unwrap();
        assert!(matches!(&tier.shape, Shape::Enum { cases, .. } if cases.len() == 1));
    }

    #[test]
    fn a_parameterised_package_names_its_plugin() {
        let spec = Package::parse(SCHEMA).unwrap().spec;
        assert_eq!((&*spec.name, spec.to_string()), ("base", "shop 1.2.0".to_owned()));
    }
}
