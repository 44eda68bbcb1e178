//! Matching the types and functions that a program names with their packages' schemas.

use std::{collections::HashMap, sync::Arc};

use indexmap::IndexSet;
use plumb_core::{
    Expected, Failure, Map, ObjectType, PackageSpec, PropertyPath, ProviderHost, Result, Text, Type, Value,
    failure, package_of, text,
};
use plumb_schema::{Package, Properties, Returns, Shape, TypeKind, short_forms};

use crate::{
    declaration::Declared,
    problems::Problems,
    syntax::{Member, Template},
};

/// Below this depth, an output's type is taken to be anything.
const DEEPEST_TYPE: usize = 32;

/// A resource type or a function, found.
pub struct Binding {
    pub package: Arc<Package>,
    pub spec: PackageSpec,
    pub token: Text,
    /// What stands for its outputs or its result in a rehearsal: typed unknowns.
    pub sketch: Value,
    /// The schema's `replaceOnChanges`.
    pub replacing: Vec<PropertyPath>,
}

/// Loads the schemas, all at once, and finds each mention in its own.
pub async fn bind(
    template: &Template,
    declared: &Declared,
    host: &dyn ProviderHost,
    problems: &mut Problems,
) -> Vec<Option<Binding>> {
    let specs: Vec<_> = template.mentions.iter().map(|mention| spec_of(&mention.member, declared)).collect();
    let distinct: IndexSet<&PackageSpec> = specs.iter().flatten().collect();
    let load = async |spec: &&PackageSpec| -> Result<Arc<Package>> {
        let parsed = host.schema(spec).await.and_then(Package::parse);
        parsed.map(Arc::new).map_err(|failure| failure.within(format!("cannot load the package `{spec}`")))
    };
    let loaded = futures::future::join_all(distinct.iter().map(load)).await;
    let loaded: HashMap<_, _> = distinct.into_iter().zip(loaded).collect();
    let mut bindings = Vec::new();
    let mut complaints = IndexSet::new();
    for (mention, spec) in template.mentions.iter().zip(&specs) {
        let package = spec.as_ref().map_err(Clone::clone).and_then(|spec| Ok((spec, loaded[spec].clone()?)));
        let (spec, package) = match package {
            Ok(found) => found,
            Err(failure) => {
                if complaints.insert(failure.message.clone()) {
                    problems.failure(&mention.places[0], failure);
                }
                bindings.push(None);
                continue;
            }
        };
        let binding = Binding::new(&mention.member, spec, &package);
        match &binding {
            Ok(Some((_, ""))) => {}
            Ok(Some((binding, reason))) => problems.warning_with(|| {
                (mention.places[0].clone(), format!("`{}` is deprecated: {reason}", binding.token))
            }),
            Ok(None) => (mention.places.iter()).for_each(|place| {
                problems.error_with(|| (place.clone(), not_found(&mention.member, &package)))
            }),
            Err(failure) => problems.failure(&mention.places[0], failure.clone()),
        }
        bindings.push(binding.ok().flatten().map(|(binding, _)| binding));
    }
    bindings
}

fn spec_of(member: &Member, declared: &Declared) -> Result<PackageSpec> {
    let name = package_of(&member.token);
    if !(2..=3).contains(&member.token.split(':').count()) || !plumb_schema::is_package_name(name) {
        return Err(failure!("`{}` is not of the form `package:module:Name`", member.token));
    }
    let mut spec = match declared.get(name) {
        None => PackageSpec::named(name),
        Some(Some(spec)) => spec.clone(),
        Some(None) => {
            return Err(failure!("the package `{name}` is not installed").with_hint("run `plumb install`"));
        }
    };
    match (&member.plugin.version, &spec.parameter) {
        (Some(version), Some(parameter)) if *version != parameter.version => {
            return Err(failure!("version {version} of `{name}` is asked for, but the project has `{spec}`")
                .with_hint("remove the `version` option, or change the package with `plumb package add`"));
        }
        (Some(version), None) => spec.version = Some(version.clone()),
        _ => {}
    }
    Ok(PackageSpec { download_url: member.plugin.download_url.clone().or(spec.download_url), ..spec })
}

