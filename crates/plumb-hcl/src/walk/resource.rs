//! What resources of all three modes have in common.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::Ordering},
};

use futures::{StreamExt, stream};
use plumb_core::{
    Action, Alias, Failure, Goal, Map, Placement, Problem, Result, Role, RunKind, Severity, Urn,
};
use plumb_cty::{Marks, Schema, Step, Value, from_core_map};
use plumb_tfstate::{Address, object, token::Mode};

use super::{At, Changes, Each, Frame, Walk, causes::Influences};
use crate::{
    blueprint::{NodeId, Outline, Stored},
    config::ResourceBlock,
    problem_at,
};

/// How many instances of a block may wait on the engine at once, unless the run allows more operations
/// than this. It bounds memory, and is ample to keep the engine busy.
const IN_FLIGHT: usize = 128;

/// One instance on its way to the engine.
pub(super) struct Instance<'a> {
    pub node: NodeId,
    pub resource: &'a ResourceBlock,
    pub outline: &'a Outline,
    pub influences: &'a Influences,
    pub frame: &'a Arc<Frame>,
    pub at: At<'a>,
    pub address: Address,
}

/// What became of an instance.
pub(super) struct Settled {
    pub value: Value,
    pub change: Option<(Urn, Action)>,
}

impl Instance<'_> {
    pub fn stored(&self) -> Option<&Stored> {
        let blueprint = &self.at.facts.blueprint;
        blueprint.by_address.get(&self.address).map(|index| &blueprint.stored[*index])
    }

    pub fn unknown(&self) -> Value {
        let schema = &self.outline.schema;
        match self.resource.mode {
            Mode::Ephemeral => Value::unknown(schema.ty().clone()).marked(Marks::EPHEMERAL),
            _ => Value::unknown(schema.ty().clone()),
        }
    }

    /// Reports a failure at the instance's block.
    pub fn fail(&self, failure: Failure) -> Failure {
        if failure.is_reported() { failure } else { self.at.facts.reject([self.problem(failure)]) }
    }

    pub fn warn(&self, failure: Failure) {
        let facts = self.at.facts;
        facts
            .memory
            .report(&facts.events, [Problem { severity: Severity::Warning, ..self.problem(failure) }]);
    }

    fn problem(&self, failure: Failure) -> Problem {
        problem_in(self.resource, &self.address, failure)
    }

    pub fn value_of(&self, outputs: &Map) -> Result<Value> {
        attributes_of(outputs, &self.resource.ty, &self.outline.schema).map_err(|failure| self.fail(failure))
    }

    /// [`Instance::value_of`], concealed wherever the stores will conceal it.
    pub fn concealed_value_of(&self, inputs: &Map, outputs: &Map) -> Result<Value> {
        let value = self.value_of(outputs)?;
        let Some([_, stored]) = self.at.facts.events.conceal(inputs, outputs) else { return Ok(value) };
        let concealed = stored.into_iter().filter(|(name, marked)| outputs.get(name) != Some(marked));
        let model = from_core_map(&concealed.collect(), self.outline.schema.ty())
            .map_err(|mismatch| self.fail(mismatch.into()))?;
        Ok(value.marked_like(&model.remarked(Marks::SENSITIVE, Marks::CONCEALED)))
    }

    /// The arguments, once the preconditions hold.
    pub fn config(&self) -> Result<Value> {
        self.at.require(self.node, &self.resource.lifecycle.preconditions, || self.address.to_string())?;
        let block = &self.outline.schema.block;
        let config = self.at.decode(&self.resource.body, block)?;
        if self.resource.mode != Mode::Ephemeral && config.contains_ephemeral() {
            let paths = block.without_write_only(&config).marked_paths(Marks::EPHEMERAL);
            if let Some(path) = paths.first() {
                let failure =
                    Failure::new(format!("`{path}` is stored, so it cannot take an ephemeral value"));
                return Err(self.fail(
                    failure
                        .at_path(path.into())
                        .with_hint("use a write-only argument, if the resource has one"),
                ));
            }
        }
        Ok(config)
    }

    /// The engine's form of the arguments.
    pub fn inputs(&self, config: &Value) -> Map {
        let schema = &self.outline.schema;
        plumb_cty::to_core_map(&schema.block.mark_sensitive(config), schema.ty())
    }
}

/// A failure of `name`, placed at the argument that it is about, or else at the block.
pub(super) fn problem_in(
    resource: &ResourceBlock,
    name: impl std::fmt::Display,
    failure: Failure,
) -> Problem {
    let argument = failure.path.as_ref().and_then(|path| resource.body.attribute(path.root()?));
    let place = argument.map_or(&resource.body.place, |argument| &argument.place);
    problem_at(failure.within(format_args!("`{name}`")), place)
}

/// An object's attributes, as expressions see them.
pub(crate) fn attributes_of(outputs: &Map, ty: &str, schema: &Schema) -> Result<Value> {
    let value = from_core_map(outputs, schema.ty())?;
    // These are secret when their source is sensitive, but in the language they are not marked.
    let Some(unmarked) = plumb_tfstate::unmarked_attribute(ty) else { return Ok(value) };
    Ok(value.map_members(|step, member| match step == Step::Attribute(unmarked.into()) {
        true => member.remarked(Marks::DECLARED, Marks::CONCEALED),
        false => member.clone(),
    }))
}

