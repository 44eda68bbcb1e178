//! The plan that `tofu show -json` and `terraform show -json` print.

mod references;
mod values;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use plumb_core::{
    Cause, ChangeKind, Context, Diagnostic, Diff, Event, Map, Op, Placement, Prelude, PropertyChange, Reason,
    Resource, Result, Severity, Step, Summary, Text, Urn, Value, bail,
};
use serde::Deserialize;

use self::{references::References, values::Secrets};
use super::step::{path_of, rests_on_unknowns};
use crate::Run;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plan {
    format_version: String,
    resource_changes: Vec<ResourceChange>,
    resource_drift: Vec<ResourceChange>,
    output_changes: BTreeMap<Text, Change>,
    variables: Map,
    configuration: Value,
    prior_state: references::PriorState,
    errored: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceChange {
    address: Text,
    previous_address: Option<Text>,
    module_address: Option<Text>,
    #[serde(rename = "type")]
    ty: Text,
    deposed: Option<Text>,
    action_reason: String,
    change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    actions: Vec<String>,
    before: Value,
    after: Value,
    after_unknown: Value,
    before_sensitive: Value,
    after_sensitive: Value,
    replace_paths: Vec<Vec<Value>>,
    importing: Value,
}

pub(super) fn read(json: &str) -> Result<Run> {
    let plan: Plan = serde_json::from_str(json).context("it is not a valid JSON plan")?;
    if !matches!(plan.format_version.split('.').next(), Some("0" | "1")) {
        bail!("the plan's format is version `{}`, and plumb reads version 1", plan.format_version);
    }
    let mut reader = PlanReader {
        secrets: Secrets::of(&plan),
        references: References::new(&plan.configuration, &plan.prior_state),
        changing: HashMap::new(),
        modules: HashSet::new(),
        events: vec![Event::Prelude(Prelude { preview: true, ..Prelude::default() })],
    };
    for change in plan.resource_changes.iter().filter(|change| change.change.actions != ["no-op"]) {
        reader.changing.entry(references::block_of(&change.address)).or_default().push(change);
    }
    reader.outputs(&plan.output_changes);
    for drift in &plan.resource_drift {
        reader.drift(drift)?;
    }
    for change in &plan.resource_changes {
        reader.change(change)?;
    }
    if plan.errored {
        reader.events.push(Event::Diagnostic(Diagnostic::new(
            Severity::Error,
            "planning failed, so this plan is incomplete",
        )));
    }
    let mut run = Run::from_iter(reader.events);
    let summary =
        Summary { preview: true, failed: plan.errored, changes: run.counts(), ..Summary::default() };
    run.apply(Event::Summary(summary), Duration::ZERO);
    Ok(run)
}

struct PlanReader<'a> {
    secrets: Secrets,
    references: References<'a>,
    /// The instances that change, by block.
    changing: HashMap<Text, Vec<&'a ResourceChange>>,
    modules: HashSet<Text>,
    events: Vec<Event>,
}

fn urn_of(ty: &str, address: &str) -> Urn {
    Urn::from_parts("", "", ty, address)
}

fn root() -> Urn {
    urn_of(plumb_core::STACK_TYPE, "root module")
}

