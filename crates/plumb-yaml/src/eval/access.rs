//! Following the path of a reference.

use plumb_core::{Failure, Reference, Segment, Text, Type, Value, failure, text};

use super::{Evaluator, Marks, describe};
use crate::{
    packages::unknown,
    syntax::{ExprKind, NodeId, NodeKind, Span},
};

impl Evaluator<'_, '_> {
    pub(super) fn reference(&mut self, id: NodeId, path: &[Segment], span: &Span) -> Value {
        let value = self.world.value(id);
        // A missing key is null, as settings and outputs may lack one. A map that is written out cannot.
        let is_written_out = match &self.world.checked.template.nodes[id].kind {
            NodeKind::Variable(expr) => matches!(expr.kind, ExprKind::Object(_)),
            kind => matches!(kind, NodeKind::Context),
        };
        match (&value, path) {
            (Value::Map(map), [Segment::Key(key), ..]) if is_written_out && !map.contains_key(key) => {
                self.no_such(key, "this map", map.keys(), span)
            }
            _ => self.access(value, path, span),
        }
    }

    pub fn access(&mut self, mut value: Value, path: &[Segment], span: &Span) -> Value {
        let mut marks = Marks::default();
        for segment in path {
            value = self.step(peel(&value, &mut marks), segment, span);
        }
        let value = peel(&value, &mut marks).clone();
        marks.put_on(value)
    }

    fn step(&mut self, value: &Value, segment: &Segment, span: &Span) -> Value {
        match (value, segment) {
            (Value::Map(map), Segment::Key(key)) => map.get(key).cloned().unwrap_or_default(),
            (Value::List(items) | Value::Set(items), Segment::Index(index)) => match items.get(*index) {
                Some(item) => item.clone(),
                None => self.fail(
                    span,
                    format!("there is no item {index} in a list of {}", text::count(items.len(), "item")),
                ),
            },
            (Value::Reference(resource), Segment::Key(key)) => self.output(resource, key, span),
            (Value::Unknown(None), _) => Value::UNKNOWN,
            (Value::Unknown(Some(expected)), _) => match (&expected.ty, segment) {
                (Type::Object(object), Segment::Key(key)) if self.world.is_rehearsal => {
                    match object.attributes.get(key) {
                        Some(ty) => unknown(ty.clone()),
                        None => self.no_such(key, "this object", object.attributes.keys(), span),
                    }
                }
                // A provider's own types need not have the names and shapes that its package gives them.
                _ if !self.world.is_rehearsal => Value::UNKNOWN,
                (Type::Map(item), Segment::Key(_)) | (Type::List(item), Segment::Index(_)) => {
                    unknown((**item).clone())
                }
                _ => self.cannot_step(value, segment, span),
            },
            _ => self.cannot_step(value, segment, span),
        }
    }

    fn output(&mut self, resource: &Reference, key: &Text, span: &Span) -> Value {
        match &**key {
            "id" if !resource.id.is_null() => return resource.id.clone(),
            "urn" => return resource.urn.as_str().into(),
            _ => {}
        }
        let Some(outputs) = self.world.resources.read().get(&resource.urn).cloned() else {
            self.wanted.push(resource.urn.clone());
            return Value::UNKNOWN;
        };
        match outputs.values.get(key) {
            Some(value) => value.clone(),
            None if outputs.partial => Value::UNKNOWN,
            None if self.world.is_rehearsal => {
                let built_in = ["id".into(), "urn".into()];
                self.no_such(
                    key,
                    &format!("`{}`", resource.urn.ty()),
                    outputs.values.keys().chain(&built_in),
                    span,
                )
            }
            None => Value::Null,
        }
    }

    fn no_such<'k>(
        &mut self,
        key: &str,
        owner: &str,
        known: impl Iterator<Item = &'k Text>,
        span: &Span,
    ) -> Value {
        self.problems.error_with(|| {
            (
                span.clone(),
                failure!("{owner} has no property `{key}`").suggesting(key, known.map(|name| &**name)),
            )
        });
        Value::UNKNOWN
    }

    fn cannot_step(&mut self, value: &Value, segment: &Segment, span: &Span) -> Value {
        let wanted = match segment {
            Segment::Key(key) => format!("property `{key}`"),
            _ => "items".to_owned(),
        };
        self.problems.failure(span, Failure::new(format!("{} has no {wanted}", describe(value))));
        Value::UNKNOWN
    }
}

/// The value under its outermost wrappers, which go to `marks`.
pub(super) fn peel<'v>(mut value: &'v Value, marks: &mut Marks) -> &'v Value {
    loop {
        value = match value {
            Value::Secret(inner) => {
                marks.secret = true;
                inner
            }
            Value::Output(output) => {
                marks.dependencies.extend_from_slice(&output.dependencies);
                &output.value
            }
            _ => return value,
        };
    }
}
