//! Terraform provider schemas. Declarations go by the names that a configuration writes.

use std::fmt::Write;

use itertools::Itertools;
use plumb_core::{Result, Type};
use plumb_cty::{Block, Nesting, ProviderSchemas, SchemaKind};
use plumb_tfstate::token::{self, Mode};

use super::{Parsed, digest};
use crate::{
    api::{Declaration, Flow, Kind, Link, Member, Parameter, Passing, Signature, Ty, dotted},
    code::Registration,
};

/// The name of the file that [`listing`] stands for.
pub(crate) const LISTING: &str = "schema";

pub(crate) fn read(package: &str, schemas: &dyn ProviderSchemas, functions: &[String]) -> Result<Parsed> {
    let mut reader = Reader::default();
    let provider = reader.top("provider", Kind::Resource, &schemas.configuration()?.block);
    provider.token = Some(format!("{}{package}", plumb_core::PROVIDER_TYPE_PREFIX));
    for (schema_kind, mode, prefix, kind) in [
        (SchemaKind::Resource, Mode::Managed, "", Kind::Resource),
        (SchemaKind::DataSource, Mode::Data, "data", Kind::DataSource),
        (SchemaKind::Ephemeral, Mode::Ephemeral, "ephemeral", Kind::Resource),
    ] {
        for name in schemas.type_names(schema_kind) {
            let Some(schema) = schemas.schema(schema_kind, &name)? else { continue };
            let registration = reader.top(&dotted(prefix, &name), kind, &schema.block);
            registration.token = Some(token::token(package, mode, &name).to_string());
            if mode == Mode::Managed {
                let setting = "its stored form, which the old release cannot read back,";
                registration.settings.insert(setting, format!("version {}", schema.version));
            }
        }
    }
    for name in functions {
        schemas
            .function(name)?
            .inspect(|function| reader.function(&format!("provider::{package}::{name}"), function));
    }
    Ok(reader.0)
}

#[derive(Default)]
struct Reader(Parsed);

impl Reader {
    fn top(&mut self, name: &str, kind: Kind, block: &Block) -> &mut Registration {
        self.0.module.exports.insert(name.to_owned(), Link::Local(name.to_owned()));
        self.block(name, kind, block, true);
        self.0.code.registration(name)
    }

    fn block(&mut self, name: &str, kind: Kind, block: &Block, is_configurable: bool) {
        let mut members = Vec::new();
        // Anything can be read, and any value may be null, so no output is more definite than another.
        let mut add = |member: Member, is_input: bool| {
            members.extend((is_input && is_configurable).then(|| member.clone().flowing(Flow::Input)));
            members.push(Member {
                required: false,
                definite: false,
                limit: None,
                ..member.flowing(Flow::Output)
            });
        };
        for (key, attribute) in &block.attributes {
            let (path, is_input) = (dotted(name, key), attribute.required || attribute.optional);
            let ty = match &attribute.nested {
                Some(nested) => {
                    self.nested(&path, nested.nesting, &nested.block, is_configurable && is_input)
                }
                None => self.ty(&path, &attribute.ty, is_configurable && is_input),
            };
            let member = Member {
                deprecation: attribute.deprecated.then(String::new),
                ..Member::new(&**key, ty, !attribute.required)
            };
            // The old SDK makes every `id` optional, but no configuration may set it.
            add(member, is_input && !(&**key == "id" && attribute.computed && kind == Kind::Resource));
            if attribute.sensitive {
                self.0.code.registration(name).secret_outputs.insert(key.to_string());
            }
        }
        for (key, nested) in &block.blocks {
            let ty = self.nested(&dotted(name, key), nested.nesting, &nested.block, is_configurable);
            let limit = Some(nested.max_items).filter(|most| *most > 0);
            let member = Member::new(&**key, ty, nested.min_items == 0);
            add(Member { limit, deprecation: nested.block.deprecated.then(String::new), ..member }, true);
        }
        let docs = digest((
            &block.description,
            block.attributes.values().map(|it| &it.description).filter(|it| !it.is_empty()).collect_vec(),
        ));
        let deprecation = (block.deprecated && kind != Kind::Block).then(String::new);
        let declaration = Declaration {
            kind,
            members,
            docs,
            deprecation,
            flow: Some(Flow::Both),
            ..Declaration::default()
        };
        self.0.module.declarations.insert(name.to_owned(), declaration);
    }

