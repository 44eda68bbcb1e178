//! The engine as a module inside a component sees it: with only its own resources, and a caller for its providers.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use plumb_core::{
    Events, GUARDED_NOTE, Goal, Hooks, Invocation, Map, Moment, Monitor, Provider, ProviderChoice,
    Registered, Removal, Resource, Result, Returned, Role, Run, Snapshot, Status, Text, Transform, Urn,
    Value, Verdict, async_trait,
};
use plumb_tfstate::ProviderAddress;

use super::Supplier;
use crate::{blueprint::Blueprint, walk::META_KEY};

pub(super) struct Nest {
    outer: Arc<dyn Monitor>,
    component: Urn,
    /// `module.NAME`.
    call: String,
    legacy: Legacy,
    prior: Snapshot,
    supplier: Arc<dyn Supplier>,
    /// The blocks that have something to say about a deletion.
    guarded: HashSet<Text>,
    /// The instances of each managed block that exist, or are to.
    declared: Mutex<HashMap<Text, Vec<Urn>>>,
    members: Arc<Members>,
}

/// What each managed resource takes from the component.
pub(super) struct Legacy {
    pub dependencies: Vec<Urn>,
    /// The modules in between are never protected, so that they can be renamed.
    pub protect: Option<bool>,
}

/// Which of the stack's resources are the component's.
struct Members {
    urns: Mutex<HashSet<Urn>>,
    /// Whether the module may have resources that it never came to declare.
    is_incomplete: AtomicBool,
}

/// A module's hooks, kept to its own resources.
struct OwnHooks(Arc<dyn Hooks>, Arc<Members>);

impl Nest {
    pub fn new(
        outer: Arc<dyn Monitor>,
        blueprint: &Blueprint,
        (name, legacy): (&str, Legacy),
        prior: Snapshot,
        supplier: Arc<dyn Supplier>,
    ) -> Arc<Self> {
        let guarded = blueprint.resources.iter().filter(|(node, _)| {
            blueprint.resource(**node).is_some_and(|resource| {
                resource.lifecycle.prevent_destroy || resource.provisioners.iter().any(|one| one.on_destroy)
            })
        });
        let urns = Mutex::new(prior.resources.iter().map(|entry| entry.urn.clone()).collect());
        Arc::new(Self {
            outer,
            component: blueprint.layout.root().clone(),
            call: format!("module.{name}"),
            legacy,
            prior,
            supplier,
            guarded: guarded.map(|(_, outline)| outline.block.clone()).collect(),
            declared: Mutex::default(),
            members: Arc::new(Members { urns, is_incomplete: AtomicBool::new(false) }),
        })
    }

    pub fn declared(&self) -> HashMap<Text, Vec<Urn>> {
        self.declared.lock().clone()
    }

    pub fn spare_the_undeclared(&self) {
        self.members.is_incomplete.store(true, Ordering::Relaxed);
    }

    /// It is an ordinary provider, whose settings are stored, so that its objects can be deleted with no program.
    async fn register_provider(&self, mut goal: Goal) -> Result<Registered> {
        let address: ProviderAddress = goal.name.parse()?;
        if address.module.is_root() {
            goal.name = format!("{}.{}", self.call, goal.name).into();
        }
        let is_left_to_caller = goal.inputs.keys().all(|key| &**key == META_KEY);
        if let Some(package) = goal.provider.package.as_ref().filter(|_| is_left_to_caller) {
            let alias = address.alias.iter().map(|alias| format!(".{alias}")).collect::<String>();
            let settings =
                self.supplier.settings(&format!("{}{alias}", address.type_name()), package).await?;
            goal.inputs = settings.into_iter().chain(goal.inputs).collect();
        }
        // The objects are what is worth protecting, and a renamed component has a new provider.
        goal.options.protect = Some(false);
        self.outer.register(Goal { placement: None, ..goal }).await
    }

    async fn register_member(&self, mut goal: Goal) -> Result<Registered> {
        let placement = goal.placement.clone().unwrap_or_default();
        self.members.urns.lock().insert(goal.urn(self.run()));
        if placement.role != Role::Managed {
            goal.options.protect = (placement.role == Role::Scaffolding).then_some(false);
            return self.outer.register(goal).await;
        }
        goal.dependencies = self.legacy.dependencies.clone();
        goal.options.protect = self.legacy.protect;
        goal.notes =
            Some(self.guarded.get(&placement.block).map(|_| (GUARDED_NOTE, true)).into_iter().collect());
        let registered = self.outer.register(goal).await?;
        self.declared.lock().entry(placement.block.clone()).or_default().push(registered.urn.clone());
        Ok(registered)
    }
}

#[async_trait]
impl Monitor for Nest {
    fn run(&self) -> &Run {
        self.outer.run()
    }

    fn events(&self) -> &Events {
        self.outer.events()
    }

    fn prior(&self) -> &Snapshot {
        &self.prior
    }

    async fn register(&self, goal: Goal) -> Result<Registered> {
        match goal.urn(self.run()) {
            // The component stands for the call.
            _ if *goal.name == self.call => Ok(Registered::bare(self.component.clone(), Status::Done)),
            urn if urn.is_provider() => self.register_provider(goal).await,
            _ => self.register_member(goal).await,
        }
    }

    async fn register_outputs(&self, urn: &Urn, outputs: Map) -> Result<()> {
        if *urn == self.component { Ok(()) } else { self.outer.register_outputs(urn, outputs).await }
    }

    async fn invoke(&self, invocation: Invocation) -> Result<Returned> {
        self.outer.invoke(invocation).await
    }

    async fn call(&self, invocation: Invocation) -> Result<Returned> {
        self.outer.call(invocation).await
    }

    async fn provider(&self, package: &str, choice: &ProviderChoice) -> Result<Arc<dyn Provider>> {
        self.outer.provider(package, choice).await
    }

    fn add_transform(&self, transform: Arc<dyn Transform<Goal>>) {
        self.outer.add_transform(transform);
    }

    fn add_invoke_transform(&self, transform: Arc<dyn Transform<Invocation>>) {
        self.outer.add_invoke_transform(transform);
    }

    fn add_hooks(&self, hooks: Arc<dyn Hooks>) {
        self.outer.add_hooks(Arc::new(OwnHooks(hooks, self.members.clone())));
    }

    fn annotate(&self, key: &str, value: Value) {
        self.outer.annotate(key, value);
    }

    async fn finish(&self) -> Result<()> {
        self.outer.finish().await
    }

    async fn stopped(&self) {
        self.outer.stopped().await;
    }
}

impl OwnHooks {
    fn concern(&self, resource: &Resource) -> bool {
        resource.placement.is_some() && self.1.urns.lock().contains(&resource.urn)
    }
}

#[async_trait]
impl Hooks for OwnHooks {
    async fn on_removal(&self, old: &Resource, why: Removal) -> Result<Verdict> {
        if self.concern(old) { self.0.on_removal(old, why).await } else { Ok(Verdict::Delete) }
    }

    fn spares(&self, old: &Resource) -> bool {
        self.concern(old) && (self.1.is_incomplete.load(Ordering::Relaxed) || self.0.spares(old))
    }

    async fn before(&self, moment: Moment<'_>) -> Result<()> {
        if moment.old.is_some_and(|old| self.concern(old)) { self.0.before(moment).await } else { Ok(()) }
    }

    async fn provision(&self, new: &Resource) -> Result<()> {
        if self.concern(new) { self.0.provision(new).await } else { Ok(()) }
    }
}
