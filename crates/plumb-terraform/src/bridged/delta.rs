//! The output `__pulumi_raw_state_delta`, which turns an object's outputs back into Terraform's attributes
//! with no schema. So a provider can upgrade an object even after the shape of its type has changed.
//!
//! A delta is an object with at most one key:
//!
//! | key | the attribute is |
//! |---|---|
//! | none | the output as it is |
//! | `obj` | an object, with `renamed` names, `ignored` outputs, and deltas by property in `ps` |
//! | `map`, `arr` | a map or a sequence, with deltas by key or index in `el` |
//! | `plu` | a list of the output alone, whose delta is `i`; or an empty list if the output is null |
//! | `num` | the number that the output spells |
//! | `replace` | the value in `raw` |

use plumb_core::{Map, Number, RESERVED_KEY, Result, Text, Type, Value as Core, bail};
use plumb_cty::{TypeExt, Value, to_core};

use super::{
    shape::{Layout, Shape},
    words::snake_case,
};

pub const DELTA_KEY: &str = "__pulumi_raw_state_delta";

/// The delta for a whole object. It tells the bridge to pass over the output that plumb stores beside it.
pub fn of_object(shape: &Shape, declared: &Type, attributes: &Value) -> Core {
    let delta = compute(shape, declared, attributes).unwrap_or_default();
    let details = delta.reveal().get("obj").and_then(Core::as_map).cloned().unwrap_or_default();
    Map::from([("obj", details.with("ignored", Core::list([RESERVED_KEY.into()])))]).into()
}

/// The delta for `value`, which the schema types as `declared`. `None` if none is needed.
fn compute(shape: &Shape, declared: &Type, value: &Value) -> Option<Core> {
    let inner_type = |inner: &Shape| declared.element().unwrap_or(&inner.ty).clone();
    let (kind, details) = match &shape.layout {
        _ if value.is_null() && (!declared.is_dynamic() || value.ty().is_dynamic()) => return None,
        _ if matches!(declared, Type::Dynamic | Type::Tuple(_)) => {
            let raw = Map::from([("raw", to_core(&value.unmarked_deep(), declared))]);
            return Some(Core::from(Map::from([("replace", raw)])).into_secret());
        }
        Layout::Plain => return None,
        Layout::AtMostOne(inner) => {
            let only = value.members().next().and_then(|only| compute(inner, &inner_type(inner), only));
            ("plu", Map::from([("i", only.unwrap_or_else(|| Map::new().into()))]))
        }
        Layout::Sequence(inner) => {
            let ty = inner_type(inner);
            let items = value
                .members()
                .enumerate()
                .filter_map(|(index, item)| Some((index.to_string(), compute(inner, &ty, item)?)));
            ("arr", sections([("el", items.collect())]))
        }
        Layout::Mapping(inner) => {
            let (ty, entries) = (inner_type(inner), value.as_entries().into_iter().flatten());
            (
                "map",
                sections([(
                    "el",
                    entries
                        .filter_map(|(key, member)| Some((key.clone(), compute(inner, &ty, member)?)))
                        .collect(),
                )]),
            )
        }
        Layout::Object(fields) => {
            let renamed = fields.iter().filter(|field| snake_case(&field.name) != *field.terraform_name);
            let properties = fields.iter().filter_map(|field| {
                let name = &field.terraform_name;
                Some((
                    field.name.clone(),
                    compute(&field.shape, declared.attribute(name)?, value.get(name)?)?,
                ))
            });
            let renamed = renamed.map(|field| (field.name.clone(), field.terraform_name.clone())).collect();
            ("obj", sections([("ps", properties.collect()), ("renamed", renamed)]))
        }
    };
    // A delta shows the keys and the length of what it describes.
    let is_telling = value.is_sensitive() && !details.is_empty();
    let delta = Core::from(Map::from([(kind, details)]));
    Some(if is_telling { delta.into_secret() } else { delta })
}

fn sections<const N: usize>(sections: [(&str, Map); N]) -> Map {
    sections.into_iter().filter(|(_, section)| !section.is_empty()).collect()
}

