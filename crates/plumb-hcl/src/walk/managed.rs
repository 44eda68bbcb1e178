//! Declaring a managed resource.

use plumb_core::{Action, Failure, Goal, Problem, Result, RunKind, Status, Text};
use plumb_cty::Value;
use plumb_hcl_lang::{Environment, Expr, Scope, Traversal, TraversalStep};
use plumb_tfstate::InstanceKey;

use super::{
    At, Walk, all,
    resource::{Instance, Settled, attributes_of},
};
use crate::{
    config::{Trigger, key_of},
    reference::{Referent, referent},
};

impl Walk {
    pub(super) async fn declare(&self, instance: &Instance<'_>) -> Result<Settled> {
        // A destroy or a refresh only looks the object up, and needs no arguments.
        let config = (self.facts.kind == RunKind::Update).then(|| instance.config()).transpose()?;
        let mut goal = self.goal(instance).await?;
        if let Some(config) = config {
            self.complete(&mut goal, instance, &config)?;
        }
        let inputs = goal.inputs.clone();
        let registered = self.monitor.register(goal).await?;
        let value = match registered.status {
            Status::Done => instance.concealed_value_of(&inputs, &registered.outputs)?,
            Status::Skipped if self.facts.has_gaps => {
                self.facts.gaps.lock().extend((self.facts.kind == RunKind::Update).then_some(instance.node));
                instance.unknown()
            }
            Status::Skipped | Status::Failed => return Err(Failure::reported()),
        };
        let changes = matches!(registered.action, Action::Create | Action::Update | Action::Replace);
        Ok(Settled { value, change: changes.then_some((registered.urn, registered.action)) })
    }

    fn complete(&self, goal: &mut Goal, instance: &Instance<'_>, config: &Value) -> Result<()> {
        let (facts, Instance { resource, address, .. }) = (&self.facts, instance);
        if let Some(problem) = facts.blueprint.moves.contradiction(address) {
            return Err(facts.reject([problem]));
        }
        goal.inputs = instance.inputs(config);
        goal.options.ignore_changes =
            resource.lifecycle.ignore_changes.iter().map(|(path, _)| path.clone()).collect();
        goal.options.import =
            facts.imports.lock().get_mut(&instance.node).and_then(|wanted| wanted.remove(address));
        // The update follows the plan's replacements.
        if facts.preview {
            let fired: Vec<_> =
                all(resource.lifecycle.triggers.iter().map(|trigger| fired(trigger, instance)))?;
            goal.options.replace_because = fired.into_iter().flatten().next();
        }
        if instance.stored().is_some() {
            goal.causes = instance.causes();
        }
        if !facts.preview && resource.provisioners.iter().any(|provisioner| !provisioner.on_destroy) {
            goal.options.provisioned = true;
            let place = (instance.node, instance.frame.clone(), instance.at.each.clone());
            facts.to_provision.lock().insert(facts.blueprint.layout.urn(goal), place);
        }
        Ok(())
    }
}

/// What an entry of `replace_triggered_by` names, if that is about to be updated or replaced.
fn fired(trigger: &Trigger, instance: &Instance<'_>) -> Result<Option<Text>> {
    let (at, path) = (instance.at, &instance.frame.path);
    let blueprint = &at.facts.blueprint;
    let Ok((Referent::Item(index), used)) = referent(&blueprint.tree.0[at.unit].module, &trigger.reference)
    else {
        return Ok(None);
    };
    let node = blueprint.graph.node(at.unit, index);
    let (Some(watched), Some(outline), Some(changes)) =
        (blueprint.resource(node), blueprint.resources.get(&node), at.facts.changes[node].get())
    else {
        return Ok(None);
    };
    let mut reference = trigger.reference.clone();
    for key in &trigger.keys {
        reference.steps.push(TraversalStep::Index(at.evaluate(key)?));
    }
    let (key, attribute) = match &reference.steps[used..] {
        [] => return Ok(changes.altered.contains(path).then(|| reference.to_string().into())),
        [TraversalStep::Index(key), rest @ ..] if watched.repetition.is_keyed() => {
            (key_of(key).unwrap_or_default(), rest)
        }
        rest => (InstanceKey::None, rest),
    };
    let after = follow(at, &reference, None)?;
    if !matches!(
        changes.instances.get(&(path.clone(), key.clone())),
        Some((_, Action::Update | Action::Replace))
    ) {
        return Ok(None);
    }
    let before = at.facts.before.lock().get(&watched.address(path.clone(), key)).cloned();
    let before = before
        .filter(|_| !attribute.is_empty())
        .and_then(|before| attributes_of(&before, &watched.ty, &outline.schema).ok());
    let before = before.and_then(|before| {
        follow(at, &reference, Some((before, reference.steps.len() - attribute.len()))).ok()
    });
    Ok((before.map(|before| before.unmarked_deep()) != Some(after.unmarked_deep()))
        .then(|| reference.to_string().into()))
}

/// The value of a reference: in `at`, or else with the given value in place of so many of its steps.
fn follow(at: At<'_>, reference: &Traversal, start: Option<(Value, usize)>) -> Result<Value> {
    struct Fixed<'a>(At<'a>, Value, usize);
    impl Scope for Fixed<'_> {
        fn resolve(&self, _: &Traversal) -> Result<(Value, usize), Problem> {
            Ok((self.1.clone(), self.2))
        }

        fn environment(&self) -> &Environment {
            self.0.environment()
        }
    }
    let expr = Expr::reference(reference.clone());
    match start {
        None => at.evaluate(&expr),
        Some((value, steps)) => {
            plumb_hcl_lang::evaluate(&expr, &Fixed(at, value, steps)).map_err(|_| Failure::reported())
        }
    }
}
