//! A JSON plan holds its secrets in the clear, and says beside each value which parts those are.

use plumb_core::{Events, Map, Value, json::MASK};

use super::{Change, Plan};

/// Every secret of a plan. Providers echo them in attributes that the plan does not mark.
pub(super) struct Secrets(Events);

impl Secrets {
    pub(super) fn of(plan: &Plan) -> Self {
        let known = Events::discarded();
        let resources =
            plan.resource_changes.iter().chain(&plan.resource_drift).map(|resource| &resource.change);
        for change in resources.chain(plan.output_changes.values()) {
            marked_sides(change).iter().for_each(|side| known.learn(side));
        }
        let declared = plan.configuration.get("root_module").and_then(|root| root.get("variables"));
        for (name, variable) in plan.variables.iter() {
            let sensitive = declared.and_then(|declared| declared.get(name)?.get("sensitive")?.as_bool());
            if sensitive == Some(true) {
                known.learn(&variable.clone().into_secret());
            }
        }
        Self(known)
    }

    pub(super) fn mask(&self, text: &str) -> String {
        self.0.mask(text)
    }

    /// The value before and after, with its secrets and unknowns marked.
    pub(super) fn sides(&self, change: &Change) -> [Value; 2] {
        let echoed = |value: &Value| match value {
            Value::Secret(_) => Some(value.clone()),
            Value::String(text) if self.0.mask(text) != **text => Some(value.clone().into_secret()),
            Value::Number(number) if self.0.mask(&number.to_string()) == MASK => {
                Some(value.clone().into_secret())
            }
            _ => None,
        };
        marked_sides(change).map(|side| side.rewrite(echoed))
    }
}

/// What is secret on either side is secret on both.
fn marked_sides(change: &Change) -> [Value; 2] {
    let secret = |value: &Value| if value.is_null() { Value::Null } else { value.clone().into_secret() };
    let after = overlay(&change.after, &change.after_unknown, &|_| Value::UNKNOWN);
    [&change.before, &after].map(|side| {
        overlay(&overlay(side, &change.before_sensitive, &secret), &change.after_sensitive, &secret)
    })
}

/// Applies `mark` wherever `mask`, which has the value's shape, holds `true`.
fn overlay(value: &Value, mask: &Value, mark: &dyn Fn(&Value) -> Value) -> Value {
    match (value, mask) {
        (_, Value::Bool(true)) => mark(value),
        (Value::Map(map), Value::Map(masks)) => {
            let entry = |(key, item, mask): (&plumb_core::Text, Option<&Value>, Option<&Value>)| {
                let marked = overlay(item.unwrap_or(&Value::Null), mask.unwrap_or(&Value::Null), mark);
                (item.is_some() || !marked.is_null()).then(|| (key.clone(), marked))
            };
            map.join(masks).filter_map(entry).collect::<Map>().into()
        }
        (Value::List(items), Value::List(masks)) => {
            let masks = masks.iter().chain(std::iter::repeat(&Value::Null));
            Value::list(items.iter().zip(masks).map(|(item, mask)| overlay(item, mask, mark)))
        }
        // A mask may be of another shape than the value, when it is the other side's.
        (Value::Map(_) | Value::List(_) | Value::String(_) | Value::Number(_), _)
            if mask.any(&mut |part| *part == Value::Bool(true)) =>
        {
            mark(value)
        }
        _ => value.clone(),
    }
}
