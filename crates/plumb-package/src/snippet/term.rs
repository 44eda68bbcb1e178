//! Stored inputs as typed terms, with each secret replaced by a setting.

use std::collections::HashSet;

use heck::ToLowerCamelCase;
use plumb_core::{
    ArchiveSource, AssetSource, Map, PropertyPath, Resource, Result, Segment, Text, Urn, Value, failure,
};
use plumb_schema::{Package, Properties, Property, Shape, TypeKind};

use crate::{Language, names::identifier};

pub struct Term<'a> {
    /// With no unions or aliases.
    pub kind: TypeKind,
    pub form: Form<'a>,
}

pub enum Form<'a> {
    /// Null, a boolean or a number.
    Literal(Value),
    Text(Text),
    /// The key of a secret setting.
    Setting(String),
    /// The class of an asset or an archive, and its argument.
    Asset(&'static str, Text),
    List(Vec<Term<'a>>),
    Map(Vec<(Text, Term<'a>)>),
    Object(Vec<Field<'a>>),
}

pub type Field<'a> = (&'a Property, Term<'a>);

/// A secret setting that stands for an input.
pub struct Setting {
    pub key: String,
    pub urn: Urn,
    pub path: PropertyPath,
    pub(super) kind: TypeKind,
}

#[derive(Default)]
pub struct Reader {
    pub settings: Vec<Setting>,
    keys: HashSet<String>,
}

#[derive(Clone)]
struct Place<'a> {
    package: &'a Package,
    urn: &'a Urn,
    path: PropertyPath,
    is_secret: bool,
}

impl Place<'_> {
    fn child(&self, segment: Segment) -> Self {
        Self { path: self.path.child(segment), ..self.clone() }
    }
}

impl Reader {
    /// The inputs that the schema lets a program give.
    pub fn inputs<'a>(&mut self, package: &'a Package, resource: &'a Resource) -> Result<Vec<Field<'a>>> {
        let class = package.resource(resource.ty())?;
        let class =
            class.ok_or_else(|| failure!("the schema of {} has no `{}`", package.spec, resource.ty()))?;
        let place = Place { package, urn: &resource.urn, path: PropertyPath::default(), is_secret: false };
        self.fields(&class.inputs, &resource.inputs, &place)
    }

    fn fields<'a>(&mut self, all: &'a Properties, values: &Map, outer: &Place<'a>) -> Result<Vec<Field<'a>>> {
        let given = values.iter().filter(|(_, value)| !value.reveal().is_null());
        let field = |(property, value): (&'a Property, &Value)| {
            let mut place = outer.child(Segment::Key(property.name.as_str().into()));
            place.is_secret |= property.secret;
            Ok((property, self.term(value, &property.ty.kind, place)?))
        };
        given.filter_map(|(name, value)| Some((all.named(name)?, value))).map(field).collect()
    }

    fn term<'a>(&mut self, value: &Value, kind: &TypeKind, mut place: Place<'a>) -> Result<Term<'a>> {
        place.is_secret |= value.is_secret();
        let (value, package) = (value.reveal(), place.package);
        let kind = narrowed(package, kind, value);
        let item = match &kind {
            TypeKind::List(item) | TypeKind::Map(item) => &item.kind,
            _ => &TypeKind::Any,
        };
        let form = match value {
            // The names in an object are the schema's, and each SDK spells them its own way.
            _ if place.is_secret && !holds_objects(package, &kind) => self.setting(place, &kind),
            Value::List(items) | Value::Set(items) => {
                let term = |(index, value)| self.term(value, item, place.child(Segment::Index(index)));
                Form::List(items.iter().enumerate().map(term).collect::<Result<_>>()?)
            }
            Value::Map(map) if let Some(all) = package.object_type(&kind) => {
                Form::Object(self.fields(all, map, &place)?)
            }
            Value::Map(map) => {
                let entry = |(key, value): (&Text, &Value)| {
                    Ok((key.clone(), self.term(value, item, place.child(Segment::Key(key.clone())))?))
                };
                // Pulumi's bridged providers keep a note of their own in every map.
                let entries = map.iter().filter(|(key, _)| &***key != "__defaults");
                Form::Map(entries.map(entry).collect::<Result<_>>()?)
            }
            Value::String(text) => Form::Text(text.clone()),
            Value::Null | Value::Bool(_) | Value::Number(_) => Form::Literal(value.clone()),
            _ => asset(value).ok_or_else(|| {
                failure!("`{}` of `{}` cannot be written as code", place.path, place.urn.name())
            })?,
        };
        Ok(Term { kind, form })
    }

    fn setting<'a>(&mut self, Place { urn, path, .. }: Place, kind: &TypeKind) -> Form<'a> {
        let key = identifier(&format!("{} {path}", urn.name()).to_lower_camel_case(), Language::TypeScript);
        let key = super::unused(key, &mut self.keys);
        self.settings.push(Setting { key: key.clone(), urn: urn.clone(), path, kind: kind.clone() });
        Form::Setting(key)
    }
}

fn asset<'a>(value: &Value) -> Option<Form<'a>> {
    let (class, argument) = match value {
        Value::Asset(asset) => match &asset.source {
            AssetSource::Text(text) => ("StringAsset", text),
            AssetSource::Path(path) => ("FileAsset", path),
            AssetSource::Uri(uri) => ("RemoteAsset", uri),
            AssetSource::Absent => return None,
        },
        Value::Archive(archive) => match &archive.source {
            ArchiveSource::Path(path) => ("FileArchive", path),
            ArchiveSource::Uri(uri) => ("RemoteArchive", uri),
            ArchiveSource::Assets(_) | ArchiveSource::Absent => return None,
        },
        _ => return None,
    };
    Some(Form::Asset(class, argument.clone()))
}

/// The one type, of those that `kind` allows, that the value has. `Any` if it has none of them.
fn narrowed(package: &Package, kind: &TypeKind, value: &Value) -> TypeKind {
    let fits = match (kind, value) {
        (TypeKind::Union(members), _) => {
            let mut narrowed = members.iter().map(|member| narrowed(package, &member.kind, value));
            return narrowed.find(|kind| *kind != TypeKind::Any).unwrap_or_default();
        }
        (TypeKind::Named(token), _) => {
            match package.types.get(token).ok().flatten().map(|named| &named.shape) {
                Some(Shape::Alias(base)) => return narrowed(package, &base.kind, value),
                Some(Shape::Enum { base, .. }) => narrowed(package, &base.kind, value) != TypeKind::Any,
                Some(Shape::Object(_)) => value.as_map().is_some(),
                None => false,
            }
        }
        (TypeKind::Bool, Value::Bool(_))
        | (TypeKind::Integer | TypeKind::Number, Value::Number(_))
        | (TypeKind::String, Value::String(_))
        | (TypeKind::List(_), Value::List(_) | Value::Set(_))
        | (TypeKind::Map(_), Value::Map(_)) => true,
        (TypeKind::Any, Value::String(_)) => return TypeKind::String,
        _ => false,
    };
    if fits { kind.clone() } else { TypeKind::Any }
}

fn holds_objects(package: &Package, kind: &TypeKind) -> bool {
    match kind {
        TypeKind::List(item) | TypeKind::Map(item) => holds_objects(package, &item.kind),
        _ => package.object_type(kind).is_some(),
    }
}
