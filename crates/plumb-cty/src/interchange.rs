//! To and from the engine's values, which have the shape of a state file's `attributes`: where the
//! type says `dynamic`, the value is wrapped as `{"value", "type"}`.

use std::sync::Arc;

use plumb_core::{Expected, Map, Type, Value as Core};

use crate::{
    Data, Marks, Mismatch, Step, TypeExt, Value, convert, convert::with_article, json, value::step_into,
};

/// The engine's form of a value that conforms to `ty`. Sensitive values become secrets.
pub fn to_core(value: &Value, ty: &Type) -> Core {
    let mut core = match value.data() {
        Data::Unknown(_) if *value == Value::DYNAMIC => Core::UNKNOWN,
        Data::Unknown(_) => {
            let refinements = value.refinements().cloned().unwrap_or_default();
            Core::Unknown(Some(Arc::new(Expected { ty: value.ty().clone(), refinements })))
        }
        _ if ty.is_dynamic() && !value.ty().is_dynamic() => {
            let content = to_core(&value.clone().without_marks(Marks::ALL), value.ty());
            Map::from([("type", json::type_to_core(value.ty())), ("value", content)]).into()
        }
        Data::Null => Core::Null,
        Data::Bool(value) => Core::Bool(*value),
        Data::Number(number) => Core::Number(number.clone()),
        Data::String(text) => Core::String(text.clone()),
        Data::Items(items) => {
            let items = items
                .iter()
                .enumerate()
                .map(|(index, item)| to_core(item, item_type(ty, index).unwrap_or(item.ty())));
            let items = Arc::new(items.collect());
            if matches!(value.ty(), Type::Set(_)) { Core::Set(items) } else { Core::List(items) }
        }
        Data::Entries(entries) => Core::Map(
            entries
                .iter()
                .map(|(key, member)| {
                    (key.clone(), to_core(member, entry_type(ty, key).unwrap_or(member.ty())))
                })
                .collect(),
        ),
    };
    if value.is_sensitive() {
        core = core.into_secret();
    }
    if value.marks().has(Marks::EPHEMERAL) { Core::Ephemeral(core.into()) } else { core }
}

/// The engine's form with no `{"value", "type"}` wrappers, as for an output.
pub fn to_core_plain(value: &Value) -> Core {
    // No part of a boolean is dynamic, so each member is written under its own type.
    to_core(value, &Type::Bool)
}

/// [`to_core`] for a resource's attributes. Marks on the whole go to each attribute; a null is empty.
pub fn to_core_map(object: &Value, ty: &Type) -> Map {
    let attributes = object.as_entries().into_iter().flatten().map(|(name, value)| {
        let ty = ty.attribute(name).unwrap_or(value.ty());
        (name.clone(), to_core(&value.clone().marked(object.marks()), ty))
    });
    attributes.collect()
}

/// Reads the engine's form. Absent attributes are null, and those that `ty` lacks are dropped. In a
/// dynamic slot, anything but a `{"value", "type"}` wrapper has the type that its shape implies.
pub fn from_core(core: &Core, ty: &Type) -> Result<Value, Mismatch> {
    read(core, ty, true)
}

/// [`from_core`] for a resource's attributes.
pub fn from_core_map(attributes: &Map, ty: &Type) -> Result<Value, Mismatch> {
    from_core(&attributes.clone().into(), ty)
}

impl Value {
    /// Reads a value that has no `{"value", "type"}` wrappers: lists are tuples and maps are objects.
    pub fn from_core_plain(core: &Core) -> Result<Value, Mismatch> {
        read(core, &Type::Dynamic, false)
    }
}

pub(crate) fn item_type(ty: &Type, index: usize) -> Option<&Type> {
    if let Type::Tuple(elements) = ty { elements.get(index) } else { ty.element() }
}

pub(crate) fn entry_type<'a>(ty: &'a Type, key: &str) -> Option<&'a Type> {
    ty.element().or_else(|| ty.attribute(key))
}

