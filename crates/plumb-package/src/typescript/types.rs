//! Type expressions, and the declarations under `types/`.

use std::collections::HashSet;

use heck::ToUpperCamelCase;
use itertools::Itertools;
use plumb_core::{Config, Result, text::quoted};
use plumb_schema::{Case, Property, Shape, Type, TypeKind};
use rayon::prelude::*;

use super::{LANGUAGE, NOTICE, comment, declarations_header};
use crate::{
    folder::Files,
    layout::{Layout, TypeEntry, Use},
    names::{identifier, literal},
};

/// How a type is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// An input that may be an `Output`, at any level.
    Input,
    /// An input that is known.
    Plain,
    Output,
}

pub fn expression(layout: &Layout, ty: &Type, view: View) -> String {
    let bare = bare_expression(layout, ty, view);
    if view == View::Input && !ty.plain && bare != "any" { format!("pulumi.Input<{bare}>") } else { bare }
}

fn bare_expression(layout: &Layout, ty: &Type, view: View) -> String {
    match &ty.kind {
        TypeKind::Any | TypeKind::Foreign(_) => "any".into(),
        TypeKind::Bool => "boolean".into(),
        TypeKind::Integer | TypeKind::Number => "number".into(),
        TypeKind::String => "string".into(),
        TypeKind::Asset => "(pulumi.asset.Asset | pulumi.asset.Archive)".into(),
        TypeKind::Archive => "pulumi.asset.Archive".into(),
        TypeKind::List(item) => format!("{}[]", expression(layout, item, view)),
        TypeKind::Map(item) => format!("{{ [key: string]: {} }}", expression(layout, item, view)),
        TypeKind::Union(members) => {
            format!(
                "({})",
                members.iter().map(|member| bare_expression(layout, member, view)).unique().join(" | ")
            )
        }
        TypeKind::Resource(token) => layout
            .resource(token)
            .map_or_else(|| "any".into(), |class| qualified("sdk", &class.module, &class.name)),
        TypeKind::Named(token) => {
            match layout.type_entry(token).map(|entry| (entry, &entry.definition.shape)) {
                None => "any".into(),
                Some((_, Shape::Alias(base))) if matches!(base.kind, TypeKind::Named(_)) => "any".into(),
                Some((_, Shape::Alias(base))) => bare_expression(layout, base, view),
                Some((entry, Shape::Enum { .. })) => qualified("enums", &entry.module, &entry.name),
                Some((entry, Shape::Object(_))) => {
                    let root = if view == View::Output { "outputs" } else { "inputs" };
                    qualified(root, &entry.module, &object_name(layout, entry, view))
                }
            }
        }
    }
}

fn qualified(root: &str, module: &[String], name: &str) -> String {
    [root].into_iter().chain(module.iter().map(String::as_str)).chain([name]).join(".")
}

/// In a bridged package, only a type that also has a plain form is told apart by `Args`.
fn object_name(layout: &Layout, entry: &TypeEntry, view: View) -> String {
    let has_suffix = view == View::Input && (!layout.bridged_names || entry.is_used_as(Use::FunctionInput));
    format!("{}{}", entry.name, if has_suffix { "Args" } else { "" })
}

/// A property's name, in quotes if it needs them.
pub fn key(name: &str) -> String {
    let is_bare = !name.starts_with(|c: char| c.is_ascii_digit())
        && !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare { name.to_owned() } else { quoted(name) }
}

/// An interface to declare.
pub struct Interface<'a> {
    pub name: &'a str,
    pub view: View,
    pub is_present: fn(&Property) -> bool,
    pub indent: &'a str,
}

impl<'a> Interface<'a> {
    pub fn new(name: &'a str, view: View) -> Self {
        let is_present = if view == View::Output {
            |property: &Property| property.guaranteed
        } else {
            Property::must_be_given
        };
        Self { name, view, is_present, indent: "" }
    }

