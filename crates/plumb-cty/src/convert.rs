use itertools::Itertools;
use plumb_core::{Number, ObjectType, Refinements, Text, Type};

use crate::{
    Data, Entries, Mismatch, Step, TypeExt, Value,
    types::{parts, with_element},
    unify,
    value::step_into,
};

/// Converts a value to a type, as the language does for an argument or a variable. Marks stay.
pub fn convert(value: &Value, to: &Type) -> Result<Value, Mismatch> {
    if needs_no_change(value.ty(), to) {
        return Ok(value.clone());
    }
    let converted = check(value.ty(), to).and_then(|()| convert_checked(value, to));
    // A type holds the keys of an object, so a mark at any depth may cover part of the path.
    converted.map_err(|mut mismatch| {
        let steps = &mut mismatch.path.0;
        let marked = |depth: &usize| value.at(&steps[..*depth]).is_some_and(|part| !part.marks().is_empty());
        steps.truncate((0..steps.len()).find(marked).unwrap_or(steps.len()));
        mismatch
    })
}

fn needs_no_change(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::List(from), Type::List(to))
        | (Type::Set(from), Type::Set(to))
        | (Type::Map(from), Type::Map(to)) => needs_no_change(from, to),
        _ => to.is_dynamic() || from == to,
    }
}

/// Whether some value of one type converts to another.
pub fn is_convertible(from: &Type, to: &Type) -> bool {
    check(from, to).is_ok()
}

fn check(from: &Type, to: &Type) -> Result<(), Mismatch> {
    match (from, to) {
        (Type::Dynamic, _) | (_, Type::Dynamic) => Ok(()),
        _ if from == to => Ok(()),
        (Type::Bool | Type::Number, Type::String) | (Type::String, Type::Bool | Type::Number) => Ok(()),
        (Type::List(from) | Type::Set(from), Type::List(to) | Type::Set(to))
        | (Type::Map(from), Type::Map(to)) => {
            check(from, to).map_err(|inner| Mismatch::new(format!("for each element, {inner}")))
        }
        (Type::Tuple(elements), Type::List(_) | Type::Set(_)) => {
            let element = element_target(from, to)?;
            let mut elements = elements.iter().enumerate();
            elements.try_for_each(|(index, ty)| check(ty, &element).map_err(|e| e.under(Step::Index(index))))
        }
        (Type::Object(object), Type::Map(_)) => {
            let element = element_target(from, to)?;
            let mut attributes = object.attributes.iter();
            attributes
                .try_for_each(|(key, ty)| check(ty, &element).map_err(|e| e.under(Step::Key(key.clone()))))
        }
        (Type::Tuple(from), Type::Tuple(to)) if from.len() == to.len() => {
            let mut pairs = from.iter().zip(to.iter()).enumerate();
            pairs.try_for_each(|(index, (from, to))| check(from, to).map_err(|e| e.under(Step::Index(index))))
        }
        (Type::Tuple(from), Type::Tuple(to)) => {
            Err(Mismatch::new(format!("a tuple of length {} is required, not {}", to.len(), from.len())))
        }
        (Type::Object(from), Type::Object(to)) => {
            require_attributes(to, |name| from.attributes.contains_key(name))?;
            to.attributes.iter().try_for_each(|(name, to)| {
                let fits = from.attributes.get(name).map_or(Ok(()), |from| check(from, to));
                fits.map_err(|e| e.under(Step::Attribute(name.clone())))
            })
        }
        (Type::Map(element), Type::Object(to)) => {
            let mut required = to.attributes.iter().filter(|(name, _)| !to.optional.contains(*name));
            required
                .try_for_each(|(name, to)| check(element, to).map_err(|e| e.under(Step::Key(name.clone()))))
        }
        _ => Err(Mismatch::new(format!("{} is required, not {}", with_article(to), with_article(from)))),
    }
}

pub(crate) fn with_article(ty: &Type) -> String {
    format!("{} {}", if matches!(ty, Type::Object(_)) { "an" } else { "a" }, ty.describe())
}

fn require_attributes(wanted: &ObjectType, present: impl Fn(&Text) -> bool) -> Result<(), Mismatch> {
    let missing = wanted.attributes.keys().filter(|name| !wanted.optional.contains(*name) && !present(name));
    match &missing.map(|name| format!("`{name}`")).collect_vec()[..] {
        [] => Ok(()),
        [name] => Err(Mismatch::new(format!("the attribute {name} is required"))),
        names => Err(Mismatch::new(format!("the attributes {} are required", names.join(", ")))),
    }
}

/// What each member of `from` becomes in the collection `to`.
fn element_target(from: &Type, to: &Type) -> Result<Type, Mismatch> {
    let members = parts(from);
    match to.element() {
        Some(Type::Dynamic) if !members.is_empty() => {
            let is_open = |ty: &Type| ty.is_dynamic() && members.iter().any(|member| !member.is_dynamic());
            let unified = unify(members.iter().copied()).filter(|ty| from.is_mapping() || !is_open(ty));
            unified.ok_or_else(mixed_elements)
        }
        element => Ok(element.cloned().unwrap_or_default()),
    }
}

fn mixed_elements() -> Mismatch {
    Mismatch::new("all elements must have the same type")
}

