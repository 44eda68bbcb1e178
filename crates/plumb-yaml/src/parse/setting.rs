//! The sections `config` and `configuration`.

use plumb_core::{Failure, Text, Value};
use plumb_project::Cursor;

use super::{Fields, Parser};
use crate::syntax::{NodeId, NodeKind, Setting, SettingType, Span};

const FIELDS: [&str; 7] = ["type", "items", "name", "description", "default", "value", "secret"];

impl<'a> Parser<'a> {
    pub(super) fn setting(&mut self, name: &str, body: Cursor<'a>) -> NodeKind {
        let fields = match body.value {
            Value::Map(_) | Value::Null => self.fields(body, "a setting", &FIELDS),
            _ => Fields(vec![("default", body)]),
        };
        let default = fields.get("default").or(fields.get("value"));
        let stored_as = self.literal_text(&fields, "name");
        NodeKind::Setting(Box::new(Setting {
            key: self.full_key(stored_as.as_deref().unwrap_or(name)),
            ty: self.declared_type(&fields).or_else(|| implied_type(default?.value)),
            default: default.map(|default| self.expression(default)),
            secret: self.literal_bool(&fields, "secret"),
        }))
    }

    /// A program may refer to any setting of its stack without declaring it.
    pub(super) fn undeclared_setting(&mut self, name: &str, span: &Span) -> Option<NodeId> {
        let key = self.full_key(name);
        self.run.config.get(&key)?;
        let id = self.add_node(name.into(), span.clone());
        self.nodes[id].kind =
            NodeKind::Setting(Box::new(Setting { key, ty: None, default: None, secret: None }));
        self.names.insert(name.into(), id);
        Some(id)
    }

    fn full_key(&self, name: &str) -> Text {
        if name.contains(':') { name.into() } else { format!("{}:{name}", self.run.project).into() }
    }

    fn declared_type(&mut self, fields: &Fields<'a>) -> Option<SettingType> {
        let name = self.literal_text(fields, "type")?;
        match named_type(&name.to_lowercase(), plumb_core::MAX_DEPTH) {
            Some(SettingType::List(None)) => {
                let items = fields.get("items").map(|items| self.fields(items, "`items`", &FIELDS[..2]));
                Some(SettingType::List(items.and_then(|items| self.declared_type(&items)).map(Box::new)))
            }
            Some(ty) => Some(ty),
            None => {
                let hint = "the types are string, number, integer, boolean, object, array and List<TYPE>";
                let failure = Failure::new(format!("`{name}` is not a type")).with_hint(hint);
                self.problems.failure(&fields.get("type")?.range(), failure);
                None
            }
        }
    }
}

fn named_type(name: &str, levels_left: usize) -> Option<SettingType> {
    Some(match name.trim() {
        "string" => SettingType::String,
        "number" => SettingType::Number,
        "int" | "integer" => SettingType::Integer,
        "bool" | "boolean" => SettingType::Boolean,
        "object" => SettingType::Object,
        "array" => SettingType::List(None),
        list => {
            let item =
                named_type(list.strip_prefix("list<")?.strip_suffix('>')?, levels_left.checked_sub(1)?)?;
            SettingType::List(Some(Box::new(item)))
        }
    })
}

/// Stacks store numbers and booleans as text, so the default says what to turn them back into.
fn implied_type(default: &Value) -> Option<SettingType> {
    match default {
        Value::Bool(_) => Some(SettingType::Boolean),
        Value::Number(_) => Some(SettingType::Number),
        Value::List(_) => Some(SettingType::List(None)),
        _ => None,
    }
}
