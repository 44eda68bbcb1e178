//! Checking values against a package's types, with the conversions that the language allows.

use plumb_core::{Config, Failure, Map, Number, PropertyPath, Segment, Type, Value, failure};
use plumb_project::has_leading_zero;
use plumb_schema::{Case, Package, Properties, Shape, TypeKind};

use super::{describe, kind_of};
use crate::{problems::Problems, syntax::Expr};

pub struct Conformer<'a> {
    pub package: &'a Package,
    /// What the values came from, to point at.
    pub expr: &'a Expr,
    /// Whether names are checked too. A live value may come from a resource that has more or fewer.
    pub is_rehearsal: bool,
    pub problems: &'a mut Problems,
    pub path: Vec<Segment>,
}

impl Conformer<'_> {
    /// `owner` is the token of the resource, function or type that has these properties.
    pub fn object(&mut self, given: &Map, properties: &Properties, owner: &str) -> Map {
        let mut conformed = Vec::with_capacity(given.len());
        for (key, value) in given.iter() {
            self.path.push(Segment::Key(key.clone()));
            let property = properties.named(key);
            match property {
                _ if !self.is_rehearsal => {}
                None => self.fault(true, |_| {
                    failure!("`{owner}` has no property `{key}`").suggesting(key, properties.names())
                }),
                Some(property) if !property.docs.deprecation.is_empty() => self.problems.warning_with(|| {
                    (
                        self.expr.span_at(&self.path, true),
                        format!("`{key}` is deprecated: {}", property.docs.deprecation),
                    )
                }),
                Some(_) => {}
            }
            conformed.push((
                key.clone(),
                property.map_or_else(|| value.clone(), |property| self.value(value, &property.ty.kind)),
            ));
            self.path.pop();
        }
        Map::from_iter(conformed)
    }

    pub fn require(&mut self, given: &Map, properties: &Properties, owner: &str) {
        if !self.is_rehearsal {
            return;
        }
        // A property whose name was mistyped has been reported already.
        let strays = || given.keys().filter(|key| properties.named(key).is_none()).map(|key| &**key);
        let missing = properties.iter().filter(|property| {
            property.must_be_given()
                && given.get(&property.name).is_none_or(Value::is_null)
                && plumb_core::text::closest(&property.name, strays()).is_none()
        });
        let missing: Vec<String> = missing.map(|property| format!("`{}`", property.name)).collect();
        if !missing.is_empty() {
            self.fault(true, |_| failure!("`{owner}` needs {}", missing.join(" and ")));
        }
    }

    fn value(&mut self, value: &Value, kind: &TypeKind) -> Value {
        match (value, kind) {
            (Value::Null | Value::Unknown(None), _) | (_, TypeKind::Any | TypeKind::Foreign(_)) => {
                value.clone()
            }
            (Value::Secret(inner), _) => self.value(inner, kind).into_secret(),
            (Value::Unknown(_), _) if !self.is_rehearsal => Value::UNKNOWN,
            (_, TypeKind::Named(token)) => self.named(value, token),
            (Value::List(items) | Value::Set(items), TypeKind::List(item)) => Value::list(
                items
                    .iter()
                    .enumerate()
                    .map(|(index, value)| self.member(Segment::Index(index), value, &item.kind)),
            ),
            (Value::Map(map), TypeKind::Map(item)) => Value::Map(
                map.iter()
                    .map(|(key, value)| {
                        (key.clone(), self.member(Segment::Key(key.clone()), value, &item.kind))
                    })
                    .collect(),
            ),
            (_, TypeKind::Union(members))
                if members.iter().any(|member| self.may_hold(&member.kind, value)) =>
            {
                value.clone()
            }
            (_, TypeKind::Union(members)) => (members.iter().find_map(|member| convert(value, &member.kind)))
                .unwrap_or_else(|| self.mismatch(value, "one of the types that it allows")),
            _ if self.may_hold(kind, value) => value.clone(),
            (Value::Number(_), TypeKind::String) if let Some(written) = self.padded_number() => {
                let hint = format!("write `\"{written}\"`");
                self.fault(false, |path| {
                    failure!("`{path}` is text, so it would lose the leading zero and read `{value}`")
                        .with_hint(hint)
                });
                Value::UNKNOWN
            }
            _ => convert(value, kind).unwrap_or_else(|| self.mismatch(value, wanted(kind))),
        }
    }

    /// The value's own text, if it is written in place as a number with a leading zero, such as `0644`.
    fn padded_number(&self) -> Option<String> {
        Some(self.problems.text_at(self.expr.span_at(&self.path, false)))
            .filter(|text| has_leading_zero(text))
            .map(str::to_owned)
    }

    fn member(&mut self, segment: Segment, value: &Value, kind: &TypeKind) -> Value {
        self.path.push(segment);
        let conformed = self.value(value, kind);
        self.path.pop();
        conformed
    }

    fn named(&mut self, value: &Value, token: &str) -> Value {
        let shape = self.package.types.get(token).map(|named| named.map(|named| &named.shape));
        match (shape, value) {
            (Err(failure), _) => {
                self.fault(false, |_| failure);
                Value::UNKNOWN
            }
            (Ok(None), _) => value.clone(),
            (Ok(Some(Shape::Alias(base))), _) => self.primitive(value, &base.kind),
            (Ok(Some(Shape::Enum { base, cases })), _) => {
                let value = self.primitive(value, &base.kind);
                self.check_case(&value, cases);
                value
            }
            (Ok(Some(Shape::Object(properties))), Value::Map(map)) if !properties.is_empty() => {
                self.require(map, properties, token);
                self.object(map, properties, token).into()
            }
            _ if matches!(kind_of(value), Type::Map(_)) => value.clone(),
            _ => self.mismatch(value, "a map"),
        }
    }

    /// An enum's base is never another named type, so one that claims to be is not followed.
    fn primitive(&mut self, value: &Value, kind: &TypeKind) -> Value {
        if matches!(kind, TypeKind::Named(_)) { value.clone() } else { self.value(value, kind) }
    }

    fn check_case(&mut self, value: &Value, cases: &[Case]) {
        if !self.is_rehearsal || value.is_unknown() || cases.iter().any(|case| case.value == *value) {
            return;
        }
        self.fault(false, |path| {
            let allowed: Vec<String> = cases.iter().map(|case| Config::reveal_text(&case.value)).collect();
            let message = format!("`{path}` must be one of: {}", allowed.join(", "));
            Failure::new(message).suggesting(&Config::reveal_text(value), allowed.iter().map(String::as_str))
        });
    }

    /// Whether the outermost part of the value fits as it is.
    fn may_hold(&self, kind: &TypeKind, value: &Value) -> bool {
        match (kind, value, kind_of(value)) {
            (TypeKind::Integer, Value::Number(number), _) => number.to_f64().fract() == 0.0,
            (TypeKind::Named(token), _, found) => {
                match self.package.types.get(token).ok().flatten().map(|named| &named.shape) {
                    Some(Shape::Object(_)) => matches!(found, Type::Map(_)),
                    Some(_) => matches!(found, Type::String | Type::Number | Type::Bool),
                    None => true,
                }
            }
            (TypeKind::Union(members), ..) => members.iter().any(|member| self.may_hold(&member.kind, value)),
            (TypeKind::Any | TypeKind::Foreign(_), ..)
            | (TypeKind::Asset, Value::Asset(_), _)
            | (TypeKind::Asset | TypeKind::Archive, Value::Archive(_), _)
            | (TypeKind::Resource(_), Value::Reference(_), _)
            | (TypeKind::Bool, _, Type::Bool)
            | (TypeKind::Integer | TypeKind::Number, _, Type::Number)
            | (TypeKind::String, _, Type::String)
            | (TypeKind::List(_), _, Type::List(_))
            | (TypeKind::Map(_), _, Type::Map(_)) => true,
            _ => false,
        }
    }

    fn mismatch(&mut self, value: &Value, wanted: &str) -> Value {
        self.fault(false, |path| failure!("`{path}` must be {wanted}, not {}", describe(value)));
        Value::UNKNOWN
    }

    fn fault(&mut self, at_key: bool, describe: impl FnOnce(PropertyPath) -> Failure) {
        self.problems.error_with(|| {
            (self.expr.span_at(&self.path, at_key), describe(PropertyPath(self.path.clone())))
        });
    }
}

