//! Pulumi package schemas.

use itertools::Itertools;
use plumb_core::{Result, Value, text::quoted};
use plumb_schema::{
    Docs, Function, NamedType, Package, Properties, Resource, Returns, Shape, Type, TypeKind,
};

use super::{Parsed, digest};
use crate::{
    api::{Declaration, Flow, Kind, Link, Member, Ty, dotted},
    code::{Registration, Treatment},
    manifest::Needs,
};

/// Declarations go by their tokens, and are public under the names that SDKs give them.
pub(crate) fn read(package: &Package) -> Result<Parsed> {
    let mut parsed = Parsed { needs: Needs::of_schema(&package.language), ..Parsed::default() };
    let name =
        |token: &str| dotted(&package.module_of(token).replace('/', "."), plumb_schema::name_of(token));
    let mut add =
        |mut public: String, key: &str, (declaration, registration): (Declaration, Registration)| {
            // A type may have the name of a resource.
            if parsed.module.exports.contains_key(&public) {
                public.insert_str(0, "types.");
            }
            parsed.module.exports.insert(public, Link::Local(key.to_owned()));
            parsed.module.declarations.insert(key.to_owned(), declaration);
            parsed.code.registrations.insert(key.to_owned(), registration);
        };
    let (token, server) = (package.provider_token(), package.spec.download_url.as_deref());
    let mut provider = resource(&token, &package.provider);
    provider.1.settings.insert("the plugin's server", server.unwrap_or("the default").to_owned());
    add("Provider".to_owned(), &token, provider);
    add("config".to_owned(), "config", object(&package.config, &Docs::default(), Some(Flow::Input)));
    for token in package.resources.tokens() {
        package.resources.get(token)?.into_iter().for_each(|it| add(name(token), token, resource(token, it)));
    }
    for token in package.functions.tokens() {
        let public = name(token).replace('/', ".");
        package
            .functions
            .get(token)?
            .into_iter()
            .for_each(|it| add(public.clone(), &format!("function {token}"), function(token, it)));
    }
    for token in package.types.tokens() {
        package
            .types
            .get(token)?
            .into_iter()
            .for_each(|it| add(name(token), &type_key(token), named_type(it)));
    }
    Ok(parsed)
}

fn type_key(token: &str) -> String {
    format!("type {token}")
}

fn described(kind: Kind, docs: &Docs, properties: &[&Properties]) -> Declaration {
    let descriptions = properties.iter().flat_map(|all| all.iter().map(|it| &it.docs.description));
    let docs_digest = digest((&docs.description, descriptions.filter(|text| !text.is_empty()).collect_vec()));
    Declaration { kind, deprecation: deprecation(docs), docs: docs_digest, ..Declaration::default() }
}

fn deprecation(docs: &Docs) -> Option<String> {
    Some(docs.deprecation.clone()).filter(|message| !message.is_empty())
}

fn members(properties: &Properties, flow: Option<Flow>) -> impl Iterator<Item = Member> {
    properties.iter().map(move |property| Member {
        name: property.name.clone(),
        ty: match ty(&property.ty) {
            ty if property.ty.plain || flow == Some(Flow::Output) => ty,
            ty if flow.is_some() => Ty::Input(ty.into()),
            ty => ty,
        },
        flow,
        required: property.must_be_given(),
        definite: if flow == Some(Flow::Input) { property.must_be_given() } else { property.guaranteed },
        limit: None,
        deprecation: deprecation(&property.docs),
    })
}

fn registration(inputs: &Properties, outputs: &Properties) -> Registration {
    let treatment = |property: &plumb_schema::Property| {
        let values =
            [&property.constant, &property.default].into_iter().filter(|value| !value.is_null()).map(literal);
        let default = property.environment.iter().map(|name| format!("${name}")).chain(values).join(" or ");
        (property.name.clone(), Treatment { secret: property.secret, default, wire_name: None })
    };
    let replacing = inputs.iter().chain(outputs.iter()).filter(|property| property.replace_on_changes);
    Registration {
        inputs: inputs.iter().map(treatment).collect(),
        secret_outputs: outputs.iter().filter(|it| it.secret).map(|it| it.name.clone()).collect(),
        replacing: replacing.map(|property| property.name.clone()).collect(),
        ..Registration::default()
    }
}

