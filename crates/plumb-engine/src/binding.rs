//! Holding a run to a plan that was saved and approved earlier.
//!
//! The run makes a preview of its own first, which [`departures`] compares with the saved one. Its update
//! is then bound by that new preview, inputs and options included.

use std::collections::HashMap;

use plumb_core::{
    Action, Failure, Goal, Intent, Map, Plan, PropertyPath, Resource, Result, Role, Segment, Urn, Value,
    failure,
};

use crate::engine::Engine;

const HINT: &str = "the program, its settings or the stack has changed; save and approve a new plan";

/// Each way in which a new preview goes beyond a saved plan.
pub fn departures(saved: &Plan, found: &Plan) -> Vec<(Urn, Failure)> {
    let mut departures = Vec::new();
    let mut depart = |urn: &Urn, failure: Failure| departures.push((urn.clone(), failure.with_hint(HINT)));
    for (urn, intent) in &found.intents {
        let name = urn.name();
        match saved.intents.get(urn) {
            None if intent.action == Action::Same => {}
            None => depart(urn, failure!("`{name}` is not in the plan")),
            Some(planned) => match check(name, planned, &intent.inputs, intent.options.as_ref()) {
                Err(failure) => depart(urn, failure),
                Ok(())
                    if intent.delete_first && !planned.delete_first && planned.action == Action::Replace =>
                {
                    depart(urn, failure!("the plan does not delete `{name}` before its replacement exists"));
                }
                Ok(()) if permits(planned, intent.action) => {}
                Ok(()) => depart(
                    urn,
                    failure!("the plan is to {} `{name}`, not to {} it", planned.action, intent.action),
                ),
            },
        }
    }
    for (urn, planned) in saved.intents.iter().filter(|(urn, _)| !found.intents.contains_key(*urn)) {
        if planned.action != Action::Same {
            depart(
                urn,
                failure!("the plan is to {} `{}`, which is no longer declared", planned.action, urn.name()),
            );
        }
    }
    let mut allowed: HashMap<&Urn, usize> = HashMap::new();
    saved.deletions.iter().for_each(|deletion| *allowed.entry(&deletion.urn).or_default() += 1);
    for urn in found.deletions.iter().map(|deletion| &deletion.urn) {
        match allowed.get_mut(urn).filter(|left| **left > 0) {
            Some(left) => *left -= 1,
            None => depart(urn, failure!("the plan does not delete `{}`", urn.name())),
        }
    }
    departures.sort_by(|a, b| a.0.cmp(&b.0));
    departures
}

/// Doing less than was planned is always allowed.
fn permits(planned: &Intent, action: Action) -> bool {
    action == planned.action
        || matches!(
            (planned.action, action),
            (_, Action::Same | Action::Read) | (Action::Replace, Action::Update)
        )
}

impl Engine {
    /// A resource that the preview never saw is allowed, if an unknown can have hidden it: programs
    /// declare resources in callbacks on outputs.
    pub(crate) fn check_bound(&self, urn: &Urn, goal: &Goal) -> Result<()> {
        let Some(plan) = self.plan.as_ref().filter(|plan| plan.binding) else { return Ok(()) };
        let checked = match plan.intents.get(urn) {
            Some(planned) => check(urn.name(), planned, &goal.inputs, Some(&options_of(goal))),
            None if self.counts().keys().any(|op| *op != plumb_core::Op::Same) => Ok(()),
            None => Err(failure!("`{}` is not in the plan", urn.name())),
        };
        checked.map_err(|failure| failure.with_hint(HINT))
    }
}

