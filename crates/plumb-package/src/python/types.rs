//! Annotations, and the classes of inputs, outputs and enums.

use std::collections::{BTreeMap, HashSet};

use heck::ToShoutySnakeCase;
use itertools::Itertools;
use plumb_core::{Config, Result, text::quoted};
use plumb_schema::{Case, Docs, Property, Shape, Type, TypeKind};
use rayon::prelude::*;

use super::{LANGUAGE, docstring, header};
use crate::{
    folder::Files,
    layout::{Layout, Module, TypeEntry, Use},
    names::{identifier, literal, quoted_list, snake},
};

/// A property with one of these names hides a method of the dictionary that holds it.
const DICTIONARY_METHODS: [&str; 11] =
    ["clear", "copy", "fromkeys", "get", "items", "keys", "pop", "popitem", "setdefault", "update", "values"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// An input that may be an `Output`, at any level.
    Input,
    /// An input that is known.
    Plain,
    Output,
}

pub fn attribute(property: &Property) -> String {
    let name = if property.keeps_case { identifier(&property.name, LANGUAGE) } else { snake(&property.name) };
    // Python would mangle two leading underscores inside a class.
    if name.starts_with("__") { format!("_{}", name.trim_start_matches('_')) } else { name }
}

pub fn annotation(layout: &Layout, ty: &Type, view: View, optional: bool) -> String {
    let mut text = bare_annotation(layout, ty, view);
    if text == "_typing.Any" {
        return text;
    }
    if view == View::Input && !ty.plain {
        text = format!("_pulumi.Input[{text}]");
    }
    if optional { format!("_typing.Optional[{text}]") } else { text }
}

fn bare_annotation(layout: &Layout, ty: &Type, view: View) -> String {
    match &ty.kind {
        TypeKind::Any | TypeKind::Foreign(_) => "_typing.Any".into(),
        TypeKind::Bool => "_builtins.bool".into(),
        TypeKind::Integer => "_builtins.int".into(),
        TypeKind::Number => "_builtins.float".into(),
        TypeKind::String => "_builtins.str".into(),
        TypeKind::Asset => "_typing.Union[_pulumi.Asset, _pulumi.Archive]".into(),
        TypeKind::Archive => "_pulumi.Archive".into(),
        TypeKind::List(item) => format!("_abc.Sequence[{}]", annotation(layout, item, view, false)),
        TypeKind::Map(item) => {
            format!("_abc.Mapping[_builtins.str, {}]", annotation(layout, item, view, false))
        }
        // The runtime cannot tell which member of a union an output is, and refuses a list or a map for one.
        TypeKind::Union(members)
            if view == View::Output && members.iter().any(|member| layout.text_form(member) == "json") =>
        {
            "_typing.Any".into()
        }
        TypeKind::Union(members) => {
            format!(
                "_typing.Union[{}]",
                members.iter().map(|member| bare_annotation(layout, member, view)).unique().join(", ")
            )
        }
        TypeKind::Resource(token) => layout
            .resource(token)
            .map_or_else(|| "_typing.Any".into(), |class| qualified(&class.module, &class.name)),
        TypeKind::Named(token) => {
            match layout.type_entry(token).map(|entry| (entry, &entry.definition.shape)) {
                None => "_typing.Any".into(),
                Some((_, Shape::Alias(base))) if matches!(base.kind, TypeKind::Named(_)) => {
                    "_typing.Any".into()
                }
                Some((_, Shape::Alias(base))) => bare_annotation(layout, base, view),
                Some((entry, Shape::Enum { .. })) => {
                    qualified(&entry.module, &format!("_inputs.{}", entry.name))
                }
                Some((entry, _)) if view == View::Output => {
                    qualified(&entry.module, &format!("outputs.{}", output_name(layout, entry)))
                }
                Some((entry, _)) => format!("_utilities.Either[{0}, {0}Dict]", input_class(entry)),
            }
        }
    }
}

/// Names are reached from the package's root, so that a file needs no other to be imported.
fn qualified(module: &[String], name: &str) -> String {
    ["_sdk"].into_iter().chain(module.iter().map(String::as_str)).chain([name]).join(".")
}

fn input_class(entry: &TypeEntry) -> String {
    qualified(&entry.module, &format!("_inputs.{}Args", entry.name))
}

pub fn output_name(layout: &Layout, entry: &TypeEntry) -> String {
    let is_result = layout.bridged_names && entry.is_used_as(Use::FunctionOutput);
    format!("{}{}", entry.name, if is_result { "Result" } else { "" })
}

/// The file that holds a type's classes.
pub fn file_of(layout: &Layout, entry: &TypeEntry) -> String {
    format!("_{}_types", entry.owner.map_or("other", |owner| &layout.members[owner].file))
}

/// The arguments of `_utilities.field` for an input.
pub fn input_facts(layout: &Layout, property: &Property, required: bool) -> String {
    let form = layout.text_form(&property.ty);
    let nested = layout.innermost_object(&property.ty).filter(|(entry, _)| entry.is_input());
    let facts = [
        Some(quoted(&property.name)),
        (!required).then(|| format!("default={}", literal(&property.default, LANGUAGE))),
        (!property.constant.is_null()).then(|| format!("constant={}", literal(&property.constant, LANGUAGE))),
        (!property.environment.is_empty())
            .then(|| format!("environment={}", quoted_list(&property.environment))),
        (form != "string").then(|| format!("form=\"{form}\"")),
        property.secret.then(|| "secret=True".into()),
        (!property.docs.deprecation.is_empty())
            .then(|| format!("deprecated={}", quoted(&property.docs.deprecation))),
        nested.map(|(entry, _)| format!("of=lambda: {}", input_class(entry))),
        nested.filter(|(_, maps)| *maps > 0).map(|(_, maps)| format!("maps={maps}")),
    ];
    facts.into_iter().flatten().join(", ")
}

