//! The sections of a YAML program.

use itertools::Itertools;
use plumb_core::{Result, failure};
use plumb_schema::TypeKind;

use super::{
    Declaration, Setting, indented, string,
    term::{Field, Form, Term},
};
use crate::names::lower_first;

/// Words that YAML may read as something other than text.
const SPECIAL_WORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

/// A value that either fits after its key, or takes lines of its own.
enum Node {
    Inline(String),
    Block(String),
}

pub fn write(declarations: &[Declaration], settings: &[Setting]) -> Result<String> {
    for Declaration { urn, inputs, .. } in declarations {
        if let Some(key) = inputs.iter().find_map(|(_, value)| key_like_a_call(value)) {
            return Err(failure!("`{}` has the key {key:?}, which YAML would run as a function", urn.name())
                .with_hint("declare the resource by hand"));
        }
    }
    let config = settings.iter().map(|setting| (&*setting.key, declared_setting(&setting.kind)));
    let config = (!settings.is_empty()).then(|| ("config", mapping(config)));
    let resources = mapping(declarations.iter().map(|one| (&*one.variable, resource(one))));
    let (Node::Inline(text) | Node::Block(text)) =
        mapping(config.into_iter().chain([("resources", resources)]));
    Ok(text + "\n")
}

/// YAML programs have no way to quote such a key.
fn key_like_a_call<'a>(value: &'a Term) -> Option<&'a str> {
    match &value.form {
        Form::List(items) => items.iter().find_map(key_like_a_call),
        Form::Map(entries) => entries.iter().find_map(|(key, value)| {
            if key.to_ascii_lowercase().starts_with("fn::") { Some(&**key) } else { key_like_a_call(value) }
        }),
        Form::Object(fields) => fields.iter().find_map(|(_, value)| key_like_a_call(value)),
        _ => None,
    }
}

fn declared_setting(kind: &TypeKind) -> Node {
    let ty = match kind {
        TypeKind::String | TypeKind::Named(_) => "string",
        TypeKind::Bool => "boolean",
        TypeKind::Integer => "integer",
        TypeKind::Number => "number",
        TypeKind::List(_) => "array",
        _ => "object",
    };
    mapping([("type", Node::Inline(ty.into())), ("secret", Node::Inline("true".into()))])
}

fn resource(Declaration { variable, urn, inputs, protect, links, .. }: &Declaration) -> Node {
    let options = links.iter().map(|(option, other)| (*option, reference(other)));
    let options = options.chain(protect.then(|| ("protect", Node::Inline("true".into())))).collect_vec();
    let entries = [
        Some(("type", Node::Inline(scalar(urn.ty())))),
        (urn.name() != variable).then(|| ("name", Node::Inline(scalar(&uninterpolated(urn.name()))))),
        (!inputs.is_empty()).then(|| ("properties", object(inputs))),
        (!options.is_empty()).then(|| ("options", mapping(options))),
    ];
    mapping(entries.into_iter().flatten())
}

fn object(fields: &[Field]) -> Node {
    mapping(fields.iter().map(|(property, value)| (&*property.name, term(value))))
}

fn term(value: &Term) -> Node {
    match &value.form {
        Form::Literal(value) => Node::Inline(value.to_string()),
        Form::Text(text) => Node::Inline(scalar(&uninterpolated(text))),
        Form::Setting(key) => reference(key),
        Form::Asset(class, argument) => mapping([(
            format!("fn::{}", lower_first(class)),
            Node::Inline(scalar(&uninterpolated(argument))),
        )]),
        Form::List(items) if items.is_empty() => Node::Inline("[]".into()),
        Form::List(items) => {
            let item = |item| {
                let (Node::Inline(text) | Node::Block(text)) = term(item);
                format!("- {}", text.replace('\n', "\n  "))
            };
            Node::Block(items.iter().map(item).join("\n"))
        }
        Form::Map(entries) => mapping(entries.iter().map(|(key, value)| (uninterpolated(key), term(value)))),
        Form::Object(fields) => object(fields),
    }
}

fn mapping(entries: impl IntoIterator<Item = (impl AsRef<str>, Node)>) -> Node {
    let mut entries = entries.into_iter().map(|(key, node)| match node {
        Node::Inline(text) => format!("{}: {text}", scalar(key.as_ref())),
        Node::Block(text) => format!("{}:\n{}", scalar(key.as_ref()), indented(&text, "  ")),
    });
    Some(entries.join("\n"))
        .filter(|text| !text.is_empty())
        .map_or_else(|| Node::Inline("{}".into()), Node::Block)
}

fn reference(name: &str) -> Node {
    Node::Inline(match name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
        true => format!("${{{name}}}"),
        false => string(&format!("${{[\"{}\"]}}", name.replace('"', "\\\""))),
    })
}

fn uninterpolated(text: &str) -> String {
    text.replace('$', "$$")
}

fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:".contains(c))
        && !text.ends_with(':')
        && !SPECIAL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain { text.to_owned() } else { string(text) }
}