fn read(core: &Core, ty: &Type, wrapped: bool) -> Result<Value, Mismatch> {
    let marked =
        |inner: &Core, marks| Ok(read(inner, ty, wrapped).map_err(Mismatch::without_path)?.marked(marks));
    match core {
        Core::Secret(inner) => marked(inner, Marks::SENSITIVE),
        Core::Ephemeral(inner) => marked(inner, Marks::EPHEMERAL),
        Core::Output(output) => read(&output.value, ty, wrapped),
        Core::Null => Ok(Value::null(ty.without_optional())),
        Core::Unknown(None) => Ok(Value::unknown(ty.without_optional())),
        Core::Unknown(Some(known)) => {
            convert(&Value::refined(known.ty.clone(), known.refinements.clone()), ty)
        }
        Core::Bool(value) => convert(&(*value).into(), ty),
        Core::Number(number) => convert(&number.clone().into(), ty),
        Core::String(text) => convert(&text.clone().into(), ty),
        Core::List(items) | Core::Set(items) => read_items(items, ty, wrapped),
        Core::Map(map) => match unwrap_dynamic(map).filter(|_| wrapped && ty.is_dynamic()) {
            Some((content, ty)) => read(content, &ty, wrapped),
            None => read_map(map, ty, wrapped),
        },
        Core::Reference(reference) => read(&reference.id, ty, wrapped),
        Core::Asset(_) | Core::Archive(_) => Err(Mismatch::new("an asset or archive has no Terraform type")),
    }
}

fn unwrap_dynamic(map: &Map) -> Option<(&Core, Type)> {
    let content = map.get("value").filter(|_| map.len() == 2)?;
    Some((content, json::type_from_core(map.get("type")?).ok()?))
}

fn read_items(items: &[Core], ty: &Type, wrapped: bool) -> Result<Value, Mismatch> {
    match ty {
        Type::Tuple(elements) if elements.len() == items.len() => {}
        Type::List(_) | Type::Set(_) | Type::Dynamic => {}
        _ => {
            return Err(Mismatch::new(format!(
                "{} is required, not a list of {}",
                with_article(ty),
                items.len()
            )));
        }
    }
    let members = items.iter().enumerate().map(|(index, item)| {
        let member = read(item, item_type(ty, index).unwrap_or(&Type::Dynamic), wrapped && !ty.is_dynamic());
        member.map_err(|mismatch| mismatch.under(Step::Index(index)))
    });
    assemble_sequence(ty, members.collect::<Result<_, _>>()?)
}

fn read_map(map: &Map, ty: &Type, wrapped: bool) -> Result<Value, Mismatch> {
    let member = |key: &plumb_core::Text, core: &Core, member_type: &Type| {
        let member = read(core, member_type, wrapped && !ty.is_dynamic());
        Ok((key.clone(), member.map_err(|mismatch| mismatch.under(step_into(ty, key)))?))
    };
    let members: Result<Vec<_>, Mismatch> = match ty {
        Type::Object(object) => object
            .attributes
            .iter()
            .map(|(key, ty)| member(key, map.get(key).unwrap_or(&Core::Null), ty))
            .collect(),
        Type::Map(_) | Type::Dynamic => {
            map.iter().map(|(key, core)| member(key, core, ty.element().unwrap_or(ty))).collect()
        }
        _ => return Err(Mismatch::new(format!("{} is required, not an object", with_article(ty)))),
    };
    assemble_mapping(ty, members?)
}

/// Members read from dynamic slots may differ in type, which a collection does not allow.
pub(crate) fn assemble_sequence(ty: &Type, members: Vec<Value>) -> Result<Value, Mismatch> {
    if ty.element().is_some() && members.iter().any(|member| member.ty() != members[0].ty()) {
        return convert(&Value::tuple(members), ty);
    }
    Ok(Value::sequence_like(ty, members))
}

pub(crate) fn assemble_mapping(
    ty: &Type,
    members: Vec<(plumb_core::Text, Value)>,
) -> Result<Value, Mismatch> {
    if ty.element().is_some() && members.iter().any(|member| member.1.ty() != members[0].1.ty()) {
        return convert(&Value::object(members), ty);
    }
    Ok(Value::mapping_like(ty, members))
}
