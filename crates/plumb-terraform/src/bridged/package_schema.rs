//! A provider's schemas as one Pulumi package schema, from which SDKs are generated.

use std::collections::{BTreeMap, HashMap, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{Result, Type};
use plumb_cty::SchemaKind;
use serde::Serialize;
use serde_json::{
    json,
    value::{RawValue, to_raw_value},
};

use super::{
    Bridged,
    form::is_auto_named,
    functions,
    shape::{Field, Layout, Shape},
    tokens::distinct,
    words::{pascal_case, singular},
};

/// Down to this depth, each object type has its own name, as under the bridge. Below it, equal types of one
/// resource share a name: a few recursive schemas would otherwise give aws some 80,000.
const NAMED_DEPTH: usize = 3;

/// Members by token. Each is encoded as soon as it is made, since a large provider has tens of thousands.
type Members = BTreeMap<String, Box<RawValue>>;
type Properties<'a> = BTreeMap<&'a str, Property<'a>>;

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Property<'a> {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    #[serde(rename = "$ref", skip_serializing_if = "Option::is_none")]
    reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Box<Self>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_properties: Option<Box<Self>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    deprecation_message: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    secret: bool,
}

#[derive(Serialize)]
struct ObjectType<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    properties: Properties<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    required: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    language: Option<serde_json::Value>,
}

/// A resource or a function.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Member<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    deprecation_message: Option<&'static str>,
    #[serde(flatten)]
    outputs_of_resource: Option<ObjectType<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    input_properties: Properties<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    required_inputs: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state_inputs: Option<ObjectType<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    methods: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inputs: Option<ObjectType<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    multi_argument_inputs: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outputs: Option<ObjectType<'a>>,
    #[serde(rename = "outputs", skip_serializing_if = "Option::is_none")]
    single_output: Option<Property<'a>>,
}

#[derive(Serialize)]
struct Document {
    #[serde(flatten)]
    header: serde_json::Value,
    provider: Box<RawValue>,
    resources: Members,
    functions: Members,
    types: Members,
}

struct Writer<'a> {
    bridged: &'a Bridged,
    types: Members,
    type_names: HashSet<String>,
    /// How many object types are being defined, one inside another.
    depth: usize,
    /// The tokens of the present member's types, by their definitions.
    defined: HashMap<String, String>,
}

pub fn write(bridged: &Bridged) -> Result<String> {
    let mut writer = Writer {
        bridged,
        types: Members::new(),
        type_names: HashSet::new(),
        depth: 0,
        defined: HashMap::new(),
    };
    let (provider, config) = writer.provider()?;
    let (tokens, mut resources, mut functions) = (&bridged.tokens, Members::new(), Members::new());
    for (token, type_name) in &tokens.resources {
        resources.insert(token.clone(), writer.resource(last_part(token), type_name)?);
    }
    for (token, type_name) in &tokens.data_sources {
        functions.insert(token.clone(), writer.data_source(last_part(token), type_name)?);
    }
    for (token, name) in &tokens.functions {
        functions.insert(token.clone(), writer.function(last_part(token), name)?);
    }
    functions.insert(bridged.config_method(), terraform_config()?);
    Ok(serde_json::to_string(&Document {
        header: header(bridged, config),
        provider,
        resources,
        functions,
        types: writer.types,
    })?)
}

fn header(bridged: &Bridged, config: serde_json::Value) -> serde_json::Value {
    let spec = &bridged.spec;
    let parameter = spec.parameter.as_ref().map(|parameter| BASE64_STANDARD.encode(&parameter.value));
    json!({
        "name": spec.package(),
        "version": spec.package_version(),
        "description": format!("The Terraform provider `{}`, for Pulumi programs.", bridged.plugin.name()),
        "meta": {"moduleFormat": "(.*)(?:/[^/]*)"},
        "language": {
            "nodejs": {"compatibility": "tfbridge20", "liftSingleValueMethodReturns": true, "respectSchemaVersion": true},
            "python": {"compatibility": "tfbridge20", "pyproject": {"enabled": true}, "respectSchemaVersion": true},
        },
        "parameterization": {"baseProvider": {"name": spec.name, "version": spec.version}, "parameter": parameter},
        "config": config,
    })
}

