//! Evaluating a program against the engine. Each node starts as soon as those that it needs are done.

use futures::{StreamExt, stream::FuturesUnordered};
use plumb_core::{
    Action, Context, Failure, Goal, Invocation, Kind, Map, Monitor, Result, Status, Urn, Value, failure,
};

use crate::{
    Checked,
    eval::{Call, Evaluator, Marks, Outputs, Request, World, resource_value},
    packages::Binding,
    problems::Problems,
    syntax::NodeId,
};

/// How many nodes may wait on the engine at once, unless the run allows more operations than this.
/// It bounds memory, and is ample to keep the engine busy.
const IN_FLIGHT: usize = 256;

pub async fn deploy(checked: &Checked, monitor: &dyn Monitor) -> Result<()> {
    let run = monitor.run();
    let root = monitor.register(Goal::root(run)).await?.urn;
    let deployment = Deployment { world: World::new(checked, run, false), monitor };
    tokio::select! {
        biased;
        evaluated = deployment.evaluate_all() => evaluated?,
        () = monitor.stopped() => return Err(Failure::reported()),
    }
    monitor.register_outputs(&root, deployment.stack_outputs().await?).await
}

struct Deployment<'a> {
    world: World<'a>,
    monitor: &'a dyn Monitor,
}

impl Deployment<'_> {
    async fn evaluate_all(&self) -> Result<()> {
        let run = self.world.run;
        let mut progress = self.world.checked.graph.start();
        let mut running = FuturesUnordered::new();
        let mut outcome = Ok(());
        loop {
            // A preview changes nothing, so it goes on and finds whatever else is wrong.
            while (outcome.is_ok() || run.preview || run.continue_on_error)
                && running.len() < IN_FLIGHT.max(run.parallel)
                && let Some(id) = progress.take_ready()
            {
                running.push(async move { (id, self.evaluate(id).await) });
            }
            match running.next().await {
                None => return outcome,
                Some((id, Ok(value))) => {
                    self.world.set(id, value);
                    progress.finish(id);
                }
                Some((id, Err(failure))) => outcome = self.report(id, failure),
            }
        }
    }

    fn report(&self, id: NodeId, failure: Failure) -> Result<()> {
        if failure.is_reported() {
            return Err(failure);
        }
        let template = &self.world.checked.template;
        let mut problems = Problems::new(&template.source);
        problems.failure(&template.nodes[id].span, failure);
        problems.report(self.monitor.events())
    }

    async fn evaluate(&self, id: NodeId) -> Result<Value> {
        loop {
            let mut problems = Problems::new(&self.world.checked.template.source);
            let mut evaluator = Evaluator::new(&self.world, &mut problems);
            let request = evaluator.node(id);
            if let Some(urn) = evaluator.wanted.pop() {
                self.fetch(&urn).await?;
                continue;
            }
            problems.report(self.monitor.events())?;
            return match request {
                Request::Nothing(value) => {
                    self.monitor.events().learn(&value);
                    Ok(value)
                }
                Request::Register(goal, binding) => self.register(goal, binding).await,
                Request::Invoke(call) => self.invoke(call).await,
            };
        }
    }

    async fn register(&self, mut goal: Box<Goal>, binding: &Binding) -> Result<Value> {
        goal.inputs = self.with_hashes(&goal.inputs).await?;
        let is_component = matches!(goal.kind, Kind::Remote);
        let registered = self.monitor.register(*goal).await?;
        let is_settled = registered.id.is_some() && matches!(registered.action, Action::Same | Action::Read);
        let partial = registered.status != Status::Done || (self.world.run.preview && !is_settled);
        let mut values = registered.outputs;
        for (name, dependencies) in registered.output_dependencies {
            if let Some(value) = values.get_mut(&name) {
                *value = Marks { secret: false, dependencies }.put_on(value.clone());
            }
        }
        self.world.set_outputs(&registered.urn, Outputs { values, partial });
        let id = if is_component { Value::Null } else { registered.id.map_or(Value::UNKNOWN, Value::from) };
        Ok(resource_value(&registered.urn, id, binding.spec.package_version()))
    }

    async fn invoke(&self, mut call: Box<Call<'_>>) -> Result<Value> {
        let mut result = None;
        if !call.is_early {
            let mut invocation = std::mem::take(&mut call.invocation);
            invocation.arguments = self.with_hashes(&invocation.arguments).await?;
            let attempt = format!("`{}` failed", invocation.token);
            let returned = self.monitor.invoke(invocation).await.context(&attempt)?;
            if !returned.rejected.is_empty() {
                let reasons =
                    returned.rejected.iter().map(|(property, reason)| format!("`{property}`: {reason}"));
                return Err(failure!("{attempt}: {}", reasons.collect::<Vec<_>>().join("; ")));
            }
            result = Some(returned.values).filter(|_| !returned.unknown);
        }
        let mut problems = Problems::new(&self.world.checked.template.source);
        let value = Evaluator::new(&self.world, &mut problems).finish_call(*call, result);
        self.monitor.events().learn(&value);
        problems.report(self.monitor.events()).map(|()| value)
    }

    /// Gets the outputs of a resource that a component made.
    async fn fetch(&self, urn: &Urn) -> Result<()> {
        let invocation = Invocation {
            token: "pulumi:pulumi:getResource".into(),
            arguments: Map::from([("urn", urn.as_str())]),
            ..Invocation::default()
        };
        let found = self.monitor.invoke(invocation).await?.values;
        let values = found.get("state").and_then(Value::as_map).cloned().unwrap_or_default();
        self.world.set_outputs(urn, Outputs { values, partial: self.world.run.preview });
        Ok(())
    }

    async fn with_hashes(&self, values: &Map) -> Result<Map> {
        plumb_asset::with_hashes(values, &self.world.checked.folder).await
    }

    /// An update that skipped a resource cannot know what comes from it, so that output stays as it was.
    async fn stack_outputs(&self) -> Result<Map> {
        let outputs = self.world.value(self.world.checked.template.outputs).without_outputs(&mut Vec::new());
        let prior = self.monitor.prior().root().map(|root| &root.outputs);
        let settled = outputs.as_map().into_iter().flat_map(Map::iter).filter_map(|(name, value)| {
            let value =
                if value.contains_unknown() && !self.world.run.preview { prior?.get(name)? } else { value };
            Some((name.clone(), value.clone()))
        });
        self.with_hashes(&settled.collect()).await
    }
}
