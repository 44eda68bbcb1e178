use itertools::Itertools;
use plumb_core::Type;

use crate::{
    TypeExt, is_convertible,
    types::{parts, with_element},
};

/// The one type that all of `types` convert to, as for the results of a conditional.
pub fn unify<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    // Runs of one type are the usual case, and need no hashing.
    let mut types: Vec<&Type> = types.into_iter().dedup().collect();
    if types.len() > 2 {
        types = types.into_iter().unique().collect();
    }
    if let [only] = types[..] {
        return Some(only.clone());
    }
    let settled: Vec<&Type> = types.iter().copied().filter(|ty| !ty.is_dynamic()).collect();
    let first = *settled.first()?;
    if !first.is_primitive() && settled.iter().map(|ty| std::mem::discriminant(*ty)).all_equal() {
        return if settled.len() < types.len() { Some(Type::Dynamic) } else { unify_one_kind(first, &types) };
    }
    unify_as_collections(&types).or_else(|| {
        let mut candidates = types.iter().sorted_by_key(|ty| preference(ty));
        candidates.find(|candidate| all_convert(&types, candidate)).map(|ty| (*ty).clone()).filter(|_| {
            !(types.iter().any(|ty| matches!(ty, Type::Tuple(_)))
                && types.iter().any(|ty| matches!(ty, Type::Object(_))))
        })
    })
}

fn unify_one_kind(first: &Type, types: &[&Type]) -> Option<Type> {
    let same_shape = types.iter().all(|ty| match (first, ty) {
        (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
        (Type::Object(a), Type::Object(b)) => a.attributes.keys().eq(b.attributes.keys()),
        _ => false,
    });
    if !same_shape {
        return as_collection(first, types);
    }
    let rows: Vec<Vec<&Type>> = types.iter().map(|ty| parts(ty)).collect();
    let columns = (0..parts(first).len()).map(|column| unify(rows.iter().map(|row| row[column])));
    let columns: Vec<Type> = columns.collect::<Option<_>>()?;
    let unified = match first {
        Type::Object(object) => Type::object(object.attributes.keys().cloned().zip(columns)),
        _ => Type::tuple(columns),
    };
    if all_convert(types, &unified) { Some(unified) } else { as_collection(first, types) }
}

/// The collection that holds every part of `types`, which are all of the same kind as `first`.
fn as_collection(first: &Type, types: &[&Type]) -> Option<Type> {
    let element = unify(types.iter().flat_map(|ty| parts(ty)))?;
    let unified = if first.is_mapping() { Type::map(element) } else { with_element(first, element) };
    all_convert(types, &unified).then_some(unified)
}

/// Objects among maps are taken as maps, and tuples among lists as lists.
fn unify_as_collections(types: &[&Type]) -> Option<Type> {
    let (structures, others): (Vec<&Type>, Vec<&Type>) =
        types.iter().partition(|ty| matches!(ty, Type::Tuple(_) | Type::Object(_)));
    let first = *structures.first()?;
    let fits = |ty: &&Type| match ty {
        Type::Map(_) | Type::Object(_) => first.is_mapping(),
        Type::List(_) | Type::Tuple(_) => first.is_sequence(),
        _ => false,
    };
    if !types.iter().all(fits) {
        return None;
    }
    let collection = as_collection(first, &structures)?;
    unify(others.into_iter().chain([&collection]))
}

fn all_convert(types: &[&Type], target: &Type) -> bool {
    types.iter().all(|ty| is_convertible(ty, target))
}

/// Lower is tried first: the type that loses least.
fn preference(ty: &Type) -> (u8, u8) {
    let rank = match ty {
        Type::String => 0,
        Type::Bool | Type::Number | Type::List(_) | Type::Map(_) => 1,
        Type::Tuple(_) | Type::Object(_) => 2,
        Type::Set(_) => 3,
        Type::Dynamic => 4,
    };
    (rank, ty.element().map_or(0, |element| preference(element).0))
}
