//! Attributes, indices and splats.

use itertools::Itertools;
use plumb_core::{Place, Problem};
use plumb_cty::{Marks, Refinements, Type, TypeExt, Value};

use super::Evaluator;
use crate::{
    Expr,
    syntax::{Accessor, Splat},
};

impl Evaluator<'_> {
    pub(super) fn access(&mut self, base: &Expr, accessors: &[Accessor]) -> Value {
        let base = self.value(base);
        self.apply(base, accessors)
    }

    fn apply(&mut self, mut value: Value, accessors: &[Accessor]) -> Value {
        for accessor in accessors {
            value = match accessor {
                Accessor::Attribute(name, place) => self.attribute(&value, name, place),
                Accessor::Index(key) => {
                    let key_value = self.value(key);
                    self.index(&value, &key_value, &key.place)
                }
                Accessor::Splat(splat) => {
                    let marks = value.marks();
                    self.reticently(!marks.is_empty(), |this| this.remembered_splat(value, splat))
                        .marked(marks)
                }
            };
        }
        value
    }

    pub(super) fn attribute(&mut self, value: &Value, name: &str, place: &Place) -> Value {
        match value.ty() {
            _ if value.is_null() => self.fail(place, format!("cannot read `{name}`: the value is null")),
            Type::Dynamic => Value::DYNAMIC.marked(value.marks()),
            Type::Object(_) | Type::Map(_) => {
                member(value, name).unwrap_or_else(|| self.no_member(value, Some(name), place))
            }
            ty => {
                let problem =
                    Problem::error(format!("cannot read `{name}`: a {} has no attributes", ty.describe()));
                let hint = format!("pick one element, or take it from each with `[*].{name}`");
                self.report(if ty.is_sequence() { problem.with_hint(hint) } else { problem }, place)
            }
        }
    }

    /// `name` is given if it may be quoted.
    fn no_member(&mut self, mapping: &Value, name: Option<&str>, place: &Place) -> Value {
        let lack = if matches!(mapping.ty(), Type::Map(_)) {
            "the map has no key"
        } else {
            "the object has no attribute"
        };
        let Some(name) = name else {
            return self.fail(place, format!("{lack} of this name"));
        };
        let mut problem = Problem::error(format!("{lack} `{name}`"));
        if self.may_quote(mapping.marks()) {
            problem = match mapping.ty() {
                Type::Object(object) => problem.suggesting(name, object.attributes.keys().map(|key| &**key)),
                _ => problem
                    .suggesting(name, mapping.as_entries().into_iter().flatten().map(|(key, _)| &**key)),
            };
        }
        self.report(problem, place)
    }

    pub(super) fn index(&mut self, collection: &Value, key: &Value, place: &Place) -> Value {
        let unknown = || Value::unknown(collection.ty().element().cloned().unwrap_or_default());
        let found = match collection.ty() {
            _ if collection.is_null() => self.fail(place, "cannot index a null value"),
            _ if key.is_null() => self.fail(place, "the index is null"),
            Type::Dynamic => Value::DYNAMIC,
            _ if key.ty().is_dynamic() => Value::DYNAMIC,
            Type::List(_) | Type::Tuple(_) => match self.converted(key, &Type::Number, "the index", place) {
                index if index.is_known() => self.item(collection, &index, place),
                _ => unknown(),
            },
            Type::Map(_) | Type::Object(_) => {
                match self.converted(key, &Type::String, "the key", place).as_str() {
                    Some(name) => member(collection, name).unwrap_or_else(|| {
                        self.no_member(collection, self.may_quote(key.marks()).then_some(name), place)
                    }),
                    None => unknown(),
                }
            }
            Type::Set(_) => self.report(
                Problem::error("a set has no order, so it cannot be indexed")
                    .with_hint("use `tolist`, `one` or `for`"),
                place,
            ),
            ty => self.fail(place, format!("a {} cannot be indexed", ty.describe())),
        };
        // In OpenTofu the key's marks do not reach an object's attribute, and outputs rely on that.
        let is_attribute = matches!(collection.ty(), Type::Object(_));
        found.marked(collection.marks() | if is_attribute { Marks::NONE } else { key.marks() })
    }

    fn item(&mut self, sequence: &Value, index: &Value, place: &Place) -> Value {
        let Some(position) = index.as_i64().and_then(|index| usize::try_from(index).ok()) else {
            return self.fail(place, "the index must be a whole number, zero or more");
        };
        let found = match (sequence.as_items(), sequence.ty()) {
            (Some(items), _) => items.get(position).cloned(),
            (None, Type::Tuple(types)) => types.get(position).cloned().map(Value::unknown),
            (None, ty) => ty.element().cloned().map(Value::unknown),
        };
        found.unwrap_or_else(|| {
            if !self.may_quote(sequence.marks() | index.marks()) {
                return self.fail(place, "the index is out of range");
            }
            let length = plumb_core::text::count(sequence.length_range().0, "element");
            self.fail(place, format!("index {position} is out of range: the list has {length}"))
        })
    }

    /// Every instance of a resource evaluates `element(aws_subnet.all[*].id, count.index)` on the same
    /// list, which would be quadratic.
    fn remembered_splat(&mut self, source: Value, splat: &Splat) -> Value {
        let source = source.without_marks(Marks::ALL);
        let is_same = |earlier: &Value| {
            source.as_items().zip(earlier.as_items()).is_some_and(|(a, b)| std::ptr::eq(a, b))
        };
        if let Some((_, result)) = splat.latest.lock().as_ref().filter(|(earlier, _)| is_same(earlier)) {
            return result.clone();
        }
        let before = self.problems.len();
        let result = self.splat(source.clone(), &splat.each, &splat.place);
        if self.problems.len() == before
            && splat.each.iter().all(|step| matches!(step, Accessor::Attribute(..)))
        {
            *splat.latest.lock() = Some((source, result.clone()));
        }
        result
    }

    fn splat(&mut self, source: Value, each: &[Accessor], place: &Place) -> Value {
        match source.ty() {
            ty if source.is_null() && ty.is_sequence() => {
                self.fail(place, "cannot apply a splat to a null list or set")
            }
            _ if source.is_null() => Value::tuple([]),
            Type::Dynamic => Value::DYNAMIC,
            Type::List(element) | Type::Set(element) => self.splat_collection(&source, element, each, place),
            Type::Tuple(types) if !source.is_known() => {
                let types = types.iter().map(|ty| self.apply(Value::unknown(ty.clone()), each).ty().clone());
                Value::unknown_not_null(Type::tuple(types))
            }
            Type::Tuple(_) => self.apply_to_each(&source, each).map_or(Value::DYNAMIC, Value::tuple),
            // A single value is taken as a list of one, or of none if it proves to be null.
            _ => {
                let is_present = source.is_never_null();
                let only = self.apply_to_each(&Value::tuple([source]), each);
                only.filter(|_| is_present).map_or(Value::DYNAMIC, Value::tuple)
            }
        }
    }

    fn splat_collection(
        &mut self,
        source: &Value,
        element: &Type,
        each: &[Accessor],
        place: &Place,
    ) -> Value {
        if source.as_items().is_none_or(<[_]>::is_empty) {
            let ty = Type::list(self.apply(Value::unknown(element.clone()), each).ty().clone());
            let (min_length, max_length) = source.length_range();
            return Value::refined(
                ty,
                Refinements { not_null: true, min_length, max_length, ..Refinements::default() },
            );
        }
        match self.apply_to_each(source, each) {
            None => Value::DYNAMIC,
            Some(items) if items.iter().map(Value::ty).filter(|ty| !ty.is_dynamic()).all_equal() => {
                Value::list(Type::Dynamic, items)
            }
            Some(_) => self.fail(place, "the splat gives elements of different types; use `for`"),
        }
    }

    /// `None` after the first member that fails.
    fn apply_to_each(&mut self, source: &Value, each: &[Accessor]) -> Option<Vec<Value>> {
        let before = self.problems.len();
        let results = source.members().map(|member| {
            let result = self.apply(member.clone(), each);
            (self.problems.len() == before).then_some(result)
        });
        results.collect()
    }
}

/// A member of a map or object, known or not, with the marks of the whole.
fn member(mapping: &Value, name: &str) -> Option<Value> {
    let found = match mapping.as_entries() {
        Some(entries) => entries.get(name).cloned(),
        None => mapping.ty().element().or_else(|| mapping.ty().attribute(name)).cloned().map(Value::unknown),
    };
    Some(found?.marked(mapping.marks()))
}
