//! The tables that `utilities.js` works from.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use plumb_core::text::quoted;
use plumb_schema::{Property, Shape};

use super::{LANGUAGE, NOTICE};
use crate::{
    layout::Layout,
    names::{identifier, literal, quoted_list},
};

pub struct Tables<'a> {
    pub layout: &'a Layout<'a>,
    /// The input types that have a default, or hold a type that does.
    with_defaults: BTreeSet<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    /// A provider takes all its inputs as text.
    ProviderInput,
    Nested,
    Setting,
}

impl<'a> Tables<'a> {
    pub fn new(layout: &'a Layout<'a>) -> Self {
        let (mut pending, mut holders) = (Vec::new(), HashMap::<&str, Vec<&str>>::new());
        for entry in layout.types.iter().filter(|entry| entry.is_input()) {
            let Shape::Object(properties) = &entry.definition.shape else { continue };
            pending.extend(properties.iter().any(Property::has_default).then_some(entry.token));
            for (inner, _) in properties.iter().filter_map(|property| layout.innermost_object(&property.ty)) {
                holders.entry(inner.token).or_default().push(entry.token);
            }
        }
        let mut with_defaults = BTreeSet::new();
        while let Some(token) = pending.pop() {
            if with_defaults.insert(token) {
                pending.extend(holders.remove(token).unwrap_or_default());
            }
        }
        Self { layout, with_defaults }
    }

    pub fn nested_defaults(&self) -> String {
        let mut text = format!("{NOTICE}module.exports = {{\n");
        for entry in self.with_defaults.iter().filter_map(|token| self.layout.type_entry(token)) {
            let Shape::Object(properties) = &entry.definition.shape else { continue };
            let relevant = properties
                .iter()
                .filter(|property| property.has_default() || self.nested(property).is_some());
            emit!(text, "    {}: {},", quoted(entry.token), self.fields(relevant, Role::Nested));
        }
        text + "};\n"
    }

    pub fn fields<'p>(&self, properties: impl IntoIterator<Item = &'p Property>, role: Role) -> String {
        format!("[{}\n    ]", properties.into_iter().map(|property| self.field(property, role)).join(""))
    }

    fn nested(&self, property: &Property) -> Option<(&str, usize)> {
        let (entry, maps) = self.layout.innermost_object(&property.ty)?;
        self.with_defaults.contains(entry.token).then_some((entry.token, maps))
    }

    fn field(&self, property: &Property, role: Role) -> String {
        let form = self.layout.text_form(&property.ty);
        let value = |key, value: &plumb_core::Value| {
            (!value.is_null()).then(|| format!("{key}: {}", literal(value, LANGUAGE)))
        };
        let reads_text = role == Role::Setting || !property.environment.is_empty();
        let parts = [
            Some(format!("name: {}", quoted(&property.name))),
            (role == Role::Setting)
                .then(|| format!("identifier: \"{}\"", identifier(&property.name, LANGUAGE))),
            property.must_be_given().then(|| "required: true".into()),
            property.secret.then(|| "secret: true".into()),
            (role == Role::ProviderInput && form != "string").then(|| "json: true".into()),
            value("constant", &property.constant),
            value("default", &property.default),
            (!property.environment.is_empty())
                .then(|| format!("environment: {}", quoted_list(&property.environment))),
            reads_text.then(|| format!("form: \"{form}\"")),
            self.nested(property).map(|(token, maps)| format!("type: {}, maps: {maps}", quoted(token))),
        ];
        format!("\n        {{ {} }},", parts.into_iter().flatten().join(", "))
    }
}
