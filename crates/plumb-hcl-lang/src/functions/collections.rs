//! Functions that measure, search or choose from a collection.

use std::collections::HashSet;

use itertools::Itertools;
use plumb_cty::{Bound, Refinements, Type, TypeExt, Value, convert, unify};
use unicode_segmentation::UnicodeSegmentation;

use super::{ANY, Call, Fault, NUMBER, Outcome, Table, identity, list_of};

pub(super) fn define(table: &mut Table) {
    table.add("length", [ANY.or_unknown().with_marks()], Type::Number, |call| {
        Ok(length(&call.values[0])?.marked(call.marks()))
    });
    table.add("alltrue", [list_of(Type::Bool)], Type::Bool, |call| {
        Ok(match call.items(0).iter().find(|item| item.as_bool() != Some(true)) {
            Some(item) if !item.is_known() => item.clone(),
            found => found.is_none().into(),
        })
    });
    table.add("anytrue", [list_of(Type::Bool)], Type::Bool, |call| {
        let found = call.items(0).iter().any(|item| item.as_bool() == Some(true));
        Ok(if found || call.is_wholly_known() { found.into() } else { Value::unknown(Type::Bool) })
    });
    table.add("contains", [ANY, ANY], Type::Bool, contains);
    table.add("index", [ANY, ANY], Type::Number, index);
    table
        .add("element", [ANY.with_marks(), NUMBER], Type::Dynamic, element)
        .typed_by(element_type)
        .may_return_null();
    table.add("one", [ANY], Type::Dynamic, one).typed_by(element_type).may_return_null();
    let choice = || ANY.or_null().or_unknown();
    table.add("coalesce", [choice()], Type::Dynamic, coalesce).variadic(choice());
    table.add("coalescelist", [choice()], Type::Dynamic, coalesce_list).variadic(choice());
    table
        .add("matchkeys", [(); 3].map(|()| list_of(Type::Dynamic)), Type::Dynamic, match_keys)
        .typed_by(|arguments| Ok(arguments[0].ty().clone()))
        .needs_all_known();
}

fn length(value: &Value) -> Outcome {
    let characters = |text: &str| text.graphemes(true).count();
    let (least, most) = match value.ty() {
        Type::Bool | Type::Number => {
            return Err(Fault::wrong_type(0, "a string or a collection", value.ty()));
        }
        Type::Dynamic => return Ok(Value::unknown(Type::Number)),
        Type::String => match value.as_str() {
            Some(text) => return Ok(characters(text).into()),
            None => {
                (value.refinements().and_then(|known| known.prefix.as_deref()).map_or(0, characters), None)
            }
        },
        _ => value.length_range(),
    };
    if most == Some(least) {
        return Ok(least.into());
    }
    let bound = |count: usize| Bound { number: (count as u64).into(), inclusive: true };
    let known = Refinements {
        not_null: true,
        lower: Some(bound(least)),
        upper: most.map(bound),
        ..Refinements::default()
    };
    Ok(Value::refined(Type::Number, known))
}

fn contains(call: &Call) -> Outcome {
    let mut answer = false.into();
    for item in call.sequence(0)? {
        match call.values[1].equals(item) {
            Some(true) => return Ok(true.into()),
            Some(false) => {}
            None => answer = Value::unknown(Type::Bool),
        }
    }
    Ok(answer)
}

fn index(call: &Call) -> Outcome {
    let mut answers = call.ordered(0)?.iter().map(|item| item.equals(&call.values[1]));
    match answers.find_position(|answer| *answer != Some(false)) {
        Some((position, Some(_))) => Ok(position.into()),
        Some((_, None)) => Ok(Value::unknown(Type::Number)),
        None => Err(Fault::new("the list has no such element")),
    }
}

fn element_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[0].ty() {
        ty if ty.is_sequence() => Ok(ty.element().cloned().unwrap_or_default()),
        ty => Err(Fault::wrong_type(0, "a list", ty)),
    }
}

fn element(call: &Call) -> Outcome {
    let items = call.ordered(0)?;
    let position = call.integer(1)?.checked_rem_euclid(items.len() as i64);
    let position = position.ok_or_else(|| Fault::argument(0, "the list is empty"))?;
    Ok(items[position as usize].clone().marked(call.marks()))
}

fn one(call: &Call) -> Outcome {
    match call.sequence(0)? {
        [] => Ok(Value::null(element_type(call.values)?)),
        [only] => Ok(only.clone()),
        _ if call.values[0].known_length().is_none() => Ok(Value::unknown(element_type(call.values)?)),
        _ => Err(Fault::argument(0, "there is more than one element")),
    }
}

fn coalesce(call: &Call) -> Outcome {
    let mixed = || Fault::new("the arguments must all have the same type");
    let ty = unify(call.values.iter().map(Value::ty)).ok_or_else(mixed)?;
    for value in call.values {
        let value = convert(value, &ty).map_err(|_| mixed())?;
        if !value.is_known() {
            return Ok(Value::unknown(ty));
        }
        let is_empty = ty == Type::String && value.as_str() == Some("");
        if !value.is_null() && !is_empty {
            return Ok(value);
        }
    }
    Err(Fault::new("every argument is null or an empty string"))
}

fn coalesce_list(call: &Call) -> Outcome {
    for (index, value) in call.values.iter().enumerate().take_while(|(_, value)| value.is_known()) {
        if !matches!(value.ty(), Type::List(_) | Type::Tuple(_)) {
            return Err(Fault::wrong_type(index, "a list", value.ty()));
        }
    }
    match call.values.iter().find(|value| !value.is_known() || value.members().next().is_some()) {
        Some(value) if value.is_known() => Ok(value.clone()),
        Some(_) => Ok(Value::DYNAMIC),
        None => Err(Fault::new("every list is null or empty")),
    }
}

fn match_keys(call: &Call) -> Outcome {
    let mixed = || Fault::new("the keys and the keys to search for must have the same type");
    let ty = unify(call.values[1..].iter().map(Value::ty)).ok_or_else(mixed)?;
    let identities =
        |list| Ok::<_, Fault>(convert(list, &ty).map_err(|_| mixed())?.members().map(identity).collect_vec());
    let (keys, wanted) =
        (identities(&call.values[1])?, HashSet::<String>::from_iter(identities(&call.values[2])?));
    if keys.len() != call.items(0).len() {
        return Err(Fault::new("there must be as many keys as values"));
    }
    let found = call.items(0).iter().zip(keys).filter(|(_, key)| wanted.contains(key));
    Ok(Value::sequence_like(call.values[0].ty(), found.map(|(value, _)| value.clone())))
}