/// Terraform's value for an output, secret where the output is. `delta` must have no secrets.
pub fn recover(delta: &Core, output: &Core) -> Result<Core> {
    if let Core::Secret(inner) = output {
        return Ok(recover(delta, inner)?.into_secret());
    }
    let Some((kind, details)) = delta.as_map().and_then(|delta| delta.iter().next()) else {
        return Ok(output.clone());
    };
    let part = |section: &str, key: &str| {
        details.get(section).and_then(|section| section.get(key)).unwrap_or(&Core::Null)
    };
    Ok(match (&**kind, output) {
        ("replace", _) => {
            let raw = details.get("raw").cloned().unwrap_or_default();
            if output.contains_secret() { raw.into_secret() } else { raw }
        }
        ("plu", Core::Null) => Core::list([]),
        ("plu", _) => Core::list([recover(details.get("i").unwrap_or(&Core::Null), output)?]),
        ("num", Core::String(digits)) => digits.parse::<Number>()?.into(),
        ("arr", Core::List(items) | Core::Set(items)) => {
            let items =
                items.iter().enumerate().map(|(index, item)| recover(part("el", &index.to_string()), item));
            items.collect::<Result<Vec<_>>>()?.into()
        }
        ("map", Core::Map(map)) => Core::Map(
            map.iter()
                .map(|(key, member)| Ok((key.clone(), recover(part("el", key), member)?)))
                .collect::<Result<_>>()?,
        ),
        ("obj", Core::Map(map)) => recover_object(details, map)?.into(),
        _ => bail!("its `{DELTA_KEY}` does not fit its outputs"),
    })
}

fn recover_object(details: &Core, outputs: &Map) -> Result<Map> {
    let deltas = details.get("ps").and_then(Core::as_map).cloned().unwrap_or_default();
    let ignored = details.get("ignored").and_then(Core::as_list).unwrap_or_default();
    let is_attribute =
        |name: &Text| !name.starts_with("__") && !ignored.iter().any(|other| other.as_text() == Some(name));
    let attribute = |(name, output, delta): (&Text, Option<&Core>, Option<&Core>)| {
        let renamed = details.get("renamed").and_then(|renamed| renamed.get(name)?.as_text().cloned());
        let value = recover(delta.unwrap_or(&Core::Null), output.unwrap_or(&Core::Null))?;
        Ok((renamed.unwrap_or_else(|| snake_case(name).into()), value))
    };
    outputs.join(&deltas).filter(|(name, ..)| is_attribute(name)).map(attribute).collect()
}

#[cfg(test)]
mod tests {
    use plumb_core::{PropertyPath, json::parse_exact};
    use plumb_cty::{Attribute, Block, Marks, NestedBlock, Nesting, Step, from_core};

    use super::*;

    #[test]
    fn outputs_and_their_delta_give_back_the_attributes_with_their_secrets() {
        let attributes = [
            ("not_in", Type::set(Type::String)),
            ("any", Type::Dynamic),
            ("ip_4", Type::map(Type::list(Type::Number))),
        ];
        let inner = Block {
            attributes: attributes.map(|(name, ty)| (name.into(), Attribute::optional(ty))).into(),
            ..Block::default()
        };
        let leaf = Block {
            attributes: [("key_id".into(), Attribute::optional(Type::String))].into(),
            ..Block::default()
        };
        let only = NestedBlock { nesting: Nesting::List, block: leaf, max_items: 1, min_items: 0 };
        let block = Block { blocks: [("empty".into(), only.clone()), ("full".into(), only)].into(), ..inner };
        let (shape, ty) = (Shape::of_block(&block), block.implied_type());
        let stored = r#"{"not_in": [], "any": {"type": ["set", "bool"], "value": [true]}, "ip_4": {"hidden_key": [1]},
                         "empty": [], "full": [{"key_id": "k"}]}"#;
        let value = from_core(&parse_exact(stored).unwrap(), &ty)
            .unwrap()
            .marked_at(&[Step::Attribute("ip_4".into())], Marks::SENSITIVE);

        let (outputs, delta) = (Core::from(shape.write(&value)), of_object(&shape, &ty, &value));
        assert_eq!(
            outputs.to_string(),
            r#"{"any":[true],"empty":null,"full":{"keyId":"k"},"ip4":"[secret]","notIns":[]}"#
        );
        assert!(!delta.to_string().contains("hidden_key"), "{delta}");
        assert_eq!(from_core(&recover(&delta.reveal_all(), &outputs).unwrap(), &ty).unwrap(), value);

        let path: PropertyPath = "full.keyId".parse().unwrap();
        assert_eq!(PropertyPath(shape.unspell(&path.0)).to_string(), "full[0].key_id");
    }
}
