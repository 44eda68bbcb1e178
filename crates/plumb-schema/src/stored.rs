//! The JSON form of a schema's members, and its conversion to the model.

use std::collections::{BTreeMap, HashSet};

use percent_encoding::percent_decode_str;
use plumb_core::Value;
use serde::Deserialize;

use crate::{Case, Docs, Properties, Property, Returns, Shape, Type, TypeKind, model};

/// Some SDKs write `null` for a field that they leave unset.
pub type NullAsAbsent = serde_with::As<serde_with::DefaultOnNull>;

/// A type, with whatever a property or an object adds to one. One struct serves for all three,
/// because `flatten` would buffer each of a large schema's million properties.
#[serde_with::apply(_ => #[serde(with = "NullAsAbsent")])]
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "$ref")]
    reference: String,
    items: Option<Box<Spec>>,
    additional_properties: Option<Box<Spec>>,
    one_of: Vec<Spec>,
    plain: Value,
    description: String,
    deprecation_message: String,
    #[serde(rename = "const")]
    constant: Value,
    default: Value,
    default_info: DefaultInfo,
    secret: bool,
    replace_on_changes: bool,
    language: Languages,
    properties: Option<BTreeMap<String, Spec>>,
    required: Vec<String>,
    #[serde(rename = "enum")]
    cases: Vec<StoredCase>,
    is_overlay: bool,
}

#[serde_with::apply(_ => #[serde(with = "NullAsAbsent")])]
#[derive(Default, Deserialize)]
#[serde(default)]
struct DefaultInfo {
    environment: Vec<String>,
}

#[serde_with::apply(_ => #[serde(with = "NullAsAbsent")])]
#[derive(Default, Deserialize)]
#[serde(default)]
struct Languages {
    python: Value,
    nodejs: Value,
}

#[serde_with::apply(_ => #[serde(with = "NullAsAbsent")])]
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredCase {
    name: Option<String>,
    value: Value,
    description: String,
    deprecation_message: String,
}

impl Spec {
    fn to_type(&self) -> Type {
        let element = |spec: &Option<Box<Spec>>| spec.as_ref().map(|spec| Box::new(spec.to_type()));
        let kind = match self.kind.as_str() {
            _ if !self.reference.is_empty() => referent(&self.reference),
            _ if !self.one_of.is_empty() => TypeKind::Union(self.one_of.iter().map(Self::to_type).collect()),
            "boolean" => TypeKind::Bool,
            "integer" => TypeKind::Integer,
            "number" => TypeKind::Number,
            "string" => TypeKind::String,
            "array" => TypeKind::List(element(&self.items).unwrap_or_default()),
            // The format says that a map with no element type holds strings.
            "object" => TypeKind::Map(
                element(&self.additional_properties)
                    .unwrap_or_else(|| Box::new(Type { kind: TypeKind::String, plain: false })),
            ),
            _ => TypeKind::Any,
        };
        Type { kind, plain: self.plain.as_bool() == Some(true) }
    }

    fn into_property(self, name: String, required: bool) -> Property {
        Property {
            name,
            ty: self.to_type(),
            required,
            guaranteed: required,
            secret: self.secret,
            replace_on_changes: self.replace_on_changes,
            docs: Docs { description: self.description, deprecation: self.deprecation_message },
            constant: self.constant,
            default: self.default,
            environment: self.default_info.environment,
            keeps_case: self.language.python.get("mapCase").and_then(Value::as_bool) == Some(false),
        }
    }

    fn into_properties(self) -> Properties {
        let mut converted = properties(self.properties.unwrap_or_default(), &self.required);
        if let Some(listed) = self.language.nodejs.get("requiredOutputs").and_then(Value::as_list) {
            let listed: HashSet<&str> = listed.iter().filter_map(Value::as_str).collect();
            converted
                .0
                .iter_mut()
                .for_each(|property| property.guaranteed = listed.contains(&*property.name));
        }
        converted
    }
}

