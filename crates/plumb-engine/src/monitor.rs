//! The engine as programs see it.

use std::sync::Arc;

use plumb_core::{
    Change, Events, Goal, Hooks, Invocation, Map, Monitor, Provider, ProviderChoice, Registered, Result,
    Returned, Run, Snapshot, Transform, Urn, Value, async_trait, failure, package_of,
};

use crate::engine::Engine;

/// The function by which an SDK turns a resource reference back into a resource.
const GET_RESOURCE: &str = "pulumi:pulumi:getResource";

pub(crate) struct Handle(pub Arc<Engine>);

#[async_trait]
impl Monitor for Handle {
    fn run(&self) -> &Run {
        &self.0.run
    }

    fn events(&self) -> &Events {
        &self.0.events
    }

    fn prior(&self) -> &Snapshot {
        &self.0.prior
    }

    async fn register(&self, goal: Goal) -> Result<Registered> {
        self.0.spawn_registration(goal).await
    }

    async fn register_outputs(&self, urn: &Urn, outputs: Map) -> Result<()> {
        self.0.register_outputs(urn, outputs).await.map_err(|failure| self.0.fail(Some(urn), failure))
    }

    async fn invoke(&self, mut invocation: Invocation) -> Result<Returned> {
        let engine = &self.0;
        if &*invocation.token == GET_RESOURCE {
            return self.get_resource(&invocation.arguments);
        }
        let transforms = engine.invoke_transforms.read().clone();
        for transform in transforms {
            invocation = transform.apply(invocation).await?;
        }
        let arguments = invocation.arguments.rewrite(|value| Some(value.without_outputs(&mut Vec::new())));
        let Some(provider) = self.provider_for(&invocation).await? else { return Ok(unknown()) };
        let returned =
            engine.unless_stopped(provider.invoke(&invocation.token, &arguments, engine.run.preview)).await?;
        engine.events.learn_all(&returned.values);
        Ok(returned)
    }

    async fn call(&self, invocation: Invocation) -> Result<Returned> {
        let Some(provider) = self.provider_for(&invocation).await? else { return Ok(unknown()) };
        let returned =
            self.0.unless_stopped(provider.call(&invocation, Arc::new(Self(self.0.clone())))).await?;
        self.0.events.learn_all(&returned.values);
        Ok(returned)
    }

    async fn provider(&self, package: &str, choice: &ProviderChoice) -> Result<Arc<dyn Provider>> {
        self.0.provider(&self.0.choose_provider(package, choice, None).await?).await
    }

    fn add_transform(&self, transform: Arc<dyn Transform<Goal>>) {
        self.0.transforms.write().push(transform);
    }

    fn add_invoke_transform(&self, transform: Arc<dyn Transform<Invocation>>) {
        self.0.invoke_transforms.write().push(transform);
    }

    fn add_hooks(&self, hooks: Arc<dyn Hooks>) {
        self.0.hooks.write().push(hooks);
    }

    fn annotate(&self, key: &str, value: Value) {
        self.0.ledger.lock().commit(vec![Change::Note { key: key.into(), value }]);
    }

    async fn finish(&self) -> Result<()> {
        // In a task of its own, so that a program that goes away does not abandon the deletions.
        let engine = self.0.clone();
        Ok(tokio::spawn(async move { engine.finish(true).await }).await?)
    }

    async fn stopped(&self) {
        self.0.stop.cancelled().await;
    }
}

fn unknown() -> Returned {
    Returned { unknown: true, ..Returned::default() }
}

impl Handle {
    /// `None` if the provider was skipped.
    async fn provider_for(&self, invocation: &Invocation) -> Result<Option<Arc<dyn Provider>>> {
        let engine = &self.0;
        engine.events.learn_all(&invocation.arguments);
        let package = package_of(&invocation.token);
        let reference =
            engine.choose_provider(package, &invocation.provider, invocation.parent.as_ref()).await?;
        let status = engine.ledger.lock().declared.get(&reference.urn).map(|declared| declared.status());
        if status.is_some_and(|status| status != plumb_core::Status::Done) {
            return Ok(None);
        }
        engine.provider(&reference).await.map(Some)
    }

    fn get_resource(&self, arguments: &Map) -> Result<Returned> {
        let urn: Urn = arguments.get_str("urn").unwrap_or_default().parse()?;
        let ledger = self.0.ledger.lock();
        let resource = ledger.live(&urn).map(|(_, resource)| resource);
        if resource.is_none() && !ledger.declared.contains_key(&urn) {
            return Err(failure!("the stack has no resource `{urn}`"));
        }
        let values = Map::from([
            ("urn", Value::from(urn.as_str())),
            ("id", resource.as_ref().and_then(|found| found.id.clone()).unwrap_or_default().into()),
            (
                "provider",
                resource
                    .as_ref()
                    .and_then(|found| Some(found.provider.as_ref()?.to_string()))
                    .unwrap_or_default()
                    .into(),
            ),
            ("state", resource.map(|found| found.outputs.clone()).unwrap_or_default().into()),
        ]);
        Ok(Returned { values, ..Returned::default() })
    }
}