/// The language has no conversions of its own, and settings are stored as text. So scalars turn into
/// each other where that loses nothing, and a resource stands for its ID, or else its URN.
fn convert(value: &Value, kind: &TypeKind) -> Option<Value> {
    match (value, kind) {
        (Value::Bool(_) | Value::Number(_), TypeKind::String) => Some(Config::reveal_text(value).into()),
        (Value::Unknown(_), TypeKind::String) if matches!(kind_of(value), Type::Bool | Type::Number) => {
            Some(Value::UNKNOWN)
        }
        (Value::Reference(resource), TypeKind::String) if resource.id.is_null() => {
            Some(resource.urn.as_str().into())
        }
        (Value::Reference(resource), TypeKind::String) => Some(resource.id.clone()),
        (Value::String(text), TypeKind::Bool) => text.parse::<bool>().ok().map(Value::from),
        (Value::String(text), TypeKind::Integer) => text.parse::<i64>().ok().map(Value::from),
        (Value::String(text), TypeKind::Number) => text.parse::<Number>().ok().map(Value::from),
        _ => None,
    }
}

fn wanted(kind: &TypeKind) -> &'static str {
    match kind {
        TypeKind::Bool => "`true` or `false`",
        TypeKind::Integer => "a whole number",
        TypeKind::Number => "a number",
        TypeKind::String => "text",
        TypeKind::Asset => "an asset or an archive",
        TypeKind::Archive => "an archive",
        TypeKind::List(_) => "a list",
        TypeKind::Resource(_) => "a resource",
        _ => "a map",
    }
}