/// The inputs to hold a resource to. They are written to a file, so whatever its provider made secret,
/// changed or kept out of the state is secret here.
pub(crate) fn inputs_to_keep(Goal { inputs: given, placement, .. }: &Goal, stored: Option<&Resource>) -> Map {
    // A provider that is configured afresh on each run may be given new credentials on each.
    // Those that come from a query or a resource need not be marked as secret.
    let given = match placement.as_ref().filter(|at| at.role == Role::Scaffolding) {
        Some(at) if !at.after.is_empty() => given.rewrite(|_| Some(Value::UNKNOWN)),
        Some(_) => given.rewrite(|value| value.is_secret().then_some(Value::UNKNOWN)),
        None => given.clone(),
    };
    let open = |value: &Value| {
        // An unknown member may turn out to equal another, or to sort anywhere.
        let loose = matches!(value, Value::Ephemeral(_))
            || (matches!(value, Value::Set(_)) && value.contains_unknown());
        loose.then_some(Value::UNKNOWN)
    };
    let keep = |(key, value): (&plumb_core::Text, &Value)| {
        let kept = match stored.and_then(|stored| stored.inputs.get(key)) {
            _ if value.is_null() || value.is_unknown() => value.clone(),
            Some(stored) if stored.reveal_all() == value.reveal_all() => {
                value.rewrite(open).marked_like(stored)
            }
            _ => value.rewrite(open).into_secret(),
        };
        (key.clone(), kept)
    };
    given.iter().map(keep).collect()
}

/// The options that decide where an object is, what may change in it, and what guards it. Unset ones are left out.
pub(crate) fn options_of(Goal { options, provider, .. }: &Goal) -> Map {
    fn sorted(items: &[impl ToString]) -> Value {
        let mut items: Vec<String> = items.iter().map(ToString::to_string).collect();
        items.sort();
        items.dedup();
        if items.is_empty() { Value::Null } else { Value::list(items.into_iter().map(Value::from)) }
    }
    let all: [(&str, Value); 7] = [
        ("provider", provider.explicit.as_ref().map(|provider| provider.urn.to_string()).into()),
        ("protect", options.protect.filter(|on| *on).into()),
        ("retainOnDelete", options.retain_on_delete.filter(|on| *on).into()),
        ("deletedWith", options.deleted_with.as_ref().map(Urn::to_string).into()),
        ("import", options.import.as_ref().map(|import| import.id.clone()).into()),
        ("ignoreChanges", sorted(&options.ignore_changes)),
        ("additionalSecretOutputs", sorted(&options.additional_secret_outputs)),
    ];
    all.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

fn check(name: &str, planned: &Intent, inputs: &Map, options: Option<&Map>) -> Result<()> {
    check_inputs(name, &planned.inputs, inputs)?;
    let Some((planned, actual)) = planned.options.as_ref().zip(options) else { return Ok(()) };
    let shown = |value: Option<&Value>| value.map_or("unset".into(), Value::to_string);
    match planned.join(actual).find(|(_, before, now)| before != now) {
        Some((option, before, now)) => Err(failure!(
            "the option `{option}` of `{name}` is {}, where the plan has it {}",
            shown(now),
            shown(before)
        )),
        None => Ok(()),
    }
}

fn check_inputs(name: &str, planned: &Map, actual: &Map) -> Result<()> {
    let mut path = PropertyPath::default();
    if admits(&planned.clone().into(), &actual.clone().into(), &mut path) {
        return Ok(());
    }
    let (before, now) = (path.get(planned).unwrap_or_default(), path.get(actual).unwrap_or_default());
    Err(failure!("`{path}` of `{name}` is {}, where the plan has {before}", now.marked_like(&before)))
}

/// An unknown admits any value, at any depth. If this is false, `path` ends at the first difference.
fn admits(planned: &Value, actual: &Value, path: &mut PropertyPath) -> bool {
    let depth = path.0.len();
    let mut inside = |segment, planned: Option<&Value>, actual: Option<&Value>| {
        path.0.truncate(depth);
        path.0.push(segment);
        admits(planned.unwrap_or(&Value::Null), actual.unwrap_or(&Value::Null), path)
    };
    let admitted = match (planned.reveal(), actual.reveal()) {
        (Value::Unknown(_), _) => true,
        (Value::Map(a), Value::Map(b)) => {
            a.join(b).all(|(key, a, b)| inside(Segment::Key(key.clone()), a, b))
        }
        (Value::List(a) | Value::Set(a), Value::List(b) | Value::Set(b)) if a.len() == b.len() => {
            (0..a.len()).all(|index| inside(Segment::Index(index), a.get(index), b.get(index)))
        }
        (Value::Reference(a), Value::Reference(b)) => a.urn == b.urn && (a.id.is_unknown() || a.id == b.id),
        (a, b) => a.same_as(b),
    };
    // The keys inside a secret are secret too.
    if admitted || planned.is_secret() || actual.is_secret() {
        path.0.truncate(depth);
    }
    admitted
}
