use std::collections::HashSet;

use itertools::Itertools;
use plumb_cty::{Type, TypeExt, Value, convert, unify};

use super::{ANY, Call, Fault, Outcome, Parameter, Table, identity};
use crate::limits;

pub(super) fn define(table: &mut Table) {
    let set = || Parameter::of(Type::set(Type::Dynamic));
    table
        .add("setunion", [set()], Type::Dynamic, |call| {
            let (ty, sets) = with_common_type(call)?;
            Ok(Value::sequence_like(&ty, sets.iter().flat_map(Value::members).cloned()))
        })
        .variadic(set())
        .typed_by(common_type);
    table
        .add("setintersection", [set()], Type::Dynamic, |call| filter_first(call, true))
        .variadic(set())
        .typed_by(common_type)
        .needs_all_known();
    table
        .add("setsubtract", [set(), set()], Type::Dynamic, |call| filter_first(call, false))
        .typed_by(common_type)
        .needs_all_known();
    table
        .add("setproduct", [ANY.with_marks(), ANY.with_marks()], Type::Dynamic, product)
        .variadic(ANY.with_marks())
        .typed_by(product_type);
}

fn common_type(sets: &[Value]) -> Outcome<Type> {
    let is_untyped_empty =
        |set: &Value| set.known_length() == Some(0) && set.ty().element() == Some(&Type::Dynamic);
    let types =
        sets.iter().filter(|set| !is_untyped_empty(set)).filter_map(|set| set.ty().element()).collect_vec();
    let element = if types.is_empty() { Some(Type::Dynamic) } else { unify(types) };
    element.map(Type::set).ok_or_else(|| Fault::new("the sets' elements must have a type in common"))
}

fn with_common_type(call: &Call) -> Outcome<(Type, Vec<Value>)> {
    let ty = common_type(call.values)?;
    let sets =
        call.values.iter().enumerate().map(|(index, set)| {
            convert(set, &ty).map_err(|mismatch| Fault::argument(index, mismatch.message))
        });
    Ok((ty.clone(), sets.collect::<Outcome<_>>()?))
}

/// The members of the first set that each other set has, or lacks.
fn filter_first(call: &Call, is_shared: bool) -> Outcome {
    let (ty, sets) = with_common_type(call)?;
    let others: Vec<HashSet<String>> =
        sets[1..].iter().map(|set| set.members().map(identity).collect()).collect();
    let kept = sets[0].members().filter(|member| {
        let identity = identity(member);
        others.iter().all(|other| other.contains(&identity) == is_shared)
    });
    Ok(Value::sequence_like(&ty, kept.cloned()))
}

fn factor_type(index: usize, factor: &Value) -> Outcome<Type> {
    match factor.ty() {
        Type::List(element) | Type::Set(element) => Ok((**element).clone()),
        Type::Tuple(types) if types.is_empty() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            unify(types.iter()).ok_or_else(|| Fault::argument(index, "all elements must have the same type"))
        }
        ty => Err(Fault::wrong_type(index, "a list or set", ty)),
    }
}

/// A list, unless any factor is a set.
fn product_type(factors: &[Value]) -> Outcome<Type> {
    let row = factors.iter().enumerate().map(|(index, factor)| factor_type(index, factor));
    let row = Type::Tuple(row.collect::<Outcome<_>>()?);
    Ok(if factors.iter().any(|factor| matches!(factor.ty(), Type::Set(_))) {
        Type::set(row)
    } else {
        Type::list(row)
    })
}

fn product(call: &Call) -> Outcome {
    let ty = product_type(call.values)?;
    let lengths: Option<Vec<usize>> = call.values.iter().map(Value::known_length).collect();
    match lengths.map(|lengths| lengths.into_iter().fold(1, usize::saturating_mul)) {
        None => return Ok(Value::unknown(ty).marked(call.marks())),
        Some(rows) => limits::parts(rows.saturating_mul(call.values.len() + 1))?,
    }
    let factors = call.values.iter().enumerate().map(|(index, factor)| {
        let ty = factor_type(index, factor)?;
        let members = factor.members().map(|member| convert(member, &ty));
        members.collect::<Result<Vec<_>, _>>().map_err(|mismatch| Fault::argument(index, mismatch.message))
    });
    let rows = factors.collect::<Outcome<Vec<_>>>()?.into_iter().multi_cartesian_product().map(Value::tuple);
    Ok(Value::sequence_like(&ty, rows).marked(call.marks()))
}