fn resource(token: &str, resource: &Resource) -> (Declaration, Registration) {
    let Resource { docs, inputs, outputs, .. } = resource;
    let methods = resource.methods.iter().map(|(name, _)| Member::new(name, Ty::Function(Vec::new()), false));
    let all = members(inputs, Some(Flow::Input)).chain(members(outputs, Some(Flow::Output))).chain(methods);
    let kind = if resource.is_component { "a component" } else { "a custom resource" };
    let registration = Registration {
        token: Some(token.to_owned()),
        aliases: resource.aliases.iter().cloned().collect(),
        settings: [("its kind", kind.to_owned())].into(),
        ..registration(inputs, outputs)
    };
    (
        Declaration { members: all.collect(), ..described(Kind::Resource, docs, &[inputs, outputs]) },
        registration,
    )
}

fn function(token: &str, function: &Function) -> (Declaration, Registration) {
    let none = Properties::default();
    let (outputs, single) = match &function.returns {
        Returns::Object(properties) => (properties, None),
        Returns::Single(returned) => (&none, Some(Member::new("return", ty(returned), false))),
        Returns::Nothing => (&none, None),
    };
    let all = members(&function.inputs, Some(Flow::Input))
        .chain(members(outputs, Some(Flow::Output)))
        .chain(single);
    let declaration = described(Kind::Function, &function.docs, &[&function.inputs, outputs]);
    let registration =
        Registration { token: Some(token.to_owned()), ..registration(&function.inputs, outputs) };
    (Declaration { members: all.collect(), ..declaration }, registration)
}

fn object(properties: &Properties, docs: &Docs, flow: Option<Flow>) -> (Declaration, Registration) {
    let members = members(properties, None).collect();
    (
        Declaration { members, flow, ..described(Kind::Object, docs, &[properties]) },
        registration(properties, &Properties::default()),
    )
}

fn named_type(named: &NamedType) -> (Declaration, Registration) {
    let declaration = match &named.shape {
        Shape::Object(properties) => return object(properties, &named.docs, None),
        Shape::Alias(of) => Declaration { ty: Some(ty(of)), ..described(Kind::Alias, &named.docs, &[]) },
        Shape::Enum { cases, .. } => {
            let member = |case: &plumb_schema::Case| {
                let value = literal(&case.value);
                let name = case.name.clone().unwrap_or_else(|| value.trim_matches('"').to_owned());
                Member {
                    deprecation: deprecation(&case.docs),
                    ..Member::new(name, Ty::Literal(value), false)
                }
            };
            Declaration {
                members: cases.iter().map(member).collect(),
                ..described(Kind::Enum, &named.docs, &[])
            }
        }
    };
    (declaration, Registration::default())
}

fn literal(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), quoted)
}

fn ty(of: &Type) -> Ty {
    match &of.kind {
        TypeKind::Any => Ty::Any,
        TypeKind::Bool => Ty::Bool,
        TypeKind::Integer => Ty::Integer,
        TypeKind::Number => Ty::Number,
        TypeKind::String => Ty::String,
        TypeKind::Asset => Ty::union(["Asset", "Archive"].map(|name| Ty::Opaque(name.to_owned()))),
        TypeKind::Archive => Ty::Opaque("Archive".to_owned()),
        TypeKind::List(item) => Ty::List(ty(item).into()),
        TypeKind::Map(item) => Ty::Map(ty(item).into()),
        TypeKind::Union(arms) => Ty::union(arms.iter().map(ty)),
        TypeKind::Named(token) => Ty::Named(type_key(token)),
        TypeKind::Resource(token) => Ty::Opaque(token.clone()),
        TypeKind::Foreign(reference) => Ty::Opaque(without_version(reference)),
    }
}

/// A reference such as `/aws/v6.0.0/schema.json#/types/…` means the same type in each release of that package.
fn without_version(reference: &str) -> String {
    let Some((document, member)) = reference.split_once('#') else { return reference.to_owned() };
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|it| it.starts_with(char::is_numeric));
    format!("{}#{member}", document.split('/').filter(|part| !is_version(part)).join("/"))
}