impl Walk {
    pub(super) async fn resource(&self, resource: &ResourceBlock, node: NodeId) -> Result<()> {
        let facts = &*self.facts;
        let outline = facts.blueprint.resources.get(&node).ok_or_else(Failure::reported)?;
        let (unit, index) = facts.blueprint.graph.locate(node);
        let frames = facts.frames(unit);
        let expansions = facts.expand_in_each(frames, &resource.repetition);
        // Provisioners are not evaluated before the update, and a block with no instances never is.
        if expansions.iter().flatten().all(|expansion| expansion.instances.is_empty()) {
            facts.check_idle(node).await?;
        } else if !resource.provisioners.is_empty() {
            facts.check(node)?;
        }
        let expansions = expansions?;
        let influences = Influences::default();
        let mut instances = Vec::new();
        for (frame, expansion) in frames.iter().zip(&expansions) {
            instances.extend(expansion.instances.iter().map(|each: &Each| {
                let (at, address) =
                    (facts.within(frame, each), resource.address(frame.path.clone(), each.key.clone()));
                Instance { node, resource, outline, influences: &influences, frame, at, address }
            }));
        }
        facts.check_imports(node, &instances)?;
        let settled = self.instances(&instances, index).await?;
        let changes = facts.changes[node].get_or_init(|| self.changes(node, &instances, &settled));
        facts.any_change.fetch_or(!changes.instances.is_empty(), Ordering::Relaxed);
        let mut values = settled.into_iter().map(|settled| settled.value);
        for (frame, expansion) in frames.iter().zip(&expansions) {
            frame.set(
                index,
                expansion.assemble(values.by_ref().take(expansion.instances.len()).collect::<Vec<_>>()),
            );
        }
        Ok(())
    }

    /// No instance waits for another of its block, so holding some back cannot stall the rest.
    async fn instances(&self, instances: &[Instance<'_>], index: usize) -> Result<Vec<Settled>> {
        let settle =
            |position: usize| async move { (position, self.instance(&instances[position], index).await) };
        let limit = IN_FLIGHT.max(self.monitor.run().parallel);
        let mut settled: Vec<_> =
            stream::iter(0..instances.len()).map(settle).buffer_unordered(limit).collect().await;
        settled.sort_by_key(|(position, _)| *position);
        settled.into_iter().map(|(_, settled)| settled).collect()
    }

    async fn instance(&self, instance: &Instance<'_>, index: usize) -> Result<Settled> {
        if !self.facts.selection.has_instance(instance.node, &instance.address) {
            let stored =
                instance.stored().map(|stored| &stored.entry).filter(|entry| !object::is_sealed(entry));
            let value = stored.and_then(|entry| {
                attributes_of(&entry.outputs, &instance.resource.ty, &instance.outline.schema).ok()
            });
            return Ok(Settled { value: value.unwrap_or_else(|| instance.unknown()), change: None });
        }
        let settled = match instance.resource.mode {
            Mode::Managed => Box::pin(self.declare(instance)).await?,
            Mode::Data => Settled { value: Box::pin(self.read(instance)).await?, change: None },
            Mode::Ephemeral => Settled { value: Box::pin(self.open(instance)).await?, change: None },
        };
        let finished = instance.at.with_own(index, &settled.value);
        finished.require(instance.node, &instance.resource.lifecycle.postconditions, || {
            instance.address.to_string()
        })?;
        Ok(settled)
    }

    /// The goal of an instance, with its module and provider registered, and no inputs.
    pub(super) async fn goal(&self, instance: &Instance<'_>) -> Result<Goal> {
        let Instance { resource, outline, address, .. } = instance;
        let blueprint = &self.facts.blueprint;
        let mut goal = blueprint
            .layout
            .resource_goal(address, &blueprint.providers.configs[outline.binding.config].address.source);
        // Boxed, so that an instance does not carry room for them while it waits on the engine.
        goal.provider.explicit = Some(Box::pin(self.provider_for(&outline.binding, instance.at)).await?);
        if resource.mode != Mode::Ephemeral {
            Box::pin(self.enter(instance.frame)).await?;
        }
        goal.source_position = Some(resource.position.clone());
        goal.placement = Some(Arc::new(Placement {
            address: goal.name.clone(),
            block: outline.block.clone(),
            after: blueprint.after.get(&instance.node).cloned().unwrap_or_default(),
            create_first: outline.create_first,
            role: if resource.mode == Mode::Managed { Role::Managed } else { Role::Data },
        }));
        let former = instance
            .stored()
            .map(|stored| &stored.entry.urn)
            .filter(|urn| **urn != blueprint.layout.urn(&goal));
        goal.options.aliases.extend(former.cloned().map(Alias::Urn));
        Ok(goal)
    }

    fn changes(&self, node: NodeId, instances: &[Instance<'_>], settled: &[Settled]) -> Changes {
        let mut changes = Changes::default();
        for (Instance { address, .. }, change) in
            instances.iter().zip(settled).filter_map(|(one, settled)| Some((one, settled.change.clone()?)))
        {
            changes.pending.insert(address.module.clone());
            if matches!(change.1, Action::Update | Action::Replace) {
                changes.altered.insert(address.module.clone());
            }
            changes.instances.insert((address.module.clone(), address.key.clone()), change);
        }
        if self.facts.kind == RunKind::Update {
            let declared: HashSet<&Address> = instances.iter().map(|instance| &instance.address).collect();
            let stored = self
                .facts
                .stored
                .get(&node)
                .into_iter()
                .flatten()
                .map(|index| &self.facts.blueprint.stored[*index].address);
            changes.pending.extend(
                stored.filter(|address| !declared.contains(address)).map(|address| address.module.clone()),
            );
        }
        changes
    }
}
