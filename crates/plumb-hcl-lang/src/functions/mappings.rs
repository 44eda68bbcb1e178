//! Functions of maps and objects.

use std::collections::BTreeMap;

use itertools::Itertools;
use plumb_core::Text;
use plumb_cty::{Entries, Marks, Type, TypeExt, Value, convert};

use super::{ANY, Call, Fault, Outcome, Parameter, STRING, Table, list_of, text_list};

pub(super) fn define(table: &mut Table) {
    table.add("keys", [ANY.or_unknown().with_marks()], Type::Dynamic, |call| {
        Ok(keys(&call.values[0])?.marked(call.marks()))
    });
    table
        .add("values", [ANY.with_marks()], Type::Dynamic, |call| {
            Ok(Value::sequence_like(&values_type(call.values)?, call.values[0].members().cloned())
                .marked(call.marks()))
        })
        .typed_by(values_type);
    table
        .add("lookup", [ANY.with_marks(), STRING], Type::Dynamic, lookup)
        .variadic(ANY.or_null().or_unknown().with_marks())
        .typed_by(lookup_type)
        .may_return_null();
    table.add("merge", [], Type::Dynamic, merge).variadic(ANY.or_null().with_marks()).typed_by(merged_type);
    table
        .add("zipmap", [list_of(Type::String), ANY.with_marks()], Type::Dynamic, zip)
        .typed_by(|arguments| Ok(zipped_type(&arguments[1])));
    let lists = Type::map(Type::list(Type::String));
    table.add("transpose", [Parameter::of(lists.clone())], lists, transpose).needs_all_known();
}

fn not_a_map(index: usize, value: &Value) -> Fault {
    Fault::wrong_type(index, "a map or object", value.ty())
}

fn keys(mapping: &Value) -> Outcome {
    match (mapping.ty(), mapping.as_entries()) {
        (Type::Object(object), _) => Ok(Value::tuple(object.attributes.keys().cloned().map(Value::from))),
        (Type::Map(_), Some(entries)) => Ok(text_list(entries.keys().cloned())),
        (Type::Map(_), None) => Ok(Value::unknown(Type::list(Type::String))),
        (Type::Dynamic, _) => Ok(Value::DYNAMIC),
        _ => Err(not_a_map(0, mapping)),
    }
}

fn values_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[0].ty() {
        Type::Map(element) => Ok(Type::List(element.clone())),
        Type::Object(object) => Ok(Type::tuple(object.attributes.values().cloned())),
        _ => Err(not_a_map(0, &arguments[0])),
    }
}

fn lookup_type(arguments: &[Value]) -> Outcome<Type> {
    let ty = arguments[0].ty();
    if !ty.is_mapping() {
        return Err(not_a_map(0, &arguments[0]));
    }
    let of_key =
        || arguments[1].as_str().and_then(|key| ty.attribute(key).or(arguments.get(2).map(Value::ty)));
    Ok(ty.element().or_else(of_key).cloned().unwrap_or_default())
}

fn lookup(call: &Call) -> Outcome {
    if call.values.len() > 3 {
        return Err(Fault::new("it takes at most 3 arguments"));
    }
    let (mapping, ty) = (&call.values[0], lookup_type(call.values)?);
    let default = call
        .values
        .get(2)
        .map(|default| convert(default, mapping.ty().element().map_or(&Type::Dynamic, |_| &ty)));
    let default = default
        .transpose()
        .map_err(|_| Fault::argument(2, "the default must have the type of the map's elements"))?;
    let found = mapping.get(call.text(1)).cloned().or(default);
    Ok(found
        .ok_or_else(|| Fault::argument(1, "there is no such key").quoting(call.text(1)))?
        .marked(mapping.marks()))
}

fn merged_type(arguments: &[Value]) -> Outcome<Type> {
    let is_wrong = |value: &&Value| !value.ty().is_mapping() && !value.ty().is_dynamic();
    if let Some((index, value)) = arguments.iter().find_position(is_wrong) {
        return Err(not_a_map(index, value));
    }
    if let Ok(shared) = arguments.iter().map(Value::ty).all_equal_value() {
        return Ok(shared.clone());
    }
    if arguments.iter().all(Value::is_known) {
        return Ok(Type::Dynamic);
    }
    let mut attributes = BTreeMap::new();
    for value in arguments.iter().filter(|value| !value.is_null()) {
        match (value.ty(), value.as_entries()) {
            (Type::Object(object), _) => attributes.extend(object.attributes.clone()),
            (_, Some(entries)) => {
                attributes.extend(entries.iter().map(|(key, value)| (key.clone(), value.ty().clone())))
            }
            _ => return Ok(Type::Dynamic),
        }
    }
    Ok(Type::object(attributes))
}

fn merge(call: &Call) -> Outcome {
    let entries = call.values.iter().filter_map(Value::as_entries).flatten();
    let marks: Marks = call.values.iter().filter(|value| !value.is_null()).map(Value::marks).collect();
    let entries = entries.map(|(key, value)| (key.clone(), value.clone()));
    Ok(Value::mapping_like(&merged_type(call.values)?, entries).marked(marks))
}

fn zipped_type(values: &Value) -> Type {
    if let Type::List(element) = values.ty() { Type::Map(element.clone()) } else { Type::Dynamic }
}

fn zip(call: &Call) -> Outcome {
    let (keys, values, ty) = (call.items(0), call.ordered(1)?, zipped_type(&call.values[1]));
    if !call.values[0].is_wholly_known() {
        return Ok(Value::unknown(ty).marked(call.marks()));
    }
    if keys.len() != values.len() {
        return Err(Fault::new("there must be as many keys as values"));
    }
    let entries = keys.iter().zip(values).map(|(key, value)| Some((key.as_text()?.clone(), value.clone())));
    let entries: Entries =
        entries.collect::<Option<_>>().ok_or_else(|| Fault::argument(0, "a key is null"))?;
    Ok(Value::mapping_like(&ty, entries).marked(call.marks()))
}

fn transpose(call: &Call) -> Outcome {
    let null = || Fault::argument(0, "the map must hold no null");
    let mut lists: BTreeMap<Text, Vec<Value>> = BTreeMap::new();
    for (key, list) in call.values[0].pairs() {
        for item in list.as_items().ok_or_else(null)? {
            lists.entry(item.as_text().ok_or_else(null)?.clone()).or_default().push(key.clone());
        }
    }
    Ok(Value::map(Type::list(Type::String), lists.into_iter().map(|(key, list)| (key, text_list(list)))))
}
