//! Functions that change a value's type or marks.

use plumb_cty::{Marks, Type, TypeExt, Value, convert};

use super::{ANY, Fault, Table};

pub(super) fn define(table: &mut Table) {
    let conversions = [
        ("tobool", Type::Bool),
        ("tonumber", Type::Number),
        ("tostring", Type::String),
        ("tolist", Type::list(Type::Dynamic)),
        ("toset", Type::set(Type::Dynamic)),
        ("tomap", Type::map(Type::Dynamic)),
    ];
    let anything = || [ANY.or_null().or_unknown().with_marks()];
    for (name, ty) in conversions {
        table
            .add(name, anything(), ty.clone(), move |call| match convert(&call.values[0], &ty) {
                Ok(converted) if converted.is_known() && call.values[0].is_known() => Ok(converted),
                Ok(_) => Ok(Value::unknown(ty.clone()).marked(call.values[0].deep_marks())),
                Err(mismatch) => Err(Fault::argument(0, mismatch.message)),
            })
            .may_return_null();
    }
    let mut add = |name, run: fn(&Value) -> Value| {
        table.add(name, anything(), Type::Dynamic, move |call| Ok(run(&call.values[0]))).may_return_null();
    };
    add("sensitive", |value| value.clone().marked(Marks::SENSITIVE));
    add("nonsensitive", |value| value.clone().without_marks(Marks::SENSITIVE | Marks::CONCEALED));
    add("issensitive", |value| {
        if value.is_known() { value.is_sensitive().into() } else { Value::unknown_not_null(Type::Bool) }
    });
    add("ephemeralasnull", ephemeral_as_null);
}

fn ephemeral_as_null(value: &Value) -> Value {
    match value.marks().has(Marks::EPHEMERAL) {
        _ if !value.contains_ephemeral() => value.clone(),
        false => value.map_members(|_, member| ephemeral_as_null(member)),
        true if value.is_known() => {
            Value::null(value.ty().clone()).marked(value.marks().without(Marks::EPHEMERAL))
        }
        true => Value::unknown(value.ty().clone()).marked(value.marks().without(Marks::EPHEMERAL)),
    }
}