/// The types are known to fit, so that each level is checked once.
fn convert_checked(value: &Value, to: &Type) -> Result<Value, Mismatch> {
    if needs_no_change(value.ty(), to) {
        return Ok(value.clone());
    }
    let converted = match (value.data(), to) {
        (Data::Null, _) => Value::null(settle(value.ty(), to)),
        (Data::Unknown(_), _) => convert_unknown(value, to),
        (Data::Bool(value), Type::String) => value.to_string().into(),
        (Data::Number(number), Type::String) => number_text(number).into(),
        (Data::String(text), Type::Number) => parse_number(text)?.into(),
        (Data::String(text), Type::Bool) => parse_bool(text)?.into(),
        (Data::Items(_), Type::List(_)) if value.known_length().is_none() => {
            Value::unknown(settle(value.ty(), to))
        }
        (Data::Items(items), Type::Tuple(types)) => {
            let pairs = items.iter().zip(types.iter()).enumerate();
            let items = pairs.map(|(index, (item, ty))| {
                convert_checked(item, ty).map_err(|e| e.under(Step::Index(index)))
            });
            Value::tuple(items.collect::<Result<Vec<_>, _>>()?)
        }
        (Data::Entries(entries), Type::Object(object)) => to_object(value.ty(), entries, object, to)?,
        (Data::Items(_) | Data::Entries(_), Type::List(_) | Type::Set(_) | Type::Map(_)) => {
            to_collection(value, to)?
        }
        _ => return Err(Mismatch::new(format!("{} is required", with_article(to)))),
    };
    Ok(converted.marked(value.marks()))
}

/// The string that a number converts to.
pub fn number_text(number: &Number) -> String {
    match number.as_float() {
        Some(f64::INFINITY) => "+Inf".to_owned(),
        Some(f64::NEG_INFINITY) => "-Inf".to_owned(),
        _ => number.to_string(),
    }
}

pub(crate) fn parse_number(text: &str) -> Result<Number, Mismatch> {
    match text {
        "Inf" | "inf" | "+Inf" | "+inf" => Ok(f64::INFINITY.into()),
        "-Inf" | "-inf" => Ok(f64::NEG_INFINITY.into()),
        _ => parse_decimal(text)
            .ok_or_else(|| Mismatch::new("a number is required, and this string is not one")),
    }
}

/// Reads digits with an optional sign, point and exponent.
pub fn parse_decimal(text: &str) -> Option<Number> {
    // The grammar is that of a float, which is stricter than that of the decimal type.
    text.parse::<f64>().ok().and_then(|_| text.parse().ok())
}

fn parse_bool(text: &str) -> Result<bool, Mismatch> {
    match text {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => {
            Err(Mismatch::new("a bool is required: the string must be \"true\" or \"false\", in lower case"))
        }
    }
}

fn to_object(from: &Type, entries: &Entries, object: &ObjectType, to: &Type) -> Result<Value, Mismatch> {
    require_attributes(object, |name| entries.contains_key(name))?;
    let attributes = object.attributes.iter().map(|(name, ty)| {
        let converted = match entries.get(name) {
            None => Ok(Value::null(ty.without_optional())),
            // Whether a map has an optional attribute is not in its type, so this is not yet checked.
            Some(value) if matches!(from, Type::Map(_)) => convert(value, ty),
            Some(value) => convert_checked(value, ty),
        };
        Ok((name.clone(), converted.map_err(|e| e.under(step_into(from, name)))?))
    });
    Ok(Value::object_like(to, attributes.collect::<Result<Vec<_>, Mismatch>>()?))
}

fn to_collection(value: &Value, to: &Type) -> Result<Value, Mismatch> {
    let mut element = element_target(value.ty(), to)?;
    let keys = value.as_entries().map(|entries| entries.keys().cloned().collect_vec());
    let step = |index: usize| keys.as_ref().map_or(Step::Index(index), |keys| Step::Key(keys[index].clone()));
    let converted = value.members().enumerate().map(|(index, member)| {
        convert_checked(member, &element).map_err(|mismatch| mismatch.under(step(index)))
    });
    let mut members: Vec<Value> = converted.collect::<Result<_, _>>()?;
    if !members.iter().map(Value::ty).all_equal() {
        element = unify(members.iter().map(Value::ty)).ok_or_else(mixed_elements)?;
        members = members.iter().map(|member| convert(member, &element)).collect::<Result<_, _>>()?;
        if !members.iter().map(Value::ty).filter(|ty| !ty.is_dynamic()).all_equal() {
            return Err(mixed_elements());
        }
    }
    let ty = with_element(to, if members.is_empty() { element.without_optional() } else { Type::Dynamic });
    Ok(match keys {
        Some(keys) => Value::mapping_like(&ty, keys.into_iter().zip(members)),
        None => Value::sequence_like(&ty, members),
    })
}

fn convert_unknown(value: &Value, to: &Type) -> Value {
    let mut known = Refinements { not_null: value.is_never_null(), ..Refinements::default() };
    if to.element().is_some() {
        (known.min_length, known.max_length) = value.length_range();
        if matches!(to, Type::Set(_)) {
            known.min_length = known.min_length.min(1);
        }
    }
    Value::refined(settle(value.ty(), to), known)
}

/// The type `to`, with its dynamic parts filled in from `from`.
fn settle(from: &Type, to: &Type) -> Type {
    if from.is_dynamic() || !to.contains_dynamic() {
        return to.without_optional();
    }
    match (from, to) {
        (Type::Tuple(from), Type::Tuple(to)) => {
            Type::tuple(from.iter().zip(to.iter()).map(|(a, b)| settle(a, b)))
        }
        (_, Type::Object(object)) => Type::object(object.attributes.iter().map(|(name, to)| {
            (name.clone(), settle(from.attribute(name).or(from.element()).unwrap_or(&Type::Dynamic), to))
        })),
        (_, Type::List(element) | Type::Set(element) | Type::Map(element)) => {
            with_element(to, settle(&unify(parts(from)).unwrap_or_default(), element))
        }
        _ => from.clone(),
    }
}