    fn nested(&mut self, path: &str, nesting: Nesting, block: &Block, is_configurable: bool) -> Ty {
        self.block(path, Kind::Block, block, is_configurable);
        let object = Ty::Named(path.to_owned());
        match nesting {
            Nesting::Single | Nesting::Group => object,
            Nesting::List => Ty::List(object.into()),
            Nesting::Set => Ty::Set(object.into()),
            Nesting::Map => Ty::Map(object.into()),
        }
    }

    /// An object's type is read as a block, since providers move between the two forms.
    fn ty(&mut self, path: &str, ty: &Type, is_configurable: bool) -> Ty {
        match ty {
            Type::Dynamic => Ty::Any,
            Type::Bool => Ty::Bool,
            Type::Number => Ty::Number,
            Type::String => Ty::String,
            Type::List(item) => Ty::List(self.ty(path, item, is_configurable).into()),
            Type::Set(item) => Ty::Set(self.ty(path, item, is_configurable).into()),
            Type::Map(item) => Ty::Map(self.ty(path, item, is_configurable).into()),
            Type::Tuple(items) => {
                let item = |(at, item)| self.ty(&format!("{path}.{at}"), item, is_configurable);
                Ty::Generic("tuple".to_owned(), items.iter().enumerate().map(item).collect())
            }
            Type::Object(object) => {
                let attributes = object
                    .attributes
                    .iter()
                    .map(|(key, ty)| (key.clone(), plumb_cty::Attribute::optional(ty.clone())));
                self.nested(
                    path,
                    Nesting::Single,
                    &Block { attributes: attributes.collect(), ..Block::default() },
                    is_configurable,
                )
            }
        }
    }

    fn function(&mut self, name: &str, function: &plumb_cty::Function) {
        let all = function
            .parameters
            .iter()
            .map(|it| (it, false))
            .chain(function.variadic.iter().map(|it| (it, true)));
        let parameter = |(it, optional): (&plumb_cty::Parameter, bool)| Parameter {
            name: it.name.to_string(),
            ty: self.ty(&dotted(name, &it.name), &it.ty, true),
            optional,
            passing: Passing::Position,
        };
        let parameters = all.map(parameter).collect();
        let returns = self.ty(&dotted(name, "return"), &function.returns, false);
        let ty = Some(Ty::Function(vec![Signature { parameters, returns }]));
        let declaration = Declaration {
            kind: Kind::Function,
            ty,
            docs: digest(&function.description),
            ..Declaration::default()
        };
        self.0.module.declarations.insert(name.to_owned(), declaration);
        self.0.module.exports.insert(name.to_owned(), Link::Local(name.to_owned()));
    }
}

/// The schema as text, one attribute to a line.
pub(crate) fn listing(parsed: &Parsed) -> String {
    let mut out = String::new();
    for (name, declaration) in &parsed.module.declarations {
        let registration = parsed.code.registrations.get(name);
        let details = registration
            .iter()
            .flat_map(|it| it.settings.values().cloned())
            .chain(declaration.ty.iter().map(Ty::to_string));
        let _ = writeln!(
            out,
            "{}",
            [format!("{} {name}", declaration.kind.noun())].into_iter().chain(details).join(", ")
        );
        for member in declaration.members.iter().unique_by(|member| &member.name) {
            let is_secret = registration.is_some_and(|it| it.secret_outputs.contains(&member.name));
            let marks = [
                (member.required, "required"),
                (member.flow == Some(Flow::Output), "read-only"),
                (member.limit == Some(1), "single"),
                (is_secret, "sensitive"),
                (member.deprecation.is_some(), "deprecated"),
            ];
            let marks =
                marks.iter().filter(|(is_set, _)| *is_set).map(|(_, mark)| format!(", {mark}")).join("");
            let _ = writeln!(out, "  {name}.{}: {}{marks}", member.name, member.ty);
        }
    }
    out
}
