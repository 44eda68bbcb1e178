//! TypeScript and Python, which differ only in spelling.

use std::collections::BTreeSet;

use itertools::Itertools;
use plumb_schema::{Package, TypeKind, name_of};

use super::{
    Declaration, Setting, block, lines, string,
    term::{Field, Form, Term},
};
use crate::{
    Language::{self, Python, TypeScript},
    layout::module_path,
    names::{identifier, literal, snake, upper_first},
    python::attribute,
};

const INDENT: &str = "    ";

pub fn write(language: Language, declarations: &[Declaration], settings: &[Setting]) -> String {
    let import = |package: &Package| match (language, language.import_name(package), alias(package, language))
    {
        (TypeScript, name, alias) => format!("import * as {alias} from {};", string(&name)),
        (Python, name, alias) => format!("import {name} as {alias}"),
    };
    let imports: BTreeSet<String> = declarations.iter().filter_map(|one| one.package).map(import).collect();
    let (sdk, config) = match language {
        TypeScript => ("import * as pulumi from \"@pulumi/pulumi\";", "const config = new pulumi.Config();"),
        Python => ("import pulumi", "config = pulumi.Config()"),
    };
    let config = (!settings.is_empty()).then(|| config.to_owned());
    let statements =
        declarations.iter().map(|one| if language == Python { python(one) } else { typescript(one) });
    format!("{sdk}\n{}\n{}\n", lines(imports), config.into_iter().chain(statements).join("\n\n"))
}

pub fn alias(package: &Package, language: Language) -> String {
    identifier(&package.name, language)
}

fn class(package: &Package, token: &str, language: Language) -> String {
    let name = identifier(&upper_first(name_of(token)), language);
    [alias(package, language)]
        .into_iter()
        .chain(module_path(package, language, token))
        .chain([name])
        .join(".")
}

fn typescript(Declaration { variable, urn, package, inputs, protect, links }: &Declaration) -> String {
    let opening = match package {
        Some(package) => format!("{}(", class(package, urn.ty(), TypeScript)),
        None => format!("pulumi.ComponentResource({}, ", string(urn.ty())),
    };
    let options = links.iter().map(|(option, other)| format!("{option}: {other}"));
    let options = options.chain(protect.then(|| "protect: true".into())).join(", ");
    let options = if options.is_empty() { options } else { format!(", {{ {options} }}") };
    format!(
        "const {variable} = new {opening}{}, {}{options});",
        string(urn.name()),
        object(inputs, TypeScript)
    )
}

fn python(Declaration { variable, urn, package, inputs, protect, links }: &Declaration) -> String {
    let (class, ty) = match package {
        Some(package) => (class(package, urn.ty(), Python), None),
        None => ("pulumi.ComponentResource".into(), Some(string(urn.ty()))),
    };
    let inputs =
        inputs.iter().map(|(property, value)| format!("{}={}", attribute(property), term(value, Python)));
    let options = links.iter().map(|(option, other)| format!("{option}={other}"));
    let options = options.chain(protect.then(|| "protect=True".into())).join(", ");
    let options = (!options.is_empty()).then(|| format!("opts=pulumi.ResourceOptions({options})"));
    let arguments = ty.into_iter().chain([string(urn.name())]).chain(inputs).chain(options);
    block(&format!("{variable} = {class}("), arguments, ")", INDENT)
}

fn object(fields: &[Field], language: Language) -> String {
    let field = |(property, value): &Field| {
        let key = match language {
            Python => string(&attribute(property)),
            TypeScript if property.name.chars().all(|c| c.is_ascii_alphabetic()) => property.name.clone(),
            TypeScript if identifier(&property.name, language) == property.name => property.name.clone(),
            TypeScript => string(&property.name),
        };
        format!("{key}: {}", term(value, language))
    };
    block("{", fields.iter().map(field), "}", INDENT)
}

fn term(Term { kind, form }: &Term, language: Language) -> String {
    match form {
        Form::Literal(value) => literal(value, language),
        Form::Text(text) => string(text),
        Form::Setting(key) => format!("config.{}({})", getter(kind, language), string(key)),
        Form::Asset(class, argument) if language == Python => format!("pulumi.{class}({})", string(argument)),
        Form::Asset(class, argument) => format!("new pulumi.asset.{class}({})", string(argument)),
        Form::List(items) => block("[", items.iter().map(|item| term(item, language)), "]", INDENT),
        Form::Map(entries) => {
            // Written plainly, that key would set the object's prototype.
            let key = |key: &str| match (key, language) {
                ("__proto__", TypeScript) => format!("[{}]", string(key)),
                _ => string(key),
            };
            let entries =
                entries.iter().map(|(name, value)| format!("{}: {}", key(name), term(value, language)));
            block("{", entries, "}", INDENT)
        }
        Form::Object(fields) => object(fields, language),
    }
}

fn getter(kind: &TypeKind, language: Language) -> String {
    let suffix = match (kind, language) {
        (TypeKind::String | TypeKind::Named(_), _) => "",
        (TypeKind::Bool, TypeScript) => "Boolean",
        (TypeKind::Bool, Python) => "Bool",
        (TypeKind::Integer | TypeKind::Number, TypeScript) => "Number",
        (TypeKind::Integer, Python) => "Int",
        (TypeKind::Number, Python) => "Float",
        (_, TypeScript) => "Object<any>",
        (_, Python) => "Object",
    };
    let name = format!("requireSecret{suffix}");
    if language == Python { snake(&name) } else { name }
}
