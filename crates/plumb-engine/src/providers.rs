//! The provider instances of a run: started early, configured once, found by reference.

use std::{collections::HashMap, sync::Arc};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use parking_lot::Mutex;
use plumb_core::{
    Context, Failure, Map, PackageSpec, Provider, ProviderHost, ProviderRef, Resource, Result, Role, Text,
    Urn, failure,
};
use tokio::sync::{OnceCell, SetOnce};

use crate::{engine::Engine, ledger::Latch};

/// A provider that is on its way, in a task of its own.
pub(crate) type Coming = Shared<BoxFuture<'static, Result<Arc<dyn Provider>>>>;

pub(crate) struct Providers {
    host: Arc<dyn ProviderHost>,
    /// Started on the guess that the run will need them, and not configured.
    spare: Mutex<HashMap<PackageSpec, Vec<Coming>>>,
    configured: Mutex<HashMap<ProviderRef, Instance>>,
    started: Arc<Mutex<Vec<Arc<dyn Provider>>>>,
    /// Whether the program has declared each provider whose configuration is not stored.
    declared: Mutex<HashMap<Urn, Latch>>,
    /// By package and name.
    pub defaults: Memo<(Text, String), ProviderRef>,
    /// Whether the objects of one provider are out of another's reach.
    moves: Memo<(ProviderRef, ProviderRef), bool>,
}

/// Answers that are each worked out once, however many ask at the same time.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceCell<Result<V>>>>>);

#[derive(Clone)]
pub(crate) struct Instance {
    pub inputs: Map,
    pub provider: Coming,
}

impl<K: std::hash::Hash + Eq, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    pub async fn get(&self, key: K, work: impl Future<Output = Result<V>>) -> Result<V> {
        let cell = self.0.lock().entry(key).or_default().clone();
        cell.get_or_init(|| work).await.clone()
    }
}

fn in_background(work: impl Future<Output = Result<Arc<dyn Provider>>> + Send + 'static) -> Coming {
    let task = tokio::spawn(work);
    async move { task.await? }.boxed().shared()
}

impl Providers {
    pub fn new(host: Arc<dyn ProviderHost>) -> Self {
        Self {
            host,
            spare: Mutex::default(),
            configured: Mutex::default(),
            started: Arc::default(),
            declared: Mutex::default(),
            defaults: Memo::new(),
            moves: Memo::new(),
        }
    }

    /// Starts the plugin of a stored provider while the program is still loading.
    pub fn warm(&self, stored: &Resource) {
        if let Ok(package) = PackageSpec::of_provider(stored.ty(), &stored.inputs) {
            let coming = self.launch(package.clone());
            self.spare.lock().entry(package).or_default().push(coming);
        }
    }

    /// An instance that is not configured yet.
    pub fn start(&self, package: PackageSpec) -> Coming {
        let spare = self.spare.lock().get_mut(&package).and_then(Vec::pop);
        spare.unwrap_or_else(|| self.launch(package))
    }

    fn launch(&self, package: PackageSpec) -> Coming {
        let (host, started) = (self.host.clone(), self.started.clone());
        in_background(async move {
            let provider = host.start(&package).await?;
            started.lock().push(provider.clone());
            Ok(provider)
        })
    }

    pub fn instance(&self, reference: &ProviderRef) -> Option<Instance> {
        self.configured.lock().get(reference).cloned()
    }

    /// Makes `instance` the one that `reference` means from now on.
    pub fn install(&self, reference: ProviderRef, instance: Instance) {
        self.configured.lock().insert(reference, instance);
    }

    pub fn declared(&self, urn: &Urn) -> Latch {
        self.declared.lock().entry(urn.clone()).or_insert_with(|| Arc::new(SetOnce::new())).clone()
    }

    pub async fn cancel(&self) {
        let started = self.started.lock().clone();
        join_all(started.iter().map(|provider| provider.cancel())).await;
    }

