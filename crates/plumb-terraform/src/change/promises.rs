//! Checks that a provider kept its word. No message quotes a value, which could be secret.

use plumb_cty::{Attribute, Block, Mismatch, Nesting, Step, Value};

use super::{is_set, member, same, steps};

/// A plan must keep what the configuration says, or else the prior value as an equivalent of it.
pub fn check_plan(block: &Block, prior: &Value, config: &Value, planned: &Value) -> Result<(), Mismatch> {
    if config.is_null() || planned.is_null() || !config.is_known() || !planned.is_known() {
        return require(is_alike(config, planned), "it is not what the configuration gives");
    }
    let null = Value::NULL;
    for (name, planned) in planned.as_entries().into_iter().flatten() {
        let (before, configured) = (prior.get(name).unwrap_or(&null), config.get(name).unwrap_or(&null));
        let checked = match (block.attributes.get(name), block.blocks.get(name)) {
            (Some(attribute), _) => check_attribute(attribute, before, configured, planned),
            (_, Some(nested)) => check_nested(nested.nesting, &nested.block, before, configured, planned),
            _ => Ok(()),
        };
        checked.map_err(|mismatch| mismatch.under(Step::Attribute(name.clone())))?;
    }
    Ok(())
}

fn check_attribute(
    attribute: &Attribute,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Result<(), Mismatch> {
    if attribute.write_only {
        return require(planned.is_null(), "a write-only attribute has a value");
    }
    if config.is_null() {
        return require(
            attribute.computed || planned.is_null(),
            "it has a value, but is neither configured nor computed",
        );
    }
    if is_alike(config, planned) || (!prior.is_null() && same(prior, planned)) {
        return Ok(());
    }
    match &attribute.nested {
        Some(nested) => check_nested(nested.nesting, &nested.block, prior, config, planned),
        None => Err(Mismatch::new("it is neither the configured value nor the prior one")),
    }
}

fn check_nested(
    nesting: Nesting,
    block: &Block,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Result<(), Mismatch> {
    match nesting {
        Nesting::Single | Nesting::Group => check_plan(block, prior, config, planned),
        // Members of a set cannot be paired, and unknown ones may yet merge.
        _ if !config.is_known()
            || (nesting == Nesting::Set && !(config.is_wholly_known() && planned.is_wholly_known())) =>
        {
            Ok(())
        }
        _ if config.members().count() != planned.members().count() => {
            Err(Mismatch::new("it has not as many members as the configuration"))
        }
        Nesting::Set => Ok(()),
        Nesting::List | Nesting::Map => steps(config).try_for_each(|(step, configured)| {
            let null = Value::NULL;
            let (before, planned) =
                (member(prior, &step).unwrap_or(&null), member(planned, &step).unwrap_or(&null));
            check_plan(block, before, configured, planned).map_err(|mismatch| mismatch.under(step))
        }),
    }
}

/// Equal where known, and unknown in the same places.
fn is_alike(a: &Value, b: &Value) -> bool {
    match (a.is_wholly_known(), b.is_wholly_known()) {
        (true, true) => same(a, b),
        (false, false) if !a.is_known() || !b.is_known() => a.is_known() == b.is_known(),
        (false, false) => {
            is_set(a)
                || (a.members().count() == b.members().count()
                    && steps(a)
                        .all(|(step, inner)| member(b, &step).is_some_and(|other| is_alike(inner, other))))
        }
        _ => false,
    }
}

/// The result of an apply must have every value that its plan had settled.
pub fn check_result(planned: &Value, result: &Value) -> Result<(), Mismatch> {
    if !planned.is_known() {
        return require(planned.equals(result) != Some(false), "it is outside the range that was planned");
    }
    if same(planned, result) {
        return Ok(());
    }
    let (expected, found) = (planned.members().count(), result.members().count());
    if is_set(planned) && !planned.is_wholly_known() {
        return require(!result.is_null() && found <= expected, "it has more members than were planned");
    }
    require(expected > 0 && expected == found && !is_set(planned), "it is not the value that was planned")?;
    steps(planned).try_for_each(|(step, planned)| match member(result, &step) {
        Some(result) => check_result(planned, result).map_err(|mismatch| mismatch.under(step)),
        None => Err(Mismatch::new("it does not have the keys that were planned")),
    })
}

fn require(holds: bool, otherwise: &str) -> Result<(), Mismatch> {
    if holds { Ok(()) } else { Err(Mismatch::new(otherwise)) }
}