fn referent(reference: &str) -> TypeKind {
    let token = |encoded| percent_decode_str(encoded).decode_utf8_lossy().into_owned();
    if let Some(encoded) = reference.strip_prefix("#/types/") {
        return TypeKind::Named(token(encoded));
    }
    if let Some(encoded) = reference.strip_prefix("#/resources/") {
        return TypeKind::Resource(token(encoded));
    }
    match reference {
        "#/provider" => TypeKind::Resource(String::new()),
        "pulumi.json#/Any" | "pulumi.json#/Json" => TypeKind::Any,
        "pulumi.json#/Asset" => TypeKind::Asset,
        "pulumi.json#/Archive" => TypeKind::Archive,
        _ => TypeKind::Foreign(token(reference)),
    }
}

pub fn properties(specs: BTreeMap<String, Spec>, required: &[String]) -> Properties {
    let required: HashSet<&String> = required.iter().collect();
    let converted = specs.into_iter().map(|(name, spec)| {
        let is_required = required.contains(&name);
        spec.into_property(name, is_required)
    });
    Properties(converted.collect())
}

#[serde_with::apply(_ => #[serde(with = "NullAsAbsent")])]
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    description: String,
    deprecation_message: String,
    input_properties: BTreeMap<String, Spec>,
    required_inputs: Vec<String>,
    properties: BTreeMap<String, Spec>,
    required: Vec<String>,
    state_inputs: Option<Spec>,
    aliases: Vec<Value>,
    is_component: bool,
    is_overlay: bool,
    methods: BTreeMap<String, String>,
}

impl From<Resource> for model::Resource {
    fn from(stored: Resource) -> Self {
        let former_token = |alias: &Value| alias.get("type").unwrap_or(alias).as_str().map(str::to_owned);
        Self {
            docs: Docs { description: stored.description, deprecation: stored.deprecation_message },
            inputs: properties(stored.input_properties, &stored.required_inputs),
            outputs: properties(stored.properties, &stored.required),
            state: stored.state_inputs.map(Spec::into_properties),
            aliases: stored.aliases.iter().filter_map(former_token).collect(),
            is_component: stored.is_component,
            is_overlay: stored.is_overlay,
            methods: stored.methods.into_iter().collect(),
        }
    }
}

#[serde_with::apply(_ => #[serde(with = "NullAsAbsent")])]
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Function {
    description: String,
    deprecation_message: String,
    inputs: Option<Spec>,
    multi_argument_inputs: Option<Vec<String>>,
    outputs: Option<Spec>,
    return_type: Option<Spec>,
    is_overlay: bool,
}

impl From<Function> for model::Function {
    fn from(stored: Function) -> Self {
        let returns = match stored.outputs.or(stored.return_type) {
            Some(spec) if spec.properties.is_some() => Returns::Object(spec.into_properties()),
            Some(spec)
                if spec.kind == "object"
                    && spec.additional_properties.is_none()
                    && spec.reference.is_empty() =>
            {
                Returns::Object(Properties::default())
            }
            Some(spec) => Returns::Single(spec.to_type()),
            None => Returns::Nothing,
        };
        Self {
            docs: Docs { description: stored.description, deprecation: stored.deprecation_message },
            inputs: stored.inputs.map(Spec::into_properties).unwrap_or_default(),
            positional: stored.multi_argument_inputs.filter(|names| !names.is_empty()),
            returns,
            is_overlay: stored.is_overlay,
        }
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
pub struct NamedType(Spec);

impl From<NamedType> for model::NamedType {
    fn from(NamedType(mut spec): NamedType) -> Self {
        let docs = Docs {
            description: std::mem::take(&mut spec.description),
            deprecation: std::mem::take(&mut spec.deprecation_message),
        };
        let is_overlay = spec.is_overlay;
        let shape = if !spec.cases.is_empty() {
            Shape::Enum { base: spec.to_type(), cases: spec.cases.into_iter().map(Case::from).collect() }
        } else if matches!(spec.kind.as_str(), "string" | "integer" | "number" | "boolean") {
            Shape::Alias(spec.to_type())
        } else {
            Shape::Object(spec.into_properties())
        };
        Self { docs, shape, is_overlay }
    }
}

impl From<StoredCase> for Case {
    fn from(stored: StoredCase) -> Self {
        Self {
            name: stored.name.filter(|name| !name.is_empty()),
            value: stored.value,
            docs: Docs { description: stored.description, deprecation: stored.deprecation_message },
        }
    }
}