/// A class to define.
pub struct Class<'a> {
    pub layout: &'a Layout<'a>,
    pub name: &'a str,
    pub docs: &'a Docs,
    pub properties: &'a [&'a Property],
    pub indent: &'a str,
}

impl Class<'_> {
    pub fn write_input(&self, text: &mut String) {
        self.write(text, "@_utilities.input_type", "", |property| {
            let required = property.must_be_given();
            let ty = annotation(self.layout, &property.ty, View::Input, !required);
            format!("{ty} = _utilities.field({})", input_facts(self.layout, property, required))
        });
    }

    /// What is known of an existing object: nothing is required, and no default is filled in.
    pub fn write_state(&self, text: &mut String) {
        self.write(text, "@_utilities.input_type", "", |property| {
            let secret = if property.secret { ", secret=True" } else { "" };
            let ty = annotation(self.layout, &property.ty, View::Input, true);
            format!("{ty} = _utilities.field({}, default=None{secret})", quoted(&property.name))
        });
    }

    fn write_dictionary(&self, text: &mut String) {
        self.write(text, "", "(_utilities.TypedDict, total=False)", |property| {
            let ty = annotation(self.layout, &property.ty, View::Input, !property.must_be_given());
            if property.must_be_given() { format!("_utilities.Required[{ty}]") } else { ty }
        });
    }

    /// `base` is `Record` or `Result`.
    pub fn write_output(&self, text: &mut String, base: &str) {
        self.write(text, "@_utilities.output_type", &format!("(_utilities.{base})"), |property| {
            let ty = annotation(self.layout, &property.ty, View::Output, !property.guaranteed);
            let hides = base == "Record" && DICTIONARY_METHODS.contains(&&*attribute(property));
            let excuse = if hides { "  # type: ignore[assignment, unused-ignore]" } else { "" };
            format!("{ty} = _utilities.field({}){excuse}", quoted(&property.name))
        });
    }

    fn write(&self, text: &mut String, decorator: &str, bases: &str, declare: impl Fn(&Property) -> String) {
        let (outer, inner) = (self.indent, format!("{}    ", self.indent));
        text.push('\n');
        if !decorator.is_empty() {
            emit!(text, "{outer}{decorator}");
        }
        emit!(text, "{outer}class {}{bases}:", self.name);
        docstring(text, self.docs, &inner);
        for property in self.properties {
            emit!(text, "{inner}{}: {}", attribute(property), declare(property));
            docstring(text, &property.docs, &inner);
        }
        if self.properties.is_empty() {
            emit!(text, "{inner}pass");
        }
    }
}

/// Of properties that would have one name in Python, only the first can be kept.
pub fn distinct<'p>(properties: impl IntoIterator<Item = &'p Property>) -> Vec<&'p Property> {
    properties.into_iter().unique_by(|property| attribute(property)).collect()
}

pub fn write(layout: &Layout, module: &Module, files: &Files) -> Result<()> {
    let mut groups: BTreeMap<String, Vec<&TypeEntry>> = BTreeMap::new();
    for entry in module.types.iter().map(|index| &layout.types[*index]) {
        groups.entry(file_of(layout, entry)).or_default().push(entry);
    }
    groups.par_iter().try_for_each(|(file, entries)| {
        let classes = entries.par_iter().fold(String::new, |mut text, entry| {
            write_classes(&mut text, layout, entry);
            text
        });
        files.write(&format!("{file}.py"), &(header(layout.package) + &classes.collect::<String>()))
    })
}

fn write_classes<'a>(text: &mut String, layout: &'a Layout<'a>, entry: &TypeEntry) {
    let properties = match &entry.definition.shape {
        Shape::Object(properties) => &distinct(properties.iter()),
        Shape::Enum { base, cases } => return write_enum(text, entry, layout.text_form(base), cases),
        Shape::Alias(_) => return,
    };
    let class = Class { layout, name: "", docs: &entry.definition.docs, properties, indent: "" };
    if entry.is_input() {
        Class { name: &format!("{}Args", entry.name), ..class }.write_input(text);
        Class { name: &format!("{}ArgsDict", entry.name), ..class }.write_dictionary(text);
    }
    if entry.is_output() {
        Class { name: &output_name(layout, entry), ..class }.write_output(text, "Record");
    }
}

fn write_enum(text: &mut String, entry: &TypeEntry, form: &str, cases: &[Case]) {
    let base = match form {
        "string" => "_builtins.str, ",
        "integer" => "_builtins.int, ",
        "number" => "_builtins.float, ",
        _ => "",
    };
    emit!(text, "\nclass {}({base}_enum.Enum):", entry.name);
    docstring(text, &entry.definition.docs, "    ");
    let mut taken = HashSet::new();
    for case in cases {
        let words =
            case.name.clone().unwrap_or_else(|| Config::reveal_text(&case.value)).to_shouty_snake_case();
        // An enum keeps names that start with an underscore for itself.
        let mut label = identifier(
            &if words.starts_with(char::is_alphabetic) { words } else { format!("VALUE_{words}") },
            LANGUAGE,
        );
        while !taken.insert(label.clone()) {
            label.push('_');
        }
        emit!(text, "    {label} = {}", literal(&case.value, LANGUAGE));
        docstring(text, &case.docs, "    ");
    }
}