fn terraform_config() -> Result<Box<RawValue>> {
    let result = json!({"type": "object", "additionalProperties": {"$ref": "pulumi.json#/Any"}});
    Ok(to_raw_value(&json!({
        "description": "The provider's configuration, under Terraform's names.",
        "inputs": {"type": "object", "properties": {"__self__": {"$ref": "#/provider"}}, "required": ["__self__"]},
        "outputs": {"type": "object", "properties": {"result": result}, "required": ["result"]},
    }))?)
}

impl Writer<'_> {
    fn provider(&mut self) -> Result<(Box<RawValue>, serde_json::Value)> {
        let form = &self.bridged.configuration;
        let fields: Vec<_> = form.shape.fields().iter().filter(|field| &*field.name != "version").collect();
        let all = self.properties("Provider", fields.iter().copied())?;
        let config = json!({"variables": all});
        // A provider resource gives back its settings as it was sent them, and only strings survive that.
        let strings = all.clone().into_iter().filter(|(_, property)| property.kind == Some("string"));
        let provider = Member {
            description: &form.schema.block.description,
            outputs_of_resource: Some(object(strings.collect(), Vec::new())),
            input_properties: all,
            methods: Some(json!({"terraformConfig": self.bridged.config_method()})),
            ..Member::default()
        };
        Ok((to_raw_value(&provider)?, config))
    }

    fn resource(&mut self, name: &str, type_name: &str) -> Result<Box<RawValue>> {
        let schema = self.bridged.plugin.catalog.decode(SchemaKind::Resource, type_name)?.unwrap_or_default();
        let shape = self.bridged.shape(SchemaKind::Resource, type_name, &schema);
        let fields = || shape.fields().iter().filter(|field| &*field.name != "id");
        let all = self.properties(name, fields())?;
        Ok(to_raw_value(&Member {
            description: &schema.block.description,
            deprecation_message: deprecation(schema.block.deprecated),
            input_properties: settable(&all, fields()),
            required_inputs: names(fields(), |field| field.usage.required && !is_auto_named(field)),
            state_inputs: Some(object(all.clone(), Vec::new())),
            outputs_of_resource: Some(object(
                all,
                names(fields(), |field| is_always_there(field) || is_auto_named(field)),
            )),
            ..Member::default()
        })?)
    }

    fn data_source(&mut self, name: &str, type_name: &str) -> Result<Box<RawValue>> {
        let schema =
            self.bridged.plugin.catalog.decode(SchemaKind::DataSource, type_name)?.unwrap_or_default();
        let shape = self.bridged.shape(SchemaKind::DataSource, type_name, &schema);
        let all = self.properties(name, shape.fields())?;
        let inputs =
            object(settable(&all, shape.fields()), names(shape.fields(), |field| field.usage.required));
        Ok(to_raw_value(&Member {
            description: &schema.block.description,
            deprecation_message: deprecation(schema.block.deprecated),
            inputs: Some(inputs).filter(|inputs| !inputs.properties.is_empty()),
            outputs: Some(object(all, names(shape.fields(), is_always_there))),
            ..Member::default()
        })?)
    }

    fn function(&mut self, name: &str, terraform_name: &str) -> Result<Box<RawValue>> {
        let function = self.bridged.plugin.catalog.function(terraform_name)?.unwrap_or_default();
        let (parameters, result) = (functions::parameters(&function), Shape::of_type(&function.returns));
        let mut member = Member { description: &function.description, ..Member::default() };
        if !parameters.is_empty() {
            member.inputs = Some(object(
                self.properties(name, &parameters)?,
                names(&parameters, |field| field.usage.required),
            ));
            member.multi_argument_inputs = Some(names(&parameters, |_| true));
        }
        let result_name = format!("{name}Result");
        match &result.layout {
            Layout::Object(fields) => {
                member.outputs = Some(object(self.properties(&result_name, fields)?, names(fields, |_| true)))
            }
            _ => member.single_output = Some(self.type_of(&result, &|| format!("{result_name}Item"))?),
        }
        Ok(to_raw_value(&member)?)
    }

    /// The properties of `owner`, whose name goes in front of those of their object types.
    fn properties<'f>(
        &mut self,
        owner: &str,
        fields: impl IntoIterator<Item = &'f Field>,
    ) -> Result<Properties<'f>> {
        if self.depth == 0 {
            self.defined.clear();
        }
        let property = |field: &'f Field| {
            let type_name = || match field.shape.layout {
                Layout::Sequence(_) => format!("{owner}{}", pascal_case(&singular(&field.terraform_name))),
                _ => format!("{owner}{}", pascal_case(&field.terraform_name)),
            };
            let property = Property {
                description: &field.usage.description,
                deprecation_message: deprecation(field.usage.deprecated),
                secret: field.usage.secret,
                ..self.type_of(&field.shape, &type_name)?
            };
            Ok((&*field.name, property))
        };
        fields.into_iter().map(property).collect()
    }

    fn type_of<'p>(&mut self, shape: &Shape, name: &dyn Fn() -> String) -> Result<Property<'p>> {
        let of_kind = |kind| Property { kind: Some(kind), ..Property::default() };
        let reference = |target: String| Property { reference: Some(target), ..Property::default() };
        Ok(match (&shape.layout, &shape.ty) {
            (Layout::Plain, Type::Bool) => of_kind("boolean"),
            (Layout::Plain, Type::Number) => of_kind("number"),
            (Layout::Plain, Type::String) => of_kind("string"),
            (Layout::Plain, _) => reference("pulumi.json#/Any".into()),
            (Layout::AtMostOne(inner), _) => self.type_of(inner, name)?,
            (Layout::Sequence(inner), _) => {
                Property { items: Some(self.type_of(inner, name)?.into()), ..of_kind("array") }
            }
            (Layout::Mapping(inner), _) => Property {
                additional_properties: Some(self.type_of(inner, name)?.into()),
                ..of_kind("object")
            },
            (Layout::Object(fields), _) => reference(format!("#/types/{}", self.define(name(), fields)?)),
        })
    }

    fn define(&mut self, name: String, fields: &[Field]) -> Result<String> {
        let name = distinct(name, &mut self.type_names);
        let token = format!("{}:index/{name}:{name}", self.bridged.spec.package());
        let (required, always_there) =
            (names(fields, |field| field.usage.required), names(fields, is_always_there));
        let language =
            (required != always_there).then(|| json!({"nodejs": {"requiredOutputs": always_there}}));
        self.depth += 1;
        let properties = self.properties(&name, fields)?;
        self.depth -= 1;
        let definition = to_raw_value(&ObjectType { language, ..object(properties, required) })?;
        let first = self.defined.entry(definition.get().to_owned()).or_insert_with(|| token.clone());
        if self.depth >= NAMED_DEPTH && *first != token {
            return Ok(first.clone());
        }
        self.types.insert(token.clone(), definition);
        Ok(token)
    }
}

fn object<'a>(properties: Properties<'a>, required: Vec<&'a str>) -> ObjectType<'a> {
    ObjectType { kind: "object", properties, required, language: None }
}

fn names<'a>(fields: impl IntoIterator<Item = &'a Field>, chosen: impl Fn(&Field) -> bool) -> Vec<&'a str> {
    fields.into_iter().filter(|field| chosen(field)).map(|field| &*field.name).collect()
}

fn settable<'a>(all: &Properties<'a>, fields: impl IntoIterator<Item = &'a Field>) -> Properties<'a> {
    let chosen = names(fields, |field| field.usage.settable).into_iter();
    chosen.filter_map(|name| Some((name, all.get(name)?.clone()))).collect()
}

fn is_always_there(field: &Field) -> bool {
    (field.usage.required || field.usage.computed) && !field.usage.write_only
}

fn deprecation(is_deprecated: bool) -> Option<&'static str> {
    is_deprecated.then_some("Deprecated")
}

fn last_part(token: &str) -> &str {
    token.rsplit(':').next().unwrap_or(token)
}
