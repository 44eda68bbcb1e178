//! A Pulumi provider plugin as one of the engine's providers.

mod apply;
mod component;
mod config;
mod diff;
mod plan;
mod plugin;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::future::{BoxFuture, Shared};
use plumb_core::{
    Applied, Goal, Invocation, Map, Monitor, Object, Operation, PackageSpec, PlanRequest, Planned, Provider,
    ReadRequest, Registered, Resource, Result, Returned, Traits, Urn, async_trait, failure,
};
use plumb_pulumi_proto as pb;
use tokio::sync::OnceCell;

pub(crate) use self::{config::ENVIRONMENT_MAPPINGS, plugin::Plugin};
use crate::{
    host::Host,
    wire::{self, Dialect},
};

/// How long a provider may take to acknowledge a cancellation.
const CANCEL_LIMIT: Duration = Duration::from_secs(5);

pub(crate) struct Adapter {
    host: Arc<Host>,
    spec: PackageSpec,
    started: Plugin,
    /// Takes the place of `started` if the configuration asks for other environment variables.
    restarted: OnceCell<Plugin>,
    /// Configuring goes on in the background, and can fail only the calls that need it.
    configured: OnceLock<Shared<BoxFuture<'static, Result<Option<Configured>>>>>,
}

/// A provider that is ready for work.
#[derive(Clone)]
struct Configured {
    plugin: Plugin,
    dialect: Dialect,
    accepts_outputs: bool,
    previews: bool,
    autonaming: bool,
}

impl Adapter {
    pub fn new(host: Arc<Host>, spec: &PackageSpec, started: Plugin) -> Self {
        Self { host, spec: spec.clone(), started, restarted: OnceCell::new(), configured: OnceLock::new() }
    }

    fn plugin(&self) -> &Plugin {
        self.restarted.get().unwrap_or(&self.started)
    }

    /// `None` in a preview whose configuration is not known yet.
    async fn ready(&self) -> Result<Option<Configured>> {
        self.configured
            .get()
            .ok_or_else(|| failure!("the provider `{}` is not configured", self.spec))?
            .clone()
            .await
    }
}

#[async_trait]
impl Provider for Adapter {
    fn traits(&self) -> Traits {
        Traits { ids_identify: true, marks_secrets: false, taints_partial: false }
    }

    async fn plan_config(&self, urn: &Urn, old: Option<&Resource>, inputs: &Map) -> Result<Planned> {
        self.check_config(urn, old, inputs).await
    }

    async fn configure(&self, urn: &Urn, id: &str, inputs: &Map) -> Result<()> {
        self.begin_configuring(urn, id, inputs).await
    }

    async fn read(&self, request: ReadRequest<'_>) -> Result<Option<Object>> {
        match self.ready().await? {
            Some(provider) => provider.read(request, &self.host.settings.events).await,
            None => Ok(Some(apply::unread(request.subject))),
        }
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Planned> {
        plan::plan(&self.host, self.ready().await?.as_ref(), request).await
    }

    async fn predict(&self, operation: Operation<'_>) -> Result<Object> {
        let id = operation.old().and_then(|old| old.id.clone());
        match self.ready().await? {
            Some(provider) if provider.previews => provider.predict(operation).await,
            Some(_) => {
                let outputs = operation.planned().map(|planned| planned.inputs.clone()).unwrap_or_default();
                Ok(Object { id, outputs, ..Object::default() })
            }
            None => Ok(Object { id, ..Object::default() }),
        }
    }

    async fn apply(&self, operation: Operation<'_>) -> Applied {
        match self.ready().await {
            Ok(Some(provider)) => provider.apply(operation).await,
            Ok(None) => failure!("the configuration of the provider `{}` is not known", self.spec).into(),
            Err(failure) => failure.into(),
        }
    }

    async fn invoke(&self, token: &str, arguments: &Map, preview: bool) -> Result<Returned> {
        let Some(provider) = self.ready().await? else { return Ok(unknown()) };
        let request = pb::InvokeRequest {
            token: token.to_owned(),
            arguments: provider.dialect.encode(arguments),
            preview,
        };
        let reply = provider.plugin.settle(provider.plugin.client().invoke(request).await).await;
        let reply =
            reply.map_err(|failure| failure.within(format!("invocation of {token} returned an error")))?;
        Ok(Returned {
            values: wire::decode(reply.values)?,
            rejected: rejected(reply.failures),
            ..Returned::default()
        })
    }

    async fn call(&self, call: &Invocation, monitor: Arc<dyn Monitor>) -> Result<Returned> {
        let Some(provider) = self.ready().await? else { return Ok(unknown()) };
        provider.call(call, &*self.host.session(monitor).await?).await
    }

    async fn construct(&self, goal: &Goal, monitor: Arc<dyn Monitor>) -> Result<Registered> {
        match self.ready().await? {
            Some(provider) => provider.construct(goal, &*self.host.session(monitor).await?).await,
            None => monitor.register(component::stand_in(goal)).await,
        }
    }

    async fn cancel(&self) {
        let _ = tokio::time::timeout(CANCEL_LIMIT, self.plugin().client().cancel(())).await;
    }

    async fn close(&self) {
        self.plugin().stop().await;
    }
}

fn unknown() -> Returned {
    Returned { unknown: true, ..Returned::default() }
}

fn rejected(failures: Vec<pb::CheckFailure>) -> Vec<(String, String)> {
    failures.into_iter().map(|failure| (failure.property, failure.reason)).collect()
}