fn not_found(member: &Member, package: &Package) -> Failure {
    let (kind, tokens): (_, Vec<_>) = match member.is_function {
        true => ("function", package.functions.tokens().collect()),
        false => ("resource type", package.resources.tokens().collect()),
    };
    let forms: Vec<String> = tokens.iter().flat_map(|token| short_forms(token)).collect();
    let known = || forms.iter().map(String::as_str).chain(tokens.iter().copied());
    let message = format!("the package `{}` has no {kind} `{}`", package.name, member.token);
    // The right name in the wrong module is too far off to be found as a slip of the keys.
    let name = plumb_schema::name_of(&member.token);
    let namesake = known().find(|token| plumb_schema::name_of(token).eq_ignore_ascii_case(name));
    let likely = text::closest(&member.token, known()).or(namesake);
    Failure::new(message).suggesting(likely.unwrap_or_default(), likely)
}

impl Binding {
    /// The binding, and why its member is deprecated if it is.
    fn new<'a>(
        member: &Member,
        spec: &PackageSpec,
        package: &'a Arc<Package>,
    ) -> Result<Option<(Self, &'a str)>> {
        let mut types = Types { package, known: HashMap::new() };
        let (token, sketch, docs) = if member.is_function {
            let token = package.functions.resolve(&member.token).unwrap_or(&member.token);
            let Some(function) = package.functions.get(token)? else { return Ok(None) };
            let result = match &function.returns {
                Returns::Nothing => Type::Dynamic,
                Returns::Object(properties) => types.object(properties, 0)?,
                Returns::Single(ty) => types.convert(&ty.kind, 0)?,
            };
            (token, unknown(result), &function.docs)
        } else {
            let token = package.resources.resolve(&member.token).unwrap_or(&member.token);
            let Some(resource) = package.resource(token)? else { return Ok(None) };
            // A provider's outputs are its settings, whether or not its schema says so.
            let settings = resource.inputs.iter().filter(|_| token == package.provider_token());
            let outputs = (settings.chain(resource.outputs.iter()))
                .map(|property| Ok((&*property.name, unknown(types.convert(&property.ty.kind, 0)?))));
            (token, outputs.collect::<Result<Map>>()?.into(), &resource.docs)
        };
        let replacing =
            package.resource(token)?.map(|resource| package.replacing_paths(resource)).unwrap_or_default();
        let binding =
            Self { package: package.clone(), spec: spec.clone(), token: token.into(), sketch, replacing };
        Ok(Some((binding, &docs.deprecation)))
    }
}

pub fn unknown(ty: Type) -> Value {
    Value::Unknown((ty != Type::Dynamic).then(|| Arc::new(Expected { ty, ..Expected::default() })))
}

/// Turns a schema's types, which refer to each other by token, into the engine's.
struct Types<'a> {
    package: &'a Package,
    known: HashMap<&'a str, Type>,
}

impl<'a> Types<'a> {
    fn convert(&mut self, kind: &'a TypeKind, depth: usize) -> Result<Type> {
        Ok(match kind {
            TypeKind::Bool => Type::Bool,
            TypeKind::Integer | TypeKind::Number => Type::Number,
            TypeKind::String => Type::String,
            TypeKind::List(item) => Type::List(self.convert(&item.kind, depth + 1)?.into()),
            TypeKind::Map(item) => Type::Map(self.convert(&item.kind, depth + 1)?.into()),
            TypeKind::Named(token) if depth < DEEPEST_TYPE => self.named(token, depth + 1)?,
            _ => Type::Dynamic,
        })
    }

    fn named(&mut self, token: &'a str, depth: usize) -> Result<Type> {
        if let Some(known) = self.known.get(token) {
            return Ok(known.clone());
        }
        // Where a type holds itself, it holds anything.
        self.known.insert(token, Type::Dynamic);
        let ty = match self.package.types.get(token)?.map(|named| &named.shape) {
            Some(Shape::Object(properties)) if !properties.is_empty() => self.object(properties, depth)?,
            Some(Shape::Enum { base, .. } | Shape::Alias(base)) => self.convert(&base.kind, depth)?,
            _ => Type::Dynamic,
        };
        self.known.insert(token, ty.clone());
        Ok(ty)
    }

    fn object(&mut self, properties: &'a Properties, depth: usize) -> Result<Type> {
        let attributes = (properties.iter())
            .map(|property| Ok((Text::from(&*property.name), self.convert(&property.ty.kind, depth)?)))
            .collect::<Result<_>>()?;
        Ok(Type::Object(Arc::new(ObjectType { attributes, ..ObjectType::default() })))
    }
}