    pub fn write<'p>(
        &self,
        text: &mut String,
        layout: &Layout,
        properties: impl IntoIterator<Item = &'p Property>,
    ) {
        let (outer, inner) = (self.indent, format!("{}    ", self.indent));
        emit!(text, "{outer}export interface {} {{", self.name);
        for property in properties {
            comment(text, &property.docs, &inner);
            let (name, is_present) = (key(&property.name), (self.is_present)(property));
            let mut ty = bare_expression(layout, &property.ty, self.view);
            if !is_present && self.view != View::Output {
                ty.push_str(" | undefined");
            }
            if self.view == View::Input && !property.ty.plain {
                ty = format!("pulumi.Input<{ty}>");
            }
            emit!(text, "{inner}{name}{}: {ty};", if is_present { "" } else { "?" });
        }
        emit!(text, "{outer}}}");
    }
}

pub fn write(layout: &Layout, files: &Files) -> Result<()> {
    let names = ["input", "output", "enums"];
    let exports = |line: fn(&str) -> String| format!("{NOTICE}{}", names.map(line).concat());
    files.write("types/index.d.ts", &exports(|name| format!("export * as {name} from \"./{name}\";\n")))?;
    files.write("types/index.js", &exports(|name| format!("exports.{name} = require(\"./{name}\");\n")))?;
    files.write("types/input.js", NOTICE)?;
    files.write("types/output.js", NOTICE)?;
    files.write("types/enums.js", &enum_values(layout))?;
    files.write("types/enums.d.ts", &in_namespaces(layout, enum_declaration))?;
    files.write(
        "types/input.d.ts",
        &in_namespaces(layout, |text, entry| {
            object(text, layout, entry, View::Input, entry.is_input());
            object(text, layout, entry, View::Plain, entry.is_used_as(Use::FunctionInput));
        }),
    )?;
    let outputs =
        in_namespaces(layout, |text, entry| object(text, layout, entry, View::Output, entry.is_output()));
    files.write("types/output.d.ts", &outputs)
}

fn in_namespaces(layout: &Layout, declare: impl Fn(&mut String, &TypeEntry) + Sync) -> String {
    let mut text = declarations_header(1);
    for (path, module) in &layout.modules {
        let declared = module.types.par_iter().fold(String::new, |mut part, index| {
            declare(&mut part, &layout.types[*index]);
            part
        });
        match declared.collect::<String>() {
            body if body.is_empty() || path.is_empty() => text.push_str(&body),
            body => emit!(text, "export namespace {} {{\n{body}}}", path.join(".")),
        }
    }
    text
}

fn object(text: &mut String, layout: &Layout, entry: &TypeEntry, view: View, is_wanted: bool) {
    if let (Shape::Object(properties), true) = (&entry.definition.shape, is_wanted) {
        comment(text, &entry.definition.docs, "");
        Interface::new(&object_name(layout, entry, view), view).write(text, layout, properties.iter());
    }
}

fn enum_declaration(text: &mut String, entry: &TypeEntry) {
    let Shape::Enum { cases, .. } = &entry.definition.shape else { return };
    let name = &entry.name;
    comment(text, &entry.definition.docs, "");
    emit!(text, "export const {name}: {{");
    for (label, case) in labelled(cases) {
        comment(text, &case.docs, "    ");
        emit!(text, "    readonly {label}: {};", literal(&case.value, LANGUAGE));
    }
    emit!(text, "}};\nexport type {name} = (typeof {name})[keyof typeof {name}];");
}

fn enum_values(layout: &Layout) -> String {
    let mut text = NOTICE.to_owned();
    // A module comes before those inside it.
    for (path, module) in &layout.modules {
        let owner = ["exports"].into_iter().chain(path.iter().map(String::as_str)).join(".");
        if !path.is_empty() {
            emit!(text, "{owner} = {{}};");
        }
        for entry in module.types.iter().map(|index| &layout.types[*index]) {
            let Shape::Enum { cases, .. } = &entry.definition.shape else { continue };
            let mut values =
                labelled(cases).map(|(label, case)| format!("{label}: {}", literal(&case.value, LANGUAGE)));
            emit!(text, "{owner}.{} = {{ {} }};", entry.name, values.join(", "));
        }
    }
    text
}

fn labelled(cases: &[Case]) -> impl Iterator<Item = (String, &Case)> {
    let mut taken = HashSet::new();
    cases.iter().map(move |case| {
        let mut label = identifier(
            &case.name.clone().unwrap_or_else(|| Config::reveal_text(&case.value).to_upper_camel_case()),
            LANGUAGE,
        );
        while !taken.insert(label.clone()) {
            label.push('_');
        }
        (label, case)
    })
}
