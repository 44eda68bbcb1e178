//! Data sources and ephemeral resources.

use std::sync::Arc;

use plumb_core::{Failure, Goal, Kind, Map, Object, Provider, Result, Status, failure, package_of};
use plumb_cty::{Marks, Value};

use super::{Walk, resource::Instance};

impl Walk {
    pub(super) async fn read(&self, instance: &Instance<'_>) -> Result<Value> {
        let facts = &self.facts;
        let config = instance.config()?;
        let deferred = self.must_wait(instance, &config)?;
        let is_out_of_reach = instance.outline.waits_for.iter().any(|node| facts.gaps.lock().contains(node));
        if is_out_of_reach || (deferred && facts.has_gaps && !facts.is_planning()) {
            return Ok(instance.unknown());
        }
        let mut goal = self.goal(instance).await?;
        let is_in_check = instance.resource.check.is_some();
        let found = match deferred {
            true => None,
            false => match self.query(instance, &goal, instance.inputs(&config)).await {
                Err(failure) if is_in_check && !failure.is_reported() => {
                    instance.warn(failure);
                    None
                }
                read => Some(read.map_err(|failure| instance.fail(failure))?),
            },
        };
        if found.is_none() && !facts.is_planning() {
            return Ok(instance.unknown());
        }
        let unread =
            || Object { outputs: instance.inputs(&not_read_yet(instance, &config)), ..Object::default() };
        let object = found.unwrap_or_else(unread);
        let value = instance.concealed_value_of(&Map::default(), &object.outputs)?;
        goal.kind = Kind::Data { object, deferred: deferred || (is_in_check && facts.is_planning()) };
        match self.monitor.register(goal).await?.status {
            Status::Failed => Err(Failure::reported()),
            _ => Ok(value),
        }
    }

    async fn query(&self, instance: &Instance<'_>, goal: &Goal, inputs: Map) -> Result<Object> {
        let (reads, urn) = (&self.facts.memory.reads, self.facts.blueprint.layout.urn(goal));
        if let Some((_, object)) =
            reads.lock().remove(&urn).filter(|(asked, _)| *asked == inputs && !self.facts.preview)
        {
            return Ok(object);
        }
        let provider = self.configured(goal).await?;
        let _permit = self.queries.acquire().await?;
        let object = provider.query(&urn, &inputs).await?;
        self.facts.events.learn_all(&object.outputs);
        // A check looks again once the update has made its changes.
        if self.facts.preview && instance.resource.check.is_none() {
            reads.lock().insert(urn, (inputs, object.clone()));
        }
        Ok(object)
    }

    pub(super) async fn open(&self, instance: &Instance<'_>) -> Result<Value> {
        let config = instance.config()?;
        if self.must_wait(instance, &config)? {
            return Ok(instance.unknown());
        }
        let goal = self.goal(instance).await?;
        let opened = async {
            let provider = self.configured(&goal).await?;
            let _permit = self.queries.acquire().await?;
            provider.open(&self.facts.blueprint.layout.urn(&goal), &instance.inputs(&config)).await
        };
        let lease = opened.await.map_err(|failure| instance.fail(failure))?;
        let value = instance.value_of(lease.values());
        self.leases.lock().push(lease);
        Ok(value?.marked(Marks::EPHEMERAL))
    }

    async fn configured(&self, goal: &Goal) -> Result<Arc<dyn Provider>> {
        self.monitor.provider(package_of(&goal.ty), &goal.provider).await
    }

    /// Whether its arguments are not known yet, or a resource that it waits for is about to change.
    fn must_wait(&self, instance: &Instance<'_>, config: &Value) -> Result<bool> {
        let facts = &self.facts;
        if !facts.has_gaps && !facts.preview && !config.is_wholly_known() {
            let failure = failure!("an argument is still unknown")
                .with_hint("target the resource that the value comes from too");
            return Err(instance.fail(failure));
        }
        let is_pending = |node: &usize| {
            let is_beside = facts.blueprint.graph.locate(*node).0 == instance.frame.unit;
            let pending = facts.changes[*node].get().map(|changes| &changes.pending);
            pending.is_some_and(|pending| {
                if is_beside { pending.contains(&instance.frame.path) } else { !pending.is_empty() }
            })
        };
        Ok(!config.is_wholly_known()
            || (facts.is_planning() && instance.outline.waits_for.iter().any(is_pending)))
    }
}

/// The arguments, with an unknown for each attribute that the provider may fill in.
fn not_read_yet(instance: &Instance<'_>, config: &Value) -> Value {
    let unknown_if_unset = |_: &_, value: &Value| {
        if value.is_null() { Value::unknown(value.ty().clone()) } else { value.clone() }
    };
    instance.outline.schema.block.map_attributes(config, &|attribute| attribute.computed, &unknown_if_unset)
}