    pub async fn close(&self) {
        let started = std::mem::take(&mut *self.started.lock());
        join_all(started.iter().map(|provider| provider.close())).await;
    }
}

impl Instance {
    /// Configures a provider in the background. A failure comes to whoever first needs it.
    pub fn configure(started: Coming, reference: &ProviderRef, inputs: &Map) -> Self {
        let (ProviderRef { urn, id }, config) = (reference.clone(), inputs.clone());
        let provider = in_background(async move {
            let provider = started.await?;
            let name = plumb_core::package_of(urn.ty());
            (provider.configure(&urn, &id, &config).await)
                .with_context(|| format!("cannot configure `{name}`"))?;
            Ok(provider)
        });
        Self { inputs: inputs.clone(), provider }
    }
}

impl Engine {
    /// The configured provider that `reference` means: as the program declared it, or else as it is stored.
    pub async fn provider(&self, reference: &ProviderRef) -> Result<Arc<dyn Provider>> {
        let instance = match self.providers.instance(reference) {
            Some(instance) => instance,
            None => Box::pin(self.load_provider(reference)).await?,
        };
        self.unless_stopped(instance.provider).await
    }

    pub async fn provider_of(&self, resource: &Resource) -> Result<Arc<dyn Provider>> {
        let reference =
            resource.provider.as_ref().ok_or_else(|| failure!("`{}` has no provider", resource.urn))?;
        self.provider(reference).await
    }

    async fn load_provider(&self, reference: &ProviderRef) -> Result<Instance> {
        let stored = self.ledger.lock().provider(reference);
        let stored =
            stored.ok_or_else(|| failure!("the provider `{reference}` is neither declared nor stored"))?;
        if stored.role() == Role::Scaffolding {
            self.await_declaration(&stored).await?;
            return self.providers.instance(reference).ok_or_else(|| undeclared(&stored));
        }
        let package = PackageSpec::of_provider(stored.ty(), &stored.inputs)?;
        let mut configured = self.providers.configured.lock();
        let configure = || Instance::configure(self.providers.start(package), reference, &stored.inputs);
        Ok(configured.entry(reference.clone()).or_insert_with(configure).clone())
    }

    async fn await_declaration(&self, provider: &Resource) -> Result<()> {
        let declared = self.providers.declared(&provider.urn);
        // After an error the program may never reach the provider, and may itself be waiting for whoever
        // waits here.
        tokio::select! {
            _ = declared.wait() => {}
            () = self.until_failed() => {}
            () = self.stop.cancelled() => {}
            () = self.program_ended.cancelled() => {}
        }
        match declared.get() {
            Some(true) => Ok(()),
            _ if self.has_failed() || self.stop.is_cancelled() => Err(Failure::reported()),
            _ => Err(undeclared(provider)),
        }
    }

    /// Whether an object that `old` made is beyond the reach of `new`, as one in another region is.
    pub async fn is_foreign(&self, old: &ProviderRef, new: &ProviderRef) -> Result<bool> {
        if old == new {
            return Ok(false);
        }
        let compare = async {
            let (before, after) = {
                let ledger = self.ledger.lock();
                (ledger.provider(old), ledger.provider(new))
            };
            let (Some(before), Some(after)) = (before, after) else { return Ok(true) };
            if after.role() == Role::Scaffolding {
                return Ok(false);
            }
            if old.urn == new.urn || before.ty() != after.ty() {
                return Ok(true);
            }
            let provider = self.provider(new).await?;
            Ok(self.look(provider.plan_config(&new.urn, Some(&before), &after.inputs)).await?.diff.replaces())
        };
        Box::pin(self.providers.moves.get((old.clone(), new.clone()), compare)).await
    }
}

fn undeclared(provider: &Resource) -> Failure {
    failure!("the state needs the provider `{}`, which the configuration no longer has", provider.label())
        .with_hint("put its configuration back until the resources that use it are deleted")
}