impl PlanReader<'_> {
    fn pass(&mut self, step: Step) {
        let step = Arc::new(step);
        self.events.extend([Event::StepStarted(step.clone()), Event::StepDone(step)]);
    }

    fn outputs(&mut self, changes: &BTreeMap<Text, Change>) {
        let [old, new] = [0, 1].map(|side| {
            let values =
                changes.iter().map(|(name, change)| (name.clone(), self.secrets.sides(change)[side].clone()));
            let outputs = values.filter(|(_, value)| !value.is_null()).collect();
            Some(Arc::new(Resource { outputs, ..Resource::new(root()) }))
        });
        self.pass(Step { quiet: true, ..Step::new(Op::Same, root(), old, new) });
    }

    /// The entry that a module's resources hang from.
    fn module(&mut self, address: Option<&str>) -> Urn {
        let Some(address) = address else { return root() };
        let urn = urn_of("module", address);
        if self.modules.insert(address.into()) {
            let placement = Some(Arc::new(Placement { address: address.into(), ..Placement::default() }));
            let outer = address.rmatch_indices(".module.").map(|(end, _)| urn_of("module", &address[..end]));
            let parent =
                outer.into_iter().find(|outer| self.modules.contains(outer.name())).unwrap_or_else(root);
            let module = Arc::new(Resource { parent: Some(parent), placement, ..Resource::new(urn.clone()) });
            self.pass(Step {
                quiet: true,
                ..Step::new(Op::Same, urn.clone(), Some(module.clone()), Some(module))
            });
        }
        urn
    }

    fn step(&mut self, op: Op, change: &ResourceChange) -> Step {
        let urn = urn_of(&change.ty, &change.address);
        let block = references::block_of(&change.address);
        let after = self.references.blocks_before(&block);
        let template = Resource {
            custom: true,
            parent: Some(self.module(change.module_address.as_deref())),
            placement: Some(Arc::new(Placement {
                address: change.address.clone(),
                block,
                after,
                ..Placement::default()
            })),
            condemned: change.deposed.is_some(),
            deposed_key: change.deposed.clone(),
            ..Resource::new(urn.clone())
        };
        let [old, new] = self.secrets.sides(&change.change).map(|side| {
            let attributes = side.as_map()?;
            let id = attributes.get("id").and_then(Value::as_text).cloned();
            Some(Arc::new(Resource {
                id,
                inputs: attributes.clone(),
                outputs: attributes.clone(),
                ..template.clone()
            }))
        });
        let new = new.or_else(|| old.is_none().then(|| Arc::new(template)));
        Step::new(op, urn, old, new)
    }

    fn drift(&mut self, drift: &ResourceChange) -> Result<()> {
        let found = self.step(operation(drift)?, drift);
        self.events.push(Event::StepStarted(Arc::new(Step { op: Op::Refresh, ..found.clone() })));
        self.events.push(Event::StepDone(Arc::new(found)));
        Ok(())
    }

    fn change(&mut self, change: &ResourceChange) -> Result<()> {
        let mut step = self.step(operation(change)?, change);
        let forcing: Vec<_> = change.change.replace_paths.iter().map(|path| path_of(path)).collect();
        if let (Some(old), Some(new)) = (&step.old, &step.new) {
            step.diff = Diff::between(&old.outputs, &new.outputs);
            let forced =
                |path| PropertyChange { path, kind: ChangeKind::Update, replaces: true, of_inputs: true };
            step.diff.changes.extend(forcing.iter().cloned().map(forced));
            step.certain = !rests_on_unknowns(&forcing, &new.outputs);
        }
        step.diff.delete_first = change.change.actions == ["delete", "create"];
        step.causes = self.causes(change);
        step.reason = match (&*change.action_reason, step.op) {
            ("replace_because_tainted", _) => Some(Reason::Tainted),
            ("replace_by_request", _) => Some(Reason::Requested),
            ("replace_by_triggers", _) => Some(Reason::Triggered { by: "replace_triggered_by".into() }),
            (_, Op::Replace) if !forcing.is_empty() => Some(Reason::Immutable { paths: forcing }),
            (_, Op::Read) => Some(Reason::Deferred),
            (_, Op::Delete) if change.deposed.is_some() => Some(Reason::Superseded),
            (reason, Op::Delete) if !reason.is_empty() => Some(Reason::LeftProgram),
            _ => None,
        };
        self.events.extend(
            remarks(change).map(|remark| Event::Diagnostic(Diagnostic::info(remark).about(&step.urn))),
        );
        if !change.change.importing.is_null() {
            let id = change
                .change
                .importing
                .get("id")
                .and_then(Value::as_str)
                .map(|id| self.secrets.mask(id).into());
            self.pass(Step { op: Op::Import, reason: id.map(|id| Reason::Imported { id }), ..step.clone() });
        }
        self.pass(step);
        Ok(())
    }

    /// The changing resources that each argument refers to. Of several instances, the first stands for all.
    fn causes(&mut self, change: &ResourceChange) -> Vec<Cause> {
        let by_argument = self.references.by_argument(&references::block_of(&change.address));
        let cause = |(property, block): &(Text, Text)| {
            let source = self.changing.get(block)?.first()?;
            Some(Cause { property: property.clone(), urn: urn_of(&source.ty, &source.address) })
        };
        by_argument.iter().filter_map(cause).collect()
    }
}

/// What a plan says of a resource that its diff does not show.
fn remarks(resource: &ResourceChange) -> impl Iterator<Item = String> {
    let change = &resource.change;
    let is_unchanged = change.actions == ["update"]
        && change.before == change.after
        && !change.after_unknown.any(&mut |part| *part == Value::Bool(true));
    let remarks = [
        resource.previous_address.as_ref().map(|previous| format!("moved from {previous}")),
        (is_unchanged && change.before_sensitive != change.after_sensitive)
            .then(|| "its values stay the same, and only what is marked sensitive changes".to_owned()),
        (change.actions.len() > 1 && change.actions.iter().any(|action| action == "forget"))
            .then(|| "the old object leaves the state but is not deleted".to_owned()),
    ];
    remarks.into_iter().flatten()
}

fn operation(change: &ResourceChange) -> Result<Op> {
    let actions: Vec<&str> = change.change.actions.iter().map(String::as_str).collect();
    Ok(match actions[..] {
        ["no-op"] => Op::Same,
        ["create"] | ["forget", "create"] | ["create", "forget"] => Op::Create,
        ["read"] => Op::Read,
        ["update"] => Op::Update,
        ["delete"] => Op::Delete,
        ["forget"] => Op::Discard,
        ["delete", "create"] | ["create", "delete"] => Op::Replace,
        _ => bail!("`{}` has the action `{}`, which plumb does not know", change.address, actions.join(", ")),
    })
}
