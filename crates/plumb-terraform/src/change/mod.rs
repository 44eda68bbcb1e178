//! The host's share of planning a change. Nothing here does I/O.

mod difference;
mod ignore;
mod promises;
mod proposal;
#[cfg(test)]
mod tests;

use plumb_cty::{Block, Step, Value};

pub use self::{difference::*, ignore::ignore_changes, promises::*, proposal::propose};

/// Whether two values are certain to be equal, whatever their marks.
pub fn same(a: &Value, b: &Value) -> bool {
    if a.deep_marks().is_empty() && b.deep_marks().is_empty() {
        return a.equals(b) == Some(true);
    }
    a.unmarked_deep().equals(&b.unmarked_deep()) == Some(true)
}

/// The object with each absent block as the protocol wants it: an empty collection, or a group of nulls.
pub fn with_empty_blocks(block: &Block, object: &Value) -> Value {
    if block.blocks.is_empty() {
        return object.clone();
    }
    map_attributes(object, |name, value| match block.blocks.get(name) {
        None => value.clone(),
        Some(nested) if value.is_null() => nested.empty_value().marked(value.marks()),
        Some(nested) => nested.nesting.map_objects(value, |inner| with_empty_blocks(&nested.block, inner)),
    })
}

/// A configuration that would give an existing object: what may be set, less what says nothing.
pub fn importable_config(block: &Block, object: &Value) -> Value {
    map_attributes(object, |name, value| {
        let says_nothing = value.as_str() == Some("") || value.known_length() == Some(0);
        let is_left_out = block.attributes.get(name).is_some_and(|attribute| {
            !attribute.required
                && (!attribute.optional
                    || attribute.deprecated
                    || says_nothing
                    || (name == "id" && attribute.computed))
        });
        match block.nested(name) {
            _ if is_left_out => Value::null(value.ty().clone()),
            Some((nesting, inner)) => nesting.map_objects(value, |object| importable_config(inner, object)),
            None => value.clone(),
        }
    })
}

fn map_attributes(object: &Value, mut change: impl FnMut(&str, &Value) -> Value) -> Value {
    object.map_members(|step, value| match step {
        Step::Attribute(name) | Step::Key(name) => change(&name, value),
        Step::Index(_) => value.clone(),
    })
}

/// The members of a container, each with the step that leads to it.
fn steps(container: &Value) -> impl Iterator<Item = (Step, &Value)> {
    let is_map = matches!(container.ty(), plumb_core::Type::Map(_));
    let items = container.as_items().unwrap_or_default().iter().enumerate();
    let entries = container.as_entries().into_iter().flatten();
    let named = move |name: &plumb_core::Text| {
        if is_map { Step::Key(name.clone()) } else { Step::Attribute(name.clone()) }
    };
    items
        .map(|(index, item)| (Step::Index(index), item))
        .chain(entries.map(move |(name, value)| (named(name), value)))
}

fn member<'a>(container: &'a Value, step: &Step) -> Option<&'a Value> {
    container.at(std::slice::from_ref(step))
}

fn is_set(value: &Value) -> bool {
    matches!(value.ty(), plumb_core::Type::Set(_))
}
