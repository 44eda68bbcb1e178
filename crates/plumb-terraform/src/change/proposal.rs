//! The *proposed new state*: the configuration, with the prior value wherever a computed attribute is unset.

use std::collections::HashMap;

use plumb_core::Text;
use plumb_cty::{Attribute, Block, Nesting, Value};

use super::{is_set, map_attributes, member, steps};

/// Neither value may have marks.
pub fn propose(block: &Block, prior: &Value, config: &Value) -> Value {
    if prior.is_null() {
        return config.clone();
    }
    map_attributes(config, |name, configured| {
        let Some(before) = prior.get(name) else { return configured.clone() };
        match (block.attributes.get(name), block.nested(name)) {
            (Some(attribute), _) if attribute.computed && configured.is_null() => {
                if was_configured(attribute, before) { configured } else { before }.clone()
            }
            (_, Some((nesting, inner))) => propose_nested(nesting, inner, before, configured),
            _ => configured.clone(),
        }
    })
}

/// Nested attributes that hold something the provider cannot compute came from a configuration, so
/// leaving them out now is a removal.
fn was_configured(attribute: &Attribute, prior: &Value) -> bool {
    let nested = attribute.nested.as_ref().filter(|_| attribute.optional);
    nested.is_some_and(|nested| holds_given_value(nested.nesting, &nested.block, prior))
}

fn holds_given_value(nesting: Nesting, block: &Block, value: &Value) -> bool {
    let in_object = |object: &Value| {
        block.attributes.iter().any(|(name, attribute)| {
            object.get(name).filter(|value| !value.is_null()).is_some_and(|value| {
                let inside = attribute.nested.as_ref();
                !attribute.computed
                    || inside.is_some_and(|inner| holds_given_value(inner.nesting, &inner.block, value))
            })
        })
    };
    if nesting == Nesting::Single { in_object(value) } else { value.members().any(in_object) }
}

fn propose_nested(nesting: Nesting, block: &Block, prior: &Value, config: &Value) -> Value {
    match nesting {
        Nesting::Single | Nesting::Group => propose(block, prior, config),
        Nesting::List | Nesting::Map => config.map_members(|step, configured| match member(prior, &step) {
            Some(before) => propose(block, before, configured),
            None => configured.clone(),
        }),
        Nesting::Set => propose_set(block, prior, config),
    }
}

/// A set's members have no place, so each takes the first prior member that it could have given rise to.
fn propose_set(block: &Block, prior: &Value, config: &Value) -> Value {
    let mut unclaimed: HashMap<_, Vec<&Value>> = HashMap::new();
    for before in prior.members() {
        unclaimed.entry(given_scalars(block, before)).or_default().push(before);
    }
    config.map_members(|_, configured| {
        let before = unclaimed.get_mut(&given_scalars(block, configured)).and_then(|candidates| {
            let position = candidates.iter().position(|before| could_come_from(block, before, configured))?;
            Some(candidates.remove(position))
        });
        before.map_or_else(|| configured.clone(), |before| propose(block, before, configured))
    })
}

/// What two members must share to be a pair. Grouping by it keeps large sets from costing their square.
fn given_scalars(block: &Block, object: &Value) -> Vec<Option<Text>> {
    let given = block.attributes.iter().filter(|(_, attribute)| !attribute.computed);
    let spell = |value: &Value| value.as_text().cloned().or_else(|| Some(value.as_i64()?.to_string().into()));
    given.map(|(name, _)| object.get(name).and_then(spell)).collect()
}

fn could_come_from(block: &Block, prior: &Value, config: &Value) -> bool {
    prior.as_entries().into_iter().flatten().all(|(name, before)| {
        let Some(configured) = config.get(name) else { return false };
        match block.nested(name) {
            _ if before == configured => true,
            _ if is_set(configured) => false,
            Some((Nesting::Single | Nesting::Group, inner)) => could_come_from(inner, before, configured),
            Some((_, inner)) => steps(before).all(|(step, before)| {
                member(configured, &step).is_some_and(|configured| could_come_from(inner, before, configured))
            }),
            None => {
                configured.is_null() && block.attributes.get(name).is_some_and(|attribute| attribute.computed)
            }
        }
    })
}
