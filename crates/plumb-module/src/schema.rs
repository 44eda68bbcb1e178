//! A module's variables, outputs and providers, as a package schema. The names stay as the module has them.

use base64::{Engine, prelude::BASE64_STANDARD};
use heck::ToUpperCamelCase;
use plumb_core::{ObjectType, PackageSpec, Result, Text, Type};
use plumb_hcl::{Callee, Port};
use serde_json::{Map, Value, json};

struct Writer<'a> {
    package: &'a str,
    types: Map<String, Value>,
}

pub fn write(spec: &PackageSpec, callee: &Callee) -> Result<Text> {
    let mut writer = Writer { package: spec.package(), types: Map::new() };
    let required: Vec<_> = callee.variables().filter(|port| port.required).map(|port| port.name).collect();
    let component = json!({
        "isComponent": true,
        "inputProperties": writer.properties(callee.variables()),
        "requiredInputs": required,
        "properties": writer.properties(callee.outputs()),
    });
    let settings = callee.providers.iter().map(|name| {
        let description = format!("The settings of the provider `{name}`, as `terraformConfig` gives them.");
        (
            name.clone(),
            property(json!({"type": "object", "additionalProperties": any(), "description": description})),
        )
    });
    let settings: Map<_, _> = settings.collect();
    let parameter = spec.parameter.as_ref().map(|parameter| BASE64_STANDARD.encode(&parameter.value));
    let schema = json!({
        "name": spec.package(),
        "version": spec.package_version(),
        "description": format!("The Terraform module `{}`.", spec.package()),
        "parameterization": {"baseProvider": {"name": spec.name, "version": spec.version}, "parameter": parameter},
        "provider": {"inputProperties": settings},
        "resources": {format!("{}:index:Module", spec.package()): component},
        "types": writer.types,
    });
    Ok(schema.to_string().into())
}

fn any() -> Value {
    json!({"$ref": "pulumi.json#/Any"})
}

fn property(mut ty: Value) -> Value {
    ty["language"] = json!({"python": {"mapCase": false}});
    ty
}

impl Writer<'_> {
    fn properties(&mut self, ports: impl Iterator<Item = Port>) -> Map<String, Value> {
        let describe = |port: Port| {
            let mut property = property(self.ty(&port.ty, &port.name));
            let notes = [
                ("description", json!(port.description)),
                ("deprecationMessage", json!(port.deprecated)),
                ("secret", json!(port.sensitive.then_some(true))),
            ];
            for (key, note) in notes.into_iter().filter(|(_, note)| !note.is_null()) {
                property[key] = note;
            }
            (port.name.to_string(), property)
        };
        ports.map(describe).collect()
    }

    /// An object type is called after the `path` to it.
    fn ty(&mut self, ty: &Type, path: &str) -> Value {
        match ty {
            Type::Dynamic => any(),
            Type::Bool => json!({"type": "boolean"}),
            Type::Number => json!({"type": "number"}),
            Type::String => json!({"type": "string"}),
            Type::List(item) | Type::Set(item) => json!({"type": "array", "items": self.ty(item, path)}),
            Type::Tuple(_) => json!({"type": "array", "items": any()}),
            Type::Map(item) => json!({"type": "object", "additionalProperties": self.ty(item, path)}),
            Type::Object(object) => json!({"$ref": format!("#/types/{}", self.object(object, path))}),
        }
    }

    fn object(&mut self, ObjectType { attributes, optional }: &ObjectType, path: &str) -> String {
        let properties = attributes
            .iter()
            .map(|(name, ty)| (name.to_string(), property(self.ty(ty, &format!("{path} {name}")))));
        let properties: Map<_, _> = properties.collect();
        let required: Vec<_> = attributes.keys().filter(|name| !optional.contains(*name)).collect();
        let mut token = format!("{}:index:Module{}", self.package, path.to_upper_camel_case());
        while self.types.contains_key(&token) {
            token.push('_');
        }
        self.types
            .insert(token.clone(), json!({"type": "object", "properties": properties, "required": required}));
        token
    }
}
