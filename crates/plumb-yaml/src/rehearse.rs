//! Evaluating a whole program with no engine, to find its faults before anything changes.

use plumb_core::{Events, Kind, Run, Type, Value, failure};

use crate::{
    Checked, VersionCheck,
    eval::{Evaluator, Outputs, Request, World, resource_value},
    packages::unknown,
    problems::Problems,
};

pub fn rehearse(
    checked: &Checked,
    run: &Run,
    check_version: VersionCheck,
    events: &Events,
    problems: &mut Problems,
) {
    let world = World::new(checked, run, true);
    for id in checked.graph.order() {
        let mut evaluator = Evaluator::new(&world, problems);
        let value = match evaluator.node(id) {
            Request::Nothing(value) => value,
            Request::Invoke(call) => evaluator.finish_call(*call, None),
            Request::Register(goal, binding) => {
                events.learn_all(&goal.inputs);
                let urn = goal.urn(run);
                let values = binding.sketch.as_map().cloned().unwrap_or_default();
                if !world.set_outputs(&urn, Outputs { values, partial: false }) {
                    let twin =
                        format!("another `{}` with the same parent is also named `{}`", goal.ty, goal.name);
                    problems.error(&checked.template.nodes[id].span, twin);
                }
                let id = if matches!(goal.kind, Kind::Remote) { Value::Null } else { unknown(Type::String) };
                resource_value(&urn, id, None)
            }
        };
        // An error may quote the line that a secret is written on.
        events.learn(&value);
        world.set(id, value);
    }
    if let Some(id) = checked.template.required_version {
        let range = world.value(id);
        let not_text = || failure!("`requiredVersion` must be text that does not come from a resource");
        if let Err(failure) = range.as_str().ok_or_else(not_text).and_then(check_version) {
            problems.failure(&checked.template.nodes[id].span, failure);
        }
    }
}
