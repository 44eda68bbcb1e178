//! Functions that make one list from others.

use itertools::Itertools;
use plumb_cty::{Marks, Refinements, Type, TypeExt, Value, convert, unify};

use super::{ANY, Call, Fault, NUMBER, Outcome, Table, identity, is_untyped_unknown, list_of, text_list};
use crate::limits;

pub(super) fn define(table: &mut Table) {
    let same_type = |arguments: &[Value]| Ok(arguments[0].ty().clone());
    table
        .add("compact", [list_of(Type::String)], Type::list(Type::String), |call| {
            Ok(text_list(
                call.items(0)
                    .iter()
                    .filter(|item| item.as_str().is_some_and(|text| !text.is_empty()))
                    .cloned(),
            ))
        })
        .needs_all_known();
    table
        .add("distinct", [list_of(Type::Dynamic)], Type::Dynamic, |call| {
            Ok(Value::sequence_like(
                call.values[0].ty(),
                call.items(0).iter().unique_by(|item| identity(item)).cloned(),
            ))
        })
        .typed_by(same_type)
        .needs_all_known();
    table.add("sort", [list_of(Type::String).or_unknown()], Type::list(Type::String), sort);
    table
        .add("chunklist", [list_of(Type::Dynamic).with_marks(), NUMBER], Type::Dynamic, chunks)
        .typed_by(|arguments| Ok(Type::list(arguments[0].ty().clone())));
    table
        .add("concat", [ANY.with_marks()], Type::Dynamic, concatenate)
        .variadic(ANY.with_marks())
        .typed_by(|arguments| Ok(common_list_type(arguments).unwrap_or_default()));
    table.add("flatten", [ANY.with_marks()], Type::Dynamic, |call| {
        call.sequence(0)?;
        let (mut items, mut marks) = (Vec::new(), Marks::NONE);
        let is_known = flatten(&call.values[0], &mut items, &mut marks);
        Ok(if is_known { Value::tuple(items) } else { Value::DYNAMIC }.marked(marks))
    });
    table
        .add("reverse", [ANY.with_marks()], Type::Dynamic, |call| {
            let reversed = call.sequence(0)?.iter().rev().cloned();
            Ok(Value::sequence_like(&list_type(call.values)?, reversed).marked(call.marks()))
        })
        .typed_by(list_type);
    table
        .add("slice", [ANY.with_marks(), NUMBER, NUMBER], Type::Dynamic, |call| {
            let part = call.ordered(0)?.get(call.count(1)?..call.count(2)?);
            let part = part.ok_or_else(|| {
                Fault::new("the start must not be past the end, nor the end past the length")
            })?;
            Ok(Value::sequence_like(call.values[0].ty(), part.iter().cloned()).marked(call.marks()))
        })
        .typed_by(list_type);
}

/// A list for a list or set. For a tuple it depends on the values.
fn list_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[0].ty() {
        Type::List(element) | Type::Set(element) => Ok(Type::List(element.clone())),
        Type::Tuple(_) => Ok(Type::Dynamic),
        ty => Err(Fault::wrong_type(0, "a list", ty)),
    }
}

fn sort(call: &Call) -> Outcome {
    if !call.is_wholly_known() {
        let (min_length, max_length) = call.values[0].length_range();
        let known = Refinements { not_null: true, min_length, max_length, ..Refinements::default() };
        return Ok(Value::refined(Type::list(Type::String), known));
    }
    if call.items(0).iter().any(Value::is_null) {
        return Err(Fault::argument(0, "a null cannot be sorted"));
    }
    Ok(text_list(call.items(0).iter().sorted_by_key(|item| item.as_str()).cloned()))
}

fn chunks(call: &Call) -> Outcome {
    let (ty, size) =
        (call.values[0].ty(), Some(call.count(1)?).filter(|size| *size > 0).unwrap_or(usize::MAX));
    let chunks = call.items(0).chunks(size).map(|chunk| Value::sequence_like(ty, chunk.iter().cloned()));
    Ok(Value::list(ty.clone(), chunks).marked(call.marks()))
}

fn common_list_type(arguments: &[Value]) -> Option<Type> {
    let types = || arguments.iter().map(Value::ty);
    types().all(|ty| matches!(ty, Type::List(_))).then(|| unify(types()))?
}

fn concatenate(call: &Call) -> Outcome {
    limits::collection(call.values.iter().map(Value::size).sum())?;
    let ty = common_list_type(call.values).unwrap_or_default();
    let mut items = Vec::new();
    for (index, list) in call.values.iter().enumerate() {
        call.ordered(index)?;
        items.extend(
            convert(list, &ty)
                .map_err(|mismatch| Fault::argument(index, mismatch.message))?
                .members()
                .cloned(),
        );
    }
    let is_uniform = items.iter().map(Value::ty).filter(|ty| !ty.is_dynamic()).all_equal();
    Ok(if is_uniform { Value::sequence_like(&ty, items) } else { Value::tuple(items) }.marked(call.marks()))
}

/// Gives whether the number of items is known.
fn flatten(value: &Value, items: &mut Vec<Value>, marks: &mut Marks) -> bool {
    if (value.is_null() || !value.ty().is_sequence()) && !is_untyped_unknown(value) {
        items.push(value.clone());
        return true;
    }
    *marks |= value.marks();
    let unknown_members = value.members().filter(|member| !flatten(member, items, marks)).count();
    unknown_members == 0 && value.is_known() && value.known_length().is_some()
}
